"""What an Euler step in joint coordinates gets wrong, for scenes that follow one.

It takes the links' centripetal accelerations a = Σ ±ω² r, as in contacts/joint_space.py, at the step's start. Their
mean over the step comes a time T = h / 2 later. The difference acts like a force on each link:

    f = m T Σ ±r d(ω²)/dt

So a mechanism gains momentum as it swings its legs. Source: semi-implicit Euler in MuJoCo's "Computation" chapter.
"""

from fx2d_sim.kernels.data.tables import DYNAMIC
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes
from fx2d_sim.kernels.simd.triples import rotate
from fx2d_sim.kernels.solver.contacts.joint_space import branch_arms


@kernel
def _lagging_square(w: World, body: int) -> Lanes:
    """T d(ω²)/dt."""
    lag = w.centripetal_lags[body]
    return lag.time * lag.growth * w.frames[body].enabled


@stage
def add_lag(w: World, h: float) -> None:
    for index in range(len(w.lagged_accelerations)):
        body, frame, own = w.bodies[index], w.frames[index], w.lagged_accelerations[index]
        (x, y), square = rotate(body.cos, body.sin, frame.center_x, frame.center_y), _lagging_square(w, index)
        own.x, own.y = -square * x, -square * y
    for index in range(w.options[0].tree_length):
        branch = w.tree[index]
        above, own = w.lagged_accelerations[branch.parent], w.lagged_accelerations[branch.child]
        x, y, far_x, far_y = branch_arms(w, branch)
        inner, outer = _lagging_square(w, branch.parent), _lagging_square(w, branch.child)
        own.x, own.y = above.x - inner * far_x + outer * x, above.y - inner * far_y + outer * y
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        if w.body_infos[index].kind == DYNAMIC:
            motion, own, time = w.motions[index], w.lagged_accelerations[index], w.frames[index].enabled * h
            motion.vx, motion.vy = motion.vx + own.x * time, motion.vy + own.y * time


@stage
def note_spin_growth(w: World, rate: float) -> None:
    """Before the solver's velocities become the bodies' own."""
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        new, old = w.motions[index].spin, w.bodies[index].spin
        w.centripetal_lags[index].growth = (new - old) * (new + old) * rate + 0.0
