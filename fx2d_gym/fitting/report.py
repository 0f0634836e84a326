"""report.html: the verdict, the values, and the motion and residuals in the held-out windows."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_gym.fitting import wording
from fx2d_gym.fitting.result import Fit
from fx2d_gym.fitting.validation import Trace
from fx2d_gym.fitting.windows import Windows
from fx2d_gym.reports.page import render_page
from fx2d_gym.reports.panels import INK, Panel, panel

COLORS = {"logged": INK, "guess": "#e69f00", "fitted": "#0072b2", "noise": "#cfd5dc"}
SHOWN, POINTS = 8, 60
"""A plot has this many windows, each drawn through at most so many samples."""
MOST_LOGS = 6


def render(fit: Fit, windows: Windows, before: Mapping[str, Trace], after: Mapping[str, Trace]) -> str:
    places = [windows.study.recording.locate(start) for start in windows.starts]
    sources = np.array([source for source, _ in places])
    motions: list[Panel] = []
    growth: list[Panel] = []
    for source in list(dict.fromkeys(sources.tolist()))[:MOST_LOGS]:
        own = np.flatnonzero(sources == source)
        shown = own[max(len(own) - SHOWN, 0) // 2 :][:SHOWN]
        # Windows that are not neighbours are drawn side by side.
        first = places[shown[0]][1] if fit.settings["test"] else 0.0
        offsets = dict(zip(shown, first + windows.length * np.arange(len(shown)) - windows.starts[shown], strict=True))
        label = "time (s)" if fit.settings["test"] else f"{len(shown)} of the windows, side by side (s)"
        for name, error in fit.errors.items():
            with panel(motions, f"{name} in {Path(source).name}", label, error.unit, [*COLORS][:3]) as axes:
                _draw_motion(axes, before[name], after[name], offsets)
            with panel(motions, "Its residuals", label, error.unit, ("fitted", "noise")) as axes:
                axes.axhspan(-2 * fit.noise[name], 2 * fit.noise[name], color=COLORS["noise"], linewidth=0)
                for rows, time in _samples(after[name], offsets):
                    residuals = after[name].simulated[rows] - after[name].logged[rows]
                    axes.plot(time, residuals, color=COLORS["fitted"], linewidth=1.0)
    for name, error in fit.errors.items():
        with panel(growth, name, "time since the window began (s)", error.unit, ("guess", "fitted")) as axes:
            for label, trace in (("guess", before[name]), ("fitted", after[name])):
                bins = ((trace.time - windows.starts[trace.window]) * (20 / windows.length)).astype(int)
                counts, squares = np.bincount(bins), np.bincount(bins, (trace.simulated - trace.logged) ** 2)
                used = np.flatnonzero(counts)
                errors = np.sqrt(squares[used] / counts[used]) + 1e-12
                axes.plot((used + 0.5) * windows.length / 20, errors, color=COLORS[label])
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("{x:.2g}" if np.ptp(np.log10(axes.get_ylim())) < 1 else "")
    return render_page("fx2d_gym.fitting", fit=fit, wording=wording, colors=COLORS, motions=motions, growth=growth)


def _samples(trace: Trace, offsets: Mapping[int, float]) -> Iterator[tuple[Any, Any]]:
    """For each window, the rows to draw and their times."""
    for window, offset in offsets.items():
        rows = np.flatnonzero(trace.window == window)
        rows = rows[:: max(math.ceil(len(rows) / POINTS), 1)]
        yield rows, trace.time[rows] + offset


def _draw_motion(axes: Any, before: Trace, after: Trace, offsets: Mapping[int, float]) -> None:
    drawn = []
    for rows, time in _samples(after, offsets):
        axes.plot(time, before.simulated[rows], color=COLORS["guess"], linewidth=1.0)
        axes.plot(time, after.logged[rows], color=COLORS["logged"], linewidth=2.6, alpha=0.45)
        axes.plot(time, after.simulated[rows], color=COLORS["fitted"], linewidth=1.2)
        drawn += [after.logged[rows], after.simulated[rows]]
    # A wild guess would flatten the rest.
    if (values := np.concatenate(drawn)).size and (spread := np.ptp(values)):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, values.min() - spread / 2), min(high, values.max() + spread / 2))
