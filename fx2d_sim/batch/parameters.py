"""The numbers of bodies and joints, written into rows of the state."""

from collections.abc import Sequence
from math import inf, tau
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fx2d_sim.description.parts import WORLD, AxisPart, BodyKind, BodyPart, ControlMode, FrameKind, JointPart
from fx2d_sim.kernels.laws import UNCAPPED
from fx2d_sim.kernels.tables import EFFORT, NO_MOTOR, PINNED, POSITION, VELOCITY, Rule

Rows = NDArray[Any]

HUGE = UNCAPPED
"""Stands for infinity, so that no product in a kernel is 0 times infinity. The kernels test caps against it."""
MODES = {None: NO_MOTOR, ControlMode.POSITION: POSITION, ControlMode.VELOCITY: VELOCITY, ControlMode.EFFORT: EFFORT}
AXIS_FIELDS = "lower upper limit_compliance limit_softness limit_soft_mass stiffness damping armature rest compliance"


def _write(rows: Rows, fields: str, values: ArrayLike) -> None:
    for name, column in zip(fields.split(), np.clip(values, -HUGE, HUGE).T, strict=True):
        rows[name] = column


def _split_turns(angles: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    turns = np.round(angles / tau)
    return angles - tau * turns, turns


def write_poses(rows: Rows, poses: ArrayLike) -> None:
    x, y, angle = np.asarray(poses, float).T
    angle, rows["turns"] = _split_turns(angle)
    for name, value in ("x", x), ("y", y), ("angle", angle):
        rows[name] = value
        rows[f"{name}_low"] = value - rows[name]


def write_motions(rows: Rows, parts: Sequence[BodyPart]) -> None:
    write_poses(rows, [part.pose for part in parts])
    _write(rows, "vx vy spin", [(0, 0, 0) if part.kind == BodyKind.STATIC else part.velocity for part in parts])


def write_bodies(rows: Rows, parts: Sequence[BodyPart]) -> None:
    _write(
        rows,
        "mass inertia gravity_scale damping",
        [
            (part.mass, part.inertia, part.gravity_scale * (part.kind != BodyKind.STATIC), part.damping)
            for part in parts
        ],
    )


def write_joints(rows: Rows, parts: Sequence[JointPart]) -> None:
    _write(
        rows,
        "active anchor_ax anchor_ay anchor_bx anchor_by direction_x direction_y max_force break_force break_torque",
        [(p.active, *p.anchor_a, *p.anchor_b, *p.direction, p.max_force, p.break_force, p.break_torque) for p in parts],
    )
    rows["reference_angle"], rows["reference_turns"] = _split_turns(np.array([part.reference_angle for part in parts]))
    anchors = np.array([(part.anchor_a, part.anchor_b) for part in parts])
    lost = (anchors - anchors.astype(np.float32)) * np.array([[[p.a == WORLD], [p.b == WORLD]] for p in parts])
    _write(rows, "anchor_ax_low anchor_ay_low", lost[:, 0] - lost[:, 1])


def write_axes(rows: Rows, parts: Sequence[AxisPart]) -> None:
    _write(rows, "target max_effort p i d", [(part.target, part.max_effort, *part.pid) for part in parts])
    _write(rows, AXIS_FIELDS, list(map(attrgetter(*AXIS_FIELDS.split()), parts)))
    rules = np.array([rule_of(part) for part in parts], Rule.dtype)
    rows["limit_force"] *= rules["limited"]
    rows["motor_force"] *= np.isin(rules["mode"], (POSITION, VELOCITY))


def rule_of(axis: AxisPart) -> tuple[bool, bool, bool, int, bool]:
    if axis.locked:
        return True, axis.compliance > 0, False, NO_MOTOR, False
    return False, False, axis.lower > -inf or axis.upper < inf, MODES[axis.mode], axis.wraps


def frame_of(joint: JointPart) -> int:
    x, y, _ = joint.axes
    pinned = x.locked and y.locked and x.compliance == y.compliance and x.rest == y.rest == 0
    return PINNED if pinned and joint.frame != FrameKind.DISTANCE else joint.frame


def keeps_awake(joint: JointPart) -> bool:
    return joint.keeps_awake or any(axis.mode and not axis.locked for axis in joint.axes)


def is_unbreakable(joint: JointPart) -> bool:
    return joint.break_force == joint.break_torque == inf
