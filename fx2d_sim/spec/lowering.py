"""From a spec to the solver's parts, keeping track of where each name went."""

from dataclasses import dataclass
from typing import NamedTuple, cast

from fx2d_sim.spec.connections import ConnectionSpec, Drive, End
from fx2d_sim.spec.joints import JointSpec, TargetSpec
from fx2d_sim.spec.parts import Blueprint, BodyKind
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.suspension import sprung_masses
from fx2d_sim.spec.values import WORLD_NAME


class DrivenAxis(NamedTuple):
    """An axis that can have a motor. `blueprint.joints[joint].axes[axis]` has its limits as the solver sees them."""

    joint: int
    axis: int
    drive: Drive


@dataclass(frozen=True, slots=True)
class Lowered:
    spec: SceneSpec
    blueprint: Blueprint
    """Its joints are the named joints, the direct constraints, the couplings and the mouse joints, in that order."""
    bodies: dict[str, int]
    joints: dict[str, int]
    """With the couplings."""
    axes: dict[str, DrivenAxis]
    """By joint name; a generic joint's unlocked axes have their own names, or `name.x`, `name.y` and `name.angle`."""
    mouse_joints: dict[str, int]
    """By the name of the body that each can drag."""


def lower(spec: SceneSpec, *, draggable: bool = False) -> Lowered:
    """`draggable` reserves an idle mouse joint on each dynamic body, for a world that cannot be rebuilt."""
    bodies = {name: number for number, name in enumerate(spec.entities)}
    ends = {name: End(bodies[name], entity.part(), entity.enabled) for name, entity in spec.entities.items()}
    connections: list[ConnectionSpec] = [*spec.joints.values(), *spec.constraints]
    resolved = [each.resolved(*spec.poses_of(each)) for each in connections]
    dragged = [name for name, end in ends.items() if draggable and end.body.kind is BodyKind.DYNAMIC]
    mouse_joints = {name: number for number, name in enumerate(dragged, len(connections) + len(spec.couplings))}
    springs = [TargetSpec(type="target", child=name, active=False) for name in dragged]
    resolved += [each.resolved(*spec.poses_of(each)) for each in springs]
    body_parts = tuple(end.body for end in ends.values())
    ends[WORLD_NAME] = End()
    parts = [each.part(ends[each.parent], ends[each.child]) for each in resolved]
    joints = {name: number for number, name in enumerate(spec.joints)}
    axes = {
        own: DrivenAxis(joints[name], axis, spec.joints[name].drives()[axis])
        for own, (name, axis) in spec.axes().items()
    }

    def position_of(name: str) -> float:
        joint = cast(JointSpec, resolved[axes[name].joint])
        return joint.position(axes[name].axis, *spec.poses_of(joint))

    for number, (name, coupling) in enumerate(spec.couplings.items(), len(connections)):
        parts.insert(number, coupling.resolved(position_of).part(lambda own: axes[own][:2]))
        joints[name] = number
        if not coupling.locked:
            axes[name] = DrivenAxis(number, coupling.main_axis, coupling)
    sprung = sprung_masses(body_parts, parts)
    blueprint = Blueprint(
        bodies=body_parts,
        joints=tuple(part.carrying(sprung.get(index)) for index, part in enumerate(parts)),
        gravity=spec.scene.gravity,
        size=spec.scene.size,
        integrator=spec.scene.integrator,
        soft_law=spec.scene.soft_law,
        centripetal_lag=spec.scene.centripetal_lag,
        no_collision=frozenset((min(bodies[a], bodies[b]), max(bodies[a], bodies[b])) for a, b in spec.no_collision),
        drags=spec.scene.fluid.drags(spec.entities.values()),
    )
    return Lowered(spec, blueprint, bodies, joints, axes, mouse_joints)
