"""`make` and `make_vec`, for any task."""

from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from fx2d_gym.api.registry import env_spec
from fx2d_gym.task.catalog import listing_of
from fx2d_gym.task.lookup import TaskAddress, TaskLike, find_task


def spec_of(task: TaskLike, options: dict[str, Any]) -> EnvSpec:
    kind = find_task(task)
    name = "".join(filter(str.isalnum, kind.__name__))
    solved = kind.solved if options.get("solved") is None else options["solved"]
    return env_spec(name, name if listing_of(kind) else TaskAddress(kind), kind.max_episode_steps, solved)


def make(task: TaskLike, **options: Any) -> gymnasium.Env[Any, Any]:
    """`gymnasium.make` for any task, registered or not: an `Env` inside a `TimeLimit`.

    Args:
        task: A built-in task's name or id, a folder with a task.py, or a subclass of `Task`.
        **options: The keywords of `Env` and of `gymnasium.make`.
    """
    return gymnasium.make(spec_of(task, options), **options)


def make_vec(task: TaskLike, num_envs: int = 1, **options: Any) -> gymnasium.vector.VectorEnv[Any, Any, Any]:
    """`gymnasium.make_vec` for any task, registered or not: a `VectorEnv` of `num_envs` worlds, with its options."""
    return gymnasium.make_vec(spec_of(task, options), num_envs, **options)
