"""One sample's update: the rule is shown the units, and its answer changes the weights."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._checks import Array
from ..compiler.functions import is_ours
from ..compiler.marks import in_numpy
from ..rules.activations import slope_of
from ..rules.base import amari
from ..rules.units import Unit, Units
from .arithmetic import add, add_in_numpy, mover
from .design import Design
from .monitor import Sample, divergence_test, is_ordinary
from .state import Activity, State


def updater(design: Design) -> Callable[[State, Sample, Activity, Array], bool]:
    """A function that adds one sample's change to `changed`, or returns False if the run has to stop."""
    if design.rule.sees is Units:
        return _layer_updater(design)
    if design.rule.steer or design.complex:
        return _steered_updater(design)
    signals, change_weights = signal_finder(design, whole_unit(design)), _weight_changer(design)

    def update(state: State, sample: Sample, activity: Activity, changed: Array) -> bool:
        if not signals(state, sample, activity):
            return False
        change_weights(changed, state.weights, sample, activity)
        return True

    return update


def whole_unit(design: Design) -> Callable[..., Unit]:
    number, slope, supervised = design.number, slope_of(design.activation), design.rule.supervised

    def unit_of(state: State, sample: Sample, j: int, net: Any, y: Any) -> Unit:
        x, w, d = sample.x, state.weights[j], number(sample.d[j] if supervised else 0)
        bias = number(w[len(x)] if len(w) > len(x) else 0)
        steepness = float(slope(net, y))
        return Unit(
            net, y, d, steepness, sample.rate, sample.power, sample.peak, x, w[: len(x)], bias, j, state.rule_state
        )

    return unit_of


def narrow_unit(design: Design) -> Callable[..., Unit]:
    """For the fast loops, which have no x, w or bias to show. A rule that needs them cannot be compiled with this."""
    slope = slope_of(design.activation)
    absent: Any = None

    def unit_of(state: State, sample: Sample, j: int, net: float, y: float) -> Unit:
        d, steepness = float(sample.d[j]), float(slope(net, y))
        return Unit(
            net, y, d, steepness, sample.rate, sample.power, sample.peak, absent, absent, absent, j, state.rule_state
        )

    return unit_of


def pair_of(number: Any) -> Callable[[Any], tuple[Any, float]]:
    def as_pair(result: Any) -> tuple[Any, float]:
        if isinstance(result, tuple):
            signal, decay = result
            return number(signal), float(decay)
        return number(result), 0.0

    return as_pair


def signal_finder(design: Design, unit_of: Callable[..., Unit]) -> Callable[[State, Sample, Activity], bool]:
    number, rule, as_pair, diverges = design.number, design.rule.signal, pair_of(design.number), divergence_test(design)

    def signals(state: State, sample: Sample, activity: Activity) -> bool:
        """Fill in each unit's signal and decay."""
        monitor = state.monitor[0]
        reference, ordinary = float(monitor["reference_magnitude"]), bool(monitor["first_signal"])
        for j in range(len(activity.net)):
            u = unit_of(state, sample, j, number(activity.net[j]), number(activity.output[j]))
            signal, decay = as_pair(rule(u, *sample.options))
            activity.signal[j] = signal
            activity.decay[j] = decay
            ordinary &= is_ordinary(u.net, u.d, signal, decay, reference)
        for j in range(0 if ordinary else len(activity.net)):
            if diverges(monitor, sample, activity, j, sample.power):
                return False
        return True

    return signals


def _weight_changer(design: Design) -> Callable[[Array, Array, Sample, Activity], None]:
    change: Any = design.rule.change
    learn_bias = design.learn_bias
    move = mover(change, learn_bias)

    def change_weights(changed: Array, W: Array, sample: Sample, activity: Activity) -> None:
        for j in range(len(W)):
            if activity.signal[j] or activity.decay[j]:
                move(changed[j], W[j], sample.x, sample.rate * activity.signal[j], activity.decay[j].real)

    def change_all_at_once(changed: Array, W: Array, sample: Sample, activity: Activity) -> None:
        decaying = np.count_nonzero(activity.decay)
        if not (decaying or np.count_nonzero(activity.signal)):
            return
        activity.direction[: len(sample.x)] = sample.x
        gains, decays = (sample.rate * activity.signal)[:, None], activity.decay[:, None]
        v = activity.direction
        steps = gains * v if change is amari else change(gains, decays, v, W)
        if change is amari and decaying:
            steps -= decays * W
        if not learn_bias:
            steps[:, len(sample.x) :] = 0
        add_in_numpy(changed, steps)

    return in_numpy(change_all_at_once)(change_weights) if is_ours(change) else change_weights


def _steered_updater(design: Design) -> Callable[[State, Sample, Activity, Array], bool]:
    """Units learn in turn, each along a direction that the rule may bend. Complex ones start from x's conjugate."""
    number, rule, as_pair, diverges = design.number, design.rule.signal, pair_of(design.number), divergence_test(design)
    unit_of, move, learn_bias = whole_unit(design), mover(design.rule.change, design.learn_bias), design.learn_bias
    steer, steered = design.rule.steer, design.rule.steer is not None

    def update(state: State, sample: Sample, activity: Activity, changed: Array) -> bool:
        x, monitor = sample.x, state.monitor[0]
        v = activity.direction if learn_bias else activity.direction[: len(x)]
        for i in range(len(x)):
            v[i] = x[i].conjugate()
        if len(v) > len(x):
            v[len(x)] = 1
        for j in range(len(changed)):
            u = unit_of(state, sample, j, number(activity.net[j]), number(activity.output[j]))
            if steered:
                steer(u, v, *sample.options)  # type: ignore[misc]
            signal, decay = as_pair(rule(u, *sample.options))
            activity.signal[j] = signal
            activity.decay[j] = decay
            if not (monitor["first_signal"] and is_ordinary(u.net, u.d, signal, decay, monitor["reference_magnitude"])):
                reach = number(0)
                for i in range(len(v)):
                    reach += v[i] * (x[i] if i < len(x) else 1)
                if diverges(monitor, sample, activity, j, reach):
                    return False
            if signal or decay:
                move(changed[j], state.weights[j], v, sample.rate * signal, decay)
        return True

    return update


def _layer_updater(design: Design) -> Callable[[State, Sample, Activity, Array], bool]:
    rule, slope, diverges = design.rule.signal, slope_of(design.activation), divergence_test(design)
    change_weights, learn_bias = _weight_changer(design), design.learn_bias

    def apply_signals(signal: Any, decay: Any, W: Array, sample: Sample, activity: Activity, changed: Array) -> None:
        _spread(signal, activity.signal)
        _spread(decay, activity.decay)
        change_weights(changed, W, sample, activity)

    def apply(result: Any, W: Array, sample: Sample, activity: Activity, changed: Array) -> None:
        if isinstance(result, tuple):
            signal, decay = result
            apply_signals(signal, decay, W, sample, activity, changed)
        elif result.ndim == 1:
            apply_signals(result, 0.0, W, sample, activity, changed)
        elif result.shape != W.shape:
            raise ValueError("it must return a matrix of the shape of u.w")
        else:
            for j in range(len(W)):
                # The nearest thing to a signal: how far the unit's row of the matrix goes along x.
                along = 0.0
                for i in range(W.shape[1] if learn_bias else len(sample.x)):
                    add(changed[j], i, W.dtype.type(sample.rate * result[j, i]))
                    along += result[j, i] * activity.direction[i]
                activity.signal[j] = along / sample.power if sample.power else along

    def update(state: State, sample: Sample, activity: Activity, changed: Array) -> bool:
        W, monitor = state.weights, state.monitor[0]
        for i in range(len(sample.x)):
            activity.direction[i] = sample.x[i]
        for j in range(len(W)):
            activity.slope[j] = slope(float(activity.net[j]), float(activity.output[j]))
        u = Units(
            net=activity.net,
            y=activity.output,
            d=sample.d,
            slope=activity.slope,
            rate=sample.rate,
            power=sample.power,
            step=monitor["step"],
            x=activity.direction,
            w=W,
            state=state.rule_state,
        )
        apply(rule(u, *sample.options), W, sample, activity, changed)
        for j in range(len(W)):  # noqa: SIM110 - Numba has no `all`
            if diverges(monitor, sample, activity, j, sample.power):
                return False
        return True

    return update


def _spread(values: Any, target: Array) -> None:
    """One number for all the units, or one each."""
    if isinstance(values, (int, float, np.float32)):
        for j in range(len(target)):
            target[j] = values
    elif len(values) != len(target):
        raise ValueError("it must return one number for each unit")
    else:
        for j in range(len(target)):
            target[j] = values[j]
