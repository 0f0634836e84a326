from math import dist, pi

import pytest
from pytest import approx
from scenes import G, add, add_floor, awake_scene, join, run, weightless

from fx2d_sim import (
    AnchorConstraint,
    AngleLockConstraint,
    AngularLimitConstraint,
    Entity,
    GenericJoint,
    HandleError,
    MotionAlongAxisConstraint,
    PrismaticJoint,
    RevoluteJoint,
    SceneError,
    SeparationConstraint,
    parse_scene,
)


@pytest.mark.parametrize(("local", "end"), [(True, (0, -2)), (False, (2, 0))])
def test_a_composed_slider(local, end):
    scene = awake_scene(gravity=(3, -10))
    rail, carriage = add(scene, "rail", angle=pi / 2, mass=0), add(scene, "carriage")
    keep_on_rail = MotionAlongAxisConstraint(rail, carriage, (1.0, 0.0), local)
    travel_limit = SeparationConstraint(rail, carriage, (1.0, 0.0), local)
    travel_limit.lower_limit = -2.0
    travel_limit.upper_limit = 2.0
    for constraint in keep_on_rail, travel_limit:
        constraint.set_stiffness(1.0e7)
        assert scene.add_constraint(constraint)
    run(scene, 4)
    assert carriage.pose[:2] == approx(end, abs=1e-3)
    assert list(scene.constraints) == ["rail_carriage_MotionAlongAxis", "rail_carriage_LinearLmt"]


@pytest.mark.parametrize("anchor", [((0.0, 0.6),), ((2.0, 0.6), False)])
def test_a_composed_hinge(anchor):
    scene = awake_scene()
    base, arm = add(scene, "base", 2, mass=0), add(scene, "arm", 3, 0.6, rectangle=(2, 0.1))
    pivot, stop = AnchorConstraint(base, arm, *anchor), AngularLimitConstraint(base, arm)
    stop.lower_limit, stop.upper_limit = -0.75, 0.75
    assert scene.add_constraint(pivot) and scene.add_constraint(stop)
    run(scene, 3)
    assert arm.pose[2] == approx(-0.75, abs=1e-3)
    assert dist(arm.to_world((-1, 0)), (2, 0.6)) < 1e-3
    assert not scene.add_constraint(AngularLimitConstraint(base, arm))


def test_a_compliant_angle_lock_yields_to_torque():
    scene = weightless()
    base, arm = add(scene, "base", mass=0), add(scene, "arm", angle=0.3, vel_damping=20)
    lock = AngleLockConstraint(base, arm, 0.3)
    lock.set_compliance(0.01)
    scene.add_constraint(lock)
    for _ in range(200):
        arm.apply_torque(5)
        scene.step(0.01)
    assert arm.pose[2] == approx(0.35, abs=2e-3)


def test_a_pair_stops_colliding_until_its_last_constraint_is_deleted():
    scene = awake_scene()
    floor, ball = add_floor(scene), add(scene, "ball", 0, 0.5, circle=0.5, elasticity=0)
    constraints = AngleLockConstraint(floor, ball), MotionAlongAxisConstraint(floor, ball, (0, 1))
    assert all(map(scene.add_constraint, constraints))
    for constraint in constraints:
        scene.reset()
        run(scene, 1)
        assert ball.pose[1] < -4
        assert scene.delete_constraint(constraint.get_name()) and not scene.delete_constraint(constraint.get_name())
    scene.reset()
    run(scene, 1)
    assert ball.pose[1] == approx(0.5, abs=2e-3)


def test_a_joints_constraints_are_named_after_it():
    scene = weightless()
    a, b = add(scene, "a"), add(scene, "b")
    join(scene, RevoluteJoint("lift", a, b))
    join(scene, PrismaticJoint("slide", a, b))
    join(scene, GenericJoint("box", a, b, x={"min": 0}, y={"max": 1}))
    scene.add_constraint(AngleLockConstraint(a, b))
    assert scene.rename_entity("a", "c") and scene.rename_joint("lift", "hoist") and scene.delete_joint("slide")
    names = {"hoist_Anchor", "hoist_AngleLmt", "box_LinearLmt", "box_LinearLmt_1", "a_b_AngleLock"}
    assert set(scene.constraints) == set(parse_scene(scene.to_yaml()).constraints) == names
    assert not scene.delete_constraint("hoist_Anchor")


def test_a_joints_constraint_edits_the_joint():
    scene = awake_scene()
    cart = add(scene, "cart", vel_damping=10)
    join(scene, PrismaticJoint("lift", None, cart, (0, 1)))
    limit = scene.get_constraint("lift_LinearLmt")
    limit.lower_limit = -0.1
    limit.set_stiffness(500)
    run(scene, 3)
    assert cart.pose[1] == approx(-0.1 - G / 500, abs=1e-3)
    with pytest.raises(SceneError, match="reversed"):
        limit.upper_limit = -1
    scene.delete_joint("lift")
    with pytest.raises(HandleError, match="deleted"):
        limit.set_stiffness(1)


def test_add_joint_is_all_or_nothing():
    scene = weightless()
    a, b = add(scene, "a"), add(scene, "b")
    scene.add_constraint(AngularLimitConstraint(a, b))
    join(scene, RevoluteJoint("taken", a, b))
    before = scene.describe(), list(scene.constraints)
    assert not scene.add_joint(RevoluteJoint("a_b", a, b))
    assert not scene.add_joint(PrismaticJoint("taken", a, b))
    assert not scene.add_joint(RevoluteJoint("stray", a, Entity("elsewhere")))
    assert not scene.rename_joint("taken", "a_b")
    assert (scene.describe(), list(scene.constraints)) == before
    assert (scene.joint_count(), scene.joint_exists("a_b"), scene.get_joint("a_b")) == (1, False, None)
