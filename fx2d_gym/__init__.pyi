from . import control
from . import sb3 as sb3
from .api.env import Env, restore
from .api.make import make, make_vec
from .api.state import State
from .api.vector_env import VectorEnv
from .comparison.plan import compare
from .control.analysis import analyze
from .control.linear import linearize
from .control.regulator import lqg, lqr
from .datasets.recording import record
from .derivatives.gradients import Gradient, gradient
from .exporting.export import export
from .fitting.result import Fit, load_fit
from .fitting.run import fit
from .planning.mpc import MPC
from .planning.result import PlanResult
from .planning.run import plan
from .policies.baseline import Baseline
from .policies.interface import Interface
from .policies.lookup import reference_baseline, reference_policy
from .policies.network import Network, load_policy
from .policies.policy import Policy, controller
from .policies.predictor import Predictor
from .policies.sb3_import import from_sb3, load_sb3
from .rollouts.animation import Animation, side_by_side
from .rollouts.results import RolloutResult
from .rollouts.runner import Rollout, rollout
from .runs.references import reference_scores
from .runs.single import train, tune
from .sweeps.result import SweepResult, load_sweep
from .sweeps.run import sweep
from .task.catalog import task_names
from .task.helpers import closeness, wrap
from .task.lookup import find_task
from .task.named import Named, Range, Value
from .task.starter import new_task
from .task.storage import Memory
from .task.task import Camera, Gain, Marker, Task, scene_task
from .task.world import World
from .viewing.animate import animate
from .viewing.interactive import live_widget, play

__version__: str
__all__ = [
    "MPC",
    "Animation",
    "Baseline",
    "Camera",
    "Env",
    "Fit",
    "Gain",
    "Gradient",
    "Interface",
    "Marker",
    "Memory",
    "Named",
    "Network",
    "PlanResult",
    "Policy",
    "Predictor",
    "Range",
    "Rollout",
    "RolloutResult",
    "State",
    "SweepResult",
    "Task",
    "Value",
    "VectorEnv",
    "World",
    "analyze",
    "animate",
    "closeness",
    "compare",
    "control",
    "controller",
    "export",
    "find_task",
    "fit",
    "from_sb3",
    "gradient",
    "linearize",
    "live_widget",
    "load_fit",
    "load_policy",
    "load_sb3",
    "load_sweep",
    "lqg",
    "lqr",
    "make",
    "make_vec",
    "new_task",
    "plan",
    "play",
    "record",
    "reference_baseline",
    "reference_policy",
    "reference_scores",
    "restore",
    "rollout",
    "scene_task",
    "side_by_side",
    "sweep",
    "task_names",
    "train",
    "tune",
    "wrap",
]
