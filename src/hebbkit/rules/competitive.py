"""Rules that move weights towards a pattern."""

import numpy as np

from .base import rule
from .units import Unit


@rule(activation="compete", start="unit", limit=lambda power, steepest: 2.0, share=0.05)
def winner_take_all(u: Unit) -> tuple[float, float]:
    """Move the winning unit alone towards the input: Δw = η (x − w).

    Kohonen, 1982.
    """
    return u.y, u.rate * u.y


@rule(activation="sigmoid", start="small", limit=winner_take_all.limit, share=0.05)
def instar(u: Unit) -> tuple[float, float]:
    """Move each unit towards the input, as far as it is active: Δw = η y (x − w).

    Grossberg, 1976.
    """
    return u.y, u.rate * u.y


def _gated_by_input(gain: float, decay: float, x: float, w: float) -> float:
    return x * (gain - decay * w)


@rule(change=_gated_by_input, limit=lambda power, steepest: 2 / np.sqrt(power), share=0.05)
def outstar(u: Unit) -> tuple[float, float]:
    """Move the weights that leave an active input towards the target: Δw = η x (d − w).

    Grossberg, 1969.
    """
    return u.d, u.rate
