"""The plane that a mechanism moves in, and which way is up in it."""

from math import acos, asin, atan2, degrees
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fx2d_sim.spec.importing.mechanism import Array, Body, Joint, Mechanism
from fx2d_sim.spec.importing.options import PLANES, Options, plane_axes
from fx2d_sim.spec.parts import Pose
from fx2d_sim.spec.planar import ORIGIN, to_local
from fx2d_sim.spec.values import SceneError

ALIGNED = 0.005
"""rad: axes this close count as parallel. Files often write 1.57 for a quarter turn, and 3.14 for a half."""
WORLD_AXES = np.eye(3)
MOST_PLANES = 20
"""How many of the hinges' directions are tried."""


def parallel(first: Array, second: Array) -> bool:
    """Of two unit vectors, either way round."""
    return bool(np.linalg.norm(np.cross(first, second)) < ALIGNED)


def tidy(values: Any) -> Any:
    """Without the noise that turning a frame leaves where a zero should be."""
    return np.round(values, 9) + 0.0


class Plane(NamedTuple):
    right: Array
    up: Array
    normal: Array
    """Towards the viewer, so that a turn about it is anticlockwise."""

    def __str__(self) -> str:
        return f"The scene's x is the model's {_called(self.right)}, and its y is the model's {_called(self.up)}"

    def flat(self, points: Any) -> Array:
        return np.asarray(points) @ np.array([self.right, self.up]).T

    def moment(self, inertia: Array) -> float:
        return float(self.normal @ inertia @ self.normal)

    def pose(self, body: Body) -> Pose:
        """The angle is that of the body's axis which would point right if the body were not turned."""
        if body.parent is None:
            return ORIGIN
        first = int(np.argmax(abs(self.right)))
        in_plane = [axis for axis in np.roll(body.frame.axes, -first, 1).T if abs(axis @ self.normal) < ALIGNED]
        x, y = self.flat(in_plane[0]) if in_plane else (1.0, 0.0)
        across, height = self.flat(body.frame.origin).tolist()
        return across, height, atan2(round(y, 12) + 0.0, x)

    def local(self, body: Body, point: Array) -> Any:
        x, y = self.flat(point)
        return tidy(to_local(self.pose(body), (x, y)))


def find_plane(mechanism: Mechanism, options: Options, path: Path) -> Plane:
    normal, gravity = _checked_normal(mechanism, options, path), mechanism.gravity
    normal = next((axis for axis in WORLD_AXES if parallel(axis, normal)), normal)
    candidates = [axis - (axis @ normal) * normal for axis in (*WORLD_AXES[::-1], *-WORLD_AXES[::-1])]
    candidates = [_unit(axis) for axis in candidates if np.linalg.norm(axis) > 0.1]
    pull = np.linalg.norm(np.cross(gravity, normal)) > ALIGNED * np.linalg.norm(gravity)
    up = min(candidates, key=lambda axis: round(axis @ gravity, 9)) if pull else candidates[0]
    right = np.cross(up, normal)
    right *= np.sign(right[np.argmax(abs(right))])
    return Plane(right, up, np.cross(right, up))


def _tilt(joint: Joint, normal: Array) -> float:
    """How far it moves out of the plane, in rad."""
    along = min(float(abs(joint.axis @ normal)), 1.0)
    return acos(along) if joint.turns else asin(along)


def _checked_normal(mechanism: Mechanism, options: Options, path: Path) -> Array:
    """Of the plane that the user gave, or else of that which holds the most joints."""
    stand_ins = {name for names in mechanism.flattened.values() for name in names}
    joints, plane = [joint for joint in mechanism.joints if joint.name not in stand_ins], options.plane

    def strays(normal: Array) -> list[Joint]:
        return [joint for joint in joints if _tilt(joint, normal) > ALIGNED]

    if plane or stand_ins:
        plane = plane or min(PLANES, key=lambda each: len(strays(plane_axes(each)["angle"])))
        normal, witness = plane_axes(plane)["angle"], f"the {plane} plane"
    else:
        hinges = {(np.round(joint.axis, 3) + 0.0).tobytes(): joint for joint in reversed(joints) if joint.turns}
        choices = [(joint.axis, f"joint '{joint.name}'") for joint in joints if joint in hinges.values()]
        normal, witness = min(choices[:MOST_PLANES] or [_slides_normal(mechanism)], key=lambda way: len(strays(way[0])))
        witness = f"the plane of {witness}"
    outside = strays(normal)
    if plane != options.plane:
        problem = f"joint '{next(iter(mechanism.flattened))}' turns about every axis"
    elif outside:
        joint, angle = outside[0], degrees(_tilt(outside[0], normal))
        problem = f"joint '{joint.name}' {'turns' if joint.turns else 'slides'} {angle:.3g}° out of {witness}"
    else:
        return normal
    advice = options.advice(path, plane=plane, lock=(*options.lock, *(joint.name for joint in outside)))
    raise SceneError(f"{problem}, so the motion is not planar. To hold it to a plane, run{advice}")


def _slides_normal(mechanism: Mechanism) -> tuple[Array, str]:
    joints = mechanism.joints
    if not joints:
        return WORLD_AXES[1], "the model"
    first = joints[0]
    second = max(joints, key=lambda joint: round(float(np.linalg.norm(np.cross(first.axis, joint.axis))), 6))
    # With one line of travel, any plane through it would do: one that holds the tendons, or else an upright one.
    runs = [tie.points[1] - tie.points[0] for tie in mechanism.ties]
    others = [_unit(way) for way in (second.axis, *runs, mechanism.gravity, *WORLD_AXES[[2, 0]]) if way.any()]
    other = next(axis for axis in others if not parallel(axis, first.axis))
    return _unit(np.cross(first.axis, other)), f"joints '{first.name}' and '{second.name}'"


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


def _called(direction: Array) -> str:
    for name, axis in zip("xyz", WORLD_AXES, strict=True):
        if abs(direction @ axis) > 1 - 1e-12:
            return name if direction @ axis > 0 else f"-{name}"
    return "({:.6g}, {:.6g}, {:.6g})".format(*direction + 0.0)
