"""The values that a task's `tracking` returns, read from a running environment, with their units."""

from fx2d_gym.api.batch import Batch
from fx2d_gym.task.task_model import TaskModel
from fx2d_gym.viewing.plot import Reading
from fx2d_sim.kernels.data.tables import ANGLE
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.trace.graph import Node
from fx2d_sim.trace.tape import Tape

RATIO = "1"
BODY_UNITS = {"x": "m", "y": "m", "angle": "rad", "vx": "m/s", "vy": "m/s", "spin": "rad/s", "cos": RATIO, "sin": RATIO}
TURNING_UNITS = {"position": "rad", "speed": "rad/s", "effort": "N m"}
SLIDING_UNITS = {"position": "m", "speed": "m/s", "effort": "N"}
KEEPS_ITS_UNIT = Op.ADD, Op.SUBTRACT, Op.MINIMUM, Op.MAXIMUM, Op.CLIP, Op.ABSOLUTE


class Tracking:
    def __init__(self, batch: Batch) -> None:
        episode, tape, actuals = batch.episode, batch.episode.new_tape(), {}
        for name, pair in episode.world(tape, "record").call(episode.task.tracking).items():
            target, actuals[name] = (tape.lift(part).ravel() for part in pair)
            tape.output(name, [target + 0 * actuals[name], actuals[name]])
        units = _infer_units(tape, episode.task_model)
        self._units = {name: [units.get(node, "") for node in actual.nodes] for name, actual in actuals.items()}
        self._launch = Launch(batch.worlds, tape)

    def read(self) -> dict[str, Reading]:
        return {
            f"{name}[{i}]" if len(self._units[name]) > 1 else name: Reading(target, actual, self._units[name][i])
            for name, pairs in self._launch.run().items()
            for i, (target, actual) in enumerate(pairs[0].T.tolist())
        }


def _infer_units(tape: Tape, task_model: TaskModel) -> dict[Node, str]:
    """Dimensional analysis of the traced program. A constant factor may convert units, so it loses them."""
    model = task_model.model
    of_slot: dict[int, str] = {}
    for body in range(len(model.blueprint.bodies)):
        of_slot |= {model.slot("bodies", body, field): unit for field, unit in BODY_UNITS.items()}
    for row in range(3 * len(model.blueprint.joints)):
        fields = TURNING_UNITS if row % 3 == ANGLE else SLIDING_UNITS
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
