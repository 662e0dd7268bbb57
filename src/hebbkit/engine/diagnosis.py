"""Why a loop stopped, in words that say what to do."""

import contextlib
import decimal
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, finite
from ..compiler.mistakes import blame
from ..rules.base import Rule
from ..rules.units import Unit
from .design import Design
from .state import Activity, Batch, SparseRows
from .updates import pair_of


class Remedy(NamedTuple):
    advice: str
    safe_rate: float | None = None


def check_row(x: Array, row: int, dtype: Any) -> None:
    finite("X", x[None], row)
    if np.hypot.reduce(abs(x.astype(complex))) >= np.sqrt(np.finfo(dtype).max):
        raise ValueError(f"X at row {row} is too large for {np.dtype(dtype)}: x·x overflows. Rescale the data.")


def check_sample(batch: Batch, row: int, dtype: Any) -> None:
    if not isinstance(batch.X, SparseRows):
        check_row(batch.X[row], row, dtype)
    finite("d", batch.d[row : row + 1] if batch.d.shape[1] != 1 else batch.d[row], row)


def check_signals(rule: Rule, activity: Activity, where: str) -> None:
    """NaN from a moderate net is the rule's own fault, and no divergence."""
    returned = activity.signal + activity.decay
    unit = np.isfinite(returned).argmin()
    if not np.isfinite(returned[unit]) and (abs(activity.net) < 1e12).all():
        what = f"it returned {returned[unit]} at {where}, where net is {activity.net[unit]:g}"
        raise blame(rule.name, what, rule.signal.__code__.co_filename, rule.signal.__code__.co_firstlineno)


def largest_power(X: Any) -> float:
    """The largest finite x·x."""
    if isinstance(X, SparseRows):
        return float(np.diff(np.r_[0, np.cumsum(X.values**2)][X.starts]).max())
    rows = max(1, 2**18 // X.shape[1])
    powers = [(abs(X[k : k + rows] * np.float64(1)) ** 2).sum(axis=1) for k in range(0, len(X), rows)]
    return max(power[np.isfinite(power)].max(initial=0) for power in powers)


def rounded_down(rate: float) -> float:
    return float(decimal.Context(2, decimal.ROUND_DOWN).create_decimal(f"{rate:.12g}"))


def feeds_itself(design: Design, options: list[float]) -> bool:
    """Whether the signal outgrows a huge net, in which case no rate is safe."""
    rule, net = design.rule, 1e9
    with contextlib.suppress(Exception):  # a rule need not work on this made-up unit
        unit = Unit.example()._replace(net=net, y=design.activation.function(net), d=0.0, w=np.array([net]))
        signal, decay = pair_of(float)(rule.signal(unit, *options))
        return signal - decay * net > net**0.5 and not rule.steer and "state" not in rule.reads
    return False


def dead_units(W: Array, X: Any, metric: str) -> Array:
    """The units that win no row. As a rule the first rows show that there are none."""
    inputs, dead = X.shape[1], np.ones(len(W), bool)
    origin = W.mean(axis=0) if metric == "distance" else np.zeros(inputs)
    weights = W[:, :inputs] - origin
    offsets = -np.vecdot(weights, weights) / 2 if metric == "distance" else W[:, inputs:].sum(axis=1)
    size = max(256, 2**16 // max(W.shape))
    for first in range(0, len(X), size):
        if dead.any():
            dead[((np.asarray(X[first : first + size]) - origin) @ weights.T + offsets).argmax(axis=1)] = False
    return np.flatnonzero(dead)
