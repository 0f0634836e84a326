from copy import deepcopy
from math import pi

import pytest
from pytest import approx
from scenes import G, add, add_floor, awake_scene, run, weightless

from fx2d_sim import Scene, SceneError


@pytest.fixture
def scene():
    scene = weightless()
    add(scene, "ball", 3, circle=1, category=2)
    add(scene, "box", 8, angle=pi / 2, rectangle=(1, 4))
    add(scene, "zone", 3, mass=0, sensor=True, rectangle=(5, 5))
    return scene


def names(entities):
    return [entity.name for entity in entities]


def test_a_ray_finds_the_nearest_shape_in_its_mask_and_reach(scene):
    hit = scene.raycast((0, 0.6), (5, 0))
    assert hit.entity.name == "ball"
    assert (hit.distance, *hit.point, *hit.normal) == approx((2.2, 2.2, 0.6, -0.8, 0.6), abs=1e-4)
    assert scene.raycast((0, 0), (1, 0), mask=1).point == approx((6, 0), abs=1e-4)
    assert scene.raycast((0, 0), (1, 0), 1.9) is None and scene.raycast((0, 0), (-1, 0)) is None
    with pytest.raises(SceneError, match="direction"):
        scene.raycast((0, 0), (0, 0))


def test_points_and_shapes_find_what_they_overlap(scene):
    assert names(scene.entities_at_point((3, 0.9))) == ["ball", "zone"]
    assert names(map(scene.entity_at_point, [(3, 0.9), (3.8, 0.8), (9.9, 0)])) == ["ball", "zone", "box"]
    assert scene.entity_at_point((8, 1)) is None
    assert names(scene.overlap((5.8, 0, 0), circle=0.25)) == ["box"]
    assert names(scene.overlap((5, 0, pi / 2), rectangle=(0.1, 3))) == ["ball", "box", "zone"]


def test_queries_see_edits_at_once(scene):
    scene.step(0.01)
    scene.get_entity("ball").pose = 0, 20, 0
    scene.delete_entity("box")
    assert scene.raycast((0, 0), (1, 0)) is None
    assert scene.entity_at_point((0, 20)).name == "ball"


def test_an_empty_scene_answers():
    scene = Scene()
    scene.step(0.01)
    assert (scene.raycast((0, 0), (1, 0)), scene.entity_at_point((0, 0)), scene.contacts()) == (None, None, [])


def test_contact_impulses_carry_the_weight():
    scene = awake_scene()
    floor, box = add_floor(scene), add(scene, "box", 0, 0.5, rectangle=(1, 1), mass=3)
    run(scene, 1)
    add(scene, "bystander", 0, 9)
    scene.entity_at_point((0, 0))
    (contact,) = scene.contacts(box)
    assert {contact.entity1, contact.entity2} == {floor, box}
    assert contact.normal == approx((0, 1 if contact.entity2 is box else -1), abs=1e-4)
    assert contact.normal_impulse == approx(3 * G * 0.01, rel=0.01)
    assert sorted(x for x, _ in contact.points) == approx([-0.5, 0.5], abs=1e-3)
    assert scene.contacts("bystander") == []


@pytest.mark.parametrize("sleeping", [False, True])
@pytest.mark.parametrize("edits", [False, True])
def test_each_touch_begins_and_ends_once(sleeping, edits):
    scene = Scene(sleeping=sleeping)
    add_floor(scene)
    add(scene, "gate", 0, 2, mass=0, sensor=True, rectangle=(2, 0.2))
    add(scene, "ball", 0, 3, circle=0.25, elasticity=0)
    log = []
    for step in range(200):
        if step == 190:
            scene.delete_entity("ball")
        scene.step(0.01)
        if edits:
            scene.delete_entity("spare") or add(scene, "spare", 9, 9)
            scene.entity_at_point((0, 0))
        log += [("begin", *names(pair)) for pair in scene.begin_contact_events()]
        log += [("end", *names(pair)) for pair in scene.end_contact_events()]
    assert log == [(kind, other, "ball") for other in ("gate", "floor") for kind in ("begin", "end")]


def test_contacts_and_events_follow_entities_whose_rows_move():
    scene = awake_scene()
    _, floor = add(scene, "first", 9, 9), add_floor(scene)
    left, right = (add(scene, name, x, 0.5, circle=0.5, elasticity=0) for name, x in (("left", -2), ("right", 2)))
    run(scene, 0.2)
    scene.delete_entity("first")
    scene.delete_entity("left")
    scene.add_entity(left)
    scene.entity_at_point((0, 0))
    for _ in range(2):  # on the old tables, then on the new
        assert [contact.points[0][0] for ball in (left, right) for contact in scene.contacts(ball)] == approx([-2, 2])
        assert scene.contacts(floor) == scene.contacts()
        scene.step(0.01)
        assert scene.begin_contact_events() == scene.end_contact_events() == []
    scene.delete_entity("right")
    assert len(scene.contacts()) == 1
    scene.step(0.01)
    assert (scene.begin_contact_events(), scene.end_contact_events()) == ([], [(floor, right)])


def test_events_add_up_to_the_contacts_while_the_list_of_pairs_grows():
    scene, touching, most = weightless(), set(), 0
    for n in range(40):
        x = 2 * (n - 20)  # All meet at the origin after a second, where each ball is in every gate.
        add(scene, f"gate{n}", x, mass=0, sensor=True, circle=0.5, group=1, init_velocity=(-x, 0, 0))
        add(scene, f"ball{n}", x, 0.6, circle=0.25, group=2, init_velocity=(-x, 0, 0))
    for step in range(150):
        scene = deepcopy(scene) if step == 98 else scene
        scene.step(0.01)
        began, ended = (
            {frozenset(names(pair)) for pair in pairs}
            for pairs in (scene.begin_contact_events(), scene.end_contact_events())
        )
        assert ended <= touching and not began & touching
        touching = (touching | began) - ended
        assert touching == {frozenset((c.entity1.name, c.entity2.name)) for c in scene.contacts()}
        most = max(most, len(touching))
    assert (most, len(touching)) == (40 * 40, 40)
