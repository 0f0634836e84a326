"""Running statistics, which make a learner indifferent to the units of observations and rewards."""

from typing import Any

import numpy as np

from fx2d_gym.learners.vectors import read_one
from fx2d_gym.policies import Network
from fx2d_sim.kernels.simd.compiling import stage

CLIP = 10.0
"""The bound on a normalised observation."""
RESOLUTION = 1e-5
"""A spread below this share of the mean is float32's rounding, which must not be magnified."""


class Moments:
    """The mean and standard deviation of all that has been seen, merged as by Chan, Golub and LeVeque (1979)."""

    def __init__(self, size: int) -> None:
        self.totals = np.zeros((3, size))
        """The count, the mean and the variance."""
        self.scale = np.array([np.zeros(size), np.ones(size), np.full(size, CLIP)], np.float32)
        """The mean, the standard deviation and the bound, as kernels and policies use them."""
        self.frozen = False

    def add(self, count: int, mean: Any, variance: Any) -> None:
        if self.frozen:
            return
        seen, old_mean, old_variance = self.totals
        share, shift = count / (seen + count), mean - old_mean
        variance = (1 - share) * (old_variance + share * shift**2) + share * variance
        self.totals[:] = seen + count, (mean := old_mean + share * shift), variance
        std = np.maximum(np.sqrt(variance), RESOLUTION * abs(mean))
        self.scale[:2] = mean, np.where(std > 1e-20, std, 1.0)

    def freeze_as(self, policy: Network) -> None:
        """A trained network's weights mean what they do only under its own statistics."""
        self.scale[0], self.scale[1], self.scale[2] = (policy.parameters[name] for name in ("mean", "std", "clip"))
        self.frozen = True

    def parameters(self) -> dict[str, Any]:
        return {"mean": self.scale[0], "std": self.scale[1], "clip": self.scale[2, 0]}

    def state(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.totals": self.totals, f"{name}.scale": self.scale}


@stage
def load_normalized(target: Any, first_column: int, table: Any, picks: Any, scale: Any) -> None:
    """Fill a network's inputs with the picked rows of a table of observations."""
    for j in range(table.shape[1]):
        mean, factor, bound = scale[0, j], np.float32(1.0) / scale[1, j], scale[2, j]
        column = target[:, first_column + j]
        for i in range(len(picks)):
            column[i] = min(max((read_one(table, picks[i], j) - mean) * factor, -bound), bound)
