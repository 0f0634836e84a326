"""Draw docs/images: a picture of each task, the overlay's example, and the README's animation of the suite."""

from pathlib import Path

from PIL import Image

import fx2d_gym
from fx2d_gym import Animation, animate, side_by_side
from fx2d_gym.registry import find_task
from fx2d_sim.render.marks import Picture

FOLDER = Path(__file__).with_name("images")
STILL_SIZE, TILE_SIZE = (560, 420), (208, 156)
SUITE_SECONDS, SUITE_COLUMNS = 6.0, 4
USUAL_MOMENT, MOMENTS = 3.0, {}
"""Seconds into the episode at which the still is taken."""


def best_shipped(name: str) -> str:
    """The trained policy or the tuned controller, whichever scores higher in the task's own control mode."""
    scores = fx2d_gym.reference_scores(name, find_task(name).control_mode)
    return max(("pid", "agent"), key=lambda side: scores.get(side, {}).get("return", -float("inf")))


def film(name: str, size: tuple[int, int], overlay: bool = False) -> Animation:
    return animate(name, best_shipped(name), seconds=SUITE_SECONDS, size=size, overlay=overlay)


def save(picture: Picture, name: str) -> None:
    Image.fromarray(picture).save(FOLDER / f"{name}.png", optimize=True)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name in fx2d_gym.task_names():
        save(film(name, STILL_SIZE).at(MOMENTS.get(name, USUAL_MOMENT)), find_task(name).folder.name)
    save(film("Walker2d", STILL_SIZE, overlay=True).at(USUAL_MOMENT), "overlay")
    suite = side_by_side({name: film(name, TILE_SIZE) for name in fx2d_gym.task_names()}, SUITE_COLUMNS)
    (FOLDER / "suite.gif").write_bytes(suite.gif(rate=16, colors=63))


if __name__ == "__main__":
    main()
