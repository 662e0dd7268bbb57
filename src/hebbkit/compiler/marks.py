"""How a kernel's helpers ask for speed.

Compiled arithmetic is otherwise strict, so that it gives the very bits that Python gives.
"""

import functools
import types
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

LONGEST_EXACT_SUM = 128  # terms; NumPy splits a longer sum in halves, and `summed` does not


def reordered(function: Function) -> Function:
    """A copy whose sums the compiler may regroup. Its last bits are no longer Python's."""
    copy: Any = types.FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    functools.update_wrapper(copy, function)
    copy.reordered = True
    return copy


def in_numpy(twin: Callable[..., Any]) -> Callable[[Function], Function]:
    """Where a loop is not compiled, `twin` runs in its place. It must give the same bits."""

    def replace(loop: Function) -> Any:
        twin.py_func = loop  # type: ignore[attr-defined]
        return twin

    return replace


def in_register(like: Any) -> Any:
    """An array of one zero, for the calling function alone. Compiled, it cannot alias another, and needs no memory."""
    return np.zeros(1, like.dtype)


def prefetch(row: Any, index: int) -> None:
    """Ask for this entry to be brought into the cache. It may lie past the end."""


def fused(sums: Function) -> Function:
    """A copy of `summed` sums in which a product and its addition are rounded once, which Python cannot do."""
    copy: Any = summed(sums.terms)  # type: ignore[attr-defined]
    copy.fused = True
    return copy


def summed(terms: Callable[..., tuple[Any, ...]]) -> Callable[..., tuple[Any, ...]]:
    """From a function of numbers, one of real vectors that sums each result over the length of the first.

    It compiles to vector instructions that add in NumPy's order. `terms` may use +, −, * and abs.
    """

    def sums(first: Any, *others: Any) -> tuple[Any, ...]:
        return tuple(term.sum() for term in terms(first, *(other[: len(first)] for other in others)))

    sums.terms = terms  # type: ignore[attr-defined]
    return sums
