"""How a single layer learns and answers: which of the loops serves."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from .._checks import Array
from ..compiler.marks import LONGEST_EXACT_SUM
from . import diagnosis, fast, gram, online
from .arithmetic import LARGEST_EXACT_MAP
from .chunks import chunk_rows, for_kernel
from .diagnosis import Remedy
from .driver import Learner, Loop
from .monitor import RUNAWAY
from .state import NO_RECORD, Activity, Batch, Record, SparseRows, State

# Shorter calls to narrow layers all use the plain loop, and so agree to the last bit however the rows are split.
_LONG_CALL = 20_000


@dataclasses.dataclass(frozen=True)
class LayerLearner(Learner):
    biased: bool

    @property
    def is_online(self) -> bool:
        return self.batch_size == 1 and not self.design.rule.rescale

    def loop_for(self, state: State, batch: Batch, record: Record) -> Loop:
        W, count, compiled = state.weights, len(batch.d), self.design.compiled()
        activity, targets = Activity.blank(len(W), W.shape[1], W.dtype), len(W) if self.design.rule.supervised else 0
        sparse, inputs = isinstance(batch.X, SparseRows), W.shape[1] - self.biased
        fits = batch.X.fits(count, inputs) if sparse else batch.X.shape == (count, inputs)
        if not fits or batch.d.shape != (count, targets) or (batch.learn is not None and not self.is_online):
            raise ValueError(f"These samples, with targets of shape {batch.d.shape}, do not fit this model.")

        may_regroup = self.is_online and record is NO_RECORD and batch.learn is None
        if sparse:
            if not (may_regroup and compiled.additive and self.biased):
                raise ValueError(f"Rule {self.design.rule.name} cannot learn from sparse rows.")
            return self.loop(fast.sparse_loop, 2**16, activity)
        rows = chunk_rows(batch.X, W.dtype, W.size + 8 * len(W) + 4 * state.rule_state.size)
        if not self.is_online:
            whole_batches = max(1, rows // self.batch_size) * self.batch_size
            return self.loop(online.minibatch_loop, whole_batches, activity, np.zeros_like(W), self.batch_size)
        if may_regroup and len(W) == 1 and count >= _LONG_CALL and compiled.independent and compiled.smooth:
            return self.loop(fast.lagged_loop, rows, activity)
        plain = self.loop(online.single_unit_loop if len(W) == 1 else online.online_loop, rows, activity)
        if not (may_regroup and gram.pays(count, W) and compiled.independent and (compiled.smooth or W.itemsize == 8)):
            return plain
        learn_block = functools.partial(self.call, gram.block_loop)

        def by_blocks(state: State, chunk: Batch, record: Record) -> int | None:
            # After a fault the plain loop runs, which stops at the same one and can say where.
            done = gram.learn_by_blocks(learn_block, state, chunk, not compiled.smooth)
            return None if done else plain.update(state, chunk, record)

        return Loop(by_blocks, gram.BLOCK * max(1, min(2**31 // W.size, 2**22 // max(W.shape)) // gram.BLOCK), activity)

    def apply(self, state: State, X: Array) -> tuple[Array, Array]:
        W, compiled = state.weights, self.design.compiled()
        nets, outputs = np.empty((len(X), len(W)), W.dtype), np.empty((len(X), len(W)), W.dtype)
        by_product = gram.pays(len(X), W, least_units=4) and self.design.metric == "dot" and compiled.smooth
        size = max(1, 2**20 // max(W.shape)) if by_product else chunk_rows(X, W.dtype, W.size + 8 * len(W))
        for first in range(0, len(X), size):
            span = slice(first, first + size)
            rows = for_kernel(X[span], W.dtype)
            if by_product:
                with np.errstate(all="ignore"):
                    np.matmul(rows, W[:, : X.shape[1]].T, out=nets[span])
                    nets[span] += W[:, X.shape[1] :].sum(axis=1)
                stop = self.call(gram.activating_loop, rows, nets[span], outputs[span])
            else:
                stop = self.call(online.answering_loop, W, rows, nets[span], outputs[span])
            if stop is not None:
                diagnosis.check_row(X[first + stop], first + stop, W.dtype)
        return nets, outputs

    def is_unstable(self, monitor: Any, error: float) -> bool:
        # One net must be far out of hand to stop a loop. A whole pass at an unstable rate need be less so.
        rule, reference = self.design.rule, float(monitor["reference_magnitude"])
        if not error > RUNAWAY * reference * reference > 0 or self.rate == "auto" or not monitor["peak_power"]:
            return False
        feeds_back = rule.supervised and bool(rule.reads & {"net", "y"})
        return feeds_back and monitor["rate"] > rule.limit(monitor["reference_power"], self.design.activation.steepest)

    def remedy(self, rate: float, power: float, batch: Batch) -> Remedy:
        rule = self.design.rule
        if diagnosis.feeds_itself(
            self.design, [value(0) if callable(value) else value for value in self.options.values()]
        ):
            advice = "Check the sign of its signal." if rule.supervised else "Add decay, or use a bounded activation."
            return Remedy(f"its signal grows with its own output, at any rate. {advice}")
        safe = rule.limit(np.float64(power + self.biased), self.design.activation.steepest)
        if not rate >= safe:
            return Remedy(f"its weights ran away at rate {rate:g}. Use a smaller rate or inputs.")
        safe = diagnosis.rounded_down(safe)
        return Remedy(
            f'rate {rate:g} is too large for inputs of this size. Use a rate below {safe:g}, or rate="auto".', safe
        )

    def python_seconds(self, state: State, together: int) -> float:
        W, design = state.weights, self.design
        if W.dtype != float or max(len(W), W.shape[1] - self.biased) > LONGEST_EXACT_SUM:
            return math.inf
        if design.metric == "distance" and W.size > LARGEST_EXACT_MAP:
            return math.inf
        looped = design.rule.steer or design.normalize or not self.is_online  # weight by weight, and not in NumPy
        return 25e-6 + 4e-6 * len(W) + (2e-6 if looped else 1e-8) * W.size
