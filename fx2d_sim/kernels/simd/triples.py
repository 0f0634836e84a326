"""Small vector arithmetic."""

from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, where


@kernel
def dot(a: Triple, b: Triple) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def minus_dot(total: Lanes, a: Triple, b: Triple) -> Lanes:
    """One operation fewer than subtracting `dot`."""
    return total - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]


@kernel
def minus_dots(total: Triple, rows: tuple[Triple, Triple, Triple], b: Triple) -> Triple:
    return minus_dot(total[0], rows[0], b), minus_dot(total[1], rows[1], b), minus_dot(total[2], rows[2], b)


@kernel
def minus_gram(diagonal: Triple, lower: Triple, rows: tuple[Triple, Triple, Triple]) -> tuple[Triple, Triple]:
    """A symmetric 3x3 matrix, less the rows' products with each other."""
    a, b, c = rows
    return (
        (minus_dot(diagonal[0], a, a), minus_dot(diagonal[1], b, b), minus_dot(diagonal[2], c, c)),
        (minus_dot(lower[0], b, a), minus_dot(lower[1], c, a), minus_dot(lower[2], c, b)),
    )


@kernel
def add(a: Triple, b: Triple) -> Triple:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def subtract(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def scale(a: Triple, factor: Lanes) -> Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def add_scaled(a: Triple, b: Triple, factor: Lanes) -> Triple:
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@kernel
def choose(mask: Mask, yes: Triple, no: Triple) -> Triple:
    return where(mask, yes[0], no[0]), where(mask, yes[1], no[1]), where(mask, yes[2], no[2])


@kernel
def clamp(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return min(max(value, low), high)


@kernel
def rotate(cos: Lanes, sin: Lanes, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    return cos * x - sin * y, sin * x + cos * y


@kernel
def unrotate(cos: Lanes, sin: Lanes, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    return cos * x + sin * y, cos * y - sin * x
