"""The storage rules: each turns patterns into couplings."""

import contextlib
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._checks import Array
from .coding import blocks
from .couplings import Couplings, Factored, check_matrix_fits, from_matrix, padded, summable
from .dense import Exponential, Polynomial, check_patterns_fit, pattern_columns
from .estimated import Cubic, OnStates, hebbian, on_distinct
from .gardner import gardner
from .patterns import PackedPatterns


def dense(packed: PackedPatterns, diagonal: bool, degree: int | None = None) -> Couplings:
    """Dense Hebbian memory: E = −Σ F(x·s), with F exponential or a power."""
    if degree is None:
        return Exponential(packed, diagonal)
    return Cubic(packed, diagonal) if degree == 3 and Cubic.suits(packed) else Polynomial(packed, degree, diagonal)


class _Sum(NamedTuple):
    """A matrix summed over patterns, always in the same lots, so that rounding does not depend on how they came."""

    patterns: int = 0  # in it, a whole number of lots
    matrix: Array | float = 0.0

    def extended(
        self, count: int, lot: int, part: Callable[[slice], Array], decay: float = 0.0
    ) -> tuple[Array, "_Sum"]:
        """The sum over `count` patterns, in an array of its own, and that over their whole lots."""
        total, whole = self.matrix, self
        for first in range(self.patterns, count, lot):
            size, earlier = min(lot, count - first), total
            total = part(slice(first, first + size))
            total += (1 - decay) ** size * earlier if decay else earlier
            whole = _Sum(first + lot, total) if size == lot else whole
        return np.array(total) if total is whole.matrix else np.asarray(total), whole


def hebb(packed: PackedPatterns, diagonal: bool, decay: float = 0.0, carried: _Sum | None = None) -> Couplings:
    """Hebb's sum of outer products: W ← (1 − decay) W + x xᵀ."""
    units, count = packed.units, len(packed)
    if count <= units and not decay:
        return hebbian(packed, diagonal)
    if count <= units:
        X = pattern_columns(packed, 24).astype(float)
        return _low_rank(X * (1 - decay) ** np.arange(count)[::-1], X, diagonal, scale=units)
    check_matrix_fits(units, 'The default rule, "dense", needs no matrix.')

    def outer_products(span: slice) -> Array:
        X = packed.states(span).astype(float)
        return (X.T * (1 - decay) ** np.arange(len(X))[::-1]) @ X

    weights, carried = (carried or _Sum()).extended(count, 256, outer_products, decay)
    couplings = _whole_matrix(weights, diagonal, scale=units)
    couplings.carried = carried
    return couplings


class _StorkeySteps(NamedTuple):
    """Each step adds x zᵀ + z xᵀ with z = (x/2 − h)/n, so W = growth·(XᵀZ + ZᵀX), less its diagonal."""

    X: Array
    Z: Array
    own: Array  # that diagonal
    growth: float
    summed: _Sum


def _storkey_steps(packed: PackedPatterns, earlier: _StorkeySteps) -> _StorkeySteps:
    new, units, own, growth = packed.states(slice(len(earlier.X), None)), packed.units, earlier.own, earlier.growth
    X, Z = np.concatenate([earlier.X, new]), np.concatenate([earlier.Z, new])
    with np.errstate(all="ignore"):
        for m in range(len(earlier.X), len(X)):
            x = X[m]
            h = growth * ((Z[:m] @ x) @ X[:m] + (X[:m] @ x) @ Z[:m] - own * x)
            growth *= 1 + 2 / units
            Z[m] = (x / 2 - h) / (units * growth)
            own = own + 2 * x * Z[m]
        if not growth * np.linalg.norm(Z) < 1e150:
            raise ValueError(f'Storkey\'s weights overflow with {len(X):,} patterns in {units} units. Use "dense".')
    return _StorkeySteps(X, Z, own, growth, earlier.summed)


def storkey(packed: PackedPatterns, diagonal: bool, carried: _StorkeySteps | None = None) -> Couplings:
    """Hebb's rule less the cross-talk h = W x: W += (x xᵀ − x hᵀ − h xᵀ + 2W)/n."""
    check_patterns_fit(packed, 64)
    units, none = packed.units, np.zeros((0, packed.units))
    steps = _storkey_steps(packed, carried or _StorkeySteps(none, none, np.zeros(units), 1.0, _Sum()))
    X, Z, growth, summed = steps.X, steps.Z, steps.growth, steps.summed
    if units <= min(16 * len(X), 8192):
        weights, summed = summed.extended(len(X), 64, lambda s: np.vstack([X[s], Z[s]]).T @ np.vstack([Z[s], X[s]]))
        weights *= growth
        np.fill_diagonal(weights, 0)
        couplings: Couplings = OnStates(weights, 2e-15 * units * growth * math.sqrt(Z.size) * float(np.linalg.norm(Z)))
    else:
        couplings = _low_rank(np.vstack([X, growth * Z]).T, np.vstack([growth * Z, X]).T, diagonal)
    couplings.carried = steps._replace(summed=summed)
    return couplings


def projection(packed: PackedPatterns, diagonal: bool) -> Couplings:
    """The projection onto the span of the patterns: W = X⁺X."""
    distinct, units = packed.distinct(), packed.units
    check_patterns_fit(distinct, 32)
    if len(distinct) >= units:
        X = distinct.states().astype(float)
        values, vectors = _spectrum(X.T @ X, len(X))
        return _low_rank(vectors, vectors, diagonal, error=1e-14 * values[-1] / values[0])
    gram, columns = distinct.gram(), distinct.columns()
    inverse, condition = _pseudo_inverse(gram.astype(float), units)
    inverse = np.pad(inverse, (0, columns.shape[1] - len(gram))) if columns.shape[1] > len(gram) else inverse
    duals, removed = np.empty(columns.shape), np.zeros(units)
    for first, block in blocks(columns, 2**19):
        span, X = slice(first, first + len(block)), block.astype(float)
        np.matmul(X, inverse, out=duals[span])
        removed[span] = 0 if diagonal else np.vecdot(duals[span], X)
    tolerance = 1e-14 * condition + 1e-15 * units * len(gram) ** 0.5
    couplings = on_distinct(packed, duals, columns, removed, gram, tolerance, largest_net=units**0.5)
    # A pattern's net is its own state, less what the diagonal would have given.
    couplings.holds_all = bool(removed.max() < 1 - 2 * tolerance)
    return couplings


def _spectrum(gram: Array, size: int) -> tuple[Array, Array]:
    """The eigenvalues that are not 0, rising, and their vectors."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > values[-1] * size * np.finfo(float).eps
    return values[kept], vectors[:, kept]


def _pseudo_inverse(gram: Array, size: int) -> tuple[Array, float]:
    """With the condition number. Where that is moderate, a plain inverse is as good and several times as quick."""
    with contextlib.suppress(np.linalg.LinAlgError):
        inverse = np.linalg.inv(gram)
        if (condition := float(np.linalg.norm(gram, 1) * np.linalg.norm(inverse, 1))) < 1e7:
            return inverse, condition
    values, vectors = _spectrum(gram, size)
    return (vectors / values) @ vectors.T, values[-1] / values[0]


def bidirectional(packed: PackedPatterns, split: int) -> Couplings:
    """Kosko's M = Σ a bᵀ, as one network in which the first `split` units meet only the rest."""
    columns = pattern_columns(packed, 12)
    a, b = np.zeros_like(columns), np.zeros_like(columns)
    a[:split], b[split:] = columns[:split], columns[split:]
    right = padded(np.hstack([a, b])).astype(float)
    return Factored(padded(np.hstack([b, a])), right, np.zeros(packed.units), scale=packed.units / 2)


def _whole_matrix(weights: Array, diagonal: bool, scale: float) -> Couplings:
    if not diagonal:
        np.fill_diagonal(weights, 0)
    return from_matrix(weights, scale=scale)


def _low_rank(left: Array, right: Array, diagonal: bool, scale: float = 1.0, error: float = 0.0) -> Couplings:
    """W = left·rightᵀ, kept in factors unless the matrix is the smaller."""
    units, rank = left.shape
    if rank > units:
        return _whole_matrix(left @ right.T, diagonal, scale)
    left, right = padded(left), padded(summable(right).astype(float))
    reach = float((abs(left) @ abs(right).sum(axis=0)).max())
    removed = np.zeros(units) if diagonal else np.einsum("ir,ir->i", left, right)
    return Factored(left, right, removed, error + 1e-15 * units * reach, scale)


STORAGE = {storage.__name__: storage for storage in (dense, hebb, storkey, projection, gardner)}
