"""`train` and `tune`: one run, in this process."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from fx2d_gym.control.requirements import Given, RequirementWarning, misses
from fx2d_gym.extras import require
from fx2d_gym.learners import divergence
from fx2d_gym.policies.baseline import controller_modes
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.demonstrations import demonstrations
from fx2d_gym.runs.job import CLONER, TUNER, Job, Watch, agent_method
from fx2d_gym.runs.progress import progress_bars
from fx2d_gym.runs.run import Run
from fx2d_gym.runs.warm_start import starting_policy
from fx2d_gym.task.lookup import find_task


def train(
    task: Any,
    algo: str | None = None,
    *,
    out: str | Path | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    hyper: Mapping[str, Any] | None = None,
    requirements: Given = None,
    free: Mapping[str, tuple[float, float]] | None = None,
    callback: Callable[[Run], Any] | None = None,
    start: Any = None,
    data: Any = None,
    threads: int | None = None,
    tensorboard: bool = False,
    progress: bool = False,
    **options: Any,
) -> Run:
    """Train an agent, and return the run with its best policy.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        algo: "ppo", "sac" or "ars", or with the `train` extra "sb3-ppo" or "sb3-sac". The default is the task's own,
            and with `data` it is "bc", behaviour cloning.
        out: A folder that always holds the best policy so far. A run that has finished there is loaded and not redone,
            an unfinished one is continued, and a folder that holds a different run is refused.
        steps: The budget in environment steps. The default is the task's own.
        seconds: A budget in wall-clock time, in place of `steps`.
        seed: With a budget in steps, it decides the result on a given machine.
        hyper: Hyper-parameters by name, in place of those in the task's training.yaml.
        requirements: Bounds by name, on top of the task's own. None drops one, and `{}` drops them all. If no
            checkpoint meets them, the closest is kept, with a warning, and `run.met` says which it misses.
        free: Numbers of the scene to search too, by the names that `vary` takes, each with its (low, high).
            `run.design` has those found, and `out` gets their scene.yaml. It needs the `compare` extra.
        callback: Called with the run at each checkpoint. A true result stops the run.
        start: A policy to begin from: "agent", a run's folder, a policy's file, a `Run` or a `Network`. It sets the
            network's shape, and the options that it was made with become the defaults.
        data: A Minari dataset to clone, or its folder. The options that it was recorded with become the defaults.
        threads: The most threads to use.
        tensorboard: Whether to log the run's curve under `out`. It needs the `tensorboard` extra.
        progress: Whether to show a progress bar.
        **options: Those of the environment.

    Raises:
        ValueError: More than a tenth of the episodes diverge. Fewer give a warning.
    """
    policy, options = (None, options) if start is None else starting_policy(task, start, options)
    if data is not None and free:
        raise ValueError("A dataset is of one machine, so cloning it takes no `free`")
    pairs, problem = (None, Problem(task, options)) if data is None else demonstrations(task, data, options)
    method = agent_method(problem, algo or (pairs and CLONER))
    job = Job(problem, method, seed, steps, seconds, hyper, policy, requirements, pairs)
    return _run(_designing(job, free), out, threads, tensorboard, progress, callback)


def tune(
    task: Any,
    *,
    out: str | Path | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    hyper: Mapping[str, Any] | None = None,
    requirements: Given = None,
    free: Mapping[str, tuple[float, float]] | None = None,
    callback: Callable[[Run], Any] | None = None,
    threads: int | None = None,
    tensorboard: bool = False,
    progress: bool = False,
    **options: Any,
) -> Run:
    """Tune the task's classical controller with CMA-ES. It has `train`'s arguments, but for `start` and `data`."""
    problem = Problem(task, {"control_mode": controller_modes(find_task(task))[0], **options})
    job = Job(problem, TUNER, seed, steps, seconds, hyper, requirements=requirements)
    return _run(_designing(job, free), out, threads, tensorboard, progress, callback)


def _designing(job: Job, free: Mapping[str, Any] | None) -> Job:
    if not free:
        return job
    require("compare", "Searching for a design", "cma")
    from fx2d_gym.runs.design import DesignJob

    return DesignJob(job, free)


def _run(
    job: Job, out: str | Path | None, threads: int | None, tensorboard: bool, progress: bool, callback: Watch | None
) -> Run:
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of the run, not {callback!r}")
    if tensorboard:
        require("tensorboard", "Logging to TensorBoard")
        if out is None:
            raise ValueError("Logging to TensorBoard needs an output folder: pass `out`")
    with ExitStack() as stack:
        bars = stack.enter_context(progress_bars(progress))
        bar = bars.add_task(f"{job.problem.name} {job.method}", total=1.0, best="")
        writer = None

        def watch(run: Run) -> Any:
            nonlocal writer
            bars.update(bar, completed=run.progress, best=f"return {run.best:,.1f}")
            if tensorboard and out:
                from torch.utils.tensorboard import SummaryWriter

                # Opened at the first checkpoint, when the folder is known to be ours.
                points = run.curve[-1:] if writer else run.curve
                writer = writer or stack.enter_context(closing(SummaryWriter(Path(out) / "tensorboard", purge_step=0)))
                for point in points:
                    for name in point.keys() - {"steps"}:
                        writer.add_scalar(_tag(name), point[name], point["steps"])
                writer.flush()
            return callback and callback(run)

        run = job.run(threads, watch) if out is None else job.run_in(Path(out), threads, watch)
        bars.update(bar, completed=run.progress)
    if missed := misses(run.findings):
        warnings.warn(f"The closest controller that {job.method} found {missed}.", RequirementWarning, stacklevel=3)
    if note := divergence.warning(job.method, [run]):
        warnings.warn(f"{note} {divergence.ADVICE}.", RuntimeWarning, stacklevel=3)
    return run


def _tag(name: str) -> str:
    validated = name.startswith(("return", "reward_", "success", "merit", "measured_"))
    group = "validation" if validated else "time" if "seconds" in name else "train"
    return f"{group}/{name}"
