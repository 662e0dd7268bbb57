"""Scenes for adaptive filters, from two speakers' recordings at 16 kHz. The constants were chosen on the even ones."""

from typing import NamedTuple

import numpy as np
import scipy.signal
from scipy.io import wavfile

RATE = 16_000
SECONDS = 16  # of an echo scene, whose second half has any second talker or other room
HALF = SECONDS * RATE // 2


class Scene(NamedTuple):
    x: np.ndarray
    d: np.ndarray
    wanted: np.ndarray  # what a perfect filter would leave
    taps: int


def read_speakers(folder):
    """Each speaker's sentences end to end, at a power of 1. The files are named as in CMU ARCTIC."""
    speakers = {}
    for path in sorted(folder.glob("*.wav")):
        speakers.setdefault(path.stem.rpartition("_")[0], []).append(wavfile.read(path)[1].astype(float))
    return [speech / speech.std() for speech in map(np.concatenate, speakers.values())]


def clean_db(scene, error, span=None):
    """How far what is left of the disturbance lies below the wanted signal; by default in the second half."""
    span = span or slice(len(error) // 2, None)
    return _db(scene.wanted[span], (error - scene.wanted)[span])


def removed_db(scene, error, span):
    return _db((scene.d - scene.wanted)[span], (error - scene.wanted)[span])


def _db(above, below):
    return 10 * np.log10((above @ above + 1e-300) / (below @ below + 1e-300))


def _through(x, response):
    return scipy.signal.oaconvolve(x, response)[: len(x)]


def _at(signal, db):
    return signal / signal.std() * 10 ** (db / 20)


def _speech(rng, speaker, samples):
    return np.resize(np.roll(speaker, rng.integers(len(speaker))), samples)


def room(rng, taps):
    """A delay, the direct sound, and a tail that has died by 40 to 70 dB at the last tap."""
    delay = rng.integers(taps // rng.choice([16, 16, 3]) + 1)
    tail = rng.normal(size=taps - delay) * 10 ** (-np.linspace(0, rng.uniform(2, 3.5), taps - delay))
    tail[0] = np.linalg.norm(tail) * rng.uniform(0.2, 1.5)
    return np.r_[np.zeros(delay), tail / np.linalg.norm(tail)]


def voice_over_noise(number, speakers):
    rng = np.random.default_rng([1, number])
    voice, taps = _speech(rng, speakers[number // 2 % 2], 8 * RATE), [32, 32, 64, 256][number // 4 % 4]
    noise = scipy.signal.lfilter([1], [1, -rng.choice([0, 0.5, 0.9])], rng.normal(size=len(voice)))
    heard = _at(_through(noise, room(rng, taps)), rng.choice([-20, -10, 0, 10]))
    return Scene(noise * 10 ** rng.uniform(-3, 3), voice + heard, voice, taps)


def pulse_over_hum(number, speakers=None):
    """Half of them have an offset in the reference, and half noise in it."""
    rng = np.random.default_rng([2, number])
    rate, mains = rng.choice([250, 400, 500, 1000]), rng.choice([50, 60])
    time = np.arange(40 * rate) / rate
    beat = (time * rng.uniform(0.9, 1.6) + 0.03 * np.sin(time)) % 1
    waves = [(0.15, 0.2, 0.03), (-0.12, 0.37, 0.01), (1, 0.4, 0.012), (-0.2, 0.43, 0.01), (0.3, 0.65, 0.05)]
    pulse = sum(height * np.exp(-(((beat - at) / width) ** 2) / 2) for height, at, width in waves)
    phase = 2 * np.pi * mains * time + 0.3 * np.sin(time / 3)
    x, hum = (np.sin(phase + rng.uniform(0, 6)) + 0.2 * np.sin(3 * phase + rng.uniform(0, 6)) for _ in range(2))
    x = x + [0, 500][number // 2 % 2] + rng.normal(size=len(x)) * [0, 1e-3][number // 4 % 2]
    return Scene(x, pulse + _at(hum, rng.choice([-10, 0, 10])) * pulse.std(), pulse, 32)


def tone_in_noise(number, speakers=None):
    rng = np.random.default_rng([3, number])
    tone, noise = np.sin(rng.uniform(0.05, 1.5) * np.arange(40_000)), rng.normal(0, rng.choice([0.5, 3]), 40_000)
    return Scene(noise, tone + _through(noise, room(rng, 8)), tone, [8, 32][number // 2 % 2])


def unrelated(number, speakers):
    """The reference has nothing to do with the target."""
    rng = np.random.default_rng([4, number])
    voice, other = (_speech(rng, speakers[(number // 2 + k) % 2], 6 * RATE) for k in range(2))
    return Scene(other if number % 3 else rng.normal(size=len(voice)), voice, voice, [32, 2048, 256][number // 4 % 3])


def echo(number, speakers, event="", taps=2048):
    """With the event "talk" the near end speaks too, and with "change" the room is another."""
    rng = np.random.default_rng([5, number])
    far, near = (_speech(rng, speakers[(number // 2 + k) % 2], 2 * HALF) for k in range(2))
    late, level = np.arange(2 * HALF) >= HALF, rng.choice([-15, -6, 0, 6])
    first, second = (_at(_through(far, room(rng, taps)), level) for _ in range(2))
    hiss = _at(rng.normal(size=len(far)), level - rng.choice([40, 50, 60]))
    wanted = hiss + _at(near, level + rng.choice([-6, 0, 6])) * late * (event == "talk")
    return Scene(far, np.where(late & (event == "change"), second, first) + wanted, wanted, taps)


def early_talk(number, speakers):
    x, d, wanted, taps = echo(number, speakers, "talk")
    return Scene(x[HALF // 2 :], d[HALF // 2 :], wanted[HALF // 2 :], taps)
