"""Chooses the loops for some states, and pins them to their arrays."""

from ..compiler.kernel import PinnedKernel, small_job
from . import side_by_side
from .couplings import Couplings
from .dynamics import Dynamics, Settling, States
from .patterns import PackedPatterns

LEAST_SECONDS = 0.05  # that a call counts for, so that one which is repeated is soon compiled


def python_seconds(packed: PackedPatterns, sweeps: float) -> float:
    return max(1e-5 * sweeps * packed.units * max(len(packed), 16), LEAST_SECONDS)


class PinnedLoops:
    """`total` is how many states are expected in all, which says whether a loop is worth compiling."""

    def __init__(
        self, packed: PackedPatterns, couplings: Couplings, dynamics: Dynamics, keep: bool, states: States, total: float
    ) -> None:
        self.sums, batch = couplings.room_for_sums(len(states.on)), couplings.loops.batch
        allowance = max(2**26 // (packed.units * max(len(packed), 16)), 1)
        parameters = dynamics.parameters(couplings.scale, couplings.tolerance, keep, allowance)
        settling = Settling(couplings.form(), parameters, states, self.sums)
        sweeps = total * (2 if dynamics.cold else dynamics.sweeps)
        with small_job(python_seconds(packed, sweeps)):
            self._plain = couplings.loops.settle.bound(settling)
        self.is_compiled, self._batch = PinnedKernel.is_compiled(self._plain), None
        if batch and dynamics.cold and len(states.on) >= side_by_side.FEWEST:
            with small_job(python_seconds(packed, sweeps / side_by_side.LANES)):
                loop = (batch.synchronous if dynamics.sync else batch.asynchronous).bound(
                    side_by_side.work_for(settling)
                )
            self._batch = loop if PinnedKernel.is_compiled(loop) else None  # it only saves time

    def settle(self) -> None:
        """Once the states have begun, and their sums are started."""
        if self._batch:
            self._batch()
        while not self._plain():
            pass
