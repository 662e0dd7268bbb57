"""Echo cancelling: a microphone hears the loudspeaker through a room. Then someone talks, and then the room changes."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import lfilter, oaconvolve

import hebbkit as hk

RATE, SECONDS, TAPS = 12_000, 12, 2048
rng, time = np.random.default_rng(0), np.arange(SECONDS * RATE) / RATE


def talker(syllables_a_second):
    """Coloured noise in bursts stands in for speech."""
    return lfilter([1], [1, -0.9], rng.normal(size=len(time))) * np.sin(np.pi * syllables_a_second * time) ** 2


def through_a_room(sound):
    return oaconvolve(sound, rng.normal(size=TAPS) * np.exp(-np.arange(TAPS) / 300) / 20)[: len(sound)]


loudspeaker = talker(3)
echo = np.where(time < 8, through_a_room(loudspeaker), through_a_room(loudspeaker))
voice = talker(2.3) * (abs(time - 5) < 1) + rng.normal(0, 0.003, len(time))

_, cleaned = hk.Filter(TAPS).run(loudspeaker, echo + voice)


def decibels(signal):
    return 10 * np.log10(np.mean(signal.reshape(-1, RATE // 3) ** 2, axis=1))


for name, second in ("The far end alone", 3), ("Both ends talking", 5), ("In the new room", 11):
    print(
        f"{name}: {np.mean((decibels(echo) - decibels(cleaned - voice))[3 * second : 3 * second + 3]):.0f} dB removed"
    )

middles = time[RATE // 6 :: RATE // 3]
plt.plot(middles, decibels(echo), label="echo")
plt.plot(middles, decibels(cleaned - voice), label="what is left of it")
plt.axvspan(4, 6, color="0.9", label="both ends talk")
plt.axvline(8, color="0.4", linestyle=":", label="the room changes")
plt.xlabel("seconds")
plt.ylabel("power, dB")
plt.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
plt.savefig("echo.png", dpi=120)
print("Wrote echo.png.")
