"""Solve the rows that close in mid-substep after the forces have acted.

A speculative row slows its bodies just enough to close its gap. Solved with the forces, it could relieve
a loaded row for the whole substep. So it joins late, and each loaded row keeps the impulse λ₁ that it had:

    λ = λ₁ + λ₂,       λ₂ ≥ 0

impacts.py finishes the impact in the next substep. docs/solver.md derives both.
"""

from fx2d_sim.kernels.data.scratch import LOADED, READY
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import choose


@stage
def commit_loaded_rows(w: World) -> None:
    """In the worlds that a row has just joined, which are the unconverged ones."""
    arriving, zero = w.progress[0].unconverged, uniform(w, 0.0)
    if not anywhere(arriving > 0.0):
        return
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if row.jointed and row.response == READY:
            contact = w.contacts[row.index]
            given = contact.status * arriving == LOADED
            contact.committed_impulse = choose(given, contact.impulse, (zero, zero, zero))
            contact.impulse = choose(given, (zero, zero, zero), contact.impulse)
    for index in range(w.counts[0].limits):
        row = w.limit_rows[index]
        if row.response == READY:
            limit = w.limits[row.index]
            limit.committed_impulse = where(limit.status * arriving == LOADED, limit.limit_impulse, 0.0)
            limit.limit_impulse -= limit.committed_impulse
