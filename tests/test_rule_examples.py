"""The worked examples of the learning rules, step by step."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain import EXAMPLES

import hebbkit as hk

pytestmark = pytest.mark.filterwarnings("ignore::hebbkit.DeadUnitWarning")
NAMES = {"sgn": "sign", "hardlim": "step", "logsig": "sigmoid"}
FONT = EXAMPLES["digits-font"]["setup"]


def examples_of(*rules):
    return [name for name, e in EXAMPLES.items() if e["rule"] in rules and "steps" in e["expected"]]


def assert_steps(trace, example):
    assert len(trace) == len(example["expected"]["steps"])
    for k, step in enumerate(example["expected"]["steps"]):
        for field, expected in step.items():
            found = trace.output[k].argmax() if field == "winner" else getattr(trace, field)[k]
            assert_allclose(np.squeeze(found), np.squeeze(expected), atol=example["tolerance"], rtol=0)


@pytest.mark.parametrize("name", examples_of(*hk.RULES, "widrow_hoff"))
def test_built_in_rule(name):
    example = EXAMPLES[name]
    setup = example["setup"]
    options = {"weights": setup["w0"], "bias": setup.get("b0"), "rate": setup["eta"]}
    inputs = setup.get("inputs")
    if isinstance(setup["eta"], str):
        options["rate"] = hk.SearchThenConverge(0.2, tau=2)
    if "activation" in setup:
        options["activation"] = NAMES.get(setup["activation"], setup["activation"])
    if setup.get("metric") == "squared_euclidean":
        options["metric"] = "distance"
    if example["rule"] == "outstar":  # one source, always on
        inputs, options["weights"] = np.ones((5, 1)), np.zeros((3, 1))
    data = inputs, setup.get("targets"), setup.get("epochs", 1)
    traced, trained = hk.Layer(example["rule"], **options), hk.Layer(example["rule"], **options)
    assert_steps(traced.trace(*data), example)
    trained.train(*data)
    assert_array_equal(trained.weights, traced.weights)


def on_mistake(u):
    return u.d if u.y != u.d else 0.0


@pytest.mark.parametrize("name", examples_of("perceptron_mistake"))
def test_fausetts_dead_zone_as_a_users_rule(name):
    setup = EXAMPLES[name]["setup"]
    width = {"deadzone_02": 0.2, "sign0": 0.0}[setup["activation"]]

    def dead_zone(net):
        return 1.0 if net > width else -1.0 if net < -width else 0.0

    layer = hk.Layer(on_mistake, activation=dead_zone, rate=1, bias=0)
    assert_steps(layer.trace(setup["inputs"], setup["targets"], setup["epochs"]), EXAMPLES[name])


def test_every_history_that_ends_on_the_given_weights():
    example = EXAMPLES["slides-ex3.2a-all-histories"]
    X, d = np.array(example["setup"]["inputs"]), np.array(example["setup"]["targets"])
    found = []
    for corrected in itertools.product([0, 1], repeat=3):
        start = example["setup"]["w_final"] - (2 * d * corrected) @ X
        steps = hk.Layer("perceptron", weights=start, rate=1).trace(X, d)
        if np.array_equal(steps.signal[:, 0] != 0, corrected):
            found.append([start.tolist(), *steps.weights[:, 0].tolist()])
    assert sorted(found) == sorted(history["W1_to_W4"] for history in example["expected"]["histories"])


def test_activations_and_their_slopes():
    bipolar, tanh = hk.ACTIVATIONS["bipolar_sigmoid"], hk.ACTIVATIONS["tanh"]
    inverse, forward = EXAMPLES["slides-ex3.1"], EXAMPLES["slides-ex3.4"]
    cases = [
        (bipolar, inverse["expected"]["net"], inverse["setup"]["outputs"], inverse["expected"]["slope"]),
        (
            tanh,
            inverse["expected"]["net_if_tanh"],
            inverse["setup"]["outputs"],
            inverse["expected"]["slope_if_tanh"],
        ),
        (bipolar, forward["setup"]["net"], forward["expected"]["output"], forward["expected"]["slope"]),
    ]
    for activation, nets, outputs, slopes in cases:
        assert_allclose(list(map(activation.function, nets)), outputs, atol=1e-9)
        assert_allclose(list(map(activation.slope, nets, outputs)), slopes, atol=1e-9)


def test_correlation_with_keys_that_are_not_orthogonal():
    example = EXAMPLES["hagan-7-nonorthogonal"]
    layer = hk.Layer("correlation", activation="linear", rate=1)
    layer.train(example["setup"]["inputs"], example["setup"]["targets"])
    assert_allclose(layer.weights[0], example["expected"]["weights"], atol=1e-9)
    assert_allclose(layer.predict(example["setup"]["inputs"]), example["expected"]["outputs"])


@pytest.mark.parametrize("name", ["lms-search-then-converge-slides", "lms-search-then-converge-ham-kostanic"])
def test_search_then_converge_finds_the_weights(name):
    setup = EXAMPLES[name]["setup"]
    for seed in range(300):  # the error bursts on the way in some runs, and that is not divergence
        X = np.random.default_rng(seed).normal(size=(1000, 3)) * np.sqrt(setup["variances"])
        start = 0.9 / np.linalg.eigvalsh(X.T @ X / len(X)).max()
        layer = hk.Layer("lms", rate=hk.SearchThenConverge(start, tau=200))
        layer.train(X, X @ setup["b"])
        assert_allclose(layer.weights[0], setup["b"], atol=1e-8)


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("digits-widrow_hoff", "lms"),
        ("digits-widrow_hoff_through_logsig", "perceptron"),
        ("digits-delta", "delta"),
        ("digits-perceptron", "perceptron"),
    ],
)
def test_reading_the_ten_digits(name, rule):
    setup, expected = EXAMPLES[name]["setup"], EXAMPLES[name]["expected"]
    layer = hk.Layer(rule, activation=NAMES[setup["activation"]], rate=setup["eta"], bias=0)
    all_right = []
    for _ in range(setup["epochs"]):
        layer.train(FONT["inputs"], np.eye(10))
        all_right.append(layer.net(FONT["inputs"]).argmax(axis=1).tolist() == expected["clean_argmax"])
    assert all_right.index(True) + 1 == expected["first_epoch_all_correct"]
    assert_allclose(layer.net(FONT["damaged_inputs"]), expected["damaged_net"], atol=1e-6)
    assert layer.net(FONT["hard_damaged_inputs"]).argmax(axis=1).tolist() == expected["hard_damaged_argmax"]
    outputs = (layer.net if rule == "lms" else layer.predict)(FONT["inputs"])
    assert abs(outputs - np.eye(10)).max() == pytest.approx(expected["max_abs_error"], abs=1e-6)


def test_winner_take_all_on_the_digits():
    X = FONT["inputs"] / np.linalg.norm(FONT["inputs"], axis=1, keepdims=True)
    assert hk.Layer("winner_take_all", weights=X).predict(X).argmax(axis=1).tolist() == list(range(10))
    used = []
    for seed in range(20):
        layer = hk.Layer("winner_take_all", 10, rate=0.3, normalize=True, seed=seed)
        layer.train(X, epochs=50)
        assert_allclose(np.linalg.norm(layer.weights, axis=1), 1)
        used.append(len(set(layer.predict(X).argmax(axis=1))))
    assert np.median(used) == 1
    assert max(used) <= 2


def test_the_shipped_digits_are_the_font_of_the_examples():
    assert_array_equal(hk.samples.digits().swapaxes(1, 2).reshape(10, -1) > 0, FONT["inputs"])


def test_lms_is_stable_only_below_two_over_n_plus_two(rng):
    X, w = rng.normal(size=(3000, 10)), rng.normal(size=10)
    layer = hk.Layer("lms", rate=0.1)
    layer.train(X, X @ w)
    assert_allclose(layer.weights[0], w)
    with pytest.raises(hk.DivergenceError):
        hk.Layer("lms", rate=0.25).train(X, X @ w)


def test_lms_misadjustment(rng):
    X, w, noise, rate = rng.normal(size=(18_000, 10)), rng.normal(size=10), rng.normal(size=18_000), 0.04
    steps = hk.Layer("lms", weights=w, rate=rate).trace(X, X @ w + noise)
    S = 10 * rate / (2 * (1 - rate))
    assert np.mean((steps.signal[:, 0] - noise) ** 2) == pytest.approx(S / (1 - S), rel=0.15)


def test_novikoffs_bound_on_mistakes(rng):
    X, w = rng.normal(size=(200, 5)), np.ones(5) / math.sqrt(5)
    X = X[abs(X @ w) > 0.5]
    layer = hk.Layer("perceptron")
    mistakes = layer.train(X, np.sign(X @ w), epochs=100) * len(X) / 4
    assert mistakes[-1] == 0 < mistakes.sum() <= (X**2).sum(axis=1).max() / abs(X @ w).min() ** 2


def test_a_unit_separates_half_of_all_sets_of_twice_its_inputs(rng):
    """Cover, 1965."""
    separated = []
    for _ in range(60):
        X, d = rng.normal(size=(40, 20)), rng.choice([-1, 1], 40)
        errors = hk.Layer("perceptron").train(np.tile(X, (500, 1)), np.tile(d, 500), epochs=20)
        separated.append(errors[-1] == 0)
    assert 0.36 <= np.mean(separated) <= 0.64


def test_nlms_leaves_a_known_share_of_the_error(rng):
    layer = hk.Layer("nlms", weights=rng.normal(size=4), rate=0.3)
    for x, d in zip(rng.normal(size=(50, 4)), rng.normal(size=50), strict=True):
        error = d - layer.step(x, d)
        assert d - layer.predict(x) == pytest.approx(0.7 * error, abs=1e-12)


@pytest.mark.parametrize(("rule", "units"), [("oja", 1), ("sanger", 3)])
def test_oja_and_sanger_find_the_leading_eigenvectors(rng, rule, units):
    axes = np.linalg.qr(rng.normal(size=(5, 5)))[0]
    layer = hk.Layer(rule, units)
    layer.train(rng.normal(size=(40_000, 5)) * [4, 3, 2, 1, 0.5] @ axes)
    assert_allclose(np.linalg.norm(layer.weights, axis=1), 1, atol=0.02)
    assert abs((layer.weights * axes[:units]).sum(axis=1)).min() > 0.98


def test_bcm_follows_its_formula_and_grows_selective():
    steps = hk.Layer("bcm", weights=[1], rate=0.1, tau=2).trace([[1], [1]])
    assert_allclose(steps.signal[:, 0], [1, 1.1 * (1.1 - 0.5)])
    layer = hk.Layer("bcm", weights=[0.6, 0.5], rate=0.005)
    layer.train(np.tile(np.eye(2), (20_000, 1)))
    assert_allclose(layer.weights[0], [2, 0], atol=0.1)  # with two patterns, θ = y²/2 and y = θ


def test_rls_is_ridge_regression_with_fading_weights(rng):
    X, D, fade = rng.normal(size=(50, 4)), rng.normal(size=(50, 2)), 0.95 ** np.arange(50)[::-1]
    layer = hk.Layer("rls", forgetting=0.95, ridge=2)
    layer.train(X, D)
    assert_allclose(layer.weights.T, np.linalg.solve((X.T * fade) @ X + 2 * 0.95**50 * np.eye(4), (X.T * fade) @ D))
