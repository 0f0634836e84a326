"""Each task's reference results, for each control mode: tuned gains, a small trained policy, and their scores."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fx2d_gym.control import Baseline
from fx2d_gym.control.baseline import GAINS_FILE, controller_modes
from fx2d_gym.policies.network import POLICY_FILE, Network, load_policy
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.lookup import find_task
from fx2d_gym.training.job import TUNER, Job, agent_method
from fx2d_gym.training.recipes import config_folder
from fx2d_gym.training.run import Run
from fx2d_gym.training.seeds import TEST
from fx2d_gym.versioned_json import read_json, write_json

SCORES_FILE = "scores.json"
FILES = {"pid": GAINS_FILE, "agent": POLICY_FILE}
EPISODES = 256


def reference_baseline(task: Any, **options: Any) -> Baseline:
    """The task's classical controller, with the tuned gains that are stored for its control mode.

    Raises:
        FileNotFoundError: No gains are stored for this task and mode. `fx2d reference` makes them.
    """
    mode = options.get("control_mode", controller_modes(find_task(task))[0])
    return Baseline(task, _stored(task, mode, GAINS_FILE), **options)


def reference_policy(task: Any, control_mode: str | None = None) -> Network:
    """The trained policy that is stored for a task, in a control mode or in the task's default one.

    Raises:
        FileNotFoundError: No policy is stored for this task and mode. `fx2d reference` makes one.
    """
    return load_policy(_stored(task, control_mode or Problem(task, {}).mode, POLICY_FILE))


def reference_scores(task: Any, control_mode: str) -> dict[str, Any]:
    """What is stored for "pid", "agent" and "zero": the mean `return` on unseen episodes, and how each was made.

    It is empty where nothing is stored.
    """
    path = config_folder(find_task(task)) / control_mode / SCORES_FILE
    return read_json(path, "scores") if path.exists() else {}


def stale_references(problems: Iterable[Problem], sides: Iterable[str] = tuple(FILES)) -> list[Job]:
    """The jobs whose stored results are missing, or were made with another task, engine or hyper-parameters."""
    jobs = []
    for problem in problems:
        stored = reference_scores(problem.task, problem.mode)
        for side in sides:
            if side == "pid" and problem.mode not in controller_modes(problem.task_class):
                continue
            job = Job(problem, TUNER if side == "pid" else agent_method(problem, None))
            file = config_folder(problem.task_class) / problem.mode / FILES[side]
            if file.exists() and side not in stored:
                raise FileExistsError(f"{file} is not a reference result. Nothing was changed: move it, or delete it")
            if not file.exists() or stored[side]["settings"] != job.settings:
                jobs.append(job)
    return jobs


def store_reference(job: Job, run: Run) -> None:
    problem = job.problem
    folder = config_folder(problem.task_class) / problem.mode
    folder.mkdir(parents=True, exist_ok=True)

    def measured(controller: Any) -> dict[str, float]:
        result = rollout(problem.task, controller, episodes=EPISODES, seed=TEST, **problem.options)
        return {"return": round(float(result.returns.mean()), 2), "std": round(float(result.returns.std()), 2)}

    made = {
        "command": f"fx2d reference {problem.name} --mode {problem.mode}",
        "steps": run.steps,
        "cpu_seconds": round(run.cpu_seconds, 1),
        "settings": run.settings,
        "versions": run.versions,
    }
    side = "pid" if job.method == TUNER else "agent"
    scores = {side: measured(run.controller) | made, "zero": measured(None)}
    # The old file goes first, so a kill between the writes leaves a result that is missing, never one that is wrong.
    (folder / FILES[side]).unlink(missing_ok=True)
    write_json(folder / SCORES_FILE, "scores", reference_scores(problem.task, problem.mode) | scores)
    run.controller.save(folder)


def _stored(task: Any, mode: Any, name: str) -> Path:
    task_class = find_task(task)
    path = config_folder(task_class) / str(mode) / name
    if not path.exists():
        raise FileNotFoundError(
            f"{task_class.__name__} has no stored {name} for {mode} mode. `fx2d reference` makes it"
        )
    return path
