"""Fourier transforms for fast convolution inside a kernel, where NumPy's cannot be called.

2n real samples become n complex values: their polynomial at half of the roots of z^2n = −1, the others being conjugate.
A product of two such spectra is a convolution that wraps round with a change of sign (Crandall's right-angle
convolution), which serves overlap-save as well as the usual one. Only products are taken, so the order of the values
does not matter. Each array has the real parts first and then the imaginary ones.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from ..compiler import lanes

LANES = 4
_FOURFOLD = 4 * LANES


class Complex(NamedTuple):
    """LANES values."""

    re: Array
    im: Array


@functools.cache
def twiddles(size: int) -> Array:
    """For each stage of Pease's form, in which every stage is the same loop. `size` is a power of 4."""
    stages, angles = [], np.array([np.pi / 2])
    while len(angles) < size:
        turns = np.resize(angles / 4, size // 4) * [[1], [2], [3]]
        stages.append(np.hstack([np.cos(turns), np.sin(turns)]))
        angles = (angles[:, None] / 4 + np.arange(4) * np.pi / 2).ravel()
    factors = lanes.aligned_zeros((len(stages), 3, size // 2), float)
    factors[:] = stages
    return factors


def transform(samples: Array, out: Array, factors: Array, scratch: Array) -> None:
    source = samples
    for stage in range(len(factors)):
        target = out if stage == len(factors) - 1 else scratch[stage % 2]
        _split(source, target, factors[stage])
        source = target


def transform_back(spectrum: Array, out: Array, factors: Array, scratch: Array) -> None:
    """The samples, times the number of complex values."""
    source = spectrum
    for stage in range(len(factors) - 1, -1, -1):
        target = scratch[stage % 2] if stage else out
        _join(source, target, factors[stage])
        source = target


def load(values: Array, k: int) -> Complex:
    return Complex(lanes.load(values, k, LANES), lanes.load(values, len(values) // 2 + k, LANES))


def store(values: Array, k: int, z: Complex) -> None:
    lanes.store(values, k, z.re)
    lanes.store(values, len(values) // 2 + k, z.im)


def plus(a: Complex, b: Complex) -> Complex:
    return Complex(a.re + b.re, a.im + b.im)


def minus(a: Complex, b: Complex) -> Complex:
    return Complex(a.re - b.re, a.im - b.im)


def scaled(z: Complex, factor: Any) -> Complex:
    return Complex(z.re * factor, z.im * factor)


def times(a: Complex, b: Complex) -> Complex:
    return Complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)


def times_conjugate(a: Complex, b: Complex) -> Complex:
    return Complex(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im)


def power(z: Complex) -> Array:
    return z.re * z.re + z.im * z.im


def add_product(a: Array, b: Array, out: Array) -> None:
    for k in range(0, len(out) // 2, LANES):
        store(out, k, plus(load(out, k), times(load(a, k), load(b, k))))


def _butterfly(a: Complex, b: Complex, c: Complex, d: Complex) -> tuple[Complex, ...]:
    """a + b z + c z² + d z³ at 1, i, −1 and −i."""
    even, odd, even_gap, odd_gap = plus(a, c), plus(b, d), minus(a, c), minus(b, d)
    at_i = Complex(even_gap.re - odd_gap.im, even_gap.im + odd_gap.re)
    return plus(even, odd), at_i, minus(even, odd), Complex(even_gap.re + odd_gap.im, even_gap.im - odd_gap.re)


def _split(source: Array, target: Array, factors: Array) -> None:
    quarter = len(source) // 8
    for k in range(0, quarter, LANES):
        b = times(load(source, quarter + k), load(factors[0], k))
        c = times(load(source, 2 * quarter + k), load(factors[1], k))
        d = times(load(source, 3 * quarter + k), load(factors[2], k))
        a, b, c, d = _butterfly(load(source, k), b, c, d)
        lanes.store(target, 4 * k, lanes.alternate(lanes.alternate(a.re, c.re), lanes.alternate(b.re, d.re)))
        lanes.store(
            target, 4 * (quarter + k), lanes.alternate(lanes.alternate(a.im, c.im), lanes.alternate(b.im, d.im))
        )


def _join(source: Array, target: Array, factors: Array) -> None:
    quarter = len(source) // 8
    for k in range(0, quarter, LANES):
        re, im = (
            _in_fours(lanes.load(source, 4 * k, _FOURFOLD)),
            _in_fours(lanes.load(source, 4 * (quarter + k), _FOURFOLD)),
        )
        a, d, c, b = _butterfly(
            Complex(re[0], im[0]), Complex(re[1], im[1]), Complex(re[2], im[2]), Complex(re[3], im[3])
        )
        store(target, k, a)
        store(target, quarter + k, times_conjugate(b, load(factors[0], k)))
        store(target, 2 * quarter + k, times_conjugate(c, load(factors[1], k)))
        store(target, 3 * quarter + k, times_conjugate(d, load(factors[2], k)))


def _in_fours(values: Array) -> tuple[Array, ...]:
    even, odd = lanes.every_other(values, 0), lanes.every_other(values, 1)
    return lanes.every_other(even, 0), lanes.every_other(odd, 0), lanes.every_other(even, 1), lanes.every_other(odd, 1)
