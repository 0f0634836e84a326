"""A task's drawing: its scene, its markers, and the rays that its observation casts."""

from typing import Any

import numpy as np

from fx2d_gym.episode.episode import Episode
from fx2d_gym.task.access import Access
from fx2d_gym.task.named import Value
from fx2d_gym.task.task import Marker
from fx2d_gym.task.world import World
from fx2d_sim.render.drawing import Drawing
from fx2d_sim.render.marks import HULL, LINE, shaded
from fx2d_sim.spec.geometry import Geometry
from fx2d_sim.trace.tape import Tape

RAY, RAY_HIT = (220, 38, 38, 70), (220, 38, 38, 230)
AGENT_MARKER = 14
"""In strokes: the least radius, which is 1.3 pixels of a picture 64 across."""


class _RayLogger(World):
    """Notes each ray as its start, its end and whether it hit."""

    _rays: list[Value]

    def _cast(self, origin: Value, direction: Value, reach: Value, mask: int) -> Value:
        distance, start = super()._cast(origin, direction, reach, mask), self.pair(origin)
        self._rays.append([*start, *(start + distance * self.pair(direction)), distance < reach])
        return distance


class TaskRenderer:
    def __init__(self, episode: Episode, *, overlay: bool = False, for_agent: bool = False) -> None:
        """An agent that sees pictures has no rays, and needs goals that cover a pixel or two."""
        self._episode, self._shows_rays = episode, not for_agent
        model, spec = episode.task_model.model, episode.task_model.lowered.spec
        self.drawing = Drawing(model, spec.entities, model.blueprint.joints, spec.scene.background, overlay=overlay)
        marks, column = self.drawing.marks, len(self.drawing.slots)
        for item, numbers in self._additions(episode.new_tape()):
            if item is None:
                marks.add(LINE, anchor=column, end_anchor=column + 2, fill=RAY, least_radius=0.7)
                marks.add(HULL, anchor=column + 2, gate=column + 4, fill=RAY_HIT, least_radius=2.5)
            else:
                corners: Any = Geometry(rectangle=item.size).outline()[0] if item.size else item.polygon
                points, radius = (corners, 0.0) if corners else ([(0.0, 0.0)], item.radius)
                style = {"fill": shaded(item.color, 1, round(0.6 * item.color[3])), "border_width": 2}
                style["least_radius"] = AGENT_MARKER if for_agent and not corners else 0
                marks.add(HULL, points, frame=column, radius=radius, border=shaded(item.color, 0.75, 255), **style)
            column += len(numbers)

    def row(self, tape: Tape) -> Value:
        """The numbers that place the drawing's marks, for the world as it is at this point of the program."""
        added = [number for _, numbers in self._additions(tape) for number in numbers]
        return tape.lift([*tape.load(self.drawing.slots), *added])

    def _additions(self, tape: Tape) -> list[tuple[Marker | None, list[Any]]]:
        episode = self._episode
        world = _RayLogger(episode.task_model, episode.slots, tape, "observe", Access.READ)
        world._rays = []
        if self._shows_rays:
            world.call(episode.task.observe)
        rays: list[tuple[Marker | None, list[Any]]] = [(None, ray) for ray in world._rays]
        markers = world.call(episode.task.markers)
        return rays + [(each, [*world.pair(each.position), np.cos(each.angle), np.sin(each.angle)]) for each in markers]
