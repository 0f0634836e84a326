"""What `plan` returns, and its files."""

import csv
import io
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.api.batch import Batch
from fx2d_gym.derivatives.paths import Course
from fx2d_gym.extras import require
from fx2d_gym.planning.tracking import Tracker, tracking_table
from fx2d_gym.policies.measuring import interface_of
from fx2d_gym.policies.policy import Policy
from fx2d_gym.rollouts.runner import rollout
from fx2d_sim.pickling import picklable
from fx2d_sim.spec.atomic import write_atomically

if TYPE_CHECKING:
    from fx2d_gym.rollouts.animation import Animation

TRAJECTORY, PLOT, FILM = OUTPUTS = "trajectory.csv", "plot.png", "film.gif"
CAVEAT = "A plan knows its episode's future. It is the best that was found, and not a proven optimum."
FILM_SECONDS = 30.0


@picklable("fx2d_gym.PlanResult")
@dataclass(frozen=True, repr=False, eq=False)
class PlanResult:
    """What `plan` returns. Every array has a row per episode, and is zero after that episode's end."""

    task: Any
    """The task, as `rollout` takes it."""
    options: dict[str, Any]
    """Those of the environment."""
    seed: Any
    """`rollout(task, plan.actions, seed=plan.seed, **plan.options)` gives exactly `returns`."""
    actions: NDArray[np.float32]
    """[episode, step, action], from -1 to 1."""
    returns: NDArray[np.float32]
    """The sum of each episode's rewards."""
    lengths: NDArray[np.int64]
    """The number of steps that each episode runs."""
    observations: NDArray[np.float32]
    """[episode, step, observation], before each step."""
    rewards: NDArray[np.float32]
    """[episode, step]."""
    guesses: dict[str, NDArray[np.float32]]
    """The returns of each guess, by name."""

    def controller(self, episode: int = 0, q: float | Mapping[str, float] = 1.0, r: float = 1.0) -> Policy:
        """Time-varying LQR about one episode's plan, on the task's observations. It has `predict`, and it exports.

        Args:
            episode: Which plan to track. In that episode it gives the plan's own actions.
            q: The weight of an error of 1 m or 1 rad, or of 4 a second, in each observed coordinate. Or the weights
                in SI units by name, such as `{"hinge.position": 1}`.
            r: The weight of a change of 1 in each action. A larger one gives gentler feedback.
        """
        with closing(Course(self._batch(), self.options.get("threads"))) as course:
            path = course.follow(course.starts(self.seed)[[episode]], self.actions[[episode]])
            table = tracking_table(course, path, self.observations[episode], q, r)
        return Tracker(table, interface_of(course.episode, self.options))

    def animation(self, episode: int = 0, **view: Any) -> "Animation":
        """Draw one episode. `view` takes `animate`'s `seconds`, `size`, `camera` and `overlay`."""
        return rollout(self.task, self.actions, seed=self.seed, **self.options).animation(episode, **view)

    def save(self, folder: str | Path) -> None:
        """Write trajectory.csv of every episode, and plot.png and film.gif of the first. It needs matplotlib."""
        require("compare", "Plotting a plan", "matplotlib")
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        batch, text = self._batch(), io.StringIO()
        names = {"action": batch.action_names, "observation": batch.observation_names, "reward": ["step"]}
        signals = dict(zip(names, (self.actions, self.observations, self.rewards[..., None]), strict=True))
        table, writer = np.concatenate([*signals.values()], -1), csv.writer(text)
        writer.writerow(
            ["episode", "time", *(f"{kind}.{name}" for kind in [*names][:2] for name in names[kind]), "reward"]
        )
        for episode, length in enumerate(self.lengths):
            writer.writerows([episode, f"{i * batch.task.dt:.9g}", *map(str, table[episode, i])] for i in range(length))
        write_atomically(folder / TRAJECTORY, text.getvalue())
        shown = {kind: (names[kind], values[0, : self.lengths[0]]) for kind, values in signals.items()}
        write_atomically(folder / PLOT, _plot(f"Episode 0: return {self.returns[0]:,.1f}", batch.task.dt, shown))
        self.animation(seconds=FILM_SECONDS).save(folder / FILM)

    def _batch(self) -> Batch:
        return Batch(self.task, len(self.returns), **self.options)

    def __repr__(self) -> str:
        others = "".join(f", {name} {returns.mean():,.1f}" for name, returns in self.guesses.items())
        return f"<Plan of {self.task.kind.__name__}. Mean return: plan {self.returns.mean():,.1f}{others}. {CAVEAT}>"


def _plot(title: str, dt: float, signals: Mapping[str, tuple[Any, Any]]) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    from fx2d_gym.reports.panels import STYLE

    with rc_context(STYLE):
        figure, picture = Figure(figsize=(9, 7), layout="constrained"), io.BytesIO()
        for axes, (kind, (names, values)) in zip(figure.subplots(3, sharex=True), signals.items(), strict=True):
            lines = axes.plot(np.arange(len(values)) * dt, values)
            axes.set_ylabel(kind.capitalize())
            if kind != "reward" and len(names) <= 10:  # Beyond that, the colours repeat.
                axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
        axes.set_xlabel("Time (s)")
        figure.suptitle(title)
        figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
