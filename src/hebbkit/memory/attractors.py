"""Patterns and their couplings, together: sends any number of cues through runs, block by block."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, fits_memory
from .._threads import in_threads, thread_count
from ..compiler.kernel import small_job
from .bits import unpack
from .coding import Coding
from .couplings import Couplings
from .dynamics import Dynamics
from .loops import python_seconds
from .patterns import PackedPatterns
from .result import Judgement
from .run import Network, Request, Run
from .verdict import SURE, VERDICTS

_BLOCK_WORK = 2**25  # operations of one sweep over a block, which sets how soon Ctrl-C is answered
_BLOCK_CELLS = 2**18
_BLOCK_OVERLAPS = 2**22
_FEW = 64  # cues, which are not worth splitting among threads


class Cues(NamedTuple):
    block: Callable[[slice], Array]
    number: int
    coding: Coding
    first: int = 0  # the place of the first of them among all


class Answers(NamedTuple):
    states: Array  # packed
    judgement: Judgement
    sweeps: Array
    paths: list[Array]


class Attractors:
    def __init__(
        self, packed: PackedPatterns, couplings: Couplings, keep_ties: bool, cue_units: int | None = None
    ) -> None:
        self.packed, self.couplings, self.keep_ties = packed, couplings, keep_ties
        self._knows_stable = couplings.holds_all or not len(packed)
        stable = np.full(len(packed), self._knows_stable)
        self._network = Network(packed, couplings, keep_ties, cue_units or packed.units, stable)
        self.idle: list[Run] = []  # for one cue, ready for the next call

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"idle": []}

    def spans(self, count: int, threads: int = 1, warm_sweeps: int = 0) -> Iterator[slice]:
        units, patterns = self.packed.units, max(len(self.packed), 1)
        least = min(self.couplings.least_cues, 2**22 // units, -(-count // threads))
        rows = max(min(_BLOCK_WORK // max(self.couplings.cost, 1), _BLOCK_CELLS // units), least)
        if warm_sweeps:  # each is run in full, with no short cut
            rows = min(rows, 8 * _BLOCK_WORK // (warm_sweeps * units * max(patterns, 16)))
        rows = max(min(rows, _BLOCK_OVERLAPS // patterns), 1)
        rows = -(-count // max(round(count / rows), 1))  # blocks of one size share their runs
        return (slice(first, min(first + rows, count)) for first in range(0, count, max(rows, 1)))

    def job(self, states: int) -> contextlib.AbstractContextManager[None]:
        """A textbook's few states need not wait for a compiler."""
        return small_job(python_seconds(self.packed, states))

    def each(self, function: Callable[[Array], Array], states: Array) -> Array:
        with self.job(len(states)):
            return np.concatenate([function(states[span]) for span in self.spans(len(states))] or [np.zeros(0)])

    def energies(self, packed: Array) -> Array:
        return self.each(lambda some: self.couplings.energy(unpack(some, self.packed.units)), packed)

    @property
    def stable(self) -> Array:
        """Which patterns are fixed points."""
        if not self._knows_stable:
            one_step = Dynamics(np.arange(self.packed.units, dtype=np.uint32), sync=True, sweeps=1)
            cues = Cues(self.packed.states, len(self.packed), Coding((self.packed.units,), "int8", -1))
            self._network.stable[:] = self.recall(cues, Request(one_step, SURE, path=False), None).sweeps == 0
            self._knows_stable = True
        return self._network.stable

    def recall(self, cues: Cues, request: Request, n_jobs: int | None) -> Answers:
        dynamics, count, idle = request.dynamics, cues.number, list[Run]()
        if not count:
            raise ValueError("There are no cues to recall from.")
        if request.path:
            size = count * (dynamics.sweeps + 1) * self.packed.units
            fits_memory(f"The paths of {count:,} cues", size, "Ask for fewer cues or sweeps at a time.")
        if dynamics.ends_warm:
            self.stable  # noqa: B018 - such a verdict rests on it

        def recall_block(span: slice) -> Answers:
            size = span.stop - span.start
            run = take_run(idle, request, size) or Run(self._network, request, cues.coding, size, count)
            run.answer(cues.block(span), span.start, cues.first + span.start)
            judgement = Judgement(*(values.copy() for values in run.judgement))
            answers = Answers(
                run.states.on.copy(), judgement, run.states.sweeps.copy(), run.paths() if request.path else []
            )
            idle.append(run)
            return answers

        spans = self.spans(count, thread_count(n_jobs) if count > _FEW else 1, 0 if dynamics.cold else dynamics.sweeps)
        parts = in_threads(recall_block, spans, n_jobs)
        if count == 1 and dynamics.cold and not request.path and idle[0].is_compiled:
            self.idle = idle
        judgement = Judgement.joined([part.judgement for part in parts])
        return Answers(
            np.concatenate([part.states for part in parts]),
            judgement._replace(verdict=VERDICTS[judgement.verdict]),
            np.concatenate([part.sweeps for part in parts]),
            [steps for part in parts for steps in part.paths],
        )


def take_run(idle: list[Run], request: Request, count: int) -> Run | None:
    """A run that suits, for this thread alone."""
    try:
        run = idle.pop()
    except IndexError:
        return None
    return run if run.request is request and run.count == count else None
