"""The numbers of bodies and joints, written into rows of the state."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, starmap
from math import cos, inf, sin, tau
from operator import attrgetter
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.kernels.constants import UNCAPPED
from fx2d_sim.kernels.data.state import Body
from fx2d_sim.kernels.data.tables import EFFORT, NO_MOTOR, NONE, PINNED, POSITION, STATIC, VELOCITY
from fx2d_sim.kernels.simd.records import field_slot
from fx2d_sim.spec.parts import WORLD, AxisPart, BodyPart, ControlMode, DragPart, DrivetrainPart, FrameKind, JointPart

Rows = NDArray[Any]

MODES = {None: NO_MOTOR, ControlMode.POSITION: POSITION, ControlMode.VELOCITY: VELOCITY, ControlMode.EFFORT: EFFORT}
AXIS_FIELDS = (
    "lower upper limit_compliance limit_softness limit_soft_mass limit_softness_damping "
    "stiffness damping armature rest compliance"
)
ROUNDER = 1.5 * 2**52
"""Adding and subtracting this rounds to a whole number: an array, or a float many times quicker than NumPy does."""


@cache
def slots_of(record: np.dtype[Any], fields: str) -> NDArray[np.intp]:
    spans = ((field_slot(record, name), record[name].itemsize // 4) for name in fields.split())
    return np.array([first + k for first, count in spans for k in range(count)])


X, Y, ANGLE, X_LOW, Y_LOW, ANGLE_LOW, TURNS = slots_of(Body.dtype, "x y angle x_low y_low angle_low turns").tolist()


def as_grid(rows: Rows) -> NDArray[Any]:
    """The same memory as [row, slot]."""
    return rows[:, None].view(rows.dtype[0].base)


def _columns(values: Iterable[Iterable[float]], width: int) -> NDArray[np.float64]:
    return np.frombuffer(b"".join(starmap(Struct(f"{width}d").pack, values))).reshape(-1, width)


def _write(rows: Rows, fields: str, values: Iterable[Iterable[float]]) -> None:
    slots = slots_of(rows.dtype, fields)
    as_grid(rows)[:, slots] = np.minimum(np.maximum(_columns(values, len(slots)), -UNCAPPED), UNCAPPED)


def copy_fields(rows: Rows, fields: str, parts: Sequence[Any]) -> None:
    """Fill fields from the parts' attributes of the same names."""
    _write(rows, fields, map(attrgetter(*fields.split()), parts))


def _split_turns(angle: Any) -> tuple[Any, Any]:
    turns = angle / tau + ROUNDER - ROUNDER
    return angle - tau * turns, turns


def write_pose(floats: Any, slot: Any, x: Any, y: Any, angle: Any) -> None:
    """Of the body whose row starts at `slot`; or, given arrays, of many."""
    angle, floats[slot + TURNS] = _split_turns(angle)
    floats[slot + X], floats[slot + Y], floats[slot + ANGLE] = x, y, angle
    floats[slot + X_LOW], floats[slot + Y_LOW] = x - floats[slot + X], y - floats[slot + Y]
    floats[slot + ANGLE_LOW] = angle - floats[slot + ANGLE]


def write_motions(rows: Rows, parts: Sequence[BodyPart]) -> None:
    write_pose(as_grid(rows).T, 0, *_columns([part.pose for part in parts], 3).T)
    _write(rows, "vx vy spin", [(0.0, 0.0, 0.0) if part.kind == STATIC else part.velocity for part in parts])


def write_bodies(rows: Rows, parts: Sequence[BodyPart]) -> None:
    values = [(part.mass, part.inertia, part.gravity_scale * (part.kind != STATIC), part.damping) for part in parts]
    _write(rows, "mass inertia gravity_scale damping", values)


def _low_anchor(joint: JointPart) -> Iterable[float]:
    """What float32 loses of an anchor on the world."""
    (x, y), sign = (joint.anchor_a, 1.0) if joint.a == WORLD else (joint.anchor_b, -1.0 * (joint.b == WORLD))
    high_x, high_y = array("f", (x, y))
    return sign * (x - high_x), sign * (y - high_y)


def write_joints(rows: Rows, parts: Sequence[JointPart]) -> None:
    _write(
        rows,
        "active anchor_ax anchor_ay anchor_bx anchor_by direction_x direction_y max_force break_force break_torque "
        "reference_angle reference_turns anchor_ax_low anchor_ay_low",
        [
            chain(
                (p.active, *p.anchor_a, *p.anchor_b, *p.direction, p.max_force, p.break_force, p.break_torque),
                _split_turns(p.reference_angle),
                _low_anchor(p),
            )
            for p in parts
        ],
    )


def write_axes(rows: Rows, parts: Sequence[AxisPart], infos: Rows) -> None:
    named = attrgetter(*AXIS_FIELDS.split())
    _write(rows, f"target max_effort p i d {AXIS_FIELDS}", [(p.target, p.max_effort, *p.pid, *named(p)) for p in parts])
    rows["limit_force"] *= infos["limited"]
    rows["motor_force"] *= (infos["mode"] == POSITION) | (infos["mode"] == VELOCITY)


def write_drivetrains(rows: Rows, parts: Sequence[AxisPart]) -> None:
    _write(rows, " ".join(DrivetrainPart._fields), [part.drivetrain or DrivetrainPart() for part in parts])


def write_drags(rows: Rows, parts: Sequence[DragPart]) -> None:
    _write(rows, "cos sin linear quadratic", [(cos(p.angle), sin(p.angle), *p.linear, *p.quadratic) for p in parts])


def axis_info_of(axis: AxisPart, drivetrain: int, coupled: bool, curves: Mapping[Any, int]) -> tuple[int, ...]:
    """A coupled hinge counts whole turns, since its coupling's sum does."""
    if axis.locked:
        return True, axis.compliance > 0, False, NO_MOTOR, False, NONE, NONE
    curve = curves.get(axis.limit_softness_impedance, NONE)
    return False, False, axis.limited, MODES[axis.mode], axis.wraps and not coupled, drivetrain, curve


def frame_of(joint: JointPart) -> int:
    x, y, _ = joint.axes
    pinned = x.locked and y.locked and x.compliance == y.compliance and x.rest == y.rest == 0
    return PINNED if pinned and joint.frame != FrameKind.DISTANCE else joint.frame


def keeps_awake(joint: JointPart) -> bool:
    return joint.keeps_awake or any(axis.mode and not axis.locked for axis in joint.axes)


def is_unbreakable(joint: JointPart) -> bool:
    return joint.break_force == joint.break_torque == inf
