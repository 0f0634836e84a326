"""Steps a second with 64x64 pixel observations, beside Gymnasium's Pendulum-v1 rendered and resized."""

import os
from collections.abc import Callable
from time import perf_counter
from typing import Any

import gymnasium
from gymnasium.wrappers import AddRenderObservation, Autoreset, ResizeObservation

import fx2d_gym

SIDE, WORLDS, ROUNDS, ROUND_SECONDS = 64, 256, 5, 0.3


def rate(env: Any, worlds: int = 1) -> float:
    """The best of a few rounds."""
    observation, _ = env.reset(seed=0)
    assert observation.shape[-3:] == (SIDE, SIDE, 3)
    action = env.action_space.sample()
    best = max(_round(lambda: env.step(action)) for _ in range(ROUNDS))
    env.close()
    return worlds * best


def _round(step: Callable[[], Any]) -> float:
    began, steps = perf_counter(), 0
    while perf_counter() - began < ROUND_SECONDS:
        step()
        steps += 1
    return steps / (perf_counter() - began)


def main() -> None:
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    rendered = AddRenderObservation(gymnasium.make("Pendulum-v1", render_mode="rgb_array"))
    peer = rate(Autoreset(ResizeObservation(rendered, (SIDE, SIDE))))
    print("| Environment | Worlds | Steps a second | Times Gymnasium |\n| --- | ---: | ---: | ---: |")
    print(f"| Gymnasium's Pendulum-v1 | 1 | {peer:,.0f} | 1 |")
    ours = [("Pendulum", 1, rate(Autoreset(fx2d_gym.make("Pendulum", pixels=SIDE))))]
    for task in "Pendulum", "Hopper", "Truck":
        ours.append((task, WORLDS, rate(fx2d_gym.make_vec(task, WORLDS, pixels=SIDE), WORLDS)))
    for task, worlds, speed in ours:
        print(f"| {task} | {worlds} | {speed:,.0f} | {speed / peer:,.0f} |")


if __name__ == "__main__":
    main()
