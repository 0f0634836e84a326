"""A task's scene, with its motors in the chosen control modes, ready for the solver."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.coordinates import Coordinates
from fx2d_gym.task.named import Range, unknown
from fx2d_sim.loading.files import check, converted
from fx2d_sim.model.model import Model
from fx2d_sim.parameters.editing import edited
from fx2d_sim.parameters.geometry import Frame
from fx2d_sim.parameters.places import Place, has_room, with_room
from fx2d_sim.parameters.table import Numbers, Table
from fx2d_sim.spec.connections import ANGLE, AXIS_NAMES, Drive
from fx2d_sim.spec.files import read_spec
from fx2d_sim.spec.lowering import Lowered, lower
from fx2d_sim.spec.parts import Blueprint, BodyKind, ControlMode, FrameKind
from fx2d_sim.trace.errors import TraceError


@lru_cache(32)
def _load(path: Path, version: tuple[int, int], draggable: bool) -> Lowered:
    return lower(read_spec(path), draggable=draggable)


def _servo_gains(name: str, mode: str, drive: Drive, *, turns: bool) -> tuple[float, float, float]:
    """For an effort motor with no `pid`. It reaches its cap at a small error, which then decays in 0.1 s."""
    if drive.max_effort == math.inf:
        raise ValueError(f"The motor {name!r} needs a `pid` or a `max_effort` in the scene for {mode} mode.")
    error = 0.1 * (drive.max_speed or 1.0) if mode == "velocity" else 0.1 if turns else 0.02
    gain = float(f"{drive.max_effort / error:.3g}")
    gains = gain, 0.0, 0.1 * gain * (mode == "position")
    chosen = ", ".join(f"{each:g}" for each in gains)
    warnings.warn(
        f"The scene gives {name!r} no `pid`, so it has [{chosen}] in {mode} mode, from its cap.", stacklevel=1
    )
    return gains


class TaskSettings(Protocol):
    """The part of a `Task` that decides its model, and the three attributes that `TaskModel` fills in."""

    import_options: Mapping[str, Any]
    dt: float
    control_mode: str | Mapping[str, str] | None
    control_modes: tuple[str, ...]
    motors: tuple[str, ...] | None
    pushed: str | None
    reset_options: Mapping[str, Any]
    blueprint: Blueprint
    modes: dict[str, str]
    action_ranges: dict[str, Range]

    def scene_path(self) -> Path: ...

    def actions(self, motors: dict[str, Range]) -> dict[str, Range]: ...


Needs = set[Place]
"""What the hooks write that the scene file leaves no room for. Only tracing shows it."""


class TaskModel:
    def __init__(self, task: TaskSettings, needs: Needs | None = None, *, draggable: bool = False) -> None:
        path = task.scene_path().resolve()
        self.task, self.imported = task, converted(path, task.import_options)
        if self.imported:  # Never cached, since its includes may have changed.
            self.lowered = lower(self.imported.spec, draggable=draggable)
        else:
            self.lowered = _load(path, (path.stat().st_mtime_ns, path.stat().st_size), draggable)
        self.needs: Needs | None = set()
        """None once the model is final."""
        spec, rows = self.lowered.spec, self.lowered.bodies
        off = {Place("frames", rows[name], "enabled"): name for name, body in spec.entities.items() if not body.enabled}
        if needs is None and off:  # Any of them may turn out to be enabled by a hook, so there is a second trace.
            self.needs.add(Place("kept", 0, ""))
        if switched := [name for place, name in off.items() if needs is None or place in needs]:
            spec = edited(spec, {("entities", name, "enabled"): True for name in switched})
            self.lowered = lower(spec, draggable=draggable)
        task.modes = self._choose_modes()
        task.blueprint = self._blueprint_in_modes()
        task.action_ranges = dict(task.actions({name: self._range(name) for name in task.modes}))
        self._check_action_ranges()

        task.blueprint = with_room(self.lowered, task.blueprint, needs or ())
        self.model = Model(task.blueprint)
        self.table = Table(self.lowered, self.model)
        self.kept = [self.table.parameters[name] for kind, _, name in sorted(needs or ()) if kind == "kept" and name]
        """The parameters that hooks set and the solver has no slots for."""
        if switched and needs:
            Numbers(self.table, self.model.initial, {}).set(
                {self.table.parameters[f"{n}.enabled"]: 0 for n in switched}
            )
        self.motor_rows = [self.axis_row(name) for name in task.modes]
        self.effort_rows = [self.axis_row(name) for name, mode in task.modes.items() if mode == "effort"]
        kinds = {name: task.blueprint.bodies[index].kind for name, index in self.lowered.bodies.items()}
        self.dynamic_bodies = [name for name, kind in kinds.items() if kind is BodyKind.DYNAMIC]
        if task.pushed is not None and task.pushed not in self.dynamic_bodies:
            raise unknown("dynamic body for `pushed` called", task.pushed, self.dynamic_bodies)
        self.mechanism = Coordinates(self.lowered, self.model)
        self.tree_children, self.tree_joints = self.mechanism.children, self.mechanism.branches
        fields = [[self.slots("bodies", range(len(kinds)), axis + part) for part in ("", "_low")] for axis in "xy"]
        self.coordinates = np.moveaxis(np.array(fields), -1, 0)
        """Slots by body, axis, and high or low part."""

    def check_import(self, worlds: int) -> None:
        """Run an imported model beside MuJoCo, on the kernel that this many worlds need anyway."""
        if self.imported:
            check(self.imported, worlds)

    @cached_property
    def constants(self) -> dict[int, float]:
        """By slot, the fields of `frames` that are the same in every world."""
        model, fields = self.model, (*Frame._fields, "enabled")
        places = (Place("frames", row, field) for row in range(len(self.lowered.bodies)) for field in fields)
        return {
            (slot := model.slot(*place)): float(model.initial[slot]) for place in places if not has_room(model, place)
        }

    def make_room(self, place: Place, advice: str) -> None:
        """Note a write that the model as it is built would not heed."""
        kept = place.section == "kept"
        if not (place.field in (each.name for each in self.kept) if kept else has_room(self.model, place)):
            if self.needs is None:
                raise TraceError(f"The environment is already made, with no room for this. {advice}")
            self.needs.add(place)

    def slots(self, section: str, rows: Any, field: str | None = None) -> NDArray[np.intp]:
        slots = [self.model.slot(section, row, field) for row in np.ravel(rows).tolist()]
        return np.array(slots, np.intp).reshape(np.shape(rows))

    def term_rows(self, joint: int) -> list[int]:
        """The rows of the axes that a coupling or pulley weighs."""
        return [3 * term.joint + term.axis for term in self.model.joints[joint].terms]

    def joint_name(self, joint: int) -> str:
        return next(name for name, index in self.lowered.joints.items() if index == joint)

    def wraps(self, row: int) -> bool:
        """Whether an axis's position stays within ±π, as that of an unlimited hinge does outside a coupling."""
        return bool(self.model.axis_info(*divmod(row, 3))["wraps"])

    def body_index(self, name: str) -> int:
        if name not in self.lowered.bodies:
            raise unknown("body", name, self.lowered.bodies)
        return self.lowered.bodies[name]

    def axis_row(self, name: str, axis: str | None = None) -> int:
        """The row in the solver's table of axes."""
        lowered = self.lowered
        if axis is None and name in lowered.axes:
            return 3 * lowered.axes[name].joint + lowered.axes[name].axis
        if name not in lowered.joints:
            raise unknown("joint", name, {*lowered.joints, *lowered.axes})
        if axis is not None and axis not in AXIS_NAMES:
            raise unknown("axis", axis, AXIS_NAMES)
        joint = lowered.blueprint.joints[lowered.joints[name]]
        free = [i for i, part in enumerate(joint.axes) if not part.locked or joint.frame is FrameKind.DISTANCE]
        if joint.frame is FrameKind.SUM:
            if axis not in (None, "x"):
                raise unknown(f"axis of {name!r} called", axis, "x")
            return 3 * lowered.joints[name]
        return 3 * lowered.joints[name] + (AXIS_NAMES.index(axis) if axis else min(free, default=0))

    def _choose_modes(self) -> dict[str, str]:
        task, axes = self.task, self.lowered.axes
        motors = [name for name, axis in axes.items() if axis.drive.driven] if task.motors is None else task.motors
        if absent := [name for name in motors if name not in axes]:
            raise unknown("joint that can have a motor called", absent[0], axes)
        modes: dict[str, Any] = {name: axes[name].drive.control_mode for name in motors}
        for choice in (type(task).control_mode, task.control_mode):
            if isinstance(choice, Mapping):
                if absent := [name for name in choice if name not in modes]:
                    raise unknown("motor", absent[0], modes)
                modes |= choice
            elif choice is not None:
                modes = dict.fromkeys(modes, self._allowed(choice))
        return {name: self._allowed(mode) for name, mode in modes.items()}

    def _allowed(self, mode: Any) -> str:
        name = mode.value if isinstance(mode, ControlMode) else mode
        if name not in self.task.control_modes:
            raise unknown(f"{type(self.task).__name__} control mode", name, self.task.control_modes)
        return str(name)

    def _blueprint_in_modes(self) -> Any:
        joints: list[Any] = list(self.lowered.blueprint.joints)
        for name, mode in self.task.modes.items():
            joint, axis, drive = self.lowered.axes[name]
            parts = list(joints[joint].axes)
            if mode != "effort" and parts[axis].mode is ControlMode.EFFORT and "pid" not in drive.model_fields_set:
                parts[axis] = replace(parts[axis], pid=_servo_gains(name, mode, drive, turns=axis == ANGLE))
            if parts[axis].mode is ControlMode.POSITION and mode == "velocity" and parts[axis].pid[2] > 0:
                # A position loop's D is the gain on speed. Kept as D, it would act as added inertia.
                parts[axis] = replace(parts[axis], pid=(parts[axis].pid[2], 0.0, 0.0))
            if parts[axis].mode is not ControlMode(mode):
                parts[axis] = replace(parts[axis], mode=ControlMode(mode), target=0.0)
            joints[joint] = replace(joints[joint], axes=tuple(parts))
        return replace(self.lowered.blueprint, joints=tuple(joints))

    def _range(self, name: str) -> Range:
        joint, axis, drive = self.lowered.axes[name]
        part = self.task.blueprint.joints[joint].axes[axis]
        if drive.target_range and part.mode is drive.control_mode:
            return drive.target_range
        if part.mode is ControlMode.POSITION:
            return (-math.pi, math.pi) if part.wraps else (part.lower, part.upper)
        cap = drive.max_effort if part.mode is ControlMode.EFFORT else drive.max_speed or math.inf
        return -cap, cap

    def _check_action_ranges(self) -> None:
        task, keys = self.task, {"position": "limits", "velocity": "a `max_speed`", "effort": "a `max_effort`"}
        unbounded = not task.action_ranges or any(high - low == math.inf for low, high in task.action_ranges.values())
        if unbounded and self.imported and (advice := self.imported.motor_advice()):
            raise ValueError(advice)
        if not task.action_ranges:
            raise ValueError(f"{type(task).__name__} has no actions. Give a joint in its scene a `control_mode`.")
        for name, (low, high) in task.action_ranges.items():
            if not -math.inf < low < high < math.inf:
                advice = (
                    f"Give the joint {keys[task.modes[name]]} in the scene, or set" if name in task.modes else "Set"
                )
                raise ValueError(
                    f"The action {name!r} has the range ({low}, {high}). {advice} a finite one in `actions`."
                )
