"""Patterns and their couplings, together: runs cues through the recall loop and judges the results."""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .._checks import Array, fits_memory
from .._threads import in_threads
from ..compiler.kernel import small_job
from . import verdict
from .bits import PackedPatterns, pack, words_for
from .couplings import Couplings
from .dynamics import SETTLED, UNSETTLED, Dynamics
from .result import Judgement

_BLOCK_WORK = 2**25  # operations of one sweep over a block, which sets how soon Ctrl-C is answered
_BLOCK_CELLS = 2**18


class Answers(NamedTuple):
    states: Array
    judgement: Judgement
    sweeps: Array
    paths: list[Array]


class Request(NamedTuple):
    """What is asked of one call."""

    dynamics: Dynamics
    confidence: float  # that a match needs
    path: bool
    first: int = 0  # the place of its first cue among all


class Attractors:
    def __init__(
        self, packed: PackedPatterns, couplings: Couplings, keep_ties: bool, cue_units: int | None = None
    ) -> None:
        self._cue_units = cue_units or packed.units
        self.packed, self.couplings, self.keep_ties = packed, couplings, keep_ties
        self._stable: Array | None = None

    def spans(self, count: int) -> Iterator[slice]:
        rows = min(_BLOCK_WORK // self.couplings.cost, _BLOCK_CELLS // self.packed.units)
        rows = max(
            rows, min(self.couplings.least_cues, 2**22 // self.packed.units, 2**24 // max(len(self.packed), 1)), 1
        )
        return (slice(first, first + rows) for first in range(0, count, rows))

    def job(self, states: int) -> contextlib.AbstractContextManager[None]:
        """A textbook's few states need not wait for a compiler."""
        return small_job(max(1e-5 * states * self.packed.units * max(len(self.packed), 16), 0.05))

    def each(self, function: Callable[[Array], Array], states: Array) -> Array:
        with self.job(len(states)):
            return np.concatenate([function(states[span]) for span in self.spans(len(states))] or [np.zeros(0)])

    @property
    def stable(self) -> Array:
        """Which patterns are fixed points."""
        if self._stable is None:
            with self.job(len(self.packed)):
                self._stable = self._find_stable()
        return self._stable

    def _find_stable(self) -> Array:
        if self.couplings.captures(np.array([np.inf]))[0]:
            return np.ones(len(self.packed), bool)
        look = Request(Dynamics(np.zeros(0, np.uint32), sweeps=0), verdict.SURE, path=False)

        def at_rest(span: slice) -> Array:
            states = self.packed.states(span)
            return self._settle(states, self.couplings.sums(states), look)[0] == SETTLED

        return np.concatenate([np.zeros(0, bool), *in_threads(at_rest, self.spans(len(self.packed)), None)])

    def recall(self, cues: Callable[[slice], Array], count: int, request: Request, n_jobs: int | None) -> Answers:
        """`cues` makes the states of a block, which are then changed in place."""
        dynamics = request.dynamics
        if not count:
            raise ValueError("There are no cues to recall from.")
        if request.path:
            size = count * (dynamics.sweeps + 1) * self.packed.units
            fits_memory(f"The paths of {count:,} cues", size, "Ask for fewer cues or sweeps at a time.")

        def recall_block(span: slice) -> Answers:
            return self._recall(cues(span), request._replace(first=request.first + span.start))

        with self.job(count * (2 if dynamics.cold else dynamics.sweeps)):
            parts = in_threads(recall_block, self.spans(count), n_jobs)
        return Answers(
            np.concatenate([part.states for part in parts]),
            Judgement.joined([part.judgement for part in parts]),
            np.concatenate([part.sweeps for part in parts]),
            [steps for part in parts for steps in part.paths],
        )

    def _recall(self, states: Array, request: Request) -> Answers:
        packed, count, dynamics = self.packed, len(states), request.dynamics
        if not len(packed):  # a given matrix, with no patterns named for it
            outcomes, sweeps, paths = self._settle(states, self.couplings.sums(states), request)
            never, none = np.zeros(count, bool), np.full(count, np.nan)
            named = verdict.verdicts(outcomes, never, never, never, never)
            return Answers(
                states, Judgement(named, np.full(count, -1), np.zeros(count), none, none.copy()), sweeps, paths
            )
        on, known = pack(states > 0), pack(states != 0)
        overlaps = packed.packed_overlaps(on, known)
        evidence = verdict.weigh(packed, on, known, overlaps)
        nearest, best = evidence.nearest, overlaps[np.arange(count), evidence.nearest]
        captured = self.couplings.captures(evidence.lead) & (dynamics.cold and not dynamics.clamp and not request.path)
        outcomes, sweeps, paths = np.full(count, SETTLED), (best < packed.units).astype(int), list[Array]()
        if captured.any():
            states[captured] = packed.states(nearest[captured])
        if not captured.all():
            rest = ~captured if captured.any() else slice(None)
            moving, distance = states[rest], packed.units - best[rest].astype(int)
            goals = None
            if self._stable is not None:  # found on storing; it is not worth finding for this
                goals = packed.rows[nearest[rest]], np.where(self._stable[nearest[rest]], distance, -1)
            sums = self.couplings.sums(moving, overlaps[rest])
            outcomes[rest], sweeps[rest], paths = self._settle(moving, sums, request, goals)
            states[rest] = moving
        return Answers(states, self._judge(states, outcomes, overlaps, evidence, request), sweeps, paths)

    def _judge(
        self, states: Array, outcomes: Array, overlaps: Array, evidence: verdict.Evidence, request: Request
    ) -> Judgement:
        packed, each, nearest = self.packed, np.arange(len(states)), evidence.nearest
        index, negative, apart = nearest.copy(), np.full(len(states), -1), np.zeros(len(states))
        elsewhere = (pack(states > 0) != packed.rows[nearest]).any(axis=1)
        if elsewhere.any():
            index[elsewhere] = packed.find(states[elsewhere])
            negative[elsewhere] = packed.find(-states[elsewhere])
        if request.dynamics.ends_warm:
            index, apart = self._beside(states)
            # Noise never stops. A state counts as at rest if its nets would leave it there.
            outcomes = np.where((index >= 0) & (apart == 0) & self.stable[index], SETTLED, UNSETTLED)
        else:
            index[outcomes != SETTLED] = -1
        negative[outcomes != SETTLED] = -1
        behind = overlaps[each, nearest] - overlaps[each, index]
        confidence = np.where(index >= 0, evidence.posterior * np.exp(-evidence.falloff * behind), 0)
        # A few bits of a large pattern can fit just one by chance.
        telling = (8 * evidence.only_fit >= self._cue_units) | ((evidence.only_fit > 0) & (confidence >= 0.99))
        exact = telling & (index == nearest) & (request.confidence <= verdict.SURE)
        singled_out = (confidence >= request.confidence) | exact
        named = verdict.verdicts(outcomes, index >= 0, singled_out, evidence.like_noise, negative >= 0)
        apart[negative >= 0] = packed.units
        index = np.where(named == "unknown", -1, np.where(index >= 0, index, negative))
        distance = (evidence.known - overlaps[each, np.where(index >= 0, index, nearest)]) // 2
        return Judgement(named, index, confidence, distance, np.where(index >= 0, apart, np.nan))

    def _beside(self, states: Array) -> tuple[Array, Array]:
        """The pattern that each state is within a fifth of, and twice as near as to any other, with that distance."""
        packed = self.packed
        apart = np.where(packed.original, (packed.units - packed.overlaps(states).astype(int)) // 2, 2 * packed.units)
        each, index = np.arange(len(states)), apart.argmin(axis=1)
        least, apart[each, index] = apart[each, index], 2 * packed.units
        return np.where((5 * least <= packed.units) & (2 * least < apart.min(axis=1)), index, -1), least.astype(float)

    def _settle(
        self, states: Array, sums: Array, request: Request, goals: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array, list[Array]]:
        dynamics, path = request.dynamics, request.path
        couplings, (count, units) = self.couplings, states.shape
        rows, distances = goals or (np.zeros((count, words_for(units)), np.uint64), np.full(count, -1))
        distances = np.where(distances < 0, 8 * units, distances)  # too far to be reached
        outcomes, sweeps = np.empty(count, int), np.empty(count, int)
        steps = np.empty((count if path else 0, dynamics.sweeps + 1 if path else 1, units), np.int8)
        steps[:, 0] = states[: len(steps)]
        temperatures = dynamics.temperatures * couplings.scale
        manner = dynamics.order, dynamics.sync, temperatures, dynamics.sweeps, dynamics.clamp
        couplings.loops.settle(
            couplings.form(),
            (states, sums, dynamics.streams(states, request.first), rows, distances),
            (*manner, float(couplings.tolerance), self.keep_ties),
            np.empty((3, units), np.int8),
            (outcomes, sweeps, steps),
        )
        return outcomes, sweeps, [steps[c, : sweeps[c] + 1].copy() for c in range(len(steps))]
