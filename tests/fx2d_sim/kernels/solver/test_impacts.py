"""Impacts on mechanisms against closed forms, at a substep so long that their timing shows."""

import math

import numpy as np
import pytest
from mechanisms import G, axis, ball, column, fixture, plane, surface, world

from fx2d_sim.spec.parts import FREE, LOCKED, WORLD, AxisPart, BodyPart, FrameKind, JointPart, ShapePart

H, COUNT = 0.02, 6
END = COUNT * H
MOMENTS = H * (2 + (np.arange(16) + 0.5) / 16)
"""Impacts all through one substep."""
UPRIGHT = JointPart(WORLD, 1, axes=(FREE, FREE, LOCKED), frame=FrameKind.FIXED)


def stepped(sim):
    for _ in range(COUNT):
        sim.step(H, 1)
    return sim


def assert_on_time(errors, acceleration):
    """No timing is off by much over half a substep, and they have no bias that a policy could collect."""
    assert np.abs(errors).max() < 0.55 * acceleration * H
    assert abs(np.mean(errors)) < 0.1 * acceleration * H


@pytest.mark.parametrize("damping", [0, 10])
def test_a_limit_lets_go_on_time(damping):
    """A slider coasts into its limit against a force, and leaves it from rest."""
    pull, speed, rate, errors = 10.0, 3.0, max(damping, 1e-3), []
    steady = -pull / rate
    for moment in MOMENTS:
        limit = steady * moment + (speed - steady) * -math.expm1(-rate * moment) / rate
        joint = JointPart(WORLD, 0, axes=(AxisPart(upper=limit, damping=damping), LOCKED, LOCKED))
        sim = stepped(world([BodyPart(velocity=(speed, 0, 0))], [joint], gravity=(-pull, 0)))
        errors.append(axis(sim, 0, 0)["speed"] - steady * -math.expm1(-rate * (END - moment)))
    assert_on_time(errors, pull)


def test_a_foot_borrows_no_grip_from_its_landing():
    """It lands hard enough to stick, under a sideways force that friction cannot hold."""
    friction, push, fall, errors = 0.5, 15.0, 5.0, []
    for moment in MOMENTS:
        height = 0.25 + fall * moment + G * moment**2 / 2
        foot = ball(0, height, velocity=(0, -fall, 0), friction=friction)
        sim = stepped(world([fixture(plane(friction=friction)), foot], [UPRIGHT], gravity=(push, -G)))
        errors.append(column(sim, "vx")[1] - (push - friction * G) * (END - moment))
    assert_on_time(errors, push - friction * G)


def test_the_ground_carries_a_foot_until_it_is_snatched_up():
    """A body in free flight reaches the end of its strut, and takes the foot along."""
    speed, errors = 4.0, []
    for moment in MOMENTS:
        strut = JointPart(1, 2, (0, 1), axes=(LOCKED, AxisPart(upper=speed * moment - G * moment**2 / 2), LOCKED))
        bodies = [fixture(plane()), ball(0, 0.25), BodyPart((0, 1.25, 0), (0, speed, 0))]
        sim = stepped(world(bodies, [strut]))
        errors.append(column(sim, "vy")[1:].sum() - (speed - G * END - G * (END - moment)))
    assert_on_time(errors, G)


def test_the_reported_impulses_add_up_to_the_change_of_momentum():
    strut = JointPart(1, 2, (0, 1), axes=(LOCKED, AxisPart(stiffness=200, damping=20), LOCKED))
    bodies = [fixture(plane()), ball(0, 0.4, velocity=(0, -4, 0)), BodyPart((0, 1.4, 0), (0, -4, 0))]
    sim, total = world(bodies, [strut]), 0.0
    for _ in range(COUNT):
        sim.step(H, 1)
        total += sim.rows("pairs")["impulse"][:, :2].sum()
    assert total == pytest.approx(column(sim, "vy")[1:].sum() + 2 * (4 + G * H * COUNT), rel=1e-4)


@pytest.mark.parametrize("friction", [0.0, 0.1, 2.0])
@pytest.mark.parametrize("angle", [0.5, 2.2])
def test_a_tilted_rod_sticks_or_slides_as_coulomb_says(angle, friction):
    inertia, (x, y) = 1 / 12, (-0.5 * math.cos(angle), -0.5 * math.sin(angle))
    shape = ShapePart(((-0.5, 0), (0.5, 0)), **surface(friction))
    rod = BodyPart((0, -y, angle), (1, -2, 0), inertia=inertia, shapes=(shape,))
    loose = JointPart(WORLD, 1, axes=(FREE, FREE, FREE), frame=FrameKind.FIXED)
    sim = world([fixture(plane(friction=friction)), rod], [loose], gravity=(0, 0))
    sim.step(1e-4, 1)
    mobility = np.eye(2) + np.outer((-y, x), (-y, x)) / inertia
    impulse = np.linalg.solve(mobility, (-1, 2))
    if abs(impulse[0]) > friction * impulse[1]:
        edge = np.array([math.copysign(friction, impulse[0]), 1])
        impulse = edge * 2 / (mobility[1] @ edge)
    assert (column(sim, "vx")[1], column(sim, "vy")[1]) == pytest.approx(impulse + np.array([1, -2]), abs=1e-3)


def test_a_blow_is_passed_on_to_rows_that_were_idle():
    """In one substep, a hammer shuts a slider, which drives a foot to the ground."""
    stroke = JointPart(1, 2, (0, 1), axes=(LOCKED, AxisPart(lower=-0.001), LOCKED))
    bodies = [fixture(plane()), ball(0, 0.251), BodyPart((0, 1.251 + 3 * 0.0025, 0), (0, -3, 0), mass=0.5)]
    sim = world(bodies, [stroke], gravity=(0, 0))
    sim.step(0.005, 1)
    assert column(sim, "vy")[1:] == pytest.approx((-0.2, -0.4), abs=0.02)


@pytest.mark.parametrize("substep", [0.001, 0.025])
def test_a_sudden_speed_does_not_carry_a_slider_through_its_limit(substep):
    joint = JointPart(WORLD, 0, axes=(AxisPart(upper=0.001), LOCKED, LOCKED))
    sim = world([BodyPart(velocity=(100, 0, 0))], [joint], gravity=(0, 0))
    sim.step(substep, 1)
    assert axis(sim, 0, 0)["position"] < 0.006
