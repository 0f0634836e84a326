"""Working memory. Each running block has its own, and nothing in it outlives a step."""

from fx2d_sim.kernels.simd.lanes import Lanes, Triple
from fx2d_sim.kernels.simd.records import Record

INACTIVE, ACTIVE, LOADED = 0.0, 1.0, 2.0
"""A row's status in a lane: outside the active set, in it, or also rigid and under load since the last substep."""
UNUSED, WANTED, READY = range(3)
"""How far a block has got with a row's response."""


class Progress(Record):
    """How far projected Gauss-Seidel has got."""

    unconverged: Lanes
    """1 in the worlds that are still sweeping, else 0."""
    iterating: Lanes
    """1 in those that the present round of sweeps began with."""
    visited: Lanes
    """1 once this sweep has visited a row."""
    largest_change: Lanes
    """The largest change of speed in this sweep that some row has not had the chance to answer."""
    approach: Lanes
    """The greatest speed with which a loaded row is still closing."""
    tolerance: Lanes
    pile_weight: Lanes
    """How much a change in a contact between free bodies counts."""
    weight: Lanes
    link_weight: Lanes
    """How much any change counts now, and once a sweep has made little progress."""
    last_norm: Lanes
    """The squared length of the last sweep's change of impulses."""
    lagging: Lanes
    """(ωh)² as a ratio to the most that may go without a correction of the curvature terms."""
    last_correction: Lanes
    bouncing: Lanes
    """Positive where an impact may need its exact time in this substep."""
    elasticity: Lanes
    """The greatest of a mechanism's bounces in this substep."""
    start: Lanes
    """When the manifolds were found, from the substep's start: 0, or minus half a substep."""


class Attempt(Record):
    """One try at a step, at one length of substep."""

    pending: Lanes
    """1 until the world has had a try that holds."""
    level: Lanes
    """How many times its substep is halved for the next try."""
    refinement: Lanes
    """The level that it will keep for its next step."""
    substeps: Lanes
    """Of the try that held."""
    wanted_speed: Lanes
    """Its `speculative_speed` for the next try."""
    running: Lanes
    """1 in the worlds that this try is for."""
    safe_time: Lanes
    """What the try leaves in `Settings`."""
    valid: Lanes
    """1 while nothing has gone wrong in it."""
    speculative_speed: Lanes
    """The change of speed in a substep for which collision detection allows."""
    stake: Lanes
    """Twice the energy beside which an error counts."""
    spin: Lanes
    """Of the fastest link, at the start of the step. A substep that is far too long would wipe it out."""
    work: Lanes
    """Twice what limits and dampers have done in the substep, beyond what the sweeps' residual explains."""
    nominal_rate: Lanes
    """One over the substep, before any halving."""
    too_fast: Lanes
    """Positive if this step alone needs a shorter substep, as when a shape has turned too far for its manifold."""
    jolt: Lanes
    """The greatest change of a body's speed in the substep."""
    agitated: Lanes
    """1 if the motion was ever too fast for one halving less."""


class Refinement(Record):
    """A body's, as in `Joint`. It is negative where there is no joint."""

    own: Lanes
    island: Lanes
    """The greatest `own` in its island as the try began, counting any island that it has met since."""


class Motion(Record):
    """A body as the solver sees it."""

    vx: Lanes
    vy: Lanes
    spin: Lanes
    inverse_mass: Lanes
    inverse_inertia: Lanes


class Arc(Record):
    """What a link gains over a straight move at a constant velocity, if its joints' speeds are constant."""

    x: Lanes
    y: Lanes
    vx: Lanes
    vy: Lanes


class Shift(Record):
    """What the substep's impacts add to a body's move, since it has its new velocity only after them."""

    vx: Lanes
    vy: Lanes
    spin: Lanes
    """A displacement, named as a velocity so that a row can read it as one."""
    time: Lanes
    """Of the next impact on its island."""
    clock: Lanes
    """Of its last impact."""


class Load(Record):
    """What gravity, applied forces and damping do to a body in one substep."""

    dvx: Lanes
    dvy: Lanes
    torque: Lanes
    damping_factor: Lanes
    inertia: Lanes
    """Of a link: its own, or the least that its joints allow."""
    effective_inertia: Lanes
    """With the armatures of its hinges."""
    drift_factor: Lanes
    """Turns its I (ωh)² into a value of `lagging`."""
    stiff_from: Lanes
    """Its inertia times STIFF_PHASE, and what its dampers hide."""
    spin_taken: Lanes
    """By the inertia that it has just been given."""
    inertia_added: Lanes
    energy_taken: Lanes
    """That inertia, and its product with the spin squared."""


class DragLag(Record):
    cos: Lanes
    sin: Lanes
    """Of the body's box in the world."""
    shares: Triple
    """Along the box, across it and in turning: how much of the other forces' change the drag is to take back."""
    surprise: Triple
    """By how much that change has differed from the last substep's."""


class Jacobian(Record):
    """One body's half of a joint's Jacobian: rows (nx, ny, arms[0]), (-ny, nx, arms[1]), (0, 0, arms[2])."""

    nx: Lanes
    ny: Lanes
    arms: Triple


class JointRow(Record):
    """One axis as a row of the solve: its new speed + compliance * impulse = bias."""

    position: Lanes
    speed: Lanes
    curvature: Lanes
    """The mean speed that the anchors' arcs add over a substep, beyond what the Jacobian shows."""
    inverse_mass: Lanes
    """Speed per impulse if both bodies were free."""
    bias: Lanes
    compliance: Lanes
    drag: Lanes
    """The impulse that its damper takes from a unit of speed that lasts the whole substep."""
    drain: Lanes
    """The same for the numerical damping of a spring that is too fast for the substep."""


class Pivot(Record):
    """A joint's diagonal block in the Cholesky factor, and its three rows of each vector that is solved for."""

    residual: Triple
    """y: the forward-substituted error."""
    impulse: Triple
    backward: Triple
    """What the last backward substitution took from `impulse`."""
    diagonal: Triple
    """The diagonal of its block; once factorised, the inverse of the factor's."""
    lower: Triple
    """Entries (1,0), (2,0) and (2,1) of the same block."""
    rhs: Triple
    """The right-hand side of a forward substitution. It is zero between them."""
    force_x: Lanes
    force_y: Lanes
    """After the solve, with those of its limits and motors."""
    capped: Lanes
    capped_x: Lanes
    capped_y: Lanes
    """1 and the impulse, where a target joint's spring is at its greatest force."""


class Block(Record):
    """The rows of a 3x3 block below the diagonal."""

    first: Triple
    second: Triple
    third: Triple


class Response(Record):
    """How one node's residual changes with an impulse on a contact, limit or motor row."""

    change: Triple


class Limit(Record):
    """The limit and motor rows of an axis. They share one Jacobian."""

    error: Lanes
    passive_impulse: Lanes
    passive_impedance: Lanes
    drive: Lanes
    impedance: Lanes
    """The motor wants the impulse drive - impedance * speed."""
    iterated: Lanes
    """1 where the sweeps solve the motor, 0 where the factorisation does."""
    cap: Lanes
    motor_gain: Lanes
    motor_impulse: Lanes
    min_speed: Lanes
    max_speed: Lanes
    softening: Lanes
    """As in `Contact`."""
    compliance: Lanes
    """Of a springy limit: the speed by which a unit impulse makes it give way."""
    limit_gain: Lanes
    limit_impulse: Lanes
    direction: Lanes
    before: Lanes
    """As in `Contact`."""
    impact_impulse: Lanes
    bounce_impulse: Lanes
    committed_impulse: Lanes
    status: Lanes
    limiting: Lanes
    """Positive if its limits are active, and not only its motor."""
    nx: Lanes
    ny: Lanes
    arm_a: Lanes
    arm_b: Lanes
    inverse_mass: Lanes


class DrivetrainRow(Record):
    """What a drivetrain may give its axis in one substep, as impulses. drivetrain.py has the equations."""

    friction_cap: Lanes
    drive: Lanes
    impedance: Lanes
    lowest: Lanes
    highest: Lanes
    """The motor wants drive - impedance * speed, between these two, with its lag counted in."""
    forward_stall: Lanes
    backward_stall: Lanes
    slope: Lanes
    """Its torque-speed lines: the most that it gives either way, less the slope times its new speed."""
    inertia: Lanes
    """The rotor's, or 0 with no backlash."""
    free_speed: Lanes
    """The rotor's new speed if its teeth do not meet."""
    min_slip: Lanes
    max_slip: Lanes
    motor_impulse: Lanes
    friction_impulse: Lanes
    saturated: Lanes
    """Positive if the motor gave less than it was asked for, lag aside."""


class Contact(Record):
    """A pair's three rows, in the order of `Pair`."""

    margin: Lanes
    """How much further the shapes may move before their manifold is worked out again."""
    near: Lanes
    status: Lanes
    two_points: Lanes
    """1 if its second point is active too."""
    first_bias: Lanes
    second_bias: Lanes
    friction: Lanes
    softening: Lanes
    """The factor on a soft contact's compliance at this substep; 0 if it is rigid."""
    second_softening: Lanes
    """The same for its second point, whose depth may give it another impedance."""
    soft_mass: Lanes
    creep: Lanes
    sliding_bias: Lanes
    sliding_compliance: Lanes
    """A creeping contact slides at its bias less this much per unit of friction."""
    swept: Lanes
    """1 if its manifold is that of a later pose, where the shapes meet."""
    first_time: Lanes
    second_time: Lanes
    """When each point has its next timed impact, or FAR."""
    first_min_impulse: Lanes
    second_min_impulse: Lanes
    """The least normal impulses: zero, except while a bounce pushes off."""
    forced: Lanes
    """Positive if it may push although both points would meet their biases: in a bounce, or creeping."""
    impulse: Triple
    impact_impulse: Triple
    bounce_impulse: Triple
    direction: Triple
    before: Triple
    """The conjugate gradient's search direction, and the impulse before the last sweep."""
    committed_impulse: Triple
    """What it gave before a speculative row joined, and cannot take back."""
    point: Triple
    """Inverse effective masses: of the first point, between it and the friction, and of the friction."""
    point_inverse: Triple
    """Its entries of `stuck_inverse` and `leverage`, were it rigid and alone."""
    diagonal: Triple
    lower: Triple
    """The inverse effective mass matrix of its rows, laid out as in `Pivot`."""
    soft_diagonal: Triple
    """Its diagonal with the compliances, if it is soft."""
    leverage: Triple
    """The friction that a unit impulse on each point needs to stay put, then the friction row's effective mass."""
    inverse: Triple
    stuck_inverse: Triple
    stuck_coupling: Lanes
    """The normal rows' inverses while sliding, and while friction holds."""
    struck: Lanes
    """Twice the energy that a mechanism's contact would remove if its impulse were an impact."""
    first_relief: Lanes
    second_relief: Lanes
    """A speed that keeps a point from pushing where the joints alone decide its gap, and else 0."""
    travel: Lanes
    """How far its shapes may close in the substep."""
    culled: Lanes
    """In a list that is culled: 1 while its shapes' boxes are apart."""


class Rubbing(Record):
    """A body's rows of friction with the table, in the order of `TableFriction`."""

    radius: Lanes
    cap: Lanes
    impulse: Triple
    diagonal: Triple
    lower: Triple
    """As in `Contact`."""
    gain: Lanes


class Box(Record):
    """A shape's axis-aligned bounding box."""

    low_x: Lanes
    low_y: Lanes
    high_x: Lanes
    high_y: Lanes
    allowance: Lanes
    """How much further the shape may move before it could leave the box."""


class Touch(Record):
    """A copy of a pair that touched, for a program to read."""

    x: Lanes
    y: Lanes
    """From a's centre to b's."""
    nx: Lanes
    ny: Lanes
    force: Triple
    impulse: Triple
    arm_b: Triple


class Link(Record):
    """One body's side of a `Touch`."""

    other: int
    next: int
    """The body's next link, or NONE."""


class Row(Record):
    """A contact, or an axis's limit and motor, that the sweeps visit."""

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
    node: int
    axis: int
    drivetrain: int
    """Of a limit. The axis is X, Y or ANGLE, and the drivetrain may be NONE."""
    soft: int
    """Whether the contact is soft in any lane."""
    curved: int
    """Whether one of its shapes could be crossed: any but a plane."""
    refreshed: int
    """Whether its manifold was worked out again in this substep."""


class Counts(Record):
    movers: int
    nodes: int
    parts: int
    """Bit k is set if some island halves its substep k times."""
    top: int
    """The greatest of the islands' refinements, rounded up."""
    level_sum: int
    """Of the bodies' halvings, or -1 until the try has found its pairs. It grows if two parts meet."""
    whole: int
    """Whether the step has to be taken in one part."""
    pairs: int
    contacts: int
    limits: int
    rubbing: int
    responses: int
    can_grow: int
    """Whether the caller will lengthen a list of pairs that is too short."""
    bounced: int
    """Whether `shifts` and the rows' `bounce_impulse` are in use in this substep."""
    slowed: int
    """Whether any link may have `spin_taken` in this substep."""
    link: int
    """Where a program's loop over contacts has got to."""
    next_fetch: int
    last_fetch: int
    """The slots of the next block that are still to be asked for."""
