"""Patterns stored, recalled and forgotten one at a time: what each costs in a memory, and in one four times as full."""

import time

import numpy as np

import hebbkit as hk

MEMORIES = {
    "dense": (hk.Memory, 784, 5000),
    "hebb": (lambda: hk.Memory("hebb"), 4096, 100),
    "hebb, decay=0.02": (lambda: hk.Memory("hebb", decay=0.02), 256, 1000),
    "storkey": (lambda: hk.Memory("storkey"), 1024, 70),
}


def jobs(rng, threads):
    for name, (empty, units, count) in MEMORIES.items():
        X = rng.choice(np.int8([-1, 1]), (4 * count, units))
        costs(empty, X)  # to compile
        few, many = costs(empty, X[:count]), costs(empty, X)
        row = {"memory": name, "units": units, "patterns": f"{count:,} / {4 * count:,}"}
        yield row | {f"{job}, µs": f"{few[job] * 1e6:.0f} / {many[job] * 1e6:.0f}" for job in few}


def costs(empty, X):
    memory, spent = empty(), {}
    spent["store"] = mean_time(memory.store, X[:-50])
    spent["store and recall"] = mean_time(lambda x: memory.store(x).recall(x), X[-50:])
    spent["forget"] = mean_time(lambda _: memory.forget(0), X)
    return spent


def mean_time(call, items):
    start = time.perf_counter()
    for item in items:
        call(item)
    return (time.perf_counter() - start) / len(items)
