"""What three minutes of the one learner reach, beside the best published scores."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean

import numpy as np
import real_ai_judge
from timing import Row

import fx2d_gym
from fx2d_gym.learners.seeds import TEST
from standard.original import originals

SECONDS, SEED, EPISODES = 180, 301, 64
"""No setting was chosen on this seed."""
DEEPMIND = {
    "DMAcrobotSwingup": (363, 663),
    "DMCheetahRun": (757, 896),
    "DMFingerSpin": (741, 991),
    "DMFingerTurnHard": (927, 977),
    "DMHopperHop": (286, 449),
    "DMHopperStand": (859, 955),
    "DMWalkerRun": (570, 877),
}
"""DreamerV3's and TD-MPC2's means after about 4M steps, from the results in nicklashansen/tdmpc2."""
RUNNERS = "GymHopper", "GymWalker2d", "GymHalfCheetah"
LEADERBOARD = {"acrobot": (0.655, 0.751), "pendubot": (0.682, 0.913)}
"""The best performance and the best robustness, from dfki-ric-underactuated-lab/real_ai_gym_leaderboard."""


def records(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    """Everything is trained before anything is scored, so that each run has the cores to itself."""
    names = tasks or [*DEEPMIND, *RUNNERS]
    runs = {name: fx2d_gym.train(name, seconds=SECONDS, seed=SEED, out=folder / name) for name in names}
    scores = []
    for original in originals(names):
        name, run, substeps = original.name, runs[original.name], fx2d_gym.find_task(original.name).substeps
        usual, fine = (
            fx2d_gym.rollout(name, run.controller, EPISODES, seed=TEST, substeps=n * substeps).returns.mean()
            for n in (1, 8)
        )
        theirs = np.mean(original.returns(run.controller, original.episodes, TEST))
        dreamer, best = DEEPMIND.get(name, (None, original.published.score))
        scores += [(theirs, dreamer, best)] if dreamer else []
        yield {
            "Task": name,
            "Steps": f"{run.steps / 1e6:.0f}M",
            "Return here": f"{usual:,.0f}",
            "At 8 times the substeps": f"{fine:,.0f} ({fine / usual:.0%})",
            "Kept in the original": f"{theirs / usual:.0%}",
            **_published(theirs, dreamer, best),
        }
    if len(scores) == len(DEEPMIND):
        blank = dict.fromkeys(["Steps", "Return here", "At 8 times the substeps", "Kept in the original"], "")
        yield {"Task": "Mean of DeepMind's seven", **blank, **_published(*map(mean, zip(*scores, strict=True)))}


def _published(ours: float, dreamer: float | None, best: float) -> Row:
    cells = f"{ours:,.0f}", f"{dreamer:,.0f}" if dreamer else "–", f"{best:,.0f}"
    return dict(zip(("In the original", "DreamerV3", "Best published"), cells, strict=True))


def leaderboards(folder: Path) -> Iterator[Row]:
    """The stored agents, as exported files."""
    for robot, (performance, robustness) in LEADERBOARD.items():
        task, path = f"RealAI{robot.title()}", folder / f"{robot}.onnx"
        fx2d_gym.export(task, "agent", path)
        stored = fx2d_gym.reference_scores(task, "effort")["agent"]
        yield {
            "Task": task,
            "Training": f"{stored['steps'] / 1e6:.0f}M steps, {stored['cpu_seconds']:.0f} CPU s",
            "Performance": f"{real_ai_judge.performance(robot, _controller(path))['score']:.3f}",
            "Best published performance": f"{performance:.3f}",
            "Robustness": f"{real_ai_judge.robustness(robot, _controller(path), SEED)['score']:.3f}",
            "Best published robustness": f"{robustness:.3f}",
        }


def _controller(path: Path) -> Callable[[np.ndarray], np.ndarray]:
    import onnxruntime

    session = onnxruntime.InferenceSession(path)

    def torque(x: np.ndarray) -> np.ndarray:
        observation = np.hstack([np.cos(x[:, :2]), np.sin(x[:, :2]), x[:, 2:]]).astype(np.float32)
        return session.run(None, {"observation": observation})[0][:, 0]

    return torque
