"""Inputs and targets: their shapes checked."""

from typing import Any

import numpy as np

from .._checks import Array, finite, numeric, place
from ..rules.activations import Activation


def inputs_of(X: Any, width: int | None, d: Any = None, kinds: str = "biuf") -> Array:
    """X as (samples, inputs). A flat list is one sample, or one input a sample where nothing else fits."""
    rows = numeric("X", X, kinds)
    if rows.ndim < 2:
        one_input = width == 1 or (width is None and d is not None and np.shape(d)[:1] == rows.shape)
        rows = rows.reshape((-1, 1) if one_input else (1, -1))
    if rows.ndim > 2:
        raise ValueError(f"X must have one row a sample, but has shape {rows.shape}. Use X.reshape(len(X), -1).")
    if not rows.size:
        raise ValueError(f"X is empty: its shape is {rows.shape}.")
    if width not in (None, rows.shape[1]):
        raise ValueError(f"X has {rows.shape[1]} columns, but the weights are for {width} inputs.")
    return rows


def targets_of(d: Any, samples: int, units: int | None, kinds: str = "biuf") -> Array:
    """d as (samples, units)."""
    rows = numeric("d", d, kinds)
    if rows.ndim < 2:
        rows = rows.reshape((1, -1) if samples == 1 and units != 1 else (-1, 1))
    if rows.ndim > 2 or not rows.size:
        raise ValueError(f"d must have one row a sample and one column a unit, but has shape {rows.shape}.")
    if len(rows) != samples:
        raise ValueError(f"X has {samples} rows, but d has {len(rows)}.")
    if units not in (None, rows.shape[1]):
        raise ValueError(f"d needs one column for each of the {units} units, but has {rows.shape[1]}.")
    return rows


def check_reachable(D: Array, activation: Activation) -> None:
    """A rule that drives y to d never stops if the unit cannot output d."""
    low, high, jumps = activation.low, activation.high, not activation.steepest
    if (low, high) == (-np.inf, np.inf):
        return
    beyond = np.not_equal(D, low) & np.not_equal(D, high) if jumps else np.less(D, low) | np.greater(D, high)
    if beyond.any():
        index = np.unravel_index(beyond.argmax(), D.shape)
        finite("d", D)
        outputs = f"only {low:g} and {high:g}" if jumps else f"{low:g} to {high:g}"
        raise ValueError(
            f"d has {float(D[index]):g}{place(index if D.shape[1] > 1 else index[:1])}, but a {activation.name} "
            f"unit outputs {outputs}. Recode the targets, or choose another activation."
        )
