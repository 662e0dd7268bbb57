"""The plain recall loop: units follow the sign of their net input until none wants to change."""

import dataclasses
import functools
import hashlib
import math
import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, choice, finite, numeric, whole
from .bits import bit_at, copy, lowest_one, same, set_bit, state_at
from .patterns import Index, PackedPatterns, find

SETTLED, CYCLE, UNSETTLED = range(3)
_U = np.uint64


class Parameters(NamedTuple):
    """Dynamics as the loops read them, in the couplings' own units."""

    order: Array
    sync: bool
    temperatures: Array
    sweeps: int
    tolerance: float  # a net this small is a tie
    keep: bool  # whether a tie leaves a unit as it is
    allowance: int  # of sweeps for one call of the plain loop, so that Ctrl-C is answered


@dataclasses.dataclass(frozen=True, eq=False)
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
        temperatures = temperatures if temperatures.any() else temperatures[:1]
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

    @functools.cached_property
    def cold(self) -> bool:
        return not self.temperatures.any()

    @property
    def ends_warm(self) -> bool:
        return bool(self.temperatures[min(self.sweeps, len(self.temperatures)) - 1])

    def parameters(self, scale: float, tolerance: float, keep: bool, allowance: int) -> Parameters:
        return Parameters(
            self.order, self.sync, self.temperatures * scale, self.sweeps, float(tolerance), keep, allowance
        )

    def streams(self, cues: Array, first: int) -> Array:
        """A random stream for each cue. It is keyed by the cue, so that its batch does not matter, or by its place."""
        keys = (b"%d" % place if self.replicas else cue.tobytes() for place, cue in enumerate(cues, first))
        digests = (hashlib.sha256(b"%d:%b" % (self.seed, key)).digest()[:8] for key in keys)
        return np.frombuffer(b"".join(digests), "<u8").copy()


def noise(temperature: float, stream: np.uint64, draw: int) -> float:
    """Logistic noise, with which a unit turns on at the probability 1/(1 + e^(−2·net/T)). The bits are SplitMix64's."""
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


class States(NamedTuple):
    """Cues on their way, a row each. Units are packed."""

    on: Array
    known: Array
    held: Array  # by a clamp
    streams: Array  # of noise
    outcomes: Array
    sweeps: Array
    checkpoint_on: Array  # an earlier state, to which a cycle returns
    checkpoint_known: Array
    paths: Array  # (cues, sweeps, words), if they are kept
    every: Array  # a single row, with all the units on
    scratch: Array  # a single row
    stored: Index
    stable: Array  # True for each pattern that is known to be a fixed point, where no sweep need confirm


def states_for(count: int, steps: int, packed: PackedPatterns, stable: Array) -> States:
    words = len(packed.every)
    on, known, held, checkpoint_on, checkpoint_known = np.empty((5, count, words), _U)
    return States(
        on=on,
        known=known,
        held=held,
        streams=np.zeros(count, _U),
        outcomes=np.empty(count, int),
        sweeps=np.empty(count, int),
        checkpoint_on=checkpoint_on,
        checkpoint_known=checkpoint_known,
        paths=np.empty((count, steps, words), _U),
        every=packed.every,
        scratch=np.empty(words, _U),
        stored=packed.index,
        stable=stable,
    )


class Settling(NamedTuple):
    form: Any  # the couplings' arrays
    parameters: Parameters
    states: States
    sums: Array  # the couplings' running sums, a row for each state


def _nothing_to_prepare(form: Any, sums: Array, on: Array, known: Array, temperature: float) -> None:
    pass


def _nothing_to_refresh(form: Any, sums: Array) -> None:
    pass


def _never_sure(form: Any, sums: Array, state: int, i: int) -> bool:
    return False


class Steps(NamedTuple):
    """What the loops do with one form of couplings, and with one state's running sums."""

    net: Callable[..., float]  # (form, sums, the unit's state, unit)
    move: Callable[..., None]  # (form, sums, unit, its change)
    prepare: Callable[..., None] = _nothing_to_prepare  # before a sweep
    refresh: Callable[..., None] = _nothing_to_refresh  # between a move and the next net
    drive: Callable[..., float] | None = None  # `net` plus a last argument of noise, or a quicker number of that sign
    surely_stays: Callable[..., bool] = _never_sure  # a quick test, true only of units that would stay if cold


def begin(states: States, c: int, on: Array, known: Array, clamp: bool) -> None:
    for w in range(len(on)):
        states.on[c, w] = states.checkpoint_on[c, w] = on[w]
        states.known[c, w] = states.checkpoint_known[c, w] = known[w]
        states.held[c, w] = known[w] if clamp else _U(0)
    states.outcomes[c] = UNSETTLED
    states.sweeps[c] = 0


def _temperature(parameters: Parameters, sweep: int) -> float:
    return parameters.temperatures[min(sweep, len(parameters.temperatures) - 1)]


def _stays_cold(parameters: Parameters, sweep: int) -> bool:
    return sweep >= len(parameters.temperatures) - 1 and not _temperature(parameters, sweep)


def is_moving(states: States, parameters: Parameters, c: int) -> bool:
    return states.outcomes[c] == UNSETTLED and states.sweeps[c] < parameters.sweeps


def conclude(states: States, parameters: Parameters, c: int, changed: bool) -> None:
    """After a sweep: count it, and see whether the state has come to rest or to a cycle."""
    on, known, cold = states.on[c], states.known[c], _stays_cold(parameters, states.sweeps[c])
    if changed or not cold:
        states.sweeps[c] += 1
        if states.paths.shape[1]:
            copy(on, states.paths[c, states.sweeps[c]])
    done, reached = states.sweeps[c], find(states.stored, on)
    if cold and (not changed or (reached >= 0 and states.stable[reached])):
        states.outcomes[c] = SETTLED
    elif cold and same(on, states.checkpoint_on[c]) and same(known, states.checkpoint_known[c]):
        states.outcomes[c] = CYCLE
    elif not cold or (done % 2 == 0 and (done < 16 or done & (done - 1) == 0)):
        # Brent's method: ever longer waits find a cycle of any length.
        copy(on, states.checkpoint_on[c])
        copy(known, states.checkpoint_known[c])


def jumper(steps: Steps) -> Callable[..., None]:
    move = steps.move

    def jump(form: Any, sums: Array, on: Array, known: Array, wanted: Array, every: Array) -> None:
        """Take all the units at once to the wanted state."""
        for w in range(len(on)):
            changing = (on[w] ^ wanted[w]) | (known[w] ^ every[w])
            while changing:
                i = 64 * w + lowest_one(changing)
                move(form, sums, i, state_at(wanted, every, i) - state_at(on, known, i))
                changing &= changing - _U(1)
            on[w], known[w] = wanted[w], every[w]

    return jump


def plain_loop(steps: Steps) -> Callable[[Settling], bool]:
    net, move, prepare, refresh = steps.net, steps.move, steps.prepare, steps.refresh

    def exact_drive(form: Any, sums: Array, state: int, i: int, noise: float) -> float:
        return net(form, sums, state, i) + noise

    drive, surely_stays, jump = steps.drive or exact_drive, steps.surely_stays, jumper(steps)

    def next_doubtful(form: Any, sums: Array, on: Array, known: Array, order: Array, turn: int) -> int:
        while turn < len(order) and surely_stays(form, sums, state_at(on, known, order[_U(turn)]), order[_U(turn)]):
            turn += 1
        return turn

    def sweep(settling: Settling, c: int) -> bool:
        """Visit each unit in order. Returns whether any changed."""
        form, parameters, states = settling.form, settling.parameters, settling.states
        on, known, held, sums = states.on[c], states.known[c], states.held[c], settling.sums[c]
        temperature, draws = _temperature(parameters, states.sweeps[c]), states.sweeps[c] * len(parameters.order)
        prepare(form, sums, on, known, temperature)
        copy(on, states.scratch)
        changed, turn = False, -1
        while True:
            turn = turn + 1 if temperature else next_doubtful(form, sums, on, known, parameters.order, turn + 1)
            if turn == len(parameters.order):
                break
            i = int(parameters.order[turn])
            state = state_at(on, known, i)
            h = drive(form, sums, state, i, noise(temperature, states.streams[c], draws + turn) if temperature else 0.0)
            if h * state > parameters.tolerance or bit_at(held, i):
                continue
            wanted = next_state(h, state, parameters.tolerance, parameters.keep)
            changed |= wanted != state
            if parameters.sync:
                set_bit(states.scratch, i, wanted > 0)
            elif wanted != state:
                set_bit(on, i, wanted > 0)
                set_bit(known, i, True)
                move(form, sums, i, wanted - state)
                refresh(form, sums)
        if parameters.sync:
            jump(form, sums, on, known, states.scratch, states.every)
        return changed

    def at_rest(settling: Settling, c: int) -> bool:
        form, parameters, states = settling.form, settling.parameters, settling.states
        prepare(form, settling.sums[c], states.on[c], states.known[c], 0.0)
        for unit in parameters.order:
            i = int(unit)
            state = state_at(states.on[c], states.known[c], i)
            wanted = next_state(
                drive(form, settling.sums[c], state, i, 0.0), state, parameters.tolerance, parameters.keep
            )
            if wanted != state and not bit_at(states.held[c], i):
                return False
        return True

    def settle(settling: Settling) -> bool:
        """Returns whether it is done, or must be called again."""
        parameters, states, allowance = settling.parameters, settling.states, settling.parameters.allowance
        for c in range(len(states.on)):
            while is_moving(states, parameters, c):
                if not allowance:
                    return False
                conclude(states, parameters, c, sweep(settling, c))
                allowance -= 1
        for c in range(len(states.on) if _stays_cold(parameters, parameters.sweeps) else 0):
            if states.outcomes[c] == UNSETTLED and at_rest(settling, c):
                states.outcomes[c] = SETTLED
        return True

    return settle


def net_reader(steps: Steps) -> Callable[..., None]:
    net, prepare = steps.net, steps.prepare

    def read_nets(form: Any, on: Array, known: Array, sums: Array, out: Array) -> None:
        for c in range(len(out)):
            prepare(form, sums[c], on[c], known[c], 0.0)
            for i in range(out.shape[1]):
                out[c, i] = net(form, sums[c], state_at(on[c], known[c], i), i)

    return read_nets
