"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each layer's gradients, in which they are uncorrelated.

For a layer's gradient G, the bases are the eigenvectors of the running means of G Gᵀ and Gᵀ G. Adam gets Uᵀ G V, and
its step S moves the weights by U S Vᵀ. It takes far fewer updates than Adam alone, for a few small products each.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np

from fx2d_gym.learners.matmul import Then, multiply
from fx2d_gym.learners.vectors import NARROW, read, sum_lanes, write
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import uniform

SAMPLING, REFRESH = 2, 16
"""The updates between two gradients that join the means, and between two steps towards their eigenvectors."""
KEPT = 0.8
"""The share of the means that each such step keeps."""
SHIFT = 1e-4
"""This share of a mean's trace is added to its diagonal, so that float32 can keep the basis orthogonal."""


class Part(IntEnum):
    """The square matrices of one side of a layer."""

    MEAN = 0
    COLUMNS = 1
    """The basis, a vector to a column."""
    ROWS = 2
    """Its transpose."""
    SCRATCH = 3


def new_bases(shapes: np.ndarray, size: int) -> np.ndarray:
    """[layer, side, part, row, column], where the sides are the inputs' and the outputs'."""
    bases = np.zeros((len(shapes), 2, len(Part), size, size), np.float32)
    for index, width in np.ndenumerate(shapes):
        bases[(*index, [Part.COLUMNS, Part.ROWS])] = np.diag(np.arange(size) < width)
    return bases


@stage
def rotate(matrix: Any, n: int, m: int, bases: Any, part: int) -> None:
    """In place: into the bases with their COLUMNS, and back with their ROWS."""
    scratch = bases[0, Part.SCRATCH.value]
    multiply(scratch, bases[0, part, :n, :n].T, matrix[:n, :m], Then.KEEP.value, scratch)
    multiply(matrix, scratch[:n, :m], bases[1, part, :m, :m], Then.KEEP.value, scratch)


@stage
def follow(gradient: Any, n: int, m: int, bases: Any, updates: int) -> None:
    """Add a gradient to the means, and now and then turn the bases."""
    if updates % SAMPLING == 0:
        flipped, left, right = bases[0, Part.SCRATCH.value], bases[0, Part.MEAN.value], bases[1, Part.MEAN.value]
        for j in range(m):
            for i in range(n + NARROW - 1 & -NARROW):
                flipped[j, i] = gradient[i, j]
        multiply(left, gradient[:n, :m], flipped[:m, :n], Then.ADD.value, left)
        multiply(right, gradient[:n, :m].T, gradient[:n, :m], Then.ADD.value, right)
    if updates % REFRESH == 0:
        _turn(bases[0], n)
        _turn(bases[1], m)


@stage
def _turn(side: Any, n: int) -> None:
    """One step of orthogonal iteration, Q ← qr(mean Q), by modified Gram-Schmidt."""
    mean, rows, product, trace = side[Part.MEAN.value], side[Part.ROWS.value], side[Part.SCRATCH.value], 0.0
    for i in range(n):
        trace += mean[i, i]
    if trace < 1e-25:
        return
    multiply(product, rows[:n, :n], mean[:n, :n], Then.KEEP.value, product)
    for i in range(n):
        for j in range(0, n, NARROW):
            write(rows, i, j, read(product, i, j) * (1 / trace) + SHIFT * read(rows, i, j))
            write(mean, i, j, KEPT * read(mean, i, j))
    for i in range(n):
        for k in range(i):
            _add_row(rows, i, k, n, -_dot(rows, i, k, n))
        factor = 1 / math.sqrt(_dot(rows, i, i, n))
        for j in range(n):
            rows[i, j] *= factor
            side[Part.COLUMNS.value, j, i] = rows[i, j]


@stage
def _dot(rows: Any, i: int, k: int, n: int) -> float:
    total = uniform(read(rows, 0, 0), 0.0)
    for j in range(0, n, NARROW):
        total += read(rows, i, j) * read(rows, k, j)
    return sum_lanes(total)


@stage
def _add_row(rows: Any, i: int, k: int, n: int, factor: float) -> None:
    for j in range(0, n, NARROW):
        write(rows, i, j, read(rows, i, j) + factor * read(rows, k, j))
