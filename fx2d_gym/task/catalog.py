"""The built-in tasks, listed without importing them or the engine."""

import re
from ast import literal_eval
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import NamedTuple

PACKAGE = "fx2d_gym.envs"
SUITE, GYMNASIUM, DM_CONTROL, REAL_AI_GYM, GYM_PUSHT = "suite", "gymnasium", "dm_control", "real_ai_gym", "gym_pusht"
GROUPS = {SUITE: PACKAGE} | {group: f"{PACKAGE}.{group}" for group in (GYMNASIUM, DM_CONTROL, REAL_AI_GYM, GYM_PUSHT)}
"""Each group's package. The suite's tasks have classical controllers, and the others follow a published benchmark."""
DM_CONTROL_FACTS = {"max_episode_steps": "1000", "solved": "None"}


class Listing(NamedTuple):
    group: str
    module: str
    max_episode_steps: int
    solved: float | None


@cache
def built_in_tasks() -> dict[str, Listing]:
    """Read what Gymnasium's registry needs from each task's source, which is far quicker than importing it."""
    return dict(sorted(listing for group in GROUPS for listing in _listings(group)))


def _listings(group: str) -> Iterator[tuple[str, Listing]]:
    """A task is a class in a task.py that states its time limit and its threshold, or whose name starts with DM."""
    for folder in resources.files(GROUPS[group]).iterdir():
        if not (folder / "task.py").is_file():
            continue
        _, *classes = re.split(r"\nclass (\w+)", (folder / "task.py").read_text("utf-8"))
        for name, body in zip(classes[::2], classes[1::2], strict=True):
            stated = dict(re.findall(r"\n    (max_episode_steps|solved) = (.+)", body))
            facts = DM_CONTROL_FACTS | stated if name.startswith("DM") else stated
            if len(facts) == 2:
                values = {key: literal_eval(text) for key, text in facts.items()}
                yield name, Listing(group, f"{GROUPS[group]}.{folder.name}.task", **values)


def task_names(group: str | None = None) -> list[str]:
    """The names of the built-in tasks, in alphabetical order. Each is registered as `Fx2D/<name>-v0`.

    Args:
        group: "suite" for the tasks that have a classical controller, or "gymnasium", "dm_control", "real_ai_gym" or
            "gym_pusht" for those that follow that project's benchmarks. None gives them all.
    """
    if group is not None and group not in GROUPS:
        raise ValueError(f"There is no group of tasks called {group!r}. The groups are {', '.join(GROUPS)}")
    return [name for name, listing in built_in_tasks().items() if group in (None, listing.group)]


def listing_of(kind: type) -> Listing | None:
    """None for a user's task, even if it has the name of a built-in one or derives from one."""
    listing = built_in_tasks().get(kind.__name__)
    return listing if listing and listing.module == kind.__module__ else None


def is_standard(kind: type) -> bool:
    """Whether a task is one of the published benchmarks, which store one agent and no classical controller."""
    listing = listing_of(kind)
    return listing is not None and listing.group != SUITE


def slug(name: str) -> str:
    """The name of a task's files: DMWalkerRun gives dm_walker_run."""
    return re.sub(r"(?<=.)(?=[A-Z][a-z])", "_", name).lower()
