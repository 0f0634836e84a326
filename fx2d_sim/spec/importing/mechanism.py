"""A model in three dimensions, whichever format it came from. Every point and axis is the world's, at the start."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.spec.importing.softness import Softness
from fx2d_sim.spec.values import WORLD_NAME, SceneError

Array = NDArray[np.float64]
Block = dict[str, Any]
"""Keys of the scene format."""

MAX_OF_A_KIND = 2_000
"""Of bodies, joints, shapes and so on, with every attachment and replica written out."""
MAX_TRIANGLES = 2_000_000
MAX_MESH_BYTES = 128 * 2**20
"""The last two count all of a model's meshes."""


def check_count(number: float, limit: int, what: str) -> None:
    if number > limit:
        raise SceneError(f"has more than the limit of {limit:,} {what}")


def unused(name: str, taken: Container[str]) -> str:
    """`name`, with a number after it if it is taken."""
    return next(each for each in (name if n == 1 else f"{name}_{n}" for n in count(1)) if each not in taken)


class Frame(NamedTuple):
    origin: Array = np.zeros(3)
    axes: Array = np.eye(3)
    """As columns."""

    def point(self, local: Any) -> Array:
        return self.origin + np.asarray(local) @ self.axes.T

    def then(self, inner: "Frame") -> "Frame":
        return Frame(self.point(inner.origin), self.axes @ inner.axes)


class Surface(NamedTuple):
    """How a shape collides, in MuJoCo's terms. The defaults are URDF's."""

    friction: float = 1.0
    rolling_friction: float = 0.0
    dimensions: int = 3
    softness: Softness | None = None
    priority: int = 0
    margin: float = 0.0
    kind: int = 1
    affinity: int = 1
    restitution: float | None = None


@dataclass(eq=False)
class Shape:
    name: str
    kind: str
    """sphere, capsule, cylinder, ellipsoid, box, plane, mesh or heights."""
    frame: Frame
    size: Array = field(default_factory=lambda: np.zeros(3))
    """Half the extent along each of the frame's axes. A capsule's z leaves out its round ends."""
    vertices: Array = field(default_factory=lambda: np.zeros((0, 3)))
    """Of a mesh, or by row and column of a height field, in `frame`."""
    triangles: NDArray[np.integer] | None = None
    surface: Surface | None = None
    """None only shows."""
    collides_as_hull: bool = False
    visible: bool = True
    colour: tuple[float, ...] | None = None

    def core(self) -> tuple[Array, float]:
        """Points whose hull, grown by the radius, is a sphere, capsule or box, or holds a mesh."""
        if self.kind in ("sphere", "capsule"):
            half = self.size[2] * (self.kind == "capsule")
            return self.frame.point([[0, 0, -half], [0, 0, half]]), float(self.size[0])
        corners = self.size * list(product((-1, 1), repeat=3)) if self.kind == "box" else self.vertices
        return self.frame.point(corners.reshape(-1, 3)), 0.0


@dataclass(eq=False)
class Joint:
    name: str
    turns: bool
    anchor: Array
    axis: Array
    position: float = 0.0
    """What it reads at the start."""
    drive: Block = field(default_factory=dict)
    """`min`, `max` and drive keys."""


@dataclass(eq=False)
class Body:
    name: str
    parent: "Body | None"
    frame: Frame
    mass: float = 0.0
    center: Array = field(default_factory=lambda: np.zeros(3))
    inertia: Array = field(default_factory=lambda: np.zeros((3, 3)))
    """About `center`, in the world's axes."""
    joints: list[Joint] = field(default_factory=list)
    """From the parent outwards. With none, the body is fixed to its parent."""
    joint_name: str | None = None
    """What the file calls a fixed joint, or all of `joints` together."""
    shapes: list[Shape] = field(default_factory=list)
    sites: dict[str, Array] = field(default_factory=dict)
    gravity_scale: float = 1.0
    decay: float = 0.0
    """Of its speed, in 1/s."""
    inverse_weight: float = 0.0
    """MuJoCo's mean acceleration under a unit force, which scales soft contacts."""
    fluid_box: tuple[Array, Array] | None = None
    """The principal axes, and the sides of the box that has the same inertia."""
    moves: bool = field(init=False)

    def __post_init__(self) -> None:
        self.moves = bool(self.joints) or (self.parent is not None and self.parent.moves)

    @property
    def carrier(self) -> "Body":
        """The first of the bodies that are fixed together with this one."""
        body = self
        while body.parent and not body.joints:
            body = body.parent
        return body


@dataclass(eq=False)
class Tie:
    """A joint outside the tree: a closed loop, or one straight run of a tendon."""

    name: str
    bodies: list[Body]
    points: tuple[Array, Array]
    keys: Block
    twist: Array | None = None
    """The rotation vector by which a weld starts out of line."""


class Command(NamedTuple):
    """One of MuJoCo's actuators. The target of the scene's motor is `scale` times its control, plus `offset`."""

    actuator: int
    motor: str
    scale: float
    offset: float


class Reference(NamedTuple):
    """MuJoCo's model of the same file, to run beside the scene."""

    model: Any
    joints: list[str]
    """The scene's names for its joints."""
    commands: list[Command]
    source: str
    rigid: bool = False
    """Whether its limits stand for rigid ones."""


@dataclass
class Mechanism:
    gravity: Array
    bodies: list[Body] = field(default_factory=lambda: [Body(WORLD_NAME, None, Frame())])
    """The world, then parents before children."""
    ties: list[Tie] = field(default_factory=list)
    couplings: dict[str, Block] = field(default_factory=dict)
    fluid: Block | None = None
    apart: set[frozenset[Body]] = field(default_factory=set)
    """Pairs of bodies that never collide."""
    pairs: dict[tuple[Shape, Shape], Surface] = field(default_factory=dict)
    """Pairs of shapes that collide whatever the filters say, and how."""
    pass_by: Callable[[Shape, Shape], bool] = lambda first, second: False
    """Whether two shapes whose outlines overlap at the start are clear of each other in three dimensions."""
    mixes_surfaces: bool = False
    """Whether a pair has MuJoCo's rules, and not a scene's."""
    pyramidal: bool = True
    impedance_ratio: float = 1.0
    unseen: set[Body] = field(default_factory=set)
    """Bodies whose meshes are missing, to be drawn as sticks."""
    notes: list[str] = field(default_factory=list)
    """What the scene only approximates."""
    flattened: dict[str, list[str]] = field(default_factory=dict)
    """The joints that stand for each free or ball joint."""
    reference: Reference | None = None

    @property
    def joints(self) -> list[Joint]:
        return [joint for body in self.bodies for joint in body.joints]

    def joint_names(self) -> set[str]:
        """Joints, ties and couplings share one set of names."""
        return {joint.name for joint in self.joints} | {tie.name for tie in self.ties} | {*self.couplings}

    def free_joint_name(self, name: str) -> str:
        return unused(name, self.joint_names())

    def fixed_together(self) -> dict[Body, list[Body]]:
        """By their carrier."""
        groups: dict[Body, list[Body]] = {}
        for body in self.bodies:
            groups.setdefault(body.carrier, []).append(body)
        return groups
