"""A live simulation in a notebook. The page asks for each frame, so nothing runs once it is gone."""

from contextlib import suppress
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import traitlets
from anywidget import AnyWidget
from IPython import get_ipython

from fx2d_gym.viewing.live import Live
from fx2d_sim.render.camera import Size
from fx2d_sim.render.images import to_png

MOST_PLOTTED_POINTS = 300

_turn = RLock()
"""JupyterLab delivers a widget's messages on another thread, and a running cell may be editing the same scene."""


def _end_turn(result: Any) -> None:
    with suppress(RuntimeError):  # the cell that imported this module never took it
        _turn.release()


if shell := get_ipython():
    shell.events.register("pre_run_cell", lambda cell: _turn.acquire())
    shell.events.register("post_run_cell", _end_turn)


class LiveWidget(AnyWidget):
    _esm = Path(__file__).with_name("widget.js").read_text("utf-8")
    _css = Path(__file__).with_name("widget.css").read_text("utf-8")
    setup = traitlets.Dict().tag(sync=True)

    def __init__(self, live: Live, size: Size) -> None:
        self.live, self._size = live, size
        # A policy would overrule sliders on its actions.
        self._sliders = [*([] if live.driven else live.targets), *live.gains]
        sliders = [
            {key: getattr(slider, key) for key in ("name", "low", "high", "logarithmic")} for slider in self._sliders
        ]
        super().__init__(setup={"size": size, "sliders": sliders, "signals": list(live.signals())})
        self.on_msg(self._receive)

    def _receive(self, widget: Any, request: dict[str, Any], buffers: Any) -> None:
        with _turn:
            self._answer(request)

    def _answer(self, request: dict[str, Any]) -> None:
        reply, live = {"view": request["view"]}, self.live
        try:
            for name, *arguments in request["events"]:
                self._obey(name, *arguments)
            live.advance(request["seconds"])
            history, picture = np.nan_to_num(np.array(live.history)), to_png(live.picture(self._size))
        except Exception as error:
            self.send(reply | {"error": f"{type(error).__name__}: {error}"})
            raise
        span = live.history.maxlen or 1
        stride = -(-span // MOST_PLOTTED_POINTS)
        reply |= {"history": history[::stride].tolist(), "span": span / stride, "plotted": live.plotted}
        reply |= {"status": live.status(), "paused": live.paused, "values": [slider.get() for slider in self._sliders]}
        self.send(reply, [picture])

    def _obey(self, name: str, *arguments: Any) -> None:
        live = self.live
        match name, arguments:
            case "pointer", (x, y, pressed):
                live.point((x, y), pressed)
            case "slider", (number, value):
                self._sliders[number].set(value)
            case "plot", (signal,):
                live.plot(signal)
            case "pause", ():
                live.paused = not live.paused
            case "step", ():
                live.paused = True
                live.step()
            case "reset", ():
                live.reset()
            case "slow", (on,):
                live.speed = 0.25 if on else 1.0
            case "forces", (on,):
                live.overlay = on
