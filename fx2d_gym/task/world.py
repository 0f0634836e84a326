"""The `world` that a task's hooks receive."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.task.named import Value
from fx2d_gym.task.randomness import Stream, fold
from fx2d_gym.task.storage import Slots, Variables
from fx2d_gym.task.task_model import TaskModel
from fx2d_gym.task.views import Body, Joint, Terrain, View
from fx2d_sim.spec.parts import ALL_CATEGORIES
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.tape import Tape


class Access(Enum):
    READ = auto()
    WRITE = auto()
    PLACE = auto()
    """May also put bodies and joints somewhere else."""


class Step(NamedTuple):
    """What is known only while a step is being taken."""

    action: Value
    coordinates: Value


class World(View):
    def __init__(
        self, task_model: TaskModel, slots: Slots, tape: Tape, purpose: str, access: Access, step: Step | None = None
    ) -> None:
        """`purpose` names the stream of random numbers."""
        vars(self).update(task_model=task_model, slots=slots, tape=tape, dt=task_model.task.dt)
        vars(self).update(vars=Variables(self, "vars."), drawn=Variables(self, "drawn."))
        self._access, self._step, self._moved = access, step, set[str]()
        self._stream = Stream(fold(self.episode_key, self.steps), purpose)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(World, name):
            raise TraceError(f"Keep a value of your own in world.vars.{name}.")
        super().__setattr__(name, value)

    task_model: TaskModel
    slots: Slots
    tape: Tape
    dt: float
    vars: Any
    drawn: Any

    @property
    def steps(self) -> Value:
        """Taken so far in this episode."""
        return self.tape.load(self.slots["episode.steps"])

    @property
    def time(self) -> Value:
        return self.steps * self.dt

    @property
    def gravity(self) -> Value:
        return self.tape.load([self.task_model.model.slot("settings", 0, f"gravity_{axis}") for axis in "xy"])

    @property
    def action(self) -> Value:
        """As applied in this step, between -1 and 1."""
        return self.last_step("action").action

    def uniform(self, low: Value = 0.0, high: Value = 1.0, size: int | tuple[int, ...] | None = None) -> Value:
        return self._stream.uniform(low, high, size)

    def normal(self, mean: Value = 0.0, std: Value = 1.0, size: int | tuple[int, ...] | None = None) -> Value:
        return self._stream.normal(mean, std, size)

    def body(self, name: str) -> Body:
        return Body(self, name)

    def joint(self, name: str, axis: str | None = None) -> Joint:
        """`axis` is "x", "y" or "angle", for another than the joint's main one."""
        return Joint(self, self.task_model.axis_row(name, axis))

    def joints(self, *names: str) -> Joint:
        return Joint(self, [self.task_model.axis_row(name) for name in names])

    @property
    def motors(self) -> Joint:
        return Joint(self, self.task_model.motor_rows)

    @property
    def joint_names(self) -> tuple[str, ...]:
        """Of every axis that is free to move."""
        return tuple(self.task_model.lowered.axes)

    def terrain(self, body: str) -> Terrain:
        return Terrain(self, body)

    @property
    def center_of_mass(self) -> Value:
        bodies = [self.body(name) for name in self.task_model.dynamic_bodies]
        return sum(body.mass * body.position for body in bodies) / sum(body.mass for body in bodies)

    def ray(self, origin: Value, direction: Value, reach: Value, mask: int = ALL_CATEGORIES) -> Value:
        """The distance to the first shape in one of the mask's categories, or `reach` if there is none."""
        direction = self.pair(direction)
        return self._cast(origin, direction / np.linalg.norm(direction), reach, mask)

    def lidar(self, origin: Value, angles: Value, reach: Value, mask: int = ALL_CATEGORIES) -> Value:
        """A ray at each angle from the world's x axis."""
        directions = [(np.cos(angle), np.sin(angle)) for angle in self.tape.lift(angles)]
        return np.stack([self._cast(origin, direction, reach, mask) for direction in directions])

    def _cast(self, origin: Value, direction: Value, reach: Value, mask: int) -> Value:
        self.settle()
        distance, shape, *_ = self.tape.cast_ray(self.pair(origin), direction, reach, mask & ALL_CATEGORIES)
        return np.where(shape < 0, reach, distance)

    # What follows serves the views and the episode, not task code.

    @property
    def episode_key(self) -> Value:
        return fold(*(self.tape.load(self.slots[name]) for name in ("random.seed", "random.episode")))

    @property
    def placing(self) -> bool:
        return self._access is Access.PLACE

    def call(self, hook: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        self.tape.calls.append((len(self.tape.nodes), hook))
        result = hook(self, *args, **keywords)
        self.settle()
        return result

    def pair(self, value: Value) -> Value:
        pair = self.tape.lift(value)
        if pair.shape != (2,):
            raise TraceError(f"Expected an x and a y, not a value of shape {pair.shape}.")
        return pair

    def last_step(self, wanted: str) -> Step:
        if self._step is None:
            raise TraceError(f"`{wanted}` is known only during a step. Copy it to `world.vars` in `after_step`.")
        return self._step

    def write(self, slots: Any, value: Value) -> None:
        if self._access is Access.READ:
            raise TraceError("Only `reset`, `act`, `before_step` and `after_step` may change the world.")
        self.tape.store(slots, value)

    def require_placing(self) -> None:
        if not self.placing:
            raise TraceError("Only `reset` may put things somewhere else. Set a velocity, a force or a target.")

    def unsettle(self, body: str) -> None:
        """Note that a body, or with "" a joint, has been placed, and the other bodies have yet to follow."""
        self.require_placing()
        self._moved.add(body)

    def settle(self, unless_only: str | None = None) -> None:
        if self._moved - {unless_only}:
            self.tape.place()
            self._moved.clear()
