"""Each body on its own: its free velocity before the solve, and its move after it.

    v* = (v + h g + h M⁻¹ f) / (1 + c h + (c h)² / 2)          q' = q + h v'

The divisor is exp(c h) to second order, for damping c. Source: the leapfrog form of Verlet's method
(1967). Poses are summed in two float32 parts, by Kahan's compensated summation (1965).
"""

from math import pi

from fx2d_sim.kernels.constants import (
    DRIFT_PHASE,
    EASY_MASS_RATIO,
    HEAVIEST_WEIGHT,
    LIGHTEST_LINK,
    PILE_WEIGHT,
    STIFF_PHASE,
    UNCAPPED,
)
from fx2d_sim.kernels.data.kinematics import set_velocity, velocity
from fx2d_sim.kernels.data.prefetch import prefetch
from fx2d_sim.kernels.data.state import Body
from fx2d_sim.kernels.data.tables import ANGLE, DYNAMIC, KINEMATIC, NONE, PINNED, STATIC, SUM
from fx2d_sim.kernels.data.world import World, axis_at
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import Lanes, Mask, Triple, anywhere, sqrt, uniform, where
from fx2d_sim.kernels.simd.trig import TAU_HIGH, TAU_LOW, nearest_turns, sin_cos
from fx2d_sim.kernels.simd.triples import add, choose, clamp
from fx2d_sim.kernels.solver.joints.drivetrain import rigid_armature


@stage
def invert_masses(w: World) -> None:
    """Give every body its inverse mass and no motion."""
    lightest, heaviest = uniform(w, 0.0), uniform(w, 0.0)
    for index in range(len(w.bodies)):
        body, motion = w.bodies[index], w.motions[index]
        motion.vx = motion.vy = motion.spin = motion.inverse_mass = motion.inverse_inertia = 0.0
        if w.body_infos[index].kind == DYNAMIC:
            motion.inverse_mass, motion.inverse_inertia = 1.0 / body.mass, 1.0 / body.inertia
            on = w.frames[index].enabled if len(w.live) else uniform(w, 1.0)
            lightest, heaviest = max(lightest, motion.inverse_mass * on), max(heaviest, body.mass * on)
    progress = w.progress[0]
    progress.pile_weight = max(lightest * heaviest * (PILE_WEIGHT / EASY_MASS_RATIO), PILE_WEIGHT)
    progress.link_weight = min(progress.pile_weight * (1 / PILE_WEIGHT), HEAVIEST_WEIGHT if w.counts[0].nodes else 1.0)


@stage
def gather_loads(w: World, h: float) -> None:
    settings = w.settings[0]
    for index in range(len(w.bodies)):
        body, load = w.bodies[index], w.loads[index]
        load.spin_taken = 0.0
        if w.body_infos[index].kind == STATIC:
            load.dvx = load.dvy = 0.0
            continue
        fall, per_force = where(body.asleep > 0.0, 0.0, body.gravity_scale * h), w.motions[index].inverse_mass * h
        load.dvx = settings.gravity_x * fall + body.force_x * per_force
        load.dvy = settings.gravity_y * fall + body.force_y * per_force
        load.torque = body.torque * h
        decay = body.damping * h
        load.damping_factor = 1.0 / (1.0 + decay * (1.0 + decay * 0.5))
        if len(w.live):
            load.damping_factor *= w.frames[index].enabled
        if w.body_infos[index].first_end == w.body_infos[index].last_end:
            continue
        turning, sliding, drag = uniform(w, 0.0), uniform(w, 0.0), uniform(w, UNCAPPED)
        load.effective_inertia = body.inertia
        for row in range(w.body_infos[index].first_end, w.body_infos[index].last_end):
            n = w.terms[w.body_ends[row] >> 1].node
            if w.nodes[n].frame == SUM:
                continue
            armature, damper = rigid_armature(w, n, ANGLE), w.axes[3 * w.nodes[n].joint + ANGLE].damping * h
            load.effective_inertia += armature
            turning, drag = max(armature + damper, turning), min(drag, damper)
            for k in range(2 * (w.nodes[n].frame != PINNED)):
                sliding = max(rigid_armature(w, n, k) + w.axes[3 * w.nodes[n].joint + k].damping * h, sliding)
        load.inertia, motion = max(body.inertia, turning * LIGHTEST_LINK), w.motions[index]
        if anywhere((load.inertia > body.inertia) | (sliding * LIGHTEST_LINK > body.mass)):
            motion.inverse_mass = 1.0 / max(body.mass, sliding * LIGHTEST_LINK)
            motion.inverse_inertia = 1.0 / load.inertia
        load.drift_factor = 1.0 / (DRIFT_PHASE * load.effective_inertia + sqrt(drag * load.effective_inertia))
        load.stiff_from = STIFF_PHASE * load.effective_inertia + drag


@stage
def integrate_velocities(w: World) -> None:
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        body, motion, load = w.bodies[index], w.motions[index], w.loads[index]
        motion.vx = (body.vx + load.dvx) * load.damping_factor
        motion.vy = (body.vy + load.dvy) * load.damping_factor
        motion.spin = (body.spin + load.torque * motion.inverse_inertia) * load.damping_factor
    for mover in range(len(w.drags)):
        motion = w.motions[w.live_movers[mover]]
        set_velocity(motion, add(velocity(motion), velocity(w.drag_changes[mover])))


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
def store_velocities(w: World) -> None:
    """Take the solver's velocities as the bodies' own, and free `motions` to hold displacements."""
    jolt = uniform(w, 0.0)
    for mover in range(w.counts[0].movers):
        body, motion = w.bodies[w.live_movers[mover]], w.motions[w.live_movers[mover]]
        jolt = max(abs(motion.vx - body.vx) + abs(motion.vy - body.vy), jolt)
        # Adding 0 turns -0 into 0: the sign of a zero depends on which idle rows other lanes caused to run.
        body.vx, body.vy, body.spin = motion.vx + 0.0, motion.vy + 0.0, motion.spin + 0.0
        motion.vx = motion.vy = motion.spin = 0.0
    w.attempts[0].jolt = jolt


@stage
def integrate_positions(w: World, h: float) -> None:
    for mover in range(w.counts[0].movers):
        index = w.live_movers[mover]
        body, correction = w.bodies[index], w.motions[index]
        prefetch(w)
        x, y, turn = body.vx * h + correction.vx, body.vy * h + correction.vy, body.spin * h + correction.spin
        if w.options[0].broad_phase and anywhere(abs(x) + abs(y) + abs(turn) == 0.0):  # one world, and often at rest
            continue
        move(body, (x, y, turn))
        if w.options[0].bounded and w.body_infos[index].kind == KINEMATIC:
            # Contacts hold the dynamic bodies inside the scene, but cannot move these.
            x = clamp(body.x, uniform(w, 0.0), w.settings[0].width)
            y = clamp(body.y, uniform(w, 0.0), w.settings[0].height)
            body.vx, body.vy = where(x == body.x, body.vx, 0.0), where(y == body.y, body.vy, 0.0)
            body.x, body.y = x, y
    for number in range(3 * w.counts[0].nodes if len(w.drivetrains) else 0):
        row = w.axis_infos[axis_at(w, number)].drivetrain
        if row != NONE:
            w.drivetrains[row].rotor_offset += w.drivetrains[row].rotor_slip * h
