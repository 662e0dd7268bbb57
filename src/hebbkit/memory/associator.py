"""The linear associator: one matrix that takes keys to values, in one step (Anderson, 1972; Kohonen, 1972)."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np

from .._checks import Array, choice, fits_memory, real
from .base import read_only
from .coding import Coding
from .dynamics import SETTLED
from .patterns import first_copies
from .real import Keys, RealMemory, by_blocks, distance_of, distances, judge, reaches
from .result import Judgement, Recall
from .verdict import SURE


class Factors(NamedTuple):
    """W = valuesᵀ·duals, where the duals are the keys themselves or the rows of their pseudo-inverse."""

    keys: Keys
    values: Array
    duals: Array

    def answer(self, cues: Array) -> Array:
        # One cue at a time, so that rounding does not depend on the batch.
        return np.array([(self.duals @ cue) @ self.values for cue in np.nan_to_num(cues)])


class LinearAssociator(RealMemory[Factors]):
    """One-way pairs, b = W a. "pseudoinverse" is exact for independent keys, "correlation" for orthonormal ones.

    >>> pairs = LinearAssociator().store([[1, -1, -1], [1, 1, -1]], [[-1], [1]])
    >>> pairs.weights.round(12) + 0
    array([[0., 1., 0.]])
    """

    sides = 2

    def __init__(self, rule: str = "pseudoinverse") -> None:
        super().__init__()
        self._rule = choice("rule", rule, ("pseudoinverse", "correlation"))

    @property
    def weights(self) -> Array:
        """W, with a row for each unit of b."""
        built = self._built
        fits_memory(
            "The weight matrix", 8 * built.keys.rows.shape[1] * built.values.shape[1], "Recall works without it."
        )
        return read_only(built.values.T @ built.duals)

    @property
    def stable(self) -> Array:
        """Which keys give their values exactly."""
        return _exact(self._built) if len(self) else np.zeros(0, bool)

    def store(self, a: Any, b: Any, names: Any = None) -> Self:
        """Add keys a with their values b."""
        return self._add([a, b], names)

    def recall(self, a: Any, *, confidence: float = SURE, n_jobs: int | None = None) -> Recall:
        """W a, with unknown entries as 0. An answer that blends values is "spurious". There is no energy."""
        built = self._built
        (batch, single), needed = self._cues(a), real("confidence", confidence, 0, 1)

        def work(cues: Array) -> tuple[Array, ...]:
            answers, apart = built.answer(cues), distances(built.keys.rows, cues)
            index, outcomes, beside = apart.argmin(axis=1), np.full(len(cues), SETTLED), np.zeros(len(cues), bool)
            judged = judge(answers, built.values, index, beside, built.keys.weigh(cues, apart, index), outcomes, needed)
            return answers, *judged._replace(distance=np.sqrt(distance_of(apart, judged.index)))

        answers, *judged = by_blocks(work, batch, self._rows, n_jobs)
        shaped, energy = answers.reshape(-1, *self._codings[1].shape), functools.partial(np.full, len(batch), np.nan)
        found = self._recall_of(shaped, Judgement(*judged), np.ones(len(batch), int), None, energy)
        return found.only() if single else found

    def _settings(self) -> dict[str, Any]:
        return {"rule": self._rule}

    def _build(self, codings: tuple[Coding, ...], rows: Array) -> Factors:
        keys, values = (np.ascontiguousarray(side) for side in np.split(rows, [codings[0].units], axis=1))
        duals = keys if self._rule == "correlation" else np.linalg.pinv(keys, rtol=max(keys.shape) * 2.0**-52).T
        return Factors(Keys.of(keys, first_copies(rows)), values, duals)

    def _capacity_warning(self, built: Factors) -> str | None:
        exact = _exact(built)
        if exact.all():
            return None
        advice = '"pseudoinverse" needs only independent keys.'
        if self._rule == "pseudoinverse":
            advice = "The keys are not independent; a ContinuousMemory of the joined pairs holds them all."
        return f"Under the rule {self._rule!r}, {exact.sum()} of the {len(exact)} keys give their values. {advice}"


def _exact(built: Factors) -> Array:
    return reaches(built.answer(built.keys.rows), built.values)
