"""Every storage rule beside batched NumPy, over sizes and loads."""

import math

import numpy as np

from .contest import race, warm_up
from .memories import SWEEPS, empty_memory, numpy_net, right_bits, settle, store_and_recall, task

# A light load, and the heaviest from which cues with 10% flips still come back.
LOADS = {
    "hebb": lambda n: (n // 16, round(0.138 * n)),
    "projection": lambda n: (n // 16, n // 2),
    "storkey": lambda n: (n // 16, round(n / math.sqrt(2 * math.log(n)))),
    "gardner": lambda n: (n // 16, n // 2),
    "cubic": lambda n: (n // 16, n // 2, min(round(n**2 / (6 * math.log(n))), 4096)),
}


def jobs(rng, threads):
    for rule, counts in LOADS.items():
        for units in (256, 1024, 4096):
            for count in counts(units):
                yield row(rule, *task(rng, units, count, 1000))


def row(rule, X, cues, truth):
    nets = []

    def in_numpy():
        nets[:] = [numpy_net(rule, X)]
        return settle(nets[0], cues)

    ours = {mode: lambda mode=mode: store_and_recall(rule, X, cues, mode) for mode in ("async", "sync")}
    memory = empty_memory(rule).store(X)
    for mode in ours:
        warm_up(lambda mode=mode: memory.recall(cues, mode=mode, sweeps=SWEEPS))
    warm_up(lambda: empty_memory(rule).store(X[:256]))
    results, best = race({**ours, "NumPy": in_numpy}, 1)
    singly = {
        "hebbkit": lambda: [memory.recall(cue, sweeps=SWEEPS) for cue in cues[:20]],
        "NumPy": lambda: [settle(nets[0], cue[None]) for cue in cues[:20]],
    }
    single = race(singly, 0.3)[1]
    return {
        "rule": rule,
        "units": X.shape[1],
        "patterns": len(X),
        "ms": f"{best['async'] * 1e3:.3g}" if best["async"] < 1 else f"{best['async'] * 1e3:.0f}",
        **{mode: f"{best['NumPy'] / best[mode]:.2f}" for mode in ours},
        "µs for one": f"{single['hebbkit'] / 20 * 1e6:.0f}",
        "one cue": f"{single['NumPy'] / single['hebbkit']:.2f}",
        "quality": " / ".join(f"{np.round(right_bits(truth)(answers), 3):g}" for answers in results.values()),
    }
