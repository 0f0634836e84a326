"""Augmented random search (Mania, Guy and Recht, 2018) over linear policies: every world runs its own."""

from collections.abc import Mapping

import numpy as np

from fx2d_gym.control.screening import Pressure, Screen
from fx2d_gym.learners.divergence import Tally
from fx2d_gym.learners.hyperparameters import ARS
from fx2d_gym.learners.seeds import training_seed
from fx2d_gym.policies.network import NO_CLIP, Network
from fx2d_gym.rollouts.problem import Problem

# An observation that barely varies would be magnified into noise.
SMALLEST_STD = 1e-2


class RandomSearch:
    def __init__(
        self,
        problem: Problem,
        hyper: ARS,
        rng: np.random.Generator,
        threads: int | None,
        start: Network | None,
        requirements: Mapping[str, float],
    ) -> None:
        self.hyper, self.rng = hyper, rng
        observations, actions = len(problem.observation_names), len(problem.action_names)
        # The last column is the bias.
        self.weights = np.zeros((actions, observations + 1))
        self.count, self.sums = np.zeros(1, np.int64), np.zeros((2, observations))
        self.mean, self.std = np.zeros(observations), np.ones(observations)
        self.start = start
        if start:
            self.weights[:] = np.column_stack(start.layers[0])
            self.mean[:], self.std[:] = start.parameters["mean"], start.parameters["std"]
        self.screen = Screen(
            problem,
            requirements,
            self.controller(),
            (2 * hyper.directions, 1),
            steps=hyper.horizon,
            record=("observation_moments",),
            varying=("weight_0", "bias_0"),
            threads=threads,
        )

    def improve(self, progress: float) -> Tally:
        hyper = self.hyper
        directions = self.rng.standard_normal((hyper.directions, *self.weights.shape))
        candidates = self.weights + hyper.noise * np.concatenate([directions, -directions])
        # A direction and its opposite meet the same episode, so their difference is not luck.
        result, scores = self.screen.rank(
            np.tile(training_seed(self.rng) + np.arange(hyper.directions), 2)[:, None],
            hyper.ignored_terms,
            parameters={"mean": self.mean, "std": self.std},
            candidates={"weight_0": candidates[..., :-1], "bias_0": candidates[..., -1]},
        )
        scores = scores.reshape(2, -1)
        elite = np.argsort(-scores.max(axis=0))[: hyper.elite]
        if spread := scores[:, elite].std():
            slope = np.tensordot(scores[0, elite] - scores[1, elite], directions[elite], 1)
            self.weights += hyper.step_size * slope / (len(elite) * spread)
        tally = Tally.of(result, hyper.directions)
        self.count += tally.steps
        self.sums += [result.totals[name].sum(axis=0, dtype=float) for name in ("observation", "observation_squared")]
        if not self.start:  # a trained policy's weights mean what they do only under its own statistics
            self.mean, square = self.sums / self.count
            self.std = np.sqrt(np.maximum(square - self.mean**2, SMALLEST_STD**2))
        return tally

    def press(self, pressure: Pressure) -> None:
        self.screen.press(pressure)

    def controller(self) -> Network:
        clip = self.start.parameters["clip"] if self.start else NO_CLIP
        return Network([(self.weights[:, :-1], self.weights[:, -1])], mean=self.mean, std=self.std, clip=clip)

    def state(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ("weights", "count", "sums", "mean", "std")}

    def close(self) -> None:
        self.screen.close()
