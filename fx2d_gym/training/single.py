"""`train` and `tune`: one run, in this process."""

import warnings
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from fx2d_gym.control.baseline import controller_modes
from fx2d_gym.extras import require
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.lookup import find_task
from fx2d_gym.training import divergence
from fx2d_gym.training.job import TUNER, Job, agent_method
from fx2d_gym.training.progress import progress_bars
from fx2d_gym.training.run import Run


def train(
    task: Any,
    algo: str | None = None,
    *,
    out: str | Path | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    tensorboard: bool = False,
    progress: bool = False,
    **options: Any,
) -> Run:
    """Train an agent, and return the run with its best policy. It needs the `train` extra.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        algo: "ppo", "sac" or "ars". The default is the task's own.
        out: A folder that always holds the best policy so far. A run that has finished there is loaded and not redone,
            and a folder that holds a different run is refused.
        steps: The budget in environment steps. The default is the task's own.
        seconds: A budget in wall-clock time, in place of `steps`.
        seed: With a budget in steps, it decides the result on a given machine.
        threads: The most threads to use.
        tensorboard: Whether to log the validation returns under `out`. It needs the `tensorboard` extra.
        progress: Whether to show a progress bar.
        **options: Those of the environment.

    Raises:
        ValueError: More than a tenth of the episodes diverge. Fewer give a warning.
    """
    problem = Problem(task, options)
    job = Job(problem, agent_method(problem, algo), seed, steps, seconds)
    return _run(job, out, threads, tensorboard, progress)


def tune(
    task: Any,
    *,
    out: str | Path | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    tensorboard: bool = False,
    progress: bool = False,
    **options: Any,
) -> Run:
    """Find the gains of the task's classical controller with CMA-ES. The arguments are those of `train`."""
    problem = Problem(task, {"control_mode": controller_modes(find_task(task))[0], **options})
    return _run(Job(problem, TUNER, seed, steps, seconds), out, threads, tensorboard, progress)


def _run(job: Job, out: str | Path | None, threads: int | None, tensorboard: bool, progress: bool) -> Run:
    if tensorboard:
        require("tensorboard", "Logging to TensorBoard")
        if out is None:
            raise ValueError("Logging to TensorBoard needs an output folder: pass `out`")
    with ExitStack() as stack:
        bars = stack.enter_context(progress_bars(progress))
        bar = bars.add_task(f"{job.problem.name} {job.method}", total=1.0, best="")
        writer = None

        def watch(run: Run) -> None:
            nonlocal writer
            bars.update(bar, completed=run.progress, best=f"return {run.best:,.1f}")
            if tensorboard and out:
                from torch.utils.tensorboard import SummaryWriter

                # Opened at the first checkpoint, when the folder is known to be ours.
                writer = writer or stack.enter_context(closing(SummaryWriter(Path(out) / "tensorboard", purge_step=0)))
                writer.add_scalar("validation/return", run.curve[-1]["return"], run.steps)
                writer.add_scalar("time/seconds", run.seconds, run.steps)
                writer.flush()

        run = job.run(threads, watch) if out is None else job.run_in(Path(out), threads, watch)
        bars.update(bar, completed=1.0)
    if note := divergence.warning(job.method, [run]):
        warnings.warn(f"{note} {divergence.ADVICE}.", RuntimeWarning, stacklevel=3)
    return run
