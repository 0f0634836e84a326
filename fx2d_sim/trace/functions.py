"""NumPy's functions other than its ufuncs. A rule has NumPy's own parameters, less those that it refuses."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace import indexing, reductions
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.traced import Arithmetic, Traced, apply, promoted


def _where(condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        raise TraceError("Write np.where(condition, yes, no). For the place of the first truth, write np.argmax.")
    yes, no = map(condition.tape.lift, choices)
    return apply(Op.WHERE, condition, yes, no, kind=promoted(yes.kind, no.kind))


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise TraceError("Give each bound of np.clip once.")
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    kind = promoted(*(a.tape.lift(part).kind for part in (a, low, high) if part is not None))
    return apply(Op.CLIP, a, -np.inf if low is None else low, np.inf if high is None else high, kind=kind)


def _round(a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(operator.index(decimals))
    if a.kind is int and decimals >= 0:
        return a.copy()
    rounded = np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale
    return Traced(a.tape, rounded.nodes, int if a.kind is int else float)


def _dot(a: Any, b: Any) -> Any:
    b = a.tape.lift(b)
    if not (a.ndim and b.ndim):
        return a * b
    if b.ndim <= 2:
        return a @ b
    return (a.reshape(a.shape[:-1] + (1,) * (b.ndim - 1) + a.shape[-1:]) @ b)[..., 0, :]


def _interpolate(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    xp, fp = (x.tape.lift(points).astype(float) for points in (xp, fp))
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise TraceError(f"np.interp needs two vectors of one length, and not the shapes {xp.shape} and {fp.shape}.")
    if (fixed := xp.fixed()) is not None and (np.diff(fixed) < 0).any():
        raise TraceError("The second argument of np.interp must be in rising order.")
    result = np.where(x < xp[0], fp[0] if left is None else left, np.nan)
    for start, end, first, last in zip(xp[:-1], xp[1:], fp[:-1], fp[1:], strict=True):
        result = np.where(x >= start, first + (x - start) * ((last - first) / (end - start)), result)
    result = np.where(x >= xp[-1], fp[-1], result)
    return result if right is None else np.where(x > xp[-1], right, result)


def _append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return np.concatenate([arr, values], axis)


def _full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    filling = a.tape.lift(fill_value).astype(dtype or a.kind)
    return np.broadcast_to(filling, a.shape if shape is None else shape).copy()


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.clip: _clip,
    **dict.fromkeys((np.round, np.around), _round),
    np.sum: reductions.arithmetic(np.add),
    np.prod: reductions.arithmetic(np.multiply),
    **dict.fromkeys((np.min, np.amin), reductions.extreme(np.minimum)),
    **dict.fromkeys((np.max, np.amax), reductions.extreme(np.maximum)),
    np.argmin: reductions.position(np.less),
    np.argmax: reductions.position(np.greater),
    np.any: reductions.logical(np.logical_or),
    np.all: reductions.logical(np.logical_and),
    np.count_nonzero: reductions.count_nonzero,
    np.mean: reductions.mean,
    np.var: reductions.variance,
    np.std: lambda *args, **keywords: np.sqrt(reductions.variance(*args, **keywords)),
    np.cumsum: reductions.cumulative(np.add),
    np.cumprod: reductions.cumulative(np.multiply),
    np.diff: reductions.difference,
    np.linalg.norm: reductions.norm,
    np.dot: _dot,
    np.outer: lambda a, b: a.ravel()[:, None] * a.tape.lift(b).ravel(),
    np.take: indexing.take,
    np.choose: indexing.choose,
    np.interp: _interpolate,
    np.append: _append,
    np.astype: Traced.astype,
    np.full_like: _full_like,
    np.zeros_like: lambda a, dtype=None, *, shape=None: _full_like(a, 0, dtype, shape=shape),
    np.ones_like: lambda a, dtype=None, *, shape=None: _full_like(a, 1, dtype, shape=shape),
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: np.size(a.nodes, axis),
}
_REARRANGING = (np.reshape, np.ravel, np.transpose, np.moveaxis, np.swapaxes, np.squeeze, np.expand_dims)
_REPEATING = (np.copy, np.broadcast_to, np.tile, np.repeat, np.roll, np.flip)
_WIDENING = (np.atleast_1d, np.atleast_2d)
_JOINING = (np.stack, np.concatenate, np.hstack, np.vstack, np.column_stack)


def _lifting(rule: Callable[..., Any], tape: Arithmetic, first: Any, /, *args: Any, **keywords: Any) -> Any:
    return rule(tape.lift(first), *args, **keywords)


def _rearrange(function: Any, tape: Arithmetic, array: Any, /, *args: Any, **keywords: Any) -> Any:
    for setting in (*args, *keywords.values()):
        if isinstance(setting, Traced):
            raise TraceError(
                f"Only the array in np.{function.__name__} may differ from world to world. To move items by such an "
                'amount, write np.take(x, np.arange(len(x)) - shift, mode="wrap").'
            )
        if isinstance(setting, str) and setting.upper() in ("A", "K") and function is not np.copy:
            raise TraceError('A world\'s array has no layout in memory, so its order is "C" or "F".')
    array = tape.lift(array)
    return array.holding(function(array.nodes, *args, **keywords))


def _widen(function: Any, tape: Arithmetic, /, *arrays: Any) -> Any:
    widened = tuple(_rearrange(function, tape, array) for array in arrays)
    return widened[0] if len(widened) == 1 else widened


def _join(function: Any, tape: Arithmetic, arrays: Any, /, *args: Any, dtype: Any = None, **keywords: Any) -> Any:
    parts = [tape.lift(array) for array in arrays]
    nodes = function([part.nodes for part in parts], *args, **keywords)
    joined = Traced(tape, nodes, promoted(*(part.kind for part in parts)))
    return joined if dtype is None else joined.astype(dtype)


RULES: dict[Any, Callable[..., Any]] = {
    operator.getitem: indexing.getitem,
    **{function: partial(_lifting, rule) for function, rule in _FUNCTIONS.items()},
    **{function: partial(_rearrange, function) for function in _REARRANGING + _REPEATING},
    **{function: partial(_widen, function) for function in _WIDENING},
    **{function: partial(_join, function) for function in _JOINING},
}
