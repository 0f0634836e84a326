"""`sweep`: check everything, run the jobs, score the runs, write the files."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np

from fx2d_gym.comparison.contenders import Contender
from fx2d_gym.comparison.measurements import mean_where_known
from fx2d_gym.comparison.plan import check_counts
from fx2d_gym.comparison.scoring import score
from fx2d_gym.control.requirements import Given
from fx2d_gym.extras import require
from fx2d_gym.learners.seeds import TEST, VALIDATION
from fx2d_gym.policies.network import Network
from fx2d_gym.rollouts.measuring import ends_in_success, worth
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.runs.folders import SETTINGS, claim
from fx2d_gym.runs.job import VALIDATION_EPISODES, Job
from fx2d_gym.runs.many import run_many
from fx2d_gym.runs.progress import progress_bars
from fx2d_gym.runs.run import Run
from fx2d_gym.sweeps.grid import RUNS, Setting, jobs_of, settings_of
from fx2d_gym.sweeps.result import OUTPUTS, SweepResult, chosen_folders
from fx2d_gym.versioned_json import plain
from fx2d_sim.runtime.limits import at_most

Row = dict[str, Any]


def sweep(
    tasks: Any,
    algo: str | list[str] | None = None,
    *,
    hyper: Mapping[str, Any] | None = None,
    seeds: int = 5,
    seed: int = 0,
    episodes: int = 256,
    steps: int | None = None,
    seconds: float | None = None,
    requirements: Given = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **options: Any,
) -> SweepResult:
    """Train every setting on every task, pick the best on validation episodes, and score all on test ones.

    A list in `algo`, `hyper` or the options gives the values to try, and the settings are all their combinations.
    Anything else, a tuple included, is one value. It needs the `compare` extra.

    Args:
        tasks: One task, or a list of them.
        algo: As in `train`. The default is each task's own.
        hyper: As in `train`. Among several methods, each takes those that it has.
        seeds: The number of runs of each setting on each task.
        seed: The first of those seeds.
        episodes: The number of test episodes.
        steps: The budget of each run. The default is the task's own.
        seconds: A budget in wall-clock time, on one core, in place of `steps`.
        requirements: As in `train`.
        out: A folder for report.html, runs.csv, sweep.json and the runs. Finished runs are not redone, so the same
            call carries on after a kill, and one with more seeds, values or tasks adds to it.
        workers: The number of local processes. The default is one a core.
        threads: The most cores to use.
        ray: The address of a Ray cluster to run on, or "local".
        progress: Whether to show progress bars.
        **options: Those of the environment.
    """
    require("compare", "A sweep")
    check_counts(seeds, episodes)
    settings = settings_of(algo, {} if hyper is None else hyper, options)
    with at_most(threads), ExitStack() as stack:
        tasks = list(tasks) if isinstance(tasks, list | tuple) else [tasks]
        cells = jobs_of(tasks, settings, range(seed, seed + seeds), (steps, seconds), requirements)
        _refuse_mixed_endings(cells)
        folder = Path(out or stack.enter_context(TemporaryDirectory())).resolve()
        stack.enter_context(claim(folder, {"kind": "sweep"}, (*OUTPUTS, RUNS)))
        jobs = {folder / path: job for cell in cells.values() for path, job in cell.items()}
        _refuse_leaving_out(folder, jobs)
        errors: dict[Path, str] = {}
        runs = run_many(jobs, workers, ray, progress, diverged=errors)
        rows, curves, idle = [], [], dict[str, list[tuple[float, float]]]()
        with progress_bars(progress) as bars:
            bar = bars.add_task("scoring", total=len(cells), best="")
            for (task, label), cell in cells.items():
                done = {path: runs[folder / path] for path in cell if folder / path in runs}
                measured, problem = _measured(cell, done, episodes), next(iter(cell.values())).problem
                idle.setdefault(task, []).append(_worths(problem, None, episodes))
                for path, job in cell.items():
                    row = {"task": task, "setting": label, "seed": job.seed, "score": None, "validation_score": None}
                    row |= {f"setting.{name}": value for name, value in settings[label].varied.items()}
                    row |= measured.get(path) or _unfinished(job, errors[folder / path])
                    rows.append(row | {"folder": path.as_posix()})
                    curve = done[path].curve if path in done else []
                    curves.append([[at["steps"], at["success" if "worth" in row else "return"]] for at in curve])
                bars.advance(bar)
        scales = {task: _normalise([row for row in rows if row["task"] == task], idle[task]) for task in idle}
        given = {"steps": steps, "seconds": seconds, "requirements": requirements}
        arguments = {label: _keywords(setting, given) for label, setting in settings.items()}
        result = SweepResult(_stored(arguments), _stored(rows), curves, scales, episodes)
        result.controllers = {
            task: cast(Network, runs[folder / path].controller) for task, path in chosen_folders(result).items()
        }
        if out:
            result.write(folder)
    return result


def _refuse_mixed_endings(cells: Mapping[tuple[str, str], Mapping[Path, Job]]) -> None:
    endings = {(task, ends_in_success(job.problem)) for (task, _), cell in cells.items() for job in cell.values()}
    if len(endings) > len({task for task, _ in endings}):
        raise ValueError("Settings that differ in `ends_in_success` have no common scale. Sweep each by itself")


def _refuse_leaving_out(folder: Path, jobs: Mapping[Path, Job]) -> None:
    """A sweep may grow, but its report must not lose a run."""
    if others := sorted({path.parent for path in folder.glob(f"{RUNS}/*/*/*/{SETTINGS}")} - jobs.keys()):
        raise FileExistsError(
            f"{folder} holds a sweep with runs that this one lacks, such as {others[0].relative_to(folder)}. "
            "Nothing was changed. Choose another output folder, or delete this one."
        )


def _measured(cell: Mapping[Path, Job], done: Mapping[Path, Run], episodes: int) -> dict[Path, Row]:
    if not done:
        return {}
    runs, rows, problem = list(done.values()), {}, cell[next(iter(done))].problem
    metrics = score(Contender("", "", problem, [run.controller for run in runs], runs), episodes)
    for i, (path, run) in enumerate(done.items()):
        means = {name: mean for name, table in metrics.items() if (mean := mean_where_known(table[i])) is not None}
        rows[path] = {"validation_return": run.best} | means | ({"met": all(run.met.values())} if run.met else {})
        if "success" in means and ends_in_success(problem):
            rows[path] |= zip(("validation_worth", "worth"), _worths(problem, run.controller, episodes), strict=True)
        rows[path] |= {"still_improving": run.still_improving, "training_steps": run.steps}
        rows[path] |= {"seconds": run.seconds, "cpu_seconds": run.cpu_seconds}
    return rows


def _unfinished(job: Job, error: str) -> Row:
    return {"error": error} | ({"met": False} if job.requirements else {})


def _worths(problem: Problem, controller: Any, episodes: int) -> tuple[float, float]:
    """The mean `worth` on the validation episodes and on the test ones. For most tasks that is the return."""
    seeds = np.r_[VALIDATION + np.arange(VALIDATION_EPISODES), TEST + np.arange(episodes)]
    options = problem.options if controller else problem.idle_options
    found = worth(problem, rollout(problem.task, controller, seed=seeds, **options)).astype(float)
    return found[:VALIDATION_EPISODES].mean(), found[VALIDATION_EPISODES:].mean()


def _normalise(rows: list[Row], idle: list[tuple[float, float]]) -> dict[str, float]:
    """Give one task's rows their scores, and return the test scale. Validation has its own, so no test bears on it.

    All settings share a scale, or an option that makes the task harder would be scaled away.
    """
    measure = "worth" if any("worth" in row for row in rows) else "return"
    for prefix, nothing in zip(("validation_", ""), np.min(idle, axis=0).tolist(), strict=True):
        column = prefix + measure
        values = [row[column] for row in rows if "error" not in row] or [nothing]
        low, high = nothing if max(values) > nothing else min(values), max(values)
        for row in rows:
            row[f"{prefix}score"] = (row.get(column, low) - low) / (high - low or 1.0)
    return {"low": low, "high": high, "idle": nothing}


def _keywords(setting: Setting, given: Mapping[str, Any]) -> dict[str, Any]:
    keywords = {"algo": setting.algo, "hyper": setting.hyper, **given, **setting.options}
    return {name: value for name, value in keywords.items() if value is not None}


def _stored(value: Any) -> Any:
    """As it reads back from sweep.json."""
    return json.loads(json.dumps(plain(value), default=str))
