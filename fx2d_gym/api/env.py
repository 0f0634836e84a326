"""One world as a Gymnasium environment."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit
from numpy.typing import NDArray

from fx2d_gym.api.env_base import RENDER_MODES, GymnasiumBase, of_world
from fx2d_gym.api.state import State
from fx2d_gym.episode.outputs import trace_step
from fx2d_gym.episode.settings import reset_rows
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.task.task import refuse_change
from fx2d_gym.task.world import World
from fx2d_sim.pickling import picklable
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.single_world import SingleWorld

if TYPE_CHECKING:
    from fx2d_sim.scene.scene import Scene

Array = NDArray[Any]


@picklable("fx2d_gym.Env")
class Env(GymnasiumBase, gymnasium.Env[Array, Array]):
    """One world of a task, as a Gymnasium environment.

    It never truncates by itself: `gymnasium.make` and `fx2d_gym.make` add the `TimeLimit`.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        render_mode: None, "rgb_array" or "human".
        **options: Conditions such as `mass=(0.5, 2)`, `action_type`, `pixels`, and any attribute of the task's class.
    """

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012 (Gymnasium's convention)
    """Gymnasium's metadata. An instance adds `render_fps`, which is one frame a step."""

    def __init__(self, task: TaskLike, render_mode: str | None = None, **options: Any) -> None:
        if options.get("device", "cpu") != "cpu":
            raise ValueError("A single environment runs on the CPU. Use make_vec for a GPU.")
        batch = self._open(task, 1, {"draggable": render_mode == "human", **options}, render_mode=render_mode)
        self.render_mode, self.metadata = render_mode, self._metadata()
        self.observation_space, self.action_space = self._spaces()
        if batch.episode.task_model.lowered.mouse_joints:
            self._rendering.scene = lambda: self.scene
        self._scene: Scene | None = None

        # One step is traced here, once. `step` only fills the tape's input and runs it.
        episode, tape = batch.episode, batch.episode.new_tape()
        taken = trace_step(episode, tape)
        episode.add_to_return(tape, taken.reward)
        tape.output("observation", taken.observation)
        numbers = {name: value for name, value in taken.info.items() if not value.shape}
        tape.output("_numbers", [*numbers.values(), taken.terminated, taken.reward])
        for name in (arrays := [name for name in taken.info if name not in numbers]):
            tape.output(name, taken.info[name])
        launch = Launch(batch.worlds, tape, checked="action")
        self._action = launch.inputs["action"][0]
        self._shape = None if episode.actuation.levels else self._action.shape  # of an action that needs no converting
        self._levels = dict(enumerate(episode.actuation.from_levels(np.arange(episode.actuation.levels or 0)).tolist()))
        self._step, outputs = launch.bind()
        self._observation, self._numbers = outputs["observation"][0], outputs["_numbers"][0]
        self._info, self._truths = tuple(numbers), [name for name, value in numbers.items() if value.kind is bool]
        self._arrays = [(name, outputs[name][0]) for name in arrays]
        self._launch = launch

        batch.reset_launch.inputs["mask"][:] = 1
        self._reset, outputs = batch.reset_launch.bind()
        self._first_observation = outputs["observation"][0]
        self._fix_options()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Start an episode, and return its first observation and an empty info.

        Without a `seed`, the last seed's sequence of episodes goes on, or one starts from `np_random_seed`.

        Args:
            seed: A whole number from 0 up.
            options: Values for the task's `reset_options`, for this episode only.

        Raises:
            ValueError: The task does not take one of the options. Nothing is reset.
        """
        if options:  # Minari's collector passes its own option on.
            own = {name: value for name, value in options.items() if name != "minari_autoseed"}
            options = reset_rows(self.task, own, 1)
        if seed is not None:
            super().reset(seed=int(seed) if isinstance(seed, np.integer) else seed)
            self.batch.seed(seed)
        elif not self.batch.started or self._new_generator:
            self.batch.seed(self._generator_seed())
        if self._new_generator:
            self._new_generator = False
        if self._scene:
            self._scene.mouse_joint().release()
        self.batch.started = True
        if options:
            return of_world(self._after_reset(self.batch.reset(options=options)), 0), {}
        self._reset()
        return of_world(self._after_reset(self._first_observation[None].copy()), 0), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Advance by the task's `dt`, and return the observation, reward, terminated, truncated and info.

        The action is clipped to [-1, 1], then scaled to the task's ranges. The info holds each term of the reward as
        `reward_<name>`, `diverged`, and what the task's `success`, `costs` and `info` give.

        Raises:
            ValueError: The action has the wrong shape, a NaN or an infinity. No step is taken.
        """
        if type(action) is not np.ndarray or action.shape != self._shape or not self.batch.started:
            self._require_episode()
            action = self._of_levels(action) or self.batch.checked_actions(action)
        self._action[...] = action
        if not self._step():
            raise ValueError(f"The action {action} has a NaN or an infinity. No step was taken.")
        self.batch.watch.count()
        numbers = self._numbers.tolist()
        info = dict(zip(self._info, numbers, strict=False))
        for name in self._truths:
            info[name] = info[name] > 0
        for name, array in self._arrays:
            info[name] = array.copy()
        if self._has_window:
            self._rendering.human.stepped()
        observation: Any = self._observation.copy()
        if self._pixels or self.batch.dict_spans:
            observation = self._with_pictures(observation, self._pixels and self._pixels.now()[0])
        return observation, numbers[-1], numbers[-2] > 0, False, info

    def _of_levels(self, action: Any) -> list[float] | None:
        """A valid discrete action from -1 to 1. On so few numbers, NumPy's checks would take longer than a step."""
        if not (self._levels and (action := np.asarray(action)).shape == self.action_space.shape):
            return None
        found = [self._levels.get(level) for level in action.ravel().tolist()]
        return None if None in found else found  # type: ignore[return-value]

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """As in Gymnasium, but an option raises `AttributeError`, where a wrapper would keep it to no effect."""
        if name in self._fixed:
            refuse_change(f"`{name}`")
        return super().set_wrapper_attr(name, value, force=force)

    def render(self) -> Any:
        """Return a uint8 [height, width, 3] picture in "rgb_array" mode, or redraw the window in "human" mode."""
        self._require_episode()
        frames = self._rendering.render()
        return frames and frames[0]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._rendering.close()

    @property
    def scene(self) -> "Scene":
        """This world as a `fx2d_sim.Scene`, whose bodies and joints are live handles on the same state."""
        from fx2d_sim.scene.scene import Scene

        if self._scene is None:
            task_model = self.batch.episode.task_model
            self._scene = Scene.view(
                task_model.lowered, SingleWorld(task_model.model, self.batch.worlds.state.reshape(-1))
            )
        return self._scene

    def get_state(self) -> State:
        """A snapshot of this world, from which `set_state` or `restore` continues bit for bit."""
        state: State = super().get_state()[0]
        return state

    def evaluate(self, expression: Callable[[World], Any]) -> Any:
        """Trace `expression(world)` like a hook, and return its value, or its dict of values, for this world."""
        return of_world(super().evaluate(expression), 0)

    def modify(self, change: Callable[..., None], **arrays: Any) -> Any:
        """Call `change(world, **arrays)`, which may do all that a task's `reset` may, and return the observation.

        Warm starts and the joints' PID integrals are cleared.
        """
        return of_world(super().modify(change, **{name: [array] for name, array in arrays.items()}), 0)


def restore(env: Any, state: State) -> None:
    """Set the state of a wrapped single environment, and put the state's step count back into any `TimeLimit`."""
    env.unwrapped.set_state(state)
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, TimeLimit):
            vars(env)["_elapsed_steps"] = int(state["episode.steps"].item())
        if isinstance(env, OrderEnforcing):
            env._has_reset = True
        env = env.env
