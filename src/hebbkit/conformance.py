"""The checks that every built-in rule passes, to run on your own."""

import contextlib
import copy
import random
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._checks import Array
from ._errors import DeadUnitWarning, DivergenceError, RuleError
from .compiler.kernel import interpreted
from .engine.state import Batch, Record, SparseRows
from .training.layer import Layer
from .training.network import Network


def check_rule(rule: Any, **options: Any) -> None:
    """Raise `RuleError`, naming what failed, unless the rule means the same on every path that it can take.

    >>> check_rule(lambda u: u.d - u.net)

    `options` are those of `Layer`. With `units` among them, every check uses that many.
    """
    units = options.pop("units", None)
    with warnings.catch_warnings(), _random_state_kept():
        warnings.simplefilter("ignore", DeadUnitWarning)
        _check_plain_paths(_Trial(rule, options, rows=60, inputs=5, units=units or 3))
        _check_fast_paths(rule, options, units)


class _Trial:
    """A layer that has learned nothing yet, with samples for it."""

    def __init__(self, rule: Any, options: dict[str, Any], rows: int, inputs: int, units: int) -> None:
        rng = np.random.default_rng(0)
        self.X = rng.normal(size=(rows, inputs)) * (5 / inputs) ** 0.5
        self._rule = rule
        self._options: dict[str, Any] = {"weights": rng.normal(size=(units, inputs)) / 4} | options
        self.start = self.layer()
        on, off = min(self.start.activation.high, 1), max(self.start.activation.low, -1)
        wanted = self.X[:, np.arange(units) % inputs] > 0
        self.d = np.where(wanted, float(on), off) if self.start.rule.supervised else None

    def layer(self, **more: Any) -> Layer:
        return Layer(self._rule, **self._options | more)

    def trained(self, *cuts: int, **more: Any) -> Array:
        layer = self.layer(**more)
        for span in map(slice, (0, *cuts), (*cuts, None)):
            layer.train(self.X[span], None if self.d is None else self.d[span])
            layer.predict(self.X[:60])
        return layer.weights

    def by_plain_loop(self, **more: Any) -> Array:
        """Only the plain loop keeps a record."""
        layer, d = self.layer(**more), self.X[:, :0] if self.d is None else self.d
        layer.learn([Batch(self.X, d)], Record(rate=np.empty(len(d))))
        return layer.weights

    def require(self, promise: str, kept: Any) -> None:
        if not kept:
            raise RuleError(f"Rule {self.start.rule.name} fails the check that {promise}.")

    @contextlib.contextmanager
    def checking(self, promise: str, *errors: type[Exception]) -> Iterator[None]:
        try:
            yield
        except errors as error:
            raise RuleError(f"Rule {self.start.rule.name} fails the check that {promise}: {error}") from None


def _check_plain_paths(trial: _Trial) -> None:
    with trial.checking("its rate is stable", DivergenceError):
        weights = trial.trained()
    size = trial.start.batch_size
    trial.require("it changes the weights", not np.array_equal(weights, trial.start.weights))
    trial.require("a run repeats exactly", np.array_equal(trial.trained(), weights))
    chunked = trial.trained(*(cut * size for cut in (1, 7, 30) if cut * size < len(trial.X)))
    trial.require("chunks, with predictions between them, equal one pass", np.array_equal(chunked, weights))
    trial.require("a trace equals training", np.array_equal(trial.layer().trace(trial.X, trial.d).weights[-1], weights))
    stepped, batched = trial.layer(batch_size=1), trial.layer(batch_size=4)
    for k, x in enumerate(trial.X):
        stepped.step(x, None if trial.d is None else trial.d[k])
    trial.require("steps equal training", np.array_equal(stepped.weights, trial.trained(batch_size=1)))
    with trial.checking("it is stable in batches", DivergenceError):
        batched.train(trial.X, trial.d)
    with interpreted(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        trial.require("compiled, it does what the plain Python does", np.allclose(trial.trained(), weights, atol=1e-9))
    single = trial.trained(weights=trial.start.weights.astype(np.float32))
    trial.require("float32 gives about the same", np.allclose(single, weights, rtol=1e-2, atol=1e-3))
    trial.X[::10] = 0
    with trial.checking("it survives inputs of 0", DivergenceError, RuleError):
        trial.trained()


def _check_fast_paths(rule: Any, options: dict[str, Any], units: int | None) -> None:
    sparse = _Trial(rule, options | {"bias": True, "metric": "dot"}, rows=60, inputs=12, units=units or 3)
    if not sparse.start.rule.only_signal or sparse.d is None:
        return
    for shape, trial in {
        "a wide layer": _Trial(rule, options, rows=300, inputs=64, units=units or 24),
        "one unit on a long call": _Trial(rule, options, rows=20_000, inputs=5, units=units or 1),
    }.items():
        with trial.checking(f"its rate is stable for {shape}", DivergenceError):
            trial.require(
                f"{shape} equals the plain loop", np.allclose(trial.trained(), trial.by_plain_loop(), atol=1e-8)
            )
    if sparse.start.takes_sparse_rows:
        sparse.X[abs(sparse.X) < 0.5] = 0
        rows, columns = sparse.X.nonzero()
        layer = copy.copy(sparse.start)
        starts = np.searchsorted(rows, np.arange(len(sparse.X) + 1))
        layer.learn([Batch(SparseRows(sparse.X[rows, columns].astype(layer.dtype), columns.copy(), starts), sparse.d)])
        sparse.require("sparse rows equal dense ones", np.allclose(layer.weights, sparse.by_plain_loop(), atol=1e-8))
    _check_network(_Trial(rule, options | {"bias": None}, rows=1, inputs=5, units=units or 3))


def _check_network(trial: _Trial) -> None:
    """Over a hidden layer that passes its inputs on, the output units get the signals that a layer's get."""
    layer = trial.layer(bias=True, rate=0.01, batch_size=1)
    if "state" in layer.rule.reads or "peak" in layer.rule.reads or not layer.activation.steepest:
        return
    settings: dict[str, Any] = {"activation": ["linear", layer.activation], "bias": True, "rate": 0.01, **layer.options}
    network = Network(weights=[np.eye(5), layer.weights], rule=layer.rule, **settings)
    signals = network.trace(trial.X, trial.d).signal[-1], layer.trace(trial.X, trial.d).signal
    trial.require("a network's outputs get the signal that a layer's do", np.allclose(*signals))


@contextlib.contextmanager
def _random_state_kept() -> Iterator[None]:
    """Uncompiled, a rule that draws random numbers has the global generators seeded for it."""
    of_numpy, of_python = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(of_numpy)  # noqa: NPY002
        random.setstate(of_python)
