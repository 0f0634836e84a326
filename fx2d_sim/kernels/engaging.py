"""Which rows on a mechanism the sweeps take up.

Few of the limits and close pairs act at any time, and a row's response costs far more than a look
at its speed. So a solve starts with the rows that were loaded or are heading for their stops, and
adds any other that its result would violate.
"""

from fx2d_sim.kernels.bodies import velocity
from fx2d_sim.kernels.compiling import kernel, stage
from fx2d_sim.kernels.lanes import Lanes, anywhere, where
from fx2d_sim.kernels.pairs import row_speeds
from fx2d_sim.kernels.scratch import ENGAGED, IDLE, WANTED, Contact, Row, Stop
from fx2d_sim.kernels.stops import stop_speed
from fx2d_sim.kernels.world import World

TAKEN = 1e30
"""Taken off the shortfall of a row that is already in the sweeps."""


@kernel
def _engage(w: World, row: Row, rows_of: Contact | Stop, shortfall: Lanes) -> None:
    joining = where(shortfall > 0.0, ENGAGED, IDLE)
    rows_of.part, w.progress[0].unsettled = max(rows_of.part, joining), max(w.progress[0].unsettled, joining)
    row.response = max(row.response, WANTED)


@stage
def engage_missed(w: World) -> None:
    """The motions must be up to date. A world that gains a row is unsettled again."""
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if not row.jointed:
            continue
        contact, speeds = w.contacts[row.index], row_speeds(w, row, w.motions)
        first = contact.first_goal - speeds[0] - contact.part * TAKEN
        second = contact.second_goal - speeds[1] - contact.paired * TAKEN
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
            shortfall = max(stop.slowest - speed, speed - stop.fastest) - stop.part * TAKEN
            if anywhere(shortfall > 0.0):
                _engage(w, row, stop, shortfall)
