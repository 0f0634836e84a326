"""A comparison from start to end: check everything, run the jobs, score the contenders, write the files."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fx2d_gym.comparison import robustness as curves
from fx2d_gym.comparison.budget import judge_budget
from fx2d_gym.comparison.contenders import BEST, PID, PLANNER, RESIDUAL, UNTUNED, ZERO, Contender, entry
from fx2d_gym.comparison.realism import HISTORY, realistic_options
from fx2d_gym.comparison.result import OUTPUTS, Comparison
from fx2d_gym.comparison.scoring import play, score
from fx2d_gym.comparison.statistics import MARGIN
from fx2d_gym.control import margins
from fx2d_gym.control.requirements import Given, assess
from fx2d_gym.episode.actuation import THROUGH
from fx2d_gym.episode.options import plant_options
from fx2d_gym.extras import require
from fx2d_gym.learners.seeds import TEST, VALIDATION
from fx2d_gym.planning.mpc import plan_episodes
from fx2d_gym.planning.result import CAVEAT
from fx2d_gym.planning.run import plan as plan_for
from fx2d_gym.policies.baseline import controller_modes
from fx2d_gym.rollouts.measuring import tracked_names
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.runs.folders import claim
from fx2d_gym.runs.job import TUNER, Job, agent_method
from fx2d_gym.runs.many import run_many
from fx2d_gym.runs.progress import progress_bars
from fx2d_gym.runs.recipes import load_recipe
from fx2d_gym.runs.run import Run
from fx2d_gym.task.lookup import find_task
from fx2d_gym.task.named import unknown
from fx2d_gym.versioned_json import plain
from fx2d_sim.runtime.limits import at_most

MOST_SEEDS, MOST_EPISODES = 100, 10_000
AGENT_DESCRIPTIONS = {
    "ppo": "PPO, trained from scratch and scored with deterministic actions.",
    "sac": "SAC, trained from scratch and scored with deterministic actions.",
    "sb3-ppo": "Stable-Baselines3's PPO, trained from scratch and scored with deterministic actions.",
    "sb3-sac": "Stable-Baselines3's SAC, trained from scratch and scored with deterministic actions.",
    "ars": "A linear policy, found from scratch by augmented random search.",
}


class Plan:
    """What `compare` will do. Making one checks every argument, and touches no file.

    `steps` or `seconds` gives both sides that same budget for each seed; otherwise each has the task's default.
    `hyper` changes the agent's hyper-parameters, as in `train`.
    `requirements` changes the task's requirements, as in `train`, for every side. Entries are only checked.
    `pid_mode` and `agent_mode` let the sides act in different control modes. `entries` names further controllers:
    runs or their folders, policies, SB3 models, objects with `predict`, or functions from a batch of
    observations to actions.
    `residual` adds an agent that corrects the tuned PID, and `mpc` adds MPC on the true model.
    `best` adds the best plan that is found for each test episode, and the share of the way to it that each side gets.
    `realistic` gives every side delay, noise and uncertain masses, and the agent a `history`.
    `margin` is the difference that counts as none, as a share of the better side's lead over doing nothing.
    `robustness` measures the robustness curves, and the gain and delay margins. `options` go to the environment.
    """

    def __init__(
        self,
        task: Any,
        algo: str | None = None,
        *,
        seeds: int = 10,
        seed: int = 0,
        episodes: int = 256,
        steps: int | None = None,
        seconds: float | None = None,
        hyper: Mapping[str, Any] | None = None,
        requirements: Given = None,
        pid_mode: str | None = None,
        agent_mode: str | None = None,
        entries: Mapping[str, Any] | None = None,
        residual: bool = False,
        mpc: bool = False,
        best: bool = False,
        realistic: bool = False,
        margin: float = MARGIN,
        robustness: bool = True,
        **options: Any,
    ) -> None:
        require("compare", "Comparing controllers")
        check_counts(seeds, episodes)
        if not 0 <= margin < 1:
            raise ValueError(f"margin is a share of the lead over doing nothing, from 0 to below 1, not {margin}")
        scale = options.pop("residual_scale", None) if residual else None
        shared = options.get("control_mode", controller_modes(find_task(task))[0])
        plant = plant_options(options)
        if (pid_mode or shared) == "effort":  # The `gains` condition varies the joints' PIDs, which then do not run.
            plant.pop("gains", None)
        self.classical = Problem(task, plant | {"control_mode": pid_mode or shared})
        if realistic:
            added = realistic_options(self.classical) | {name: each for name, each in plant.items() if each is not None}
            options, self.classical = options | added, Problem(task, self.classical.options | added)
        self.learned = entered = Problem(task, options | {"control_mode": agent_mode or shared})
        if realistic and options.get("history") is None and not options.get("memory"):
            self.learned = Problem(task, entered.options | {"history": HISTORY})
        self.algo, self.episodes, self.best = agent_method(self.learned, algo), episodes, best
        self.mpc: dict[Any, int] | None = load_recipe(self.classical).mpc if mpc else None
        self.margin, self.robustness, self.facts = float(margin), robustness, _facts(self.classical)
        reserved = {PID, ZERO, PLANNER, self.algo, *[RESIDUAL] * residual, *[BEST] * best}
        if taken := [name for name in entries or () if name in reserved or not name.strip()]:
            raise ValueError(f"An entry cannot be called {taken[0]!r}: choose another name")
        self.entries = [entry(name, controller, entered) for name, controller in (entries or {}).items()]
        self.conditions = curves.levels_of(self.learned) if robustness else {}
        self._training = steps, seconds, hyper, None, requirements
        # The longer jobs go first, so that no core waits at the end.
        first = {
            self.algo: Job(self.learned, self.algo, seed, *self._training),
            PID: Job(self.classical, TUNER, seed, steps, seconds, requirements=requirements),
        }
        corrects_pid = bool(
            options.get("action_type") in THROUGH
            and options.get("controller_gains") is None
            and self.classical.task_class.gains
            and self.classical.options["control_mode"] == self.learned.options["control_mode"]
        )
        self.correcting = {self.algo} if corrects_pid else set()
        """The sides that act through the controller that this comparison tunes, and so must wait for it."""
        if residual:
            first[RESIDUAL] = Job(self._residual_problem(scale), self.algo, seed, *self._training)
            self.correcting.add(RESIDUAL)
        self.sides = {name: [job.with_seed(seed + i) for i in range(seeds)] for name, job in first.items()}
        self.settings = {
            "task": self.learned.name,
            "algo": self.algo,
            "seeds": seeds,
            "episodes": episodes,
            "mpc": self.mpc,
            **{name: job.settings for name, job in first.items()},
            "corrects_pid": corrects_pid or None,
            "entries": {each.name: each.problem.checksum(each.typical) for each in self.entries},
            "robustness": plain(self.conditions),
        }
        """All that decides the result. An output folder with other settings is refused."""

    def jobs(self, folder: Path, runs: Mapping[Path, Run]) -> dict[Path, Job]:
        """The jobs that can start once `runs` have finished, by the folder that each will write under `folder`."""
        sides = {name: jobs for name, jobs in self.sides.items() if name not in self.correcting}
        if all(_run_folder(folder, PID, job) in runs for job in sides[PID]):
            for name in self.correcting:
                first = Job(self._problem(folder, runs, name), self.algo, self.sides[name][0].seed, *self._training)
                sides[name] = [first.with_seed(job.seed) for job in self.sides[name]]
        return {_run_folder(folder, name, job): job for name, jobs in sides.items() for job in jobs}

    def score(self, folder: Path, runs: Mapping[Path, Run], progress: bool = False) -> Comparison:
        """Score the finished `runs` of `jobs`."""
        with progress_bars(progress) as bars:
            bar = bars.add_task(f"{self.learned.name} scoring", total=None, best="")
            contenders = self._contenders(folder, runs)
            bars.update(bar, total=len(contenders) + len(self.conditions))
            scores, sweeps, limits = {}, {}, {}
            for each in contenders:
                scores[each.name] = score(each, self.episodes)
                if self.robustness and each.name != ZERO and not each.planned:
                    limits[each.name] = margins(each.problem.task, each.typical, seed=TEST, **each.problem.options)
                bars.advance(bar)
            for condition, levels in self.conditions.items():
                if (sweep := curves.sweep(contenders, condition, levels)).matters:
                    sweeps[condition] = sweep
                bars.advance(bar)
        named = {each.name: each for each in contenders}
        task = self.learned.name
        result = Comparison(task, self.algo, self.settings, named, scores, sweeps, limits, self.margin, **self.facts)
        result.test_seed, result.budget = TEST, judge_budget(result)
        return result

    def _residual_problem(self, scale: float | None) -> Problem:
        if not self.classical.task_class.gains:
            raise ValueError(f"A residual agent corrects the task's `control`, and {self.classical.name} has none")
        if self.learned.options.get("action_type") in THROUGH:
            raise ValueError("A residual agent has an action_type of its own: leave out that option, or `residual`")
        acting = {"action_type": "residual", "residual_scale": scale}
        acting |= {name: self.learned.options.get(name) for name in ("history", "memory")}
        given = {name: value for name, value in acting.items() if value is not None}
        return Problem(self.classical.task, self.classical.options | given)

    def _side(self, folder: Path, runs: Mapping[Path, Run], name: str, about: str = "") -> Contender:
        own = [runs[_run_folder(folder, name, job)] for job in self.sides[name]]
        return Contender(name, about, self._problem(folder, runs, name), [run.controller for run in own], own)

    def _problem(self, folder: Path, runs: Mapping[Path, Run], name: str) -> Problem:
        problem = self.sides[name][0].problem
        if name not in self.correcting:
            return problem
        return Problem(problem.task, problem.options | {"controller_gains": self._side(folder, runs, PID).typical})

    def _contenders(self, folder: Path, runs: Mapping[Path, Run]) -> list[Contender]:
        pid = self._side(folder, runs, PID)
        pid.description = f"{pid.typical.description} CMA-ES tunes its gains, starting from the task's own guess."
        contenders = [pid]
        for name in (name for name in self.sides if name != PID):
            about = AGENT_DESCRIPTIONS[self.algo]
            if (history := self.learned.options.get("history") or 1) > 1:
                about += f" It sees the last {history} observations, and the actions between them."
            if memory := self.learned.options.get("memory"):
                about += f" It sees the last {memory:g} s through a bank of filters."
            if name in self.correcting:
                about += f" Its controller has the gains of {PID}'s median seed, whose tuning is not in its cost."
            contenders.append(self._side(folder, runs, name, about))
        for each in self.entries:
            each.checked = assess(each.problem, each.typical, self.sides[PID][0].requirements, VALIDATION).findings
        contenders += self.entries
        if self.mpc is not None:
            actions = plan_episodes(self.classical.task, self.episodes, TEST, self.mpc, **self.classical.options)
            about = "MPC. A yardstick and not a rival: it knows the true model, the state and future chance."
            contenders.append(Contender(PLANNER, about, self.classical, [actions]))
        if self.classical.task_class.gains and all(each.name != UNTUNED for each in self.entries):
            guess = self.classical.baseline()
            about = f"The same controller as {PID}, with the gains that the task's author wrote down."
            contenders.append(Contender(UNTUNED, about, self.classical, [guess], featured=False))
        if self.best:
            contenders.append(self._best(contenders))
        return [*contenders, Contender(ZERO, "Doing nothing: every action is zero.", self.classical, [None])]

    def _best(self, contenders: list[Contender]) -> Contender:
        """It starts from each side whose actions mean the same as its own: the median seed, and each episode's best."""
        problem, episodes, guesses = self.classical, np.arange(self.episodes), list[Any]()
        for side in contenders:
            if side.acting != contenders[0].acting:
                continue
            top, actions = (
                np.full(len(episodes), -np.inf),
                np.zeros((len(episodes), problem.limit, len(problem.action_names))),
            )
            for result in play(side, episodes, record="action"):
                better = result.returns > top
                top[better], actions[better] = result.returns[better], result.trajectories["action"][better]
            guesses += [actions, side.typical] if side.runs else [actions]
        found = plan_for(problem.task, self.episodes, seed=TEST, guesses=guesses, **problem.options)
        return Contender(
            BEST, f"A yardstick and not a rival: a plan for each episode. {CAVEAT}", problem, [found.actions]
        )


def check_counts(seeds: int, episodes: int) -> None:
    if not 1 <= seeds <= MOST_SEEDS:
        raise ValueError(f"seeds must be from 1 to {MOST_SEEDS}, not {seeds}")
    if not 2 <= episodes <= MOST_EPISODES:
        raise ValueError(f"episodes must be from 2 to {MOST_EPISODES:,}, not {episodes}")


def _facts(problem: Problem) -> dict[str, Any]:
    """What the report says of the task itself."""
    episode = problem.episode()
    task, tracked = episode.task, tracked_names(rollout(problem.task, steps=1, record="tracking", **problem.options))
    known = [*tracked, *episode.observations.shapes]
    if absent := [name for name in task.units if name not in known]:
        raise unknown("tracked signal or observation for `units` called", absent[0], known)
    return {"dt": task.dt, "episode_steps": episode.limit, "units": dict(task.units)}


def compare(
    task: Any,
    algo: str | None = None,
    *,
    out: str | Path | None = None,
    workers: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **arguments: Any,
) -> Comparison:
    """Tune the task's classical controller and train an agent, over several seeds, and score both on unseen episodes.

    `out` gets report.html, episodes.csv and summary.json, and the same call resumes there after a kill.
    The runs go to `workers` local processes, or to the Ray cluster at the address `ray`. Scoring uses up to
    `threads` cores, which is also the default for `workers`. See `Plan` for the rest.
    """
    plan = Plan(task, algo, **arguments)
    with at_most(threads), TemporaryDirectory() as scratch:
        (comparison,) = carry_out({Path(out or scratch): plan}, workers, ray, progress)
    return comparison


def carry_out(
    plans: Mapping[Path, Plan], workers: int | None = None, ray: str | None = None, progress: bool = False
) -> list[Comparison]:
    """Run the jobs of all plans in one pool, then score each plan and write its files into its folder."""
    plans = {folder.resolve(): plan for folder, plan in plans.items()}
    with ExitStack() as stack:
        for folder, plan in plans.items():
            stack.enter_context(claim(folder, plan.settings, OUTPUTS))
        runs: dict[Path, Run] = {}
        while jobs := {
            path: job
            for folder, plan in plans.items()
            for path, job in plan.jobs(folder, runs).items()
            if path not in runs
        }:
            runs |= run_many(jobs, workers, ray, progress)
        comparisons = []
        for folder, plan in plans.items():
            comparisons.append(plan.score(folder, runs, progress))
            comparisons[-1].write(folder)
    return comparisons


def _run_folder(folder: Path, name: str, job: Job) -> Path:
    return folder / "runs" / f"{name}-{job.seed}"
