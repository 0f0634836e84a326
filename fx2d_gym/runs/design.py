"""`free`: a run that searches some of the scene's numbers together with the controller.

CMA-ES takes them as further gains. An agent learns on a range of designs, which closes in on those where it does best.
Source: Schaff et al., "Jointly learning to construct and control agents using deep reinforcement learning" (2019).
"""

import copy
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fx2d_gym.control.screening import Screen
from fx2d_gym.episode.vary import VARY
from fx2d_gym.learners.cma_es import GainSearch, GainSpace
from fx2d_gym.learners.seeds import training_seed
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.folders import claim
from fx2d_gym.runs.job import TUNER, VALIDATION_EPISODES, Job, Watch
from fx2d_gym.runs.run import FREE, OUTPUTS, Run, saved_record
from fx2d_gym.task.task import Gain
from fx2d_sim.parameters.editing import with_values
from fx2d_sim.parameters.listing import select
from fx2d_sim.spec.files import write_spec

SCENE_FILE = "scene.yaml"
DESIGNS, EPISODES, ELITE = 64, 2, 8
"""At each checkpoint an agent is tried on some designs, and the range is centred on the best few."""
CLOSING = (0.2, 0.8)
"""The shares of the budget between which that range closes."""


def _varied(problem: Problem, values: Mapping[str, Any]) -> Problem:
    return Problem(problem.task, problem.options | {VARY: {**(problem.options.get(VARY) or {}), **values}})


class DesignScreen(Screen):
    """A candidate's values that are no parameters of the policy are the scene's."""

    def _run(self, seeds: np.ndarray, **given: Any) -> Any:
        rows = dict(given.pop("per_world"))
        self._runner.batch.set_ranges({VARY: {name: rows.pop(name) for name in rows.keys() - self._policy.parameters}})
        return super()._run(seeds, per_world=rows, **given)


class DesignSearch(GainSearch):
    def __init__(self, free: Mapping[str, Gain], problem: Problem, *arguments: Any) -> None:
        super().__init__(problem, *arguments)
        *_, threads, required = arguments
        self.free, self.space = free, GainSpace({**self.baseline.bounds, **free})
        self.strategy, shape = self._begin(self.space.start), (self.hyper.population, self.episodes)
        self.screen.close()
        self.screen = DesignScreen(
            problem, required, self.baseline, shape, varying=[*self.baseline.bounds], threads=threads
        )

    def controller(self) -> Any:
        found = self._gains(self.strategy.mean)
        self.design = {name: float(found.pop(name)) for name in self.free}
        return self.baseline.with_gains(found)


class DesignJob(Job):
    """Each checkpoint is validated on its own design, which its point of the curve records."""

    def __init__(self, job: Job, free: Mapping[str, Any]) -> None:
        vars(self).update(vars(job))
        self._table, self.free = job.problem.episode().task_model.table, {}
        if not isinstance(free, Mapping):
            raise ValueError(f"free takes names with their bounds, such as {{'load.mass': (1, 5)}}, not {free!r:.60}")
        for name, ends in free.items():
            if np.shape(ends) != (2,) or np.asarray(ends).dtype.kind not in "fiu" or not ends[0] < ends[1]:
                raise ValueError(f"In free, {name} needs two numbers, a lower bound and a higher one, not {ends!r:.60}")
            for each in select(name, self._table.parameters.values()):
                if each.name in job.problem.episode().conditions.ranges:
                    raise ValueError(f"{each.name} cannot be both free and in vary")
                start = np.mean(ends) if np.isnan(each.value) else np.clip(each.value, *ends)
                self.free[each.name] = Gain(float(start), *map(float, ends))
        self._bounds = bounds = {name: (each.low, each.high) for name, each in self.free.items()}
        self.training, self.settings = _varied(job.training, bounds), job.settings | {"free": bounds}
        self._space = GainSpace(self.free)
        with TemporaryDirectory() as folder:
            for end in 0, 1:
                self._write({name: ends[end] for name, ends in bounds.items()}, path := Path(folder, f"{end}.yaml"))
                there = Problem(job.problem.task, job.problem.options | {"scene": path, "import_options": {}})
                if there.interface.action_ranges != job.problem.interface.action_ranges:
                    raise ValueError(
                        "These free numbers would change the range of an action, and so what the controller means. "
                        "Fix the ranges in the task's `actions`"
                    )

    def run(self, threads: int | None = None, watch: Watch = lambda run: None, checkpoint: Path | None = None) -> Run:
        """A design starts again after a kill, so it keeps no checkpoint."""
        self._centre, self._rng = self._space.start, np.random.default_rng([self.seed, 1])
        return super().run(threads, watch)

    def run_in(self, folder: Path, threads: int | None = None, watch: Watch = lambda run: None) -> Run:
        def write(run: Run) -> Run:
            """The scene of the controller that the folder holds."""
            self._write(Run(controller=run.controller, **saved_record(folder)).design, folder / SCENE_FILE)
            return run

        with claim(folder, self.settings, (*OUTPUTS, SCENE_FILE)):  # A scene that is there may be the user's own.
            pass
        return write(super().run_in(folder, threads, lambda run: watch(write(run))))

    def _write(self, design: Mapping[str, float], path: Path) -> None:
        values = {self._table.parameters[name]: value for name, value in design.items()}
        write_spec(with_values(self._table.lowered.spec, values), path)

    def _on(self, design: Mapping[str, float]) -> Job:
        job = copy.copy(self)
        job.problem = _varied(self.problem, design)
        return job

    def _learner(self, threads: int | None, *more: Any) -> Any:
        self._threads = threads
        if self.method != TUNER:
            return super()._learner(threads, *more)
        rng = np.random.default_rng(self.seed)
        return DesignSearch(self.free, self.training, self.hyper, rng, threads, self.requirements)

    def _validate(self, run: Run, learner: Any, validation: Screen, subject: str) -> None:
        controller = learner.controller()
        design = learner.design if self.method == TUNER else self._close_in(run, learner, controller)
        job, shape = self._on(design), (1, VALIDATION_EPISODES)
        with closing(Screen(job.problem, self.requirements, controller, shape, threads=self._threads)) as screen:
            Job._validate(job, run, learner, screen, subject)
        run.curve[-1] |= {FREE + name: value for name, value in design.items()}

    def _assess(self, run: Run, threads: int | None) -> None:
        Job._assess(self._on(run.design), run, threads)

    def _close_in(self, run: Run, learner: Any, controller: Any) -> dict[str, float]:
        """Move and narrow the range that an agent learns on, and return its best design so far."""
        half = np.interp(run.progress, CLOSING, (0.5, 0.0))

        def ends() -> Any:
            return np.clip(self._centre, half, 1 - half) + np.array([[-half], [half]])

        if half and run.steps:
            points = ends()[0] + 2 * half * self._rng.random((DESIGNS, len(self._centre)))
            problem = _varied(self.problem, self._bounds)
            shape, seeds = (DESIGNS, EPISODES), training_seed(self._rng) + np.arange(EPISODES)
            with closing(DesignScreen(problem, self.requirements, controller, shape, threads=self._threads)) as screen:
                result, merits = screen.rank(seeds, (), self._space.gains(points))
            run.validation_steps += int(result.lengths.sum())
            self._centre = points[np.argsort(merits)[-ELITE:]].mean(0)
        self._ranges = {name: tuple(each) for name, each in self._space.gains(ends()).items()}
        self._narrowed(learner)
        return {name: float(value) for name, value in self._space.gains(self._centre).items()}

    def _under(self, *arguments: Any) -> Any:
        return self._narrowed(super()._under(*arguments))

    def _narrowed(self, learner: Any) -> Any:
        for each in getattr(learner, "members", [learner]):
            worlds = each.screen._runner if self.method == "ars" else getattr(each, "collector", None) or each.worlds
            worlds.batch.set_ranges({VARY: self._ranges})
        return learner
