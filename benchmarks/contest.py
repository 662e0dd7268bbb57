"""One job, done by hebbkit and by its peers."""

import dataclasses
import time
from collections.abc import Callable


def warm_up(side):
    """A small job is compiled only once it has been repeated."""
    side()
    ready = time.perf_counter() + 1.5
    for _ in range(30):
        if time.perf_counter() < ready:
            side()


def race(sides, seconds):
    """Each side's result, and its best time. The sides take turns, so that a busy moment does not favour one."""
    results, best, spent = {}, dict.fromkeys(sides, float("inf")), dict.fromkeys(sides, 0.0)
    for turn in range(25):
        for name, side in sides.items():
            if spent[name] < (seconds if turn > 1 else 20):
                start = time.perf_counter()
                results[name] = side()
                took = time.perf_counter() - start
                best[name], spent[name] = min(best[name], took), spent[name] + took
    return results, best


@dataclasses.dataclass
class Contest:
    """Each side is a function that returns its result. The ratio is against the fastest peer that does as well."""

    job: str
    ours: Callable
    peers: dict[str, Callable]
    target: float | None = None
    quality: Callable | None = None  # of a result; higher is better
    slack: float = 0.0  # by how much two qualities may differ and count as equal
    share: float = 1.0  # of the work, which a very slow peer is given; its time is scaled up

    def run(self, seconds):
        warm_up(self.ours)
        results, best = race({"hebbkit": self.ours, **self.peers}, seconds)
        scores = {name: self.quality(result) if self.quality else 0.0 for name, result in results.items()}
        ours = scores["hebbkit"]
        peer = min([name for name in self.peers if scores[name] >= ours - self.slack] or self.peers, key=best.get)
        ratio, equal = best[peer] / self.share / best["hebbkit"], ours >= scores[peer] - self.slack
        met = "" if self.target is None else "yes" if ratio >= self.target else "NO"
        return {
            "job": self.job,
            "ms": f"{best['hebbkit'] * 1e3:.3g}" if best["hebbkit"] < 1 else f"{best['hebbkit'] * 1e3:.0f}",
            "beside": peer,
            "ratio": f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}",
            "target": "" if self.target is None else f"{self.target:g}",
            "met": met if equal else "WORSE QUALITY",
            "quality": f"{ours:.4g} / {scores[peer]:.4g}" if self.quality else "",
        }
