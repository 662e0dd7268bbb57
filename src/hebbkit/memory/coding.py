"""Between the user's patterns (±1, 0/1, boolean or real; rows or pictures) and the flat states inside."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._checks import Array, finite, numeric, place
from .bits import unpack

MAX_UNITS = 2**24  # a 4096×4096 picture
_SIGNS = unpack(np.arange(256, dtype="<u8")[:, None], 8)
_ONE, _ZERO, _MINUS_ONE = (np.array(value, np.int8) for value in (1, 0, -1))  # quicker to compare with than numbers


@dataclasses.dataclass(frozen=True)
class Coding:
    """The look of one pattern. `off` is −1 or 0, or None while only ones have been seen."""

    shape: tuple[int, ...]
    dtype: str
    off: int | None = None

    @functools.cached_property
    def units(self) -> int:
        return math.prod(self.shape)

    @property
    def zero_is_off(self) -> bool:
        return self.off == 0 or self.dtype == "bool"

    def batch(self, name: str, values: Any) -> tuple[Array, bool]:
        """The patterns along a first axis, and whether there was just one, without such an axis."""
        array = numeric(name, values)
        if array.shape in (self.shape, (self.units,)):
            return array[None], True
        if array.shape[1:] not in (self.shape, (self.units,)):
            raise ValueError(
                f"This memory holds patterns of shape {self.shape}, but got {name} of shape {array.shape}."
            )
        return array, False

    def widened(self, patterns: Array) -> "Coding":
        """The coding once these binary patterns are stored too."""
        off = self.off
        for _, block in blocks(patterns):
            if off is None and not (block == 1).all():
                off = -1 if (block < 0).any() else 0
        dtype = np.result_type(self.dtype, patterns.dtype)
        return Coding(self.shape, np.promote_types(dtype, np.int8).name if off == -1 else dtype.name, off)

    def joined(self, other: "Coding") -> "Coding":
        """The coding of two lots of patterns of one shape."""
        if {self.off, other.off} >= {0, -1}:
            raise ValueError("Some patterns are coded in 0 and 1, and some in −1 and +1. Use one coding for all.")
        return self if other.off is None else other

    def stored_bits(self, patterns: Array, first: int) -> Array:
        """True where a unit is on, flat. Anything but on and off is an error."""
        on = patterns == 1
        if patterns.dtype != bool:
            bad = ~on & (patterns != (self.off or 0))
            if bad.any():
                finite("patterns", patterns, first)
                raise self._misfit("patterns", patterns, bad, first)
        return on.reshape(len(on), -1)

    def mark(self, cues: Array, on: Array, off: Array) -> None:
        """Set which entries of flat cues are on, and which off. If some are neither, call `check`."""
        np.equal(cues, _ONE, on)
        np.equal(cues, _ZERO if self.off == 0 or cues.dtype.kind == "b" else _MINUS_ONE, off)

    def check(self, cues: Array, first: int) -> None:
        """Refuse an entry that is not on, off or unknown."""
        bad = (cues != 1) & (cues != 0) & (cues == cues) & ((cues != -1) | (self.off == 0))
        if bad.any():
            raise self._misfit("cues", cues, bad, first)

    def cue_states(self, cues: Array, first: int = 0) -> Array:
        """Flat int8 states: +1 on, −1 off, 0 unknown."""
        self.check(cues, first)
        on, off = np.empty((2, len(cues), self.units), bool)
        self.mark(cues.reshape(on.shape), on, off)
        return on.view(np.int8) - off.view(np.int8)

    def decode(self, packed: Array, start: int = 0) -> Array:
        """Packed states, from this unit on, as the user stored them. A single row gives a single pattern."""
        values = self._byte_table.take(packed.view(np.uint8), 0)
        if 64 * packed.shape[-1] > self.units:
            values = values.reshape(*packed.shape[:-1], 64 * packed.shape[-1])[..., start : start + self.units].copy()
        return values.reshape(packed.shape[:-1] + self.shape)

    @functools.cached_property
    def _byte_table(self) -> Array:
        """The eight values that each byte of packed units stands for."""
        return (
            (_SIGNS > 0).astype(self.dtype)
            if self.zero_is_off
            else _SIGNS.astype(np.promote_types(self.dtype, np.int8))
        )

    def _misfit(self, name: str, values: Array, bad: Array, first: int) -> ValueError:
        index = np.unravel_index(bad.argmax(), bad.shape)
        coding = "0 and 1" if self.off == 0 else "−1 and +1"
        advice = "Mark unknown bits with NaN." if name == "cues" else "Use one coding for all patterns."
        if values[index] not in (-1, 0):
            advice = "Threshold grey values, as in x > 127, or use ContinuousMemory."
        where = place((index[0] + first, *index[1:]))
        return ValueError(f"{name} have {values[index]}{where}, but this memory is coded in {coding}. {advice}")


def first_coding(patterns: Array) -> Coding:
    """A flat list is one pattern; anything else has one pattern along its first axis."""
    shape = patterns.shape[1:] or patterns.shape
    if not patterns.ndim or not patterns.size:
        raise ValueError(f"There are no patterns to store: their shape is {patterns.shape}.")
    if math.prod(shape) > MAX_UNITS:
        raise ValueError(f"A pattern of {math.prod(shape):,} units is past the limit of {MAX_UNITS:,}.")
    return Coding(shape, patterns.dtype.name)


def blocks(patterns: Array, size: int = 2**18) -> Iterator[tuple[int, Array]]:
    """Some patterns at a time, each lot with its first row's number, so that temporaries stay small."""
    rows = max(1, size // math.prod(patterns.shape[1:]))
    return ((first, patterns[first : first + rows]) for first in range(0, len(patterns), rows))
