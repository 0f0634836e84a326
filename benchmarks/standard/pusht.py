"""PushT beside gym-pusht. That needs pymunk 6, so it runs in an environment of its own, made at its first use.

`python -m standard.pusht`, in benchmarks, writes the recording that the tests compare with.
"""

import json
import os
import subprocess
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from environments import our_batch
from timing import ROUNDS, Row, case, per_second, rate, times

import fx2d_gym
from fx2d_gym.envs.gym_pusht.pusht.task import CENTER, PIXEL, PushT, coverage, turned
from fx2d_gym.learners.seeds import TEST
from standard.records import SECONDS
from standard.speed import WORLDS

ROOT = Path(__file__).parents[2]
ENVIRONMENT, PACKAGES = ROOT / "build/gym-pusht", ("gym-pusht==0.1.8", "pymunk==6.11.1")
RECORDING = ROOT / "tests/envs/gym_pusht.npz"
SEED, EPISODES, REPLAYED = 311, 200, 20
Call = Callable[[str, Any], Any]


class Episode(NamedTuple):
    observations: Any
    """From the start on, so there is one more of them."""
    actions: Any
    rewards: Any
    coverages: Any
    success: bool


class Placed(PushT):
    reset_options = {"observation": np.zeros(5)}  # noqa: RUF012

    def reset(self, world: fx2d_gym.World) -> None:
        seen = world.options.observation
        self.place(world, PIXEL * seen[:2], PIXEL * seen[2:4], seen[4])


@contextmanager
def original() -> Iterator[Call]:
    python = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *PACKAGES], check=True)
    command, quiet = [python, Path(__file__).with_name("pusht_server.py")], {"PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server: Any
    with subprocess.Popen(command, env=os.environ | quiet, **pipes) as server:

        def call(*request: Any) -> Any:
            print(json.dumps(request), file=server.stdin, flush=True)
            if not (answer := server.stdout.readline()):
                raise RuntimeError("gym-pusht has stopped, with the error above")
            return json.loads(answer)

        yield call


def play(call: Call, act: Callable[[Any], Any], seed: int, steps: int = PushT.max_episode_steps) -> Episode:
    observations, taken = [call("reset", seed)], []
    for _ in range(steps):
        action = act(np.array(observations[-1]))
        observation, reward, terminated, _, covered = call("step", (256 * (action.astype(float) + 1)).tolist())
        observations.append(observation)
        taken.append((action, reward, covered))
        if terminated:
            break
    actions, rewards, coverages = map(np.array, zip(*taken, strict=True))
    return Episode(np.array(observations), actions, rewards, coverages, terminated)


def scored(call: Call, policy: Any) -> list[Episode]:
    return [play(call, lambda seen: policy.predict(seen)[0], TEST + i) for i in range(EPISODES)]


def replay(env: Any, start: Any, actions: Any) -> Any:
    """Our observations, from one of the original's starts."""
    return np.array([env.reset(options={"observation": start})[0], *(env.step(action)[0] for action in actions)])


def outcome(policy: Any, episodes: list[Episode]) -> Row:
    usual, fine = (
        np.mean(fx2d_gym.rollout("PushT", policy, 1024, seed=TEST, substeps=n * PushT.substeps).success) for n in (1, 8)
    )
    return {
        "Success here": f"{usual:.1%}",
        "At 8 times the substeps": f"{fine:.1%}",
        "In the original": f"{np.mean([each.success for each in episodes]):.1%}",
        "Its best reward there": f"{np.mean([each.rewards.max() for each in episodes]):.3f}",
        "Median steps there": f"{median(len(each.actions) for each in episodes):.0f}",
    }


def agents(folder: Path) -> Iterator[Row]:
    run = fx2d_gym.train("PushT", seconds=SECONDS, seed=SEED, out=folder)
    stored = fx2d_gym.reference_scores("PushT", "position")["agent"]
    made = {
        "Three minutes": (run.controller, run.steps, run.cpu_seconds),
        "Stored": (fx2d_gym.reference_policy("PushT"), stored["steps"], stored["cpu_seconds"]),
    }
    with original() as call:
        for name, (policy, steps, seconds) in made.items():
            training = f"{steps / 1e6:.0f}M steps, {seconds:.0f} CPU s"
            yield {"Agent": name, "Training": training} | outcome(policy, scored(call, policy))


def parity() -> Iterator[Row]:
    """Along the stored agent's episodes in the original. The same actions are then taken here, with no feedback."""
    with original() as call:
        episodes = scored(call, fx2d_gym.reference_policy("PushT"))
    gap = max(
        abs(coverage(PIXEL * seen[2:4], seen[4]) - theirs)
        for each in episodes
        for seen, theirs in zip(each.observations[1:], each.coverages, strict=True)
    )
    yield {"Difference": "Coverage of the same pose, in float64", "Median": "", "Largest": f"{gap:.0e}"}
    env, pairs = fx2d_gym.make(Placed), [each for each in episodes if len(each.actions) >= REPLAYED]
    errors = np.array(
        [replay(env, e.observations[0], e.actions[:REPLAYED])[-1] - e.observations[REPLAYED] for e in pairs]
    )
    moved = median(np.linalg.norm(each.observations[REPLAYED, 2:4] - each.observations[0, 2:4]) for each in pairs)
    for name, values in {
        "The pusher's position, in pixels": np.linalg.norm(errors[:, :2], axis=1),
        f"The block's position, in pixels, when its median move is {moved:.0f}": np.linalg.norm(errors[:, 2:4], axis=1),
        "The block's angle, in rad": abs(fx2d_gym.wrap(errors[:, 4])),
    }.items():
        yield {"Difference": name, "Median": f"{median(values):.2g}", "Largest": f"{max(values):.3g}"}


def speed() -> Iterator[Row]:
    """The sides take turns. The original steps one world, on one core."""
    batches = {"two threads": our_batch("PushT", WORLDS, 2), "one thread": our_batch("PushT", WORLDS, 1)}
    with original() as call:
        rounds = [[call("rate", 1200), *(WORLDS * rate(each) for each in batches.values())] for _ in range(ROUNDS + 1)]
    theirs, *ours = map(median, zip(*rounds[1:], strict=True))
    for name, steps in zip(batches, ours, strict=True):
        peer = f"gym-pusht on one core, {per_second(theirs)}"
        yield case(f"PushT, {WORLDS:,} worlds on {name}", per_second(steps), peer, times(steps / theirs))


def nudge(rng: np.random.Generator, seen: Any) -> Any:
    """Go to the block, and push it towards its centre by about 20 pixels a step."""
    towards = seen[2:4] + turned(CENTER / PIXEL, seen[4]) - seen[:2]
    distance = np.linalg.norm(towards)
    target = seen[:2] + towards / distance * max(20, distance - 100) + rng.normal(0, 10, 2)
    return np.clip(target / 256 - 1, -1, 1).astype(np.float32)


def record() -> None:
    with original() as call:
        episodes = [play(call, partial(nudge, np.random.default_rng(seed)), seed, REPLAYED) for seed in range(32)]
        starts = [call("reset", seed) for seed in range(400)]
    arrays: Any = {name: np.float32([getattr(each, name) for each in episodes]) for name in Episode._fields[:4]}
    credit = "Recorded from gym-pusht 0.1.8 (Rémi Cadène, Apache 2.0) on pymunk 6.11.1"
    np.savez_compressed(RECORDING, credit=credit, starts=np.float32(starts), **arrays)


if __name__ == "__main__":
    record()
