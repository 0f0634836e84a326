"""Behaviour cloning (Pomerleau, 1989): least squares from a dataset's observations to its actions."""

import math
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.learners.divergence import Tally
from fx2d_gym.learners.hyperparameters import BC
from fx2d_gym.learners.mlp import CHUNK, MLP, adam, backward, bind, forward, new_mlp
from fx2d_gym.learners.normalization import Moments, load_normalized
from fx2d_gym.policies.network import Network
from fx2d_sim.pickling import picklable

UPDATES = 32
"""In a round."""
LEAST_SPREAD = 0.2
"""The policy's spread is that of its errors, but no less than this, so that PPO can explore from it."""


@picklable("fx2d_gym.Demonstrations")
class Demonstrations(NamedTuple):
    """A row to a step. The actions run from -1 to 1."""

    observations: np.ndarray
    actions: np.ndarray


class BehaviourCloning:
    def __init__(self, data: Demonstrations, hyper: BC, rng: np.random.Generator, start: Network | None = None) -> None:
        self.hyper, self.rng, (self._count, size) = hyper, rng, data.observations.shape
        self.actor = new_mlp((size, *hyper.layers, data.actions.shape[1]), hyper.activation, rng, 0.01, soap=True)
        self.moments = Moments(size)
        if start:
            self.actor.assign(start.layers)
            self.moments.freeze_as(start)
        self.moments.add(self._count, data.observations.mean(0, dtype=float), data.observations.var(0, dtype=float))
        self.picks, self.error = np.zeros((UPDATES, hyper.batch_size), np.int64), np.ones(1)
        # A worker may be given read-only arrays, for which the kernel would be compiled again.
        tables = (np.require(table, np.float32, ["C", "W"]) for table in data)
        self._train = bind(train_clone, self.actor, *tables, self.moments.scale, self.picks, later=(0.0,))

    @property
    def log(self) -> dict[str, float]:
        return {"policy_loss": float(self.error[0])}

    def improve(self, progress: float) -> Tally:
        """It simulates nothing, so its steps are the samples that it draws."""
        self.picks[:] = self.rng.integers(self._count, size=self.picks.shape)
        self.error[:] = self._train(self.hyper.learning_rate * (1 - progress))
        return Tally(self.picks.size)

    def controller(self) -> Network:
        log_std = math.log(max(math.sqrt(self.error[0]), LEAST_SPREAD))
        return Network(
            self.actor.layers, activation=self.hyper.activation, log_std=log_std, **self.moments.parameters()
        )

    def state(self) -> dict[str, np.ndarray]:
        return self.actor.state("actor") | {"error": self.error}

    def close(self) -> None:
        """It holds no worlds."""


def train_clone(actor: MLP, observations: Any, actions: Any, scale: Any, picks: Any, rate: float) -> float:
    """Minimise mean((mu(s) - a)²) / 2, and return the mean squared error.

    An action at ±1 may have been clipped, so an output beyond it has no error.
    """
    means, deltas = actor.activations[-1], actor.deltas[-1]
    share, loss = 1 / picks.shape[1], 0.0
    for update in range(len(picks)):
        for first in range(0, picks.shape[1], CHUNK):
            rows = picks[update, first : first + CHUNK]
            load_normalized(actor, 0, 0, observations, rows, scale)
            forward(actor, len(rows))
            for i in range(len(rows)):
                for j in range(actions.shape[1]):
                    action = actions[rows[i], j]
                    error = 0.0 if abs(action) == 1 and means[i, j] * action > 1 else means[i, j] - action
                    deltas[i, j], loss = share * error, loss + error * error
            backward(actor, len(rows), 0)
        adam(actor, rate, math.inf)
    return loss / (picks.size * actions.shape[1])
