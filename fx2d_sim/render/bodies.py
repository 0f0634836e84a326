"""The marks of one body."""

from pathlib import Path
from typing import Any

from fx2d_sim.render.images import read_texture
from fx2d_sim.render.marks import GROUND, HULL, NONE, Colour, Marks, shaded
from fx2d_sim.spec.entities import EntitySpec, Visual
from fx2d_sim.spec.geometry import Geometry
from fx2d_sim.spec.parts import BodyKind, Pose
from fx2d_sim.spec.planar import rotated

MOVING = (52, 120, 198, 255), (230, 126, 34, 255), (38, 166, 154, 255), (149, 108, 196, 255), (226, 178, 52, 255)
FIXED, SENSOR = (213, 219, 227, 255), (46, 160, 67, 50)
BORDER_WIDTH = 1.5

Shape = tuple[Geometry, Pose, Visual]


class BodyStylist:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._textures: dict[Path, int] = {}

    def add(
        self, entity: EntitySpec, number: int, shapes: list[Shape], columns: dict[str, int], heights: dict[str, int]
    ) -> None:
        """`heights` are the fields that say where the heights of the body's terrain are, if it has one."""
        moves = entity.kind is not BodyKind.STATIC
        plain = SENSOR if entity.physics.sensor else MOVING[number % len(MOVING)] if moves else FIXED
        for geometry, pose, visual in shapes:
            style = self._style(visual, plain) | columns
            points, radius = geometry.outline(pose)
            if geometry.plane:
                x, y = rotated(geometry.plane, pose[2])
                self._marks.add(GROUND, [points[0], (y, -x)], **style, heights=0, height_count=0)
            elif geometry.terrain and heights:
                self._marks.add(GROUND, [(points[0][0], 0.0), (geometry.terrain.spacing, 0.0)], **style, **heights)
            elif geometry.edge or geometry.chain or geometry.terrain:
                ink = style["fill"] if visual.texture and not visual.border_color else style["border"]
                self._marks.add_path(points, **columns, fill=ink, least_radius=max(style["border_width"] / 2, 1.5))
            else:
                self._marks.add(HULL, points, radius=radius, **style)
            if geometry.circle and moves and len(shapes) == 1 and style["texture"] == NONE:
                (x, y), (dx, dy) = points[0], rotated((radius, 0.0), pose[2])
                spoke = [(x + share * dx, y + share * dy) for share in (0.35, 0.8)]
                self._marks.add(HULL, spoke, **columns, fill=style["border"], radius=0.06 * radius, most_radius=1.5)

    def _style(self, visual: Visual, plain: Colour) -> dict[str, Any]:
        fill = visual.texture if isinstance(visual.texture, tuple) else plain
        texture = self._texture(visual.texture) if isinstance(visual.texture, Path) else NONE
        usual_width = BORDER_WIDTH if texture == NONE or visual.border_color else 0.0
        return {
            "fill": fill,
            "texture": texture,
            "border": visual.border_color or shaded(fill, 0.58, min(2 * fill[3], 255)),
            "border_width": usual_width if visual.border_thickness is None else visual.border_thickness,
        }

    def _texture(self, path: Path) -> int:
        if path not in self._textures:
            texture = read_texture(path)
            self._textures[path] = NONE if texture is None else len(self._marks.textures)
            self._marks.textures += [] if texture is None else [texture]
        return self._textures[path]
