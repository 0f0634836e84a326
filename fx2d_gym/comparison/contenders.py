"""Who takes part in a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_gym.control.requirements import Finding
from fx2d_gym.episode.options import given, plant_options
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.policy import Policy
from fx2d_gym.policies.sb3_import import import_or_wrap, is_sb3_model
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.references import reference_scores
from fx2d_gym.runs.run import Run, saved_record
from fx2d_sim.pickling import picklable

PID, UNTUNED, RESIDUAL, ZERO, PLANNER, BEST = "pid", "untuned", "residual", "zero", "mpc", "best"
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
    checked: Sequence[Finding] = ()
    """How an entry stands to the requirements."""
    made: dict[str, float] | None = None
    """The `steps` and `cpu_seconds` of the run that made an entry, if there is a record of it."""

    @property
    def findings(self) -> list[Sequence[Finding]]:
        """For each seed, how it stands to the requirements on the validation episodes."""
        return [run.findings for run in self.runs] or [self.checked]

    @property
    def planned(self) -> bool:
        """Whether it is a list of actions for the test episodes, and no controller."""
        return isinstance(self.controllers[0], np.ndarray)

    @property
    def acting(self) -> str:
        """A phrase that says what its actions command."""
        kind = self.problem.options.get("action_type", "targets")
        through = {"residual": "corrects the classical controller, and ", "gains": "sets the classical gains, and "}
        commands = ACTING[self.problem.mode] if self.problem.has_motors else "gives the task's own commands once a step"
        levels = f", each at one of {self.problem.interface.levels} levels" if kind == "discrete" else ""
        return through.get(kind, "") + commands + levels

    @property
    def typical(self) -> Any:
        """The controller of the median seed, ranked on validation episodes: the one to plot or animate."""
        ranked = np.argsort([run.best or 0.0 for run in self.runs] or [0.0])
        return self.controllers[ranked[(len(ranked) - 1) // 2]]

    def spent(self) -> dict[str, float]:
        """The mean cost of one seed, validation included."""
        costs = [(run.steps + run.validation_steps, run.seconds, run.cpu_seconds) for run in self.runs]
        return dict(zip(("steps", "seconds", "cpu_seconds"), np.mean(costs, 0).tolist(), strict=True)) if costs else {}


def entry(name: str, controller: Any, problem: Problem) -> Contender:
    """A user's own controller. It acts as the agent does, unless its interface says otherwise."""
    subject, stored, given_as = f"The entry {name!r}", isinstance(controller, str | PathLike), controller
    if isinstance(controller, Run):
        controller = controller.controller
    if is_sb3_model(controller):
        controller = import_or_wrap(controller)
    if not (stored or isinstance(controller, Policy) or callable(controller) or hasattr(controller, "predict")):
        raise ValueError(f"{subject} is not a controller: it cannot be called, and has no `predict`")
    own = stored or getattr(getattr(controller, "interface", None), "control_mode", None)
    shared = plant_options(problem.options) if own else problem.options
    controller, options, _ = find_controller(problem.task, controller, shared, subject=subject)
    # A setting may change the reward or the machine, which must be the same for every contender.
    for setting in plant_options(options).keys() - given(shared).keys():
        made, here = options.pop(setting), getattr(problem.task_class, setting, ())
        if not np.array_equal(made, here) and setting not in ("substeps", "fine_substeps"):
            raise ValueError(
                f"{subject} was made with {setting}={made!r}, and {problem.name} has {here!r}. All contenders share "
                f"one task, so give {setting} to the comparison"
            )
    if own or options.keys() - given(shared).keys():  # such as the levels of a discrete model
        problem = Problem(problem.task, options)
    record = _record_of(given_as, problem)
    cost = {key: record[key] for key in ("steps", "cpu_seconds") if record}
    about = f". Its run took {cost['steps']:,} steps." if cost else "; what it cost to make is not known."
    return Contender(name, f"Entered as it is{about}", problem, [controller], made=cost or None)


def _record_of(controller: Any, problem: Problem) -> dict[str, Any]:
    if isinstance(controller, Run):
        return controller.record()
    if not isinstance(controller, str | PathLike):
        return {}
    if controller in ("agent", PID):
        return dict(reference_scores(problem.task, problem.mode).get(str(controller), {}))
    return saved_record(Path(controller))
