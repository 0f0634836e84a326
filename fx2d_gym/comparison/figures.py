"""The report's plots. Each function returns panels, which the page lays out to fit the screen."""

from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from fx2d_gym.comparison.contenders import PID, UNTUNED, ZERO
from fx2d_gym.comparison.measurements import Measurements
from fx2d_gym.comparison.scoring import play
from fx2d_gym.comparison.wording import duration
from fx2d_gym.reports.panels import INK, Panel, data_uri, panel
from fx2d_gym.rollouts.animation import side_by_side
from fx2d_gym.rollouts.filming import film_episode
from fx2d_gym.rollouts.measuring import recorded_steps, signal, tracked_names, tracked_pair
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.rollouts.runner import rollout

# Okabe and Ito's colours, which colour-blind readers can tell apart.
FIXED_COLORS = {PID: "#d55e00", UNTUNED: "#e69f00", ZERO: "#8a929c"}
OTHER_COLORS = ("#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#000000")
FILM_SECONDS, FILM_PIXELS, FILM_RATE = 10.0, 420 * 315, 17
CONDITIONS = {
    "payload": ("Payload", "kg"),
    "mass": ("Mass of every body", "times nominal"),
    "friction": ("Friction", "times nominal"),
    "action_delay": ("Action delay", "steps"),
    "observation_noise": ("Observation noise", "standard deviation"),
    "push": ("Pushes", "m/s"),
}


def colors(comparison: Measurements) -> dict[str, str]:
    others = cycle(OTHER_COLORS)
    return {name: FIXED_COLORS.get(name) or next(others) for name in comparison.contenders}


def animations(comparison: Measurements) -> list[Panel]:
    """One picture for all contenders, since a browser would not keep separate ones in step."""
    films, seed = {}, comparison.test_seed
    for name, each in comparison.contenders.items():
        if each.featured and name != ZERO:
            controller = each.typical[:1] if each.planned else each.typical
            size = each.problem.task_class.camera.fitting_size(FILM_PIXELS)
            films[name], _ = film_episode(
                rollout, each.problem.task, controller, FILM_SECONDS, size, seed=seed, **each.problem.options
            )
    animation = side_by_side(films, 2 if len(films) == 4 else None)
    return [Panel(", ".join(films), data_uri("image/gif", animation.gif(FILM_RATE)))]


def distributions(comparison: Measurements) -> list[Panel]:
    panels: list[Panel] = []
    color, returns = colors(comparison), comparison.returns
    trained = [name for name, each in comparison.contenders.items() if each.runs]
    with panel(panels, "Each seed, and the median", "seeds, worst to best", "mean return", trained) as axes:
        for name in trained:
            means = np.sort(returns[name].mean(axis=1))
            axes.plot(np.arange(1, len(means) + 1), means, "o", color=color[name], markersize=5)
            axes.axhline(np.median(means), color=color[name], linewidth=0.8)
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    with panel(panels, "Share of episodes with at least this return", "return", "share", returns) as axes:
        for name, table in returns.items():
            shares = np.linspace(0.0, 1.0, 201)
            axes.plot(np.quantile(table, 1.0 - shares), shares, color=color[name])
    agent = comparison.agent
    title = f"Episode by episode; above the line, {agent} does better"
    with panel(panels, title, f"{PID} return", f"{agent} return") as axes:
        x, y = returns[PID].mean(axis=0), returns[agent].mean(axis=0)
        axes.plot(x, y, "o", color=INK, markersize=3, markeredgewidth=0, alpha=0.5)
        axes.axline((x.mean(), x.mean()), slope=1.0, color=INK, linewidth=0.8, linestyle="--")
    return panels


def responses(comparison: Measurements) -> list[Panel]:
    """The first test episode, under each contender's typical controller."""
    panels: list[Panel] = []
    color, results = colors(comparison), {}
    for name, each in comparison.contenders.items():
        if each.featured:
            record = "observation", "reward", "effort_share", "tracking"
            typical = replace(each, controllers=[each.typical])
            (results[name],) = play(typical, np.arange(1), comparison.test_seed, record=record)
    acting = {name: result for name, result in results.items() if name != ZERO}
    longest = max(acting.values(), key=lambda result: result.lengths[0])

    def draw(axes: Axes, result: RolloutResult, values: np.ndarray, first: int = 1, **style: Any) -> None:
        steps = recorded_steps(result)[0]
        axes.plot(result.dt * (first + np.arange(steps)), values[:steps], **style)

    for tracked in tracked_names(longest):
        targets = tracked_pair(longest, tracked)[0][0].T
        for i, target in enumerate(targets):
            title = f"{tracked}[{i}]" if len(targets) > 1 else tracked
            unit = comparison.units.get(tracked, "")
            with panel(panels, f"{title}, set-point dashed", "time (s)", unit, acting) as axes:
                for name, result in acting.items():
                    draw(axes, result, tracked_pair(result, tracked)[1][0, :, i], color=color[name])
                draw(axes, longest, target, color=INK, linestyle="--", linewidth=1.0)
    layout = comparison.contenders[PID].problem.episode().observations
    columns = layout.split(np.arange(len(layout.names)))
    for observed in (name for name in comparison.units if name not in tracked_names(longest)):
        for i, column in enumerate(np.ravel(columns[observed])):
            title = f"{observed}[{i}]" if np.size(columns[observed]) > 1 else observed
            with panel(panels, f"{title}, as observed", "time (s)", comparison.units[observed], acting) as axes:
                for name, result in acting.items():
                    draw(axes, result, signal(result, "observation")[0, :, column], 0, color=color[name], linewidth=1.0)
    with panel(panels, "Return so far", "time (s)", "return", results) as axes:
        for name, result in results.items():
            draw(axes, result, signal(result, "reward")[0].cumsum(dtype=float), color=color[name])
    if signal(longest, "effort_share").size:
        with panel(panels, "Effort, RMS over the motors", "time (s)", "share of cap", acting) as axes:
            for name, result in acting.items():
                effort = np.sqrt(np.square(signal(result, "effort_share")[0]).mean(axis=1))
                draw(axes, result, effort, color=color[name], linewidth=1.0)
    return panels


def learning_curves(comparison: Measurements) -> list[Panel]:
    panels: list[Panel] = []
    color = colors(comparison)
    trained = [name for name, each in comparison.contenders.items() if each.runs]
    for cost, unit in {"steps": "steps", "cpu_seconds": "CPU seconds"}.items():
        with panel(panels, f"By {unit}", unit, "validation return", trained) as axes:
            for name, contender in comparison.contenders.items():
                for run in contender.runs:
                    x, y = np.transpose([(point[cost], point["return"]) for point in run.curve])
                    axes.plot(x, y, color=color[name], linewidth=1.1, alpha=0.8)
                    axes.plot(run.kept[cost], run.kept["return"], "o", color=color[name], markersize=4)
            if cost == "steps":
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return panels


def robustness_curves(comparison: Measurements) -> list[Panel]:
    panels: list[Panel] = []
    color = colors(comparison)
    for condition, sweep in comparison.robustness.items():
        title, unit = CONDITIONS.get(condition, (condition, ""))
        label = f"steps of {duration(comparison.dt)}" if unit == "steps" else unit
        with panel(panels, title, label, "mean return", sweep.returns) as axes:
            for name, table in sweep.returns.items():
                axes.fill_between(sweep.levels, table.min(0), table.max(0), color=color[name], alpha=0.15, linewidth=0)
                axes.plot(sweep.levels, table.mean(0), "o-", color=color[name], markersize=3)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=unit == "steps", steps=[1, 2, 5, 10]))
    return panels
