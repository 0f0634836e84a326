"""The linear loop that a controller closes around a task, at the point where the two come to rest.

The loop is simulated from a reset, with its set-points held and with nothing that a linear model leaves out. Newton's
method then goes on from where it got to. An unstable loop gets nowhere, so it starts from the task's own rest point.

With the plant x' = A x + B u, y = C x, and the controller m' = F m + G y, u = H m + D y, the loop is

    (x, m)' = [[A + B D C, B H], [G C, F]] (x, m)
"""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.control.law import Law
from fx2d_gym.control.linear import WORST_ERROR, Linearization, model_of
from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.derivatives.plant import Local, Plants, upstream
from fx2d_gym.derivatives.rest import (
    AT_REST,
    MOST_MOVES,
    SHORTEST_MOVE,
    NoRestPoint,
    find_rest,
    inverse,
    missed_targets,
    shortened,
)
from fx2d_gym.derivatives.smoothing import Smoothed, smoothed
from fx2d_gym.derivatives.steps import Diverged
from fx2d_gym.episode.actuation import action_scaling
from fx2d_gym.episode.options import plant_options
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.measuring import FEW, interface_of, mode_of
from fx2d_gym.task.lookup import TaskLike

LONGEST_RUN = 2000
NEUTRAL = 1e-4
"""A pole this near 1 cannot be told from it, since the simulator computes in float32."""
STILL = 1e-2
"""A simulated loop has settled once no speed varies by more than this, in SI units."""


class ClosedLoop(NamedTuple):
    """Its state is the part of (x, m) that takes part in the loop. Commands are in SI units."""

    model: Linearization
    controller: tuple[Array, Array, Array, Array]
    """F, G, H and D."""
    memory: tuple[str, ...]
    names: tuple[str, ...]
    a: Array
    motors: Array
    """How a command that is added at the motors moves the state."""
    commands: Array
    """The commands that reach the motors, after any whole steps of delay, from the state."""
    tracked: Array
    """The tracked values from the state."""
    targets: Array
    """How a unit step in each target moves the state."""
    cautions: tuple[str, ...]

    @property
    def stable(self) -> bool:
        """With no feedback, a pole at 1 is a mass that nothing holds."""
        return is_stable(self.a, drifts=bool(self.commands.any() and (self.controller[3].any() or self.memory)))


def is_stable(a: Array, *, drifts: bool = True) -> bool:
    """Whether every pole is inside the unit circle, or else, if it may drift, at 1."""
    poles = np.linalg.eigvals(a)
    at_one = abs(poles - 1) < NEUTRAL
    return bool(np.where(at_one, drifts, abs(poles) < 1 - 1e-6).all())


class Run(NamedTuple):
    states: list[Any]
    actions: list[Array]
    memories: list[Array]
    ended: bool


def close_loop(task: TaskLike, policy: Any, seed: int, options: Mapping[str, Any]) -> ClosedLoop:
    """Raises `NoRestPoint` for a gait, and for any other loop that stands still nowhere."""
    policy, options, batch = find_controller(task, policy, options)
    batch.episode.actuation.require_slopes()
    law, episode = Law(policy, batch), batch.episode
    if episode.actuation.kind != "targets" or episode.history:
        batch.device.close()
        options = plant_options(options) | {"control_mode": mode_of(episode.task)}
        batch = Batch(task, FEW, **options)
    smooth, plants = smoothed(batch, seed), Plants(batch.episode)
    batch.device.close()
    start, rest = smooth.state.copy(), None
    with suppress(NoRestPoint):
        rest = find_rest(plants, start)
        variables = [slot for name, slot in plants.coordinates.memory.items() if name.startswith("vars.")]
        start[variables] = rest.state[variables]
    run = _simulate(plants, law, start, smooth)
    if run.ended and plants.episode.task.ends_in_success:
        raise NoRestPoint(f"This controller ends {plants.name} on the move, so the loop has no rest point")
    guesses, settled = _guesses(plants, run)
    if rest is not None:
        guesses.append((rest, law(rest.parts(rest.signals)[0][None], None)[1][0]))
    for guess in guesses:
        with suppress(Diverged):
            if found := _newton(law, *guess):
                loop = _linear(law, *found, model_of(found[0], smooth, interface_of(batch.episode, options)))
                return _checked(loop, run, settled_here=settled and guess is guesses[0], settled=settled)
    raise NoRestPoint(f"No point was found at which this controller holds {plants.name} at rest")


def _checked(loop: ClosedLoop, run: Run, *, settled_here: bool, settled: bool) -> ClosedLoop:
    """Against the simulator, which is a second source."""
    if (error := loop.model.error or 0.0) > WORST_ERROR:
        raise NoRestPoint(f"Where this loop rests, {loop.model.interface.task} is {error:.0%} from its linear model")
    caution = None
    if loop.stable and (run.ended or (settled and not settled_here)):
        caution = f"It is stable here, but from the task's start {'it fails' if run.ended else 'it settles elsewhere'}"
    elif settled_here and not loop.stable:
        caution = "The simulated loop does stay here. Either nothing disturbs it, or a contact or a limit holds it"
    return loop._replace(cautions=(*loop.cautions, caution)) if caution else loop


def _simulate(plants: Plants, law: Law, state: Any, smooth: Smoothed) -> Run:
    plants.start(state)
    # One step gives the accelerometers something to read.
    state, observation, _ = plants.advance(plants.idle)
    seen = deque([observation] * (smooth.observation_delay + 1), smooth.observation_delay + 1)
    sent = deque([plants.idle] * smooth.action_delay, smooth.action_delay + 1)
    run, memory = Run([], [], [], ended=False), None
    for _ in range(min(plants.episode.limit, LONGEST_RUN)):
        action, memory = law(seen[0][None], memory)
        sent.append(action[0])
        state, observation, ended = plants.advance(sent[0])
        seen.append(observation)
        if ended:
            return run._replace(ended=True)
        for values, value in zip(run[:3], (state, action[0], memory[0]), strict=True):
            values.append(value)
    return run


def _guesses(plants: Plants, run: Run) -> tuple[list[tuple[Local, Array]], bool]:
    """The middle of the run's last motion, if it has lasted, and whether that is no motion at all."""
    if len(run.states) < max(min(plants.episode.limit, LONGEST_RUN) / 4, 2):
        return [], False
    states = run.states[len(run.states) // 2 :]
    plant = plants.at(states[-1], run.actions[-1])
    x = plant.step.read(states)
    speeds, last = x[:, np.isin(plant.step.names, plant.speeds)], slice(-max(len(states) // 4, 1), None)
    settled = np.ptp(speeds[last], axis=0).max(initial=0) < STILL
    if not settled:
        travels = abs(speeds.mean(0)) > 0.8 * abs(speeds).mean(0) + STILL
        swings = np.sum(np.diff(np.sign(speeds - speeds.mean(0)), axis=0) != 0, axis=0) > 4
        steps = np.count_nonzero(np.diff([plants.loaded_contacts(each) for each in states])) > 4
        if (travels.any() and swings.any() and not run.ended) or steps:
            raise NoRestPoint(
                f"This controller keeps {plants.name} moving, as in a gait, so the loop has no rest point"
            )
    if run.ended:
        return [], False
    last = slice(-1, None) if settled else last
    with suppress(Diverged):
        local = plant.about(states[-1], x[last].mean(0), np.mean(run.actions[last], 0))
        return [(local, np.mean(run.memories[last], 0))], settled
    return [], False


def _newton(law: Law, local: Local, memory: Array) -> tuple[Local, Array] | None:
    """On x, the memory and the action together, since the plant's slopes hold only near the action that it is given."""
    plant, count, dt, worst = local.plant, len(local.action), local.plant.plants.dt, np.inf
    for number in range(MOST_MOVES):
        observation, c, size = local.parts(local.signals)[0], local.parts(local.c)[0], len(local.x)
        value, slopes, _ = law.differentiate(observation, memory)
        by_state = np.hstack([slopes[:, : len(c)] @ c, slopes[:, len(c) :]])
        a = np.vstack([np.pad(local.a, ((0, 0), (0, len(memory)))) + local.b @ by_state[:count], by_state[count:]])
        drift = np.r_[local.drift + local.b @ (value[:count] - local.action), value[count:] - memory]
        # What nothing depends on may go on changing, as the position of a vehicle that holds a speed does.
        matters = upstream(a, np.pad(local.among(plant.speeds), (0, len(memory))))
        matters &= ~np.pad(local.set_points, (0, len(memory)))
        move = np.zeros(len(a))
        move[matters] = -inverse((a - np.eye(len(a)))[matters][:, matters] / dt) @ drift[matters] / dt
        move, rate = shortened(move, local.among(plant.positions)), abs(drift[matters]).max(initial=0) / dt
        near = abs(move).max() < 10 * SHORTEST_MOVE or number > 8
        if rate < AT_REST and near and abs(value[:count] - local.action).max() < 1e-2:
            return local, memory
        if number % 4 == 3:
            if rate > max(0.9 * worst, AT_REST):
                break
            worst = rate
        action = np.clip(value[:count] + by_state[:count] @ move, -1, 1)
        local, memory = plant.about(local.state, local.x + move[:size], action), memory + move[size:]
    return None


def _linear(law: Law, local: Local, memory: Array, model: Linearization) -> ClosedLoop:
    (size, count), half = model.b.shape, action_scaling(model.action_ranges)[1]
    _, slopes, cornered = law.differentiate(model.observation, memory)
    (d, h), (g, f) = (np.hsplit(each, [len(model.c)]) for each in (slopes[:count] * half[:, None], slopes[count:]))
    # An integral with no gain is never reached, and a filter with none is never read.
    used = upstream(f, h.any(0)) & upstream(f.T, g.any(1))
    f, g, h, names = f[used][:, used], g[used], h[:, used], np.array(law.names, str)[used].tolist()
    sending = np.hstack([d @ model.c, h])
    wider = (0, 0), (0, len(f))
    a = np.vstack([np.pad(model.a, wider) + model.b @ sending, np.hstack([g @ model.c, f])])

    commands = np.eye(len(a))[size - count : size] if model.action_delay else sending

    tracking, e, by_set_points = np.asarray(model.tracking), np.asarray(model.e), np.asarray(model.f)
    tracked, unit_steps = np.pad(tracking[0, :, :size], wider), inverse(tracking[1, :, size:])
    stepped = np.vstack([e + model.b @ d @ by_set_points, g @ by_set_points]) @ unit_steps
    # A position that is neither read nor tracked, as that of a vehicle that holds a speed, is no part of the loop.
    speeds = np.pad(np.isin(model.names, local.plant.speeds), wider[1])
    kept = upstream(a, speeds | np.vstack([tracked, commands]).any(0))

    cautions = []
    actions = np.array(model.interface.action_names)
    if (saturated := abs(local.action) > 0.999).any():
        cautions.append(f"The loop is open at {', '.join(actions[saturated])}, which the controller saturates at rest")
    if (idle := ~sending.any(1) & ~saturated).any():
        cautions.append(
            f"Near the rest point {', '.join(actions[idle])} does not depend on any motion: its loop is open"
        )
    if misses := missed_targets(local):
        cautions.append(f"The loop comes to rest away from its targets: it misses {misses}")
    if cornered:
        cautions.append("The controller has a corner or a jump at the rest point, so these hold only on average there")
    return ClosedLoop(
        model,
        (f, g, h, d),
        tuple(names),
        tuple(np.array([*model.names, *names])[kept].tolist()),
        a[kept][:, kept],
        np.pad(np.asarray(model.disturbed), wider[::-1])[kept],
        commands[:, kept],
        tracked[:, kept],
        stepped[kept],
        tuple(cautions),
    )
