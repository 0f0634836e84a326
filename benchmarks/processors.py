"""The choices that depend on the hardware: how many worlds make a block, and the GPU against MJX."""

import os
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import patch

import gymnasium
import numpy as np
from environments import our_batch
from timing import Row, case, per_second, race, times

import fx2d_gym
from fx2d_sim.runtime import processor

GPU_WORLDS = 65_536
STEPS_AT_A_TIME = 20
"""Queued before each wait for the device."""


def widths() -> Iterator[Row]:
    """Other block widths against the one in use, on 4,096 worlds and one thread"""
    for task in "Hopper", "Walker2d":
        usual = our_batch(task, 4096, threads=1)
        for width in sorted({4, 8, 16, 32} - {processor.WIDTH}):
            with patch.object(processor, "WIDTH", width):
                other = our_batch(task, 4096, threads=1)
            ours, theirs = (4096 * calls for calls in race(other, usual))
            yield case(
                f"{task}, {width} vs {processor.WIDTH}", per_second(ours), per_second(theirs), times(ours / theirs)
            )


def our_steps(worlds: int) -> Callable[[], Any]:
    import torch

    envs = fx2d_gym.make_vec("Hopper", worlds, device="cuda")
    device = envs.reset(seed=0)[0].device
    actions = torch.rand((STEPS_AT_A_TIME, worlds, 3), device=device) * 2 - 1
    return lambda: [envs.step(batch)[1] for batch in actions][-1].cpu()


def mjx_steps(worlds: int) -> Callable[[], Any]:
    """Hopper-v5's model and step. It computes no observations or rewards, and a fallen world goes back to the start."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    from mujoco import mjx

    stock: Any = gymnasium.make("Hopper-v5").unwrapped
    model, start = mjx.put_model(stock.model), mjx.make_data(stock.model)

    def step(data: Any, action: Any) -> Any:
        data = jax.lax.fori_loop(0, stock.frame_skip, lambda _, data: mjx.step(model, data), data.replace(ctrl=action))
        up = (data.qpos[1] > 0.7) & (abs(data.qpos[2]) < 0.2)
        return data.replace(qpos=jax.numpy.where(up, data.qpos, start.qpos), qvel=data.qvel * up)

    step_all, data = jax.jit(jax.vmap(step)), jax.vmap(lambda _: start)(np.arange(worlds))
    actions = list(jax.random.uniform(jax.random.key(0), (STEPS_AT_A_TIME, worlds, 3), minval=-1, maxval=1))

    def call() -> Any:
        nonlocal data
        for batch in actions:
            data = step_all(data, batch)
        return data.qpos.block_until_ready()

    return call


def gpu() -> Iterator[Row]:
    """`make_vec(..., device="cuda").step` against MJX"""
    for worlds in 4096, GPU_WORLDS:
        ours, theirs = (worlds * STEPS_AT_A_TIME * calls for calls in race(our_steps(worlds), mjx_steps(worlds)))
        yield case(f"Hopper, {worlds:,} worlds", per_second(ours), per_second(theirs), times(ours / theirs))
