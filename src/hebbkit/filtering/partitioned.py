"""The Kalman filter of the weights in the frequency domain, with one variance P for each bin of each partition.

After each block, G = P / (Σ P |X|² + 2R), W += G X̄ E and P ← (1 − c G |X|²) P + Q (Enzner and Vary, 2006). A quick NLMS
shadow of what is left shows when P has become too small. The first partition is applied in the time domain, so that no
output waits for its block to end.
"""

import math
from typing import NamedTuple

import numpy as np

from .._checks import Array
from ..compiler import lanes
from ..compiler.marks import summed
from . import supervisor as watch
from .fourier import (
    LANES,
    Complex,
    add_product,
    load,
    minus,
    plus,
    power,
    scaled,
    store,
    times,
    times_conjugate,
    transform,
    transform_back,
    twiddles,
)
from .supervisor import TINY, Supervisor

OUTPUTS = 32  # of the first partition, that are found side by side
_PRIOR = 48.0  # times the variance at which the weights would explain the target
_DECAY = 0.06  # of that prior from the first tap to the last, since responses die away
_SMOOTHING = 0.65  # of R, and of the coherence
_LEARNED_SHARE = 0.24  # c, which would be ½ if bins and partitions were independent
_LEAKAGE = 0.3  # of the mean Σ P |X|², which the window spreads into every bin
_COHERENT = 0.9  # the most by which a held tone lessens c
_SURPRISE, _HASTE = 600.0, 3.0  # where Σ P |X|² is far over so many times R, c grows by so many times itself
_DRIFT = 4e-6  # Q is this much of |W|², and c times the square of the step
_SHADOW_MARGIN = 0.1  # by which the log of its error must be lower to count
_SHADOW_WINS, _SHADOW_LOSES = 4.0, -3.0  # sums of such logs, each within ±½

_sum = summed(lambda a: (a,))
_dot = summed(lambda a, b: (a * b,))

COUNTERS = np.dtype(
    [
        ("samples", "f8"),
        ("learned", "f8"),  # samples since the last that was not
        ("baseline", "f8"),  # of the errors
        ("lead", "f8"),  # of the shadow
        ("deficit", "f8"),
        ("shadow_error", "f8"),  # its recent squared error, and the inputs' power by their prior
        ("shadow_power", "f8"),
    ]
)


class Buffers(NamedTuple):
    """Room for a spectrum each, or for a number in each bin. They are not saved."""

    envelope: Array  # each partition's share of the prior
    factors: Array  # of the transform
    stages: Array
    samples: Array
    total: Array
    error: Array  # E
    shadow_error: Array
    inverse: Array  # 1 / (Σ P |X|² + 2R)
    shadow_inverse: Array
    whitened: Array
    share: Array  # c


class Arrays(NamedTuple):
    """Spectra are as `fourier` has them. Most arrays start with the axes (signals, partitions)."""

    weights: Array  # (signals, taps), as of each partition's last constraint
    gains: Array  # the sum of each partition's
    spectra: Array  # W
    variances: Array  # P
    shadow: Array  # what it adds to W
    history: Array  # X, in a ring
    line: Array  # for each signal, the centred samples of this block, with a block of zeros on either side
    latest: Array  # for each signal, the spectrum of the last block followed by zeros
    targets: Array  # of this block
    errors: Array  # of this block, after as many zeros
    tail: Array  # in its second half, the earlier blocks' share of this block's predictions
    noise: Array  # R
    products: Array  # the running sum of X times the conjugate of the X before
    powers: Array  # and of their mean power
    counters: Array  # one of COUNTERS
    supervisor: Supervisor
    buffers: Buffers


def buffers_for(block: int, partitions: int) -> Buffers:
    envelope = np.array([math.pow(_DECAY, p / partitions) / partitions for p in range(partitions)])
    spectra, bins = lanes.aligned_zeros((6, 2 * block), float), lanes.aligned_zeros((4, block), float)
    return Buffers(envelope, twiddles(block), spectra[:2], *spectra[2:], *bins)


def adapt(arrays: Arrays, X: Array, d: Array, learning: bool, out: Array) -> None:
    supervisor, counters, block, done = arrays.supervisor, arrays.counters[0], len(arrays.targets), 0
    if counters["learned"] and not learning:
        counters["learned"] = 0
        _constrain(arrays, 0, arrays.spectra.shape[1])
    while done < len(X):
        first, predictions = int(counters["samples"]) % block, arrays.buffers.samples
        count = min(block - first, len(X) - done)
        for s in range(len(arrays.line)):
            centre, line = supervisor.signals[s]["centre"], arrays.line[s, block + first :]
            for k in range(count):
                line[k] = X[done + k, s] - centre
        _predict(arrays.weights, arrays.line, arrays.tail, first, first + count, predictions)
        for k in range(count):
            out[done + k] = watch.output(supervisor, predictions[first + k], learning)
            if learning:
                watch.weigh(supervisor, predictions[first + k], d[done + k])
                arrays.targets[first + k] = d[done + k]
                arrays.errors[block + first + k] = d[done + k] - predictions[first + k]
        counters["samples"] += count
        counters["learned"] += count * learning
        done += count
        if first + count == block:
            _end_block(arrays)


def _predict(weights: Array, lines: Array, tail: Array, first: int, last: int, out: Array) -> None:
    block = len(tail) // 2
    for start in range(first - first % OUTPUTS, last, OUTPUTS):
        total = lanes.load(tail, block + start, OUTPUTS)
        for s in range(len(lines)):
            for j in range(min(start + OUTPUTS, weights.shape[1])):
                total = total + lanes.load(lines[s], block + start - j, OUTPUTS) * weights[s, j]
        lanes.store(out, start, total)


def _end_block(arrays: Arrays) -> None:
    supervisor, buffers, block = arrays.supervisor, arrays.buffers, len(arrays.targets)
    blocks, partitions = int(arrays.counters[0]["samples"]) // block, arrays.spectra.shape[1]
    learning, restarted = arrays.counters[0]["learned"] >= block, False
    if learning:
        watch.observe(supervisor, arrays.line, block, arrays.targets)
        watch.review(supervisor)
        for s in range(len(arrays.line)):
            if watch.is_due(supervisor, s, 8 * arrays.weights.shape[1]):
                _restart(arrays, s)
                restarted = True  # the errors were those of other weights
    for s in range(len(arrays.line)):
        transform(arrays.line[s, block:], buffers.samples, buffers.factors, buffers.stages)
        for k in range(0, block, LANES):
            new = load(buffers.samples, k)
            store(arrays.history[s, blocks % partitions], k, _window(load(arrays.latest[s], k), new))
            store(arrays.latest[s], k, new)
    if learning and not restarted:
        _learn(arrays, blocks)
        for s in range(len(arrays.line)):
            _follow_offset(arrays, s)
    # Constraining every partition would take most of the time, so the later ones take turns.
    _constrain(arrays, 1 + blocks % (partitions - 1) if learning else partitions, 1 if learning else 0)


def _constrain(arrays: Arrays, turn: int, leading: int) -> None:
    """Cut the responses of the leading partitions and of one more to their own taps; then prepare the next outputs."""
    buffers, block, partitions = arrays.buffers, len(arrays.targets), arrays.spectra.shape[1]
    blocks = int(arrays.counters[0]["samples"]) // block
    _fill(buffers.total, 0.0)
    for s in range(len(arrays.spectra)):
        for p in range(partitions):
            if p < leading or p == turn:
                weights = arrays.weights[s, p * block : (p + 1) * block]
                transform_back(arrays.spectra[s, p], buffers.samples, buffers.factors, buffers.stages)
                for k in range(len(weights)):
                    weights[k] = buffers.samples[k] = buffers.samples[k] * (1 / block)
                arrays.gains[s, p] = _sum(weights)[0]
                _fill(buffers.samples[len(weights) :], 0.0)
                transform(buffers.samples, arrays.spectra[s, p], buffers.factors, buffers.stages)
            window = arrays.history[s, (blocks - p + 1) % partitions] if p else arrays.latest[s]
            add_product(window, arrays.spectra[s, p], buffers.total)
        arrays.supervisor.signals[s]["gain"] = _sum(arrays.gains[s])[0]
    for k in range(2 * block):
        buffers.total[k] *= 1 / block
    transform_back(buffers.total, arrays.tail, buffers.factors, buffers.stages)
    watch.set_level(arrays.supervisor)


def _prior(arrays: Arrays, s: int, p: int) -> float:
    return arrays.supervisor.signals[s]["prior"] * arrays.buffers.envelope[p]


def _restart(arrays: Arrays, s: int) -> None:
    supervisor, block, partitions = arrays.supervisor, len(arrays.targets), arrays.spectra.shape[1]
    shift = watch.restart(supervisor, s)
    arrays.counters[0]["baseline"] = supervisor.target[0]["mean"]
    if shift:  # what came before this block is taken to be at the new centre
        _fill(arrays.latest[s], 0.0)
        for k in range(block):
            arrays.line[s, block + k] -= shift
    for p in range(partitions):
        _fill(arrays.variances[s, p], _PRIOR * _prior(arrays, s, p))
        _fill(arrays.shadow[s, p], 0.0)
        if shift:
            _fill(arrays.history[s, p], 0.0)
        if not watch.is_used(supervisor):
            arrays.gains[s, p] = 0
            _fill(arrays.spectra[s, p], 0.0)
            _fill(arrays.weights[s, p * block : (p + 1) * block], 0.0)


def _follow_offset(arrays: Arrays, s: int) -> None:
    """An offset leaks into every bin. If the signal's centre moves, make it as if it had always been there."""
    buffers, block = arrays.buffers, len(arrays.targets)
    # The mean of a few blocks says little, and a false centre would be an offset itself.
    shift = watch.recentre(arrays.supervisor, s, 0.02 + 4 * block / max(arrays.supervisor.target[0]["count"], 1))
    if not shift:
        return
    arrays.counters[0]["baseline"] += shift * arrays.supervisor.signals[s]["gain"]
    _fill(buffers.samples[:block], shift)
    _fill(buffers.samples[block:], 0.0)
    transform(buffers.samples, buffers.total, buffers.factors, buffers.stages)
    for k in range(0, block, LANES):
        half = load(buffers.total, k)
        store(arrays.latest[s], k, minus(load(arrays.latest[s], k), half))
        for p in range(arrays.history.shape[1]):
            store(arrays.history[s, p], k, minus(load(arrays.history[s, p], k), _window(half, half)))


def _window(first: Complex, second: Complex) -> Complex:
    """From the spectra of two blocks, each followed by zeros. A move to the second half multiplies a spectrum by i."""
    return Complex(first.re - second.im, first.im + second.re)


def _learn(arrays: Arrays, blocks: int) -> None:
    buffers, (signals, partitions) = arrays.buffers, arrays.spectra.shape[:2]
    _fill(buffers.total, 0.0)
    _fill(buffers.inverse, 0.0)
    _fill(buffers.shadow_inverse, 0.0)
    for s in range(signals):
        for p in range(partitions):
            X = arrays.history[s, (blocks - p) % partitions]
            _add_partition(X, arrays.variances[s, p], arrays.shadow[s, p], _prior(arrays, s, p), buffers)
    _transform_errors(arrays.errors, arrays.counters, buffers)
    _follow_coherence(arrays.history, blocks, arrays.products, arrays.powers, buffers.share)
    lag, afresh = _judge_shadow(arrays.noise, arrays.counters, buffers)
    for s in range(signals):
        for p in range(partitions):
            W, P, shadow = arrays.spectra[s, p], arrays.variances[s, p], arrays.shadow[s, p]
            prior = _prior(arrays, s, p)
            if lag:
                for k in range(len(P)):
                    W[k], W[len(P) + k] = W[k] + shadow[k], W[len(P) + k] + shadow[len(P) + k]
                    P[k] = max(P[k], lag * prior)
            if afresh:
                _fill(shadow, 0.0)
            _correct(arrays.history[s, (blocks - p) % partitions], W, P, shadow, prior, buffers)


def _add_partition(X: Array, P: Array, shadow: Array, prior: float, buffers: Buffers) -> None:
    """To the shadow's output, and to the two denominators."""
    for k in range(0, len(P), LANES):
        x = load(X, k)
        inputs = power(x)
        store(buffers.total, k, plus(load(buffers.total, k), times(x, load(shadow, k))))
        lanes.store(buffers.inverse, k, lanes.load(buffers.inverse, k, LANES) + inputs * lanes.load(P, k, LANES))
        lanes.store(buffers.shadow_inverse, k, lanes.load(buffers.shadow_inverse, k, LANES) + inputs * prior)


def _transform_errors(errors: Array, counters: Array, buffers: Buffers) -> None:
    """Less their baseline, which is the supervisor's matter. The shadow's output is in `total`."""
    block = len(errors) // 2
    counters[0]["baseline"] += (_sum(errors[block:])[0] / block - counters[0]["baseline"]) / 10
    baseline, samples = counters[0]["baseline"], buffers.samples
    transform_back(buffers.total, samples, buffers.factors, buffers.stages)
    for k in range(block):
        errors[block + k] -= baseline
        samples[k], samples[block + k] = 0.0, errors[block + k] - samples[block + k] * (1 / block)
    transform(errors, buffers.error, buffers.factors, buffers.stages)
    transform(samples, buffers.shadow_error, buffers.factors, buffers.stages)


def _follow_coherence(history: Array, blocks: int, products: Array, powers: Array, share: Array) -> None:
    """A held tone shows every partition the same X, block after block, and so teaches less than P would assume."""
    block, partitions = len(share), history.shape[1]
    for k in range(0, block, LANES):
        product = scaled(load(products, k), _SMOOTHING)
        both = lanes.load(powers, k, LANES) * _SMOOTHING + TINY
        for s in range(len(history)):
            now, before = load(history[s, blocks % partitions], k), load(history[s, (blocks - 1) % partitions], k)
            product, both = plus(product, times_conjugate(now, before)), both + (power(now) + power(before)) * 0.5
        store(products, k, Complex(product.re + TINY / 10, product.im + TINY / 10))
        lanes.store(powers, k, both)
        lanes.store(
            share, k, (power(Complex(product.re / both, product.im / both)) * _COHERENT - 1.0) * -_LEARNED_SHARE
        )


def _judge_shadow(noise: Array, counters: Array, buffers: Buffers) -> tuple[float, bool]:
    """Finish the denominators, and compare the two errors.

    Returns the least that P should be, as a share of its prior, if the shadow has won; and whether it starts afresh.
    """
    state, E, shadow_E, block = counters[0], buffers.error, buffers.shadow_error, len(noise)
    leakage, floor = _LEAKAGE * _sum(buffers.inverse)[0] / block, 0.01 * _sum(buffers.shadow_inverse)[0] / block
    powers = buffers.samples[:block]
    for k in range(0, block, LANES):
        R = lanes.load(noise, k, LANES) * _SMOOTHING + (power(load(E, k)) + TINY) * (1 - _SMOOTHING)
        one, inputs = lanes.repeated(1.0, LANES), lanes.load(buffers.shadow_inverse, k, LANES)
        lanes.store(noise, k, R)
        lanes.store(powers, k, inputs)
        expected = lanes.load(buffers.inverse, k, LANES)
        lanes.store(buffers.inverse, k, one / (expected + R * 2.0 + leakage))
        # Where the errors are far smaller than P would have them, P falls sooner.
        haste = expected / (expected + R * _SURPRISE) * _HASTE + 1.0
        lanes.store(buffers.share, k, lanes.load(buffers.share, k, LANES) * haste)
        lanes.store(buffers.shadow_inverse, k, one / (inputs + R * 0.1 + floor))
    ours, shadows = _whitened_power(E, buffers), _whitened_power(shadow_E, buffers)
    gain = min(max(math.log(ours / shadows), -0.5), 0.5)
    state["lead"], state["deficit"] = max(state["lead"] + gain - _SHADOW_MARGIN, 0.0), min(state["deficit"] + gain, 0.0)
    state["shadow_error"] = 0.8 * state["shadow_error"] + shadows
    state["shadow_power"] = 0.8 * state["shadow_power"] + _dot(powers, buffers.shadow_inverse)[0] + TINY
    wins = state["lead"] > _SHADOW_WINS * math.sqrt(256 / block)  # a short block wins by chance more often
    if not wins and state["deficit"] > _SHADOW_LOSES:
        return 0.0, False
    state["lead"] = state["deficit"] = 0
    for k in range(2 * block):
        E[k] = shadow_E[k] = shadow_E[k] if wins else E[k]
    return 4 * state["shadow_error"] / state["shadow_power"] * wins, True


def _whitened_power(E: Array, buffers: Buffers) -> float:
    block = len(buffers.whitened)
    for k in range(0, block, LANES):
        lanes.store(buffers.whitened, k, power(load(E, k)))
    return float(_dot(buffers.whitened, buffers.shadow_inverse)[0]) + TINY


def _correct(X: Array, W: Array, P: Array, shadow: Array, prior: float, buffers: Buffers) -> None:
    for k in range(0, len(P), LANES):
        x, variance = load(X, k), lanes.load(P, k, LANES)
        gain, quick = (
            variance * lanes.load(buffers.inverse, k, LANES),
            lanes.load(buffers.shadow_inverse, k, LANES) * prior,
        )
        step = scaled(times_conjugate(load(buffers.error, k), x), gain)
        weights = plus(load(W, k), step)
        store(W, k, weights)
        store(
            shadow,
            k,
            plus(minus(load(shadow, k), step), scaled(times_conjugate(load(buffers.shadow_error, k), x), quick)),
        )
        learned = (variance * gain * power(x) - power(step)) * lanes.load(buffers.share, k, LANES)
        lanes.store(P, k, variance - learned + power(weights) * _DRIFT)


def _fill(row: Array, value: float) -> None:
    for k in range(len(row)):
        row[k] = value
