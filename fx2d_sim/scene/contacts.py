"""Contacts and their begin and end events, worked out only when someone asks."""

from collections import deque
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.kernels.data.state import Pair
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.scene.entity import Entity
from fx2d_sim.spec.parts import Vector

EntityPair = tuple[Entity, Entity]
PAIR_SLOTS = Pair.dtype.itemsize // 4


@dataclass(frozen=True, slots=True)
class Contact:
    """Two shapes that touched in the last step. Impulses are on `entity2`, summed over the step."""

    entity1: Entity
    """The body that the normal points away from."""
    entity2: Entity
    """The body that the impulses act on."""
    normal: Vector
    """A unit vector from the first body to the second; zero for a sensor."""
    points: tuple[Vector, ...]
    """Up to two points of the world; none for a sensor."""
    normal_impulses: tuple[float, ...]
    """In N s, one for each point."""
    friction_impulse: float
    """In N s, along the normal turned a quarter anticlockwise."""

    @property
    def normal_impulse(self) -> float:
        """The sum of `normal_impulses`. Divided by the step's length, it is the mean force."""
        return sum(self.normal_impulses)


def _make_contacts(count: int, *columns: Iterable[Any]) -> list[Contact]:
    """Filled a field at a time, which is several times quicker than a frozen class's constructor."""
    contacts: list[Contact] = list(map(object.__new__, repeat(Contact, count)))
    for field, column in zip(fields(Contact), columns, strict=True):
        deque(map(getattr(Contact, field.name).__set__, contacts, column), maxlen=0)
    return contacts


class ContactTable:
    """The pairs of one build of the tables. It outlives a rebuild, so events carry across edits."""

    def __init__(self, world: SingleWorld, entities: list[Entity]) -> None:
        self.world, self.state, self._model, self._entities = (
            world,
            world.state,
            world.model,
            entities,
        )
        self._shape_body = world.model.shared_rows("shape_infos")["body"].astype(np.intp)
        self._count_slot = world.model.slot("settings", 0, "pair_count")
        self._first = world.model.slot("pairs", 0)
        self._kept = b""
        self._floats, self._pairs, self._count = self.state.data, memoryview(b""), 0.0
        """`_pairs` views the first `_count` rows of pairs."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "ContactTable":
        twin = memo[id(self)] = object.__new__(ContactTable)
        vars(twin).update(deepcopy(vars(self) | {"_floats": None, "_pairs": None, "_count": -1.0}, memo))
        twin._floats = twin.state.data
        return twin

    def owner(self, shape: int) -> Entity:
        return self._entities[self._shape_body[shape]]

    def keep(self) -> None:
        """Copy the pairs before a step overwrites them."""
        if (count := self._floats[self._count_slot]) != self._count:
            self._pairs, self._count = self._floats[self._first : self._first + int(count) * PAIR_SLOTS], count
        self._kept = self._pairs.tobytes()

    def changes(self, other: "ContactTable | None", kept: bool) -> list[EntityPair]:
        """The pairs that touch here and not in `other`. This table's kept pairs are read, or else the other's."""
        keys = self._touching(kept, self) - (other._touching(not kept, self) if other else set())
        pairs = (divmod(key, len(self._entities)) for key in sorted(keys))
        return [(self._entities[a], self._entities[b]) for a, b in pairs]

    def _touching(self, kept: bool, numbering: "ContactTable") -> set[int]:
        """A key for each pair of bodies, made of their rows in `numbering`. It is negative if one has none."""
        rows = np.frombuffer(self._kept, Pair.dtype) if kept else self._in_use()
        a, b = self._bodies_of(rows)
        # The walls of a bounded scene belong to the world's body, which comes after the entities.
        wanted = (rows["touching"] != 0) & (np.maximum(a, b) < len(self._entities))
        a, b = a[wanted], b[wanted]
        if numbering is not self:
            renumbered = np.fromiter(map(numbering._row_of.get, self._entities, repeat(-1)), np.intp)
            a, b = renumbered[a], renumbered[b]
        return set((np.minimum(a, b) * len(numbering._entities) + np.maximum(a, b)).tolist())

    @cached_property
    def _row_of(self) -> dict[Entity, int]:
        return {entity: row for row, entity in enumerate(self._entities)}

    def wake_around(self, bodies: list[int]) -> None:
        chosen = np.zeros(len(self._entities) + 1, bool)
        chosen[bodies] = True
        a, b = self._bodies_of(self._in_use())
        near = chosen[a] | chosen[b]
        chosen[a[near]] = chosen[b[near]] = True
        self.world.rows("bodies")["rest_time"][chosen] = 0.0

    def _in_use(self) -> NDArray[Any]:
        return self._model.pairs_in_use(self.state)

    def _bodies_of(self, rows: NDArray[Any]) -> NDArray[np.intp]:
        return self._shape_body[np.array([rows["shape_a"], rows["shape_b"]], np.intp)]

    def contacts(self, entity: Entity | None) -> list[Contact]:
        body = None if entity is None else self._row_of.get(entity, -1)
        *shapes, normals, points, normal_impulses, friction_impulses = self.world.contact_columns(body)
        a, b = self._shape_body[np.array(shapes, np.intp)].tolist()
        entity_at = self._entities.__getitem__
        contacts = _make_contacts(
            len(a), map(entity_at, a), map(entity_at, b), normals, points, normal_impulses, friction_impulses
        )
        return [contact for contact in contacts if not (contact.entity1._deleted or contact.entity2._deleted)]
