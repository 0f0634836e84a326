"""Linear models of one step of a task."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fx2d_gym.api.make import make_vec
from fx2d_gym.api.state import State
from fx2d_gym.derivatives.steps import NUDGE, Step
from fx2d_gym.episode.actuation import action_scaling
from fx2d_gym.episode.conditions import DELAYS
from fx2d_gym.episode.episode import Episode
from fx2d_gym.episode.sensor_errors import SENSOR_ERRORS
from fx2d_gym.policies.interface import Interface
from fx2d_gym.rollouts.problem import Problem
from fx2d_sim.pickling import picklable


@picklable("fx2d_gym.Linearization")
@dataclass(frozen=True)
class Linearization:
    """A discrete-time linear model of one step, from `linearize`.

    `next - point = a @ (x - point) + b @ (u - command) + drift`, and `seen = observation + c @ (x - point)`. x lists
    the coordinates in `names`, and the command u is in SI units.

    Delays lengthen x. After the coordinates that were named come their earlier values, such as "hinge.speed[-1]", for
    each step of `observation_delay`, and then the waiting commands, such as "hinge.command[-1]", for `action_delay`.
    """

    names: tuple[str, ...]
    """The coordinates of x, in order."""
    a: np.ndarray
    """The derivative of the next x by x: [coordinates, coordinates]."""
    b: np.ndarray
    """The derivative of the next x by the command: [coordinates, actions]."""
    c: np.ndarray
    """The derivative of the observation by x: [observations, coordinates]."""
    point: np.ndarray
    """The x about which the model holds."""
    command: np.ndarray
    """The command about which the model holds."""
    observation: np.ndarray
    """The observation at `point`."""
    drift: np.ndarray
    """How far one step moves x from `point` under `command`. It is zero at an equilibrium."""
    dt: float
    """The length of one step, in s."""
    action_ranges: np.ndarray
    """The (low, high) of each command: [actions, 2]."""
    interface: Interface
    """The task and its options, which `lqr` passes on to its policy."""
    action_delay: int = 0
    """The steps that a command waits before it acts."""
    observation_delay: int = 0
    """The steps by which the observation lags."""

    @property
    def about(self) -> dict[str, Any]:
        """`interface` as plain data."""
        return self.interface.record()

    def __setstate__(self, released: dict[str, Any]) -> None:
        """From a pickle of 0.1 or 0.2."""
        vars(self).update(interface=Interface.from_record(released.pop("about")), **released)


def linearize(
    task: Any, point: Mapping[str, float | None], command: Any = 0.0, *, start: State | None = None, **options: Any
) -> Linearization:
    """Differentiate one step of the simulator about `point` and `command`.

    `point` names the coordinates, as JOINT.position, JOINT.speed, or BODY.x, y, angle, vx, vy or spin. It may also name
    a motor's JOINT.lagged_effort, a PID's JOINT.integral as an effort, or a task's vars.NAME. Other coordinates follow
    where gears, closed loops or rolling wheels tie them to these. Everything else, and any coordinate given as None, is
    as in `start` (by default, a reset with seed 0). So are the draws from ranges, such as a delay's. The observations'
    noise, bias and resolution are left out, and so are dry friction and backlash, which have no derivative.

    Raises:
        ValueError: A motor has a `motor_lag` whose effort is not named, or the joints do not allow the point.
    """
    problem, names = Problem(task, options), tuple(point)
    if not point or not np.isfinite([float(value) for value in point.values() if value is not None]).all():
        raise ValueError(f"The point must name coordinates, each with a finite number or None, not {dict(point)}")
    episode = problem.episode()
    if episode.actuation.kind != "targets":
        raise ValueError("linearize models the task's own commands, so it takes no action_type")
    if episode.history_length > 1:
        raise ValueError("linearize models the present observation alone, so it takes no history")
    ranges = np.array(list(episode.task.action_ranges.values()), float)
    command = np.broadcast_to(np.asarray(command, float), len(ranges))
    centre, half = action_scaling(ranges)
    if (np.abs(command - centre) > (1.0 - NUDGE) * half).any():
        raise ValueError(f"The command {command.tolist()} must lie inside the ranges {ranges.tolist()}")
    with closing(make_vec(task, 1, **problem.options)) as envs:
        env: Any = envs.unwrapped
        env.reset(seed=0)
        if start is not None:
            env.set_state(start)
        episode, state = env.batch.episode, env.batch.worlds.read(slice(None))[0]
    late, waiting = _idealize(episode, state, names)
    step = Step(episode, names, options.get("threads"))
    action = (command - centre) / half
    state, response = step.place(state, np.array([*point.values()], float), action)
    x, drift, seen, a, b, c = step.differentiate(state, response, action)
    model = Linearization(names, a, b / half, c, x, command, seen, drift, episode.task.dt, ranges, problem.interface)
    return _delayed(model, late, waiting)


def _idealize(episode: Episode, state: Any, names: Collection[str]) -> tuple[int, int]:
    """Take out of a state what the model leaves out, and return the delays of observations and of actions."""
    model, drawn = episode.task_model.model, {}
    for name in episode.slots.under("drawn."):
        if name.startswith((*DELAYS, *SENSOR_ERRORS)):
            slots = episode.slots[f"drawn.{name}"]
            drawn[name], state[slots] = state[slots].copy(), 0.0
    drives = model.rows(state, "drivetrains")
    for field in ("dry_friction", "backlash", "force", "rotor_offset", "rotor_slip"):
        drives[field] = 0.0
    for name, (joint, axis, _) in episode.task_model.lowered.axes.items():
        row = model.drivetrain_rows.get(3 * joint + axis)
        if row is not None and drives["motor_lag"][row] and f"{name}.lagged_effort" not in names:
            raise ValueError(
                f"The motor_lag of {name} has a state of its own. "
                f"Name {name}.lagged_effort in the point, or pass motor_lag=0 to leave it out"
            )
    if fractional := [name for name in DELAYS if drawn.get(name, 0) % 1]:
        raise ValueError(f"linearize models delays of whole steps, so give {fractional[0]} as a whole number")
    return int(drawn.get("observation_delay", 0)), int(drawn.get("action_delay", 0))


def _delayed(model: Linearization, late: int, waiting: int) -> Linearization:
    """Add the delay lines to the state: x = (x_t, ..., x_{t-late}, u_{t-1}, ..., u_{t-waiting})."""
    size, actions = model.b.shape
    first = (late + 1) * size
    total = first + waiting * actions
    # Rows of the identity pick a part of (x, u).
    picks = np.eye(total + actions)
    commands = np.vstack([picks[total:], picks[first:total]])
    present = model.a @ picks[:size] + model.b @ commands[-actions:]
    following = np.vstack([present, picks[: first - size], commands[:-actions]])
    earlier = [f"{name}[-{k + 1}]" for k in range(late) for name in model.names]
    sent = [f"{name}.command[-{k + 1}]" for k in range(waiting) for name in model.interface.action_names or ()]
    return replace(
        model,
        names=(*model.names, *earlier, *sent),
        a=following[:, :total],
        b=following[:, total:],
        c=model.c @ picks[first - size : first, :total],
        point=np.r_[np.tile(model.point, late + 1), np.tile(model.command, waiting)],
        drift=np.pad(model.drift, (0, total - size)),
        action_delay=waiting,
        observation_delay=late,
    )
