"""`plan`: the best actions that can be found for given episodes."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from os import PathLike
from typing import Any

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.derivatives.paths import Course
from fx2d_gym.episode.episode import Episode, whole_number
from fx2d_gym.episode.options import given
from fx2d_gym.planning import stages
from fx2d_gym.planning.receding import MOST_STEPS, usual_horizon
from fx2d_gym.planning.result import PlanResult
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.measuring import mode_of
from fx2d_gym.policies.policy import Policy
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.runs.progress import progress_bars
from fx2d_gym.task.lookup import TaskLike, TaskReference

STORED = ("pid", "agent", "untuned")
FRESH, MOST_FRESH = 4, 1000
NUMBERS_AT_ONCE = 1e6
"""Episodes are planned in groups whose Jacobians hold about this many numbers."""


def plan(
    task: TaskLike,
    episodes: int | None = None,
    *,
    seed: Any = 0,
    guesses: Sequence[Any] | Mapping[str, Any] | None = None,
    fresh: int | None = None,
    horizon: int | None = None,
    progress: bool = False,
    **options: Any,
) -> PlanResult:
    """Find the best actions for some episodes of a task, by the task's own reward.

    A plan knows its episode's future: the start, the hidden parameters, the set-points and the pushes. It is the best
    that was found, and not a proven optimum. It is never worse than a guess, nor than doing nothing.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        episodes: How many. By default one, or one for each seed in a list.
        seed: As in `rollout`: episode i is the first of an environment seeded `seed + i`, or `seed[i]`.
        guesses: Controllers or actions to start from, in a list or by name: anything that `rollout` takes. By default,
            "agent", and "pid" or else "untuned", where they exist and suit the options. `[]` starts from none.
        fresh: How many searches start from nothing, for each episode. More find better plans, in proportion to their
            time. The default is 4, or 1 for a task with a guess and over 14 coordinates and actions.
        horizon: How many steps those searches look ahead. The default is that of `MPC`.
        progress: Whether to show a progress bar.
        **options: Those of the environment, with `threads`.
    """
    options = given(options)
    if options.get("device", "cpu") != "cpu":
        raise ValueError("Planning runs on the processor, so leave out `device`")
    if seed is None:
        raise ValueError("A plan is for given episodes, so its seed cannot be None")
    count = (len(seed) if np.ndim(seed) else 1) if episodes is None else episodes
    with ExitStack() as stack:
        batch = Batch(task, count, **options)
        course = stack.enter_context(closing(Course(batch, options.get("threads"))))
        steps, starts = whole_number("A plan's max_episode_steps", batch.episode.limit, MOST_STEPS), course.starts(seed)
        horizon = usual_horizon(course) if horizon is None else min(whole_number("horizon", horizon, MOST_STEPS), steps)
        if fresh not in (None, 0):
            whole_number("fresh", fresh, MOST_FRESH)
        tried = _try(task, guesses, batch.episode, count, seed, options)
        if fresh is None:
            fresh = 1 if tried and stages.is_large(course) else FRESH
        returns = {name: each.returns for name, (each, _) in tried.items()}
        known = [np.zeros((count, steps, course.actions), np.float32)]
        for result, _ in tried.values():
            actions = result.trajectories["action"]
            known.append(np.pad(actions, ((0, 0), (0, steps - actions.shape[1]), (0, 0))))
        guide: Any = None
        if policies := [name for name, (_, found) in tried.items() if isinstance(found.policy, Policy)]:
            found = tried[leader := max(policies, key=lambda name: returns[name].mean())][1]
            guide = stack.enter_context(closing(Course(found.batch, options.get("threads"), found.policy)))
            guided = guide.starts(seed)

        bars = stack.enter_context(progress_bars(progress))
        bar = bars.add_task(f"{type(batch.task).__name__} plan", total=3 * count, best="")
        size = max(int(NUMBERS_AT_ONCE / (steps * len(course.units) ** 2 * (fresh + len(known)))), 1)
        rng, planned = np.random.default_rng(0), []
        for first in range(0, count, size):
            own = starts[group := slice(first, first + size)]
            candidates = [each[group] for each in known]
            # A short look ahead gains more, unless it leads to a fall that comes later.
            for ahead in dict.fromkeys([horizon, steps]) if guide else ():
                candidates.append(stages.with_variations(guide, guided[group], ahead, rng))
                if (course.follow(own, candidates[-1]).returns >= returns[leader][group]).all():
                    break
            bars.advance(bar, len(own))
            if fresh:
                candidates += [*stages.fresh_guesses(course, own, fresh, horizon, rng).swapaxes(0, 1)]
            bars.advance(bar, len(own))
            planned.append(
                stages.polish(
                    course, own, candidates, rng, lambda top: bars.update(bar, best=f"return {top.mean():,.1f}")
                )
            )
            bars.advance(bar, len(own))
    actions = np.concatenate(planned)
    result = rollout(task, actions, seed=seed, record=("observation", "reward"), **options)
    seen, rewards = (result.trajectories[name] for name in ("observation", "reward"))
    return PlanResult(
        TaskReference(task), options, seed, actions, result.returns, result.lengths, seen, rewards, returns
    )


def _try(task: Any, guesses: Any, episode: Episode, count: int, seed: Any, options: dict[str, Any]) -> dict[str, Any]:
    """By name: each guess's rollout, and what `find_controller` made of it."""
    stored, tried = guesses is None, {}
    if not isinstance(guesses, Mapping):
        listed = STORED if stored else guesses if isinstance(guesses, list | tuple) else [guesses]
        guesses = {
            str(each) if isinstance(each, str | PathLike) else f"guess {i}": each for i, each in enumerate(listed)
        }
    # An action must mean the same to a guess as to the plan, whatever else the guess was made with.
    same = {"control_mode": mode_of(episode.task), "action_type": episode.actuation.kind, "dt": episode.task.dt}
    same |= {"substeps": episode.substeps} | options
    for name, guess in guesses.items():
        if stored and name == "untuned" and ("pid" in tried or not episode.task.gains):
            continue
        try:
            found = find_controller(task, guess, same, count, f"The guess {name!r}")
        except (FileNotFoundError, ValueError):
            if stored:
                continue
            raise
        steps = min(np.shape(guess)[-2], episode.limit) if np.ndim(guess) > 1 else None
        result = rollout(task, found.policy, count, seed=seed, steps=steps, record="action", **found.options)
        tried[name] = result, found
    return tried
