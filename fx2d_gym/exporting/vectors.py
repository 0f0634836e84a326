"""From a tape's scalar operations back to operations on vectors, so that a layer is one loop or one ONNX node."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.storage import dependencies
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.graph import Node
from fx2d_sim.trace.tape import Tape

OBSERVATION, MEMORY, COMMAND, NEXT_MEMORY = "observation", "memory", "command", "next_memory"


class Span(NamedTuple):
    """Consecutive elements of an input, or of an instruction's result. A single one is broadcast."""

    array: str
    start: int
    length: int


Operand: TypeAlias = Span | NDArray[np.float32]
Place: TypeAlias = Span | float


class Instruction(NamedTuple):
    result: str
    size: int
    op: Op | None
    """Elementwise, but for DOT_SHARED, whose operands are a matrix and a vector. None joins its operands end to end."""
    operands: tuple[Operand, ...]


class VectorProgram(NamedTuple):
    instructions: list[Instruction]
    """The last give COMMAND, and NEXT_MEMORY if there is any memory."""
    sizes: dict[str, int]
    """Of every input and every result."""


def vectorise(tape: Tape, command: Any, shared: Mapping[str, Any]) -> VectorProgram:
    """The tape reads the port OBSERVATION and the `shared` ones. Its memory is the slots that the command needs."""
    needed, memory = dependencies(tape, command)
    (size,) = next(port.shape for port in tape.ports if port.name == OBSERVATION)
    builder = _Builder({OBSERVATION: size, MEMORY: len(memory)})
    values = {i: np.asarray(shared[port.name], np.float32).ravel() for i, port in enumerate(tape.ports) if port.shared}
    for node in (node for node in tape.nodes if node in needed):
        if node.op is Op.READ:
            builder.places[node] = Span(OBSERVATION, node.numbers[1], 1)
        elif node.op is Op.LOAD:
            builder.places[node] = Span(MEMORY, memory.index(node.numbers[0]), 1)
        elif node.op is Op.READ_SHARED:
            builder.places[node] = float(values[node.numbers[0]][node.numbers[1]])
        elif node.op is Op.DOT_SHARED:
            builder.add_row(node, values[node.numbers[0]][node.numbers[1] :][: len(node.inputs)])
        else:
            builder.add_element(node)
    builder.finish_run()
    builder.join(command.nodes.tolist(), COMMAND)
    if memory:
        builder.join(tape.load(memory).nodes.tolist(), NEXT_MEMORY)
    return VectorProgram(builder.instructions, builder.sizes)


class _Builder:
    """Gathers a run of nodes that do the same to consecutive elements into one instruction."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.instructions: list[Instruction] = []
        self.sizes, self.places = sizes, dict[Node, Place]()
        self._run: list[Node] = []
        self._rows: list[NDArray[np.float32]] = []

    def add_row(self, node: Node, weights: NDArray[np.float32]) -> None:
        if not (self._rows and self._run[-1].inputs == node.inputs):
            self.finish_run()
        self._run.append(node)
        self._rows.append(weights)

    def add_element(self, node: Node) -> None:
        if not self._continues(node):
            self.finish_run()
        self._run.append(node)

    def finish_run(self) -> None:
        if not (run := self._run):
            return
        operands: Iterable[Operand]
        if self._rows:
            operands = np.array(self._rows), self.join(run[0].inputs)
        else:
            operands = (self._operand(column) for column in zip(*(node.inputs for node in run), strict=True))
        name = self._append(len(run), run[0].op, operands)
        self.places |= {node: Span(name, i, 1) for i, node in enumerate(run)}
        self._run, self._rows = [], []

    def join(self, nodes: Sequence[Node], name: str | None = None) -> Span:
        """These values side by side. They are copied only if they do not lie so already, or must have this name."""
        pieces = list(self._pieces(nodes))
        if name is None and len(pieces) == 1 and isinstance(pieces[0], Span):
            return pieces[0]
        return Span(self._append(len(nodes), None, pieces, name), 0, len(nodes))

    def _append(self, size: int, op: Op | None, operands: Iterable[Operand], name: str | None = None) -> str:
        name = name or f"v{len(self.instructions)}"
        self.instructions.append(Instruction(name, size, op, tuple(operands)))
        self.sizes[name] = size
        return name

    def _place(self, node: Node) -> Place | None:
        """None for a node of the present run."""
        return self.places.get(node, node.constant)

    def _continues(self, node: Node) -> bool:
        if not self._run or self._run[0].op is not node.op:
            return False
        for first, last, following in zip(self._run[0].inputs, self._run[-1].inputs, node.inputs, strict=True):
            stride = _stride(self._place(last), self._place(following))
            if stride is None or (len(self._run) > 1 and stride != min(self._distance(first, last), 1)):
                return False
        return True

    def _distance(self, first: Node, last: Node) -> int:
        start, end = self._place(first), self._place(last)
        return end.start - start.start if isinstance(start, Span) and isinstance(end, Span) else 1

    def _operand(self, nodes: Sequence[Node]) -> Operand:
        if isinstance(first := self._place(nodes[0]), Span):
            return first._replace(length=self._distance(nodes[0], nodes[-1]) + 1)
        return np.array([self._place(node) for node in nodes], np.float32)

    def _pieces(self, nodes: Sequence[Node]) -> Iterator[Operand]:
        start = 0
        for end in range(1, len(nodes) + 1):
            if end == len(nodes) or _stride(self._place(nodes[end - 1]), self._place(nodes[end])) != 1:
                yield self._operand(nodes[start:end])
                start = end


def _stride(place: Place | None, following: Place | None) -> int | None:
    """1 for the next element or another number, 0 for the same element, and otherwise None."""
    if isinstance(place, Span) and isinstance(following, Span):
        stride = following.start - place.start
        return stride if following.array == place.array and stride in (0, 1) else None
    return 1 if isinstance(place, float) and isinstance(following, float) else None
