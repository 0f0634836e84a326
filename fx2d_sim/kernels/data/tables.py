"""The integers that all worlds of a model share: what is joined to what, and in which order to solve it."""

from enum import IntEnum, IntFlag, auto

from fx2d_sim.kernels.simd.records import Record
from fx2d_sim.spec.parts import BodyKind, FrameKind, ShapeKind

STATIC, KINEMATIC, DYNAMIC = map(int, BodyKind)
HULL, PLANE, TERRAIN = map(int, ShapeKind)
TURNING, FIXED, DISTANCE, SUM = map(int, FrameKind)
PINNED = len(FrameKind)
"""A frame whose anchors are held together needs no axes of its own: the world's are cheaper and more exact."""
NO_MOTOR, POSITION, VELOCITY, EFFORT = range(4)
X, Y, ANGLE = range(3)
NONE = -1


class Stage(IntFlag):
    """The optional stages, which benchmarks/stages.py switches off to see what each is worth. No scene names them."""

    STABILISING_INERTIA = auto()
    CURVATURE_CORRECTION = auto()
    WARM_START = auto()
    ACTIVE_SET = auto()
    IMPACTS = auto()
    SPECULATIVE_COMMIT = auto()
    RESTITUTION = auto()
    TIME_OF_IMPACT = auto()
    CONJUGATE_GRADIENT = auto()
    REFINEMENT = auto()
    POSITION_CORRECTION = auto()
    MANIFOLD_REUSE = auto()


class Failure(IntEnum):
    """Why a world's motion can no longer be trusted."""

    TOO_MANY_PAIRS = 1
    TOO_FAST = 2
    """The shortest substep did not resolve it, and its energy leapt."""


class Options(Record):
    broad_phase: int
    sleeping: int
    bounded: int
    has_loops: int
    tree_length: int
    disabled: int
    """Bits of `Stage`."""
    has_free_bodies: int
    """Whether a dynamic body has shapes and no joints."""
    culling: int
    """Whether its fixed list of pairs is long enough to be culled."""
    explicit_softness: int
    """Whether soft contacts and limits take explicit Euler steps."""
    euler: int
    """Whether the whole step is MuJoCo's Euler step."""
    mechanisms: int
    """How many groups of joints share no dynamic body."""


class BodyInfo(Record):
    kind: int
    first_end: int
    last_end: int
    """Its run of `body_ends`; empty unless it is dynamic."""
    first_node: int
    """The first of its joints to be eliminated, or the number of joints if it has none."""
    first_exclusion: int
    last_exclusion: int


class Node(Record):
    """A joint or coupling, in elimination order. Node n has term n, and `AxisInfo`s 3n to 3n + 2."""

    joint: int
    a: int
    b: int
    frame: int
    parent: int
    """In the elimination tree; the number of joints for a root."""
    first_entry: int
    last_entry: int
    first_update: int
    last_update: int
    in_loop: int
    in_tree: int
    keeps_awake: int
    first_term: int
    last_term: int
    """Its further terms, of which a joint has none."""
    first_shared: int
    last_shared: int
    """A coupling's run of `shared_bodies`, for its own diagonal."""
    hub: int
    """One of its bodies: a dynamic one, if it has any."""


class Term(Record):
    """Two bodies' part of a node's Jacobian. Term t has the ends 2t (on a) and 2t + 1 (on b)."""

    node: int
    a: int
    b: int
    source: int
    weight: int
    """In a coupling: the row of `joint_rows` that it follows, and its row of `weights`."""


class AxisInfo(Record):
    locked: int
    compliant: int
    limited: int
    mode: int
    wraps: int
    drivetrain: int
    """Its row of `drivetrains`, or NONE."""
    impedance: int
    """Its soft limits' row of `impedances`, or NONE."""


class Entry(Record):
    """A 3x3 block below the diagonal of the joint matrix."""

    node: int
    first_shared: int
    last_shared: int


class SharedBody(Record):
    """Two ends on one body."""

    row_end: int
    column_end: int
    body: int


class Update(Record):
    """One multiply-subtract of blocks in the factorisation."""

    target: int
    left: int
    right: int


class Branch(Record):
    """A joint of the spanning forest. Parents come before their children."""

    node: int
    parent: int
    child: int


class ShapeInfo(Record):
    body: int
    kind: int
    source: int
    """Its row of `shapes`: its own index, except for the further pieces of a terrain."""
    first_vertex: int
    vertex_count: int
    before: int
    after: int
    """A chain segment's neighbouring vertices, or NONE."""
    leads: int
    """Higher leads: a plane, a terrain or a chain segment is always shape a of its pair."""
    has_area: int
    is_centre: int
    """A body's centre, which meets only the walls of a bounded scene."""
    sensor: int
    category: int
    mask: int
    group: int
    first_height: int
    height_count: int
    piece: int
    span: int
    """A shape meets `span` terrain segments at once, piece k being the one whose index is k modulo that."""
    impedance: int


class Exclusion(Record):
    """A body that this one passes through: always, or while a joint is active."""

    other: int
    joint: int


class PairInfo(Record):
    shape_a: int
    shape_b: int
    a: int
    b: int
    sensor: int
    first_exclusion: int
    last_exclusion: int
    dormant: int
    plain: int
    """Whether it is rigid and inelastic in every lane. If so, its `Contact` has no use for the other cases' fields."""
