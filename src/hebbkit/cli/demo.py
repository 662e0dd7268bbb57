"""hebbkit demo."""

import numpy as np

from ..files.art import side_by_side
from ..memory.hopfield import Memory
from ..samples import digits
from ..training.layer import Layer
from .console import Json, show, show_json


def demo(*, json: Json = False) -> None:
    """See a damaged digit recalled and a rule learning. It needs no files.

    Example: `hebbkit demo`
    """
    cue = digits()[2].astype(float)
    cue[[0, 2], [1, 1]] *= -1
    cue[7:] = np.nan
    X, d = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [1, -1, -1, -1]
    found = Memory().store(digits()).recall(cue)
    layer = Layer("perceptron", rate=0.5, bias=True)
    steps = layer.trace(X, d, epochs=3)
    right = int((layer.predict(X) == d).sum())
    if json:
        recalled = {"verdict": found.verdict, "index": found.index, "confidence": found.confidence}
        return show_json({"recall": recalled, "trace": steps.records()})
    show("A memory holds the ten digits. This cue has two wrong bits, and its last rows are unknown:\n")
    show(side_by_side(cue, found.patterns, ".#"))
    show(f"\n  Verdict: {found.verdict}, digit {found.index}, confidence {found.confidence:.4f}\n")
    show(f"A perceptron learns AND, by {layer.rule.equation}:\n\n{steps}\n")
    return show(f"  It now gets {right} of 4 right. To go on: hebbkit --help")
