"""The conditions that scale the numbers of drives and couplings, each joint or weight by a factor of its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.task_model import TaskModel
from fx2d_gym.task.world import World
from fx2d_sim.kernels.constants import UNCAPPED
from fx2d_sim.spec.parts import DrivetrainPart

WEIGHTS = "coupling_weights"
DRIVE_CONDITIONS = (*DrivetrainPart._fields, "armature", "joint_damping", WEIGHTS)


def is_drive_condition(task: Any, name: str) -> bool:
    """A task's own range or setting of the same name comes first."""
    return name in DRIVE_CONDITIONS and name not in task.ranges and not hasattr(task, name)


def scaled_slots(task_model: TaskModel, name: str) -> NDArray[np.intp]:
    model, field = task_model.model, None if name == WEIGHTS else name.removeprefix("joint_")
    section = "weights" if name == WEIGHTS else "drivetrains" if name in DrivetrainPart._fields else "axes"
    return task_model.slots(section, range(len(model.rows(model.initial, section))), field)


def scale_drives(world: World, name: str) -> None:
    """Only what the scene file states or the task sets. The rest is 0 or infinite at any factor."""
    slots, tape = scaled_slots(world.task_model, name), world.tape
    stated = abs(world.task_model.model.initial[slots])
    chosen = np.flatnonzero(((stated > 0) & (stated < UNCAPPED)) | np.isin(slots, list(world.numbers.stated)))
    if not len(chosen):
        what = "coupling or pulley" if name == WEIGHTS else f"joint with `{name.removeprefix('joint_')}`"
        raise ValueError(f"`{name}` is a factor on the scene's own values, and this scene has no {what}")
    before = tape.load(slots)
    world.write(slots[chosen], np.where(before < UNCAPPED, before * world.drawn[name], before)[chosen])
    if name == WEIGHTS:
        _keep_couplings_closed(world, tape.load(slots) - before)


def _keep_couplings_closed(world: World, changes: Any) -> None:
    """A gear stays in mesh and a pulley's rope stays taut where the reset left them."""
    task_model, tape = world.task_model, world.tape
    for index, rows in task_model.model.weight_rows.items():
        part = task_model.model.blueprint.joints[index]
        if part.axes[0].locked or part.pulley:
            slot = task_model.slots("axes", 3 * index, "upper" if part.pulley else "rest")
            positions = tape.load(task_model.slots("axes", task_model.term_rows(index), "position"))
            world.write(slot, tape.load(slot) + np.sum(changes[rows.start : rows.stop] * positions))
    world.mark_moved("")
    world.update_poses()
