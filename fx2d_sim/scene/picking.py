"""Which body a pointer means. Visual shapes count too, and the solver does not know those."""

from collections.abc import Container, Iterable
from math import inf

import numpy as np

from fx2d_sim.scene.entity import Entity
from fx2d_sim.spec.geometry import Geometry
from fx2d_sim.spec.parts import Vector
from fx2d_sim.spec.planar import to_local


def pick(
    entities: Iterable[Entity], covering: Container[Entity], near: Container[Entity], point: Vector, reach: float
) -> Entity | None:
    """The collision shapes of `covering` cover the point, and those of `near` are within reach of it."""
    ranks = {}
    for layer, entity in enumerate(entities):
        spec = entity._spec
        if entity not in near and not any(style.geometry for style in spec.visual):
            continue
        local = entity.to_local(point)
        drawn = min((distance(shape, to_local(pose, local)) for shape, pose, _ in spec.drawn_shapes()), default=inf)
        gaps = [drawn, 0.0 if entity in covering else inf]
        if entity in near:
            gaps += [reach, *(distance(shape.geometry, to_local(shape.pose, local)) for shape in spec.collision)]
        if min(gaps) <= reach:
            ranks[entity] = not entity.sensor, entity.is_dynamic, -min(gaps), -drawn, layer
    return max(ranks, key=ranks.__getitem__, default=None)


def distance(geometry: Geometry, point: Vector) -> float:
    """From a point in the shape's frame, and 0 inside it. The ground cannot be held, so it is out of reach."""
    if geometry.plane or geometry.terrain:
        return inf
    corners, radius = geometry.outline()
    closed = not (geometry.edge or geometry.chain)
    path = np.array([*corners, corners[0]] if closed else corners) - point
    starts, sides = path[:-1], np.diff(path, axis=0)
    if closed and len(corners) > 2:
        # The even-odd rule: a ray along +x from a point inside crosses the outline an odd number of times.
        straddles = (path[:-1, 1] > 0) != (path[1:, 1] > 0)
        to_the_right = (starts[:, 0] * sides[:, 1] - starts[:, 1] * sides[:, 0]) * sides[:, 1] > 0
        if np.count_nonzero(straddles & to_the_right) % 2:
            return 0.0
    along = np.clip(-(starts * sides).sum(axis=1) / np.maximum((sides**2).sum(axis=1), 1e-30), 0, 1)
    return max(float(np.hypot(*(starts + along[:, None] * sides).T).min()) - radius, 0.0)
