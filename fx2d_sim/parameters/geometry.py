"""A body's geometry, moved with its centre of mass and its size.

The solver measures every point p from the centre of mass c. With the factors S along the axes of the body's frame,

    p' = S (p + c) - c'          n' ∝ S⁻¹ n
"""

from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fx2d_sim.kernels.constants import FAR, MOST_GROWTH, REFERENCE_SIZE, UNCAPPED
from fx2d_sim.model.colliders import bar_length
from fx2d_sim.model.model import Model
from fx2d_sim.spec import moments
from fx2d_sim.spec.entities import EntitySpec
from fx2d_sim.spec.parts import BodyKind
from fx2d_sim.spec.planar import rotated


class Frame(NamedTuple):
    """As in the state."""

    center_x: Any
    center_y: Any
    scale: Any
    stretch_x: Any
    stretch_y: Any


def frame_slots(model: Model, body: int) -> list[int]:
    return [model.slot("frames", body, field) for field in Frame._fields]


def reshape(model: Model, state: Any, body: int, old: Frame, stretched: bool) -> None:
    """Follow the body's frame, which has been written. Its centre of mass is still that of the old size."""
    slots, slot = frame_slots(model, body), model.slot
    new = Frame(*(state[each] for each in slots))
    growth = new.scale / old.scale
    factors = growth * (new.stretch_x / old.stretch_x), growth * (new.stretch_y / old.stretch_y)
    center = state[slots[0]], state[slots[1]] = factors[0] * new.center_x, factors[1] * new.center_y

    def move(x: Any, y: Any) -> None:
        for k, each in enumerate((x, y)):
            state[each] = factors[k] * (state[each] + old[k]) - center[k]

    for row, joint in enumerate(model.joints):
        for end in (end for end in "ab" if getattr(joint, end) == body):
            move(slot("joints", row, f"anchor_{end}x"), slot("joints", row, f"anchor_{end}y"))
    valid, infos = (factors[0] > 0) & (factors[1] > 0), model.shared_rows("shape_infos")
    for row in np.flatnonzero((infos["body"] == body) & (infos["is_centre"] == 0)).tolist():
        info, radius, reach = infos[row], slot("shapes", row, "radius"), slot("shapes", row, "reach")
        rows = np.arange(info["first_vertex"], max(info["first_vertex"] + info["vertex_count"], info["after"] + 1))
        x, y, nx, ny = (slot("vertices", 0, field) + 4 * rows for field in ("x", "y", "nx", "ny"))
        move(x, y)
        x, y, nx, ny = (each[: info["vertex_count"]] for each in (x, y, nx, ny))
        state[radius], state[reach] = growth * state[radius], np.max(np.hypot(state[x], state[y]), axis=0)
        if stretched and len(x) > 1:
            u, v = state[nx] / factors[0], state[ny] / factors[1]
            state[nx], state[ny] = u / np.hypot(u, v), v / np.hypot(u, v)
        thickness = slot("shapes", row, "thickness")
        if stretched and len(x) > 2:
            depths = sum((state[p][:, None] - state[p][None]) * state[n][:, None] for p, n in ((x, nx), (y, ny)))
            state[thickness] = np.min(np.max(depths, axis=1), axis=0) / 2 + state[radius]
        else:
            state[thickness] = growth * state[thickness] if not stretched else state[radius]
        if info["span"]:
            valid = valid & (state[reach] + state[radius] <= 1.001 * MOST_GROWTH * model.initial[[reach, radius]].sum())
    # The frame stays where it is. A world with an impossible size diverges.
    shift = rotated((center[0] - old[0], center[1] - old[1]), state[slot("bodies", body, "angle")])
    for axis, step in zip("xy", shift, strict=True):
        state[slot("bodies", body, axis)] = np.where(valid, state[slot("bodies", body, axis)] + step, np.nan)


def gyration(entity: EntitySpec, frame: Frame) -> Any:
    """As `EntitySpec.gyration`, for the body with this frame."""
    solids, lines = [], []
    for shape in (shape for shape in entity.massive_shapes() if shape.geometry):
        assert shape.geometry
        points, radius = shape.geometry.outline(shape.pose)
        points = tuple((frame.stretch_x * x, frame.stretch_y * y) for x, y in points)
        if shape.geometry.edge or shape.geometry.chain:
            lines += [moments.of_line(*ends) for ends in pairwise(points)]
        else:
            solids.append(moments.of_area(points, radius))
    if not (solids or lines):
        return 1.0
    center = frame.center_x / frame.scale, frame.center_y / frame.scale
    return frame.scale**2 * moments.total(solids or lines).gyration_about(center)


def fit_tolerances(model: Model, state: Any) -> None:
    """As `scale_and_thickness`, for the bodies as they now are."""
    sizes, thicknesses = list[Any]([REFERENCE_SIZE]), list[Any]([FAR])
    owners = model.shared_rows("shape_infos")["body"]
    for index, body in enumerate(model.blueprint.bodies):
        if body.kind is not BodyKind.DYNAMIC:
            continue
        rows, on = np.flatnonzero(owners == index).tolist(), state[model.slot("frames", index, "enabled")] > 0
        if body.shapes:
            reach, radius, thickness = (
                state[np.array([model.slot("shapes", row, field) for row in rows])]
                for field in ("reach", "radius", "thickness")
            )
            sizes.append(np.where(on, 2 * np.max(reach + radius, axis=0), FAR))
            thicknesses.append(np.min(np.where(on & (thickness > 0), thickness, FAR), axis=0))
        else:
            mass, inertia = (state[model.slot("bodies", index, field)] for field in ("mass", "inertia"))
            sizes.append(np.where(on & (inertia < UNCAPPED), bar_length(mass, inertia), FAR))
    state[model.slot("settings", 0, "scale")] = reduce(np.minimum, sizes) / REFERENCE_SIZE
    state[model.slot("settings", 0, "thickness")] = reduce(np.minimum, thicknesses)
