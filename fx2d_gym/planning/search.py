"""Two ways to improve many paths at once, neither of which ever makes one worse.

`refine` is an iteration of iLQR (Li and Todorov, 2004), damped as Levenberg and Marquardt's method is. `sample` tries
smooth random variations and keeps the best (Howell et al., "Predictive sampling", 2022), which needs no slope.
"""

from typing import Any

import numpy as np

from fx2d_gym.derivatives.paths import Course, Paths
from fx2d_gym.planning.riccati import feedback
from fx2d_sim.runtime.processor import WIDTH

LINE = np.array([1, 0.4, 0.1, 2, 0.7, 0.2, 0.03, 0.01, 1.4, 0.55, 0.3, 0.15, 0.06, 0.02, 0.003, 0.001])
"""The shares of iLQR's step that are tried side by side. With many paths, each tries only the first four."""
DAMPING, DAMPING_RANGE = 1.0, (1e-5, 1e6)
"""In proportion to the reward's slope, so that the reward's scale does not matter."""


class Search:
    def __init__(self, course: Course, paths: Paths, rng: np.random.Generator) -> None:
        self.course, self.paths, self.rng = course, paths, rng
        self.gains: Any = np.zeros((*paths.actions.shape, paths.x.shape[-1]), np.float32)
        """The feedback about each path, from its last `refine`."""
        self.damping = np.full(len(paths.x), DAMPING)

    def pick(self, index: Any) -> "Search":
        """A copy of some paths."""
        other = Search(self.course, self.paths.pick(index), self.rng)
        other.gains, other.damping = self.gains[index], self.damping[index]
        return other

    def put(self, index: Any, other: "Search") -> None:
        """Replace some paths by the other's."""
        self.gains[index], self.damping[index] = other.gains, other.damping
        for kept, new in zip(self.paths, other.paths, strict=True):
            kept[index] = new

    def refine(self, deadlines: Any = None) -> None:
        """With a deadline for each path, it closes the gaps from that step on, whatever the reward."""
        course, paths, count = self.course, self.paths, len(self.damping)
        f, g, roots, _ = course.linearize(paths, "reward" if deadlines is None else "gap")
        due = np.arange(g.shape[1]) >= np.reshape(0 if deadlines is None else deadlines, (-1, 1))
        if deadlines is not None:
            g, roots = g * due[..., None], roots * due[..., None, None]
        lengths = paths.live.sum(1)
        slope = (
            np.sqrt(np.sum((g * course.units) ** 2 * paths.live[..., None], (1, 2)) / np.maximum(lengths, 1)) + 1e-30
        )
        damping = (self.damping * slope)[:, None] / course.units**2
        step, gains = feedback(f, g, roots, damping, paths.actions, lengths)
        self.gains, shares = gains.astype(np.float32), LINE[: max(4, WIDTH // count)]
        actions = paths.actions[:, None] + shares[:, None, None] * step[:, None]
        tried = course.run(paths.start, actions, paths.x[:, None], self.gains[:, None])
        if deadlines is None:
            best, better = self._adopt(tried, tried.returns, paths.returns)
        else:
            best, better = self._adopt(tried, -np.sum(tried.gaps * due[:, None], -1), -np.sum(paths.gaps * due, -1))
        factors = np.select([~better, shares[best] > 0.6, shares[best] > 0.25], [10.0, 0.25, 1.0], 3.0)
        self.damping = np.clip(self.damping * factors, *DAMPING_RANGE)

    def converge(self, most: int, tolerance: float) -> None:
        """Refine until two iterations gain no path this share of the sum of its rewards' sizes."""
        returns = [self.paths.returns]
        for _ in range(most):
            self.refine()
            returns.append(self.paths.returns)
            if len(returns) > 2 and (returns[-1] - returns[-3] <= tolerance * abs(self.paths.rewards).sum(1)).all():
                break

    def sample(self, samples: int, times: Any, noise: float, *, stale: bool = False) -> None:
        """Try `variations` whose sizes go from a hundredth of `noise` up to it, to both explore and hold still.

        Every other one is under the path's feedback. A `stale` path has a new start, so its return is not yet known.
        """
        paths, steps, copies = self.paths, self.gains.shape[1], np.arange(samples)
        sizes = np.r_[[0.0] * 2 * stale, np.geomspace(noise / 100, noise, samples - 2 * stale)]
        actions, x, gains = paths.actions[:, None], None, None
        if self.gains.any():
            # Near its end a path lets go, since nothing comes after. So some stay at one step, and feedback holds them.
            staying = copies % 4 == 2
            index = np.minimum(
                np.arange(steps), np.where(staying, self.rng.integers(steps, size=samples), steps)[:, None]
            )
            actions, x, sizes = paths.actions[:, index], paths.x[:, index], sizes * ~staying
            gains = self.gains[:, index] * (copies % 2 == 0)[:, None, None, None]
        changes = variations(self.rng, np.tile(sizes, (len(paths.x), 1)), times, paths.actions.shape[1:])
        tried = self.course.run(paths.start, actions + changes, x, gains)
        self._adopt(tried, _merit(tried), -np.inf if stale else _merit(paths))

    def advance(self, starts: Any, steps: int) -> None:
        """Drop the first steps, and repeat the last in their place. The paths are then stale."""
        index = np.minimum(np.arange(self.gains.shape[1]) + steps, self.gains.shape[1] - 1)
        self.paths, self.gains = Paths(starts, *(each[:, index] for each in self.paths[1:])), self.gains[:, index]

    def _adopt(self, tried: Paths, scores: Any, before: Any) -> tuple[Any, Any]:
        rows, best = np.arange(len(scores)), scores.argmax(1)
        better = scores[rows, best] > before
        for kept, new in zip(self.paths[1:], tried[1:], strict=True):
            kept[better] = new[rows[better], best[better]]
        return best, better


def variations(rng: np.random.Generator, sizes: Any, times: Any, shape: tuple[int, int]) -> Any:
    """For each size, actions [step, action] that run straight between random points at the steps `times`."""
    lines = np.array([np.interp(np.arange(shape[0]), times, heights, right=0) for heights in np.eye(len(times))])
    return lines.T @ (rng.standard_normal((*sizes.shape, len(times), shape[1])) * sizes[..., None, None])


def _merit(paths: Paths) -> Any:
    """The return. Between equals, as under a flat reward, the smaller gaps win."""
    return paths.returns - 1e-9 * np.log1p(paths.gaps.sum(-1, dtype=float))
