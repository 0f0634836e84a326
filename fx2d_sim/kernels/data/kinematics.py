"""Bodies' poses and velocities, for collision detection and the solver alike."""

from fx2d_sim.kernels.constants import UNCAPPED
from fx2d_sim.kernels.data.scratch import Motion, Row, Shift
from fx2d_sim.kernels.data.state import Body
from fx2d_sim.kernels.data.tables import STATIC
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Lanes, Triple
from fx2d_sim.kernels.simd.records import Table
from fx2d_sim.kernels.simd.triples import add, add_scaled, scale, unrotate


@kernel
def velocity(of: Body | Motion | Shift) -> Triple:
    return of.vx, of.vy, of.spin


@kernel
def offset(a: Body, b: Body) -> tuple[Lanes, Lanes]:
    """From a's centre to b's."""
    return (b.x - a.x) + (b.x_low - a.x_low), (b.y - a.y) + (b.y_low - a.y_low)


@kernel
def set_velocity(of: Motion | Shift, value: Triple) -> None:
    of.vx, of.vy, of.spin = value


@kernel
def push(motion: Motion, x: Lanes, y: Lanes, torque: Lanes) -> None:
    motion.vx += motion.inverse_mass * x
    motion.vy += motion.inverse_mass * y
    motion.spin += motion.inverse_inertia * torque


@kernel
def total_speed(w: World) -> Lanes:
    """Of all bodies. It is huge or NaN if the solver has failed."""
    total = w.settings[0].failure * UNCAPPED
    for i in range(len(w.bodies)):
        body = w.bodies[i]
        total += abs(body.vx) + abs(body.vy) + abs(body.spin) + (body.x + body.y + body.angle) * 0
    return total


@kernel
def row_speeds(nx: Lanes, ny: Lanes, arm_a: Triple, arm_b: Triple, a: Triple, b: Triple) -> Triple:
    """Of a manifold between bodies with the velocities a and b: its two points' opening, and its sliding."""
    opening, sliding = unrotate(nx, ny, b[0] - a[0], b[1] - a[1])
    return add((opening, opening, sliding), add_scaled(scale(arm_b, b[2]), arm_a, -a[2]))


@kernel
def contact_speeds(w: World, row: Row, of: Table[Body] | Table[Motion] | Table[Shift]) -> Triple:
    pair, (x, y, spin) = w.pairs[row.index], velocity(of[row.b])
    if w.body_infos[row.a].kind == STATIC:
        opening, sliding = unrotate(pair.nx, pair.ny, x, y)
        return add_scaled((opening, opening, sliding), pair.arm_b, spin)
    return row_speeds(pair.nx, pair.ny, pair.arm_a, pair.arm_b, velocity(of[row.a]), (x, y, spin))
