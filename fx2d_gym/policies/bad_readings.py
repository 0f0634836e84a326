"""What a controller does with a reading that no simulation would give it: it commands NaN, and forgets the step."""

import numpy as np

from fx2d_gym.episode.episode import OBSERVATION_LIMIT
from fx2d_gym.task.named import Value
from fx2d_gym.task.storage import dependencies
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.traced import Traced

ONES = "ones"
"""A shared input, which the caller fills with ones. A sum that is a product with it is one instruction."""


def guard(observation: Value, output: Value) -> tuple[Value, list[bool]]:
    """Undo the step's changes to memory unless it is valid. Returns whether it is, and which observations it reads."""
    tape = observation.tape
    needed, kept = dependencies(tape, output)
    read = [node in needed for node in observation.nodes]
    ones = tape.input(ONES, observation.shape, shared=True)[: sum(read)]
    valid = ones @ abs(observation[np.array(read)]) < OBSERVATION_LIMIT
    before = {node.numbers[0]: node for node in needed if node.op is Op.LOAD}
    tape.store(kept, np.where(valid, tape.load(kept), Traced(tape, [before[slot] for slot in kept])))
    return valid, read
