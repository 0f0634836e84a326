"""Anti-aliased shapes from signed distances. Coordinates are in pixels, with y up."""

from math import floor, sqrt
from typing import Any

import numba
import numpy as np

from fx2d_sim.render.marks import TEXTURE_SIDE

routine = numba.njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
inlined = numba.njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)

Paint = tuple[float, float, float, float]
"""Red, green and blue up to 255, and opacity up to 1."""
X, Y, SIDE_X, SIDE_Y, INVERSE = range(5)
"""The columns of a ring: a vertex, the side that starts there, and one over that side's squared length."""
FARTHEST = 1e12


@inlined
def clamp(value: float, low: float, high: float) -> float:
    """NaN gives `low`."""
    return min(value, high) if value > low else low


@inlined
def blend(image: Any, row: int, column: int, paint: Paint, cover: float) -> None:
    y, x, share = numba.uintp(image.shape[0] - 1 - row), numba.uintp(column), paint[3] * cover
    image[y, x, 0] += numba.int32(floor((paint[0] - image[y, x, 0]) * share + 0.5))
    image[y, x, 1] += numba.int32(floor((paint[1] - image[y, x, 1]) * share + 0.5))
    image[y, x, 2] += numba.int32(floor((paint[2] - image[y, x, 2]) * share + 0.5))


@inlined
def fill_run(image: Any, row: int, first: int, last: int, paint: Paint) -> None:
    if paint[3] >= 1.0:
        line = image[image.shape[0] - 1 - row]
        for column in range(numba.uintp(first), numba.uintp(last)):
            line[column, 0], line[column, 1], line[column, 2] = int(paint[0]), int(paint[1]), int(paint[2])
    elif paint[3] > 0.0:
        for column in range(first, last):
            blend(image, row, column, paint, 1.0)


@inlined
def _ring_distance(ring: Any, count: int, x: float, y: float) -> float:
    nearest, inside = FARTHEST**2, False
    above = y >= ring[0, Y]
    for i in range(numba.uintp(count if count > 2 else 1)):
        dx, dy, side_x, side_y = x - ring[i, X], y - ring[i, Y], ring[i, SIDE_X], ring[i, SIDE_Y]
        along = clamp((dx * side_x + dy * side_y) * ring[i, INVERSE], 0.0, 1.0)
        nearest = min(nearest, (dx - along * side_x) ** 2 + (dy - along * side_y) ** 2)
        # The even-odd rule: count the sides that pass on the right.
        was_above, above = above, y >= ring[numba.uintp(i + 1 if i + 1 < count else 0), Y]
        inside ^= (above != was_above) & ((side_x * dy > side_y * dx) == was_above)
    return -sqrt(nearest) if inside and count > 2 else sqrt(nearest)


@routine
def _texel(texture: Any, side: int, u: float, v: float) -> Paint:
    """Bilinear, for u and v from 0 to 1. The stored colours are premultiplied."""
    x, y = clamp(u * side - 0.5, 0.0, side - 1.001), clamp((1 - v) * side - 0.5, 0.0, side - 1.001)
    red = green = blue = alpha = 0.0
    for row in range(int(y), int(y) + 2):
        for column in range(int(x), int(x) + 2):
            weight, texel = (1 - abs(x - column)) * (1 - abs(y - row)), texture[side + row, column]
            red, green = red + weight * texel[0], green + weight * texel[1]
            blue, alpha = blue + weight * texel[2], alpha + weight * texel[3]
    gain = 255 / max(alpha, red, green, blue, 1e-6)
    return red * gain, green * gain, blue * gain, alpha / 255


@routine
def fill_hull(image: Any, ring: Any, count: int, radius: float, style: Any, textures: Any, mapping: Any) -> None:
    """`style` is the fill, the border and its width. `mapping` is a texture, and u and v as factors of (x, y, 1)."""
    fill, border, border_width = style
    texture, u, v = mapping
    left, right, bottom, top = FARTHEST, -FARTHEST, FARTHEST, -FARTHEST
    for i in range(count):
        x, y, following = ring[i, X], ring[i, Y], i + 1 if i + 1 < count else 0
        if not abs(x) + abs(y) < FARTHEST:
            return
        ring[i, SIDE_X], ring[i, SIDE_Y] = ring[following, X] - x, ring[following, Y] - y
        ring[i, INVERSE] = 1 / max(ring[i, SIDE_X] ** 2 + ring[i, SIDE_Y] ** 2, 1e-12)
        left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
    height, width = float(image.shape[0]), float(image.shape[1])
    first, last = int(clamp(left - radius - 0.5, 0.0, width)), int(clamp(right + radius + 1, 0.0, width))
    side = TEXTURE_SIDE
    while texture >= 0 and side > 2 and side**2 * max(u[0] ** 2 + u[1] ** 2, v[0] ** 2 + v[1] ** 2) > 4:
        side //= 2
    faintness = min(2 * radius, 1.0) if count <= 2 else 1.0
    for row in range(int(clamp(bottom - radius - 0.5, 0.0, height)), int(clamp(top + radius + 1, 0.0, height))):
        column, y = first, row + 0.5
        while column < last:
            # Nothing changes within the distance to the outline, so that many pixels go in one stride.
            x, stride = column + 0.5, 1
            distance = _ring_distance(ring, count, x, y) - radius
            if distance >= 0.5:
                stride += int(min(distance - 0.5, width))
            elif texture < 0 and distance < -0.5 - border_width:
                stride += int(min(-0.5 - border_width - distance, last - column - 1.0))
                fill_run(image, row, column, column + stride, fill)
            else:
                if texture >= 0:
                    fill = _texel(textures[texture], side, u[0] * x + u[1] * y + u[2], v[0] * x + v[1] * y + v[2])
                cover = clamp(0.5 - distance, 0.0, faintness)
                blend(image, row, column, fill, cover)
                if border_width > 0:
                    blend(image, row, column, border, cover - clamp(0.5 - distance - border_width, 0.0, cover))
            column += stride


@routine
def fill_ground(image: Any, profile: Any, origin: Any, along: Any, stripe: float, style: Any) -> None:
    """Ground whose surface leaves `origin` in the unit direction `along`, with a chequered edge that shows motion.

    For each column, `profile` holds how far the surface lies above that line, and the cosine of its slope.
    """
    fill, border, border_width = style
    dark = 0.86 * fill[0], 0.87 * fill[1], 0.89 * fill[2], fill[3]
    width, highest, lowest, band = image.shape[1], -FARTHEST, FARTHEST, 0.22 * stripe
    for column in range(width):
        reach = (band + border_width + 1) / profile[column, 1]
        highest = max(highest, profile[column, 0] + 1 / profile[column, 1])
        lowest = min(lowest, profile[column, 0] - reach)
    for row in range(image.shape[0]):
        x, y = 0.5 - origin[0], row + 0.5 - origin[1]
        u, v = x * along[0] + y * along[1], y * along[0] - x * along[1]
        if not min(v, v - width * along[1]) < highest:
            continue
        if max(v, v - width * along[1]) < lowest:
            fill_run(image, row, 0, width, fill)
            continue
        for column in range(width):
            depth = (profile[column, 0] - v + column * along[1]) * profile[column, 1]
            if depth > -0.5:
                cover = min(depth + 0.5, 1.0)
                blend(image, row, column, fill, cover)
                edge = band * profile[column, 1] - depth
                if edge > -0.5:
                    phase = (u + column * along[0]) / (2 * stripe) + 0.25
                    within = (0.25 - abs(phase - floor(phase) - 0.5)) * 2 * stripe
                    blend(image, row, column, dark, cover * clamp(min(within, edge) + 0.5, 0.0, 1.0))
                if depth < border_width + 0.5:
                    blend(image, row, column, border, cover - clamp(depth + 0.5 - border_width, 0.0, cover))


@routine
def draw_grid(image: Any, origin: Any, pitch: float, radius: float, paint: Paint) -> None:
    for axis in X, Y:
        for line in range(image.shape[1 - axis]):
            offset = (line + 0.5 - origin[axis]) / pitch
            cover = clamp(radius + 0.5 - pitch * abs(offset - np.rint(offset)), 0.0, min(2 * radius + 0.3, 1.0))
            for along in range(image.shape[axis] if cover else 0):
                blend(image, along if axis == X else line, line if axis == X else along, paint, cover)
