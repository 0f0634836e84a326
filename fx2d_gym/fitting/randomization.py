"""A task's worlds, given the drawn values of a scene's numbers.

A parameter moves whatever follows from it, such as the anchors around a centre of mass. So the scene is built with and
without a change, and each world's numbers move along the line between the two.
"""

from collections.abc import Mapping

import numpy as np

from fx2d_gym.fitting.parameters import choose, with_values
from fx2d_gym.task.world import World
from fx2d_sim.model.model import Model
from fx2d_sim.spec.lowering import lower
from fx2d_sim.trace.errors import TraceError


def apply_drawn(world: World, widths: Mapping[str, float]) -> None:
    """`widths` has, for each parameter, about how far its draws lie apart."""
    world.require_placing()
    lowered = world.task_model.lowered
    base, moves = Model(lowered.blueprint), []
    for each in choose(lowered, widths.keys()):
        if not each.keys:
            continue
        if f"drawn.{each.name}" not in world.slots:
            raise TraceError(f"The task draws no {each.name!r}. Give it the attribute `ranges = fit.ranges(dt)`.")
        step = min(max(widths[each.name], 0.01 * abs(each.guess), 1e-9), (each.high - each.low) / 2)
        step *= 1 if each.guess + step <= each.high else -1
        spec = with_values(lowered.spec, [each], [each.guess + step])
        changed = Model(lower(spec, draggable=bool(lowered.mouse_joints)).blueprint)
        if not np.array_equal(changed.tables, base.tables):
            raise TraceError(f"The task's scene has no {each.name}. Give it the scene.yaml that the fit wrote.")
        slots = np.flatnonzero(changed.initial != base.initial)
        moves.append((slots, (changed.initial - base.initial)[slots] / step * (world.drawn[each.name] - each.guess)))
    centered = {name.partition(".center_of_mass")[0] for name in widths if ".center_of_mass" in name}
    roots = (name for name, index in lowered.bodies.items() if index not in world.task_model.tree_children)
    frames = {name: world.body(name).position for name in roots if name in centered}
    for slots, move in moves:
        world.write(slots, world.tape.load(slots) + move)
    world.use_drawn_centers(True)
    for name, position in frames.items():  # the reset may have turned them
        world.body(name).position = position
    world.mark_moved("")
