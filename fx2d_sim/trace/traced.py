"""The symbolic array that traced code computes with."""

import operator
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, ClassVar, NoReturn, Protocol

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.errors import TraceError, UnknownAttributeError, explained
from fx2d_sim.trace.graph import Node

KINDS = (bool, int, float)
"""The types of traced values, in the order of NumPy's promotion. The VM holds all three as float32."""
_KIND_OF_LETTER = {"b": bool, "i": int, "u": int, "f": float}
_METHODS = {
    *("all", "any", "argmax", "argmin", "choose", "clip", "copy", "cumprod", "cumsum", "dot", "max", "mean", "min"),
    *("prod", "ravel", "repeat", "round", "squeeze", "std", "sum", "swapaxes", "take", "var"),
}
_NO_OUT = "Use the result in place of `out=`, and np.where(condition, yes, no) in place of `where=`."


class Arithmetic(Protocol):
    """The part of a tape that traced values record their arithmetic on."""

    def lift(self, value: Any) -> Any: ...
    def constant(self, number: float) -> Node: ...
    def compute(self, op: Op, *inputs: Node) -> Node: ...
    def dot(self, weights: tuple[Node, ...], values: tuple[Node, ...]) -> Node: ...
    def expect_unused(self, array: Any) -> None: ...


def _in_place(operation: Callable[[Any, Any], Any]) -> Any:
    def method(self: "Traced", other: Any) -> Any:
        result = operation(self, other)
        if not self.ndim:  # NumPy's scalars never change either
            return result
        _check_fits(result, self.shape, self.kind)
        if not self.nodes.flags.writeable:
            raise TraceError("The result of np.broadcast_to cannot be changed in place. Take a .copy() first.")
        self.nodes[...] = result.nodes
        return self

    return method


def _check_fits(result: "Traced", shape: tuple[int, ...], kind: type) -> None:
    if result.shape != shape or promoted(kind, result.kind) is not kind:
        raise TraceError(
            f"An array of {kind.__name__} with shape {shape} cannot take {result.kind.__name__} with shape "
            f"{result.shape} in place. Write `a = a + b` for `a += b`, and so on."
        )


class Traced(NDArrayOperatorsMixin):
    """A scalar or an array of truths, whole numbers or float32, that may differ from world to world.

    It has a `kind` and no `dtype`, since np.mean([a, b]) would convert its result to the `dtype`.
    """

    rules: ClassVar[dict[Any, Callable[..., Any]]] = {}
    """What stands in for each NumPy function."""

    _in_real_array = _tried_as_index = False

    def __init__(self, tape: Arithmetic, nodes: Any, kind: type = float) -> None:
        self.tape, self.nodes, self.kind = tape, np.asarray(nodes, dtype=object), kind

    shape = property(lambda self: self.nodes.shape)
    ndim = property(lambda self: self.nodes.ndim)
    size = property(lambda self: self.nodes.size)
    T = property(np.transpose)
    __iadd__, __isub__, __imul__ = map(_in_place, (operator.add, operator.sub, operator.mul))
    __itruediv__, __ifloordiv__, __imod__ = map(_in_place, (operator.truediv, operator.floordiv, operator.mod))
    __iand__, __ior__, __ixor__ = map(_in_place, (operator.and_, operator.or_, operator.xor))
    __ipow__, __imatmul__ = map(_in_place, (operator.pow, operator.matmul))

    def holding(self, nodes: Any) -> Any:
        """Another value of the same kind."""
        return Traced(self.tape, nodes, self.kind)

    def fixed(self) -> Any:
        """The real array that this equals in every world, if there is one."""
        constants = [node.constant for node in self.nodes.flat]
        return None if None in constants else np.array(constants).astype(self.kind).reshape(self.shape)

    def reshape(self, *shape: Any, order: Any = "C") -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, order=order)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    def astype(self, dtype: Any, *, copy: bool = True) -> Any:
        kind = kind_named(dtype)
        if kind is self.kind and not copy:
            return self
        value: Any = truth(self) if kind is bool else np.trunc(self) if (self.kind, kind) == (float, int) else self
        return Traced(self.tape, value.nodes.copy(), kind)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        function = vars(np).get(name)
        # For a real array of traced values, such as np.array([x, y]), NumPy calls each item's `sin` and so on.
        if name in _METHODS or (isinstance(function, np.ufunc) and function in self.rules):
            return partial(getattr(np, name), self)
        known = ", ".join(sorted({*_METHODS, "astype", "flatten", "reshape", "transpose"}))
        raise UnknownAttributeError(f"A world's value has no `{name}`. It has T, ndim, shape, size, {known}.")

    def __add__(self, other: Any) -> Any:
        # np.sum([a > 0, b > 0]) counts, but reaches us only as `+` between its items, which for truths means `or`.
        if self._in_real_array and self.kind is bool and self.tape.lift(other).kind is bool:
            if not sys._getframe(1).f_globals.get("__name__", "").startswith("numpy."):
                raise TraceError("Build an array of truths with np.stack([a, b]), and not np.array, to add them.")
            return np.add(self.astype(int), other)
        return np.add(self, other)

    def __round__(self, digits: int | None = None) -> Any:
        return np.round(self).astype(int) if digits is None else np.round(self, digits)

    def __copy__(self, *_: Any) -> Any:
        return self.copy()

    __deepcopy__ = __copy__

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[Any]:
        return map(self.holding, self.nodes)

    def __getitem__(self, index: Any) -> Any:
        return explained("Indexing", self.rules[operator.getitem], self, index)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TraceError("A world's array cannot be changed item by item. Build a new one with np.stack or np.where.")

    def __bool__(self) -> NoReturn:
        raise TraceError(
            "This value differs from world to world, so Python's `if`, `and`, `or`, `not`, `min`, `max` and "
            "`a < x < b` cannot decide on it. Write np.where(condition, yes, no), `&`, `|`, `~`, np.minimum or "
            "np.maximum, and build vectors with np.stack([a, b])."
        )

    def __float__(self) -> NoReturn:
        raise TraceError(
            "This value differs from world to world, so it cannot become a Python number or go into a real array. "
            "Write np.sin for math.sin and so on, x.astype(int) for int(x), np.choose(i, table) for "
            "np.take(table, i), and build vectors with np.stack([a, b])."
        )

    __int__ = __float__

    def __index__(self) -> NoReturn:
        self._tried_as_index = True
        raise _not_an_index()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        # For table[i], NumPy swallows the error of `__index__`, and comes here next.
        if vars(self).pop("_tried_as_index", False):
            raise _not_an_index()
        if dtype is not None and np.dtype(dtype).kind != "O":
            float(self)
        items = np.empty(self.shape, object)
        for place, node in np.ndenumerate(self.nodes):
            items[place] = item = self.holding(node) if self.ndim else self
            item._in_real_array = True
        return items

    def __repr__(self) -> str:
        return f"<one value per world, shape {self.shape}>"

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        rule, out = self._rule(ufunc), keywords.pop("out", (None,))[0]
        if method != "__call__":
            raise TraceError(
                f"np.{ufunc.__name__}.{method} cannot run on a world's values. Write np.sum, np.max, np.cumsum and so "
                "on, or broadcast with a[:, None]."
            )
        if keywords or not (out is None or (out is inputs[0] and isinstance(out, np.ndarray))):
            raise TraceError(f"np.{ufunc.__name__} takes no keywords here. {_NO_OUT} For `dtype=`, write .astype.")
        result = rule(*map(self.tape.lift, inputs))
        if out is not None:  # `real += traced` gives the name a new value
            _check_fits(result, out.shape, _KIND_OF_LETTER.get(out.dtype.kind, float))
            result = Traced(self.tape, result.nodes, _KIND_OF_LETTER.get(out.dtype.kind, result.kind))
            self.tape.expect_unused(out)
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        rule, keywords = self._rule(function), dict(keywords)
        if keywords.pop("out", None) is not None:
            raise TraceError(_NO_OUT)
        if not args:
            raise TraceError(f"Pass the array to np.{function.__name__} by position.")
        return explained(f"np.{function.__name__}", rule, self.tape, *args, **keywords)

    def _rule(self, function: Any) -> Callable[..., Any]:
        if function not in self.rules:
            known = ", ".join(sorted(known.__name__ for known in self.rules if known is not operator.getitem))
            raise TraceError(f"np.{function.__name__} cannot run on a world's values. Write it with: {known}.")
        return self.rules[function]


def _not_an_index() -> TraceError:
    return TraceError(
        "This value differs from world to world, so it cannot be a count, a slice's end, or an index into a list or a "
        "real array. Write np.choose(i, table) for table[i] or np.take(table, i), and np.where(mask, table, 0) to "
        "leave some items out."
    )


def promoted(*kinds: type) -> type:
    return max(kinds, key=KINDS.index)


def kind_of(dtype: np.dtype[Any]) -> type:
    if dtype.kind not in _KIND_OF_LETTER:
        raise TraceError(f"Expected truths, whole numbers or floats, not {dtype}.")
    return _KIND_OF_LETTER[dtype.kind]


@cache
def kind_named(dtype: Any) -> type:
    """The kind for a `dtype` argument. Narrow and unsigned types would have to wrap around or round."""
    if np.dtype(dtype).name not in ("bool", "int32", "int64", "float32", "float64"):
        raise TraceError(f"A world's value can be bool, int or float, and not {np.dtype(dtype)}.")
    return kind_of(np.dtype(dtype))


def truth(x: Any) -> Any:
    return Traced(x.tape, x.nodes, bool) if all(node.is_truth for node in x.nodes.flat) else x != 0


def elementwise(function: Callable[..., Node], first: Traced, *others: Any, kind: type = float) -> Any:
    """Apply a function of nodes with NumPy's broadcasting."""
    operands = [first.nodes, *(first.tape.lift(other).nodes for other in others)]
    try:
        items = np.broadcast(*operands)
    except ValueError:
        shapes = " and ".join(str(operand.shape) for operand in operands)
        raise TraceError(f"Values with the shapes {shapes} do not fit together.") from None
    nodes = np.fromiter((function(*nodes) for nodes in items), object, items.size)
    return Traced(first.tape, nodes.reshape(items.shape), kind)


def apply(op: Op, first: Traced, *others: Any, kind: type = float) -> Any:
    return elementwise(partial(first.tape.compute, op), first, *others, kind=kind)
