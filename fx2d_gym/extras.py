"""Optional dependencies: say what to install before any work starts."""

from importlib.util import find_spec

_COMPARE = ("cma", "jinja2", "joblib", "matplotlib", "scipy")
MODULES = {
    "compare": _COMPARE,
    "analyze": ("control", "jinja2", "matplotlib", "scipy", "slycot"),
    "fit": ("jinja2", "matplotlib", "pandas", "scipy", "threadpoolctl"),
    "train": (*_COMPARE, "stable_baselines3"),
    "data": ("minari", "h5py"),
    "export": ("onnx",),
    "ray": ("ray",),
    "tensorboard": ("tensorboard",),
}


class MissingExtraError(ImportError):
    """A feature needs packages that the base install leaves out."""


def require(extra: str, purpose: str, *modules: str) -> None:
    """Raise unless `modules` (by default, all that the extra brings) can be imported."""
    missing = [module for module in modules or MODULES[extra] if find_spec(module) is None]
    if missing:
        raise MissingExtraError(f'{purpose} needs {", ".join(missing)}. Install it: pip install "fx2d-gym[{extra}]"')
