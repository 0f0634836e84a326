"""Plots as pictures that a page holds inside itself."""

import base64
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK = "#39424e"
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6d31", "#7f7f7f")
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
    "font.size": 10,
    "axes.formatter.limits": (-4, 5),
    "svg.fonttype": "none",
    "lines.linewidth": 1.5,
    "svg.hashsalt": "fx2d",
    # Users' names are text, even with dollar signs in them.
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Panel:
    title: str
    source: str
    """A data URI of any picture that a browser shows, moving or not."""
    drawn: tuple[str, ...] = ()
    """The names that its legend lists."""


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@contextmanager
def panel(panels: list[Panel], title: str, x_label: str, y_label: str, drawn: Iterable[str] = ()) -> Iterator[Axes]:
    """Axes to draw on, added to `panels` afterwards."""
    with mpl.rc_context(STYLE):
        # Fixed margins take half the time of a computed layout.
        figure = Figure(figsize=(4.6, 2.7))
        axes = figure.add_axes((0.21, 0.18, 0.75, 0.75), xlabel=x_label, ylabel=y_label)
        axes.locator_params(nbins=5)
        yield axes
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    panels.append(Panel(title, data_uri("image/svg+xml", picture.getvalue()), tuple(drawn)))
