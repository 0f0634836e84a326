"""From lists of values to a job for each task, setting and seed."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from fx2d_gym.control.requirements import Given
from fx2d_gym.learners.hyperparameters import Recipe
from fx2d_gym.rollouts.checksums import checksum
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.job import AGENTS, Job, agent_method

MOST_RUNS, LONGEST_NAME = 10_000, 80
RUNS = "runs"


class Setting(NamedTuple):
    algo: str | None
    hyper: dict[str, Any]
    options: dict[str, Any]
    varied: dict[str, Any]
    """The values in which it differs from other settings."""

    @property
    def label(self) -> str:
        return " ".join(f"{name}={_text(value)}" for name, value in self.varied.items()) or "default"


def settings_of(algo: Any, hyper: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Setting]:
    """Every combination, by its label. Among several methods, each takes only the hyper-parameters that it has."""
    if not isinstance(hyper, Mapping):
        raise ValueError(f"hyper must map names to values, such as {{'gamma': [0.95, 0.99]}}, not {hyper!r}")
    algos, settings = _values("algo", algo), {}
    hyper, options = ({name: _values(name, it) for name, it in each.items()} for each in (hyper, options))
    if (count := math.prod(map(len, [algos, *hyper.values(), *options.values()]))) > MOST_RUNS:
        raise ValueError(f"That is {count:,} settings, and a sweep has at most {MOST_RUNS:,} runs")
    for method in algos:
        own = {name: it for name, it in hyper.items() if _has(method, name) or not any(_has(m, name) for m in algos)}
        for tuned, made in product(_combinations(own), _combinations(options)):
            varied = {"algo": method} if len(algos) > 1 else {}
            varied |= {name: value for name, value in tuned.items() if len(hyper[name]) > 1}
            varied |= {name: value for name, value in made.items() if len(options[name]) > 1}
            setting = Setting(method, tuned, made, varied)
            if setting.label in settings:
                raise ValueError(f"Two settings would both be {setting.label}")
            settings[setting.label] = setting
    return settings


def jobs_of(
    tasks: Sequence[Any],
    settings: Mapping[str, Setting],
    seeds: range,
    budget: tuple[int | None, float | None],
    requirements: Given,
) -> dict[tuple[str, str], dict[Path, Job]]:
    """By task and setting, each seed's job, by its folder within the sweep's."""
    if not 1 <= (count := len(tasks) * len(settings) * len(seeds)) <= MOST_RUNS:
        raise ValueError(f"A sweep needs a task and a seed, and has at most {MOST_RUNS:,} runs. This has {count:,}")
    cells: dict[tuple[str, str], dict[Path, Job]] = {}
    for task, (label, setting) in product(tasks, settings.items()):
        problem = Problem(task, setting.options)
        if (problem.name, label) in cells:
            raise ValueError(f"Two of the tasks are called {problem.name}")
        method = agent_method(problem, setting.algo)
        job = Job(problem, method, seeds[0], *budget, setting.hyper, requirements=requirements)
        folder = Path(RUNS, _file_name(problem.name), _file_name(label))
        cells[problem.name, label] = {folder / f"seed-{seed}": job.with_seed(seed) for seed in seeds}
    return cells


def _values(name: str, given: Any) -> list[Any]:
    values = given if isinstance(given, list) else [given]
    if not values or len(set(map(_text, values))) < len(values):
        raise ValueError(f"{name} needs one or more different values, not {values}. In Python, a tuple is one value")
    return values


def _combinations(lists: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def _has(method: Any, name: str) -> bool:
    return method in AGENTS and name in type(getattr(Recipe.model_construct(), method.replace("-", "_"))).model_fields


def _text(value: Any) -> str:
    return ",".join(map(_text, value)) if isinstance(value, tuple | list) else str(value)


def _file_name(label: str) -> str:
    """A label that a file system might refuse, or take for another, gets a checksum."""
    name = label.replace(" ", "+")
    safe = re.sub(r"[^A-Za-z0-9_.,=+-]|\.$", "_", name)[:LONGEST_NAME]
    return name if safe == name else f"{safe}-{checksum([label])}"
