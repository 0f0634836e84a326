"""Blueprints and measurements that the solver's tests and benchmarks share."""

import math

import numpy as np

from fx2d_sim.model.model import Model
from fx2d_sim.runtime.single_world import SingleWorld, default_substeps
from fx2d_sim.spec.parts import (
    FREE,
    LOCKED,
    WORLD,
    Blueprint,
    BodyKind,
    BodyPart,
    JointPart,
    ShapeKind,
    ShapePart,
)

G = 9.81
DT = 0.01


def world(bodies, joints=(), **settings):
    return SingleWorld(Model(Blueprint(tuple(bodies), tuple(joints), **settings)))


def run(sim, seconds, dt=DT):
    """Yield after every step at the default settings."""
    for index in range(round(seconds / dt)):
        sim.step(dt, default_substeps(dt))
        yield (index + 1) * dt


def advance(sim, seconds, dt=DT):
    for _ in run(sim, seconds, dt):
        pass
    return sim


def surface(friction=0.0, **more):
    return {"static_friction": friction, "dynamic_friction": friction} | more


def rectangle(width, height, x=0.0, y=0.0, **more):
    a, b = width / 2, height / 2
    return ShapePart(((x - a, y - b), (x + a, y - b), (x + a, y + b), (x - a, y + b)), **surface(**more))


def box(x, y, width=1.0, height=1.0, mass=1.0, angle=0.0, velocity=(0, 0, 0), **more):
    inertia = mass * (width**2 + height**2) / 12
    return BodyPart((x, y, angle), velocity, mass=mass, inertia=inertia, shapes=(rectangle(width, height, **more),))


def ball(x, y, radius=0.25, mass=1.0, velocity=(0, 0, 0), **more):
    shape = ShapePart(((0.0, 0.0),), radius, **surface(**more))
    return BodyPart((x, y, 0.0), velocity, mass=mass, inertia=mass * radius**2 / 2, shapes=(shape,))


def fixture(*shapes, pose=(0.0, 0.0, 0.0)):
    return BodyPart(pose, kind=BodyKind.STATIC, shapes=shapes)


def plane(**more):
    return ShapePart(((0.0, 0.0),), kind=ShapeKind.PLANE, **surface(**more))


def segments(points, **more):
    padded = [None, *points, None]
    return [
        ShapePart((padded[i], padded[i + 1]), before=padded[i - 1], after=padded[i + 2], **surface(**more))
        for i in range(1, len(points))
    ]


def terrain(points, **more):
    return ShapePart(tuple(points), kind=ShapeKind.TERRAIN, **surface(**more))


def chain(links, tip_mass=1.0, hinge=FREE, length=0.5, origin=(0.0, 0.0), angle=0.0, shapes=()):
    """Rods of 1 kg in a straight line, the first hinged to the world."""
    x, y, c, s = *origin, math.cos(angle), math.sin(angle)
    masses = [1.0] * (links - 1) + [tip_mass]
    bodies = [
        BodyPart(
            (x + c * length * (i + 0.5), y + s * length * (i + 0.5), angle),
            mass=mass,
            inertia=mass * length**2 / 12,
            shapes=shapes,
        )
        for i, mass in enumerate(masses)
    ]
    joints = [
        JointPart(
            i - 1 if i else WORLD, i, (length / 2, 0) if i else origin, (-length / 2, 0), axes=(LOCKED, LOCKED, hinge)
        )
        for i in range(links)
    ]
    return bodies, joints


def column(sim, field):
    return sim.rows("bodies")[field][:-1].astype(float)


def energy(sim):
    moving = column(sim, "mass") * (column(sim, "vx") ** 2 + column(sim, "vy") ** 2)
    turning = column(sim, "inertia") * column(sim, "spin") ** 2
    height = column(sim, "y") + column(sim, "y_low")
    return float(np.sum((moving + turning) / 2 - sim.model.blueprint.gravity[1] * column(sim, "mass") * height))


def axis(sim, joint, k=2):
    return sim.rows("axes")[3 * joint + k]


def widest_gap(sim):
    positions = sim.rows("axes")["position"].reshape(-1, 3)
    return float(np.hypot(positions[:, 0], positions[:, 1]).max())
