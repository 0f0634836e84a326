"""Begin the impacts of this substep, after its forces have acted.

A row that reaches its stop in mid-substep is slowed just enough to close its gap. If that impulse
were solved together with the forces, it could relieve the loaded rows for the whole substep: a foot
would lose the push that it gave before its ankle met the limit. So such rows wait, and the loaded
ones may only add to what they have given. `landings` finishes the impact.
"""

from fx2d_sim.kernels.compiling import stage
from fx2d_sim.kernels.engaging import engage_missed
from fx2d_sim.kernels.lanes import anywhere, uniform, where
from fx2d_sim.kernels.scratch import LOADED, READY
from fx2d_sim.kernels.triples import choose
from fx2d_sim.kernels.world import World


@stage
def admit_arrivals(w: World) -> None:
    """Leave as unsettled the worlds in which a distant row would pass its stop."""
    arriving, zero = w.progress[0].arriving > 0.0, uniform(w, 0.0)
    if not anywhere(arriving):
        return
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if not row.jointed:
            continue
        contact = w.contacts[row.index]
        contact.first_goal = max(contact.first_goal, contact.first_arrival)
        contact.second_goal = max(contact.second_goal, contact.second_arrival)
        if row.response == READY:
            given = arriving & (contact.part == LOADED)
            contact.given_impulse = choose(given, contact.impulse, (zero, zero, zero))
            contact.impulse = choose(given, (zero, zero, zero), contact.impulse)
    for index in range(w.counts[0].stops):
        stop = w.stops[w.stop_rows[index].index]
        stop.given_impulse = where(arriving & (stop.part == LOADED), stop.limit_impulse, 0.0)
        stop.limit_impulse, stop.distant = stop.limit_impulse - stop.given_impulse, 0.0
    w.progress[0].unsettled = where(arriving, 1.0, 0.0)
    engage_missed(w)
