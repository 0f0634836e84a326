from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

import fx2d_gym
from fx2d_gym.cli import shared
from fx2d_gym.extras import require

SCORE_ONLY_HELP = "Score what is stored again, and train nothing. With no TASK, do so for the whole suite."


def command(
    tasks: Annotated[list[str] | None, typer.Argument(metavar="TASK...", help=shared.TASK_HELP)] = None,
    mode: shared.Mode = None,
    only: Annotated[Literal["pid", "agent"] | None, typer.Option(help="Make only this side.")] = None,
    suite: Annotated[bool, typer.Option("--all", help="Every built-in task.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Also make what is up to date again.")] = False,
    score_only: Annotated[bool, typer.Option("--score-only", help=SCORE_ONLY_HELP)] = False,
    threads: shared.Threads = None,
    workers: shared.Workers = None,
    ray: shared.Ray = None,
) -> None:
    """Store tuned gains, a trained policy and their scores with the task, in every control mode.

    A standard task gets only a policy, in its default mode. Only what is missing or out of date is made again.
    """
    if not (tasks or suite or score_only):
        raise ValueError("Name at least one task, or pass --all")
    if tasks and suite:
        raise ValueError("Name tasks or pass --all, not both")
    if again and score_only:
        raise ValueError("--again trains and --score-only does not: pass only one")
    require("compare", "Making reference results")
    from fx2d_gym.rollouts.problem import Problem
    from fx2d_gym.runs import references
    from fx2d_gym.runs.many import run_many
    from fx2d_sim.runtime.limits import at_most

    if only == "pid":
        for task in tasks or ():
            references.refuse_standard(task)
    problems = [
        Problem(task, {"control_mode": each})
        for task in tasks or fx2d_gym.task_names()
        for each in ([mode] if mode else references.reference_modes(task))
    ]
    sides, left = [only] if only else ["agent", "pid"], []
    with at_most(threads), shared.on_interrupt("Finished results are stored."), TemporaryDirectory() as scratch:
        if score_only:
            left = references.rescore_references(problems, sides)
        else:
            wanted = (references.reference_jobs if again else references.stale_references)(problems, sides)
            jobs = {Path(scratch) / str(i): job for i, job in enumerate(wanted)}
            run_many(jobs, workers, ray, progress=True, finished=references.store_reference)
    rows = []
    for problem in problems:
        scores = references.reference_scores(problem.task, problem.mode)
        cells = [f"{scores[side]['return']:,.1f}" if side in scores else "–" for side in ("zero", "pid", "agent")]
        solved = problem.task_class.solved
        rows.append([problem.name, problem.mode, *cells, "–" if solved is None else str(solved)])
    shared.print_table(("Task", "Mode", "zero", "pid", "agent", "Solved at"), rows, text_columns=2)
    for job in left:
        problem = job.problem
        typer.secho(f"Missing or out of date: {problem.name}'s {references.side_of(job)} ({problem.mode})", fg="yellow")
