"""The mouse joint, and the pointer input that drives it."""

from collections.abc import Callable
from typing import Any

from fx2d_sim.scene.entity import Entity
from fx2d_sim.scene.joint_types import TargetJoint
from fx2d_sim.scene.member import Handle, HandleError, Key, as_point
from fx2d_sim.scene.simulation import Simulation
from fx2d_sim.spec.parts import Vector
from fx2d_sim.spec.values import Amount, Cap, Positive, Spec


class MouseTuning(Spec):
    frequency_hz: Positive = 5.0
    damping_ratio: Amount = 0.7
    max_force_per_kg: Cap = 1000.0


class MouseJoint(Handle):
    """A damped spring from a point of the world to a point of one body, from `Scene.mouse_joint()`.

    `attach` reads its tuning, so a change applies from the next grab.
    """

    frequency_hz = Key[float]()
    """The undamped frequency; 5 by default. A held body sags by g / (2πf)², whatever its mass."""
    damping_ratio = Key[float]()
    """1 is critical damping; 0.7 by default."""
    max_force_per_kg = Key[float]()
    """The cap on the force, in N for each kg of the held body; 1000 by default."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._tuning = simulation, MouseTuning()
        self._spring: TargetJoint | None = None
        self._reserved: dict[str, int] = {}
        """An environment's idle target joints, by the body that each can drag."""
        self._pressed = self._follows_pointer = False

    def configure(self, **keys: Any) -> None:
        """Change `frequency_hz`, `damping_ratio` and `max_force_per_kg` together."""
        self._tuning = self._tuning.edited(**keys)

    @property
    def attached(self) -> bool:
        """Whether it holds a body."""
        return self._spring is not None and self._spring.exists() and not self._spring.broken

    @property
    def entity(self) -> Entity | None:
        """The body that it holds, or None."""
        return self._spring.get_entity2() if self._spring and self.attached else None

    @property
    def band(self) -> tuple[Vector, Vector] | None:
        """The target and the grabbed point in the world, or None while no body is held."""
        return self._spring.get_anchors() if self._spring and self.attached else None

    def get_reaction_force(self) -> Vector:
        """The force in N on the held body, averaged over the last step; zero while none is held."""
        return self._spring.get_reaction_force() if self._spring and self.attached else (0.0, 0.0)

    def attach(self, entity: Entity | None, point: Vector) -> bool:
        """Grab a body at a point of the world. False for None and for static, kinematic, disabled or sensor bodies."""
        point, simulation, tuning = as_point(point, "point"), self._simulation, self._tuning
        if entity not in simulation.entities or not entity.is_dynamic or entity.sensor:
            return False
        if simulation.borrowed and entity.name not in self._reserved:
            raise HandleError("this environment was made without mouse joints; make it with draggable=True")
        cap = tuning.max_force_per_kg * entity.mass
        spring = TargetJoint(
            "mouse", entity, point, entity.to_local(point), cap, tuning.frequency_hz, tuning.damping_ratio
        )
        self.release()
        self._spring = spring
        if simulation.borrowed:
            spring._enter(simulation)
            self._write_reserved(spring, entity)
        else:
            simulation.add_connection(spring)
            simulation.mouse_spring = spring
        return True

    def set_target(self, target: Vector) -> None:
        """Pull towards a point of the world. It does nothing while no body is held."""
        target = as_point(target, "target")
        if self._spring and self.attached:
            self._spring.set_target(target)

    def release(self) -> None:
        """Let go of the held body, if any, which keeps its velocity."""
        spring, self._spring, self._follows_pointer = self._spring, None, False
        if spring is None or not spring.exists():
            return
        if self._simulation.borrowed:
            spring._broken = True
            self._write_reserved(spring, spring._ends[1])
        else:
            self._simulation.delete_connection(spring)

    def _write_reserved(self, spring: TargetJoint, entity: Any) -> None:
        world, index, part = self._simulation.world, self._reserved[entity.name], spring._lowered()
        world.model.write_joint(world.state, index, part)
        spring._bind(index, part)

    def _read(self, key: str) -> Any:
        return getattr(self._tuning, key)

    def _point(self, position: Vector, pressed: bool, pick: Callable[[Vector], Entity | None] | None) -> None:
        """Only the moment of pressing can grab. Without `pick`, dragging is switched off."""
        just_pressed, self._pressed = pressed and not self._pressed, pressed
        if self._follows_pointer and pressed and pick:
            self.set_target(position)
        elif self._follows_pointer:
            self.release()
        elif just_pressed and pick:
            self._follows_pointer = self.attach(pick(position), position)
