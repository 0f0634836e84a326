"""Who takes part in a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fx2d_gym.policies import Network
from fx2d_gym.policies.policy import Policy, check_fit
from fx2d_gym.policies.sb3_import import import_or_wrap, is_sb3_model
from fx2d_gym.rollouts.problem import ACTION_OPTIONS, Problem
from fx2d_gym.runs.run import Run
from fx2d_sim.pickling import picklable

PID, UNTUNED, RESIDUAL, ZERO, PLANNER = "pid", "untuned", "residual", "zero", "mpc"
ACTING = {
    "effort": "commands effort once a step",
    "velocity": "commands speeds to the joints' own PIDs, which run every substep",
    "position": "commands positions to the joints' own PIDs, which run every substep",
    "mixed": "commands each joint in its own control mode",
}


@picklable("fx2d_gym.Contender")
@dataclass
class Contender:
    """One row of the comparison: a controller for each seed, and the runs that made them, if any did."""

    name: str
    """Its name in tables and files."""
    description: str
    """A sentence or two for the report."""
    problem: Problem
    """The task, with the options under which this contender acts."""
    controllers: list[Any]
    """One for each seed, or a single one for a contender that was not trained here."""
    runs: list[Run] = field(default_factory=list)
    """The training or tuning run of each seed."""
    featured: bool = True
    """Whether it is filmed, and drawn in the responses and robustness curves."""

    @property
    def acting(self) -> str:
        """A phrase that says what its actions command."""
        kind = self.problem.options.get("action_type", "targets")
        through = {"residual": "corrects the classical controller, and ", "gains": "sets the classical gains, and "}
        commands = ACTING[self.problem.mode] if self.problem.has_motors else "gives the task's own commands once a step"
        return through.get(kind, "") + commands

    @property
    def typical(self) -> Any:
        """The controller of the median seed, ranked on validation episodes: the one to plot or animate."""
        ranked = np.argsort([run.best or 0.0 for run in self.runs] or [0.0])
        return self.controllers[ranked[(len(ranked) - 1) // 2]]

    def spent(self) -> dict[str, float]:
        """The mean cost of one seed, validation included."""
        costs = [(run.steps + run.validation_steps, run.seconds, run.cpu_seconds) for run in self.runs]
        return dict(zip(("steps", "seconds", "cpu_seconds"), np.mean(costs, 0).tolist(), strict=True)) if costs else {}


def plant_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that every contender shares, however it acts."""
    return {name: value for name, value in options.items() if name not in ACTION_OPTIONS}


def entry(name: str, controller: Any, problem: Problem) -> Contender:
    """A user's own controller. It acts as the agent does, unless it is a saved policy that says otherwise."""
    if is_sb3_model(controller):
        controller = import_or_wrap(controller)
    if not (isinstance(controller, Policy) or callable(controller) or hasattr(controller, "predict")):
        raise ValueError(f"The entry {name!r} is not a controller: it cannot be called, and has no `predict`")
    about = getattr(controller, "about", {})
    if "options" in about:
        problem = Problem(problem.task, plant_options(problem.options) | about["options"])
    check_fit(controller, problem, problem.name, f"The entry {name!r}")
    if isinstance(controller, Network) and controller.inputs != len(problem.observation_names):
        raise ValueError(
            f"The entry {name!r} takes {controller.inputs} observations, "
            f"but {problem.name} gives {len(problem.observation_names)}"
        )
    return Contender(name, "Entered as it is; what it cost to make is not known.", problem, [controller])
