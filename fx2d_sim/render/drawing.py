"""A scene's look, as marks and the slots of the state that place them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.model.model import Model
from fx2d_sim.parameters.geometry import Frame
from fx2d_sim.render import joints
from fx2d_sim.render.bodies import BodyStylist, Shape
from fx2d_sim.render.camera import Camera, Size
from fx2d_sim.render.images import backdrop
from fx2d_sim.render.marks import GRID, NONE, Colour, Marks, Picture
from fx2d_sim.render.overlay import overlay_marks
from fx2d_sim.render.painter import paint
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.spec.entities import EntitySpec, about
from fx2d_sim.spec.parts import BodyKind, JointPart, ShapeKind
from fx2d_sim.spec.values import suggestion

GRID_LINE = (120, 135, 160, 34)


class Drawing:
    """Draws a world from its row: the values of `slots`, then those of any marks that the owner adds."""

    def __init__(
        self,
        model: Model,
        entities: Mapping[str, EntitySpec],
        parts: Sequence[JointPart],
        background: Colour | Path | None,
        *,
        overlay: bool = False,
    ) -> None:
        """With `overlay` a row starts with the solver's whole state, from which forces and efforts are drawn."""
        self.model, self.marks, self.overlay, self._background = model, Marks(), overlay, background
        self.slots: list[int] = list(range(model.slots if overlay else 0))
        self._frames = {name: self._columns("bodies", [i], "x", "y", "cos", "sin") for i, name in enumerate(entities)}
        self._centers = {name: entity.center for name, entity in entities.items()}
        self._placing = {name: {"frame": frame} for name, frame in self._frames.items()}
        for i, (columns, body) in enumerate(zip(self._placing.values(), model.blueprint.bodies, strict=True)):
            columns |= {"gate": self._columns("frames", [i], "enabled")} if body.switched else {}
            columns |= {"shaping": self._columns("frames", [i], *Frame._fields)} if body.reshaped else {}
        self._grid = Marks()
        self._grid.add(GRID, fill=GRID_LINE, least_radius=0.7)

        self._add_marks(list(entities.values()), parts)

    def centres(self, rows: Any, camera: Camera) -> NDArray[np.float64]:
        """The point of each world that is in the middle of its picture."""
        centres = np.full((len(rows), 2), camera.center, float)
        if camera.follow is not None:
            if camera.follow not in self._frames:
                hint = suggestion(camera.follow, self._frames)
                raise ValueError(f"The camera follows {camera.follow!r}, which is no body of the scene; {hint}")
            column, axes = self._frames[camera.follow], 1 + camera.follow_y
            x, y, cos, sin = rows[:, column : column + 4].T
            shaping = self._placing[camera.follow].get("shaping")
            u, v = self._centers[camera.follow] if shaping is None else rows[:, shaping : shaping + 2].T
            centres[:, :axes] += np.stack([x - (cos * u - sin * v), y - (sin * u + cos * v)], 1)[:, :axes]
        return centres

    def draw(self, rows: Any, camera: Camera, size: Size, dt: float = 0.0, out: Picture | None = None) -> Picture:
        """A picture for each row. `dt` is the length of the last step, which turns impulses into forces."""
        images = np.empty((len(rows), size[1], size[0], 3), np.uint8) if out is None else out
        centres, scale, under = self.centres(rows, camera), camera.scale(size), backdrop(self._background, size)
        gridded = camera.follow is not None
        if gridded:
            paint(images, self._grid, rows, centres, scale, under)
        paint(images, self.marks, rows, centres, scale, None if gridded else under)
        for i in range(len(rows) if self.overlay else 0):
            arrows = overlay_marks(SingleWorld(self.model, rows[i]), dt, 0.1 * (size[0] * size[1]) ** 0.5 / scale)
            paint(images[i : i + 1], arrows, rows[i : i + 1], centres[i : i + 1], scale)
        return images

    def _add_marks(self, entities: Sequence[EntitySpec], parts: Sequence[JointPart]) -> None:
        """From the back: static bodies, the ground, the joints' supports, moving bodies with their pins, and bands."""
        frames, placing = [*self._frames.values(), NONE], [*self._placing.values()]
        shapes = [*map(_about_center, entities, placing), []]
        stylist, half_width = BodyStylist(self.marks), cache(lambda body: _half_width(shapes[body]))
        moving = {i for i, entity in enumerate(entities) if entity.kind is not BodyKind.STATIC}
        for is_ground in False, True:
            for i, entity in enumerate(entities):
                layer = [
                    shape for shape in shapes[i] if _is_ground(shape) == is_ground and (is_ground or i not in moving)
                ]
                if layer:
                    stylist.add(entity, i, layer, placing[i], self._heights(i) if is_ground else {})
        placed, in_front_of = [], defaultdict(list)
        for i, part in enumerate(parts):
            columns = joints.JointColumns(frames[part.a], frames[part.b], self._columns("joints", [i], *joints.FIELDS))
            placed.append((self.marks, part, columns, min(half_width(part.a), half_width(part.b))))
            in_front_of[max(moving & {part.a, part.b}, default=None)].append(placed[-1])
            joints.add_supports(*placed[-1])
        for i in sorted(moving):
            stylist.add(entities[i], i, [shape for shape in shapes[i] if not _is_ground(shape)], placing[i], {})
            for joint in in_front_of[i]:
                joints.add_fittings(*joint)
        for marks, part, columns, _ in placed:
            joints.add_band(marks, part, columns)

    def _columns(self, section: str, rows: Iterable[int], *fields: str | None) -> int:
        first = len(self.slots)
        self.slots += [self.model.slot(section, row, field) for row in rows for field in fields]
        return first

    def _heights(self, body: int) -> dict[str, int]:
        for number, shape in enumerate(self.model.blueprint.bodies[body].shapes):
            if shape.kind is ShapeKind.TERRAIN:
                rows = self.model.height_rows(body, number)
                return {"heights": self._columns("heights", rows, None), "height_count": len(rows)}
        return {}


def _about_center(entity: EntitySpec, columns: dict[str, int]) -> list[Shape]:
    """The state places a body's centre of mass."""
    center = (0.0, 0.0) if "shaping" in columns else entity.center
    return [(geometry, about(center, pose), style) for geometry, pose, style in entity.drawn_shapes()]


def _is_ground(shape: Shape) -> bool:
    return bool(shape[0].plane or shape[0].terrain)


def _half_width(shapes: Iterable[Shape]) -> float:
    """Half the thickness of the thickest shape, or a size that no joint's mark reaches if there is none."""
    outlines = (geometry.outline() for geometry, _, _ in shapes)
    return max((radius + np.ptp(points, axis=0).min() / 2 for points, radius in outlines), default=0.0) or inf
