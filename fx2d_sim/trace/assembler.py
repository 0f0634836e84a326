"""From a tape to the VM's code: drop what is not needed, fuse pairs, and share registers."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.kernels.vm.operations import CONTACT_REGISTERS, HIT_REGISTERS, WORDS, Op
from fx2d_sim.trace.graph import Node
from fx2d_sim.trace.tape import PortSpec, Tape

_STORES = {Op.STORE, Op.STORE_WHERE}
_BARRIERS = {None, Op.SKIP, Op.LEAVE, Op.STEP, Op.RESUME, Op.PLACE, Op.MEASURE, Op.FORGET}
_EFFECTS = _STORES | _BARRIERS | {Op.WRITE, Op.WRITE_FLAG}
_READS_ANY_SLOT = _BARRIERS | {Op.GATHER, Op.DOT, Op.TOTAL_SPEED, Op.RAY, Op.LIST_CONTACTS}
_LISTS_ITS_INPUTS = {Op.DOT, Op.DOT_SHARED, Op.RAY}
_FUSED_WITH_ADD = {Op.MULTIPLY: Op.MULTIPLY_ADD, Op.ABSOLUTE: Op.ADD_SIZE}


@dataclass(frozen=True, slots=True)
class Program:
    code: NDArray[np.int32]
    registers: NDArray[np.float32]
    """What the registers hold at the start. Those with constants are never written."""
    ports: tuple[PortSpec, ...]


def assemble(tape: Tape) -> Program:
    tape.scope.open = False
    nodes = _fuse(needed(tape.nodes))
    register, initial = _allocate(nodes)
    instructions = [node for node in nodes if node.op is not None]
    lists_start = (len(instructions) + 1) * WORDS
    code: list[int] = []
    lists: list[int] = []
    starts: dict[Node, int] = {}
    for node in nodes:
        if node.op is None:
            code[starts[node.inputs[0]] + 3] = len(code)
            continue
        operands = [] if node.op is Op.HIT else [register[source] for source in node.inputs]
        if node.op in _LISTS_ITS_INPUTS:
            operands, lists = [lists_start + len(lists)], [*lists, len(operands), *operands]
        if node.op in (Op.SKIP, Op.FIRST_CONTACT):
            starts[node] = len(code)
        if node.op is Op.NEXT_CONTACT:
            operands = [operands[0], starts[node.inputs[1]]]
        code += [node.op, register.get(node, 0), *operands, *node.numbers, 0, 0, 0][:WORDS]
    code += [Op.STOP] * WORDS + lists
    return Program(np.array(code, np.int32), np.array(initial, np.float32), tuple(tape.ports))


def needed(nodes: list[Node]) -> list[Node]:
    """Drop values that nothing uses, and stores that are overwritten before anything reads them."""
    kept, used, overwritten = [], set[Node](), set[int]()
    for node in reversed(nodes):
        if node.op not in _EFFECTS and node not in used:
            continue
        if node.op in _STORES:
            if node.numbers[0] in overwritten:
                continue
            overwritten.add(node.numbers[0])
        elif node.op is Op.LOAD:
            overwritten.discard(node.numbers[0])
        elif node.op in _READS_ANY_SLOT:
            overwritten.clear()
        kept.append(node)
        used.update(node.inputs)
    return kept[::-1]


def _fuse(nodes: list[Node]) -> list[Node]:
    """Let a sum compute a product or a size that nothing else uses. The bits stay the same."""
    uses = Counter(source for node in nodes for source in node.inputs)
    absorbed = set()
    for node in nodes:
        if node.op is Op.ADD:
            for other, term in (node.inputs, node.inputs[::-1]):
                if term.op in _FUSED_WITH_ADD and uses[term] == 1:
                    node.op = _FUSED_WITH_ADD[term.op]
                    node.inputs = (*term.inputs, other) if term.op is Op.MULTIPLY else (other, *term.inputs)
                    absorbed.add(term)
                    break
    return [node for node in nodes if node not in absorbed]


def _allocate(nodes: list[Node]) -> tuple[dict[Node, int], list[float]]:
    last_use = {source: node for node in nodes for source in node.inputs}
    constants = {node: node.constant for node in last_use if node.constant is not None}
    reserved = CONTACT_REGISTERS if any(node.op is Op.FIRST_CONTACT for node in nodes) else HIT_REGISTERS
    register = {node: number for number, node in enumerate(constants, reserved)}
    initial = [0.0] * reserved + list(constants.values())
    free: list[int] = []
    for node in nodes:
        finished = [source for source in dict.fromkeys(node.inputs) if last_use[source] is node]
        free += [register[source] for source in finished if source.constant is None and source.op not in _EFFECTS]
        if node.op not in _EFFECTS:
            if not free:
                free.append(len(initial))
                initial.append(0.0)
            register[node] = free.pop()
    return register, initial
