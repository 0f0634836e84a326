from pathlib import Path
from typing import Annotated

import typer

import fx2d_gym
from fx2d_gym.cli import shared


def command(
    task: shared.Task,
    policy: shared.Policy,
    out: Annotated[Path, typer.Option(metavar="FILE", help="controller.h for C99, or controller.onnx.")],
    name: Annotated[str, typer.Option(metavar="WORD", help="arm gives arm_step, ARM_DT and so on.")] = "fx2d",
    require: shared.Require = None,
    force: Annotated[bool, typer.Option("--force", help="Write it even if it misses a requirement.")] = False,
    mode: shared.Mode = None,
    options: shared.Options = None,
) -> None:
    """Write a controller as a C header or an ONNX graph, to run it without Python."""
    if flags := (settings := shared.environment_options(options, mode)).keys() & {"name", "force"}:
        raise ValueError(f"--set {min(flags)} is not an environment option: use --{min(flags)}")
    settings |= {"name": name, "requirements": shared.requirements(require), "force": force}
    fx2d_gym.export(task, shared.sb3_model(str(policy)) or policy, out, **settings)
    typer.echo(f"Saved {out}")
