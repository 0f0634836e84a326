"""Fast planar control environments. Importing this registers them with Gymnasium as Fx2D/<Name>-v0."""

import lazy_loader

from fx2d_gym.api.pickles import register_kinds
from fx2d_gym.api.registry import register_tasks

# The names are listed in __init__.pyi. Each is imported at its first use, so nobody waits for numba or torch in vain.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "sb3"]  # `import *` must work without Stable-Baselines3

register_tasks()
register_kinds()
