"""The storage rules: each turns patterns into couplings."""

import numpy as np

from .._checks import Array
from ..rules.base import no_limit, rule
from ..rules.units import Unit
from ..training.layer import Layer
from .bits import PackedPatterns
from .couplings import Couplings, Factored, check_matrix_fits, from_matrix, padded, summable
from .dense import Exponential, Polynomial, pattern_columns

GARDNER_MARGIN = 2.0
_GARDNER_EPOCHS = 1000


def dense(packed: PackedPatterns, diagonal: bool, degree: int | None = None) -> Couplings:
    """Dense Hebbian memory: E = −Σ F(x·s), with F exponential or a power."""
    return Exponential(packed, diagonal) if degree is None else Polynomial(packed, degree, diagonal)


def hebb(packed: PackedPatterns, diagonal: bool, decay: float = 0.0) -> Couplings:
    """Hebb's sum of outer products: W ← (1 − decay) W + x xᵀ."""
    units, count = packed.units, len(packed)
    if decay or count > units:
        X = pattern_columns(packed, 24).astype(float)
        return _low_rank(X * (1 - decay) ** np.arange(count)[::-1], X, diagonal, scale=units)
    columns = padded(pattern_columns(packed))
    exact = np.int32 if units < 2**15 else np.float64
    return Factored(columns, columns, np.full(units, 0 if diagonal else count, exact), scale=units, packed=packed)


def storkey(packed: PackedPatterns, diagonal: bool) -> Couplings:
    """Hebb's rule less the cross-talk h = W x: W += (x xᵀ − x hᵀ − h xᵀ + 2W)/n."""
    X = pattern_columns(packed, 64).T.astype(float, order="C")
    units = packed.units
    # Each step adds x zᵀ + z xᵀ with z = (x/2 − h)/n, so W = growth·(XᵀZ + ZᵀX), less its diagonal.
    Z, own, growth = np.zeros_like(X), np.zeros(units), 1.0
    with np.errstate(all="ignore"):
        for m, x in enumerate(X):
            h = growth * ((Z[:m] @ x) @ X[:m] + (X[:m] @ x) @ Z[:m] - own * x)
            growth *= 1 + 2 / units
            Z[m] = (x / 2 - h) / (units * growth)
            own += 2 * x * Z[m]
        Z *= growth
    if not np.isfinite(Z).all():
        raise ValueError(f'Storkey\'s weights overflow with {len(X):,} patterns in {units} units. Use "dense".')
    return _low_rank(np.vstack([X, Z]).T, np.vstack([Z, X]).T, diagonal)


def projection(packed: PackedPatterns, diagonal: bool) -> Couplings:
    """The projection onto the span of the patterns: W = X⁺X."""
    X = pattern_columns(packed, 32)[:, packed.original].astype(float)
    thin = X.shape[1] < len(X)
    values, vectors = np.linalg.eigh(X.T @ X if thin else X @ X.T)
    kept = values > values[-1] * max(X.shape) * np.finfo(float).eps
    basis = X @ (vectors[:, kept] / np.sqrt(values[kept])) if thin else vectors[:, kept]
    return _low_rank(basis, basis, diagonal, error=1e-14 * values[-1] / values[kept][0])


@rule(limit=no_limit)
def _margin_perceptron(u: Unit, margin: float = 0.0) -> float:
    others = u.net - u.w[u.number] * u.x[u.number]
    return u.d if u.d * others <= margin else 0.0


def gardner(packed: PackedPatterns, diagonal: bool, margin: float) -> Couplings:
    """The perceptron rule on each unit, until every pattern clears a margin: x_i·net_i > margin·n."""
    units = packed.units
    check_matrix_fits(units, 'The rule "projection" needs no matrix.')
    X = pattern_columns(packed, 4).T[packed.original].astype(np.float32, order="C")
    layer, before = Layer(_margin_perceptron, rate=1, margin=margin * units), None
    for _ in range(_GARDNER_EPOCHS):
        layer.train(X, X)
        # A unit's own weight plays no part in its net, but counts its corrections.
        corrections = layer.weights.trace(dtype=float)
        if corrections == before:
            break
        before = corrections
    weights = layer.weights
    np.fill_diagonal(weights, 0)
    return from_matrix(weights, scale=max(margin, 1) * units)


def bidirectional(packed: PackedPatterns, split: int) -> Couplings:
    """Kosko's M = Σ a bᵀ, as one network in which the first `split` units meet only the rest."""
    columns = pattern_columns(packed, 12)
    a, b = np.zeros_like(columns), np.zeros_like(columns)
    a[:split], b[split:] = columns[:split], columns[split:]
    right = padded(np.hstack([a, b])).astype(float)
    return Factored(padded(np.hstack([b, a])), right, np.zeros(packed.units), scale=packed.units / 2)


def _low_rank(left: Array, right: Array, diagonal: bool, scale: float = 1.0, error: float = 0.0) -> Couplings:
    """W = left·rightᵀ, kept in factors unless the matrix is the smaller."""
    units, rank = left.shape
    if rank > units:
        weights = left @ right.T
        if not diagonal:
            np.fill_diagonal(weights, 0)
        return from_matrix(weights, scale=scale)
    left, right = padded(left), padded(summable(right).astype(float))
    reach = float((abs(left) @ abs(right).sum(axis=0)).max())
    removed = np.zeros(units) if diagonal else np.einsum("ir,ir->i", left, right)
    return Factored(left, right, removed, error + 1e-15 * units * reach, scale)


STORAGE = {storage.__name__: storage for storage in (dense, hebb, storkey, projection, gardner)}
