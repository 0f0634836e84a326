"""Time-varying LQR about a path, acting on the task's observations y:

    u = ū_t + K_t C_t⁺ (y - ȳ_t)

C is the observations' Jacobian. Source: Tedrake, "Underactuated robotics", chapter 8.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fx2d_gym.control.regulator import Regulator
from fx2d_gym.derivatives.paths import Course, Paths
from fx2d_gym.planning.riccati import feedback
from fx2d_gym.task.helpers import wrap
from fx2d_gym.task.named import unknown
from fx2d_sim.pickling import picklable

UNSTABLE = 1e5
SETTLING = 500
"""The last step is repeated this often, so that the gains there hold for ever and do not fade."""


def tracking_table(course: Course, path: Paths, seen: Any, q: Any, r: float) -> dict[str, Any]:
    """The parameters of a `Tracker` for one path, along which the observations are `seen`."""
    (f, _, _, c), steps, size = course.linearize(path, "observation"), int(path.live.sum()), len(course.names)
    c, units = c[0, :steps, :, :size], course.units[:size]
    if absent := [name for name in (q if isinstance(q, Mapping) else ()) if name not in course.names]:
        raise unknown("coordinate", absent[0], course.names)
    # What is not observed cannot be held to the path.
    usual = (abs(c).max((0, 1)) * units > 1e-2) / units**2
    weights = np.r_[
        [q.get(name, 0.0) for name in course.names] if isinstance(q, Mapping) else q * usual, [r] * course.actions
    ]
    if not (np.isfinite(weights).all() and (weights >= 0).all() and r > 0):
        raise ValueError(f"q must be finite and not negative, and r above 0, not {q} and {r}")
    f = f[:, np.minimum(np.arange(steps + SETTLING), steps - 1)]
    nothing, idle = np.zeros((*f.shape[:2], 1, len(weights))), np.zeros((*f.shape[:2], course.actions))
    gains = feedback(f, nothing[:, :, 0], nothing, weights[None], idle, [f.shape[1]])[1][0, :steps]
    gains, seen = gains * units @ np.linalg.pinv(c * units, 1e-3), seen[:steps, : c.shape[1]]
    if _growth(f[0], gains @ c, units) > UNSTABLE:
        known = np.median(np.diagonal(np.linalg.pinv(c * units, 1e-3) @ (c * units), axis1=1, axis2=2), 0)
        unseen = ", ".join(np.array(course.names)[known < 0.9])
        cause = f"One observation does not determine {unseen}" if unseen else "Its actions cannot correct every error"
        raise ValueError(
            f"{cause}, so LQR with these weights cannot hold {type(course.episode.task).__name__} to the plan"
        )
    table = np.hstack([path.actions[0, :steps], seen, gains.reshape(steps, -1)])
    # Any observation that comes near ±π, and never passes it, may be an angle that wraps.
    reach = abs(seen).max(0)
    return {
        "table": np.array(table.T, np.float32, order="C"),
        "angles": np.float32((reach > 2) & (reach < np.pi + 1e-3)),
    }


def _growth(f: Any, gains: Any, units: Any) -> float:
    """The largest factor on a first error, in the linear model of the closed loop."""
    errors, largest, size = np.diag(units), 1.0, len(units)
    for step, gain in zip(f, gains, strict=False):
        errors = (step[:, :size] + step[:, size:] @ gain) @ errors
        if (largest := max(largest, abs(errors / units[:, None]).max())) > UNSTABLE:
            break
    return largest


@picklable("fx2d_gym.Tracker")
class Tracker(Regulator):
    """It counts its steps, and stays at the plan's last."""

    memory_name = "step"

    def begin(self, p: Any, observation: Any) -> Any:
        return np.zeros((1, *observation.shape[1:]))

    def feed_back(self, p: Any, observation: Any, memory: Any) -> tuple[Any, Any]:
        (rows, steps), size, worlds = p["table"].shape, len(p["angles"]), observation.shape[1:]
        count = (rows - size) // (size + 1)
        # A program has no index into its parameters, so a product picks the column.
        row = p["table"] @ ((np.arange(steps).reshape(-1, *[1] * len(worlds)) == memory) * np.float32(1))
        error = observation[:size] - row[count : count + size]
        change = row[count + size :].reshape(count, size, *worlds) * np.where(p["angles"], wrap(error), error)
        return np.clip(row[:count] + np.sum(change, axis=1), -1.0, 1.0), np.minimum(memory + 1, steps - 1)
