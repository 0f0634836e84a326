"""Steps a second with 64x64 pixel observations, beside Gymnasium's Pendulum-v1 rendered and resized."""

import os
from collections.abc import Iterator
from typing import Any

import gymnasium
from gymnasium.wrappers import AddRenderObservation, Autoreset, ResizeObservation
from timing import ROUNDS, Row, rate

import fx2d_gym

SIDE, WORLDS, ROUND_SECONDS = 64, 256, 0.3


def best_rate(env: Any, worlds: int = 1) -> float:
    """The best of a few rounds."""
    observation, _ = env.reset(seed=0)
    assert observation.shape[-3:] == (SIDE, SIDE, 3)
    action = env.action_space.sample()
    best = max(rate(lambda: env.step(action), ROUND_SECONDS) for _ in range(ROUNDS))
    env.close()
    return worlds * best


def pixels() -> Iterator[Row]:
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    rendered = AddRenderObservation(gymnasium.make("Pendulum-v1", render_mode="rgb_array"))
    peer = best_rate(Autoreset(ResizeObservation(rendered, (SIDE, SIDE))))
    found = [("Gymnasium's Pendulum-v1", 1, peer)]
    found.append(("Pendulum", 1, best_rate(Autoreset(fx2d_gym.make("Pendulum", pixels=SIDE)))))
    for task in "Pendulum", "Hopper", "Truck":
        found.append((task, WORLDS, best_rate(fx2d_gym.make_vec(task, WORLDS, pixels=SIDE), WORLDS)))
    for task, worlds, speed in found:
        rates = {"Steps a second": f"{speed:,.0f}", "Times Gymnasium": f"{speed / peer:,.0f}"}
        yield {"Environment": task, "Worlds": worlds, **rates}
