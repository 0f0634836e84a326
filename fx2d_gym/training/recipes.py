"""Reading a task's training.yaml."""

from collections.abc import Mapping
from typing import Any

import yaml
from pydantic import ValidationError

from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.gains import config_folder
from fx2d_gym.task.named import unknown
from fx2d_gym.training.hyperparameters import Recipe
from fx2d_gym.versioned_json import plain

RECIPE_FILE = "training.yaml"
MODES = ("position", "velocity", "effort")


def load_recipe(problem: Problem) -> Recipe:
    """The defaults, under the task's file, under the file's section for this control mode."""
    # A task that derives from another keeps its recipe, until it has its own.
    paths = [config_folder(kind) / RECIPE_FILE for kind in problem.task_class.__mro__ if "folder" in vars(kind)]
    if not (path := next((path for path in paths if path.exists()), None)):
        return _recipe({})
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
        if not isinstance(content, dict):
            raise ValueError(f"{path} must hold a mapping, with keys such as ppo and cma")
        shared = {name: value for name, value in content.items() if name not in MODES}
        # Every section is checked, so a slip shows before the mode that it is in is first used.
        recipes = {mode: _recipe(_merged(shared, content.get(mode))) for mode in ("mixed", *MODES)}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        raise ValueError(f"{path}: {_faults(error)}") from None
    return recipes[problem.mode]


def changed(section: Any, method: str, values: Mapping[str, Any]) -> Any:
    """A method's hyper-parameters, with some of them replaced."""
    if not isinstance(values, Mapping):
        raise ValueError(f"hyper must map names to values, such as {{'gamma': 0.99}}, not {values!r}")
    if absent := [name for name in values if name not in type(section).model_fields]:
        raise unknown(f"hyper-parameter of {method} called", absent[0], type(section).model_fields)
    try:
        return section.model_validate(section.model_dump() | plain(values))
    except ValidationError as error:
        raise ValueError(f"The hyper-parameter {_faults(error)}") from None


def _recipe(content: Any) -> Recipe:
    """Stable-Baselines3 takes what it knows of `ppo` and `sac`, unless it has sections of its own."""
    recipe = Recipe.model_validate(content)
    for name in ("ppo", "sac"):
        if f"sb3-{name}" not in content:
            theirs = getattr(recipe, f"sb3_{name}")
            given = getattr(recipe, name).model_dump(include=set(type(theirs).model_fields), exclude_unset=True)
            recipe = recipe.model_copy(update={f"sb3_{name}": theirs.model_copy(update=given)})
    return recipe


def _faults(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())


def _merged(base: Any, override: Any) -> Any:
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {name: _merged(base.get(name), value) for name, value in override.items()}
    return base if override is None else override
