"""NumPy's functions that run along axes. Terms are combined in order, so the bits are the same everywhere."""

import math
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.traced import promoted


def _rows(a: Any, axis: Any, keepdims: bool = False) -> Any:
    """The reduced axes as one first axis. The others have the shape of the result."""
    axes = range(a.ndim) if axis is None else sorted(normalize_axis_tuple(axis, a.ndim))
    shape = [1 if i in axes else size for i, size in enumerate(a.shape) if keepdims or i not in axes]
    moved = np.moveaxis(a.nodes, axes, range(len(axes)))
    return a.holding(moved.reshape(math.prod(a.shape[i] for i in axes), *shape))


def _reduce(combine: Any, a: Any, axis: Any, keepdims: bool, initial: Any, where: Any) -> Any:
    rows = _rows(a, axis, keepdims)
    if initial is None:
        if where is not True or not len(rows):
            raise TraceError("The least or greatest of what may be no items needs `initial=`, such as -np.inf.")
        return reduce(combine, rows[1:], rows[0].copy())
    total = np.broadcast_to(a.tape.lift(initial).astype(a.kind), rows.shape[1:]).copy()
    if where is True:
        return reduce(combine, rows, total)
    for row, counts in zip(rows, _rows(np.broadcast_to(a.tape.lift(where), a.shape), axis, keepdims), strict=True):
        total = np.where(counts, combine(total, row), total)
    return total


def _summable(a: Any, dtype: Any) -> Any:
    return a.astype(promoted(a.kind, int) if dtype is None else dtype)


def arithmetic(combine: Any) -> Any:
    def rule(
        a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        start = combine.identity if initial is None else initial
        return _reduce(combine, _summable(a, dtype), axis, keepdims, start, where)

    return rule


def extreme(combine: Any) -> Any:
    def rule(a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True) -> Any:
        return _reduce(combine, a, axis, keepdims, initial, where)

    return rule


def logical(combine: Any) -> Any:
    def rule(a: Any, axis: Any = None, *, keepdims: bool = False, where: Any = True) -> Any:
        return _reduce(combine, a.astype(bool), axis, keepdims, combine.identity, where)

    return rule


def cumulative(combine: Any) -> Any:
    def rule(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
        a = _summable(a.ravel() if axis is None else np.atleast_1d(a), dtype)
        rows = list(accumulate(np.moveaxis(a, axis or 0, 0), combine))
        return np.stack(rows, axis or 0) if rows else a

    return rule


def position(beats: Any) -> Any:
    """Of the first best item, or of the first NaN."""

    def rule(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
        rows = _rows(a, axis, keepdims)
        if not len(rows):
            raise TraceError("An empty array has no least or greatest item.")
        best, place = rows[0], np.zeros_like(rows[0], int)
        for i, row in enumerate(rows[1:], 1):
            better = beats(row, best) | (np.isnan(row) > np.isnan(best))
            best, place = np.where(better, row, best), np.where(better, i, place)
        return place

    return rule


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(a.astype(bool), axis, keepdims=keepdims)


def _count(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True:
        return len(_rows(a, axis))
    return count_nonzero(np.broadcast_to(a.tape.lift(where), a.shape), axis, keepdims=keepdims)


def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True) -> Any:
    total = np.sum(a, axis, dtype, keepdims=keepdims, where=where)
    return (total / _count(a, axis, keepdims, where)).astype(dtype or float)


def variance(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False, where: Any = True) -> Any:
    squares = np.square(a - mean(a, axis, keepdims=True, where=where))
    return np.sum(squares, axis, keepdims=keepdims, where=where) / np.maximum(
        _count(a, axis, keepdims, where) - ddof, 0
    )


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x, axes = x.astype(float), normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if (ord is None and (axis is None or len(axes) <= 2)) or (len(axes), ord) in ((1, 2), (2, "fro")):
        return np.sqrt(np.sum(x * x, axes, keepdims=keepdims))
    if len(axes) != 1 or isinstance(ord, str):
        raise TraceError(f"Only vectors have a norm with ord={ord!r} here. Give one `axis`, or use np.ravel.")
    if ord == 0:
        return count_nonzero(x, axes, keepdims=keepdims).astype(float)
    if abs(ord) == np.inf:
        return (
            np.max(abs(x), axes, keepdims=keepdims, initial=0) if ord > 0 else np.min(abs(x), axes, keepdims=keepdims)
        )
    return np.sum(abs(x) ** ord, axes, keepdims=keepdims) ** (1 / ord)


def difference(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n < 0:
        raise TraceError(f"The order of a difference cannot be negative, and {n} is.")
    if n == 0:
        return a
    axis = normalize_axis_index(axis, a.ndim)
    end_shape = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    parts = [a.tape.lift(part) for part in (prepend, a, append) if part is not None]
    joined = np.concatenate([part if part.ndim else np.broadcast_to(part, end_shape) for part in parts], axis)
    rows: Any = np.moveaxis(joined, axis, 0)
    for _ in range(n):
        rows = rows[1:] != rows[:-1] if rows.kind is bool else rows[1:] - rows[:-1]
    return np.moveaxis(rows, 0, axis)
