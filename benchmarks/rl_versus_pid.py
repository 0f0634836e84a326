"""The suite's comparisons, each with its task's default settings."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from timing import Row

import fx2d_gym
from fx2d_gym.comparison import Comparison, Plan, carry_out
from fx2d_gym.comparison.contenders import PID, RESIDUAL, UNTUNED, ZERO
from fx2d_gym.comparison.wording import duration, interval, margin_cells, number, outcome

DEMO, DEMO_RUNS = "Arm", 3


def scores(comparison: Comparison) -> dict[str, str]:
    estimates = comparison.estimates
    cells = {"Task": comparison.task} | {name.title(): number(estimates[name].value) for name in (ZERO, UNTUNED)}
    for title, side in {"PID": PID, "Agent": comparison.agent}.items():
        cells[title] = f"{number(estimates[side].value)} ({interval(estimates[side])})"
    cells["Verdict"] = outcome(comparison.contests[0])
    for each in comparison.contests:
        if (each.first, each.second) == (PID, RESIDUAL):
            cells |= {"PID + residual": number(estimates[RESIDUAL].value), "Against PID": outcome(each)}
    return cells


def margins_and_costs(comparison: Comparison) -> dict[str, str]:
    cells = {"Task": comparison.task, "Step": duration(comparison.dt)}
    for title, side in {"PID": PID, "Agent": comparison.agent}.items():
        (down, up, delay), spent = margin_cells(comparison.margins[side]), comparison.contenders[side].spent()
        cells[f"{title}: gain down, up (dB)"], cells[f"{title}: delay (steps)"] = f"{down}, {up}", delay.split()[0]
        cells[f"{title}: cost of a seed"] = f"{spent['steps'] / 1e6:.1f}M steps, {spent['cpu_seconds']:.1f} s"
    return cells


def compared(folder: Path, tasks: list[str] | None, **settings: bool) -> list[Comparison]:
    plans = {folder / name: Plan(name, **settings) for name in tasks or fx2d_gym.task_names("suite")}
    return carry_out(plans, progress=True)


def suite(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    return (scores(each) | margins_and_costs(each) for each in compared(folder, tasks, residual=True))


def realistic(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    return map(scores, compared(folder, tasks, realistic=True, robustness=False))


def demo() -> Iterator[Row]:
    """The whole command, after a first run that compiles whatever it must."""

    def seconds() -> float:
        with TemporaryDirectory() as out:
            began = perf_counter()
            command = [sys.executable, "-m", "fx2d_gym.cli", "compare", DEMO, "--out", out]
            subprocess.run(command, check=True, capture_output=True)
            return perf_counter() - began

    _, *found = (seconds() for _ in range(1 + DEMO_RUNS))
    yield {"Task": DEMO, "Time": f"{min(found):.0f} to {max(found):.0f} s"}
