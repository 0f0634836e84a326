"""A 2D rigid-body engine: scenes, bodies, joints, constraints and motors."""

import sys
from importlib import import_module
from typing import Any

import lazy_loader

# The names are listed in __init__.pyi. An environment uses the engine without its handles, and does not wait for them.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return import_module(f"{__name__}.scene") if name == "scene" else _load(name)


class _FirstRelease:
    """Explains a Scene pickle of 0.1. pickle offers a library no hook but the import."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "fx2d_sim.handles":
            advice = "A Scene that 0.1 pickled does not open: load it with 0.1, and use scene.save"
            raise ModuleNotFoundError(f"No module named {name!r}. {advice}", name=name)


sys.meta_path.append(_FirstRelease())
