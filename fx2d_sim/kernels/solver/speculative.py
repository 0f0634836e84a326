"""Begin the impacts of this substep, after its forces have acted.

A row that reaches its stop in mid-substep is slowed just enough to close its gap. If that impulse
were solved together with the forces, it could relieve the loaded rows for the whole substep: a foot
would lose the push that it gave before its ankle met the limit. So distant rows join late, and the
loaded ones may then only add to what they have given. `landings` finishes the impact.
"""

from fx2d_sim.kernels.data.scratch import LOADED, READY
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import choose


@stage
def set_aside_loads(w: World) -> None:
    """In the worlds that a row has just joined, which are the unsettled ones."""
    arriving, zero = w.progress[0].unsettled, uniform(w, 0.0)
    if not anywhere(arriving > 0.0):
        return
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if row.jointed and row.response == READY:
            contact = w.contacts[row.index]
            given = contact.part * arriving == LOADED
            contact.given_impulse = choose(given, contact.impulse, (zero, zero, zero))
            contact.impulse = choose(given, (zero, zero, zero), contact.impulse)
    for index in range(w.counts[0].stops):
        row = w.stop_rows[index]
        if row.response == READY:
            stop = w.stops[row.index]
            stop.given_impulse = where(stop.part * arriving == LOADED, stop.limit_impulse, 0.0)
            stop.limit_impulse -= stop.given_impulse
