"""Each task's reference results, for each control mode: tuned gains, a small trained policy, and their scores."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fx2d_gym.learners import divergence
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.policies.baseline import controller_modes
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.lookup import refuse_standard as refuse_standard
from fx2d_gym.policies.network import POLICY_FILE
from fx2d_gym.rollouts.code_checksums import code_checksum
from fx2d_gym.rollouts.measuring import ends_in_success
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.runs.job import TUNER, Job, agent_method
from fx2d_gym.runs.run import Run
from fx2d_gym.task.catalog import is_standard
from fx2d_gym.task.gains import GAINS_FILE, config_folder
from fx2d_gym.task.lookup import find_task
from fx2d_gym.versioned_json import plain, read_json, write_json

SCORES_FILE = "scores.json"
FILES = {"pid": GAINS_FILE, "agent": POLICY_FILE}
EPISODES = 256
SHORTFALL, STANDARD_ERRORS = 0.02, 3.0
"""A result that is scored again may lose this share of its lead over doing nothing, or this much to chance."""


def reference_scores(task: Any, control_mode: str) -> dict[str, Any]:
    """What is stored for "pid", "agent" and "zero": the mean `return` on unseen episodes, and how each was made.

    A task with a `success` hook has that share too. It is empty where nothing is stored.
    """
    path = config_folder(find_task(task)) / control_mode / SCORES_FILE
    return read_json(path, "scores") if path.exists() else {}


def stale_references(problems: Iterable[Problem], sides: Iterable[str] = tuple(FILES)) -> list[Job]:
    """The jobs whose results are missing, or were made with another task or other hyper-parameters.

    A result that another version of Fx2D made is scored again, and is stale only if it now falls short.
    """
    stale = []
    for job in reference_jobs(problems, sides):
        record = _record(job)
        current = record.get("settings") == job.settings and record.get("recorder") == _recorder()
        if not (current or (record and _same_job(record, job) and _rescore(job))):
            stale.append(job)
    return stale


def rescore_references(problems: Iterable[Problem], sides: Iterable[str] = tuple(FILES)) -> list[Job]:
    """Score what is stored again, and train nothing. Return the jobs that are still stale."""
    return [job for job in reference_jobs(problems, sides) if not (_record(job) and _rescore(job))]


def store_reference(job: Job, run: Run) -> None:
    problem, file = job.problem, _file(job)
    file.parent.mkdir(parents=True, exist_ok=True)
    made = {
        "command": f"fx2d reference {problem.name} --mode {problem.mode}",
        "steps": run.steps,
        "cpu_seconds": round(run.cpu_seconds, 1),
        "settings": run.settings,
        "recorder": _recorder(),
        "versions": run.versions,
    }
    scores = {side_of(job): _measured(problem, run.controller) | made, "zero": _measured(problem, None)}
    # The old file goes first, so a kill between the writes leaves a result that is missing, never one that is wrong.
    file.unlink(missing_ok=True)
    _update_scores(job, scores)
    run.controller.save(file.parent)
    if note := divergence.warning(f"{problem.name}'s {side_of(job)} ({problem.mode})", [run]):
        warnings.warn(note, RuntimeWarning, stacklevel=2)


def reference_modes(task: Any) -> tuple[str, ...]:
    """The control modes that have reference results. A standard task has them only in the original's mode."""
    kind = find_task(task)
    return (Problem(task, {}).mode,) if is_standard(kind) else kind.control_modes


def side_of(job: Job) -> str:
    return "pid" if job.method == TUNER else "agent"


def reference_jobs(problems: Iterable[Problem], sides: Iterable[str]) -> list[Job]:
    jobs = [
        Job(problem, TUNER if side == "pid" else agent_method(problem, None))
        for problem in problems
        for side in sides
        if side != "pid"
        or (problem.mode in controller_modes(problem.task_class) and not is_standard(problem.task_class))
    ]
    for job in jobs:
        if _file(job).exists() and not _record(job):
            raise FileExistsError(f"{_file(job)} is not a reference result. Nothing was changed: move it, or delete it")
    return jobs


def _file(job: Job) -> Path:
    return config_folder(job.problem.task_class) / job.problem.mode / FILES[side_of(job)]


def _record(job: Job) -> dict[str, Any]:
    """Empty where the job's result is missing."""
    return reference_scores(job.problem.task, job.problem.mode).get(side_of(job), {}) if _file(job).exists() else {}


def _recorder() -> str:
    return code_checksum("episode.outputs", within=("episode.", "task."))


def _same_job(record: dict[str, Any], job: Job) -> bool:
    """Whether only Fx2D has changed. If it records tasks in another way, their checksums say nothing."""
    made, wanted = dict(record["settings"]), job.settings
    # A hyper-parameter that was added since had its default.
    made["hyperparameters"] = plain(type(job.hyper)().model_dump(exclude={"steps"})) | made["hyperparameters"]
    upgraded = made.get("engine_checksum") != wanted["engine_checksum"] or record.get("recorder") != _recorder()
    ignored = "_checksum" if upgraded else "method_checksum"
    return all(made.get(name) == wanted.get(name) for name in made | wanted if not name.endswith(ignored))


def _rescore(job: Job) -> bool:
    """Store the present score of a stored result, and return whether that result is up to date."""
    problem, record = job.problem, _record(job)
    try:
        controller = find_controller(problem.task, _file(job), problem.options).policy
    except ValueError:  # the task no longer has these gains, observations, actions or step
        return False
    now, zero = _measured(problem, controller), _measured(problem, None)
    # Always against the first score, so that small losses cannot add up unnoticed.
    first = record.get("first", {name: record[name] for name in now if name in record})
    name, std = "return", first["std"]
    if ends_in_success(problem) and "success" in first.keys() & now.keys():
        name, std = "success", (first["success"] * (1 - first["success"])) ** 0.5
    slack = max(SHORTFALL * (first[name] - zero[name]), STANDARD_ERRORS * std / EPISODES**0.5)
    if now[name] >= first[name] - slack and _same_job(record, job):
        record |= {"settings": job.settings, "recorder": _recorder()}
    _update_scores(job, {side_of(job): record | now | {"first": first}, "zero": zero})
    return record["settings"] == job.settings


def _measured(problem: Problem, controller: Any) -> dict[str, float]:
    result = rollout(problem.task, controller, episodes=EPISODES, seed=TEST, **problem.options)
    scores = {"return": round(float(result.returns.mean()), 2), "std": round(float(result.returns.std()), 2)}
    return scores | ({} if result.success is None else {"success": round(float(result.success.mean()), 3)})


def _update_scores(job: Job, scores: dict[str, Any]) -> None:
    stored = reference_scores(job.problem.task, job.problem.mode)
    write_json(_file(job).with_name(SCORES_FILE), "scores", stored | scores)
