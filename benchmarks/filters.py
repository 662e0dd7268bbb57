"""Filter and forecast, in float64 on every side but speexdsp's, which has float32 alone."""

import adafilt
import numpy as np
import padasip
import pyroomacoustics
import scipy.signal

import hebbkit as hk

from . import speex
from .contest import Contest
from .scenes import room


def jobs(rng, threads):
    for rule, taps, samples, target in [
        ("nlms", 32, 50_000, 50),
        ("nlms", 512, 50_000, 4),
        ("rls", 32, 20_000, 20),
        ("rls", 512, 1500, 4),
    ]:
        yield identify(rng, rule, taps, samples, target)
    yield from default_filter(rng)
    yield steps(rng)
    yield forecast(rng)


def identify(rng, rule, taps, samples, target):
    x, system = rng.normal(size=samples), rng.normal(size=taps) / taps**0.5
    d = np.convolve(x, system)[:samples] + rng.normal(size=samples) / 100
    rows = np.lib.stride_tricks.sliding_window_view(np.r_[np.zeros(taps - 1), x], taps)[:, ::-1].copy()
    nlms = rule == "nlms"

    def ours():
        f = hk.Filter(taps, rule, **({"rate": 0.5} if nlms else {"forgetting": 0.999, "ridge": 0.01}))
        f.run(x, d)
        return f.weights

    def with_padasip():
        f = padasip.filters.AdaptiveFilter(model=rule, n=taps, mu=0.5 if nlms else 0.999, eps=0.01, w="zeros")
        f.run(d, rows)
        return f.w

    def with_pyroomacoustics():
        kinds = pyroomacoustics.adaptive
        f = kinds.NLMS(taps, 0.5) if nlms else kinds.RLS(taps, 0.999, 0.01, np.float64)
        for sample, wanted in zip(x.tolist(), d.tolist(), strict=True):
            f.update(sample, wanted)
        return f.w

    def with_adafilt():
        f = adafilt.LMSFilter(taps, 0.5) if nlms else adafilt.RLSFilter(taps, 0.999**-0.5, 100, meas_noise_var=1)
        for sample, wanted in zip(x.tolist(), d.tolist(), strict=True):
            f.adapt(sample, wanted - f.filt(sample))
        return f.w

    peers = {"padasip": with_padasip, "pyroomacoustics": with_pyroomacoustics, "adafilt": with_adafilt}
    if not nlms and taps > 100:
        del peers["padasip"]  # its step is cubic in the taps, and takes ten times as long as the others'
    job = f"{rule.upper()}, {taps} taps, {samples:,} samples"
    return Contest(job, ours, peers, target, lambda w: -np.linalg.norm(w - system), 0.01)


def default_filter(rng):
    x, system = rng.normal(size=20_000), rng.normal(size=32) / 32**0.5
    d = np.convolve(x, system)[: len(x)] + rng.normal(size=len(x)) / 100

    def ours():
        f = hk.Filter(32)
        f.run(x, d)
        return f.weights

    def theirs():
        f = pyroomacoustics.adaptive.RLS(32, 1.0, 0.01, np.float64)
        for sample, wanted in zip(x.tolist(), d.tolist(), strict=True):
            f.update(sample, wanted)
        return f.w

    job = "The default, 32 taps, 20,000 samples"
    yield Contest(job, ours, {"pyroomacoustics RLS": theirs}, 15, lambda w: -np.linalg.norm(w - system), 1e-3)
    for taps in (1024, 2048, 4096, 8192):
        yield echo(rng, taps)


def echo(rng, taps, samples=1000 * speex.FRAME):
    """Quality is the dB by which the second half is quieter."""
    x = speex.as_int16(scipy.signal.lfilter([1], [1, -0.9], rng.normal(size=samples)), 1500)
    d = speex.as_int16(scipy.signal.oaconvolve(x, room(rng, taps))[:samples] / 2 + rng.normal(0, 10, samples), 1)
    return Contest(
        f"The default, {taps:,} taps, {samples:,} samples",
        lambda: hk.Filter(taps).run(x, d)[1],
        {"speexdsp": lambda: speex.cancel(x, d, taps)},
        2,
        lambda error: 20 * np.log10(d[samples // 2 :].std() / error[samples // 2 :].std()),
        0.1,
    )


def steps(rng, taps=32, samples=20_000):
    """padasip is handed its rows of taps ready made."""
    x, system = rng.normal(size=samples), rng.normal(size=taps) / taps**0.5
    signal, wanted = x.tolist(), (np.convolve(x, system)[:samples] + rng.normal(size=samples) / 100).tolist()
    rows = list(np.lib.stride_tricks.sliding_window_view(np.r_[np.zeros(taps - 1), x], taps)[:, ::-1].copy())

    def ours():
        f = hk.Filter(taps, "nlms", rate=0.5)
        for sample, target in zip(signal, wanted, strict=True):
            f.step(sample, target)
        return f.weights

    def with_padasip():
        f = padasip.filters.FilterNLMS(taps, mu=0.5, w="zeros")
        for row, target in zip(rows, wanted, strict=True):
            f.adapt(target, row)
        return f.w

    job = f"Filter.step, NLMS, {taps} taps, {samples:,} times"
    return Contest(job, ours, {"padasip": with_padasip}, 2, lambda w: -np.linalg.norm(w - system), 0.01)


def forecast(rng):
    rain = rng.exponential(size=20_000)
    flow = np.convolve(rain, [0, *0.8 ** np.arange(30)])[:20_000] + rng.normal(size=20_000) / 10
    rows = np.column_stack([np.ones(19_997), *(series[k : k - 3] for series in (flow, rain) for k in range(3))])
    return Contest(
        "forecast, 20,000 steps",
        lambda: hk.forecast(flow, rain).predicted,
        {"padasip RLS": lambda: padasip.filters.FilterRLS(7, mu=1, w="zeros").run(flow[3:], rows)[0]},
        2,
        lambda predicted: 1 - np.mean((predicted - flow[-len(predicted) :])[-19_000:] ** 2) / flow.var(),
        1e-3,
    )
