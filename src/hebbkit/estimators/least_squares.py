"""Recursive least squares without forgetting, a block at a time: the same weights, from two running sums."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, finite, fits_memory
from ..compiler.kernel import PinnedKernel
from ..compiler.marks import reordered
from .blocks import dense_blocks, readable
from .moments import CONSTANT, UNDERFLOW, Moments


class LeastSquares(NamedTuple):
    weight: Any  # of all the rows
    mean: Array  # of [x, d]
    products: Array  # of [x, d], about the mean
    weights: Array  # (targets, inputs)
    intercepts: Array
    error: Any = 0.0  # the mean square

    @classmethod
    def blank(cls, inputs: int, targets: int) -> "LeastSquares":
        width = inputs + targets
        fits_memory(f"Least squares on {inputs:,} columns", 32 * width**2, 'Use rule="lms".')
        return cls(0.0, np.zeros(width), np.zeros((width, width)), np.zeros((targets, inputs)), np.zeros(targets))

    def after(self, X: Any, D: Array, weights: Array | None) -> "LeastSquares":
        inputs, total, mean, products = X.shape[1], self.weight, self.mean, self.products.copy()
        with np.errstate(all="ignore"):
            for span, block in dense_blocks(X):
                share = np.ones(len(block)) if weights is None else weights[span]
                # Rows are taken about one of their own, so that a large mean costs no digits.
                at, rows = share.argmax(), np.empty((len(block), len(mean)))
                origin = np.r_[block[at], D[span][at]].astype(float)
                np.subtract(block, origin[:inputs], out=rows[:, :inputs])
                np.subtract(D[span], origin[inputs:], out=rows[:, inputs:])
                weight, offset = share.sum(), share @ rows
                if weights is not None:
                    rows *= np.sqrt(share)[:, None]
                products += rows.T @ rows
                if not np.isfinite(products.trace()):
                    finite("X", block, span.start)
                    raise ValueError("X or y has values whose squares overflow. Rescale them.")
                if weight:
                    gap, total = origin + offset / weight - mean, total + weight
                    products += np.outer(gap, gap * (weight * (total - weight) / total)) - np.outer(
                        offset, offset / weight
                    )
                    mean = mean + gap * (weight / total)
        return _solved(Moments(total, mean[:inputs], products.diagonal()[:inputs]).checked("X", X), mean, products)


def _solved(inputs: Moments, mean: Array, products: Array) -> LeastSquares:
    """Where columns repeat each other, they share a weight."""
    count, total = len(inputs.mean), inputs.weight
    factor = inputs._replace(squares=np.maximum(inputs.squares, 0)).factor / (total or 1) ** 0.5
    values, vectors = np.linalg.eigh(products[:count, :count] * factor * factor[:, None])
    kept = values > 1e-14 * count * values[-1]
    basis = vectors[:, kept] * factor[:, None]
    weights = ((products[count:, :count] @ basis) / values[kept]) @ basis.T
    left = products.diagonal()[count:] - (weights * products[count:, :count]).sum(axis=1)
    error = max(float(left.mean()), 0) / (total or 1)
    return LeastSquares(total, mean, products, weights, mean[count:] - weights @ inputs.mean, error)


class _Factored(NamedTuple):
    """The running sums of one target's problem, with a triangular R for which RᵀR is the products."""

    weight: Array  # one number, as are the next two
    error: Array
    intercept: Array
    mean: Array
    products: Array
    R: Array
    row: Array


class LeastSquaresStream:
    """As the streams in rows.py. Givens rotations keep R, so that a row costs the square of the columns."""

    def __init__(self, start: LeastSquares) -> None:
        mean, products = start.mean.astype(float), start.products.astype(float, order="C")
        self._weights = start.weights.astype(float, order="C")
        weight, error, intercept = np.array([[start.weight], [start.error], start.intercepts], float)
        if (products.shape, self._weights.shape) != (mean.shape * 2, (1, len(mean) - 1)):
            raise ValueError("This model's running sums do not fit its weights.")
        varying, R = np.flatnonzero(products.diagonal() > 0), np.zeros_like(products)
        spread, block = np.sqrt(products.diagonal()[varying]), np.ix_(varying, varying)
        values, vectors = np.linalg.eigh(products[block] / spread / spread[:, None])
        R[block] = np.linalg.qr((vectors * np.sqrt(np.maximum(values, 0))).T, "r") * spread
        self._work = work = _Factored(weight, error, intercept, mean, products, R, np.empty(len(mean)))
        self.sums = LeastSquares(weight.reshape(()), mean, products, self._weights, intercept, error.reshape(()))
        x = readable(np.zeros((1, len(mean) - 1)))
        self._learn, self._answer = (kernel.bound(x, 0.0, self._weights, work) for kernel in (_add_row, _predict))

    def learn(self, x: Array, y: float) -> float | None:
        solved, work = self._learn(x, y, self._weights), self._work
        if solved is None:
            return None
        if not solved:
            exact = _solved(
                Moments(work.weight[0], work.mean[:-1], work.products.diagonal()[:-1]), work.mean, work.products
            )
            self._weights[:], work.intercept[:], work.error[:] = exact.weights, exact.intercepts, exact.error
        return work.error.item()

    def answer(self, x: Array) -> float | None:
        return self._answer(x, 0.0, self._weights)


@PinnedKernel
@reordered
def _predict(x: Array, y: float, weights: Array, work: _Factored) -> float | None:
    total = work.intercept[0]
    for i in range(weights.shape[1]):
        total += weights[0, i] * x[0, i]
    return total if abs(total) < math.inf else None


@PinnedKernel
@reordered
def _add_row(x: Array, y: float, weights: Array, work: _Factored) -> bool | None:
    """Whether the weights were found too, as they cannot be here where columns nearly repeat each other."""
    mean, products, R, intercept, row = work.mean, work.products, work.R, work.intercept, work.row
    inputs, total = weights.shape[1], work.weight[0] + 1
    for j in range(inputs + 1):
        row[j] = (x[0, j] if j < inputs else y) - mean[j]
        if not abs(row[j]) < 1e145 or (row[j] and products[j, j] + row[j] * row[j] < UNDERFLOW):
            return None
    work.weight[0] = total
    for j in range(inputs + 1):
        mean[j] += row[j] / total
        row[j] *= math.sqrt(1 - 1 / total)
    for j in range(inputs + 1):
        line, gap = products[j], row[j]
        for i in range(inputs + 1):
            line[i] += gap * row[i]
    for j in range(inputs + 1):
        line, rest = R[j, j:], row[j:]
        length = math.sqrt(line[0] * line[0] + rest[0] * rest[0])
        cosine, sine = (line[0] / length, rest[0] / length) if rest[0] and length else (1.0, 0.0)
        for i in range(len(line)):
            line[i], rest[i] = cosine * line[i] + sine * rest[i], cosine * rest[i] - sine * line[i]
    w, intercept[0] = weights[0], mean[inputs]
    for j in range(inputs - 1, -1, -1):
        if products[j, j] and (
            R[j, j] ** 2 < 1e-8 * products[j, j] or products[j, j] <= total * (CONSTANT * mean[j]) ** 2
        ):
            return False
        left, line, later = R[j, inputs], R[j, j + 1 : inputs], w[j + 1 :]
        for i in range(len(later)):
            left -= line[i] * later[i]
        w[j] = left / R[j, j] if products[j, j] else 0.0
        intercept[0] -= w[j] * mean[j]
    work.error[0] = R[inputs, inputs] ** 2 / total
    return True
