"""A comparison from start to end: check everything, run the jobs, score the contenders, write the files."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fx2d_gym.comparison import robustness as curves
from fx2d_gym.comparison.contenders import PID, PLANNER, ZERO, Contender, entry, plant_options
from fx2d_gym.comparison.result import OUTPUTS, Comparison
from fx2d_gym.comparison.scoring import score
from fx2d_gym.control.baseline import controller_modes
from fx2d_gym.control.mpc import plan_episodes
from fx2d_gym.extras import require
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.lookup import find_task
from fx2d_gym.training import Run
from fx2d_gym.training.folders import claim
from fx2d_gym.training.job import TUNER, Job, agent_method
from fx2d_gym.training.many import run_many
from fx2d_gym.training.progress import progress_bars
from fx2d_gym.training.recipes import load_recipe
from fx2d_gym.training.seeds import TEST
from fx2d_gym.versioned_json import plain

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
    `pid_mode` and `agent_mode` let the sides act in different control modes. `entries` names further controllers:
    loaded policies, SB3 models, objects with `predict`, or functions from a batch of observations to actions.
    `mpc` adds sampling MPC on the true model. `options` go to the environment.
    """

    def __init__(
        self,
        task: Any,
        algo: str | None = None,
        *,
        seeds: int = 4,
        seed: int = 0,
        episodes: int = 256,
        steps: int | None = None,
        seconds: float | None = None,
        pid_mode: str | None = None,
        agent_mode: str | None = None,
        entries: Mapping[str, Any] | None = None,
        mpc: bool = False,
        robustness: bool = True,
        **options: Any,
    ) -> None:
        require("train", "Comparing controllers")
        if not 1 <= seeds <= MOST_SEEDS:
            raise ValueError(f"seeds must be from 1 to {MOST_SEEDS}, not {seeds}")
        if not 2 <= episodes <= MOST_EPISODES:
            raise ValueError(f"episodes must be from 2 to {MOST_EPISODES:,}, not {episodes}")
        shared = options.get("control_mode", controller_modes(find_task(task))[0])
        plant = plant_options(options)
        if (pid_mode or shared) == "effort":  # The `gains` condition varies the joints' PIDs, which then do not run.
            plant.pop("gains", None)
        self.classical = Problem(task, plant | {"control_mode": pid_mode or shared})
        self.learned = Problem(task, options | {"control_mode": agent_mode or shared})
        self.algo, self.episodes = agent_method(self.learned, algo), episodes
        self.mpc: dict[Any, int] | None = load_recipe(self.classical).mpc if mpc else None
        if taken := [name for name in entries or () if name in (PID, ZERO, PLANNER, self.algo) or not name.strip()]:
            raise ValueError(f"An entry cannot be called {taken[0]!r}: choose another name")
        self.entries = [entry(name, controller, self.learned) for name, controller in (entries or {}).items()]
        self.conditions = curves.levels_of(self.learned) if robustness else {}
        # The longer jobs go first, so that no core waits at the end.
        first = {
            self.algo: Job(self.learned, self.algo, seed, steps, seconds),
            PID: Job(self.classical, TUNER, seed, steps, seconds),
        }
        self.sides = {name: [job.with_seed(seed + i) for i in range(seeds)] for name, job in first.items()}
        self.corrects_pid = bool(
            options.get("action_type", "targets") != "targets"
            and options.get("controller_gains") is None
            and self.classical.task_class.gains
            and self.classical.options["control_mode"] == self.learned.options["control_mode"]
        )
        """Whether the agent acts through the controller that this comparison tunes, and so must wait for it."""
        self._budget = steps, seconds
        self.settings = {
            "task": self.learned.name,
            "algo": self.algo,
            "seeds": seeds,
            "episodes": episodes,
            "mpc": self.mpc,
            **{name: job.settings for name, job in first.items()},
            "corrects_pid": self.corrects_pid or None,
            "entries": {each.name: each.problem.checksum(each.typical) for each in self.entries},
            "robustness": plain(self.conditions),
        }
        """All that decides the result. An output folder with other settings is refused."""

    def jobs(self, folder: Path, runs: Mapping[Path, Run]) -> dict[Path, Job]:
        """The jobs that can start once `runs` have finished, by the folder that each will write under `folder`."""
        sides = dict(self.sides)
        if self.corrects_pid:
            agents = sides.pop(self.algo)
            if all(_run_folder(folder, PID, job) in runs for job in sides[PID]):
                first = Job(self._agent_problem(folder, runs), self.algo, agents[0].seed, *self._budget)
                sides[self.algo] = [first.with_seed(job.seed) for job in agents]
        return {_run_folder(folder, name, job): job for name, jobs in sides.items() for job in jobs}

    def score(self, folder: Path, runs: Mapping[Path, Run], progress: bool = False) -> Comparison:
        """Score the finished `runs` of `jobs`."""
        with progress_bars(progress) as bars:
            bar = bars.add_task(f"{self.learned.name} scoring", total=None, best="")
            contenders = self._contenders(folder, runs)
            bars.update(bar, total=len(contenders) + len(self.conditions))
            scores, sweeps = {}, {}
            for contender in contenders:
                scores[contender.name] = score(contender, self.episodes)
                bars.advance(bar)
            for condition, levels in self.conditions.items():
                if (sweep := curves.sweep(contenders, condition, levels)).matters:
                    sweeps[condition] = sweep
                bars.advance(bar)
        named = {each.name: each for each in contenders}
        return Comparison(self.learned.name, self.algo, self.settings, named, scores, sweeps)

    def _side(self, folder: Path, runs: Mapping[Path, Run], name: str, about: str, problem: Problem) -> Contender:
        own = [runs[_run_folder(folder, name, job)] for job in self.sides[name]]
        return Contender(name, about, problem, [run.controller for run in own], own)

    def _agent_problem(self, folder: Path, runs: Mapping[Path, Run]) -> Problem:
        if not self.corrects_pid:
            return self.learned
        tuned = self._side(folder, runs, PID, "", self.classical).typical
        return Problem(self.learned.task, self.learned.options | {"controller_gains": tuned})

    def _contenders(self, folder: Path, runs: Mapping[Path, Run]) -> list[Contender]:
        pid = self._side(folder, runs, PID, "", self.classical)
        pid.description = f"{pid.typical.description} CMA-ES tunes its gains, starting from the task's own guess."
        about = AGENT_DESCRIPTIONS[self.algo]
        if self.corrects_pid:
            about += f" Its controller has the gains of {PID}'s median seed, whose tuning is not in its cost."
        contenders = [pid, self._side(folder, runs, self.algo, about, self._agent_problem(folder, runs)), *self.entries]
        if self.mpc is not None:
            actions = plan_episodes(self.classical.task, self.episodes, TEST, self.mpc, **self.classical.options)
            about = "Sampling MPC. A yardstick and not a rival: it knows the true model, the state and future chance."
            contenders.append(Contender(PLANNER, about, self.classical, [actions]))
        return [*contenders, Contender(ZERO, "Every action is zero.", self.classical, [None])]


def compare(
    task: Any,
    algo: str | None = None,
    *,
    out: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **arguments: Any,
) -> Comparison:
    """Tune the task's classical controller and train an agent, over several seeds, and score both on unseen episodes.

    `out` gets report.html, episodes.csv and summary.json, and the same call resumes there after a kill.
    The runs go to `workers` local processes, or to the Ray cluster at the address `ray`. See `Plan` for the rest.
    """
    plan = Plan(task, algo, **arguments)
    with TemporaryDirectory() as scratch:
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
