"""Patterns packed 64 units to a word, and their overlaps with states."""

import functools

import numpy as np

from .._checks import Array
from ..compiler.kernel import Kernel

_U = np.uint64
_PAIRS, _NIBBLES, _BYTES, _ONES = (_U(2**64 // n) for n in (3, 5, 17, 255))
_TILE_WORDS = 4096  # 32 KB of patterns, which stay in the nearest cache while every cue passes


def words_for(units: int) -> int:
    return -(-units // 64)


def pack(bits: Array) -> Array:
    """Unit i becomes bit i % 64 of word i // 64."""
    packed = np.zeros((len(bits), 8 * words_for(bits.shape[1])), np.uint8)
    packed[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1, bitorder="little")
    return packed.view("<u8")


def unpack(packed: Array, units: int) -> Array:
    """int8 states of ±1."""
    states = np.unpackbits(packed.view(np.uint8), axis=1, count=units, bitorder="little").view(np.int8)
    states += states
    states -= 1
    return states


def sign_at(row: Array, i: int) -> int:
    return 2 * int((row[i >> 6] >> _U(i & 63)) & _U(1)) - 1


def count_ones(word: np.uint64) -> int:
    # LLVM knows this idiom, and emits the processor's own instruction.
    word = word - ((word >> _U(1)) & _PAIRS)
    word = (word & _NIBBLES) + ((word >> _U(2)) & _NIBBLES)
    word = (word + (word >> _U(4))) & _BYTES
    return int((word * _ONES) >> _U(56))


def overlap(row: Array, on: Array, known: Array) -> int:
    """Agreements less disagreements, over the known units."""
    total = 0
    for w in range(len(row)):
        total += count_ones(known[w]) - 2 * count_ones((row[w] ^ on[w]) & known[w])
    return total


@Kernel
def _overlaps(rows: Array, on: Array, known: Array, tile: Array, counts: Array, out: Array) -> None:
    words, width = len(tile), len(counts)
    if len(on) < 4 or len(rows) < 16:  # too few to repay turning the tiles
        for m in range(len(rows)):
            for c in range(len(on)):
                out[c, m] = overlap(rows[m], on[c], known[c])
        return
    # With a tile transposed, the inner loop runs over patterns and needs no sum across lanes.
    for first in range(0, len(rows), width):
        size = min(width, len(rows) - first)
        for m in range(size):
            for w in range(words):
                tile[w, m] = rows[first + m, w]
        for c in range(len(on)):
            total = 0
            for m in range(size):
                counts[m] = 0
            for w in range(0, words - 3, 4):  # four words a turn, to spare loads and stores of the counts
                b, k, t = on[c, w:], known[c, w:], tile[w:]
                b0, b1, b2, b3, k0, k1, k2, k3 = b[0], b[1], b[2], b[3], k[0], k[1], k[2], k[3]
                for m in range(size):
                    two = count_ones((t[0, m] ^ b0) & k0) + count_ones((t[1, m] ^ b1) & k1)
                    counts[m] += two + count_ones((t[2, m] ^ b2) & k2) + count_ones((t[3, m] ^ b3) & k3)
            for w in range(words):
                bits, mask, column = on[c, w], known[c, w], tile[w]
                total += count_ones(mask)
                for m in range(size if w >= words - words % 4 else 0):
                    counts[m] += count_ones((column[m] ^ bits) & mask)
            line = out[c, first:]
            for m in range(size):
                line[m] = total - 2 * counts[m]


class PackedPatterns:
    """The stored patterns, in order, duplicates included. They never change."""

    def __init__(self, rows: Array, units: int) -> None:
        self.rows, self.units = rows, units

    def __len__(self) -> int:
        return len(self.rows)

    def states(self, which: slice | Array = slice(None)) -> Array:
        return unpack(self.rows[which], self.units)

    def overlaps(self, states: Array) -> Array:
        """x·s for each state and each pattern."""
        return self.packed_overlaps(pack(states > 0), pack(states != 0))

    def packed_overlaps(self, on: Array, known: Array) -> Array:
        words = self.rows.shape[1]
        width = min(len(self), max(32, min(256, _TILE_WORDS // words)))
        out = np.empty((len(on), len(self)), np.int16 if self.units < 2**14 else np.int32)  # differences must fit too
        # Rows of a tile that lay a power of two apart would fight over the same lines of the cache.
        scratch = np.empty((words, width + 8), _U), np.empty(width, np.int64)
        _overlaps(self.rows, on, known, *scratch, out)
        return out

    @functools.cached_property
    def original(self) -> Array:
        """False for each repeat of an earlier pattern."""
        return first_copies(self.rows, self._sorted)

    def find(self, states: Array) -> Array:
        """The index of the first pattern equal to each state, or −1."""
        if not len(self) or not len(states):
            return np.full(len(states), -1)
        packed = pack(states > 0)
        at = np.searchsorted(_keys(self.rows), _keys(packed), sorter=self._sorted)
        index = self._sorted[np.minimum(at, len(self) - 1)]
        return np.where((self.rows[index] == packed).all(axis=1) & states.all(axis=1), index, -1)

    @functools.cached_property
    def _sorted(self) -> Array:
        return np.argsort(_keys(self.rows), kind="stable")


def first_copies(rows: Array, order: Array | None = None) -> Array:
    """True for each row that no earlier row equals."""
    keys = _keys(rows)
    order = np.argsort(keys, kind="stable") if order is None else order
    original = np.ones(len(rows), bool)
    step = max(1, 2**20 // keys.itemsize)
    for first in range(0, len(rows), step):
        index = order[first : first + step + 1]
        neighbours = rows[index]
        original[index[1:]] = (neighbours[1:] != neighbours[:-1]).any(axis=1)
    return original


def _keys(rows: Array) -> Array:
    return rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
