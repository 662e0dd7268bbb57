"""What the memories of real-valued patterns share: their rows, distances and verdict."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._checks import Array, finite, fits_memory
from .._threads import in_threads
from ..compiler.kernel import Kernel
from ..compiler.marks import reordered
from . import verdict
from .base import BaseMemory, Built
from .coding import Coding

_NEWCOMER = 1e-6  # prior odds of a pattern never stored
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

    def _cues(self, cues: object) -> tuple[Array, bool]:
        """Flat rows in which NaN is unknown, and whether there was a single cue."""
        batch, single = self._codings[0].batch("cues", cues)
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

    def confidence(self, cues: Array, apart: Array, index: Array) -> Array:
        """As for bits, but with Gaussian noise of unknown size.

        That noise is taken to lie where the rows vary, which is where it misleads most.
        """
        known, each = cues == cues, np.arange(len(cues))
        apart = np.where(self.original, apart, np.inf)
        first, nearest, count = apart.argmin(axis=1), apart.min(axis=1), known.sum(axis=1)
        behind = apart - nearest[:, None]
        second = np.where(np.arange(len(self.rows)) == first[:, None], np.inf, behind).argmin(axis=1)
        centred = cues - (np.nansum(cues, axis=1) / np.maximum(count, 1))[:, None]
        with np.errstate(all="ignore"):
            half = np.maximum(count * self.freedom, 1) / 2
            odds = np.where(behind > 0, (nearest[:, None] / apart) ** half[:, None], 1.0)
            noise = np.where(nearest > 0, (nearest / np.nansum(centred**2, axis=1)) ** (count / 2), count == 0)
            # A row never stored leans from the nearest towards the next, further than noise would.
            gap = (known * (self.rows[second] - self.rows[first]) ** 2).sum(axis=1)
            lean = np.maximum(gap - behind[each, second], 0) ** 2 / (4 * gap)
            newcomer = np.where((nearest > 0) & (gap > 0), _NEWCOMER * np.expm1(lean * half / nearest), 0)
            return odds[each, index] / (odds.sum(axis=1) + self.original.sum() * noise + newcomer)


def judge(
    answers: Array, values: Array, index: Array, confidence: Array, outcomes: Array
) -> tuple[Array, Array, Array]:
    """The verdict, index and confidence of answers that should be the `values` at `index`."""
    stored, inverse = reaches(answers, values[index]), reaches(-answers, values[index])
    confidence = np.where(stored, confidence, 0)
    named = verdict.verdicts(outcomes, stored, confidence >= verdict.SURE, inverse)
    return named, np.where(stored | inverse, index, -1), confidence


def reaches(answers: Array, patterns: Array) -> Array:
    size = np.maximum(abs(patterns).max(axis=1), math.ulp(1))
    return abs(answers - patterns).max(axis=1) <= _SAME * size


def by_blocks(work: Callable[[Array], Sequence[Array]], cues: Array, rows: Array, n_jobs: int | None) -> list[Array]:
    """Run `work` on some cues at a time, and join each of the arrays it returns."""
    size = max(1, min(2**16 // cues.shape[1], 2**27 // rows.size))
    parts = in_threads(work, (cues[first : first + size] for first in range(0, len(cues), size)), n_jobs)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
