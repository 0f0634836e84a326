from pathlib import Path
from typing import Annotated

import typer

import fx2d_gym
from fx2d_gym.cli import shared

COLUMN_HELP = "The column of time, or of a joint's position, speed, effort or target, by name or by number from 1."
UNIT_HELP = "A unit that is not SI, or a factor to SI, as in time=ms, position=deg or shoulder.effort=0.12."
LOGS_HELP = "Commands and motion, in CSV, .xlsx, .mat, Parquet or JSON files."
COLORS: dict[str | None, str] = {"good": "green", "rough": "yellow", "bad": "red"}


def command(
    scene: Annotated[Path, typer.Argument(metavar="SCENE", help="The guess: a scene file, or an MJCF or URDF model.")],
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help=LOGS_HELP)],
    out: shared.Out,
    free: Annotated[list[str], typer.Option(metavar="NAME", help=shared.FREE_HELP)],
    column: Annotated[list[str] | None, typer.Option(metavar="SIGNAL=COLUMN", help=COLUMN_HELP)] = None,
    unit: Annotated[list[str] | None, typer.Option(metavar="SIGNAL=UNIT", help=UNIT_HELP)] = None,
    period: Annotated[float | None, typer.Option(metavar="S", help="Seconds between rows that have no clock.")] = None,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="LOG", help="A log to judge the fit on. Default: every fifth window.")
    ] = None,
    window: Annotated[float, typer.Option(metavar="S", help="Seconds simulated from each logged state.")] = 0.5,
    threads: shared.Threads = None,
) -> None:
    """Find a scene's masses, friction, gains and other numbers from the logs of a real machine."""
    named = (item.partition("=") for item in free)
    bounds = {name.strip(): tuple(ends.split(",")) if equals else None for name, equals, ends in named}
    columns, units = shared.pairs(column, "--column"), shared.pairs(unit, "--unit")
    with shared.on_interrupt("Nothing was written."):
        fit = fx2d_gym.fit(
            scene,
            logs,
            free=bounds,
            columns=columns,
            units=units,
            period=period,
            test=test,
            window=window,
            out=out,
            threads=threads,
            progress=True,
        )
    from fx2d_gym.fitting import wording
    from fx2d_gym.fitting.result import REPORT, SCENE

    typer.secho(f"{wording.headline(fit)}.", fg=COLORS.get(fit.verdict), bold=True)
    for note in fit.cautions:
        typer.secho(note, fg="yellow")
    shared.print_table(*wording.error_table(fit))
    rows = [
        (name, wording.number(each.guess), wording.number(each.value), wording.interval(each), each.unit)
        for name, each in fit.parameters.items()
    ]
    shared.print_table(("Parameter", "Guess", "Fitted", "95% interval", "Unit"), rows)
    for changes in fit.undetermined:
        typer.echo(f"{wording.combination(changes)}.")
    typer.echo(f"Scene: {out / SCENE}\nReport: {out / REPORT}")
