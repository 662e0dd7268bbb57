"""What the classifier and the regressor share: one layer or several, on standardised and shuffled rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse

from .._checks import Array, finite, positive
from ..engine.state import Batch
from ..rules import RULES, as_rule
from ..training.layer import Layer
from ..training.network import Network
from ..training.start import working_type
from . import blocks, tuning
from .base import Estimator, RateScale
from .blocks import Block
from .least_squares import LeastSquares
from .parts import Part
from .rows import LayerStream, Running, Supervision
from .scaler import Scaler


class Supervised(Estimator):
    """Subclasses turn y into targets for the units. `model_` is a layer, a network, or None for least squares."""

    _sparse = True
    hidden: Any
    activation: Any
    n_samples_: int  # in the fit
    n_outputs_: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn afresh."""
        return self._fit(X, y, sample_weight)

    @property
    def coef_(self) -> Array:
        """The weights, in the units of your columns. A model with hidden layers has none."""
        return self._linear()[0]

    @property
    def intercept_(self) -> Any:
        return self._linear()[1]

    @property
    def _hidden(self) -> list[int]:
        return [] if self.hidden is None else np.atleast_1d(self.hidden).tolist()

    def _chosen_rule(self, X: Any) -> Any:
        return self.rule

    def _output_activation(self) -> Any:
        return "linear"

    def _note_targets(self, parts: Sequence[Part]) -> None:
        """Look at every y of a fit, and set `n_samples_` and `n_outputs_`."""
        raise NotImplementedError

    def _targets(self, y: Array) -> Array:
        raise NotImplementedError

    def _stream_targets(self, y: Array) -> Array:
        return self._targets(y)

    def _importance(self, part: Part) -> Array | None:
        return part.weights

    def _output_scaling(self) -> tuple[Any, Any]:
        """What turns the net into the answer: a factor and an offset."""
        return 1.0, 0.0

    def _training_error(self, part: Part) -> float:
        """How far a small network is from a fit that another start could not better; 0 if it is there."""
        raise NotImplementedError

    def _set_up(self, X: Any, rows: int) -> None:
        rule, dtype = as_rule(self._chosen_rule(X)).require(type(self).__name__, supervised=True), working_type(X.dtype)
        if self.rate != "auto":
            positive("rate", self.rate)
        output, seed, sparse = self._output_activation(), self.progress_.seed, False
        if self._hidden:
            self.model_ = tuning.network_for(self._hidden, self.activation, output, rule, rows, seed)
            self.model_.start(X.shape[1], self.n_outputs_, dtype)
        elif rule is RULES["rls"]:
            self.model_, self.least_squares_ = None, LeastSquares.blank(X.shape[1], self.n_outputs_)
        else:
            self.model_ = Layer(rule, bias=True, activation=output, units=self.n_outputs_)
            self.model_.start(X.shape[1], self.n_outputs_, dtype)
            sparse = blocks.is_truly_sparse(X) and self.model_.takes_sparse_rows
        self.scaler_ = Scaler.blank(X.shape[1], sparse)
        # Rates are for a row of this weight and this x·x.
        self.reference_weight_ = self.reference_power_ = 1.0

    def _prepare(self, parts: Sequence[Part]) -> int:
        self._note_targets(parts)
        X = parts[0].X
        self._set_up(X, self.n_samples_)
        if self.model_ is None:
            return 1
        weight = squares = 0.0
        for part in parts:
            importance = self._importance(part)
            weight += part.X.shape[0] if importance is None else importance.sum()
            squares += part.X.shape[0] if importance is None else importance @ importance
            self.scaler_ = self.scaler_.after(part.X, part.weights)
        self.scaler_ = self.scaler_.checked(X).decorrelated(X, self.n_samples_)
        self.reference_power_ = self.scaler_.usual_power(X)
        self.reference_weight_ = squares / weight if weight else 1.0
        # Uneven weights leave fewer rows that matter.
        rows = max(weight**2 / (squares or 1), self.n_samples_ / 100)
        return tuning.epochs_for(self.model_, rows, self.reference_power_, self.scaler_.sparse)

    def _annealed(self, fraction_remaining: Array) -> Array:
        return fraction_remaining if isinstance(self.model_, Network) else super()._annealed(fraction_remaining)

    def _learn(self, part: Part, rng: np.random.Generator | None, rate_scale: RateScale) -> float:
        importance = self._importance(part)
        if self.model_ is None:
            self.least_squares_ = self.least_squares_.after(part.X, self._targets(part.y), importance)
            return self.least_squares_.error
        return self.model_.learn(
            self._batch(block, self._targets(part.y[block.rows]), rate_scale(len(block.rows)), importance)
            for block in self.scaler_.blocks(part.X, self.model_.dtype, rng)
        )

    def _stream(self, part: Part, rng: np.random.Generator | None) -> float:
        if not self.__sklearn_is_fitted__():
            self._set_up(part.X, 4096)
        rate_scale = self.model_ and self._by_step(lambda steps: tuning.stream_scale(steps, self._search_steps))
        if self.model_ is None:
            return self._learn(part, rng, rate_scale)
        importance = self._importance(part)

        def batch_of(block: Block, scaler: Scaler) -> Batch:
            self.scaler_ = scaler
            power = max(self.reference_power_, 1 + block.power.mean()) if scaler.sparse else 1 + part.X.shape[1]
            self.reference_power_ = float(power)
            return self._batch(block, self._stream_targets(part.y[block.rows]), rate_scale(len(block.rows)), importance)

        return self.model_.learn(batch_of(*pair) for pair in self.scaler_.streamed(part.X, self.model_.dtype, rng))

    @property
    def _search_steps(self) -> float:
        """The steps over which a stream's rate first falls."""
        return 1000.0 if self.scaler_.sparse or isinstance(self.model_, Network) else 2 * self.reference_power_

    def _layer_stream(self, target: Running | None, levels: tuple[float, float]) -> LayerStream | None:
        layer, columns, mixing = self.model_, self.n_features_in_, self.scaler_.mixing
        if not (isinstance(layer, Layer) and layer.is_online and layer.inputs == columns) or self.scaler_.sparse:
            return None
        if mixing is not None and mixing.shape != (columns, columns):
            return None
        self.reference_power_ = 1.0 + columns
        share = tuning.limit_share(layer, sparse=False)
        first = tuning.first_rate(layer, self.rate, share, self.reference_power_)
        running = Running.of(self.scaler_.moments, columns)
        self.scaler_ = self.scaler_._replace(moments=running.moments)
        return LayerStream(layer, Supervision(running, mixing, target, levels, first, share, self._search_steps))

    def _batch(self, block: Block, d: Array, scale: Array, importance: Array | None) -> Batch:
        weight = None if importance is None else importance[block.rows] / self.reference_weight_
        if isinstance(self.model_, Network):
            return Batch(block.values, d, tuning.network_rate(self._hidden, self.rate) * scale, weight)
        layer, share = self.model_, tuning.limit_share(self.model_, self.scaler_.sparse)
        rates = tuning.first_rate(layer, self.rate, share, self.reference_power_) * scale
        # No outlier or heavy sample may overshoot.
        stable = share * layer.rule.limit(block.power + 1, layer.activation.steepest)
        return Batch(block.values, d, np.minimum(rates if weight is None else rates * weight, stable))

    def _finish(self, parts: Sequence[Part]) -> None:
        if not isinstance(self.model_, Network) or len(parts) > 1:
            return
        most = tuning.tries_for(self.n_samples_, sum(matrix.size for matrix in self.model_.weights))
        first, best = self.progress_, (self.model_, self.progress_)
        least = self._training_error(parts[0]) if most > 1 else 0
        for attempt in range(1, most):
            if not least:
                break
            self.progress_ = first._replace(seed=first.seed + attempt * 2**32, turns=0, errors=())
            self._prepare(parts)
            while self._turns_left:
                self._take_turn(parts)
            if (error := self._training_error(parts[0])) < least:
                best, least = (self.model_, self.progress_._replace(seed=first.seed)), error
        self.model_, self.progress_ = best

    def _linear(self) -> tuple[Array, Array]:
        if not hasattr(self, "model_") or isinstance(self.model_, Network):
            raise AttributeError(f"Only a fitted {type(self).__name__} without hidden layers has coef_ and intercept_.")
        if self.model_ is None:
            return self.least_squares_.weights.copy(), self.least_squares_.intercepts.copy()
        weights, intercepts = self.scaler_.unscaled(self.model_.weights, self.model_.bias)
        spread, offset = self._output_scaling()
        return weights * np.reshape(spread, (-1, 1)), intercepts * spread + offset

    def _nets(self, X: Any) -> Array:
        """(rows, units), for checked rows."""
        if isinstance(self.model_, Network):
            nets = np.empty((X.shape[0], self.n_outputs_))
            for block in self.scaler_.blocks(X, self.model_.dtype, None):
                if not np.isfinite(block.power).all():
                    finite("X", X[block.rows], int(block.rows[0]))
                nets[block.rows] = self.model_.respond(block.values)[0]
            spread, offset = self._output_scaling()
            return nets * spread + offset
        weights, intercepts = self._linear()
        with np.errstate(all="ignore"):
            if scipy.sparse.issparse(X) or X.dtype == float:
                nets = X @ weights.T
            else:  # float32 would lose a small signal on a large mean
                nets = np.concatenate([block.astype(float) @ weights.T for _, block in blocks.dense_blocks(X)])
            nets += intercepts
        if not np.isfinite(nets).all() and not scipy.sparse.issparse(X):
            finite("X", X)
        return np.asarray(nets)
