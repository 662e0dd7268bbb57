"""One sample at a time, in place. The driver's copies and checks would take a hundred times as long as the step."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.kernel import PinnedKernel, small_job
from .arithmetic import all_finite, copy_flat
from .chunks import for_kernel
from .design import Design
from .learner import LayerLearner
from .online import online_loop, single_unit_loop
from .state import NO_RECORD, Activity, Batch, State

REAL = frozenset({float, int, np.float64, np.float32, np.int64, np.int32, np.int16})
STEP_SECONDS = 2e-3  # more than it takes, so that a long stream is soon compiled


class Work(NamedTuple):
    rule_state: Array
    monitor: Array
    x: Array  # the one row of the batch, to write to
    d: Array
    batch: Batch
    activity: Activity
    backup: State


def _copy_state(source: State, target: State) -> None:
    copy_flat(source.weights, target.weights)
    copy_flat(source.rule_state, target.rule_state)
    target.monitor[0] = source.monitor[0]


def one_step(design: Design, loop: Callable[[Design], Any] = online_loop) -> Callable[..., Any]:
    learn, activation, corrects = loop(design), design.activation, design.rule.corrects and not design.complex
    low, high, jumps, number = float(activation.low), float(activation.high), not activation.steepest, design.number

    def step(x: Array, d: Any, weights: Array, work: Work) -> Any:
        """The first unit's output; or None, with nothing changed, if anything is amiss. Many targets are in `work`."""
        state = State(weights, work.rule_state, work.monitor)
        _copy_state(state, work.backup)
        if len(x) != len(work.x):
            return None
        for i in range(len(x)):
            work.x[i] = x[i]
        if len(work.d) == 1:
            work.d[0] = d
        for j in range(len(work.d) if corrects else 0):
            target = work.d[j].real
            if (target != low and target != high) if jumps else not low <= target <= high:
                return None
        stop = learn(state, work.batch, NO_RECORD, work.activity)
        if stop is None and all_finite(weights):
            return number(work.activity.output[0])
        _copy_state(work.backup, state)
        return None

    return step


def _single_unit_step(design: Design) -> Callable[..., Any]:
    return one_step(design, single_unit_loop)


class Stepper:
    """Holds a layer's state while `step` is called over and over. A compiled step keeps the GIL, and so is atomic."""

    def __init__(self, learner: LayerLearner, state: State, lock: threading.RLock) -> None:
        compiled, state, dtype = learner.design.compiled(), state.copy(), state.weights.dtype
        units, width = state.weights.shape
        x = np.zeros((1, width - learner.biased), dtype)
        d = np.zeros((1, units if learner.design.rule.supervised else 0), dtype)
        batch = learner.scheduled(Batch(for_kernel(x, dtype), for_kernel(d, dtype)), state.step)
        activity = Activity.blank(units, width, dtype)
        self.work = Work(state.rule_state, state.monitor, x[0], d[0], batch, activity, state.copy())
        self.weights, self.dtype, self._learner, self._lock = state.weights, dtype, learner, lock
        self._compiled, self._seconds = compiled, max(learner.python_seconds(state, 1), STEP_SECONDS)
        # With one target, a constant rate and none of the user's code, Python has nothing to do between steps.
        self._simple = d.size == 1 and not learner.is_scheduled and not compiled.snapshot.functions
        self._native: Any = None
        self.direct: Any = None  # the kernel of (x, d, weights), while a flat x and a real d need no more than that
        self._closed = False
        self.lent: tuple[Array, bytes] | None = None  # a copy of the weights handed out since the last step, as it was

    def lend(self) -> Array:
        lent = self.lent
        if lent is None:
            copy = self.weights.copy()
            self.lent = copy, copy.tobytes()
            return copy
        copy, _ = lent
        return copy

    def reclaim(self) -> None:
        """Take over any edit that was made to the copy."""
        lent, self.lent = self.lent, None
        if lent is not None:
            copy, as_it_was = lent
            if copy.tobytes() != as_it_was:
                self.weights[:] = copy

    def peek(self) -> State:
        """The state, to be read before the next step."""
        return State(self.weights if self.lent is None else self.lend(), self.work.rule_state, self.work.monitor)

    def close(self) -> State:
        self.direct, self._closed = None, True
        state = self.peek()
        self.reclaim()
        # The copy stays the layer's own, unless another thread has stepped since it was made.
        return state if np.array_equal(state.weights, self.weights) else self.peek()

    def step(self, x: Any, d: Any) -> Any:
        """The output; or None, with nothing changed, if this sample needs the layer's own checks."""
        with self._lock:
            return self._prepared_step(self._row(x), d)

    def bound(self, build: Callable[[Design], Any], x: Array, work: Any) -> Callable[..., Any]:
        """Another kernel of (x, d, weights, work), for `call`. It is compiled now."""
        return self._compiled.kernel(build, PinnedKernel).bound(x, 0.0, self.weights, work)

    def call(self, kernel: Callable[..., Any], x: Array, d: Any) -> Any:
        """What the kernel returns, or None if it cannot be run. The caller holds a lock."""
        if self.lent is not None:
            self.reclaim()
        if self._closed or (self._compiled.snapshot.functions and self._compiled.snapshot.is_stale()):
            return None
        if self._learner.is_scheduled:
            batch = self.work.batch
            now = self._learner.scheduled(Batch(batch.X, batch.d), self.work.monitor["step"].item())
            for values, new in zip((batch.rate, *batch.options), (now.rate, *now.options), strict=True):
                if values is not None:
                    values[:] = new
        try:
            return kernel(x, d, self.weights)
        except Exception:  # from a user's code, after the backup was made; the driver will name it
            _copy_state(self.work.backup, self.peek())
            return None

    def _prepared_step(self, x: Array | None, d: Any) -> Any:
        work = self.work
        if x is None or (d is None) != (not len(work.d)):
            return None
        if d is not None and (len(work.d) > 1 or type(d) not in REAL):
            targets = self._row(d)
            if targets is None or len(targets) != len(work.d):
                return None
            work.d[:] = targets
            d = targets[0]
        y = self.call(self._native, x, d or 0.0) if self._native else self._early_step(x, d or 0.0)
        self.direct = self._native if self._simple and not self._closed else None
        return y if y is None or len(self.weights) == 1 else work.activity.output.copy()

    def _early_step(self, x: Array, d: Any) -> Any:
        """Until the kernel is compiled. Ctrl-C can stop Python half way through a step."""
        self.reclaim()
        kernel = self._compiled.kernel(_single_unit_step if len(self.weights) == 1 else one_step, PinnedKernel)
        strided, before = np.zeros(4, self.dtype)[::2], self.peek().copy()
        try:
            with small_job(self._seconds):
                step = kernel.bound(strided, self._learner.design.number(0), self.weights, self.work)
            self._native = step if kernel.is_compiled(step) else None
            return self.call(step, x, d)
        except Exception:  # a user's mistake, which the driver will name
            return None
        except BaseException:
            _copy_state(before, self.peek())
            raise

    def _row(self, values: Any) -> Array | None:
        if type(values) is np.ndarray and values.dtype is self.dtype and values.ndim == 1:
            return values
        if not (type(values) in (list, tuple, np.ndarray) or np.isscalar(values)):
            return None
        try:
            row = np.array(values, ndmin=1)
        except ValueError:
            return None
        if row.ndim != 1 or not np.can_cast(row.dtype, self.dtype, "same_kind"):
            return None
        if row.dtype.itemsize > self.dtype.itemsize and not abs(row).max(initial=0) < np.finfo(self.dtype).max:
            return None
        return row.astype(self.dtype, copy=False)
