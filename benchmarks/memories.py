"""Storing and recall. The NumPy versions are batched, synchronous and in float32, and give no verdict."""

import faiss
import hopfieldkit
import hopfieldnetwork
import numkong
import numpy as np

import hebbkit as hk

from .contest import Contest

SWEEPS = 20  # at most, for both sides


def task(rng, units, count, cues, noise=0.1):
    X = rng.choice(np.int8([-1, 1]), (count, units))
    truth = X[rng.integers(count, size=cues)]
    return X, np.where(rng.random(truth.shape) < noise, -truth, truth), truth


def right_bits(truth):
    return lambda answers: np.mean(answers == truth[: len(answers)])


def settle(net, cues):
    """Only the cues that still move are worked on."""
    states, moving = cues.astype(np.float32), np.arange(len(cues))
    now = states
    for _ in range(SWEEPS):
        after = np.copysign(np.float32(1), net(now))
        changed = (after != now).any(axis=1)
        states[moving], moving, now = after, moving[changed], after[changed]
        if not len(moving):
            break
    return states


def numpy_net(rule, X):
    X = X.astype(np.float32)
    count, units = X.shape
    if rule == "hebb":
        return lambda S: (S @ X.T) @ X - count * S
    if rule == "dense":
        return lambda S: np.exp(np.maximum((m := S @ X.T) - m.max(axis=1, keepdims=True), -20) * 3) @ X
    if rule == "cubic":
        return lambda S: ((m := S @ X.T) * m) @ X - 2 * S * m.sum(axis=1, keepdims=True)
    if rule == "projection":
        duals = np.linalg.solve(X @ X.T, X)
        own = (duals * X).sum(axis=0)
        return lambda S: (S @ X.T) @ duals - own * S
    W = np.zeros((units, units), np.float32)
    if rule == "storkey":
        for x in X:
            z = (x / 2 - W @ x) / units
            W *= np.float32(1 + 2 / units)
            W += np.stack([x, z], axis=1) @ np.stack([z, x])
            np.fill_diagonal(W, 0)
    while rule == "gardner" and (short := 2 * units >= X * (X @ W.T)).any():
        W += (X * short).T @ X
        np.fill_diagonal(W, 0)
    return lambda S: S @ W.T


def one_by_one(peer, X, cues):
    if peer is hopfieldnetwork:
        network, answers = peer.HopfieldNetwork(X.shape[1]), cues.astype(float)
        network.train_pattern(X.T.astype(float))
        for state in answers:
            network.set_initial_neurons_state(state)
            network.update_neurons(0, "async", run_max=True)
        return answers
    network = peer(X.shape[1]).fit(X)
    return np.array([network.recall(cue) for cue in cues])


def empty_memory(rule):
    return hk.Memory(degree=3) if rule == "cubic" else hk.Memory(rule)


def store_and_recall(rule, X, cues, mode="async"):
    return empty_memory(rule).store(X).recall(cues, mode=mode, sweeps=SWEEPS).patterns


def rule_contests(rule, X, cues, truth, slow_peers):
    def contest(peers, target):
        job = f"{rule}, store {len(X):,}×{X.shape[1]:,}, recall {len(cues):,}"
        return Contest(job, lambda: store_and_recall(rule, X, cues), peers, target, right_bits(truth), 1e-3)

    yield contest({"NumPy": lambda: settle(numpy_net(rule, X), cues)}, 2)
    for name, peer, target in slow_peers:
        yield contest({name: lambda peer=peer: one_by_one(peer, X, cues)}, target)


def jobs(rng, threads):
    faiss.omp_set_num_threads(threads)
    kits = {"hebb": hopfieldkit.HopfieldNetwork, "gardner": hopfieldkit.PerceptronHopfieldNetwork}
    data = task(rng, 1024, 64, 1000)
    for rule in ("hebb", "dense", "cubic", "storkey", "projection", "gardner"):
        peers = [("hopfieldnetwork", hopfieldnetwork, 300)] * (rule == "hebb")
        yield from rule_contests(rule, *data, peers + [("hopfieldkit", kits.get(rule), 2)] * (rule in kits))
    yield halfway(rng, data[0], 1000)
    for units, count, noise in [(256, 100_000, 0.2), (512, 50_000, 0.2), (1024, 100_000, 0.2), (1024, 100_000, 0.4)]:
        yield from searches(*task(rng, units, count, 500, noise), noise)
    for units, count in [(8192, 8000), (10_000, 8000), (1024, 1000)]:
        yield from searches(*task(rng, units, count, 500, 0.2), 0.2)
    yield sweep(500, trials=30)
    yield sweep(1500, trials=2)


def halfway(rng, X, count):
    """Cues that are exactly as near to two patterns, so that the recall loop must choose."""
    first = rng.integers(len(X), size=count)
    a, b = X[first], X[(first + 1) % len(X)]
    place = np.cumsum(a != b, axis=1)
    cues = np.where(a == b, np.where(rng.random(a.shape) < 0.1, -a, a), np.where(place % 2, a, b))
    cues[(a != b) & (place == place[:, -1:]) & (place % 2 == 1)] = 0
    return Contest(
        f"dense, store {len(X):,}×{X.shape[1]:,}, recall {count:,} halfway between two",
        lambda: store_and_recall("dense", X, cues),
        {"NumPy": lambda: settle(numpy_net("dense", X), cues)},
        2,
        lambda answers: np.mean((answers == a).all(axis=1) | (answers == b).all(axis=1)),
    )


def searches(X, cues, truth, noise):
    """The default memory, with its verdicts, beside a search for the nearest pattern by Hamming distance."""
    memory, index, bits = hk.Memory().store(X), faiss.IndexBinaryFlat(X.shape[1]), np.packbits(X > 0, axis=1)
    index.add(bits)
    packed = numkong.hammings_pack(bits, dtype="uint1")
    peers = {
        "faiss": lambda query: index.search(query, 2)[1][:, 0],
        "NumKong": lambda query: np.asarray(numkong.hammings_packed(query, packed)).argmin(axis=1),
        "NumKong cdist": lambda query: np.asarray(numkong.cdist(query, bits, "hamming", dtype="uint1")).argmin(axis=1),
    }
    job = f"dense, {len(X):,}×{X.shape[1]:,} stored, {noise:.0%} flips"
    yield Contest(
        f"{job}, {len(cues)} cues",
        lambda: memory.recall(cues).patterns,
        {name: lambda peer=peer: X[peer(np.packbits(cues > 0, axis=1))] for name, peer in peers.items()},
        2,
        right_bits(truth),
        0.01,  # ties fall differently
    )
    yield Contest(
        f"{job}, 20 one by one",
        lambda: [memory.recall(cue).patterns for cue in cues[:20]],
        {
            name: lambda peer=peer: [X[peer(np.packbits(cue > 0)[None])[0]] for cue in cues[:20]]
            for name, peer in peers.items()
        },
        1,
        right_bits(truth),
        0.01,  # ties fall differently
    )


def sweep(units, trials):
    loads = np.array([0.03, 0.05, 0.2])
    counts = np.rint(loads * units).astype(int)
    return Contest(
        f"Capacity sweep, n = {units:,}, {3 * trials} memories",
        lambda: hk.capacity("hebb", units, loads, 0.15, trials=trials, cues=1, progress=False)["exact"],
        {"hopfieldkit": lambda: hopfieldkit.empirical_capacity_scan(units, counts, trials)["success_rates"]},
        200,
        np.mean,
        0.2,
    )
