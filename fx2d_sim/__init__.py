"""A 2D rigid-body engine: scenes, bodies, joints, constraints and motors."""

from importlib import import_module
from typing import Any

import lazy_loader

# The names are listed in __init__.pyi. An environment uses the engine without its handles, and does not wait for them.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return import_module(f"{__name__}.scene") if name == "scene" else _load(name)
