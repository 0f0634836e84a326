from math import cos, dist, exp, inf, nan, pi, sin

import numpy as np
import pytest
from pytest import approx
from scenes import add, join, rotor, run, weightless

from fx2d_sim import ControlMode, HandleError, PrismaticJoint, RevoluteJoint, SceneError, WeldJoint


def two_link_arm(scene, **keys):
    upper, lower = add(scene, "upper", 0.5), add(scene, "lower", 1.5)
    shoulder = join(scene, RevoluteJoint("shoulder", None, upper, **keys))
    return shoulder, join(scene, RevoluteJoint("elbow", upper, lower, (0.5, 0)))


def test_the_shared_api_reads_back_what_was_set():
    scene = weightless()
    rail, cart = add(scene, "rail", mass=0), add(scene, "cart")
    slider = PrismaticJoint("slider", rail, cart, (1.0, 0.0), -2.0, 2.0)
    assert (slider.get_pid(), slider.get_max_effort(), slider.get_target()) == ((1, 0, 0), inf, None)
    slider.set_pid((4.0, 0.0, 0.2))
    slider.set_max_force(8.1)
    slider.set_control_mode(ControlMode.VELOCITY)
    slider.set_velocity(1.5)
    join(scene, slider)
    assert slider.get_velocity() == approx(1.5)
    slider.set_i(0.3)
    assert (slider.get_pid(), slider.get_max_force(), slider.get_max_effort()) == ((4.0, 0.3, 0.2), 8.1, 8.1)
    assert (slider.get_name(), slider.get_entity1(), slider.get_entity2()) == ("slider", rail, cart)
    assert (slider.is_prismatic(), slider.is_revolute(), slider.enabled) == (True, False, True)
    assert slider.get_control_mode() is ControlMode.VELOCITY
    run(scene, 2)
    assert slider.get_position() == approx(2, abs=1e-3)


def test_a_joint_made_in_code_is_passive_until_it_has_a_target():
    scene = weightless()
    hinge = rotor(scene)
    hinge.set_pid((10, 0, 10))
    scene.get_entity("wheel").velocity = 0, 0, 1
    run(scene, 1)
    assert hinge.get_omega() == approx(1)
    hinge.set_theta(0.5, instant=False)
    run(scene, 10)
    assert hinge.get_theta() == approx(0.5, abs=1e-3)


def test_each_mode_follows_its_closed_form():
    scene = weightless()
    hinge = rotor(scene, pid=(4, 0, 4))
    hinge.set_instant(False)
    hinge.set_theta(1)
    run(scene, 1)
    assert hinge.get_theta() == approx(1 - 3 * exp(-2), abs=3e-3)
    scene.reset()
    hinge.set_control_mode("velocity")
    hinge.set_pid((2, 0, 0))
    hinge.set_omega(3)
    run(scene, 1)
    assert hinge.get_omega() == approx(3 * (1 - exp(-2)), abs=3e-3)
    scene.reset()
    hinge.set_torque(5)
    hinge.set_max_torque(2)
    hinge.set_control_mode(ControlMode.EFFORT)
    run(scene, 1)
    assert (hinge.get_omega(), hinge.get_effort()) == approx((2, 2), rel=1e-3)


def test_a_disabled_motor_lets_go_and_the_joint_holds():
    scene = weightless()
    shoulder, _ = two_link_arm(scene, control_mode="effort", target=1)
    run(scene, 0.5)
    shoulder.enabled = False
    run(scene, 0.5)
    assert shoulder.get_effort() == 0
    assert shoulder.get_theta() > 0.05
    assert dist(*shoulder.get_anchors()) < 1e-4


@pytest.mark.parametrize(
    ("action", "keeps"),
    [
        (lambda scene, hinge: hinge.set_p(0), True),
        (lambda scene, hinge: hinge.set_theta(1.0, instant=False), True),
        (lambda scene, hinge: hinge.set_limit(-2, 2), True),
        (lambda scene, hinge: add(scene, "bystander"), True),
        (lambda scene, hinge: hinge.set_pid((0, 1, 0)), False),
        (lambda scene, hinge: [hinge.set_control_mode(mode) for mode in ("velocity", "position")], False),
        (lambda scene, hinge: [setattr(hinge, "control_mode", mode) for mode in ("effort", "position")], False),
        (lambda scene, hinge: scene.reset(), False),
    ],
)
def test_what_clears_the_integral(action, keeps):
    scene = weightless()
    hinge = rotor(scene, damping=1e4, pid=(0, 1, 0), target=1)
    run(scene, 2)
    action(scene, hinge)
    scene.step(0.01)
    assert hinge.get_effort() == approx(2 if keeps else 0, abs=0.02)


@pytest.mark.parametrize(
    ("default", "per_call", "snaps"),
    [(None, None, True), (False, None, False), (False, True, True), (True, False, False)],
)
def test_instant_is_on_by_default_and_a_per_call_value_wins(default, per_call, snaps):
    hinge = rotor(weightless())
    if default is not None:
        hinge.set_instant(default)
    hinge.set_theta(0.5, per_call)
    hinge.set_omega(2, per_call)
    assert (hinge.get_theta(), hinge.get_omega()) == approx((0.5, 2) if snaps else (0, 0), abs=1e-6)


def test_a_snap_respects_limits_keeps_anchors_and_adds_no_velocity():
    scene = weightless()
    shoulder, elbow = two_link_arm(scene, angle_min=-1, angle_max=1)
    shoulder.set_theta(2.5)
    assert scene.get_entity("lower").pose == approx((1.5 * cos(1), 1.5 * sin(1), 1), abs=1e-5)
    shoulder.set_theta(1)
    run(scene, 0.5)
    assert dist(*elbow.get_anchors()) < 1e-5
    assert scene.get_entity("lower").velocity == approx((0, 0, 0), abs=1e-4)


def test_a_target_in_the_description_never_snaps():
    assert rotor(weightless(), target=1).get_theta() == 0


@pytest.mark.parametrize(("multi_turn", "whole_angle"), [(False, 2 * pi - 3), (True, -3)])
def test_an_unlimited_hinge_takes_the_short_way_round(multi_turn, whole_angle):
    scene = weightless()
    hinge = rotor(scene, pid=(100, 0, 20), multi_turn=multi_turn)
    hinge.set_theta(3)
    hinge.set_theta(-3, instant=False)
    run(scene, 2)
    assert (hinge.get_theta(), scene.get_entity("wheel").pose[2]) == approx((-3, whole_angle), abs=1e-3)


def test_a_velocity_motor_is_capped_and_a_servo_yields_by_its_compliance():
    scene = weightless()
    hinge, wheel = rotor(scene, damping=0), scene.get_entity("wheel")
    hinge.set_motor(2, 4)
    run(scene, 0.25)
    assert hinge.get_omega() == approx(1, rel=1e-3)
    run(scene, 0.5)
    assert hinge.get_omega() == approx(2, rel=1e-3)
    hinge.set_position_motor(1, compliance=0.1)
    hinge.set_max_effort(inf)
    hinge.damping = 6
    for _ in range(600):
        wheel.apply_torque(2)
        scene.step(0.01)
    assert hinge.get_theta() == approx(1.2, abs=2e-3)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda hinge: hinge.set_theta(nan),
        lambda hinge: hinge.set_omega(np.ones(2)),
        lambda hinge: hinge.set_torque(inf),
        lambda hinge: hinge.set_pid((1, 2)),
        lambda hinge: hinge.set_pid((5, -1, 0)),
        lambda hinge: hinge.set_d(nan),
        lambda hinge: hinge.set_max_effort(-1),
        lambda hinge: hinge.set_control_mode("fast"),
        lambda hinge: hinge.set_limit(1, -1),
        lambda hinge: hinge.set_motor(1, nan),
        lambda hinge: hinge.set_prismatic((0, 0)),
        lambda hinge: hinge.set_connected(hinge.get_entity2()),
        lambda hinge: hinge.configure(damping=1, stifness=2),
    ],
)
def test_an_invalid_value_raises_and_changes_nothing(mistake):
    scene = weightless()
    hinge = rotor(scene, target=0.5)
    run(scene, 0.1)
    before = scene.describe()
    with pytest.raises(SceneError):
        mistake(hinge)
    assert scene.describe() == before
    assert type(hinge) is RevoluteJoint


def test_a_weld_has_no_motor():
    scene = weightless()
    weld = join(scene, WeldJoint("weld", None, add(scene, "a")))
    with pytest.raises(HandleError, match="no motor"):
        weld.set_pid((1, 0, 0))


def test_getters_give_what_was_last_set_until_the_joint_is_deleted():
    scene = weightless()
    hinge = rotor(scene, target=0.5, max_effort=9)
    scene.step(0.01)
    hinge.set_theta(0.0, instant=False)
    hinge.set_max_effort(0)
    assert (hinge.get_target(), hinge.get_max_effort()) == (0, 0)
    hinge.configure(target=0.25)
    assert (hinge.get_target(), hinge.get_max_effort()) == (0.25, 0)
    hinge.set_theta(0.1, instant=False)
    scene.delete_joint("hinge")
    with pytest.raises(HandleError, match="deleted"):
        hinge.get_target()
