"""The trajectories that a rollout can record."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from fx2d_gym.task.named import Value, unknown
from fx2d_gym.task.task import Task
from fx2d_gym.task.world import World

Wanted = str | Iterable[str | Mapping[str, Callable[[World], Value]]] | Mapping[str, Callable[[World], Value]]
MOMENTS = "observation_moments"


def _tracking(task: Task, world: World) -> dict[str, Value]:
    pairs = task.tracking(world).items()
    return {
        f"{name}.{role}": value for name, pair in pairs for role, value in zip(("target", "actual"), pair, strict=True)
    }


def _poses(world: World) -> Value:
    return [(body.x, body.y, body.angle) for body in map(world.body, world.task_model.lowered.bodies)]


def _built_in(task: Task) -> dict[str, Callable[[World], Value]]:
    return {
        "effort": lambda world: world.motors.effort,
        "effort_share": lambda world: world.motors.effort_share,
        "tracking": partial(_tracking, task),
        "pose": _poses,
    }


def requests(task: Task, wanted: Wanted) -> dict[str, Callable[[World], Value] | None]:
    """The names asked for, with the user's own expressions."""
    found: dict[str, Callable[[World], Value] | None] = {}
    for item in [wanted] if isinstance(wanted, str | Mapping) else wanted:
        found |= {item: _built_in(task).get(item)} if isinstance(item, str) else item
    return found


def signals(
    task: Task, asked: Mapping[str, Callable[[World], Value] | None], world: World, at_hand: Mapping[str, Value]
) -> dict[str, Value]:
    """An expression that returns a dict gives a trajectory for each entry."""
    values: dict[str, Value] = {}
    for name, expression in asked.items():
        if expression:
            result = expression(world)
            values |= result if isinstance(result, Mapping) else {name: result}
        elif name in at_hand:
            values |= at_hand[name] if isinstance(at_hand[name], Mapping) else {name: at_hand[name]}
        elif name != MOMENTS:
            raise unknown("trajectory", name, [*at_hand, *_built_in(task), MOMENTS])
    return values
