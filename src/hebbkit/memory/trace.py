"""A recall unit by unit, as an exercise on paper has it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from .._checks import Array, fits_memory
from .._table import Tabular
from .attractors import Attractors
from .dynamics import Dynamics, next_state

_UNITS_SHOWN = 64


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class RecallTrace(Tabular):
    """A row for each visit to a unit. States are ±1 with 0 for unknown or, for units of 0 and 1, with NaN."""

    sweep: Array  # from 1
    unit: Array  # from 0
    net: Array
    old: Array
    new: Array
    energy: Array  # after the visit; when all units change at once, after the sweep
    state: Array | None  # (visits, units) at that same moment, for up to 64 units

    def __len__(self) -> int:
        return len(self.unit)

    def columns(self) -> dict[str, Any]:
        fields = {name: values for name, values in vars(self).items() if values is not None}
        return {"step": np.arange(1, len(self) + 1), **fields}


def traced(built: Attractors, state: Array, dynamics: Dynamics, shown: Callable[[Array], Array]) -> RecallTrace:
    """Up to the first sweep that changes nothing, or that ends in a state seen before."""
    couplings, rows, seen = built.couplings, list[tuple[Any, ...]](), {state.tobytes()}
    held = (state != 0) & dynamics.clamp
    # Units that change together: all of them, or one at a time.
    groups = [dynamics.order.tolist()] if dynamics.sync else dynamics.order[:, None].tolist()
    nets, energy = couplings.nets(state[None])[0], couplings.energy(state[None])[0]
    for sweep in range(1, dynamics.sweeps + 1):
        fits_memory("This trace", 1000 * sweep * len(dynamics.order), "Use recall with path=True.")
        for group in groups:
            visits = [(i, 0.0 if abs(nets[i]) <= couplings.tolerance else nets[i], state[i]) for i in group]
            after = [old if held[i] else next_state(net, old, 0.0, built.keep_ties) for i, net, old in visits]
            if after != state[group].tolist():
                state = state.copy()
                state[group] = after
                nets, energy = couplings.nets(state[None])[0], couplings.energy(state[None])[0]
            whole = state if len(state) <= _UNITS_SHOWN else None
            rows += [(sweep, i, net, old, state[i], energy + 0.0, whole) for i, net, old in visits]
        if state.tobytes() in seen:
            break
        seen.add(state.tobytes())
    sweeps, units, net, old, new, energies, states = map(np.array, zip(*rows, strict=True))
    return RecallTrace(sweeps, units, net, shown(old), shown(new), energies, shown(states) if states.ndim > 1 else None)
