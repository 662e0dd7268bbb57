"""The adaptive filter that users call."""

import copy
from typing import Any

import numpy as np

from .._checks import Array, finite, fits_memory, numeric, whole
from ..engine.stepper import REAL
from ..rules.base import Rule
from ..rules.schedules import Option, Rate
from .by_kalman import ByKalman
from .by_rule import ByRule

_NUMBERS = "biufc"


class Filter:
    """Predicts d from the last `taps` samples of x, then learns from the error. It keeps its state between calls.

    >>> x = np.random.default_rng(0).normal(size=500)
    >>> f = Filter(taps=3)
    >>> y, e = f.run(x, np.convolve(x, [1, 0.5, 0.25])[:500])
    >>> f.weights.round(6)
    array([1.  , 0.5 , 0.25])

    Args:
        taps: How many samples of each signal the filter sees, the present one included.
        rule: By default a Kalman filter, which needs no rate; given a rate or options, "nlms". Or "lms", "apa", "rls",
            any other supervised rule, or your own.
        rate: As for a `Layer`.
        weights: Starting weights, shaped as the attribute is.
        options: The rule's own. Without `eps`, "nlms" is "guarded_nlms", and so is "lms" at the automatic rate.
    """

    def __init__(
        self, taps: int = 32, rule: Any = None, rate: Rate = "auto", *, weights: Any = None, **options: Any
    ) -> None:
        taps, start = whole("taps", taps), None
        fits_memory(f"A line of {taps:,} taps", 64 * taps, "Use fewer.")
        if weights is not None:
            start = np.atleast_2d(finite("weights", numeric("weights", weights, _NUMBERS)))
            if start.ndim > 2 or start.shape[1] != taps:
                raise ValueError(f"weights need {taps} taps for each signal, but have shape {np.shape(weights)}.")
        self._core: ByKalman | ByRule
        if rule is None and rate == "auto" and not options:
            self._core = ByKalman(taps, start)
        else:
            self._core = ByRule(taps, "nlms" if rule is None else rule, rate, start, options)

    @property
    def taps(self) -> int:
        return self._core.taps

    @property
    def rule(self) -> Rule | None:
        """None for the default."""
        return self._core.layer.rule if isinstance(self._core, ByRule) else None

    @property
    def rate(self) -> Rate:
        """A rule's rate and options may be changed between calls."""
        return self._core.layer.rate if isinstance(self._core, ByRule) else "auto"

    @rate.setter
    def rate(self, rate: Rate) -> None:
        self._with_rule("rate").layer.rate = rate

    @property
    def options(self) -> dict[str, Option]:
        """The rule's own. Change some by assigning a dictionary of them."""
        return self._core.layer.options if isinstance(self._core, ByRule) else {}

    @options.setter
    def options(self, changes: dict[str, Any]) -> None:
        self._with_rule("options").layer.options = changes

    @property
    def weights(self) -> Array:
        """Newest sample first, as `numpy.convolve` takes them: (taps,), or (signals, taps) for several. Read-only."""
        weights = self._core.weights + 0.0 if self._core.signals else np.zeros((1, self.taps))
        weights.flags.writeable = False
        return weights[0] if len(weights) == 1 else weights

    def run(self, x: Any, d: Any, *, learn: bool = True) -> tuple[Array, Array]:
        """The output y before each update, and the error d − y. x is (samples,), or (samples, signals).

        With `learn=False` the weights stay as they are, and only the delay line moves on.
        """
        signal, wanted = self._signal(x), finite("d", numeric("d", d, _NUMBERS))
        if wanted.shape not in (signal.shape[:1], (len(signal), 1)):
            raise ValueError(f"x has {len(signal)} samples, so d needs as many, but has shape {wanted.shape}.")
        if not len(signal):
            return np.zeros(0), np.zeros(0)
        y = self._core.run(signal, wanted.ravel(), bool(learn)).reshape(wanted.shape)
        return y, wanted - y

    def step(self, x: Any, d: Any) -> tuple[Any, Any]:
        """`run` for one sample of each signal."""
        core = self._core
        if type(d) in REAL and (type(x) in REAL if core.signals == 1 else _is_row(x, core.signals)):
            y = core.step(x, d)
            if y is not None:
                return y, float(d) - y
        outputs, errors = self.run([x], [d])
        return outputs.item(), errors.item()

    def predict(self, x: Any) -> Array:
        """What `run` would output with `learn=False`, but nothing changes: the next call does not go on from this."""
        signal = self._signal(x)
        if not (self._core.signals and len(signal)):
            return np.zeros(len(signal))
        return copy.copy(self._core).run(signal, np.zeros(len(signal)), learn=False)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("_core", "rate", "options"):
            advice = "Make a new filter." if hasattr(self, name) else "A rule's options are changed through `options`."
            raise AttributeError(f"A filter's {name} cannot be set. {advice}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"Filter(taps={self.taps}{f', rule={self.rule.name!r}, rate={self.rate!r}' if self.rule else ''})"

    def __getstate__(self) -> dict[str, Any]:
        return {"_core": copy.copy(self._core)}

    def to_dict(self) -> dict[str, Any]:
        return {"taps": self.taps, **self._core.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Filter":
        restored = cls(saved["taps"])
        restored._core = (ByRule if "layer" in saved else ByKalman).from_dict(restored.taps, saved)
        return restored

    def _with_rule(self, setting: str) -> ByRule:
        if not isinstance(self._core, ByRule):
            raise AttributeError(f"The default filter has no {setting}. To freeze it, use run(x, d, learn=False).")
        return self._core

    def _signal(self, x: Any) -> Array:
        signal = finite("x", numeric("x", x, _NUMBERS))
        if signal.ndim not in (1, 2) or signal.shape[1:] == (0,):
            raise ValueError(f"x must be (samples,) or (samples, signals), but has shape {signal.shape}.")
        signal = signal[:, None] if signal.ndim == 1 else signal
        if self._core.signals not in (None, signal.shape[1]):
            raise ValueError(f"This filter is for {self._core.signals} signals, but x has {signal.shape[1]}.")
        return signal


def _is_row(x: Any, signals: int | None) -> bool:
    return type(x) is np.ndarray and x.shape == (signals,) and x.dtype.kind in "iuf"
