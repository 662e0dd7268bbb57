"""One request, for a fixed number of cues at a time: examine the cues, let them settle, and judge the answers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.kernel import PinnedKernel
from . import evidence, search, side_by_side
from .bits import copy, count_all, pack_row, unpack, words_for
from .coding import Coding
from .couplings import Couplings
from .dynamics import SETTLED, Dynamics, Settling, begin, states_for
from .patterns import PackedPatterns
from .result import Judgement
from .verdict import Case, judge, verdict_of


class Request(NamedTuple):
    """What is asked of one call."""

    dynamics: Dynamics
    confidence: float  # that a match needs
    path: bool
    first_unit: int = 0  # of those that the cues give


class Network(NamedTuple):
    """What answers it."""

    packed: PackedPatterns
    couplings: Couplings
    keep_ties: bool
    cue_units: int  # how many of the units a cue can give
    stable: Array  # True for each pattern that is known to be a fixed point


class _Work(NamedTuple):
    eights_on: Array  # the cues as booleans, eight to a word
    eights_off: Array
    given: int  # how many units a cue has
    blanks: Array  # one number: how many entries of the cues are neither on nor off
    case: Case
    search: search.Search
    overlaps: Array
    scratch: evidence.Scratch
    clamp: bool
    capturing_lead: float
    judgement: Judgement


@PinnedKernel
def _examine(work: _Work) -> int:
    """Returns how many of the cues have yet to settle."""
    case, states, found = work.case, work.case.answers, work.case.evidence
    work.blanks[0] = len(case.on) * work.given
    for c in range(len(case.on)):
        pack_row(work.eights_on[c], case.on[c])
        pack_row(work.eights_off[c], case.known[c])
        for w in range(case.on.shape[1]):
            case.known[c, w] |= case.on[c, w]
        work.blanks[0] -= count_all(case.known[c])
        begin(states, c, case.on[c], case.known[c], work.clamp)
    moving = len(case.on)
    if len(case.stored.rows):
        search.find_overlaps(case.stored, work.search, case.on, case.known, work.overlaps)
        for c in range(len(case.on)):
            evidence.weigh(case.stored, case.on[c], case.known[c], work.overlaps[c], work.scratch, found, c)
            states.has_goal[c] = case.stable[found.nearest[c]]
            copy(case.stored.rows[found.nearest[c]], states.goals[c])
            if found.lead[c] > work.capturing_lead:
                copy(states.goals[c], states.on[c])
                states.outcomes[c] = SETTLED
                states.sweeps[c] = found.best[c] < case.units
                moving -= 1
    return moving


@PinnedKernel
def _judge(work: _Work) -> None:
    for c in range(len(work.case.on)):
        if len(work.case.stored.rows):
            judge(work.case, c, work.judgement)
        else:  # a given matrix, with no patterns named for it
            work.judgement.verdict[c] = verdict_of(work.case.answers.outcomes[c], False, False, False, False)


class Run:
    """Its arrays are made once and its kernels pinned to them, so that a further call costs little but the work."""

    def __init__(self, network: Network, request: Request, coding: Coding, count: int) -> None:
        packed, couplings, dynamics = network.packed, network.couplings, request.dynamics
        words = words_for(packed.units)
        self.request, self.count, self._couplings, self._coding = request, count, couplings, coding
        self.states = states_for(couplings.room_for_sums(count), packed.every, (dynamics.sweeps + 1) * request.path)
        distance = np.full(count, 0 if len(packed) else np.nan)
        self.judgement = Judgement(
            np.empty(count, int), np.full(count, -1), np.zeros(count), distance, distance + np.nan
        )
        marks, self._blanks = np.zeros((2, count, 64 * words), bool), np.zeros(1, int)
        self._on, self._off = marks[:, :, request.first_unit : request.first_unit + coding.units]
        self._marks, self._overlaps = marks[:, :, : packed.units].view(np.int8), packed.room_for_overlaps(count)
        self._pattern_overlaps = self._overlaps[:, : len(packed)]
        on, known = np.empty((2, count, words), np.uint64)
        case = Case(
            stored=packed.index,
            stable=network.stable,
            on=on,
            known=known,
            evidence=evidence.room_for(count),
            answers=self.states,
            units=packed.units,
            cue_units=network.cue_units,
            needed=request.confidence,
            ends_warm=dynamics.ends_warm,
        )
        work = _Work(
            eights_on=marks[0].view(np.uint64),
            eights_off=marks[1].view(np.uint64),
            given=coding.units,
            blanks=self._blanks,
            case=case,
            search=search.plan(packed.index, on, known, couplings.needs_overlaps),
            overlaps=self._overlaps,
            scratch=evidence.scratch_for(packed.index),
            clamp=dynamics.clamp,
            capturing_lead=couplings.capturing_lead
            if dynamics.cold and not dynamics.clamp and not request.path
            else np.inf,
            judgement=self.judgement,
        )
        self._examine, self._judge = _examine.bound(work), _judge.bound(work)
        manner = dynamics.manner(couplings.scale, couplings.tolerance, network.keep_ties)
        self._settling = Settling(couplings.form(), manner, self.states)
        self._loops: list[Callable[[], Any]] = []

    @property
    def is_compiled(self) -> bool:
        return all(map(PinnedKernel.is_compiled, (self._examine, self._judge, *self._loops)))

    def answer(self, cues: Array, row: int = 0, place: int = 0) -> None:
        """Fill `states` and `judgement`. The first cue has this row in errors, and this place among replicas."""
        self._coding.mark(cues if cues.ndim == 2 else cues.reshape(self._on.shape), self._on, self._off)
        moving = self._examine()
        if self._blanks[0]:
            self._coding.check(cues, row)
        if moving:
            couplings, dynamics = self._couplings, self.request.dynamics
            couplings.start_sums(self._pattern_overlaps if couplings.needs_overlaps else self._cues(), self.states.sums)
            if not dynamics.cold:
                self.states.streams[:] = dynamics.streams(self._cues(), place)
            for settle in self._loops or self._pin_loops():
                settle()
        self._judge()

    def paths(self) -> list[Array]:
        """Each cue, and its state after each sweep."""
        ways = zip(self._cues(), self.states.paths, self.states.sweeps, strict=True)
        return [np.vstack([cue, unpack(steps[1 : sweeps + 1], len(cue))]) for cue, steps, sweeps in ways]

    def _cues(self) -> Array:
        """As int8 states."""
        return self._marks[0] - self._marks[1]

    def _pin_loops(self) -> list[Callable[[], Any]]:
        loops, dynamics = self._couplings.loops, self.request.dynamics
        settlers = [loops.settle.bound(self._settling)]
        if loops.together and dynamics.cold and self.count >= side_by_side.FEWEST:
            kernel = loops.together.at_once if dynamics.sync else loops.together.in_turn
            settlers.insert(0, kernel.bound(side_by_side.work_for(self._settling)))
        self._loops = settlers
        return self._loops
