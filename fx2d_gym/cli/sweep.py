from typing import Annotated, Any

import typer

import fx2d_gym
from fx2d_gym.cli import shared


def command(
    tasks: Annotated[list[str], typer.Argument(metavar="TASK...", help=shared.TASK_HELP)],
    out: shared.Out,
    algo: Annotated[str | None, typer.Option(help=shared.ALGO_HELP)] = None,
    hyper: shared.Hyper = None,
    options: shared.Options = None,
    seeds: shared.Seeds = 5,
    seed: shared.Seed = 0,
    episodes: shared.Episodes = 256,
    steps: shared.Steps = None,
    seconds: shared.Seconds = None,
    require: shared.Require = None,
    mode: shared.Mode = None,
    threads: shared.Threads = None,
    workers: shared.Workers = None,
    ray: shared.Ray = None,
) -> None:
    """Train every combination of settings on every task, pick the best, and write a report.

    Put slashes between the values to try, as in --algo ppo/sac --hyper gamma=0.95/0.99 --set history=1/4.
    """
    from fx2d_gym.sweeps import wording
    from fx2d_gym.sweeps.result import REPORT

    arguments: dict[str, Any] = {"seeds": seeds, "seed": seed, "episodes": episodes, "steps": steps, "seconds": seconds}
    arguments |= {"hyper": shared.hyperparameters(hyper, several=True), "requirements": shared.requirements(require)}
    arguments |= {"out": out, "workers": workers, "threads": threads, "ray": ray, "progress": True}
    arguments |= shared.environment_options(options, mode, several=True)
    with shared.on_interrupt("Finished runs are kept: the same command carries on from them."):
        result = fx2d_gym.sweep(tasks, algo and algo.split("/"), **arguments)
    shared.print_table(*wording.ranking(result))
    typer.secho(wording.headline(result), bold=True)
    typer.echo(f"{wording.evidence(result)}\n{wording.scope(result)}")
    for note in wording.cautions(result):
        typer.secho(note, fg="yellow")
    typer.echo(f"Report: {out / REPORT}")
