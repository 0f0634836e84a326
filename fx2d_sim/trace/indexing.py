"""Picking items, by indices that may differ from world to world."""

import operator
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.traced import Traced


def _pick(rows: Any, index: Any, mode: str, *, from_end: bool) -> Any:
    """A float index is rounded down. A running program cannot raise, so one out of range gives NaN."""
    if mode not in ("raise", "wrap", "clip"):
        raise TraceError(f'mode must be "raise", "wrap" or "clip", not {mode!r}.')
    count, index = len(rows), index.astype(float)
    if not count:
        raise TraceError("There is nothing to pick from an empty array.")
    if mode == "raise":
        lowest = -count if from_end else 0
        for fixed in (node.constant for node in index.nodes.flat if node.constant is not None):
            if not lowest <= fixed < count:
                raise TraceError(f"The index {fixed:g} is out of range for {count} items.")
        index = np.where(index < 0, index - lowest, index)
    elif mode == "wrap":
        index = np.floor(index) % count
    first = np.broadcast_to(rows[0], np.broadcast_shapes(rows[0].shape, index.shape))
    taken = reduce(lambda taken, i: np.where(index >= i, rows[i], taken), range(1, count), first.copy())
    checked: Any = np.where((index >= 0) & (index < count), taken, np.nan) if mode == "raise" else taken
    return rows.holding(checked.nodes)


def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    a = a.ravel() if axis is None else np.atleast_1d(a)
    axis, indices = normalize_axis_index(axis or 0, a.ndim), a.tape.lift(indices)
    rows = np.expand_dims(np.moveaxis(a, axis, 0), tuple(range(axis + 1, axis + 1 + indices.ndim)))
    return _pick(rows, indices.reshape(indices.shape + (1,) * (a.ndim - axis - 1)), mode, from_end=True)


def choose(a: Any, choices: Any, *, mode: str = "raise") -> Any:
    rows = [a.tape.lift(choice) for choice in choices]
    shape = np.broadcast_shapes(*(row.shape for row in rows))
    return _pick(np.stack([np.broadcast_to(row, shape) for row in rows]), a, mode, from_end=False)


def getitem(array: Traced, index: Any) -> Any:
    """Take along each axis that has a traced index, and leave the layout of the result to NumPy."""
    parts = [_part(array, part) for part in (index if isinstance(index, tuple) else (index,))]
    for place, part in enumerate(parts):
        if isinstance(part, Traced):
            from_end = any(earlier is Ellipsis for earlier in parts[:place])
            axis = -sum(map(_axes, parts[place:])) if from_end else sum(map(_axes, parts[:place]))
            array, parts[place] = take(array, part.ravel(), axis), np.arange(part.size).reshape(part.shape)
    return array.holding(array.nodes[tuple(parts)])


def _part(array: Traced, part: Any) -> Any:
    """The part of an index as NumPy takes it, unless it differs from world to world."""
    if isinstance(part, slice):
        for end in (part.start, part.stop, part.step):
            operator.index(0 if end is None else end)
    if not isinstance(part, Traced | list | tuple) and getattr(part, "dtype", None) != "O":
        return part
    part = array.tape.lift(part)
    if part.kind is not bool:
        return part
    if (mask := part.fixed()) is None:
        raise TraceError(
            "A mask would pick a different number of items in each world. Write np.where(mask, x, 0), or pass "
            "`where=mask` to np.sum, np.mean, np.max and so on. To index with a truth, write mask.astype(int)."
        )
    return mask


def _axes(part: Any) -> int:
    """How many of the array's axes a part of an index stands for."""
    if part is None or part is Ellipsis:
        return 0
    return np.ndim(part) if not isinstance(part, Traced) and np.asarray(part).dtype == bool else 1
