from pathlib import Path
from typing import Annotated, Any

import typer

import fx2d_gym
from fx2d_gym.cli import shared


def command(
    task: shared.Task,
    out: shared.Out,
    algo: shared.Algo = None,
    steps: shared.Steps = None,
    seconds: shared.Seconds = None,
    seed: shared.Seed = 0,
    mode: shared.Mode = None,
    options: shared.Options = None,
    hyper: shared.Hyper = None,
    require: shared.Require = None,
    free: shared.Free = None,
    start: Annotated[Path | None, typer.Option(metavar="DIR", help="Begin from this run's policy.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="The Minari dataset that bc clones.")] = None,
    threads: shared.Threads = None,
    tensorboard: shared.TensorBoard = False,
) -> None:
    """Train an agent, and save its best policy."""
    arguments: dict[str, Any] = {
        "steps": steps,
        "seconds": seconds,
        "seed": seed,
        "hyper": shared.hyperparameters(hyper),
        "start": start,
        "data": data,
        "requirements": shared.requirements(require),
        "free": shared.bounds(free),
        "threads": threads,
        "tensorboard": tensorboard,
    }
    with (
        shared.own_requirement_notes(),
        shared.on_interrupt(f"The best policy so far, if any, is in {out}. Run the same command to finish"),
    ):
        run = fx2d_gym.train(
            task, algo, out=out, progress=True, **arguments | shared.environment_options(options, mode)
        )
    shared.print_requirements(run)
    shared.print_run(run, out)
