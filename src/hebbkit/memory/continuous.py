"""The continuous modern Hopfield memory (Ramsauer and others, 2020)."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np

from .._checks import Array, choice, positive, whole
from .bits import first_copies
from .coding import Coding
from .dynamics import SETTLED, UNSETTLED
from .real import Keys, RealMemory, by_blocks, distances, judge, reaches
from .result import Path, Recall


class Landscape(NamedTuple):
    """The patterns, and the update s ← Xᵀ softmax(β·score) with its energy."""

    keys: Keys
    beta: float | None
    by_distance: bool

    @property
    def rows(self) -> Array:
        return self.keys.rows

    def scores(self, states: Array, apart: Array | None = None) -> Array:
        if self.by_distance:
            scores = -0.5 * (distances(self.rows, states) if apart is None else apart)
        else:  # one state at a time, so that rounding does not depend on the batch
            scores = np.array([self.rows @ state for state in np.nan_to_num(states)])
        return np.where(self.keys.original, scores, -np.inf)

    def update(self, states: Array, apart: Array | None = None) -> Array:
        scores = self.scores(states, apart)
        if self.beta is None:
            return self.rows[scores.argmax(axis=1)]
        weights = np.exp(self.beta * (scores - scores.max(axis=1, keepdims=True)))
        return np.array([(row / row.sum()) @ self.rows for row in weights])

    def energy(self, states: Array) -> Array:
        scores = self.scores(states)
        best = scores.max(axis=1)
        if self.beta is not None:
            best += (
                np.log(np.exp(self.beta * (scores - best[:, None])).sum(axis=1) / self.keys.original.sum()) / self.beta
            )
        if self.by_distance:
            return 0.0 - best
        return (np.nansum(states**2, axis=1) + (self.rows**2).sum(axis=1).max()) / 2 - best

    def energies(self, states: Array) -> Array:
        return by_blocks(lambda block: [self.energy(block)], states, self.rows, None)[0]


class ContinuousMemory(RealMemory[Landscape]):
    """An associative memory of real-valued patterns, such as grey pictures: s ← Xᵀ softmax(β·score).

    >>> memory = ContinuousMemory().store([[1, 0, 0], [0, 1, 0], [3, 3, 3]])
    >>> memory.recall([0.9, 0.1, np.nan]).patterns
    array([1., 0., 0.])

    Args:
        beta: Lower values blend patterns that are alike. The default is the limit of large β, which blends none.
        similarity: "distance" scores −½‖x − s‖², so that each pattern comes back whatever its length.
            "dot" scores x·s, as published, and favours long patterns.
    """

    def __init__(self, *, beta: float | None = None, similarity: str = "distance") -> None:
        super().__init__()
        self._beta = None if beta is None else positive("beta", beta)
        self._similarity = choice("similarity", similarity, ("distance", "dot"))

    @property
    def stable(self) -> Array:
        """Which of the stored patterns come back as they are."""
        return _stable(self._built) if len(self) else np.zeros(0, bool)

    def store(self, patterns: Any, names: Any = None) -> Self:
        """Add patterns: rows, or pictures along a first axis. Returns the memory."""
        return self._add([patterns], names)

    def recall(
        self,
        cues: Any,
        *,
        clamp: bool = False,
        sweeps: int = 100,
        path: bool = False,
        n_jobs: int | None = None,
    ) -> Recall:
        """Complete one cue or a batch, in which NaN and masked entries are unknown. Options are as in `Memory`."""
        built, shape = self._built, self._codings[0].shape
        batch, single = self._cues(cues)
        settle = functools.partial(_settle, built, clamp=clamp, sweeps=whole("sweeps", sweeps), path=path)
        states, verdict, index, confidence, counts, ways = by_blocks(settle, batch, built.rows, n_jobs)
        paths = [Path(way.reshape(-1, *shape), built.energies(way), _cosines(way, built.rows)) for way in ways if path]
        found = Recall(
            states.reshape(-1, *shape).copy(),
            verdict,
            index,
            self._names_of(index),
            confidence,
            counts,
            paths or None,
            functools.partial(built.energies, states),
        )
        return found.only() if single else found

    def _settings(self) -> dict[str, Any]:
        return {"beta": self._beta, "similarity": self._similarity}

    def _holds_anything(self) -> bool:
        return self._beta is None and self._similarity == "distance"

    def _build(self, codings: tuple[Coding, ...], rows: Array) -> Landscape:
        return Landscape(Keys.of(rows, first_copies(rows)), self._beta, self._similarity == "distance")

    def _capacity_warning(self, built: Landscape) -> str | None:
        stable = _stable(built)
        message = f"With these settings {stable.sum()} of the {len(stable)} patterns come back. The defaults hold all."
        return None if stable.all() else message


def _stable(built: Landscape) -> Array:
    return by_blocks(lambda rows: [reaches(built.update(rows), rows)], built.rows, built.rows, None)[0]


def _settle(built: Landscape, cues: Array, clamp: bool, sweeps: int, path: bool) -> tuple[Array, ...]:
    apart = distances(built.rows, cues)
    states, counts, moving = cues.copy(), np.zeros(len(cues), int), np.arange(len(cues))
    ways = [[cue] for cue in cues]
    direct = built.beta is None and built.by_distance and not clamp  # one step reaches the nearest pattern
    for sweep in range(sweeps + 1):
        after = built.update(states[moving], None if sweep else apart)
        if clamp:
            after = np.where(np.isnan(cues[moving]), after, cues[moving])
        changed = ~(abs(after - states[moving]).max(axis=1) <= (not direct) * 1e-12 * abs(after).max(axis=1))
        moving = moving[changed]
        if sweep == sweeps or not len(moving):
            break
        states[moving], counts[moving] = after[changed], sweep + 1
        for c in moving if path else ():
            ways[c].append(states[c].copy())
        if direct:
            moving = moving[:0]
            break
    outcomes = np.full(len(cues), SETTLED)
    outcomes[moving] = UNSETTLED
    index = (apart if direct else distances(built.rows, states)).argmin(axis=1)
    judged = judge(states, built.rows, index, built.keys.confidence(cues, apart, index), outcomes)
    return states, *judged, counts, np.fromiter((np.array(way) if path else None for way in ways), object)


def _cosines(states: Array, rows: Array) -> Array:
    states = np.nan_to_num(states)
    lengths = np.outer(np.linalg.norm(states, axis=1), np.linalg.norm(rows, axis=1))
    return states @ rows.T / np.where(lengths > 0, lengths, 1)
