"""What happens to each body on its own: loads before the solve, and movement after it."""

from math import pi

from fx2d_sim.kernels.data.prefetch import fetch_ahead
from fx2d_sim.kernels.data.scratch import Motion
from fx2d_sim.kernels.data.state import Body
from fx2d_sim.kernels.data.tables import ANGLE, DYNAMIC, KINEMATIC, STATIC
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, uniform, where
from fx2d_sim.kernels.simd.trig import TAU_HIGH, TAU_LOW, nearest_turns, sin_cos
from fx2d_sim.kernels.simd.triples import choose, clamp

STEADINESS = 2.0
"""A taut link may vibrate through 1/sqrt(STEADINESS) radians of phase in a substep."""
TAUT = 0.02
"""An undamped link whose tension makes it vibrate through sqrt(TAUT) radians of phase in a substep is taut."""


@kernel
def velocity(of: Body | Motion) -> Triple:
    return of.vx, of.vy, of.spin


@kernel
def push(motion: Motion, x: Lanes, y: Lanes, twist: Lanes) -> None:
    motion.vx += motion.inverse_mass * x
    motion.vy += motion.inverse_mass * y
    motion.spin += motion.inverse_inertia * twist


@kernel
def offset(a: Body, b: Body) -> tuple[Lanes, Lanes]:
    """From a's centre to b's."""
    return (b.x - a.x) + (b.x_low - a.x_low), (b.y - a.y) + (b.y_low - a.y_low)


@stage
def weigh_bodies(w: World) -> None:
    """Give every body its inverse mass and no motion."""
    for index in range(len(w.bodies)):
        body, motion = w.bodies[index], w.motions[index]
        motion.vx = motion.vy = motion.spin = motion.inverse_mass = motion.inverse_inertia = 0.0
        motion.whirl = motion.revision = 0.0
        if w.body_infos[index].kind == DYNAMIC:
            motion.inverse_mass, motion.inverse_inertia = 1.0 / body.mass, 1.0 / body.inertia


@stage
def load_bodies(w: World, h: float) -> None:
    settings = w.settings[0]
    for index in range(len(w.bodies)):
        body, load = w.bodies[index], w.loads[index]
        if w.body_infos[index].kind == STATIC:
            load.gain_x = load.gain_y = 0.0
            continue
        fall, shove = where(body.asleep > 0.0, 0.0, body.gravity_scale * h), w.motions[index].inverse_mass * h
        load.gain_x = settings.gravity_x * fall + body.force_x * shove
        load.gain_y = settings.gravity_y * fall + body.force_y * shove
        load.twist = body.torque * h
        decay = body.damping * h
        load.kept = 1.0 / (1.0 + decay * (1.0 + decay * 0.5))
        load.geared_inertia, drag = body.inertia, uniform(w, 1e30)
        for row in range(w.body_infos[index].first_end, w.body_infos[index].last_end):
            hinge = w.axes[3 * w.nodes[w.body_ends[row] >> 1].joint + ANGLE]
            load.geared_inertia, drag = load.geared_inertia + hinge.armature, min(drag, hinge.damping * h)
        load.taut_from = TAUT * load.geared_inertia + drag


@stage
def steady_bodies(w: World, h: float) -> Mask:
    """Keep a light link under great tension from vibrating faster than a substep resolves.

    Such a link is given extra inertia, in a way that can only remove energy. Return the worlds
    that have a taut link.
    """
    taut = uniform(w, 0.0) > 0.0
    for mover in range(len(w.movers)):
        index = w.movers[mover]
        body, info = w.bodies[index], w.body_infos[index]
        if info.first_end == info.last_end:
            w.motions[index].whirl = body.spin * body.spin
            continue
        stiffening, inertia = body.tension * (h * h), w.loads[index].geared_inertia
        extra = max(stiffening * STEADINESS - inertia, 0.0)
        taut = taut | (stiffening > w.loads[index].taut_from)
        if anywhere(extra + body.extra_inertia > 0.0):
            inverse = 1.0 / (body.inertia + extra)
            body.spin *= where(extra > body.extra_inertia, (body.inertia + body.extra_inertia) * inverse, 1.0)
            body.extra_inertia, w.motions[index].inverse_inertia = extra, inverse
        body.tension, w.motions[index].whirl = 0.0, body.spin * body.spin
    return taut


@stage
def predict_motions(w: World) -> None:
    for mover in range(len(w.movers)):
        index = w.movers[mover]
        body, motion, load = w.bodies[index], w.motions[index], w.loads[index]
        motion.vx = (body.vx + load.gain_x) * load.kept
        motion.vy = (body.vy + load.gain_y) * load.kept
        motion.spin = (body.spin + load.twist * motion.inverse_inertia) * load.kept


@kernel
def _accumulate(high: Lanes, low: Lanes, change: Lanes) -> tuple[Lanes, Lanes]:
    change += low
    total = high + change
    return total, change - (total - high)


@kernel
def shift(body: Body, x: Lanes, y: Lanes) -> None:
    body.x, body.x_low = _accumulate(body.x, body.x_low, x)
    body.y, body.y_low = _accumulate(body.y, body.y_low, y)


@kernel
def orient(body: Body) -> None:
    """Bring the angle back within a turn, and its sine and cosine up to date."""
    wound = abs(body.angle) > 1.25 * pi
    if anywhere(wound):
        turns = where(wound, nearest_turns(body.angle), 0.0)
        body.angle -= turns * TAU_HIGH
        body.angle_low -= turns * TAU_LOW
        body.turns += turns
    body.sin, body.cos = sin_cos(body.angle, body.angle_low)


@kernel
def move(body: Body, change: Triple) -> None:
    shift(body, change[0], change[1])
    body.angle, body.angle_low = _accumulate(body.angle, body.angle_low, change[2])
    orient(body)


@stage
def keep_unless(mask: Mask, body: Body, before: Body) -> None:
    """Put back the body's pose and velocity, to the bit, outside the mask."""
    body.x, body.y, body.angle = choose(mask, (body.x, body.y, body.angle), (before.x, before.y, before.angle))
    body.x_low, body.y_low, body.angle_low = choose(
        mask, (body.x_low, body.y_low, body.angle_low), (before.x_low, before.y_low, before.angle_low)
    )
    body.cos, body.sin, body.turns = choose(
        mask, (body.cos, body.sin, body.turns), (before.cos, before.sin, before.turns)
    )
    body.vx, body.vy, body.spin = choose(mask, velocity(body), velocity(before))


@stage
def keep_velocities(w: World) -> None:
    """Take the solver's velocities as the bodies' own, and free `motions` to hold displacements."""
    for mover in range(len(w.movers)):
        body, motion = w.bodies[w.movers[mover]], w.motions[w.movers[mover]]
        # Adding 0 turns -0 into 0: the sign of a zero depends on which idle rows other lanes caused to run.
        body.vx, body.vy, body.spin = motion.vx + 0.0, motion.vy + 0.0, motion.spin + 0.0
        motion.vx = motion.vy = motion.spin = 0.0


@stage
def advance_bodies(w: World, h: float) -> None:
    for mover in range(len(w.movers)):
        index = w.movers[mover]
        body, pushed = w.bodies[index], w.motions[index]
        fetch_ahead(w)
        move(body, (body.vx * h + pushed.vx, body.vy * h + pushed.vy, body.spin * h + pushed.spin))
        if w.options[0].bounded and w.body_infos[index].kind == KINEMATIC:
            # Contacts hold the dynamic bodies inside the scene, but cannot move these.
            x = clamp(body.x, uniform(w, 0.0), w.settings[0].width)
            y = clamp(body.y, uniform(w, 0.0), w.settings[0].height)
            body.vx, body.vy = where(x == body.x, body.vx, 0.0), where(y == body.y, body.vy, 0.0)
            body.x, body.y = x, y
