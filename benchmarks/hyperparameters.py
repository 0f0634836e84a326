"""Choose settings and budgets on validation episodes: python benchmarks/hyperparameters.py [TASK[:MODE] ...]

For each task it prints the `ppo` and `cma` lines of training.yaml, by the rules of `choose_ppo` and `choose_cma`. With
--try, it scores changes to the task's present settings instead, which is how the defaults are chosen. No test episode
is run, and no seed that a comparison trains with.
"""

import argparse
import math
from collections.abc import Iterator
from contextlib import closing
from statistics import mean, median
from time import process_time
from typing import Any

import numpy as np
import yaml

import fx2d_gym
from fx2d_gym.comparison.statistics import MARGIN
from fx2d_gym.learners.cma_es import GainSearch
from fx2d_gym.learners.hyperparameters import CMA
from fx2d_gym.learners.seeds import VALIDATION
from fx2d_gym.policies.baseline import controller_modes
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.job import Job
from fx2d_gym.runs.recipes import load_recipe, recipe_of

FIRST_SEED, EPISODES = 1000, 512
CANDIDATES: list[dict[str, Any]] = [
    {},
    {"gamma": 0.99},
    {"steps": 1_600_000},
    {"steps": 1_600_000, "gamma": 0.99, "log_std_init": -1.5},
    {"steps": 2_400_000, "n_envs": 128, "batch_size": 512, "log_std_init": -1},
    {"steps": 1_600_000, "gamma": 0.97, "log_std_init": -1.5, "critic_layers": [64, 64]},
    {"steps": 3_000_000, "gae_lambda": 0.98, "log_std_init": -0.3, "learning_rate": 0.003},
    {"steps": 5_000_000, "activation": "tanh", "log_std_init": -0.3, "learning_rate": 0.002},
]
"""The defaults first, and then changes to them in order of cost."""
SHORT_HORIZONS = [{"gamma": 0.9, "gae_lambda": 0.9}, {"gamma": 0.8, "gae_lambda": 0.8, "log_std_init": 0.2}]
"""If the first improves on a task's settings, it gets the one whose worst seed is the better."""
SHORT_EPISODE = 500
"""They are tried only under this length. A gait takes longer than ten steps to pay."""
LONG_EPISODE, PPO_SECONDS = 1000, 24.0
"""A runner's seeds differ by more than a doubled budget gains, so a few trials cannot settle its budget. It gets
twice the default if that takes less than this much CPU time."""
CMA_BUDGETS = [750_000 << k for k in range(5)]
CMA_SECONDS, DEMO_SECONDS = 10.0, {"Arm": 2.0}
"""Limits on a search's CPU time, which keep the suite under 15 minutes on two cores, and `make demo` under 30 s."""
PAIRED_SEEDS = 3
"""For a choice between two settings that both work."""


def score(problem: Problem, controller: Any) -> float:
    """The mean validation return, less the two standard errors by which a test of 256 episodes could fall short."""
    result = fx2d_gym.rollout(problem.task, controller, EPISODES, seed=VALIDATION, threads=1, **problem.options)
    return float(result.returns.mean() - 2 * result.returns.std() / math.sqrt(256))


def trials(
    problem: Problem, method: str, hyper: dict[str, Any], seeds: int, goal: float = math.inf
) -> Iterator[tuple[float, float]]:
    """Each seed's score and CPU time. A run ends when it reaches the goal."""
    job = Job(problem, method, hyper=hyper)
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        run = job.with_seed(seed).run(
            1, lambda run: run.curve[-1]["return"] >= goal and score(problem, run.controller) >= goal
        )
        yield score(problem, run.controller), run.cpu_seconds


def flow(hyper: dict[str, Any]) -> str:
    return yaml.safe_dump(hyper, default_flow_style=True, sort_keys=False, width=200).strip()


def first_to_solve(problem: Problem, defaults: dict[str, Any], seeds: int, goal: float) -> dict[str, Any]:
    """Or, if no candidate always reaches the goal, the one that got furthest."""
    failed = []
    for candidate in CANDIDATES:
        costs: list[float] = []
        for result, cost in trials(problem, "ppo", defaults | candidate, seeds, goal):
            if result < goal:
                print(f"# {flow(candidate)}: after {len(costs)} good seeds, one ends at {result:.4g}", flush=True)
                failed.append((len(costs), result, candidate))
                break
            costs.append(cost)
        else:
            print(f"# {flow(candidate)}: {seeds} seeds reach {goal:g}, in a median of {median(costs):.1f} CPU s")
            return candidate
    return max(failed, key=lambda row: row[:2])[2]


def improves(problem: Problem, hyper: dict[str, Any], change: dict[str, Any]) -> bool:
    """Whether the seeds gain more than the margin of a comparison, on average. A change is dropped once behind."""
    idle, gains = score(problem, None), []
    sides = (trials(problem, "ppo", each, PAIRED_SEEDS) for each in (hyper, hyper | change))
    for (before, _), (after, _) in zip(*sides, strict=True):
        gains.append((after - before) / (max(before, after) - idle))
        if sum(gains) <= 0:
            break
    print(f"# {flow(change)} gains {', '.join(f'{gain:.1%}' for gain in gains)}")
    return mean(gains) > MARGIN


def affords_twice(problem: Problem, hyper: dict[str, Any]) -> bool:
    tenth = Job(problem, "ppo", FIRST_SEED, hyper=hyper).run(1, lambda run: run.progress >= 0.1)
    return 2 * tenth.cpu_seconds / tenth.progress < PPO_SECONDS


def choose_ppo(problem: Problem, seeds: int, goal: float) -> dict[str, Any]:
    """The cheapest candidate with which every seed reaches the goal, with a shorter horizon or a longer budget."""
    defaults = recipe_of({}, problem).ppo.model_dump()
    chosen = first_to_solve(problem, defaults, seeds, goal)
    if problem.limit < SHORT_EPISODE and improves(problem, defaults | chosen, SHORT_HORIZONS[0]):
        shorter = (chosen | each for each in SHORT_HORIZONS)
        return max(shorter, key=lambda each: min(trials(problem, "ppo", defaults | each, PAIRED_SEEDS)))
    if problem.limit >= LONG_EPISODE and "steps" not in chosen and affords_twice(problem, defaults | chosen):
        return chosen | {"steps": 2 * defaults["steps"]}
    return chosen


def search_scores(problem: Problem, seed: int) -> Iterator[float]:
    """At each budget that is reached in time. CMA-ES has no schedule, so one search passes through them all."""
    steps, seconds = 0, 0.0
    with closing(GainSearch(problem, load_recipe(problem).cma, np.random.default_rng(seed), 1, {})) as search:
        for budget in CMA_BUDGETS:
            if seconds * budget > DEMO_SECONDS.get(problem.name, CMA_SECONDS) * steps:
                return
            began = process_time()
            while steps < budget:
                steps += search.improve(0.0).steps
            seconds += process_time() - began
            yield score(problem, search.controller())


def choose_cma(problem: Problem) -> dict[str, Any]:
    """The default budget if it comes within a third of a margin of the best score, or else the least that does."""
    searches = [search_scores(problem, FIRST_SEED + k) for k in range(PAIRED_SEEDS)]
    scores = dict(zip(CMA_BUDGETS, map(median, zip(*searches, strict=False)), strict=False))
    print("#", ", ".join(f"{steps:,} steps: {result:.4g}" for steps, result in scores.items()))
    best, idle = max(scores.values()), score(problem, None)
    enough = [steps for steps, result in scores.items() if best - result <= MARGIN / 3 * abs(best - idle)]
    return {} if CMA().steps in enough else {"steps": min(enough)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=fx2d_gym.task_names("suite"))
    parser.add_argument("--method", choices=["ppo", "cma"], help="by default both, and `ppo` for --try")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--goal", type=float, help="by default, the task's `solved`")
    parser.add_argument("--try", dest="changes", action="append", metavar="'NAME: VALUE, ...'")
    arguments = parser.parse_args()
    for entry in arguments.tasks:
        task, _, mode = entry.partition(":")
        learned = Problem(task, {"control_mode": mode or None})
        classical = Problem(task, {"control_mode": mode or controller_modes(learned.task_class)[0]})
        print(f"{learned.name}", flush=True)
        for change in arguments.changes or ():
            method, hyper = arguments.method or "ppo", yaml.safe_load(f"{{{change}}}")
            results = trials(classical if method == "cma" else learned, method, hyper, arguments.seeds)
            scores, costs = zip(*results, strict=True)
            listed = " ".join(f"{each:.4g}" for each in scores)
            print(f"{{{change}}}: {listed}, in {median(costs):.1f} CPU s each", flush=True)
        if not arguments.changes and arguments.method != "cma":
            goal = learned.task_class.solved if arguments.goal is None else arguments.goal
            print(f"ppo: {flow(choose_ppo(learned, arguments.seeds, goal))}  # in {learned.mode} mode", flush=True)
        if not arguments.changes and arguments.method != "ppo":
            print(f"cma: {flow(choose_cma(classical))}  # in {classical.mode} mode", flush=True)


if __name__ == "__main__":
    main()
