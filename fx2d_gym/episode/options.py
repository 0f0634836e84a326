"""The kinds of option. Whatever treats some options differently from others asks here."""

from collections.abc import Callable, Mapping
from enum import Flag, auto
from typing import Any

import numpy as np

from fx2d_gym.episode.conditions import ALL_NAMES, NAMES
from fx2d_gym.task.task import Task


class Kind(Flag):
    ACTION = auto()
    """What an action means, and how much of the past is observed. Each side of a comparison has its own."""
    SETTING = auto()
    """The step, the motors, and the task's own attributes. Any of them may change what a controller sees."""
    CONDITION = auto()
    """What is drawn for each episode, and may be given for each world."""
    SIMULATION = auto()
    """The rest of what `Task` declares, such as the scene and the time limit."""
    HOST = auto()
    """Where the worlds run and how results are handed over, which changes none of their motions."""


_NAMED = {
    Kind.ACTION: ("control_mode", "action_type", "levels", "residual_scale", "controller_gains", "history", "memory"),
    Kind.SETTING: ("dt", "substeps", "fine_substeps", "motors"),
    Kind.CONDITION: (*NAMES, "ranges", "conditions"),
    Kind.SIMULATION: ("draggable",),
    Kind.HOST: ("observation_type", "threads", "device"),
}
ACTION_OPTIONS = _NAMED[Kind.ACTION]


def option_names(task: Task | type[Task]) -> set[str]:
    kind = type(task) if isinstance(task, Task) else task
    attributes = {name for name in dir(kind) if not name.startswith("_") and not callable(getattr(kind, name))}
    return {*attributes, *ALL_NAMES, *task.ranges}.union(*_NAMED.values()) - {"folder"}


def kind_of(task: Task | type[Task], name: str) -> Kind:
    """An attribute of the task's own comes before a drive condition of the same name."""
    if kind := next((kind for kind, names in _NAMED.items() if name in names), None):
        return kind
    if name in task.ranges or name in task.conditions or not hasattr(task, name):
        return Kind.CONDITION
    return Kind.SIMULATION if hasattr(Task, name) and not callable(getattr(Task, name)) else Kind.SETTING


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """None leaves an option as it is."""
    return {name: value for name, value in options.items() if value is not None}


def of_kinds(task: Task | type[Task], options: Mapping[str, Any], kinds: Kind) -> dict[str, Any]:
    return {name: value for name, value in given(options).items() if kind_of(task, name) in kinds}


def plant_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that do not depend on how a controller acts."""
    return {name: value for name, value in options.items() if name not in ACTION_OPTIONS}


def for_worlds(
    task: Task | type[Task], options: Mapping[str, Any], count: int, pick: Callable[[np.ndarray], np.ndarray]
) -> dict[str, Any]:
    """The options of a batch of `count` worlds, with `pick` applied to each condition that has a value per world."""

    def picked(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: picked(each) for name, each in value.items()}
        if isinstance(value, tuple | list):
            return tuple(picked(np.asarray(end) if np.ndim(end) else end) for end in value)
        return pick(value) if isinstance(value, np.ndarray) and value.shape[:1] == (count,) else value

    return {**options, **picked(of_kinds(task, options, Kind.CONDITION))}
