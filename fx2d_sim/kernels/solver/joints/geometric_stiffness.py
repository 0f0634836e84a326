"""Keep a light link under great tension from vibrating faster than a substep resolves.

Joint forces f at arms r resist a link's turning with the geometric stiffness k = Σ f·r. It is
integrated explicitly, which is stable only while k h² / I < 4. So the link gets the inertia

    ΔI = max(STABILITY_MARGIN k h² - I, 0)

and keeps its angular momentum as ΔI grows and its spin as ΔI shrinks, which can only remove energy.
An armature keeps its own momentum meanwhile: it resists the change from its speed before the link was slowed.
Source: Andrews, Teichmann and Kry, "Geometric stiffness for real-time constrained multibody dynamics", 2017.
"""

from fx2d_sim.kernels.constants import CURVATURE_GAIN, STABILITY_MARGIN
from fx2d_sim.kernels.data.tables import Stage
from fx2d_sim.kernels.data.world import World, enabled
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, anywhere, float32, uniform, where
from fx2d_sim.kernels.solver.joints.jacobians import body_at, term_at


@stage
def add_stabilising_inertia(w: World, h: float) -> Lanes:
    """Return the value of `Progress.lagging`."""
    lagging, w.counts[0].slowed = uniform(w, 0.0), False
    margin = float32(STABILITY_MARGIN if enabled(w, Stage.STABILISING_INERTIA.value) else 0.0)
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        body, info = w.bodies[index], w.body_infos[index]
        if info.first_end == info.last_end:
            continue
        stiffening, load = body.tension * (h * h), w.loads[index]
        extra = max(stiffening * margin - load.effective_inertia, 0.0)
        turning = body.inertia * body.spin * body.spin * (h * h)
        lagging = max(max(abs(stiffening), turning) * load.drift_factor, lagging)
        lagging = max(where(stiffening > load.stiff_from, CURVATURE_GAIN, 0.0), lagging)
        load.spin_taken = load.energy_taken = 0.0
        if anywhere(extra + body.extra_inertia > 0.0):
            inverse, spin = 1.0 / (load.inertia + extra), body.spin
            body.spin *= where(extra > body.extra_inertia, (load.inertia + body.extra_inertia) * inverse, 1.0)
            load.spin_taken, w.counts[0].slowed = spin - body.spin, True
            load.inertia_added = max(extra - body.extra_inertia, 0.0)
            load.energy_taken = load.inertia_added * body.spin * body.spin
            body.extra_inertia, w.motions[index].inverse_inertia = extra, inverse
        body.tension = 0.0
    return lagging


@stage
def speed_taken(w: World, n: int, k: int) -> Lanes:
    """What slowing its links has taken from the speed of node n's axis k."""
    total = uniform(w, 0.0)
    for index in range(2 * w.nodes[n].first_term - 2, 2 * w.nodes[n].last_term):
        end = w.jacobians[2 * term_at(w, n, index >> 1) + (index & 1)]
        total += end.arms[k] * w.loads[body_at(w, n, index)].spin_taken
    return total


@kernel
def link_lacks(w: World, body: int, h: Lanes) -> Lanes:
    """The inertia that the link would get at this substep, under its present tension, if that is positive."""
    return w.bodies[body].tension * h * h * STABILITY_MARGIN - w.loads[body].effective_inertia


@stage
def lacking_inertia(w: World, h: Lanes) -> Lanes:
    """The most that any link would get."""
    most = uniform(w, 0.0)
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        if w.body_infos[index].first_end < w.body_infos[index].last_end:
            most = max(link_lacks(w, index, h), most)
    return most
