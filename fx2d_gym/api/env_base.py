"""What the single, the vector and the SB3 environment all offer beyond their own interface."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from gymnasium.error import ResetNeeded
from gymnasium.spaces import Dict

from fx2d_gym.api import pickles
from fx2d_gym.api.batch import Batch
from fx2d_gym.api.dict_observations import PIXELS
from fx2d_gym.api.goals import GoalRewards
from fx2d_gym.api.migration import without_lead
from fx2d_gym.api.rendering.render_modes import RENDER_OPTIONS, RenderModes
from fx2d_gym.api.state import State
from fx2d_gym.episode.options import option_names
from fx2d_gym.task.access import Access
from fx2d_gym.task.lookup import TaskLike, TaskReference
from fx2d_gym.task.task import Task, refuse_change
from fx2d_gym.task.world import World
from fx2d_sim.runtime.launch import Launch

RENDER_MODES = ["human", "rgb_array"]
_FIXED_ATTRIBUTES = ("render_mode", "autoreset_mode", "num_envs")
_PICKLED_PRIVATE = ("_np_random", "_np_random_seed", "_new_generator", "_seeds", "_options")


class EnvBase:
    """What `Env`, `VectorEnv` and the SB3 `VecEnv` share: names, states, and ways to read and change the worlds.

    Under Gymnasium's wrappers, reach these through `env.unwrapped`.
    """

    batch: Batch
    """The worlds and the traced episode behind this environment. It is internal, and may change."""

    _fixed: frozenset[str] = frozenset()
    """The names of the options. Each constructor sets it last, with `_fix_options`."""

    def _open(self, task: TaskLike, count: int, options: dict[str, Any], **arguments: Any) -> Batch:
        """`arguments` are the constructor's other ones, from which a copy is built."""
        if arguments["render_mode"] not in (None, *RENDER_MODES):
            raise ValueError(f"render_mode must be None or one of {RENDER_MODES}, not {arguments['render_mode']!r}")
        self._arguments = {"task": TaskReference(task), **arguments, **options}
        only_pixels = options.get("pixels") and options.get("observation_type") in (None, "vector")
        if only_pixels and (options.get("history") not in (None, 1) or options.get("memory")):
            raise ValueError("`history` keeps no pictures, nor does `memory`. Use Gymnasium's FrameStackObservation")
        rendering = {name: options[name] for name in RENDER_OPTIONS if name in options}
        self.batch = Batch(self._arguments["task"], count, **{k: v for k, v in options.items() if k not in rendering})
        self._rendering = RenderModes(self.batch, arguments["render_mode"], **rendering)
        self._pixels, self._has_window = self._rendering.pixels, self._rendering.is_human
        return self.batch

    def _fix_options(self) -> None:
        own = {name for name in dir(self) if name not in _FIXED_ATTRIBUTES}
        names = {*option_names(self.task), *RENDER_OPTIONS, *self._arguments}
        self._fixed = frozenset(names - own)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._fixed and not (name in _FIXED_ATTRIBUTES and value == getattr(self, name)):
            refuse_change(f"`{name}`")
        super().__setattr__(name, value)

    @property
    def task(self) -> Task:
        """The instance of the task's class, with the options applied. Changing it raises `AttributeError`."""
        return self.batch.task

    @property
    def observation_names(self) -> tuple[str, ...]:
        """A name for each element of an observation. A vector `speeds` gives `speeds_0`, `speeds_1`..."""
        return self.batch.observation_names

    @property
    def action_names(self) -> tuple[str, ...]:
        """A name for each element of an action: by default, the joint that it drives."""
        return self.batch.action_names

    @property
    def substeps(self) -> int:
        """How many solver substeps make up one step of `task.dt` seconds."""
        return self.batch.episode.substeps

    def get_state(self) -> State:
        """A snapshot of every world, from which `set_state` continues bit for bit."""
        self._require_episode()
        return self.batch.snapshots.take()

    def set_state(self, state: State) -> None:
        """Continue from a snapshot. The state of one world goes to every world.

        Raises:
            ValueError: The state is from another task, scene or set of conditions, or has another number of worlds.
        """
        self.batch.snapshots.put(state)
        self.batch.started = True

    def set_ranges(self, **ranges: Any) -> None:
        """Change conditions such as `mass=(0.5, 2)`, from each world's next episode on.

        Only those given when the environment was made can change, and a delay cannot pass its largest value then.
        """
        self.batch.set_ranges(ranges)

    @property
    def compute_reward(self) -> Callable[..., Any]:
        """Call it as `compute_reward(achieved_goal, desired_goal, info)`, for the `goal_reward` of a pair or a batch.

        It exists only with `observation_type="goal"`, since SB3 takes whatever has it for a goal environment.
        """
        if self._arguments.get("observation_type") != "goal":
            raise AttributeError("compute_reward needs an environment that was made with observation_type='goal'")
        return self._goal_rewards

    @cached_property
    def _goal_rewards(self) -> GoalRewards:
        return GoalRewards(self.batch.episode)

    def evaluate(self, expression: Callable[[World], Any]) -> Any:
        """Trace `expression(world)` like a hook, and return its value, or its dict of values, with a row per world.

        It changes nothing. Each call traces again, so in a long loop prefer a rollout's `record`.
        """
        self._require_episode()
        tape = self.batch.episode.new_tape()
        result = self.batch.episode.world(tape, "evaluate").call(expression)
        for name, value in (result if isinstance(result, Mapping) else {"": result}).items():
            tape.output(name, value)
        outputs = Launch(self.batch.worlds, tape).run()
        return outputs if isinstance(result, Mapping) else outputs[""]

    def modify(self, change: Callable[..., None], **arrays: Any) -> Any:
        """Call `change(world, **rows)`, which may do all that a task's `reset` may, and return the observations.

        Each array has a row per world. Warm starts and the joints' PID integrals are cleared.
        """
        self._require_episode()
        episode, tape = self.batch.episode, self.batch.episode.new_tape()
        rows = {name: self.batch.device.floats(array) for name, array in arrays.items()}
        if wrong := [name for name, array in rows.items() if array.shape[:1] != (self.batch.count,)]:
            raise ValueError(f"{wrong[0]} needs a row for each of the {self.batch.count} worlds")
        inputs = {name: tape.input(name, tuple(array.shape[1:])) for name, array in rows.items()}
        tape.forget()
        episode.world(tape, "modify", Access.PLACE).call(change, **inputs)
        tape.output("observation", episode.sense(tape)[0])
        launch = Launch(self.batch.worlds, tape)
        for name, array in rows.items():
            launch.inputs[name][:] = array
        return self._shown(launch.run()["observation"])

    def _shown(self, observations: Any) -> Any:
        return self._with_pictures(observations, self._pixels and self._pixels.now())

    def _with_pictures(self, observations: Any, pictures: Any) -> Any:
        if pictures is None:
            return self.batch.typed(observations)
        return self.batch.typed(observations) | {PIXELS: pictures} if self.batch.dict_spans else pictures

    def _repr_png_(self) -> bytes:
        return self._rendering.png()

    def _spaces(self) -> tuple[Any, Any]:
        observations, actions = self.batch.spaces()
        if self._pixels and self.batch.dict_spans:
            return Dict({**observations.spaces, PIXELS: self._pixels.space}, sort_keys=False), actions
        return self._pixels.space if self._pixels else observations, actions

    def _after_step(self, outputs: dict[str, Any]) -> dict[str, Any]:
        self.batch.watch.count()
        if self._has_window:
            self._rendering.human.stepped()
        if (pixels := self._pixels) or self.batch.dict_spans:
            pictures = pixels and pixels.draw(outputs.pop("_row"))
            outputs["observation"] = self._with_pictures(outputs["observation"], pictures)
            if "_final" in outputs:
                pictures = pixels and pixels.draw_where(outputs.pop("_final_row"), outputs["_ended"])
                outputs["_final"] = self._with_pictures(outputs["_final"], pictures)
        return outputs

    def _after_reset(self, observations: Any) -> Any:
        if self._has_window:
            self._rendering.human.show()
        return self._shown(observations)

    def _metadata(self) -> dict[str, Any]:
        return {"render_modes": RENDER_MODES, "render_fps": round(1 / self.task.dt)}

    def _require_episode(self) -> None:
        if not self.batch.started:
            raise ResetNeeded("Call reset() first")

    def _to_form(self) -> None:
        """A user's attribute may refer back to the environment, so it is made blank, and then given its state."""

    def __getstate__(self) -> Any:
        attributes = {name: value for name, value in vars(self).items() if name[0] != "_" or name in _PICKLED_PRIVATE}
        del attributes["batch"]
        worlds = {"state": self.batch.snapshots.take(), "started": self.batch.started}
        return {"version": pickles.FORMAT_VERSION, "arguments": self._arguments, "attributes": attributes, **worlds}

    def __setstate__(self, pickled: Any) -> None:
        form = pickles.upgraded(pickled, _control_modes)
        type(self).__init__(self, **without_lead(form["state"].task, form["arguments"]))
        vars(self).update(form["attributes"])
        self.batch.snapshots.put(form["state"])
        self.batch.started = form["started"]


class GymnasiumBase(EnvBase):
    """Ties the worlds' random numbers to Gymnasium's `np_random` and `np_random_seed`."""

    _new_generator = False
    """Whether `np_random` was replaced after the last reset."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "np_random":
            self._new_generator = True

    def _generator_seed(self: Any) -> int:
        """Gymnasium gives the seed of a generator that was assigned as -1."""
        return int(self.np_random_seed if self.np_random_seed >= 0 else self.np_random.integers(2**48))


def _control_modes(task: TaskLike, **options: Any) -> set[str]:
    return set(Batch(task, 1, **options).task.modes.values())


def of_world(values: Any, index: Any) -> Any:
    """The indexed worlds' rows of an array, or of each array in a dict."""
    return {name: value[index] for name, value in values.items()} if isinstance(values, dict) else values[index]
