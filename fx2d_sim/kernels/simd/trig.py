"""Sine and cosine from additions and multiplications, because libm's bits differ between machines."""

from math import pi, tau

import numpy as np

from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Lanes, floor, where

# A quarter turn in three pieces. The first two are short, so their multiples are exact.
QUARTER_HIGH = 201 / 128
QUARTER_MIDDLE = 2029 / 2**22
QUARTER_LOW = pi / 2 - QUARTER_HIGH - QUARTER_MIDDLE
TAU_HIGH = float(np.float32(tau))
TAU_LOW = tau - TAU_HIGH


@kernel
def sin_cos(angle: Lanes, low: Lanes) -> tuple[Lanes, Lanes]:
    """Of angle + low, by Taylor series about the nearest quarter turn."""
    quarters = floor(angle * (2 / pi) + 0.5)
    rest = (angle - quarters * QUARTER_HIGH) - quarters * QUARTER_MIDDLE + (low - quarters * QUARTER_LOW)
    square = rest * rest
    sin = rest + rest * square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040 + square * (1 / 362880))))
    cos = 1.0 + square * (-1 / 2 + square * (1 / 24 + square * (-1 / 720 + square * (1 / 40320))))
    halves = floor(quarters * 0.5)
    odd = quarters > halves + halves
    sign = 1.0 - 2.0 * halves + 4.0 * floor(halves * 0.5)
    return where(odd, cos, sin) * sign, where(odd, -sin, cos) * sign


@kernel
def nearest_turns(angle: Lanes) -> Lanes:
    return floor(angle * (1 / tau) + 0.5)


@kernel
def wrap(angle: Lanes) -> Lanes:
    """The same direction, within ±π."""
    turns = nearest_turns(angle)
    return (angle - turns * TAU_HIGH) - turns * TAU_LOW
