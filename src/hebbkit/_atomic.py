"""Calls that change a model happen whole or not at all, and one at a time."""

import threading
import weakref
from typing import Any

_locks: "weakref.WeakKeyDictionary[Any, threading.RLock]" = weakref.WeakKeyDictionary()


def lock_of(model: Any) -> threading.RLock:
    """It is kept apart from the model, which can then be copied and pickled."""
    return _locks.get(model) or _locks.setdefault(model, threading.RLock())


class all_or_nothing:  # it reads as a function; a class is entered three times as fast
    """After an error or Ctrl-C the model is as it was, provided that its `__copy__` gives one that it cannot affect."""

    def __init__(self, model: Any) -> None:
        self._model, self._lock = model, lock_of(model)

    def __enter__(self) -> None:
        with self._lock:
            self._before = vars(self._model.__copy__())
            self._lock.acquire()

    def __exit__(self, kind: object, *error: object) -> None:
        if kind is not None:
            self._model.__dict__ = self._before
        self._lock.release()
