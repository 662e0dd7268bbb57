"""What is compiled into a loop. Rates, options and sizes arrive at run time."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from ..compiler.functions import Snapshot, draws_random_numbers, is_continuous
from ..compiler.kernel import Kernel
from ..rules.activations import ACTIVATIONS, SMOOTH, Activation
from ..rules.base import Rule
from ..rules.units import Unit


@dataclasses.dataclass(frozen=True)
class Design:
    rule: Rule
    activation: Activation
    metric: str = "dot"
    normalize: bool = False
    learn_bias: bool = True
    complex: bool = False
    hidden: tuple[Activation, ...] = ()  # of a network

    @property
    def functions(self) -> tuple[Any, ...]:
        activations = (*self.hidden, self.activation)
        return *self.rule.functions, *(a.function for a in activations), *(a.slope for a in activations)

    @property
    def number(self) -> Any:
        return complex if self.complex else float

    def compiled(self) -> "Compiled":
        """The kernels and the traits of this design, as its code now stands."""
        shared = _shared(self)
        if not shared or shared[0].snapshot.is_stale():
            shared[:] = [Compiled(self)]
        return shared[0]


@functools.lru_cache(maxsize=256)
def _shared(design: Design) -> list["Compiled"]:
    return []


class Compiled:
    """A fast loop may run only where these traits prove that it does what the plain one would."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.snapshot = Snapshot(*design.functions)
        self._kernels: dict[object, Kernel] = {}

    def kernel(self, build: Callable[[Design], Callable[..., Any]], kind: type[Kernel] = Kernel) -> Any:
        if build not in self._kernels:
            self._kernels[build] = kind(build(self.design))
        return self._kernels[build]

    @functools.cached_property
    def additive(self) -> bool:
        """Whether a step only adds a multiple of x that the net decides, so that x may be sparse or regrouped."""
        design = self.design
        plain = design.metric == "dot" and design.learn_bias and not design.normalize and not design.complex
        return plain and design.rule.only_signal and not design.rule.reads & {"x", "w", "bias"}

    @functools.cached_property
    def independent(self) -> bool:
        """Whether each unit can also learn by itself."""
        shares = self.design.activation.joint or self.design.rule.reads & {"number", "state"}
        return self.additive and not shares and not draws_random_numbers(*self.snapshot.functions)

    @functools.cached_property
    def smooth(self) -> bool:
        """Whether a net that is off in its last bit gives a step that is off by as little."""
        activation = self.design.activation
        if ACTIVATIONS.get(activation.name) == activation and activation.name not in SMOOTH:
            return False
        return all(is_continuous(function, Unit._fields) for function in self.snapshot.functions)
