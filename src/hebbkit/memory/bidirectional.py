"""Kosko's bidirectional associative memory (1988)."""

import functools
from typing import Any, Self

import numpy as np

from .._checks import Array, choice, fits_memory, real
from . import storage
from .attractors import Attractors
from .base import read_only
from .binary import BinaryMemory, how_many_stable
from .coding import Coding
from .dynamics import Dynamics
from .patterns import PackedPatterns
from .result import Recall
from .run import Request
from .verdict import SURE


class BidirectionalMemory(BinaryMemory):
    """Pairs of on-off patterns, M = Σ a bᵀ, each side recalled from the other.

    >>> pairs = BidirectionalMemory().store([[1, 0, 1, 0, 1, 0], [1, 1, 1, 0, 0, 0]], [[1, 1, 0, 0], [1, 0, 1, 0]])
    >>> pairs.recall(b=[1, 1, 0, 0]).patterns
    array([1, 0, 1, 0, 1, 0])

    At a net of 0 a unit will "keep" its state, as Kosko has it, or with `tie` take "+1".
    """

    sides = 2

    def __init__(self, *, tie: str = "keep") -> None:
        super().__init__()
        self._tie = choice("tie", tie, ("+1", "keep"))

    @property
    def weights(self) -> Array:
        """M, with a row for each unit of a."""
        states, split = self._built.packed.states(), self._codings[0].units
        fits_memory("The weight matrix", 8 * split * self._codings[1].units, "Recall works without it.")
        return read_only(states[:, :split].T.astype(float) @ states[:, split:])

    def store(self, a: Any, b: Any, names: Any = None) -> Self:
        """Add pairs. The two sides may differ in size and coding."""
        return self._add([a, b], names)

    def recall(
        self,
        a: Any = None,
        b: Any = None,
        *,
        clamp: bool = False,
        confidence: float = SURE,
        path: bool = False,
        n_jobs: int | None = None,
    ) -> Recall:
        """From cues for one side, pass the signal back and forth until it rests, and return the other side."""
        if (a is None) == (b is None):
            raise ValueError("Give cues for one side: a or b.")
        side, split, needed = int(a is None), self._coding().units, real("confidence", confidence, 0, 1)
        request = _request(self._units, split, side, bool(clamp), needed, bool(path))
        return self._recall(side, b if side else a, request, n_jobs)

    def _settings(self) -> dict[str, Any]:
        return {"tie": self._tie}

    def _build(self, codings: tuple[Coding, ...], rows: Array) -> Attractors:
        packed = PackedPatterns(rows, codings[0].units + codings[1].units)
        return Attractors(
            packed, storage.bidirectional(packed, codings[0].units), self._tie == "keep", min(c.units for c in codings)
        )

    def _capacity_warning(self, built: Attractors) -> str | None:
        if built.stable.all():
            return None
        return (
            f"A bidirectional memory cannot hold these pairs: {how_many_stable(built.stable)}. "
            'The default rule, "dense", holds them all if each pair is joined into one pattern.'
        )


@functools.lru_cache(maxsize=4)
def _request(units: int, split: int, side: int, clamp: bool, confidence: float, path: bool) -> Request:
    # Units of one side do not feel each other, so taking them in turn is taking them at once.
    order = np.roll(np.arange(units, dtype=np.uint32), 0 if side else -split)
    return Request(Dynamics(order, clamp=clamp), confidence, path, first_unit=side * split)
