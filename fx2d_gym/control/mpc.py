"""Sampling model-predictive control on the simulator itself: a yardstick for what can be reached."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from fx2d_gym.api.dict_observations import as_vector
from fx2d_gym.api.make import make_vec
from fx2d_gym.episode.options import Kind, for_worlds, given, of_kinds, option_names
from fx2d_gym.policies.measuring import interface_of
from fx2d_gym.policies.policy import refuse_sampling
from fx2d_gym.rollouts.runner import Rollout
from fx2d_gym.task.lookup import find_task


class MPC:
    """Sampling model-predictive control, with the simulator itself as the model.

    At each step it tries variations of its plan from the environment's true state, and keeps the best. A state carries
    its random streams, so the planner foresees pushes and new set-points.

    Args:
        task: The task that `env` was made from.
        env: The `Env` or `VectorEnv` to control.
        samples: The plans tried in each round, for each world.
        rounds: How many times the plan is improved at each step.
        horizon: The length of a plan, in steps.
        knots: A variation is piecewise linear through this many random points.
        noise: The largest variation's standard deviation, in action units. The others go down to a hundredth of it, so
            that one planner both explores and holds still.
        seed: Seeds the variations.
        **options: Changes to the options that `env` was made with, such as fewer `substeps`. Any that would change
            what an action means is refused.
    """

    def __init__(
        self,
        task: Any,
        env: Any,
        *,
        samples: int = 32,
        rounds: int = 8,
        horizon: int = 10,
        knots: int = 3,
        noise: float = 0.7,
        seed: int = 0,
        **options: Any,
    ) -> None:
        if samples < 2 or rounds < 1 or not 2 <= knots <= horizon:
            raise ValueError("MPC needs at least 2 samples and 1 round, and from 2 to `horizon` knots")
        self.env, self._rng, self._rounds = env.unwrapped, np.random.default_rng(seed), rounds
        worlds, actions = getattr(self.env, "num_envs", 1), len(self.env.action_names)
        self.plan = np.zeros((worlds, horizon, actions), np.float32)
        """The actions planned for the coming steps: [world, step, action]."""
        # The first sample is the plan itself, so a good plan is never lost.
        self._sizes = np.r_[0.0, np.geomspace(noise / 100.0, noise, samples - 1)]
        # Knots crowd towards the present, the only part of a plan that is ever carried out.
        times = np.geomspace(1, horizon, knots)
        self._lines = np.array([np.interp(np.arange(1, horizon + 1), times, heights) for heights in np.eye(knots)])
        kind, own = self.env.task, self.env._arguments
        own = of_kinds(kind, {name: own[name] for name in own.keys() & option_names(kind)}, ~Kind.HOST)
        self.interface = interface_of(self.env.batch.episode, own)
        """That of `env`."""
        options = own | self.interface.options | given(options)
        options = for_worlds(kind, options, worlds, lambda values: values.repeat(samples, 0))
        self._runner = Rollout(task, self.plan.repeat(samples, 0), episodes=worlds * samples, steps=horizon, **options)
        interface_of(self._runner.batch.episode, options).check(self.interface, "This planner")

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """Plan from the environment's present state, and return the first action and None.

        `observation` only says whether one action is wanted or a batch. `episode_start` clears a world's plan.
        """
        refuse_sampling(deterministic, "MPC")
        (worlds, horizon, actions), samples = self.plan.shape, len(self._sizes)
        if episode_start is not None:
            self.plan[np.asarray(episode_start, bool).reshape(worlds)] = 0.0
        start = self.env.get_state()
        start = start[np.arange(worlds).repeat(samples)] if start.values.ndim == 2 else start
        best = self.plan
        for _ in range(self._rounds):
            points = (
                self._rng.standard_normal((worlds, samples, len(self._lines), actions)) * self._sizes[:, None, None]
            )
            tried = np.clip(best[:, None] + self._lines.T @ points, -1.0, 1.0, dtype=np.float32)
            result = self._runner.run(actions=tried.reshape(-1, horizon, actions), start=start)
            best = tried[np.arange(worlds), result.returns.reshape(worlds, samples).argmax(axis=1)]
        self.plan = np.concatenate([best[:, 1:], best[:, -1:]], axis=1)
        return (best[:, 0] if np.ndim(as_vector(observation)) == 2 else best[0, 0]), None

    def close(self) -> None:
        """Stop the planner's threads. The environment stays open."""
        self._runner.close()


def plan_episodes(task: Any, episodes: int, seed: int, search: Mapping[str, Any], **options: Any) -> np.ndarray:
    """MPC's actions [episodes, steps, actions] in the episodes seeded `seed + i`. A rollout replays them exactly."""
    host = of_kinds(find_task(task), options, Kind.HOST)
    with closing(make_vec(task, episodes, **options)) as envs, closing(MPC(task, envs, **search, **host)) as planner:
        observations, _ = envs.reset(seed=seed)
        actions = []
        for _ in range(planner.env.task.max_episode_steps):
            actions.append(planner.predict(observations)[0])
            envs.step(actions[-1])
    return np.stack(actions, axis=1)
