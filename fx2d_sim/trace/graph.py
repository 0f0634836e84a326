"""Scalar operations in the order that they were asked for, without repeats or needless ones."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.errors import TraceError

# Only what NumPy rounds exactly as the VM does, so a result never depends on whether it was folded.
_FOLDS: dict[Op, Callable[..., Any]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: operator.truediv,
    Op.FLOOR_DIVIDE: operator.floordiv,
    Op.REMAINDER: operator.mod,
    Op.MINIMUM: np.minimum,
    Op.MAXIMUM: np.maximum,
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.EQUAL: operator.eq,
    Op.ABSOLUTE: abs,
    Op.FLOOR: np.floor,
    Op.SQRT: np.sqrt,
}
_NEUTRAL = {Op.ADD: 0, Op.SUBTRACT: 0, Op.MULTIPLY: 1, Op.DIVIDE: 1}
_COMPARISONS = {Op.LESS, Op.LESS_EQUAL, Op.EQUAL}
_KEEPS_TRUTHS = {Op.MINIMUM, Op.MAXIMUM, Op.MULTIPLY, Op.WHERE}
"""If their last two operands are truths."""


@dataclass(eq=False, slots=True)
class Scope:
    """A branch of the program. Its values mean nothing once it has closed."""

    mask: "Node | None" = None
    open: bool = True


@dataclass(eq=False, slots=True)
class Node:
    op: Op | None
    """None for a constant, and for the end of a skipped branch."""
    inputs: tuple["Node", ...] = ()
    numbers: tuple[int, ...] = ()
    scope: Scope | None = None
    constant: float | None = None
    is_truth: bool = False
    """Known to be 1 or 0."""


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.scope = Scope()
        self._known: dict[Any, Node] = {}

    def constant(self, number: float) -> Node:
        if known := self._known.get(number):
            return known
        with np.errstate(over="ignore"):
            number = float(np.float32(number))
        return self._known.setdefault(number, Node(None, constant=number, is_truth=number in (0, 1)))

    def append(self, op: Op | None, inputs: Sequence[Node] = (), *numbers: int) -> Node:
        """Add an instruction, even if the same one came before."""
        if not all(scope.open for scope in (self.scope, *(node.scope for node in inputs)) if scope):
            raise TraceError(
                "This value was kept from another call, where it belonged to one moment of one world. "
                "Keep it in `world.vars.NAME` (or a controller's `memory`), not on `self` or in a global."
            )
        is_truth = op in _COMPARISONS or (op in _KEEPS_TRUTHS and all(n.is_truth for n in inputs[-2:]))
        self.nodes.append(Node(op, tuple(inputs), numbers, self.scope, is_truth=is_truth))
        return self.nodes[-1]

    def compute(self, op: Op, *inputs: Node, numbers: tuple[int, ...] = ()) -> Node:
        """The result of an instruction that depends on nothing but its operands."""
        if simpler := self._simplify(op, inputs):
            return simpler
        known = self._known.get((op, inputs, numbers))
        if known is None or not (known.scope and known.scope.open):
            known = self._known[op, inputs, numbers] = self.append(op, inputs, *numbers)
        return known

    def outline(self) -> list[Any]:
        """Equal for two runs of the same code, unless that code draws random numbers of its own."""
        return [(node.op, node.numbers, [repr(source.constant) for source in node.inputs]) for node in self.nodes]

    def _simplify(self, op: Op, inputs: tuple[Node, ...]) -> Node | None:
        constants = [node.constant for node in inputs]
        if op in _FOLDS and None not in constants:
            with np.errstate(all="ignore"):
                return self.constant(_FOLDS[op](*map(np.float32, constants)))
        if op in _NEUTRAL and constants[1] == _NEUTRAL[op]:
            return inputs[0]
        if op in (Op.ADD, Op.MULTIPLY) and constants[0] == _NEUTRAL[op]:
            return inputs[1]
        if op is Op.WHERE and (constants[0] is not None or inputs[1] is inputs[2]):
            return inputs[1] if constants[0] else inputs[2]
        return None
