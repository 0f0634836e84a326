"""The laws of docs/solver.md, on seeded random scenes, in one world and in a batch."""

import math
from functools import partial

import numpy as np
import pytest
from mechanisms import advance, ball, box, chain, column, fixture, plane, rectangle, run, segments, world
from random_scenes import ROOM, SUBSTEPS, energies, energy_range, geared, histories, linkage, momenta, pile

from fx2d_sim.kernels.constants import SHORTEST_SUBSTEP, SLOP
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.spec.parts import (
    FREE,
    LOCKED,
    WORLD,
    AxisPart,
    Blueprint,
    BodyKind,
    BodyPart,
    ControlMode,
    FrameKind,
    JointPart,
    ShapePart,
)

CONSERVATIVE = {
    "anchored": linkage,
    "floating": partial(linkage, floating=True),
    "bouncing": partial(linkage, solid=True),
    "geared": geared,
    "gas": partial(pile, elastic=True),
}
SEEDS = range(100, 120)


def cases(test):
    """Each seed takes another substep, and every fourth runs in a batch."""
    values = [(seed, SUBSTEPS[seed % len(SUBSTEPS)], seed % 4 == 0) for seed in SEEDS]
    return pytest.mark.parametrize(("seed", "substep", "batch"), values)(test)


def refinement(model, state):
    return model.rows(state, "settings")["refinement"][0]


@cases
@pytest.mark.parametrize("kind", CONSERVATIVE)
def test_energy_is_never_gained_and_is_kept_where_resolved(kind, seed, substep, batch):
    def measure(model, state):
        return *energies(model, state), refinement(model, state)

    for values in histories(CONSERVATIVE[kind](seed), substep, 3, measure, batch):
        lowest, highest = energy_range(values[:, :2])
        resolved = substep / 2 ** values[:, 2].max() >= 2 * SHORTEST_SUBSTEP
        assert highest < 0.01
        assert lowest > -0.01 or not resolved


@cases
@pytest.mark.parametrize("more", [{}, {"solid": True}])
def test_friction_backlash_and_pulleys_gain_no_energy(more, seed, substep, batch):
    for values in histories(geared(seed, lossy=True, **more), substep, 3, energies, batch):
        assert energy_range(values)[1] < 0.01


def test_a_loop_that_a_tonne_has_stretched_gains_no_energy_when_its_substep_is_halved():
    assert energy_range(histories(geared(336, lossy=True), 0.001, 1, energies)[0])[1] < 0.01


def test_a_whip_in_a_gear_gains_no_energy():
    """The curvature terms of the gear's joints cancel just as it cracks."""
    assert energy_range(histories(geared(271), 0.002, 3, energies)[0])[1] < 0.01


def test_a_tendons_armature_over_a_spring_keeps_its_energy_at_short_substeps():
    """It feels the spring's curvature term, which is then far below the rounding of its length."""
    assert np.abs(energy_range(histories(geared(16, floating=True), 5e-5, 1, energies)[0])).max() < 0.01


def test_an_armature_keeps_its_energy_while_a_taut_link_is_slowed():
    assert np.abs(energy_range(histories(geared(17, solid=True), 0.005, 3, energies)[0])).max() < 0.01


@pytest.mark.parametrize("seed", [28, 50])
@pytest.mark.parametrize("substep", [0.001, 0.025])
def test_a_whip_too_fast_for_any_substep_gains_no_energy(seed, substep):
    """A link of 1 kg snaps taut under two tonnes."""
    assert energy_range(histories(linkage(seed), substep, 3, energies)[0])[1] < 0.01


@cases
@pytest.mark.parametrize("size", [1.0, 0.01])
def test_a_pile_gains_no_energy_and_stays_in_its_room(size, seed, substep, batch):
    def measure(model, state):
        bodies = model.rows(state, "bodies")[model.shared_rows("movers")]
        return *energies(model, state), min(bodies["x"].min(), bodies["y"].min(), ROOM * size - bodies["x"].max())

    for values in histories(pile(seed, size=size), substep, 2, measure, batch):
        assert energy_range(values[:, :2])[1] < 0.01
        assert values[:, 2].min() > 0


@pytest.mark.parametrize(("seed", "size", "substep"), [(8, 0.01, 0.005), (179, 1.0, 0.01)])
def test_a_light_capsule_is_not_squeezed_out_at_a_corner(seed, size, substep):
    def lowest(model, state):
        return model.rows(state, "bodies")["y"][:12].min()

    assert histories(pile(seed, size=size), substep, 2, lowest).min() > 0


@cases
@pytest.mark.parametrize("scene", [linkage, pile, geared, partial(geared, lossy=True)])
def test_momenta_are_kept_in_empty_space(scene, seed, substep, batch):
    for values in histories(scene(seed, floating=True), substep, 2, momenta, batch):
        totals, sizes = values[:, 0], values[:, 1].max(axis=0)
        assert (np.abs(totals - totals[0]) <= (1e-3, 1e-3, 1e-2) * sizes).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_small_scene_moves_like_a_large_one(seed):
    """Lengths, speeds and gravity all shrink by a power of two, which changes no time and no rounding."""
    small, large = (advance(pile(seed, size=size), 1) for size in (2**-8, 2**-3))
    assert 32 * column(small, "x") == pytest.approx(column(large, "x"), abs=1e-3)
    assert column(small, "angle") == pytest.approx(column(large, "angle"), abs=0.02)


@pytest.mark.parametrize("substep", SUBSTEPS)
@pytest.mark.parametrize(("speed", "length"), [(8, 1), (100, 1), (1000, 0.005)])
def test_a_rotor_keeps_its_speed(speed, length, substep):
    sim = world(*chain(1, tip_mass=length**3, length=length), gravity=(0, 0))
    sim.snap_speed(0, 2, speed)
    for _ in range(400):
        sim.step(0.05, round(0.05 / substep))
    assert column(sim, "spin")[0] == pytest.approx(speed, rel=0.005)


@pytest.mark.parametrize("substep", [0.001, 0.025])
@pytest.mark.parametrize("gap", [0.0, 1e-4, 1e-3, 0.05])
def test_a_cradle_passes_its_speed_along(gap, substep):
    row = [ball(i * (0.2 + gap), 0, 0.1, elasticity=1) for i in range(5)]
    sim = world([ball(-0.5, 0, 0.1, velocity=(2, 0, 0), elasticity=1), *row], gravity=(0, 0))
    sim.step(0.5, round(0.5 / substep))
    assert column(sim, "vx") == pytest.approx([0, 0, 0, 0, 0, 2], abs=0.01)


@pytest.mark.parametrize("substep", [0.001, 0.025])
@pytest.mark.parametrize(("speed", "elasticity"), [(0.002, 1.0), (0.2, 0.5), (5, 0.9), (300, 0.3)])
def test_a_bounce_is_exact_whenever_it_comes(speed, elasticity, substep):
    """Also in the first half move, and just before the step's end."""
    for moment in substep * np.linspace(0.02, 2.98, 25):
        bodies = [fixture(plane()), ball(0, 0.25 + speed * moment, velocity=(0, -speed, 0), elasticity=elasticity)]
        sim = world(bodies, gravity=(0, 0))
        for _ in range(3):
            sim.step(substep, 1)
        assert column(sim, "vy")[1] == pytest.approx(elasticity * speed, rel=1e-3)
        rise = elasticity * speed * (3 * substep - moment)
        assert sim.pose(1)[1] - 0.25 == pytest.approx(rise, abs=0.01 * speed * substep + 2 * SLOP)


@pytest.mark.parametrize("hertz", [3, 30, 300])
def test_an_undamped_spring_keeps_ringing(hertz):
    omega = math.tau * hertz
    spring = JointPart(WORLD, 0, axes=(AxisPart(stiffness=omega**2), LOCKED, LOCKED))
    sim = advance(world([BodyPart(velocity=(1, 0, 0))], [spring], gravity=(0, 0)), 5)
    assert column(sim, "vx")[0] ** 2 + (omega * sim.pose(0)[0]) ** 2 == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("substep", [0.001, 0.01])
def test_a_spring_whose_ends_pass_each_other_keeps_its_energy(substep):
    spring = JointPart(WORLD, 0, axes=(AxisPart(stiffness=600, rest=0.4), FREE, FREE), frame=FrameKind.DISTANCE)
    sim = world([BodyPart((0.4, 0, 0), (-11, 0, 0))], [spring], gravity=(0, 0))
    assert energy_range(histories(sim, substep, 2, energies)[0]) == pytest.approx((0, 0), abs=0.01)


@pytest.mark.parametrize("delay", [1, 2, 3])
def test_a_motor_that_rattles_a_joint_against_its_limit_gets_no_energy_back(delay):
    motor = AxisPart(upper=0.0, mode=ControlMode.EFFORT, max_effort=200)
    sim = world([BodyPart()], [JointPart(WORLD, 0, axes=(motor, LOCKED, LOCKED))], gravity=(0, 0))
    rng, work, most = np.random.default_rng(delay), 0.0, 0.0
    for index in range(600):
        force, before = rng.uniform(100, 200) * (1 if index % (delay + 1) else -0.8), sim.pose(0)[0]
        sim.rows("axes")["target"][0] = force
        sim.step(0.02, 1)
        work += force * (sim.pose(0)[0] - before)
        most = max(most, work)
        assert column(sim, "vx")[0] ** 2 / 2 < work + 0.01 * most


@pytest.mark.parametrize("substep", [0.001, 0.01, 0.025])
@pytest.mark.parametrize("speed", [2, 20, 200])
@pytest.mark.parametrize("body", [partial(ball, radius=0.02), partial(box, width=0.04, height=0.04)])
def test_a_near_miss_is_a_miss(body, speed, substep):
    corner = fixture(rectangle(1, 1), pose=(0, -math.sqrt(0.5), math.pi / 4))
    for start in 1 + speed * substep * np.linspace(0, 1, 11):
        sim = world([corner, body(-start, 0.021, velocity=(speed, 0, 0))], gravity=(0, 0))
        sim.step(substep * (count := math.ceil(2 * start / speed / substep)), count)
        assert (column(sim, "vx")[1], column(sim, "vy")[1]) == (speed, 0)


@pytest.mark.parametrize("substep", SUBSTEPS)
@pytest.mark.parametrize(("mass", "speed"), [(2, 5), (20, 1), (20, 20)])
@pytest.mark.parametrize("elasticity", [0, 0.1, 0.5, 1])
def test_a_ram_does_not_push_a_light_ball_through_a_wall(elasticity, mass, speed, substep):
    wall = fixture(*segments([(1, -1), (1, 1)]))
    for start in speed * substep * np.linspace(0, -2, 9):
        ram = BodyPart((start, 0, 0), (speed, 0, 0), mass=mass, inertia=math.inf, shapes=(rectangle(0.4, 0.4),))
        sim = world([wall, ball(0.97, 0, 0.02, 0.02, elasticity=elasticity), ram], gravity=(0, 0))
        for _ in range(30):
            sim.step(0.05, round(0.05 / substep))
            assert sim.pose(1)[0] < 1 and sim.pose(2)[0] < 0.8


def test_a_kinematic_ram_does_not_push_a_ball_through_a_wall():
    """Something must give, and it is not the static shape."""
    ram = BodyPart((0, 0, 0), (1, 0, 0), kind=BodyKind.KINEMATIC, shapes=(rectangle(0.4, 0.4),))
    sim = world([fixture(*segments([(1, -1), (1, 1)])), ball(0.97, 0, 0.02, 0.02), ram], gravity=(0, 0))
    assert max(sim.pose(1)[0] for _ in run(sim, 0.8)) < 1


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_a_bullet_never_leaves_its_room(seed, batch):
    """It starts beside a wall, so that its first half move would already cross it."""
    rng = np.random.default_rng(seed)
    corners = [(z.real, z.imag) for z in np.exp(1j * np.arange(9) * math.tau / 9) * (1 + rng.random(9) / 4)]
    shape = [ShapePart(((0, 0),), 0.01), rectangle(0.04, 0.02), ShapePart(((-0.02, 0), (0.02, 0)), 0.005)][seed % 3]
    heading, speed = rng.uniform(-1, 1), 10 ** rng.uniform(1, 2.5)
    velocity = speed * math.cos(heading), speed * math.sin(heading), 20 * rng.normal()
    bullet = BodyPart((0.85, 0, 0), velocity, mass=0.01, inertia=2e-6, shapes=(shape,))
    sim = world([bullet, fixture(*segments([*corners, corners[0]], elasticity=rng.choice([0, 0.5, 1])))])

    def distance(model, state):
        return math.hypot(*(model.rows(state, "bodies")[0][name] for name in "xy"))

    assert np.max(histories(sim, SUBSTEPS[seed % 5], 1, distance, batch)) < 1.25


@pytest.mark.parametrize("radius", [0.0004, 0.004, 0.04])
def test_a_batch_has_room_for_the_pairs_of_a_pile_of_any_size(radius):
    pitch = 2.02 * radius
    balls = [ball(i % 7 * pitch, radius + i // 7 * pitch, radius, 0.01, friction=0.5) for i in range(42)]
    sim = SingleWorld(Model(Blueprint((*balls, fixture(plane(friction=0.5))))))

    def lowest(model, state):
        return model.rows(state, "bodies")["y"][:42].min()

    assert sim.model.broad_phase
    assert np.min(histories(sim, 0.005, 0.2, lowest, batch=True)) > 0.9 * radius
