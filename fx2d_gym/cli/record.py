from typing import Annotated, Any

import typer

import fx2d_gym
from fx2d_gym.cli import shared


def command(
    task: shared.Task,
    out: shared.Out,
    policy: shared.Policy = "agent",
    episodes: shared.Episodes = 100,
    sample: Annotated[bool, typer.Option("--sample", help="Draw an agent's actions, as in its training.")] = False,
    noise: Annotated[float, typer.Option(metavar="STD", help="Gaussian noise on actions from -1 to 1.")] = 0.0,
    seed: shared.Seed = 0,
    mode: shared.Mode = None,
    options: shared.Options = None,
    threads: shared.Threads = None,
) -> None:
    """Record a controller's episodes as a Minari dataset. With --policy mouse or keys, you act, in a window."""
    from fx2d_gym.datasets.recording import BY_HAND
    from fx2d_gym.runs.demonstrations import DATA

    settings: dict[str, Any] = shared.environment_options(options, mode) | {"seed": seed, "threads": threads}
    actor = policy and (shared.sb3_model(policy) or policy)
    with shared.on_interrupt(f"Every finished episode is in {out}. Run the same command to finish"):
        if policy not in BY_HAND:
            fx2d_gym.record(task, actor, episodes, out=out, sample=sample, noise=noise, progress=True, **settings)
        elif sample or noise:
            raise ValueError(f"--sample and --noise are for a controller, and not for --policy {policy}")
        else:
            fx2d_gym.play(task, policy, out=out, episodes=episodes, **settings)
    from minari import MinariDataset

    dataset = MinariDataset(out / DATA)
    typer.echo(f"{out} holds {dataset.total_episodes:,} episodes, with {dataset.total_steps:,} steps")
