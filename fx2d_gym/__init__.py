"""Fast planar control environments. Importing this registers them with Gymnasium as Fx2D/<Name>-v0."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fx2d_gym.registry import find_task as find_task
from fx2d_gym.registry import make as make
from fx2d_gym.registry import make_vec as make_vec
from fx2d_gym.registry import register_tasks
from fx2d_gym.registry import task_names as task_names

if TYPE_CHECKING:
    from fx2d_gym.rollouts.policy import Policy as Policy
    from fx2d_gym.task.named import Named as Named
    from fx2d_gym.task.named import Value as Value
    from fx2d_gym.task.storage import Memory as Memory
    from fx2d_gym.task.task import Range as Range
    from fx2d_gym.task.task import Task as Task
    from fx2d_gym.task.world import World as World

# Each is imported at its first use, so that nobody waits for torch or numba without needing it.
_EXPORTS = {
    "env": ("Env", "restore"),
    "vector": ("VectorEnv",),
    "state": ("State",),
    "task.task": ("Camera", "Gain", "Marker", "Range", "Task", "scene_task"),
    "task.named": ("Named", "Value"),
    "task.helpers": ("closeness", "wrap"),
    "task.storage": ("Memory",),
    "task.world": ("World",),
    "task.starter": ("new_task",),
    "rollouts.policy": ("Policy", "controller"),
    "rollouts.predictor": ("Predictor",),
    "rollouts.runner": ("Rollout", "rollout"),
    "rollouts.results": ("RolloutResult",),
    "policies": ("Network", "from_sb3", "load_policy", "load_sb3"),
    "control": ("MPC", "Baseline", "linearize", "lqr"),
    "training": ("train", "tune"),
    "training.references": ("reference_baseline", "reference_policy", "reference_scores"),
    "comparison": ("compare",),
    "viewing.animation": ("Animation", "side_by_side"),
    "viewing.filming": ("animate",),
    "viewing.interactive": ("live_widget", "play"),
}


def __getattr__(name: str) -> Any:
    if name == "sb3":
        return import_module("fx2d_gym.sb3")
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"fx2d_gym.{module}"), name)
    raise AttributeError(f"module 'fx2d_gym' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), "sb3", *(name for names in _EXPORTS.values() for name in names)]


register_tasks()
