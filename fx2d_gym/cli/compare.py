import runpy
from typing import Annotated, Any

import typer
from rich.text import Text

from fx2d_gym.cli import shared

ADD_HELP = "Enter your own: a folder from train or tune, an SB3 model.zip[,vecnormalize.pkl], or file.py:name."
REALISTIC_HELP = "Tune, train and score both sides with delay, noise and uncertain masses."
BEST_HELP = "Add the best plan found for each episode, and how close each side comes. It takes seconds an episode."
MARGIN_HELP = "The difference that counts as none, as a share of the better side's lead over doing nothing."
NO_CONTROLLER = 'has no classical controller, so "pid" is linear feedback on its observations, tuned from zero.'


def command(
    tasks: Annotated[list[str], typer.Argument(metavar="TASK...", help=f"{shared.TASK_HELP} Several get DIR/<task>.")],
    out: shared.Out,
    algo: shared.Algo = None,
    seeds: shared.Seeds = 10,
    seed: shared.Seed = 0,
    episodes: shared.Episodes = 256,
    steps: shared.Steps = None,
    seconds: shared.Seconds = None,
    hyper: shared.Hyper = None,
    require: shared.Require = None,
    mode: shared.Mode = None,
    pid_mode: Annotated[shared.ModeName | None, typer.Option(help="How the PID acts. Default: --mode.")] = None,
    agent_mode: Annotated[shared.ModeName | None, typer.Option(help="How the agent acts. Default: --mode.")] = None,
    options: shared.Options = None,
    add: Annotated[list[str] | None, typer.Option(metavar="NAME=PATH", help=ADD_HELP)] = None,
    residual: Annotated[bool, typer.Option("--residual", help="Add an agent that corrects the tuned PID.")] = False,
    mpc: Annotated[bool, typer.Option("--mpc", help="Add MPC on the true model, as a yardstick.")] = False,
    best: Annotated[bool, typer.Option("--best", help=BEST_HELP)] = False,
    realistic: Annotated[bool, typer.Option("--realistic", help=REALISTIC_HELP)] = False,
    margin: Annotated[float, typer.Option(metavar="SHARE", help=MARGIN_HELP)] = 0.02,
    robustness: Annotated[bool, typer.Option(help="Measure robustness curves, and gain and delay margins.")] = True,
    threads: shared.Threads = None,
    workers: shared.Workers = None,
    ray: shared.Ray = None,
) -> None:
    """Tune a PID and train an agent, score both on the same unseen episodes, and write a report."""
    from fx2d_gym.comparison import Plan, carry_out
    from fx2d_gym.comparison.result import REPORT
    from fx2d_sim.runtime.limits import at_most

    arguments: dict[str, Any] = {"seeds": seeds, "seed": seed, "episodes": episodes, "steps": steps, "seconds": seconds}
    arguments |= {"pid_mode": pid_mode, "agent_mode": agent_mode, "robustness": robustness, "mpc": mpc}
    arguments |= {"residual": residual, "realistic": realistic, "margin": margin, "best": best}
    arguments |= {"hyper": shared.hyperparameters(hyper)} | shared.environment_options(options, mode)
    plans = {}
    with at_most(threads), shared.on_interrupt("Finished runs are kept: the same command carries on from them."):
        for task in tasks:
            entries = {name: _load(source) for name, source in shared.pairs(add, "--add").items()}
            plan = Plan(task, algo, entries=entries, requirements=shared.requirements(require), **arguments)
            folder = out if len(tasks) == 1 else out / plan.settings["task"]
            if folder in plans:
                raise ValueError(f"Two of the tasks are called {folder.name}")
            plans[folder] = plan
            if not plan.classical.task_class.gains:
                typer.secho(f"{plan.classical.name} {NO_CONTROLLER}", fg="yellow")
        comparisons = carry_out(plans, workers, ray, progress=True)
    for folder, comparison in zip(plans, comparisons, strict=True):
        _print(comparison)
        typer.echo(f"Report: {folder / REPORT}")


def _load(source: str) -> Any:
    file, _, name = source.rpartition(":")
    if file.endswith(".py"):
        if name not in (defined := runpy.run_path(file)):
            raise ValueError(f"{file} does not define {name!r}")
        return defined[name]() if isinstance(defined[name], type) else defined[name]
    if source.endswith(".py"):
        raise ValueError(f"Say which controller in the file to enter, as in {source}:controller")
    return shared.sb3_model(source) or source


def _print(comparison: Any) -> None:
    from fx2d_gym.comparison import wording

    for note in wording.missed(comparison):
        typer.secho(note, fg="red", bold=True)
    rows = [
        [Text(row.label), *(Text(cell, "bold" if i == row.best else "") for i, cell in enumerate(row.cells))]
        for row in wording.table(comparison)
    ]
    shared.print_table([comparison.task, *comparison.contenders], rows)
    typer.secho(wording.headline(comparison.contests[0]), bold=True)
    lines = [wording.evidence(comparison.contests[0]), wording.budget(comparison), wording.headroom(comparison)]
    lines += wording.confidence(comparison), wording.scope(comparison), wording.conditions(comparison)
    typer.echo("\n".join(filter(None, lines)))
    for note in wording.cautions(comparison):
        typer.secho(note, fg="yellow")
