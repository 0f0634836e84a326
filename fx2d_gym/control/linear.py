"""Linear models of one step of a task, and the regulators built on them."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from fx2d_gym.api.make import make_vec
from fx2d_gym.api.state import State
from fx2d_gym.extras import require
from fx2d_gym.policies import Network
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.actuation import action_scaling
from fx2d_gym.task.helpers import wrap

# Large, because the state is float32. Central differences keep the error near NUDGE² all the same.
NUDGE = 1e-2


@dataclass(frozen=True)
class Linearization:
    """A discrete-time linear model of one step, from `linearize`.

    `next - point = a @ (x - point) + b @ (u - command) + drift`, and `seen = observation + c @ (x - point)`. x lists
    the coordinates in `names`, and the command u is in SI units.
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
    about: dict[str, Any]
    """The task and its options, which `lqr` passes on to its policy."""


def linearize(
    task: Any, point: Mapping[str, float | None], command: Any = 0.0, *, start: State | None = None, **options: Any
) -> Linearization:
    """Differentiate one step of the simulator about `point` and `command`.

    `point` names the coordinates, as JOINT.position, JOINT.speed, or BODY.x, y, angle, vx, vy or spin. Everything else,
    and any coordinate given as None, is as in `start` (by default, a reset with seed 0).
    """
    problem, names = Problem(task, options), tuple(point)
    ranges = np.array(list(problem.instance().action_ranges.values()), float)
    command = np.broadcast_to(np.asarray(command, float), len(ranges))
    centre, half = action_scaling(ranges)
    if (np.abs(command - centre) > (1.0 - NUDGE) * half).any():
        raise ValueError(f"The command {command.tolist()} must lie inside the ranges {ranges.tolist()}")
    size, total = len(names), len(names) + len(ranges)
    nudges = NUDGE * np.concatenate([np.eye(total), -np.eye(total), np.zeros((1, total))])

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
        found = env.evaluate(read)[0]
        x = np.array([found[i] if value is None else value for i, value in enumerate(point.values())], float)
        seen = env.modify(write, values=x + nudges[:, :size]).astype(float)
        states = env.get_state()
    actions = ((command - centre) / half + nudges[:, size:])[:, None]
    result = rollout(task, actions, record={"x": read}, start=states, **problem.options)
    after = result.trajectories["x"][:, 0].astype(float)

    def slopes(values: np.ndarray) -> np.ndarray:
        # A hinge may wrap between two nudges; no true difference is anywhere near a turn.
        return np.asarray(wrap(values[:total] - values[total:-1])).T / (2.0 * NUDGE)

    a, b, c = slopes(after)[:, :size], slopes(after)[:, size:] / half, slopes(seen)[:, :size]
    drift = np.where([name.endswith("position") for name in names], wrap(after[-1] - x), after[-1] - x)
    return Linearization(names, a, b, c, x, command, seen[-1], drift, result.dt, ranges, problem.about_policy())


def lqr_gain(a: Any, b: Any, q: Any, r: Any) -> np.ndarray:
    """The K of `u = -K x` that minimises the sum of xᵀQx + uᵀRu. `q` and `r` are matrices, diagonals or numbers."""
    require("train", "LQR", "scipy")
    from scipy.linalg import solve_discrete_are

    a, b = np.asarray(a, float), np.asarray(b, float)
    q, r = (cost if np.ndim(cost) == 2 else np.eye(size) * cost for cost, size in zip((q, r), b.shape, strict=True))
    value = solve_discrete_are(a, b, q, r)
    return np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)


def lqr(model: Linearization, q: Any, r: Any) -> Network:
    """The linear-quadratic regulator about the model's point, as a linear policy. It needs the `train` extra.

    `q` weighs the model's coordinates and `r` the commands in SI units: each is a matrix, a diagonal or a number. The
    policy works out the coordinates from the observations, and a model where it cannot is refused.
    """
    if np.linalg.matrix_rank(model.c, tol=1e-3) < len(model.names):
        raise ValueError(f"The task's observations do not determine all of {', '.join(model.names)}")
    centre, half = action_scaling(model.action_ranges)
    weight = -lqr_gain(model.a, model.b, q, r) @ np.linalg.pinv(model.c) / half[:, None]
    return Network([(weight, (model.command - centre) / half)], mean=model.observation, about=model.about)


def _field(world: Any, name: str) -> tuple[Any, str]:
    owner, _, field = name.rpartition(".")
    if field not in ("position", "speed", "x", "y", "angle", "vx", "vy", "spin"):
        raise ValueError(f"{name!r} is not JOINT.position, JOINT.speed, or BODY.x, y, angle, vx, vy or spin")
    return (world.joint if field in ("position", "speed") else world.body)(owner), field
