"""Partial distance search: the overlaps of cues with many patterns, abandoning the far ones early.

The differences over some of the units are a lower bound on a distance. So once one near pattern is known, patterns
that agree with a cue no more than by chance are out after a part of their units, which is spread over the whole.
Each is left with its overlap over that part, as if the rest went on by chance.
"""

import math
from typing import NamedTuple

import numpy as np

from .._checks import Array
from ..compiler import lanes
from .bits import count_all, overlap
from .evidence import negligible_below, rank
from .patterns import TILE, Index, Pieces, add_overlaps, known_in, pieces_of

_LEAST = 512  # patterns, and units, for which this repays its work
_SAMPLES = 32
_CLOSE = 32  # a pattern whose overlap may be this near the best is never left out


class Search(NamedTuple):
    pieces: Pieces
    first_pass: int  # how many pieces are compared with every pattern
    floors: Array  # for each cue, an overlap below which a pattern cannot be its source
    tops: Array  # scratch
    leader: Array


def plan(index: Index, on: Array, known: Array, exact: bool) -> Search:
    """A search for these cues. If `exact`, it finds every overlap."""
    count = index.tiles.shape[1]
    whole = exact or min(len(index.rows), 16 * count) < _LEAST
    pieces, floors = pieces_of(on, known), np.empty(len(on), int)
    tops = np.empty(len(index.tiles), np.int32)
    return Search(pieces, count if whole else count // 3, floors, tops, np.empty(1, int))


def find_overlaps(index: Index, search: Search, on: Array, known: Array, out: Array) -> None:
    pieces, count = search.pieces, index.tiles.shape[1]
    for c in range(len(out)):
        pieces.stops[c] = search.first_pass
    add_overlaps(index, pieces, 0, out)
    if search.first_pass == count:
        return
    for c in range(len(out)):
        rank(out[c], index.original, search.tops, search.leader)
        bits = count_all(known[c])
        best = overlap(index.rows[search.leader[0]], on[c], known[c])
        search.floors[c] = max(min(negligible_below(bits, best), best - _CLOSE), -bits)
        pieces.stops[c] = _enough(pieces.known[c], index.order, search.first_pass, bits - search.floors[c])
        if 10 * _typical(out[c, : len(index.rows)]) > pieces.compared[c]:  # too much alike to leave any out
            pieces.stops[c] = count
    add_overlaps(index, pieces, search.first_pass, out)
    for c in range(len(out)):
        if pieces.stops[c] < count:
            seen = known_in(pieces.known[c], index.order[: pieces.stops[c]])
            # Those that may still matter, and those that agree with the cue more than chance would.
            least = min(search.floors[c] - (count_all(known[c]) - seen), int(4 * math.sqrt(seen)))
            _complete(index.rows, on[c], known[c], least, out[c])


def _typical(overlaps: Array) -> float:
    total = 0
    for sample in range(_SAMPLES):
        total += int(overlaps[sample * len(overlaps) // _SAMPLES])
    return total / _SAMPLES


def _enough(known: Array, order: Array, start: int, allowed: int) -> int:
    """After how many pieces nearly every unrelated pattern has lost more than the allowed overlap."""
    stop, seen = start, known_in(known, order[:start])
    while stop < len(known) and seen - 3.5 * math.sqrt(seen) <= allowed:
        seen += known_in(known, order[stop : stop + 1])
        stop += 1
    return stop


def _complete(rows: Array, on: Array, known: Array, least: int, overlaps: Array) -> None:
    for first in range(0, len(rows), TILE):
        if lanes.any_of(lanes.load(overlaps, first, TILE) > least - 1):
            for m in range(first, min(first + TILE, len(rows))):
                if overlaps[m] >= least:
                    overlaps[m] = overlap(rows[m], on, known)
