from typing import Annotated, Any

import typer

import fx2d_gym
from fx2d_gym.cli import shared


def command(
    task: shared.Task,
    out: shared.Out,
    policy: shared.Policy = "agent",
    episodes: Annotated[int, typer.Option(metavar="N", help="How many the dataset is to hold.")] = 100,
    sample: Annotated[bool, typer.Option("--sample", help="Draw an agent's actions, as in its training.")] = False,
    noise: Annotated[float, typer.Option(metavar="STD", help="Gaussian noise on actions from -1 to 1.")] = 0.0,
    seed: shared.Seed = 0,
    mode: shared.Mode = None,
    options: shared.Options = None,
    threads: shared.Threads = None,
) -> None:
    """Record a controller's episodes as a Minari dataset."""
    settings: dict[str, Any] = shared.environment_options(options, mode) | {"seed": seed, "threads": threads}
    actor = policy and (shared.sb3_model(policy) or policy)
    with shared.on_interrupt(f"Every finished episode is in {out}. Run the same command to finish"):
        dataset = fx2d_gym.record(task, actor, episodes, out=out, sample=sample, noise=noise, progress=True, **settings)
    typer.echo(f"{out} holds {dataset.total_episodes:,} episodes, with {dataset.total_steps:,} steps")
