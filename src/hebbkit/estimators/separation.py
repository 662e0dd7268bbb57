"""Descent at a falling rate stops short of a boundary that parts the classes by a thin margin. This goes on to it."""

import copy
from collections.abc import Callable

import numpy as np

from .._checks import Array
from ..training.layer import Layer

_ROUNDS, _STALLED_ROUNDS = 16, 5


def separating(
    layer: Layer, rows: int, margins_of: Callable[[Layer], Array], train_on: Callable[[Layer, Array], None]
) -> Layer:
    """Where few rows are still wrong, train a copy on the hardest rows alone, and return it if it gets all right."""
    units, inputs = layer.weights.shape
    size = 4 * units * (inputs + 4)
    # A large model can separate a few rows to each weight whatever their labels, and gains nothing by it.
    if size > max(rows, 1000) or size * inputs > 2**20:
        return layer
    trial, first = copy.copy(layer), margins_of(layer)
    margins, wrong = first, [int((first <= 0).sum())]
    while wrong[-1]:
        counted = np.isfinite(margins)
        near = wrong[-1] <= 0.06 * rows + 3 or -margins.min() < 0.02 * margins[counted].max()
        stalled = len(wrong) - np.argmin(wrong) > (_STALLED_ROUNDS if rows < 20_000 else 2)
        if not near or stalled or len(wrong) == _ROUNDS:
            return layer
        keep = min(size + 2 * wrong[-1], int(counted.sum()))
        _set(trial, 2 * _matrix(trial))  # with longer weights, each step is a finer turn of the boundary
        train_on(trial, np.argpartition(margins, keep - 1)[:keep])
        margins = margins_of(trial)
        wrong.append(int((margins <= 0).sum()))
    if len(wrong) > 1:
        # Go no further from the first weights than it takes, since those generalise better.
        old, new, short = _matrix(layer), _matrix(trial), first <= 0
        shrink = np.linalg.norm(old) / np.linalg.norm(new)
        share = min(1, 1.05 * (first[short] / (first[short] - shrink * margins[short])).max())
        _set(trial, (1 - share) * old + share * shrink * new)
    return trial


def _matrix(layer: Layer) -> Array:
    return np.c_[layer.weights, layer.bias]


def _set(layer: Layer, matrix: Array) -> None:
    layer.weights = matrix[:, :-1]
    layer.bias = matrix[:, -1]
