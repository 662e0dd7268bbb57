"""The two forms of the Kalman filter, as learners on the engine. A batch has a row of raw samples for each step."""

import dataclasses
import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._checks import Array
from ..compiler.kernel import Kernel, PinnedKernel
from ..engine.chunks import for_kernel
from ..engine.design import Design
from ..engine.diagnosis import Remedy
from ..engine.driver import Learner, Loop
from ..engine.state import Activity, Batch, Record, State
from ..rules import RULES
from ..rules.activations import ACTIVATIONS
from . import fourier, kalman, partitioned, supervisor

LONGEST_EXACT = 128  # weights; beyond them a full covariance costs too much


class Work(NamedTuple):
    arrays: Any
    X: Array
    d: Array
    learning: bool
    out: Array


@dataclasses.dataclass(frozen=True)
class KalmanLearner(Learner):
    """All but the weights lies in the state's one flat `rule_state`, of which the kernel's arrays are views."""

    taps: int
    signals: int
    kernel: ClassVar[PinnedKernel]

    def start(self, weights: Array) -> State:
        """With weights of 0, it passes nothing until it has learned something."""
        size = sum(map(_padded_size, self._shapes().values()))
        state = State.start(np.zeros(self._weights_shape()), np.zeros(size), None)
        self._begin(self.arrays(state), weights)
        if weights.any():
            supervisor.trust(self.arrays(state).supervisor)
        return state.copy()  # which aligns it

    def arrays(self, state: State) -> Any:
        raise NotImplementedError

    def weights(self, state: State) -> Array:
        """(signals, taps), as they are now applied."""
        raise NotImplementedError

    def loop_for(self, state: State, batch: Batch, record: Record) -> Loop:
        arrays = self.arrays(state)
        if batch.X.shape != (len(batch.d), self.signals):
            raise ValueError(f"This filter is for {self.signals} signals, but x has {batch.X.shape[1]}.")

        def update(_: State, chunk: Batch, record: Record) -> None:
            assert record.output is not None
            learning = chunk.learn is None  # a batch is learned whole or not at all
            self.kernel.bound(Work(arrays, chunk.X, chunk.d.ravel(), learning, record.output.ravel()))()

        return Loop(update, max(2**24 // self._cost(), 2**10), Activity.blank(1, 1, float))

    def recorded_units(self, state: State) -> int:
        return 1

    def remedy(self, rate: float, power: float, batch: Batch) -> Remedy:
        return Remedy("the signals' squares overflow. Rescale them.", None)

    def _parts(self, state: State) -> dict[str, Array]:
        parts, start = {}, 0
        for name, shape in self._shapes().items():
            parts[name] = state.rule_state[start : start + math.prod(shape)].reshape(shape)
            start += _padded_size(shape)
        return parts

    def _supervisor(self, parts: dict[str, Array]) -> supervisor.Supervisor:
        return supervisor.Supervisor(
            parts.pop("target").view(supervisor.TARGET), parts.pop("signals").view(supervisor.SIGNAL)
        )

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            "target": (supervisor.TARGET.itemsize // 8,),
            "signals": (self.signals * supervisor.SIGNAL.itemsize // 8,),
        }

    def _weights_shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def _begin(self, arrays: Any, weights: Array) -> None:
        raise NotImplementedError

    def _cost(self) -> int:
        """Multiplications for each sample."""
        raise NotImplementedError


@PinnedKernel
def _by_sample(work: Work) -> None:
    kalman.adapt(work.arrays, work.X, work.d, work.learning, work.out)


@PinnedKernel
def _by_block(work: Work) -> None:
    partitioned.adapt(work.arrays, work.X, work.d, work.learning, work.out)


_transform = Kernel(fourier.transform)


class BySample(KalmanLearner):
    kernel = _by_sample

    def arrays(self, state: State) -> kalman.Arrays:
        parts = self._parts(state)
        watching, line = self._supervisor(parts), parts["inputs"][:-1].reshape(self.signals, self.taps)
        parts["trends"] = parts["trends"].view(kalman.TREND)
        return kalman.Arrays(weights=state.weights, line=line, supervisor=watching, **parts)

    def weights(self, state: State) -> Array:
        return state.weights[:-1].reshape(self.signals, self.taps) * supervisor.is_used(self.arrays(state).supervisor)

    def python_seconds(self, state: State, together: int) -> float:
        return 1e-4 + 4e-7 * self._cost() if len(state.weights) <= 64 else math.inf

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        (width,), trends = self._weights_shape(), len(kalman.TREND_MEMORIES)
        vectors = {"inputs": (width,), "gain": (width,), "earlier": (trends, width), "moves": (trends, width)}
        others = {"covariance": (width, width), "noise": (2,), "trends": (trends * kalman.TREND.itemsize // 8,)}
        return super()._shapes() | vectors | others

    def _weights_shape(self) -> tuple[int, ...]:
        return (self.signals * self.taps + 1,)

    def _begin(self, arrays: kalman.Arrays, weights: Array) -> None:
        arrays.inputs[-1] = 1
        arrays.weights[:-1] = weights.ravel()

    def _cost(self) -> int:
        return (self.signals * self.taps + 1) ** 2


class ByBlock(KalmanLearner):
    kernel = _by_block

    @property
    def _block(self) -> int:
        return 256 if self.taps > 512 else 64

    def arrays(self, state: State) -> partitioned.Arrays:
        parts = self._parts(state)
        watching, buffers = self._supervisor(parts), partitioned.buffers_for(self._block, parts["variances"].shape[1])
        parts["counters"] = parts["counters"].view(partitioned.COUNTERS)
        return partitioned.Arrays(weights=state.weights, supervisor=watching, buffers=buffers, **parts)

    def weights(self, state: State) -> Array:
        arrays, nothing = self.arrays(state.copy()), np.zeros(0)
        # Freezing constrains every partition.
        self.kernel.bound(
            Work(arrays, for_kernel(np.zeros((0, self.signals)), float), for_kernel(nothing, float), False, nothing)
        )()
        return arrays.weights * supervisor.is_used(arrays.supervisor)

    def python_seconds(self, state: State, together: int) -> float:
        return math.inf

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        block, bins = self._block, (self.signals, max(-(-self.taps // self._block), 2), self._block)
        spectra = dict.fromkeys(("spectra", "shadow", "history"), (*bins[:2], 2 * block))
        rows = {"targets": (block,), "errors": (2 * block,), "tail": (2 * block,), "noise": (block,)}
        others = {
            "variances": bins,
            "line": (self.signals, 3 * block),
            "latest": (self.signals, 2 * block),
            "gains": bins[:2],
            "products": (2 * block,),
            "powers": (block,),
        }
        return super()._shapes() | spectra | rows | others | {"counters": (partitioned.COUNTERS.itemsize // 8,)}

    def _weights_shape(self) -> tuple[int, ...]:
        return self.signals, self.taps

    def _begin(self, arrays: partitioned.Arrays, weights: Array) -> None:
        arrays.weights[:] = weights
        if weights.any():
            partitions, buffers = np.zeros(arrays.variances.shape), arrays.buffers
            partitions.reshape(self.signals, -1)[:, : self.taps] = weights
            arrays.gains[:] = partitions.sum(axis=2)
            for place in np.ndindex(partitions.shape[:2]):
                buffers.samples[: self._block] = partitions[place]
                _transform(buffers.samples, arrays.spectra[place], buffers.factors, buffers.stages)

    def _cost(self) -> int:
        return self.signals * (self._block + self.taps // 8)


def learner_for(taps: int, signals: int) -> KalmanLearner:
    kind = BySample if taps * signals <= LONGEST_EXACT else ByBlock
    # What it descends is the squared error of a linear unit.
    return kind(Design(RULES["lms"], ACTIVATIONS["linear"]), "auto", {}, 1, taps, signals)


def _padded_size(shape: tuple[int, ...]) -> int:
    """To whole lines of the cache."""
    return -(-math.prod(shape) // 8) * 8
