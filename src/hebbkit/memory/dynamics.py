"""The one recall loop: units follow the sign of their net input until none wants to change."""

import dataclasses
import hashlib
import math
import secrets
from collections.abc import Callable
from typing import Any

import numpy as np

from .._checks import Array, choice, finite, numeric, whole
from .bits import sign_at

SETTLED, CYCLE, UNSETTLED = range(3)
_U = np.uint64


@dataclasses.dataclass(frozen=True)
class Dynamics:
    """How one recall runs. The same order serves every sweep and every cue."""

    order: Array
    sync: bool = False
    temperatures: Array = dataclasses.field(default_factory=lambda: np.zeros(1))
    sweeps: int = 100
    clamp: bool = False
    seed: int = 0  # of the noise
    replicas: bool = False

    @classmethod
    def checked(
        cls,
        units: int,
        *,
        mode: str,
        seed: int | None,
        order: Any,
        sweeps: int,
        clamp: bool,
        temperature: Any = 0.0,
        replicas: bool = False,
    ) -> "Dynamics":
        sync = choice("mode", mode, ("async", "sync")) == "sync"
        replicas, noise_seed = (
            replicas or seed is None,
            secrets.randbits(64) if seed is None else whole("seed", seed, 0),
        )
        temperatures = finite("temperature", numeric("temperature", temperature)).astype(float).ravel()
        if not len(temperatures) or temperatures.min() < 0:
            raise ValueError(f"temperature must be 0 or more, or a list of such; got {temperature!r}.")
        if order is None:
            order = np.arange(units) if sync else np.random.default_rng(seed or 0).permutation(units)
        elif sync:
            raise ValueError('An order needs mode="async": in "sync" all units change at once.')
        else:
            order = numeric("order", order)
            if order.ndim != 1 or not np.array_equal(np.unique(order), np.arange(units)):
                raise ValueError(f"order must list each of the units 0 to {units - 1} at least once, and no other.")
        return cls(
            order.astype(np.uint32), sync, temperatures, whole("sweeps", sweeps), bool(clamp), noise_seed, replicas
        )

    @property
    def cold(self) -> bool:
        return not self.temperatures.any()

    @property
    def ends_warm(self) -> bool:
        return bool(self.temperatures[min(self.sweeps, len(self.temperatures)) - 1])

    def streams(self, cues: Array, first: int) -> Array:
        """A random stream for each cue. It is keyed by the cue, so that its batch does not matter, or by its place."""
        if self.cold:
            return np.zeros(len(cues), _U)
        keys = (b"%d" % place if self.replicas else cue.tobytes() for place, cue in enumerate(cues, first))
        digests = (hashlib.sha256(b"%d:%b" % (self.seed, key)).digest()[:8] for key in keys)
        return np.frombuffer(b"".join(digests), "<u8").copy()


def noise(temperature: float, stream: np.uint64, draw: int) -> float:
    """Logistic noise, with which a unit turns on at the probability 1/(1 + e^(−2·net/T)). The bits are SplitMix64's."""
    if not temperature:
        return 0.0
    z = stream + _U(draw) * _U(0x9E3779B97F4A7C15)
    z = (z ^ (z >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> _U(27))) * _U(0x94D049BB133111EB)
    uniform = (float((z ^ (z >> _U(31))) >> _U(12)) + 0.5) / 2.0**52
    return temperature / 2 * math.log(uniform / (1 - uniform))


def next_state(net: float, now: int, tolerance: float, keep: bool) -> int:
    """The state that a unit takes. An unknown unit has none to keep, so at a tie it too takes +1."""
    if abs(net) <= tolerance:
        return now if keep and now else 1
    return 1 if net > 0 else -1


def copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


def differences(a: Array, b: Array) -> int:
    count = 0
    for i in range(len(a)):
        count += int(a[i] != b[i])
    return count


def settler(prepare: Callable[..., None], net: Callable[..., float], move: Callable[..., None]) -> Callable[..., None]:
    """The loop for one form of couplings, which keep running sums for each state in `sums`."""

    def at_rest(form: Any, sums: Array, s: Array, held: Array, tolerance: float, keep: bool) -> bool:
        for i in range(len(s)):
            if not held[i] and next_state(net(form, sums, s, i), s[i], tolerance, keep) != s[i]:
                return False
        return True

    def settle(form: Any, cues: Any, dynamics: Any, scratch: Array, results: Any) -> None:
        states, all_sums, streams, goals, distances = cues
        order, sync, temperatures, sweeps, clamp, tolerance, keep = dynamics
        outcomes, counts, path = results
        held, cycle_checkpoint, next_states = scratch[0], scratch[1], scratch[2]
        for c in range(len(states)):
            # The goal is a pattern known to be stable, so that reaching it needs no sweep to confirm.
            s, sums, goal, distance = states[c], all_sums[c], goals[c], distances[c]
            for i in range(len(s)):
                held[i] = clamp and s[i] != 0
            copy(s, cycle_checkpoint)
            outcome, done = UNSETTLED, 0
            while outcome == UNSETTLED:
                temperature = temperatures[min(done, len(temperatures) - 1)]
                final = temperature == 0 and done >= len(temperatures) - 1
                prepare(form, sums, s, temperature)
                if done == sweeps:
                    outcome = SETTLED if final and at_rest(form, sums, s, held, tolerance, keep) else UNSETTLED
                    break
                changes = 0
                for turn in range(len(order) if sync else 0):
                    i = order[turn]
                    h = net(form, sums, s, i) + noise(temperature, streams[c], done * len(order) + turn)
                    next_states[i] = next_state(h, s[i], tolerance, keep)
                for turn in range(len(order)):
                    i = order[turn]
                    if sync:
                        wanted = next_states[i]
                    else:
                        h = net(form, sums, s, i) + noise(temperature, streams[c], done * len(order) + turn)
                        if h * s[i] > tolerance:
                            continue
                        wanted = next_state(h, s[i], tolerance, keep)
                    if wanted != s[i] and not held[i]:
                        distance -= (wanted - s[i]) * sign_at(goal, int(i))
                        move(form, sums, i, wanted - s[i])
                        s[i] = wanted
                        changes += 1
                        if distance == 0 and final and not sync:
                            break
                if changes or not final:
                    done += 1
                    if len(path):
                        copy(s, path[c, done])
                if final and (distance == 0 or not changes):
                    outcome = SETTLED
                elif final and not differences(s, cycle_checkpoint):
                    outcome = CYCLE
                elif not final or (done % 2 == 0 and (done < 16 or done & (done - 1) == 0)):
                    copy(s, cycle_checkpoint)  # Brent's method: ever longer waits find a cycle of any length
            outcomes[c], counts[c] = outcome, done

    return settle


def net_reader(prepare: Callable[..., None], net: Callable[..., float]) -> Callable[..., None]:
    def read_nets(form: Any, states: Array, all_sums: Array, out: Array) -> None:
        for c in range(len(states)):
            prepare(form, all_sums[c], states[c], 0.0)
            for i in range(states.shape[1]):
                out[c, i] = net(form, all_sums[c], states[c], i)

    return read_nets
