"""Questions about where things are and what touches what."""

from dataclasses import dataclass
from math import inf
from typing import Any

from fx2d_sim.scene.contacts import Contact, ContactTable, EntityPair
from fx2d_sim.scene.entity import Entity
from fx2d_sim.scene.member import as_point, as_triple
from fx2d_sim.scene.picking import pick
from fx2d_sim.scene.registry import Registry
from fx2d_sim.spec.geometry import Geometry
from fx2d_sim.spec.parts import ALL_CATEGORIES, Pose, ShapeKind, ShapePart, Vector
from fx2d_sim.spec.planar import ORIGIN
from fx2d_sim.spec.values import Amount, Bits, Cap, Checker, Direction, SceneError

POINT = ShapePart(((0.0, 0.0),))

_direction, _reach, _mask, _amount = Checker(Direction), Checker(Cap), Checker(Bits), Checker(Amount)


@dataclass(frozen=True, slots=True)
class RayHit:
    """Where a ray first meets a shape."""

    entity: Entity
    """The body that the shape belongs to."""
    point: Vector
    """In the world."""
    normal: Vector
    """The surface's outward unit normal there."""
    distance: float
    """In metres from the ray's origin."""


class Queries(Registry):
    """The geometric and contact queries of a `Scene`."""

    def raycast(
        self, origin: Vector, direction: Vector, max_distance: float = inf, mask: int = ALL_CATEGORIES
    ) -> RayHit | None:
        """The nearest hit along a ray, or None, among shapes whose category is in `mask`.

        `direction` need not be a unit vector, `max_distance` is in metres, and sensors are passed through.
        """
        (x, y), (dx, dy) = as_point(origin, "origin"), _direction(direction, "direction")
        reach, simulation = _reach(max_distance, "max_distance"), self._running()
        hit = simulation.world.cast_ray((x, y), (dx, dy), reach, _mask(mask, "mask"))
        if hit is None:
            return None
        shape, distance, normal = hit
        return RayHit(simulation.table.owner(shape), (x + distance * dx, y + distance * dy), normal, distance)

    def entities_at_point(self, point: Vector) -> list[Entity]:
        """The bodies whose collision shapes cover a point of the world, sensors included, in the order added."""
        x, y = as_point(point, "point")
        return self._overlapping([POINT], (x, y, 0.0))

    def entity_at_point(self, point: Vector, reach: float = 0.0) -> Entity | None:
        """The body that a drag from a point should grab, by its visual or its collision shapes. None if none is there.

        Among the bodies within `reach` metres, those that the mouse can hold come first, then the nearest, and then
        the one that is drawn on top.
        """
        (x, y), reach = as_point(point, "point"), _amount(reach, "reach")
        covering = self.entities_at_point((x, y))
        near = self._overlapping([ShapePart(POINT.vertices, reach)], (x, y, 0.0)) if reach else covering
        return pick(self._simulation.entities, set(covering), set(near), (x, y), reach)

    def overlap(self, pose: Pose = ORIGIN, **geometry: Any) -> list[Entity]:
        """The entities that a shape at `pose` would overlap, as in `overlap((1, 2, 0), circle=0.5)`."""
        pieces = Geometry.of(geometry).pieces()
        if pieces[0].kind is not ShapeKind.HULL:
            raise SceneError("a plane or terrain cannot be a query; use a rectangle or a chain")
        return self._overlapping(pieces, as_triple(pose, "pose"))

    def contacts(self, entity: Entity | str | None = None) -> list[Contact]:
        """The shapes that touched in the last step: all of them, or those of one entity."""
        latest, member = self._simulation.latest, None if entity is None else self._member(entity)
        return latest.contacts(member) if latest else []

    def begin_contact_events(self) -> list[EntityPair]:
        """The pairs that touched in the last step and not in the one before, sensors included."""
        earlier, latest = self._last_two_steps()
        return latest.changes(earlier, kept=False) if latest else []

    def end_contact_events(self) -> list[EntityPair]:
        """The pairs that touched in the step before last and no longer do. One of them may have been deleted."""
        earlier, latest = self._last_two_steps()
        return earlier.changes(latest, kept=True) if earlier else []

    def _last_two_steps(self) -> tuple[ContactTable | None, ContactTable | None]:
        self._simulation.check_owned("Listing contact events")
        return self._simulation.earlier, self._simulation.latest

    def _overlapping(self, pieces: list[ShapePart], pose: Pose) -> list[Entity]:
        simulation = self._running()
        shapes = sorted(shape for piece in pieces for shape in simulation.world.overlapping(piece, pose))
        return list(dict.fromkeys(map(simulation.table.owner, shapes)))
