"""A controller as an ONNX graph, whose every tensor is [batch, elements]."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from fx2d_gym.exporting.controller import Controller
from fx2d_gym.exporting.operations import Primitive, spell
from fx2d_gym.exporting.vectors import COMMAND, MEMORY, NEXT_MEMORY, OBSERVATION, Instruction, Operand, Span
from fx2d_sim.kernels.vm.operations import Op

OPSET, IR_VERSION = 15, 8
"""Old ones, which the runtimes of embedded computers read too."""


def onnx_model(controller: Controller, name: str) -> bytes:
    sizes = controller.program.sizes
    graph = _Graph(sizes)
    for instruction in controller.program.instructions:
        graph.add(instruction)

    def ports(*names: str) -> list[Any]:
        present = (each for each in names if sizes.get(each))
        return [helper.make_tensor_value_info(each, TensorProto.FLOAT, ["batch", sizes[each]]) for each in present]

    inputs, outputs = ports(OBSERVATION, MEMORY), ports(COMMAND, NEXT_MEMORY)
    model = helper.make_model(
        helper.make_graph(graph.nodes, name, inputs, outputs, graph.tables),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="fx2d-gym",
        doc_string="\n".join(controller.notes),
    )
    facts = {
        "task": controller.task,
        "dt": controller.dt,
        "observations": [{"name": each.name, "unit": each.unit, "used": each.used} for each in controller.observations],
        "commands": [{"name": each.name, "unit": each.unit, "range": each.range} for each in controller.commands],
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    content: bytes = model.SerializeToString()
    return content


class _Graph:
    def __init__(self, sizes: dict[str, int]) -> None:
        self.nodes: list[Any] = []
        self.tables: list[Any] = []
        self._sizes, self._tensors = sizes, {OBSERVATION: OBSERVATION, MEMORY: MEMORY}
        self._batched = {OBSERVATION, MEMORY}
        """The others follow from constants alone, and have one row."""
        self._known: dict[Any, str] = {}

    def add(self, instruction: Instruction) -> None:
        name, _, op, operands = instruction
        if op is None:
            self.nodes.append(helper.make_node("Concat", list(map(self._with_batch, operands)), [name], axis=1))
            self._tensors[name] = name
        elif op is Op.DOT_SHARED:
            matrix, vector = operands
            self._tensors[name] = self._node("MatMul", [self._tensor(vector), self._table(np.transpose(matrix))])
        else:
            self._tensors[name] = spell(op, list(map(self._tensor, operands)), self._number, self._primitive)
        if op is None or any(map(self._is_batched, operands)):
            self._batched.add(name)

    def _is_batched(self, operand: Operand) -> bool:
        return isinstance(operand, Span) and operand.array in self._batched

    def _with_batch(self, operand: Operand) -> str:
        if self._is_batched(operand):
            return self._tensor(operand)
        column = self._node("Shape", [self._tensor(Span(OBSERVATION, 0, 1))])
        return self._node("Expand", [self._tensor(operand), column])

    def _tensor(self, operand: Operand) -> str:
        if not isinstance(operand, Span):
            return self._table(operand[None])
        array, start, length = operand
        if length == self._sizes[array]:
            return self._tensors[array]
        bounds = (self._table(np.array([each], np.int64)) for each in (start, start + length, 1))
        return self._node("Slice", [self._tensors[array], *bounds])

    def _primitive(self, primitive: Primitive, inputs: list[str]) -> str:
        return self._node(primitive.onnx, inputs, **dict(primitive.attributes))

    def _node(self, kind: str, inputs: Sequence[str], **attributes: Any) -> str:
        if (key := (kind, *inputs)) not in self._known:
            self._known[key] = f"{kind.lower()}_{len(self.nodes)}"
            self.nodes.append(helper.make_node(kind, inputs, [self._known[key]], **attributes))
        return self._known[key]

    def _number(self, value: float) -> str:
        return self._table(np.array(value, np.float32))

    def _table(self, values: np.ndarray) -> str:
        if (key := (values.dtype, values.shape, values.tobytes())) not in self._known:
            self._known[key] = f"constant_{len(self.tables)}"
            self.tables.append(numpy_helper.from_array(values, self._known[key]))
        return self._known[key]
