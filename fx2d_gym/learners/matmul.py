"""The matrix product of a small network's layer, with the elementwise work that follows it done in registers.

Sizes are rounded up to multiples of 4, so every matrix must be a view of an array that has room for that.
"""

from enum import IntEnum
from typing import Any

from fx2d_gym.learners.vectors import NARROW, WIDE, read_one, reader, write
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.elementary import tanh
from fx2d_sim.kernels.simd.lanes import uniform, where


class Then(IntEnum):
    """What becomes of the product p, given another matrix c."""

    BIAS = 0
    """p + c[0]"""
    RELU = 1
    """max(p + c[0], 0)"""
    TANH = 2
    """tanh(p + c[0])"""
    ADD = 3
    """p + c"""
    KEEP = 4
    """p"""
    RELU_SLOPE = 5
    """p where c > 0"""
    TANH_SLOPE = 6
    """p (1 - c²)"""


def _strip(width: int) -> Any:
    """Make the product for `width` columns. A tile of four rows stays in registers (Goto and van de Geijn, 2008)."""
    read = reader(width)

    def strip(out: Any, a: Any, b: Any, then: int, c: Any, j: int) -> None:
        for i in range(0, len(a), 4):
            if then <= Then.TANH.value:
                p = q = r = s = read(c, 0, j)
            elif then == Then.ADD.value:
                p, q, r, s = read(c, i, j), read(c, i + 1, j), read(c, i + 2, j), read(c, i + 3, j)
            else:
                p = q = r = s = uniform(read(b, 0, j), 0.0)
            for k in range(len(b)):
                row = read(b, k, j)
                p += read_one(a, i, k) * row
                q += read_one(a, i + 1, k) * row
                r += read_one(a, i + 2, k) * row
                s += read_one(a, i + 3, k) * row
            if then == Then.RELU.value:
                p, q, r, s = max(p, 0.0), max(q, 0.0), max(r, 0.0), max(s, 0.0)
            elif then == Then.RELU_SLOPE.value:
                p, q = where(read(c, i, j) > 0, p, 0.0), where(read(c, i + 1, j) > 0, q, 0.0)
                r, s = where(read(c, i + 2, j) > 0, r, 0.0), where(read(c, i + 3, j) > 0, s, 0.0)
            write(out, i, j, p)
            write(out, i + 1, j, q)
            write(out, i + 2, j, r)
            write(out, i + 3, j, s)
        # These need more registers than a tile leaves.
        if then == Then.TANH.value:
            for i in range(len(a)):
                write(out, i, j, tanh(read(out, i, j)))
        elif then == Then.TANH_SLOPE.value:
            for i in range(len(a)):
                write(out, i, j, read(out, i, j) * (1 - read(c, i, j) * read(c, i, j)))

    # Stages are linked by name, and the cache holds those of other processes, whose numbering differs.
    strip.__qualname__ = f"strip_{width}"
    return stage(strip)


_wide_strip, _narrow_strip = _strip(WIDE), _strip(NARROW)


@kernel
def multiply(out: Any, a: Any, b: Any, then: int, c: Any) -> None:
    """out = then(a @ b, c). Only `a` may be transposed, and its shape and b's give the sizes."""
    columns = b.shape[1]
    whole = (columns + NARROW - 1) // WIDE * WIDE
    for j in range(0, whole, WIDE):
        _wide_strip(out, a, b, then, c, j)
    for j in range(whole, columns, NARROW):
        _narrow_strip(out, a, b, then, c, j)
