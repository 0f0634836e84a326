"""Delays of actions and of observations, by whole steps and by a fraction of one.

Whole steps are a line of earlier values. For a fraction, the physics advances in slices, each of whole substeps:

    command in a slice = new + (the slice's share that lies before the switch) (old - new)
    motion at the sample = motion at the start + Σ (the slice's share that lies before the sample) (its change)

So every world may have its own delay, and a command's integral over the step is exact.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.helpers import wrap
from fx2d_gym.task.named import Value
from fx2d_gym.task.task_model import TaskModel
from fx2d_gym.task.world import World
from fx2d_sim.kernels.constants import SWEEPS
from fx2d_sim.spec.parts import ControlMode
from fx2d_sim.trace.errors import TraceError

MOST_SLICES = 8
"""A slice of length h leaves an error of at most a h² / 8 in a position, under an acceleration a."""
_LOADS, _VELOCITY = ("force_x", "force_y", "torque"), ("vx", "vy", "spin")
_OBSERVABLE = ("episode.", "vars.")
Hooks = Callable[[Value], int]
"""Calls the hooks before the physics with an action, and returns the length of the tape after `act`."""


class Line(NamedTuple):
    """The earlier values of a signal, newest first."""

    name: str
    longest: float
    fractional: bool

    def read(self, world: World, present: Value) -> Value:
        """An action's fraction follows its whole steps, and an observation's is already in the line."""
        if not self._length:
            return present
        delay = world.drawn[self.name]
        line = np.vstack([present, world.tape.load(self._slots(world, present))])
        return np.take(line, np.ceil(delay) if self._sampled else delay, axis=0, mode="clip")

    def push(self, world: World, present: Value) -> None:
        if self._length:
            line = self._slots(world, present)
            world.tape.store(line, np.vstack([present, world.tape.load(line[:-1])]))

    def fill(self, world: World, present: Value) -> None:
        if self._length:
            world.tape.store(self._slots(world, present), present)

    @property
    def _sampled(self) -> bool:
        return self.fractional and self.name == "observation_delay"

    @property
    def _length(self) -> int:
        return int(np.ceil(self.longest) if self._sampled else self.longest)

    def _slots(self, world: World, present: Value) -> NDArray[np.intp]:
        return world.slots.reserve(f"lines.{self.name}", (self._length, len(present)))


class SlicedStep:
    """One step of the physics, within which a command may switch and the motion may be sampled."""

    def __init__(self, world: World, substeps: int) -> None:
        self._world, self._tape, self._task_model, self._substeps = world, world.tape, world.task_model, substeps
        observable = [slots.ravel() for name, slots in world.slots.items() if name.startswith(_OBSERVABLE)]
        self._state = np.concatenate([np.arange(world.task_model.model.slots), *observable])
        self._start, self._contacts = world.tape.load(self._state), world.tape.list_contacts()
        self._motion = _motion(world)
        self._changes: list[tuple[float, float, Value]] = []
        self._commands: dict[int, Value] = {}
        """By slot, the old command less the new one."""

    def hold_commands(self, hooks: Hooks, action: Value) -> None:
        """Call the hooks, and keep what they command for the next step. Before an episode the action was zero."""
        world, tape = self._world, self._tape
        with tape.supposing():
            hooks(tape.lift(np.zeros(len(action))))
            idle = tape.load(np.arange(world.task_model.model.slots))
        start = len(tape.nodes)
        slots = _command_slots(world, action, start, hooks(action))
        new, held = tape.load(slots), world.slots.reserve("lines.commands", (len(slots),))
        lag = np.where(world.steps == 0, idle[slots], tape.load(held)) - new
        tape.store(held, new)
        angles = np.isin(slots, _wrapping(world.task_model, "target", ControlMode.POSITION))
        self._commands = dict(zip(slots, np.where(angles, wrap(lag), lag), strict=True))

    def run(self) -> None:
        """Step the physics. The solver clears loads and reports at every slice, so both are carried across."""
        tape, task_model = self._tape, self._task_model
        loads = _of_dynamic_bodies(task_model, _LOADS)
        slots = sorted({*loads, *self._commands})
        new = tape.load(slots)
        lag = tape.lift([self._commands.get(slot, 0.0) for slot in slots])
        switch = self._world.drawn.action_delay % 1 if self._commands else tape.lift(0.0)
        means, mean, before = _means(task_model), 0.0, self._motion
        for begins, ends, substeps in self._slices():
            lagging = new + _share_before(switch, begins, ends) * lag
            tape.store(slots, np.where(np.isin(slots, list(self._commands)), lagging, new))
            tape.step(task_model.task.dt * (ends - begins), substeps, SWEEPS, resumes=begins > 0)
            mean, after = mean + (ends - begins) * tape.load(means), _motion(self._world)
            self._changes.append((begins, ends, _change(task_model, before, after)))
            before = after
        lasting = np.flatnonzero(~np.isin(slots, loads))
        tape.store(np.array(slots, int)[lasting], new[lasting])
        tape.store(means, mean)

    def sample(self, observe: Callable[[], Value]) -> Value:
        """The observation within the step just run. What changes only from step to step is as at its start."""
        tape, task_model, delay = self._tape, self._task_model, self._world.drawn.observation_delay
        moved = sum(_share_before(np.ceil(delay) - delay, *ends) * change for *ends, change in self._changes)
        bodies = range(len(task_model.task.blueprint.bodies))
        with tape.supposing(self._contacts):
            tape.store(self._state, self._start)
            slots = _motion_slots(task_model)
            motion = self._motion[0] + moved
            tape.store(slots, np.where(np.isin(slots, _wrapping(task_model, "position")), wrap(motion), motion))
            angles = tape.load(task_model.slots("bodies", bodies, "angle"))
            tape.store(task_model.slots("bodies", bodies, "cos"), np.cos(angles))
            tape.store(task_model.slots("bodies", bodies, "sin"), np.sin(angles))
            return observe()

    def _slices(self) -> Iterator[tuple[float, float, int]]:
        """Where each begins and ends, as shares of the step, and its substeps."""
        count = min(self._substeps, MOST_SLICES)
        for first, last in pairwise(self._substeps * k // count for k in range(count + 1)):
            yield first / self._substeps, last / self._substeps, last - first


def _share_before(moment: Value, begins: float, ends: float) -> Value:
    return np.clip((moment - begins) / (ends - begins), 0.0, 1.0)


def _command_slots(world: World, action: Value, start: int, acted: int) -> list[int]:
    """The solver's slots that `act` set, and those that `before_step` set from the action."""
    task_model, tape = world.task_model, world.tape
    slots = {*tape.stored(start, acted), *tape.stored(start, sources=action)}
    if slots & set(_of_dynamic_bodies(task_model, _VELOCITY)):
        raise TraceError(
            "The action sets a dynamic body's velocity, which cannot wait for a fraction of a step. "
            "Give `action_delay` in whole steps, or act through a force or a motor.",
            task_model.task.act,  # type: ignore[attr-defined]
        )
    if not (slots := {slot for slot in slots if slot < task_model.model.slots}):
        raise ValueError("`action_delay` must be whole steps here: the action commands nothing in the step it arrives")
    return sorted(slots | ({task_model.model.slot("settings", 0, "safe_time")} & set(tape.stored(start))))


def _of_dynamic_bodies(task_model: TaskModel, fields: tuple[str, ...]) -> list[int]:
    rows = [task_model.body_index(name) for name in task_model.dynamic_bodies]
    return [task_model.model.slot("bodies", row, field) for row in rows for field in fields]


def _wrapping(task_model: TaskModel, field: str, mode: ControlMode | None = None) -> NDArray[np.intp]:
    axes = (axis for joint in task_model.task.blueprint.joints for axis in joint.axes)
    rows = [row for row, axis in enumerate(axes) if task_model.wraps(row) and mode in (None, axis.mode)]
    return task_model.slots("axes", rows, field)


def _rows(task_model: TaskModel, section: str) -> range:
    return range(len(task_model.model.rows(task_model.model.initial, section)))


def _means(task_model: TaskModel) -> NDArray[np.intp]:
    """The slots of the reports that are means over a step."""
    axes = (axis for joint in task_model.task.blueprint.joints for axis in joint.axes)
    efforts = task_model.slots("axes", [i for i, axis in enumerate(axes) if axis.mode is not None], "effort")
    reactions = task_model.slots("joints", _rows(task_model, "joints"), "reaction")[:, None] + np.arange(3)
    return np.concatenate([efforts, reactions.ravel()])


def _motion_slots(task_model: TaskModel) -> NDArray[np.intp]:
    """The bodies' angles come first."""
    bodies, axes = range(len(task_model.task.blueprint.bodies)), _rows(task_model, "axes")
    groups = [task_model.slots("bodies", bodies, field) for field in ("angle", "x", "y", *_VELOCITY)]
    return np.concatenate([*groups, *(task_model.slots("axes", axes, field) for field in ("position", "speed"))])


def _motion(world: World) -> tuple[Value, Value]:
    """The values in the slots of the motion, and the bodies' whole turns."""
    task_model = world.task_model
    turns = task_model.slots("bodies", range(len(task_model.task.blueprint.bodies)), "turns")
    return world.tape.load(_motion_slots(task_model)), world.tape.load(turns)


def _change(task_model: TaskModel, before: tuple[Value, Value], after: tuple[Value, Value]) -> Value:
    change, turns = after[0] - before[0], after[1] - before[1]
    change = np.concatenate([change[: len(turns)] + 2 * np.pi * turns, change[len(turns) :]])
    return np.where(np.isin(_motion_slots(task_model), _wrapping(task_model, "position")), wrap(change), change)
