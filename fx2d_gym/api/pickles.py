"""Where each pickled kind lives, and how the pickles of 0.1 and 0.2, which name modules, still open.

`import fx2d_gym` runs this, so it imports nothing of the engine.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

FORMAT_VERSION = 3
"""Of an environment's pickled state."""

HOMES = {
    "fx2d_gym.TaskReference": "fx2d_gym.task.lookup",
    "fx2d_gym.TaskAddress": "fx2d_gym.task.lookup",
    "fx2d_gym.sb3.VecEnv": "fx2d_gym.api.sb3",
    "fx2d_gym.TaskController": "fx2d_gym.policies.policy",
    "fx2d_gym.DelayRegulator": "fx2d_gym.control.regulator",
    "fx2d_gym.KalmanRegulator": "fx2d_gym.control.regulator",
    "fx2d_gym.Tracker": "fx2d_gym.planning.tracking",
    "fx2d_gym.NormalizedModel": "fx2d_gym.policies.sb3_import",
    "fx2d_gym.Unstored": "fx2d_gym.policies.interface",
    "fx2d_gym.released_baseline": "fx2d_gym.policies.baseline",
    "fx2d_gym.controller_action": "fx2d_gym.episode.actuation",
    "fx2d_gym.Discarded": __name__,
    "fx2d_gym.Problem": "fx2d_gym.rollouts.problem",
    "fx2d_gym.Loop": "fx2d_gym.control",
    "fx2d_gym.Finding": "fx2d_gym.control.requirements",
    "fx2d_gym.Margins": "fx2d_gym.control",
    "fx2d_gym.Linearization": "fx2d_gym.control",
    "fx2d_gym.Demonstrations": "fx2d_gym.learners.cloning",
    "fx2d_gym.Job": "fx2d_gym.runs.job",
    "fx2d_gym.Run": "fx2d_gym.runs.run",
    "fx2d_gym.fitting.Estimate": "fx2d_gym.fitting.result",
    "fx2d_gym.fitting.Error": "fx2d_gym.fitting.result",
    "fx2d_gym.comparison.Budget": "fx2d_gym.comparison.measurements",
    "fx2d_gym.comparison.Rematch": "fx2d_gym.comparison.measurements",
    "fx2d_gym.Comparison": "fx2d_gym.comparison.result",
    "fx2d_gym.Contender": "fx2d_gym.comparison.contenders",
    "fx2d_gym.comparison.Sweep": "fx2d_gym.comparison.robustness",
    "fx2d_gym.comparison.Estimate": "fx2d_gym.comparison.statistics",
    "fx2d_gym.comparison.Contest": "fx2d_gym.comparison.statistics",
}
"""Each kind that is not a public name. When its class moves, change its entry."""

_PARTS = "Blueprint BodyPart BodyKind ShapePart ShapeKind JointPart AxisPart FrameKind"
RELEASED = {
    # 0.1
    "fx2d_gym.env": "Env",
    "fx2d_gym.vector": "VectorEnv",
    "fx2d_gym.state": "State",
    "fx2d_gym.registry": "TaskReference find_task",
    "fx2d_gym.tasks.task": "Task Gain Marker scene_task",
    "fx2d_gym.tasks.helpers": "closeness wrap",
    "fx2d_gym.tasks.named": "Named",
    "fx2d_gym.tasks.storage": "Memory",
    "fx2d_gym.tasks.world": "World",
    "fx2d_gym.problem": "Problem",
    "fx2d_gym.rollouts.policy": "Policy",
    "fx2d_gym.tasks.actuation": "controller_action",
    "fx2d_gym.control.baseline": "Baseline _rebuilt=released_baseline _Law=Discarded",
    "fx2d_sim.description.parts": " ".join(["ControlMode", *(f"{name}=Discarded" for name in _PARTS.split())]),
    # 0.2
    "fx2d_gym.task.actuation": "controller_action",
    "fx2d_gym.training.run": "Run",
}
"""The modules that released pickles and docs name, with the kinds in each. "Old=New" gives another of fx2d_gym.

It is frozen: it says nothing of where a class lives now, and later pickles name no module.
"""


class Discarded:
    """Takes the place of a part of an old pickle that its owner makes again."""

    def __init__(self, *arguments: Any) -> None: ...

    def __setstate__(self, state: Any) -> None: ...


class _ReleasedModules(MetaPathFinder, Loader):
    """Stands in for a module of `RELEASED` that no longer exists. pickle offers a library no hook but the import."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        known = any(f"{old}.".startswith(f"{name}.") for old in RELEASED)
        return ModuleSpec(name, self, is_package=True) if known else None

    def exec_module(self, module: ModuleType) -> None:
        package = module.__name__.partition(".")[0]
        entries = (entry.partition("=") for entry in RELEASED.get(module.__name__, "").split())
        kinds = {old: f"fx2d_gym.{new}" if new else f"{package}.{old}" for old, _, new in entries}

        def attribute(name: str) -> Any:
            if name in kinds:
                from fx2d_sim.pickling import find

                return find(kinds[name])
            if f"{module.__name__}.{name}" in RELEASED:
                return import_module(f"{module.__name__}.{name}")
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = attribute


def register_released_modules() -> None:
    sys.meta_path.append(_ReleasedModules())


def upgraded(pickled: Any, modes_of: Callable[..., set[str]]) -> dict[str, Any]:
    """An environment's arguments, attributes, state and whether it has started, from a pickle of any format."""
    if isinstance(pickled, tuple):  # formats 1 and 2, of which only the second starts with its version
        parts = pickled[1:] if pickled[0] == 2 else _from_format_1(pickled, modes_of)
        return dict(zip(("arguments", "attributes", "state", "started"), parts, strict=True))
    if pickled["version"] > FORMAT_VERSION:
        raise ValueError(f"This environment was pickled in format {pickled['version']}, which needs a newer fx2d-gym")
    return dict(pickled)


def _from_format_1(pickled: tuple[Any, ...], modes_of: Callable[..., set[str]]) -> tuple[Any, ...]:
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
