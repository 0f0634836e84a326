from math import cos, pi, sin, sqrt

import numpy as np
import pytest
from pytest import approx
from scenes import G, add, add_floor, awake_scene, join, run, weightless

from fx2d_sim import Camera, Entity, RevoluteJoint, parse_scene

CENTERS = [(0.3, 0.0), (-0.2, 0.5), (0.0, -0.04)]


@pytest.mark.parametrize("center", CENTERS)
def test_a_free_body_spins_about_its_centre_of_mass(center):
    scene = weightless()
    body = add(scene, "body", 1, 2, 0.4, circle=0.2, center_of_mass=center, init_velocity=(0.5, 0, 3))
    x, y = body.world_center
    run(scene, 1)
    assert body.to_world(center) == approx((x + 0.5, y), abs=1e-5)
    assert body.pose[2] == approx(3.4, abs=1e-4)
    scene.reset()
    assert body.pose == approx((1, 2, 0.4))


@pytest.mark.parametrize("center", CENTERS)
def test_a_body_pinned_at_its_origin_is_a_physical_pendulum(center):
    scene, arm, tilt = awake_scene(), np.hypot(*center), 0.02
    hanging = -pi / 2 - np.arctan2(center[1], center[0])
    body = add(scene, "body", 1, 2, hanging + tilt, mass=2, inertia=0.05, center_of_mass=center)
    hinge = join(scene, RevoluteJoint("hinge", None, body, anchor=(1, 2), multi_turn=True))
    period = 2 * pi * sqrt((0.05 + 2 * arm**2) / (2 * G * arm))
    run(scene, 0.8)
    assert body.pose == approx((1, 2, hanging + tilt * cos(2 * pi * 0.8 / period)), abs=1e-4)
    assert np.ravel(hinge.get_anchors()) == approx([1, 2, 1, 2], abs=1e-5)


def test_only_a_push_that_misses_the_centre_of_mass_turns_it():
    scene = weightless()
    body = add(scene, "body", angle=pi / 2, mass=2, inertia=0.5, center_of_mass=(1, 0))
    body.apply_impulse((4, 0), (0, 1))
    assert body.velocity == approx((2, 0, 0))
    body.apply_impulse((4, 0), (0, 0))
    assert body.velocity == approx((4, 0, 8))


@pytest.mark.parametrize(("offset", "tips"), [(0.45, False), (0.55, True), (-0.55, True)])
def test_a_box_tips_once_its_centre_of_mass_is_past_its_edge(offset, tips):
    scene = awake_scene()
    add_floor(scene, static_friction=1)
    box = add(scene, "box", 0, 0.25, rectangle=(1, 0.5), center_of_mass=(offset, 0))
    run(scene, 1)
    assert abs(box.pose[2]) > 0.3 if tips else box.pose == approx((0, 0.25, 0), abs=1e-3)


@pytest.mark.parametrize("center", [*CENTERS, None])
def test_moving_the_centre_of_mass_moves_nothing_else(center):
    scene = weightless()
    shape = {"geometry": {"rectangle": (1, 0.4)}, "pose": (0.25, 0, 0)}
    body = add(scene, "body", 1, 2, 0.3, collision=shape, init_velocity=(0, 0, 2))
    join(scene, RevoluteJoint("hinge", None, body, anchor=(1, 2)))
    run(scene, 0.1)

    def look():
        return scene.render((96, 96), Camera(3, follow="body", follow_y=True)).astype(int)

    pose, hit, picture = body.pose, scene.raycast((1, 5), (0, -1)).point, look()
    body.center_of_mass = center
    assert body.center_of_mass == approx(center or (0.25, 0))
    assert body.pose == approx(pose, abs=1e-9)
    assert scene.raycast((1, 5), (0, -1)).point == approx(hit, abs=1e-5)
    assert abs(look() - picture).max() <= 1
    for each in scene, parse_scene(scene.to_yaml()):
        run(each, 0.5)
        assert each.get_entity("body").pose == approx((1, 2, 1.5), abs=1e-3)


def test_a_pose_that_is_set_is_the_frames():
    scene = weightless()
    body = add(scene, "body", circle=0.1, center_of_mass=(1, 0))
    for pose in (3, 4, 1), (-1, 0, -2):  # before the tables are built, and after
        body.pose = pose
        assert scene.entities_at_point(pose[:2]) == [body]
        assert body.pose == approx(pose)
        assert body.world_center == approx((pose[0] + cos(pose[2]), pose[1] + sin(pose[2])))


def test_inertia_is_about_the_centre_of_mass():
    shapes = [{"geometry": {"circle": 1}}, {"geometry": {"circle": 2}, "pose": (5, 0, 0)}]
    measured = Entity("a", mass=5, collision=shapes, center_of_mass=None)
    assert measured.center_of_mass == approx((4, 0))
    assert measured.inertia == approx((0.5 + 16) + 4 * (2 + 1))
    assert Entity("b", circle=1, center_of_mass=(0, 2)).inertia == approx(0.5 + 4)


@pytest.mark.parametrize("radius", [0, 0.3])
@pytest.mark.parametrize("extra", [0, 1, 7])
def test_a_polygon_is_centred_on_its_centroid_however_many_vertices_it_has(extra, radius):
    """A trapezium, summed over a grid."""
    outline = [(0, 0), *((x, 0) for x in np.linspace(0, 1, extra + 2)[1:-1]), (4, 0), (1, 2), (0, 2)]
    body = Entity("body", polygon=outline, radius=radius)
    corners = np.array(body.spec.part().shapes[0].vertices) @ [1, 1j]
    z = np.linspace(-3.2, 3.2, 700)[:, None] + 1j * np.linspace(-2, 2, 500)
    along = [((z - a) / (b - a), abs(b - a)) for a, b in zip(corners, np.roll(corners, -1), strict=True)]
    inside = np.all([w.imag > 0 for w, _ in along], 0)
    inside |= np.any([abs(w - w.real.clip(0, 1)) * length < radius for w, length in along], 0)
    assert abs(z[inside].mean()) < 3e-3
    assert body.inertia == approx((abs(z[inside]) ** 2).mean(), rel=3e-3)
