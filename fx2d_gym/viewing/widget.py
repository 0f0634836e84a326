"""A live simulation in a notebook. The page asks for each frame, so nothing runs once it is gone."""

from contextlib import suppress
from pathlib import Path
from threading import RLock
from time import perf_counter
from typing import Any

import numpy as np
import traitlets
from anywidget import AnyWidget
from IPython import get_ipython

from fx2d_gym.viewing.live import Live
from fx2d_sim.render.camera import Size
from fx2d_sim.render.images import to_png

FRONTEND = Path(__file__).with_name("frontend")
SCRIPTS = "elements.js", "connection.js", "plot.js", "sliders.js", "widget.js"
"""They are joined into the one module that anywidget takes."""
SLOW_MOTION = 0.25
PATIENCE = 0.2
"""Seconds that a request waits for a running cell, before the page is told that the kernel is busy."""
SILENCE = 1.0
"""Seconds. A page that holds a body and sends nothing for this long has closed."""

_turn = RLock()
"""JupyterLab delivers a widget's messages on another thread, and a running cell may be editing the same scene."""


def _end_turn(result: Any) -> None:
    with suppress(RuntimeError):  # the cell that imported this module never took it
        _turn.release()


if shell := get_ipython():
    shell.events.register("pre_run_cell", lambda cell: _turn.acquire())
    shell.events.register("post_run_cell", _end_turn)


class LiveWidget(AnyWidget):
    """It keeps the clock and every setting, so all its views agree, in any number of pages.

    A page numbers its events, and sends them again until a reply acknowledges them. Each is obeyed once.
    """

    _esm = "\n".join((FRONTEND / name).read_text("utf-8") for name in SCRIPTS)
    _css = (FRONTEND / "widget.css").read_text("utf-8")
    setup = traitlets.Dict().tag(sync=True)

    def __init__(self, live: Live, size: Size) -> None:
        self.live, self._size, self._advanced = live, size, perf_counter()
        self._obeyed: dict[float, int] = {}
        """How many of each page's events."""
        self._holder: float | None = None
        """The page whose pointer is down, which last sent a request at the time `_heard`."""
        self._heard = 0.0
        # A policy would overrule sliders on its actions.
        targets = [] if live.driven else live.targets
        self._sliders = [*targets, *live.gains]
        sliders = [
            {key: getattr(slider, key) for key in ("name", "low", "high", "logarithmic", "least", "most")}
            | {"start": slider.get(), "gain": i >= len(targets)}
            for i, slider in enumerate(self._sliders)
        ]
        super().__init__(setup={"size": size, "sliders": sliders, "signals": list(live.signals())})
        self.on_msg(self._receive)

    def _receive(self, widget: Any, request: dict[str, Any], buffers: Any) -> None:
        if request["page"] == self._holder:
            self._heard = perf_counter()
        if not _turn.acquire(timeout=PATIENCE):
            return self._reply(request, {"busy": True})
        try:
            self._update(request)
            self._reply(request, *self._frame())
        except Exception as error:
            self._reply(request, {"error": f"{type(error).__name__}: {error}"})
            raise
        finally:
            _turn.release()

    def _reply(self, request: dict[str, Any], content: dict[str, Any], buffers: list[bytes] | None = None) -> None:
        page = request["page"]
        self.send({"page": page, "number": request["number"], "obeyed": self._obeyed.get(page, 0)} | content, buffers)

    def _update(self, request: dict[str, Any]) -> None:
        page, live, now = request["page"], self.live, perf_counter()
        seconds, self._advanced = 0.0 if live.paused else now - self._advanced, now
        if self._holder not in (None, page) and now - self._heard > SILENCE:
            self._let_go()
        for number, name, *arguments in request["events"]:
            if number > self._obeyed.get(page, 0):
                self._obeyed[page] = number
                self._obey(page, name, *arguments)
        live.advance(seconds)

    def _frame(self) -> tuple[dict[str, Any], list[bytes]]:
        live, plot = self.live, self.live.plot
        frame = {
            "status": live.status(),
            "paused": live.paused,
            "slow": live.speed < 1,
            "forces": bool(live.overlay),
            "values": np.nan_to_num([slider.get() for slider in self._sliders]).tolist(),
            "plot": plot
            and {"name": plot.name, "x": plot.x._asdict(), "y": plot.y._asdict(), "readouts": plot.readouts()},
        }
        samples = np.array(plot.samples if plot else [], "<f4")
        return frame, [to_png(live.picture(self._size)), samples.tobytes()]

    def _let_go(self) -> None:
        if self._holder is not None:
            self._holder = None
            self.live.point((0.0, 0.0), False)

    def _obey(self, page: float, name: str, *arguments: Any) -> None:
        live = self.live
        match name, arguments:
            case "press", (x, y, reach):
                self._let_go()
                self._holder, self._heard = page, perf_counter()
                live.point((x, y), True, reach)
            case "move", (x, y, reach) if page == self._holder:
                live.point((x, y), True, reach)
            case "release", _ if page == self._holder:
                self._let_go()
            case "slider", (number, value):
                self._sliders[number].set(value)
            case "plot", (signal,):
                live.choose_plot(signal)
            case "fit", () if live.plot:
                live.plot.fit()
            case "pause", (on,):
                live.paused = on
            case "step", ():
                live.paused = True
                live.step()
            case "reset", ():
                live.reset()
            case "slow", (on,):
                live.speed = SLOW_MOTION if on else 1.0
            case "forces", (on,):
                live.overlay = on
