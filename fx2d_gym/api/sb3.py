"""Many worlds as one Stable-Baselines3 VecEnv."""

from time import time
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv as BaseVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from fx2d_gym.api.env_base import EnvBase, of_world
from fx2d_gym.api.vector_env import step_launch
from fx2d_gym.episode.settings import reset_rows
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.task.task import refuse_change
from fx2d_sim.pickling import picklable


@picklable("fx2d_gym.sb3.VecEnv")
class VecEnv(EnvBase, BaseVecEnv):
    """Many worlds of one task, as a Stable-Baselines3 `VecEnv` that steps them all in one compiled call.

    A finished world resets in the same step. That step's info has `episode`, so no `VecMonitor` is needed. The options
    are those of `VectorEnv`, on the CPU only.
    """

    def __init__(self, task: TaskLike, n_envs: int = 1, render_mode: str | None = None, **options: Any) -> None:
        if options.get("device", "cpu") != "cpu":
            raise ValueError("Stable-Baselines3 takes NumPy arrays, so its environments run on the CPU.")
        batch = self._open(task, n_envs, options, n_envs=n_envs, render_mode=render_mode)
        self.render_mode = render_mode
        BaseVecEnv.__init__(self, batch.count, *self._spaces())
        self.metadata = self._metadata()
        self.reward_terms: dict[str, Any] = {}
        """Each term of the last step's rewards, for every world."""
        self._step_launch, taken = step_launch(batch, AutoresetMode.SAME_STEP, self._pixels)
        self._terms = dict(zip(taken.terms, taken.info, strict=False))
        self._facts = [name for name in taken.facts if name != "diverged"]
        self._began = time()
        self._fix_options()

    def reset(self) -> Any:
        """Start an episode in every world, with what `seed` and `set_options` were given, and return observations."""
        rows = [reset_rows(self.task, options, 1) for options in self._options] if any(self._options) else [{}]
        options = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        observations = self.batch.reset(self._seeds, options=options)
        self._reset_seeds()
        self._reset_options()
        return self._after_reset(observations)

    def step_async(self, actions: Any) -> None:
        """Take the [worlds, actions] for the next step. Nothing runs until `step_wait`."""
        self._require_episode()
        self._step_launch.inputs["action"][...] = self.batch.checked_actions(actions, self.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        """Step every world, and return observations, rewards, dones and infos.

        An info holds the task's own values, `is_success` and the costs, if it has those hooks. When its episode ends,
        it also has `terminal_observation`, `TimeLimit.truncated`, `diverged` and `episode`.
        """
        outputs = self._after_step(self._step_launch.run())
        self.reward_terms = {name: outputs[key] for name, key in self._terms.items()}
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for name in self._facts:
            column = outputs[name]
            for info, value in zip(infos, column.copy() if column.ndim > 1 else column.tolist(), strict=True):
                info[name] = value
        ended, elapsed = np.flatnonzero(outputs["_ended"]), round(time() - self._began, 6)
        columns = (outputs[name][ended].tolist() for name in ("terminated", "_totals", "diverged"))
        finals = of_world(outputs["_final"], ended)  # a copy, so that an info keeps no whole batch alive
        for k, (i, terminated, (total, length), diverged) in enumerate(zip(ended.tolist(), *columns, strict=True)):
            infos[i] |= {
                "terminal_observation": of_world(finals, k),
                "TimeLimit.truncated": not terminated,
                "diverged": diverged,
                "episode": {"r": total, "l": int(length), "t": elapsed},
            }
        return outputs["observation"], outputs["reward"], outputs["_ended"], infos

    def get_images(self) -> Any:
        """A uint8 [height, width, 3] picture of each world."""
        self._require_episode()
        return list(self._rendering.frames.now())

    def render(self, mode: str | None = None) -> Any:
        """Return one tiled picture of the first 16 worlds in "rgb_array" mode, or redraw the window in "human" mode."""
        self._require_episode()
        return self._rendering.sheet() if mode == "rgb_array" else self._rendering.render(tile=True)

    def close(self) -> None:
        """Close the window and stop the threads."""
        self._rendering.close()
        self.batch.device.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """This object's attribute, repeated for each world asked for, since the worlds share one object."""
        value = getattr(self, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Always raises `AttributeError`: pass settings as options, or use `set_ranges`."""
        refuse_change(f"`{attr_name}`")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any) -> list[Any]:
        """Call a method once for the whole batch, and repeat its result.

        `indices` must cover every world, except for `compute_reward`.
        """
        asked = list(self._get_indices(indices))
        if method_name != "compute_reward" and set(asked) != set(range(self.num_envs)):
            raise ValueError("A method acts on the whole batch, so it cannot be called for some of the worlds.")
        return [getattr(self, method_name)(*args, **keywords)] * len(asked)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """True only for `Monitor`, whose episode statistics this class reports itself."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def make_vec_env(task: TaskLike, n_envs: int = 1, seed: int | None = None, **options: Any) -> VecEnv:
    """Make a `VecEnv` of `n_envs` worlds. At its first reset, world i gets the seed `seed + i`."""
    envs = VecEnv(task, n_envs, **options)
    envs.seed(seed)
    return envs
