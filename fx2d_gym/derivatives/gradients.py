"""The gradient of an episode's return, checked by differences of several sizes, and smoothed where those disagree.

    by the actions:   λ_t = g_x + Aᵀ λ_t+1,     ∂R/∂u_t = g_u + Bᵀ λ_t+1
    smoothed:         ∇ E R(θ + σ ε) = E (R(θ + σ ε) - R(θ - σ ε)) ε / 2σ,     ε ~ N(0, 1)

Source: Suh, Simchowitz, Zhang and Tedrake, "Do differentiable simulators give better policy gradients?" (2022).
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.derivatives.jacobians import UNPINNED, Array
from fx2d_gym.derivatives.paths import Course
from fx2d_gym.episode.episode import whole_number
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.policy import Policy
from fx2d_gym.task.lookup import TaskLike
from fx2d_sim.parameters.listing import select
from fx2d_sim.pickling import picklable

ACTIONS = "actions"
NUDGES = np.geomspace(1e-2, 1e-4, 5)
"""Shares of each number's size. The return is smooth if three in a row give the same slopes."""
AGREEMENT, ROUNDING = 0.01, 1e-4
"""The same within this share of their size, plus this share of the sum of the rewards' sizes."""
PROBES, WORLDS, MOST_SAMPLES, FURTHEST = 8, 64, 1_000_000, 4.5


@picklable("fx2d_gym.Gradient")
@dataclass(frozen=True, repr=False, eq=False)
class Gradient(Mapping[str, Any]):
    """What `gradient` returns: a mapping from each name to the return's derivative by it, in that thing's shape."""

    value: float
    """The episode's return."""
    slopes: dict[str, Any]
    """The derivatives, by name."""
    error: dict[str, Any]
    """Of each element: the standard error of a smoothed derivative, or else how far the checks were from it."""
    smoothed: dict[str, bool]
    """Whether differences disagreed, so that this is the derivative of the mean return under noise."""

    def __getitem__(self, name: str) -> Any:
        return self.slopes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.slopes)

    def __len__(self) -> int:
        return len(self.slopes)

    def __repr__(self) -> str:
        lines = [f"Gradient of a return of {self.value:.6g}"]
        for name, slope in self.items():
            size = f"norm {np.linalg.norm(slope):.4g}" if np.ndim(slope) else f"{slope:.4g}"
            error, kind = np.linalg.norm(self.error[name]), "smoothed" if self.smoothed[name] else "smooth"
            lost = self.smoothed[name] and np.linalg.norm(slope) < (1.2 if np.size(slope) > 30 else 2) * error
            lines.append(f"  {name}: {size} ± {error:.2g}, {kind}{', and lost in the noise' * bool(lost)}")
        return "\n".join(lines)


class Numbers(NamedTuple):
    """What a name stands for."""

    value: Array
    size: Array
    low: Any = -np.inf
    high: Any = np.inf
    parts: tuple[str, ...] = ()
    """Their names in the table of parameters, if they are the scene's."""


def gradient(
    task: TaskLike,
    policy: Any,
    of: str | Iterable[str] | None = None,
    *,
    seed: int = 0,
    spread: float = 0.05,
    samples: int = 512,
    **options: Any,
) -> Gradient:
    """The derivatives of one episode's return.

    Through contacts or chaos, differences of different sizes disagree, and a derivative says nothing. That is checked
    for each name. The result is then the gradient of the mean return under noise on that name, with its standard error.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        policy: Actions shaped [steps, actions], a `Policy`, "pid", "agent", or what `fx2d train` or `fx2d tune` wrote.
        of: "actions", the names of the policy's `parameters`, or any that `vary` takes, such as "pole.mass". By
            default, the actions or all the policy's parameters.
        seed: The episode, as in `rollout`.
        spread: The standard deviation of that noise, as a share of each number's size. An action's size is 1.
        samples: The pairs of episodes behind a smoothed gradient. Four times as many halve its error.
        **options: Those of the environment, with `threads`.
    """
    whole_number("samples", samples, MOST_SAMPLES)
    if not 0 < spread <= 0.2 or samples < PROBES:
        raise ValueError(f"spread must be above 0 and at most 0.2, and samples {PROBES} or more")
    if not isinstance(seed, int | np.integer) or options.get("device") not in (None, "cpu"):
        raise ValueError("A gradient is of one episode, on the processor: give a whole `seed`, and no `device`")
    policy, options, batch = find_controller(task, policy, options)
    if isinstance(policy, Policy):
        actions, own = np.zeros((batch.episode.limit, len(batch.action_names))), policy.parameters
    else:
        policy, actions = None, _checked_actions(policy, batch)
        own = {ACTIONS: actions}
    batch.reset([seed] * batch.count)
    names = [*own] if of is None else [of] if isinstance(of, str) else [*of]
    wanted = {name: _numbers(name, own, policy is None, batch) for name in names}
    ends: dict[str, Any] = {}
    for each in (each for each in wanted.values() if each.parts):
        reach = np.clip(
            each.value + np.outer([-1, 1], each.size * max(FURTHEST * spread, NUDGES[0])), each.low, each.high
        )
        ends |= dict(zip(each.parts, map(tuple, reach.T), strict=True))
    options |= {"vary": {**options.get("vary", {}), **ends}} if ends else {}
    varying = [name for name in wanted if policy and name in own]
    with closing(Course(Batch(task, WORLDS, **options), options.get("threads"), policy, varying)) as course:
        episode = Nudged(course, seed, actions, wanted)
        found = {name: episode.exact(name) for name in wanted}
        smoothed = {name: each is None for name, each in found.items()}
        both = {name: each or episode.smoothed(name, spread, samples) for name, each in found.items()}
    slopes, errors = (
        {name: each[i].reshape(wanted[name].value.shape)[()] for name, each in both.items()} for i in (0, 1)
    )
    return Gradient(float(episode.path.returns[0]), slopes, errors, smoothed)


def _checked_actions(given: Any, batch: Batch) -> Array:
    actions, width = np.asarray(given), len(batch.action_names)
    if actions.dtype.kind not in "fiu" or actions.shape[1:] != (width,) or not len(actions):
        raise ValueError(f"A gradient needs a Policy, a stored controller, or actions shaped [steps, {width}]")
    if not (abs(actions) <= 1).all():
        raise ValueError("Actions must be from -1 to 1")
    return actions.astype(float)


def _numbers(name: str, own: Mapping[str, Any], open_loop: bool, batch: Batch) -> Numbers:
    if name in own:
        value = np.asarray(own[name], float)
        size = np.maximum(abs(value), np.sqrt(np.mean(value**2)) or 1.0)
        return Numbers(value, np.ones(value.shape), -1.0, 1.0) if open_loop else Numbers(value, size)
    if name == ACTIONS:
        raise ValueError(
            'A controller chooses its own actions. Record them with rollout(record="action"), and pass those'
        )
    slots = batch.episode.slots
    try:
        parts = select(name, batch.episode.task_model.table.parameters.values())
    except ValueError as error:
        raise ValueError(f"{error} This controller has {', '.join(own)}.") from None
    drawn = [batch.worlds.read([slots[key]])[0, 0] if (key := f"drawn.{e.name}") in slots else e.value for e in parts]
    if np.isnan(value := np.array(drawn, float).reshape(-1 if len(parts) > 1 else ())).any():
        raise ValueError(f"The scene gives {name} no value. Give it one there, or with vary={{{name!r}: ...}}")
    low, high = np.transpose([(each.low, each.high) for each in parts])
    return Numbers(value, np.where(value, abs(value), 1.0), low, high, tuple(each.name for each in parts))


class Nudged:
    """One episode, with other values for one name at a time."""

    def __init__(self, course: Course, seed: int, actions: Array, wanted: Mapping[str, Numbers]) -> None:
        self._course, self._seed, self._actions, self._wanted = course, seed, actions, wanted
        self._rng = np.random.default_rng(0)
        self.path = course.follow(self._starts({})[:1], actions[None])
        for numbers, name in ((numbers, name) for name, numbers in wanted.items() if numbers.parts):
            for index in np.flatnonzero(numbers.value == 0):
                numbers.size.flat[index] = self._size_of_zero(name, index)

    def exact(self, name: str) -> tuple[Array, Array] | None:
        """The slopes and their errors, or None if the return is not smooth."""
        numbers, floor = self._wanted[name], ROUNDING * abs(self.path.rewards).sum()
        size, count = numbers.size.ravel(), numbers.size.size
        few = count <= PROBES and (name != ACTIONS or self._course.policy)
        # Many numbers are checked along a few directions, which leave out any that are at their bounds.
        inside = (
            np.minimum(numbers.value - numbers.low, numbers.high - numbers.value) > NUDGES[0] * numbers.size
        ).ravel()
        ways = np.eye(count) if few else self._rng.choice([-1.0, 1.0], (PROBES, count)) * (inside | ~inside.any())
        found, moved = map(np.array, zip(*(self._differences(name, nudge * ways) for nudge in NUDGES), strict=True))
        found /= (abs(moved).max(-1) if few else 2 * NUDGES[:, None]) + 1e-30
        misses = np.maximum(abs(found[:-2] - found[1:-1]), abs(found[2:] - found[1:-1]))
        best = int(np.linalg.norm(misses, axis=1).argmin())
        along, miss, nudge = found[best + 1], misses[best], NUDGES[best + 1]
        allowed = AGREEMENT * np.linalg.norm(along) + floor
        if not np.linalg.norm(miss) <= allowed:
            return None
        if few:
            return along / size, miss / size
        slopes = self._one_by_one(name, NUDGES[best]) if self._course.policy else self._adjoint().ravel()
        miss = np.maximum(miss, abs(moved[best + 1] @ slopes / (2 * nudge) - along))
        if not np.linalg.norm(miss) <= 2 * allowed:
            return None
        return slopes / size, np.sqrt(np.mean(miss**2) / count) / size

    def smoothed(self, name: str, spread: float, samples: int) -> tuple[Array, Array]:
        size = self._wanted[name].size.ravel()
        total = squares = 0 * size
        for first in range(0, samples, WORLDS):
            noise = self._rng.standard_normal((min(WORLDS, samples - first), len(size))).clip(-FURTHEST, FURTHEST)
            terms = self._differences(name, spread * noise, pinned=False)[0][:, None] * noise / (2 * spread * size)
            total, squares = total + terms.sum(0), squares + np.sum(terms**2, 0)
        return total / samples, np.sqrt(np.maximum(squares - total**2 / samples, 0) / (samples * (samples - 1)))

    def _size_of_zero(self, name: str, index: Any) -> float:
        """The largest power of ten, up to 1, whose nudges barely change the return."""
        sizes = 10.0 ** -np.arange(7)
        moves = np.outer(NUDGES[0] * sizes, np.arange(self._wanted[name].size.size) == index)
        large = abs(self._differences(name, moves)[0]) > AGREEMENT * abs(self.path.rewards).sum()
        return float(sizes[(np.flatnonzero(large).max(initial=-1) + 1) % len(sizes)])

    def _adjoint(self) -> Array:
        f, g, _, _ = (each[0] for each in self._course.linearize(self.path))
        slopes, later = np.zeros(g.shape), np.zeros(f.shape[1])
        with np.errstate(all="ignore"):
            for step in reversed(range(int(self.path.live.sum()))):
                slopes[step] = g[step] + later @ f[step]
                later = slopes[step, : len(later)]
        return slopes[:, len(later) :]

    def _one_by_one(self, name: str, nudge: float) -> Array:
        count = self._wanted[name].size.size
        moves = (nudge * np.eye(min(WORLDS, count - first), count, first) for first in range(0, count, WORLDS))
        return np.concatenate([self._differences(name, each)[0] for each in moves]) / (2 * nudge)

    def _differences(self, name: str, moves: Array, *, pinned: bool = True) -> tuple[Array, Array]:
        """R(θ + move) - R(θ - move) for up to WORLDS moves, in sizes, and how far apart the bounds let those two be."""
        numbers, course, count = self._wanted[name], self._course, len(moves)
        value, size, returns = numbers.value.ravel(), numbers.size.ravel(), []
        sides = [np.clip(value + sign * size * moves, numbers.low, numbers.high) for sign in (1, -1)]
        for values in sides:
            of_actions = name == ACTIONS and not course.policy
            actions = values.reshape(count, *self._actions.shape) if of_actions else self._actions
            starts = self._starts({name: np.resize(values, (WORLDS, len(value)))})[:count]
            actions = np.broadcast_to(actions, (count, *self._actions.shape))[:, None]
            returns.append(
                course.run(starts, actions, halvings=self.path.halvings if pinned else UNPINNED).returns[:, 0]
            )
        return returns[0] - returns[1], (sides[0] - sides[1]) / size

    def _starts(self, changed: Mapping[str, Array]) -> Any:
        worlds, slots = self._course.batch.worlds, self._course.episode.slots
        for name, numbers in self._wanted.items():
            values = changed.get(name, numbers.value.ravel())
            if f"parameters.{name}" in slots:
                worlds.write(slots[f"parameters.{name}"].ravel(), values)
            elif numbers.parts:
                worlds.write(np.ravel([slots[f"ranges.{part}"] for part in numbers.parts]), values.repeat(2, -1))
        return self._course.starts([self._seed] * WORLDS)
