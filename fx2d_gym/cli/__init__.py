"""The `fx2d` command. Each subcommand is one module, and imports what is heavy only when it runs."""

import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fx2d_gym import __version__
from fx2d_gym.advice import as_flags
from fx2d_gym.cli import (
    analyze,
    compare,
    export,
    fit,
    import_model,
    list_tasks,
    new,
    plan,
    play,
    record,
    reference,
    sweep,
    train,
    tune,
)

COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_tasks.command,
    "new": new.command,
    "import": import_model.command,
    "train": train.command,
    "tune": tune.command,
    "compare": compare.command,
    "sweep": sweep.command,
    "analyze": analyze.command,
    "plan": plan.command,
    "fit": fit.command,
    "play": play.command,
    "record": record.command,
    "export": export.command,
    "reference": reference.command,
}


def _show_warning(message: Any, *place: Any, **more: Any) -> None:
    typer.secho(f"Warning: {message}", fg="yellow", err=True)


class PlainErrors(TyperGroup):
    """Bad input ends in one message, not a traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with warnings.catch_warnings(), as_flags():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except (ValueError, OSError, ImportError, MemoryError) as error:
            if ctx.params["traceback"]:
                raise
            typer.secho(f"Error: {error}", fg="red", err=True)
            raise typer.Exit(1) from None


app = typer.Typer(cls=PlainErrors, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def main(
    traceback: Annotated[bool, typer.Option("--traceback", help="Show where an error came from.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_show_version)] = False,
) -> None:
    """Fast planar control tasks: train agents, tune PIDs, and compare them fairly."""


for name, command in COMMANDS.items():
    app.command(name)(command)
