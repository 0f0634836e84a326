from pathlib import Path
from typing import Annotated

import typer

import fx2d_gym
from fx2d_gym.cli import shared


def command(
    task: shared.Task,
    policy: shared.Policy,
    out: Annotated[Path, typer.Option(metavar="FILE", help="controller.h for C99, or controller.onnx.")],
    mode: shared.Mode = None,
    options: shared.Options = None,
) -> None:
    """Write a controller as a C header or an ONNX graph, to run it without Python."""
    fx2d_gym.export(task, shared.sb3_model(str(policy)) or policy, out, **shared.environment_options(options, mode))
    typer.echo(f"Saved {out}")
