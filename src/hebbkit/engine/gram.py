"""Wide layers by matrix products. Each sample still meets the weights as the one before left them.

Within a block, net_k = W x_k + Σ_{l<k} (x_l·x_k) η r_l, and then W += Rᵀ X once.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, rounding
from .._threads import in_threads
from ..compiler.marks import reordered
from .arithmetic import mean_square_error, power_of
from .design import Design
from .monitor import sampler
from .online import activator
from .state import Activity, Batch, State
from .updates import narrow_unit, signal_finder

BLOCK = 96  # samples
_PANEL = 256  # the most units that learn together; the split does not depend on the number of threads


class _Block(NamedTuple):
    first: int  # its first row in the batch
    gram: Array  # x_k·x_l, with 1 for a bias
    nets: Array  # (samples, units), by the weights at the block's start
    gains: Array  # η r, to be filled in
    lengths: Array  # a bound on the length of each unit's weights, by which a tie is told; or 0


def pays(samples: int, W: Array, least_units: int = 24) -> bool:
    return samples >= 256 and len(W) >= least_units and W.shape[1] >= 64 and W.dtype.kind == "f"


@reordered
def _corrected_nets(block: _Block, k: int, nets: Array) -> None:
    """Four earlier samples a turn, to spare loads and stores of the nets."""
    g, gains = block.gram[k], block.gains
    for j in range(len(nets)):
        nets[j] = block.nets[k, j]
    for i in range(0, k - 3, 4):
        g0, g1, g2, g3 = g[i], g[i + 1], g[i + 2], g[i + 3]
        r0, r1, r2, r3 = gains[i], gains[i + 1], gains[i + 2], gains[i + 3]
        for j in range(len(nets)):
            nets[j] += g0 * r0[j] + g1 * r1[j] + g2 * r2[j] + g3 * r3[j]
    for i in range(k - k % 4, k):
        overlap, earlier = g[i], gains[i]
        for j in range(len(nets)):
            nets[j] += overlap * earlier[j]


def block_loop(design: Design) -> Callable[..., int | None]:
    sample_at, activate, signals = (
        sampler(design),
        activator(design.activation),
        signal_finder(design, narrow_unit(design)),
    )
    ties = not design.compiled().smooth

    def learn(state: State, batch: Batch, block: _Block, activity: Activity) -> int | None:
        monitor, nets = state.monitor[0], activity.net
        for k in range(len(block.gram)):
            power = float(block.gram[k, k])
            if not power < math.inf:
                return k
            sample = sample_at(monitor, batch, block.first + k, None, power)
            _corrected_nets(block, k, nets)
            for j in range(len(nets) if ties else 0):
                nets[j] = 0 if abs(nets[j]) < rounding(nets) * block.lengths[j] * math.sqrt(power) else nets[j]
            activate(nets, activity.output)
            if not signals(state, sample, activity):
                return k
            for j in range(len(nets)):
                block.gains[k, j] = sample.rate * activity.signal[j]
            for j in range(len(nets) if ties else 0):
                block.lengths[j] += abs(block.gains[k, j]) * math.sqrt(power)
            monitor["error"] += mean_square_error(sample.d, activity.output) * len(nets)
        return None

    return learn


def activating_loop(design: Design) -> Callable[..., int | None]:
    """For nets that a matrix product has found."""
    activate = activator(design.activation)

    def answer(X: Array, nets: Array, outputs: Array) -> int | None:
        for k in range(len(X)):
            if not power_of(X[k]) < math.inf:
                return k
            activate(nets[k], outputs[k])
        return None

    return answer


def learn_by_blocks(learn: Callable[..., Any], state: State, batch: Batch, ties: bool) -> bool:
    """False, with nothing changed, if the loop had to stop."""
    W, X = state.weights, batch.X
    inputs, biased = X.shape[1], W.shape[1] > X.shape[1]
    spans = [slice(first, first + BLOCK) for first in range(0, len(X), BLOCK)]
    count = -(-len(W) // _PANEL)
    panels = [slice(len(W) * k // count, len(W) * (k + 1) // count) for k in range(count)]
    result = np.empty_like(W)

    @np.errstate(all="ignore")
    def gram_of(span: slice) -> Array:
        return X[span] @ X[span].T + W.dtype.type(biased)

    @np.errstate(all="ignore")
    def learn_panel(units: slice) -> Array | None:
        weights, bias = W[units, :inputs].T.copy(), W[units, inputs:].sum(axis=1)
        own = state._replace(monitor=state.monitor.copy())
        own.monitor["error"] = 0
        rows, activity = batch._replace(d=batch.d[:, units].copy()), Activity.blank(len(bias), 0, W.dtype)
        gains, change, lengths = np.empty((BLOCK, len(bias)), W.dtype), np.empty_like(weights), np.zeros_like(bias)
        for span, gram in zip(spans, grams, strict=True):
            nets = X[span] @ weights
            if biased:
                nets += bias
            if ties:
                lengths = np.sqrt(np.einsum("ij,ij->j", weights, weights) + bias**2)
            if learn(own, rows, _Block(span.start, gram, nets, gains, lengths), activity) is not None:
                return None
            weights += np.matmul(X[span].T, gains[: len(gram)], out=change)
            if biased:
                bias += gains[: len(gram)].sum(axis=0)
        result[units, :inputs] = weights.T
        result[units, inputs:] = bias[:, None]
        return own.monitor

    grams = in_threads(gram_of, spans, None)
    monitors = [monitor for monitor in in_threads(learn_panel, panels, None) if monitor is not None]
    if len(monitors) < len(panels) or not np.isfinite(result).all():
        return False
    merged = max(monitors, key=lambda monitor: monitor["reference_magnitude"][0])
    merged["error"] = state.monitor["error"] + sum(monitor["error"] for monitor in monitors) / len(W)
    merged["step"] += len(X)
    W[:], state.monitor[:] = result, merged
    return True
