"""A body as an entity's keys."""

from math import atan

import numpy as np

from fx2d_sim.spec.importing.mechanism import Block, Body, Mechanism, Shape
from fx2d_sim.spec.importing.outlines import Outlines, depth_range
from fx2d_sim.spec.importing.plane import ALIGNED, Plane, parallel, tidy
from fx2d_sim.spec.importing.writing import plain
from fx2d_sim.spec.planar import rotated
from fx2d_sim.spec.values import SceneError

Outlined = dict[Shape, list[Block]]


def entity_block(body: Body, mechanism: Mechanism, outlines: Outlines, surfaces: dict[Shape, Block]) -> Block:
    plane = outlines.plane
    pose = plane.pose(body)

    def outlined(shapes: list[Shape], *, solid: bool) -> Outlined:
        return {shape: blocks for shape in shapes if (blocks := outlines.blocks(shape, pose, solid=solid))}

    solid = outlined([shape for shape in body.shapes if shape.surface], solid=True)
    back_to_front = sorted(body.shapes, key=lambda shape: depth_range(shape, plane)[1])
    drawn = outlined([shape for shape in back_to_front if shape.visible], solid=False)
    own = [surfaces[shape] for shape in solid]
    shared = {key: value for keys in own[:1] for key, value in keys.items() if all(k.get(key) == value for k in own)}
    collision = [
        block | {key: value for key, value in surfaces[shape].items() if key not in shared}
        for shape, blocks in solid.items()
        for block in blocks
    ]
    unseen = body in mechanism.unseen and body.moves and not (solid or drawn)
    visual = _sticks(body, mechanism, plane) if unseen else _visual(drawn, solid)
    fluid_box = _fluid_box(body, plane, mechanism.notes) if mechanism.fluid and body.moves else {}
    keys = {
        "pose": pose if any(tidy(pose)) else (),
        "physics": _physics(body, plane) | fluid_box | shared,
        "collision": collision[0] if len(collision) == 1 else collision,
        "visual": visual[0] if len(visual) == 1 else visual,
        "sites": {name: plane.local(body, point) for name, point in body.sites.items()},
    }
    return {key: tidy(block) if key == "pose" else block for key, block in keys.items() if block}


def _physics(body: Body, plane: Plane) -> Block:
    if not body.moves:
        return {"mass": 0}
    center, keys = plane.local(body, body.center), {"mass": body.mass, "inertia": plane.moment(body.inertia)}
    scale = {"gravity_scale": body.gravity_scale} if body.gravity_scale != 1 else {}
    decay = {"vel_damping": body.decay} if body.decay else {}
    return keys | ({"center_of_mass": center} if center.any() else {}) | scale | decay


def _fluid_box(body: Body, plane: Plane, notes: list[str]) -> Block:
    """MuJoCo's quadratic drag acts along each principal axis, so it depends on how a rod is rolled about its own."""
    if body.fluid_box is None:
        return {"fluid_box": [0, 0, 0]}
    axes, sides = body.fluid_box
    depths = abs(plane.normal @ axes)
    first, second, deep = np.argsort(np.round(depths, 6), kind="stable")
    sides = sides[[first, second, deep]]
    if not parallel(axes[:, deep], plane.normal):
        if depths[first] > ALIGNED or not np.isclose(sides[1], sides[2], rtol=0.01):
            raise SceneError(f"body '{body.name}' is in a fluid, and its inertia is tilted out of the plane")
        share = (depths**3).sum()
        sides = sides * (1, 1 / share, share)
        notes.append(f"body '{body.name}' is rolled out of the plane, so the fluid's drag on it is approximate")
    x, y = rotated(tuple(plane.flat(axes[:, first])), -plane.pose(body)[2])
    if abs(y) > abs(x):
        x, y, sides = y, -x, sides[[1, 0, 2]]
    return {"fluid_box": sides} | ({"fluid_box_angle": angle} if (angle := tidy(atan(y / x))) else {})


def _style(shape: Shape) -> Block:
    if not shape.colour:
        return {}
    channels = np.round(255 * np.clip(shape.colour, 0, 1)).astype(int)
    return {"texture": channels if channels[3] < 255 else channels[:3]}


def _visual(drawn: Outlined, solid: Outlined) -> list[Block]:
    """A body that looks as it collides, in one colour, needs only that colour."""

    def listed(outlined: Outlined) -> list[str]:
        return sorted(str(plain(block)) for blocks in outlined.values() for block in blocks)

    same_shapes = drawn.keys() == solid.keys() and not any(shape.collides_as_hull for shape in drawn)
    if len({shape.colour for shape in drawn}) == 1 and (same_shapes or listed(drawn) == listed(solid)):
        return [style] if (style := _style(next(iter(drawn)))) else []
    return [block | _style(shape) for shape, blocks in drawn.items() for block in blocks]


def _sticks(body: Body, mechanism: Mechanism, plane: Plane) -> list[Block]:
    """For a link whose meshes are missing: from its origin to its children, or else past its centre of mass."""
    ends = [plane.local(body, other.frame.origin) for other in mechanism.bodies if other.parent is body]
    ends = [end for end in ends if end.any()] or [2 * plane.local(body, body.center)]
    radii = [float(f"{np.hypot(*end) / 20:.2g}") for end in ends]
    capsules = [
        {"from": [0, 0], "to": end, "radius": radius} for end, radius in zip(ends, radii, strict=True) if radius
    ]
    return [{"geometry": {"capsule": capsule}} for capsule in capsules]
