"""Noise cancelling: a second microphone hears the noise alone. What it cannot predict is the signal."""

import numpy as np

import hebbkit as hk

rng = np.random.default_rng(0)
tone = np.sin(2 * np.pi * 440 * np.arange(40_000) / 8000)
noise = rng.normal(0, 3, len(tone))
heard = tone + np.convolve(noise, [0, 0.8, -0.4, 0.2])[: len(tone)]

_, cleaned = hk.Filter(taps=8).run(noise, heard)

for name, signal in (("before", heard), ("after", cleaned)):
    print(f"Signal to noise {name}: {10 * np.log10(tone.var() / np.var((signal - tone)[20_000:])):.0f} dB")
