"""What a recall is worth: is the answer a stored pattern, and does the cue single it out?"""

import math
from typing import NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.kernel import Kernel
from .bits import PackedPatterns, count_ones, sign_at
from .dynamics import CYCLE, SETTLED

SURE = 0.999
RIVALS = 8  # the patterns next in nearness, which show what a pattern that was never stored would look like
_CLEAR = 10.0  # a log of odds that chance does not reach
_ONE = np.uint64(1)
_FAR = 2**30
_GROUP = 256  # patterns that are passed over together if none is near


class Evidence(NamedTuple):
    """What each cue says of the stored patterns, before any dynamics."""

    nearest: Array  # the index of the nearest pattern
    known: Array  # how many bits are
    lead: Array  # its overlap less the next one's
    posterior: Array  # the probability that it is the cue's source
    falloff: Array  # how much the log of that probability drops for each unit of overlap less
    only_fit: Array  # if it alone agrees with every known bit, their number; otherwise 0
    like_noise: Array  # whether the cue resembles nothing that is stored


def entropy(share: float) -> float:
    return -share * math.log(share) - (1 - share) * math.log(1 - share) if 0 < share < 1 else 0.0


def log_likelihood(known: int, wrong: int) -> float:
    """Of `wrong` given flips among `known` bits, at the flip rate that they suggest."""
    return -known * entropy(wrong / known) if known else 0.0


def _fill_tops(row: Array, tops: Array) -> int:
    """The largest overlap in each group of patterns; returns the largest of all."""
    best = -_FAR
    for group in range(len(tops)):
        some = row[group * _GROUP : (group + 1) * _GROUP]
        top = some[0]
        for m in range(len(some)):
            top = max(top, some[m])
        tops[group] = top
        best = max(best, int(top))
    return best


def _rank(row: Array, original: Array, tops: Array, floor: float, falloff: float, best: int, ranked: Array) -> float:
    """List the nearest patterns in order, with −1 for none. Returns the summed odds of all against the nearest."""
    for place in range(len(ranked)):
        ranked[place] = -1
    last, odds = -_FAR, 0.0
    for group in range(len(tops)):
        matters = tops[group] > last or tops[group] >= floor
        for m in range(group * _GROUP, min((group + 1) * _GROUP, len(row)) if matters else 0):
            if row[m] >= floor and original[m]:
                odds += math.exp(falloff * (int(row[m]) - best))
            if row[m] > last and original[m]:
                place = len(ranked) - 1
                while place and (ranked[place - 1] < 0 or row[ranked[place - 1]] < row[m]):
                    ranked[place] = ranked[place - 1]
                    place -= 1
                ranked[place] = m
                last = int(row[ranked[-1]]) if ranked[-1] >= 0 else -_FAR
    return odds


def _concentration(known: int, wrong: int, region: int, inside: int) -> float:
    """How much likelier the flips are if they favour a region of the bits than if they fall anywhere, as a log."""
    if inside * known <= wrong * region:
        return 0.0
    return (
        log_likelihood(region, inside) + log_likelihood(known - region, wrong - inside) - log_likelihood(known, wrong)
    )


def _runs(a: Array, b: Array, known: Array, bits: int) -> float:
    """The concentration of two rows' differences on the units that follow a difference."""
    count = followers = pairs = 0
    for w in range(len(a)):
        differing = (a[w] ^ b[w]) & known[w]
        count += count_ones(differing)
        followers += count_ones((differing << _ONE) & known[w])
        pairs += count_ones((differing << _ONE) & differing)
    return _concentration(bits, count, followers, pairs)


def _lean(on: Array, known: Array, rows: Array, ranked: Array, bits: int, wrong: int, disputed: Array) -> float:
    """Independent flips fall anywhere. A pattern never stored differs from the nearest as its neighbours do: in the
    same places and, where they are pictures, in runs.
    """
    nearest, most = rows[ranked[0]], 0.0
    if ranked[1] >= 0 and _runs(rows[ranked[1]], nearest, known, bits) > _CLEAR:
        most = _runs(on, nearest, known, bits) - _CLEAR
    for w in range(len(on)):
        disputed[w] = 0
    for rival in ranked[1:]:
        region = inside = 0
        for w in range(len(on) if rival >= 0 else 0):
            differing = (rows[rival, w] ^ nearest[w]) & known[w]
            region += count_ones(differing)
            inside += count_ones(differing & (on[w] ^ nearest[w]))
            disputed[w] |= differing
        most = max(most, _concentration(bits, wrong, region, inside))
    region = inside = 0
    for w in range(len(on)):
        region += count_ones(disputed[w])
        inside += count_ones(disputed[w] & (on[w] ^ nearest[w]))
    return max(most, _concentration(bits, wrong, region, inside))


def _is_slight(on: Array, known: Array, nearest: Array, wrong: int, next_wrong: int) -> bool:
    """A blot or a lost stroke is no independent flips either, but leaves a cue far nearer one pattern than the next."""
    added = 0
    for w in range(len(on)):
        added += count_ones(on[w] & known[w] & ~nearest[w])
    if 0 < added < wrong:
        return wrong < 0.25 * next_wrong
    return wrong < 0.45 * next_wrong or _is_blanked(on, nearest, known, 1 if added else -1)


def _is_blanked(on: Array, nearest: Array, known: Array, blank: int) -> bool:
    """Whether all the differences lie in one stretch of blank units, as when some rows of a picture are wiped."""
    begun = ended = False
    for i in range(64 * len(on)):
        if sign_at(known, i) > 0:
            if sign_at(on, i) != blank:
                ended = begun
            elif sign_at(nearest, i) != blank:
                if ended:
                    return False
                begun = True
    return True


class _Scratch(NamedTuple):
    tops: Array
    ranked: Array
    disputed: Array


@Kernel
def _weigh(
    on: Array, known: Array, rows: Array, original: Array, overlaps: Array, scratch: _Scratch, out: Evidence
) -> None:
    patterns, ranked = 0, scratch.ranked
    for m in range(len(original)):
        patterns += int(original[m])
    for c in range(len(on)):
        bits = ink = 0
        for w in range(on.shape[1]):
            bits += count_ones(known[c, w])
            ink += count_ones(on[c, w])
        best = _fill_tops(overlaps[c], scratch.tops)
        wrong = (bits - best) // 2
        falloff = 1000.0 if not wrong else max(math.log(max(bits - wrong, 1) / wrong) / 2, 0.0)
        floor = best - 40 / falloff if falloff else -math.inf  # a pattern below this weighs under e^-40
        stored = _rank(overlaps[c], original, scratch.tops, floor, falloff, best, ranked)
        second = int(overlaps[c, ranked[1]]) if ranked[1] >= 0 else -_FAR
        # One more rival, as likely beforehand as all patterns together: noise with the cue's share of ink.
        fit = log_likelihood(bits, wrong) if 2 * wrong < bits else -bits * math.log(2)
        noise = patterns * math.exp(min((log_likelihood(bits, ink) if wrong else -bits * math.log(2)) - fit, 600.0))
        # And a pattern never stored, at odds that let a few cues of independent flips in a thousand pass for it.
        newcomer = 0.0
        if wrong and not _is_slight(on[c], known[c], rows[ranked[0]], wrong, (bits - second) // 2):
            lean = _lean(on[c], known[c], rows, ranked, bits, wrong, scratch.disputed)
            newcomer = 1e-4 / patterns * math.expm1(min(lean, 600.0))
        out.nearest[c] = ranked[0]
        out.known[c] = bits
        out.lead[c] = best - second
        out.posterior[c] = 1 / (stored + noise + newcomer)
        out.falloff[c] = falloff
        out.only_fit[c] = bits if wrong == 0 and best > second else 0
        out.like_noise[c] = wrong > 0 and bits >= 16 and noise > (0.01 if wrong >= 0.3 * bits else 100) * stored


def weigh(packed: PackedPatterns, on: Array, known: Array, overlaps: Array) -> Evidence:
    out = Evidence(*(np.empty(len(on), kind) for kind in (int, int, int, float, float, int, bool)))
    groups = np.empty(-(-len(packed) // _GROUP), np.int32)
    scratch = _Scratch(groups, np.empty(1 + RIVALS, int), np.empty(on.shape[1], np.uint64))
    _weigh(on, known, packed.rows, packed.original, overlaps, scratch, out)
    return out


_NAMES = np.array(["cycle", "unsettled", "match", "unknown", "ambiguous", "inverse", "spurious"])


def verdicts(outcomes: Array, stored: Array, singled_out: Array, like_noise: Array, inverse: Array) -> Array:
    """Name each result by the first of these that holds."""
    cases = outcomes == CYCLE, outcomes != SETTLED, stored & singled_out, stored & like_noise, stored, inverse
    return _NAMES[np.argmax([*cases, np.ones(len(outcomes), bool)], axis=0)]
