"""Many worlds as one Gymnasium vector environment."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from fx2d_gym.api.batch import Batch
from fx2d_gym.api.env_base import RENDER_MODES, GymnasiumBase
from fx2d_gym.episode.outputs import Transition, trace_step
from fx2d_gym.task.lookup import TaskLike
from fx2d_sim.pickling import picklable
from fx2d_sim.runtime.launch import Launch

if TYPE_CHECKING:
    from fx2d_gym.api.rendering.frames import Pixels


def step_launch(batch: Batch, mode: AutoresetMode, pixels: "Pixels | None" = None) -> tuple[Launch, Transition]:
    """Trace one step of every world, with its autoresets. An output that no info could hold begins with "_"."""
    episode, tape = batch.episode, batch.episode.new_tape()
    waiting = None
    if mode is AutoresetMode.NEXT_STEP:
        waiting = (tape.load(episode.slots["episode.terminated"]) > 0) | episode.out_of_time(tape)
    taken = trace_step(episode, tape, restarts=waiting)
    observation, total = taken.observation, episode.add_to_return(tape, taken.reward)
    results = {"reward": taken.reward, **taken.info, "terminated": taken.terminated, "truncated": taken.truncated}
    for name, value in results.items():
        (tape.flag if value.kind is bool and not value.shape else tape.output)(name, value)
    if mode is AutoresetMode.SAME_STEP:
        tape.flag("_ended", waiting := taken.ended)
        tape.output("_final", observation)
        if pixels:
            tape.output("_final_row", pixels.renderer.row(tape))
        tape.output("_totals", [total, tape.load(episode.slots["episode.steps"])])
        with tape.when(waiting):
            episode.begin(tape)
        observation = episode.sense(tape)[0]
    tape.flag("_continues", waiting is None or ~waiting)
    tape.output("observation", observation)
    if pixels:
        tape.output("_row", pixels.renderer.row(tape))
    return Launch(batch.worlds, tape, checked="action"), taken


def _mode(given: AutoresetMode | str) -> AutoresetMode:
    modes = {mode.value.lower(): mode for mode in AutoresetMode}
    mode = given if isinstance(given, AutoresetMode) else modes.get(str(given).lower().replace("_", ""))
    if mode is None:
        raise ValueError(f"autoreset_mode must be one of {[mode.value for mode in AutoresetMode]}, not {given!r}")
    return mode


class _NotForSB3(type):
    def __repr__(cls) -> str:
        # Stable-Baselines3 refuses every Gymnasium vector environment, and all that it quotes of one is its type.
        return f"{super().__repr__()} (for Stable-Baselines3, call fx2d_gym.sb3.make_vec_env, not make_vec)"


@picklable("fx2d_gym.VectorEnv")
class VectorEnv(GymnasiumBase, gymnasium.vector.VectorEnv[Any, Any, Any], metaclass=_NotForSB3):
    """Many worlds of one task, as a Gymnasium vector environment that steps them all in one compiled call.

    World i of a batch seeded `seed` gives the same bits as an `Env` seeded `seed + i`. It truncates episodes itself, at
    `max_episode_steps`.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        num_envs: The number of worlds.
        autoreset_mode: Whether a finished world resets in the next step, in the same step, or only when asked.
        render_mode: None, "rgb_array" or "human".
        **options: Those of `Env`, and `threads` and `device`. On "cuda", arrays are torch tensors on the GPU.
    """

    metadata = {"render_modes": RENDER_MODES, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012 (as in Env)
    """Gymnasium's metadata. An instance has its own `autoreset_mode`, and `render_fps`."""

    def __init__(
        self,
        task: TaskLike,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        mode = _mode(autoreset_mode)
        batch = self._open(task, num_envs, options, num_envs=num_envs, autoreset_mode=mode, render_mode=render_mode)
        self.num_envs, self.render_mode = batch.count, render_mode
        self.autoreset_mode = mode
        """When a finished world resets."""
        self.metadata = self._metadata() | {"autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space, self.action_space = (batch_space(space, batch.count) for space in self._spaces())
        self._step_launch, taken = step_launch(batch, mode, self._pixels)
        self._actions = self._step_launch.inputs["action"]
        self._masks = [f"_{name}" for name in taken.info]
        self._fix_options()

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start new episodes, and return every world's observation and an empty info.

        Args:
            seed: A number, which gives world i `seed + i`, or a list with a number or None for each world.
            options: Values for the task's `reset_options`, each for all worlds or with a row per world. They hold for
                this episode only. `{"reset_mask": mask}` resets only the worlds where the boolean array is true.

        Raises:
            ValueError: The task does not take one of the options. No world is reset.
        """
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        if mask is not None:
            self._require_episode()
            mask = self.batch.device.download(mask)
            if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
                raise ValueError(f"reset_mask must be {self.num_envs} booleans, not {mask.dtype} of shape {mask.shape}")
        seeds = self._generator_seed() if seed is None and self._new_generator else seed
        observations = self.batch.reset(seeds, mask, options, None if self.batch.started else self._generator_seed())
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        elif seed is not None:
            self._np_random, self._np_random_seed = self.np_random, -1  # no one number gives these worlds
        if self._new_generator:
            self._new_generator = False
        return self._after_reset(observations), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Advance every world by `dt`, and return observations, rewards, terminations, truncations and infos.

        Actions are [worlds, actions], and are clipped to [-1, 1]. The arrays returned are new at every call. The infos
        hold what those of `Env` do, and `final_obs` and `final_info` when resetting in the same step.

        Raises:
            ValueError: The actions have the wrong shape, a NaN or an infinity. No world is stepped.
        """
        self._require_episode()
        self._actions[...] = self.batch.checked_actions(actions, self.num_envs)
        info = self._after_step(self._step_launch.run())
        take = info.pop
        results = take("observation"), take("reward"), take("terminated"), take("truncated")
        continues = take("_continues")
        if (ended := take("_ended", None)) is not None:
            final, _ = take("_final"), take("_totals")
            last = info | dict.fromkeys(self._masks, ended)
            info |= {"final_obs": final, "_final_obs": ended, "final_info": last, "_final_info": ended}
        for key in self._masks:
            info[key] = continues
        return *results, info

    def render(self) -> Any:
        """Return a picture for each world in "rgb_array" mode, or redraw the window in "human" mode."""
        self._require_episode()
        return self._rendering.render()

    def close_extras(self, **keywords: Any) -> None:
        """Close the window and stop the threads. `close` calls this."""
        self._rendering.close()
        self.batch.device.close()
