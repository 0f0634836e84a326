"""Couplings, pulleys and real drives through files and handles."""

import pickle
from copy import deepcopy
from math import inf

import pytest

from fx2d_sim import Coupling, HandleError, SceneError, parse_scene

WHEELS = """
entities:
  a: {pose: [0, 0, 0.4], collision: {geometry: {circle: 0.2}}}
  b: {pose: [1, 0, 0], collision: {geometry: {circle: 0.4}}}
joints:
  ja: {type: revolute, parent: world, child: a, control_mode: effort, target: 0.1}
  jb: {type: revolute, parent: world, child: b, anchor: [1, 0]}
"""
GEARED = WHEELS + "couplings:\n  gear: {joints: {ja: 1, jb: 2}}\n"


def angles(scene, seconds=0.5):
    for _ in range(round(seconds / 0.01)):
        scene.step(0.01)
    return [body.pose[2] for body in scene.entities.values()]


def test_a_gear_is_locked_where_its_joints_start():
    scene = parse_scene(GEARED)
    a, b = angles(scene, 2)
    assert a > 5 and a + 2 * b == pytest.approx(0.4, abs=1e-5)
    assert scene.joints["ja"].get_theta() == pytest.approx(a)
    assert scene.couplings["gear"].rest == 0.4


def test_a_coupling_from_a_handle_equals_one_from_a_file():
    scene = parse_scene(WHEELS)
    scene.raycast((0, 0), (1, 0))
    assert scene.add_coupling(Coupling("gear", {"ja": 1, "jb": 2}))
    assert scene.couplings["gear"].rest == pytest.approx(0.4)
    assert angles(scene) == pytest.approx(angles(parse_scene(GEARED)))


def test_a_running_scene_saves_copies_and_resets():
    scene = parse_scene(GEARED)
    first = angles(scene, 2)
    twins = [parse_scene(scene.to_yaml()), deepcopy(scene), pickle.loads(pickle.dumps(scene))]
    later = angles(scene)
    assert [angles(twin) for twin in twins] == [pytest.approx(later, abs=1e-4), later, later]
    scene.reset()
    assert angles(scene, 2) == first


def test_new_weights_take_hold_where_the_joints_are():
    scene = parse_scene(GEARED)
    a, b = angles(scene)
    scene.couplings["gear"].joints = {"ja": 1, "jb": -1}
    later_a, later_b = angles(scene, 1)
    assert later_a - a == pytest.approx(later_b - b, abs=2e-3) and later_a > a


def test_snapping_a_geared_joint_turns_the_other():
    scene = parse_scene(GEARED)
    scene.joints["jb"].set_theta(2.0)
    scene.joints["jb"].set_omega(1.0)
    assert (scene.joints["ja"].get_theta(), scene.joints["ja"].get_omega()) == pytest.approx((-3.6, -2), abs=1e-4)


def test_an_unlocked_coupling_is_a_motor():
    scene = parse_scene(GEARED)
    tendon = scene.get_coupling("gear")
    with pytest.raises(HandleError, match="locked"):
        tendon.set_force(1)
    tendon.configure(locked=False, pid=(100, 0, 2))
    tendon.set_position(1.4)
    assert [joint.get_theta() for joint in scene.joints.values()] == pytest.approx([0.6, 0.4])
    scene.joints["ja"].set_torque(0)
    tendon.set_position(-1, instant=False)
    angles(scene)
    assert (tendon.get_position(), tendon.target, tendon.rest) == pytest.approx((-1, -1, 0), abs=1e-3)


def test_a_coupling_follows_its_joints_through_edits():
    scene = parse_scene(GEARED)
    gear = scene.couplings["gear"]
    assert not scene.add_coupling(Coupling("ja", {"ja": 1})) and not scene.add_coupling(Coupling("x", {"nope": 1}))
    assert not scene.rename_joint("ja", "gear") and scene.rename_joint("ja", "drive")
    assert gear.joints == {"drive": 1, "jb": 2}
    for edit, words in (
        (scene.joints["jb"].set_fixed, "coupling 'gear'"),
        (lambda: gear.configure(joints={"ja": 1}), "ja"),
    ):
        with pytest.raises(SceneError, match=words):
            edit()
    a, b = angles(scene)
    assert a + 2 * b == pytest.approx(0.4, abs=1e-5)
    assert scene.delete_entity("b") and not scene.couplings and not gear.exists()
    assert angles(scene)[0] > a


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("gear: {joints: {ja: 1, jc: 2}}", r":9: couplings.gear.joints.jc: no joint has a free axis"),
        ("ja: {joints: {ja: 1}}", "a joint has this name too"),
        ("gear: {joints: {}}", "couplings.gear.joints"),
        ("gear: {joints: {ja: 0}}", "every weight is 0"),
        ("gear: {joints: {ja: 1}, locked: true, damping: 2}", "damping: does nothing on a locked coupling"),
        ("gear: {joints: {ja: 1}, min: 1, max: 0}", "reversed"),
        ("gear: {joints: {ja: 1}, stiffness: 1, compliance: 1}", "only a locked coupling"),
        ("gear: {joints: {ja: 1}, backlash: 0.1}", "backlash: needs an 'armature'"),
        ("gear: {joints: {ja: 1}, no_load_speed: 3}", "no_load_speed: needs a 'max_effort'"),
    ],
)
def test_a_bad_coupling_is_refused(text, words):
    with pytest.raises(SceneError, match=words):
        parse_scene(f"{WHEELS}couplings:\n  {text}\n")


def test_a_drive_made_real_while_it_runs_keeps_its_lagged_effort_through_later_edits():
    scene = parse_scene(WHEELS)
    hinge = scene.joints["ja"]
    angles(scene)
    hinge.configure(motor_lag=0.05, max_effort=9, no_load_speed=1e4)
    angles(scene)
    scene.joints["jb"].dry_friction = 1
    scene.step(0.01)
    assert hinge.get_effort() == pytest.approx(0.1, rel=1e-3)
    with pytest.raises(SceneError, match="no_load_speed"):
        hinge.set_max_effort(inf)
    assert hinge.max_effort == 9
