"""What learning changes, what it is given, and what it can record. Kernels take these tuples as they are."""

from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, same_form, whole
from ..compiler.lanes import aligned_zeros

# What the engine carries from sample to sample, so that chunks give what one pass gives.
MONITOR = np.dtype(
    [
        ("step", "i8"),  # samples learned
        ("seed", "i8"),  # of a rule that draws random numbers
        ("updates", "i8"),  # batches learned by a network
        ("peak_power", "f8"),  # the largest x·x
        ("reference_power", "f8"),  # the x·x that the automatic rate is for: the peak, unless that was an outlier
        ("near_reference", "i8"),  # how many samples came near it
        ("far_below", "i8"),  # and how many did not
        ("fallback_power", "f8"),  # the largest of the latter
        ("established_power", "f8"),  # below which the reference never falls
        ("outliers", "i8"),  # how often it has fallen
        ("reference_magnitude", "f8"),  # of the largest target or the first signal, by which divergence is judged
        ("first_signal", "f8"),
        ("rate", "f8"),  # at the last step
        ("error", "f8"),  # summed over the last run
    ]
)


def _aligned_copy(values: Array) -> Array:
    if values.nbytes < 4096:
        return values.copy()
    copy = aligned_zeros(values.shape, values.dtype)
    copy[:] = values
    return copy


class State(NamedTuple):
    """All that the engine changes as it learns. It is saved whole."""

    weights: Array  # (units, inputs), with any bias as a last column; a network's matrices lie flat, end to end
    rule_state: Array  # `u.state`, or a network's momentum
    monitor: Array  # one MONITOR

    @staticmethod
    def start(weights: Array, rule_state: Array, seed: int | None, step: int = 0) -> "State":
        monitor = np.zeros(1, MONITOR)
        monitor["seed"] = (seed or 0) % 2**31
        monitor["step"] = step
        return State(weights, rule_state, monitor)

    @property
    def step(self) -> int:
        return self.monitor["step"].item()

    def copy(self) -> "State":
        monitor = np.frombuffer(bytearray(self.monitor.tobytes()), MONITOR)  # NumPy would copy it field by field
        return State(_aligned_copy(self.weights), _aligned_copy(self.rule_state), monitor)

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"monitor": dict(zip(MONITOR.names or (), self.monitor.item(), strict=True))}

    def like(self, saved: dict[str, Any]) -> "State":
        """A saved state, which must have the shapes of this one."""
        monitor = np.array([tuple(saved["monitor"][name] for name in MONITOR.names or ())], MONITOR)
        whole("step", saved["monitor"]["step"], 0)
        return State(
            same_form(saved["weights"], self.weights), same_form(saved["rule_state"], self.rule_state), monitor
        )


class SparseRows(NamedTuple):
    """Compressed sparse rows: row k has the entries from starts[k] up to starts[k + 1]."""

    values: Array
    columns: Array
    starts: Array

    def fits(self, rows: int, inputs: int) -> bool:
        ends = self.starts[0] >= 0 and self.starts[-1] <= len(self.values) == len(self.columns)
        ordered = len(self.starts) == rows + 1 and ends and (np.diff(self.starts) >= 0).all()
        return bool(ordered and self.columns.min(initial=0) >= 0 and self.columns.max(initial=0) < inputs)


class Batch(NamedTuple):
    """Rows to learn in order, with what else their steps need."""

    X: Any  # (rows, inputs), or SparseRows
    d: Array  # (rows, units); no columns for an unsupervised rule
    rate: Array | None = None  # for each row, in place of the learner's own
    weight: Array | None = None  # scales each row's share of the change
    learn: Array | None = None  # False for a row that is only answered, in an online layer
    options: tuple[Array, ...] = ()  # each of the rule's options at each row; the driver fills them in


class Record(NamedTuple):
    """Arrays for a run to fill, with a row for each sample. Weights and state are flat, and as after the step."""

    net: Array | None = None
    output: Array | None = None
    signal: Array | None = None
    rate: Array | None = None
    weights: Array | None = None
    rule_state: Array | None = None

    def check(self, state: State, units: int) -> None:
        widths = (units,), (units,), (units,), (), (state.weights.size,), (state.rule_state.size,)
        for field, width in zip(self, widths, strict=True):
            if field is not None and (field.shape[1:] != width or not field.flags.c_contiguous):
                raise ValueError(f"A record of shape {field.shape} does not fit this model.")

    def rows(self, first: int, last: int) -> "Record":
        if self is NO_RECORD:
            return self
        if any(field is not None and len(field) < last for field in self):
            raise ValueError("A record needs a row for each sample.")
        return Record(*(None if field is None else field[first:last] for field in self))


NO_RECORD = Record()


class Activity(NamedTuple):
    """Each unit's values at the present sample."""

    net: Array
    output: Array
    slope: Array
    signal: Array
    decay: Array
    direction: Array  # along which the weights move: x, and a 1 for a bias

    @staticmethod
    def blank(units: int, width: int, dtype: Any) -> "Activity":
        direction = np.empty(width, dtype)
        direction.fill(1)
        return Activity(*[np.zeros(units, dtype) for _ in range(5)], direction)  # type: ignore[call-arg]
