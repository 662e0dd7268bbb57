"""The continuous modern Hopfield memory (Ramsauer and others, 2020)."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np

from .._checks import Array, choice, positive, real, whole
from .coding import Coding
from .dynamics import SETTLED, UNSETTLED
from .patterns import first_copies
from .real import Keys, RealMemory, by_blocks, distance_of, distances, judge, reaches
from .result import Judgement, Path, Recall
from .verdict import SURE


class Landscape(NamedTuple):
    """The patterns, and the update s ← Xᵀ softmax(β·score) with its energy."""

    keys: Keys
    beta: float | None
    similarity: str

    @property
    def rows(self) -> Array:
        return self.keys.rows

    def apart(self, states: Array) -> Array:
        """The distance that goes with the similarity, over the known entries."""
        if self.similarity in ("distance", "dot"):
            return np.sqrt(distances(self.rows, states))
        # One state at a time, so that rounding does not depend on the batch.
        measure = _manhattan if self.similarity == "manhattan" else _cosine_distance
        return np.array([measure(self.rows[:, state == state], state[state == state]) for state in states])

    def scores(self, states: Array, apart: Array | None = None) -> Array:
        """`apart` is the squared distances, if they are at hand."""
        if self.similarity == "distance":
            scores = -0.5 * (distances(self.rows, states) if apart is None else apart)
        elif self.similarity == "dot":
            scores = np.array([self.rows @ state for state in np.nan_to_num(states)])
        else:
            scores = (self.similarity == "cosine") - self.apart(states)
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
        if self.similarity != "dot":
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
            "dot" scores x·s, as published, and favours long patterns. "cosine" ignores a cue's brightness, and
            "manhattan", −Σ |x − s|, is little moved by a few wild entries.
    """

    def __init__(self, *, beta: float | None = None, similarity: str = "distance") -> None:
        super().__init__()
        self._beta = None if beta is None else positive("beta", beta)
        self._similarity = choice("similarity", similarity, ("distance", "dot", "cosine", "manhattan"))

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
        confidence: float = SURE,
        path: bool = False,
        n_jobs: int | None = None,
    ) -> Recall:
        """Complete one cue or a batch, in which NaN and masked entries are unknown. Options are as in `Memory`."""
        built, shape = self._built, self._codings[0].shape
        batch, single = self._cues(cues)
        request = _Request(bool(clamp), whole("sweeps", sweeps), real("confidence", confidence, 0, 1), bool(path))
        states, counts, ways, *judged = by_blocks(functools.partial(_settle, built, request), batch, built.rows, n_jobs)
        paths = [
            Path(way.reshape(-1, *shape), built.energies(way), _cosines(way, built.rows), on_off=False)
            for way in (ways if path else ())
        ]
        energy = functools.partial(built.energies, states)
        found = self._recall_of(states.reshape(-1, *shape).copy(), Judgement(*judged), counts, paths or None, energy)
        return found.only() if single else found

    def energy(self, states: Any) -> Any:
        """−(1/β) ln of the mean of e^(β·score); under "dot", plus ½‖s‖² and half the largest ‖x‖²."""
        batch, single = self._cues(states)
        energies = self._built.energies(batch)
        return float(energies[0]) if single else energies

    def _distances(self, side: int, cues: Array, first: int) -> Array:
        return self._built.apart(self._cues(cues)[0])

    def _settings(self) -> dict[str, Any]:
        return {"beta": self._beta, "similarity": self._similarity}

    def _holds_anything(self) -> bool:
        return self._beta is None and self._similarity in ("distance", "manhattan")

    def _build(self, codings: tuple[Coding, ...], rows: Array) -> Landscape:
        return Landscape(Keys.of(rows, first_copies(rows)), self._beta, self._similarity)

    def _capacity_warning(self, built: Landscape) -> str | None:
        stable = _stable(built)
        message = f"With these settings {stable.sum()} of the {len(stable)} patterns come back. The defaults hold all."
        return None if stable.all() else message


def _stable(built: Landscape) -> Array:
    def come_back(rows: Array) -> list[Array]:
        after = built.update(rows)
        index, beside = _beside(built, after)
        return [reaches(after, rows) | (beside & (built.rows[index] == rows).all(axis=1))]

    return by_blocks(come_back, built.rows, built.rows, None)[0]


def _beside(built: Landscape, states: Array) -> tuple[Array, Array]:
    """Each state's nearest pattern, and whether it is ten times as near as any other, as a finite β leaves it."""
    apart = np.where(built.keys.original, distances(built.rows, states), np.inf)
    each, index = np.arange(len(states)), apart.argmin(axis=1)
    least, apart[each, index] = apart[each, index], np.inf
    return index, (100 * least < apart.min(axis=1)) & (built.beta is not None)


class _Request(NamedTuple):
    clamp: bool
    sweeps: int
    confidence: float
    path: bool


def _settle(built: Landscape, request: _Request, cues: Array) -> tuple[Array, ...]:
    clamp, sweeps, path = request.clamp, request.sweeps, request.path
    apart = distances(built.rows, cues)
    states, counts, moving = cues.copy(), np.zeros(len(cues), int), np.arange(len(cues))
    ways = [[cue] for cue in cues]
    direct = built.beta is None and built.similarity == "distance" and not clamp  # one step reaches the nearest pattern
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
    index, beside = (apart.argmin(axis=1), np.zeros(len(cues), bool)) if direct else _beside(built, states)
    reported = np.sqrt(apart) if built.similarity in ("distance", "dot") else built.apart(cues)
    if built.similarity == "cosine":  # judge the cue at the brightness that suits its nearest pattern
        lengths = np.nansum(cues**2, axis=1, keepdims=True)
        fitted = np.nansum(cues * built.rows[reported.argmin(axis=1)], axis=1, keepdims=True)
        cues = cues * np.divide(np.maximum(fitted, 0), lengths, out=np.ones_like(lengths), where=lengths > 0)
        apart = distances(built.rows, cues)
    weight = built.keys.weigh(cues, apart, index)
    judged = judge(states, built.rows, index, beside, weight, outcomes, request.confidence)
    judged = judged._replace(distance=distance_of(reported, judged.index))
    return states, counts, np.fromiter((np.array(way) if path else None for way in ways), object), *judged


def _manhattan(rows: Array, state: Array) -> Array:
    return abs(rows - state).sum(axis=1)


def _cosine_distance(rows: Array, state: Array) -> Array:
    return np.maximum(1 - _cosines(state[None], rows)[0], 0)


def _cosines(states: Array, rows: Array) -> Array:
    states = np.nan_to_num(states)
    lengths = np.outer(np.linalg.norm(states, axis=1), np.linalg.norm(rows, axis=1))
    return states @ rows.T / np.where(lengths > 0, lengths, 1)
