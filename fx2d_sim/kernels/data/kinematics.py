"""Reading bodies' poses and velocities, for collision detection and the solver alike."""

from fx2d_sim.kernels.data.scratch import Motion
from fx2d_sim.kernels.data.state import Body
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Lanes, Triple


@kernel
def velocity(of: Body | Motion) -> Triple:
    return of.vx, of.vy, of.spin


@kernel
def offset(a: Body, b: Body) -> tuple[Lanes, Lanes]:
    """From a's centre to b's."""
    return (b.x - a.x) + (b.x_low - a.x_low), (b.y - a.y) + (b.y_low - a.y_low)
