from math import dist, hypot, pi, tau

import numpy as np
import pytest
from pytest import approx
from scenes import G, add, awake_scene, join, run, weightless

from fx2d_sim import (
    BallJoint,
    DistanceJoint,
    GenericJoint,
    PrismaticJoint,
    RevoluteJoint,
    SpringJoint,
    TargetJoint,
    WeldJoint,
    WheelJoint,
)


def test_a_slider_reads_zero_and_keeps_its_angle_where_it_was_made():
    scene = awake_scene()
    rail, cart = add(scene, "rail", 1, 1, pi / 2, mass=0), add(scene, "cart", 3, 4, 0.3)
    slider = join(scene, PrismaticJoint("slider", rail, cart, (2, 0)))
    assert slider.get_position() == approx(0, abs=1e-6)
    run(scene, 1)
    assert slider.get_position() == approx(-G / 2, rel=2e-3)
    assert cart.pose == approx((3, 4 + slider.get_position(), 0.3), abs=1e-4)


@pytest.mark.parametrize(("reference", "theta"), [(0.0, 0.7), (None, 0.0), (0.2, 0.5)])
def test_a_hinge_reads_child_minus_parent_less_the_reference(reference, theta):
    scene = weightless()
    a, b = add(scene, "a", angle=0.2), add(scene, "b", 1, angle=0.9)
    assert join(scene, RevoluteJoint("j", a, b, reference_angle=reference)).get_theta() == approx(theta, abs=1e-6)


def test_a_weld_reports_its_load():
    scene = awake_scene()
    beam = add(scene, "beam", 2, 0, 0.4, mass=3)
    weld = join(scene, WeldJoint("weld", None, beam, (0, 0)))
    run(scene, 1)
    assert beam.pose == approx((2, 0, 0.4), abs=1e-3)
    assert (*weld.get_reaction_force(), weld.get_reaction_torque()) == approx((0, 3 * G, 6 * G), rel=0.01, abs=0.01)


@pytest.mark.parametrize(("rope", "height"), [(False, 1), (True, -1)])
def test_a_rod_pushes_and_a_rope_only_pulls(rope, height):
    scene = awake_scene()
    bob = add(scene, "bob", 0, 1)
    link = join(scene, DistanceJoint("link", None, bob, rope=rope))
    run(scene, 2)
    assert (link.length, bob.pose[1], link.get_distance()) == approx((1, height, 1), abs=2e-3)


def test_a_spring_has_its_frequency_between_two_free_masses():
    scene = weightless()
    a, b = add(scene, "a", mass=1), add(scene, "b", 1.1, mass=3)
    spring = join(scene, SpringJoint("spring", a, b, length=1, frequency=2, damping_ratio=0))
    run(scene, 0.125, 0.005)
    assert spring.get_distance() == approx(1, abs=1.5e-3)
    run(scene, 0.125, 0.005)
    assert spring.get_distance() == approx(0.9, abs=3e-3)


def test_a_wheel_joint_sags_by_its_stiffness_and_turns():
    scene = awake_scene()
    wheel = add(scene, "wheel", mass=2, circle=0.3)
    joint = join(scene, WheelJoint("axle", None, wheel, suspension_stiffness=200, suspension_damping=40))
    joint.set_motor(5, 100)
    run(scene, 2)
    assert (joint.get_travel(), joint.get_omega()) == approx((-2 * G / 200, 5), rel=0.01)


def test_a_generic_joint_has_a_rule_and_a_motor_for_each_axis():
    scene = awake_scene()
    body = add(scene, "body")
    joint = join(scene, GenericJoint("stage", None, body, x={"pid": (100, 0, 20)}, y={"min": -0.5}, angle="free"))
    joint.x.set_position(2, instant=False)
    joint.angle.set_motor(1, 1000)
    run(scene, 2)
    assert (*body.pose[:2], joint.y.get_position(), joint.angle.get_omega()) == approx((2, -0.5, -0.5, 1), abs=2e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda body: BallJoint("j", None, body, compliance=1e-3),
        lambda body: DistanceJoint("j", None, body, (0, 1), compliance=1e-3),
        lambda body: PrismaticJoint("j", None, body, (0, 1), 0, 1, limit_compliance=1e-3),
    ],
)
def test_compliance_is_the_inverse_of_stiffness(make):
    scene = awake_scene()
    body = add(scene, "body", mass=2, vel_damping=10)
    join(scene, make(body))
    run(scene, 3)
    assert body.pose[1] == approx(-2 * G * 1e-3, rel=0.02)


def test_a_joint_breaks_above_its_threshold_and_stays_broken_until_reset():
    scene = awake_scene()
    load = add(scene, "load", 0, -1)
    joint = join(scene, BallJoint("hook", None, load, break_force=2 * G))
    run(scene, 0.5)
    assert not joint.broken
    load.apply_force((0, -1.5 * G))
    scene.step(0.01)
    add(scene, "bystander")
    joint.configure(damping=1)
    run(scene, 0.5)
    assert joint.broken and not joint.active and load.pose[1] < -2
    assert scene.describe().joints["hook"].active is False
    scene.reset()
    run(scene, 0.5)
    assert not joint.broken and load.pose[1] == approx(-1, abs=1e-4)


def test_a_live_hinge_turns_into_a_slider():
    scene = awake_scene()
    box, lid = add(scene, "box", mass=0, rectangle=(1, 1)), add(scene, "lid", 0.5, 0.5, rectangle=(1, 0.1))
    joint = join(scene, RevoluteJoint("hinge", box, lid, (0, 0.5)))
    joint.set_limit(0.0, 1.57)
    joint.set_motor(2.0, 50.0)
    run(scene, 1)
    assert joint.get_theta() == approx(1.57, abs=1e-3)
    x, y, angle = lid.pose
    joint.deactivate()
    joint.set_prismatic((0, 1))
    joint.set_limit(0.0, 2.0)
    joint.activate()
    joint.set_motor(2.0, 50.0)
    run(scene, 2)
    assert isinstance(joint, PrismaticJoint) and joint.is_prismatic() and scene.get_joint("hinge") is joint
    assert lid.pose == approx((x, y + 2, angle), abs=2e-3)
    assert sorted(scene.constraints) == ["hinge_AngleLock", "hinge_LinearLmt", "hinge_MotionAlongAxis"]


def test_a_deactivated_joint_lets_go_and_joins_again_without_a_jump():
    scene = awake_scene()
    body = add(scene, "body")
    weld = join(scene, WeldJoint("weld", None, body))
    run(scene, 0.1)
    weld.deactivate()
    run(scene, 0.5)
    weld.activate()
    run(scene, 0.5)
    assert body.pose[1] == approx(-G / 8, abs=0.01)
    scene.reset()
    run(scene, 0.5)
    assert body.pose == approx((0, 0, 0), abs=1e-4)


def test_a_joint_moves_to_another_parent():
    scene = weightless()
    truck, crate = add(scene, "truck", mass=0, init_velocity=(1, 0, 0)), add(scene, "crate", 0, 1)
    weld = join(scene, WeldJoint("weld", None, crate))
    run(scene, 1)
    weld.set_connected(truck)
    run(scene, 1)
    assert crate.pose == approx((1, 1, 0), abs=2e-3)
    assert scene.delete_entity("truck") and not weld.exists()


def test_a_kinematic_log_sweeps_through_hanging_chains():
    scene = awake_scene()
    joints, tips = [], []
    for x in range(4):
        above = None
        for n in range(8):
            link = add(scene, f"link{x}{n}", x, 4.75 - 0.5 * n, pi / 2, capsule=(0.4, 0.05))
            joints.append(join(scene, BallJoint(f"j{x}{n}", above, link, world_anchor=(x, 5 - 0.5 * n))))
            above = link
        tips.append(above)
    log = add(scene, "log", -1, 1.6, mass=0, circle=0.4, init_velocity=(1.5, 0, 0))
    pushed, gap = np.zeros(4), 0.0
    for _ in range(100):
        run(scene, 0.05)
        pushed = np.maximum(pushed, [tip.pose[0] - x for x, tip in enumerate(tips)])
        gap = max(gap, *(dist(*joint.get_anchors()) for joint in joints))
    assert log.pose == approx((6.5, 1.6, 0), abs=1e-3)
    assert pushed.min() > 0.5 and gap < 1e-3


def test_a_target_joint_aims_a_leg():
    scene = awake_scene()
    thigh, shin = add(scene, "thigh", 0.5, capsule=(1, 0.05)), add(scene, "shin", 1.5, capsule=(1, 0.05))
    join(scene, RevoluteJoint("hip", None, thigh, damping=1))
    knee = join(scene, RevoluteJoint("knee", thigh, shin, (0.5, 0), -2.5, 0, damping=1))
    aim = join(scene, TargetJoint("aim", shin, (2, 0), (0.5, 0), frequency=10))
    for target in (1.0, -1.0), (1.4, 0.3):
        aim.target = target
        run(scene, 2)
        assert dist(shin.to_world((0.5, 0)), target) < 3 * G / (tau * 10) ** 2
        assert knee.get_theta() == approx(-2 * np.arccos(hypot(*target) / 2), abs=0.02)
