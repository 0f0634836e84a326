"""Several agents that share a budget, by successive halving (Jamieson and Talwalkar, 2016).

Which habit an agent settles into is decided early, and by chance. So a few start side by side, and the worse half is
dropped at equal intervals until one is left. They are ranked by the mean of their critics' targets.
"""

import math
from collections.abc import Callable

import numpy as np

from fx2d_gym.control.screening import Pressure
from fx2d_gym.learners.divergence import Tally
from fx2d_gym.learners.ppo import ProximalPolicyOptimization
from fx2d_gym.policies.network import Network

INTERVAL = 0.1
"""The share of the budget between two halvings."""


class Population:
    def __init__(self, new: Callable[[], ProximalPolicyOptimization], size: int) -> None:
        self.members = [new() for _ in range(size)]
        self.rng = self.members[0].rng
        self.rounds, self.alive = np.zeros(size, np.int64), np.ones(size, bool)
        self.counts = [math.ceil(size / 2**k) for k in range(math.ceil(math.log2(size)) + 1)]
        """How many are left in each interval."""
        self.times = np.append(INTERVAL * np.arange(len(self.counts)), 1.0)
        self.shares = np.append(0.0, np.cumsum(np.diff(self.times) / self.counts))
        """What the survivor has had of the budget at those times."""

    @property
    def log(self) -> dict[str, float]:
        return self.members[self._ranked()[0]].log

    def improve(self, progress: float) -> Tally:
        self.alive[self._ranked()[self.counts[min(int(progress / INTERVAL), len(self.counts) - 1)] :]] = False
        turn = min(np.flatnonzero(self.alive), key=self.rounds.__getitem__)
        own = np.interp(progress, self.times, self.shares) / self.shares[-1] if self.rounds[turn] else 0.0
        self.rounds[turn] += 1
        return self.members[turn].improve(float(own))

    def press(self, pressure: Pressure) -> None:
        for member in self.members:
            member.press(pressure)

    def controller(self) -> Network:
        return self.members[self._ranked()[0]].controller()

    def state(self) -> dict[str, np.ndarray]:
        arrays = {f"{i}.{name}": array for i, each in enumerate(self.members) for name, array in each.state().items()}
        return arrays | {"rounds": self.rounds, "alive": self.alive}

    def close(self) -> None:
        for member in self.members:
            member.close()

    def _ranked(self) -> list[int]:
        """Those that are left, from the best."""
        return sorted(np.flatnonzero(self.alive).tolist(), key=lambda i: -self.members[i].steps.value_scale[0])
