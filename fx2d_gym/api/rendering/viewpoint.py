"""A camera that someone can point through."""

from dataclasses import replace
from typing import Any

import numpy as np

from fx2d_sim.render.camera import Camera, Size
from fx2d_sim.render.drawing import Drawing
from fx2d_sim.render.marks import Picture
from fx2d_sim.scene.scene import Scene
from fx2d_sim.spec.parts import Vector

LAG_KEPT = 0.8
MOST_ZOOM = 64.0
MOUSE_REACH = 4.0
"""The pixels by which a click may miss a body, so that a thin one can be grabbed."""


class Viewpoint:
    """It stands still while a body is held, or the pointer would run away with the camera, and then catches up."""

    def __init__(self, camera: Camera) -> None:
        self._camera, self._zoom, self._held = camera, 1.0, False
        self._centre, self._lag = np.array(camera.center, float), np.zeros(2)
        self._size = camera.fitting_size()

    def zoom(self, factor: float) -> None:
        self._zoom = min(max(self._zoom * factor, 1 / MOST_ZOOM), MOST_ZOOM)

    def picture(self, drawing: Drawing, rows: Any, size: Size, dt: float) -> Picture:
        wanted = np.nan_to_num(drawing.centres(rows, self._camera)[0], posinf=0.0, neginf=0.0)
        self._lag = self._centre - wanted if self._held else LAG_KEPT * self._lag
        self._centre, self._size = wanted + self._lag, size
        (width, height), (x, y) = self._camera.box, self._camera.center + self._lag
        camera = replace(self._camera, width=width / self._zoom, height=height / self._zoom, center=(x, y))
        picture: Picture = drawing.draw(rows, camera, size, dt)[0]
        return picture

    @property
    def scale(self) -> float:
        """The pixels of the last picture in a metre."""
        return self._zoom * self._camera.scale(self._size)

    def in_world(self, pixel: Vector) -> Vector:
        (width, height), (x, y) = self._size, self._centre.tolist()
        return x + (pixel[0] - width / 2) / self.scale, y + (height / 2 - pixel[1]) / self.scale

    def point(self, scene: Scene, pixel: Vector, pressed: bool, reach: float = MOUSE_REACH) -> None:
        """Pass on the pointer and its reach, given in the pixels of the last picture."""
        if not scene.mouse_drag:
            scene.enable_mouse_drag()
        scene.set_pointer(self.in_world(pixel), pressed, reach / self.scale)
        self._held = scene.mouse_joint().attached
