"""A task's settings: taken from keywords before it is traced, and read-only afterwards."""

import math
from collections.abc import Mapping
from copy import copy
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.episode.conditions import ALL_NAMES
from fx2d_gym.episode.options import Kind, kind_of, option_names
from fx2d_gym.task.named import unknown
from fx2d_gym.task.spelling import check_hook_names
from fx2d_gym.task.task import Task, refuse_change
from fx2d_sim.runtime.single_world import default_substeps
from fx2d_sim.spec.values import suggestion

_MERGED = ("ranges", "conditions", "reset_options")


class UnknownOptionError(TypeError, ValueError):
    """Worded as Python words it, since libraries such as TorchRL try keywords and drop those refused in this way."""


def configure(kind: type[Task], settings: Mapping[str, Any]) -> tuple[Task, dict[str, Any]]:
    """An instance with the settings applied, and the ranges that it draws from. None leaves a setting as it is."""
    check_hook_names(kind)
    task = kind()
    if absent := [name for name in settings.get("reset_options") or () if name not in task.reset_options]:
        raise unknown(f"{kind.__name__} reset option", absent[0], task.reset_options)
    for name in _MERGED:
        setattr(task, name, {**getattr(task, name), **(settings.get(name) or {})})
    if absent := [name for name in task.conditions if name not in ALL_NAMES]:
        raise unknown("condition", absent[0], ALL_NAMES)
    ranges, known = {**task.ranges, **task.conditions}, option_names(task)
    for name, value in settings.items():
        if name not in known:
            hint = suggestion(name, sorted(known))
            raise UnknownOptionError(f"{kind.__name__} got an unexpected keyword argument {name!r}; {hint}")
        if value is None or name in _MERGED:
            continue
        if kind_of(task, name) is Kind.CONDITION:
            ranges[name] = value
        else:
            setattr(task, name, value)
    reset_rows(task, {}, 1)
    if not (isinstance(task.dt, Real) and 0 < task.dt < math.inf):
        raise ValueError(f"dt must be a positive number of seconds, not {task.dt!r}")
    task.dt = float(task.dt)
    task.substeps = default_substeps(task.dt) if task.substeps is None else task.substeps
    return task, {name: ranges[name] for name in (*task.ranges, *ALL_NAMES) if name in ranges}


def reset_rows(task: Task, options: Mapping[str, Any], count: int) -> dict[str, NDArray[np.float32]]:
    """Each of the task's reset options with a row per world, given as one value or as such rows."""
    if absent := [name for name in options if name not in task.reset_options]:
        raise unknown(f"{type(task).__name__} reset option", absent[0], task.reset_options)
    rows = {}
    for name, default in task.reset_options.items():
        value, shape = _numbers(name, options.get(name, default)), np.shape(default)
        if np.shape(value) not in (shape, (count, *shape)):
            raise ValueError(
                f"The reset option {name!r} must have the shape {shape}, or {(count, *shape)} with a row per world, "
                f"not {np.shape(value)}"
            )
        rows[name] = np.full((count, *shape), value, np.float32)
    return rows


def _numbers(name: str, given: Any) -> Any:
    try:
        value = np.asarray(given)
        if value.dtype.kind in "biuf" and (np.abs(value.astype(float)) <= np.finfo(np.float32).max).all():
            return given
    except ValueError:
        pass
    raise ValueError(f"The reset option {name!r} must be a finite number or an array of them, not {given!r:.60}")


def read_only(task: Task) -> Task:
    """A copy that refuses every change, since none would reach the program that was traced from the original."""
    twin = copy(task)
    for name in (name for name in dir(task) if not name.startswith("_")):
        value = vars(task).get(name, getattr(type(task), name, None))
        if isinstance(value, np.ndarray):
            vars(twin)[name] = value.view()
            vars(twin)[name].flags.writeable = False
        elif type(value) in _READ_ONLY:
            vars(twin)[name] = _READ_ONLY[type(value)](value)
        elif callable(getattr(Task, name, None)):  # a hook runs on the original, where it may keep a constant
            vars(twin)[name] = getattr(task, name)
    vars(twin)["_read_only"] = True
    return twin


def _refuse(self: Any, *arguments: Any, **keywords: Any) -> NoReturn:
    refuse_change("A task's setting")


def _without(base: type, methods: str) -> type:
    """A subclass that refuses these methods, and whose copies and pickles are of the plain type."""
    members = dict.fromkeys(methods.split(), _refuse) | {"__reduce_ex__": lambda self, _: (base, (base(self),))}
    return type(base.__name__, (base,), members)


_READ_ONLY: dict[type, type] = {
    dict: _without(dict, "__setitem__ __delitem__ __ior__ clear pop popitem setdefault update"),
    list: _without(
        list, "__setitem__ __delitem__ __iadd__ __imul__ append clear extend insert pop remove reverse sort"
    ),
}
