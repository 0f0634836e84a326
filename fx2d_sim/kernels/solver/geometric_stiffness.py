"""Keep a light link under great tension from vibrating faster than a substep resolves.

Joint forces f at arms r resist a link's turning with the geometric stiffness k = Σ f·r. It is
integrated explicitly, which is stable only while k h² / I < 4. So the link gets the inertia

    ΔI = max(STABILITY_MARGIN k h² - I, 0)

and keeps its angular momentum as ΔI grows and its spin as ΔI shrinks, which can only remove energy.
Source: Andrews, Teichmann and Kry, "Geometric stiffness for real-time constrained multibody dynamics", 2017.
"""

from fx2d_sim.kernels.constants import STABILITY_MARGIN
from fx2d_sim.kernels.data.tables import Stage
from fx2d_sim.kernels.data.world import World, enabled
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import Mask, anywhere, float32, uniform, where


@stage
def add_stabilising_inertia(w: World, h: float) -> Mask:
    """Return the worlds in which a link is stiff enough to need its curvature term corrected."""
    stiffened = uniform(w, 0.0) > 0.0
    margin = float32(STABILITY_MARGIN if enabled(w, Stage.STABILISING_INERTIA.value) else 0.0)
    for mover in range(len(w.movers)):
        index = w.movers[mover]
        body, info = w.bodies[index], w.body_infos[index]
        if info.first_end == info.last_end:
            w.motions[index].spin_squared = body.spin * body.spin
            continue
        stiffening, inertia = body.tension * (h * h), w.loads[index].effective_inertia
        extra = max(stiffening * margin - inertia, 0.0)
        stiffened = stiffened | (stiffening > w.loads[index].stiff_from)
        if anywhere(extra + body.extra_inertia > 0.0):
            inverse = 1.0 / (body.inertia + extra)
            body.spin *= where(extra > body.extra_inertia, (body.inertia + body.extra_inertia) * inverse, 1.0)
            body.extra_inertia, w.motions[index].inverse_inertia = extra, inverse
        body.tension, w.motions[index].spin_squared = 0.0, body.spin * body.spin
    return stiffened
