"""The option `vary`: values or ranges for any of the scene's parameters, by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.task_model import TaskModel
from fx2d_sim.kernels.constants import MOST_GROWTH
from fx2d_sim.parameters.editing import with_values
from fx2d_sim.parameters.listing import select
from fx2d_sim.spec.values import SceneError

VARY, DELAY = "vary", "delay"


def expand(vary: Any, count: int, task_model: TaskModel) -> dict[str, Any]:
    """By the name of each number. A vector's parts each take what it is given, or a column of an array."""
    if not isinstance(vary, Mapping):
        raise ValueError(f"vary takes names with their values, such as {{'foot.mass': (2, 8)}}, not {vary!r:.60}")
    expanded: dict[str, Any] = {}
    for name, given in vary.items():
        parts = [DELAY] if name == DELAY else [each.name for each in select(name, task_model.table.parameters.values())]
        by_column = isinstance(given, np.ndarray) and given.shape == (count, len(parts))
        expanded |= {part: given[:, column] if by_column else given for column, part in enumerate(parts)}
    return expanded


def check_ends(ranges: Mapping[str, NDArray[np.float32]], task_model: TaskModel) -> None:
    """The least values must make a valid scene, and so must the greatest."""
    table = task_model.table
    for pick in (np.min, np.max) if ranges else ():
        values = {table.parameters[name]: float(pick(ends)) for name, ends in ranges.items()}
        for each, value in values.items():
            if not each.low <= value <= each.high:
                bounds = "above 0" if each.geometric else f"from {each.low:g} to {each.high:g}"
                raise ValueError(f"In vary, {each.name} must be {bounds}, not {value:g}")
        try:
            with_values(table.lowered.spec, values)
        except SceneError as error:
            raise ValueError(f"vary reaches a scene that is not valid: {error}") from None
        if np.isnan(table.states({each: [value] for each, value in values.items()})).any():
            raise ValueError(f"vary makes a body that meets terrain more than {MOST_GROWTH:g} times as large")
