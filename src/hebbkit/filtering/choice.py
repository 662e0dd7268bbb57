"""The taps and the delay for two signals, found by trying the default filter on them."""

from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from .filter import Filter

EXCERPT = 2**19  # samples that are enough to choose by
USUAL_TAPS = 32
_TAPS = (8, 32, 256, 512, 1024, 2048, 4096, 8192, 16_384)
_SAMPLES_PER_TAP = 20
_EDGE = 4096  # samples
_ALIKE = 0.2  # dB, within which the shorter filter and the lesser delay are taken


class Choice(NamedTuple):
    taps: int
    delay: int  # samples by which x is held back; a negative one reads it ahead


def choose(x: Array, d: Array, taps: int | None = None, delay: int | None = None) -> Choice:
    """Whichever of the two is not given. x is (samples, signals), and d flat."""
    lengths = [taps] if taps else [n for n in _TAPS if n == _TAPS[0] or n * _SAMPLES_PER_TAP <= len(d)]
    lag = _lag(x, d) if delay is None else 0
    choices = [Choice(n, held) for n in lengths for held in (_delays(lag, n) if delay is None else [delay])]
    if len(choices) == 1:
        return choices[0]
    d = d[: max(len(d) + min(0, *(choice.delay for choice in choices)), 1)]  # as far as every choice has an input
    levels = [_level(Filter(choice.taps).run(delayed(x, 0, len(d), choice.delay), d)[1], d) for choice in choices]
    return next(choice for choice, level in zip(choices, levels, strict=True) if level <= min(levels) + _ALIKE)


def delayed(x: Any, start: int, stop: int, delay: int) -> Array:
    """These rows of any sliceable signal, after a delay. Its mean at either end stands in for what is lacking."""
    first, last = (min(max(place - delay, 0), len(x)) for place in (start, stop))
    before = min(max(delay - start, 0), stop - start)
    after = stop - start - before - (last - first)
    if not before and not after:
        return x[first:last]
    opening, closing = x[:_EDGE].mean(axis=0), x[-_EDGE:].mean(axis=0)
    return np.vstack([np.tile(opening, (before, 1)), x[first:last], np.tile(closing, (after, 1))])


def _delays(lag: int, taps: int) -> list[int]:
    """None, and one that leaves an eighth of the taps for what comes before the strongest path."""
    return [0] if 0 <= lag <= taps // 4 else [0, lag - taps // 8]


def _lag(x: Array, d: Array) -> int:
    """Of the strongest path, by the correlation of the two signals' phases (Knapp and Carter, 1976)."""
    size, reach = 2 ** (2 * len(d)).bit_length(), len(d) // 4
    cross = np.fft.rfft(d - d.mean(), size)[:, None] * np.fft.rfft(x - x.mean(axis=0), size, axis=0).conj()
    correlation = abs(np.fft.irfft(cross / (abs(cross) + 1e-3 * abs(cross).mean() + 1e-300), size, axis=0)).max(axis=1)
    return int(np.roll(correlation, reach)[: 2 * reach + 1].argmax()) - reach


def _level(error: Array, d: Array) -> float:
    """The mean of the second half's levels in dB, in which what is left in the pauses counts as it does to the ear."""
    late = error[len(error) // 2 :]
    spans = late[: len(late) // 256 * 256].reshape(-1, 256) if len(late) > 2048 else late[None]
    return float(np.mean(10 * np.log10(np.mean(spans**2, axis=1) + 1e-8 * d.var() + 1e-300)))
