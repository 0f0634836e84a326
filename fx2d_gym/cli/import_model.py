from pathlib import Path
from typing import Annotated

import typer

from fx2d_gym.cli import shared

MOTOR_HELP = "Give a joint a motor with this largest torque or force, as in knee=30. LOW,HIGH is a range of commands."
PLANE_HELP = "Hold free, floating and ball joints to this plane of the model."
ACCEPT_HELP = "Import the model even if the scene does not move as it does in MuJoCo."


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="An MJCF or URDF file whose motion is planar.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The scene file to write, which must be new. Default: print it.")
    ] = None,
    motor: Annotated[list[str] | None, typer.Option(metavar="JOINT=LIMIT", help=MOTOR_HELP)] = None,
    lock: Annotated[list[str] | None, typer.Option(metavar="JOINT", help="Fix a joint where it starts.")] = None,
    plane: Annotated[str | None, typer.Option(metavar="xz|yz|xy", help=PLANE_HELP)] = None,
    accept_difference: Annotated[bool, typer.Option("--accept-difference", help=ACCEPT_HELP)] = False,
) -> None:
    """Turn an MJCF or URDF model into a scene file, to edit. The scene is first run beside MuJoCo."""
    from fx2d_sim.loading.files import check
    from fx2d_sim.spec.atomic import write_atomically
    from fx2d_sim.spec.files import MODEL_SUFFIXES
    from fx2d_sim.spec.importing.models import convert
    from fx2d_sim.spec.importing.options import Options

    if out and out.suffix.lower() in MODEL_SUFFIXES:
        raise ValueError(f"--out names a scene file, so it should end in .yaml, not {out.suffix}")
    given = {"motor": shared.pairs(motor, "--motor"), "lock": lock, "plane": plane}
    imported = convert(model, Options.of(given | {"accept_difference": accept_difference}))
    check(imported, worlds=2)  # A batch's kernel, which training needs next.
    spec, text = imported.spec, imported.text
    if out is None:
        typer.echo(text, nl=False)
    else:
        if out.exists() and out.read_bytes() != text.encode():
            raise FileExistsError(f"{out} exists, and may hold your edits. Delete it, or choose another name.")
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out, text)
        typer.echo(f"Wrote {out}, with {len(spec.entities)} entities and {len(spec.joints)} joints")
    if advice := imported.motor_advice():
        typer.secho(f"A task cannot use this scene yet: {advice}", fg="yellow", err=True)
