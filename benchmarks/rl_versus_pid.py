"""The suite's RL-versus-PID table, in Markdown: python benchmarks/rl_versus_pid.py OUT [--tasks Arm --tasks Hopper]

Each task is compared with its default settings. Run it again after a kill, and it carries on.
"""

from pathlib import Path

import typer

import fx2d_gym
from fx2d_gym.comparison import Comparison, Plan, carry_out
from fx2d_gym.comparison.wording import interval, number


def row(comparison: Comparison) -> list[str]:
    contest, cells = comparison.contests[0], [comparison.task, number(comparison.estimates["zero"].value)]
    for side in ("pid", comparison.agent):
        estimate, spent = comparison.estimates[side], comparison.contenders[side].spent()
        cells.append(f"{number(estimate.value)} ({interval(estimate)})")
        cells.append(f"{side}: {spent['steps'] / 1e6:.1f}M steps, {spent['cpu_seconds']:.0f} s")
    return [*cells, f"{contest.probability.value:.2f}", contest.winner or "cannot tell"]


def main(
    out: Path, tasks: list[str] | None = None, seeds: int = 4, workers: int | None = None, ray: str | None = None
) -> None:
    plans = {out / name: Plan(name, seeds=seeds) for name in tasks or fx2d_gym.task_names()}
    header = [
        "Task",
        "Zero actions",
        "Classical",
        "Cost per seed",
        "Agent",
        "Cost per seed",
        "P(agent does better)",
        "Winner",
    ]
    rows = [header, ["---"] * len(header), *map(row, carry_out(plans, workers, ray, progress=True))]
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in rows)
    (out / "table.md").write_text(table)
    print(table)


if __name__ == "__main__":
    typer.run(main)
