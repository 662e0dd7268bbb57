"""Two fast loops for rules that only add a multiple of x. They share the rule and the monitor with the plain one."""

import math
from collections.abc import Callable
from typing import Any

from .._checks import Array
from ..compiler.marks import reordered
from .arithmetic import add, mean_square_error, mover, net_of, power_of
from .design import Design
from .monitor import divergence_test, is_ordinary, sampler
from .online import activator
from .state import Activity, Batch, Record, State
from .updates import narrow_unit, signal_finder


@reordered
def _catch_up(w: Array, last: Array, gain: float, x: Array) -> tuple[float, float]:
    """Add gain·last to w. Returns the new w·x, as old w·x + gain·(last·x), and x·x."""
    gain = w.dtype.type(gain)
    old = overlap = power = w.dtype.type(0)
    for i in range(len(x)):
        old += w[i] * x[i]
        overlap += last[i] * x[i]
        power += x[i] * x[i]
        w[i] += gain * last[i]
    if len(w) > len(x):
        old += w[len(x)] + gain
        power += w.dtype.type(1)
        w[len(x)] += gain
    return float(old + gain * overlap), float(power)


def lagged_loop(design: Design) -> Callable[..., int | None]:
    """One unit makes each step while it sums the next net, so that the processor works on two samples at once."""
    rule, function, unit_of = design.rule.signal, design.activation.function, narrow_unit(design)
    sample_at, diverges, move = sampler(design), divergence_test(design), mover(design.rule.change, True)

    def learn(state: State, batch: Batch, record: Record, activity: Activity) -> int | None:
        w, X, monitor = state.weights[0], batch.X, state.monitor[0]
        pending_gain = error = 0.0
        for k in range(len(batch.d)):
            net, power = _catch_up(w, X[max(k - 1, 0)], pending_gain, X[k])
            if not power < math.inf:
                return k
            sample = sample_at(monitor, batch, k, None, power)
            u = unit_of(state, sample, 0, net, float(function(net)))
            signal = float(rule(u, *sample.options))
            if not (monitor["first_signal"] and is_ordinary(net, u.d, signal, 0.0, monitor["reference_magnitude"])):
                activity.net[0] = net
                activity.signal[0] = signal
                if diverges(monitor, sample, activity, 0, power):
                    return k
            pending_gain = sample.rate * signal
            error += (u.d - u.y) * (u.d - u.y)
        move(w, w, X[-1], pending_gain, 0.0)
        monitor["error"] += error
        monitor["step"] += len(X)
        return None

    return learn


@reordered
def _sparse_dot(w: Array, x: Array, columns: Array) -> Any:
    total = magnitude = w.dtype.type(0)
    for i in range(len(x)):
        total += w[columns[i]] * x[i]
        magnitude += abs(w[columns[i]] * x[i])
    return net_of(w, len(w) - 1, total, magnitude)


def sparse_loop(design: Design) -> Callable[..., int | None]:
    """Touches only the columns that a sample has. The layer has a bias, and the columns have been checked."""
    sample_at, activate, signals = (
        sampler(design),
        activator(design.activation),
        signal_finder(design, narrow_unit(design)),
    )

    def learn(state: State, batch: Batch, record: Record, activity: Activity) -> int | None:
        W, X, monitor = state.weights, batch.X, state.monitor[0]
        for k in range(len(batch.d)):
            x, columns = X.values[X.starts[k] : X.starts[k + 1]], X.columns[X.starts[k] : X.starts[k + 1]]
            sample = sample_at(monitor, batch, k, None, power_of(x) + 1)
            for j in range(len(W)):
                activity.net[j] = _sparse_dot(W[j], x, columns)
            activate(activity.net, activity.output)
            if not signals(state, sample, activity):
                return k
            for j in range(len(W)):
                gain = sample.rate * activity.signal[j]
                for i in range(len(x) if gain else 0):
                    add(W[j], columns[i], gain * x[i])
                add(W[j], W.shape[1] - 1, gain)
            monitor["error"] += mean_square_error(sample.d, activity.output)
            monitor["step"] += 1
        return None

    return learn
