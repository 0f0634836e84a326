"""Format 1 to format 2: whatever a changed default would alter is stated outright."""

from math import isclose
from typing import TypeVar

from fx2d_sim.spec import polygons
from fx2d_sim.spec.connections import End, reduced_mass
from fx2d_sim.spec.entities import Collision, EntitySpec, Visual, moments_of
from fx2d_sim.spec.joints import JointSpec, WheelSpec
from fx2d_sim.spec.planar import ORIGIN, shifted

Shape = TypeVar("Shape", Collision, Visual)


def entity_from_version_1(entity: EntitySpec) -> EntitySpec:
    """In format 1, friction that is left out is 0, and the visual shapes give the inertia before the others do."""
    visual, collision = tuple(map(_placed, entity.visual)), tuple(map(_placed, entity.collision))
    entity, physics = entity.model_copy(update={"visual": visual, "collision": collision}), entity.physics
    stated = {key: getattr(physics, key) or 0.0 for key in ("static_friction", "dynamic_friction") if collision}
    if physics.inertia is None and (spread := moments_of(visual) or moments_of(collision)):
        inertia = physics.mass * spread.gyration_about(entity.center)
        stated |= {} if isclose(inertia, entity.inertia, rel_tol=1e-12) else {"inertia": inertia}
    return entity.model_copy(update={"physics": physics.model_copy(update=stated)})


def _placed(shape: Shape) -> Shape:
    """In format 1, a polygon's pose is that of the mean of its vertices, and a style's is ignored."""
    if not shape.geometry:
        return shape.model_copy(update={"pose": ORIGIN})
    if not shape.geometry.polygon:
        return shape
    centroid = polygons.centroid_from_mean(shape.geometry.polygon, shape.geometry.radius)
    return shape.model_copy(update={"pose": shifted(shape.pose, centroid)})


def joint_from_version_1(joint: JointSpec, entities: dict[str, EntitySpec]) -> JointSpec:
    """In format 1, a suspension's frequency refers to its two bodies' reduced mass, and springs ignore compliance."""
    if not joint.locks:
        return joint.model_copy(update={"compliance": 0.0})
    if not isinstance(joint, WheelSpec) or joint.sprung_mass:
        return joint
    a, b = (End(body=entities[name].part()) if name in entities else End() for name in (joint.parent, joint.child))
    return joint.model_copy(update={"sprung_mass": reduced_mass(a, b)})
