"""`render_mode="human"`: a window that keeps the environment to real time."""

import warnings
from collections.abc import Callable
from time import perf_counter, sleep

from fx2d_gym.api.rendering.frames import MOST_TILED, Frames, tiled
from fx2d_gym.api.rendering.viewpoint import Viewpoint
from fx2d_gym.api.rendering.window import NoDisplayError, Window, closes, pointer
from fx2d_sim.render.camera import Size
from fx2d_sim.scene.scene import Scene

SHORTEST_FRAME = 1 / 70
TILED_PIXELS = 1024 * 768
ADVICE = "Use render_mode='rgb_array', which needs none, with Gymnasium's RecordVideo or fx2d_gym.animate."


class HumanRenderer:
    """Once its window is closed, or if there is no display, the environment runs on at full speed."""

    def __init__(self, frames: Frames, scene: Callable[[], Scene] | None) -> None:
        """`scene` gives the world that the mouse may disturb."""
        self._frames, self._scene, self._viewpoint = frames, scene, Viewpoint(frames.camera)
        self._task, self._count = frames.batch.episode.task, min(frames.batch.count, MOST_TILED)
        self._shown = self._due = 0.0
        self._window: Window | None = None
        self._fault: NoDisplayError | None = None
        size = frames.size(1) if self._count == 1 else frames.camera.fitting_size(TILED_PIXELS)
        try:
            self._window = Window(type(self._task).__name__, size, ADVICE)
        except NoDisplayError as fault:
            self._fault = fault

    def stepped(self) -> None:
        # Gymnasium's checker resets and renders in every mode on machines with no display, so only a step complains.
        if self._fault:
            warnings.warn(str(self._fault), stacklevel=3)
            self._fault = None
        if self._window:
            now = perf_counter()
            self._due = max(self._due + self._task.dt, now - 0.05)
            sleep(max(self._due - now, 0.0))
            if perf_counter() - self._shown >= SHORTEST_FRAME:
                self.show()

    def show(self) -> None:
        if not (window := self._window):
            return
        for event in window.events():
            if closes(event):
                return self.close()
            if self._scene and (pointed := pointer(event)):
                self._viewpoint.point(self._scene(), *pointed)
        self._shown = perf_counter()
        self._draw(window, window.surface.size)
        window.flip()

    def _draw(self, window: Window, size: Size) -> None:
        drawing, rows, dt = self._frames.renderer.drawing, self._frames.rows()[: self._count], self._task.dt
        if self._count == 1:
            return window.put(self._viewpoint.picture(drawing, rows, size, dt))
        columns = int((self._count - 1) ** 0.5) + 1
        tile = size[0] // columns, size[1] // -(-self._count // columns)
        window.put(tiled(drawing.draw(rows, self._frames.camera, tile, dt), columns))

    def close(self) -> None:
        if self._window:
            self._window.close()
            self._window = None
