"""How soon `fx2d train --algo ars` reaches a given return: python benchmarks/policy_search.py [--tasks Hopper]

Times are those of the first checkpoint whose mean validation return reaches the goal, with a warm cache.
"""

import math
import statistics

import typer

import fx2d_gym

# Task -> the return to reach, and the seconds after which a run is stopped.
GOALS = {"Hopper": (3000.0, 10.0), "Walker2d": (4000.0, 60.0)}


def main(tasks: list[str] | None = None, seeds: int = 5, most_seconds: float = math.inf) -> None:
    for task in tasks or GOALS:
        (goal, seconds), times = GOALS[task], []
        for seed in range(seeds):
            run = fx2d_gym.train(task, "ars", seconds=min(seconds, most_seconds), seed=seed)
            first = next((point for point in run.curve if point["return"] >= goal), None)
            times.append(first["seconds"] if first else math.inf)
            reached = "{seconds:.1f} s, {cpu_seconds:.1f} CPU s, {steps:,} steps".format(**first) if first else "never"
            print(f"{task} seed {seed}: {goal:,.0f} reached: {reached}; best {run.best:,.0f}")
        print(f"{task}: median {statistics.median(times):.1f} s")


if __name__ == "__main__":
    typer.run(main)
