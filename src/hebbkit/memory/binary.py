"""What the memories of on-off patterns share."""

import functools
from typing import Any

import numpy as np

from .._checks import Array
from .attractors import Attractors, Cues, take_run
from .base import BaseMemory
from .bits import pack, words_for
from .coding import Coding, blocks
from .result import Path, Recall
from .run import Request, Run
from .verdict import VERDICTS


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
        return [coding.decode(rows, side * self._codings[0].units) for side, coding in enumerate(self._codings)]

    def _shown(self, states: Array) -> Array:
        """States of ±1, with 0 for unknown, as the units have them."""
        return states

    def _distances(self, side: int, cues: Array, first: int) -> Array:
        states, before = self._codings[side].cue_states(cues, first), side * self._codings[0].units
        states = np.pad(states, [(0, 0), (before, self._units - before - states.shape[1])])  # a pair's other side
        with self._built.job(len(states)):
            return (np.count_nonzero(states, axis=1)[:, None] - self._built.packed.overlaps(states)) // 2

    def _recall(self, side: int, cues: Any, request: Request, n_jobs: int | None, first: int = 0) -> Recall:
        """From cues for one side. `first` is the place of the first among all."""
        built, (batch, single) = self._built, self._codings[side].batch("cues", cues)
        if single and n_jobs is None and (run := take_run(built.idle, request, 1)):
            found = self._recall_again(built, run, side, batch)
            if run.is_compiled:
                built.idle.append(run)
            return found
        answers = built.recall(Cues(batch.__getitem__, len(batch), self._codings[side], first), request, n_jobs)
        sides, energy = self._decode(answers.states), functools.partial(built.energies, answers.states)
        completed, paths = sides.pop(side) if self.sides == 2 else None, list(map(self._path, answers.paths))
        found = self._recall_of(sides[0], answers.judgement, answers.sweeps, paths or None, energy, completed)
        return found.only() if single else found

    def _recall_again(self, built: Attractors, run: Run, side: int, cue: Array) -> Recall:
        """The same for one more single cue, on the run that the last one used."""
        run.answer(cue)
        judgement, state = run.judgement, run.states.on.copy()
        sides = self._decode(state[0]) if self.sides == 2 else [self._codings[0].decode(state[0])]
        completed, index = sides.pop(side) if self.sides == 2 else None, judgement.index.item()
        return Recall(
            patterns=sides[0],
            verdict=VERDICTS.item(judgement.verdict.item()),
            index=index,
            name=self._entries.name_of(index),
            confidence=judgement.confidence.item(),
            distance=judgement.distance.item(),
            answer_distance=judgement.answer_distance.item(),
            sweeps=run.states.sweeps.item(),
            path=None,
            _energy=functools.partial(built.energies, state),
            completed=completed,
        )

    def _path(self, steps: Array) -> Path:
        built, shape = self._built, self._codings[0].shape if self.sides == 1 else (self._units,)
        energy, overlaps = built.each(built.couplings.energy, steps), built.each(built.packed.overlaps, steps)
        return Path(self._shown(steps).reshape(-1, *shape), energy, overlaps / self._units)


def how_many_stable(stable: Array) -> str:
    count = int(stable.sum())
    return f"{f'only {count}' if count else 'none'} of the {len(stable)} {'are' if count > 1 else 'is'} stable"
