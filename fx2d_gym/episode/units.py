"""The units of a task's values, as far as they follow from its scene."""

from fx2d_gym.task.task_model import TaskModel
from fx2d_sim.kernels.data.tables import ANGLE
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.graph import Node
from fx2d_sim.trace.tape import Tape

RATIO = "1"
BODY_UNITS = {"x": "m", "y": "m", "angle": "rad", "vx": "m/s", "vy": "m/s", "spin": "rad/s", "cos": RATIO, "sin": RATIO}
TURNING_UNITS = {"position": "rad", "speed": "rad/s", "effort": "N m"}
SLIDING_UNITS = {"position": "m", "speed": "m/s", "effort": "N"}
KEEPS_ITS_UNIT = Op.ADD, Op.SUBTRACT, Op.MINIMUM, Op.MAXIMUM, Op.CLIP, Op.ABSOLUTE


def command_units(task_model: TaskModel) -> dict[str, str]:
    """Of each motor's target, in its control mode."""
    quantities = {"position": "position", "velocity": "speed", "effort": "effort"}
    return {
        name: _axis_units(task_model, task_model.axis_row(name)).get(quantities[mode], "")
        for name, mode in task_model.task.modes.items()
    }


def _axis_units(task_model: TaskModel, row: int) -> dict[str, str]:
    """A coupling's depend on its weights, so they are not known."""
    if task_model.model.blueprint.joints[row // 3].terms:
        return {}
    return TURNING_UNITS if row % 3 == ANGLE else SLIDING_UNITS


def infer_units(tape: Tape, task_model: TaskModel) -> dict[Node, str]:
    """Dimensional analysis of the traced program. A constant factor may convert units, so it loses them."""
    model = task_model.model
    of_slot: dict[int, str] = {}
    for body in range(len(model.blueprint.bodies)):
        of_slot |= {model.slot("bodies", body, field): unit for field, unit in BODY_UNITS.items()}
    for row in range(3 * len(model.blueprint.joints)):
        fields = _axis_units(task_model, row)
        of_slot |= {model.slot("axes", row, field): unit for field, unit in fields.items()}
    units: dict[Node, str] = {}
    for node in tape.nodes:
        given = [units.get(operand, "") for operand in node.inputs]
        if node.op is Op.LOAD:
            units[node] = of_slot.get(node.numbers[0], "")
        elif node.op in (Op.WRAP, Op.ARCTAN2):
            units[node] = "rad"
        elif node.op in (Op.SIN, Op.COS):
            units[node] = RATIO
        elif node.op is Op.MULTIPLY and RATIO in given:
            units[node] = given[1 - given.index(RATIO)]
        elif node.op in KEEPS_ITS_UNIT and len(known := set(given) - {""}) == 1:
            units[node] = known.pop()
    return {node: unit for node, unit in units.items() if unit != RATIO}
