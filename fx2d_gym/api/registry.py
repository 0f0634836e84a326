"""The built-in tasks in Gymnasium's registry. `import fx2d_gym` runs this, so it imports nothing of the engine."""

import gymnasium
from gymnasium.envs.registration import EnvSpec

from fx2d_gym.task.catalog import built_in_tasks


def env_spec(name: str, task: object, max_episode_steps: int, solved: float | None) -> EnvSpec:
    # Env checks its own calls, and the two wrappers would take a tenth of its time.
    return EnvSpec(
        f"Fx2D/{name}-v0",
        entry_point="fx2d_gym:Env",
        vector_entry_point="fx2d_gym:VectorEnv",
        max_episode_steps=max_episode_steps,
        reward_threshold=solved,
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"task": task},
    )


def register_tasks() -> None:
    for name, listing in built_in_tasks().items():
        spec = env_spec(name, name, listing.max_episode_steps, listing.solved)
        gymnasium.registry[spec.id] = spec
