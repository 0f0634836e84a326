"""Which part of the world a picture shows."""

from dataclasses import dataclass
from math import inf, isfinite
from numbers import Integral
from typing import Any

from fx2d_sim.pickling import picklable
from fx2d_sim.spec.parts import Vector

Size = tuple[int, int]
"""Width and height in pixels."""
LONGEST_SIDE = 8192
USUAL_PIXELS = 640 * 480


@picklable("fx2d_sim.Camera")
@dataclass(frozen=True, slots=True)
class Camera:
    """A box of the world, in metres. A picture of another shape shows all of it, and more."""

    width: float = 4.0
    """In metres."""
    center: tuple[float, float] = (0.0, 0.0)
    """The point of the world in the middle of the picture."""
    follow: str | None = None
    """A body whose x is added to the centre's."""
    height: float | None = None
    """In metres. None means three quarters of the width."""
    follow_y: bool = False
    """Whether the followed body's y is added too."""

    def __post_init__(self) -> None:
        if not all(0 < side < inf for side in self.box):
            raise ValueError(f"A camera's width and height must be positive numbers of metres, not {self.box}")
        if len(self.center) != 2 or not all(map(isfinite, self.center)):
            raise ValueError(f"A camera's center must be a finite (x, y), not {self.center!r}")

    @property
    def box(self) -> Vector:
        """The width and height in metres."""
        return self.width, 0.75 * self.width if self.height is None else self.height

    def scale(self, size: Size) -> float:
        """Pixels to a metre, in a picture of this (width, height)."""
        return min(size[0] / self.box[0], size[1] / self.box[1])

    def fitting_size(self, pixels: float = USUAL_PIXELS) -> Size:
        """About this many pixels in the camera's shape. Both sides are even, as video codecs want."""
        aspect = min(max(self.box[0] / self.box[1], 0.25), 4.0)
        height = (pixels / aspect) ** 0.5
        return 2 * round(aspect * height / 2), 2 * round(height / 2)


def as_size(given: Any, name: str) -> Size:
    """One number stands for a square."""
    sides = tuple(given) if isinstance(given, tuple | list) else (given, given)
    if len(sides) != 2 or not all(isinstance(side, Integral) and 8 <= int(side) <= LONGEST_SIDE for side in sides):
        raise ValueError(f"{name} must be (width, height) or one side, from 8 to {LONGEST_SIDE} pixels, not {given!r}")
    return int(sides[0]), int(sides[1])
