"""Seeded random scenes that run into a degenerate pose, a light body between heavy things, a bad start."""

import math
from dataclasses import replace

import numpy as np
from mechanisms import G, box, fixture, rectangle
from random_scenes import linkage, masses, shape_of

from fx2d_sim.model.model import Model
from fx2d_sim.runtime.single_world import SingleWorld
from fx2d_sim.spec.parts import (
    FREE,
    LOCKED,
    WORLD,
    AxisPart,
    Blueprint,
    BodyPart,
    ControlMode,
    DragPart,
    FrameKind,
    JointPart,
    Pulley,
    Term,
)


def built(bodies, joints, **settings):
    return SingleWorld(Model(Blueprint(tuple(bodies), tuple(joints), **settings)))


def hoist(seed):
    """Two swinging weights on a rope, until one reaches its pulley. That is a pulley, or a sum of two tendons."""
    rng = np.random.default_rng(seed)
    ratio, grounds, drops = 2 ** rng.uniform(-1, 1), ((0.0, 0.0), (2.0, 0.0)), rng.uniform(0.3, 1.5, 2)
    arms = [tuple(rng.uniform(-0.05, 0.05, 2) * (seed % 3 == 0)) for _ in range(2)]
    bodies = [
        BodyPart((x - arm[0], -drop - arm[1], 0), (rng.normal() * (seed % 4 > 0), 0, 0), mass=mass, inertia=0.01 * mass)
        for (x, _), drop, arm, mass in zip(grounds, drops, arms, masses(rng, 2) * (1, 1.5), strict=True)
    ]
    rope = (AxisPart(upper=drops @ (1, ratio)), FREE, FREE)
    if seed % 2:
        return built(bodies, [JointPart(0, 1, *arms, axes=rope, frame=FrameKind.SUM, pulley=Pulley(*grounds, ratio))])
    runs = [JointPart(WORLD, i, grounds[i], arms[i], axes=(FREE,) * 3, frame=FrameKind.DISTANCE) for i in range(2)]
    return built(
        bodies,
        [*runs, JointPart(WORLD, WORLD, axes=rope, frame=FrameKind.SUM, terms=(Term(0, 0, 1), Term(1, 0, ratio)))],
    )


def hung(seed):
    """A heavy load on a chain of ropes and light links, which hangs from the world or from a light box on a ledge."""
    rng = np.random.default_rng(seed)
    count, load = int(rng.integers(1, 4)), 10 ** rng.uniform(1, 3)
    bodies = [box(0, 0, 0.2, 0.2, friction=0.5), fixture(rectangle(2, 0.02, friction=0.5), pose=(0, -0.11, 0))]
    joints, above = [], WORLD if seed % 3 == 0 else 0
    for index in range(count):
        mass = load if index == count - 1 else 1.0
        bodies.append(BodyPart((0, -0.5 * (index + 1), 0), mass=mass, inertia=0.01 * mass))
        joints.append(
            JointPart(above, len(bodies) - 1, axes=(AxisPart(upper=0.5), FREE, FREE), frame=FrameKind.DISTANCE)
        )
        above = len(bodies) - 1
    return built(bodies, joints)


def finned(seed):
    """A hull on a rail, and a light fin that is welded to it. Returns it with the exact speed at a time."""
    rng = np.random.default_rng(seed)
    hull, fin, speed, drag = (
        10 ** rng.uniform(-1, 1),
        10 ** rng.uniform(-3, -1),
        10 ** rng.uniform(-0.5, 1),
        10 ** rng.uniform(0, 2),
    )
    bodies = [BodyPart((0, y, 0), (speed, 0, 0), mass=mass, inertia=mass / 100) for y, mass in ((0, hull), (0.2, fin))]
    joints = [JointPart(WORLD, 0, axes=(FREE, LOCKED, LOCKED)), JointPart(0, 1, (0, 0.2), axes=(LOCKED,) * 3)]
    drags = DragPart(0, (0, 0, 0), (0, 0, 0)), DragPart(0, (0, 0, 0), (drag, drag / 30, 0))
    return built(
        bodies, joints, gravity=(0, 0), drags=drags
    ), lambda time: speed / (1 + drag * speed * time / (hull + fin))


def armoured(seed):
    """Axes in series, all armature and damper, on links that weigh next to nothing. An effort drives the first."""
    rng = np.random.default_rng(seed)
    count, k, (armature, damping) = int(rng.integers(2, 4)), 2 * (seed % 2), 10 ** rng.uniform(-2, 0, 2)
    bodies = [BodyPart(mass=mass, inertia=mass * 1e-3) for mass in armature * 10 ** rng.uniform(-9, -4, count)]
    rules = [AxisPart(armature=armature, damping=damping, mode=ControlMode.EFFORT, target=damping)]
    rules += [AxisPart(armature=armature / 3, damping=damping / 50, lower=-0.01, upper=0.01)] * (count - 1)
    joints = [
        JointPart(i - 1, i, axes=tuple(rule if j == k else LOCKED for j in range(3))) for i, rule in enumerate(rules)
    ]
    return built(bodies, joints, gravity=(0, 0)), k, lambda time: 1 - math.exp(-damping * time / armature)


def dislocated(seed):
    """A linkage at rest with no gravity or springs, whose bodies start up to 20 cm and half a radian out of place."""
    rng, blueprint = np.random.default_rng([seed, 2]), linkage(seed, floating=seed % 2).model.blueprint
    bodies = [
        replace(body, pose=tuple(body.pose + rng.uniform(-1, 1, 3) * (0.2, 0.2, 0.5))) for body in blueprint.bodies
    ]
    joints = [
        replace(joint, axes=tuple(replace(axis, stiffness=0) for axis in joint.axes)) for joint in blueprint.joints
    ]
    return built(bodies, joints, gravity=(0, 0))


def five_bar(seed):
    """Its legs start straight and side by side, so its loop is open in the one direction that they cannot move."""
    rng = np.random.default_rng(seed)
    spacing, upper, lower = rng.uniform(0.05, 0.2), rng.uniform(0.15, 0.3), rng.uniform(0.15, 0.3)
    bodies, joints = [], []
    for x in (0, spacing):
        bodies += [
            BodyPart((x + at, 0, 0), mass=0.3, inertia=0.3 * size**2 / 12)
            for at, size in ((upper / 2, upper), (upper + lower / 2, lower))
        ]
        first = len(bodies) - 2
        joints += [
            JointPart(WORLD, first, (x, 0), (-upper / 2, 0)),
            JointPart(first, first + 1, (upper / 2, 0), (-lower / 2, 0)),
        ]
    return built(bodies, [*joints, JointPart(1, 3, (lower / 2, 0), (lower / 2, 0))], gravity=(0, -G))


def wedged(seed):
    """Two hinged shapes that collide, and overlap more than any turn of the hinge can undo. One may be static."""
    rng, bodies = np.random.default_rng(seed), []
    for x, mass in zip((0, 0.15), 3 ** rng.uniform(-1, 1, 2), strict=True):
        shape, gyration = shape_of(rng, 0.3, friction=0.5 * (seed % 2), elasticity=0)
        bodies.append(BodyPart((x, 0, 0), mass=mass, inertia=gyration * mass, shapes=(shape,)))
    if seed % 3 == 0:
        bodies[0] = fixture(*bodies[0].shapes)
    x, y = rng.normal(size=2) * 10 ** rng.uniform(-5, -1)
    sim = built(bodies, [JointPart(0, 1, (x, y), (x - 0.15, y), collide=True)], gravity=(0, 0))
    sim.snap_speed(0, 2, 3.0)
    return sim
