"""report.html: one file, with no script and nothing to fetch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fx2d_gym.comparison import figures, robustness, wording
from fx2d_gym.comparison.contenders import PID
from fx2d_gym.comparison.measurements import Measurements
from fx2d_gym.control import loop_margins
from fx2d_gym.reports.page import render_page
from fx2d_gym.reports.panels import Panel
from fx2d_gym.rollouts import metrics
from fx2d_gym.runs.folders import versions
from fx2d_gym.runs.job import VALIDATION_EPISODES


class Section(NamedTuple):
    """A row of pictures. One that gives no panels is left out."""

    title: str
    caption: str
    panels: Callable[[Measurements], list[Panel]]


SECTIONS = [
    Section(
        "Side by side",
        f"The first test episode, for up to {figures.FILM_SECONDS:g} s. A picture fades when its episode has ended.",
        figures.animations,
    ),
    Section(
        "Responses",
        "The first test episode, under each side's median seed.",
        figures.responses,
    ),
    Section(
        "Learning curves",
        f"One line a seed, on {VALIDATION_EPISODES} validation episodes. A dot marks the checkpoint that was kept.",
        figures.learning_curves,
    ),
    Section(
        "Robustness",
        f"One condition at a time is changed, with no retraining or retuning, on {robustness.EPISODES} test episodes. "
        "A band runs from the worst seed to the best.",
        figures.robustness_curves,
    ),
    Section("Spread of returns", "On the test episodes.", figures.distributions),
]


def render(comparison: Measurements, plain: bool = False) -> str:
    tuned = comparison.contenders[PID].typical.parameters
    return render_page(
        "fx2d_gym.comparison",
        plain,
        comparison=comparison,
        wording=wording,
        metrics=metrics,
        tracks=any(metric.startswith("iae:") for metric in comparison.means),
        loop_margins=loop_margins,
        colors=figures.colors(comparison),
        sections=[] if plain else [(section, section.panels(comparison)) for section in SECTIONS],
        gains={name: ", ".join(map(wording.number, np.ravel(value))) for name, value in tuned.items()},
        versions=versions(),
    )
