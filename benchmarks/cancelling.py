"""How much the default filter removes, on the scenes that its constants were not chosen on."""

from pathlib import Path

import numpy as np

import hebbkit as hk

from . import scenes, speex
from .scenes import HALF, RATE

SPEECH = Path(__file__).parents[2] / "shared" / "data" / "speech"
HELD_OUT = range(49, 96, 2)


def with_speex(scene):
    x_scale, d_scale = 20_000 / abs(scene.x).max(), 20_000 / abs(scene.d).max()
    return speex.cancel(speex.as_int16(scene.x, x_scale), speex.as_int16(scene.d, d_scale), scene.taps) / d_scale


def with_filter(*rule):
    return lambda scene: hk.Filter(scene.taps, *rule).run(scene.x, scene.d)[1]


def jobs(rng, threads):
    speakers = scenes.read_speakers(SPEECH)

    def row(job, make, measure, peer_name, peer, *settings):
        sides = {"nothing": lambda scene: scene.d, "nlms": with_filter("nlms"), "default": with_filter(), "peer": peer}
        made = (make(number, speakers, *settings) for number in HELD_OUT)
        scores = np.array([[measure(scene, side(scene)) for side in sides.values()] for scene in made]).T
        shown = {name: f"{score.mean():.1f} ({score.min():.1f})" for name, score in zip(sides, scores, strict=True)}
        return {"scene": job, **shown, "which": peer_name, "least lead": f"{(scores[2] - scores[3]).min():.1f}"}

    def removed(span):
        return lambda scene, error: scenes.removed_db(scene, error, span)

    def quieter(scene, error):
        return 10 * np.log10((scene.d @ scene.d) / (error @ error))

    late, after_change = slice(HALF, None), slice(HALF + RATE, HALF + 3 * RATE)
    yield row("Voice over noise", scenes.voice_over_noise, scenes.clean_db, "RLS", with_filter("rls"))
    yield row("Pulse over hum", scenes.pulse_over_hum, scenes.clean_db, "RLS", with_filter("rls"))
    yield row("Tone in noise", scenes.tone_in_noise, scenes.clean_db, "RLS", with_filter("rls"))
    yield row("Unrelated signals", scenes.unrelated, quieter, "speexdsp", with_speex)
    yield row("Echo", scenes.echo, removed(late), "speexdsp", with_speex)
    yield row("Echo while both talk", scenes.echo, removed(late), "speexdsp", with_speex, "talk")
    yield row("The same after only 4 s", scenes.early_talk, removed(slice(HALF // 2, HALF)), "speexdsp", with_speex)
    yield row("Echo 1 to 3 s into a new room", scenes.echo, removed(after_change), "speexdsp", with_speex, "change")
