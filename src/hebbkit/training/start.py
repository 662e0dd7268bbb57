"""Starting weights: given, or drawn from a seed."""

from typing import Any

import numpy as np

from .._checks import Array, finite, fits_memory, numeric


def given_weights(weights: Any, units: int | None, kinds: str = "biuf") -> Array:
    matrix = np.atleast_2d(finite("weights", numeric("weights", weights, kinds)))
    if matrix.ndim > 2 or not matrix.size or not np.ndim(weights):
        raise ValueError(f"weights must have one row a unit, but have shape {np.shape(weights)}.")
    if units not in (None, len(matrix)):
        raise ValueError(f"weights must have one row for each of the {units} units, but have {len(matrix)}.")
    return matrix


def drawn_weights(start: str, seed: int | None, units: int, inputs: int) -> Array:
    """The rule's usual start. A seed turns a start of zeros into a small random one."""
    fits_memory(f"{units:,} units of {inputs:,} inputs", 8 * units * inputs, "Use fewer units or inputs.")
    if start == "zeros" and seed is None:
        return np.zeros((units, inputs))
    weights = np.random.default_rng(seed or 0).standard_normal((units, inputs))
    return unit_rows(weights) if start == "unit" else weights * (0.1 / np.sqrt(inputs))


def given_bias(bias: Any, units: int | None) -> Array | None:
    if bias is None or (isinstance(bias, bool | np.bool_) and not bias):
        return None
    values = np.zeros(()) if isinstance(bias, bool | np.bool_) else finite("bias", numeric("bias", bias))
    if values.ndim > 1 or not values.size or (values.ndim and units not in (None, len(values))):
        raise ValueError(f"bias must be one number, or one for each unit; got shape {values.shape}.")
    return values.copy()


def given_state(values: Any, present: Array) -> Array:
    state = finite("state", numeric("state", values, "biuf" + present.dtype.kind))
    if state.shape not in ((), present.shape):
        raise ValueError(f"state must be one number, or have shape {present.shape}; got shape {state.shape}.")
    return np.full_like(present, state)


def with_bias(weights: Array, bias: Array | None, dtype: Any) -> Array:
    matrix = np.empty((len(weights), weights.shape[1] + (bias is not None)), dtype)
    matrix[:, : weights.shape[1]] = weights
    if bias is not None:
        matrix[:, -1] = bias
    return matrix


def unit_rows(weights: Array) -> Array:
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    return weights / np.where(lengths > 0, lengths, 1)


def working_type(data: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32 if data == np.float32 else float)


def precision(dtype: Any) -> np.dtype[Any]:
    if dtype not in (np.float32, np.float64, "float32", "float64", float, np.complex128, "complex128", complex):
        raise ValueError(f"dtype must be float32 or float64, or complex128; got {dtype!r}.")
    return np.dtype(dtype)
