"""The trials of a capacity sweep: draw patterns, store them, and recall some from damaged cues."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.kernel import PinnedKernel
from .bits import pack, unpack, words_for
from .dynamics import Dynamics, States, begin, states_for
from .estimated import MOST_UNITS, hebbian
from .hopfield import Memory
from .loops import PinnedLoops
from .patterns import Index, PackedPatterns, Pieces, add_overlaps, fill_columns, pieces_of, tiled

_LOT_WORK = 2**21  # operations of one sweep over all the cues of a lot


class Point(NamedTuple):
    settings: dict[str, Any]  # of the memory
    units: int
    patterns: int


class Protocol(NamedTuple):
    noises: list[float]
    cues: int  # at most
    overlap: float
    sync: bool
    seed: int
    pool: Array | None  # packed patterns to draw from

    def work(self, point: Point) -> int:
        return point.units * point.patterns * min(self.cues, point.patterns)

    def lots(self, point: Point, trials: int) -> list[range]:
        """Small trials are drawn and scored together, since each would cost more in calls than in work."""
        size = max(_LOT_WORK // self.work(point), 1)
        return [range(first, min(first + size, trials)) for first in range(0, trials, size)]


class Scores(NamedTuple):
    """Means over the cues: (trials, noises) each."""

    recalled: Array
    exact: Array
    overlap: Array
    stable: Array
    bit_error: Array


class _Lot(NamedTuple):
    """Each array has a first axis of trials. Patterns and cues are packed."""

    stored: Array
    tried: Array
    damaged: Array  # (trials, noises, cues, words)
    orders: Array


def run_trials(point: Point, protocol: Protocol, trials: range) -> Scores:
    lot, units = _draw(point, protocol, trials), point.units
    by_hebb = point.settings["rule"] == "hebb" and not point.settings.get("decay")
    recall = _recall_in_place if by_hebb and point.patterns <= units <= MOST_UNITS else _recall_afresh
    stepped, answers = recall(point, protocol.sync, lot)
    wrong = np.bitwise_count(answers ^ lot.tried[:, None]).sum(axis=3, dtype=int)
    flipped = np.bitwise_count(stepped ^ lot.tried).sum(axis=2)[:, None].repeat(len(protocol.noises), axis=1)
    kept = (units - 2 * wrong) / units
    return Scores(*np.mean([kept >= protocol.overlap, wrong == 0, kept, flipped == 0, flipped / units], axis=3))


def _draw(point: Point, protocol: Protocol, trials: range) -> _Lot:
    # The seed belongs to the lot, so that every rule meets the same patterns, whichever worker runs it.
    rng, units = np.random.default_rng([protocol.seed, trials.start, point.units, point.patterns]), point.units

    def shuffled(*shape: int) -> Array:
        return rng.permuted(np.broadcast_to(np.arange(shape[-1]), shape), axis=-1)

    if protocol.pool is None:
        stored = rng.integers(2**64, size=(len(trials), point.patterns, words_for(units)), dtype=np.uint64)
        stored[..., -1] >>= -units % 64
    else:
        stored = protocol.pool[[rng.choice(len(protocol.pool), point.patterns, replace=False) for _ in trials]]
    chosen = shuffled(len(trials), point.patterns)[:, : protocol.cues]
    tried, orders = stored[np.arange(len(trials))[:, None], chosen], shuffled(len(trials), units)
    ranks = shuffled(chosen.size, units) if any(protocol.noises) else np.zeros((chosen.size, units), np.int8)
    flips = np.stack([pack(ranks < round(share * units)).reshape(tried.shape) for share in protocol.noises], axis=1)
    return _Lot(stored, tried, tried[:, None] ^ flips, orders)


def _recall_afresh(point: Point, sync: bool, lot: _Lot) -> tuple[Array, Array]:
    """The tried patterns after one synchronous step, and the answers to the damaged ones."""
    stepped, answers = np.empty_like(lot.tried), np.empty_like(lot.damaged)
    for t, (stored, tried, damaged, order) in enumerate(zip(*lot, strict=True)):
        memory = Memory(**point.settings).store(unpack(stored, point.units), check=False)
        stepped[t] = pack(memory.recall(unpack(tried, point.units), mode="sync", sweeps=1, n_jobs=1).patterns > 0)
        cues = unpack(damaged.reshape(-1, tried.shape[1]), point.units)
        found = memory.recall(cues, mode="sync" if sync else "async", order=None if sync else order, n_jobs=1)
        answers[t] = pack(found.patterns > 0).reshape(damaged.shape)
    return stepped, answers


class _Restart(NamedTuple):
    stored: Index
    columns: Array
    cues: Array
    pieces: Pieces
    overlaps: Array
    states: States
    sums: Array


@PinnedKernel
def _restart(work: _Restart) -> None:
    fill_columns(work.stored, work.columns)
    add_overlaps(work.stored, work.pieces, 0, work.overlaps)
    for c in range(len(work.cues)):
        begin(work.states, c, work.cues[c], work.states.every, False)
        for m in range(len(work.stored.rows)):
            work.sums[c, m] = work.overlaps[c, m]


def _recall_in_place(point: Point, sync: bool, lot: _Lot) -> tuple[Array, Array]:
    """The same under Hebb's rule. Its weights are the patterns themselves, so one memory can be refilled."""
    packed, all_tiles = PackedPatterns(lot.stored[0], point.units), tiled(lot.stored)
    couplings, order = hebbian(packed, point.settings["diagonal"]), lot.orders[0].astype(np.uint32)
    tiles, keep = packed.tiles, point.settings["tie"] == "keep"

    def recaller(dynamics: Dynamics, count: int) -> Callable[[Array], Array]:
        states, known = states_for(count, 0, packed, np.zeros(len(packed), bool)), np.tile(packed.every, (count, 1))
        loops, cues = PinnedLoops(packed, couplings, dynamics, keep, states, count * len(all_tiles)), known.copy()
        pieces, overlaps = pieces_of(cues, known), packed.room_for_overlaps(count)
        restart = _restart.bound(_Restart(packed.index, couplings.right, cues, pieces, overlaps, states, loops.sums))

        def recall(given: Array) -> Array:
            cues[:] = given
            restart()
            loops.settle()
            return states.on

        return recall

    damaged = lot.damaged.reshape(len(all_tiles), -1, len(packed.every))
    step, settle = (
        recaller(Dynamics(order, sync=True, sweeps=1), lot.tried.shape[1]),
        recaller(Dynamics(order, sync=sync), damaged.shape[1]),
    )
    stepped, answers = np.empty_like(lot.tried), np.empty_like(damaged)
    for t in range(len(all_tiles)):
        tiles[:], order[:] = all_tiles[t], lot.orders[t]
        stepped[t], answers[t] = step(lot.tried[t]), settle(damaged[t])
    return stepped, answers.reshape(lot.damaged.shape)
