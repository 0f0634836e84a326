"""The pickled form of a scene and its handles, which holds none of the solver's tables.

A spec is stored as its keys, a handle as its attributes less those in `DERIVED`, and the running state by field names.
Loading builds the tables from the specs, and then writes the state into them. The names of the classes and of their
attributes are part of the format, so renaming one needs a migration.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fx2d_sim.kernels.data.state import Pair
from fx2d_sim.kernels.data.world import World
from fx2d_sim.model.model import Model
from fx2d_sim.model.naming import GROUPS, columns_of, fill, named_columns
from fx2d_sim.pickling import Form, Migration, picklable, unpickle
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.scene import imu  # noqa: F401  The one handle that a Scene does not import.
from fx2d_sim.scene.connection import Connection
from fx2d_sim.scene.contacts import Contact, ContactTable
from fx2d_sim.scene.entity import Entity
from fx2d_sim.scene.joint import Joint
from fx2d_sim.scene.member import UNBUILT, Handle, Member
from fx2d_sim.scene.motor import Motor
from fx2d_sim.scene.mouse import MouseJoint
from fx2d_sim.scene.queries import RayHit
from fx2d_sim.scene.scene import Scene
from fx2d_sim.scene.simulation import Simulation
from fx2d_sim.spec.joints import OwnConstraint
from fx2d_sim.spec.parts import BodyKind
from fx2d_sim.spec.values import Spec

MIGRATIONS: list[Migration] = []
"""Each is given {"owner": the blank object, "attributes": what was stored for it}."""
SHAPE_FIELDS = ("body", "source", "sensor", "is_centre")
"""What it takes to read stored pairs."""
DERIVED: dict[type, dict[str, Any]] = {
    Member: {"_slot": UNBUILT},
    Entity: {"_part": None, "_origin": None, "_tuner": None},
    Connection: {"_part": None, "_own_tuner": None},
    Motor: {"_row": UNBUILT, "_driving": None, "_tuner": None},
    Simulation: {"world": None, "floats": None, "_dt": None},
}
"""The attributes that belong to one build of the tables, and what they are without one."""


class StoredModel(Model):
    """Lays out a stored state, so that it can be read and inherited from. No kernel can run on it."""

    def __init__(self, form: Form) -> None:
        counts = {group: len(next(iter(columns.values()))) for group, columns in form["state"].items()}
        self.shape_body, self.first_shape = form["shapes"]["body"].tolist(), [0] * counts["bodies"]
        self.drivetrain_rows = form["drivetrains"]
        self._lengths = {section: counts.get(group, 0) for section, group in GROUPS.items()}
        self._starts, self.slots, self.scratch_slots, self.list_slots = {"shape_infos": 0}, 0, 0, 0
        for section, rows in self._lengths.items():
            self._starts[section], self.slots = self.slots, self.slots + rows * World.sections[section].row_slots
        self._lengths["shape_infos"] = len(self.shape_body)
        self.tables = np.zeros(len(self.shape_body) * World.sections["shape_infos"].row_slots, np.int32)
        for name in SHAPE_FIELDS:
            self.shared_rows("shape_infos")[name] = form["shapes"][name]
        self.stored = form["state"]


def _derived(owner: Any) -> dict[str, Any]:
    return {name: value for cls, names in DERIVED.items() if isinstance(owner, cls) for name, value in names.items()}


def stored_form(owner: Any, attributes: Form) -> Form:
    left_out = {*_derived(owner), *(["_artist"] if isinstance(owner, Scene) else [])}
    form = {name: value for name, value in attributes.items() if name not in left_out}
    if isinstance(owner, Entity) and "_part" in attributes:
        form["_kinematic"] = attributes["_part"].kind is BodyKind.KINEMATIC  # a velocity alone can make it so
    return form


def _table_form(table: ContactTable) -> Form:
    model = table.world.model
    return {
        "entities": table._entities,
        "state": named_columns(model, table.world.state),
        "earlier_pairs": columns_of(np.frombuffer(table._kept, Pair.dtype)),
        "shapes": {name: model.shared_rows("shape_infos")[name] for name in SHAPE_FIELDS},
        "drivetrains": model.drivetrain_rows,
    }


def _restore_table(table: ContactTable, form: Form) -> None:
    model = StoredModel(form)
    world = SingleWorld(model, np.zeros(model.slots, np.float32))
    for group, columns in named_columns(model, world.state).items():
        fill(columns, form["state"].get(group, {}))
    ContactTable.__init__(table, world, form["entities"])
    kept = np.zeros(len(form["earlier_pairs"]["touching"]), Pair.dtype)
    fill(columns_of(kept), form["earlier_pairs"])
    table._kept = kept.tobytes()


def sets_its_own_state(handle: Handle) -> bool:
    return getattr(type(handle), "__setstate__", None) is not getattr(Handle, "__setstate__", None)


def _set_attributes(owner: Any, state: Any) -> None:
    """As pickle would, for a subclass with `__slots__` or its own `__setstate__` too."""
    if sets_its_own_state(owner):
        owner.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    vars(owner).update(attributes)
    for name, value in slots.items():
        setattr(owner, name, value)


def restore(owner: Any, state: Any) -> None:
    if isinstance(owner, ContactTable):
        _restore_table(owner, state)
        return
    if isinstance(owner, Simulation):
        vars(owner).update(state, _loading=True)
    else:
        _set_attributes(owner, state)
    derive(owner)


def derive(owner: Any) -> None:
    """Work out what was not stored. Objects refer to each other, so the last to be filled resumes the simulation."""
    attributes = vars(owner)
    attributes.update(_derived(owner))
    if isinstance(owner, Entity):
        owner._take_part()
        if attributes.pop("_kinematic", False):
            owner._part = replace(owner._part, kind=BodyKind.KINEMATIC)
        owner._settle()
    elif isinstance(owner, MouseJoint) and owner._reserved:  # those rows were an environment's
        owner._reserved, owner._spring = {}, None
    member = vars(owner._joint) if isinstance(owner, Motor) else attributes
    simulation = owner if isinstance(owner, Simulation) else member.get("_simulation")
    if hasattr(simulation, "_loading") and all(map(vars, _handles(simulation))):
        _resume(simulation)


def _handles(simulation: Any) -> Iterator[Handle]:
    for member in (*simulation.entities, *simulation.connections, *simulation.couplings):
        yield from vars(member).get("_motors", [member])


def _resume(simulation: Any) -> None:
    del simulation._loading
    if not simulation._built:
        return
    stored = simulation.world = simulation.table.world
    simulation.floats = stored.state.data
    if simulation.outdated:  # The next rebuild inherits from the stored state, as it would have from the running one.
        for member in (*simulation.entities, *simulation.connections):
            if member._index != UNBUILT:
                member._slot = stored.model.slot("bodies" if isinstance(member, Entity) else "joints", member._index)
            if isinstance(member, Joint):
                member._sync_motors()
        for coupling in simulation.couplings:
            if coupling._index != UNBUILT:
                coupling._bind(coupling._index)
        return
    for connection in simulation.connections:  # It is built as it was, and then finds from the state that it broke.
        connection._broken &= not connection._built_active
    deferred = {entity: entity._deferred.copy() for entity in simulation.entities}
    unchanged = {name: getattr(simulation, name) for name in ("pending", "_sprung")}
    simulation._rebuild(stored.model.drivetrain_rows)
    vars(simulation).update(unchanged)
    for entity, waiting in deferred.items():
        entity._deferred = waiting
    _write_state(simulation.world, stored.model)


def _write_state(world: SingleWorld, stored: StoredModel) -> None:
    """Shapes that another release divided otherwise keep what the rebuild gave them."""
    groups = named_columns(world.model, world.state)
    pair_count = groups["settings"]["pair_count"].copy()
    same_shapes = stored.shape_body == world.model.shape_body
    for group, columns in groups.items():
        if same_shapes or group not in ("shapes", "vertices", "heights", "pairs"):
            fill(columns, stored.stored.get(group, {}))
    groups["settings"]["pair_count"][:] = pair_count


@dataclass
class Filler:
    """Gives a blank object its stored attributes, in place of `__setstate__`, which a subclass may have taken."""

    version: int

    def __call__(self, owner: Any, attributes: Any) -> None:
        form = {"owner": owner, "attributes": attributes}
        for migrate in MIGRATIONS[self.version - 1 :]:
            migrate(form)
        restore(owner, form["attributes"])


_FILLER = Filler(len(MIGRATIONS) + 1)
_KINDS: dict[type, str] = {}


def _reduce(self: Any, protocol: int) -> tuple[Any, ...]:
    state = _table_form(self) if isinstance(self, ContactTable) else self.__getstate__()
    if isinstance(state, dict):
        state = stored_form(self, state)
    elif isinstance(state, tuple) and hasattr(self, "__slots__"):
        state = stored_form(self, state[0]), state[1]
    ours = next(cls for cls in type(self).__mro__ if cls in _KINDS)
    subclass = [] if ours is type(self) else [type(self)]
    return unpickle, (_KINDS[ours], _FILLER.version, None, *subclass), state, None, None, _FILLER


def _copy(self: Any, memo: dict[int, Any] | None = None) -> Any:
    """A copy keeps the tables, which is quicker than building them."""
    twin, state = object.__new__(type(self)), self.__getstate__()
    if memo is not None:
        memo[id(self)] = twin
        state = deepcopy(state, memo)
    _set_attributes(twin, state)
    return twin


def _spec_form(spec: Spec) -> Form:
    return {"keys": vars(spec), "given": sorted(spec.model_fields_set)}


def spec_from(cls: type[Spec], form: Form) -> Spec:
    return cls.model_construct(set(form["given"]), **form["keys"])


def _family(cls: Any) -> Iterator[type]:
    yield cls
    for subclass in cls.__subclasses__():
        yield from _family(subclass) if subclass.__module__.startswith("fx2d_sim.") else ()


def _register() -> None:
    linked = {*_family(Handle), Simulation, ContactTable}
    for cls in (*linked, *_family(Spec), OwnConstraint, Contact, RayHit, Filler):
        picklable(kind := f"fx2d_sim.Scene.{cls.__name__}", MIGRATIONS if cls in linked else ())(cls)
        if cls in linked:
            _KINDS[cls] = kind
            setattr(cls, "__reduce_ex__", _reduce)  # noqa: B010
    for cls, methods in (
        (Handle, {"__copy__": _copy, "__deepcopy__": _copy}),
        (Spec, {"_to_form": _spec_form, "_from_form": classmethod(spec_from)}),
    ):
        for name, method in methods.items():
            setattr(cls, name, method)


_register()
