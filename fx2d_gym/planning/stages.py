"""The search for whole episodes: fresh guesses, a controller with variations, then iLQR on whichever are promising."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fx2d_gym.derivatives.paths import Course, Paths
from fx2d_gym.planning.receding import MOST_COORDINATES, Settings, Window
from fx2d_gym.planning.search import Search

STRIDES = 6
"""A window moves on this many times within its own length."""
LARGE = 14
"""With more coordinates and actions than this, as legs have, iLQR costs much and gains little, so it does less."""
ITERATIONS = 4
"""iLQR runs in rounds of a few iterations. After each, the paths that have stalled or cannot catch up are dropped."""
STALLED, CATCHING_UP, PROMISING = 1e-4, 8.0, 0.75
"""A round's gain as a share of the lead over doing nothing; rounds at that gain; and a share of the best lead."""
HASTE_ITERATIONS, HASTE_DAMPING = 24, 0.01


def is_large(course: Course) -> bool:
    return len(course.units) > LARGE


def fresh_guesses(course: Course, starts: Any, count: int, horizon: int, rng: np.random.Generator) -> Any:
    """MPC in strides, several times over: [episode, guess, step, action]."""
    settings = Settings(horizon, np.linspace(0, horizon - 1, 6), iterations=2 if is_large(course) else 10, openings=1)
    actions = Window(course, settings, rng).sweep(starts.repeat(count, 0), max(horizon // STRIDES, 1))
    return actions.reshape(len(starts), count, *actions.shape[1:])


def with_variations(course: Course, starts: Any, horizon: int, rng: np.random.Generator) -> Any:
    """Add to the actions of the course's policy, which recovers from each variation as no fixed actions could.

    Source: Bertsekas, Tsitsiklis and Wu, "Rollout algorithms for combinatorial optimization" (1997).
    """
    stride = max(horizon // STRIDES // (1 + (horizon == course.episode.limit)), 1)
    settings = Settings(horizon, np.linspace(0, 2 * stride, 5), iterations=0, openings=1)
    return Window(course, settings, rng).sweep(starts, stride)


def polish(
    course: Course, starts: Any, guesses: Sequence[Any], rng: np.random.Generator, tell: Callable[[Any], Any]
) -> Any:
    """The best actions that iLQR finds from the guesses, each of which is [episode, step, action].

    The first does nothing. `tell` gets the best returns so far.
    """
    count = len(starts)
    search = Search(course, course.follow(np.tile(starts, (len(guesses), 1)), np.concatenate(guesses)), rng)
    returns, owners = search.paths.returns.reshape(-1, count), np.tile(np.arange(count), len(guesses))
    best, leads = search.pick(returns.argmax(0) * count + np.arange(count)), returns - returns[0]
    hopeful = (leads >= PROMISING * leads.max(0)).ravel()
    for _ in range((2 if is_large(course) else 16) * (len(course.units) <= MOST_COORDINATES)):
        search, owners = search.pick(hopeful), owners[hopeful]
        before = search.paths.returns
        for _ in range(ITERATIONS):
            search.refine()
        hasten(search)
        after = search.paths.returns
        for row in np.argsort(after):
            if after[row] > best.paths.returns[owners[row]]:
                best.put(owners[[row]], search.pick([row]))
        tell(top := best.paths.returns)
        gain = after - before
        hopeful = (gain > STALLED * (top - returns[0])[owners]) & (after + CATCHING_UP * gain >= top[owners])
        if not hopeful.any():
            break
    return best.paths.actions


def hasten(search: Search) -> None:
    """Where the reward pays for crossing a threshold, aim to cross it sooner, and keep what the reward prefers.

    The time is cut by bisection. This is what solves a minimum-time task, whose reward has no slope at all.
    """

    def arrivals(paths: Paths) -> Any:
        return np.max(paths.missed * np.arange(1, paths.missed.shape[1] + 1), 1).astype(int)

    # A bump or a fall now and then is no goal.
    cuts = -(-arrivals(search.paths) // 4) * (2 * search.paths.missed.sum(1) > arrivals(search.paths))
    while cuts.any():
        trial, before = search.pick(rows := np.flatnonzero(cuts)), search.paths.pick(rows)
        deadlines, trial.damping[:] = arrivals(before) - cuts[rows], HASTE_DAMPING
        due, gaps = np.arange(before.gaps.shape[1]) >= deadlines[:, None], []
        for _ in range(HASTE_ITERATIONS):
            trial.refine(deadlines)
            gaps.append(np.sum(trial.paths.gaps * due, 1))
            stalled = len(gaps) > ITERATIONS and gaps[-1] > 0.9 * gaps[-1 - ITERATIONS]
            if (stalled | (arrivals(trial.paths) <= deadlines)).all():
                break
        better, sooner = trial.paths.returns > before.returns, arrivals(trial.paths) < arrivals(before)
        trial.damping = search.damping[rows]
        search.put(rows[better], trial.pick(better))
        cuts[rows[~(better & sooner)]] //= 2
