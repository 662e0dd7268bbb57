"""Capacity experiments: how much does each rule hold, and from how much noise does it recall?"""

import itertools
import math
from typing import Any

import numpy as np

from .._checks import Array, choice, fits_memory, positive, real, whole
from .._table import Table
from .._threads import in_workers
from .hopfield import Memory
from .trials import Point, Protocol, Scores, run_trials

_Z = 1.96  # for 95% intervals
_TRIAL_WORK = 2**22  # operations of one sweep over all cues, from which a second thread is a gain
_SWEEP_WORK = 2**28


class Capacity(Table):
    """One row for each rule, size, load and noise."""

    def curves(self) -> dict[tuple[Any, ...], list[dict[str, Any]]]:
        """For each rule, size and noise, its rows in order of load."""
        curves: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
        for row in sorted(self.records(), key=lambda row: row["load"]):
            curves.setdefault((row["rule"], row["units"], row["noise"]), []).append(row)
        return curves

    def limits(self) -> Table:
        """The load at which the share recalled falls through one half; NaN if the sweep does not cross it."""
        rows = []
        for (rule, units, noise), curve in self.curves().items():
            crossings = (
                float(np.interp(0.5, [b["recalled"], a["recalled"]], [b["load"], a["load"]]))
                for a, b in itertools.pairwise(curve)
                if a["recalled"] >= 0.5 > b["recalled"]
            )
            rows.append({"rule": rule, "units": units, "noise": noise, "limit": next(crossings, math.nan)})
        return Table(rows)


def capacity(
    rules: Any = "hebb",
    sizes: Any = None,
    loads: Any = (0.05, 0.1, 0.15, 0.2, 0.25),
    noise: Any = 0.0,
    *,
    patterns: Any = None,
    trials: int = 10,
    cues: int = 50,
    overlap: float = 0.9,
    mode: str = "async",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Capacity:
    """Store and recall over every combination of the first four arguments, each one value or a list.

    >>> table = capacity("hebb", sizes=500, loads=[0.05, 0.3], trials=3)
    >>> table["recalled"].round(1)
    array([1., 0.])

    Args:
        rules: Names of storage rules, or empty memories whose options are to be used.
        sizes: Numbers of units; 200 by default.
        loads: Patterns for each unit.
        noise: The share of a cue's bits that are flipped.
        patterns: Your own patterns, to draw from in place of random ones. They set the size.
        trials: Memories built for each row.
        cues: The most patterns tried in each memory.
        overlap: What an answer must keep of its pattern to count as recalled.
        seed: The same seed gives the same table, on any number of cores.
    """
    settings = [_settings(rule) for rule in _listed("rules", rules)]
    pool = None
    if patterns is not None:
        if sizes is not None:
            raise ValueError("Give sizes or patterns, not both: your patterns set the size.")
        own = Memory().store(patterns)
        pool, sizes = own._rows, own.codings[0].units
    sizes = [whole("A size", size, 2) for size in _listed("sizes", 200 if sizes is None else sizes)]
    loads = [positive("A load", load) for load in _listed("loads", loads)]
    noises = [real("noise", share, 0, 1) for share in _listed("noise", noise)]
    points = [Point(rule, n, max(1, round(load * n))) for rule, n, load in itertools.product(settings, sizes, loads)]
    for _, units, count in points:
        fits_memory(f"{count:,} patterns of {units:,} units", count * units, "Use a smaller size or load.")
        if pool is not None and count > len(pool):
            raise ValueError(f"A load of {count / units:.3g} takes {count} patterns, but there are {len(pool)}.")
    sync = choice("mode", mode, ("async", "sync")) == "sync"
    protocol = Protocol(noises, whole("cues", cues), real("overlap", overlap, 0, 1), sync, whole("seed", seed, 0), pool)
    lots = [protocol.lots(point, whole("trials", trials)) for point in points]
    jobs = [(point, protocol, lot) for point, some in zip(points, lots, strict=True) for lot in some]
    work = sum(map(protocol.work, points))
    # Threads take turns at Python, which is most of a small trial, and take a while to start.
    brief = work < _TRIAL_WORK * len(points) or work * trials < _SWEEP_WORK
    results, rows = iter(in_workers(run_trials, jobs, n_jobs, "Sweeping", progress, brief)), []
    for point, some in zip(points, lots, strict=True):
        scores = np.concatenate([next(results) for _ in some], axis=1)
        rows += [_row(point, protocol, share, Scores(*scores[:, :, k])) for k, share in enumerate(noises)]
    return Capacity(rows)


def _row(point: Point, protocol: Protocol, noise: float, scores: Scores) -> dict[str, Any]:
    (settings, units, count), means = point, Scores(*np.mean(scores, axis=1))
    low, high = _interval(scores.recalled, min(protocol.cues, count))
    label, random = _label(settings), protocol.pool is None
    hebb = random and label == "hebb"
    return {
        "rule": label,
        "units": units,
        "patterns": count,
        "load": count / units,
        "noise": noise,
        "recalled": means.recalled,
        "low": low,
        "high": high,
        "exact": means.exact,
        "overlap": means.overlap,
        "stable": means.stable,
        "bit_error": means.bit_error,
        "bit_error_law": math.erfc(math.sqrt(units / (2 * count))) / 2 if hebb else math.nan,
        "stable_law": _most_stable(label, settings.get("degree"), units) if random else math.nan,
        "retrieval_law": 0.138 * units if hebb else math.nan,
    }


def _most_stable(label: str, degree: int | None, n: int) -> float:
    """About how many random patterns the rule can keep stable, for large n."""
    if degree and label == f"dense degree={degree}":
        return float(n) ** (degree - 1) / (2 * math.prod(range(2 * degree - 3, 0, -2)) * math.log(n))
    laws = {
        "hebb": n / (2 * math.log(n)),
        "storkey": n / math.sqrt(2 * math.log(n)),
        "projection": n,
        "gardner": 2 * n,
    }
    return float(laws.get(label, math.nan))


def _interval(shares: Array, cues: int) -> tuple[float, float]:
    """Wilson's 95% interval. Cues in one memory fail together, so the spread of trials sets their worth."""
    p, worth = float(shares.mean()), float(len(shares) * cues)
    if (variance := float(shares.var())) > 0:
        worth = min(worth, p * (1 - p) * (len(shares) - 1) / variance)
    centre, reach = p + _Z**2 / (2 * worth), _Z * math.sqrt(p * (1 - p) / worth + (_Z / (2 * worth)) ** 2)
    return min(p, max(0, (centre - reach) / (1 + _Z**2 / worth))), max(
        p, min(1, (centre + reach) / (1 + _Z**2 / worth))
    )


def _listed(name: str, values: Any) -> list[Any]:
    listed = [values] if isinstance(values, str | Memory) or not np.iterable(values) else list(values)
    if not listed:
        raise ValueError(f"{name} is empty: there is nothing to sweep.")
    return listed


def _settings(rule: Any) -> dict[str, Any]:
    memory = rule if isinstance(rule, Memory) else Memory(rule)
    if memory.rule is None:
        raise ValueError("A sweep needs a storage rule; a given matrix stores nothing.")
    return memory._settings()


def _label(settings: dict[str, Any]) -> str:
    usual = Memory(settings["rule"])._settings() | ({"diagonal": False} if "degree" in settings else {})
    return " ".join([settings["rule"], *(f"{k}={v}" for k, v in settings.items() if usual.get(k) != v)])
