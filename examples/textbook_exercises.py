"""The examples and exercises of a first course on learning rules, worked with hebbkit.

Where a course's own vectors are not to hand, those of Zurada's examples stand in.
"""

import itertools
import math
import warnings

import numpy as np

import hebbkit as hk

np.set_printoptions(precision=4, suppress=True)


def heading(text):
    print(f"\n{text}\n{'=' * len(text)}")


heading("Two patterns in three units")
for patterns, cue in [([[1, 1, -1], [-1, 1, 1]], [1, 0, -1]), ([[1, -1, 1], [1, 1, -1]], [0, -1, 1])]:
    W = hk.hebb_store(patterns)
    print(f"W = {W.tolist()}; the cue {cue} has nets {W @ cue} and recalls {hk.recall(W, cue)}")
print("In both, the missing bit has a net of 0. It is sgn(0) = +1 that restores it, and not the memory.")

heading("Orthogonal patterns have no cross-talk")
pair = np.array([[1, 1], [1, -1]])
orthogonal = np.kron(np.kron(pair, pair), np.kron(pair, pair))[[1, 2, 4]]
memory = hk.Memory("hebb").store(orthogonal)
print("Largest cross-talk:", max(abs(memory.crosstalk(k)).max() for k in range(3)))
print("W x = 16 x:", np.array_equal(orthogonal @ hk.hebb_store(orthogonal), 16 * orthogonal))
print("All four rows of a 4×4 Hadamard matrix give W = 4I, which leaves every vector as it is:")
print(hk.hebb_store(np.kron(pair, pair)))

heading("Hebb's weights grow without bound; decay and Oja's rule hold them")
samples = np.random.default_rng(0).normal(size=(200, 2)) * [2, 1]
for name, rule, options in [("Hebb", "hebb", {}), ("with decay", "hebb", {"decay": 0.05}), ("Oja", "oja", {})]:
    layer = hk.Layer(rule, weights=[0.3, 0.3], rate=0.02, **options)
    lengths = np.linalg.norm(layer.trace(samples, epochs=10).weights[[199, 999, 1999], 0], axis=1)
    print(f"{name:10}  ‖w‖ after 1, 5 and 10 epochs: {lengths}")

start = [1, -1, 0, 0.5]
heading("Hebb's rule, on a sign unit")
print(hk.Layer("hebb", weights=start, rate=1).trace([[1, -2, 1.5, 0], [1, -0.5, -2, -1.5], [0, 1, -1, 1.5]]))
X, d = [[1, -2, 0, -1], [0, 1.5, -0.5, -1], [-1, 1, 0.5, -1]], [-1, -1, 1]
for rule, weights, rate in [("perceptron", start, 0.1), ("delta", start, 1), ("correlation", [0] * 4, 1)]:
    heading(f"The {rule} rule")
    print(hk.Layer(rule, weights=weights, rate=rate).trace(X, d))

heading("LMS finds b = [0.9, 0.7, −1], at a rate that searches and then converges")
X = np.random.default_rng(0).normal(size=(1000, 3)) * np.sqrt([4, 0.5, 1])
largest = np.linalg.eigvalsh(X.T @ X / len(X)).max()
layer = hk.Layer("lms", rate=hk.SearchThenConverge(0.9 / largest, tau=200))
layer.train(X, X @ [0.9, 0.7, -1])
print("w =", layer.weights[0])

heading("Inverting an activation")
bipolar = hk.ACTIVATIONS["bipolar_sigmoid"]
for y in (0.28, -0.73):
    net = math.log((1 + y) / (1 - y))
    measured = (bipolar.function(net + 1e-6) - bipolar.function(net - 1e-6)) / 2e-6
    print(f"y = {y}: net = ln((1 + y)/(1 − y)) = {net:.4f}; slope {measured:.5f} = (1 − y²)/2 = {(1 - y * y) / 2:.5f}")
print("Given the weights W of the two units, the input is x = W⁻¹ net.")

heading("Running the perceptron backwards from w = [3, 2, 6, 1]")
X, d = np.array([[1, -2, 3, -1], [0, -1, 2, -1], [-2, 0, -3, -1]]), np.array([-1, 1, -1])
for corrected in itertools.product([0, 1], repeat=3):
    first = [3, 2, 6, 1] - (2 * d * corrected) @ X
    steps = hk.Layer("perceptron", weights=first, rate=1).trace(X, d)
    if np.array_equal(steps.signal[:, 0] != 0, corrected):
        print(f"corrections {corrected}: {first} -> " + " -> ".join(str(w.astype(int)) for w in steps.weights[:, 0]))
print("Five histories fit. Only the last corrects at every step. One more epoch:")
print(hk.Layer("perceptron", weights=[3, 2, 6, 1], rate=1).trace(X, d))

heading("Reading the ten digits, and every 8 and 9 with three pixels erased")
figures = (hk.samples.digits() > 0).reshape(10, 36).astype(float)
erased = [
    (k, figures[k] - np.eye(36)[list(three)].sum(axis=0))
    for k in (8, 9)
    for three in itertools.combinations(np.flatnonzero(figures[k]), 3)
]
labels, damaged = map(np.array, zip(*erased, strict=True))
apart = abs(damaged[:, None] - figures).sum(axis=2)
fair = (apart <= 3).sum(axis=1) == 1  # still nearer to its own digit than to any other
for name, rule, activation, rate in [
    ("d − y on sigmoid units", "perceptron", "sigmoid", 0.1),
    ("delta", "delta", "sigmoid", 0.5),
    ("perceptron", "perceptron", "step", 1),
    ("linear LMS", "lms", "linear", 0.05),
]:
    layer = hk.Layer(rule, activation=activation, rate=rate, bias=True)
    layer.train(figures, np.eye(10), epochs=1000)
    print(f"{name:23} reads {np.mean(layer.net(damaged[fair]).argmax(axis=1) == labels[fair]):.0%}")

heading("Winner-take-all on the digits")
figures /= np.linalg.norm(figures, axis=1, keepdims=True)
for name, weights in [("random weights", None), ("the figures", figures)]:
    layer = hk.Layer("winner_take_all", 10, weights=weights, rate=0.3, normalize=True)
    with warnings.catch_warnings(record=True, action="always") as caught:
        layer.train(figures, epochs=50)
    print(f"From {name}, the winners are {layer.predict(figures).argmax(axis=1)}")
    for warning in caught:
        print(f"  {warning.message}")

heading("The rules compared")
for rule in hk.RULES.values():
    print(f"{rule.name:16}{'supervised' if rule.supervised else 'unsupervised':14}{rule.activation:17}{rule.equation}")
