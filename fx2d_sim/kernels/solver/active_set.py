"""Which rows on a mechanism the sweeps visit. A row outside the active set has λ = 0, and joins if

    u < bias

after the others have converged. Few limits and near pairs act at any time, and a row's response costs
far more than this test. Source: the active-set method, as in Nocedal and Wright, "Numerical Optimization".
"""

from fx2d_sim.kernels.data.kinematics import contact_speeds
from fx2d_sim.kernels.data.scratch import ACTIVE, INACTIVE, WANTED, Contact, Limit, Row
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, where
from fx2d_sim.kernels.solver.joints.limit_rows import limit_speed


@kernel
def _violation(missing: Lanes, active: Lanes) -> Lanes:
    """Positive only for a row that is left out, whatever its speed, so that even a diverged world stops."""
    return min(missing, 1.0) - active


@kernel
def _activate(w: World, row: Row, inequality: Contact | Limit, violation: Lanes) -> None:
    joining = where(violation > 0.0, ACTIVE, INACTIVE)
    inequality.status, w.progress[0].unconverged = (
        max(inequality.status, joining),
        max(w.progress[0].unconverged, joining),
    )
    row.response = max(row.response, WANTED)


@stage
def activate_violated(w: World) -> None:
    """The motions must be up to date. A world that gains a row is unconverged again."""
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if not row.jointed:
            continue
        contact, speeds = w.contacts[row.index], contact_speeds(w, row, w.motions)
        first = _violation(contact.first_bias - speeds[0], contact.status)
        second = _violation(contact.second_bias - speeds[1], contact.two_points)
        if anywhere(max(first, second) > 0.0):
            _activate(w, row, contact, max(first, second))
            if row.soft:
                second = where(contact.softening > 0.0, max(first, second), second)
            if anywhere(second > 0.0):
                contact.two_points = where(second > 0.0, 1.0, contact.two_points)
                row.second_response = max(row.second_response, WANTED)
    for index in range(w.counts[0].limits):
        row = w.limit_rows[index]
        if w.axis_infos[row.index].limited:
            limit = w.limits[row.index]
            speed = limit_speed(w, row.node, row.axis, w.motions)
            violation = _violation(max(limit.min_speed - speed, speed - limit.max_speed), limit.limiting)
            if anywhere(violation > 0.0):
                limit.limiting = where(violation > 0.0, ACTIVE, limit.limiting)
                _activate(w, row, limit, violation)
