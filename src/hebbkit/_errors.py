"""What hebbkit raises and warns with, besides ValueError."""


class DivergenceError(ArithmeticError):
    """The weights ran away. The model is as it was before the call.

    `sample` is the row of the call's data, from 0; rates below `safe_rate` cannot overshoot on that data.
    """

    def __init__(self, message: str, sample: int | None = None, safe_rate: float | None = None) -> None:
        super().__init__(message)
        self.sample = sample
        self.safe_rate = safe_rate


class RuleError(ValueError):
    """A user's rule or activation has a mistake in it."""


class CapacityWarning(UserWarning):
    """A memory was given patterns that its storage rule cannot hold."""


class DeadUnitWarning(UserWarning):
    """Some units of a winner-take-all layer win none of the rows that it has just learned."""


for _public in (DivergenceError, RuleError, CapacityWarning, DeadUnitWarning):
    _public.__module__ = "hebbkit"  # as tracebacks should name them
