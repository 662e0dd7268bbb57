"""A multilayer perceptron, trained by backpropagation (Rumelhart, Hinton and Williams, 1986)."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from .._checks import Array, choice, fits_memory, real, whole
from ..engine.backprop import Backpropagation
from ..engine.design import Design
from ..engine.state import State
from ..rules import as_rule
from ..rules.activations import Activation, as_activation
from ..rules.base import Rule
from ..rules.schedules import Rate, as_rate
from . import start
from .model import Model
from .trace import NetworkTrace


class Network(Model):
    """Layers in a row, with the methods of a `Layer` and, like it, no hidden scaling, shuffling or bias.

    >>> X, d = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> network = Network(hidden=[4], activation=["tanh", "sigmoid"], bias=True, rate=0.5)
    >>> errors = network.train(X, d, epochs=500)
    >>> network.predict(X).round()
    array([0., 1., 1., 0.])

    Args:
        hidden: The number of units in each hidden layer.
        weights: In place of `hidden`, a matrix (units, inputs) for each layer, the output layer included.
        bias: None, True for biases that start at 0, or starting values for each layer.
        activation: One for all layers, or one for each. By default tanh, and for the output linear or,
            under the cross-entropy, softmax.
        loss: "squared", ½ Σ (d − y)², or "cross_entropy" for sigmoid or softmax outputs.
        rule: In place of `loss`, any rule whose signal the output layer is to use.
        rate: A number, a schedule, or "auto".
        batch_size: How many samples make one step, by their mean. A call ends its last batch.
        optimizer: "sgd" or "adam".
        momentum: The share of the last step that carries on; by default 0, or 0.9 for Adam.
        learn_bias: False keeps the biases as given.
    """

    _learner: Backpropagation

    def __init__(
        self,
        hidden: Any = None,
        *,
        weights: Any = None,
        bias: Any = None,
        activation: Any = None,
        loss: str = "squared",
        rule: Any = None,
        rate: Rate = "auto",
        batch_size: int = 1,
        optimizer: str = "sgd",
        momentum: float | None = None,
        learn_bias: bool = True,
        seed: int | None = None,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        matrices = None if weights is None else [start.given_weights(matrix, None) for matrix in weights]
        if hidden is None:
            hidden = [len(matrix) for matrix in (matrices or [])[:-1]]
        self._hidden = tuple(whole("A hidden layer's size", units) for units in np.atleast_1d(hidden).tolist())
        if not self._hidden:
            raise ValueError("A network needs a hidden layer: give hidden, or weights for two layers or more.")
        depth, entropy = len(self._hidden) + 1, choice("loss", loss, ("squared", "cross_entropy")) != "squared"
        if activation is None:
            activation = ["tanh"] * (depth - 1) + ["softmax" if entropy else "linear"]
        *inner, output = map(as_activation, _for_each_layer("activation", activation, depth))
        if any(a.joint or not a.steepest for a in inner) or not output.steepest:
            raise ValueError("Backpropagation needs smooth activations, and softmax only at the output.")
        rule = _rule_for_loss(entropy, output) if rule is None else as_rule(rule)
        if not rule.only_signal or "state" in rule.reads:
            raise ValueError(f"Backpropagation needs a rule that is just a supervised signal; {rule.name} is not.")
        adam = choice("optimizer", optimizer, ("sgd", "adam")) == "adam"
        self._biased = bias is not None and bias is not False
        self._learner = Backpropagation(
            design=Design(rule, output, learn_bias=bool(learn_bias) and self._biased, hidden=tuple(inner)),
            rate=as_rate(rate),
            options=rule.checked_options(options),
            batch_size=whole("batch_size", batch_size),
            momentum=real("momentum", 0.9 * adam if momentum is None else momentum, 0, 0.9999),
            adam=adam,
        )
        self._first_bias = [start.given_bias(b, None) for b in _for_each_layer("bias", bias, depth)]
        self._seed = None if seed is None else whole("seed", seed, 0)
        self._dtype = None if dtype is None else choice("dtype", start.precision(dtype).name, ("float32", "float64"))
        if matrices is not None:
            self._set_weights(matrices, matrices[0].dtype)

    @property
    def inputs(self) -> int | None:
        return self._learner.sizes[0] if self._state else None

    @property
    def units(self) -> int | None:
        return self._learner.sizes[-1] if self._state else None

    @property
    def weights(self) -> Any:
        """A matrix (units, inputs) for each layer, or None before the first data."""
        return self._state and [matrix[:, :-1] for matrix in self._learner.matrices(self._state.weights)]

    @property
    def bias(self) -> Any:
        """The biases of each layer, or None if there are none."""
        if not (self._state and self._biased):
            return None
        return [matrix[:, -1] for matrix in self._learner.matrices(self._state.weights)]

    def trace(self, X: Any, d: Any, epochs: int = 1) -> NetworkTrace:
        """Learn as `train` does, and keep each layer's nets, outputs, signals and weights at every sample."""
        X, D, _, record = self._recorded(X, d, epochs)
        assert record.weights is not None
        history, ends = self._learner.matrices(record.weights), np.cumsum(self._hidden)
        net, output, signal = (
            np.split(np.asarray(field), ends, axis=1) for field in (record.net, record.output, record.signal)
        )
        bias = [matrix[..., -1] for matrix in history] if self._biased else None
        return NetworkTrace(X, D, net, output, signal, [matrix[..., :-1] for matrix in history], bias)

    def __repr__(self) -> str:
        sizes: Any = self._learner.sizes or ("?", *self._hidden, "?")
        names = [activation.name for activation in self._activations]
        return f"Network({'-'.join(map(str, sizes))}, activation={names}, rate={self.rate!r})"

    def to_dict(self) -> dict[str, Any]:
        learner = self._learner
        settings = {
            "hidden": self._hidden,
            "bias": self._first_bias if self._biased else None,
            "activation": self._activations,
            "rule": self.rule,
            "rate": self.rate,
            "batch_size": self.batch_size,
            "optimizer": "adam" if learner.adam else "sgd",
            "momentum": learner.momentum,
            "learn_bias": learner.design.learn_bias,
            "seed": self._seed,
            "dtype": self._dtype,
        }
        saved = {"settings": settings, "options": self.options, "column": self._column}
        return saved | {"inputs": self.inputs, "units": self.units, "state": self._state and self._state.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Network":
        network = cls(**saved["settings"])
        network.options = saved["options"]
        if saved["state"]:
            network.start(saved["inputs"], saved["units"], saved["state"]["weights"].dtype)
            assert network._state
            network._state = network._state.like(saved["state"])
        network._column = bool(saved["column"])
        return network

    @property
    def _activations(self) -> list[Activation]:
        return [*self._learner.design.hidden, self._learner.design.activation]

    def _draw_weights(self, inputs: int, units: int, dtype: np.dtype[Any]) -> None:
        shapes = list(itertools.pairwise([inputs, *self._hidden, units]))
        fits_memory("This network", 40 * sum(a * b for a, b in shapes), "Use fewer units.")
        rng = np.random.default_rng(self._seed or 0)
        # Glorot and Bengio's range, which keeps signals the same size from layer to layer.
        self._set_weights([rng.uniform(-1, 1, (b, a)) * np.sqrt(6 / (a + b)) for a, b in shapes], dtype)

    def _set_weights(self, matrices: list[Array], data: np.dtype[Any]) -> None:
        sizes, dtype = (matrices[0].shape[1], *map(len, matrices)), self._dtype or start.working_type(data)
        if tuple(matrix.shape[1] for matrix in matrices[1:]) != sizes[1:-1] or sizes[1:-1] != self._hidden:
            raise ValueError(f"Each layer needs an input for each unit before it; got {[m.shape for m in matrices]}.")
        biases = (start.given_bias(0 if b is None else b, n) for b, n in zip(self._first_bias, sizes[1:], strict=True))
        theta = np.concatenate([start.with_bias(*pair, dtype).ravel() for pair in zip(matrices, biases, strict=True)])
        self._learner = dataclasses.replace(self._learner, sizes=sizes)
        self._state = State.start(theta, np.zeros((1 + self._learner.adam, len(theta)), dtype), self._seed)


def _rule_for_loss(entropy: bool, output: Activation) -> Rule:
    if output.name not in ("sigmoid", "softmax") if entropy else output.joint:
        raise ValueError('Softmax outputs need loss="cross_entropy", which in turn needs softmax or sigmoid.')
    return as_rule("perceptron" if entropy else "delta")  # the cross-entropy's signal is the perceptron's, d − y


def _for_each_layer(name: str, given: Any, depth: int) -> list[Any]:
    if not isinstance(given, list | tuple | np.ndarray):
        return [given] * depth
    if len(given) != depth:
        raise ValueError(f"{name} needs one entry for each of the {depth} layers, but has {len(given)}.")
    return list(given)
