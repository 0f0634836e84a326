"""The compiled painter: marks and a row of numbers for each world in, pictures out."""

from functools import cache
from hashlib import sha256
from math import floor, hypot, log2, prod, sqrt
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import float32, float64, uint8
from numpy.typing import NDArray

from fx2d_sim.render.marks import GRID, GROUND, HULL, LINE, MARK, NONE, Marks, Picture
from fx2d_sim.render.raster import FARTHEST, INVERSE, X, Y, clamp, draw_grid, fill_ground, fill_hull, inlined, routine
from fx2d_sim.runtime.cache import compiled
from fx2d_sim.spec.parts import MAX_VERTICES

STROKES_ACROSS = sqrt(800 * 600)
THINNEST = 0.35
"""Pixels: a line of this radius still shows in the smallest picture."""
PLAIN = NONE, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)


@routine
def _frame(values: Any, frame: int, anchor: int, view: Any) -> tuple[float, float, float, float]:
    """The origin in pixels, and the pixels that one metre along the frame's x axis covers."""
    left, bottom, scale = view
    x, y, cos, sin = 0.0, 0.0, 1.0, 0.0
    if frame != NONE:
        x, y, cos, sin = values[frame], values[frame + 1], values[frame + 2], values[frame + 3]
    if anchor != NONE:
        x, y = x + cos * values[anchor] - sin * values[anchor + 1], y + sin * values[anchor] + cos * values[anchor + 1]
    return (x - left) * scale, (y - bottom) * scale, cos * scale, sin * scale


@inlined
def _placed(frame: Any, point: Any) -> tuple[float, float]:
    x, y, cos, sin = frame
    return x + cos * point[0] - sin * point[1], y + sin * point[0] + cos * point[1]


@inlined
def _paint(colour: Any) -> tuple[float, float, float, float]:
    return float(colour[0]), float(colour[1]), float(colour[2]), colour[3] / 255


@routine
def _segment(image: Any, ring: Any, start: Any, end: Any, radius: float, style: Any, textures: Any) -> None:
    ring[0, X], ring[0, Y] = start
    ring[1, X], ring[1, Y] = end
    fill_hull(image, ring, np.intp(2), max(radius, THINNEST), style, textures, PLAIN)


@routine
def _mapping(texture: int, frame: Any, points: Any, radius: float) -> Any:
    """Stretch a texture over the box around a shape."""
    left, right, bottom, top = FARTHEST, -FARTHEST, FARTHEST, -FARTHEST
    for i in range(len(points)):
        left, right = min(left, points[i, X] - radius), max(right, points[i, X] + radius)
        bottom, top = min(bottom, points[i, Y] - radius), max(top, points[i, Y] + radius)
    x, y = _placed(frame, (left, bottom))
    _, _, cos, sin = frame
    wide, tall = (right - left) * (cos**2 + sin**2), (top - bottom) * (cos**2 + sin**2)
    u = cos / wide, sin / wide, -(cos * x + sin * y) / wide
    return np.intp(texture), u, (-sin / tall, cos / tall, (sin * x - cos * y) / tall)


@routine
def _spring(image: Any, ring: Any, start: Any, end: Any, coil: Any, style: Any, textures: Any) -> None:
    bends, half_width, wire = coil
    dx, dy = end[0] - start[0], end[1] - start[1]
    previous, aside = start, half_width / max(hypot(dx, dy), 1e-9)
    for bend in range(bends + 2):
        along = 0.12 + 0.76 * clamp((bend - 0.5) / bends, 0.0, 1.0)
        out = aside * (bend % 2 * 2 - 1) if 0 < bend <= bends else 0.0
        point = start[0] + along * dx - out * dy, start[1] + along * dy + out * dx
        _segment(image, ring, previous, point, wire, style, textures)
        previous = point
    _segment(image, ring, previous, end, wire, style, textures)


@routine
def _sample_ground(profile: Any, heights: Any, start: float, spacing: float, scale: float) -> None:
    """The ground's surface in each column of pixels. A terrain is drawn level beyond its ends."""
    for column in range(len(profile)):
        profile[column, 0], profile[column, 1] = 0.0, 1.0
        if len(heights):
            place = clamp((column + 0.5 - start) / spacing, 0.0, len(heights) - 1.0)
            cell = min(int(place), len(heights) - 2)
            rise = (heights[cell + 1] - heights[cell]) * scale
            profile[column, 0] = heights[cell] * scale + rise * (place - cell)
            if 0 < place < len(heights) - 1:
                profile[column, 1] = spacing / hypot(spacing, rise)


@routine
def _draw_mark(
    image: Any, mark: Any, values: Any, view: Any, points: Any, textures: Any, ring: Any, profile: Any
) -> None:
    height, width, scale = float(image.shape[0]), float(image.shape[1]), view[2]
    stroke = sqrt(width * height) / STROKES_ACROSS
    style = _paint(mark.fill), _paint(mark.border), mark.border_width * stroke
    size = 1.0 if mark.shaping == NONE else values[mark.shaping + 2]
    radius = clamp(mark.radius * size * scale, mark.least_radius * stroke, mark.most_radius * stroke)
    frame = _frame(values, mark.frame, mark.anchor, view)
    start = _placed(frame, points[0])
    if mark.kind == HULL:
        for i in range(len(points)):
            ring[i, X], ring[i, Y] = _placed(frame, points[i])
        mapping = PLAIN if mark.texture == NONE else _mapping(mark.texture, frame, points, radius / scale)
        fill_hull(image, ring, len(points), max(radius, THINNEST * (len(points) == 2)), style, textures, mapping)
    elif mark.kind in (GROUND, GRID):
        pitch = scale * 2.0 ** floor(log2(width / scale / 6))
        if mark.kind == GROUND:
            dx, dy = _placed((0.0, 0.0, frame[2], frame[3]), points[1])
            spacing = hypot(dx, dy)
            _sample_ground(profile, values[mark.heights : mark.heights + mark.height_count], start[0], spacing, scale)
            fill_ground(image, profile, start, (dx / spacing, dy / spacing), pitch, style)
        else:
            draw_grid(image, start, pitch, radius, style[0])
    else:
        end = _frame(values, mark.end_frame, mark.end_anchor, view)[:2]
        if mark.kind == LINE:
            _segment(image, ring, start, end, radius, style, textures)
        else:
            _spring(image, ring, start, end, (mark.bends, radius, 1.1 * stroke), style, textures)


def _paint_worlds(
    images: Any,
    flattened: Any,
    backdrop: Any,
    rows: Any,
    centres: Any,
    scale: float,
    tables: Any,
    ring: Any,
    shaped: Any,
    profile: Any,
) -> None:
    marks, points, textures = tables
    for world in range(len(images)):
        image, values = images[world], rows[world]
        flat = flattened[world]
        for i in range(len(backdrop)):
            flat[i] = backdrop[i]
        view = centres[world, X] - image.shape[1] / scale / 2, centres[world, Y] - image.shape[0] / scale / 2, scale
        for mark in marks:
            if mark.gate == NONE or values[mark.gate] > 0:
                own = points[mark.first_point : mark.first_point + mark.point_count]
                if mark.shaping != NONE:
                    x, y, size, wide, tall = values[mark.shaping : mark.shaping + 5]
                    for i in range(len(own)):
                        shaped[i, X], shaped[i, Y] = size * wide * own[i, X] - x, size * tall * own[i, Y] - y
                    own = shaped[: len(own)]
                _draw_mark(image, mark, values, view, own, textures, ring, profile)


@cache
def _entry() -> Any:
    stack, table = uint8[:, :, :, ::1], float64[:, ::1]
    tables = numba.types.Tuple((numba.from_dtype(MARK)[::1], table, stack))
    helpers = sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("marks.py", "raster.py")))
    signature = stack, uint8[:, ::1], uint8[::1], float32[:, ::1], table, float64, tables, table, table, table
    return compiled(_paint_worlds, signature, helpers.hexdigest())


def paint(
    images: Picture,
    marks: Marks,
    rows: Any,
    centres: NDArray[np.float64],
    scale: float,
    backdrop: Picture | None = None,
) -> None:
    """Draw world i into `images[i]`, over the backdrop or else over what is there. It releases the GIL."""
    under = np.empty(0, np.uint8) if backdrop is None else backdrop.reshape(-1)
    ring, profile = np.empty((MAX_VERTICES, INVERSE + 1)), np.empty((images.shape[2], 2))
    flattened, rows = images.reshape(len(images), prod(images.shape[1:])), np.ascontiguousarray(rows, np.float32)
    _entry()(images, flattened, under, rows, centres, scale, marks.tables(), ring, np.empty((MAX_VERTICES, 2)), profile)
