"""Which contacts have an impact that needs its exact time, and when.

A point with gap g, read at the substep's start, and opening speed u lands at t = -g / u. It needs its
time if it will bounce, if it lies in a step's first half move, or if its normal turns on the way.
A rebound e u is dropped when the load that presses the shapes together would end it within a substep
or within SLOP, so that a ball comes to rest.

Bodies that joints and loaded contacts connect form an island, which takes its impacts in order of time.
"""

from fx2d_sim.kernels.constants import DULL_ROUNDS, FAR, IMPACT_TOLERANCE, RESTITUTION_SPEED, SLOP, SPEED_TOLERANCE
from fx2d_sim.kernels.data.kinematics import contact_speeds
from fx2d_sim.kernels.data.scratch import Row
from fx2d_sim.kernels.data.tables import DYNAMIC, Stage
from fx2d_sim.kernels.data.world import World, enabled, node_at, scaled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, float32, sqrt, uniform, where
from fx2d_sim.kernels.simd.triples import scale
from fx2d_sim.kernels.solver.joints.jacobians import body_at


@kernel
def _least_rebound(w: World, row: Row, elasticity: Lanes, rate: float) -> Lanes:
    pair, a, b = w.pairs[row.index], w.loads[row.a], w.loads[row.b]
    pressing = max(abs(a.dvx * pair.nx + a.dvy * pair.ny), abs(b.dvx * pair.nx + b.dvy * pair.ny))
    visible = sqrt(pressing * rate * scaled(w, 2 * SLOP) * (1.0 - elasticity * elasticity))
    return max(max(pressing * (1.0 - elasticity), visible), scaled(w, RESTITUTION_SPEED))


@kernel
def _load_speeds(w: World, row: Row, rate: float) -> Triple:
    """The speed that each point's load takes away in a substep."""
    return scale(w.pairs[row.index].force, (w.motions[row.a].inverse_mass + w.motions[row.b].inverse_mass) / rate)


@kernel
def watch_for_bounce(w: World, row: Row, speeds: Triple, elasticity: Lanes, rate: float) -> None:
    """Mark the worlds where the contact may bounce in this substep. It errs on the side of marking."""
    pair, progress = w.pairs[row.index], w.progress[0]
    if not anywhere(elasticity * min(speeds[0], speeds[1]) < scaled(w, -RESTITUTION_SPEED)):
        return
    a, b, least = w.loads[row.a], w.loads[row.b], _least_rebound(w, row, elasticity, rate)
    gain, loads = abs(a.dvx) + abs(a.dvy) + abs(b.dvx) + abs(b.dvy), _load_speeds(w, row, rate)
    for gap, speed, load in (pair.first_gap, speeds[0], loads[0]), (pair.second_gap, speeds[1], loads[1]):
        lands = (gain - speed) * 1.5 - gap * rate
        progress.bouncing = max(min(lands, -speed * elasticity - least - load), progress.bouncing)


@kernel
def elasticity_of(w: World, row: Row) -> Lanes:
    info = w.pair_infos[row.index]
    a, b = w.shapes[w.shape_infos[info.shape_a].source], w.shapes[info.shape_b]
    bounces = float32(enabled(w, Stage.RESTITUTION.value))
    return where(a.softness + b.softness > 0.0, 0.0, abs(max(a.elasticity, b.elasticity)) * bounces)


@kernel
def shifted_gaps(w: World, row: Row) -> tuple[Lanes, Lanes]:
    """At the substep's start, as if the impacts so far had been before it. Overlap from earlier does not count."""
    pair, start = w.pairs[row.index], w.progress[0].start
    speeds, shifts = contact_speeds(w, row, w.bodies), contact_speeds(w, row, w.shifts)
    return max(pair.first_gap, -start * speeds[0]) + shifts[0], max(pair.second_gap, -start * speeds[1]) + shifts[1]


@kernel
def rebounds(w: World, row: Row, elasticity: Lanes, rate: float) -> tuple[Mask, Mask]:
    """Whether each point closes fast enough to bounce."""
    speeds, loads = contact_speeds(w, row, w.motions_before), _load_speeds(w, row, rate)
    least = _least_rebound(w, row, elasticity, rate)
    return -speeds[0] * elasticity > least + loads[0], -speeds[1] * elasticity > least + loads[1]


@kernel
def _landing_time(gap: Lanes, before: Lanes, after: Lanes, timed: Mask, slop: Lanes, drift: float) -> Lanes:
    speed = where(gap < 0.0, before, after)
    lands = (timed & (max(speed, gap + speed * drift) < 0.0)) | (max(gap, speed * drift) < -slop)
    return where(lands, gap / -speed, FAR)


@kernel
def _bring_forward(w: World, body: int, time: Lanes) -> None:
    if w.body_infos[body].kind == DYNAMIC:
        w.shifts[body].time = min(w.shifts[body].time, time)


@kernel
def _share_time(w: World, a: int, b: int, joined: Mask) -> bool:
    if w.body_infos[a].kind != DYNAMIC or w.body_infos[b].kind != DYNAMIC:
        return False
    first, second = w.shifts[a].time, w.shifts[b].time
    time = where(joined, min(first, second), FAR)
    w.shifts[a].time, w.shifts[b].time = min(first, time), min(second, time)
    return anywhere(max(first, second) > time)


@kernel
def is_support(w: World, row: Row) -> Mask:
    """A loaded contact, which passes an impact on at once."""
    pair, contact = w.pairs[row.index], w.contacts[row.index]
    resting = (pair.force[0] + pair.force[1] > 0.0) & (min(contact.first_time, contact.second_time) == FAR)
    return resting & (contact.softening == 0.0) if row.soft else resting


@stage
def time_impacts(w: World, rate: float, drift: float, round: int) -> Lanes:
    """Give each point and island the time of its next impact. Return the tolerance for their solve, or 0 if none."""
    zero = uniform(w, 0.0)
    fastest, loss = zero, zero + 1.0
    watched, slop = w.progress[0].bouncing > 0.0, where(w.progress[0].start < 0.0, scaled(w, SLOP), FAR)
    if round >= 2 * DULL_ROUNDS:
        slop = zero + FAR
    for index in range(len(w.bodies)):
        w.shifts[index].time = FAR
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        contact, (first_gap, second_gap) = w.contacts[row.index], shifted_gaps(w, row)
        before, after = contact_speeds(w, row, w.motions_before), contact_speeds(w, row, w.motions_after)
        elasticity, swept = elasticity_of(w, row), contact.swept if round < DULL_ROUNDS else zero
        elasticity = where((1.0 - elasticity) * (1.0 - elasticity) * float32(round) < DULL_ROUNDS, elasticity, 0.0)
        first_bounces, second_bounces = rebounds(w, row, elasticity, rate)
        first = _landing_time(first_gap, before[0], after[0], first_bounces | (swept > 0.0), slop, drift)
        second = _landing_time(second_gap, before[1], after[1], second_bounces | (swept > 0.0), slop, drift)
        counts, clock = watched & (contact.near > 0.0), max(w.shifts[row.a].clock, w.shifts[row.b].clock)
        contact.first_time = first = where(counts, max(first, clock), FAR)
        contact.second_time = second = where(counts, max(second, clock), FAR)
        if anywhere(min(first, second) < FAR):
            fastest = max(max(where(first < FAR, -after[0], 0.0), where(second < FAR, -after[1], 0.0)), fastest)
            loss = min(where(min(first, second) < FAR, 1.0 - elasticity * elasticity, 1.0), loss)
            _bring_forward(w, row.a, min(first, second))
            _bring_forward(w, row.b, min(first, second))
    spreading = anywhere(fastest > 0.0)
    while spreading:
        spreading = False
        for number in range(w.counts[0].nodes):
            n = node_at(w, number)
            node = w.nodes[n]
            for index in range(2 * node.first_term - 2, 2 * node.last_term):
                spreading |= _share_time(w, node.hub, body_at(w, n, index), w.joints[node.joint].active > 0.0)
        for index in range(w.counts[0].contacts):
            row = w.contact_rows[index]
            spreading |= _share_time(w, row.a, row.b, is_support(w, row))
    return where(fastest > 0.0, max(fastest * IMPACT_TOLERANCE, loss * scaled(w, SPEED_TOLERANCE)), 0.0)
