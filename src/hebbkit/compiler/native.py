"""Compiles a function, with copies of all that it calls, into one piece of machine code."""

import contextlib
import functools
import hashlib
import inspect
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.compiler import Compiler

from . import cache, intrinsics, lanes, marks, native_lanes
from .functions import Members, fingerprint, is_ours, is_plain, outside

# Numba renews its cache when this file changes, but would not notice a change in those.
_INTRINSICS = hashlib.sha256("".join(map(inspect.getsource, (intrinsics, native_lanes))).encode()).hexdigest()[:8]
_parts: dict[str, Any] = {}


def is_disabled() -> bool:
    return bool(numba.config.DISABLE_JIT)


def compiled(function: Callable[..., Any], args: tuple[Any, ...], name: str | None) -> Callable[..., Any]:
    """The function for one tuple of arguments of these types. With a name, it is kept on disk."""
    signature = (numba.types.StarArgTuple.from_types([_type_of(arg) for arg in args]),)
    return _native(_entry, {"body": _jitted(function, {})}, signature, name, nogil=True)


def pinned(function: Callable[..., Any], args: tuple[Any, ...], name: str | None) -> Callable[[Any], Any]:
    """From a `work` of the last argument's type, the function of the other arguments.

    Passing an array costs as much as a small step, so `work` is laid out once, as the machine code reads it.
    """
    *given, work = map(_type_of, args)
    size = intrinsics.size_of(work)
    scope = {"body": _jitted(function, {}), "load": intrinsics.loader(work)}
    call = _native(_sample_entry if given else _pinned_entry, scope, (numba.types.intp, *given), name, nogil=not given)
    store = _native(
        _storing_entry, {"store": intrinsics.store}, (numba.types.intp, work), name and f"store_{name[-16:]}", False
    )

    def bind(work: Any) -> Callable[..., Any]:
        layout = np.empty(size // 8 + 1)
        store(layout.ctypes.data, work)
        bound: Any = functools.partial(call, layout.ctypes.data)
        bound.kept_alive = layout, work
        return bound

    return bind


def _entry(*args: Any) -> Any:
    return body(*borrow(args))  # type: ignore[name-defined]  # noqa: F821 - bound in `_native`


def _pinned_entry(address: int) -> Any:
    return body(borrow(load(address)))  # type: ignore[name-defined]  # noqa: F821


def _sample_entry(address: int, x: Any, d: Any, weights: Any) -> Any:
    return body(*borrow((x, d, weights, load(address))))  # type: ignore[name-defined]  # noqa: F821


def _storing_entry(address: int, work: Any) -> None:
    store(address, work)  # type: ignore[name-defined]  # noqa: F821


def _native(template: Any, scope: dict[str, Any], signature: Any, name: str | None, nogil: bool) -> Any:
    entry = types.FunctionType(template.__code__, {"__name__": __name__, "borrow": intrinsics.borrow, **scope})
    entry.__qualname__ = f"{name}_{_INTRINSICS}"
    # With no reference counting at the entry, passing an array costs a third as much.
    options = {"nogil": nogil, "_nrt": False, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(entry, **options)
    with contextlib.suppress(RuntimeError):  # there is no folder to write to
        if name:
            dispatcher.enable_caching()
    folder = dispatcher.stats.cache_path and Path(dispatcher.stats.cache_path)
    if name and folder and not cache.verify(folder, name):
        dispatcher = numba.njit(entry, **options)
    try:
        dispatcher.compile(signature)
    except OSError:  # the cache could not be written
        if not dispatcher.signatures:
            raise
    if name and folder and dispatcher.stats.cache_misses:
        cache.seal(folder, name)
    return dispatcher.get_overload(signature)


def _type_of(value: Any) -> Any:
    if value is Ellipsis:
        return numba.types.Opaque("hidden")  # nothing can be done with it
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types([_type_of(item) for item in value], type(value))
    return numba.typeof(value)


def _jitted(value: Any, begun: dict[Any, Any]) -> Any:
    """A compiled copy of a function, holding its own copy of everything that it reads."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, Members):
        module = types.ModuleType(value.module.__name__)
        vars(module).update({name: _jitted(member, begun) for name, member in value.values.items()})
        return module
    if value is marks.in_register or value is marks.prefetch:
        return getattr(intrinsics, value.__name__)
    if not is_plain(value):
        return value
    if value.__module__ == lanes.__name__:
        return getattr(native_lanes, value.__name__)
    if value in begun:
        return begun[value]
    key = fingerprint(value)
    if key not in _parts:
        part = (
            intrinsics.vector_sums(value.terms, hasattr(value, "fused"))
            if hasattr(value, "terms")
            else _copy(value, key, begun)
        )
        if not key:
            return part
        _parts[key] = part
    return _parts[key]


class _Part(Compiler):  # type: ignore[misc]
    """Numba optimises each function again in every caller. Once, in the kernel, is quicker and sees more."""

    def define_pipelines(self) -> Any:
        self.state.library = self.state.targetctx.codegen().create_library(self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        self.state.library._optimize_final_module = lambda: None
        return super().define_pipelines()


def _copy(function: Any, key: str | None, begun: dict[Any, Any]) -> Any:
    # The copy belongs to this module: loading a cached kernel imports the modules of its parts.
    scope = {"__name__": __name__, "__builtins__": function.__builtins__}
    cells = {name: types.CellType() for name in function.__code__.co_freevars}
    copy = types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__, tuple(cells.values()))
    copy.__qualname__ = f"part_{key}"
    options: dict[str, Any] = {"error_model": "numpy", "_nrt": True, "forceinline": True}
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    # Full fastmath would also assume that NaN never occurs.
    options["fastmath"] = {"reassoc", "contract"} if hasattr(function, "reordered") else False
    if not is_ours(function):
        options["boundscheck"] = True
    begun[function] = numba.njit(copy, pipeline_class=_Part, **options)
    for name, value in outside(function).items():
        if name in cells:
            cells[name].cell_contents = _jitted(value, begun)
        else:
            scope[name] = _jitted(value, begun)
    return begun[function]
