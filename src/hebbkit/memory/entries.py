"""The list behind every memory: rows with names, where adding or removing one copies no other row."""

import collections
import numbers
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from .._checks import Array

Name: TypeAlias = str | float | None


class Entries:
    """Each entry has a serial number that never changes. The rows are put in order only when they are read."""

    def __init__(self) -> None:
        self._serials = np.zeros(0, int)
        self._names: dict[int, Name] = {}  # of the serials that have one
        self._chunks: list[tuple[Array, Array]] = []  # serials with their rows, removed ones included
        self._next = 0
        self._lookup: _Lookup | None = None  # made when first needed

    def __len__(self) -> int:
        return len(self._serials)

    def add(self, rows: Array, names: list[Name]) -> None:
        serials, lookup = np.arange(self._next, self._next + len(rows)), self._take_lookup()
        named: dict[int, Name] = {serial: name for serial, name in enumerate(names, self._next) if name is not None}
        self._next += len(rows)
        self._chunks.append((serials, rows))
        self._names |= named
        self._serials = np.concatenate([self._serials, serials])
        if lookup:
            lookup.add(named)
        self._lookup = lookup

    def remove(self, indices: list[int]) -> None:
        gone, lookup = self._serials[indices].tolist(), self._take_lookup()
        self._serials = np.delete(self._serials, indices)
        for serial in gone:
            if (name := self._names.pop(serial, None)) is not None and lookup:
                lookup.remove(serial, name)
        self._lookup = lookup
        if not len(self):
            self._chunks = []

    def _take_lookup(self) -> "_Lookup | None":
        """While entries change there is none, so that an interrupt cannot leave a wrong one."""
        lookup, self._lookup = self._lookup, None
        return lookup

    @property
    def rows(self) -> Array:
        """There must be some."""
        if len(self._chunks) > 1 or len(self._chunks[0][0]) > len(self):
            serials, rows = map(np.concatenate, zip(*self._chunks, strict=True))
            kept = rows if len(rows) == len(self) else rows[np.searchsorted(serials, self._serials)]
            self._chunks = [(self._serials, kept)]
        return self._chunks[0][1]

    @property
    def names(self) -> list[Name]:
        return list(map(self._names.get, self._serials.tolist()))

    def name_of(self, index: int) -> Name:
        """None for an index of −1."""
        return self._names.get(self._serials.item(index)) if index >= 0 else None

    def names_of(self, indices: Array) -> Array:
        names = np.empty(len(indices), object)
        if self._names:
            names[:] = list(map(self._names.get, np.where(indices >= 0, self._serials[indices], -1).tolist()))
        return names

    def indices(self, keys: Iterable[float | str]) -> list[int]:
        """Of the entries with these names or, unless some name is a number, at these indices."""
        if self._lookup is None:
            named = zip(self._serials.tolist(), self.names, strict=True) if self._names else ()
            self._lookup = _Lookup({serial: name for serial, name in named if name is not None})
        found = []
        for key in keys:
            if key in self._lookup.serials:
                found += np.searchsorted(self._serials, sorted(self._lookup.serials[key])).tolist()
            elif not self._lookup.numbers and isinstance(key, numbers.Integral) and -len(self) <= key < len(self):
                found.append(int(key) % len(self))
            else:
                raise ValueError(f"None of this memory's {len(self)} patterns has the index or name {key!r}.")
        return found

    def copy(self) -> "Entries":
        """It holds nothing of what was removed."""
        entries = Entries()
        if len(self):
            entries.add(self.rows, self.names)
        return entries


class _Lookup:
    def __init__(self, names: dict[int, Name]) -> None:
        self.serials: dict[Name, set[int]] = collections.defaultdict(set)
        self.numbers = 0  # how many entries have a number for a name
        self.add(names)

    def add(self, names: dict[int, Name]) -> None:
        for serial, name in names.items():
            self.serials[name].add(serial)
            self.numbers += not isinstance(name, str)

    def remove(self, serial: int, name: Name) -> None:
        self.serials[name].remove(serial)
        self.numbers -= not isinstance(name, str)
        if not self.serials[name]:
            del self.serials[name]


def checked_names(names: Any, count: int) -> list[Name]:
    if names is None:
        return []
    listed = [names] if isinstance(names, str) else list(names)
    if len(listed) != count:
        raise ValueError(f"There are {count} patterns, but {len(listed)} names.")
    return list(map(_name, listed))


def _name(given: Any) -> Name:
    if isinstance(given, numbers.Real) and given == given:
        return int(given) if isinstance(given, numbers.Integral) or float(given).is_integer() else float(given)  # type: ignore[call-overload]
    return None if given is None else str(given)
