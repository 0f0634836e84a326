"""The migration of pickles of format 1, which have no version and name modules that have since moved.

`import fx2d_gym` runs this, so it imports nothing of the engine.
"""

import sys
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

FORMAT_VERSION = 2
_MOVED = {
    "fx2d_gym.env": ("fx2d_gym.api.env", "Env"),
    "fx2d_gym.vector": ("fx2d_gym.api.vector_env", "VectorEnv"),
    "fx2d_gym.state": ("fx2d_gym.api.state", "State"),
    "fx2d_gym.registry": ("fx2d_gym.task.lookup", "TaskReference", "find_task"),
    "fx2d_gym.tasks": ("fx2d_gym.task",),
    "fx2d_gym.tasks.task": ("fx2d_gym.task.task", "Task", "Gain", "Marker", "scene_task"),
    "fx2d_gym.tasks.helpers": ("fx2d_gym.task.helpers", "closeness", "wrap"),
    "fx2d_gym.tasks.named": ("fx2d_gym.task.named", "Named"),
    "fx2d_gym.tasks.storage": ("fx2d_gym.task.storage", "Memory"),
    "fx2d_gym.tasks.world": ("fx2d_gym.task.world", "World"),
    "fx2d_gym.rollouts.policy": ("fx2d_gym.policies.policy", "Policy"),
    "fx2d_sim.description.parts": ("fx2d_sim.spec.parts", "ControlMode"),
}
"""Each old module's new one, and the names in it that a pickle can hold. cloudpickle stores a task's hooks too."""


def register_moved_modules() -> None:
    """pickle looks a name up in `sys.modules`, and offers a library no other hook."""
    for old, (new, *names) in _MOVED.items():
        sys.modules[old] = ModuleType(old)
        vars(sys.modules[old])["__getattr__"] = partial(_moved, new, names)


def _moved(module: str, names: Collection[str], name: str) -> Any:
    if name not in names:
        raise AttributeError(f"{name!r} is not here: this module is now {module}")
    return getattr(import_module(module), name)


def upgraded(pickled: tuple[Any, ...], modes_of: Callable[..., set[str]]) -> tuple[Any, ...]:
    """An environment's arguments, attributes, state and whether it has started, from a pickle of any format."""
    if isinstance(version := pickled[0], int):
        if version > FORMAT_VERSION:
            raise ValueError(f"This environment was pickled in format {version}, which needs a newer fx2d-gym")
        return pickled[1:]
    arguments, attributes, state, started = pickled
    arguments, action_type = dict(arguments), arguments.get("action_type", "targets")
    if action_type != "targets" and arguments.get("controller_gains") is None:
        arguments["controller_gains"] = {}  # The default was the initial gains, not the tuned ones.
    # These two were ignored where they are now refused.
    if action_type != "residual":
        arguments.pop("residual_scale", None)
    if arguments.get("gains") is not None:
        modes = modes_of(arguments["task"], action_type=action_type, control_mode=arguments.get("control_mode"))
        if modes <= {"effort"}:
            del arguments["gains"]
            kept = [
                i for i, name in enumerate(state.names) if name.split("[")[0] not in ("ranges.gains", "drawn.gains")
            ]
            state = replace(state, names=tuple(state.names[i] for i in kept), values=state.values[..., kept])
    return arguments, attributes, state, started
