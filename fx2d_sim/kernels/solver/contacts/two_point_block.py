"""Two normal rows, solved together and exactly, and their one friction row.

    0 ≤ λ  ⊥  W λ + u - bias ≥ 0          for λ = (λ_1, λ_2)

It is solved first with the friction row eliminated, as if it stuck, and else with friction at its bound.
In a plane, both points slide along the same line. Triples hold: first point, second point, friction.
Source: the block solver of Box2D 2.4.
"""

from fx2d_sim.kernels.constants import MIN_INVERSE_MASS
from fx2d_sim.kernels.data.scratch import Contact
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, rounded, where
from fx2d_sim.kernels.simd.triples import choose, clamp
from fx2d_sim.kernels.solver.joints.force_laws import soft_compliance


@kernel
def _invert(first: Lanes, second: Lanes, coupling: Lanes) -> Triple:
    """Impulse per speed: on each point alone, and on the second while the first is held."""
    inverse = 1.0 / first
    return inverse, 1.0 / second, 1.0 / max(second - coupling * coupling * inverse, second * MIN_INVERSE_MASS)


@kernel
def invert_manifold(contact: Contact, diagonal: Triple, lower: Triple, free: Triple, soft: int) -> None:
    """From the rows' inverse effective mass matrix, and what its diagonal would be with no joints."""
    first_soft, second_soft, contact.sliding_compliance = diagonal[0], diagonal[1], 0.0
    if soft:
        first_soft += soft_compliance(contact.softening, contact.soft_mass, diagonal[0])
        second_soft += soft_compliance(contact.second_softening, contact.soft_mass, diagonal[1])
        deeper = min(contact.softening, contact.second_softening)
        contact.sliding_compliance = soft_compliance(deeper, contact.soft_mass, diagonal[2]) * contact.creep
        contact.soft_diagonal = first_soft, second_soft, diagonal[2] + contact.sliding_compliance
    inverse = 1.0 / (diagonal[2] + contact.sliding_compliance)
    contact.diagonal, contact.lower = diagonal, lower
    contact.leverage = leverage = lower[1] * inverse, lower[2] * inverse, inverse
    contact.inverse = _invert(first_soft, second_soft, lower[0])
    contact.stuck_coupling = lower[0] - lower[1] * leverage[1]
    first_stuck = max(first_soft - lower[1] * leverage[0], free[0] * MIN_INVERSE_MASS)
    second_stuck = max(second_soft - lower[2] * leverage[1], free[1] * MIN_INVERSE_MASS)
    contact.stuck_inverse = _invert(first_stuck, second_stuck, contact.stuck_coupling)


@kernel
def _solve_normals(
    contact: Contact, first_need: Lanes, second_need: Lanes, inverse: Triple, coupling: Lanes
) -> tuple[Lanes, Lanes]:
    """Clamping the second impulse as if both points pushed, then each in turn, covers all four cases."""
    second = (second_need - coupling * first_need * inverse[0]) * inverse[2]
    first = max(
        (first_need - coupling * max(second, contact.second_min_impulse)) * inverse[0], contact.first_min_impulse
    )
    return first, max((second_need - coupling * first) * inverse[1], contact.second_min_impulse)


@kernel
def needs(contact: Contact, speeds: Triple, old: Triple) -> tuple[Lanes, Lanes]:
    """By how much each point would miss its bias if the manifold gave no impulse."""
    diagonal, lower = contact.diagonal, contact.lower
    return (
        contact.first_bias - speeds[0] + diagonal[0] * old[0] + lower[0] * old[1] + lower[1] * old[2],
        contact.second_bias - speeds[1] + lower[0] * old[0] + diagonal[1] * old[1] + lower[2] * old[2],
    )


@kernel
def _slide(
    contact: Contact, first_need: Lanes, second_need: Lanes, friction: Lanes, old: Triple, pull: Lanes
) -> Triple:
    """Friction that lightens the load would overshoot from sweep to sweep, so its step is damped by that much."""
    lower, inverse = contact.lower, contact.inverse
    lightening = max(max(pull * lower[1] * inverse[0], pull * lower[2] * inverse[1]), 0.0)
    grip = (contact.friction * (old[0] + old[1]) + lightening * abs(old[2])) / (1.0 + lightening)
    drag = clamp(friction, -grip, grip)
    slid = _solve_normals(contact, first_need - lower[1] * drag, second_need - lower[2] * drag, inverse, lower[0])
    grip = contact.friction * (slid[0] + slid[1])
    return slid[0], slid[1], clamp(drag, -grip, grip)


@stage
def _slide_and_lift(contact: Contact, first_need: Lanes, second_need: Lanes, holding: Lanes, pull: Lanes) -> Triple:
    """MuJoCo's convex friction: each point is one row along the edge of its cone, so sliding pushes it out."""
    lower, (first, second, sliding) = contact.lower, contact.soft_diagonal
    shared, lift = pull * pull * sliding, pull * holding * sliding
    first, second = first + 2.0 * pull * lower[1] + shared, second + 2.0 * pull * lower[2] + shared
    coupling = lower[0] + pull * (lower[1] + lower[2]) + shared
    first, second = _solve_normals(
        contact, first_need + lift, second_need + lift, _invert(first, second, coupling), coupling
    )
    return first, second, pull * (first + second)


@kernel
def solve_manifold(
    contact: Contact, first_need: Lanes, second_need: Lanes, sliding: Lanes, old: Triple, pressed: Mask, soft: int
) -> Triple:
    """Try whether friction holds, and else let the points slide. The result counts only where `pressed`."""
    lower, leverage = contact.lower, contact.leverage
    if soft:
        sliding += contact.sliding_compliance * old[2] - contact.sliding_bias
    holding = old[2] + leverage[0] * old[0] + leverage[1] * old[1] - sliding * leverage[2]
    first, second = _solve_normals(
        contact,
        first_need - lower[1] * holding,
        second_need - lower[2] * holding,
        contact.stuck_inverse,
        contact.stuck_coupling,
    )
    friction = holding - leverage[0] * first - leverage[1] * second
    impulse, pull = (first, second, friction), where(friction > 0.0, contact.friction, -contact.friction)
    slip = where(pressed, abs(friction) - rounded(contact.friction * (first + second)), 0.0)
    if soft and anywhere(min(slip, contact.creep) > 0.0):
        lifted = _slide_and_lift(contact, first_need, second_need, holding, pull)
        impulse, slip = choose(min(slip, contact.creep) > 0.0, lifted, impulse), where(contact.creep > 0.0, 0.0, slip)
    if anywhere(slip > 0.0):
        impulse = choose(slip > 0.0, _slide(contact, first_need, second_need, friction, old, pull), impulse)
    return impulse
