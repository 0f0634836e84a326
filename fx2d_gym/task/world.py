"""The `world` that a task's hooks receive."""

from typing import Any

import numpy as np

from fx2d_gym.task.access import Access, Step, WorldAccess
from fx2d_gym.task.named import Value
from fx2d_gym.task.randomness import Stream, fold
from fx2d_gym.task.storage import Slots
from fx2d_gym.task.task_model import TaskModel
from fx2d_gym.task.views import Body, Joint, Terrain
from fx2d_sim.spec.parts import ALL_CATEGORIES
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.tape import Tape


class World(WorldAccess):
    def __init__(
        self, task_model: TaskModel, slots: Slots, tape: Tape, purpose: str, access: Access, step: Step | None = None
    ) -> None:
        """`purpose` names the stream of random numbers."""
        super().__init__(task_model, slots, tape, access, step)
        self._stream = Stream(fold(self.episode_key, self.steps), purpose)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(World, name):
            raise TraceError(f"Keep a value of your own in world.vars.{name}.")
        super().__setattr__(name, value)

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
