"""Every step of a run, as arrays and as a table."""

import dataclasses
from typing import Any

import numpy as np

from .._checks import Array, rounding
from .._table import Tabular
from ..engine.state import State


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Trace(Tabular):
    """The steps of a layer's run. Weights, bias and state are those after each step."""

    x: Array  # (steps, inputs)
    d: Array | None  # (steps, units), as are the next three
    net: Array
    output: Array
    signal: Array
    rate: Array  # (steps,)
    change: Array  # (steps, units, inputs), as are the weights
    weights: Array
    bias: Array | None  # (steps, units)
    first_bias: Array | None  # (units,), before the first step
    state: Array | None  # (steps, rows, columns): the rule's, if it has one and that history fits in 2 GiB

    @classmethod
    def of(cls, X: Array, d: Array, before: State, record: Any) -> "Trace":
        inputs, biased = X.shape[1], before.weights.shape[1] > X.shape[1]
        history = record.weights.reshape(len(X), *before.weights.shape)
        return cls(
            x=X,
            d=d if d.size else None,
            net=record.net,
            output=record.output,
            signal=record.signal,
            rate=record.rate,
            change=np.diff(history[..., :inputs], axis=0, prepend=before.weights[None, :, :inputs]),
            weights=history[..., :inputs],
            bias=history[..., inputs] if biased else None,
            first_bias=before.weights[:, inputs].copy() if biased else None,
            state=None if record.rule_state is None else record.rule_state.reshape(len(X), *before.rule_state.shape),
        )

    def __len__(self) -> int:
        return len(self.x)

    @property
    def error(self) -> Array | None:
        """The mean of (d − y)² at each step."""
        return None if self.d is None else ((self.d - self.output) ** 2).mean(axis=1)

    def columns(self) -> dict[str, Any]:
        steps, units, inputs = self.weights.shape
        # What is left when numbers of these sizes cancel is rounding, and shows as 0.
        size = np.maximum(abs(self.net), abs(self.output))
        signal = np.where(abs(self.signal) < rounding(self.net) * size, 0, self.signal)
        change = np.where(abs(self.change) < rounding(self.net) * abs(self.weights), 0, self.change)
        columns = {
            "step": np.arange(1, steps + 1).repeat(units),
            "unit": np.tile(np.arange(units), steps) if units > 1 else None,
            "x": self.x.repeat(units, axis=0),
            "d": None if self.d is None else self.d.ravel(),
            "net": self.net.ravel(),
            "y": self.output.ravel(),
            "signal": signal.ravel(),
            "rate": self.rate.repeat(units),
            "change": change.reshape(-1, inputs),
            "weights": self.weights.reshape(-1, inputs),
            "bias": None if self.bias is None else self.bias.ravel(),
        }
        return {name: values for name, values in columns.items() if values is not None}


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class NetworkTrace(Tabular):
    """The steps of a network's run. Each list has an entry for each layer, shaped as in a `Trace`."""

    x: Array
    d: Array
    net: list[Array]
    output: list[Array]
    signal: list[Array]  # −∂E/∂net
    weights: list[Array]
    bias: list[Array] | None

    def __len__(self) -> int:
        return len(self.x)

    @property
    def error(self) -> Array:
        """The mean of (d − y)² at each step."""
        return ((self.d - self.output[-1]) ** 2).mean(axis=1)

    def columns(self) -> dict[str, Any]:
        """A row for each unit. Layers with fewer inputs than the widest have their weights padded with NaN."""
        sizes, widest = [net.shape[1] for net in self.net], max(w.shape[2] for w in self.weights)
        weights = [np.pad(w, [(0, 0), (0, 0), (0, widest - w.shape[2])], constant_values=np.nan) for w in self.weights]
        columns = {
            "step": np.arange(1, len(self) + 1).repeat(sum(sizes)),
            "layer": np.tile(np.arange(1, len(sizes) + 1).repeat(sizes), len(self)),
            "unit": np.tile(np.concatenate(list(map(np.arange, sizes))), len(self)),
            "x": self.x.repeat(sum(sizes), axis=0),
            "d": np.pad(self.d, [(0, 0), (sum(sizes[:-1]), 0)], constant_values=np.nan).ravel(),
            "net": np.hstack(self.net).ravel(),
            "y": np.hstack(self.output).ravel(),
            "signal": np.hstack(self.signal).ravel(),
            "weights": np.hstack(weights).reshape(-1, widest),
        }
        return columns | ({"bias": np.hstack(self.bias).ravel()} if self.bias else {})
