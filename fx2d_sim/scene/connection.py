"""What the handles of joints and direct constraints share."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar

from fx2d_sim.kernels.data.state import Joint
from fx2d_sim.scene.entity import Entity
from fx2d_sim.scene.member import UNBUILT, Host, Key, Member, offsets
from fx2d_sim.scene.tuning import JointTuner
from fx2d_sim.spec.connections import ConnectionSpec, End
from fx2d_sim.spec.parts import JointPart, Pose, Vector
from fx2d_sim.spec.planar import ORIGIN, to_world
from fx2d_sim.spec.values import WORLD_NAME, SceneError

SpecType = TypeVar("SpecType", bound=ConnectionSpec)
ACTIVE, REACTION = offsets(Joint, "active", "reaction")
_OWN_NUMBERS = frozenset(("max_force", "break_force", "break_torque", "length"))
ANCHOR_KEYS = frozenset(("anchor", "child_anchor", "world_anchor"))


def name_ends(parent: Entity | None, child: Entity | None) -> dict[str, str]:
    """None stands for the world."""
    for key, entity in (("parent", parent), ("child", child)):
        if entity is not None and not isinstance(entity, Entity):
            raise SceneError(f"should be an Entity, or None for the world; got {entity!r:.60}", key)
    return {"parent": parent.name if parent else WORLD_NAME, "child": child.name if child else WORLD_NAME}


def dynamic_rows(bodies: Iterable[Entity | None]) -> set[int]:
    return {body._index for body in bodies if body and body.is_dynamic}


class ConnectionHost(Host, Protocol):
    """How a connection tells its simulation of an edit."""

    def connection_changed(self, connection: "Connection[Any]") -> None: ...
    def rewire(self, connection: "Connection[Any]", old_ends: Iterable[Entity | None]) -> None: ...
    def wake_ends(self, ends: Iterable[Entity | None]) -> None: ...


class Connection(Member[ConnectionHost], Generic[SpecType]):
    """What joints and constraints share: two bodies, an anchor on each, a reaction and a breaking load.

    Every key of its type in the scene format is also an attribute that can be read and set.
    """

    entities_collide = Key[bool]()
    """Whether its two bodies collide with each other."""
    compliance = Key[float]()
    """1 / stiffness of whatever it locks, in m/N or rad/(N m). 0 is rigid."""
    break_force = Key[float]()
    """It breaks when its reaction force exceeds this many N."""
    break_torque = Key[float]()
    """It breaks when its reaction torque exceeds this many N m."""

    _spec: SpecType
    _part: JointPart | None
    _own_tuner: JointTuner | None

    def _start(self, name: str, parent: Entity | None, child: Entity | None, spec: SpecType) -> None:
        Member.__init__(self, name)
        self._ends = parent, child
        self._broken = self._live = self._built_active = False
        self._measured_keys: set[str] = set()
        """The keys that came from where the bodies stood, not from the user."""
        self._adopt(spec)

    @classmethod
    def _wrap(cls, name: str, parent: Entity | None, child: Entity | None, spec: SpecType) -> Any:
        handle = cls.__new__(cls)
        handle._start(name, parent, child, spec)
        return handle

    @property
    def spec(self) -> SpecType:
        """Its spec, with anchors, length and reference angle filled in."""
        self._check_alive()
        return self._current()

    def configure(self, **keys: Any) -> None:
        """Change any of its keys of the scene format together. A bad value raises `SceneError` and changes nothing."""
        self._check_editable()
        if self._tune_own_numbers(keys):
            return
        spec = self._current()
        keys = {spec.spellings.get(key, key): value for key, value in keys.items()}
        for key in keys.keys() & {"type", "parent", "child", "name"}:
            raise SceneError("cannot be configured; use set_connected or set_prismatic, or make a new one", key)
        moved = self._measured_keys & ANCHOR_KEYS if keys.keys() & ANCHOR_KEYS else ()
        edited = spec.edited(**dict.fromkeys(moved) | keys)
        if revived := "active" in keys and edited.active and not self.active:
            edited = spec.edited(**dict.fromkeys(self._measured_keys) | keys)
        self._adopt(edited, () if revived else self._measured_keys - keys.keys(), mend=revived)

    def get_entity1(self) -> Entity | None:
        """The parent. None is the world."""
        self._check_alive()
        return self._ends[0]

    def get_entity2(self) -> Entity | None:
        """The child. None is the world."""
        self._check_alive()
        return self._ends[1]

    def get_anchors(self) -> tuple[Vector, Vector]:
        """Where the parent's anchor and the child's now are in the world."""
        spec, (parent, child) = self.spec, self._poses()
        assert spec.anchor and spec.child_anchor
        return to_world(parent, spec.anchor), to_world(child, spec.child_anchor)

    def set_anchor(self, anchor: Vector) -> None:
        """Move the anchor to a point of the parent's frame. The child's anchor follows, unless it was given."""
        self.configure(anchor=anchor)

    def set_compliance(self, compliance: float) -> None:
        """Set `compliance`, which is 1 / stiffness."""
        self.configure(compliance=compliance)

    def get_reaction_force(self) -> Vector:
        """The force in N on the child, in the world's axes, averaged over the last step."""
        floats = self._running().floats
        return floats[self._slot + REACTION], floats[self._slot + REACTION + 1]

    def get_reaction_torque(self) -> float:
        """The torque in N m on the child, averaged over the last step."""
        return self._running().floats[self._slot + REACTION + 2]

    @property
    def broken(self) -> bool:
        """Whether its reaction has exceeded `break_force` or `break_torque`. `activate` and a reset mend it."""
        self._check_alive()
        self._notice_break()
        return self._broken

    @property
    def active(self) -> bool:
        """False once deactivated or broken. Setting it is the same as `activate` or `deactivate`."""
        return not self.broken and self._spec.active

    @active.setter
    def active(self, active: bool) -> None:
        self.configure(active=active)

    def deactivate(self) -> None:
        """Let the bodies go, and keep the connection in the scene for `activate`."""
        self.configure(active=False)

    def activate(self) -> None:
        """Join the bodies again. What was measured from them at creation is measured anew."""
        self.configure(active=True)

    def _read(self, key: str) -> Any:
        return getattr(self.spec, key)

    def _bodies(self) -> Iterable[Entity | None]:
        return self._ends

    def _tune_own_numbers(self, keys: dict[str, Any]) -> bool:
        """Make the edit in place, and say so, if `JointTuner` can."""
        simulation = self._simulation
        if self._index == UNBUILT or simulation.outdated or not _OWN_NUMBERS.issuperset(keys):
            return False
        if not (tuner := self._own_tuner):
            bodies = dynamic_rows(self._ends)
            tuner = self._own_tuner = JointTuner(simulation.world.model, self._index, self._spec, bodies)
        if not (checked := tuner.tune(simulation.floats, keys)):
            return False
        self._spec, self._part = self._spec.model_copy(update=checked), None
        self._measured_keys.difference_update(checked)
        return True

    def _current(self) -> SpecType:
        return self._spec

    def _poses(self) -> tuple[Pose, Pose]:
        parent, child = (entity.pose if entity else ORIGIN for entity in self._ends)
        return parent, child

    def _adopt(self, spec: SpecType, still_measured: Any = (), mend: bool = False) -> None:
        spec.check_compliance()
        poses = self._poses()
        resolved = spec.resolved(*poses)
        measured = {key for key, value in spec.__dict__.items() if value is None and resolved.__dict__[key] is not None}
        self._accept(resolved)
        self._notice_break()
        self._spec, self._part = resolved, None
        self._measured_keys = {*still_measured, *measured} - ({"anchor"} if spec.world_anchor else set())
        if measured or not still_measured:
            self._measured_at = poses
        if mend:
            self._broken = self._live = False
        if self._simulation:
            self._simulation.connection_changed(self)

    def _accept(self, spec: SpecType) -> None:
        """The last chance to refuse a new spec."""

    def _notice_break(self) -> None:
        if self._live and self._slot != UNBUILT and not self._simulation.floats[self._slot + ACTIVE]:
            self._broken, self._live, self._part = True, False, None

    def _rewind(self) -> None:
        """The bodies are back where they started: be whole, and fit them there."""
        self._broken, self._live, self._part = False, False, None
        if self._measured_at != self._poses():
            with suppress(SceneError):  # A rod whose ends start at one point keeps its length.
                self._adopt(self._current().edited(**dict.fromkeys(self._measured_keys)))

    def _lowered(self, row_of: Callable[[Entity], int] = attrgetter("_index")) -> JointPart:
        self._notice_break()
        spec = self._current()
        a, b = (End(row_of(body), body._part, body._spec.enabled) if body else End() for body in self._ends)
        part = self._part or spec.part(a, b)
        if (part.a, part.b) != (a.number, b.number) or (self._broken and part.active):
            part = replace(part, a=a.number, b=b.number, active=part.active and not self._broken)
        self._part = part
        return part

    def _bind(self, index: int, part: JointPart) -> None:
        """`part` has been written to row `index`."""
        self._index, self._slot = index, self._simulation.world.model.slot("joints", index)
        self._live, self._collides, self._own_tuner = part.active, part.collide, None
        self._built_active = part.active  # A break leaves the tables as they are.

    def _snapshot(self) -> SpecType:
        return self.spec.model_copy(update={**name_ends(*self._ends), "active": self.active})

    def _leave(self) -> None:
        self._notice_break()
        self._part = None
        super()._leave()
