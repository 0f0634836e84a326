"""The sentences and the tables that the terminal and the report share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fx2d_gym.advice import argument
from fx2d_gym.comparison.statistics import Estimate
from fx2d_gym.comparison.wording import ABSENT, number, percent
from fx2d_gym.sweeps.aggregates import FEWEST_SEEDS
from fx2d_gym.sweeps.scores import Scores

TITLES = {"iqm": "IQM", "median": "Median", "mean": "Mean", "optimality_gap": "Optimality gap"}
ENOUGH_SEEDS = 10
SCALE = "A score is a run's mean return, scaled on each task so that doing nothing is 0 and the sweep's best run is 1."

Table = tuple[list[str], list[list[str]]]
"""The header and the rows."""


def estimate(found: Estimate) -> str:
    return f"{found.value:z.3f}" + ("" if math.isnan(found.low) else f" ({found.low:z.3f} to {found.high:z.3f})")


def headline(sweep: Scores) -> str:
    text = f"{sweep.best} is best on validation episodes." if len(sweep.settings) > 1 else "One setting was run."
    if failed := _never_successful(sweep):
        return f"No run succeeded at {', '.join(failed)}, so the scores there only compare returns. {text}"
    return text


def evidence(sweep: Scores) -> str:
    text = f"On test episodes, its IQM score is {estimate(sweep.aggregates[sweep.best]['iqm'])}."
    for name, chance in list(sweep.improvements.items())[:1]:
        clear = ", so more seeds are needed to tell the two apart" if chance.low <= 0.5 <= chance.high else ""
        text += f" A run of it beats one of the runner-up, {name}, with a chance of {estimate(chance)}{clear}."
    return text


def scope(sweep: Scores) -> str:
    seeds = _seeds(sweep)
    ended = ", ".join(task for task in sweep.tasks if sweep.measure(task) == "success")
    text = SCALE + (f" Success ends an episode of {ended}, so there it stands for the return." if ended else "")
    text += f" Each setting has {seeds} seed{'s' * (seeds > 1)} a task, on {sweep.episodes} test episodes."
    return text + " Brackets hold 95% intervals."


def cautions(sweep: Scores) -> list[str]:
    notes, seeds, best = [], _seeds(sweep), sweep.best
    if seeds < FEWEST_SEEDS:
        notes.append(
            f"Luck in training cannot be ruled out. A score's interval needs {argument('seeds', FEWEST_SEEDS)} or more."
        )
    elif seeds < ENOUGH_SEEDS:
        more = argument("seeds", ENOUGH_SEEDS)
        notes.append(
            f"With {seeds} seeds, a bootstrap's intervals are too narrow. To publish them, use {more} or more."
        )
    if stopped := [row for row in sweep.runs if row.get("error")]:
        first = stopped[0]
        notes.append(
            f"{len(stopped)} of {len(sweep.runs)} runs diverged, and score as doing nothing. "
            f"The first had {first['setting']}: {first['error']}."
        )
    if missed := int(np.sum((met := sweep.table("met")[best]) == 0)):
        notes.append(f"{missed} of the {met.size} runs of {best} miss a requirement.")
    if np.mean(sweep.table("still_improving")[best] == 1) >= 0.5:
        notes.append(f"Most runs of {best} were still improving, so a larger budget may favour another setting.")
    if unlearned := [task for task, scale in sweep.scales.items() if scale["high"] <= scale["idle"]]:
        notes.append(f"No run beats doing nothing on {', '.join(unlearned)}, so there the worst run scores 0.")
    options = [
        {key: it for key, it in each.items() if key not in ("algo", "hyper")} for each in sweep.settings.values()
    ]
    if any(each != options[0] for each in options):
        notes.append("Each setting is scored under its own options, so one that makes the task easier scores higher.")
    return notes


def ranking(sweep: Scores, kinds: tuple[str, ...] = ("iqm",), chances: bool = False) -> Table:
    columns = {"Validation IQM": {name: f"{value:z.3f}" for name, value in sweep.validation.items()}}
    for kind in kinds:
        columns[f"Test {TITLES[kind] if kind == 'iqm' else TITLES[kind].lower()}"] = {
            name: estimate(each[kind]) for name, each in sweep.aggregates.items()
        }
    if chances and sweep.improvements:
        columns["Chance that the first beats it"] = {name: estimate(it) for name, it in sweep.improvements.items()}
    if any("met" in row for row in sweep.runs):
        met = sweep.table("met").items()
        columns["Requirements met"] = {name: f"{np.sum(it == 1)} of {np.isfinite(it).sum()}" for name, it in met}
    rows = [[name, *(column.get(name, ABSENT) for column in columns.values())] for name in sweep.ranking]
    return ["Setting", *columns], rows


def of_task(sweep: Scores, task: str) -> Table:
    """The test returns of the seeds, and their means of what else the task measures."""
    place = sweep.tasks.index(task)

    def column(key: str, how: Callable[[np.ndarray], Any], show: Callable[[float], str] = number) -> list[str]:
        table = sweep.table(key)
        known = (table[name][place][np.isfinite(table[name][place])] for name in sweep.ranking)
        return [show(how(each)) if each.size else ABSENT for each in known]

    cells = {
        "Median return": column("return", np.median),
        "Worst seed": column("return", np.min),
        "Best seed": column("return", np.max),
        "Success rate": column("success", np.mean, percent),
        "Cost": column("cost", np.mean),
        "Training steps": column("training_steps", np.mean),
        "CPU seconds": column("cpu_seconds", np.mean),
    }
    cells = {title: each for title, each in cells.items() if set(each) != {ABSENT}}
    return ["Setting", *cells], [list(row) for row in zip(sweep.ranking, *cells.values(), strict=True)]


def _never_successful(sweep: Scores) -> list[str]:
    succeeded = {row["task"] for row in sweep.runs if row.get("success")}
    return [task for task in sweep.tasks if sweep.measure(task) == "success" and task not in succeeded]


def _seeds(sweep: Scores) -> int:
    return len(sweep.runs) // (len(sweep.tasks) * len(sweep.settings))
