"""Stepping environments with random actions, resets included, against EnvPool and Gymnasium."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium
import numpy as np
from timing import Row, case, per_second, race, random_actions, times

import fx2d_gym

THREADS = 2
PLAIN: dict[str, dict[str, Any]] = {"": {}}
MODES = PLAIN | {" in position mode": {"control_mode": "position"}, " with `softness=0.02`": {"softness": 0.02}}
BATCHES = [
    ("Hopper", "Hopper-v5", 4096, MODES),
    ("Walker2d", "Walker2d-v5", 4096, MODES),
    ("HalfCheetah", "HalfCheetah-v5", 4096, MODES),
    ("Reacher", "Reacher-v5", 4096, PLAIN),
    ("Pendulum", "Pendulum-v1", 4096, PLAIN),
    ("Hopper", "Hopper-v5", 16, PLAIN),
    ("Truck", "BipedalWalker-v3", 1024, PLAIN),
    ("Spider", "BipedalWalker-v3", 1024, PLAIN),
]
RUNNERS = "Hopper", "Walker2d", "HalfCheetah", "GymHalfCheetah", "DMCheetahRun", "DMWalkerRun", "DMHopperHop", "Acrobot"
GAIT_WORLDS, GAIT_STEPS, GAIT_NOISE = 512, 300, 0.3


def our_batch(task: Any, worlds: int, threads: int = THREADS, **options: Any) -> Callable[[], Any]:
    envs = fx2d_gym.make_vec(task, worlds, threads=threads, **options)
    envs.reset(seed=0)
    call = random_actions(envs.action_space.shape, envs.step)
    for _ in range(100):  # past the first fall, which all worlds take together
        call()
    return call


def their_batch(name: str, worlds: int, threads: int = THREADS) -> Callable[[], Any]:
    import envpool

    envs = envpool.make_gymnasium(name, num_envs=worlds, num_threads=threads)
    envs.reset()
    return random_actions((worlds, *envs.action_space.shape), envs.step, float(envs.action_space.high[0]))


def compare(what: str, ours: Callable[[], Any], theirs: Callable[[], Any], worlds: int) -> Row:
    our_rate, their_rate = race(ours, theirs)
    return case(what, per_second(worlds * our_rate), per_second(worlds * their_rate), times(our_rate / their_rate))


def batches() -> Iterator[Row]:
    """`make_vec(...).step` against EnvPool, with two threads each"""
    for task, peer, worlds, modes in BATCHES:
        calls = [our_batch(task, worlds, **options) for options in modes.values()]
        theirs, *rates = (worlds * each for each in race(their_batch(peer, worlds), *calls))
        for mode, ours in zip(modes, rates, strict=True):
            what = f"{task}{mode}, {worlds:,} worlds vs {peer}"
            yield case(what, per_second(ours), per_second(theirs), times(ours / theirs))
    with TemporaryDirectory() as folder:
        fx2d_gym.new_task(Path(folder, "untuned"))
        ours = our_batch(Path(folder, "untuned"), 4096)
    yield compare("The task of `fx2d new`, 4,096 worlds vs Reacher-v5", ours, their_batch("Reacher-v5", 4096), 4096)


def replay(task: str, agent: Any) -> Callable[[], None]:
    """A call that takes a batch through the same steps each time, so that the agent's own work is not timed."""
    envs, rng = fx2d_gym.make_vec(task, GAIT_WORLDS, threads=THREADS), np.random.default_rng(0)
    seen, actions = envs.reset(seed=0)[0], []
    for _ in range(GAIT_STEPS):
        noise = rng.uniform(-1, 1, envs.action_space.shape)
        actions.append(np.float32(agent.predict(seen)[0] + GAIT_NOISE * noise if agent else noise))
        seen = envs.step(actions[-1])[0]

    def call() -> None:
        envs.reset(seed=0)
        for action in actions:
            envs.step(action)

    return call


def gaits() -> Iterator[Row]:
    """Steps under the stored agent with exploring noise, against those under random actions"""
    for task in RUNNERS:
        trained, random = race(replay(task, fx2d_gym.reference_policy(task)), replay(task, None))
        yield case(
            task, *(per_second(GAIT_WORLDS * GAIT_STEPS * each) for each in (trained, random)), times(trained / random)
        )


def single_step(env: Any) -> Callable[[], Any]:
    def step(action: Any) -> None:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()

    env.reset(seed=0)
    return random_actions(env.action_space.shape, step, float(env.action_space.high[0]))


def singles() -> Iterator[Row]:
    """One environment from `gymnasium.make`, against Gymnasium's own"""
    for task, peer in ("Hopper", "Hopper-v5"), ("Pendulum", "Pendulum-v1"):
        ours, theirs = gymnasium.make(f"Fx2D/{task}-v0"), gymnasium.make(peer)
        yield compare(f"{task} vs {peer}", single_step(ours), single_step(theirs), 1)


def scaling() -> Iterator[Row]:
    """How threads, batch size and options change Hopper's rate"""
    usual = our_batch("Hopper", 4096)
    yield compare("Two threads vs one", usual, our_batch("Hopper", 4096, threads=1), 4096)
    large, small = (
        worlds * calls for worlds, calls in zip((65_536, 4096), race(our_batch("Hopper", 65_536), usual), strict=True)
    )
    yield case("65,536 worlds vs 4,096", per_second(large), per_second(small), times(large / small))
    spread = dict.fromkeys(["mass", "friction", "motor_strength"], (0.8, 1.2))
    varied = our_batch("Hopper", 4096, **spread, observation_noise=0.01, action_delay=(0, 2), push=0.5)
    yield compare("Randomised, noisy, delayed and pushed vs plain", varied, usual, 4096)
