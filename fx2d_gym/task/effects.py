"""Refusing a write that the solver would never read, and making room for one that it would."""

from collections.abc import Container

import numpy as np

from fx2d_gym.task.named import Value
from fx2d_gym.task.task_model import TaskModel
from fx2d_sim.parameters.places import MOVING, Place
from fx2d_sim.spec.connections import AXIS_NAMES
from fx2d_sim.spec.parts import BodyKind, ShapeKind
from fx2d_sim.trace.errors import TraceError

_LOADS = ("force_x", "force_y", "torque")
_MOTOR = ("target", "max_effort", "p", "i", "d", "no_load_speed", "motor_lag")


_ADVICE = "Set it in one of the task's hooks or in `vary` too, or give it {} in the scene file."


def check_write(task_model: TaskModel, place: Place, value: Value, stated: Container[int]) -> None:
    """`stated` are the slots that this hook has set."""
    if place.section in ("bodies", "frames", "table_frictions") and place.field != "enabled":
        _check_body(task_model, place, value)
    elif place.section == "axes":
        _check_axis(task_model, place.row, place.field, stated)
    if place.section != "bodies" or (place.field in MOVING and np.any(value.fixed() != 0)):
        task_model.make_room(place, _ADVICE.format("an `init_velocity`" if place.section == "bodies" else "one"))


def _check_body(task_model: TaskModel, place: Place, value: Value) -> None:
    (name, entity), field = [*task_model.lowered.spec.entities.items()][place.row], place.field
    part = task_model.model.blueprint.bodies[place.row]
    constant = value.nodes.item().constant if value.size == 1 else None
    if not entity.enabled:
        raise TraceError(f"{name!r} is disabled in the scene file, and never `enabled`, so changing it has no effect.")
    if (
        field in ("mass", "inertia", "center_x", "center_y", "coefficient", *_LOADS)
        and part.kind is not BodyKind.DYNAMIC
    ):
        raise TraceError(
            f"{name!r} is not dynamic, so its mass, inertia and forces have no effect. Set its velocity, or give it "
            "a mass in the scene file and leave `external_forces_enabled` on."
        )
    if field in ("mass", "inertia") and constant is not None and not constant > 0:
        raise TraceError(f"`{field}` must be above 0, not {constant:g}.")
    if constant == 0:
        return
    if field in ("angle", "spin") and any(shape.kind is ShapeKind.TERRAIN for shape in part.shapes):
        raise TraceError(f"{name!r} has a terrain, which cannot be turned. Set its heights.")
    if field == "gravity_scale" and not entity.physics.mass:
        raise TraceError(f"{name!r} has no mass, so gravity does not act on it. Set its velocity.")


def _check_axis(task_model: TaskModel, row: int, field: str, stated: Container[int]) -> None:
    joint, axis = divmod(row, 3)
    part = task_model.model.blueprint.joints[joint].axes[axis]
    what = f"The {AXIS_NAMES[axis]} axis of {task_model.joint_name(joint)!r}"
    if part.locked and field not in ("rest", "compliance"):
        raise TraceError(f"{what} is locked, so `{field}` has no effect. It is held at `rest`, which can be set.")
    if field in _MOTOR and part.mode is None:
        raise TraceError(
            f"{what} has no motor, so `{field}` has no effect. Give it a `control_mode` in the scene file."
        )
    if field in ("position", "speed") and joint not in task_model.tree_joints:
        raise TraceError(
            f"{what} places no body, as it closes a loop or only pulls, so `{field}` cannot be set. "
            "Set the other joints, or the body's pose and velocity."
        )
    if field == "backlash" and not part.armature and task_model.model.slot("axes", row, "armature") not in stated:
        raise TraceError(f"{what} has no `armature`, which is the inertia of the motor behind the play. Set it first.")
