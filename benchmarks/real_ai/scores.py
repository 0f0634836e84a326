"""Our agents and our plan, in the judge."""

import json
from collections.abc import Iterator
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import real_ai_judge as judge
from timing import Row, duration

import fx2d_gym
from real_ai.plans import COARSE, linearised, swing_up, task_of

AGENTS = Path(__file__).parent / "agents"
JUDGE_SEED = 411
"""No setting was chosen on it."""
LEADERBOARD = {"acrobot": (0.655, 0.751), "pendubot": (0.682, 0.913)}
"""The best performance and the best robustness, from dfki-ric-underactuated-lab/real_ai_gym_leaderboard."""


def leaderboards(folder: Path) -> Iterator[Row]:
    """The stored agents, as exported files."""
    for robot, (performance, robustness) in LEADERBOARD.items():
        task, path = task_of(robot), folder / f"{robot}.onnx"
        agents: dict[str, tuple[Any, Any]] = {
            "ten minutes": (AGENTS / f"{robot}.npz", json.loads((AGENTS / f"{robot}.json").read_text("utf-8"))),
            "reference": ("agent", fx2d_gym.reference_scores(task, "effort")["agent"]),
        }
        for name, (agent, cost) in agents.items():
            fx2d_gym.export(task, agent, path)
            yield {
                "Agent": f"{robot.title()}, {name}",
                "Training": f"{cost['steps'] / 1e6:.0f}M steps, {cost['cpu_seconds']:.0f} CPU s",
                "Performance": f"{judge.performance(robot, exported(path))['score']:.3f}",
                "Best published performance": f"{performance:.3f}",
                "Robustness": f"{judge.robustness(robot, exported(path), JUDGE_SEED)['score']:.3f}",
                "Best published robustness": f"{robustness:.3f}",
            }


def exported(path: Path) -> judge.Controller:
    """For one run of the judge, since it keeps the file's memory."""
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    widths, memory = {each.name: each.shape[1] for each in session.get_inputs()[1:]}, {}

    def torque(x: np.ndarray) -> np.ndarray:
        cleared = {name: np.zeros((len(x), width), np.float32) for name, width in widths.items()}
        command, *kept = session.run(None, {"observation": observation(x), **cleared, **memory})
        memory.update(zip(widths, kept, strict=True))
        return command[:, 0]

    return torque


def observation(x: np.ndarray) -> np.ndarray:
    return np.hstack([np.cos(x[:, :2]), np.sin(x[:, :2]), x[:, 2:]]).astype(np.float32)


def planned_acrobot() -> Iterator[Row]:
    """Planned in steps of 10 ms and then of 2 ms, for a second longer than the run, so that it does not let go."""
    began, task, calls = process_time(), linearised("acrobot"), []
    guess = swing_up("acrobot", 1100).actions
    tracker = fx2d_gym.plan(task, guesses=[guess], fresh=0, max_episode_steps=1100, **COARSE).controller()

    def held(seen: np.ndarray) -> np.ndarray:
        calls.append(calls[-1] if len(calls) % 5 else tracker.predict(seen)[0])
        return calls[-1]

    tracker = fx2d_gym.plan(task, guesses=[held], fresh=0, max_episode_steps=5500, threads=1).controller()
    seconds = process_time() - began
    found = judge.performance("acrobot", lambda x: judge.CAP * tracker.predict(observation(x))[0][:, 0])
    yield {
        "Performance": f"{found['score']:.3f}",
        "Swing-up": duration(found["seconds"]),
        "Energy": f"{found['energy']:.1f} J",
        "Time to plan": duration(seconds),
    }
