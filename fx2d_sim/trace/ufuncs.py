"""NumPy's ufuncs, in terms of the VM's instructions and with NumPy's own rules for types."""

import math
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.graph import Node
from fx2d_sim.trace.traced import Traced, apply, elementwise, kind_of, truth

MOST_FACTORS = 64
"""A fixed whole power up to this one is multiplied out."""
_EXPONENT_BITS = 5
"""2 to the 32nd is already past the whole numbers that a float32 holds."""


def _power(x: Any, exponent: Any) -> Any:
    tape = x.tape

    def one(base: Node, power: Node) -> Node:
        fixed = power.constant
        if fixed == 0.5:
            return tape.compute(Op.SQRT, base)
        if fixed is not None and fixed < 0 and x.kind is int:
            raise TraceError("A whole number cannot be raised to a negative whole power. Write 2.0 for 2, and so on.")
        if fixed is not None and fixed.is_integer() and abs(fixed) <= MOST_FACTORS:
            product = reduce(partial(tape.compute, Op.MULTIPLY), [base] * int(abs(fixed)), tape.constant(1))
            return product if fixed >= 0 else tape.compute(Op.DIVIDE, tape.constant(1), product)
        if x.kind is int:
            return _whole_power(Traced(tape, base), Traced(tape, power)).nodes.item()
        return tape.compute(Op.POWER, base, power)

    return elementwise(one, x, exponent)


def _whole_power(base: Any, power: Any) -> Any:
    """By repeated squaring, which is exact."""
    product, square = base.tape.lift(1.0), base
    for bit in range(_EXPONENT_BITS):
        product, square = np.where(power // 2**bit % 2, product * square, product), square * square
    return np.where(power < 0, np.nan, np.where(power < 2**_EXPONENT_BITS, product, apply(Op.POWER, base, power)))


def _round(x: Any) -> Any:
    shift = np.where(x < 0, -(2.0**23), 2.0**23)  # adding it drops the fraction, and ties go to even
    return np.where(abs(x) < 2.0**23, (x + shift) - shift, x)


def _dividing(op: Op, a: Any, b: Any) -> Any:
    return np.where(b == 0, 0, apply(op, a, b)) if a.kind is int else apply(op, a, b)


def _bitwise(logical: Any, a: Any, b: Any) -> Any:
    if a.kind is int and not all(node.is_truth for node in (*a.nodes.flat, *b.nodes.flat)):
        raise TraceError(
            "`&`, `|` and `^` work on truths here, and not on the bits of whole numbers. Compare first, as in "
            "(a != 0) & (b != 0), or write n % 2 for n & 1."
        )
    return logical(a, b)


def _matrix_product(a: Traced, b: Traced) -> Traced:
    if not (a.ndim and b.ndim and a.shape[-1] == b.shape[-min(b.ndim, 2)]):
        raise TraceError(f"Values with the shapes {a.shape} and {b.shape} have no matrix product.")
    rows = _vectors(a, a.nodes)
    columns = _vectors(b, b.nodes.swapaxes(-1, -2) if b.ndim > 1 else b.nodes)
    if a.ndim > 1 and b.ndim > 1:
        rows, columns = rows[..., None], columns[..., None, :]
    return elementwise(a.tape.dot, rows, columns)


def _vectors(like: Traced, nodes: Any) -> Any:
    """The last axis as tuples, which broadcast as single items."""
    vectors = np.empty(nodes.shape[:-1], object)
    for place in np.ndindex(vectors.shape):
        vectors[place] = tuple(nodes[place])
    return like.holding(vectors)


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
    **dict.fromkeys((np.positive, np.conjugate), lambda x: x.copy()),
    np.negative: lambda x: 0 - x,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: (1 / x).astype(x.kind),
    np.power: _power,
    np.greater: lambda a, b: b < a,
    np.greater_equal: lambda a, b: b <= a,
    np.not_equal: lambda a, b: (a == b) == 0,
    np.isfinite: lambda x: abs(x) < np.inf,
    np.isinf: lambda x: abs(x) == np.inf,
    np.isnan: lambda x: x != x,
    np.sign: lambda x: np.where(x < 0, -1, np.where(x > 0, 1, x)),
    np.copysign: lambda size, sign: np.where(sign < 0, -abs(size), abs(size)),
    np.ceil: lambda x: -np.floor(-x),
    np.trunc: lambda x: np.copysign(np.floor(abs(x)), x),
    np.rint: _round,
    np.floor_divide: partial(_dividing, Op.FLOOR_DIVIDE),
    np.remainder: partial(_dividing, Op.REMAINDER),
    np.fmod: lambda a, b: np.copysign(abs(a) % abs(b), a),
    np.hypot: lambda a, b: np.sqrt(a * a + b * b),
    np.tan: lambda x: np.sin(x) / np.cos(x),
    np.arctan: lambda x: np.arctan2(x, 1.0),
    np.arcsin: lambda x: np.arctan2(x, np.sqrt((1 - x) * (1 + x))),
    np.arccos: lambda x: np.arctan2(np.sqrt((1 - x) * (1 + x)), x),
    np.matmul: _matrix_product,
    **dict.fromkeys((np.radians, np.deg2rad), lambda x: x * (math.pi / 180)),
    **dict.fromkeys((np.degrees, np.rad2deg), lambda x: x * (180 / math.pi)),
    np.logical_and: lambda a, b: np.minimum(truth(a), truth(b)),
    np.logical_or: lambda a, b: np.maximum(truth(a), truth(b)),
    np.logical_xor: lambda a, b: truth(a) != truth(b),
    np.logical_not: lambda x: x == 0,
    np.bitwise_and: partial(_bitwise, np.logical_and),
    np.bitwise_or: partial(_bitwise, np.logical_or),
    np.bitwise_xor: partial(_bitwise, np.logical_xor),
    np.invert: lambda x: -1 - x if x.kind is int else x == 0,
}


@cache
def _loop(ufunc: Any, *kinds: type) -> list[type]:
    """The kinds of the operands and of the result, as NumPy chooses them.

    Two things that NumPy refuses have one possible meaning, and are allowed: truths are negated and subtracted as whole
    numbers, and `&` takes floats as truths, since `world.vars` gives a stored truth back as a float.
    """
    try:
        return [kind_of(dtype) for dtype in ufunc.resolve_dtypes((*map(np.dtype, kinds), None))]
    except TypeError:
        return [bool if float in kinds else int] * (len(kinds) + 1)


def _typed(ufunc: Any, rule: Callable[..., Any], *inputs: Traced) -> Any:
    *kinds, result_kind = _loop(ufunc, *(x.kind for x in inputs))
    result = rule(*(x if x.kind is kind else x.astype(kind) for x, kind in zip(inputs, kinds, strict=True)))
    return truth(result) if result_kind is bool else Traced(result.tape, result.nodes, result_kind)


RULES: dict[Any, Callable[..., Any]] = {
    **{ufunc: partial(_typed, ufunc, partial(apply, op)) for ufunc, op in _DIRECT.items()},
    **{ufunc: partial(_typed, ufunc, rule) for ufunc, rule in _COMPOSED.items()},
    np.divmod: lambda a, b: (a // b, a % b),
}
