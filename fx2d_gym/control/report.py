"""report.html: a loop's margins, with its Bode, Nyquist, sensitivity and step plots."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import FixedLocator, NullLocator

from fx2d_gym.control import wording
from fx2d_gym.control.closed_loop import ClosedLoop
from fx2d_gym.control.linear import listing
from fx2d_gym.reports.page import render_page
from fx2d_gym.reports.panels import INK, PALETTE, Panel, panel
from fx2d_sim.spec.atomic import write_atomically

PAGE = "report.html"
MARK = "Fx2D Gym · loop analysis of"
"""Only a page that has it is written over."""
_GUIDE: Any = {"color": INK, "linewidth": 0.7, "linestyle": "--"}


def page_in(folder: str | PathLike[str]) -> Path:
    path = Path(folder) / PAGE
    if path.exists() and MARK.encode() not in path.read_bytes():
        raise ValueError(f"{folder} holds another kind of report. Choose another output folder")
    return path


def write_page(loop: Any, closed: ClosedLoop, folder: str | PathLike[str]) -> Path:
    model = loop.model
    names = dict.fromkeys([*loop.motors, *model.tracked])
    colors = {name: PALETTE[i % len(PALETTE)] for i, name in enumerate(names)}
    plots = {"frequencies": _frequency_plots(loop, colors), "steps": _step_plots(loop, closed, colors)}
    poles = [(z, np.log(z) / model.dt) for z in loop.poles if z.imag >= 0 and abs(z) > 1e-3]
    point = listing(model.names, model.point)
    return write(
        folder, model.interface.task, loop_=loop, colors=colors, poles=poles, point=point, memory=closed.memory, **plots
    )


def write(folder: str | PathLike[str], task: str, **values: Any) -> Path:
    """With `loop_=None`, the page has only some `lines` and the `figures` of simulated margins."""
    path = page_in(folder)
    text = render_page("fx2d_gym.control", task=task, wording=wording, **values)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
    return path


def _frequency_plots(loop: Any, colors: dict[str, str]) -> list[Panel]:
    open_loops = {name: each for name, each in zip(loop.motors, loop.responses, strict=True) if each.any()}
    if not open_loops:
        return []
    panels: list[Panel] = []
    # From two decades under the slowest crossover.
    crossovers = [loop.frequencies[np.flatnonzero(np.diff(abs(each) > 1))[-1:]] for each in open_loops.values()]
    shown = loop.frequencies >= np.concatenate([*crossovers, loop.frequencies[-1:] / 10]).min() / 100
    omega, legend = loop.frequencies[shown], list(open_loops) if len(loop.motors) > 1 else []
    open_loops = {name: each[shown] for name, each in open_loops.items()}

    def over_frequency(title: str, unit: str, of: Any, guides: Any) -> None:
        with panel(panels, title, "frequency (rad/s)", unit, legend) as axes:
            # Plain decades on a linear axis draw several times faster than a log axis does.
            for name, response in open_loops.items():
                axes.plot(np.log10(omega), of(response), color=colors[name])
            low, high = axes.get_ylim()
            for level in guides:
                if low - 45 < level < high + 45:
                    axes.axhline(level, **_GUIDE)
            axes.set_xlim(ends := np.log10(omega[[0, -1]]))
            axes.xaxis.set_major_locator(FixedLocator(np.arange(np.ceil(ends[0]), ends[1]).tolist()))
            axes.xaxis.set_major_formatter(lambda decade, _: f"{10**decade:g}")
            axes.xaxis.set_minor_locator(NullLocator())

    def decibels(values: Any) -> Any:
        return 20 * np.log10(np.maximum(abs(values), 1e-4))

    def phase(values: Any) -> Any:
        """In the turn in which it is near -180° where the gain is nearest 1."""
        degrees = np.degrees(np.unwrap(np.angle(values)))
        return degrees - 360 * np.ceil(degrees[abs(decibels(values)).argmin()] / 360)

    over_frequency("Bode: gain of L", "dB", decibels, [0])
    over_frequency("Bode: phase of L", "degrees", phase, range(-1980, 600, 360))
    with panel(panels, "Nyquist: L near −1", "real part", "imaginary part", legend) as axes:
        circle = np.exp(2j * np.pi * np.linspace(0, 1, 90))
        axes.plot(circle.real, circle.imag, **_GUIDE)
        for name, response in open_loops.items():
            axes.plot(response.real, response.imag, color=colors[name])
            axes.plot(response.real, -response.imag, color=colors[name], alpha=0.3)
        axes.plot(-1, 0, "+", color="#d62728", markersize=10)
        axes.set(xlim=(-4.6, 2.5), ylim=(-2, 2))
    over_frequency("Sensitivity: 1 / (1 + L)", "dB", lambda values: decibels(1 / (1 + values)), [0])
    return panels


def _step_plots(loop: Any, closed: ClosedLoop, colors: dict[str, str]) -> list[Panel]:
    model, panels = loop.model, list[Panel]()
    # Long enough for the poles that a user would wait for, or for an unstable one to show.
    rates = abs(np.log(np.maximum(abs(loop.poles), 1e-3)))
    rates = rates[rates > 2e-3] if loop.stable else np.maximum(rates[:1], 5e-3)
    count = int(np.clip(5 / rates.min(initial=1.0), 10, 2500))
    times = model.dt * np.arange(count)

    def draw(title: str, unit: str, names: Any, inputs: Any, outputs: Any, level: float) -> None:
        states = [np.zeros_like(inputs)]
        for _ in times[1:]:
            states.append(closed.a @ states[-1] + inputs)
        responses = np.einsum("is,tsi->it", outputs, np.array(states))
        if drawn := {name: each for name, each in zip(names, responses, strict=True) if each.any()}:
            with panel(panels, title, "time (s)", unit, drawn) as axes:
                axes.axhline(level, **_GUIDE)
                for name, response in drawn.items():
                    axes.plot(times, response, color=colors[name])

    draw("A jump in each target", "share of the jump", model.tracked, closed.targets, closed.tracked, 1.0)
    draw("A load on each motor", "share that is cancelled", loop.motors, closed.motors, -closed.commands, 1.0)
    return panels
