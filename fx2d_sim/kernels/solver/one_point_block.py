"""One visit to a contact that is rigid and touches at one point, as most of a mechanism's do: it has a closed form."""

from fx2d_sim.kernels.data.scratch import Contact
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Triple, uniform, where
from fx2d_sim.kernels.solver.limit_rows import LEAST_MOBILITY


@kernel
def invert_point(contact: Contact, diagonal: Triple, lower: Triple, free: Triple) -> None:
    """As `invert_manifold`, for the first point and the friction alone."""
    contact.point = diagonal[0], lower[1], diagonal[2]
    inverse = 1.0 / diagonal[2]
    leverage = lower[1] * inverse
    contact.point_inverse = 1.0 / max(diagonal[0] - lower[1] * leverage, free[0] * LEAST_MOBILITY), leverage, inverse


@kernel
def solve_point(contact: Contact, speeds: Triple, old: Triple) -> Triple:
    """The point sticks, or else slides on the edge of its cone."""
    (mobility, coupling, _), (stuck_inverse, leverage, inverse) = contact.point, contact.point_inverse
    need = contact.first_goal - speeds[0] + mobility * old[0] + coupling * old[2]
    holding = old[2] + leverage * old[0] - speeds[2] * inverse
    load = (need - coupling * holding) * stuck_inverse
    friction = holding - leverage * load
    pull = where(friction > 0.0, contact.friction, -contact.friction)
    slid = max(need, 0.0) / max(mobility + pull * coupling, mobility * LEAST_MOBILITY)
    sticks = min(need, contact.friction * load - abs(friction)) > 0.0
    return where(sticks, load, slid), uniform(load, 0.0), where(sticks, friction, pull * slid)
