"""One world as a Gymnasium environment."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit
from numpy.typing import NDArray

from fx2d_gym.api.env_base import RENDER_MODES, EnvBase, checked_actions
from fx2d_gym.api.state import State
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.task.world import World
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.single_world import SingleWorld

if TYPE_CHECKING:
    from fx2d_sim.scene.scene import Scene

Array = NDArray[Any]


class Env(EnvBase, gymnasium.Env[Array, Array]):
    """It never truncates by itself: `gymnasium.make` adds the TimeLimit."""

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012 (Gymnasium's convention)

    def __init__(self, task: TaskLike, render_mode: str | None = None, **options: Any) -> None:
        if options.get("device", "cpu") != "cpu":
            raise ValueError("A single environment runs on the CPU. Use make_vec for a GPU.")
        batch = self._open(task, 1, {"draggable": render_mode == "human", **options}, render_mode=render_mode)
        self.render_mode, self.metadata = render_mode, self._metadata()
        self.observation_space, self.action_space = self._spaces()
        if batch.episode.task_model.lowered.mouse_joints:
            self._display.scene = lambda: self.scene
        self._scene: Scene | None = None

        episode, tape = batch.episode, batch.episode.record()
        step = episode.advance(tape, tape.input("action", (len(self.action_names),)))
        observation, sound = episode.sense(tape)
        outcome = episode.judge(tape, step, sound)
        tape.output("observation", observation)
        tape.output("numbers", [*outcome.terms.values(), outcome.diverged, outcome.terminated, outcome.reward])
        launch = Launch(batch.worlds, tape, checked="action")
        self._action, self._shape = launch.inputs["action"][0], self.action_space.shape
        self._step, outputs = launch.bind()
        self._observation, self._numbers = outputs["observation"][0], outputs["numbers"][0]
        self._terms = tuple(f"reward_{name}" for name in outcome.terms)
        self._launch = launch

        batch.resetting.inputs["mask"][:] = 1
        self._reset, outputs = batch.resetting.bind()
        self._first_observation = outputs["observation"][0]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=int(seed) if isinstance(seed, np.integer) else seed)
            self.batch.seed(seed)
        elif not self.batch.started:
            self.batch.seed(self.np_random.integers(2**48))
        if self._scene:
            self._scene.mouse_joint().release()
        self._reset()
        self.batch.started = True
        return self._after_reset(self._first_observation[None].copy())[0], {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if type(action) is not np.ndarray or action.shape != self._shape or not self.batch.started:
            self._require_episode()
            action = checked_actions(action, self._action.shape)
        self._action[...] = action
        if not self._step():
            raise ValueError(f"The action {action} has a NaN or an infinity. No step was taken.")
        numbers = self._numbers.tolist()
        info = dict(zip(self._terms, numbers, strict=False))
        info["diverged"] = numbers[-3] > 0
        if self._watched:
            self._display.screen.stepped()
        observation: Any = self._pixels.now()[0] if self._pixels else self._observation.copy()
        return observation, numbers[-1], numbers[-2] > 0, False, info

    def render(self) -> Any:
        self._require_episode()
        frames = self._display.render()
        return frames and frames[0]

    def close(self) -> None:
        self._display.close()

    @property
    def scene(self) -> "Scene":
        """Live handles on this world's bodies and joints."""
        from fx2d_sim.scene.scene import Scene

        if self._scene is None:
            task_model = self.batch.episode.task_model
            self._scene = Scene.view(
                task_model.lowered, SingleWorld(task_model.model, self.batch.worlds.state.reshape(-1))
            )
        return self._scene

    def get_state(self) -> State:
        state: State = super().get_state()[0]
        return state

    def evaluate(self, expression: Callable[[World], Any]) -> Any:
        result = super().evaluate(expression)
        return {name: value[0] for name, value in result.items()} if isinstance(result, dict) else result[0]

    def modify(self, change: Callable[..., None], **arrays: Any) -> Any:
        return super().modify(change, **{name: [array] for name, array in arrays.items()})[0]


def restore(env: Any, state: State) -> None:
    """Set the state of a wrapped environment, and put its step count back into any TimeLimit."""
    env.unwrapped.set_state(state)
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, TimeLimit):
            vars(env)["_elapsed_steps"] = int(state["episode.steps"].item())
        if isinstance(env, OrderEnforcing):
            env._has_reset = True
        env = env.env
