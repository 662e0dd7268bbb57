"""The Kalman filter of the weights, sample by sample: g = P x, s = x·g + r, Δw = g e / s, P ← P − g gᵀ / s.

r is the recent squared error, so that a sample counts for less while the wanted signal is loud. Kalman, 1960.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.marks import summed
from . import supervisor as watch
from .supervisor import TINY, Supervisor

_FIRST = 8  # samples, from which the levels are first judged
_PRIOR = 16.0  # times the variance at which the weights would explain the target
_TICK = 32  # samples between two looks at the trends
_NOISE_MEMORY = 16  # samples
TREND_MEMORIES = (16.0, 512.0)  # ticks: one for a sudden change, and one for a drift

TREND = np.dtype(
    [
        ("product", "f8"),  # sums over this tick: of the errors times the move's outputs,
        ("outputs", "f8"),  # of the squares of either,
        ("errors", "f8"),
        ("inputs", "f8"),  # and of the inputs' squares times their prior
        ("agreement", "f8"),  # running sums over ticks: of the correlation, and of its square
        ("spread", "f8"),
        ("explained", "f8"),
        ("power", "f8"),
        ("ticks", "f8"),
    ]
)

_dot = summed(lambda a, b: (a * b,))
_sum = summed(lambda a: (a,))


class Arrays(NamedTuple):
    """The last input is a constant 1. Its weight follows the target's baseline, and is no part of the output."""

    weights: Array  # flat: each signal's, newest sample first
    line: Array  # (signals, taps): the centred samples
    inputs: Array  # the same, flat, and the 1
    covariance: Array
    noise: Array  # the recent squared error, and r
    gain: Array
    earlier: Array  # for each trend, a running mean of the weights
    moves: Array  # and how far they were from it at the last tick
    trends: Array
    supervisor: Supervisor


def predict(arrays: Arrays, x: Array) -> float:
    """Move one sample of each signal into the line. Returns the prediction from the centred signals."""
    line = arrays.line
    for s in range(len(line)):
        for j in range(line.shape[1] - 1, 0, -1):
            line[s, j] = line[s, j - 1]
        line[s, 0] = x[s] - arrays.supervisor.signals[s]["centre"]
    return float(_dot(arrays.inputs[: line.size], arrays.weights)[0])


def learn(arrays: Arrays, prediction: float, d: Array) -> None:
    """`d` holds the one target."""
    supervisor, taps = arrays.supervisor, arrays.line.shape[1]
    watch.weigh(supervisor, prediction, d[0])
    watch.observe(supervisor, arrays.line, 0, d)
    watch.review(supervisor)
    if supervisor.target[0]["count"] < _FIRST:
        return
    if arrays.noise[0]:
        error = d[0] - prediction - arrays.weights[-1]
        _update(arrays, error)
        _follow_trends(arrays, error)
    for s in range(len(arrays.line)):
        if watch.is_due(supervisor, s, 8 * taps):
            _restart(arrays, s)
        supervisor.signals[s]["gain"] = _sum(arrays.weights[s * taps : (s + 1) * taps])[0]
    watch.set_level(supervisor)


def _update(arrays: Arrays, error: float) -> None:
    x, P, g, reach = arrays.inputs, arrays.covariance, arrays.gain, 0.0
    for i in range(len(x)):
        g[i] = _dot(x, P[i])[0]
        reach += P[i, i] * x[i] * x[i]
    recent = arrays.noise[0] = arrays.noise[0] + (error * error + TINY - arrays.noise[0]) / _NOISE_MEMORY
    # r moves only when it must, so that under a steady wanted signal all samples count alike, as in least squares.
    arrays.noise[1] = min(max(arrays.noise[1], recent / 2), recent * 2)
    # Rounding must not take P below 0: no sample is trusted past twelve digits, and the diagonal is loaded in the 15th.
    noise = max(arrays.noise[1], 1e-12 * reach)
    scale = 1 / math.sqrt(max(_dot(x, g)[0], 0.0) + noise)
    for i in range(len(x)):
        g[i] *= scale
        arrays.weights[i] += g[i] * scale * error
    for i in range(len(x)):
        row, factor = P[i], g[i]
        for j in range(len(x)):
            row[j] -= factor * g[j]
    for i in range(len(x)):
        P[i, i] = P[i, i] * (1 + 4e-15) + TINY
    P[-1, -1] += 1e-5 * noise  # the baseline may wander


def _follow_trends(arrays: Arrays, error: float) -> None:
    """A Kalman filter's errors are uncorrelated with all that went before.

    If they keep following the way that its weights have lately moved, it is too sure of them.
    """
    signals, line, inputs = arrays.supervisor.signals, arrays.line, 0.0
    for s in range(len(line)):
        inputs += signals[s]["prior"] * _dot(line[s], line[s])[0]
    for k in range(len(arrays.trends)):
        trend, output = arrays.trends[k], _dot(arrays.inputs[: line.size], arrays.moves[k])[0]
        trend["product"] += error * output
        trend["outputs"] += output * output
        trend["errors"] += error * error
        trend["inputs"] += inputs
        if not arrays.supervisor.target[0]["count"] % _TICK:
            lag = _lag(trend, 1 - 1 / (3 * TREND_MEMORIES[k]))
            for i in range(line.size):
                arrays.covariance[i, i] += lag * signals[i // line.shape[1]]["prior"]
                arrays.moves[k, i] = arrays.weights[i] - arrays.earlier[k, i]
                arrays.earlier[k, i] += arrays.moves[k, i] / min(TREND_MEMORIES[k], trend["ticks"] / 4 + 1)


def _lag(trend: Any, kept: float) -> float:
    """End a tick. Returns what to add to the weights' variances, as a share of their prior."""
    correlation = trend["product"] / (math.sqrt(trend["outputs"]) * math.sqrt(trend["errors"]) + TINY)
    trend["agreement"] = kept * trend["agreement"] + correlation + TINY
    trend["spread"] = kept * kept * trend["spread"] + correlation * correlation + TINY
    trend["explained"] = kept * trend["explained"] + correlation * trend["errors"] + TINY
    trend["power"] = kept * trend["power"] + trend["inputs"] + TINY
    trend["ticks"] = kept * trend["ticks"] + 1
    trend["product"] = trend["outputs"] = trend["errors"] = trend["inputs"] = 0
    if trend["agreement"] <= 4 * math.sqrt(trend["spread"]):  # deviations
        return 0.0
    lag = 4 * trend["agreement"] / trend["ticks"] * max(trend["explained"], 0.0) / trend["power"]
    _forget(trend)
    return lag


def _forget(trend: Any) -> None:
    trend["agreement"] = trend["spread"] = trend["explained"] = trend["power"] = trend["ticks"] = 0


def _restart(arrays: Arrays, s: int) -> None:
    supervisor, P, taps = arrays.supervisor, arrays.covariance, arrays.line.shape[1]
    target, shift = supervisor.target[0], watch.restart(supervisor, s)
    for j in range(taps):
        i = s * taps + j
        # What came before the first sample is unknown, and most likely near the centre.
        arrays.line[s, j] -= shift if j < target["count"] else 0.0
        if not watch.is_used(supervisor):
            arrays.weights[i] = 0
        for other in range(len(P)):
            P[i, other] = P[other, i] = 0
        P[i, i] = _PRIOR * supervisor.signals[s]["prior"] / taps
    for trend in arrays.trends:
        _forget(trend)
    arrays.noise[0] = arrays.noise[1] = target["variance"]
    arrays.weights[-1] = target["mean"]
    P[-1, -1] += _PRIOR * target["variance"]


def adapt(arrays: Arrays, X: Array, d: Array, learning: bool, out: Array) -> None:
    for k in range(len(X)):
        prediction = predict(arrays, X[k])
        out[k] = watch.output(arrays.supervisor, prediction, learning)
        if learning:
            learn(arrays, prediction, d[k : k + 1])
