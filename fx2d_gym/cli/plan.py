from typing import Annotated, Any

import typer

import fx2d_gym
from fx2d_gym.cli import shared
from fx2d_gym.extras import require

GUESS_HELP = "Start from this controller, as --policy names one, or from `none`. Repeatable. Default: those stored."
FRESH_HELP = "Searches that start from nothing, for each episode. More find better plans, and take longer."


def command(
    task: shared.Task,
    out: shared.Out,
    episodes: shared.Episodes = 1,
    seed: shared.Seed = 0,
    guess: Annotated[list[str] | None, typer.Option(metavar="DIR|pid|agent", help=GUESS_HELP)] = None,
    fresh: Annotated[int | None, typer.Option(metavar="N", help=FRESH_HELP)] = None,
    mode: shared.Mode = None,
    options: shared.Options = None,
    threads: shared.Threads = None,
) -> None:
    """Find the best actions for given episodes, and write their trajectory, a plot and a film."""
    require("compare", "fx2d plan", "matplotlib")
    from fx2d_gym.planning.result import CAVEAT, OUTPUTS
    from fx2d_gym.rollouts.problem import Problem
    from fx2d_gym.runs.folders import SETTINGS, claim

    settings = shared.environment_options(options, mode)
    guesses = guess and {name: shared.sb3_model(name) or name for name in guess if name.lower() != "none"}
    asked = Problem(task, settings).settings() | {"episodes": episodes, "seed": seed, "guess": guess, "fresh": fresh}
    if (out / SETTINGS).exists() or out.is_file():
        with claim(out, asked, OUTPUTS):  # Refuse another's folder before the work, and claim a new one only after it.
            pass
    with shared.on_interrupt("Nothing was written."):
        given: dict[str, Any] = {"seed": seed, "guesses": guesses, "fresh": fresh, "threads": threads} | settings
        found = fx2d_gym.plan(task, episodes, progress=True, **given)
    columns = {"plan": found.returns, **found.guesses}
    rows = [[str((seed or 0) + i), *(f"{each[i]:,.2f}" for each in columns.values())] for i in range(episodes)]
    shared.print_table(["Return, by seed", *columns], rows)
    with claim(out, asked, OUTPUTS):
        found.save(out)
    typer.echo(f"{CAVEAT}\nSaved {', '.join(OUTPUTS)} in {out}")
