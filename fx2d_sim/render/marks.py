"""A table of marks, placed by the columns of one row of numbers for each world."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.spec.parts import Vector

Colour = tuple[int, int, int, int]
Picture = NDArray[np.uint8]
"""[height, width, RGB], or a stack of those."""

HULL, LINE, SPRING, GROUND, GRID = range(5)
NONE = -1
CLEAR = (0, 0, 0, 0)
TEXTURE_SIDE = 512
"""A texture is stored at this side and at each half of it. The copy of side s fills rows s to 2s."""

MARK = np.dtype(
    [
        ("kind", np.int32),
        # Columns, each of which may be NONE:
        ("frame", np.int32),  # x, y, cos and sin of the frame that the points are in
        ("anchor", np.int32),  # x and y, added to the points
        ("end_frame", np.int32),  # the same two for the far end of a line or spring
        ("end_anchor", np.int32),
        ("gate", np.int32),  # the mark is left out unless this is positive
        ("shaping", np.int32),  # the `Frame` of a body whose size varies; the points are then in that frame
        ("heights", np.int32),  # of a terrain
        # Plain numbers:
        ("height_count", np.int32),
        ("bends", np.int32),  # of a spring
        ("first_point", np.int32),
        ("point_count", np.int32),
        ("texture", np.int32),
        ("fill", np.uint8, 4),
        ("border", np.uint8, 4),
        ("radius", np.float32),  # in metres
        # In strokes, which are the pixels of an 800 by 600 picture:
        ("least_radius", np.float32),
        ("most_radius", np.float32),
        ("border_width", np.float32),
    ],
    align=True,
)
_DEFAULTS: dict[str, Any] = (
    dict.fromkeys(MARK.names or (), NONE)
    | dict.fromkeys(("radius", "least_radius", "border_width"), 0.0)
    | {"fill": CLEAR, "border": CLEAR, "most_radius": np.inf}
)


class Marks:
    """Later marks cover earlier ones.

    A hull is a ring of points, convex or not, grown by its radius. A line or spring runs from its one point to
    its far end. Ground has a point of its surface, and then the step from one height to the next.
    """

    def __init__(self) -> None:
        self._rows: list[tuple[Any, ...]] = []
        self._points: list[Vector] = []
        self.textures: list[NDArray[np.uint8]] = []
        self._tables: tuple[Any, Any, Any] | None = None

    def add(self, kind: int, points: Sequence[Vector] = ((0.0, 0.0),), /, **fields: Any) -> None:
        place = {"kind": kind, "first_point": len(self._points), "point_count": len(points)}
        self._rows.append(tuple((_DEFAULTS | place | fields).values()))
        self._points += points
        self._tables = None

    def add_path(self, points: Iterable[Vector], **fields: Any) -> None:
        points = list(points)
        for first in range(len(points) - 1):
            self.add(HULL, points[first : first + 2], **fields)

    def tables(self) -> tuple[Any, Any, Any]:
        """The marks, their points and their textures, as the painter takes them."""
        if self._tables is None:
            textures = np.array(self.textures, np.uint8).reshape(-1, 2 * TEXTURE_SIDE, TEXTURE_SIDE, 4)
            self._tables = np.array(self._rows, MARK), np.array(self._points, float).reshape(-1, 2), textures
        return self._tables


def shaded(colour: Colour, factor: float, alpha: int | None = None) -> Colour:
    red, green, blue = (min(round(factor * channel), 255) for channel in colour[:3])
    return red, green, blue, colour[3] if alpha is None else alpha
