"""Forecasts made row by row, in bounded memory. At each step: learn from what has just come true, then forecast."""

import math
from typing import Any

import numpy as np

from .._checks import Array, fits_memory, whole
from ..engine.monitor import automatic_rate
from ..engine.state import Batch, Record
from ..rules import as_rule
from ..training.layer import Layer

_BLOCK = 2**18
_MOST = 1e6  # times its size in the warm-up that a driver may count for


class Forecaster:
    """Column 0 is the series and the others are its drivers. The rule learns the change from the last value."""

    def __init__(self, columns: int, lags: int, horizon: int, warmup: int, rule: Any, **options: Any) -> None:
        self.lags, self.horizon, self.warmup = whole("lags", lags), whole("horizon", horizon), whole("warmup", warmup)
        as_rule(rule).require("A forecast", supervised=True)
        fits_memory("The lags and the horizon", 64 * (lags + horizon) * columns, "Use fewer.")
        self._layer = Layer(rule, bias=True, activation="linear", **options).start(lags * columns, 1)
        # The last steps, with one more column for the forecast that was issued at each.
        self._tail = np.full((lags + horizon, columns + 1), np.nan)
        self._waiting: list[Array] = []  # steps of the warm-up, until their sizes are known
        self._centre = self._scale = np.zeros(0)
        self._last, self._seen = -1, 0
        self._range, self._scores = np.full((2, lags * columns + 1), np.nan), Scores()

    @property
    def future(self) -> Array:
        """The forecasts for the `horizon` steps after the last row."""
        return self._tail[-self.horizon :, -1].copy()

    @property
    def scores(self) -> dict[str, Any]:
        if not self._scores.count:
            raise ValueError(
                f"No step is left to forecast: the warm-up takes {self.warmup} of the {self._seen} complete rows, and "
                f"each forecast needs {self.lags} of them in a row, {self.horizon} before. Use fewer lags or more data."
            )
        return self._scores.summary()

    def feed(self, rows: Array, positions: Array) -> Array:
        """The forecast that had been made for each row. Positions rise, and skip where steps are missing."""
        size = max(1, _BLOCK // (len(self._tail) * rows.shape[1]))
        spans = [slice(first, first + size) for first in range(0, len(rows), size)]
        return np.concatenate([self._feed(rows[span], positions[span]) for span in spans])

    def _feed(self, rows: Array, positions: Array) -> Array:
        # A gap longer than the memory is as good as any longer one.
        at = np.cumsum(np.minimum(np.diff(positions, prepend=self._last), len(self._tail) + 1)) - 1
        steps = np.full((at[-1] + 1, rows.shape[1]), np.nan)
        steps[at], self._last = rows, positions[-1]
        complete = self._seen + np.cumsum(~np.isnan(steps).any(axis=1))
        self._seen = int(complete[-1])
        start = 0
        if not len(self._scale):
            start = int(np.searchsorted(complete, self.warmup)) + 1
            self._waiting.append(steps[:start])
            if start > len(steps):
                return np.full(len(rows), np.nan)
            early, self._waiting = np.concatenate(self._waiting), []
            self._centre, self._scale = np.nanmean(early, axis=0), np.nanstd(early, axis=0)
            constant = np.nanmin(early, axis=0) == np.nanmax(early, axis=0)
            self._centre[constant], self._scale[constant] = np.nanmin(early, axis=0)[constant], 0
            self._advance(early)
            self._tail[:-1, -1] = np.nan  # those forecasts were scaled by steps that came after them
        if start == len(steps):
            return np.full(len(rows), np.nan)
        forecasts, persistence = self._advance(steps[start:])
        self._scores.add(steps[start:, 0], forecasts, persistence)
        return np.concatenate([np.full(start, np.nan), forecasts])[at]

    def _advance(self, steps: Array) -> tuple[Array, Array]:
        """For each step, the forecast and the last value known when it was made."""
        known, horizon = len(self._tail), self.horizon
        line = np.vstack([self._tail, np.c_[steps, np.full(len(steps), np.nan)]])
        values = line[:, :-1] - self._centre
        for column in np.flatnonzero(self._scale == 0):  # constant so far: its first change sets its size
            changes = abs(values[:, column])
            self._scale[column] = changes[changes > 0][:1].sum()
        scale = np.where(self._scale > 0, self._scale, 1)
        values[:, 1:] = np.clip(values[:, 1:], -_MOST * scale[1:], _MOST * scale[1:])
        values /= scale

        # Each step gives two samples: the one that it completes, and then one to forecast from.
        now = np.arange(known, len(line))
        origins = np.c_[now - horizon, now].ravel()
        X = values[origins[:, None] - np.arange(self.lags)].reshape(len(origins), -1)
        d = np.c_[values[now, 0] - values[now - horizon, 0], np.zeros(len(now))].ravel()
        usable, learns = ~np.isnan(X.sum(axis=1) + d), np.tile([True, False], len(now))
        X, d, origins, learns = X[usable], d[usable, None], origins[usable], learns[usable]
        if len(X):
            low, high = self._bounds(np.c_[X, d], learns)
            X[~learns] = np.fmin(np.fmax(X[~learns], low[:, :-1]), high[:, :-1])
            outputs = np.empty_like(d)
            self._layer.learn([Batch(X, d, self._rates(X), learn=learns)], Record(output=outputs))
            asked = origins[~learns]
            line[asked, -1] = (
                line[asked, 0] + np.fmin(np.fmax(outputs[~learns, 0], low[:, -1]), high[:, -1]) * self._scale[0]
            )
        self._tail = line[-known:]
        return line[now - horizon, -1], line[now - horizon, 0]

    def _bounds(self, samples: Array, learns: Array) -> tuple[Array, Array]:
        """For each forecast, how far its inputs and its change may go: two ranges beyond those learned so far.

        A weight that was fitted to a gauge's jitter must not be trusted when that gauge first moves.
        """
        learned = np.vstack([self._range, np.where(learns[:, None], samples, np.nan)])
        low, high = np.fmin.accumulate(learned), np.fmax.accumulate(learned)
        self._range = np.array([low[-1], high[-1]])
        low, high = low[2:][~learns], high[2:][~learns]
        return low - 2 * (high - low), high + 2 * (high - low)

    def _rates(self, X: Array) -> Array | None:
        """The automatic rate is for each row's own power, so that one flood does not slow what follows."""
        if self._layer.rate != "auto":
            return None
        rate = automatic_rate(self._layer.rule.limit, self._layer.rule.share, steepest=1.0)
        return np.full(len(X), rate(np.maximum((X**2).sum(axis=1), X.shape[1]) + 1))


class Scores:
    """Running sums for the efficiency of a forecast and of persistence, over the same steps."""

    def __init__(self) -> None:
        self.count, self._origin, self._sums = 0, math.nan, np.zeros(4)

    def add(self, observed: Array, forecasts: Array, persistence: Array) -> None:
        both = ~np.isnan(observed + forecasts)
        if both.any():
            observed = observed[both]
            self._origin = self._origin if self.count else observed[0]
            gaps = observed - forecasts[both], observed - persistence[both], observed - self._origin
            self._sums += [*((gap**2).sum() for gap in gaps), gaps[2].sum()]
            self.count += len(observed)

    def summary(self) -> dict[str, Any]:
        error, naive, squares, total = self._sums.tolist()
        spread = squares - total**2 / self.count or math.nan
        return {
            "nse": 1 - error / spread,
            "rmse": math.sqrt(error / self.count),
            "persistence_nse": 1 - naive / spread,
            "persistence_rmse": math.sqrt(naive / self.count),
            "scored": self.count,
        }


def usual_settings(complete_rows: int, columns: int, lags: int | None, warmup: int | None) -> tuple[int, int]:
    """A third of the rows for the warm-up, a year of days at most, and as many lags as that can teach."""
    warmup = max(1, min(complete_rows // 3, 365)) if warmup is None else warmup
    return max(1, min(3, complete_rows // (20 * columns))) if lags is None else lags, warmup
