"""The sums inside the loops. Terms that cancel on paper give exactly 0."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._checks import Array, rounding
from ..compiler.marks import fused, in_numpy, prefetch, reordered, summed

_dot = summed(lambda x, w: (w * x, abs(w * x)))
_two_dots = summed(lambda x, v, w: (v * x, abs(v * x), w * x, abs(w * x)))
_power = summed(lambda x: (x * x,))
_distance = summed(lambda x, w: ((x - w) * (x - w),))
_four_distances = summed(
    lambda x, a, b, c, d: ((x - a) * (x - a), (x - b) * (x - b), (x - c) * (x - c), (x - d) * (x - d))
)
_four_fused_distances = fused(_four_distances)

LARGEST_EXACT_MAP = 512  # weights, above which distances are fused


def size(z: Any) -> float:
    return abs(z.real) + abs(z.imag)


def square(z: Any) -> float:
    return z.real * z.real + z.imag * z.imag


@in_numpy(lambda x: float(np.add.reduce(x * x)))
def power_of(x: Array) -> float:
    return float(_power(x)[0])


@in_numpy(lambda d, outputs: float(np.add.reduce(np.square(d - outputs))) / len(d))
def mean_square_error(d: Array, outputs: Array) -> float:
    return float(_distance(d, outputs)[0]) / len(d)


def complex_mean_square_error(d: Array, outputs: Array) -> float:
    total = 0.0
    for j in range(len(d)):
        total += square(d[j] - outputs[j])
    return total / len(d)


@reordered
def complex_power_of(x: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += square(x[i])
    return total


def net_of(w: Array, inputs: int, total: Any, magnitude: Any) -> Any:
    """From w·x and the sum of its terms' sizes. A bias is the weight after the last input's."""
    if len(w) > inputs:
        total += w[inputs]
        magnitude += size(w[inputs])
    return w.dtype.type(0) if size(total) < rounding(w) * magnitude else total


def _numpy_dots(W: Array, x: Array, nets: Array) -> None:
    terms = W[:, : len(x)] * x
    total, magnitude = np.add.reduce(terms, 1), np.add.reduce(abs(terms), 1)
    if W.shape[1] > len(x):
        total += W[:, -1]
        magnitude += abs(W[:, -1])
    nets[:] = total
    nets[abs(total) < rounding(W) * magnitude] = 0


@in_numpy(_numpy_dots)
def dots(W: Array, x: Array, nets: Array) -> None:
    """W x. Two units share each load of x. Meanwhile a long row's successor is fetched, a share at a time."""
    share = 2 * len(x) // len(W) if len(x) > 256 and len(W) > 3 else 0
    for j in range(1, len(W), 2):
        for i in range(0, share, 64 // x.itemsize):
            prefetch(x, len(x) + j // 2 * share + i)
        first, first_magnitude, second, second_magnitude = _two_dots(x, W[j - 1], W[j])
        nets[j - 1] = net_of(W[j - 1], len(x), first, first_magnitude)
        nets[j] = net_of(W[j], len(x), second, second_magnitude)
    if len(W) % 2:
        total, magnitude = _dot(x, W[len(W) - 1])
        nets[len(W) - 1] = net_of(W[len(W) - 1], len(x), total, magnitude)


@reordered
def complex_dots(W: Array, x: Array, nets: Array) -> None:
    for j in range(len(W)):
        total, magnitude = 0j, 0.0
        for i in range(len(x)):
            total += W[j, i] * x[i]
            magnitude += size(W[j, i] * x[i])
        nets[j] = net_of(W[j], len(x), total, magnitude)


@in_numpy(lambda W, x, nets: np.negative(np.square(x - W).sum(axis=1), out=nets))
def closeness(W: Array, x: Array, nets: Array) -> None:
    """Minus each squared distance, so that the nearest unit has the largest. Four units share each load of x."""
    for j in range(3, len(W), 4):
        rows = x, W[j - 3], W[j - 2], W[j - 1], W[j]
        distances = _four_distances(*rows) if W.size <= LARGEST_EXACT_MAP else _four_fused_distances(*rows)
        for place in range(4):
            nets[j - 3 + place] = -distances[place]
    for j in range(len(W) // 4 * 4, len(W)):
        nets[j] = -_distance(x, W[j])[0]


def add(w: Array, i: int, change: Any) -> None:
    total = w[i] + change
    w[i] = w.dtype.type(0) if size(total) < size(w.dtype.type(rounding(w))) * size(change) else total


def add_in_numpy(weights: Array, change: Array) -> None:
    weights += change
    weights[abs(weights) < rounding(weights) * abs(change)] = 0


def mover(change: Callable[..., Any], learn_bias: bool) -> Callable[..., None]:
    def move(target: Array, w: Array, v: Array, gain: Any, decay: Any) -> None:
        """Add to `target` the change of one unit's weights w along v, and that of a bias past the end of v."""
        gain, decay = w.dtype.type(gain), w.dtype.type(decay)
        for i in range(len(v)):
            add(target, i, change(gain, decay, v[i], w[i]))
        if learn_bias and len(w) > len(v):
            add(target, len(v), change(gain, decay, w.dtype.type(1), w[len(v)]))

    return move


def all_finite(values: Array) -> bool:
    finite = True
    for i in range(values.size):
        finite &= size(values.flat[i]) < math.inf
    return finite


def normalize(w: Array) -> None:
    length = 0.0
    for i in range(len(w)):
        length += square(w[i])
    for i in range(len(w) if length > 0 else 0):
        w[i] /= np.sqrt(length)


def _numpy_residual(W: Array, outputs: Array, x: Array, scratch: Array) -> float:
    return float(np.square(x - np.add.accumulate(outputs[:, None] * W[:, : len(x)])[-1]).sum())


@in_numpy(_numpy_residual)
def residual(W: Array, outputs: Array, x: Array, scratch: Array) -> float:
    """‖x − Wᵀy‖²: how much of the input the outputs fail to describe."""
    for i in range(len(x)):
        scratch[i] = 0
    for j in range(len(W)):
        y = outputs[j]
        for i in range(len(x) if y != 0 else 0):
            scratch[i] += y * W[j, i]
    return float(_distance(x, scratch)[0])


@in_numpy(lambda source, target: np.copyto(target.reshape(-1)[: source.size], source.ravel()))
def copy_flat(source: Array, target: Array) -> None:
    """Into the first entries of `target`. Both are contiguous."""
    for i in range(source.size):
        target.flat[i] = source.flat[i]
