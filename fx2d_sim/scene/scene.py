"""One world that can be stepped, asked, edited and saved."""

from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from fx2d_sim.loading.files import load_spec, split_options
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.scene.constraints import Constraint
from fx2d_sim.scene.coupling import Coupling
from fx2d_sim.scene.entity import Entity
from fx2d_sim.scene.joint import Joint
from fx2d_sim.scene.member import Key, as_point
from fx2d_sim.scene.mouse import MouseJoint
from fx2d_sim.scene.queries import Queries
from fx2d_sim.scene.simulation import Simulation
from fx2d_sim.spec.files import format_spec, parse_spec, write_spec
from fx2d_sim.spec.lowering import Lowered
from fx2d_sim.spec.parts import Vector
from fx2d_sim.spec.scene import SceneSettings, SceneSpec

if TYPE_CHECKING:
    from fx2d_sim.render.camera import Camera, Size
    from fx2d_sim.render.marks import Picture
    from fx2d_sim.scene.artist import SceneArtist


class Scene(Queries):
    """One world of bodies and joints, which can be stepped, queried, edited, drawn and saved.

    It takes the keys of a scene file's `scene` block. Anything can be added, changed or deleted between steps. Units
    are SI and radians, with y up.
    """

    size = Key[Vector | None]()
    """(width, height) in metres, or None for no bounds. Body centres stay between (0, 0) and this corner."""
    gravity = Key[Vector]()
    """In m/s²."""
    fluid = Key[Any]()
    """Its `density` in kg/m³ and `viscosity` in Pa s, which are set together as a dict."""
    integrator = Key[str]()
    """How it is stepped: by "leapfrog", or by "mujoco_euler" to follow MuJoCo's Euler steps and share their errors."""
    soft_law = Key[str]()
    """How soft contacts and limits are stepped: "exact", or with the approximations of "mujoco" or "mujoco_euler"."""
    centripetal_lag = Key[float]()
    """The seconds by which links' centripetal accelerations lag, as they do by half a step of MuJoCo's Euler."""
    sleeping = Key[bool]()
    """Whether resting bodies stop being simulated."""
    substeps = Key[int | None]()
    """Substeps in each `step`. None takes as many as make each last a millisecond."""
    mouse_drag = Key[bool]()
    """Whether `set_pointer` drives the mouse joint."""
    background = Key[Any]()
    """RGB or RGBA from 0 to 255, the path of an image, or None."""

    def __init__(self, size: Vector | None = None, **keys: Any) -> None:
        super().__init__(Simulation(SceneSettings.of({"size": size, **keys})))
        self._mouse = MouseJoint(self._simulation)

    @classmethod
    def from_spec(cls, spec: SceneSpec, **settings: Any) -> Self:
        """Build a scene from a spec, such as `describe` gives. `settings` override its `scene` block."""
        scene = cls(**spec.scene.__dict__ | settings)
        find = scene.get_entity
        for name, entity in spec.entities.items():
            scene.add_entity(Entity(name, entity))
        for name, joint in spec.joints.items():
            scene.add_joint(Joint.classes[joint.type]._wrap(name, find(joint.parent), find(joint.child), joint))
        for name, coupling in spec.couplings.items():
            scene.add_coupling(Coupling._wrap(name, coupling))
        for connection in spec.constraints:
            kind = Constraint.classes[connection.type]
            scene.add_constraint(
                kind._wrap(connection.registered_name, find(connection.parent), find(connection.child), connection)
            )
        for pair in spec.no_collision:
            scene.disable_collision(*pair)
        return scene

    @classmethod
    def view(cls, lowered: Lowered, world: SingleWorld) -> Self:
        """Live handles on a world that someone else owns and steps, built from `lowered` with any motor settings."""
        scene = cls.from_spec(lowered.spec)
        for name, index in lowered.joints.items():
            for motor in scene._joints[name]._motors if name in scene._joints else [scene._couplings[name]]:
                axis = None if motor._axis is None else world.model.blueprint.joints[index].axes[motor._axis]
                if axis and axis.mode:
                    motor._edit({"control_mode": axis.mode, "target": axis.target, "enabled": True})
        scene._simulation.borrow(world)
        scene._mouse._reserved = lowered.mouse_joints
        return scene

    def __repr__(self) -> str:
        return f"<Scene of {self.entity_count()} entities and {self.joint_count()} joints at {self.time:g} s>"

    def step(self, dt: float) -> None:
        """Advance by `dt` seconds. Applied forces last for this one step."""
        self._simulation.step(dt)

    @property
    def time(self) -> float:
        """Seconds stepped since it was made or reset."""
        return self._simulation.time

    @property
    def substeps_taken(self) -> int:
        """How many substeps the last step took. The solver takes more than `substeps` where the motion needs them."""
        table = self._simulation.latest
        return 0 if table is None else int(table.state[table.world.model.slot("settings", 0, "substeps_taken")])

    def reset(self) -> None:
        """Return every body to the pose and velocity that it was added with.

        Releases the mouse joint, mends broken joints, and clears PID states, forces and contacts.
        Edits, targets and gains stay.
        """
        self._simulation.check_owned("Resetting the scene alone")
        self._mouse.release()
        self._simulation.restart()

    def configure(self, **keys: Any) -> None:
        """Change any keys of the `scene` block together. A bad value raises `SceneError` and changes nothing."""
        if keys.keys() - {"mouse_drag", "background"}:
            self._simulation.check_owned("Changing the settings")
        self._simulation.configure(self._simulation.settings.edited(**keys))
        if self._mouse._follows_pointer and not self.mouse_drag:
            self._mouse.release()

    def mouse_joint(self) -> MouseJoint:
        """The scene's one mouse joint."""
        return self._mouse

    def enable_mouse_drag(self, enabled: bool = True) -> None:
        """Set `mouse_drag`."""
        self.mouse_drag = enabled

    def set_pointer(self, position: Vector, pressed: bool, reach: float = 0.0) -> None:
        """Report where the pointer is in the world, and whether its left button is down.

        A press may miss a body by up to `reach` metres and still grab it.
        """
        pick = partial(self.entity_at_point, reach=reach) if self.mouse_drag else None
        self._mouse._point(as_point(position, "position"), bool(pressed), pick)

    def describe(self) -> SceneSpec:
        """The scene as it now stands, as plain data."""
        simulation, pairs = self._simulation, self._simulation.no_collision
        order = {entity: number for number, entity in enumerate(simulation.entities)}
        named = [
            connection
            for connection in simulation.connections
            if isinstance(connection, Joint) and connection._registry
        ]
        return SceneSpec.of(
            {
                "scene": simulation.settings,
                "entities": {entity.name: entity._snapshot() for entity in order},
                "joints": {joint.name: joint._snapshot() for joint in named},
                "couplings": {name: coupling.spec for name, coupling in self._couplings.items()},
                "constraints": [
                    connection._snapshot()
                    for connection in simulation.connections
                    if isinstance(connection, Constraint)
                ],
                "no_collision": sorted((a.name, b.name) for a in pairs for b in pairs[a] if order[a] < order[b]),
            }
        )

    def to_yaml(self) -> str:
        """The text that `save` would write."""
        return format_spec(self.describe())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the scene as it stands to a YAML file, whole or not at all.

        PID integrals, warm starts and the mouse joint are left out, so the loaded scene continues closely but not bit
        for bit. `copy.deepcopy` does that.
        """
        write_spec(self.describe(), path)

    def render(self, size: "Size | None" = None, camera: "Camera | None" = None, overlay: bool = False) -> "Picture":
        """A picture as a uint8 array of [height, width, RGB].

        `size` is (width, height) in pixels. The default camera shows the scene's `size`, or else all its bodies.
        `overlay` adds contact forces and motor efforts.
        """
        return self._artist.picture(size, camera, overlay)

    def _repr_png_(self) -> bytes:
        from fx2d_sim.render.images import to_png

        return to_png(self.render())

    @cached_property
    def _artist(self) -> "SceneArtist":
        from fx2d_sim.scene.artist import SceneArtist  # late, so that only drawing pays for loading Pillow

        return SceneArtist(self)

    def _read(self, key: str) -> Any:
        return getattr(self._simulation.settings, key)


def load_scene(path: str | PathLike[str], **settings: Any) -> Scene:
    """Read a scene file, or import a planar MJCF (`.xml`) or URDF (`.urdf`) model, which needs the `models` extra.

    `settings` override the `scene` block, as in `sleeping=False`. A model also takes `motor`, `lock`, `plane` and
    `accept_difference`, which are the options of `fx2d import`.
    """
    options, settings = split_options(settings)
    return Scene.from_spec(load_spec(path, **options), **settings)


def parse_scene(text: str, **settings: Any) -> Scene:
    """Read a scene from YAML text, as `load_scene` does from a file. Invalid text raises `SceneError`."""
    return Scene.from_spec(parse_spec(text), **settings)
