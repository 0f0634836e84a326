import shlex
from pathlib import Path
from typing import Annotated

import typer

import fx2d_gym


def command(folder: Annotated[Path, typer.Argument(metavar="NAME", help="The folder to create.")]) -> None:
    """Write a working task of your own, to edit."""
    fx2d_gym.new_task(folder)
    path = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    typer.echo(f"Edit scene.yaml and task.py in {folder}, then try: fx2d compare {path} --out results")
