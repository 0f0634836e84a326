"""What must hold for any mechanism, on seeded random ones."""

import math
from dataclasses import replace

import numpy as np
import pytest
from mechanisms import G, column, energy, fixture, plane, rectangle, run, segments, surface, terrain, world

from fx2d_sim.kernels.constants import SWEEPS
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.runtime.worlds import Worlds
from fx2d_sim.spec.parts import (
    FREE,
    LOCKED,
    WORLD,
    AxisPart,
    Blueprint,
    BodyPart,
    ControlMode,
    DragPart,
    DrivetrainPart,
    FrameKind,
    JointPart,
    ShapePart,
    Term,
)
from fx2d_sim.trace.tape import Tape


def random_ground(rng, **more):
    hills = [(x / 2, -0.3 * rng.random()) for x in range(-40, 41)]
    choices = (
        [plane(**more)],
        [rectangle(40, 1, y=-0.5, **more)],
        [terrain(hills, **more)],
        segments(hills[::8], **more),
    )
    return fixture(*choices[rng.integers(4)])


def random_axis(rng, lively):
    rule = AxisPart(lower=-rng.uniform(0, 0.8), upper=rng.uniform(0, 0.8)) if rng.random() < 0.6 else FREE
    if rng.random() < 0.4:
        rule = replace(rule, damping=rng.uniform(0, 2))
    if lively and rng.random() < 0.7:
        rule = replace(
            rule,
            mode=rng.choice(list(ControlMode)),
            pid=tuple(10 ** rng.uniform((0, -1, -1), (6, 2, 2))),
            target=rng.normal(),
            max_effort=rng.uniform(1, 100),
            stiffness=rng.uniform(0, 50),
            armature=rng.uniform(0, 0.05),
            limit_softness=rng.choice([0, 0.02]),
        )
    return rule


def random_mechanism(seed, lively=False):
    """Bodies in a row above the ground, joined at random. Only a lively one has motors, springs and weak joints."""
    rng = np.random.default_rng(seed)
    rough = {"friction": rng.uniform(0, 1.5), "elasticity": rng.choice([0, 0.5])}
    shapes = [
        ShapePart(((0, 0),), 0.2, **surface(**rough)),
        ShapePart(((-0.15, 0), (0.15, 0)), 0.08, **surface(**rough)),
        rectangle(0.4, 0.25, **rough),
    ]
    count, bodies, joints = int(rng.integers(2, 8)), [], []
    for index in range(count):
        mass, shape = 10 ** rng.uniform(-0.7, 0.7), shapes[rng.integers(3)]
        bodies.append(BodyPart((0.6 * index, rng.uniform(1, 2), 0), mass=mass, inertia=0.02 * mass, shapes=(shape,)))
    places = [np.array(body.pose[:2]) for body in bodies] + [np.zeros(2)]
    links = [(int(rng.integers(max(b - 2, 0), b)), b) for b in range(1, count) if rng.random() < 0.85]
    links += [link for link in ((0, count - 1), (WORLD, 0)) if rng.random() < 0.25]
    for a, b in links:
        anchor, heading = places[b] + rng.uniform(-0.3, 0.3, 2), rng.uniform(0, math.tau)
        joint = JointPart(
            a, b, tuple(anchor - places[a]), tuple(anchor - places[b]), (math.cos(heading), math.sin(heading))
        )
        travel, length = replace(random_axis(rng, lively), lower=-0.3, upper=0.3), math.hypot(*joint.anchor_a)
        kind = rng.choice(["hinge", "hinge", "hinge", "slider", "wheel", "weld", "rod", "rope"])
        axes = {
            "hinge": (LOCKED, LOCKED, random_axis(rng, lively)),
            "slider": (travel, LOCKED, LOCKED),
            "wheel": (travel, LOCKED, random_axis(rng, lively)),
            "weld": (LOCKED, LOCKED, LOCKED),
            "rod": (replace(LOCKED, rest=length), FREE, FREE),
            "rope": (AxisPart(upper=length), FREE, FREE),
        }[kind]
        if kind in ("rod", "rope"):
            joint = replace(joint, frame=FrameKind.DISTANCE, anchor_a=(0, 0))
        joints.append(replace(joint, axes=axes, break_force=rng.choice([300 if lively else math.inf, math.inf])))
    if lively:
        pull = AxisPart(stiffness=500, damping=30)
        joints.append(JointPart(WORLD, 0, (1, 0.5), axes=(pull, pull, FREE), frame=FrameKind.FIXED, max_force=20))
    soft = {"softness": rng.choice([0, 0.02 * lively]), "soft_mass": 20 * (seed % 2), "creep": seed % 3}
    return (*bodies, random_ground(rng, **rough, **soft)), tuple(joints)


def joint_error(sim):
    axes, joints = sim.rows("axes"), sim.model.blueprint.joints
    locked = np.array([axis.locked for joint in joints for axis in joint.axes], bool)
    held = locked & (sim.rows("joints")["active"].repeat(3) > 0)
    return np.abs(axes["position"] - axes["rest"])[held].max(initial=0)


@pytest.mark.parametrize("seed", [*range(60), 144, 158])
def test_a_passive_mechanism_stays_joined_and_gains_no_energy(seed):
    sim = world(*random_mechanism(seed))
    start = lowest = energy(sim)
    for _ in run(sim, 3):
        lowest = min(lowest, energy(sim))
        assert energy(sim) < min(start, lowest + 0.01 * start) + 1e-3 * start
        assert joint_error(sim) < 1e-3


@pytest.mark.parametrize("seed", range(40))
def test_springy_limits_and_ropes_gain_no_energy(seed):
    sim, rng = world(*random_mechanism(seed)), np.random.default_rng(seed)
    axes = sim.rows("axes")
    axes["limit_compliance"] = 10 ** rng.uniform(-8, -2, len(axes))
    axes["limit_softness"] = rng.choice([0, 0.001, 0.1], len(axes))

    def total():
        depth = np.maximum(np.maximum(axes["lower"] - axes["position"], axes["position"] - axes["upper"]), 0)
        return energy(sim) + np.sum(depth.astype(float) ** 2 / axes["limit_compliance"]) / 2

    start = total()
    assert max(total() for _ in run(sim, 3)) < 1.01 * start


@pytest.mark.parametrize("seed", range(60))
def test_a_driven_mechanism_stays_finite_joined_and_above_the_ground(seed):
    sim = world(*random_mechanism(seed, lively=True))
    for _ in run(sim, 2):
        assert np.isfinite(sim.state).all()
        assert joint_error(sim) < 5e-3
        assert column(sim, "y")[np.abs(column(sim, "x")) < 15].min() > -0.3


def stepped(model, states):
    worlds = Worlds(model, len(states), states[0], Processor(len(states), 1))
    worlds.write(slice(None), states)
    tape = Tape(model.slots)
    tape.step(0.01, 4, SWEEPS)
    Launch(worlds, tape, ticks=100).run()
    return worlds.read(slice(None))


def with_real_drives(blueprint, seed):
    """Every free angle gets a drivetrain, the first three a tendon, and the whole a fluid."""
    rng, joints, terms = np.random.default_rng(seed), list(blueprint.joints), []
    for index, joint in enumerate(joints):
        if not joint.axes[2].locked:
            real = replace(joint.axes[2], drivetrain=DrivetrainPart(*rng.uniform(0, (2, 30, 0.05, 0.1))), armature=0.01)
            joints[index] = replace(joint, axes=(*joint.axes[:2], real))
            terms.append(Term(index, 2, rng.normal()))
    axes = random_axis(rng, lively=True), FREE, FREE
    tendon = JointPart(WORLD, WORLD, axes=axes, frame=FrameKind.SUM, terms=tuple(terms[:3]))
    drags = (DragPart(0.3, (0.1, 0.1, 0.01), (0.5, 2.0, 0.01)),) * len(blueprint.bodies)
    return replace(blueprint, joints=(*joints, tendon), drags=drags)


@pytest.mark.parametrize("seed", range(90))
def test_a_world_has_the_same_bits_alone_and_beside_others_that_differ_or_diverge(seed, monkeypatch):
    if seed % 3 == 0:
        monkeypatch.setattr("fx2d_sim.model.model.MOST_UNCULLED_PAIRS", 0)
    integrator = "mujoco_euler" if seed >= 60 and seed % 2 else "leapfrog"
    blueprint = Blueprint(*random_mechanism(seed, lively=True), gravity=(0, -G), integrator=integrator)
    model = Model(with_real_drives(blueprint, seed) if 40 <= seed < 70 else blueprint, broad_phase=False)
    rng, states = np.random.default_rng(seed), np.tile(SingleWorld(model).state, (16, 1))
    for state in states:
        bodies = model.rows(state, "bodies")[:-2]
        bodies["vx"], bodies["vy"], bodies["spin"] = rng.normal(size=(3, 1))
        model.rows(state, "axes")["target"] *= rng.normal()
        model.rows(state, "shapes")["softness"] *= rng.integers(2)
        for field in ("dry_friction", "motor_lag", "backlash") if seed >= 40 else ():
            model.rows(state, "drivetrains")[field] *= rng.integers(2)
        if seed >= 60:
            model.rows(state, "axes")["limit_compliance"] = rng.choice([0, 1e-3])
    model.rows(states[5], "bodies")["vx"][0] = np.nan
    model.rows(states[7], "bodies")["vy"][0], model.rows(states[8], "bodies")["spin"][0] = -np.inf, 1e37
    together = stepped(model, states)
    for lane in 0, 6, 15:
        assert stepped(model, states[[lane]]).tobytes() == together[lane].tobytes()
