"""One row at a time: predict it, then learn from it. Each side gets raw columns in the form that it likes best."""

import numpy as np
from river import cluster, linear_model, preprocessing

import hebbkit as hk

from .contest import Contest
from .estimators import raw

ROWS = 3000


def jobs(rng, threads):
    for columns in (5, 20, 100):
        Z = rng.normal(size=(ROWS, columns))
        X, nets = raw(rng, Z), Z @ rng.normal(size=(columns, 5)) / columns**0.5 + rng.normal(size=(ROWS, 5)) / 10
        yield contest("Classifier", X, nets[:, 0] > 0, linear_model.LogisticRegression)
        yield contest("Regressor", X, nets[:, 0], linear_model.LinearRegression)
        if columns == 20:
            yield contest("Classifier, 5 classes", X, nets.argmax(axis=1), linear_model.SoftmaxRegression)
            yield clusters(rng.normal(size=(8, columns))[rng.integers(8, size=ROWS)] * 2 + Z)


def contest(name, X, y, peer):
    regress = y.dtype == float
    rows, labels = list(X[:, None]), list(y[:, None])
    dicts, values = [dict(enumerate(x)) for x in X.tolist()], y.tolist()

    def ours():
        model = hk.Regressor() if regress else hk.Classifier()
        model.partial_fit(rows[0], labels[0], **({} if regress else {"classes": np.unique(y)}))
        answers = []
        for row, label in zip(rows[1:], labels[1:], strict=True):
            answers.append(model.predict(row))
            model.partial_fit(row, label)
        return np.concatenate(answers[-1000:])

    def with_river():
        model, answers = preprocessing.StandardScaler() | peer(), []
        for row, value in zip(dicts, values, strict=True):
            answers.append(model.predict_one(row))
            model.learn_one(row, value)
        return np.array(answers[-1000:])

    def quality(answers):
        return 1 - np.mean((answers - y[-1000:]) ** 2) / y.var() if regress else np.mean(answers == y[-1000:])

    return Contest(f"{name}, {ROWS:,} rows of {X.shape[1]}", ours, {"river": with_river}, 1, quality, 0.02)


def clusters(X):
    rows, dicts = list(X[:, None]), [dict(enumerate(x)) for x in X.tolist()]

    def ours():
        model = hk.WinnerTakeAll(8, random_state=0).partial_fit(X[:100])  # it starts from k-means++
        for row in rows[100:]:
            model.predict(row)
            model.partial_fit(row)
        return model.cluster_centers_

    def with_river():
        model = cluster.KMeans(8, halflife=0.05, seed=0)
        for row in dicts:
            model.predict_one(row)
            model.learn_one(row)
        return np.array([[centre[i] for i in range(X.shape[1])] for centre in model.centers.values()])

    def quality(centres):
        return -((X[:, None] - centres) ** 2).sum(axis=2).min(axis=1).mean()

    return Contest(f"WinnerTakeAll, {ROWS:,} rows of {X.shape[1]}", ours, {"river": with_river}, 1, quality, 1)
