"""Points and poses in double precision. Turning and moving them also works on arrays and traced values."""

from collections.abc import Sequence
from math import atan2, cos, sin

import numpy as np

from fx2d_sim.spec.parts import Pose, Vector

ORIGIN: Pose = (0.0, 0.0, 0.0)


def rotated(vector: Vector, angle: float) -> Vector:
    c, s = (cos(angle), sin(angle)) if type(angle) in (float, int) else (np.cos(angle), np.sin(angle))
    return c * vector[0] - s * vector[1], s * vector[0] + c * vector[1]


def moved(point: Vector, step: Vector) -> Vector:
    return point[0] + step[0], point[1] + step[1]


def to_world(pose: Pose, point: Vector) -> Vector:
    x, y = rotated(point, pose[2])
    return pose[0] + x, pose[1] + y


def to_local(pose: Pose, point: Vector) -> Vector:
    return rotated((point[0] - pose[0], point[1] - pose[1]), -pose[2])


def shifted(pose: Pose, offset: Vector) -> Pose:
    """The pose of a parallel frame whose origin is at `offset` in this one."""
    return (*to_world(pose, offset), pose[2])


def composed(outer: Pose, inner: Pose) -> Pose:
    """The pose of a frame that is at `inner` within one at `outer`."""
    return (*to_world(outer, (inner[0], inner[1])), outer[2] + inner[2])


def sides(ring: Sequence[Vector]) -> list[tuple[Vector, Vector]]:
    return list(zip(ring, [*ring[1:], ring[0]], strict=True))


def turns(ring: Sequence[Vector]) -> list[float]:
    """How far the outline turns left at each vertex."""
    steps = [(b[0] - a[0], b[1] - a[1]) for a, b in sides(ring)]
    return [atan2(cross(a, b), dot(a, b)) for a, b in sides([steps[-1], *steps[:-1]])]


def cross(a: Vector, b: Vector) -> float:
    return a[0] * b[1] - a[1] * b[0]


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1]
