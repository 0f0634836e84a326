"""A body."""

from dataclasses import replace
from math import inf, isclose, tau
from typing import Any

from fx2d_sim.kernels.data.state import Body
from fx2d_sim.kernels.data.tables import DYNAMIC
from fx2d_sim.model.parameters import ANGLE, ANGLE_LOW, TURNS, X_LOW, Y_LOW, X, Y, write_pose
from fx2d_sim.scene.member import UNBUILT, Key, Member, as_point, as_triple, finite, offsets
from fx2d_sim.spec.entities import EntitySpec, Physics
from fx2d_sim.spec.geometry import Geometry
from fx2d_sim.spec.parts import BodyKind, Pose, Vector
from fx2d_sim.spec.planar import ORIGIN, cross, to_local, to_world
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


def _unless_rounded(now: Pose, given: Pose, tolerance: float) -> Pose:
    """The value as it was given, if storing it in the state is all that changed it."""
    return given if all(isclose(a, b, rel_tol=tolerance) for a, b in zip(now, given, strict=True)) else now


class Entity(Member):
    """Takes an entity's keys of the scene format. Those of `physics`, of one `geometry` and of a style may stand alone:

    Entity("ball", pose=(0, 2, 0), circle=0.5, mass=3, texture=(200, 40, 40))
    """

    mass = Key[float]()
    inertia = Key[float]()
    gravity_scale = Key[float]()
    vel_damping = Key[float]()
    external_forces_enabled = Key[bool]()
    ccd = Key[bool]()
    elasticity = Key[float]()
    static_friction = Key[float]()
    dynamic_friction = Key[float]()
    softness = Key[float]()
    soft_mass = Key[float]()
    creep = Key[float]()
    sensor = Key[bool]()
    category = Key[int]()
    mask = Key[int]()
    group = Key[int]()
    enabled = Key[bool]()

    def __init__(self, name: str, spec: EntitySpec | None = None, **keys: Any) -> None:
        super().__init__(name)
        spec = PLAIN if spec is None else EntitySpec.of(spec)
        self._spec = _with_keys(spec, keys) if keys else spec
        self._part = self._spec.part()
        self._waiting: dict[str, Pose] = {}
        """A pose, velocity or load that the tables cannot take yet."""

    @property
    def spec(self) -> EntitySpec:
        """Its description, with the pose and velocity that `Scene.reset` returns to."""
        self._check_alive()
        return self._spec

    def configure(self, **keys: Any) -> None:
        """Change any of the constructor's keys."""
        self._check_editable()
        spec = _with_keys(self._spec, keys)
        velocity, before, self._spec = self.velocity, self._part, spec
        if "init_velocity" in keys:
            velocity = spec.init_velocity
        elif before.mass and not spec.physics.mass:
            velocity = ORIGIN
        self._part = spec.part()
        if not self._simulation:
            return
        if "pose" in keys:
            self.pose = spec.pose
        self._waiting["velocity"] = velocity
        self._allow_motion(velocity)
        self._simulation.body_changed(self, before)

    @property
    def pose(self) -> Pose:
        """x, y and angle of the centre of mass. The angle counts whole turns."""
        slot = self._slot
        if slot == UNBUILT:
            self._check_alive()
            return self._waiting.get("pose", self._spec.pose)
        f = self._simulation.floats
        angle = f[slot + ANGLE] + f[slot + ANGLE_LOW] + tau * f[slot + TURNS]
        return f[slot + X] + f[slot + X_LOW], f[slot + Y] + f[slot + Y_LOW], angle

    @pose.setter
    def pose(self, pose: Pose) -> None:
        pose = as_triple(pose, "pose")
        if not self._simulation:
            self.configure(pose=pose)
            return
        if pose[2] and self._part.kind != DYNAMIC and any(shape.geometry.terrain for shape in self._spec.collision):
            self._spec.edited(pose=pose)  # Raises: a terrain stays level.
        if self._slot == UNBUILT:
            self._waiting["pose"] = pose
        else:
            write_pose(self._simulation.floats, self._slot, *pose)
            self._simulation.moved(self)

    @property
    def velocity(self) -> Pose:
        """vx, vy and omega."""
        slot = self._slot
        if slot == UNBUILT or "velocity" in self._waiting or not self._spec.enabled:
            self._check_alive()
            return self._waiting.get("velocity", self._spec.init_velocity)
        f = self._simulation.floats
        return f[slot + VX], f[slot + VY], f[slot + SPIN]

    @velocity.setter
    def velocity(self, velocity: Pose) -> None:
        velocity = as_triple(velocity, "velocity")
        if not self._simulation:
            self.configure(init_velocity=velocity)
            return
        if self._allow_motion(velocity):
            self._simulation.outdate()
        if self._slot == UNBUILT or self._simulation.outdated or not self._spec.enabled:
            self._waiting["velocity"] = velocity
        else:
            self._write_velocity(velocity)
            self._simulation.moved()

    @property
    def is_dynamic(self) -> bool:
        self._check_alive()
        return self._part.kind == DYNAMIC

    @property
    def sleeping(self) -> bool:
        self._check_alive()
        return self._slot != UNBUILT and bool(self._simulation.floats[self._slot + ASLEEP])

    def wake(self) -> None:
        self._check_alive()
        if self._slot != UNBUILT:
            self._simulation.floats[self._slot + REST_TIME] = self._simulation.floats[self._slot + ASLEEP] = 0.0

    def to_world(self, point: Vector) -> Vector:
        return to_world(self.pose, as_point(point, "point"))

    def to_local(self, point: Vector) -> Vector:
        return to_local(self.pose, as_point(point, "point"))

    def apply_force(self, force: Vector, point: Vector | None = None) -> None:
        """Push for the whole next step, at a point of the world or else at the centre."""
        force = as_point(force, "force")
        self._load(force[0], force[1], 0.0 if point is None else self._moment(force, point))

    def apply_torque(self, torque: float) -> None:
        self._load(0.0, 0.0, finite(torque, "torque"))

    def apply_impulse(self, impulse: Vector, point: Vector | None = None) -> None:
        """Change the velocity at once."""
        impulse = as_point(impulse, "impulse")
        moment = 0.0 if point is None else self._moment(impulse, point)
        if self.is_dynamic:
            (vx, vy, spin), part = self.velocity, self._part
            self.velocity = vx + impulse[0] / part.mass, vy + impulse[1] / part.mass, spin + moment / part.inertia

    def _moment(self, push: Vector, point: Vector) -> float:
        (px, py), (x, y, _) = as_point(point, "point"), self.pose
        return cross((px - x, py - y), push)

    def _load(self, x: float, y: float, torque: float) -> None:
        slot = self._slot
        if slot == UNBUILT:
            self._check_alive()
            earlier = self._waiting.get("load", ORIGIN)
            self._waiting["load"] = earlier[0] + x, earlier[1] + y, earlier[2] + torque
            return
        f = self._simulation.floats
        f[slot + FORCE_X] += x
        f[slot + FORCE_Y] += y
        f[slot + TORQUE] += torque
        f[slot + REST_TIME] = 0.0

    def _read(self, key: str) -> Any:
        spec = self.spec
        if key == "inertia":  # The part has it worked out, with infinity for a body that never turns.
            return self._part.inertia if self._part.inertia < inf else 0.0
        return getattr(spec if key == "enabled" else spec.physics, key)

    def _allow_motion(self, velocity: Pose) -> bool:
        """Make a static body kinematic if it is to move. Says whether it did."""
        if self._part.kind is not BodyKind.STATIC or not self._spec.enabled or not any(velocity):
            return False
        self._simulation.check_owned(f"Setting the static body '{self._name}' in motion")
        self._spec.edited(init_velocity=velocity)  # Raises if a terrain would turn.
        self._part = replace(self._part, kind=BodyKind.KINEMATIC)
        return True

    def _write_velocity(self, velocity: Pose) -> None:
        f, slot = self._simulation.floats, self._slot
        f[slot + VX], f[slot + VY], f[slot + SPIN] = velocity

    def _write_waiting(self) -> None:
        """Called once the tables agree with this body's part."""
        waiting = self._waiting
        if "pose" in waiting:
            write_pose(self._simulation.floats, self._slot, *waiting.pop("pose"))
        if "velocity" in waiting:
            self._write_velocity(waiting.pop("velocity") if self._spec.enabled else ORIGIN)
        if "load" in waiting:
            self._load(*waiting.pop("load"))
        self._simulation.moved()

    def _snapshot(self) -> EntitySpec:
        spec = self._spec
        pose = _unless_rounded(self.pose, spec.pose, 1e-12)
        return spec.edited(pose=pose, init_velocity=_unless_rounded(self.velocity, spec.init_velocity, 1e-7))

    def _leave(self) -> None:
        self._waiting = {"pose": self.pose, "velocity": self.velocity}
        super()._leave()
