"""The default filter: Kalman learners, one for each part of a complex target."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._atomic import lock_of
from .._checks import Array, fits_memory, whole
from ..compiler.kernel import PinnedKernel, small_job
from ..engine.chunks import for_kernel
from ..engine.driver import run
from ..engine.state import Batch, Record, State
from ..engine.stepper import REAL
from .learners import KalmanLearner, Work, learner_for

_LARGEST = 1e100
_LEAST_SECONDS = 0.03  # that a call counts for, so that one which is repeated is soon compiled


class _Learning(NamedTuple):
    learner: KalmanLearner
    states: tuple[State, ...]  # for a complex target, two
    complex_input: bool  # if so, the learner's signals are the real parts and then the imaginary ones


class _Stepper(NamedTuple):
    x: Array
    d: Array
    y: Array
    call: Callable[[], None]


class ByKalman:
    def __init__(self, taps: int, weights: Array | None) -> None:
        self.taps = taps
        self._stepper: _Stepper | None = None
        self._now = None if weights is None else self._started(len(weights), weights, np.iscomplexobj(weights), False)

    @property
    def signals(self) -> int | None:
        return self._now.learner.signals // (1 + self._now.complex_input) if self._now else None

    @property
    def weights(self) -> Array:
        """(signals, taps)."""
        assert self._now
        parts = [self._now.learner.weights(state) for state in self._now.states]
        weights = parts[0] + 1j * parts[1] if len(parts) == 2 else parts[0]
        if not self._now.complex_input:
            return weights
        of_real, of_imaginary = np.split(weights, 2)
        return (of_real - 1j * of_imaginary) / 2

    def run(self, x: Array, d: Array, learn: bool) -> Array:
        for name, values in ("x", x), ("d", d):
            if values.dtype in (float, complex) and not abs(np.vdot(values, values)) < _LARGEST**2:
                raise ValueError(f"{name} has values near 1e100 or above, whose products overflow. Rescale it.")
        with lock_of(self):
            learner, states, complex_input = self._ready_for(x, d)
            X = np.hstack([x.real, x.imag]) if complex_input else x
            outputs, after = np.empty((len(states), len(x), 1)), []
            with small_job(max(len(x) * learner.python_seconds(states[0], 1), _LEAST_SECONDS)):
                for state, part, output in zip(
                    states, (d.real, d.imag) if len(states) == 2 else (d,), outputs, strict=True
                ):
                    batch = Batch(X, part[:, None], learn=None if learn else np.zeros(len(x), bool))
                    after.append(run(learner, state, [batch], Record(output=output))[0])
            self._stepper, self._now = None, _Learning(learner, tuple(after), complex_input)
        return (outputs[0] + 1j * outputs[1] if len(states) == 2 else outputs[0]).ravel()

    def step(self, x: Any, d: float) -> float | None:
        """For real numbers, in place. None if `run` must do it."""
        stepper = self._stepper or self._pinned()
        if not (stepper and abs(d) <= _LARGEST and (abs(x) if type(x) in REAL else abs(x).max()) <= _LARGEST):
            return None
        stepper.x[...] = x
        stepper.d[0] = d
        stepper.call()
        return stepper.y.item()

    def __getstate__(self) -> dict[str, Any]:
        now = self._now and self._now._replace(states=tuple(state.copy() for state in self._now.states))
        return vars(self) | {"_now": now, "_stepper": None}

    def to_dict(self) -> dict[str, Any]:
        states = [state.to_dict() for state in self._now.states] if self._now else []
        return {"signals": self.signals, "complex_input": bool(self._now and self._now.complex_input), "states": states}

    @classmethod
    def from_dict(cls, taps: int, saved: dict[str, Any]) -> "ByKalman":
        restored, states = cls(taps, None), saved["states"]
        if states:
            blank = restored._started(
                whole("signals", saved["signals"]), None, bool(saved["complex_input"]), len(states) > 1
            )
            restored._now = blank._replace(states=tuple(a.like(b) for a, b in zip(blank.states, states, strict=True)))
        return restored

    def _ready_for(self, x: Array, d: Array) -> _Learning:
        """What it has learned so far or, to meet complex numbers, a start from its weights."""
        now, complex_input, complex_target = self._now, np.iscomplexobj(x), np.iscomplexobj(d)
        if now and complex_input <= now.complex_input and complex_target < len(now.states):
            return now
        return self._started(x.shape[1], self.weights if now else None, complex_input, complex_target)

    def _started(self, signals: int, weights: Array | None, complex_input: bool, complex_target: bool) -> _Learning:
        fits_memory(f"{signals:,} lines of {self.taps:,} taps", 256 * signals * max(self.taps, 128), "Use fewer.")
        learner = learner_for(self.taps, signals * (1 + complex_input))
        weights = np.zeros((signals, self.taps)) if weights is None else weights
        weights = np.vstack([weights, 1j * weights]) if complex_input else weights
        parts = (weights.real, weights.imag) if complex_input or complex_target else (weights,)
        return _Learning(learner, tuple(map(learner.start, parts)), complex_input)

    def _pinned(self) -> _Stepper | None:
        if not self._now or len(self._now.states) > 1:
            return None
        learner, (state,), _ = self._now
        x, d, y = np.zeros((1, learner.signals)), np.zeros(1), np.zeros(1)
        with small_job(max(learner.python_seconds(state, 1), _LEAST_SECONDS)):
            call = learner.kernel.bound(
                Work(learner.arrays(state), for_kernel(x, float), for_kernel(d, float), True, y)
            )
        self._stepper = _Stepper(x, d, y, call) if PinnedKernel.is_compiled(call) else None
        return self._stepper
