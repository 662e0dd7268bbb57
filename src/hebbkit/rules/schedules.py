"""Rates and options that change with the step k, which counts from 0 over a model's whole life."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .._checks import Array, positive, real, whole


@dataclasses.dataclass(frozen=True)
class SearchThenConverge:
    """η(k) = start / (1 + k/tau). Darken and Moody, 1990."""

    start: float
    tau: float

    def __post_init__(self) -> None:
        positive("start", self.start)
        positive("tau", self.tau)

    def __call__(self, k: Any) -> Any:
        return self.start / (1 + k / self.tau)


@dataclasses.dataclass(frozen=True)
class LinearRate:
    """A straight line from `start` to `end` over `steps` steps, and `end` from then on."""

    start: float
    end: float
    steps: int

    def __post_init__(self) -> None:
        real("start", self.start, 0)
        real("end", self.end, 0)
        whole("steps", self.steps)

    def __call__(self, k: Any) -> Any:
        return self.end + (self.start - self.end) * np.maximum(0, 1 - k / self.steps)


SCHEDULES = {"search_then_converge": SearchThenConverge, "linear": LinearRate}

Option: TypeAlias = int | float | Callable[[int], float]
Rate: TypeAlias = Option | str


def as_rate(given: Any) -> Rate:
    if isinstance(given, str):
        if given != "auto":
            raise ValueError(f'rate must be a number, a schedule or "auto"; got {given!r}.')
        return given
    return given if callable(given) else positive("rate", given)


def values_at(name: str, schedule: Callable[[int], float], steps: Array, least: float, most: float = math.inf) -> Array:
    """A schedule's value at each of these steps, checked."""
    if isinstance(schedule, SearchThenConverge | LinearRate):
        values = schedule(steps)
        if least <= values.min() and values.max() <= most:
            return values
    return np.array([real(f"{name} at step {k}", schedule(k), least, most) for k in steps.tolist()])
