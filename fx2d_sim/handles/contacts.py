"""Contacts and their begin and end events, worked out only when someone asks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.batch.solo import Solo
from fx2d_sim.description.parts import Vector
from fx2d_sim.handles.entity import Entity
from fx2d_sim.kernels.state import Pair

EntityPair = tuple[Entity, Entity]
PAIR_BYTES = Pair.dtype.itemsize


@dataclass(frozen=True, slots=True)
class Contact:
    """Two shapes that touched in the last step. Impulses are on `entity2`, summed over the step."""

    entity1: Entity
    entity2: Entity
    normal: Vector
    """From the first to the second."""
    points: tuple[Vector, ...]
    normal_impulses: tuple[float, ...]
    friction_impulse: float
    """Along the normal turned a quarter anticlockwise."""

    @property
    def normal_impulse(self) -> float:
        return sum(self.normal_impulses)


class ContactTable:
    """The pairs of one build of the tables. It outlives a rebuild, so events carry across edits."""

    def __init__(self, solo: Solo, entities: list[Entity]) -> None:
        self.solo, self.state, self._model, self._entities = solo, solo.state, solo.model, entities
        self._shape_body = np.asarray(solo.model.shape_body, dtype=np.intp)
        self._count_slot = solo.model.slot("settings", 0, "pair_count")
        self._kept = b""
        self._open_views()

    def _open_views(self) -> None:
        self._rows = self._model.rows(self.state, "pairs")
        self._floats, self._bytes = self.state.data, self._rows.view(np.uint8).data

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | dict.fromkeys(("_rows", "_floats", "_bytes"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        self._open_views()

    def owner(self, shape: int) -> Entity:
        return self._entities[self._shape_body[shape]]

    def keep(self) -> None:
        """Copy the pairs before a step overwrites them."""
        self._kept = self._bytes[: int(self._floats[self._count_slot]) * PAIR_BYTES].tobytes()

    def touching(self, kept: bool = False) -> dict[frozenset[Entity], EntityPair]:
        rows = np.frombuffer(self._kept, Pair.dtype) if kept else self._in_use()
        bodies = np.sort(self._bodies_of(rows[rows["touching"] != 0]), axis=1).tolist()
        # The walls of a bounded scene belong to the world's body, which comes after the entities.
        pairs = ((self._entities[a], self._entities[b]) for a, b in sorted(bodies) if b < len(self._entities))
        return {frozenset(pair): pair for pair in pairs}

    def wake_around(self, bodies: list[int]) -> None:
        chosen = np.zeros(len(self._entities) + 1, bool)
        chosen[bodies] = True
        pairs = self._bodies_of(self._in_use())
        chosen[pairs[chosen[pairs].any(axis=1)]] = True
        self.solo.rows("bodies")["rest_time"][chosen] = 0.0

    def _in_use(self) -> NDArray[Any]:
        return self._rows[: int(self._floats[self._count_slot])]

    def _bodies_of(self, rows: NDArray[Any]) -> NDArray[np.intp]:
        return self._shape_body[np.array([rows["shape_a"], rows["shape_b"]], np.intp).T]

    def contacts(self) -> list[Contact]:
        contacts = (
            Contact(
                self.owner(report.shape_a),
                self.owner(report.shape_b),
                report.normal,
                tuple(report.points),
                tuple(report.normal_impulses),
                report.friction_impulse,
            )
            for report in self.solo.contacts()
        )
        return [contact for contact in contacts if contact.entity1.exists() and contact.entity2.exists()]
