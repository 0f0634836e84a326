"""Pictures against geometry: where things are, how much they cover and what colour they have."""

import copy
import io
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fx2d_sim import Camera, DistanceJoint, Entity, RevoluteJoint, Scene, SpringJoint, parse_scene

SIZE, CAMERA = (400, 300), Camera(width=4.0)  # 100 pixels a metre
WHITE = (255, 255, 255)


def scene_of(*entities, **settings):
    scene = Scene(background=WHITE, **settings)
    for entity in entities:
        scene.add_entity(entity)
    return scene


def black(name="body", **keys):
    return Entity(name, texture=(0, 0, 0), border_thickness=0, **keys)


def pixel(picture, x, y):
    return tuple(picture[int(150 - 100 * y), int(200 + 100 * x)].tolist())


def ink(picture):
    return 1 - picture[..., 0] / 255


def where(picture, colour):
    """The mean position, in metres, of the pixels near a colour."""
    rows, columns = np.nonzero(np.abs(picture.astype(int) - colour).max(axis=2) < 30)
    return ((columns.mean() + 0.5 - 200) / 100, (149.5 - rows.mean()) / 100) if len(rows) else None


SHAPES = [
    ({"circle": 0.4}, math.pi * 0.16),
    ({"rectangle": (0.9, 0.3)}, 0.27),
    ({"rectangle": (0.6, 0.2), "radius": 0.1}, 0.12 + 1.6 * 0.1 + math.pi * 0.01),
    ({"capsule": (0.8, 0.1)}, 0.16 + math.pi * 0.01),
    ({"polygon": [(0, 0), (0, 0.6), (0.9, 0)]}, 0.27),
]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sampled_from(SHAPES), st.floats(-1, 1), st.floats(-0.7, 0.7), st.floats(-7, 7))
def test_a_shape_covers_its_area_around_its_position_to_a_fraction_of_a_pixel(shape, x, y, angle):
    geometry, area = shape
    cover = ink(scene_of(black(pose=(x, y, angle), **geometry)).render(SIZE, CAMERA))
    rows, columns = np.indices(cover.shape) + 0.5
    assert cover.sum() == pytest.approx(area * 100**2, rel=0.003)
    assert np.average(columns, weights=cover) == pytest.approx(200 + 100 * x, abs=0.1)
    assert np.average(rows, weights=cover) == pytest.approx(150 - 100 * y, abs=0.1)


def test_a_positive_angle_turns_anticlockwise():
    picture = scene_of(black(pose=(0, 0, math.pi / 4), capsule=(2, 0.05))).render(SIZE, CAMERA)
    assert (pixel(picture, 0.5, 0.5), pixel(picture, 0.5, -0.5)) == ((0, 0, 0), WHITE)


def test_colours_borders_and_opacity():
    framed = Entity("a", rectangle=(1, 1), texture=(10, 200, 30), border_color=(255, 0, 0), border_thickness=20)
    glass = Entity("b", pose=(1.2, 0, 0), rectangle=(0.5, 0.5), texture=(0, 0, 255, 51))
    picture = scene_of(framed, glass).render(SIZE, CAMERA)
    assert [pixel(picture, x, 0) for x in (0.38, 0.42, 0.52)] == [(10, 200, 30), (255, 0, 0), WHITE]
    assert pixel(picture, 1.2, 0) == (204, 204, 255)


def test_a_texture_turns_with_its_body_and_keeps_its_holes(tmp_path):
    quarters = np.array([[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (9, 9, 9, 0)]], np.uint8)
    Image.fromarray(quarters.repeat(32, 0).repeat(32, 1)).save(tmp_path / "quarters.png")
    body = Entity("body", pose=(0, 0, math.pi / 2), rectangle=(2, 1), texture=tmp_path / "quarters.png")
    picture = scene_of(body).render(SIZE, CAMERA)
    corners = [pixel(picture, x, y) for x, y in [(-0.25, -0.5), (-0.25, 0.5), (0.25, -0.5), (0.25, 0.5)]]
    assert corners == [(255, 0, 0), (0, 255, 0), (0, 0, 255), WHITE]


def test_a_background_image_fills_the_picture(tmp_path):
    Image.new("RGB", (5, 5), (1, 2, 3)).save(tmp_path / "sky.png")
    assert (Scene(background=tmp_path / "sky.png").render(SIZE) == (1, 2, 3)).all()


@pytest.mark.parametrize("content", [None, b"not a picture"])
def test_an_unreadable_image_gives_a_warning_and_a_plain_body(tmp_path, content):
    if content:
        (tmp_path / "skin.png").write_bytes(content)
    with pytest.warns(UserWarning, match="skin.png"):
        picture = scene_of(Entity("body", rectangle=(1, 1), texture=tmp_path / "skin.png")).render(SIZE, CAMERA)
    assert pixel(picture, 0, 0) != WHITE


@pytest.mark.parametrize("normal", [(0, 1), (1, 0), (0, -1), (-0.6, 0.8)])
def test_a_plane_fills_all_that_is_behind_it(normal):
    cover = ink(scene_of(black(pose=(0.2, -0.3, 0), plane=normal, mass=0)).render(SIZE, CAMERA))
    rows, columns = np.indices(cover.shape) + 0.5
    height = (columns - 220) * normal[0] + (180 - rows) * normal[1]
    assert (cover[height < -1] == 1).all() and (cover[height > 1] == 0).all()


def test_a_terrain_follows_its_heights():
    heights = [0.0, 0.8, -0.5, 0.3, 0.0]
    ground = black(pose=(0, -0.2, 0), terrain={"heights": heights, "spacing": 1.0, "start": -2.0}, mass=0)
    depth = ink(scene_of(ground).render(SIZE, CAMERA)).sum(axis=0) / 100
    assert depth - 1.3 == pytest.approx(np.interp((np.arange(400) + 0.5) / 100, range(5), heights), abs=0.005)


def test_a_following_camera_keeps_its_body_still_and_shows_the_ground_pass():
    ball = black(pose=(0, 0.5, 0), circle=0.2)
    scene, camera = scene_of(Entity("ground", plane=(0, 1), mass=0), ball), Camera(4.0, follow="body")
    before = scene.render(SIZE, camera)
    ball.pose = (1000.3, 0.5, 0)
    after = scene.render(SIZE, camera)
    assert where(after, (0, 0, 0)) == pytest.approx((0, 0.5), abs=0.01)
    assert (before[155] != after[155]).any(axis=1).mean() > 0.4


@pytest.mark.parametrize("kind", [DistanceJoint, SpringJoint])
def test_a_link_is_drawn_from_anchor_to_anchor_until_it_is_gone(kind):
    scene = scene_of(weight := black(pose=(1, 0, 0), circle=0.05))
    scene.add_joint(link := kind("link", None, weight, anchor=(-1, 0)))
    assert (ink(scene.render(SIZE, CAMERA))[140:160, 110:290].max(axis=0) > 0.2).all()
    link.deactivate()
    assert not ink(scene.render(SIZE, CAMERA))[:, :290].any()


def test_the_mouse_band_shows_while_a_body_is_held():
    scene, band = scene_of(ball := black(circle=0.1)), (214, 51, 108)
    scene.mouse_joint().attach(ball, (0, 0))
    scene.mouse_joint().set_target((1, 1))
    assert where(scene.render(SIZE, CAMERA), band) == pytest.approx((0.5, 0.5), abs=0.15)
    scene.mouse_joint().release()
    assert where(scene.render(SIZE, CAMERA), band) is None


def test_the_overlay_stands_a_weight_on_the_point_of_contact():
    ball = black(pose=(0.5, 0.3, 0), circle=0.3, mass=7)
    scene = scene_of(Entity("ground", plane=(0, 1), mass=0), ball, sleeping=False)
    for _ in range(20):
        scene.step(0.01)
    assert where(scene.render(SIZE, CAMERA), (220, 38, 38)) is None
    x, y = where(scene.render(SIZE, CAMERA, overlay=True), (220, 38, 38))
    assert x == pytest.approx(0.5, abs=0.01) and 0.1 < y < 0.3


@pytest.mark.parametrize(("torque", "colour"), [(1, (22, 140, 70)), (-1, (22, 140, 70)), (99, (147, 51, 234))])
def test_the_overlay_shows_which_way_a_motor_pushes_and_when_it_saturates(torque, colour):
    scene = scene_of(wheel := black(circle=0.01, inertia=100))
    scene.add_joint(RevoluteJoint("motor", None, wheel, control_mode="effort", target=torque, max_effort=4))
    scene.step(0.01)
    assert where(scene.render(SIZE, CAMERA, overlay=True), colour)[0] * torque < 0


def test_edits_show_in_the_next_picture_and_in_a_copy():
    scene = scene_of(ball := black(circle=0.3))
    scene.render()
    ball.configure(texture=(0, 0, 255))
    scene.add_entity(black("other", pose=(1, 0, 0), circle=0.3))
    picture = scene.render(SIZE, CAMERA)
    assert (pixel(picture, 0, 0.1), pixel(picture, 1, 0)) == ((0, 0, 255), (0, 0, 0))
    assert (copy.deepcopy(scene).render(SIZE, CAMERA) == picture).all()
    ball.enabled = False
    scene.delete_entity("other")
    assert not ink(scene.render(SIZE, CAMERA)).any()


@pytest.mark.parametrize("width", [1e-30, 1e-6, 1e6, 1e30])
def test_any_zoom_can_be_drawn(width):
    scene = scene_of(Entity("ground", plane=(0, 1), mass=0), black(pose=(1e6, 0, 0), capsule=(1, 0.1)))
    assert scene.render((32, 24), Camera(width, follow="body")).shape == (24, 32, 3)


def test_the_default_view_is_the_scenes_size_or_holds_every_body():
    height, width, _ = parse_scene("scene: {size: [12, 6]}").render().shape
    assert width == 2 * height
    scene = scene_of(black("a", pose=(-30, 5, 0), circle=1), black("b", pose=(20, 40, 0), circle=1))
    cover = ink(np.asarray(Image.open(io.BytesIO(scene._repr_png_()))))
    assert cover[:240, 320:].sum() == pytest.approx(cover[240:, :320].sum(), rel=0.02) and cover.any()


def test_bad_sizes_and_cameras_are_named():
    scene = scene_of(black("ball", circle=1))
    for size in (0, 10), (10.5, 10), (10**6, 10), "big", (10, 10, 3):
        with pytest.raises(ValueError, match="size must be"):
            scene.render(size)
    with pytest.raises(ValueError, match="did you mean 'ball'"):
        scene.render(camera=Camera(follow="bal"))
    with pytest.raises(ValueError, match="positive"):
        Camera(width=0)
