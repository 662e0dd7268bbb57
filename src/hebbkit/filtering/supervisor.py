"""What watches over a Kalman filter: the signals' levels, and whether its output helps."""

from typing import NamedTuple

import numpy as np

from .._checks import Array

TINY = 1e-200  # keeps powers above the subnormal numbers, which are slow, and quotients from 0/0
_MEMORY = 2**14  # samples, of the means and variances
_RECENT = 32  # samples, of the power against which a gain is measured
_DOUBT = -10.0  # the log of the odds that a new filter helps
_TRUST = 600.0  # and the most that they can reach; far more than 1 needs, since samples are not independent

TARGET = np.dtype(
    [
        ("count", "f8"),  # of samples since the levels were last forgotten
        ("begun", "f8"),  # the count at the last start from nothing
        ("mean", "f8"),
        ("variance", "f8"),
        ("recent_power", "f8"),
        ("peak", "f8"),  # the farthest that it has been from its mean
        ("evidence", "f8"),  # a log of odds; above 0 the filter's output is used
        ("trusted", "f8"),  # 1 once the evidence has come half way to its most
        ("mean_prediction", "f8"),  # from the centred signals
        ("level", "f8"),  # what is added to that prediction
        ("shares_offset", "f8"),  # 1 while the signals' offsets explain most of the target's
    ]
)
SIGNAL = np.dtype(
    [
        ("mean", "f8"),
        ("variance", "f8"),
        ("centre", "f8"),  # taken from each sample, so that an offset does not swamp the rest
        ("prior", "f8"),  # the target's variance over the signal's, when its weights were last started; 0 before
        ("gain", "f8"),  # the sum of its weights
    ]
)


class Supervisor(NamedTuple):
    target: Array  # one TARGET
    signals: Array  # a SIGNAL for each


def trust(supervisor: Supervisor) -> None:
    """For weights that the user has given."""
    supervisor.target[0]["evidence"], supervisor.target[0]["peak"] = _TRUST, 1 / TINY


def observe(supervisor: Supervisor, line: Array, first: int, d: Array) -> None:
    """Take in some targets, and as many centred samples of each signal from this place in the line."""
    target = supervisor.target[0]
    target["count"] += len(d)
    share = min(len(d) / min(target["count"], _MEMORY), 1.0)
    target["mean"], target["variance"] = _pooled(target["mean"], target["variance"], d, 0.0, share)
    for s in range(len(line)):
        signal, samples = supervisor.signals[s], line[s, first : first + len(d)]
        signal["mean"], signal["variance"] = _pooled(
            signal["mean"], signal["variance"], samples, signal["centre"], share
        )


def _pooled(mean: float, variance: float, samples: Array, centre: float, share: float) -> tuple[float, float]:
    start, total, squares = samples[0], 0.0, 0.0
    for k in range(len(samples)):
        total += samples[k] - start
        squares += (samples[k] - start) * (samples[k] - start)
    shift = total / len(samples)
    step, own = start + centre + shift - mean, max(squares / len(samples) - shift * shift, 0.0)
    pooled = (1 - share) * (variance + share * step * step) + share * own
    return mean + share * step, pooled if pooled > TINY else 0.0


def is_used(supervisor: Supervisor) -> bool:
    """A filter passes nothing until it has shown that it does better than that."""
    return supervisor.target[0]["evidence"] > 0


def output(supervisor: Supervisor, prediction: float, learning: bool) -> float:
    """Nothing, too, for a prediction far beyond any target so far, as after a click in a signal."""
    target = supervisor.target[0]
    wild = learning and abs(prediction - target["mean_prediction"]) > 4 * target["peak"]
    return prediction + target["level"] if is_used(supervisor) and not wild else 0.0


def weigh(supervisor: Supervisor, prediction: float, d: float) -> None:
    """Page's cumulative sum, of the log of how much likelier the target is with this prediction than without."""
    target = supervisor.target[0]
    plain = d - target["mean"]
    error = plain - (prediction - target["mean_prediction"])
    target["recent_power"] += (plain * plain + TINY - target["recent_power"]) * (1 / _RECENT)
    target["peak"] = max(target["peak"], abs(plain) if target["count"] else 0.0)
    # A pause counts for more than a loud stretch, but is not enough to end a filter's use.
    floor = 0.1 * target["variance"] if is_used(supervisor) else 0.0
    gain = (plain * plain - error * error) / (2 * (target["recent_power"] + floor))
    target["evidence"] = min(max(target["evidence"] + gain, _DOUBT), _TRUST)


def review(supervisor: Supervisor) -> None:
    """If a filter that was trusted now does harm, as when the room has changed, forget the levels and start again."""
    target = supervisor.target[0]
    if target["evidence"] >= _TRUST / 2:
        target["trusted"] = 1
    elif target["trusted"] and not is_used(supervisor):
        target["trusted"] = target["count"] = target["variance"] = 0
        target["evidence"], target["peak"] = _DOUBT, 0
        for signal in supervisor.signals:
            signal["prior"] = 0


def is_due(supervisor: Supervisor, s: int, youth: int) -> bool:
    """Whether a signal's weights need a new prior: at first, and if the levels change while little has been learned."""
    target, signal = supervisor.target[0], supervisor.signals[s]
    if not 1e-80 * signal["variance"] < target["variance"] < 1e80 * signal["variance"]:  # one of them is silent
        return False
    change = signal["prior"] * signal["variance"] / target["variance"]
    if not is_used(supervisor):
        return not 0.1 < change < 10
    return not signal["prior"] or (change < 0.5 and target["count"] - target["begun"] < youth)


def restart(supervisor: Supervisor, s: int) -> float:
    """Returns how far the signal's centre has moved."""
    target, signal = supervisor.target[0], supervisor.signals[s]
    signal["prior"] = target["variance"] / signal["variance"]
    if not is_used(supervisor):
        target["evidence"], target["begun"] = _DOUBT, target["count"]
    return recentre(supervisor, s, 1.0)


def recentre(supervisor: Supervisor, s: int, share: float) -> float:
    """Move a signal's centre to its mean, if the square of the move is above this share of its variance."""
    signal = supervisor.signals[s]
    shift = signal["mean"] - signal["centre"]
    if shift * shift <= share * signal["variance"]:
        return 0.0
    signal["centre"] += shift
    return shift


def set_level(supervisor: Supervisor) -> None:
    """From each signal's `gain`. The signals' offsets are passed on only as far as the target has them too."""
    target, mean_prediction, of_centres = supervisor.target[0], 0.0, 0.0
    for signal in supervisor.signals:
        mean_prediction += signal["gain"] * (signal["mean"] - signal["centre"])
        of_centres += signal["gain"] * signal["centre"]
    passed = mean_prediction + of_centres
    missed, chance = target["mean"] - passed, 4 * target["variance"] / max(min(target["count"], _MEMORY), 1)
    if min(passed * passed, missed * missed) <= chance:
        target["level"] = of_centres
    else:
        # Between the two bounds it stays as it was, so that the output does not flicker.
        target["shares_offset"] = abs(missed) < (0.7 if target["shares_offset"] else 0.3) * abs(target["mean"])
        target["level"] = target["shares_offset"] * target["mean"] - mean_prediction
    target["mean_prediction"] = mean_prediction
