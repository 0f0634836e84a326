"""Draw docs/images: a picture of each task, the overlay's example, and the README's animation of the suite.

`python docs/make_images.py TASK...` draws only the pictures of those tasks.
"""

import sys
from itertools import count
from pathlib import Path

from PIL import Image

import fx2d_gym
from fx2d_gym import Animation, animate, side_by_side
from fx2d_gym.task.catalog import slug
from fx2d_gym.task.lookup import find_task
from fx2d_sim.render.marks import Picture
from fx2d_sim.render.overlay import CONTACT

FOLDER = Path(__file__).with_name("images")
STILL_SIZE, TILE_SIZE = (560, 420), (200, 150)
SECONDS, SUITE_COLUMNS = 5.0, 5
USUAL_MOMENT = 3.0
MOMENTS = {
    "Drag": 0.45,
    "Truck": 2.4,
    "PegInsertion": 0.3,
    "PickAndPlace": 1.95,
    "PushT": 1.5,
    "Arm": 0.1,
    "Reacher": 0.15,
    "Segway": 0.6,
    "Acrobot": 4.0,
    "Pendulum": 1.25,
    "CartPole": 1.3,
    "JointControl": 2.15,
    "BallBeam": 0.4,
    "Crane": 0.8,
    "DMPointMassEasy": 0.5,
    "DMReacherEasy": 0.1,
    "DMReacherHard": 0.1,
    "DMBallInCupCatch": 0.2,
    "LunarLanderContinuous": 1.3,
}
"""Seconds into the episode at which the still is taken."""
BRIEF = {"PegInsertion": 1.65, "PickAndPlace": 1.25}
"""The seconds that are shown of each episode, where the rest of it only holds still."""


def best_shipped(name: str) -> tuple[str, str | None]:
    """The trained policy or the tuned controller, and its control mode, with the highest stored return."""
    returns = {
        (side, mode): scores["return"]
        for mode in find_task(name).control_modes
        for side, scores in fx2d_gym.reference_scores(name, mode).items()
        if side in ("pid", "agent")
    }
    return max(returns, key=returns.__getitem__, default=("pid", None))


def film(name: str, size: tuple[int, int], overlay: bool = False) -> Animation:
    """As many episodes in a row, from seed 0 up, as fill the time."""
    (policy, mode), seeds, dt = best_shipped(name), count(), find_task(name).dt
    steps: list[tuple[Animation, int]] = []
    while len(steps) * dt < SECONDS:
        shown = BRIEF.get(name, SECONDS)
        episode = animate(name, policy, seconds=shown, size=size, overlay=overlay, seed=next(seeds), control_mode=mode)
        steps += [(episode, step) for step in range(episode.steps)]
    return Animation(lambda i: steps[i][0].picture(steps[i][1]), len(steps), dt).first(SECONDS)


def save(picture: Picture, name: str) -> None:
    Image.fromarray(picture).save(FOLDER / f"{name}.png", optimize=True)


def main(names: list[str]) -> None:
    FOLDER.mkdir(exist_ok=True)
    for name in names or fx2d_gym.task_names():
        save(film(name, STILL_SIZE).at(MOMENTS.get(name, USUAL_MOMENT)), slug(name))
    if names:
        return
    forces = film("HalfCheetah", STILL_SIZE, overlay=True)
    pictures = (forces.picture(step) for step in range(forces.steps // 2, forces.steps))
    save(max(pictures, key=lambda picture: (picture == CONTACT[:3]).all(axis=2).sum()), "overlay")
    tiles = {name: film(name, TILE_SIZE) for name in (*fx2d_gym.task_names("suite"), "PushT")}
    suite = side_by_side(tiles, SUITE_COLUMNS)
    (FOLDER / "suite.gif").write_bytes(suite.gif(rate=12.5, colors=63))


if __name__ == "__main__":
    main(sys.argv[1:])
