"""Chooses the loops for some states, and pins them to their arrays."""

from ..compiler.kernel import PinnedKernel, small_job
from . import side_by_side
from .couplings import Couplings
from .dynamics import Dynamics, Settling, States
from .patterns import PackedPatterns

LEAST_SECONDS = 0.05  # that a call counts for, so that one which is repeated is soon compiled


class Settler:
    """`total` is how many states are expected in all, which says whether a loop is worth compiling."""

    def __init__(
        self, packed: PackedPatterns, couplings: Couplings, dynamics: Dynamics, keep: bool, states: States, total: float
    ) -> None:
        self.sums, together = couplings.room_for_sums(len(states.on)), couplings.loops.together
        settling = Settling(
            couplings.form(), dynamics.manner(couplings.scale, couplings.tolerance, keep), states, self.sums
        )
        seconds = 1e-5 * total * (2 if dynamics.cold else dynamics.sweeps) * packed.units * max(len(packed), 16)
        with small_job(max(seconds, LEAST_SECONDS)):
            self._loops = [couplings.loops.settle.bound(settling)]
        self.is_compiled = PinnedKernel.is_compiled(self._loops[0])
        if together and dynamics.cold and len(states.on) >= side_by_side.FEWEST:
            with small_job(max(seconds / side_by_side.LANES, LEAST_SECONDS)):
                loop = (together.at_once if dynamics.sync else together.in_turn).bound(side_by_side.work_for(settling))
            if PinnedKernel.is_compiled(loop):  # it only saves time
                self._loops.insert(0, loop)

    def settle(self) -> None:
        """Once the states have begun, and their sums are started."""
        for loop in self._loops:
            loop()
