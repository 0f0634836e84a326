"""Which rows on a mechanism the sweeps take up.

Few of the limits and close pairs act at any time, and a row's response costs far more than a look
at its speed. So a solve starts with the rows that were loaded or are at their stops, and adds
any other that its result would violate.
"""

from fx2d_sim.kernels.data.scratch import ENGAGED, IDLE, WANTED, Contact, Row, Stop
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, where
from fx2d_sim.kernels.solver.contact_bias import row_speeds
from fx2d_sim.kernels.solver.integration import velocity
from fx2d_sim.kernels.solver.limit_rows import stop_speed


@kernel
def _shortfall(missing: Lanes, taking_part: Lanes) -> Lanes:
    """Positive only for a row that is left out, whatever its speed, so that even a diverged world stops."""
    return min(missing, 1.0) - taking_part


@kernel
def _engage(w: World, row: Row, inequality: Contact | Stop, shortfall: Lanes) -> None:
    joining = where(shortfall > 0.0, ENGAGED, IDLE)
    inequality.part, w.progress[0].unsettled = max(inequality.part, joining), max(w.progress[0].unsettled, joining)
    row.response = max(row.response, WANTED)


@stage
def engage_missed(w: World) -> None:
    """The motions must be up to date. A world that gains a row is unsettled again."""
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if not row.jointed:
            continue
        contact, speeds = w.contacts[row.index], row_speeds(w, row, w.motions)
        first = _shortfall(contact.first_goal - speeds[0], contact.part)
        second = _shortfall(contact.second_goal - speeds[1], contact.paired)
        if anywhere(max(first, second) > 0.0):
            _engage(w, row, contact, max(first, second))
            if row.soft:
                second = where(contact.kept > 0.0, max(first, second), second)
            if anywhere(second > 0.0):
                contact.paired = where(second > 0.0, 1.0, contact.paired)
                row.second_response = max(row.second_response, WANTED)
    for index in range(w.counts[0].stops):
        row = w.stop_rows[index]
        if w.rules[row.index].limited:
            stop = w.stops[row.index]
            speed = stop_speed(stop, row.axis, velocity(w.motions[row.a]), velocity(w.motions[row.b]))
            shortfall = _shortfall(max(stop.slowest - speed, speed - stop.fastest), stop.limiting)
            if anywhere(shortfall > 0.0):
                stop.limiting = where(shortfall > 0.0, ENGAGED, stop.limiting)
                _engage(w, row, stop, shortfall)
