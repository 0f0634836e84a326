"""Goals, costs, discrete actions, datasets and cloning: what they cost, and whether a bound on a cost is kept."""

import os
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, pairwise
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
from timing import Row, case, duration, per_second, race, times

import fx2d_gym
from fx2d_gym import Value, World
from fx2d_gym.learners.hyperparameters import BC
from fx2d_gym.learners.seeds import TEST

SEEDS, FIRST_EPISODE, EPISODES = range(401, 411), TEST + 40_000, 256
"""No setting was chosen on these."""
SPEED_LIMIT, BOUND = 1.5, 25


class Limited(fx2d_gym.find_task("Hopper")):
    def costs(self, world: World) -> dict[str, Value]:
        return {"speeding": world.body("torso").velocity[0] > SPEED_LIMIT}


class Hooked(Limited):
    def success(self, world: World) -> Value:
        return world.body("torso").x > 10

    def info(self, world: World) -> dict[str, Value]:
        return {"height": world.body("torso").y}

    def goal(self, world: World) -> tuple[Value, Value]:
        return world.body("torso").position, (10.0, 1.2)

    def goal_reward(self, achieved: Value, desired: Value) -> Value:
        return (np.linalg.norm(achieved - desired) < 0.05) - 1.0


def constrained() -> Iterator[Row]:
    for title, required in {"None": {}, f"`cost.speeding={BOUND}`": {"cost.speeding": BOUND}}.items():
        runs = [fx2d_gym.train(Limited, seed=seed, requirements=required) for seed in SEEDS]
        results = [fx2d_gym.rollout(Limited, run.controller, EPISODES, seed=FIRST_EPISODE) for run in runs]
        costs = np.array([result.costs["speeding"].mean() for result in results])
        yield {
            "Requirement": title,
            "Keep the bound": f"{np.sum(costs <= BOUND)} of {len(costs)}",
            "Cost, median": f"{np.median(costs):.0f}",
            "Cost, worst": f"{costs.max():.0f}",
            "Return, median": f"{np.median([result.returns.mean() for result in results]):,.0f}",
        }


def speed() -> Iterator[Row]:
    for task, episodes, theirs in ("Hopper", 1000, 10), ("Reacher", 20_000, 100), ("Reacher", 10, 10):
        with TemporaryDirectory() as folder:
            fx2d_gym.record(task, "agent", 2, out=f"{folder}/warm")
            seconds, dataset = _timed(partial(fx2d_gym.record, task, "agent", episodes, out=f"{folder}/ours"))
            ours, peer = dataset.total_steps / seconds, _collector_rate(task, theirs, folder)
            title = f"Record {episodes:,} episodes of {task}, in {duration(seconds)}"
            yield case(title, per_second(ours), f"{per_second(peer)}, Minari's `DataCollector`", times(ours / peer))
            if task == "Hopper":
                fx2d_gym.train(task, data=f"{folder}/warm", steps=1)
                seconds, run = _timed(partial(fx2d_gym.train, task, data=dataset))
                ours, peer = run.steps / seconds, _torch_rate(dataset[0].observations[:-1], dataset[0].actions)
                title = f"Clone them, in {duration(seconds)} with reading and validation"
                yield case(title, per_second(ours), f"{per_second(peer)}, torch's updates alone", times(ours / peer))
    compute = fx2d_gym.make_vec(Hooked, 2, observation_type="goal").unwrapped.compute_reward
    for count in 256, 100_000:
        a, b = np.random.default_rng(0).random((2, count, 2), np.float32)
        ours, peer = race(partial(compute, a, b), lambda a=a, b=b: (np.linalg.norm(a - b, axis=-1) < 0.05) - 1.0)
        title = f"`compute_reward` of {count:,} pairs"
        yield case(title, duration(1 / ours), f"{duration(1 / peer)}, NumPy", times(ours / peer))
    makers: dict[str, Any] = {
        "A single Hopper": fx2d_gym.make,
        "A batch of 4,096": partial(fx2d_gym.make_vec, num_envs=4096),
        "The SB3 adapter with 256": partial(fx2d_gym.sb3.make_vec_env, n_envs=256),
    }
    for title, make in makers.items():
        kinds = make("Hopper"), make(Hooked, observation_type="goal"), make("Hopper", action_type="discrete")
        plain, *others = race(*map(_stepping, kinds))
        for what, ours in zip(("goals, success, a cost and an info", "discrete actions"), others, strict=True):
            yield case(f"{title}: {what}", duration(1 / ours), f"{duration(1 / plain)} without", times(ours / plain))


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    began, result = perf_counter(), call()
    return perf_counter() - began, result


def _stepping(env: Any) -> Callable[[], Any]:
    """Every kind takes the same three levels, so that the physics is the same."""
    env.reset()
    discrete, single = env.unwrapped.batch.episode.actuation.levels, env.unwrapped.batch.count == 1
    levels = np.random.default_rng(0).integers(3, size=(61, env.unwrapped.batch.count, 3))
    actions = levels if discrete else (levels - 1).astype(np.float32)
    pool = cycle(actions[:, 0] if single else actions)

    def step() -> None:
        result = env.step(next(pool))
        if single and (result[2] or result[3]):
            env.reset()

    return step


def _collector_rate(task: str, episodes: int, folder: str) -> float:
    """Minari's own way, around our single environment and with the same agent."""
    import minari

    with patch.dict(os.environ, MINARI_DATASETS_PATH=folder), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        agent, env = fx2d_gym.reference_policy(task), minari.DataCollector(fx2d_gym.make(task))
        began = perf_counter()
        for seed in range(episodes):
            seen, ended = env.reset(seed=seed)[0], False
            while not ended:
                seen, _, terminated, truncated, _ = env.step(agent.predict(seen)[0])
                ended = terminated or truncated
        return env.create_dataset("theirs-v0").total_steps / (perf_counter() - began)


def _torch_rate(observations: Any, actions: Any) -> float:
    """Samples a second, for the same network and batch."""
    import torch

    from fx2d_gym.learners.stable_baselines import lean_torch

    hyper, x, y = BC(), torch.tensor(observations), torch.tensor(actions)
    layers = [torch.nn.Linear(*each) for each in pairwise((x.shape[1], *hyper.layers, y.shape[1]))]
    net = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1])
    adam = torch.optim.Adam(net.parameters(), fused=True)

    def update() -> None:
        rows = torch.randint(len(x), (hyper.batch_size,))
        adam.zero_grad()
        torch.nn.functional.mse_loss(net(x[rows]), y[rows]).backward()
        adam.step()

    with lean_torch():
        return hyper.batch_size * race(update)[0]
