"""Many worlds as one Stable-Baselines3 VecEnv."""

from time import time
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv as BaseVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from fx2d_gym.api.env_base import EnvBase, checked_actions
from fx2d_gym.api.vector_env import stepping
from fx2d_gym.task.lookup import TaskLike


class VecEnv(EnvBase, BaseVecEnv):
    """It is its own Monitor: an episode's last info has `episode`, so it needs no VecMonitor."""

    def __init__(self, task: TaskLike, n_envs: int = 1, render_mode: str | None = None, **options: Any) -> None:
        if options.get("device", "cpu") != "cpu":
            raise ValueError("Stable-Baselines3 takes NumPy arrays, so its environments run on the CPU.")
        batch = self._open(task, n_envs, options, n_envs=n_envs, render_mode=render_mode)
        self.render_mode = render_mode
        BaseVecEnv.__init__(self, batch.count, *self._spaces())
        self.metadata = self._metadata()
        self.reward_terms: dict[str, Any] = {}
        """Each term of the last step's rewards, for every world."""
        self._stepping, self._began = stepping(batch, AutoresetMode.SAME_STEP, self._pixels), time()

    def reset(self) -> Any:
        observations = self.batch.reset(self._seeds)
        self._reset_seeds()
        self._reset_options()
        return self._after_reset(observations)

    def step_async(self, actions: Any) -> None:
        self._require_episode()
        self._stepping.inputs["action"][...] = checked_actions(actions, self._stepping.inputs["action"].shape)

    def step_wait(self) -> VecEnvStepReturn:
        outputs = self._after_step(self._stepping.run())
        self.reward_terms = {name: outputs[f"reward_{name}"] for name in self.batch.episode.term_names}
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended, elapsed = np.flatnonzero(outputs["ended"]), round(time() - self._began, 6)
        facts = (outputs[name][ended].tolist() for name in ("terminated", "diverged", "totals"))
        for i, final, terminated, diverged, (total, length) in zip(
            ended.tolist(), outputs["final"][ended], *facts, strict=True
        ):
            infos[i] = {
                "terminal_observation": final,
                "TimeLimit.truncated": not terminated,
                "diverged": diverged,
                "episode": {"r": total, "l": int(length), "t": elapsed},
            }
        return outputs["observation"], outputs["reward"], outputs["ended"], infos

    def get_images(self) -> Any:
        self._require_episode()
        return list(self._display.frames.now())

    def render(self, mode: str | None = None) -> Any:
        """One sheet of the first 16 worlds."""
        self._require_episode()
        return self._display.sheet() if mode == "rgb_array" else self._display.render(tile=True)

    def close(self) -> None:
        self._display.close()
        self.batch.device.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The worlds share one object, so each has this one's attributes."""
        value = getattr(self, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("A task's settings are fixed when it is made. Pass them as options, or use set_ranges.")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any) -> list[Any]:
        """The method runs once, for the whole batch."""
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError("A method acts on the whole batch, so it cannot be called for some of the worlds.")
        return [getattr(self, method_name)(*args, **keywords)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def make_vec_env(task: TaskLike, n_envs: int = 1, seed: int | None = None, **options: Any) -> VecEnv:
    envs = VecEnv(task, n_envs, **options)
    envs.seed(seed)
    return envs
