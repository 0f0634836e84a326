"""Running statistics, which make a learner indifferent to the units of observations and rewards."""

from typing import Any

import numpy as np

from fx2d_gym.learners.mlp import MLP
from fx2d_gym.learners.vectors import read_one
from fx2d_gym.policies import Network
from fx2d_sim.kernels.simd.compiling import stage

CLIP = 10.0
"""The bound on a normalised observation."""
RESOLUTION = 1e-5
"""A spread below this share of the mean is float32's rounding, which must not be magnified."""


class Moments:
    """The mean and standard deviation of all that has been seen, merged as by Chan, Golub and LeVeque (1979)."""

    def __init__(self, size: int, privileged: int = 0) -> None:
        """The policy sees `size` values, and a critic those and the `privileged` ones after them."""
        self.seen, size = slice(size), size + privileged
        self.totals = np.zeros((3, size))
        """The count, the mean and the variance."""
        self.scale = np.array([np.zeros(size), np.ones(size), np.full(size, CLIP)], np.float32)
        """The mean, the standard deviation and the bound, as kernels and policies use them."""
        self.followed = slice(None)

    def add(self, count: int, mean: Any, variance: Any) -> None:
        seen, old_mean, old_variance = self.totals
        share, shift = count / (seen + count), mean - old_mean
        variance = (1 - share) * (old_variance + share * shift**2) + share * variance
        self.totals[:] = seen + count, (mean := old_mean + share * shift), variance
        std = np.maximum(np.sqrt(variance), RESOLUTION * abs(mean))
        self.scale[:2, self.followed] = np.stack([mean, np.where(std > 1e-20, std, 1.0)])[:, self.followed]

    def freeze_as(self, policy: Network) -> None:
        """A trained network's weights mean what they do only under its own statistics."""
        for row, name in zip(self.scale, ("mean", "std", "clip"), strict=True):
            row[self.seen] = policy.parameters[name]
        self.followed = slice(self.seen.stop, None)

    def parameters(self) -> dict[str, Any]:
        return {"mean": self.scale[0, self.seen], "std": self.scale[1, self.seen], "clip": self.scale[2, 0]}

    def state(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.totals": self.totals, f"{name}.scale": self.scale}


@stage
def load_normalized(net: MLP, first_row: int, first_column: int, table: Any, picks: Any, scale: Any) -> None:
    """Fill a network's inputs from the picked rows of a table of observations, with as many columns as it takes."""
    for j in range(net.shapes[0, 0] - first_column):
        mean, factor, bound = scale[0, j], np.float32(1.0) / scale[1, j], scale[2, j]
        column = net.activations[0, first_row:, first_column + j]
        for i in range(len(picks)):
            column[i] = min(max((read_one(table, picks[i], j) - mean) * factor, -bound), bound)
