"""The actions that bring a point of a body to the pointer, for any task.

Copies of the world run a little ahead under constant actions. Their differences give the Jacobian J of the errors e
with respect to the actions, and a step of damped least squares, (JᵀJ + λI) Δa = -Jᵀe, is searched along. So the
task's own dynamics say what an action does, be it an effort, a speed, a target or a command of its own.

Source: Wampler (1986), with the simulator's response in place of the kinematics.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.api.env import Env
from fx2d_gym.derivatives.jacobians import differences
from fx2d_gym.rollouts.runner import Rollout
from fx2d_gym.task.world import World
from fx2d_sim.scene.entity import Entity

AHEAD = 0.15
"""Seconds that the copies run, and that their motion is then extrapolated. A free mass gets a damping ratio of 0.8."""
CALM = 0.2
"""The weight of each body's speed, beside the point's error. It stills the joints that the point does not need."""
MOVES = 0.01, 0.25
"""The changes of an action for a difference. The larger sees past backlash and dry friction."""
DAMPING = 1e-3
"""λ, as a share of each action's own curvature."""
SHARES = 1.0, 0.5, 0.25, 0.1, 0.03, 0.0


class Grip(NamedTuple):
    body: Entity
    local: tuple[float, float]
    """The point, in the body's frame."""


def _motions(world: World) -> Any:
    bodies = map(world.body, world.task_model.lowered.bodies)
    return [(body.x, body.y, body.angle, *body.point_velocity((0.0, 0.0)), body.spin) for body in bodies]


def _step(errors: Callable[[np.ndarray], np.ndarray], action: np.ndarray, fixed: Collection[int], move: float) -> Any:
    now, changes = differences(errors, move * np.eye(len(action)), central=True)
    # An action that presses against its limit cannot help.
    free = ~((abs(action) >= 1) & (action * (now @ changes) < 0))
    free[list(fixed)] = False
    slopes = changes / move * free
    curvature = slopes.T @ slopes
    damping = DAMPING * (np.diag(curvature) + DAMPING * curvature.trace()) + 1e-12
    return np.linalg.solve(curvature + np.diag(damping), -now @ slopes)


class Steering:
    def __init__(self, env: Env, options: Mapping[str, Any]) -> None:
        episode, count = env.batch.episode, len(env.action_names)
        self._env, self._bodies = env, list(episode.task_model.lowered.bodies)
        self._arm = env.task.camera.width / 20
        """A length that turns a spin into a speed."""
        delay = int(np.ceil(np.max(episode.ranges.get("action_delay", 0))))
        self._shape = max(2 * count + 1, len(MOVES) * len(SHARES)), max(round(AHEAD / env.task.dt), 2) + delay, count
        # Levels have no slopes, so the copies act between them.
        dropped = ("action_type", "levels") if episode.actuation.levels else ()
        options = {name: value for name, value in options.items() if name not in dropped} | {"threads": 1}
        record = {"motions": _motions} | ({"speeds": lambda world: world.motors.speed} if env.task.modes else {})
        self._copies = Rollout(type(env.task), np.zeros(self._shape), self._shape[0], record=record, **options)

    def improved(
        self, action: np.ndarray, fixed: Collection[int], grip: Grip | None = None, goal: Any = None
    ) -> np.ndarray:
        """The actions after one step of the search, but for the `fixed` ones. With no grip, they hold things still."""
        state = self._env.get_state()

        def errors(changes: np.ndarray) -> np.ndarray:
            """[error, copy], from [action, copy]."""
            tried = np.resize(np.clip(action + changes.T, -1, 1), self._shape[::2])
            result = self._copies.run(start=state, actions=np.broadcast_to(tried[:, None], self._shape))
            last = max(int((result.lengths - result.diverged).min()) - 1, 0)
            ends = {name: each[: changes.shape[1], last].astype(float) for name, each in result.trajectories.items()}
            still = ends.get("speeds") if grip is None else None
            return np.transpose(self._errors(ends["motions"], grip, goal) if still is None else still)

        steps = np.hstack([np.outer(_step(errors, action, fixed, move), SHARES) for move in MOVES])
        # Of equal costs the last wins, which is no change.
        best = np.nan_to_num(np.square(errors(steps)).sum(axis=0), nan=np.inf)[::-1].argmin()
        return np.asarray(np.clip(action + np.nan_to_num(steps[:, -1 - best]), -1, 1), np.float32)

    def _errors(self, motions: np.ndarray, grip: Grip | None, goal: Any) -> np.ndarray:
        """[copy, error] in m, from [copy, body, pose and velocity]."""
        drifts = (CALM * AHEAD * motions[..., 3:] * (1.0, 1.0, self._arm)).reshape(len(motions), -1)
        if grip is None:
            return drifts
        x, y, angle, vx, vy, spin = motions[:, self._bodies.index(grip.body.name)].T
        offset = complex(*grip.local) * np.exp(1j * angle)
        miss = x + 1j * y + offset + AHEAD * (vx + 1j * (vy + spin * offset)) - complex(*goal)
        return np.column_stack([miss.real, miss.imag, drifts])
