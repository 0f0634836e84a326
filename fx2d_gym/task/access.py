"""A hook's reads and writes of one world, as operations on a tape, and the rules on which hook may do what."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from fx2d_gym.task.named import Value, unknown
from fx2d_gym.task.parameters import GEOMETRY, TracedNumbers
from fx2d_gym.task.randomness import fold_in
from fx2d_gym.task.storage import Slots
from fx2d_gym.task.task_model import TaskModel
from fx2d_sim.model.linkage import NO_LINK, link_rank
from fx2d_sim.parameters.editing import PLACING
from fx2d_sim.parameters.listing import Parameter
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
    motions: tuple[Value, Value] | None = None
    """The bodies' motion before and after the physics, once that has run."""


class View:
    """Refuses a misspelt attribute, which would otherwise be set and never read."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        known = (known for known in dir(self) if not known.startswith("_"))
        raise unknown(f"{type(self).__name__.lower()} attribute", name, known)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            attribute = getattr(type(self), name, None)
            if attribute is None:
                self.__getattr__(name)
            if getattr(attribute, "fset", None) is None:
                raise TraceError(f"`{name}` can be read but not set.")
        super().__setattr__(name, value)


class Variables:
    """`world.vars.goal = ...` in `reset` makes a value that each world keeps."""

    _world: "WorldAccess"
    _prefix: str

    def __init__(self, world: "WorldAccess", prefix: str) -> None:
        vars(self).update(_world=world, _prefix=prefix)

    def __getitem__(self, name: str) -> Value:
        slots = self._world.slots
        if self._prefix + name not in slots:
            raise unknown(f"world.{self._prefix[:-1]} entry, made in reset, called", name, slots.under(self._prefix))
        return self._world.tape.load(slots[self._prefix + name])

    def __setitem__(self, name: str, value: Value) -> None:
        world, value = self._world, self._world.tape.lift(value)
        if self._prefix + name not in world.slots and not world.placing:
            raise TraceError(f"Give world.{self._prefix}{name} its first value in `reset`.")
        world.write(world.slots.reserve(self._prefix + name, value.shape), value)

    __getattr__, __setattr__ = __getitem__, __setitem__


class WorldAccess(View):
    """The part of a `World` that serves its views and the episode, and not task code."""

    task_model: TaskModel
    slots: Slots
    tape: Tape
    dt: float
    vars: Any
    drawn: Any
    reset_options: dict[str, Value]
    numbers: TracedNumbers

    def __init__(self, task_model: TaskModel, slots: Slots, tape: Tape, access: Access, step: Step | None) -> None:
        vars(self).update(task_model=task_model, slots=slots, tape=tape, dt=task_model.task.dt)
        vars(self).update(vars=Variables(self, "vars."), drawn=Variables(self, "drawn."))
        vars(self).update(reset_options=dict(task_model.task.reset_options))
        vars(self).update(numbers=TracedNumbers(task_model, slots, tape, self.write))
        self._access, self._step, self._moved = access, step, set[str]()
        self._set_axes: dict[str, set[int]] = {"position": set(), "speed": set()}

    @property
    def episode_key(self) -> Value:
        return fold_in(*(self.tape.load(self.slots[name]) for name in ("random.seed", "random.episode")))

    @property
    def placing(self) -> bool:
        return self._access is Access.PLACE

    @property
    def step_in_progress(self) -> Step | None:
        return self._step

    def call(self, hook: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        self.tape.calls.append((len(self.tape.nodes), hook))
        result = hook(self, *args, **keywords)
        self.numbers.settle()
        self.update_poses()
        return result

    def assign(self, values: Mapping[Parameter, Value]) -> None:
        """Set parameters of the scene, and all that follows from them."""
        task_model = self.task_model
        for each in values:
            if each.key in GEOMETRY and not self.placing:
                raise TraceError(f"Only `reset` may set `{each.key}`, since that moves the body's shapes.")
            joint = task_model.lowered.joints[str(each.keys[1])] if each.keys[0] == "joints" else None
            holds = joint is None or link_rank(task_model.model.joints[joint]) != NO_LINK
            if self.placing and holds and each.key in (*PLACING, "length"):
                self.mark_moved("")
        self.numbers.set(values)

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

    def mark_moved(self, body: str) -> None:
        """Note that a body, or with "" a joint, has been placed, and the other bodies have yet to follow."""
        self.require_placing()
        self._moved.add(body)

    def mark_set(self, field: str, rows: list[int]) -> None:
        """Note that these axes have been given a position or a speed, which their couplings must pass on."""
        self.mark_moved("")
        self._set_axes[field].update(rows)

    def update_poses(self, unless_only: str | None = None) -> None:
        if self._moved - {unless_only}:
            for field, rows in self._set_axes.items():
                self.task_model.mechanism.mesh(self.tape, field, rows)
                rows.clear()
            self.tape.place()
            self._moved.clear()
