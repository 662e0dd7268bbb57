"""Units packed 64 to a word. A state is two such rows: which units are on, and which are known."""

import numpy as np

from .._checks import Array

_U = np.uint64
_PAIRS, _NIBBLES, _BYTES, _ONES = (_U(2**64 // n) for n in (3, 5, 17, 255))
_GATHER = _U(0x0102040810204080)  # a product with it has the lowest bit of each byte in its top byte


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


def pack_row(eights: Array, out: Array) -> None:
    """`pack` for kernels, from booleans seen as words of eight."""
    for w in range(len(out)):
        word = _U(0)
        for byte in range(8):
            word |= eights[8 * w + byte] * _GATHER >> _U(56) << _U(8 * byte)
        out[w] = word


def bit_at(row: Array, i: int) -> int:
    return int(np.int64(row[_U(i) >> _U(6)] >> (_U(i) & _U(63)) & _U(1)))


def sign_at(row: Array, i: int) -> int:
    return 2 * bit_at(row, i) - 1


def state_at(on: Array, known: Array, i: int) -> int:
    return 2 * bit_at(on, i) - bit_at(known, i)


def set_bit(row: Array, i: int, value: bool) -> None:
    place = _U(i & 63)
    row[i >> 6] = row[i >> 6] & ~(_U(1) << place) | _U(value) << place


def count_ones(word: np.uint64) -> int:
    # LLVM knows this idiom, and emits the processor's own instruction.
    word = word - ((word >> _U(1)) & _PAIRS)
    word = (word & _NIBBLES) + ((word >> _U(2)) & _NIBBLES)
    word = (word + (word >> _U(4))) & _BYTES
    return int(np.int64((word * _ONES) >> _U(56)))


def lowest_one(word: np.uint64) -> int:
    return count_ones(~word & (word - _U(1)))


def count_all(row: Array) -> int:
    count = 0
    for w in range(len(row)):
        count += count_ones(row[w])
    return count


def overlap(row: Array, on: Array, known: Array) -> int:
    """Agreements less disagreements, over the known units."""
    total = 0
    for w in range(len(row)):
        total += count_ones(known[w]) - 2 * count_ones((row[w] ^ on[w]) & known[w])
    return total


def copy(source: Array, target: Array) -> None:
    for w in range(len(source)):
        target[w] = source[w]


def same(a: Array, b: Array) -> bool:
    differences = _U(0)
    for w in range(len(a)):
        differences |= a[w] ^ b[w]
    return not differences
