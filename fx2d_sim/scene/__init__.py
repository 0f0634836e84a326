"""Scene, Entity, joints, constraints and the mouse joint: views of one world."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["constraints", "motor"])[0]  # for the names in the API reference
