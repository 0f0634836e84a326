"""Classical control: blocks for a task's `control`, its baseline as a policy, linear models, margins and LQG."""

from importlib import import_module
from typing import Any

from fx2d_gym.control.analysis import Loop, analyze
from fx2d_gym.control.blocks import kalman, low_pass, oscillator, pid, servo, two_link_angles
from fx2d_gym.control.linear import Linearization, linearize
from fx2d_gym.control.loop_margins import Margins, margins
from fx2d_gym.control.regulator import lqg, lqr, lqr_gain
from fx2d_gym.derivatives.rest import NoRestPoint
from fx2d_gym.policies.baseline import Baseline

__all__ = [
    "Baseline",
    "Linearization",
    "Loop",
    "Margins",
    "NoRestPoint",
    "analyze",
    "kalman",
    "linearize",
    "low_pass",
    "lqg",
    "lqr",
    "lqr_gain",
    "margins",
    "oscillator",
    "pid",
    "servo",
    "two_link_angles",
]

for _name in __all__:  # A pickled notebook task then names its blocks as its author did.
    if not isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__


def __getattr__(name: str) -> Any:
    """The manual has named `fx2d_gym.control.MPC`, which lives with the planners."""
    if name == "MPC":
        return import_module("fx2d_gym").MPC
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
