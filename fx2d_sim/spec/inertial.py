"""What an accelerometer reads, on real or traced numbers.

    f = Rᵀ (Δv / dt - g)

Δv is the change over one step in the velocity of the sensor's point, and R is the body's orientation halfway through
the step. This is the velocity increment that a strapdown sensor reports, divided by the step. In complex numbers it is
linear in the point's arm r from the centre of mass, for a body that turns by 2 δ:

    f = A + B r        A = Rᵀ (Δv_centre / dt - g)        B = i (ω' exp(i δ) - ω exp(-i δ)) / dt
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fx2d_sim.spec.planar import rotated


def specific_force_field(before: Sequence[Any], after: Sequence[Any], gravity: Any, dt: float) -> list[Any]:
    """The two parts of A and of B. A motion is (angle, further whole turns, vx, vy, spin)."""
    angle, turns, vx, vy, spin = (end - start for start, end in zip(before, after, strict=True))
    half = angle / 2 + np.pi * turns
    centre = rotated((vx / dt - gravity[0], vy / dt - gravity[1]), -(before[0] + half))
    return [*centre, -(before[4] + after[4]) * np.sin(half) / dt, spin * np.cos(half) / dt]


def specific_force(field: Sequence[Any], arm: Sequence[Any], angle: Any) -> tuple[Any, Any]:
    """At this arm, along the axes of a sensor that is turned by `angle` in the body's frame."""
    (ax, ay, real, imaginary), (x, y) = field, arm
    return rotated((ax + real * x - imaginary * y, ay + imaginary * x + real * y), -angle)
