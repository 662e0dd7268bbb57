"""Dense Hebbian memory, E = −Σ F(x·s): a steep F lets the nearest pattern drown the cross-talk.

Krotov and Hopfield, 2016; Demircigil and others, 2017.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, fits_memory
from ..compiler.marks import reordered
from .bits import PackedPatterns, overlap, sign_at, words_for
from .couplings import Couplings, kernels

_NEGLIGIBLE = 50.0  # a pattern with e^-50 of the leader's weight cannot change a sum of doubles


class _Dense(Couplings):
    packed: PackedPatterns

    def matrix(self) -> Array:
        """No pairwise weights exist: the units meet in one hidden unit for each pattern."""
        fits_memory("The weights", 8 * len(self.packed) * self.packed.units, "Recall works without them.")
        return self.packed.states().astype(float)


class _Shortlist(NamedTuple):
    rows: Array
    original: Array
    falloff: Array
    diagonal: bool
    listed: Array  # the patterns that weigh anything
    overlaps: Array  # and theirs with the state
    on: Array  # the state, packed
    known: Array


class _Powers(NamedTuple):
    columns: Array
    gaps: Array
    diagonal: bool


def _shortlist(form: Any, sums: Array, s: Array, temperature: float) -> None:
    """List the patterns that weigh anything. One left out can at most double its share at a disputed flip."""
    rows, original, falloff, diagonal, listed, overlaps, on, known = form
    for w in range(len(on)):
        on[w] = known[w] = 0
    for i in range(len(s)):
        on[i >> 6] |= np.uint64(s[i] > 0) << np.uint64(i & 63)
        known[i >> 6] |= np.uint64(s[i] != 0) << np.uint64(i & 63)
    best, count = -len(s), 0
    for m in range(len(rows)):
        overlaps[m] = overlap(rows[m], on, known)
        best = max(best, overlaps[m])
    for m in range(len(rows)):
        if original[m] and (best - overlaps[m] < len(falloff) or temperature > 0 or not diagonal):
            listed[count], overlaps[count] = m, overlaps[m]
            count += 1
    sums[0] = count


def _vote(form: Any, sums: Array, s: Array, i: int) -> float:
    """The patterns' mean at unit i, each weighted by e^(β·overlap)."""
    rows, falloff, diagonal, listed, overlaps = form.rows, form.falloff, form.diagonal, form.listed, form.overlaps
    own, best = 0 if diagonal else int(s[i]), -2 * len(s)
    for k in range(sums[0]):
        best = max(best, overlaps[k] - own * sign_at(rows[listed[k]], int(i)))
    votes = total = 0.0
    for k in range(sums[0]):
        sign = sign_at(rows[listed[k]], int(i))
        gap = best - overlaps[k] + own * sign
        if gap < len(falloff):
            votes, total = votes + sign * falloff[gap], total + falloff[gap]
    return votes / total


def _move_shortlist(form: Any, sums: Array, i: int, change: int) -> None:
    rows, listed, overlaps = form.rows, form.listed, form.overlaps
    for k in range(sums[0]):
        overlaps[k] += change * sign_at(rows[listed[k]], int(i))


class Exponential(_Dense):
    """F(z) = e^(βz) with e^(2β) = 2n. With the diagonal, every stored pattern is then stable.

    Its n neighbours at distance 1 weigh 1/2n each, and all others together stay below √e − 1 of its weight.
    """

    loops = kernels(_shortlist, _vote, _move_shortlist)
    tolerance = 1e-13

    def __init__(self, packed: PackedPatterns, diagonal: bool) -> None:
        self.packed, self.diagonal = packed, diagonal
        self.beta = math.log(2 * packed.units) / 2
        self.falloff = np.exp(-self.beta * np.arange(math.ceil(_NEGLIGIBLE / self.beta)))
        self.least_cues = 128 if diagonal else 1
        self.cost = packed.rows.size + packed.units * (8 if diagonal else 8 * len(packed))

    def form(self) -> tuple[Any, ...]:
        packed = self.packed
        listed, overlaps = np.empty((2, len(packed)), np.int64)
        on, known = np.empty((2, words_for(packed.units)), np.uint64)
        return _Shortlist(packed.rows, packed.original, self.falloff, self.diagonal, listed, overlaps, on, known)

    def sums(self, states: Array, overlaps: Array | None = None) -> Array:
        return np.zeros((len(states), 1), np.int64)

    def captures(self, lead: Array) -> Array:
        # A pattern that outweighs all others together wins every unit, and each win widens its lead.
        return (self.beta * lead > math.log(2 * len(self.packed))) & self.diagonal

    def energy(self, states: Array) -> Array:
        """−(1/β) ln Σ e^(β x·s), which orders states as −Σ F does and cannot overflow."""
        overlaps = self.packed.overlaps(states)[:, self.packed.original]
        best = overlaps.max(axis=1, keepdims=True)
        weights = np.append(self.falloff, 0).take(best - overlaps, mode="clip")
        return -best[:, 0] - np.log(weights.sum(axis=1)) / self.beta


@reordered
def _tabulate(form: Any, sums: Array, s: Array, temperature: float) -> None:
    """With G(z) = F(z + 1) − F(z − 1), a known unit's net is Σ x_i·mean[μ] + s_i·Σ half[μ], where the mean and
    the half-difference are those of G(overlap ∓ 1). Beside each overlap, the sums keep its mean, and last Σ half.
    """
    gaps, count, total = form.gaps, len(sums) // 2, 0.0
    overlaps, means = sums[:count], sums[count:]
    for m in range(count):
        at = np.uint32(overlaps[m] + len(gaps) // 2)
        below, above = gaps[at - np.uint32(1)], gaps[at + np.uint32(1)]
        means[m], total = (below + above) / 2, total + (below - above) / 2
    sums[-1] = total


@reordered
def _energy_gap(form: Any, sums: Array, s: Array, i: int) -> float:
    """Σ F(x·s with unit i on) − F(x·s with it off)."""
    column, gaps, diagonal = form.columns[i], form.gaps, form.diagonal
    means, total = sums[len(column) :], 0.0
    if diagonal or not s[i]:
        for m in range(len(column)):
            total += column[m] * gaps[np.uint32(sums[m] + len(gaps) // 2)]
        return total
    for m in range(len(column)):
        total += column[m] * means[m]
    return total + s[i] * sums[-1]


def _move_overlaps(form: Any, sums: Array, i: int, change: int) -> None:
    column = form.columns[i]
    for m in range(len(column)):
        sums[m] += change * column[m]
    _tabulate(form, sums, column, 0.0)


class Polynomial(_Dense):
    """F(z) = z^degree. Degree 2 is Hebb's rule."""

    loops = kernels(_tabulate, _energy_gap, _move_overlaps)

    def __init__(self, packed: PackedPatterns, degree: int, diagonal: bool) -> None:
        units = packed.units
        if degree * math.log2(units + 2) > 960:
            raise ValueError(f"{units}^{degree} overflows. Leave out degree: the default is steeper than any.")
        self.packed, self.degree, self.diagonal = packed, degree, diagonal
        self.columns = pattern_columns(packed)
        powers = np.arange(-units - 2.0, units + 3) ** degree
        self.gaps = powers[2:] - powers[:-2]
        self.scale, self.cost = float(self.gaps[-3]) or 1.0, 8 * self.columns.size

    def form(self) -> tuple[Any, ...]:
        return _Powers(self.columns, self.gaps, self.diagonal)

    def sums(self, states: Array, overlaps: Array | None = None) -> Array:
        overlaps = self.packed.overlaps(states) if overlaps is None else overlaps
        return np.hstack([overlaps, np.empty((len(states), len(self.packed) + 1))])

    def energy(self, states: Array) -> Array:
        return -(self.packed.overlaps(states).astype(float) ** self.degree).sum(axis=1)


def pattern_columns(packed: PackedPatterns, bytes_each: int = 1) -> Array:
    """The patterns as columns of int8, refused if a rule's working copy of them would be too large."""
    what = f"Working on {len(packed):,} patterns of {packed.units:,} units"
    fits_memory(what, bytes_each * len(packed) * packed.units, 'The default rule, "dense", needs one bit a unit.')
    return np.ascontiguousarray(packed.states().T)
