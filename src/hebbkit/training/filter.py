"""An adaptive filter: a layer behind a tapped delay line."""

import copy
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._atomic import all_or_nothing
from .._checks import Array, finite, fits_memory, numeric, same_form, whole
from ..engine.state import Batch, Record
from ..engine.stepper import REAL
from ..rules import RULES, as_rule
from ..rules.schedules import Rate
from .layer import Layer

_NUMBERS = "biufc"
_ROOM = 1024  # samples that `step` can add before the delay line must be moved


class Filter:
    """Predicts d from the last `taps` samples of x, then learns from the error. It keeps its state between calls.

    >>> x = np.random.default_rng(0).normal(size=500)
    >>> f = Filter(taps=3)
    >>> y, e = f.run(x, np.convolve(x, [1, 0.5, 0.25])[:500])
    >>> f.weights.round(6)
    array([1.  , 0.5 , 0.25])

    Args:
        taps: How many samples of each signal the filter sees, the present one included.
        rule: "nlms", "rls", "lms", any other supervised rule, or your own.
        rate: As for a `Layer`.
        weights: Starting weights, shaped as the attribute is.
        options: The rule's own. Without `eps`, "nlms" is "guarded_nlms", and so is "lms" at the automatic rate.
    """

    def __init__(
        self, taps: int = 32, rule: Any = "nlms", rate: Rate = "auto", *, weights: Any = None, **options: Any
    ) -> None:
        self._taps, rule = whole("taps", taps), as_rule(rule).require("A filter", supervised=True)
        fits_memory(f"A line of {taps:,} taps", 64 * taps, "Use fewer.")
        if not options and (rule is RULES["nlms"] or (rule is RULES["lms"] and rate == "auto")):
            rule = RULES["guarded_nlms"]
        self._layer = Layer(rule, activation="linear", rate=rate, dtype=float, **rule.checked_options(options))
        # The delay line, flat and newest first: the last taps − 1 samples of all the signals start at `_newest`.
        self._line: Array | None = None
        self._newest = self._signals = 0
        if weights is not None:
            start = np.atleast_2d(finite("weights", numeric("weights", weights, _NUMBERS)))
            if start.ndim > 2 or start.shape[1] != taps:
                raise ValueError(f"weights need {taps} taps for each signal, but have shape {np.shape(weights)}.")
            self._layer = self._layer_for(start)
            self._layer.weights = start.T.ravel()
            self._set_line(np.zeros((taps - 1, len(start))))

    @property
    def taps(self) -> int:
        return self._taps

    @property
    def weights(self) -> Array:
        """Newest sample first, as `numpy.convolve` takes them: (taps,), or (signals, taps) for several."""
        if self._line is None:
            return np.zeros(self._taps)
        weights = self._layer.weights.reshape(self._taps, -1).T.copy()
        return weights[0] if len(weights) == 1 else weights

    def run(self, x: Any, d: Any) -> tuple[Array, Array]:
        """The output y before each update, and the error d − y. x is (samples,), or (samples, signals)."""
        signal, wanted = self._signal(x), finite("d", numeric("d", d, _NUMBERS))
        if wanted.shape not in (signal.shape[:1], (len(signal), 1)):
            raise ValueError(f"x has {len(signal)} samples, so d needs as many, but has shape {wanted.shape}.")
        if not len(signal):
            return np.zeros(0), np.zeros(0)
        with all_or_nothing(self):
            rows, past = self._delayed(signal)
            self._layer = self._layer_for(signal, wanted).start(rows.shape[1], 1)
            outputs = np.empty((len(rows), 1), self._layer.dtype)
            self._layer.learn([Batch(rows, wanted.reshape(-1, 1))], Record(output=outputs))
            self._set_line(past)
        y = outputs.reshape(wanted.shape)
        return y, wanted - y

    def step(self, x: Any, d: Any) -> tuple[Any, Any]:
        """`run` for one sample of each signal."""
        line, signals, at = self._line, self._signals, self._newest - self._signals
        if line is not None and type(d) in REAL and (type(x) in REAL if signals == 1 else _is_row(x, signals)):
            if at < 0:
                self._set_line(self._past)
                return self.step(x, d)
            line[at if signals == 1 else slice(at, at + signals)] = x
            try:
                y = self._layer.step(line[at : at + self._taps * signals], d)
                self._newest = at
                return y, float(d) - y
            except ValueError:
                pass  # `run` names it in a filter's own terms
        y, e = self.run([x], [d])
        return y.item(), e.item()

    def predict(self, x: Any) -> Array:
        """What `run` would output if it did not learn. Nothing changes."""
        signal = self._signal(x)
        if self._line is None or not len(signal):
            return np.zeros(len(signal))
        return self._layer_for(signal).predict(self._delayed(signal)[0])

    def __repr__(self) -> str:
        return f"Filter(taps={self._taps}, rule={self._layer.rule.name!r}, rate={self._layer.rate!r})"

    def __copy__(self) -> "Filter":
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self) | {"_layer": copy.copy(self._layer), "_line": copy.copy(self._line)}
        return twin

    def to_dict(self) -> dict[str, Any]:
        return {"taps": self._taps, "layer": self._layer, "delay_line": self._past}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Filter":
        restored, past = cls(saved["taps"]), saved["delay_line"]
        restored._layer = saved["layer"]
        if past is not None:
            signals = (restored._layer.inputs or 0) // restored.taps
            restored._set_line(same_form(past, np.empty((restored.taps - 1, signals), past.dtype)))
        return restored

    def _signal(self, x: Any) -> Array:
        signal = finite("x", numeric("x", x, _NUMBERS))
        if signal.ndim not in (1, 2) or signal.shape[1:] == (0,):
            raise ValueError(f"x must be (samples,) or (samples, signals), but has shape {signal.shape}.")
        signal = signal[:, None] if signal.ndim == 1 else signal
        if self._line is not None and signal.shape[1] != self._signals:
            raise ValueError(f"This filter is for {self._signals} signals, but x has {signal.shape[1]}.")
        return signal

    @property
    def _past(self) -> Any:
        """(taps − 1, signals), or None before the first data."""
        if self._line is None:
            return None
        return self._line[self._newest :][: (self._taps - 1) * self._signals].reshape(-1, self._signals)

    def _set_line(self, past: Array) -> None:
        self._signals, self._newest = past.shape[1], _ROOM * past.shape[1]
        self._line = np.concatenate([np.zeros(self._newest), past.ravel()], dtype=self._layer.dtype)

    def _delayed(self, signal: Array) -> tuple[Array, Array]:
        """A view with one row of taps for each sample, and the samples that the next call will need."""
        past = np.zeros((self._taps - 1, signal.shape[1])) if self._past is None else self._past
        backwards = np.concatenate([signal[::-1], past], dtype=np.result_type(past, signal, float))
        rows = sliding_window_view(backwards.ravel(), self._taps * signal.shape[1])[:: signal.shape[1]]
        return rows[::-1], backwards[: self._taps - 1]

    def _layer_for(self, *data: Array) -> Layer:
        """The layer or, to meet complex numbers, a complex copy."""
        if not any(map(np.iscomplexobj, data)) or self._layer.dtype == complex:
            return self._layer
        saved = self._layer.to_dict()
        saved["settings"]["dtype"] = "complex128"
        for name in ("weights", "rule_state") if saved["state"] else ():
            saved["state"][name] = saved["state"][name].astype(complex)
        return Layer.from_dict(saved)


def _is_row(x: Any, signals: int) -> bool:
    return type(x) is np.ndarray and x.shape == (signals,) and x.dtype.kind in "iuf"
