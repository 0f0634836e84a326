"""gym-pusht, for another Python. Each line of input is a call as JSON, and gets a line of output."""

import json
import sys
import time
from typing import Any

import gymnasium
import numpy as np

env = gymnasium.make("gym_pusht:gym_pusht/PushT-v0")


def reset(seed: int) -> Any:
    return env.reset(seed=seed)[0].tolist()


def step(action: list[float]) -> Any:
    observation, reward, terminated, truncated, info = env.step(np.array(action))
    return observation.tolist(), float(reward), bool(terminated), bool(truncated), float(info["coverage"])


def rate(steps: int) -> float:
    """With random actions, resets included."""
    actions = np.random.default_rng().uniform(0, 512, (steps, 2))
    began = time.perf_counter()
    env.reset()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return steps / (time.perf_counter() - began)


if __name__ == "__main__":
    calls: dict[str, Any] = {each.__name__: each for each in (reset, step, rate)}
    for name, argument in map(json.loads, sys.stdin):
        print(json.dumps(calls[name](argument)), flush=True)
