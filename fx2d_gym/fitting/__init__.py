"""System identification: a scene's parameters from the logs of a real machine."""

import lazy_loader

__getattr__ = lazy_loader.attach(__name__, ["result"])[0]  # for the names in the API reference
