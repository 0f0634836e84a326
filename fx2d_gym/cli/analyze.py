from pathlib import Path
from typing import Annotated

import typer

import fx2d_gym
from fx2d_gym.cli import shared
from fx2d_gym.extras import require


def command(
    task: shared.Task,
    policy: shared.Policy = "pid",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write report.html, with the plots, here.")] = None,
    seed: shared.Seed = None,
    mode: shared.Mode = None,
    options: shared.Options = None,
) -> None:
    """Find a loop's poles and its gain, phase, delay and disk margins. A gait's margins are simulated."""
    require("analyze", "fx2d analyze")
    from fx2d_gym.control import NoRestPoint, report, wording
    from fx2d_gym.control.loop_margins import EPISODES, measure

    if out:
        report.page_in(out)
    controller, settings = shared.sb3_model(str(policy)) or policy, shared.environment_options(options, mode)
    try:
        loop = fx2d_gym.analyze(task, controller, seed=seed or 0, **settings)
    except NoRestPoint as error:
        found = measure(task, controller, EPISODES, seed or 0, settings)
        figures = [] if isinstance(found, str) else wording.simulated(found)
        lines = [str(error), "Its margins are simulated" if figures else f"It has no simulated margins, since {found}"]
        typer.echo("\n".join([*lines, *wording.listed(figures)]))
        page = out and report.write(out, fx2d_gym.find_task(task).__name__, loop_=None, lines=lines, figures=figures)
    else:
        typer.echo(loop)
        page = out and loop.save(out)
    if page:
        typer.echo(f"Saved {page}")
