"""The built-in tasks, listed without importing them or the engine."""

import ast
from functools import cache
from importlib import resources
from typing import NamedTuple


class Listing(NamedTuple):
    module: str
    max_episode_steps: int
    solved: float | None


@cache
def built_in_tasks() -> dict[str, Listing]:
    """Read what Gymnasium's registry needs from each task's source, which is far quicker than importing it."""
    listings = {}
    for folder in resources.files("fx2d_gym.envs").iterdir():
        if not (folder / "task.py").is_file():
            continue
        for node in ast.parse((folder / "task.py").read_bytes()).body:
            lines = node.body if isinstance(node, ast.ClassDef) else []
            values = {ast.unparse(line.targets[0]): line.value for line in lines if isinstance(line, ast.Assign)}
            if isinstance(node, ast.ClassDef) and {"max_episode_steps", "solved"} <= values.keys():
                facts = (ast.literal_eval(values[name]) for name in ("max_episode_steps", "solved"))
                listings[node.name] = Listing(f"fx2d_gym.envs.{folder.name}.task", *facts)
    return dict(sorted(listings.items()))


def task_names() -> list[str]:
    """The names of the built-in tasks, in alphabetical order. Each is registered as `Fx2D/<name>-v0`."""
    return list(built_in_tasks())
