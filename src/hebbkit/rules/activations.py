"""Activation functions, each with its slope."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

from .._checks import Array, choice, rounding
from ..compiler.functions import is_plain, source_of


@dataclasses.dataclass(frozen=True)
class Activation:
    """y = function(net), with f′ = slope(net, y).

    A `joint` function takes the nets of the whole layer and fills in its outputs.
    """

    name: str
    function: Callable[..., Any] = dataclasses.field(repr=False)
    slope: Callable[[float, float], float] | None = dataclasses.field(default=None, repr=False)
    low: float = -math.inf
    high: float = math.inf
    steepest: float = 1.0  # the largest slope; 0 for a unit that only jumps from low to high
    joint: bool = False

    def __reduce_ex__(self, protocol: Any) -> Any:
        if ACTIVATIONS.get(self.name) is self:
            return as_activation, (self.name,)
        return super().__reduce_ex__(protocol)


def sigmoid(net: float) -> float:
    return 0.0 if net < -709 else 1 / (1 + math.exp(-net))  # e^710 overflows


def compete(nets: Array, outputs: Array) -> None:
    """1 for the largest net and 0 for the rest. Of those that tie, the first wins."""
    best = nets[0]
    for j in range(len(nets)):
        best = nets[j] if nets[j] > best else best
    enough, winner = best - rounding(nets) * abs(best), len(nets) - 1
    for j in range(len(nets)):
        winner = min(winner, j if nets[j] >= enough else len(nets))
        outputs[j] = 0
    outputs[winner] = 1


def softmax(nets: Array, outputs: Array) -> None:
    """Probabilities that sum to 1. A single unit competes with a net of 0, and so is a sigmoid."""
    if len(nets) == 1:
        outputs[0] = sigmoid(nets[0])
        return
    best, total = nets[0], 0.0
    for j in range(len(nets)):
        best = max(best, nets[j])
    for j in range(len(nets)):
        outputs[j] = math.exp(nets[j] - best)
        total += outputs[j]
    for j in range(len(nets)):
        outputs[j] /= total


def flat(net: float, y: float) -> float:
    return 0.0


ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation("linear", lambda net: net, lambda net, y: 1.0),
        Activation("sign", lambda net: 1.0 if net >= 0 else -1.0, flat, -1, 1, steepest=0),
        Activation("step", lambda net: 1.0 if net >= 0 else 0.0, flat, 0, 1, steepest=0),
        Activation("sigmoid", sigmoid, lambda net, y: y * (1 - y), 0, 1, steepest=0.25),
        # tanh(net/2) is 2/(1 + e^-net) − 1, without the cancellation near 0.
        Activation("bipolar_sigmoid", lambda net: math.tanh(net / 2), lambda net, y: (1 - y * y) / 2, -1, 1, 0.5),
        Activation("tanh", lambda net: math.tanh(net), lambda net, y: 1 - y * y, -1, 1),
        Activation("relu", lambda net: max(net, 0.0), lambda net, y: 1.0 if net >= 0 else 0.0, low=0),
        Activation("satlin", lambda net: min(max(net, 0.0), 1.0), lambda net, y: 1.0 if y == net else 0.0, 0, 1),
        Activation("satlins", lambda net: min(max(net, -1.0), 1.0), lambda net, y: 1.0 if y == net else 0.0, -1, 1),
        Activation("radbas", lambda net: math.exp(-net * net), lambda net, y: -2 * net * y, 0, 1, (2 / math.e) ** 0.5),
        # With a slope of 1 the delta rule descends the cross-entropy, the error that goes with softmax.
        Activation("softmax", softmax, lambda net, y: 1.0, 0, 1, joint=True),
        Activation("compete", compete, flat, 0, 1, steepest=0, joint=True),
    )
}


SMOOTH = ("linear", "sigmoid", "bipolar_sigmoid", "tanh", "radbas")  # neither the output nor the slope jumps


def as_activation(given: Any) -> Activation:
    """An activation from its name, or from a plain function of net."""
    if isinstance(given, Activation):
        return given
    if is_plain(source_of(given)):
        return Activation(given.__name__, source_of(given))
    return ACTIVATIONS[choice("activation", given, ACTIVATIONS)]


def slope_of(activation: Activation) -> Callable[[float, float], float]:
    """The activation's own slope or, where it gives none, a central difference."""
    function = activation.function

    def difference(net: float, y: float) -> float:
        step = 1e-6 * max(1.0, abs(net))
        return (function(net + step) - function(net - step)) / (2 * step)

    return activation.slope or (flat if activation.joint else difference)
