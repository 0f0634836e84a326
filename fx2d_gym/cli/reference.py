from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

import fx2d_gym
from fx2d_gym.cli import shared
from fx2d_gym.extras import require


def command(
    tasks: Annotated[list[str], typer.Argument(metavar="TASK...", help=shared.TASK_HELP)],
    mode: shared.Mode = None,
    only: Annotated[Literal["pid", "agent"] | None, typer.Option(help="Make only this side.")] = None,
    workers: shared.Workers = None,
    ray: shared.Ray = None,
) -> None:
    """Store tuned gains, a trained policy and their scores with the task, in every control mode.

    Only what is missing or out of date is made again.
    """
    require("train", "Making reference results")
    from fx2d_gym.rollouts.problem import Problem
    from fx2d_gym.training import references
    from fx2d_gym.training.many import run_many

    problems = [
        Problem(task, {"control_mode": each})
        for task in tasks
        for each in ([mode] if mode else fx2d_gym.find_task(task).control_modes)
    ]
    with shared.on_interrupt("Finished results are stored."), TemporaryDirectory() as scratch:
        stale = references.stale_references(problems, [only] if only else ["agent", "pid"])
        jobs = {Path(scratch) / str(i): job for i, job in enumerate(stale)}
        run_many(jobs, workers, ray, progress=True, finished=references.store_reference)
    rows = []
    for problem in problems:
        scores = references.reference_scores(problem.task, problem.mode)
        cells = [f"{scores[side]['return']:,.1f}" if side in scores else "–" for side in ("zero", "pid", "agent")]
        rows.append([problem.name, problem.mode, *cells, str(problem.task_class.solved)])
    shared.print_table(("Task", "Mode", "zero", "pid", "agent", "Solved at"), rows, text_columns=2)
