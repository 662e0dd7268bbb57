"""The one driver. It runs a learner on a copy of the state, a chunk of rows at a time so that Ctrl-C is answered."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from .._checks import Array
from .._errors import DivergenceError
from ..compiler.mistakes import explained
from ..rules.schedules import Option, Rate, values_at
from . import diagnosis
from .chunks import for_kernel
from .design import Design
from .state import NO_RECORD, Activity, Batch, Record, SparseRows, State


class Loop(NamedTuple):
    """One way to learn a batch."""

    update: Callable[[State, Batch, Record], int | None]  # in place; returns the row at which it had to stop
    rows: int  # in a chunk
    activity: Activity  # of the output units, which after a stop shows the cause


@dataclasses.dataclass(frozen=True)
class Learner:
    """How a model learns. All that changes as it does so is in a `State`."""

    design: Design
    rate: Rate
    options: dict[str, Option]
    batch_size: int

    def loop_for(self, state: State, batch: Batch, record: Record) -> Loop:
        """The quickest loop that does what the formula says. It checks that the batch fits the weights."""
        raise NotImplementedError

    def apply(self, state: State, X: Array) -> tuple[Array, Array]:
        """The nets and the outputs for each row."""
        raise NotImplementedError

    def remedy(self, rate: float, power: float, batch: Batch) -> diagnosis.Remedy:
        """For a run that diverged at this rate, on a batch with this largest x·x."""
        raise NotImplementedError

    def python_seconds(self, state: State, together: int) -> float:
        """How long a sample takes uncompiled, among so many; infinite where that might change a bit of the result."""
        raise NotImplementedError

    def recorded_units(self, state: State) -> int:
        """How many nets, outputs and signals a sample has."""
        return len(state.weights)

    def is_unstable(self, monitor: Any, error: float) -> bool:
        """Whether a whole pass at the learner's own rate, with this mean error, has diverged though no step did."""
        return False

    def with_options(self, changes: dict[str, Any]) -> Self:
        return dataclasses.replace(self, options=self.design.rule.checked_options(self.options | changes))

    def call(self, build: Callable[[Design], Any], *args: Any) -> Any:
        kernel = self.design.compiled().kernel(build)
        try:
            return kernel(*args)
        except Exception as error:
            raise explained(error, self.design.rule.name, kernel, args) from None

    def loop(self, build: Callable[[Design], Any], rows: int, activity: Activity, *work: Any) -> Loop:
        kernel, entry = self.design.compiled().kernel(build), None

        def update(state: State, chunk: Batch, record: Record) -> Any:
            nonlocal entry
            args = state, chunk, record, activity, *work
            try:
                entry = entry or kernel.typed_for(*args)  # the chunks of a batch all have the same types
                return entry(args)
            except Exception as error:
                trial = state, chunk._replace(d=chunk.d[:50]), *args[2:]
                raise explained(error, self.design.rule.name, kernel, trial) from None

        return Loop(update, rows, activity)

    @functools.cached_property
    def is_scheduled(self) -> bool:
        return any(map(callable, (self.rate, *self.options.values())))

    def scheduled(self, batch: Batch, step: int) -> Batch:
        """The batch with a rate, unless that is automatic, and with each option, for every row."""
        count, rule = len(batch.d), self.design.rule

        def at_each_row(name: str, value: Any, kind: type, least: float = -math.inf, most: float = math.inf) -> Array:
            if not callable(value):
                return np.full(count, value, kind)
            learned = np.arange(count) if batch.learn is None else np.cumsum(batch.learn) - batch.learn
            values = values_at(name, value, step + learned // self.batch_size * self.batch_size, least, most)
            if kind is int and (values % 1).any():
                raise ValueError(f"{name} starts as a whole number, but its schedule then gives a fraction.")
            return values.astype(kind, copy=False)

        rate = batch.rate
        if rate is None and self.rate != "auto":
            rate = at_each_row("The rate", self.rate, float, 0)
        options = (
            at_each_row(name, value, rule.option_type(name, value), *rule.ranges.get(name, ()))
            for name, value in self.options.items()
        )
        return Batch(batch.X, batch.d, rate, batch.weight, batch.learn, tuple(options))


class History(NamedTuple):
    """For each batch that was learned."""

    errors: list[float]  # the mean
    rows: list[int]


def run(
    learner: Learner, state: State, batches: Iterable[Batch], record: Record = NO_RECORD, until: float = -math.inf
) -> tuple[State, History]:
    """Learn the batches in turn, up to the first whose mean error is `until` or less. A repeated batch is an epoch."""
    state, history, done = state.copy(), History([], []), 0
    monitor, last = state.monitor[0], None
    if record is not NO_RECORD:
        record.check(state, learner.recorded_units(state))
    for batch in batches:
        if batch is not last:
            last, chunk, epoch = batch, None, 0
            loop, count = learner.loop_for(state, batch, record), len(batch.d)
        monitor["error"] = 0
        epoch += 1
        for first in range(0, count, loop.rows):
            span = slice(first, min(first + loop.rows, count))
            if chunk is None or count > loop.rows or learner.is_scheduled:
                chunk = learner.scheduled(_chunk(batch, span, state.weights.dtype), int(monitor["step"]))
            stop = loop.update(state, chunk, record.rows(done + span.start, done + span.stop))
            if stop is not None:
                raise _failure(learner, state, batch, loop, first + stop, epoch)
        done += count
        error = float(monitor["error"]) / count
        if batch.rate is None and count > 1 and learner.is_unstable(monitor, error):
            raise _failure(learner, state, batch, loop, count - 1, epoch)
        history.errors.append(error)
        history.rows.append(count)
        if error <= until:
            break
    if last is not None and np.count_nonzero(np.isfinite(state.weights)) < state.weights.size:
        raise _failure(learner, state, last, loop, count - 1, epoch)
    return state, history


def _chunk(batch: Batch, span: slice, dtype: Any) -> Batch:
    def cut(values: Array | None, kind: type) -> Array | None:
        if values is not None and values.shape != batch.d.shape[:1]:
            raise ValueError("A batch needs one rate, weight or flag for each row.")
        return None if values is None else np.array(values[span], kind)

    if isinstance(batch.X, SparseRows):
        X: Any = batch.X._replace(starts=batch.X.starts[span.start : span.stop + 1])
    else:
        X = for_kernel(batch.X[span], dtype)
    rate, weight, learn = cut(batch.rate, float), cut(batch.weight, float), cut(batch.learn, bool)
    return Batch(X, for_kernel(batch.d[span], dtype), rate, weight, learn)


def _failure(learner: Learner, state: State, batch: Batch, loop: Loop, row: int, epoch: int) -> Exception:
    where = f"sample {row}" + (f" of epoch {epoch}" if epoch > 1 else "")
    with np.errstate(all="ignore"):
        diagnosis.check_sample(batch, row, state.weights.dtype)
        diagnosis.check_signals(learner.design.rule, loop.activity, where)
        remedy = learner.remedy(float(state.monitor["rate"][0]), diagnosis.largest_power(batch.X), batch)
    name = "The network" if learner.design.hidden else learner.design.rule.name
    return DivergenceError(f"{name} diverged at {where}: {remedy.advice}", row, remedy.safe_rate)
