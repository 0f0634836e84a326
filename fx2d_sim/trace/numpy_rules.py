"""NumPy's functions, in terms of the VM's instructions."""

import math
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np

from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.traced import Arithmetic, Traced, apply, elementwise


def truth(x: Any) -> Any:
    return x if all(node.is_truth for node in x.nodes.flat) else x != 0


def _power(x: Any, exponent: Any) -> Any:
    def one(base: Any, power: Any) -> Any:
        fixed = power.nodes.item().constant
        if fixed == 0.5:
            return np.sqrt(base)
        if fixed is None or not fixed.is_integer() or abs(fixed) > 64:
            return np.where(power == 0, 1.0, np.exp(power * np.log(base)))
        product = reduce(np.multiply, [base] * int(abs(fixed)), x.tape.lift(1.0))
        return product if fixed >= 0 else 1 / product

    return elementwise(lambda *nodes: one(*(Traced(x.tape, node) for node in nodes)).nodes.item(), x, exponent)


def _round(x: Any) -> Any:
    shift = np.where(x < 0, -(2.0**23), 2.0**23)  # adding it drops the fraction, and ties go to even
    return np.where(abs(x) < 2.0**23, (x + shift) - shift, x)


def _matrix_product(a: Traced, b: Traced) -> Traced:
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2 and a.shape[-1] == b.shape[0]):
        raise TraceError(f"Values with the shapes {a.shape} and {b.shape} have no matrix product.")
    rows, columns = a.nodes.reshape(-1, len(b)), b.nodes.reshape(len(b), -1).T
    nodes = [a.tape.dot(tuple(row), tuple(column)) for row in rows for column in columns]
    return Traced(a.tape, nodes).reshape(a.shape[:-1] + b.shape[1:])


_DIRECT = {
    np.add: Op.ADD,
    np.subtract: Op.SUBTRACT,
    np.multiply: Op.MULTIPLY,
    np.divide: Op.DIVIDE,
    np.minimum: Op.MINIMUM,
    np.maximum: Op.MAXIMUM,
    np.less: Op.LESS,
    np.less_equal: Op.LESS_EQUAL,
    np.equal: Op.EQUAL,
    np.absolute: Op.ABSOLUTE,
    np.fabs: Op.ABSOLUTE,
    np.floor: Op.FLOOR,
    np.sqrt: Op.SQRT,
    np.sin: Op.SIN,
    np.cos: Op.COS,
    np.exp: Op.EXP,
    np.log: Op.LOG,
    np.tanh: Op.TANH,
    np.arctan2: Op.ARCTAN2,
}
_COMPOSED: dict[Any, Callable[..., Any]] = {
    np.positive: lambda x: x,
    np.negative: lambda x: 0 - x,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x,
    np.power: _power,
    np.greater: lambda a, b: b < a,
    np.greater_equal: lambda a, b: b <= a,
    np.not_equal: lambda a, b: (a == b) == 0,
    np.isfinite: lambda x: abs(x) < np.inf,
    np.sign: lambda x: (x > 0) - (x < 0),
    np.copysign: lambda size, sign: np.where(sign < 0, -abs(size), abs(size)),
    np.ceil: lambda x: -np.floor(-x),
    np.rint: _round,
    np.floor_divide: lambda a, b: np.floor(a / b),
    np.remainder: lambda a, b: a - b * (a // b),
    np.hypot: lambda a, b: np.sqrt(a * a + b * b),
    np.tan: lambda x: np.sin(x) / np.cos(x),
    np.arctan: lambda x: np.arctan2(x, 1.0),
    np.arcsin: lambda x: np.arctan2(x, np.sqrt((1 - x) * (1 + x))),
    np.arccos: lambda x: np.arctan2(np.sqrt((1 - x) * (1 + x)), x),
    np.matmul: _matrix_product,
    **dict.fromkeys((np.radians, np.deg2rad), lambda x: x * (math.pi / 180)),
    **dict.fromkeys((np.degrees, np.rad2deg), lambda x: x * (180 / math.pi)),
    **dict.fromkeys((np.logical_and, np.bitwise_and), lambda a, b: np.minimum(truth(a), truth(b))),
    **dict.fromkeys((np.logical_or, np.bitwise_or), lambda a, b: np.maximum(truth(a), truth(b))),
    **dict.fromkeys((np.logical_xor, np.bitwise_xor), lambda a, b: truth(a) != truth(b)),
    **dict.fromkeys((np.logical_not, np.invert), lambda x: x == 0),
}


def _along(x: Any, axis: int | None) -> list[Any]:
    return list(x.ravel() if axis is None else np.moveaxis(x, axis, 0))


def _reduction(combine: Any, *start: float) -> Callable[..., Any]:
    return lambda x, axis=None: x.tape.lift(reduce(combine, _along(x, axis), *start))


def _clip(x: Any, a_min: Any = None, a_max: Any = None) -> Any:
    return apply(Op.CLIP, x, -np.inf if a_min is None else a_min, np.inf if a_max is None else a_max)


def _take(table: Any, indices: Any, axis: int | None = None) -> Any:
    """An index beyond either end takes that end."""
    rows = _along(table, axis)
    indices = table.tape.lift(indices)
    if indices.ndim:
        return np.stack([_take(table, index, axis) for index in indices], axis=axis or 0)
    return reduce(lambda taken, i: np.where(indices >= i, rows[i], taken), range(1, len(rows)), rows[0])


def _interpolate(x: Any, xp: Any, fp: Any) -> Any:
    xp, fp = x.tape.lift(xp), x.tape.lift(fp)
    result = fp[0] + np.zeros(x.shape)
    for start, end, first, last in zip(xp[:-1], xp[1:], fp[:-1], fp[1:], strict=True):
        result = np.where(x >= start, first + (np.minimum(x, end) - start) * ((last - first) / (end - start)), result)
    return result


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: partial(apply, Op.WHERE),
    np.clip: _clip,
    np.round: _round,
    np.sum: _reduction(np.add, 0.0),
    np.prod: _reduction(np.multiply, 1.0),
    np.min: _reduction(np.minimum),
    np.max: _reduction(np.maximum),
    np.any: _reduction(np.logical_or, 0.0),
    np.all: _reduction(np.logical_and, 1.0),
    np.mean: lambda x, axis=None: np.sum(x, axis) / len(_along(x, axis)),
    np.cumsum: lambda x, axis=None: np.stack(list(accumulate(_along(x, axis))), axis=axis or 0),
    np.diff: lambda x: x[..., 1:] - x[..., :-1],
    np.dot: np.matmul,
    np.outer: lambda a, b: a[:, None] * b,
    np.linalg.norm: lambda x, *, axis=None: np.sqrt(np.sum(x * x, axis)),
    np.take: _take,
    np.interp: _interpolate,
    np.append: lambda a, b: np.concatenate([a.ravel(), a.tape.lift(b).ravel()]),
    np.zeros_like: lambda x: x.tape.lift(np.zeros(x.shape)),
    np.ones_like: lambda x: x.tape.lift(np.ones(x.shape)),
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x: x.size,
}
_REARRANGING = (np.reshape, np.ravel, np.transpose, np.moveaxis, np.squeeze, np.expand_dims, np.atleast_1d)
_REPEATING = (np.broadcast_to, np.tile, np.repeat, np.roll, np.flip)
_JOINING = (np.stack, np.concatenate, np.hstack, np.vstack, np.column_stack)


def _lifting(rule: Callable[..., Any], tape: Arithmetic, first: Any, *args: Any, **keywords: Any) -> Any:
    return rule(tape.lift(first), *args, **keywords)


def _rearrange(function: Any, tape: Arithmetic, array: Any, *args: Any, **keywords: Any) -> Traced:
    return Traced(tape, function(array.nodes, *args, **keywords))


def _join(function: Any, tape: Arithmetic, arrays: Any, *args: Any, **keywords: Any) -> Traced:
    return Traced(tape, function([tape.lift(array).nodes for array in arrays], *args, **keywords))


Traced.rules |= {ufunc: partial(apply, op) for ufunc, op in _DIRECT.items()} | _COMPOSED
Traced.rules |= {function: partial(_lifting, rule) for function, rule in _FUNCTIONS.items()}
Traced.rules |= {function: partial(_rearrange, function) for function in _REARRANGING + _REPEATING}
Traced.rules |= {function: partial(_join, function) for function in _JOINING}
