"""Reading a task's training.yaml."""

from typing import Any

import yaml
from pydantic import ValidationError

from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.gains import config_folder
from fx2d_gym.training.hyperparameters import Recipe

RECIPE_FILE = "training.yaml"
MODES = ("position", "velocity", "effort")


def load_recipe(problem: Problem) -> Recipe:
    """The defaults, under the task's file, under the file's section for this control mode."""
    # A task that derives from another keeps its recipe, until it has its own.
    paths = [config_folder(kind) / RECIPE_FILE for kind in problem.task_class.__mro__ if "folder" in vars(kind)]
    if not (path := next((path for path in paths if path.exists()), None)):
        return Recipe()
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
        if not isinstance(content, dict):
            raise ValueError(f"{path} must hold a mapping, with keys such as ppo and cma")
        shared = {name: value for name, value in content.items() if name not in MODES}
        # Every section is checked, so a slip shows before the mode that it is in is first used.
        recipes = {mode: Recipe.model_validate(_merged(shared, content.get(mode))) for mode in ("mixed", *MODES)}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise ValueError(f"{path}: {'; '.join(faults)}") from None
    return recipes[problem.mode]


def _merged(base: Any, override: Any) -> Any:
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {name: _merged(base.get(name), value) for name, value in override.items()}
    return base if override is None else override
