"""Recursive least squares, in Bierman's form: P = U D Uᴴ stays positive whatever the rounding."""

import math

from .._checks import Array
from ..compiler.marks import reordered
from .base import no_limit, rule
from .units import Unit


@reordered
def _gain(u: Unit, v: Array, forgetting: float, ridge: float) -> None:
    """Turn v from x̄ into P x̄ / (forgetting + η xᵀP x̄), and take the sample into P."""
    width = len(v)
    columns, diagonal, gain, start = u.state[:width], u.state[width], u.state[width + 1], u.state[width + 2]
    if u.number or not u.rate or not u.peak:
        return
    if not start[0]:
        start[0] = 1 / (ridge or 1e-3 * min(max(u.power, abs(u.d) ** 2) or 1.0, 1.0))
        for j in range(width):
            columns[j, j], diagonal[j] = 1, start[0]
    # Forgetting makes P grow without end in a direction that no input visits.
    ceiling = max(10 * start[0].real, 1e14 / u.peak)
    for j in range(width):
        gain[j] = 0
    spread, growth = forgetting / u.rate, 1 / forgetting
    inverse = 1 / spread
    for j in range(width):
        # A column is 0 below its diagonal, so its loops may run on to a whole number of vectors.
        column, length, f = columns[j], min(width, (j | 7) + 1), columns.dtype.type(0)
        for i in range(length):
            f += column[i].conjugate() * v[i]
        g = diagonal[j].real * f
        before, turn = spread, f.conjugate() * inverse
        spread += (g * f.conjugate()).real
        inverse = 1 / spread
        diagonal[j] = min(diagonal[j].real * before * inverse * growth, ceiling)
        for i in range(length):
            column[i], gain[i] = column[i] - gain[i] * turn, gain[i] + column[i] * g
    for j in range(width):
        v[j] = gain[j] * (inverse / u.rate)


@rule(
    limit=no_limit,
    steer=_gain,
    state=lambda units, width: (width + 3, width),
    ranges={"forgetting": (0.01, 1), "ridge": (0, math.inf)},
)
def rls(u: Unit, forgetting: float = 1.0, ridge: float = 0.0) -> float:
    """Keep the least-squares fit of all samples so far: Δw = (d − net) P x / (forgetting + x·P x).

    P starts as I/ridge; a ridge of 0 means 0.001, or less for small data. The rate is each sample's weight.

    Bierman, 1977.
    """
    return u.d - u.net
