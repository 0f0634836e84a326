"""The symbolic array that traced code computes with."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn, Protocol

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.graph import Node


class Arithmetic(Protocol):
    """The part of a tape that traced values record their arithmetic on."""

    def lift(self, value: Any) -> Any: ...
    def compute(self, op: Op, *inputs: Node) -> Node: ...
    def dot(self, weights: tuple[Node, ...], values: tuple[Node, ...]) -> Node: ...


def _method(function: Any) -> Any:
    return lambda self, *args, **keywords: function(self, *args, **keywords)


class Traced(NDArrayOperatorsMixin):
    """A float32 scalar or array that may differ from world to world. It cannot be changed in place."""

    rules: ClassVar[dict[Any, Callable[..., Any]]] = {}
    """What stands in for each NumPy function."""

    def __init__(self, tape: Arithmetic, nodes: Any) -> None:
        self.tape, self.nodes = tape, np.asarray(nodes, dtype=object)

    shape = property(lambda self: self.nodes.shape)
    ndim = property(lambda self: self.nodes.ndim)
    size = property(lambda self: self.nodes.size)
    T = property(np.transpose)
    sum, mean, prod, min, max, any, all = map(_method, (np.sum, np.mean, np.prod, np.min, np.max, np.any, np.all))
    clip, dot, ravel, flatten, cumsum = map(_method, (np.clip, np.dot, np.ravel, np.ravel, np.cumsum))
    # NumPy looks for these on the items of an array of objects, such as np.array([x, y]).
    sin, cos, sqrt, exp, log, tanh = map(_method, (np.sin, np.cos, np.sqrt, np.exp, np.log, np.tanh))

    def reshape(self, *shape: Any) -> "Traced":
        return Traced(self.tape, self.nodes.reshape(*shape))

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator["Traced"]:
        return (Traced(self.tape, row) for row in self.nodes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, Traced):
            return self.rules[np.take](self.tape, self, index, axis=0)
        return Traced(self.tape, self.nodes[index])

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
            "This value differs from world to world, so it cannot become a Python number. Write np.sin for math.sin "
            "and so on, np.floor for int(), np.take(table, i) for table[i], and build vectors with np.stack([a, b])."
        )

    __int__ = __index__ = __float__

    def __repr__(self) -> str:
        return f"<one value per world, shape {self.shape}>"

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if keywords.get("out", (None,))[0] is inputs[0]:  # `a += b` makes a new value
            del keywords["out"]
        if method != "__call__" or keywords:
            raise TraceError(f"Call np.{ufunc.__name__} plainly here, with no method such as .reduce and no keywords.")
        return self._rule(ufunc)(*map(self.tape.lift, inputs))

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return self._rule(function)(self.tape, *args, **keywords)

    def _rule(self, function: Any) -> Callable[..., Any]:
        if function not in self.rules:
            known = ", ".join(sorted(known.__name__ for known in self.rules))
            raise TraceError(f"np.{function.__name__} cannot run on a world's values. Write it with: {known}.")
        return self.rules[function]


def elementwise(function: Callable[..., Node], first: Traced, *others: Any) -> Any:
    """Apply a function of nodes with NumPy's broadcasting."""
    operands = [first.nodes, *(first.tape.lift(other).nodes for other in others)]
    try:
        items = np.broadcast(*operands)
    except ValueError:
        shapes = " and ".join(str(operand.shape) for operand in operands)
        raise TraceError(f"Values with the shapes {shapes} do not fit together.") from None
    return Traced(first.tape, np.array([function(*nodes) for nodes in items], object).reshape(items.shape))


def apply(op: Op, first: Traced, *others: Any) -> Any:
    return elementwise(lambda *nodes: first.tape.compute(op, *nodes), first, *others)
