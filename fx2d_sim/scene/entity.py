"""A body."""

from collections.abc import Mapping
from dataclasses import replace
from math import hypot, inf, isclose, tau
from types import MappingProxyType
from typing import Any, Protocol

from fx2d_sim.kernels.data.state import Body
from fx2d_sim.kernels.data.tables import DYNAMIC
from fx2d_sim.model.parameters import ANGLE, ANGLE_LOW, TURNS, X_LOW, Y_LOW, X, Y, write_pose
from fx2d_sim.scene.member import UNBUILT, Host, Key, Member, as_point, as_triple, finite, offsets
from fx2d_sim.scene.tuning import BodyTuner
from fx2d_sim.spec.entities import DEFAULT_ELASTICITY, EntitySpec, Physics, both_frictions
from fx2d_sim.spec.geometry import Geometry
from fx2d_sim.spec.parts import BodyKind, BodyPart, Pose, Vector
from fx2d_sim.spec.planar import ORIGIN, cross, rotated, shifted, to_local, to_world
from fx2d_sim.spec.values import SceneError, suggestion

VX, VY, SPIN, FORCE_X, FORCE_Y, TORQUE = offsets(Body, "vx", "vy", "spin", "force_x", "force_y", "torque")
REST_TIME, ASLEEP = offsets(Body, "rest_time", "asleep")

PLAIN = EntitySpec()
BLOCK_OF_KEY = {
    **dict.fromkeys(EntitySpec.model_fields, "entity"),
    **dict.fromkeys([*Physics.model_fields, *Physics.spellings], "physics"),
    **dict.fromkeys(Geometry.model_fields, "geometry"),
    **dict.fromkeys(("texture", "border_color", "border_thickness"), "style"),
}


def _with_keys(spec: EntitySpec, keys: dict[str, Any]) -> EntitySpec:
    blocks: dict[str, dict[str, Any]] = {"entity": {}, "physics": {}, "geometry": {}, "style": {}}
    for key, value in keys.items():
        if key not in BLOCK_OF_KEY:
            raise SceneError(f"unknown key; {suggestion(key, BLOCK_OF_KEY)}", key)
        blocks[BLOCK_OF_KEY[key]][key] = value
    changes = blocks.pop("entity")
    for short, long in (("physics", "physics"), ("geometry", "collision"), ("style", "visual")):
        if blocks[short] and long in changes:
            raise SceneError(f"belongs inside '{long}' when that is given", next(iter(blocks[short])))
    if blocks["physics"]:
        changes["physics"] = spec.physics.edited(**blocks["physics"])
    if blocks["geometry"]:
        changes["collision"] = {"geometry": Geometry.of(blocks["geometry"])}
    if blocks["style"]:
        changes["visual"] = [visual.edited(**blocks["style"]) for visual in spec.visual] or blocks["style"]
    return spec.edited(**changes)


def _unless_rounded(now: Pose, given: Pose, tolerance: float, lever: float = 0.0) -> Pose:
    """The value as it was given, if storing it in the state is all that changed it."""
    same = all(isclose(a, b, rel_tol=tolerance, abs_tol=tolerance * lever) for a, b in zip(now, given, strict=True))
    return given if same else now


class EntityHost(Host, Protocol):
    """How an entity tells its simulation of an edit."""

    def invalidate(self) -> None: ...
    def tune_body(self, entity: "Entity", keys: dict[str, Any]) -> bool: ...
    def moved(self, entity: "Entity | None" = None) -> None: ...
    def body_changed(self, entity: "Entity", before: BodyPart) -> None: ...


class Entity(Member[EntityHost]):
    """A rigid body, with its collision shapes and its look.

    It takes an entity's keys of the scene format. Those of `physics`, of one `geometry` and of a style may stand alone:

    ```python
    Entity("ball", pose=(0, 2, 0), circle=0.5, mass=3, texture=(200, 40, 40))
    ```
    """

    mass = Key[float]()
    """In kg. 0 makes the body static, or kinematic once it has a velocity."""
    inertia = Key[float]()
    """In kg m², about the centre of mass. 0 never turns, and None works it out from the shapes again."""
    center_of_mass = Key[Vector]()
    """In the body's frame, at its origin by default. Setting None takes the centroid of the shapes."""
    gravity_scale = Key[float]()
    """The multiple of the scene's gravity that acts on it."""
    vel_damping = Key[float]()
    """The rate in 1/s at which its velocity and spin decay."""
    velocity_damping = Key[float]("vel_damping")
    """The same as `vel_damping`."""
    fluid_box = Key[Pose | None]()
    """The box that the scene's fluid drags on: its sides along x and y, and its depth. None follows the shapes."""
    fluid_box_angle = Key[float | None]()
    """That box's angle in the body's frame."""
    external_forces_enabled = Key[bool]()
    """If false, forces, joints and contacts do not move it. Gravity still does."""
    ccd = Key[bool]()
    """Accepted from the C++ format. No body passes through thin shapes, with it or without."""
    table_friction = Key[float]()
    """For a scene that is seen from above: the coefficient of Coulomb friction with the table, under 9.81 m/s²."""
    elasticity = Key[float]()
    """The coefficient of restitution, from 0 to 1. A pair takes the larger that is stated, or else 0.1."""
    static_friction = Key[float | None]()
    """The coefficient of friction at rest. A pair takes the smaller, and None takes the other surface's."""
    dynamic_friction = Key[float | None]()
    """The coefficient of friction while sliding. Either friction, given alone, stands for both."""
    softness = Key[float]()
    """The time constant in seconds of an overlap's decay; 0 is rigid. A pair takes the larger."""
    softness_damping = Key[float]()
    """The damping ratio of a soft contact. Below 1 it rebounds."""
    softness_impedance = Key[Any]()
    """How a soft contact stiffens with depth, as MuJoCo's `solimp`, or None."""
    soft_mass = Key[float]()
    """The mass in kg that a soft contact's spring and damper are sized for; 0 sizes them for what touches."""
    creep = Key[float]()
    """Above 0, a soft contact slides slowly under any sideways load, as MuJoCo's do."""
    sensor = Key[bool]()
    """A sensor reports overlaps and pushes nothing."""
    category = Key[int]()
    """30 bits. Two shapes meet if each one's category shares a bit with the other's `mask`."""
    mask = Key[int]()
    """The categories that it collides with, as 30 bits."""
    group = Key[int]()
    """Shapes with the same non-zero group never meet."""
    enabled = Key[bool]()
    """A disabled body stands still and touches nothing, and its joints are idle."""
    sites = Key[Mapping[str, Vector]]()
    """Named points of the body's frame."""

    _part: BodyPart
    _tuner: BodyTuner | None

    def __init__(self, name: str, spec: EntitySpec | None = None, **keys: Any) -> None:
        super().__init__(name)
        spec = PLAIN if spec is None else EntitySpec.of(spec)
        self._spec = _with_keys(spec, keys) if keys else spec
        self._take_part()
        self._tuned: dict[str, Any] = {}
        """Keys of `physics` that went straight to the state, and are not in the spec and the part yet."""
        self._deferred: dict[str, Pose] = {}
        """A pose, velocity or load that the tables cannot take yet."""

    @property
    def spec(self) -> EntitySpec:
        """Its spec, with the pose and velocity that `Scene.reset` returns to."""
        self._check_alive()
        self._settle()
        return self._spec

    def configure(self, **keys: Any) -> None:
        """Change any of the constructor's keys together. A bad value raises `SceneError` and changes nothing."""
        if self._slot != UNBUILT and self._simulation.tune_body(self, keys):
            return
        self._check_editable()
        spec = _with_keys(self.spec, keys)
        pose, velocity, before, self._spec = self.pose, self.velocity, self._part, spec
        self._take_part()
        recentred = self._part.center != before.center
        if "init_velocity" in keys:
            velocity = spec.init_velocity
        elif before.mass and not spec.physics.mass:
            velocity = ORIGIN
        elif recentred:  # Every point of the body keeps its velocity.
            (x, y), (old_x, old_y), (vx, vy, spin) = self._part.center, before.center, velocity
            dx, dy = rotated((x - old_x, y - old_y), pose[2])
            velocity = vx - spin * dy, vy + spin * dx, spin
        if not self._simulation:
            return
        if "pose" in keys:
            self.pose = spec.pose
        elif recentred:
            self.pose = pose
        self._deferred["velocity"] = velocity
        self._allow_motion(velocity)
        self._simulation.body_changed(self, before)

    @property
    def pose(self) -> Pose:
        """Of the body's frame: x and y in metres, and an angle in radians that counts whole turns."""
        slot = self._slot
        if slot == UNBUILT:
            self._check_alive()
            return self._deferred.get("pose", self._spec.pose)
        f = self._simulation.floats
        angle = f[slot + ANGLE] + f[slot + ANGLE_LOW] + tau * f[slot + TURNS]
        pose = f[slot + X] + f[slot + X_LOW], f[slot + Y] + f[slot + Y_LOW], angle
        return shifted(pose, self._origin) if self._origin else pose

    @pose.setter
    def pose(self, pose: Pose) -> None:
        pose = as_triple(pose, "pose")
        if not self._simulation:
            self.configure(pose=pose)
            return
        if pose[2] and self._part.kind != DYNAMIC and any(shape.geometry.terrain for shape in self._spec.collision):
            self._spec.edited(pose=pose)  # Raises: a terrain stays level.
        if self._slot == UNBUILT:
            self._deferred["pose"] = pose
        else:
            self._write_pose(pose)
            self._simulation.moved(self)

    @property
    def velocity(self) -> Pose:
        """vx and vy of the centre of mass in m/s, and omega in rad/s. It makes a static body kinematic."""
        slot = self._slot
        if slot == UNBUILT or "velocity" in self._deferred or not self._spec.enabled:
            self._check_alive()
            return self._deferred.get("velocity", self._spec.init_velocity)
        f = self._simulation.floats
        return f[slot + VX], f[slot + VY], f[slot + SPIN]

    @velocity.setter
    def velocity(self, velocity: Pose) -> None:
        velocity = as_triple(velocity, "velocity")
        if not self._simulation:
            self.configure(init_velocity=velocity)
            return
        if self._allow_motion(velocity):
            self._simulation.invalidate()
        if self._slot == UNBUILT or self._simulation.outdated or not self._spec.enabled:
            self._deferred["velocity"] = velocity
        else:
            self._write_velocity(velocity)
            self._simulation.moved()

    @property
    def world_center(self) -> Vector:
        """Where the centre of mass now is in the world."""
        return to_world(self.pose, self._part.center)

    @property
    def is_dynamic(self) -> bool:
        """Whether forces, joints and contacts move it: it is enabled, has mass and accepts external forces."""
        self._check_alive()
        return self._part.kind == DYNAMIC

    @property
    def sleeping(self) -> bool:
        """Whether it has rested for so long that it is not being simulated."""
        self._check_alive()
        return self._slot != UNBUILT and bool(self._simulation.floats[self._slot + ASLEEP])

    def wake(self) -> None:
        """Simulate it again. Forces, edits and impacts wake it without this."""
        self._check_alive()
        if self._slot != UNBUILT:
            self._simulation.floats[self._slot + REST_TIME] = self._simulation.floats[self._slot + ASLEEP] = 0.0

    def to_world(self, point: Vector) -> Vector:
        """Where a point of the body's frame now is in the world."""
        return to_world(self.pose, as_point(point, "point"))

    def to_local(self, point: Vector) -> Vector:
        """A point of the world in the body's frame."""
        return to_local(self.pose, as_point(point, "point"))

    def apply_force(self, force: Vector, point: Vector | None = None) -> None:
        """Push with a force in N for the whole next step, at a point of the world or else at the centre of mass."""
        force = as_point(force, "force")
        self._load(force[0], force[1], 0.0 if point is None else self._moment(force, point))

    def apply_torque(self, torque: float) -> None:
        """Apply an anticlockwise torque in N m for the whole next step. Forces and torques add up."""
        self._load(0.0, 0.0, finite(torque, "torque"))

    def apply_impulse(self, impulse: Vector, point: Vector | None = None) -> None:
        """Change the velocity at once by an impulse in N s, at a point of the world or else at the centre of mass."""
        impulse = as_point(impulse, "impulse")
        moment = 0.0 if point is None else self._moment(impulse, point)
        if self.is_dynamic:
            (vx, vy, spin), body = self.velocity, self._inertial()
            self.velocity = vx + impulse[0] / body.mass, vy + impulse[1] / body.mass, spin + moment / body.inertia

    def _motion(self) -> tuple[float, ...]:
        """As `specific_force_field` takes it."""
        return self.pose[2], 0.0, *self.velocity

    def _moment(self, push: Vector, point: Vector) -> float:
        (px, py), (x, y) = as_point(point, "point"), self.world_center
        return cross((px - x, py - y), push)

    def _load(self, x: float, y: float, torque: float) -> None:
        slot = self._slot
        if slot == UNBUILT:
            self._check_alive()
            earlier = self._deferred.get("load", ORIGIN)
            self._deferred["load"] = earlier[0] + x, earlier[1] + y, earlier[2] + torque
            return
        f = self._simulation.floats
        f[slot + FORCE_X] += x
        f[slot + FORCE_Y] += y
        f[slot + TORQUE] += torque
        f[slot + REST_TIME] = 0.0

    def _read(self, key: str) -> Any:
        self._check_alive()
        if key == "inertia":  # It is infinite for a body that never turns.
            return inertia if (inertia := self._inertial().inertia) < inf else 0.0
        if key in self._tuned:
            return self._tuned[key]
        spec = self.spec
        if key == "center_of_mass":
            return spec.physics.center_of_mass or self._part.center
        if key in ("static_friction", "dynamic_friction"):
            return both_frictions(spec.physics.static_friction, spec.physics.dynamic_friction)[key]
        if key == "elasticity" and spec.physics.elasticity is None:
            return DEFAULT_ELASTICITY
        if key == "sites":
            return MappingProxyType(spec.sites)
        return getattr(spec if key == "enabled" else spec.physics, key)

    def _allow_motion(self, velocity: Pose) -> bool:
        """Make a static body kinematic if it is to move. Says whether it did."""
        if self._part.kind is not BodyKind.STATIC or not self._spec.enabled or not any(velocity):
            return False
        self._simulation.check_owned(f"Setting the static body '{self._name}' in motion")
        self._spec.edited(init_velocity=velocity)  # Raises if a terrain would turn.
        self._part = replace(self._part, kind=BodyKind.KINEMATIC)
        return True

    def _inertial(self) -> BodyTuner | BodyPart:
        """Whichever has the present mass and inertia."""
        return self._tuner or self._part

    def _settle(self) -> None:
        """Bring the spec and the part up to date."""
        if self._tuned:
            self._spec = _with_keys(self._spec, self._tuned)
            self._part = replace(self._spec.part(), kind=self._part.kind)
            self._tuned.clear()

    def _take_part(self) -> None:
        self._part, self._tuner = self._spec.part(), None
        x, y = self._part.center
        self._origin = (-x, -y) if x or y else None
        """Of its frame, as seen from the centre of mass, where the two differ."""

    def _write_pose(self, pose: Pose) -> None:
        write_pose(self._simulation.floats, self._slot, *(shifted(pose, self._part.center) if self._origin else pose))

    def _write_velocity(self, velocity: Pose) -> None:
        f, slot = self._simulation.floats, self._slot
        f[slot + VX], f[slot + VY], f[slot + SPIN] = velocity

    def _write_deferred(self) -> None:
        """Called once the tables agree with this body's part."""
        deferred = self._deferred
        if "pose" in deferred:
            self._write_pose(deferred.pop("pose"))
        if "velocity" in deferred:
            self._write_velocity(deferred.pop("velocity") if self._spec.enabled else ORIGIN)
        if "load" in deferred:
            self._load(*deferred.pop("load"))
        self._simulation.moved()

    def _snapshot(self) -> EntitySpec:
        spec = self.spec
        pose = _unless_rounded(self.pose, spec.pose, 1e-12, hypot(*self._part.center))
        return spec.edited(pose=pose, init_velocity=_unless_rounded(self.velocity, spec.init_velocity, 1e-7))

    def _leave(self) -> None:
        self._settle()
        self._deferred = {"pose": self.pose, "velocity": self.velocity}
        super()._leave()
