"""One loop for every method, so that all get the same budget rules, validation and checkpoints."""

import copy
import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NamedTuple, Self, cast

import numpy as np

from fx2d_gym.control.requirements import Given, assess, remembered, requirements_of
from fx2d_gym.control.screening import Screen, pressure_after, training_problem
from fx2d_gym.extras import require
from fx2d_gym.learners.ars import RandomSearch
from fx2d_gym.learners.cloning import BehaviourCloning, Demonstrations
from fx2d_gym.learners.divergence import FEWEST_SEEDS, Tally, check_losses
from fx2d_gym.learners.hyperparameters import Recipe
from fx2d_gym.learners.learner import Learner, Resumable
from fx2d_gym.learners.population import Population
from fx2d_gym.learners.ppo import ProximalPolicyOptimization
from fx2d_gym.learners.sac import SoftActorCritic
from fx2d_gym.learners.seeds import VALIDATION
from fx2d_gym.policies import Network, load_policy
from fx2d_gym.rollouts.checksums import checksum
from fx2d_gym.rollouts.code_checksums import code_checksum
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.checkpoints import CHECKPOINT_FILE, load_checkpoint, save_checkpoint, stored_run, take_over
from fx2d_gym.runs.folders import claim
from fx2d_gym.runs.recipes import changed, condition_names, load_recipe, training_options
from fx2d_gym.runs.run import OUTPUTS, Run, merit_of, saved_record
from fx2d_gym.runs.sizing import settings_for
from fx2d_gym.runs.warm_start import inherited
from fx2d_gym.task.named import unknown
from fx2d_gym.versioned_json import plain
from fx2d_sim.pickling import Form, picklable
from fx2d_sim.runtime.limits import at_most

AGENTS = ("ppo", "sac", "ars", "sb3-ppo", "sb3-sac", "bc")
CLONER = "bc"
TUNER = "cma"
CHECKPOINTS = 20
VALIDATION_EPISODES = 32
SECONDS_WORTH_SAVING = 1.0
"""A learner's state is written only if this much work would be lost without it."""
NEEDS = {"sb3-ppo": "stable_baselines3", "sb3-sac": "stable_baselines3", TUNER: "cma"}
MODULES = {"ppo": "population", TUNER: "cma_es", CLONER: "cloning"}
MODULES |= dict.fromkeys(("sb3-ppo", "sb3-sac"), "stable_baselines")
"""The learners that are not in a module of their own name."""

Watch = Callable[[Run], Any]
"""Called at each checkpoint. A true result stops the run."""


class Setting(NamedTuple):
    """What may change in the episodes that a run learns from."""

    ranges: Mapping[str, Any]
    stressed: bool


def _rename_sac_steps(form: Form) -> None:
    """In version 1, SAC's `n_steps` was the length of a round."""
    if form["method"] == "sac":
        hyper = form["hyper"]
        hyper["train_freq"], hyper["n_steps"] = hyper["n_steps"], min(hyper.pop("look_ahead"), hyper["n_steps"])


@picklable("fx2d_gym.Job", [_rename_sac_steps])
class Job:
    """Everything that decides a run's result. It pickles, so another process or machine can run it."""

    data: Demonstrations | None = None

    def __init__(
        self,
        problem: Problem,
        method: str,
        seed: int = 0,
        steps: int | None = None,
        seconds: float | None = None,
        hyper: Mapping[str, Any] | None = None,
        start: Network | None = None,
        requirements: Given = None,
        data: Demonstrations | None = None,
    ) -> None:
        if (method == CLONER) != (data is not None):
            raise ValueError(
                f"Only {CLONER} learns from a dataset. Clone it first, and start {method} from that run"
                if data
                else f"{CLONER} needs a dataset to clone, as the `data` of `train`"
            )
        if steps is not None and seconds is not None:
            raise ValueError("Give a budget in steps or in seconds, not both")
        for name, budget in {"steps": steps, "seconds": seconds}.items():
            if budget is not None and not 0 < budget < math.inf:
                raise ValueError(f"{name} must be positive and finite, not {budget}")
        if seed < 0:
            raise ValueError(f"seed must be 0 or more, not {seed}")
        if method in NEEDS:
            extra, purpose = ("compare", "Tuning") if method == TUNER else ("train", f"Training with {method}")
            require(extra, purpose, NEEDS[method])
        self.problem, self.method, self.seed, self.seconds, self.start = problem, method, seed, seconds, start
        recipe = load_recipe(problem)
        self.hyper = changed(section := getattr(recipe, method.replace("-", "_")), method, hyper := hyper or {})
        if "steps" in hyper and (steps or seconds):
            raise ValueError("Give a budget as `steps`, as `seconds` or in `hyper`, and only once")
        added = {} if method in (TUNER, CLONER) else training_options(recipe, problem)
        self.training = Problem(problem.task, problem.options | added) if added else problem
        replace(problem.interface, dt=None).check(self.training.interface, "The agent of this training.yaml")
        if method == "ppo":
            stated = {name: getattr(self.hyper, name) for name in (*section.model_fields_set, *hyper)}
            self.hyper = changed(self.hyper, method, settings_for(self.training, steps, seconds, stated))
        if start:
            asked = {name: getattr(self.hyper, name) for name in hyper}
            self.hyper = changed(self.hyper, method, inherited(start, method, asked, problem.observation_names))
        if absent := [name for name in getattr(self.hyper, "angles", ()) if name not in problem.observation_names]:
            raise unknown("observation", absent[0], problem.observation_names)
        self.steps = None if seconds else steps or self.hyper.steps
        self.settings = problem.settings() | {"method": method, "seed": seed, "steps": self.steps, "seconds": seconds}
        self.settings["method_checksum"] = method_checksum(method)
        self.settings["hyperparameters"] = plain(self.hyper.model_dump(exclude={"steps"}))
        if required := requirements_of(problem, requirements):
            self.settings["requirements"] = required
        if added:
            self.settings["training_options"] = plain(added)
        if start:
            self.settings["start_checksum"] = problem.checksum(start)
        if data:
            self.data, self.settings["data_checksum"] = data, checksum(data)
        if method == TUNER:
            baseline = problem.baseline()
            self.settings["bounds"] = {name: plain([gain.low, gain.high]) for name, gain in baseline.bounds.items()}
            self.settings["controller_checksum"] = problem.checksum(baseline)

    def _to_form(self) -> Form:
        return vars(self) | {"hyper": dict(self.hyper)}

    @classmethod
    def _from_form(cls, form: Form) -> Self:
        job, section = cls.__new__(cls), getattr(Recipe.model_construct(), form["method"].replace("-", "_"))
        vars(job).update(form, hyper=section.model_copy(update=form["hyper"]))
        return job

    @property
    def requirements(self) -> dict[str, float]:
        return cast(dict[str, float], self.settings.get("requirements", {}))

    def with_seed(self, seed: int) -> Self:
        other = copy.copy(self)
        other.seed, other.settings = seed, self.settings | {"seed": seed}
        return other

    def run(self, threads: int | None = None, watch: Watch = lambda run: None, checkpoint: Path | None = None) -> Run:
        """Spend the budget, going on from the file `checkpoint` if it exists. Setting up is not on the clock."""
        with ExitStack() as stack:
            setting = self._setting(stored_run(checkpoint) if checkpoint and checkpoint.exists() else {})
            learner = self._learner(threads, setting, np.random.default_rng(self.seed))
            stack.callback(lambda: learner.close())
            run, recent = Run(self.settings, learner.controller()), Tally()
            if checkpoint and isinstance(learner, Resumable) and checkpoint.exists():
                run, recent = load_checkpoint(checkpoint, learner)
            shape = 1, VALIDATION_EPISODES
            validation = Screen(self.problem, self.requirements, run.controller, shape, threads=threads)
            stack.callback(validation.close)
            began, cpu_began, saved = perf_counter() - run.seconds, process_time() - run.cpu_seconds, run.seconds
            subject = f"The {self.method} run on {self.problem.name}"
            while True:
                scored = run.curve and run.curve[-1]["steps"] == run.steps  # just before it was interrupted
                if (run.progress * CHECKPOINTS >= len(run.curve) and not scored) or run.finished:
                    if recent.seeds >= FEWEST_SEEDS:
                        recent.check(subject, "training")
                        recent = Tally()
                    self._validate(run, learner, validation, subject)
                    if run.finished:
                        self._assess(run, threads)
                    stopped = watch(run)
                    if (wanted := self._setting(run.record())) != setting and not run.finished:
                        learner = self._under(setting := wanted, learner, threads)
                    due = stopped or run.seconds >= saved + SECONDS_WORTH_SAVING
                    if checkpoint and isinstance(learner, Resumable) and due and not run.finished:
                        save_checkpoint(checkpoint, learner, run, recent)
                        saved = run.seconds
                    if stopped and not run.finished:
                        self._assess(run, threads)
                    if stopped or run.finished:
                        return run
                if self.requirements and hasattr(learner, "press"):
                    learner.press(pressure_after(self.requirements, run.curve))
                tally = learner.improve(run.progress)
                check_losses(getattr(learner, "log", {}), subject)
                run.steps, recent = run.steps + tally.steps, recent.plus(tally)
                run.episodes, run.diverged = run.episodes + tally.episodes, run.diverged + tally.diverged
                run.seconds, run.cpu_seconds = perf_counter() - began, process_time() - cpu_began
                spent = run.seconds / self.seconds if self.seconds else run.steps / (self.steps or 1)
                run.progress = min(spent, 1.0)

    def run_in(self, folder: Path, threads: int | None = None, watch: Watch = lambda run: None) -> Run:
        """As `run`, keeping the best controller so far in `folder`. A run that has finished there is not redone."""
        with claim(folder, self.settings, (*OUTPUTS, CHECKPOINT_FILE)):
            if not (run := self.finished_in(folder)):
                # An interrupted run has some work to do again, and leaves its best controller until it has caught up.
                kept = max(map(merit_of, saved_record(folder).get("curve", ())), default=-math.inf)

                def save(run: Run) -> Any:
                    if run.finished or merit_of(run.kept) >= kept:
                        run.save(folder)
                    return watch(run)

                run = self.run(threads, save, folder / CHECKPOINT_FILE)
            if run.finished:
                (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
            return run

    def finished_in(self, folder: Path) -> Run | None:
        if saved_record(folder).get("progress") != 1.0:
            return None
        if self.method == TUNER:
            return Run.load(folder, self.problem.baseline(folder))
        return Run.load(folder, load_policy(folder))

    def _validate(self, run: Run, learner: Learner, validation: Screen, subject: str) -> None:
        controller = learner.controller()
        best = max(map(merit_of, run.curve), default=-math.inf)
        result, figures, further = validation.validate(controller, VALIDATION, best)
        tally = Tally.of(result, VALIDATION_EPISODES)
        tally.check(subject, "validation")
        run.validation_steps += tally.steps + further
        run.episodes, run.diverged = run.episodes + tally.episodes, run.diverged + tally.diverged
        point = {"steps": run.steps, "seconds": run.seconds, "cpu_seconds": run.cpu_seconds}
        run.curve.append(point | figures | dict(sorted(getattr(learner, "log", {}).items())))
        if run.kept is run.curve[-1]:
            if isinstance(controller, Network):
                controller.interface = self.problem.interface
            controller.interface = remembered(controller.interface, self.problem, self.requirements)
            run.best, run.controller = figures["return"], controller

    def _assess(self, run: Run, threads: int | None) -> None:
        """A checkpoint shows only whether it has the margins, so those of the one that is kept are now measured."""
        with at_most(threads):
            run.note(assess(self.problem, run.controller, self.requirements, VALIDATION).findings)

    def _setting(self, record: Mapping[str, Any]) -> Setting:
        """SB3's learners cannot move to new worlds, so they are stressed from the start. Searches run the margins."""
        missed = self.method in ("ppo", "sac") and pressure_after(self.requirements, record.get("curve", ())).stress
        return Setting(record.get("ranges") or {}, missed or self.method.startswith("sb3"))

    def _under(self, setting: Setting, earlier: Learner, threads: int | None) -> Learner:
        """The same learner in new worlds, since a condition that was not there before needs a new trace."""
        if self.data or not isinstance(earlier, Resumable):
            raise ValueError(f"set_ranges works with ppo, sac and ars, and not with {self.method}")
        if absent := [name for name in setting.ranges if name not in condition_names(self.problem)]:
            raise unknown("condition or range called", absent[0], condition_names(self.problem))
        learner: Any = self._learner(threads, setting, earlier.rng)
        take_over(learner, earlier)
        earlier.close()
        return learner

    def _learner(self, threads: int | None, setting: Setting, rng: np.random.Generator) -> Learner:
        if self.data:
            return BehaviourCloning(self.data, self.hyper, rng, self.start)
        ranges, stressed = setting
        training = Problem(self.training.task, self.training.options | dict(ranges)) if ranges else self.training
        arguments = self.hyper, rng, threads
        if self.method == TUNER:
            from fx2d_gym.learners.cma_es import GainSearch

            return GainSearch(training, *arguments, self.requirements)
        if self.method == "ars":
            return RandomSearch(training, *arguments, self.start, self.requirements)
        problem = training_problem(training, self.requirements) if stressed else training
        if self.method in NEEDS:
            from fx2d_gym.learners.stable_baselines import StableBaselines

            return StableBaselines(problem, *arguments, self.start)
        kinds: dict[str, Any] = {"ppo": ProximalPolicyOptimization, "sac": SoftActorCritic}
        new = partial(kinds[self.method], problem, *arguments, self.start)
        return Population(new, size) if (size := getattr(self.hyper, "population", 1)) > 1 else new()


def method_checksum(method: str) -> str:
    """Of the learner's code, the loop around it, and any library that does its work. Defaults are in the settings."""
    within, without = ("learners.", "rollouts.collector"), ("learners.hyperparameters",)
    learner = code_checksum(f"learners.{MODULES.get(method, method)}", within=within, without=without)
    return checksum(
        [learner, code_checksum("runs.job", "control.screening"), method in NEEDS and version(NEEDS[method])]
    )


def agent_method(problem: Problem, algo: str | None) -> str:
    if algo is not None and algo not in AGENTS:
        raise ValueError(f"algo must be one of {', '.join(AGENTS)}, not {algo!r}")
    return algo or load_recipe(problem).algo
