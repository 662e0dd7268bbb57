"""A kernel runs as the plain Python that it is until compiling it would be quicker."""

import contextlib
import contextvars
import functools
import hashlib
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np

from . import cache
from .functions import Snapshot, call_tree, fingerprint

Entry: TypeAlias = Callable[[tuple[Any, ...]], Any]

COMPILING = 1.2  # seconds, roughly, to compile a kernel
_LOADING = 0.3  # seconds to import Numba and read one from disk


class _Job:
    def __init__(self, seconds: float, forced: bool) -> None:
        self.seconds, self.forced = seconds, forced
        self.interpreted: set[Kernel] = set()

    def __enter__(self) -> None:
        outer = _job.get()
        self._token = _job.set(outer if outer and outer.forced else self)

    def __exit__(self, *error: object) -> None:
        _job.reset(self._token)


_job: contextvars.ContextVar[_Job | None] = contextvars.ContextVar("job", default=None)
_entries: dict[str, Entry] = {}
_refused: set[str] = set()


def small_job(seconds: float) -> contextlib.AbstractContextManager[None]:
    """Within it, each kernel would take about this long in Python, and may run so. The caller vouches that the
    result is then the same to the bit. A user's code is always compiled, so that it cannot work on small jobs alone.
    """
    return _Job(seconds, forced=False)


def interpreted() -> contextlib.AbstractContextManager[None]:
    """Within it, no kernel is compiled."""
    return _Job(0, forced=True)


class Kernel:
    """A function of arrays, numbers and tuples of them, compiled with all that it calls.

    Kernels check no bounds and must not return or keep an array. Callers check every shape, and make a new kernel
    once `snapshot` is stale.
    """

    _maker = "compiled"  # in `native`

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._by_types: dict[object, Entry] = {}
        self._patience: dict[object, float] = {}
        self._spent = 0.0  # seconds in Python

    @functools.cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.function)

    def __call__(self, *args: Any) -> Any:
        return self.typed_for(*args)(args)

    def typed_for(self, *args: Any) -> Entry:
        """The kernel for one tuple of arguments of exactly these types and layouts, which it does not check."""
        job = _job.get()
        if job and (job.forced or self in job.interpreted):
            return self.interpret
        kinds = _kind(args)
        if kinds not in self._by_types:
            if job and self._spent + job.seconds < self._patience_for(kinds):
                self._spent += job.seconds
                job.interpreted.add(self)
                return self.interpret
            self._by_types[kinds] = self._compile(args, self._name(kinds))
        return self._by_types[kinds]

    def interpret(self, args: tuple[Any, ...]) -> Any:
        with np.errstate(all="ignore"):
            return self.function(*args)

    def _patience_for(self, kinds: object) -> float:
        """How long to go on in Python: as long as the alternative would take."""
        if kinds not in self._patience:
            if self.snapshot.functions or any(hasattr(part, "reordered") for part in call_tree(self.function)):
                self._patience[kinds] = 0
            else:
                self._patience[kinds] = _LOADING if cache.seems_cached(self._name(kinds) or "") else COMPILING
        return 0 if self._patience[kinds] == _LOADING and "numba" in sys.modules else self._patience[kinds]

    def _name(self, kinds: object) -> str | None:
        """Numba's own cache key ignores what a function calls. A name made from all of it is never stale."""
        code = fingerprint(self.function)
        identity = code, kinds, type(self).__name__, np.__version__, sys.version, os.environ.get("NUMBA_BOUNDSCHECK")
        return code and "kernel_" + hashlib.sha256(repr(identity).encode()).hexdigest()[:24]

    def _compile(self, args: tuple[Any, ...], name: str | None) -> Entry:
        from . import native

        if native.is_disabled():
            return self.interpret
        if name in _entries:
            return _entries[name]
        # On this thread, LLVM's callbacks into Python would swallow Ctrl-C.
        pool = ThreadPoolExecutor(1)
        future = pool.submit(getattr(native, self._maker), self.function, args, name)
        pool.shutdown(wait=False)
        if name:
            _entries[name] = future.result()
        return future.result()


class PinnedKernel(Kernel):
    """A function of (work), or of (x, d, weights, work), that is called over and over with one `work`.

    The second form is for a single sample, and keeps the GIL.
    """

    _maker = "pinned"

    def bound(self, *args: Any) -> Callable[..., Any]:
        """The function with its `work` given. Other arguments may be any of just these types."""
        bind, work = self.typed_for(*args), args[-1]
        return (lambda *given: self.interpret((*given, work))) if bind == self.interpret else bind(work)

    @staticmethod
    def is_compiled(bound: Callable[..., Any]) -> bool:
        return isinstance(bound, functools.partial)


def compiles(function: Callable[..., Any], *args: Any) -> bool:
    """Whether a function can be compiled for these arguments. `...` stands for a value that it must not use."""
    kernel = Kernel(function)
    name = kernel._name(_kind(args))
    if name in _refused:
        return False
    try:
        return kernel._compile(args, name) != kernel.interpret
    except Exception:  # Numba refuses code with errors of many kinds
        if name:
            _refused.add(name)
        return False


# Of an array's flags: C order (1), else Fortran order (2); aligned (0x100); and writeable (0x400).
_FLAGS = [flags & ~2 if flags & 1 else flags for flags in range(0x504)]


def _kind(values: tuple[Any, ...]) -> tuple[Any, ...]:
    kinds: list[Any] = [type(values)]
    for value in values:
        if type(value) is np.ndarray:
            kinds += value.dtype, value.ndim, _FLAGS[value.flags.num & 0x503]
        else:
            kinds.append(_kind(value) if isinstance(value, tuple) else type(value))
    return tuple(kinds)
