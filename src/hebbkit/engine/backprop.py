"""Backpropagation: the rule gives the output layer's signal, and each hidden layer gets (r W) f′(net).

Each layer's matrix has its biases as a last column, and so each layer's inputs end with a 1.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.marks import LONGEST_EXACT_SUM
from ..rules.activations import Activation, slope_of
from . import diagnosis
from .arithmetic import copy_flat, mean_square_error, power_of
from .chunks import for_kernel
from .design import Design
from .driver import Learner, Loop
from .monitor import Sample, sampler, value_at
from .online import activator, record_sample
from .state import Activity, Batch, Record, State
from .updates import signal_finder, whole_unit

_ADAM_RATE, _ADAM_MEMORY, _ADAM_FLOOR = 0.001, 0.999, 1e-8
_SMALL_PRODUCT = 512  # multiplications, below which loops beat a call to BLAS


class _Layer(NamedTuple):
    """One layer's part of the state and of a batch's work. The last five have a row for each sample."""

    weights: Array
    ascent: Array  # the batch's sum of r·x: minus the gradient
    first_bias: Array
    inputs: Array
    back: Array  # r W, for each input
    nets: Array
    outputs: Array  # the next layer's inputs
    signals: Array


class _Optimizer(NamedTuple):
    ascent: Array  # of all the layers, flat
    momentum: float
    adam: bool


def _product(A: Array, B: Array, out: Array) -> None:
    if out.size * len(B) >= _SMALL_PRODUCT:
        np.dot(A, B, out)
        return
    for k in range(len(out)):
        for j in range(out.shape[1]):
            total = out.dtype.type(0)
            for i in range(len(B)):
                total += A[k, i] * B[i, j]
            out[k, j] = total


def _forward(activations: tuple[Activation, ...], number: int = 0) -> Callable[[Any, int], None]:
    """Fills in the nets and outputs of the layers from this number on. Each has its own compiled activation."""
    if number == len(activations):
        return lambda layers, count: None
    activate, onward = activator(activations[number]), _forward(activations, number + 1)

    def forward(layers: Any, count: int) -> None:
        layer = layers[number]
        _product(layer.inputs[:count], layer.weights.T, layer.nets[:count])
        for k in range(count):
            activate(layer.nets[k], layer.outputs[k, :-1])
        onward(layers, count)

    return forward


def _backward(hidden: tuple[Activation, ...]) -> Callable[[Any, int], None]:
    """Fills in the signals of these layers, from the last back to the first."""
    if not hidden:
        return lambda layers, count: None
    number, slope, onward = len(hidden) - 1, slope_of(hidden[-1]), _backward(hidden[:-1])

    def backward(layers: Any, count: int) -> None:
        layer, above = layers[number], layers[number + 1]
        _product(above.signals[:count], above.weights, above.back[:count])
        for k in range(count):
            for j in range(len(layer.weights)):
                layer.signals[k, j] = above.back[k, j] * slope(float(layer.nets[k, j]), float(layer.outputs[k, j]))
        onward(layers, count)

    return backward


def _feeder(design: Design) -> Callable[[Any, Array], int | None]:
    forward = _forward((*design.hidden, design.activation))

    def feed(layers: Any, rows: Array) -> int | None:
        """Returns the first row that is not finite, if there is one."""
        for k in range(len(rows)):
            copy_flat(rows[k], layers[0].inputs[k])
            if not power_of(rows[k]) < math.inf:
                return k
        forward(layers, len(rows))
        return None

    return feed


def _move(state: State, optimizer: _Optimizer, rate: float, count: int) -> None:
    theta, ascent, momentum = state.weights, optimizer.ascent, optimizer.momentum
    real, first, second = theta.dtype.type, state.rule_state[0], state.rule_state[-1]
    state.monitor[0]["updates"] += 1
    if optimizer.adam:
        updates = float(state.monitor[0]["updates"])
        trust = math.sqrt(1 - math.pow(_ADAM_MEMORY, updates))
        step, floor = real(rate * trust / (1 - math.pow(momentum, updates))), real(_ADAM_FLOOR * trust)
        share, fresh, memory, tiny = real(1 / count), real(1 - momentum), real(1 - _ADAM_MEMORY), real(1e-17)
        for i in range(len(theta)):
            # `tiny` keeps the moments of an idle weight from fading into subnormal numbers, which are slow.
            g = ascent[i] * share + tiny
            first[i] += fresh * (g - first[i])
            second[i] += memory * (g * g - second[i])
            theta[i] += step * first[i] / (np.sqrt(second[i]) + floor)
    else:
        fading, step = real(momentum), real(rate / count)
        for i in range(len(theta)):
            first[i] = fading * first[i] + step * ascent[i]
            theta[i] += first[i]


def _record_layers(record: Record, outputs: Array | None, k: int, place: int, state: State, layers: Any) -> None:
    """The sample at this place in the batch, with the units of all the layers end to end."""
    if outputs is None:
        return
    values, at = np.empty((3, outputs.shape[1]), outputs.dtype), 0
    for number in range(len(layers)):
        layer = layers[number]
        units = len(layer.weights)
        copy_flat(layer.nets[place], values[0, at:])
        copy_flat(layer.outputs[place, :units], values[1, at:])
        copy_flat(layer.signals[place], values[2, at:])
        at += units
    record_sample(record, k, state, values[0], values[1], values[2])


def _learning_loop(design: Design) -> Callable[..., int | None]:
    limit, share, learn_bias = design.rule.limit, design.rule.share, design.learn_bias
    sample_at = sampler(design, lambda power, steepest: min(limit(power, steepest), 32 / power) / 4 / share)
    feed, backward = _feeder(design), _backward(design.hidden)
    signals = signal_finder(design, whole_unit(design))

    def output_signals(state: State, batch: Batch, k: int, place: int, layers: Any, activity: Activity) -> bool:
        top, monitor, power = layers[len(layers) - 1], state.monitor[0], 0.0
        for number in range(len(layers)):
            power += power_of(layers[number].inputs[place])
        if not power < math.inf:
            return False
        # The automatic rate is for the inputs of all the layers, and the rule sees those of its own.
        whole = sample_at(monitor, Batch(None, batch.d, batch.rate, None, None, batch.options), k, None, power)
        x = top.inputs[place]
        sample = Sample(x[:-1], whole.d, whole.rate, power_of(x), whole.peak, whole.options)
        copy_flat(top.nets[place], activity.net)
        copy_flat(top.outputs[place, :-1], activity.output)
        if not signals(State(top.weights, state.rule_state, state.monitor), sample, activity):
            return False
        for j in range(len(top.weights)):
            top.signals[place, j] = activity.signal[j] * value_at(batch.weight, k, 1.0)
        monitor["error"] += mean_square_error(sample.d, activity.output)
        monitor["step"] += 1
        return True

    def learn(
        state: State, batch: Batch, record: Record, activity: Activity, layers: Any, optimizer: _Optimizer
    ) -> int | None:
        for first in range(0, len(batch.d), len(layers[0].nets)):
            count = min(len(layers[0].nets), len(batch.d) - first)
            stop = feed(layers, batch.X[first : first + count])
            if stop is not None:
                return first + stop
            for place in range(count):
                if not output_signals(state, batch, first + place, place, layers, activity):
                    return first + place
            backward(layers, count)
            for number in range(len(layers)):
                layer = layers[number]
                _product(layer.signals[:count].T, layer.inputs[:count], layer.ascent)
            automatic = state.monitor[0]["rate"] * (1 - optimizer.momentum)
            _move(state, optimizer, float(value_at(batch.rate, first, automatic)), count)
            for layer in layers:
                for j in range(0 if learn_bias else len(layer.weights)):
                    layer.weights[j, -1] = layer.first_bias[j]
            for place in range(count):
                _record_layers(record, record.output, first + place, place, state, layers)
        return None

    return learn


@dataclasses.dataclass(frozen=True)
class Backpropagation(Learner):
    momentum: float
    adam: bool
    sizes: tuple[int, ...] = ()  # the inputs, and then each layer's units

    def matrices(self, flat: Array) -> list[Array]:
        """A view of each layer's part of the last axis."""
        shapes = [(units, inputs + 1) for inputs, units in itertools.pairwise(self.sizes)]
        ends = itertools.pairwise(itertools.accumulate(map(math.prod, shapes), initial=0))
        return [flat[..., a:b].reshape(*flat.shape[:-1], *shape) for (a, b), shape in zip(ends, shapes, strict=True)]

    def recorded_units(self, state: State) -> int:
        return sum(self.sizes[1:])

    def scheduled(self, batch: Batch, step: int) -> Batch:
        if self.adam and self.rate == "auto" and batch.rate is None:
            batch = batch._replace(rate=np.full(len(batch.d), _ADAM_RATE))
        return super().scheduled(batch, step)

    def loop_for(self, state: State, batch: Batch, record: Record) -> Loop:
        theta, count, size = state.weights, len(batch.d), self.batch_size
        if (batch.X.shape, batch.d.shape) != (
            (count, self.sizes[0]),
            (count, self.sizes[-1]),
        ) or batch.learn is not None:
            raise ValueError(f"These samples, with targets of shape {batch.d.shape}, do not fit this model.")
        optimizer = _Optimizer(np.empty_like(theta), self.momentum, self.adam)
        layers = self._layers(theta, optimizer.ascent, min(size, count))
        activity = Activity.blank(self.sizes[-1], 0, theta.dtype)
        batches = max(1, min(2**27 // (len(theta) + 500), 2**20 // self.sizes[0]) // (size + 8))
        return self.loop(_learning_loop, batches * size, activity, layers, optimizer)

    def apply(self, state: State, X: Array) -> tuple[Array, Array]:
        theta, size = state.weights, max(1, min(2**20 // max(self.sizes), 1024))
        layers = self._layers(theta, np.empty_like(theta), min(size, len(X)))
        nets, outputs = np.empty((2, len(X), self.sizes[-1]), theta.dtype)
        for first in range(0, len(X), size):
            rows = for_kernel(X[first : first + size], theta.dtype)
            if (stop := self.call(_feeder, layers, rows)) is not None:
                diagnosis.check_row(X[first + stop], first + stop, theta.dtype)
            nets[first : first + size] = layers[-1].nets[: len(rows)]
            outputs[first : first + size] = layers[-1].outputs[: len(rows), :-1]
        return nets, outputs

    def remedy(self, rate: float, power: float, batch: Batch) -> diagnosis.Remedy:
        # Weights must grow to reach large targets, and the error's curvature grows with their products.
        depth, target = len(self.sizes) - 1, max(1.0, float(np.nanmax(abs(batch.d))))
        curvature = (power + sum(self.sizes[1:])) * target ** (2 - 2 / depth)
        safe = diagnosis.rounded_down((1 - self.momentum) / (2 * curvature))
        advice = "Standardise the inputs and the targets, or use a"
        if not 0 < safe < rate:
            return diagnosis.Remedy(f"its weights ran away at rate {rate:g}. {advice} smaller rate.")
        return diagnosis.Remedy(
            f"rate {rate:g} is too large for data of this size. {advice} rate below {safe:g}.", safe
        )

    def python_seconds(self, state: State, together: int) -> float:
        # NumPy's BLAS is another build than Numba's, so only products that are made without it are sure to agree.
        largest = together * max(matrix.size for matrix in self.matrices(state.weights))
        exact = state.weights.dtype == float and max(self.sizes) < LONGEST_EXACT_SUM and largest < _SMALL_PRODUCT
        return 1e-4 + 3e-6 * state.weights.size if exact else math.inf

    def _layers(self, theta: Array, ascent: Array, rows: int) -> tuple[_Layer, ...]:
        values = [np.ones((rows, size + 1), theta.dtype) for size in self.sizes]
        return tuple(
            _Layer(
                weights=weights,
                ascent=own_ascent,
                first_bias=weights[:, -1].copy(),
                inputs=inputs,
                back=np.empty_like(inputs),
                nets=np.empty((rows, len(weights)), theta.dtype),
                outputs=outputs,
                signals=np.empty((rows, len(weights)), theta.dtype),
            )
            for weights, own_ascent, (inputs, outputs) in zip(
                self.matrices(theta), self.matrices(ascent), itertools.pairwise(values), strict=True
            )
        )
