"""What a rollout keeps and returns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.named import Value, unknown
from fx2d_gym.task.world import World

if TYPE_CHECKING:
    from fx2d_gym.viewing.animation import Animation

Wanted = str | Iterable[str | Mapping[str, Callable[[World], Value]]] | Mapping[str, Callable[[World], Value]]
MOMENTS = "observation_moments"


class Recipe(NamedTuple):
    """What it takes to run an episode again."""

    task: Any
    policy: Any
    options: Mapping[str, Any]
    seed: Any
    parameters: Mapping[str, Any] | None
    per_world: Mapping[str, Any] | None
    start: Any

    def __reduce__(self) -> tuple[Any, ...]:
        """A policy may be a closure, so a pickled result goes without."""
        return type(None), ()


@dataclass(frozen=True, slots=True)
class RolloutResult:
    """Every array has a row per episode."""

    returns: NDArray[np.float32]
    lengths: NDArray[np.int64]
    terminated: NDArray[np.bool_]
    diverged: NDArray[np.bool_]
    terms: dict[str, NDArray[np.float32]]
    """Each reward term, summed over the episode."""
    totals: dict[str, NDArray[np.float32]]
    trajectories: dict[str, Any]
    """[episode, step, ...], and zero after an episode's end."""
    dt: float
    recipe: Recipe | None = field(default=None, repr=False, compare=False)

    def animation(self, episode: int = 0, **looks: Any) -> "Animation":
        """`looks` are the `seconds`, `size`, `camera` and `overlay` of `fx2d_gym.animate`."""
        from fx2d_gym.viewing.replay import replay

        return replay(self, episode, **looks)

    def _repr_html_(self) -> str:
        summary = (
            f"Episode 0 of {len(self.returns):,}: return {self.returns[0]:,.1f}. Mean: {self.returns.mean():,.1f}."
        )
        return f"{self.animation()._repr_html_() if self.recipe else ''}<p>{summary}</p>"


def _tracking(world: World) -> dict[str, Value]:
    pairs = world.task_model.task.tracking(world).items()
    return {
        f"{name}.{role}": value for name, pair in pairs for role, value in zip(("target", "actual"), pair, strict=True)
    }


def _poses(world: World) -> Value:
    return [(body.x, body.y, body.angle) for body in map(world.body, world.task_model.lowered.bodies)]


_SIGNALS: dict[str, Callable[[World], Value]] = {
    "effort": lambda world: world.motors.effort,
    "effort_share": lambda world: world.motors.effort_share,
    "tracking": _tracking,
    "pose": _poses,
}


def requests(wanted: Wanted) -> dict[str, Callable[[World], Value] | None]:
    """The names asked for, with the user's own expressions."""
    found: dict[str, Callable[[World], Value] | None] = {}
    for item in [wanted] if isinstance(wanted, str | Mapping) else wanted:
        found |= {item: _SIGNALS.get(item)} if isinstance(item, str) else item
    return found


def signals(
    asked: Mapping[str, Callable[[World], Value] | None], world: World, at_hand: Mapping[str, Value]
) -> dict[str, Value]:
    """An expression that returns a dict gives a trajectory for each entry."""
    values: dict[str, Value] = {}
    for name, expression in asked.items():
        if expression:
            result = expression(world)
            values |= result if isinstance(result, Mapping) else {name: result}
        elif name in at_hand:
            values[name] = at_hand[name]
        elif name != MOMENTS:
            raise unknown("trajectory", name, [*at_hand, *_SIGNALS, MOMENTS])
    return values
