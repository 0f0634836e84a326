"""report.html: aggregate scores, performance profiles and learning curves."""

from functools import partial

import numpy as np
from matplotlib.ticker import EngFormatter

from fx2d_gym.reports.page import render_page
from fx2d_gym.reports.panels import INK, PALETTE, Panel, panel
from fx2d_gym.runs.job import VALIDATION_EPISODES
from fx2d_gym.sweeps import aggregates, wording
from fx2d_gym.sweeps.scores import Scores

POINTS = 81


def render(sweep: Scores, plain: bool = False) -> str:
    colors = dict(zip(sweep.ranking, PALETTE, strict=False))
    plots = {
        name: [] if plain else draw(sweep, colors)
        for name, draw in {"intervals": _intervals, "profiles": _profiles, "curves": _curves}.items()
    }
    counts = {"draws": aggregates.DRAWS, "validation_episodes": VALIDATION_EPISODES}
    return render_page("fx2d_gym.sweeps", plain, sweep=sweep, wording=wording, colors=colors, **plots, **counts)


def _intervals(sweep: Scores, colors: dict[str, str]) -> list[Panel]:
    panels: list[Panel] = []
    for kind, title in wording.TITLES.items():
        with panel(panels, title, "score", "rank on validation", colors) as axes:
            for rank, (name, color) in enumerate(colors.items(), 1):
                found = sweep.aggregates[name][kind]
                axes.plot([found.low, found.high], [rank, rank], color=color, lw=8, alpha=0.4, solid_capstyle="butt")
                axes.plot(found.value, rank, "o", color=color)
            axes.set(ylim=(len(colors) + 0.5, 0.5), yticks=range(1, len(colors) + 1))
    return panels


def _profiles(sweep: Scores, colors: dict[str, str]) -> list[Panel]:
    panels: list[Panel] = []
    scores = sweep.table()
    lowest = max(min(scores[name].min() for name in colors), -1.0)
    levels = np.linspace(lowest - 0.03 * (1.0 - lowest) - 1e-6, 1.0, POINTS)
    with panel(panels, "Runs above a score", "score", "share of runs", colors) as axes:
        for name, color in colors.items():
            shares, low, high = aggregates.with_interval(partial(aggregates.profile, levels=levels), scores[name])
            axes.fill_between(levels, low, high, color=color, alpha=0.12, linewidth=0, step="mid")
            axes.step(levels, shares, color=color, where="mid")
    return panels


def _curves(sweep: Scores, colors: dict[str, str]) -> list[Panel]:
    panels: list[Panel] = []
    seeds: dict[tuple[str, str], list[np.ndarray]] = {}
    for row, curve in zip(sweep.runs, sweep.curves, strict=True):
        if curve:
            seeds.setdefault((row["task"], row["setting"]), []).append(np.transpose(curve))
    for task in sweep.tasks:
        drawn = [name for name in colors if (task, name) in seeds]
        with panel(panels, task, "steps", f"validation {sweep.measure(task)}", drawn) as axes:
            for name in reversed(drawn):
                steps = np.linspace(0, min(each[0, -1] for each in seeds[task, name]), POINTS)
                returns = np.array([np.interp(steps, *each) for each in seeds[task, name]])
                axes.fill_between(steps, returns.min(0), returns.max(0), color=colors[name], alpha=0.12, linewidth=0)
                axes.plot(steps, np.median(returns, axis=0), color=colors[name])
            axes.axhline(sweep.scales[task]["idle"], color=INK, linewidth=0.7, linestyle="--")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return panels
