"""Model-predictive control on the simulator itself: a yardstick for what can be reached."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.api.dict_observations import as_vector
from fx2d_gym.api.make import make_vec
from fx2d_gym.derivatives.paths import Course
from fx2d_gym.episode.episode import whole_number
from fx2d_gym.episode.options import Kind, given, of_kinds, option_names
from fx2d_gym.planning.receding import MOST_STEPS, Settings, Window, usual_horizon
from fx2d_gym.policies.measuring import interface_of
from fx2d_gym.policies.policy import refuse_sampling
from fx2d_gym.task.lookup import find_task

AT_ONCE = 16
"""Episodes, each of which needs hundreds of worlds."""


class MPC:
    """Model-predictive control, with the simulator itself as the model and the task's reward as the objective.

    At each step it starts from the environment's true state, tries random variations of its plan, and takes the best
    through an iteration of iLQR. A state carries its random streams, so the planner foresees pushes and new set-points.

    Args:
        task: The task that `env` was made from.
        env: The `Env` or `VectorEnv` to control.
        samples: The variations tried in each round, for each world.
        rounds: How many times the plan is improved at each step.
        horizon: The length of a plan, in steps. By default it is a quarter of an episode, but at least 40 steps, and
            at most 250 steps or 2.5 s, whichever is longer.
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
        rounds: int = 1,
        horizon: int | None = None,
        knots: int | None = None,
        noise: float = 1.5,
        seed: int = 0,
        **options: Any,
    ) -> None:
        self.env = env.unwrapped
        worlds, kind, own = getattr(self.env, "num_envs", 1), self.env.task, self.env._arguments
        own = of_kinds(kind, {name: own[name] for name in own.keys() & option_names(kind)}, ~Kind.HOST)
        self.interface = interface_of(self.env.batch.episode, own)
        """That of `env`."""
        options = own | self.interface.options | given(options)
        batch = Batch(task, worlds, **options)
        interface_of(batch.episode, options).check(self.interface, "This planner")
        self._course = Course(batch, options.get("threads"))
        horizon = usual_horizon(self._course) if horizon is None else whole_number("horizon", horizon, MOST_STEPS)
        knots = min(6, horizon) if knots is None else knots
        if samples < 2 or rounds < 1 or not (2 <= knots <= horizon and 0 < noise < np.inf):
            raise ValueError("MPC needs at least 2 samples and 1 round, from 2 to `horizon` knots, and some noise")
        self.plan = np.zeros((worlds, horizon, self._course.actions), np.float32)
        """The actions planned for the coming steps: [world, step, action]."""
        # Knots crowd towards the present, the only part of a plan that is ever carried out.
        times = np.linspace(0, 1, knots) ** 2 * (horizon - 1)
        self._window = Window(
            self._course, Settings(horizon, times, samples, noise, rounds), np.random.default_rng(seed)
        )

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """Plan from the environment's present state, and return the first action and None.

        `observation` only says whether one action is wanted or a batch. An episode's first step starts a new plan,
        which takes longer, and so does `episode_start`.
        """
        refuse_sampling(deterministic, "MPC")
        batch = self._course.batch
        batch.snapshots.put(self.env.get_state())
        starts = batch.worlds.read(slice(None))
        restart = (starts[:, batch.episode.slots["episode.steps"]] == 0) | np.asarray(episode_start, bool).ravel()
        best = self._window.move(starts, 1, restart).paths.actions.copy()
        self.plan = np.concatenate([best[:, 1:], best[:, -1:]], axis=1)
        return (best[:, 0] if np.ndim(as_vector(observation)) == 2 else best[0, 0]), None

    def close(self) -> None:
        """Stop the planner's threads. The environment stays open."""
        self._course.close()


def plan_episodes(task: Any, episodes: int, seed: int, search: Mapping[str, Any], **options: Any) -> np.ndarray:
    """MPC's actions [episodes, steps, actions] in the episodes seeded `seed + i`. A rollout replays them exactly."""
    if episodes > AT_ONCE:
        groups = range(0, episodes, AT_ONCE)
        return np.concatenate(
            [plan_episodes(task, min(AT_ONCE, episodes - i), seed + i, search, **options) for i in groups]
        )
    host = of_kinds(find_task(task), options, Kind.HOST)
    with closing(make_vec(task, episodes, **options)) as envs, closing(MPC(task, envs, **search, **host)) as planner:
        observations, _ = envs.reset(seed=seed)
        actions = []
        for _ in range(planner.env.task.max_episode_steps):
            actions.append(planner.predict(observations)[0])
            envs.step(actions[-1])
    return np.stack(actions, axis=1)
