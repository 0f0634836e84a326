"""Bodies, joints and terrain as task code sees them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fx2d_gym.task import sensors
from fx2d_gym.task.access import View, WorldAccess
from fx2d_gym.task.contacts import Contacts, sum_over_contacts
from fx2d_gym.task.coordinates import read_pose, write_pose
from fx2d_gym.task.effects import check_write
from fx2d_gym.task.members import Member, parameter, state_field, state_pair
from fx2d_gym.task.named import Value, unknown
from fx2d_sim.kernels.constants import UNCAPPED
from fx2d_sim.kernels.data.tables import NONE
from fx2d_sim.parameters.places import Place, slot_of
from fx2d_sim.spec.connections import AXIS_NAMES
from fx2d_sim.spec.inertial import specific_force
from fx2d_sim.spec.parts import DrivetrainPart, ShapeKind
from fx2d_sim.trace.errors import TraceError


class Body(Member):
    """A rigid body, from `world.body(name)`. Positions are of its frame, and velocities of its centre of mass.

    Only `reset` may set a pose. In a mechanism, set the first body's pose and the joints' positions, and the other
    bodies follow. Every number of its `physics`, such as `elasticity`, is an attribute too.
    """

    _POSE, _VELOCITY = ("x", "y", "angle", "cos", "sin"), ("vx", "vy", "spin")

    def __init__(self, world: WorldAccess, name: str) -> None:
        self._world, self._name, self._index = world, name, world.task_model.body_index(name)

    x = state_field("x")
    """The position along x, in m."""
    y = state_field("y")
    """The position along y, in m."""
    vx = state_field("vx")
    """The velocity along x, in m/s."""
    vy = state_field("vy")
    """The velocity along y, in m/s."""
    spin = state_field("spin")
    """The angular velocity in rad/s, positive anticlockwise."""
    gravity_scale = state_field("gravity_scale")
    """A factor on the gravity that this body feels."""
    damping = state_field("damping")
    """The rate at which drag slows the body, in 1/s."""
    cos = state_field("cos", writable=False)
    """The cosine of `angle`. Read only."""
    sin = state_field("sin", writable=False)
    """The sine of `angle`. Read only."""
    position = state_pair("x", "y")
    """The vector (x, y), in m."""
    velocity = state_pair("vx", "vy")
    """The vector (vx, vy), in m/s."""

    @property
    def angle(self) -> Value:
        """In rad, positive anticlockwise. It counts whole turns, and never wraps."""
        return self._read("angle")

    @angle.setter
    def angle(self, value: Value) -> None:
        kept = {} if self._offset is None else {"x": self.x, "y": self.y}
        for name, part in {"angle": value, **kept}.items():
            self._write(name, part)

    mass = property(lambda self: self._read("mass"), lambda self, value: self._set("mass", value))
    """In kg. `inertia` follows, and so do springs that are given by a frequency, unless this hook has set them."""
    inertia = property(lambda self: self._read("inertia"), lambda self, value: self._set("inertia", value))
    """The moment of inertia about the centre of mass, in kg m². One that the scene file states follows nothing."""
    center_of_mass = parameter("center_of_mass")
    """The (x, y) in the body's frame, in m. The frame stays where it is. Only `reset` may set it."""
    scale = parameter("scale")
    """A factor on its shapes, sites, centre of mass and joint anchors, about its frame. Only `reset` may set it."""
    stretch = parameter("stretch")
    """The same along the x and y of its frame, but radii stay. Set both, or `stretch.x` or `stretch.y`."""

    @property
    def enabled(self) -> Value:
        """A disabled body stands still and touches nothing, and its joints are idle."""
        return self._world.numbers.frame(self._index, "enabled")[0] > 0

    @enabled.setter
    def enabled(self, value: Value) -> None:
        self._set("enabled", value)

    @property
    def world_center(self) -> Value:
        """The (x, y) of the centre of mass, in m. Read only."""
        return np.stack([self._load("x"), self._load("y")])

    @property
    def friction(self) -> Value:
        """The first shape's dynamic friction coefficient, or 0 if it states none. It sets both kinds on every shape."""
        friction = self._get("friction")
        return np.where(friction < UNCAPPED, friction, 0.0)

    @friction.setter
    def friction(self, value: Value) -> None:
        self._set("friction", value)

    @property
    def displacement(self) -> Value:
        """The (x, y) by which this step moved the centre of mass, in m. `reset` and `observe` cannot read it.

        Unlike a difference of positions, it keeps its precision far from the origin.
        """
        moved = self._world.tape.load(self._world.task_model.coordinates[self._index])
        return np.sum(moved - self._world.last_step("displacement").coordinates[self._index], axis=1)

    def point(self, local: Value) -> Value:
        """The world position of a point given in the body's frame, in m."""
        return self.position + self._turned(local)

    def site(self, name: str) -> Any:
        """A point that the scene file names in the body's `sites`, in the body's frame, as `point` takes it."""
        sites = self._world.task_model.lowered.spec.entities[self._name].sites
        if name not in sites:
            raise unknown(f"site of {self._name!r} called", name, sites)
        sizes = self._world.numbers.frame(self._index, "scale", "stretch_x", "stretch_y")
        return sites[name] if np.all(sizes.fixed() == 1) else sizes[0] * sizes[1:] * sites[name]

    def point_velocity(self, local: Value) -> Value:
        """The world velocity of a point given in the body's frame, in m/s."""
        x, y = self._turned(self._world.pair(local) - self._center)
        return self.velocity + self.spin * np.stack([-y, x])

    def local(self, point: Value) -> Value:
        """The position in the body's frame of a point given in the world, in m."""
        x, y = self._world.pair(point) - self.position
        return np.stack([self.cos * x + self.sin * y, self.cos * y - self.sin * x])

    def push(self, force: Value = (0.0, 0.0), torque: Value = 0.0) -> None:
        """Add a force in N at the centre of mass, in the world's frame, and a torque in N m, for the next step."""
        for name, value in zip(("force_x", "force_y", "torque"), (*self._world.pair(force), torque), strict=True):
            self._write(name, self._read(name) + value)

    def touching(self, other: str | None = None) -> Value:
        """Whether it touched the body named `other`, or any body, during the last step."""
        return self._sum_over_contacts(other, lambda contacts: np.sum(contacts.touching)) > 0

    def contact_force(self, other: str | None = None) -> Value:
        """The normal force in N from the body named `other`, or from all, averaged over the last step."""
        return self._sum_over_contacts(other, lambda contacts: np.sum(contacts.impulse.T[:2])) / self._world.dt

    def touch(
        self, center: Value = (0.0, 0.0), *, radius: Value = None, size: Value = None, angle: Value = 0.0
    ) -> Value:
        """MuJoCo's touch sensor: the sum in N of the normal forces in a zone, in the last substep.

        A contact point counts if it lies in the zone, or if its normal passes through the zone as it leaves the body.

        Args:
            center: The zone's centre, in the body's frame.
            radius: Makes the zone a circle.
            size: Makes the zone a box of this width and height.
            angle: Turns the box in the body's frame.
        """
        world = self._world
        if (radius is None) == (size is None):
            raise TraceError("Give the touch sensor's zone either a `radius` or a `size`.")
        extent = world.tape.lift(radius) if size is None else world.pair(size)
        if (fixed := extent.fixed()) is not None and not (fixed > 0).all():
            raise TraceError(f"A touch sensor's zone must be larger than 0, not {fixed}.")
        meets = sensors.circle(extent) if size is None else sensors.box(extent)
        (cos, sin), arm = self._turned((np.cos(angle), np.sin(angle))), self._turned(world.pair(center) - self._center)
        to_zone = np.stack([np.stack([cos, sin]), np.stack([-sin, cos])])

        def in_zone(contacts: Contacts) -> Value:
            return sum(
                np.where(meets(to_zone @ (place - arm), to_zone @ outward), force, 0.0)
                for force, place, outward in contacts.points()
            )

        return self._sum_over_contacts(None, in_zone)

    def accelerometer(self, point: Value = (0.0, 0.0), angle: Value = 0.0) -> Value:
        """The specific force (x, y) in m/s² at a point of the body's frame, averaged over the last step.

        This is the point's acceleration less gravity, along the body's axes turned by `angle`: 9.81 upwards at rest,
        and 0 in free fall. Before an episode's first step it reads as at rest.
        """
        world = self._world
        world.update_poses()
        field = sensors.accelerometer_field(world, self._name, world.step_in_progress)
        return np.stack(specific_force(field, world.pair(point) - self._center, angle))

    gyro = state_field("spin", writable=False)
    """What a gyro reads at any point of the body: `spin`. Read only."""

    @property
    def _center(self) -> Value:
        return self._world.numbers.frame(self._index, "center_x", "center_y")

    @property
    def _offset(self) -> Value:
        """The centre of mass, or None if it lies at the frame in every world."""
        return self._center if np.any(self._center.fixed() != 0) else None

    def _owners(self) -> list[tuple[str, ...]]:
        return [("entities", self._name)]

    def _turned(self, local: Value) -> Value:
        x, y = self._world.pair(local)
        return np.stack([self.cos * x - self.sin * y, self.sin * x + self.cos * y])

    def _read(self, field: str) -> Value:
        if field not in AXIS_NAMES:
            return self._load(field)
        self._world.update_poses(unless_only=self._name)
        return read_pose(self._world.tape, self._world.task_model.model, self._index, field, self._offset)

    def _load(self, field: str) -> Value:
        if field in self._POSE + self._VELOCITY:
            self._world.update_poses(unless_only=self._name)
        return self._world.tape.load(self._world.task_model.model.slot("bodies", self._index, field))

    def _write(self, field: str, value: Value) -> None:
        task_model, value = self._world.task_model, self._world.tape.lift(value)
        check_write(task_model, Place("bodies", self._index, field), value, ())
        if field in self._POSE or (field in self._VELOCITY and self._world.placing):
            self._world.mark_moved(self._name)
            if self._index in task_model.tree_children:
                raise TraceError(
                    f"{self._name!r} follows its joints. Set their position and speed, "
                    "or move the first body of the mechanism."
                )
        if field in AXIS_NAMES:
            write_pose(self._world.tape, task_model.model, self._index, field, value, self._offset)
        else:
            self._world.write(task_model.model.slot("bodies", self._index, field), value)
        if field in self._VELOCITY:
            self._world.write(task_model.model.slot("settings", 0, "safe_time"), 0.0)

    def _sum_over_contacts(self, other: str | None, total: Callable[[Contacts], Value]) -> Value:
        task_model = self._world.task_model
        if other is None:
            return sum_over_contacts(self._world, self._index, None, total)
        # The ground has far more contacts to go through than anything on it.
        bodies = sorted(
            (self._index, task_model.body_index(other)), key=lambda i: -task_model.task.blueprint.bodies[i].kind
        )
        return sum_over_contacts(self._world, bodies[0], bodies[1], total)


class Joint(Member):
    """One axis of a joint, or several as vectors, from `world.joint`, `world.joints` or `world.motors`.

    An axis that turns is in rad and N m. One that slides is in m and N. Every number of the joint in the scene file,
    such as `frequency` or `length`, is an attribute too.
    """

    def __init__(self, world: WorldAccess, rows: Any) -> None:
        self._world, self._rows = world, np.asarray(rows, int)

    position = state_field("position")
    """In rad or m. Only `reset` may set it."""
    speed = state_field("speed")
    """In rad/s or m/s. Only `reset` may set it."""
    max_effort = state_field("max_effort")
    """The cap on the motor's effort, in N m or N."""
    p = state_field("p")
    """The proportional gain of the joint's own PID, which runs every substep in position and velocity mode."""
    i = state_field("i")
    """The integral gain of the joint's own PID."""
    d = state_field("d")
    """The derivative gain of the joint's own PID."""
    stiffness = state_field("stiffness")
    """Of the passive spring, in N m/rad or N/m."""
    damping = state_field("damping")
    """Of the passive damper, in N m s/rad or N s/m."""
    armature = state_field("armature")
    """The motor's inertia as the joint feels it, in kg m² or kg."""
    dry_friction = state_field("dry_friction")
    """Coulomb friction, in N m or N."""
    no_load_speed = state_field("no_load_speed")
    """The speed at which the motor's cap has fallen to 0, in rad/s or m/s."""
    motor_lag = state_field("motor_lag")
    """The time constant from commanded to applied effort, in s."""
    backlash = state_field("backlash")
    """The whole play between the motor and the joint, in rad or m."""
    rest = state_field("rest")
    """The position at which the spring exerts nothing."""
    lower = state_field("lower")
    """The lower limit on the position."""
    upper = state_field("upper")
    """The upper limit on the position."""
    effort = state_field("effort", writable=False)
    """The effort that the motor applied, averaged over the last step, in N m or N. Read only."""

    @property
    def target(self) -> Value:
        """The motor's set-point: a position, a speed or an effort, according to its control mode."""
        return self._read("target")

    @target.setter
    def target(self, value: Value) -> None:
        self._write("target", value)
        task_model = self._world.task_model
        if "drawn.motor_strength" in self._world.slots:  # a weak motor also falls short of a commanded effort
            for row, strength in zip(task_model.motor_rows, self._world.drawn.motor_strength, strict=True):
                if row in self._rows and row in task_model.effort_rows:
                    motor = Joint(self._world, row)
                    motor._write("target", motor.target * strength)

    @property
    def weights(self) -> Value:
        """Of one coupling, in the order of its `joints`. A pulley's are 1 and its ratio."""
        return self._world.tape.load(self._weight_slots())

    @weights.setter
    def weights(self, value: Value) -> None:
        self._world.write(self._weight_slots(), value)
        self._world.numbers.stated.update(self._weight_slots().tolist())

    @property
    def effort_share(self) -> Value:
        """The applied effort as a share of the cap, from -1 to 1."""
        cap = self.max_effort
        return np.where(cap > 0, self.effort / cap, 0.0)

    @property
    def reaction(self) -> Value:
        """The force (x, y) in N and the torque in N m on the child, averaged over the last step."""
        return self._world.tape.load(self._joint_slots("reaction")[..., None] + np.arange(3))

    @property
    def active(self) -> Value:
        """False once the joint has broken."""
        return self._world.tape.load(self._joint_slots("active")) > 0

    anchor = parameter("anchor")
    """The (x, y) of the anchor in the parent's frame, in m. For a target joint, this is the target."""

    def _owners(self) -> list[tuple[str, ...]]:
        lowered, owners = self._world.task_model.lowered, []
        for row in self._rows.ravel().tolist():
            name = self._world.task_model.joint_name(row // 3)
            own = [each for each, axis in lowered.axes.items() if 3 * axis.joint + axis.axis == row]
            owners.append(("couplings" if name in lowered.spec.couplings else "joints", *own, name))
        return owners

    def _joint_slots(self, field: str) -> Any:
        return self._world.task_model.slots("joints", self._rows // 3, field)

    def _weight_slots(self) -> Any:
        task_model = self._world.task_model
        if self._rows.ndim or int(self._rows) // 3 not in task_model.model.weight_rows:
            raise TraceError("Only one coupling or pulley, from `world.joint(name)`, has `weights`.")
        return task_model.slots("weights", task_model.model.weight_rows[int(self._rows) // 3])

    def _slots(self, field: str) -> Any:
        """NONE where an axis has no drivetrain to hold the field."""
        slots = (
            slot_of(self._world.task_model.model, Place("axes", row, field)) for row in self._rows.ravel().tolist()
        )
        return np.reshape([NONE if slot is None else slot for slot in slots], self._rows.shape).astype(int)

    def _read(self, field: str) -> Value:
        slots, tape = self._slots(field), self._world.tape
        if field in ("position", "speed") and self._world.task_model.model.weight_rows:
            self._world.update_poses()  # it may follow a joint that has just been set
        if (slots != NONE).all():
            return tape.load(slots)
        return np.where(slots == NONE, min(getattr(DrivetrainPart(), field), UNCAPPED), tape.load(np.maximum(slots, 0)))

    def _write(self, field: str, value: Value) -> None:
        if field in ("position", "speed"):
            self._world.mark_set(field, self._rows.ravel().tolist())
        for row in self._rows.ravel().tolist():
            check_write(self._world.task_model, Place("axes", row, field), value, self._world.numbers.stated)
        slots = self._slots(field)
        self._world.numbers.stated.update(slots.ravel().tolist())
        if (slots != NONE).all():  # otherwise the model is about to be built again, with room
            self._world.write(slots, value)


class Terrain(View):
    """A height field, from `world.terrain(body)`. Its body may move, but not turn."""

    def __init__(self, world: WorldAccess, name: str) -> None:
        index = world.task_model.body_index(name)
        part = world.task_model.model.blueprint.bodies[index]
        numbers = [i for i, shape in enumerate(part.shapes) if shape.kind is ShapeKind.TERRAIN]
        if not numbers:
            raise TraceError(f"{name!r} has no `terrain` geometry.")
        self._world, self._body = world, Body(world, name)
        self._offsets = np.array(part.shapes[numbers[0]].vertices)[:, 0]
        self._x = part.pose[0] + self._offsets
        self._slots = world.task_model.slots("heights", world.task_model.model.height_rows(index, numbers[0]))

    @property
    def x(self) -> Any:
        """The world x of each of the evenly spaced samples in m, where the scene file puts it, as a NumPy array."""
        return self._x.copy()

    @property
    def heights(self) -> Value:
        """The height of each sample above the body's origin, in m. Only `reset` may set them."""
        return self._world.tape.load(self._slots)

    @heights.setter
    def heights(self, value: Value) -> None:
        self._world.require_placing()
        self._world.write(self._slots, value)

    def height_at(self, x: Value) -> Value:
        """The world y of the surface at a world x, in m: linear between samples, and level past the ends."""
        tape, last = self._world.tape, len(self._x) - 1
        start = self._body.x + self._offsets[0]
        place = np.clip((tape.lift(x) - start) / (self._x[1] - self._x[0]), 0, last)
        cell = np.minimum(np.floor(place), last - 1)
        left, right = (tape.gather(cell + slot) for slot in self._slots[:2])
        return self._body.y + left + (right - left) * (place - cell)
