"""Layer: one pass, wide layers, a user's rule, and one sample at a time."""

import numpy as np
import padasip
from river import linear_model, optim
from sklearn.linear_model import Perceptron, SGDRegressor

import hebbkit as hk

from .contest import Contest

ONE_PASS = {"penalty": None, "fit_intercept": False, "max_iter": 1, "tol": None, "shuffle": False}


@hk.rule
def own_lms(u):
    return u.d - u.net


def trained(rule, X, d, **options):
    layer = hk.Layer(rule, **options)
    layer.train(X, d)
    return layer.weights


def lms_pass(job, X, d, w, target=3):
    rate = 0.01 / float(np.mean(np.square(np.asarray(X[:1000], float)).sum(axis=1)))
    return Contest(
        job,
        lambda: trained("lms", X, d, rate=rate)[0],
        {"SGDRegressor": lambda: SGDRegressor(learning_rate="constant", eta0=rate, **ONE_PASS).fit(X, d).coef_},
        target,
        lambda found: -np.linalg.norm(found - w),
        slack=1e-4,
    )


def regression(rng, rows, columns):
    X, w = rng.normal(size=(rows, columns)), rng.normal(size=columns)
    return X, X @ w + rng.normal(size=rows) / 10, w


def jobs(rng, threads):
    for rows, columns in [(1_000_000, 16), (200_000, 128)]:
        yield from one_unit(*regression(rng, rows, columns))
    for dtype in (np.float64, np.float32):
        yield ten_classes(rng, dtype, threads)
        yield from wide(rng, dtype)
    yield from steps(*regression(rng, 20_000, 16))


def one_unit(X, d, w):
    size, flat = f"{len(X):,}×{X.shape[1]}", X.ravel()
    contest = lms_pass(f"LMS, one pass, {size}", X, d, w)
    yield contest
    yield Contest(contest.job, contest.ours, {"one read of X": lambda: flat @ flat}, 0.5)
    built_in = {"the built-in rule": lambda: trained("lms", X, d, rate=1e-3)}
    yield Contest(f"A user's LMS, {size}", lambda: trained(own_lms, X, d, rate=1e-3), built_in, 0.91)


def ten_classes(rng, dtype, threads):
    y = rng.integers(10, size=60_000)
    X = (rng.normal(size=(10, 784))[y] / 6 + rng.normal(size=(60_000, 784))).astype(dtype)
    D = np.where(y[:, None] == np.arange(10), 1, -1).astype(dtype)
    return Contest(
        f"Perceptron, 10 classes, 60,000×784, {dtype.__name__}",
        lambda: trained("perceptron", X, D, rate=0.5),
        {"Perceptron": lambda: Perceptron(n_jobs=threads, **ONE_PASS).fit(X, y).coef_},
        7,
        lambda W: np.mean((X[:5000] @ W.T).argmax(axis=1) == y[:5000]),
        slack=0.01,
    )


def wide(rng, dtype):
    X, W = rng.normal(size=(8192, 784)).astype(dtype), rng.normal(size=(512, 784)).astype(dtype)
    D = X @ W.T
    gemm = {"GEMM, as many operations": lambda: (X @ W.T, D.T @ X)}
    for name, rule in [("LMS", "lms"), ("a user's rule", own_lms)]:
        job = f"512 units × 784, {name}, {dtype.__name__}"
        yield Contest(job, lambda rule=rule: trained(rule, X, D, rate=1e-4), gemm, 0.7)


def steps(X, d, w):
    arrays, targets = list(X), d.tolist()
    dicts = [dict(enumerate(x)) for x in X.tolist()]

    singles = list(X.astype(np.float32))

    def ours(rows=arrays):
        layer = hk.Layer("lms", rate=0.01)
        for x, target in zip(rows, targets, strict=True):
            layer.step(x, target)
        return layer.weights[0]

    def watched():
        layer = hk.Layer("lms", rate=0.01)
        for x, target in zip(arrays, targets, strict=True):
            layer.step(x, target)
            weights = layer.weights
        return weights[0]

    def with_padasip():
        model = padasip.filters.FilterLMS(16, mu=0.01, w="zeros")
        for x, target in zip(arrays, targets, strict=True):
            model.adapt(target, x)
        return model.w

    def with_river():
        model = linear_model.LinearRegression(optim.SGD(0.005), intercept_lr=0)
        for x, target in zip(dicts, targets, strict=True):
            model.learn_one(x, target)
        return np.array([model.weights[i] for i in range(16)])

    peers = {"padasip": with_padasip, "river": with_river}
    for name, side, target in [("", ours, 4), (", float32", lambda: ours(singles), 2), (", weights read", watched, 2)]:
        yield Contest(
            f"Layer.step, 16 inputs, 20,000 times{name}", side, peers, target, lambda v: -np.linalg.norm(v - w), 1e-5
        )
