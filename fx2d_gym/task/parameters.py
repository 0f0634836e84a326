"""The table of parameters, as hooks read and set it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fx2d_gym.task.effects import check_write
from fx2d_gym.task.named import Value
from fx2d_gym.task.storage import Slots
from fx2d_gym.task.task_model import TaskModel
from fx2d_sim.parameters.editing import check_shapes_can_move
from fx2d_sim.parameters.listing import SIZES, Parameter
from fx2d_sim.parameters.places import Place
from fx2d_sim.parameters.table import KEPT, Numbers
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.tape import Tape

GEOMETRY = ("center_of_mass", *SIZES)


class TracedNumbers(Numbers):
    """Its state is a tape's. The frames of bodies that nothing changes are constants, and so cost nothing."""

    def __init__(self, task_model: TaskModel, slots: Slots, tape: Tape, write: Callable[[Any, Value], None]) -> None:
        self._task_model, self._slots, self._tape, self._write = task_model, slots, tape, write
        super().__init__(task_model.table, self, {each: tape.load(kept_slot(slots, each)) for each in task_model.kept})

    def __getitem__(self, slots: Any) -> Value:
        constant = self._task_model.constants.get(slots) if isinstance(slots, int) else None
        return self._tape.load(slots) if constant is None else self._tape.lift(constant)

    def __setitem__(self, slots: Any, value: Value) -> None:
        self._write(slots, value)

    def frame(self, body: int, *fields: str) -> Value:
        return np.stack([self[self._model.slot("frames", body, field)] for field in fields])

    def restore(self, parameter: Parameter) -> None:
        """Give one that is kept the scene's value, at an episode's start."""
        self[kept_slot(self._slots, parameter)] = self._kept[parameter] = self._tape.lift(parameter.value)

    def set(self, values: Mapping[Parameter, Value]) -> None:
        values = {each: self._tape.lift(value).astype(float) for each, value in values.items()}
        written = set(self.stated)
        for each in sorted(values, key=lambda each: each.key == "backlash"):
            self._check(each, values[each], written)
        super().set(values)
        for each in self._task_model.kept:
            if each in values:
                self[kept_slot(self._slots, each)] = values[each]

    def _check(self, parameter: Parameter, value: Value, written: Any) -> None:
        task_model, places, name = self._task_model, self.places(parameter), parameter.name
        if value.shape:
            raise TraceError(f"{name} is one number, not a value of shape {value.shape}.")
        if not (places or parameter.key in KEPT):
            raise TraceError(f"{name} has no effect on this scene: nothing in it takes that value.")
        if parameter.key in GEOMETRY:
            check_shapes_can_move(body := str(parameter.keys[1]), task_model.lowered.spec.entities[body])
        for place in places + [Place("kept", 0, name)] * (parameter.key in KEPT):
            check_write(task_model, place, value, written)
            if place.field == "armature":
                written.add(task_model.model.slot(*place))
        if (fixed := value.fixed()) is not None and np.isfinite(fixed) and not parameter.low <= fixed <= parameter.high:
            bounds = "above 0" if parameter.geometric else f"from {parameter.low:g} to {parameter.high:g}"
            raise TraceError(f"{name} must be {bounds}, not {fixed:g}.")


def kept_slot(slots: Slots, parameter: Parameter) -> Any:
    return slots.reserve(f"parameters.{parameter.name}")
