"""Keeps one running world in step with its handles, rebuilding the tables as late as it can."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from operator import attrgetter
from typing import Any

from fx2d_sim.model.model import Model
from fx2d_sim.runtime.single_world import SingleWorld, default_substeps
from fx2d_sim.scene.connection import Connection
from fx2d_sim.scene.contacts import ContactTable
from fx2d_sim.scene.coupling import Axes, Coupling
from fx2d_sim.scene.entity import Entity
from fx2d_sim.scene.joint import Joint
from fx2d_sim.scene.member import UNBUILT, HandleError, as_number
from fx2d_sim.scene.tuning import BodyTuner
from fx2d_sim.spec.parts import Blueprint, BodyKind, BodyPart, DrivetrainPart, JointPart
from fx2d_sim.spec.scene import MAX_SUBSTEPS, SceneSettings
from fx2d_sim.spec.suspension import sprung_masses
from fx2d_sim.spec.values import SceneError

SHORTEST_STEP = 1e-9

_layout = attrgetter("active", "anchor_a", "anchor_b", "direction", "reference_angle")


class Simulation:
    """Until a rebuild, members keep reading and writing their rows of the old tables, which the new ones inherit."""

    world: SingleWorld
    floats: Any
    """The state as a memoryview, whose items are the quickest to reach from Python."""
    table: ContactTable

    def __init__(self, settings: SceneSettings) -> None:
        self.settings = settings
        self.entities: dict[Entity, dict[Connection[Any], None]] = {}
        """Each with its connections."""
        self.no_collision: dict[Entity, set[Entity]] = {}
        self.connections: dict[Connection[Any], None] = {}
        self.couplings: dict[Coupling, None] = {}
        """Their rows follow the connections'."""
        self.mouse_spring: Connection[Any] | None = None
        self.borrowed = False
        """An environment owns the state and steps it."""
        self.outdated = self.pending = True
        """The tables need rebuilding; they need that or measuring."""
        self.time = 0.0
        self.motions: dict[Entity, tuple[Any, Any, float] | None] = {}
        """For each body with an `Imu`: its motion before and after the last step, and that step's length."""
        self.latest: ContactTable | None = None
        self.earlier: ContactTable | None = None
        """The tables on which the last step ran, and the step before it."""
        self._sprung: dict[int, float] = {}
        """The mass that each wheel joint carries, by its row."""
        self._built = False
        self._dt: float | None = None
        self._to_wake: list[Entity | None] = []
        self._wake_around: set[int] = set()
        self._wake_all = False

    def __deepcopy__(self, memo: dict[int, Any]) -> "Simulation":
        twin = memo[id(self)] = object.__new__(Simulation)
        vars(twin).update(deepcopy(vars(self) | {"floats": None, "_dt": None}, memo))
        twin.floats = twin.world.state.data if twin._built else None
        return twin

    def check_owned(self, action: str) -> None:
        if self.borrowed:
            raise HandleError(
                f"{action} is not possible in an environment's scene. Edit its scene file, "
                "or work on a copy: Scene.from_spec(env.unwrapped.scene.describe())"
            )

    def step(self, dt: float) -> None:
        if type(dt) is not float or dt != self._dt:
            dt = self._choose_step(dt)
        if self.pending:
            self.apply_edits()
        if latest := self.latest:
            latest.keep()
        world = self.world
        before = {entity: entity._motion() for entity in self.motions} if self.motions else None
        world.step(dt, self._substeps)
        if world.state is not self.table.state:
            self._bind(world)
        if before:
            self.motions = {entity: (motion, entity._motion(), dt) for entity, motion in before.items()}
        self.earlier, self.latest = latest, self.table
        self.time += dt

    def _choose_step(self, dt: float) -> float:
        self.check_owned("Stepping")
        dt = as_number(dt, "dt")
        if dt < SHORTEST_STEP:
            raise SceneError(f"should be at least {SHORTEST_STEP:g} seconds; got {dt:g}", "dt")
        substeps = self.settings.substeps or default_substeps(dt)
        if substeps > MAX_SUBSTEPS:
            raise SceneError(f"{dt:g} seconds need more than {MAX_SUBSTEPS:,} substeps; take shorter steps", "dt")
        self._dt, self._substeps = dt, substeps
        return dt

    def configure(self, settings: SceneSettings) -> None:
        old, self.settings, self._dt = self.settings, settings, None
        built_in = "size", "sleeping", "fluid", "integrator", "soft_law", "centripetal_lag"
        if any(getattr(old, key) != getattr(settings, key) for key in built_in):
            self.invalidate()
        if old.gravity != settings.gravity and self._built:
            row = self.world.rows("settings")
            row["gravity_x"], row["gravity_y"] = settings.gravity
        if (old.size, old.gravity) != (settings.size, settings.gravity):
            self._wake_all = self.pending = True

    def invalidate(self, *disturbed: Entity | None) -> None:
        self.outdated = self.pending = True
        self._to_wake += disturbed

    def add_entity(self, entity: Entity) -> None:
        self.entities[entity] = {}
        entity._enter(self)
        self._disturb_neighbours(entity)
        self.invalidate()

    def delete_entity(self, entity: Entity) -> None:
        self._disturb_neighbours(entity)
        del self.entities[entity]
        self.motions.pop(entity, None)
        for other in self.no_collision.pop(entity, ()):
            self.no_collision[other].discard(entity)
        entity._leave()
        self.invalidate()

    def add_connection(self, connection: Connection[Any]) -> None:
        self.connections[connection] = connection._part = None
        connection._enter(self)
        self.rewire(connection, ())

    def delete_connection(self, connection: Connection[Any]) -> None:
        del self.connections[connection]
        connection._leave()
        self.rewire(connection, connection._ends)

    def axes(self) -> Axes:
        """The named joints' free axes, by name."""
        joints = (joint for joint in self.connections if isinstance(joint, Joint) and joint._registry)
        return {name: (joint, axis) for joint in joints for axis, name in joint._spec.axis_names(joint.name).items()}

    def add_coupling(self, coupling: Coupling) -> None:
        self.couplings[coupling] = None
        coupling._enter(self)
        coupling._adopt(coupling.spec)

    def delete_coupling(self, coupling: Coupling) -> None:
        del self.couplings[coupling]
        self.invalidate(*coupling._bodies())
        coupling._leave()

    def rewire(self, connection: Connection[Any], old_ends: Iterable[Entity | None]) -> None:
        for entity in filter(None, old_ends):
            del self.entities[entity][connection]
        for entity in filter(None, connection._ends if connection in self.connections else ()):
            self.entities[entity][connection] = None
        self.invalidate(*old_ends, *connection._ends)

    def wake_ends(self, ends: Iterable[Entity | None]) -> None:
        for entity in ends:
            if entity and entity._simulation is self and entity._part.kind is BodyKind.DYNAMIC:
                entity.wake()

    def _disturb_neighbours(self, entity: Entity) -> None:
        """What rests on a body must not sleep through its moving or vanishing."""
        if entity._part.kind is not BodyKind.DYNAMIC:
            self._wake_all = True
        elif entity._index != UNBUILT:
            self._wake_around.add(entity._index)

    def moved(self, entity: Entity | None = None) -> None:
        """A velocity was written, or the pose of `entity`."""
        if self.borrowed:
            self.world.measure()
            return
        if entity:
            self._disturb_neighbours(entity)
        self.pending = True

    def tune_body(self, entity: Entity, keys: dict[str, Any]) -> bool:
        """Make an edit in place, and say so, if it changes only the body's own numbers."""
        if self.outdated or self.borrowed:
            return False
        if not (tuner := entity._tuner):
            springs = bool(self._sprung) or any(each._spec.sized_by_mass for each in self.entities[entity])
            tuner = entity._tuner = BodyTuner(self.world.model, entity._index, entity.spec, entity._part, springs)
        if not (checked := tuner.tune(self.floats, keys)):
            return False
        entity._tuned.update(checked)
        if not tuner.dynamic:
            self.world.wake()
        return True

    def body_changed(self, entity: Entity, before: BodyPart) -> None:
        after = entity._part
        if self.mouse_spring in self.entities[entity] and not entity.is_dynamic:
            self.delete_connection(self.mouse_spring)
        self._disturb_neighbours(entity)
        tunable = {key: getattr(after, key) for key in ("inertia", "gravity_scale", "damping")}
        # Without shapes, a part does not show whether its body was disabled, which idles the joints.
        if self.outdated or replace(before, **tunable) != after or not after.shapes or self.world.model.blueprint.drags:
            for connection in self.entities[entity]:
                connection._part = None
            self.invalidate(entity, *(end for connection in self.entities[entity] for end in connection._ends))
        else:
            self.world.model.write_body(self.world.state, entity._index, after)
            entity._write_deferred()

    def connection_changed(self, connection: Connection[Any]) -> None:
        if (
            self.outdated
            or (part := connection._lowered()).collide != connection._collides
            or self._shifts_load(connection._index, part)
            or not self.world.model.has_room_for(connection._index, part)
        ):
            self.invalidate(*connection._ends)
            return
        self.world.model.write_joint(
            self.world.state, connection._index, part.carrying(self._sprung.get(connection._index))
        )
        connection._bind(connection._index, part)
        self.wake_ends(connection._ends)
        self.pending = True

    def _shifts_load(self, index: int, part: JointPart) -> bool:
        """Whether an edit of a joint may change the mass that some wheel carries."""
        if not (self._sprung or part.suspension):
            return False
        built = self.world.model.blueprint.joints[index]
        return _layout(built) != _layout(part) or bool(built.suspension) != bool(part.suspension)

    def restart(self) -> None:
        for entity in self.entities:
            entity._index = entity._slot = UNBUILT
            entity._deferred.clear()
        self.invalidate()
        self._wake_around.clear()
        for connection in self.connections:
            connection._index = connection._slot = UNBUILT
            connection._rewind()
        for coupling in self.couplings:
            coupling._rewind()
        self.time, self.latest, self.earlier = 0.0, None, None
        self.motions = dict.fromkeys(self.motions)

    def apply_edits(self) -> None:
        if self._built and self.settings.sleeping:
            if self._wake_all:
                self.world.wake()
            elif self._wake_around:
                self.table.wake_around(list(self._wake_around))
        if self.outdated:
            self._rebuild()
        self.wake_ends(self._to_wake)
        self._to_wake, self._wake_around, self._wake_all = [], set(), False
        self.world.measure()
        self.pending = False

    def _rebuild(self, drivetrains: Iterable[int] = ()) -> None:
        """Changes nothing if the model refuses the scene. The axes in `drivetrains` get one even if it is ideal."""
        body_map = {new: entity._index for new, entity in enumerate(self.entities) if entity._index != UNBUILT}
        places: dict[Any, int] = {each: row for row, each in enumerate([*self.connections, *self.couplings])}
        joint_map = {row: each._index for each, row in places.items() if each._index != UNBUILT}
        rows = {entity: row for row, entity in enumerate(self.entities)}
        for entity in rows:
            if entity._tuner:
                entity._settle()
                entity._tuner = None
        bodies = tuple(entity._part for entity in rows)
        parts = [connection._lowered(rows.__getitem__) for connection in self.connections]
        sprung = sprung_masses(bodies, parts, {row for row, each in enumerate(self.connections) if each._broken})
        for row, mass in sprung.items():
            parts[row] = parts[row].carrying(mass)
        parts += [coupling._lowered(places.__getitem__) for coupling in self.couplings]
        for row, k in (divmod(axis, 3) for axis in drivetrains):
            axes: Any = list(parts[row].axes)
            axes[k] = replace(axes[k], drivetrain=axes[k].drivetrain or DrivetrainPart())
            parts[row] = replace(parts[row], axes=tuple(axes))
        blueprint = Blueprint(
            bodies=bodies,
            joints=tuple(parts),
            drags=self.settings.fluid.drags(entity._spec for entity in rows),
            gravity=self.settings.gravity,
            size=self.settings.size,
            integrator=self.settings.integrator,
            soft_law=self.settings.soft_law,
            centripetal_lag=self.settings.centripetal_lag,
            no_collision=frozenset(
                (rows[a], rows[b]) for a in self.no_collision for b in self.no_collision[a] if rows[a] < rows[b]
            ),
        )
        world = SingleWorld(Model(blueprint, broad_phase=True, sleeping=self.settings.sleeping))
        if body_map:
            world.inherit(self.world, body_map, joint_map)
        self._bind(world)
        self._bind_joints()
        self._sprung, self.outdated = sprung, False
        for entity in self.entities:
            if entity._deferred:
                entity._write_deferred()

    def _bind(self, world: SingleWorld) -> None:
        self.world, self.floats, self._built = world, world.state.data, True
        self.table = ContactTable(world, list(self.entities))
        first, second = world.model.slot("bodies", 0), world.model.slot("bodies", 1)
        for index, entity in enumerate(self.entities):
            entity._index, entity._slot = index, first + index * (second - first)

    def _bind_joints(self) -> None:
        for index, connection in enumerate(self.connections):
            connection._bind(index, self.world.model.blueprint.joints[index])
        for index, coupling in enumerate(self.couplings, len(self.connections)):
            coupling._bind(index)

    def borrow(self, world: SingleWorld) -> None:
        """Run on an environment's tables, whose first rows are this simulation's members."""
        self._bind(world)
        self._bind_joints()
        self.borrowed, self.latest = True, self.table
        self.outdated = self.pending = False
