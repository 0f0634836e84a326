"""Checks that take too long for the tests, and fail with an AssertionError."""

import gc
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import Row

import fx2d_gym

WORLDS, STEPS = 500, 2000
ALLOWED_GROWTH = 8e6


def resident_bytes() -> int:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def never_diverges(task: str, mode: str, bang_bang: bool) -> None:
    """A million steps. Each world holds its bang-bang actions for its own time, from 1 to 50 steps."""
    envs, rng = fx2d_gym.make_vec(task, WORLDS, control_mode=mode), np.random.default_rng(0)
    envs.reset(seed=0)
    holds, actions = 1 + np.arange(WORLDS)[:, None] % 50, np.zeros(envs.action_space.shape, np.float32)
    for step in range(STEPS):
        fresh = rng.uniform(-1, 1, actions.shape)
        actions[:] = np.where(step % holds, actions, np.sign(fresh)) if bang_bang else fresh
        observations, rewards, _, _, info = envs.step(actions)
        sound = observations in envs.observation_space and np.isfinite(rewards).all() and not info["diverged"].any()
        assert sound, f"{task} diverged in {mode} mode at step {step}, {bang_bang=}"
    envs.close()


def growth_over_steps() -> int:
    envs = fx2d_gym.make_vec("Hopper", 4096)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-1, 1, (50, *envs.action_space.shape))
    for step in range(100_000_000 // 4096 + 100):
        envs.step(actions[step % len(actions)])
        if step == 99:
            before = resident_bytes()
    return resident_bytes() - before


def growth_over_environments() -> int:
    for made in range(1050):
        envs = fx2d_gym.make_vec("Hopper", 256) if made % 2 else fx2d_gym.make("Hopper")
        envs.reset(seed=made)
        envs.step(envs.action_space.sample())
        envs.close()
        if made == 49:
            before = resident_bytes()
    return resident_bytes() - before


def endurance() -> Iterator[Row]:
    for name in fx2d_gym.task_names():
        for mode in fx2d_gym.find_task(name).control_modes:
            never_diverges(name, mode, bang_bang=False)
            never_diverges(name, mode, bang_bang=True)
    yield {
        "Check": "A million random and a million bang-bang steps of each task and mode",
        "Result": "No world diverges",
    }
    for what, grown in ("100 million steps", growth_over_steps()), ("1,000 environments", growth_over_environments()):
        yield {"Check": f"Growth of resident memory over {what}", "Result": f"{grown / 1e6:.1f} MB"}
        assert grown < ALLOWED_GROWTH
