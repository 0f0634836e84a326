"""The `world` that a task's hooks receive."""

from typing import Any

import numpy as np

from fx2d_gym.task.access import Access, Step, WorldAccess
from fx2d_gym.task.named import Named, Value
from fx2d_gym.task.randomness import Stream, fold_in
from fx2d_gym.task.storage import Slots
from fx2d_gym.task.task_model import TaskModel
from fx2d_gym.task.views import Body, Joint, Terrain
from fx2d_sim.spec.parts import ALL_CATEGORIES
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.tape import Tape


class World(WorldAccess):
    """One world, as a task's hooks read and change it. Values are symbolic, in SI units and radians.

    Only `reset`, `act`, `before_step` and `after_step` may change it, and only `reset` may set poses.
    """

    def __init__(
        self, task_model: TaskModel, slots: Slots, tape: Tape, purpose: str, access: Access, step: Step | None = None
    ) -> None:
        """`purpose` names the stream of random numbers."""
        super().__init__(task_model, slots, tape, access, step)
        self._stream = Stream(fold_in(self.episode_key, self.steps), purpose)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(World, name):
            raise TraceError(f"Keep a value of your own in world.vars.{name}.")
        super().__setattr__(name, value)

    dt: float
    """The length of one step, in s. It is a plain number."""
    vars: Any
    """The task's own values, kept from step to step. Set each first in `reset`, as in `world.vars.goal = 1.0`."""
    drawn: Any
    """This episode's draw from each of the task's `ranges` and each condition given, such as `world.drawn.payload`."""

    @property
    def steps(self) -> Value:
        """The number of steps taken so far in this episode."""
        return self.tape.load(self.slots["episode.steps"])

    @property
    def time(self) -> Value:
        """The time since the episode began, in s."""
        return self.steps * self.dt

    @property
    def substeps_taken(self) -> Value:
        """How many substeps the last step took. The solver takes more than `substeps` where the motion needs them."""
        return self.tape.load(self.task_model.model.slot("settings", 0, "substeps_taken"))

    @property
    def gravity(self) -> Value:
        """The (x, y) of gravity, in m/s²."""
        return self.tape.load([self.task_model.model.slot("settings", 0, f"gravity_{axis}") for axis in "xy"])

    @property
    def action(self) -> Value:
        """The action applied in this step, from -1 to 1, after any delay. `reset` and `observe` cannot read it."""
        return self.last_step("action").action.copy()

    @property
    def options(self) -> Named:
        """What `env.reset(options=...)` was given, or else the task's `reset_options`. Only `reset` may read it."""
        if not self.placing:
            raise TraceError("`options` are known only during `reset`. Copy them to `world.vars` there.")
        return Named("reset option", {name: self.tape.lift(value) for name, value in self.reset_options.items()})

    def uniform(self, low: Value = 0.0, high: Value = 1.0, size: int | tuple[int, ...] | None = None) -> Value:
        """Draw uniformly from [low, high), afresh for each world, episode and step. `size` is a shape, as in NumPy."""
        return self._stream.uniform(low, high, size)

    def normal(self, mean: Value = 0.0, std: Value = 1.0, size: int | tuple[int, ...] | None = None) -> Value:
        """Draw from a Gaussian, afresh for each world, episode and step. `size` is a shape, as in NumPy."""
        return self._stream.normal(mean, std, size)

    def body(self, name: str) -> Body:
        """The body that has this name in the scene file."""
        return Body(self, name)

    def joint(self, name: str, axis: str | None = None) -> Joint:
        """The joint or coupling of this name. `axis` picks "x", "y" or "angle" in place of a joint's main axis."""
        return Joint(self, self.task_model.axis_row(name, axis))

    def joints(self, *names: str) -> Joint:
        """Several joints as one, whose attributes are vectors in the order given."""
        return Joint(self, [self.task_model.axis_row(name) for name in names])

    @property
    def motors(self) -> Joint:
        """The joints that actions drive, as one whose attributes are vectors in the motors' order."""
        return Joint(self, self.task_model.motor_rows)

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The name of every joint axis that is free to move, with a motor or without."""
        lowered = self.task_model.lowered
        return tuple(name for name in lowered.axes if name not in lowered.spec.couplings)

    def terrain(self, body: str) -> Terrain:
        """The height field of a body that has `terrain` geometry."""
        return Terrain(self, body)

    @property
    def center_of_mass(self) -> Value:
        """The (x, y) of the centre of mass of all enabled dynamic bodies, in m."""
        bodies = [self.body(name) for name in self.task_model.dynamic_bodies]
        masses = [body.mass * body.enabled for body in bodies]
        return sum(mass * body.world_center for mass, body in zip(masses, bodies, strict=True)) / sum(masses)

    def ray(self, origin: Value, direction: Value, reach: Value, mask: int = ALL_CATEGORIES) -> Value:
        """The distance in m to the first shape in one of the mask's categories, or `reach` if there is none.

        `origin` and `direction` are (x, y) in the world. The direction need not have unit length.
        """
        direction = self.pair(direction)
        return self._cast(origin, direction / np.linalg.norm(direction), reach, mask)

    def lidar(self, origin: Value, angles: Value, reach: Value, mask: int = ALL_CATEGORIES) -> Value:
        """The distances of a fan of rays, as in `ray`: one at each angle, in rad from the world's x axis."""
        directions = [(np.cos(angle), np.sin(angle)) for angle in self.tape.lift(angles)]
        return np.stack([self._cast(origin, direction, reach, mask) for direction in directions])

    def _cast(self, origin: Value, direction: Value, reach: Value, mask: int) -> Value:
        self.update_poses()
        distance, shape, *_ = self.tape.cast_ray(self.pair(origin), direction, reach, mask & ALL_CATEGORIES)
        return np.where(shape < 0, reach, distance)
