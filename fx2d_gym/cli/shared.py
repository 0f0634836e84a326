"""Arguments and output that several commands have in common."""

import csv
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
import yaml
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

import fx2d_gym

ModeName = Literal["position", "velocity", "effort"]
AlgoName = Literal["ppo", "sac", "ars", "sb3-ppo", "sb3-sac", "bc"]
ALGO_HELP = "Default: the task's own, usually ppo."
TASK_HELP = "A short name such as Hopper, a full id, or the folder of your own task."
FREE_HELP = (
    "A number to find, such as link1.mass, or in fit also delay or shoulder.effort.scale. "
    "NAME=LOW,HIGH bounds it, which train and tune need."
)
FLAGS = {"task", "algo", "out", "steps", "seconds", "seed", "seeds", "episodes", "threads", "progress", "entries"}
FLAGS |= {
    "hyper",
    "start",
    "callback",
    "margin",
    "realistic",
    "residual",
    "requirements",
    "best",
    "guesses",
    "fresh",
    "free",
    "tasks",
    "workers",
    "ray",
    "data",
    "sample",
    "noise",
}

Task = Annotated[str, typer.Argument(metavar="TASK", help=TASK_HELP)]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Output folder. One that holds a different run is refused.")]
Algo = Annotated[AlgoName | None, typer.Option(help=ALGO_HELP)]
Steps = Annotated[int | None, typer.Option(metavar="N", help="Budget in simulated steps. Default: the task's own.")]
Seconds = Annotated[float | None, typer.Option(metavar="S", help="Budget in seconds, not counting compiling.")]
Seed = Annotated[int | None, typer.Option(metavar="K", help="The seed, or the first of several. Default: 0.")]
Seeds = Annotated[int, typer.Option(help="Runs for each side or setting. A comparison's verdict needs 7 or more.")]
Episodes = Annotated[int, typer.Option(help="How many: unseen ones to score every run on, or those to plan or record.")]
Mode = Annotated[ModeName | None, typer.Option(help="Control mode. Default: the task's own.")]
Policy = Annotated[
    str | None,
    typer.Option(
        metavar="DIR|pid|agent", help="pid, agent (the shipped one), a folder from train or tune, or an SB3 model.zip."
    ),
]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="The most cores to use. Default: all.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Local processes. Default: one a core in use.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster, or on a new `local` one.")]
TensorBoard = Annotated[bool, typer.Option("--tensorboard", help="Log to DIR/tensorboard.")]
Options = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An environment option, such as action_delay=2 or mass=0.5,2."),
]
Hyper = Annotated[
    list[str] | None,
    typer.Option("--hyper", metavar="NAME=VALUE", help="A hyper-parameter, such as gamma=0.99 or layers=32,32."),
]
Free = Annotated[list[str] | None, typer.Option(metavar="NAME", help=FREE_HELP)]
Require = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="A requirement, such as gain_margin=6 or overshoot=0.1. `none` drops all."),
]


def pairs(items: Iterable[str] | None, flag: str) -> dict[str, str]:
    found = {}
    for item in items or ():
        name, equals, value = (part.strip() for part in item.partition("="))
        if not (name and equals and value):
            raise ValueError(f"{flag} takes NAME=VALUE, not {item!r}")
        if name in found:
            raise ValueError(f"{flag} gives {name!r} twice")
        found[name] = value
    return found


def environment_options(items: Iterable[str] | None, mode: str | None = None, several: bool = False) -> dict[str, Any]:
    options = {name: (_values if several else _value)(text, "--set") for name, text in pairs(items, "--set").items()}
    if flags := options.keys() & FLAGS:
        raise ValueError(f"--set {flags.pop()} is not an environment option: see --help for the command's own flags")
    if mode and options.get("control_mode", mode) not in (mode, [mode]):
        raise ValueError(f"--mode {mode} and --set control_mode={options['control_mode']} disagree: give only one")
    return options | ({"control_mode": mode} if mode else {})


def hyperparameters(items: Iterable[str] | None, several: bool = False) -> dict[str, Any]:
    return {name: (_values if several else _value)(text, "--hyper") for name, text in pairs(items, "--hyper").items()}


def bounds(items: Iterable[str] | None) -> dict[str, Any]:
    return {name: _value(text, "--free") for name, text in pairs(items, "--free").items()}


def requirements(items: Sequence[str] | None) -> dict[str, Any] | None:
    """`none` drops all that are not given here, and `NAME=none` one of them."""
    from fx2d_gym.control.requirements import Only

    if not items:
        return None
    given = pairs((item for item in items if item.lower() != "none"), "--require")
    bounds = {name: None if it.lower() == "none" else _value(it, "--require") for name, it in given.items()}
    return Only(bounds) if len(given) < len(items) else bounds


def _values(text: str, flag: str) -> list[Any]:
    """Those between slashes. A path that exists is one value, and so is anything in double quotes."""
    parts = [text] if os.path.exists(text) else next(csv.reader([text], delimiter="/"))  # noqa: PTH110 (never raises)
    if not all(map(str.strip, parts)):
        raise ValueError(f"{flag} has an empty value in {text!r}")
    return [_value(part, flag) for part in parts]


def _value(text: str, flag: str) -> Any:
    """A number, a range of them, or else YAML."""
    for number in (int, float):
        try:
            values = tuple(number(part) for part in text.strip("[]()").split(","))
            return values if len(values) > 1 else values[0]
        except ValueError:
            continue
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise ValueError(f"{flag} cannot read the value {text!r}") from None


def sb3_model(source: str) -> Any:
    """Load model.zip, model.zip,vecnormalize.pkl or model.zip,none. Any other source gives None."""
    model, comma, normalizer = source.partition(".zip,")
    if comma:
        return fx2d_gym.load_sb3(f"{model}.zip", False if normalizer.lower() == "none" else normalizer or None)
    return fx2d_gym.load_sb3(source) if source.endswith(".zip") else None


@contextmanager
def on_interrupt(message: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(f"Interrupted. {message}", err=True)
        raise typer.Exit(130) from None


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | Text]], text_columns: int = 1) -> None:
    """Cells are text, never markup. Columns after the first `text_columns` are numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for i, title in enumerate(header):
        table.add_column(Text(title), justify="left" if i < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    Console().print(table)


@contextmanager
def own_requirement_notes() -> Iterator[None]:
    """`print_requirements` says what the warning would."""
    from fx2d_gym.control.requirements import RequirementWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RequirementWarning)
        yield


def print_requirements(run: Any) -> None:
    for each in sorted(run.findings, key=lambda each: each.met):
        typer.secho(f"{'Met' if each.met else 'MISSED'}: {each}.", fg=None if each.met else "red", bold=not each.met)
    if not all(run.met.values()):
        typer.echo("This is the closest controller that was found. Try a larger budget, or a looser bound.")


def print_run(run: Any, out: Path) -> None:
    from fx2d_gym.runs.run import larger_budget

    typer.echo(f"Validation return {run.best:,.1f} after {run.steps:,} steps in {run.seconds:.1f} s. Saved in {out}")
    if run.still_improving or run.kept is run.curve[0]:
        state = "was still improving" if run.still_improving else "did not improve"
        typer.echo(f"It {state}. For a larger budget, pass --seconds {larger_budget(run.seconds)} and a new --out.")
    if run.design:
        rows = [(name, *(f"{x:.4g}" for x in (it, *run.settings["free"][name]))) for name, it in run.design.items()]
        print_table(("Free", "Found", "From", "To"), rows)
        typer.echo(f"The controller is for that machine. Run it with --set scene={out.resolve() / 'scene.yaml'}")
