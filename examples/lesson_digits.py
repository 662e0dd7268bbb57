"""Lesson 3: reading digits. Open it with: marimo run examples/lesson_digits.py"""

import marimo

app = marimo.App(app_title="Reading digits")

with app.setup:
    import warnings

    import marimo as mo
    import matplotlib.pyplot as plt
    import numpy as np

    import hebbkit as hk

    X = (hk.samples.digits() > 0).reshape(10, 36).astype(float)
    SIGNALS = {
        "d − y, sigmoid": {"rule": "perceptron", "activation": "sigmoid", "rate": 0.1},
        "delta, sigmoid": {"rule": "delta", "activation": "sigmoid", "rate": 0.5},
        "perceptron, step": {"rule": "perceptron", "activation": "step", "rate": 1},
        "LMS, linear": {"rule": "lms", "rate": 0.05},
    }
    LAYERS = {name: hk.Layer(**settings, bias=True) for name, settings in SIGNALS.items()}
    for _layer in LAYERS.values():
        _layer.train(X, np.eye(10), epochs=500)
        _layer.net(X)


@app.cell
def _():
    signal = mo.ui.dropdown(list(LAYERS), value="d − y, sigmoid", label="Learning signal")
    digit = mo.ui.radio(["8", "9"], value="8", inline=True, label="Damage the digit")
    erased = mo.ui.slider(0, 10, value=3, label="Pixels erased", show_value=True)
    mo.vstack(
        [
            mo.md(
                "# Reading digits\n"
                "Ten units, one for each 9×4 figure, have learned for 500 epochs. A unit's weights are positive "
                "where ink speaks for its digit. Erase pixels, and see which signal reads the damaged figure best."
            ),
            mo.hstack([signal, digit, erased], wrap=True),
        ]
    )
    return digit, erased, signal


@app.cell
def _(signal):
    layer = LAYERS[signal.value]
    _figure, _axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    hk.plot.weight_images(layer.weights, (9, 4), [f"{k}: b={bias:.1f}" for k, bias in enumerate(layer.bias)], ax=_axes)
    mo.as_html(_figure)
    return (layer,)


@app.cell
def _(digit, erased, layer):
    cue = X[int(digit.value)].copy()
    cue[np.random.default_rng(3).permutation(np.flatnonzero(cue))[: erased.value]] = 0
    _figure, (_left, _right) = plt.subplots(1, 2, figsize=(7, 2.2), width_ratios=[1, 4], layout="constrained")
    _left.imshow(cue.reshape(9, 4), cmap="gray_r")
    _left.set(xticks=[], yticks=[], xlabel="input")
    _right.bar(range(10), layer.net(cue), color="#0072B2")
    _right.set(xticks=range(10), xlabel="unit", ylabel="net")
    mo.vstack([mo.md(f"The layer reads **{layer.net(cue).argmax()}**."), _figure])
    return


@app.cell
def _():
    start = mo.ui.radio(["random weights", "the figures"], value="random weights", inline=True, label="Start from")
    mo.vstack(
        [
            mo.md(
                "## Winner-take-all\n"
                "With no targets, the first unit to win grows like every digit, and the others never win. "
                "Starting each unit on a figure leaves none dead."
            ),
            start,
        ]
    )
    return (start,)


@app.cell
def _(start):
    _figures = X / np.linalg.norm(X, axis=1, keepdims=True)
    rivals = hk.Layer(
        "winner_take_all", 10, weights=_figures if start.value == "the figures" else None, rate=0.3, normalize=True
    )
    with warnings.catch_warnings(action="ignore", category=hk.DeadUnitWarning):  # the picture shows them
        rivals.train(_figures, epochs=50)
    _wins = rivals.predict(_figures).sum(axis=0).astype(int)
    _figure, _axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    hk.plot.weight_images(rivals.weights, (9, 4), [f"wins {count}" for count in _wins], ax=_axes)
    mo.vstack([mo.md(f"Units in use: **{(_wins > 0).sum()} of 10**."), _figure])
    return


if __name__ == "__main__":
    app.run()
