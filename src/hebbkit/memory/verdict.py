"""What a recall is worth: is the answer a stored pattern, and does the cue single it out?"""

import math
from typing import NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.kernel import Kernel
from .bits import PackedPatterns, count_ones, overlap
from .dynamics import CYCLE, UNSETTLED

SURE = 0.999
_NEWCOMER = 1e-11  # prior odds of a pattern never stored: so low that flips and erasures do not pass for one
_FAR = 2**30
_GROUP = 256  # patterns that are passed over together if none is near


class Evidence(NamedTuple):
    """What each cue says of the stored patterns, before any dynamics."""

    nearest: Array  # the index of the nearest pattern
    lead: Array  # its overlap less the next one's
    posterior: Array  # the probability that it is the cue's source
    falloff: Array  # how much the log of that probability drops for each unit of overlap less
    only_fit: Array  # if it alone agrees with every known bit, their number; otherwise 0


def entropy(share: float) -> float:
    return -share * math.log(share) - (1 - share) * math.log(1 - share) if 0 < share < 1 else 0.0


def log_likelihood(known: int, wrong: int) -> float:
    """The log of the probability of `wrong` given flips among `known` bits, at the flip rate that they suggest."""
    return -known * entropy(min(wrong / known, 0.5)) if known else 0.0


def _fill_tops(row: Array, tops: Array) -> int:
    """The largest overlap in each group of patterns; returns the largest of all."""
    for group in range(len(tops)):
        some = row[group * _GROUP : (group + 1) * _GROUP]
        top = some[0]
        for m in range(len(some)):
            top = max(top, some[m])
        tops[group] = top
    best = tops[0]
    for group in range(len(tops)):
        best = max(best, tops[group])
    return best


@Kernel
def _weigh(on: Array, known: Array, rows: Array, original: Array, overlaps: Array, tops: Array, out: Array) -> None:
    """Fills a column of `out` for each cue, in the order of the fields of `Evidence`."""
    patterns = 0
    for m in range(len(original)):
        patterns += int(original[m])
    for c in range(len(on)):
        row, bits, ink = overlaps[c], 0, 0
        for w in range(on.shape[1]):
            bits, ink = bits + count_ones(known[c, w]), ink + count_ones(on[c, w])
        best = _fill_tops(row, tops)
        wrong = (bits - best) // 2
        falloff = 1000.0 if not wrong else max(math.log(max(bits - wrong, 1) / wrong) / 2, 0.0)
        floor = best - 40 / falloff if falloff else -math.inf  # a pattern below this weighs under e^-40
        nearest, runner_up, second, rivals = -1, -1, -_FAR, 0.0
        for group in range(len(tops)):
            matters = tops[group] > second or tops[group] >= floor
            for m in range(group * _GROUP, min((group + 1) * _GROUP, len(row)) if matters else 0):
                if original[m] and row[m] == best and nearest < 0:
                    nearest = m
                elif original[m]:
                    if row[m] > second:
                        runner_up, second = m, row[m]
                    if row[m] >= floor:
                        rivals += math.exp(falloff * (row[m] - best))
        fit = log_likelihood(bits, wrong)
        # One more rival, as likely beforehand as all patterns together: noise with the cue's share of ink.
        noise = log_likelihood(bits, min(ink, bits - ink) if wrong else bits)
        rivals += patterns * math.exp(min(noise - fit, 600.0))
        if runner_up >= 0:
            # And a pattern never stored: it would side with either of the nearest two where they differ.
            apart = (bits - overlap(rows[nearest], rows[runner_up], known[c])) // 2
            sided = (apart - (best - second) // 2) // 2
            between = log_likelihood(apart, apart) + log_likelihood(bits - apart, wrong - sided)
            rivals += _NEWCOMER * math.exp(min(between - fit, 600.0))
        out[0, c], out[1, c], out[2, c], out[3, c] = nearest, best - second, 1 / (1 + rivals), falloff
        out[4, c] = bits if wrong == 0 and best > second else 0


def weigh(packed: PackedPatterns, on: Array, known: Array, overlaps: Array) -> Evidence:
    out = np.empty((5, len(on)))
    _weigh(on, known, packed.rows, packed.original, overlaps, np.empty(-(-len(packed) // _GROUP), np.int32), out)
    return Evidence(out[0].astype(int), out[1], out[2], out[3], out[4])


def verdicts(outcomes: Array, stored: Array, singled_out: Array, inverse: Array) -> Array:
    """Name each result. A run that is still moving counts as an answer only if it is at a stored pattern."""
    cases = {
        "cycle": outcomes == CYCLE,
        "match": stored & singled_out,
        "ambiguous": stored,
        "inverse": inverse,
        "unsettled": outcomes == UNSETTLED,
        "spurious": np.ones(len(outcomes), bool),
    }
    return np.array(list(cases))[np.argmax(list(cases.values()), axis=0)]
