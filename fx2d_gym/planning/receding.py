"""A window of actions that is improved and then moved on: one step at a time for `MPC`, and in strides for `plan`."""

from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.derivatives.paths import Course
from fx2d_gym.planning.search import DAMPING, Search, variations

SHORTEST, LONGEST, LONGEST_SECONDS = 40, 250, 2.5
OPENINGS, OPENING_ITERATIONS = 8, 6
"""A first window is the best of this many searches, since later ones seldom leave the valley that it lies in."""
SETTLED = 2e-3
MOST_STEPS = 100_000
MOST_COORDINATES = 64
"""With more coordinates and actions than this, the Jacobians cost more than they give."""


def usual_horizon(course: Course) -> int:
    """A quarter of an episode, whose length is the time scale that the task's author chose."""
    limit = course.episode.limit
    return int(np.clip(limit // 4, min(limit, SHORTEST), max(LONGEST, LONGEST_SECONDS / course.episode.task.dt)))


class Settings(NamedTuple):
    horizon: int
    times: Any
    """The steps at which a variation has its knots."""
    samples: int = 32
    noise: float = 1.5
    rounds: int = 1
    iterations: int = 1
    """The most of iLQR, after each round's sampling."""
    openings: int = OPENINGS


class Window:
    def __init__(self, course: Course, settings: Settings, rng: np.random.Generator) -> None:
        self.course, self._rng = course, rng
        self._search: Search | None = None
        self.settings = settings if len(course.units) <= MOST_COORDINATES else settings._replace(iterations=0)

    def move(self, starts: Any, steps: int, restart: Any = False) -> Search:
        """Move on by some steps, to these states, and improve. Paths that `restart` forget their actions."""
        settings = self.settings
        if self._search is None:
            self._search = self._open(starts)
        else:
            self._search.advance(starts, steps)
            if np.any(restart):
                self._search.put(restart, self._open(starts[restart]))
        for turn in range(settings.rounds):
            self._search.sample(settings.samples, settings.times, settings.noise, stale=turn == 0)
            self._search.damping = np.minimum(self._search.damping, DAMPING)
            self._search.converge(settings.iterations, SETTLED)
        return self._search

    def sweep(self, starts: Any, stride: int) -> Any:
        """The actions that it applies in whole episodes."""
        course, limit = self.course, self.course.episode.limit
        applied = np.zeros((len(starts), limit + stride, course.actions), np.float32)
        for step in range(0, limit, stride):
            if not (paths := self.move(starts, stride).paths).live.any():
                break
            applied[:, step : step + stride] = paths.applied[:, :stride]
            starts = course.after(starts, paths.actions[:, :stride])
        return applied[:, :limit]

    def _open(self, starts: Any) -> Search:
        """Most searches begin from random actions, since doing nothing is often a local optimum."""
        course, settings, count = self.course, self.settings, self.settings.openings
        rows = np.arange(count * len(starts))
        sizes = settings.noise * self._rng.uniform(0.15, 0.7, len(rows)) ** 2 * (rows % 4 > 0) * (not course.policy)
        actions = variations(self._rng, sizes, settings.times, (settings.horizon, course.actions))
        search = Search(course, course.follow(starts.repeat(count, 0), actions), self._rng)
        for _ in range(2 * (not course.policy)):
            search.sample(settings.samples, settings.times, settings.noise)
            search.converge(OPENING_ITERATIONS * min(settings.iterations, 1), SETTLED)
        return search.pick(rows[::count] + search.paths.returns.reshape(-1, count).argmax(1))
