"""A quadratic model of a task's reward, read off the tape that computes it.

The chain rule runs backwards from the reward to the values that it loads from the world, and only those are found by
differences. Each product, size, sine and cosine on the way adds a term of second order:

    δr = Σ slope δv + Σ weight δa δb

Only the part of each term that bends downwards is kept. For squares that is Gauss-Newton, and for a norm or a bell it
is iteratively reweighted least squares. Sources: Griewank and Walther, "Evaluating derivatives" (2008); Hunter and
Lange, "A tutorial on MM algorithms" (2004).
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.task.coordinates import AXIS_FIELDS
from fx2d_gym.task.named import Value
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.model.model import Model
from fx2d_sim.trace.graph import Node
from fx2d_sim.trace.tape import Tape
from fx2d_sim.trace.traced import Traced

KINK = 1e-4
"""In SI units: a size or a norm is rounded off within this of 0."""
OVERSHOOT = 1e-3
"""A gap is measured to this far past its threshold, so that closing it crosses."""
NEVER = 1e12
"""The distance to a threshold that no action can cross, such as a time."""
_STORES = (Op.STORE, Op.STORE_WHERE)
SLOPES: dict[Op | None, Callable[..., tuple[Any, ...]]] = {
    Op.ADD: lambda y, a, b: (1.0, 1.0),
    Op.SUBTRACT: lambda y, a, b: (1.0, -1.0),
    Op.MULTIPLY: lambda y, a, b: (b, a),
    Op.DIVIDE: lambda y, a, b: (1 / b, -y / b),
    Op.MINIMUM: lambda y, a, b: (a < b, a >= b),
    Op.MAXIMUM: lambda y, a, b: (a > b, a <= b),
    Op.WHERE: lambda y, which, a, b: (a - b, which != 0, which == 0),
    Op.ABSOLUTE: lambda y, a: (a / np.maximum(y, KINK),),
    Op.SQRT: lambda y, a: (0.5 / np.maximum(y, KINK),),
    Op.SIN: lambda y, a: (np.cos(a),),
    Op.COS: lambda y, a: (-np.sin(a),),
    Op.EXP: lambda y, a: (y,),
    Op.LOG: lambda y, a: (1 / a,),
    Op.TANH: lambda y, a: (1 - y * y,),
    Op.POWER: lambda y, a, b: (b * a ** (b - 1), y * np.log(a)),
    Op.WRAP: lambda y, a: (1.0,),
    Op.FLOOR: lambda y, a: (0.0,),
}
"""Of a result y by each operand. Any other operation is differenced like a load."""


class Terms(NamedTuple):
    """`weights` has a slope for each of `linear`, and then a weight for each of `pairs`. Both index `values`."""

    values: Value
    weights: Value
    linear: list[int]
    pairs: list[tuple[int, int]]

    def model(self, changes: Array, weights: Array) -> tuple[Array, Array]:
        """From the values' changes [..., value, move]: g and R of δr = g δ - |R δ|² / 2."""
        slopes, bends = np.split(weights[..., None], [len(self.linear)], -2)
        a, b = (changes[..., side, :] for side in np.reshape(self.pairs, (-1, 2)).T.astype(int))
        # With p = |b| a δ and q = |a| b δ, p q = ((p + q)² - (p - q)²) / 4.
        size_a, size_b = (np.sqrt(np.einsum("...i,...i", each, each))[..., None] + 1e-12 for each in (a, b))
        roots = np.sqrt(abs(bends) / (2 * size_a * size_b)) * (size_a * b - np.sign(bends) * size_b * a)
        return np.einsum("...vi,...v->...i", changes[..., self.linear, :], slopes[..., 0]), roots


class RewardGraph:
    def __init__(self, tape: Tape, model: Model, memories: Collection[int]) -> None:
        """`memories` are the slots after the solver's that follow the motion."""
        self._tape, self._model, numbers = tape, model, np.arange(model.slots, dtype=np.float32)
        changing = [model.shared_rows(name) for name in ("saved_slots", "forgotten_slots")]
        changing += [model.rows(numbers, "axes")[name] for name in AXIS_FIELDS]
        self._slots = {*memories, *np.concatenate([*changing, model.rows(numbers, "pairs").view(np.float32)]).tolist()}
        self._moving = dict[Node, None]()

    def terms(self, reward: Value) -> Terms:
        tape, slopes = self._tape, self._slopes(reward)
        linear = {node: slope for node, slope in slopes.items() if node.op not in SLOPES and not node.is_truth}
        bends = []
        for node, slope in slopes.items():
            value, first = Traced(tape, node), node.inputs[:1] * 2
            if (
                node.op is Op.MULTIPLY
                and not node.is_truth
                and all(a in slopes and not a.is_truth for a in node.inputs)
            ):
                bends.append((node.inputs, slope))
            elif node.op is Op.ABSOLUTE:
                bends.append((first, slope / (2 * np.maximum(value, KINK))))
            elif node.op in (Op.SIN, Op.COS):
                bends.append((first, -slope * value / 2))
        for body in range(len(self._model.blueprint.bodies)):
            angle, *turned = tape.load([self._model.slot("bodies", body, name) for name in ("angle", "cos", "sin")])
            if parts := [slopes[_node(each)] * each for each in turned if _node(each) in slopes]:
                bends.append(((_node(angle),) * 2, -sum(parts) / 2))
        values = list(dict.fromkeys([*linear, *(node for pair, _ in bends for node in pair)]))
        pairs = [(values.index(a), values.index(b)) for (a, b), _ in bends]
        weights = tape.lift([*linear.values(), *(weight for _, weight in bends)])
        return Terms(Traced(tape, values), weights, list(range(len(linear))), pairs)

    def gap(self, reward: Value, ends: Value, ending_pays: Value) -> tuple[Value, Value]:
        """The squared distance past the thresholds that the reward would gain by crossing, and whether any is missed.

        The distance has a slope where such a reward has none.
        """
        wishes = [(node, slope) for node, slope in self._slopes(reward).items() if node.is_truth]
        gap, missed = self._tape.lift(0.0), self._tape.lift(False)
        for node, gain in wishes + [(_node(ends), ending_pays * 1.0)] * (_node(ends) in self._moving):
            distance = (gain > 0) * self._distance(node, True) + (gain < 0) * self._distance(node, False)
            gap = gap + np.where(distance < NEVER, distance, 0.0)
            missed = missed | (np.where(Traced(self._tape, node), gain < 0, gain > 0) & (distance < NEVER))
        return gap, missed

    def _distance(self, node: Node, wanted: bool) -> Value:
        tape, parts = self._tape, node.inputs
        if node.op in (Op.LESS, Op.LESS_EQUAL):
            low, high = Traced(tape, list(parts if wanted else parts[::-1]))
            if wanted and parts[0].op in (Op.ABSOLUTE, Op.SQRT):  # Within a tolerance, aim at its middle.
                return Traced(tape, parts[0].inputs[0]) ** (2 if parts[0].op is Op.ABSOLUTE else 1)
            return np.maximum(low - high + OVERSHOOT, 0.0) ** 2
        if node.op is Op.EQUAL and parts[0].is_truth and parts[1].constant == 0:
            return self._distance(parts[0], not wanted)
        if node.op is Op.WHERE and node.is_truth:
            ways = [self._distance(parts[0], way) + self._distance(parts[2 - way], wanted) for way in (True, False)]
            return np.minimum(*ways)
        if node.op in (Op.MINIMUM, Op.MULTIPLY, Op.MAXIMUM) and node.is_truth:
            a, b = (self._distance(each, wanted) for each in parts)
            return np.minimum(a, b) if (node.op is Op.MAXIMUM) == wanted else a + b
        return ((Traced(tape, node) != 0) != wanted) * (1.0 if node in self._moving else NEVER)

    def _find_moving(self) -> dict[Node, None]:
        """The nodes so far that follow the motion or the action, in order."""
        self._moving, slots = {}, set(self._slots)
        for node in self._tape.nodes:
            if node.op is Op.LOAD:
                follows = node.numbers[0] in slots
            else:  # The operations up to HASH are arithmetic, and the others read the world.
                arithmetic = node.op is None or node.op <= Op.HASH or node.op in _STORES
                follows = not arithmetic or any(each in self._moving for each in node.inputs)
            if follows:
                self._moving[node] = None
                slots.update(node.numbers if node.op in _STORES else ())
        return self._moving

    def _slopes(self, result: Value) -> dict[Node, Value]:
        """Of the result, by every node that it depends on and that follows the motion. They stop at truths."""
        tape, moving = self._tape, self._find_moving()
        slopes = {_node(result): tape.lift(1.0)} if _node(result) in moving else {}
        for node in reversed(moving):
            if node in slopes and node.op in SLOPES and not node.is_truth:
                rule, slope = SLOPES[node.op](*Traced(tape, [node, *node.inputs])), slopes[node]
                for source, factor in zip(node.inputs, rule, strict=True):
                    if source in moving and (source.is_truth or (node.op, source) != (Op.WHERE, node.inputs[0])):
                        # A branch that is not taken may hold a NaN.
                        slopes[source] = slopes.get(source, 0.0) + np.where(slope == 0, 0.0, slope * factor)
        return slopes


def _node(value: Value) -> Node:
    node: Node = value.nodes.item()
    return node
