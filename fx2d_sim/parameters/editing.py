"""The scene that has other values for some parameters. A world that is given them moves as this scene does."""

from collections.abc import Mapping
from math import isclose, sin
from typing import Any

from fx2d_sim.parameters.listing import SIZES, Parameter, measured
from fx2d_sim.spec import polygons
from fx2d_sim.spec.entities import EntitySpec
from fx2d_sim.spec.fluid import box_of
from fx2d_sim.spec.lowering import lower
from fx2d_sim.spec.parts import Vector
from fx2d_sim.spec.planar import ORIGIN, moved, rotated
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.values import Keys, SceneError, Spec

PLACING = ("anchor", "child_anchor", "axis", "reference_angle", *SIZES)
"""These move bodies, and leave the joints' positions and whatever else was measured from the poses."""


def edited(node: Any, changes: Mapping[Keys, Any], *, checked: bool = True) -> Any:
    """A copy of a spec, dict or tuple with other values. Unless `checked`, they may be anything."""
    if () in changes:
        return changes[()]
    children: dict[Any, Any] = {}
    for key in {keys[0] for keys in changes}:
        below = {keys[1:]: value for keys, value in changes.items() if keys[0] == key}
        child = getattr(node, str(key)) if isinstance(node, Spec) else node[key]
        children[key] = edited(child, below, checked=checked)
    if isinstance(node, Spec):
        return (
            node.edited(**children) if checked and not isinstance(node, SceneSpec) else node.model_copy(update=children)
        )
    return node | children if isinstance(node, dict) else tuple(children.get(i, old) for i, old in enumerate(node))


def with_values(spec: SceneSpec, values: Mapping[Parameter, float]) -> SceneSpec:
    """Each block that changes is validated again. Bodies keep their poses, even where that opens a joint."""
    whole, first, placing = measured(lower(spec)), dict[Keys, Any](), dict[Keys, Any]()
    for each, value in values.items():
        member = each.keys[:2]
        if each.key == "friction":
            owners = [("physics",), *(("collision", i) for i in range(len(spec.entities[str(member[1])].collision)))]
            for owner, key in ((owner, key) for owner in owners for key in ("static_friction", "dynamic_friction")):
                first.setdefault((*member, *owner, key), float(value) if len(owner) == 1 else None)
        else:
            (placing if each.key in PLACING else first)[each.keys] = (
                value > 0.5 if each.key == "enabled" else float(value)
            )
    bodies = {str(keys[1]) for keys in (*first, *placing) if keys[0] == "entities"}
    centers: dict[Keys, Any] = {("entities", name): whole.entities[name] for name in bodies}
    spec = edited(edited(spec, centers), first)
    if not placing:
        return spec
    whole, sized = measured(lower(spec)), {str(keys[1]) for keys in placing if keys[0] == "entities"}
    joints = {name for name, joint in spec.joints.items() if {joint.parent, joint.child} & sized}
    joints |= {str(keys[1]) for keys in placing if keys[0] == "joints"}
    spec = edited(spec, {("couplings",): whole.couplings} | {("joints", name): whole.joints[name] for name in joints})
    spec = edited(spec, {keys: value for keys, value in placing.items() if keys[0] == "joints"})
    for name in sorted(sized):
        scale, x, y = (
            placing.get(("entities", name, *keys), 1.0) for keys in (["scale"], ["stretch", 0], ["stretch", 1])
        )
        spec = _resized(spec, name, scale, (x, y))
    return spec


def check_shapes_can_move(name: str, entity: EntitySpec) -> None:
    if any(shape.geometry.plane or shape.geometry.terrain for shape in entity.collision):
        raise SceneError(f"'{name}' has a plane or a terrain, which has no size or centre of mass to change")


def _resized(spec: SceneSpec, name: str, scale: float, stretch: Vector) -> SceneSpec:
    entity, factors = spec.entities[name], (scale * stretch[0], scale * stretch[1])
    check_shapes_can_move(name, entity)
    physics: dict[str, Any] = {"center_of_mass": _times(factors, entity.center)}
    outlines = [shape.geometry.outline()[0] for shape in entity.massive_shapes() if shape.geometry]
    has_a_box = len(outlines) > 1 or any(len(points) > 2 for points in outlines)
    if entity.physics.fluid_box or (has_a_box and (spec.scene.fluid.density or spec.scene.fluid.viscosity)):
        physics["fluid_box"], physics["fluid_box_angle"] = box_of(entity, scale, stretch)
    entity = entity.edited(
        physics=entity.physics.edited(**physics),
        sites={site: _times(factors, point) for site, point in entity.sites.items()},
        **{
            key: [_resized_shape(each, scale, factors) for each in getattr(entity, key)]
            for key in ("collision", "visual")
        },
    )
    changes: dict[Keys, Any] = {("entities", name): entity}
    for block, members in ("joints", spec.joints.items()), ("constraints", enumerate(spec.constraints)):
        for key, connection in members:
            anchors = [
                anchor
                for end, anchor in (("parent", "anchor"), ("child", "child_anchor"))
                if getattr(connection, end) == name
            ]
            if anchors:
                connection = connection.resolved(*spec.poses_of(connection))
                changes[block, key] = connection.edited(
                    **{anchors[0]: _times(factors, getattr(connection, anchors[0]))}
                )
    return edited(spec, changes)


def _times(factors: Vector, point: Any) -> Vector:
    return factors[0] * point[0], factors[1] * point[1]


def _resized_shape(shape: Any, scale: float, factors: Vector) -> Any:
    geometry, pose = shape.geometry, (*_times(factors, shape.pose), shape.pose[2])
    if geometry is None:
        return shape.edited(pose=pose)
    points, radius = geometry.outline(shape.pose)
    points, radius = tuple(_times(factors, point) for point in points), scale * radius
    if len(points) == 1:
        return shape.edited(geometry={"circle": radius}, pose=(*points[0], pose[2]))
    if geometry.rectangle and (factors[0] == factors[1] or isclose(sin(2 * pose[2]), 0, abs_tol=1e-9)):
        along = factors if abs(rotated((1.0, 0.0), pose[2])[0]) > 0.5 else factors[::-1]
        return shape.edited(geometry={"rectangle": _times(along, geometry.rectangle), "radius": radius}, pose=pose)
    if geometry.rectangle or geometry.polygon:
        centroid = moved(polygons.vertex_mean(points), polygons.centroid_from_mean(points, radius))
        return shape.edited(geometry={"polygon": points, "radius": radius}, pose=(*centroid, 0.0))
    if geometry.capsule:
        return shape.edited(geometry={"capsule": {"from": points[0], "to": points[1], "radius": radius}}, pose=ORIGIN)
    return shape.edited(geometry={"edge" if geometry.edge else "chain": points}, pose=ORIGIN)
