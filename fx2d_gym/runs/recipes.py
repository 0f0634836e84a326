"""Reading a task's training.yaml."""

from collections.abc import Mapping
from typing import Any

import yaml
from pydantic import ValidationError

from fx2d_gym.episode.conditions import DELAYS
from fx2d_gym.episode.options import Kind, given, kind_of, option_names
from fx2d_gym.learners.hyperparameters import SAC_ROUND, Recipe
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.gains import config_folder
from fx2d_gym.task.named import unknown
from fx2d_gym.task.task import Task
from fx2d_gym.versioned_json import plain

RECIPE_FILE = "training.yaml"
MODES = ("position", "velocity", "effort")
STEP = "dt", "substeps"
HORIZONS_IN_AN_EPISODE, SHORTEST_HORIZON = 5, 20
"""Unless `gamma` is given, our agents look 1 / (1 - gamma) steps ahead, in proportion to the episode."""
LONGEST_HORIZON = {"ppo": 500, "sac": 100}
"""SAC's values reach back one step at a time, so a long horizon takes more updates than its budget has."""
EPISODES_IN_A_BUDGET, LARGEST_BUDGET = 2000, 4_000_000
"""Unless `steps` is given, PPO gets more than its default for a task with long episodes."""
LONG_EPISODE, LARGEST_STRETCH = 1000, 5
"""An episode several times this long stretches SAC's defaults, which then look further with as many updates."""


def load_recipe(problem: Problem) -> Recipe:
    """The defaults, under the task's file, under the file's section for this control mode."""
    # A task that derives from another keeps its recipe, until it has its own.
    paths = [config_folder(kind) / RECIPE_FILE for kind in problem.task_class.__mro__ if "folder" in vars(kind)]
    if not (path := next((path for path in paths if path.exists()), None)):
        return recipe_of({}, problem)
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
        if not isinstance(content, dict):
            raise ValueError(f"{path} must hold a mapping, with keys such as ppo and cma")
        shared = {name: value for name, value in content.items() if name not in MODES}
        # Every section is checked, so a slip shows before the mode that it is in is first used.
        recipes = {mode: recipe_of(_merged(shared, content.get(mode)), problem) for mode in ("mixed", *MODES)}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        raise ValueError(f"{path}: {_faults(error)}") from None
    return recipes[problem.mode]


def training_options(recipe: Recipe, problem: Problem) -> dict[str, Any]:
    """What the recipe adds to the problem's options while an agent learns. An option that was given stays."""
    task = problem.task_class
    own = sorted(name for name in option_names(task) if kind_of(task, name) is Kind.SETTING and not hasattr(Task, name))
    allowed = "max_episode_steps", *STEP, *condition_names(problem), *own
    if absent := [name for name in recipe.training_options if name not in allowed]:
        raise unknown("condition, range or setting for training_options called", absent[0], allowed)
    asked = set(given(problem.options))
    if asked & {*STEP, *DELAYS, "history", "memory", "controller_gains"}:  # whose meaning depends on the step's length
        asked |= set(STEP)
    return {name: value for name, value in recipe.training_options.items() if name not in asked}


def condition_names(problem: Problem) -> list[str]:
    task = problem.task_class
    return sorted(name for name in option_names(task) if kind_of(task, name) is Kind.CONDITION)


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


def recipe_of(content: Any, problem: Problem) -> Recipe:
    """Stable-Baselines3 takes what it knows of `ppo` and `sac`, unless it has sections of its own."""
    recipe = Recipe.model_validate(content)
    sections = {}
    for name, derive in {"ppo": _ppo_defaults, "sac": _sac_defaults}.items():
        ours, theirs = getattr(recipe, name), getattr(recipe, f"sb3_{name}")
        stated = ours.model_dump(exclude_unset=True)
        if f"sb3-{name}" not in content:
            known = {key: value for key, value in stated.items() if key in type(theirs).model_fields}
            sections[f"sb3_{name}"] = theirs.model_copy(update=known)
        derived = derive(ours, problem.limit)
        sections[name] = ours.model_construct(set(stated), **dict(ours) | derived | stated)
    return recipe.model_copy(update=sections)


def _gamma(limit: int, longest: int) -> float:
    return round(1 - 1 / min(max(limit / HORIZONS_IN_AN_EPISODE, SHORTEST_HORIZON), longest), 4)


def _ppo_defaults(hyper: Any, limit: int) -> dict[str, Any]:
    steps = min(max(EPISODES_IN_A_BUDGET * limit, hyper.steps), LARGEST_BUDGET)
    return {"gamma": _gamma(limit, LONGEST_HORIZON["ppo"]), "steps": steps}


def _sac_defaults(hyper: Any, limit: int) -> dict[str, Any]:
    if (stretch := min(limit // LONG_EPISODE, LARGEST_STRETCH)) < 2:
        return {"gamma": _gamma(limit, LONGEST_HORIZON["sac"])}
    # Targets that sum a whole round's rewards carry values far back, and more worlds meet more of the rare endings.
    stretched = {name: stretch * getattr(hyper, name) for name in ("steps", "n_envs")}
    return stretched | {"n_steps": hyper.train_freq or stretch * SAC_ROUND, "gamma": _gamma(limit, LONG_EPISODE)}


def _faults(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ") for fault in error.errors())


def _merged(base: Any, override: Any) -> Any:
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {name: _merged(base.get(name), value) for name, value in override.items()}
    return base if override is None else override
