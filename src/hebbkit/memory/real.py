"""What the memories of real-valued patterns share: their rows, distances and verdict."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._checks import Array, finite, fits_memory
from .._threads import in_threads
from ..compiler.kernel import Kernel
from ..compiler.marks import reordered
from .base import BaseMemory, Built
from .coding import Coding
from .evidence import RIVALS
from .result import Judgement
from .verdict import VERDICTS, verdict_of

_WHITE = 0.1  # the share of a new pattern's difference that may lie where its neighbours agree
_SAME = 1e-6  # relative distance within which a state is a stored pattern


class RealMemory(BaseMemory[Built]):
    """A row is a pattern's values in float64 or, for pairs, both sides end to end."""

    def _blank_rows(self, count: int) -> Array:
        return np.empty((count, sum(coding.units for coding in self._codings)))

    def _encode(self, codings: tuple[Coding, ...], sides: list[Array]) -> tuple[tuple[Coding, ...], Array]:
        size = 8 * (len(self) + len(sides[0])) * sum(coding.units for coding in codings)
        fits_memory("These real-valued patterns", size, "Memory holds on-off patterns in one bit a unit.")
        rows = np.hstack([_moderate("patterns", side).reshape(len(side), -1) for side in sides], dtype=float)
        rows += 0.0  # −0 becomes 0, so that equal patterns have equal bytes
        return tuple(Coding(coding.shape, "float64") for coding in codings), np.ascontiguousarray(rows)

    def _decode(self, rows: Array) -> list[Array]:
        sides = np.split(rows.copy(), [self._codings[0].units], axis=1)
        return [side.reshape(-1, *coding.shape) for coding, side in zip(self._codings, sides, strict=False)]

    def _distances(self, side: int, cues: Array, first: int) -> Array:
        rows = np.ascontiguousarray(np.split(self._rows, [self._codings[0].units], axis=1)[side])
        return np.sqrt(distances(rows, self._cues(cues, side)[0]))

    def _cues(self, cues: object, side: int = 0) -> tuple[Array, bool]:
        """Flat rows in which NaN is unknown, and whether there was a single cue."""
        batch, single = self._coding(side).batch("cues", cues)
        if not len(batch):
            raise ValueError("There are no cues to recall from.")
        _moderate("cues", np.where(batch == batch, batch, 0))
        return batch.reshape(len(batch), -1).astype(float, order="C"), single


def _moderate(name: str, values: Array) -> Array:
    finite(name, values)
    if values.dtype.itemsize > 4 and abs(values).max(initial=0) > 1e150:
        raise ValueError(f"{name} have values above 1e150, whose squares overflow. Rescale them.")
    return values


@Kernel
@reordered
def _distances(rows: Array, states: Array, known: Array, out: Array) -> None:
    # Summed directly: ‖x‖² − 2x·s + ‖s‖² would lose small patterns beside large ones.
    last = len(rows) - 1
    for m in range(0, len(rows), 4):
        m1, m2, m3 = min(m + 1, last), min(m + 2, last), min(m + 3, last)
        for c in range(len(states)):
            t0 = t1 = t2 = t3 = 0.0
            for i in range(rows.shape[1]):
                s, k = states[c, i], known[c, i]
                t0, t1 = t0 + (k * rows[m, i] - s) ** 2, t1 + (k * rows[m1, i] - s) ** 2
                t2, t3 = t2 + (k * rows[m2, i] - s) ** 2, t3 + (k * rows[m3, i] - s) ** 2
            out[c, m3], out[c, m2], out[c, m1], out[c, m] = t3, t2, t1, t0


def distances(rows: Array, states: Array) -> Array:
    """Squared distances over the known entries, (states, rows)."""
    out, known = np.empty((len(states), len(rows))), states == states
    _distances(rows, np.where(known, states, 0), known.astype(float), out)
    return out


class Keys(NamedTuple):
    """The stored rows that cues are compared with."""

    rows: Array
    original: Array  # False for each repeat
    freedom: float  # the share of the columns that carry the variance, 1 if all carry as much

    @classmethod
    def of(cls, rows: Array, original: Array) -> "Keys":
        variance = (rows / (abs(rows).max() or 1)).var(axis=0)
        return cls(
            rows, original, float(variance.sum() ** 2 / (variance @ variance) / len(variance)) if variance.any() else 1
        )

    def weigh(self, cues: Array, apart: Array, index: Array) -> "Weight":
        """As for bits, but with Gaussian noise of unknown size.

        That noise is taken to lie where the rows vary, which is where it misleads most.
        """
        known, each = cues == cues, np.arange(len(cues))
        apart = np.where(self.original, apart, np.inf)
        nearest, count = apart.min(axis=1), known.sum(axis=1)
        centred = cues - (np.nansum(cues, axis=1) / np.maximum(count, 1))[:, None]
        with np.errstate(all="ignore"):
            half = np.maximum(count * self.freedom, 1) / 2
            odds = np.where(apart > nearest[:, None], (nearest[:, None] / apart) ** half[:, None], 1.0)
            spread = np.nansum(centred**2, axis=1)
            noise = self.original.sum() * np.where(nearest > 0, (nearest / spread) ** (count / 2), count == 0)
            stored, newcomer = odds.sum(axis=1), self._newcomer_odds(cues, apart)
            # The best of many patterns that have nothing to do with a cue correlates with it about this well.
            row = np.where(known, self.rows[apart.argmin(axis=1)], np.nan)
            row -= (np.nansum(row, axis=1) / count)[:, None]
            correlation = np.nansum(row * centred, axis=1) / np.sqrt(spread * np.nansum(row**2, axis=1))
            by_chance = ~(correlation > np.sqrt(2 * np.log(100 * len(self.rows)) / count))
            like_noise = (count >= 16) & (nearest > 0) & (noise > 0.01 * stored) & by_chance
            return Weight(odds[each, index] / (stored + noise + newcomer), like_noise)

    def _newcomer_odds(self, cues: Array, apart: Array) -> Array:
        """Noise is white. A row never stored differs from the nearest most where its neighbours do."""
        count = min(1 + RIVALS, int(self.original.sum()))
        odds = np.zeros(len(cues))
        if count > 1:
            ranked = np.argpartition(apart, range(count), axis=1)[:, :count]
            _shape_evidence(self.rows, cues, np.ascontiguousarray(ranked), np.empty(cues.shape[1]), odds)
            first, second = np.take_along_axis(apart, ranked[:, :2], axis=1).T
            # Slight damage of any shape leaves a cue far nearer one row than the next.
            odds = np.where(first < 0.2 * second, 0, 1e-3 * np.exp(np.minimum(odds, 600)) * (odds > 0))
        return odds


class Weight(NamedTuple):
    confidence: Array
    like_noise: Array


@reordered
def _autocorrelation(a: Array, b: Array) -> float:
    """Of a − b about its mean, at a lag of one, over the known entries."""
    known, total = 0, 0.0
    for i in range(len(a)):
        known += a[i] == a[i]
        total += a[i] - b[i] if a[i] == a[i] else 0.0
    products = squares = last = 0.0
    for i in range(len(a)):
        gap = a[i] - b[i] - total / known if a[i] == a[i] else 0.0
        products += gap * last
        squares += gap * gap
        last = gap
    return products / squares if squares else 0.0


@Kernel
@reordered
def _shape_evidence(rows: Array, cues: Array, ranked: Array, variance: Array, out: Array) -> None:
    """The log of how much likelier each cue's residual is if shaped like its neighbours' differences than if white."""
    for c in range(len(cues)):
        cue, nearest = cues[c], rows[ranked[c, 0]]
        for i in range(len(cue)):
            variance[i] = 0
        for rival in ranked[c, 1:]:
            for i in range(len(cue)):
                variance[i] += (rows[rival, i] - nearest[i]) ** 2
        known, total = 0, 0.0
        for i in range(len(cue)):
            known += cue[i] == cue[i]
            total += variance[i] if cue[i] == cue[i] else 0.0
        white = shaped = volume = 0.0
        for i in range(len(cue) if total else 0):
            if cue[i] == cue[i]:
                share = (1 - _WHITE) * variance[i] * known / total + _WHITE
                white += (cue[i] - nearest[i]) ** 2
                shaped += (cue[i] - nearest[i]) ** 2 / share
                volume += math.log(share)
        out[c] = (known * math.log(white / shaped) - volume) / 2 if shaped else 0.0
        # In pictures and signals a difference also carries over to the next entry. Tell that where chance cannot.
        usual = _autocorrelation(rows[ranked[c, 1]], nearest)
        if usual > 0 and known * usual * usual > 50:
            out[c] = max(out[c], -known / 2 * math.log(1 - 2 * usual * _autocorrelation(cue, nearest) + usual * usual))


def judge(
    answers: Array, values: Array, index: Array, beside: Array, weight: Weight, outcomes: Array, needed: float
) -> Judgement:
    """Of answers that should be the `values` at `index`, or are `beside` them. The caller fills in `distance`."""
    stored, inverse = reaches(answers, values[index]) | beside, reaches(-answers, values[index])
    confidence = np.where(stored, weight.confidence, 0)
    facts = outcomes, stored, confidence >= needed, weight.like_noise, inverse
    named = VERDICTS[list(map(verdict_of, *(fact.tolist() for fact in facts)))]
    index = np.where((stored | inverse) & (named != "unknown"), index, -1)
    left = np.where(index >= 0, np.linalg.norm(answers - values[index], axis=1), np.nan)
    return Judgement(named, index, confidence, np.zeros(len(index)), left)


def distance_of(apart: Array, index: Array) -> Array:
    """To the row that is named, or else to the nearest."""
    return np.where(index >= 0, apart[np.arange(len(index)), index], apart.min(axis=1))


def reaches(answers: Array, patterns: Array) -> Array:
    size = np.maximum(abs(patterns).max(axis=1), math.ulp(1))
    return abs(answers - patterns).max(axis=1) <= _SAME * size


def by_blocks(work: Callable[[Array], Sequence[Array]], cues: Array, rows: Array, n_jobs: int | None) -> list[Array]:
    """Run `work` on some cues at a time, and join each of the arrays it returns."""
    size = max(1, min(2**16 // cues.shape[1], 2**27 // rows.size))
    parts = in_threads(work, (cues[first : first + size] for first in range(0, len(cues), size)), n_jobs)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
