"""How units feel each other. Pairwise weights come as a matrix, or as two thin factors of one."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, fits_memory
from ..compiler.kernel import Kernel
from ..compiler.marks import reordered
from .bits import PackedPatterns
from .dynamics import net_reader, settler


class Loops(NamedTuple):
    settle: Kernel
    read_nets: Kernel


def kernels(prepare: Callable[..., None], net: Callable[..., float], move: Callable[..., None]) -> Loops:
    return Loops(Kernel(settler(prepare, net, move)), Kernel(net_reader(prepare, net)))


def nothing_to_prepare(form: Any, sums: Array, s: Array, temperature: float) -> None:
    pass


class Couplings:
    """What the recall loop needs of a storage rule's result."""

    loops: Loops
    tolerance = 0.0  # a net this small is a tie
    scale = 1.0  # the net at a stored pattern, roughly, which is the unit of temperature
    least_cues = 1  # in a block, where something large is read once for them all
    cost: int  # operations for one sweep

    def form(self) -> tuple[Any, ...]:
        """The arrays that the kernels read."""
        raise NotImplementedError

    def sums(self, states: Array, overlaps: Array | None = None) -> Array:
        """The running sums at the start, a row for each state. Overlaps with the patterns may be at hand."""
        raise NotImplementedError

    def matrix(self) -> Array:
        raise NotImplementedError

    def captures(self, lead: Array) -> Array:
        """Whether a cue is sure to end at its nearest pattern, given that pattern's lead in overlap."""
        return np.zeros(len(lead), bool)

    def nets(self, states: Array) -> Array:
        out = np.empty(states.shape)
        self.loops.read_nets(self.form(), states, self.sums(states), out)
        return out

    def energy(self, states: Array) -> Array:
        return -0.5 * (self.nets(states) * states).sum(axis=1)


class _Factors(NamedTuple):
    left: Array
    columns: Array  # of the right factor, one for each unit
    removed: Array


class _Weights(NamedTuple):
    columns: Array
    thresholds: Array


def _factored_net(form: _Factors, sums: Array, s: Array, i: int) -> float:
    # Numba widens every integer; narrowed again, the sum runs on the processor's 16-bit products.
    left, narrow = form.left[i], form.removed.dtype.type
    total = narrow(0)
    for r in range(len(sums)):
        total = narrow(total + narrow(left[r]) * narrow(sums[r]))
    return float(total - form.removed[i] * s[i])


def _add_row(form: Any, sums: Array, i: int, change: int) -> None:
    row, amount = form.columns[i], sums.dtype.type(change)
    for r in range(len(sums)):
        sums[r] += amount * sums.dtype.type(row[r])


_WHOLE_FACTORS = kernels(nothing_to_prepare, _factored_net, _add_row)
_REAL_FACTORS = kernels(nothing_to_prepare, reordered(_factored_net), _add_row)


@dataclasses.dataclass(eq=False)
class Factored(Couplings):
    """W = left·rightᵀ, less `removed` on the diagonal. The sums are rightᵀs."""

    left: Array
    right: Array
    removed: Array
    tolerance: float = 0.0
    scale: float = 1.0
    packed: PackedPatterns | None = None  # set if the columns of `right` are its patterns, so the sums are overlaps

    def __post_init__(self) -> None:
        self.cost = self.left.size

    @property
    def loops(self) -> Loops:  # type: ignore[override]
        return _WHOLE_FACTORS if self.removed.dtype.kind == "i" else _REAL_FACTORS

    def form(self) -> tuple[Any, ...]:
        return _Factors(self.left, self.right, self.removed)

    def sums(self, states: Array, overlaps: Array | None = None) -> Array:
        if self.packed is None:
            return states.astype(self.removed.dtype) @ self.right
        sums = np.zeros((len(states), self.right.shape[1]), np.int16 if self.removed.dtype == np.int32 else float)
        sums[:, : len(self.packed)] = self.packed.overlaps(states) if overlaps is None else overlaps
        return sums

    def matrix(self) -> Array:
        check_matrix_fits(len(self.left), "Recall works without it.")
        weights = self.left.astype(float) @ self.right.T.astype(float)
        diagonal = weights.diagonal() - self.removed
        np.fill_diagonal(weights, np.where(abs(diagonal) <= self.tolerance, 0, diagonal))
        return weights


def _matrix_net(form: Any, sums: Array, s: Array, i: int) -> float:
    return float(sums[i]) - form.thresholds[i]


@dataclasses.dataclass(eq=False)
class Matrix(Couplings):
    """net = W s − thresholds. The sums are W s, so that a flip adds one column."""

    columns: Array  # Wᵀ
    thresholds: Array
    tolerance: float = 0.0
    scale: float = 1.0
    loops = kernels(nothing_to_prepare, _matrix_net, _add_row)
    least_cues = 64

    def __post_init__(self) -> None:
        self.cost = self.columns.size // 4

    def form(self) -> tuple[Any, ...]:
        return _Weights(self.columns, self.thresholds)

    def sums(self, states: Array, overlaps: Array | None = None) -> Array:
        return states.astype(self.columns.dtype) @ self.columns

    def matrix(self) -> Array:
        return self.columns.T.astype(float)

    def energy(self, states: Array) -> Array:
        return super().energy(states) + 0.5 * (states * self.thresholds).sum(axis=1)


def from_matrix(weights: Array, thresholds: Array | None = None, scale: float = 1.0) -> Matrix:
    thresholds = np.zeros(len(weights)) if thresholds is None else thresholds
    columns = summable(weights.T)
    whole = columns.dtype == np.float32 and not (thresholds % 1).any()
    reach = float(np.linalg.norm(weights, np.inf))
    return Matrix(columns, thresholds, 0.0 if whole else 1e-15 * len(weights) * reach + 1e-13 * reach, scale)


class ZeroOne(Matrix):
    """Units of 0 and 1, as Hopfield's were in 1982: with v = (s + 1)/2, W v − θ is (W/2) s − (θ − W 1/2)."""

    def __init__(self, weights: Array, thresholds: Array) -> None:
        same = from_matrix(weights / 2, thresholds - weights.sum(axis=1) / 2)
        super().__init__(same.columns, same.thresholds, same.tolerance)
        self._weights, self._thresholds = weights, thresholds

    def matrix(self) -> Array:
        return self._weights.copy()

    def energy(self, states: Array) -> Array:
        on = (states + 1) / 2
        return -0.5 * ((self.nets(states) - self._thresholds) * on).sum(axis=1)


def summable(columns: Array) -> Array:
    """Columns rounded, in about the 15th digit of their sum, so that every signed sum of them is exact.

    A result then depends neither on the order of the flips nor on how BLAS splits a batch.
    """
    reach = abs(columns).sum(axis=0, dtype=float)
    if reach.max() < 2**23 and np.array_equal(columns, np.rint(columns)):
        return np.ascontiguousarray(columns, np.float32)
    grid = np.ldexp(1.0, np.frexp(reach)[1] - 52)
    rounded = np.divide(columns, grid, order="C")
    return np.multiply(np.rint(rounded, out=rounded), grid, out=rounded)


def padded(columns: Array) -> Array:
    """With columns of zeros up to a whole number of vectors, so that no loop has a slow remainder."""
    out = np.zeros((len(columns), 16 * math.ceil(columns.shape[1] / 16)), columns.dtype)
    out[:, : columns.shape[1]] = columns
    return out


def check_matrix_fits(units: int, advice: str) -> None:
    fits_memory(f"The {units:,}×{units:,} weight matrix", 8 * units**2, advice)
