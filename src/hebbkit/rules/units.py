"""What a rule is shown, and which parts of that it reads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.kernel import compiles


class Unit(NamedTuple):
    """One unit at one sample, as a rule sees it."""

    net: float  # w·x plus the bias
    y: float  # the output, f(net)
    d: float  # the target
    slope: float  # f′(net)
    rate: float  # η at this step
    power: float  # x·x, plus 1 if a bias is learned
    peak: float  # the largest power so far
    x: Array  # the inputs
    w: Array  # the unit's weights, without its bias
    bias: float  # 0 if there is none
    number: int  # the unit's place in the layer, from 0
    state: Array  # what the rule remembers between samples, for the whole layer

    @staticmethod
    def example() -> "Unit":
        return Unit(1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, np.ones(1), np.ones(1), 0.0, 0, np.ones((1, 2)))


class Units(NamedTuple):
    """All the units at one sample, as a layer rule sees them. A bias is one more weight, on an input of 1."""

    net: Array  # (units,), as are the next three
    y: Array
    d: Array
    slope: Array
    rate: float  # η at this step
    power: float  # x·x
    step: int  # how many samples the layer has learned
    x: Array  # (inputs,)
    w: Array  # (units, inputs)
    state: Array  # what the rule remembers between samples

    @staticmethod
    def example() -> "Units":
        one = np.ones(1)
        return Units(one, one, one, one, 1.0, 1.0, 0, one, np.ones((1, 1)), np.ones((1, 1)))


def _caller(signal: Callable[..., Any], steer: Any) -> Callable[..., int]:
    steered = steer is not None

    def call(u: Any, v: Array, options: Any) -> int:
        if steered:
            steer(u, v, *options)
        result = signal(u, *options)
        # Taking the size of a field that is returned as it is counts as reading it.
        if isinstance(result, tuple):
            return np.size(result[0]) + np.size(result[1])
        return np.size(result)

    return call


def fields_read(
    signal: Callable[..., Any], steer: Any, example: Unit | Units, options: tuple[Any, ...], named: frozenset[str]
) -> frozenset[str]:
    """The fields that a user's rule cannot be compiled without. Those `named` in its code are only a hint."""
    call = _caller(signal, steer)

    def needs(*fields: str) -> bool:
        hidden: dict[str, Any] = dict.fromkeys(fields, ...)
        return not compiles(call, example._replace(**hidden), np.ones(1), options)

    unnamed = [field for field in example._fields if field not in named]
    if needs(*unnamed):
        if needs():  # the rule has a mistake, which its first use will name
            return named
        named |= {field for field in unnamed if needs(field)}
    return named if "d" not in named or needs("d") else named - {"d"}


def returns_pair(signal: Callable[..., Any], options: tuple[Any, ...]) -> bool:
    def unpack(u: Unit, options: Any) -> Any:
        _, decay = signal(u, *options)
        return decay

    return compiles(unpack, Unit.example(), options)


def needs_integers(signal: Callable[..., Any], steer: Any, options: tuple[Any, ...]) -> bool:
    """Whether a rule counts or indexes with its options. Otherwise floats are safer: in Numba, 2 ** -1 is 0."""
    floats, call = tuple(map(float, options)), _caller(signal, steer)
    if not any(isinstance(option, int) for option in options):
        return False
    if not compiles(call, Unit.example(), np.ones(1), floats):
        return True
    try:
        with np.errstate(all="ignore"):
            call(Unit.example(), np.ones(1), floats)
    except Exception as error:  # Numba takes a float for a range or a slice, and Python does not
        return isinstance(error, TypeError)
    return False
