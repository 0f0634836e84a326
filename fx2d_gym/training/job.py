"""One loop for every method, so that all get the same budget rules, validation and checkpoints."""

import copy
import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, Self

import numpy as np

from fx2d_gym.control import Baseline
from fx2d_gym.extras import require
from fx2d_gym.policies import Network, load_policy
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import Rollout
from fx2d_gym.training.ars import RandomSearch
from fx2d_gym.training.divergence import FEWEST_SEEDS, Tally
from fx2d_gym.training.folders import claim
from fx2d_gym.training.learners import Learner
from fx2d_gym.training.recipes import load_recipe
from fx2d_gym.training.run import OUTPUTS, Run, saved_record
from fx2d_gym.training.seeds import VALIDATION
from fx2d_gym.versioned_json import plain

AGENTS = ("ppo", "sac", "ars")
TUNER = "cma"
CHECKPOINTS = 20
VALIDATION_EPISODES = 32
NEEDS = {"ppo": "stable_baselines3", "sac": "stable_baselines3", "ars": "numpy", TUNER: "cma"}


class Job:
    """Everything that decides a run's result. It pickles, so another process or machine can run it."""

    def __init__(
        self, problem: Problem, method: str, seed: int = 0, steps: int | None = None, seconds: float | None = None
    ) -> None:
        if steps is not None and seconds is not None:
            raise ValueError("Give a budget in steps or in seconds, not both")
        for name, budget in {"steps": steps, "seconds": seconds}.items():
            if budget is not None and not 0 < budget < math.inf:
                raise ValueError(f"{name} must be positive and finite, not {budget}")
        if seed < 0:
            raise ValueError(f"seed must be 0 or more, not {seed}")
        require("train", "Tuning" if method == TUNER else f"Training with {method}", NEEDS[method])
        self.problem, self.method, self.seed, self.seconds = problem, method, seed, seconds
        self.hyper = getattr(load_recipe(problem), method)
        self.steps = None if seconds else steps or self.hyper.steps
        self.settings = problem.settings() | {"method": method, "seed": seed, "steps": self.steps, "seconds": seconds}
        self.settings["hyperparameters"] = plain(self.hyper.model_dump(exclude={"steps"}))
        if method == TUNER:
            baseline = Baseline(problem.task, **problem.options)
            self.settings["bounds"] = {name: plain([gain.low, gain.high]) for name, gain in baseline.bounds.items()}
            self.settings["controller_checksum"] = problem.checksum(baseline)

    def with_seed(self, seed: int) -> Self:
        other = copy.copy(self)
        other.seed, other.settings = seed, self.settings | {"seed": seed}
        return other

    def run(self, threads: int | None = None, watch: Callable[[Run], None] = lambda run: None) -> Run:
        """Spend the budget, calling `watch` at each checkpoint. Setting up and compiling are not on the clock."""
        with ExitStack() as stack:
            learner = stack.enter_context(closing(self._learner(threads)))
            run = Run(self.settings, learner.controller())
            validation = Rollout(
                self.problem.task, run.controller, episodes=VALIDATION_EPISODES, threads=threads, **self.problem.options
            )
            stack.callback(validation.close)
            began, cpu_began = perf_counter(), process_time()
            recent, subject = Tally(), f"The {self.method} run on {self.problem.name}"
            while True:
                if run.progress * CHECKPOINTS >= len(run.curve):
                    if recent.seeds >= FEWEST_SEEDS:
                        recent.check(subject, "training")
                        recent = Tally()
                    self._validate(run, learner.controller(), validation, subject)
                    watch(run)
                if run.finished:
                    return run
                tally = learner.improve(run.progress)
                run.steps, recent = run.steps + tally.steps, recent.plus(tally)
                run.episodes, run.diverged = run.episodes + tally.episodes, run.diverged + tally.diverged
                run.seconds, run.cpu_seconds = perf_counter() - began, process_time() - cpu_began
                spent = run.seconds / self.seconds if self.seconds else run.steps / (self.steps or 1)
                run.progress = min(spent, 1.0)

    def run_in(self, folder: Path, threads: int | None = None, watch: Callable[[Run], None] = lambda run: None) -> Run:
        """As `run`, keeping the best controller so far in `folder`. A run that has finished there is not redone."""
        with claim(folder, self.settings, OUTPUTS):
            if done := self.finished_in(folder):
                return done
            # An interrupted run starts again, and leaves its best controller in place until it has caught up.
            kept = saved_record(folder).get("best", -math.inf)

            def checkpoint(run: Run) -> None:
                if run.finished or run.best >= kept:
                    run.save(folder)
                watch(run)

            return self.run(threads, checkpoint)

    def finished_in(self, folder: Path) -> Run | None:
        if saved_record(folder).get("progress") != 1.0:
            return None
        if self.method == TUNER:
            return Run.load(folder, Baseline(self.problem.task, folder, **self.problem.options))
        return Run.load(folder, load_policy(folder))

    def _validate(self, run: Run, controller: Any, validation: Rollout, subject: str) -> None:
        result = validation.run(seed=VALIDATION, parameters=controller.parameters)
        score, tally = float(result.returns.mean()), Tally.of(result, VALIDATION_EPISODES)
        tally.check(subject, "validation")
        run.validation_steps += tally.steps
        run.episodes, run.diverged = run.episodes + tally.episodes, run.diverged + tally.diverged
        run.curve.append({"steps": run.steps, "seconds": run.seconds, "cpu_seconds": run.cpu_seconds, "return": score})
        if run.best is None or score > run.best:
            if isinstance(controller, Network):
                controller.about = self.problem.about_policy()
            run.best, run.controller = score, controller

    def _learner(self, threads: int | None) -> Learner:
        arguments = self.problem, self.hyper, np.random.default_rng(self.seed), threads
        if self.method == TUNER:
            from fx2d_gym.training.cma_es import GainSearch

            return GainSearch(*arguments)
        if self.method == "ars":
            return RandomSearch(*arguments)
        from fx2d_gym.training.deep import DeepLearner

        return DeepLearner(*arguments)


def agent_method(problem: Problem, algo: str | None) -> str:
    if algo is not None and algo not in AGENTS:
        raise ValueError(f"algo must be one of {', '.join(AGENTS)}, not {algo!r}")
    return algo or load_recipe(problem).algo
