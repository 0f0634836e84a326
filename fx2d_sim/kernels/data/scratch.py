"""Working memory. Each running block has its own, and nothing in it outlives a step."""

from fx2d_sim.kernels.simd.lanes import Lanes, Triple
from fx2d_sim.kernels.simd.records import Record

IDLE, ENGAGED, LOADED = 0.0, 1.0, 2.0
"""A row's part in a lane: left out of the sweeps, in them, or also rigid and under load since the last substep."""
UNUSED, WANTED, READY = range(3)
"""How far a block has got with a row's response."""


class Progress(Record):
    unsettled: Lanes
    """1 in the worlds that are still sweeping, else 0."""
    changing: Lanes
    """1 in those that the present round of sweeps began with."""
    visited: Lanes
    """1 once this sweep has visited a row."""
    unseen: Lanes
    """The largest change of speed in this sweep that some row has not had the chance to answer."""
    approach: Lanes
    """The greatest speed with which a loaded row is still closing."""


class Motion(Record):
    """A body as the solver sees it."""

    vx: Lanes
    vy: Lanes
    spin: Lanes
    inverse_mass: Lanes
    inverse_inertia: Lanes
    whirl: Lanes
    """The square of the spin that the joints expect of this substep."""
    revision: Lanes
    """Of `whirl`, once the solve is under way."""


class Load(Record):
    """What gravity, applied forces and damping do to a body in one substep."""

    gain_x: Lanes
    gain_y: Lanes
    twist: Lanes
    kept: Lanes
    geared_inertia: Lanes
    """With the armatures of its hinges."""
    taut_from: Lanes
    """The stiffening above which it is taut: higher if all its hinges have dampers, which drain its vibration."""


class End(Record):
    """One body's half of a joint's Jacobian: rows (nx, ny, arms[0]), (-ny, nx, arms[1]), (0, 0, arms[2])."""

    nx: Lanes
    ny: Lanes
    arms: Triple


class Gauge(Record):
    """One axis as a row of the solve: its new speed + softness * impulse = goal."""

    position: Lanes
    speed: Lanes
    swing: Lanes
    """The anchors move on arcs, so over a substep the axis gains this much speed more than its Jacobian shows."""
    mobility: Lanes
    """Speed per impulse if both bodies were free."""
    goal: Lanes
    softness: Lanes
    drag: Lanes
    """The impulse that its damper takes from a unit of speed that lasts the whole substep."""


class Link(Record):
    """A joint's three rows in the factorisation."""

    residual: Triple
    """Forward-substituted error."""
    impulse: Triple
    recoil: Triple
    """What the last backward substitution took from `impulse`."""
    diagonal: Triple
    """The diagonal of its block; once factorised, the inverse of the factor's."""
    lower: Triple
    """Entries (1,0), (2,0) and (2,1) of the same block."""
    work: Triple
    capped: Lanes
    capped_x: Lanes
    capped_y: Lanes


class Block(Record):
    first: Triple
    second: Triple
    third: Triple


class Response(Record):
    """How one node's residual changes with an impulse on a contact or stop."""

    change: Triple


class Stop(Record):
    """The parts of an axis that are inequalities: its limits, and a motor that may saturate."""

    error: Lanes
    passive_impulse: Lanes
    passive_resistance: Lanes
    drive: Lanes
    resistance: Lanes
    """The motor wants the impulse drive - resistance * speed."""
    swept: Lanes
    """1 where the sweeps solve the motor, 0 where the factorisation does."""
    cap: Lanes
    motor_gain: Lanes
    motor_impulse: Lanes
    slowest: Lanes
    fastest: Lanes
    kept: Lanes
    """As in `Contact`."""
    limit_gain: Lanes
    limit_impulse: Lanes
    landing_impulse: Lanes
    given_impulse: Lanes
    part: Lanes
    limiting: Lanes
    """Positive if its limits take part, and not only its motor."""
    nx: Lanes
    ny: Lanes
    arm_a: Lanes
    arm_b: Lanes
    mobility: Lanes


class Contact(Record):
    """A pair's three rows, in the order of `Pair`."""

    slack: Lanes
    """How much further the shapes may move before their manifold is worked out again."""
    close: Lanes
    part: Lanes
    paired: Lanes
    """1 if its second point takes part too."""
    first_goal: Lanes
    second_goal: Lanes
    friction: Lanes
    kept: Lanes
    """The share of its speed that a soft contact keeps in a substep; 0 if it is rigid."""
    soft_mass: Lanes
    creep: Lanes
    sliding_goal: Lanes
    sliding_give: Lanes
    """A creeping contact slides at its goal less this much per unit of friction."""
    bouncing: Lanes
    first_least: Lanes
    second_least: Lanes
    """The least normal impulses: zero, except while a bounce pushes off."""
    insists: Lanes
    """Positive if it may push although both points would meet their goals: in a bounce, or creeping."""
    impulse: Triple
    landing_impulse: Triple
    given_impulse: Triple
    """What it gave before another row arrived, and cannot take back."""
    point: Triple
    """The mobility of the first point, between it and the friction, and of the friction."""
    point_inverse: Triple
    """Its entries of `stuck_inverse` and `leverage`, were it rigid and alone."""
    diagonal: Triple
    lower: Triple
    """The mobility between its rows, laid out as in `Link`."""
    leverage: Triple
    """The friction that a unit impulse on each point needs to stay put, then the friction row's inverse mobility."""
    inverse: Triple
    stuck_inverse: Triple
    stuck_coupling: Lanes
    """The normal rows' inverses while sliding, and while friction holds."""


class Box(Record):
    low_x: Lanes
    low_y: Lanes
    high_x: Lanes
    high_y: Lanes
    allowance: Lanes
    """How much further the shape may move before it could leave the box."""


class Row(Record):
    """A contact or stop that the sweeps visit."""

    index: int
    a: int
    b: int
    first_response: int
    path_length: int
    jointed: int
    """Whether it has a path."""
    response: int
    second_response: int
    """UNUSED, WANTED or READY. The second is for a contact's second point."""
    axis: int
    """Of a stop: X, Y or ANGLE."""
    soft: int
    """Whether the contact is soft in any lane."""
    refreshed: int
    """Whether its manifold was worked out again in this substep."""


class Counts(Record):
    pairs: int
    contacts: int
    stops: int
    responses: int
    next_fetch: int
    last_fetch: int
    """The slots of the next block that are still to be asked for."""
