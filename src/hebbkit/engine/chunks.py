"""Rows as the kernels take them."""

from typing import Any

import numpy as np

from .._checks import Array

_CHUNK_WORK = 2**23  # multiplications between two chances to answer Ctrl-C
_CHUNK_COPY = 2**17  # numbers converted at a time, so that the copy stays in the cache


def chunk_rows(X: Array, dtype: Any, cost: int) -> int:
    """How many rows are done in some milliseconds, at `cost` multiplications each."""
    rows = min(_CHUNK_WORK // cost, 2**15)
    if X.dtype != dtype or not X.flags.c_contiguous:
        rows = min(rows, _CHUNK_COPY // X.shape[1])
    return max(rows, 1)


def for_kernel(block: Array, dtype: Any) -> Array:
    """Contiguous, aligned and read-only, so that one compiled loop serves every kind of array."""
    if block.dtype != dtype or not (block.flags.c_contiguous and block.flags.aligned):
        with np.errstate(over="ignore"):
            block = np.array(block, dtype, order="C")
    view = block.view()
    view.flags.writeable = False
    return view
