"""Functions that many tasks need. They work on real arrays too."""

import numpy as np

from fx2d_gym.task.named import Value
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.traced import Traced, apply


def wrap(angle: Value) -> Value:
    """The same angle in radians, within ±π. It works on traced values and on real arrays."""
    return apply(Op.WRAP, angle) if isinstance(angle, Traced) else (angle + np.pi) % (2 * np.pi) - np.pi


def closeness(error: Value, scale: Value) -> Value:
    """A reward shape, `1 / (1 + (error / scale)²)`: 1 at no error, 1/2 at `scale`, and a long tail beyond."""
    return 1 / (1 + np.square(error / scale))
