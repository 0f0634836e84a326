"""Restitution: a contact gives back a share e of the impulse that stopped it.

    λ_restitution ≥ e λ_compression

A bounce takes three substeps: one closes the gap, one finishes stopping, and one pushes off.
Source: Poisson's hypothesis, as in Anitescu and Potra (1997).
"""

from fx2d_sim.kernels.constants import RESTITUTION_SPEED
from fx2d_sim.kernels.data.scratch import Contact
from fx2d_sim.kernels.data.state import Pair
from fx2d_sim.kernels.data.tables import PairInfo
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Lanes, Triple, anywhere, sqrt, where
from fx2d_sim.kernels.simd.triples import choose

LANDING, STOPPING, LEAVING = 0.0, 1.0, 2.0


@kernel
def prepare_restitution(
    w: World, index: int, info: PairInfo, speeds: tuple[Lanes, Lanes], elasticity: Lanes, rate: float
) -> None:
    pair, contact = w.pairs[index], w.contacts[index]
    contact.bouncing = contact.first_min_impulse = contact.second_min_impulse = 0.0
    if not anywhere(elasticity + pair.bounce_stage > 0.0):
        return
    first = speeds[0] + pair.first_gap * rate < speeds[1] + pair.second_gap * rate
    approach = -where(first, speeds[0], speeds[1])
    landing = (pair.bounce_stage == LANDING) & (approach > RESTITUTION_SPEED) & (elasticity > 0.0)
    bouncing = landing | (pair.bounce_stage > LANDING)
    if not anywhere(bouncing):
        return
    contact.bouncing = where(bouncing, 1.0, 0.0)
    contact.first_min_impulse = where(pair.bounce_stage == LEAVING, pair.first_rebound, 0.0)
    contact.second_min_impulse = where(pair.bounce_stage == LEAVING, pair.second_rebound, 0.0)
    # Loads add `closing` to the approach in each substep. Allow for it, so that a bounce's height is exact.
    a, b, gap = w.loads[info.a], w.loads[info.b], max(where(first, pair.first_gap, pair.second_gap), 0.0)
    closing = max((a.dvx - b.dvx) * pair.nx + (a.dvy - b.dvy) * pair.ny, 0.0)
    impact = sqrt((approach + closing * 0.5) * (approach + closing * 0.5) + 2.0 * closing * rate * gap)
    share = min((elasticity * impact + closing * 0.5) / (approach + 2.0 * closing), 1.0)
    pair.bounce_share = where(landing, share, pair.bounce_share)


@kernel
def finish_restitution(pair: Pair, contact: Contact, force: Triple) -> Triple:
    """Move on a stage, and return the force to start the next substep from: a bounce's own is no guide."""
    bouncing, impulse, stage = contact.bouncing > 0.0, contact.impulse, pair.bounce_stage
    if not anywhere(bouncing):
        return force
    struck = bouncing & ((stage == STOPPING) | ((stage == LANDING) & (impulse[0] + impulse[1] > 0.0)))
    first, second = (
        where(stage == STOPPING, pair.first_rebound, 0.0),
        where(stage == STOPPING, pair.second_rebound, 0.0),
    )
    pair.first_rebound = where(struck, first + pair.bounce_share * impulse[0], pair.first_rebound)
    pair.second_rebound = where(struck, second + pair.bounce_share * impulse[1], pair.second_rebound)
    pair.bounce_stage = where(struck, stage + 1.0, LANDING)
    return choose(struck | (stage == LEAVING), pair.force, force)
