"""The report's plots. Each function returns panels, which the page lays out to fit the screen."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from fx2d_gym.comparison.contenders import PID, ZERO
from fx2d_gym.comparison.measurements import Measurements
from fx2d_gym.comparison.scoring import play, signal, tracked_names
from fx2d_gym.rollouts.animation import side_by_side
from fx2d_gym.rollouts.filming import film_episode
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.training.seeds import TEST

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PID_COLOR, ZERO_COLOR, OTHER_COLORS = "#d55e00", "#8a929c", ("#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK = "#39424e"
FILM_SECONDS, FILM_PIXELS = 10.0, 480 * 360
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b9c0c9",
    "axes.labelcolor": INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceff2",
    "xtick.color": INK,
    "ytick.color": INK,
    "font.size": 9,
    "lines.linewidth": 1.5,
    "svg.hashsalt": "fx2d",
    # Users' names are text, even with dollar signs in them.
    "text.parse_math": False,
}
CONDITIONS = {
    "payload": ("Payload", "kg"),
    "mass": ("Mass of every body", "times nominal"),
    "friction": ("Friction", "times nominal"),
    "action_delay": ("Action delay", "steps"),
    "observation_noise": ("Observation noise", "standard deviation"),
    "push": ("Pushes", "m/s"),
}


@dataclass(frozen=True)
class Panel:
    title: str
    source: str
    """A data URI of any picture that a browser shows, moving or not."""


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def colors(comparison: Measurements) -> dict[str, str]:
    fixed, others = {PID: PID_COLOR, ZERO: ZERO_COLOR}, cycle(OTHER_COLORS)
    return {name: fixed.get(name) or next(others) for name in comparison.contenders}


def animations(comparison: Measurements) -> list[Panel]:
    """One picture for all contenders, since a browser would not keep separate ones in step."""
    films = {}
    for name, each in comparison.contenders.items():
        if name != ZERO:
            controller = each.typical[:1] if isinstance(each.typical, np.ndarray) else each.typical
            size = each.problem.task_class.camera.fitting_size(FILM_PIXELS)
            films[name], _ = film_episode(
                rollout, each.problem.task, controller, FILM_SECONDS, size, seed=TEST, **each.problem.options
            )
    return [Panel(", ".join(films), side_by_side(films, 2 if len(films) == 4 else None).data_uri())]


def distributions(comparison: Measurements) -> list[Panel]:
    panels: list[Panel] = []
    color, returns = colors(comparison), comparison.returns
    with _panel(panels, "Share of episodes with at least this return", "return", "share") as axes:
        for name, table in returns.items():
            shares = np.linspace(0.0, 1.0, 201)
            axes.plot(np.quantile(table, 1.0 - shares), shares, color=color[name])
    agent = comparison.agent
    with _panel(
        panels, f"Episode by episode; above the line, {agent} does better", f"{PID} return", f"{agent} return"
    ) as axes:
        x, y = returns[PID].mean(axis=0), returns[agent].mean(axis=0)
        axes.scatter(x, y, s=9, c=np.where(y > x, color[agent], color[PID]), alpha=0.6, linewidths=0)
        axes.axline((x.mean(), x.mean()), slope=1.0, color=INK, linewidth=0.8, linestyle="--")
    return panels


def responses(comparison: Measurements) -> list[Panel]:
    """The first test episode, under each contender's typical controller."""
    panels: list[Panel] = []
    color = colors(comparison)
    results = {name: play(each.problem, each.typical, 0, 1) for name, each in comparison.contenders.items()}
    longest = max(results.values(), key=lambda result: result.lengths[0])

    def draw(axes: Axes, values: np.ndarray, **style: Any) -> None:
        axes.plot(longest.dt * np.arange(1, len(values) + 1), values, **style)

    for tracked in tracked_names(longest):
        targets = signal(longest, f"{tracked}.target", 0).T
        for i, target in enumerate(targets):
            with _panel(panels, f"{tracked}[{i}]" if len(targets) > 1 else tracked, "seconds") as axes:
                for name, result in results.items():
                    if name != ZERO:
                        draw(axes, signal(result, f"{tracked}.actual", 0)[:, i], color=color[name])
                draw(axes, target, color=INK, linestyle="--", linewidth=1.0)
    with _panel(panels, "Return so far", "seconds") as axes:
        for name, result in results.items():
            draw(axes, signal(result, "reward", 0).cumsum(dtype=float), color=color[name])
    if signal(longest, "effort_share", 0).size:
        with _panel(panels, "Effort, RMS over the motors", "seconds", "share of cap") as axes:
            for name, result in results.items():
                effort = np.sqrt(np.square(signal(result, "effort_share", 0)).mean(axis=1))
                draw(axes, effort, color=color[name], linewidth=1.0)
    return panels


def learning_curves(comparison: Measurements) -> list[Panel]:
    panels: list[Panel] = []
    color = colors(comparison)
    for cost, unit in {"steps": "steps", "cpu_seconds": "CPU seconds"}.items():
        with _panel(panels, f"By {unit}", unit, "validation return") as axes:
            for name, contender in comparison.contenders.items():
                for run in contender.runs:
                    x, y = np.transpose([(point[cost], point["return"]) for point in run.curve])
                    axes.plot(x, y, color=color[name], linewidth=1.1, alpha=0.8)
                    axes.plot(x[y.argmax()], y.max(), "o", color=color[name], markersize=4)
            if cost == "steps":
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return panels


def robustness_curves(comparison: Measurements) -> list[Panel]:
    panels: list[Panel] = []
    color = colors(comparison)
    for condition, sweep in comparison.robustness.items():
        title, unit = CONDITIONS.get(condition, (condition, ""))
        with _panel(panels, title, unit, "mean return") as axes:
            for name, table in sweep.returns.items():
                axes.fill_between(sweep.levels, table.min(0), table.max(0), color=color[name], alpha=0.15, linewidth=0)
                axes.plot(sweep.levels, table.mean(0), "o-", color=color[name], markersize=3)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=unit == "steps", steps=[1, 2, 5, 10]))
    return panels


@contextmanager
def _panel(panels: list[Panel], title: str, x_label: str, y_label: str = "") -> Iterator[Axes]:
    """Axes to draw on, added to `panels` afterwards."""
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(4.6, 2.6), layout="constrained")
        yield figure.add_subplot(xlabel=x_label, ylabel=y_label)
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    panels.append(Panel(title, data_uri("image/svg+xml", picture.getvalue())))
