from pathlib import Path
from typing import Annotated, Any

import typer

import fx2d_gym
from fx2d_gym.cli import shared


def command(
    subject: Annotated[str, typer.Argument(metavar="TASK|SCENE.yml", help=f"{shared.TASK_HELP} Or a scene or model.")],
    policy: shared.Policy = None,
    video: Annotated[
        Path | None,
        typer.Option("--video", "--out", metavar="FILE", help="Record one episode as .mp4 or .gif, and exit."),
    ] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="The most to record. For a scene, 5.")] = None,
    seed: shared.Seed = None,
    joint: Annotated[str | None, typer.Option(metavar="NAME", help="The motor or tracked value to plot.")] = None,
    overlay: Annotated[bool, typer.Option("--overlay", help="Show contact forces and efforts.")] = False,
    size: Annotated[tuple[int, int] | None, typer.Option(metavar="W H", help="Of the picture, in pixels.")] = None,
    mode: shared.Mode = None,
    options: shared.Options = None,
) -> None:
    """Watch a task or a scene in real time, and disturb it with the mouse. Without --policy, the keyboard acts."""
    from fx2d_gym.rollouts.animation import video_path
    from fx2d_gym.viewing.live import is_scene_file
    from fx2d_sim import load_scene

    settings: dict[str, Any] = shared.environment_options(options, mode) | ({} if seed is None else {"seed": seed})
    if is_scene_file(subject) and (settings or policy):
        raise ValueError("--policy, --seed, --mode and --set are for a task. A scene file runs as it is written")
    if video is None and seconds is not None:
        raise ValueError("--seconds is the length of a recording, so it needs --video")
    actor = policy and (shared.sb3_model(policy) or policy)
    with shared.on_interrupt("No video was written." if video else ""):
        if video is None:
            return fx2d_gym.play(subject, actor, size=size, plot=joint, overlay=overlay, **settings)
        video_path(video)
        filmed = load_scene(subject) if is_scene_file(subject) else subject
        animation = fx2d_gym.animate(filmed, actor, seconds=seconds, size=size, overlay=overlay, **settings)
        animation.save(video)
    typer.echo(f"Saved {animation.seconds:g} s in {video}")
