"""The automatic rate, and the test for divergence. Every loop keeps them in the state's monitor."""

import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.functions import draws_random_numbers
from ..rules.base import lms_limit
from .design import Design
from .state import Activity, Batch

# How many times the largest target counts as out of hand. Runs that converge can pass 100 on the way.
RUNAWAY = 1e4
# Inputs of some size are no outliers once 10 have come within a 25th of that power. Until then, 30 far smaller
# samples for each one that is near show that they were.
_NEAR, _ESTABLISHED, _RARE = 25, 10, 30
_LEAST_POWER = 1e-300


class Sample(NamedTuple):
    """One row of a batch."""

    x: Any
    d: Array
    rate: float
    power: float
    peak: float
    options: Any


def automatic_rate(limit: Callable[..., Any], share: float, steepest: float) -> Callable[[Any], Any]:
    """From x·x, a share of the largest stable rate; or 1 where any rate is stable."""
    if limit(1.0, steepest) == math.inf:
        return lambda power: 1.0

    def rate(power: Any) -> Any:
        stable = limit(power, steepest)
        return share * stable

    return rate


def observe(monitor: Any, power: float) -> None:
    """Follow the size of the inputs. The reference rises at once, and falls again only after outliers.

    It never falls below an established size: a higher rate would fit the noise of a quiet spell.
    """
    reference = monitor["reference_power"]
    if power > reference:
        if power > 2 * reference:
            monitor["fallback_power"] = reference
            monitor["near_reference"] = monitor["far_below"] = 0
        monitor["reference_power"] = reference = power
        monitor["peak_power"] = max(monitor["peak_power"], power)
    if reference == monitor["established_power"]:
        return
    if power * _NEAR > reference:
        monitor["near_reference"] += 1
        if monitor["near_reference"] >= _ESTABLISHED:
            monitor["established_power"] = reference
    elif power > 0:
        monitor["fallback_power"] = max(monitor["fallback_power"], power)
        monitor["far_below"] += 1
        if monitor["far_below"] > _RARE * monitor["near_reference"]:
            _fall_back(monitor)


def _fall_back(monitor: Any) -> None:
    monitor["outliers"] += 1
    if monitor["outliers"] > _ESTABLISHED + monitor["step"] / 1000:  # bursts that keep coming are the signal
        monitor["established_power"] = monitor["reference_power"]
    monitor["reference_power"] = max(monitor["fallback_power"], monitor["established_power"])
    monitor["near_reference"] = 1
    monitor["far_below"] = 0
    monitor["fallback_power"] = 0


def value_at(values: Array | None, k: int, otherwise: Any) -> Any:
    if values is None:
        return otherwise
    return values[k]


def sampler(design: Design, limit: Callable[..., float] | None = None) -> Callable[..., Sample]:
    """`limit` takes the place of the rule's."""
    rule, seeded = design.rule, draws_random_numbers(*design.functions)
    auto_rate = automatic_rate(limit or rule.limit, rule.share, design.activation.steepest)
    options_at = _options_reader(len(rule.options))

    def sample_at(monitor: Any, batch: Batch, k: int, x: Any, power: float) -> Sample:
        """Row k, of which the caller has found x·x."""
        observe(monitor, power)
        peak = float(monitor["peak_power"])
        automatic = auto_rate(max(float(monitor["reference_power"]), _LEAST_POWER)) if peak else 0.0
        rate = float(value_at(batch.rate, k, automatic) * value_at(batch.weight, k, 1.0))
        monitor["rate"] = rate
        if seeded:  # afresh at each step, so that it does not matter how the rows are split into calls
            seed = int((monitor["seed"] * 2654435761 + monitor["step"]) % 2**32)
            np.random.seed(seed)  # noqa: NPY002 - the generator that the user's code draws from
            random.seed(seed ^ 0x55555555)  # the two would otherwise draw the same numbers
        return Sample(x, batch.d[k], rate, power, peak, options_at(batch.options, k))

    return sample_at


def _options_reader(count: int) -> Callable[[Any, int], tuple[Any, ...]]:
    if not count:
        return lambda options, k: ()
    earlier, last = _options_reader(count - 1), count - 1
    return lambda options, k: earlier(options, k) + (options[last][k],)  # noqa: RUF005 - Numba cannot unpack here


def is_ordinary(net: Any, d: Any, signal: Any, decay: Any, reference: float) -> bool:
    """Whether a unit's step needs no closer look. It has no branch, so that a loop can take several units at once."""
    return (abs(net) <= RUNAWAY * reference) & (abs(d) <= reference) & (abs(signal) + abs(decay) < math.inf)


def divergence_test(design: Design) -> Callable[..., bool]:
    """Large weights alone are no fault: Hebb's grow without end. Divergence is growth that feeds itself."""
    rule, activation = design.rule, design.activation
    supervised, limit, steepest = rule.supervised, rule.limit, activation.steepest
    # Where a rule states its own limit, and the output can grow, a rate past that limit settles the matter.
    declared = limit is not lms_limit and not rule.steer and activation.high == math.inf
    # The first targets may be 0, and their signals tiny, where a bounded unit starts well trained.
    least = float(activation.high) if supervised and activation.high < math.inf else 0.0

    def diverges(monitor: Any, sample: Sample, activity: Activity, j: int, reach: Any) -> bool:
        """For unit j, whose net would move by η·r·reach."""
        net, signal, decay = activity.net[j], activity.signal[j], activity.decay[j]
        target = abs(sample.d[j]) if supervised else 0.0
        if not abs(net) + target + abs(signal) + abs(decay) < math.inf:
            return True
        monitor["first_signal"] = monitor["first_signal"] or abs(signal)
        monitor["reference_magnitude"] = max(monitor["reference_magnitude"], target, monitor["first_signal"], least)
        bound = RUNAWAY * monitor["reference_magnitude"]
        if abs(net) <= bound:
            return False
        if declared and sample.power and sample.rate > limit(sample.power, steepest):
            return True
        after = net + sample.rate * signal * reach - decay * net
        overshoots = abs(after) > abs(net) and (supervised or (after * net).real < 0)
        return overshoots and (abs(signal) > bound or abs(decay) > 2)

    return diverges
