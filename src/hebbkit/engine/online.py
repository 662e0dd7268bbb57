"""The plain loop, which every rule can run on, and the same with one change for each batch of samples."""

import math
from collections.abc import Callable
from typing import Any

from .._checks import Array
from ..compiler.marks import in_register
from ..rules.activations import Activation
from . import arithmetic
from .arithmetic import add, copy_flat, normalize, residual
from .design import Design
from .monitor import sampler, value_at
from .state import Activity, Batch, Record, State
from .updates import updater


def sample_learner(design: Design) -> Callable[..., bool]:
    power_of = arithmetic.complex_power_of if design.complex else arithmetic.power_of
    error_of = arithmetic.complex_mean_square_error if design.complex else arithmetic.mean_square_error
    sample_at, respond, update = sampler(design), responder(design), updater(design)
    supervised, learn_bias = design.rule.supervised, design.learn_bias

    def learn_sample(state: State, batch: Batch, k: int, activity: Activity, changed: Array) -> bool:
        """net = W x, y = f(net), and then `changed` += η r x. False if anything is not finite, or runs away."""
        W, x, monitor = state.weights, batch.X[k], state.monitor[0]
        power = power_of(x) + (W.shape[1] - len(x) if learn_bias else 0)
        if not power < math.inf:
            return False
        sample = sample_at(monitor, batch, k, x, power)
        respond(W, x, activity.net, activity.output)
        if not value_at(batch.learn, k, True):
            return True
        if supervised:
            monitor["error"] += error_of(sample.d, activity.output)
        else:
            monitor["error"] += residual(W, activity.output, x, activity.direction)
        if not update(state, sample, activity, changed):
            return False
        monitor["step"] += 1
        return True

    return learn_sample


def online_loop(design: Design) -> Callable[..., int | None]:
    learn_sample, normalized = sample_learner(design), design.normalize

    def learn(state: State, batch: Batch, record: Record, activity: Activity) -> int | None:
        """Returns the row at which it had to stop, as every loop does."""
        for k in range(len(batch.d)):
            if not learn_sample(state, batch, k, activity, state.weights):
                return k
            for j in range(len(state.weights) if normalized else 0):
                if activity.signal[j] or activity.decay[j]:
                    normalize(state.weights[j, : batch.X.shape[1]])
            record_sample(record, k, state, activity.net, activity.output, activity.signal)
        return None

    return learn


def single_unit_loop(design: Design) -> Callable[..., int | None]:
    """The plain loop itself. Shown that there is one unit, the compiler drops every loop over the units."""
    learn, targets = online_loop(design), int(design.rule.supervised)

    def learn_alone(state: State, batch: Batch, record: Record, activity: Activity) -> int | None:
        if len(state.weights) != 1 or batch.d.shape[1] != targets:
            raise ValueError("This loop is for one unit.")
        net, output, slope = in_register(activity.net), in_register(activity.net), in_register(activity.net)
        own = Activity(net, output, slope, in_register(activity.net), in_register(activity.net), activity.direction)
        stop = learn(state, batch, record, own)
        activity.net[0] = own.net[0]
        activity.output[0] = own.output[0]
        activity.signal[0] = own.signal[0]
        activity.decay[0] = own.decay[0]
        return stop

    return learn_alone


def minibatch_loop(design: Design) -> Callable[..., int | None]:
    learn_sample, normalized = sample_learner(design), design.normalize
    rescale = design.rule.rescale or (lambda change, rate: change)

    def apply(W: Array, total: Array, count: int, rate: float, inputs: int) -> None:
        moved = False
        for j in range(len(W)):
            for i in range(W.shape[1]):
                total[j, i] /= count
                moved |= total[j, i] != 0
        if moved:
            change = rescale(total, rate)
            if change.shape != W.shape:
                raise ValueError("it must rescale the change to an array of the same shape")
            for j in range(len(W)):
                for i in range(W.shape[1]):
                    add(W[j], i, W.dtype.type(change[j, i]))
            for j in range(len(W)):
                for i in range(W.shape[1]):
                    total[j, i] = 0
                if normalized:
                    normalize(W[j, :inputs])

    def learn(state: State, batch: Batch, record: Record, activity: Activity, total: Array, size: int) -> int | None:
        for k in range(len(batch.d)):
            if not learn_sample(state, batch, k, activity, total):
                return k
            if (k + 1) % size == 0 or k + 1 == len(batch.d):
                apply(state.weights, total, k % size + 1, float(state.monitor[0]["rate"]), batch.X.shape[1])
            record_sample(record, k, state, activity.net, activity.output, activity.signal)
        return None

    return learn


def record_sample(record: Record, k: int, state: State, nets: Array, outputs: Array, signals: Array) -> None:
    _keep(record.net, k, nets)
    _keep(record.output, k, outputs)
    _keep(record.signal, k, signals)
    _keep(record.weights, k, state.weights)
    _keep(record.rule_state, k, state.rule_state)
    _keep_number(record.rate, k, state.monitor[0]["rate"])


def _keep(history: Array | None, k: int, values: Array) -> None:
    if history is not None:
        copy_flat(values, history[k])


def _keep_number(history: Array | None, k: int, value: float) -> None:
    if history is not None:
        history[k] = value


def activator(activation: Activation, number: Any = float) -> Callable[[Array, Array], None]:
    """A function that fills in a layer's outputs from its nets."""
    function = activation.function

    def activate(nets: Array, outputs: Array) -> None:
        for j in range(len(nets)):
            outputs[j] = function(number(nets[j]))

    return function if activation.joint else activate


def responder(design: Design) -> Callable[[Array, Array, Array, Array], None]:
    activate, joint = activator(design.activation, design.number), design.activation.joint
    dots, closeness = arithmetic.complex_dots if design.complex else arithmetic.dots, arithmetic.closeness

    def by_product(W: Array, x: Array, nets: Array, outputs: Array) -> None:
        dots(W, x, nets)
        activate(nets, outputs)

    def by_distance(W: Array, x: Array, nets: Array, outputs: Array) -> None:
        closeness(W, x, nets)
        if joint:  # the nearest unit wins
            activate(nets, outputs)
        for j in range(len(nets)):
            nets[j] = -nets[j]
        if not joint:
            activate(nets, outputs)

    return by_product if design.metric == "dot" else by_distance


def answering_loop(design: Design) -> Callable[..., int | None]:
    respond, power_of = responder(design), arithmetic.complex_power_of if design.complex else arithmetic.power_of

    def answer(W: Array, X: Array, nets: Array, outputs: Array) -> int | None:
        for k in range(len(X)):
            if not power_of(X[k]) < math.inf:
                return k
            respond(W, X[k], nets[k], outputs[k])
        return None

    return answer
