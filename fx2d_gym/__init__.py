"""Fast planar control environments. Importing this registers them with Gymnasium as Fx2D/<Name>-v0."""

from importlib import import_module
from typing import Any

import lazy_loader

from fx2d_gym.api.pickles import HOMES, register_released_modules
from fx2d_gym.api.registry import register_tasks

__version__ = "0.9.0"

# The names are listed in __init__.pyi. Each is imported at its first use, so nobody waits for numba or torch in vain.
_load, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "sb3"]  # `import *` must work without Stable-Baselines3
_HOMES = HOMES  # read by fx2d_sim.pickling


def __getattr__(name: str) -> Any:
    if name in ("comparison", "configs", "envs", "fitting", "training"):  # the manual writes these
        return import_module(f"{__name__}.{name}")
    value = globals()[name] = _load(name)
    if callable(value) and getattr(value, "__name__", None) == name:
        value.__module__ = __name__  # so that a pickled notebook task, say, names its base `fx2d_gym.Task`
    return value


register_tasks()
register_released_modules()
