"""All that a plain function reads from outside itself: Numba freezes those values, so they must be watched."""

import dataclasses
import dis
import functools
import hashlib
import itertools
import random
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

_LIBRARIES = ("builtins", "cmath", "math", "numba", "numpy", "operator", "random")
# Functions that have no jump, and the modules that they come from.
_CONTINUOUS = {"abs", "float", "max", "min", "math", "np", "numpy", "exp", "expm1", "log", "log1p", "sqrt", "tanh"}
_CONTINUOUS |= {"atan", "arctan", "cos", "sin", "erf", "fabs", "hypot", "maximum", "minimum"}


class Members(NamedTuple):
    """A user's module, with those of its members that one function names."""

    module: types.ModuleType
    values: dict[str, Any]


class _UnknownError(Exception):
    """A function reads a value that cannot be told apart from another of its kind."""


def is_plain(value: object) -> bool:
    """Whether this is Python code of ours or the user's, and not a library function that Numba knows."""
    return isinstance(value, types.FunctionType) and not _from_library(value)


def is_ours(function: Any) -> bool:
    return str(function.__module__).partition(".")[0] == "hebbkit"


def source_of(value: Any) -> Any:
    """The plain function to compile for a value: that behind `@njit` or `@in_numpy`, or else the value itself."""
    return getattr(value, "py_func", value) if callable(value) else value


def outside(function: Any) -> dict[str, Any]:
    """The globals and closure variables that a function reads, with their present values."""
    code, scope = function.__code__, function.__globals__
    values = {name: scope[name] for name in _operands(code, "LOAD_GLOBAL") if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        values[name] = cell.cell_contents
    return {name: _resolved(value, code, ()) for name, value in values.items()}


def call_tree(*roots: Any) -> list[Any]:
    """The plain functions among these values, and all that they can reach."""
    found: dict[Any, None] = {}
    waiting = [source_of(root) for root in reversed(roots)]
    while waiting:
        value = waiting.pop()
        if is_plain(value) and value not in found:
            found[value] = None
            waiting.extend(_flattened(outside(value).values()))
    return list(found)


def attributes_read(*roots: Any) -> set[str]:
    return {name for function in call_tree(*roots) for name in _attributes(function.__code__)}


def draws_random_numbers(*roots: Any) -> bool:
    for function in call_tree(*roots):
        for value in _flattened(outside(function).values()):
            if value is random or (value is np and "random" in _attributes(function.__code__)):
                return True
            if isinstance(value, types.ModuleType) and value.__name__ == "numpy.random":
                return True
            if callable(value) and isinstance(getattr(value, "__self__", 0), random.Random | np.random.RandomState):
                return True
    return False


def is_continuous(function: Any, fields: tuple[str, ...] = ()) -> bool:
    """True only where it is certain that the function has no jump: it is arithmetic on `fields` and constants."""
    for part in call_tree(function):
        known = {name for name, value in outside(part).items() if isinstance(value, int | float) or is_plain(value)}
        if not set(part.__code__.co_names) <= _CONTINUOUS | known | set(fields):
            return False
        for last, step in itertools.pairwise(_instructions(part.__code__)):
            operator = step.argrepr.rstrip("=")
            constant = isinstance(last.argval, int | float) and last.opname.startswith("LOAD") and last.argval > 0
            if operator in ("/", "**") and not (constant or last.argval in ("power", "peak")):  # as in x / abs(x)
                return False
            if operator in ("//", "%") or isinstance(step.argval, types.CodeType):
                return False
            if any(word in step.opname for word in ("JUMP", "COMPARE", "CONTAINS", "NOT", "DEREF")):
                return False
    return True


def fingerprint(*functions: Any) -> str | None:
    """The same in every process for the same code and outside values; None if that cannot be promised."""
    try:
        return hashlib.sha256(repr(_describe(functions)).encode()).hexdigest()[:24]
    except (_UnknownError, RecursionError):
        return None


class Snapshot:
    """A user's functions as they are now: their code, and every value that they can reach."""

    def __init__(self, *roots: Any) -> None:
        self.functions = [function for function in call_tree(*roots) if not is_ours(function)]
        readers = [reader for function in self.functions for reader in _readers(function)]
        self._values = [(read, read()) for read in readers]
        reached = _flattened(value for _, value in self._values)
        self._arrays = [(value, value.tobytes()) for value in reached if isinstance(value, np.ndarray)]

    def is_stale(self) -> bool:
        for read, value in self._values:
            if read() is not value:
                return True
        return bool(self._arrays) and any(array.tobytes() != content for array, content in self._arrays)


def _readers(function: Any) -> Iterator[Callable[[], Any]]:
    """A way to read again each thing that the function's meaning depends on."""
    yield functools.partial(getattr, function, "__code__")
    yield functools.partial(getattr, function, "__defaults__")
    for name in _operands(function.__code__, "LOAD_GLOBAL"):
        yield functools.partial(function.__globals__.get, name)
    for cell in function.__closure__ or ():
        yield functools.partial(getattr, cell, "cell_contents")
    modules = [value for value in outside(function).values() if isinstance(value, Members)]
    for members in modules:
        modules.extend(value for value in members.values.values() if isinstance(value, Members))
        for name in _attributes(function.__code__):
            yield functools.partial(vars(members.module).get, name)


def _resolved(value: Any, code: types.CodeType, parents: tuple[Any, ...]) -> Any:
    if not isinstance(value, types.ModuleType) or _from_library(value):
        return source_of(value)
    names = () if value in parents else [name for name in _attributes(code) if name in vars(value)]
    return Members(value, {name: _resolved(vars(value)[name], code, (*parents, value)) for name in names})


def _flattened(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Members):
            yield from _flattened(value.values.values())
        elif isinstance(value, tuple):
            yield from _flattened(value)
        else:
            yield source_of(value)


def _attributes(code: types.CodeType) -> tuple[str, ...]:
    return _operands(code, "LOAD_ATTR") + _operands(code, "LOAD_METHOD")


@functools.lru_cache(maxsize=4096)
def _operands(code: types.CodeType, operation: str) -> tuple[str, ...]:
    """The operands of one bytecode operation, wherever it occurs in this code."""
    names = {str(step.argval) for step in _instructions(code) if step.opname == operation}
    inner = (_operands(constant, operation) for constant in code.co_consts if isinstance(constant, types.CodeType))
    return tuple(sorted(names.union(*inner)))


@functools.lru_cache(maxsize=8)
def _instructions(code: types.CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def _from_library(value: object) -> bool:
    home = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return str(home).partition(".")[0] in _LIBRARIES


def _describe(value: Any) -> object:
    if value is None or isinstance(
        value, int | float | complex | str | bytes | slice | np.generic | types.EllipsisType
    ):
        return value
    if isinstance(value, Members):
        return _describe(tuple(value.values.items()))
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_describe(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray):
        return value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, types.CodeType):
        return _describe((value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_freevars))
    if is_plain(function := source_of(value)):
        marks = tuple(vars(function)) if is_ours(function) else ()
        return _describe((function.__code__, function.__defaults__, tuple(outside(function).items()), marks))
    if dataclasses.is_dataclass(value) and is_ours(value):  # a schedule, as an option's default
        return repr(value)
    if isinstance(value, type) and hasattr(value, "_fields"):
        return value.__qualname__, value._fields
    if (_from_library(value) or isinstance(value, np.ufunc)) and hasattr(value, "__name__"):
        return getattr(value, "__module__", ""), value.__name__
    raise _UnknownError
