"""Going back to the start of a step, for the worlds whose try at it failed or that took no part in it."""

from fx2d_sim.kernels.collision.broad_phase import pairs_in_use
from fx2d_sim.kernels.data.kinematics import set_velocity, velocity
from fx2d_sim.kernels.data.world import World, pair_at
from fx2d_sim.kernels.simd.compiling import stage
from fx2d_sim.kernels.simd.lanes import Mask, negate, where
from fx2d_sim.kernels.simd.triples import choose
from fx2d_sim.kernels.solver.stepping.integration import keep_unless
from fx2d_sim.kernels.solver.stepping.reset import clear_pairs, set_drivetrain


@stage
def save_checkpoint(w: World) -> None:
    """Only what a step changes and the next try would read, since every step pays for this."""
    for mover in range(w.counts[0].movers):
        w.saved_bodies[mover] = w.bodies[w.live_movers[mover]]
    for n in range(len(w.nodes)):
        w.saved_joints[n] = w.joints[w.nodes[n].joint].active
        for k in range(3):
            if not w.axis_infos[3 * n + k].locked:
                axis, saved = w.axes[3 * w.nodes[n].joint + k], w.saved_axes[3 * n + k]
                saved.integral, saved.motor_force, saved.limit_force = axis.integral, axis.motor_force, axis.limit_force
    for index in range(len(w.drivetrains)):
        w.saved_drivetrains[index] = w.drivetrains[index]
    for mover in range(len(w.drags)):
        set_velocity(w.saved_drags[mover], w.drags[mover].forced)
    for index in range(len(w.table_frictions)):
        w.saved_table_frictions[index] = w.table_frictions[index]
    if w.options[0].broad_phase:
        w.saved_settings[0].pair_count = w.settings[0].pair_count
        for index in range(pairs_in_use(w)):
            w.saved_pairs[index] = w.pairs[index]
    else:
        for number in range(w.counts[0].pairs):
            w.saved_pairs[number].force = w.pairs[pair_at(w, number)].force


@stage
def roll_back(w: World, mask: Mask) -> None:
    for mover in range(w.counts[0].movers):
        body, saved = w.bodies[w.live_movers[mover]], w.saved_bodies[mover]
        keep_unless(negate(mask), body, saved)
        body.tension, body.extra_inertia = (
            where(mask, saved.tension, body.tension),
            where(mask, saved.extra_inertia, body.extra_inertia),
        )
        body.rest_time, body.asleep = (
            where(mask, saved.rest_time, body.rest_time),
            where(mask, saved.asleep, body.asleep),
        )
    for n in range(len(w.nodes)):
        joint = w.joints[w.nodes[n].joint]
        joint.active = where(mask, w.saved_joints[n], joint.active)
        for k in range(3):
            if not w.axis_infos[3 * n + k].locked:
                axis, old = w.axes[3 * w.nodes[n].joint + k], w.saved_axes[3 * n + k]
                axis.integral, axis.motor_force, axis.limit_force = choose(
                    mask,
                    (old.integral, old.motor_force, old.limit_force),
                    (axis.integral, axis.motor_force, axis.limit_force),
                )
    for index in range(len(w.drivetrains)):
        train, was = w.drivetrains[index], w.saved_drivetrains[index]
        set_drivetrain(train, mask, was.force, (was.lagged_effort, was.rotor_offset, was.rotor_slip))
    for mover in range(len(w.drags)):
        w.drags[mover].forced = choose(mask, velocity(w.saved_drags[mover]), w.drags[mover].forced)
    for index in range(len(w.table_frictions)):
        table = w.table_frictions[index]
        table.force = choose(mask, w.saved_table_frictions[index].force, table.force)
    if w.options[0].broad_phase:  # one world at a time
        w.settings[0].pair_count = w.saved_settings[0].pair_count
        for index in range(pairs_in_use(w)):
            w.pairs[index] = w.saved_pairs[index]
    else:
        clear_pairs(w, mask)
        for number in range(w.counts[0].pairs):
            pair = w.pairs[pair_at(w, number)]
            pair.force = choose(mask, w.saved_pairs[number].force, pair.force)


@stage
def back_up(w: World) -> None:
    for slot in range(len(w.backup)):
        w.backup[slot] = w.memory[slot]


@stage
def restore(w: World, mask: Mask) -> None:
    for slot in range(len(w.backup)):
        w.memory[slot] = where(mask, w.backup[slot], w.memory[slot])
