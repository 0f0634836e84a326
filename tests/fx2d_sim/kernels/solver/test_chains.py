"""Contact-free mechanisms against MuJoCo and against conservation laws."""

import math
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from mechanisms import G, advance, axis, chain, column, energy, run, widest_gap, world

from fx2d_sim.spec.parts import LOCKED, WORLD, AxisPart, BodyPart, ControlMode, JointPart


def random_tree(seed):
    """The same tree of hinges and sliders for both engines, with springs, dampers, armature and efforts."""
    rng = np.random.default_rng(seed)
    spec = mujoco.MjSpec()
    spec.option.integrator, spec.option.timestep = mujoco.mjtIntegrator.mjINT_RK4, 1e-4
    bodies, joints, theirs, centres, efforts = [], [], {WORLD: spec.worldbody}, {WORLD: np.zeros(2)}, {}
    for index in range(rng.integers(2, 7)):
        parent, slides = int(rng.integers(max(index - 2, WORLD), index)), rng.random() < 0.35
        to_anchor, to_centre = rng.uniform(-0.4, 0.4, (2, 2))
        mass, inertia, heading, effort = rng.uniform((0.5, 0.02, 0, -1), (3, 0.2, math.tau, 1))
        stiffness, damping, armature = rng.uniform(0, (20, 0.5, 0.1)) * (rng.random(3) < 0.5)
        direction, (x, y) = (math.cos(heading), math.sin(heading)), to_anchor + to_centre
        centres[index], efforts[f"j{index}"] = centres[parent] + (x, y), effort
        free = AxisPart(stiffness=stiffness, damping=damping, armature=armature, mode=ControlMode.EFFORT, target=effort)
        axes = (free, LOCKED, LOCKED) if slides else (LOCKED, LOCKED, free)
        bodies.append(BodyPart((*centres[index], 0.0), mass=mass, inertia=inertia))
        joints.append(JointPart(parent, index, tuple(to_anchor), tuple(-to_centre), direction, axes=axes))
        theirs[index] = theirs[parent].add_body(
            pos=[x, 0, y], ipos=[0, 0, 0], mass=mass, inertia=[inertia] * 3, explicitinertial=True
        )
        theirs[index].add_joint(
            name=f"j{index}",
            type=mujoco.mjtJoint.mjJNT_SLIDE if slides else mujoco.mjtJoint.mjJNT_HINGE,
            axis=[direction[0], 0, direction[1]] if slides else [0, -1, 0],
            pos=[-to_centre[0], 0, -to_centre[1]],
            stiffness=stiffness,
            damping=damping,
            armature=armature,
        )
    model = spec.compile()
    data = mujoco.MjData(model)
    for name, effort in efforts.items():
        data.joint(name).qfrc_applied = effort
    mujoco.mj_step(model, data, 5000)
    return bodies, joints, np.array([data.joint(name).qpos[0] for name in efforts])


@pytest.mark.parametrize("seed", range(12))
def test_random_trees_follow_mujoco(seed):
    bodies, joints, expected = random_tree(seed)
    errors = []
    for substeps in 125, 500:
        sim = world(bodies, joints)
        sim.step(0.5, substeps)
        reached = [axis(sim, j, 2 * joint.axes[0].locked)["position"] for j, joint in enumerate(joints)]
        errors.append(np.abs(reached - expected).max())
    assert errors[0] < 1e-3 and errors[1] < 1e-4


def energy_history(links, tip_mass, seconds, length=0.5, damping=0.0):
    """Energy as a share of what the chain gives up by hanging straight down, and the widest gap."""
    sim = world(*chain(links, tip_mass, AxisPart(damping=damping), length))
    scale = G * np.sum(column(sim, "mass") * column(sim, "x"))
    shares, gaps = np.array([(energy(sim) / scale, widest_gap(sim)) for _ in run(sim, seconds)]).T
    return shares, gaps.max()


def test_a_double_pendulum_keeps_its_energy():
    assert np.abs(energy_history(2, 1, 20)[0]).max() < 0.01


@pytest.mark.parametrize("length", [0.2, 0.5, 1.0])
def test_ten_equal_links_keep_their_energy(length):
    assert np.abs(energy_history(10, 1, 10, length)[0]).max() < 0.01


@pytest.mark.parametrize("length", [0.1, 0.2, 0.5])
@pytest.mark.parametrize("tip_mass", [100, 1000])
def test_a_heavy_tip_stays_joined_and_keeps_its_energy(tip_mass, length):
    shares, gap = energy_history(10, tip_mass, 20, length)
    assert gap < 1e-3
    assert np.abs(shares).max() < 0.01


@pytest.mark.parametrize("damping", [0.03, 0.3, 3])
def test_dampers_keep_a_taut_chain_from_regaining_energy(damping):
    shares, gap = energy_history(10, 100, 20, 0.2, damping)
    assert gap < 1e-3
    assert (shares - np.minimum.accumulate(shares)).max() < 0.02


@pytest.mark.parametrize("origin", [(0.0, 0.0), (10_000.1234, -9_999.777)])
def test_a_pendulum_has_its_period_anywhere(origin):
    sim = world(*chain(1, length=1.0, origin=origin, angle=-math.pi / 2 + 0.01))
    frequency = math.sqrt(3 * G / 2)
    for time in run(sim, 5):
        assert sim.pose(0)[2] + math.pi / 2 == pytest.approx(0.01 * math.cos(frequency * time), abs=1e-4)


def test_slow_motion_survives_far_away_and_after_many_turns():
    start = (10_000.0, -10_000.0, 1000 * math.tau + 1)
    sim = advance(world([BodyPart(start, (1e-3, -2e-3, 1e-3))], gravity=(0, 0)), 10)
    assert np.subtract(sim.pose(0), start) == pytest.approx((0.01, -0.02, 0.01), rel=1e-3)


def test_motors_change_neither_momentum_nor_angular_momentum():
    bodies, joints = chain(4, hinge=AxisPart(mode=ControlMode.EFFORT, lower=-1, upper=1, armature=0.01, damping=0.1))
    sim, rng = world(bodies, joints[1:], gravity=(0, 0)), np.random.default_rng(0)
    for _ in run(sim, 3):
        sim.rows("axes")["target"][2::3] = rng.uniform(-5, 5, 3)
        x, y, vx, vy, spin = (column(sim, name) for name in ("x", "y", "vx", "vy", "spin"))
        assert (vx.sum(), vy.sum()) == pytest.approx((0, 0), abs=1e-4)
        assert np.sum(x * vy - y * vx + column(sim, "inertia") * spin) == pytest.approx(0, abs=1e-3)
    assert np.abs(spin).max() > 0.1


def test_a_joint_that_starts_apart_closes_without_a_kick():
    bodies, joints = chain(1, angle=-math.pi / 2)
    sim = world([replace(bodies[0], pose=(0.0, -2.0, -math.pi / 2))], joints)
    assert max(abs(column(sim, "vy")[0]) for _ in run(sim, 1)) < 5
    assert widest_gap(sim) < 1e-5
