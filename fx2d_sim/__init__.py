"""A 2D rigid-body engine: scenes, bodies, joints, constraints and motors."""

import lazy_loader

# The names are listed in __init__.pyi. An environment uses the engine without its handles, and does not wait for them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
