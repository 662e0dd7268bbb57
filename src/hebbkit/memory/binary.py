"""What the memories of on-off patterns share."""

import functools

import numpy as np

from .._checks import Array
from .attractors import Answers, Attractors
from .base import BaseMemory
from .bits import pack, unpack, words_for
from .coding import Coding, blocks
from .result import Path, Recall


class BinaryMemory(BaseMemory[Attractors]):
    """A row is the packed bits of a pattern or, for pairs, of both sides end to end."""

    @property
    def stable(self) -> Array:
        """Which of the stored patterns are fixed points."""
        return self._built.stable.copy() if len(self) else np.zeros(0, bool)

    @property
    def _units(self) -> int:
        return sum(coding.units for coding in self._codings)

    def _blank_rows(self, count: int) -> Array:
        return np.empty((count, words_for(self._units)), np.uint64)

    def _encode(self, codings: tuple[Coding, ...], sides: list[Array]) -> tuple[tuple[Coding, ...], Array]:
        codings = tuple(map(Coding.widened, codings, sides))
        rows = np.empty((len(sides[0]), words_for(sum(coding.units for coding in codings))), np.uint64)
        for first, block in blocks(max(sides, key=np.size)):
            span = slice(first, first + len(block))
            bits = [coding.stored_bits(side[span], first) for coding, side in zip(codings, sides, strict=True)]
            rows[span] = pack(np.hstack(bits))
        return codings, rows

    def _decode(self, rows: Array) -> list[Array]:
        return self._split(unpack(rows, self._units))

    def _split(self, states: Array) -> list[Array]:
        sides = np.split(states, [self._codings[0].units], axis=1)
        return list(map(Coding.decode, self._codings, sides))

    def _shown(self, states: Array) -> Array:
        """States of ±1, with 0 for unknown, as the units have them."""
        return states

    def _cue_states(self, side: int, cues: Array, first: int) -> Array:
        """Over all the units; those of the other side of a pair are unknown."""
        states = self._codings[side].cue_states(cues, first)
        before = side * self._codings[0].units
        return states if self.sides == 1 else np.pad(states, [(0, 0), (before, self._units - before - states.shape[1])])

    def _distances(self, side: int, cues: Array, first: int) -> Array:
        states = self._cue_states(side, cues, first)
        with self._built.job(len(states)):
            return (np.count_nonzero(states, axis=1)[:, None] - self._built.packed.overlaps(states)) // 2

    def _result(self, answers: Answers, patterns: Array, completed: Array | None = None) -> Recall:
        built, shape = self._built, self._codings[0].shape if self.sides == 1 else (self._units,)
        energy = functools.partial(built.each, built.couplings.energy)
        paths = [
            Path(
                self._shown(steps).reshape(-1, *shape),
                energy(steps),
                built.each(built.packed.overlaps, steps) / self._units,
            )
            for steps in answers.paths
        ]
        final_energy = functools.partial(energy, answers.states)
        return self._recall_of(patterns, answers.judgement, answers.sweeps, paths or None, final_energy, completed)


def how_many_stable(stable: Array) -> str:
    count = int(stable.sum())
    return f"{f'only {count}' if count else 'none'} of the {len(stable)} {'are' if count > 1 else 'is'} stable"
