"""Speed up the sweeps where they crawl, as in a deep pile or under a heavy body.

A sweep's change Δλ is taken as a gradient, and the impulses of contacts and limits go on along a conjugate direction p:

    β = |Δλ|² / |Δλ_last|²,       λ += β p,       p ← β p + Δλ          and p ← 0 if β > 1

The next sweep projects λ back onto its bounds. Sweeps needed then grow as the root of a mass ratio.
Source: Silcowitz-Hansen, Niebe and Erleben, "A nonsmooth nonlinear conjugate gradient method for
interactive contact force problems" (2010).
"""

from fx2d_sim.kernels.data.scratch import READY
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import anywhere, uniform, where
from fx2d_sim.kernels.simd.triples import add, choose, dot, scale, subtract
from fx2d_sim.kernels.solver.contacts.contact_rows import push_contact
from fx2d_sim.kernels.solver.joints.cholesky import push_through_joints
from fx2d_sim.kernels.solver.joints.limit_rows import push_limit


@stage
def extrapolate(w: World, min_status: float, first: bool) -> None:
    """Call it between sweeps. The first call only notes the impulses."""
    progress, zero = w.progress[0], uniform(w, 0.0)
    zeros, norm = (zero, zero, zero), zero
    for index in range(0 if first else w.counts[0].contacts):
        if w.contact_rows[index].response == READY:
            contact = w.contacts[w.contact_rows[index].index]
            change = subtract(contact.impulse, contact.before)
            norm += where(contact.status >= min_status, dot(change, change), 0.0)
    for index in range(0 if first else w.counts[0].limits):
        if w.limit_rows[index].response == READY:
            limit = w.limits[w.limit_rows[index].index]
            step = limit.limit_impulse - limit.before
            norm += where(limit.status >= min_status, step * step, 0.0)
    ratio = norm / progress.last_norm
    descending, progress.last_norm = ratio <= 1.0, norm
    for index in range(w.counts[0].contacts):
        row = w.contact_rows[index]
        if row.response != READY:
            continue
        contact = w.contacts[row.index]
        if first:
            contact.direction, contact.before = zeros, contact.impulse
            continue
        moving = descending & (contact.status * progress.unconverged >= min_status)
        ahead = choose(moving, scale(contact.direction, ratio), zeros)
        contact.direction = choose(moving, add(ahead, subtract(contact.impulse, contact.before)), zeros)
        contact.impulse = contact.before = add(contact.impulse, ahead)
        if not anywhere(abs(ahead[0]) + abs(ahead[1]) + abs(ahead[2]) > 0.0):
            continue
        push_contact(w, row, ahead)
        if row.second_response == READY:
            push_through_joints(w, row, ahead, 3)
        else:
            push_through_joints(w, row, ahead, 2)
    for index in range(w.counts[0].limits):
        row = w.limit_rows[index]
        if row.response != READY:
            continue
        limit = w.limits[row.index]
        if first:
            limit.direction, limit.before = 0.0, limit.limit_impulse
            continue
        moving = descending & (limit.status * progress.unconverged >= min_status)
        further = where(moving, limit.direction * ratio, 0.0)
        limit.direction = where(moving, further + (limit.limit_impulse - limit.before), 0.0)
        limit.limit_impulse = limit.before = limit.limit_impulse + further
        if anywhere(abs(further) > 0.0):
            push_limit(w, row, further)
            push_through_joints(w, row, (further, further, further), 1)
