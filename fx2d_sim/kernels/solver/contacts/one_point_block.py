"""One rigid point and its friction, solved in closed form. Most of a mechanism's contacts are such.

    sticking:   W (λ_n, λ_t) = (bias - u_n, -u_t)
    sliding:    λ_t = ±μ λ_n,    λ_n = (bias - u_n) / (W_nn ± μ W_nt)

u is the speed without this contact. Source: the cases of Coulomb's law in a plane, as in Wang and Mason,
"Two-dimensional rigid-body collisions with friction" (1992).
"""

from fx2d_sim.kernels.constants import MIN_INVERSE_MASS
from fx2d_sim.kernels.data.scratch import Contact
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Triple, uniform, where


@kernel
def invert_point(contact: Contact, diagonal: Triple, lower: Triple, free: Triple) -> None:
    """As `invert_manifold`, for the first point and the friction alone."""
    contact.point = diagonal[0], lower[1], diagonal[2]
    inverse = 1.0 / diagonal[2]
    leverage = lower[1] * inverse
    contact.point_inverse = 1.0 / max(diagonal[0] - lower[1] * leverage, free[0] * MIN_INVERSE_MASS), leverage, inverse


@kernel
def solve_point(contact: Contact, speeds: Triple, old: Triple) -> Triple:
    """The point sticks, or else slides on the edge of its cone."""
    (inverse_mass, coupling, _), (stuck_inverse, leverage, inverse) = contact.point, contact.point_inverse
    need = contact.first_bias - speeds[0] + inverse_mass * old[0] + coupling * old[2]
    holding = old[2] + leverage * old[0] - speeds[2] * inverse
    load = (need - coupling * holding) * stuck_inverse
    friction = holding - leverage * load
    pull = where(friction > 0.0, contact.friction, -contact.friction)
    slid = max(need, 0.0) / max(inverse_mass + pull * coupling, inverse_mass * MIN_INVERSE_MASS)
    sticks = min(need, contact.friction * load - abs(friction)) > 0.0
    return where(sticks, load, slid), uniform(load, 0.0), where(sticks, friction, pull * slid)
