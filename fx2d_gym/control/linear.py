"""Linear models of one step of a task."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fx2d_gym.api.make import make_vec
from fx2d_gym.api.state import State
from fx2d_gym.episode.actuation import action_scaling
from fx2d_gym.episode.conditions import DELAYS
from fx2d_gym.episode.episode import Episode
from fx2d_gym.episode.sensor_errors import SENSOR_ERRORS
from fx2d_gym.policies.interface import Interface
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.helpers import wrap

# Large, because the state is float32. Central differences keep the error near NUDGE² all the same.
NUDGE = 1e-2
# A command's nudge shrinks, down to this share, until it changes no coordinate by more than 1.
SMALLEST_SHARE = 1e-3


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

    `point` names the coordinates, as JOINT.position, JOINT.speed, or BODY.x, y, angle, vx, vy or spin. Everything else,
    and any coordinate given as None, is as in `start` (by default, a reset with seed 0). So are the draws from ranges,
    such as a delay's. The observations' noise, bias and resolution are left out, and so are dry friction and backlash,
    which have no derivative.

    Raises:
        ValueError: A motor has a `motor_lag`, whose state is none of the coordinates.
    """
    problem, names = Problem(task, options), tuple(point)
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
    size, total = len(names), len(names) + len(ranges)
    nudges = NUDGE * np.concatenate([np.eye(total), -np.eye(total), np.zeros((1, total))])
    wraps = np.array([_wraps(episode, name) for name in names])

    def read(world: Any) -> Any:
        return np.stack([getattr(*_field(world, name)) for name in names])

    def write(world: Any, values: Any) -> None:
        for i, name in enumerate(names):
            setattr(*_field(world, name), values[i])

    with closing(make_vec(task, len(nudges), **problem.options)) as envs:
        env: Any = envs.unwrapped
        env.reset(seed=[0] * len(nudges))
        if start is not None:
            env.set_state(start)
        # The model of the undelayed step is extended by the delays afterwards.
        state, drawn = env.get_state(), {}
        for i, name in enumerate(state.names):
            if name.startswith(tuple(f"drawn.{each}" for each in (*DELAYS, *SENSOR_ERRORS))):
                drawn[name.removeprefix("drawn.")], state.values[:, i] = state.values[0, i], 0.0
            elif name.startswith("drivetrains."):
                _idealize(name, state.values[:, i])
        if fractional := [name for name in DELAYS if drawn.get(name, 0) % 1]:
            raise ValueError(f"linearize models delays of whole steps, so give {fractional[0]} as a whole number")
        env.set_state(state)
        found = env.evaluate(read)[0]
        x = np.array([found[i] if value is None else value for i, value in enumerate(point.values())], float)
        seen = env.modify(write, values=x + nudges[:, :size]).astype(float)
        states = env.get_state()

    def step(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each nudge ends up, and how far from its opposite."""
        actions = ((command - centre) / half + shares * nudges[:, size:])[:, None]
        result = rollout(task, actions, record={"x": read}, start=states, **problem.options)
        if result.diverged.any():
            raise ValueError(f"{problem.name} diverges within a step of this point, so it has no linear model there")
        after = result.trajectories["x"][:, 0].astype(float)
        return after, unwrapped(after[:total] - after[total:-1])

    def unwrapped(change: np.ndarray) -> np.ndarray:
        return np.where(wraps, wrap(change), change)

    shares = np.ones(len(ranges))
    after, gaps = step(shares)
    if (largest := np.abs(gaps[size:]).max(axis=1)).max() > 1.0:
        shares = np.clip(1.0 / np.maximum(largest, 1.0), SMALLEST_SHARE, 1.0)
        after, gaps = step(shares)
    a, b = gaps[:size].T / (2.0 * NUDGE), gaps[size:].T / (2.0 * NUDGE * shares * half)
    c, drift = _observation_slopes(seen[:size], seen[-1], seen[total : total + size]), unwrapped(after[-1] - x)
    model = Linearization(names, a, b, c, x, command, seen[-1], drift, episode.task.dt, ranges, problem.interface)
    return _delayed(model, int(drawn.get("observation_delay", 0)), int(drawn.get("action_delay", 0)))


def _idealize(name: str, values: np.ndarray) -> None:
    """Leave a drive its torque-speed line alone. What friction and play have left in its state goes with them."""
    if name.endswith(".motor_lag") and values.any():
        raise ValueError(
            f"linearize does not model the motor_lag of {name.split('.')[1]}. "
            "Pass motor_lag=0 to leave it out, and action_delay to stand for a long one"
        )
    if not name.endswith(".no_load_speed"):
        values[:] = 0.0


def _observation_slopes(above: np.ndarray, middle: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Any observation may be an angle. It has wrapped where the differences on the two sides are a turn apart."""
    ahead, behind = above - middle, middle - below
    wrapped = np.abs(np.abs(ahead - behind) - 2.0 * np.pi) < NUDGE
    return np.where(wrapped, wrap(ahead + behind), ahead + behind).T / (2.0 * NUDGE)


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


def _wraps(episode: Episode, name: str) -> bool:
    """Only the position of an unlimited hinge does. A body's angle counts whole turns."""
    owner, _, field = name.rpartition(".")
    return field == "position" and episode.task_model.wraps(episode.task_model.axis_row(owner))


def _field(world: Any, name: str) -> tuple[Any, str]:
    owner, _, field = name.rpartition(".")
    if field not in ("position", "speed", "x", "y", "angle", "vx", "vy", "spin"):
        raise ValueError(f"{name!r} is not JOINT.position, JOINT.speed, or BODY.x, y, angle, vx, vy or spin")
    return (world.joint if field in ("position", "speed") else world.body)(owner), field
