"""The suite's comparisons, each with its task's default settings."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from publishing.results import load
from timing import Row

import fx2d_gym
from fx2d_gym.comparison import Comparison, Plan, carry_out
from fx2d_gym.comparison.contenders import PID, RESIDUAL, UNTUNED, ZERO
from fx2d_gym.comparison.wording import duration, interval, margin_cells, number, outcome
from fx2d_gym.runs.job import Job
from fx2d_gym.runs.many import run_many

DEMO, DEMO_RUNS = "Arm", 3
LONG, LONG_SECONDS = "three minutes", 180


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


def longer(folder: Path, tasks: list[str] | None = None) -> Iterator[Row]:
    """For each task that the PID wins in the stored `suite`, one agent of three minutes enters the same comparison.

    It has one core, as every run of a comparison has.
    """
    names = tasks or [row["Task"] for row in load("suite").rows if row["Verdict"] == f"{PID} wins"]
    jobs = {folder / name / "agent": Job(Plan(name).learned, "ppo", seconds=LONG_SECONDS) for name in names}
    for name, run in zip(names, run_many(jobs, progress=True).values(), strict=True):
        found = fx2d_gym.compare(name, entries={LONG: run}, robustness=False, out=folder / name / "comparison")
        contest = next(each for each in found.contests if (each.first, each.second) == (PID, LONG))
        cells = {title: cell for title, cell in scores(found).items() if title in ("Task", "PID", "Agent")}
        yield cells | {
            "Three-minute agent": number(found.estimates[LONG].value),
            "Its steps": f"{run.steps / 1e6:.0f}M",
            "Meets the requirements": "yes" if all(run.met.values()) else "no",
            "Against PID": outcome(contest).replace(LONG, "agent"),
            "The budget": found.budget.finding if found.budget else "–",
        }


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
