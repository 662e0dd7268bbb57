import pickle

import numpy as np
import padasip
import pytest
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal

import hebbkit as hk

SYSTEM = [1, 0.5, 0.25]


def through(x, system=SYSTEM):
    return np.convolve(x, system)[: len(x)]


@pytest.mark.parametrize("rule", ["nlms", "rls", "lms"])
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_taps_are_newest_first_at_any_scale(rng, rule, scale):
    x = rng.normal(size=3000) * scale
    f = hk.Filter(3, rule)
    y, e = f.run(x, through(x))
    assert_allclose(f.weights, SYSTEM, atol=1e-5)
    assert (y[0], e[0]) == (0, x[0])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"rule": "lms", "rate": 0.05}, lambda w: padasip.filters.FilterLMS(4, mu=0.05, w=w)),
        ({"rule": "nlms", "rate": 0.5, "eps": 0.001}, lambda w: padasip.filters.FilterNLMS(4, mu=0.5, w=w)),
        ({"rule": "rls", "forgetting": 0.98, "ridge": 0.001}, lambda w: padasip.filters.FilterRLS(4, mu=0.98, w=w)),
    ],
)
def test_agrees_with_padasip(rng, ours, theirs):
    x, start = rng.normal(size=300), rng.normal(size=4)
    d = through(x) + rng.normal(size=300) / 10
    rows = np.lib.stride_tricks.sliding_window_view(np.r_[0, 0, 0, x], 4)[:, ::-1]
    assert_allclose(hk.Filter(4, weights=start, **ours).run(x, d), theirs(start.copy()).run(d, rows)[:2], atol=1e-8)


def test_silence_changes_nothing():
    x, f = np.array([0, 0, 1, -1, 2]), hk.Filter(1, "nlms", rate=1)
    assert f.run(x, x / 2)[0].tolist() == [0, 0, 0, -0.5, 1]
    assert f.weights.tolist() == [0.5]


def test_a_quiet_spell_does_not_throw_the_weights(rng):
    x = rng.normal(size=3000) * np.repeat([1, 1e-6, 1], 1000)
    assert abs(hk.Filter(3).run(x, through(x) + rng.normal(size=3000) / 100)[1][500:]).max() < 0.2


@pytest.mark.parametrize("idle", ["zero", "copy"])
def test_rls_with_an_idle_input_stays_right_and_keeps_tracking(rng, idle):
    X = rng.normal(size=(10_000, 3))
    X[:, 2] = 0 if idle == "zero" else X[:, 0]
    layer = hk.Layer("rls", forgetting=0.9)
    for w in ([2, -1, 0], [-3, 5, 0]):
        layer.train(X, X @ w)
        assert_allclose(layer.predict(X), X @ w, atol=1e-6)


@pytest.mark.parametrize("rule", ["nlms", "rls", "lms"])
def test_complex_signals_on_several_channels(rng, rule):
    x, systems = rng.normal(size=(4000, 2, 2)) @ [1, 1j], np.array([[1j, 0.5, 0], [0.2, -1 + 1j, 0.3]])
    f = hk.Filter(3, rule)
    f.run(x[:5].real, np.zeros(5))
    f.run(x, through(x[:, 0], systems[0]) + through(x[:, 1], systems[1]))
    assert_allclose(f.weights, systems, atol=5e-3)


def test_integer_audio(rng):
    x = rng.integers(-32768, 32767, 2000, dtype=np.int16)
    assert_array_equal(hk.Filter(8).run(x, x[::-1]), hk.Filter(8).run(x.astype(float), x[::-1].astype(float)))
    with pytest.raises(hk.DivergenceError, match="below 2"):
        hk.Filter(2, rate=2.5).run(x[:100], x[:100])


@pytest.mark.parametrize("rule", ["nlms", "rls"])
@pytest.mark.parametrize("unit", [1, 1j])
def test_state_carries_through_calls_saving_and_faults(rng, tmp_path, rule, unit):
    x, d = rng.normal(size=(2, 100)) * unit
    f = hk.Filter(8, rule)
    outputs = [[f.step(x[0], d[0])[0]], f.run(x[1:4], d[1:4])[0]]
    with pytest.raises(ValueError, match="NaN at row 1"):
        f.run([1, np.nan], [1, 1])
    hk.save(f, tmp_path / "model")
    f = pickle.loads(pickle.dumps(hk.load(tmp_path / "model")))
    foreseen = f.predict(x[4:])[0]
    outputs.append(f.run(x[4:], d[4:])[0])
    assert_array_equal(np.concatenate(outputs), hk.Filter(8, rule).run(x, d)[0])
    assert foreseen == pytest.approx(outputs[-1][0])


@pytest.mark.parametrize("rule", ["nlms", "lms", "rls"])
def test_a_signal_that_fades_in(rng, rule):
    x = scipy.signal.lfilter(scipy.signal.firwin(101, 0.2), 1, rng.normal(size=10_000))
    error = hk.Filter(32, rule).run(x, x + rng.normal(size=10_000) / 10)[1]
    assert abs(error).max() < 10
    assert error[-1000:].std() < 0.15


def test_a_click_does_not_stop_the_learning(rng):
    x, f = rng.normal(size=8000), hk.Filter(3)
    x[100] = 1e4
    f.run(x, through(x) * np.repeat([1, -1], 4000))
    assert_allclose(-f.weights, SYSTEM)


@pytest.mark.parametrize("gain", [1e-6, 32_768])
def test_signals_in_different_units(rng, gain):
    x, f = rng.normal(size=20_000), hk.Filter(3)
    f.run(x, gain * through(x))
    assert_allclose(f.weights / gain, SYSTEM)


@pytest.mark.parametrize(("signals", "taps"), [(1, 1), (1, 8), (2, 3)])
def test_thousands_of_steps_equal_one_run(rng, signals, taps):
    x, d = rng.normal(size=(3000, signals)), rng.normal(size=3000)
    f, outputs = hk.Filter(taps), []
    for k in range(3000):
        outputs.append(f.step(x[k] if signals > 1 else x[k, 0], d[k])[0])
        if k == 2000:
            with pytest.raises(ValueError, match="x has NaN at row 0"):
                f.step(x[k] * np.nan if signals > 1 else np.nan, 1.0)
    assert_array_equal(outputs, hk.Filter(taps).run(x, d)[0])
