import numpy as np
import pytest
from pytest import approx

from fx2d_sim import SceneError, parse_scene

SHAPES = [
    "circle: 0.7",
    "rectangle: [1.5, 0.4]",
    "rectangle: [1, 0.3], radius: 0.2",
    "capsule: [1.2, 0.25]",
    "polygon: [[0, 0], [1.5, 0], [0, 1]]",
    "polygon: [[0, 0], [0, 1.5], [0.4, 1.5], [0.4, 0.4], [1.1, 0.4], [1.1, 1.5], [1.5, 1.5], [1.5, 0]]",
    "edge: [[-1, 0], [1, 0.5]]",
    "chain: [[-1, 0], [0, 1], [1, 0]]",
]


def scene_of(*entities):
    return parse_scene("scene: {gravity: [0, 0]}\nentities:\n" + "".join(f"  {entity}\n" for entity in entities))


def picked(scene, point, reach=0.0):
    entity = scene.entity_at_point(point, reach)
    return entity and entity.name


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("reach", [0.0, 0.15])
def test_a_visual_shape_is_picked_where_the_same_collision_shape_is_touched(shape, reach):
    body = (
        "body: {pose: [3, 1, 0.8], physics: {center_of_mass: [0.4, -0.3]}, %s: {pose: [0.2, 0.1, 0.5], geometry: {%s}}}"
    )
    drawn, solid = (scene_of(body % (block, shape)) for block in ("visual", "collision"))
    points = np.random.default_rng(0).uniform((1.7, -0.3), (4.3, 2.3), (200, 2)).tolist()
    touched = [bool(solid.overlap((*point, 0), circle=reach or 1e-6)) for point in points]
    assert any(touched) or (not reach and shape.startswith(("edge", "chain")))
    for scene in drawn, solid:
        assert [picked(scene, point, reach) == "body" for point in points] == touched


def test_it_prefers_what_can_be_held_then_the_nearest_then_what_is_drawn_on_top():
    scene = scene_of(
        "under: {visual: {geometry: {circle: 1}}}",
        "over: {pose: [1, 0, 0], collision: {geometry: {circle: 0.5}}}",
        "cloaked: {pose: [0, 2, 0], collision: {geometry: {circle: 1.5}}, visual: {geometry: {circle: 0.1}}}",
        "wall: {physics: {mass: 0}, visual: {geometry: {rectangle: [4, 4]}}}",
        "absent: {enabled: false, visual: {geometry: {circle: 9}}}",
    )
    points = (0.8, 0), (0, 0.8), (0, 1.2), (-1.1, 0), (5, 0)
    assert [picked(scene, point) for point in points] == ["over", "under", "cloaked", "wall", None]
    assert [picked(scene, point, 0.3) for point in [(0.4, 0), (-1.1, 0), (1.7, 0)]] == ["under", "under", "over"]
    assert scene.entities_at_point((0, 0)) == []
    with pytest.raises(SceneError, match="reach"):
        scene.entity_at_point((0, 0), -1)


def test_the_pressed_point_follows_the_pointer_wherever_the_centre_of_mass_is():
    scene = scene_of(
        "bar: {physics: {center_of_mass: [0.8, 0], vel_damping: 5}, visual: {geometry: {rectangle: [2, 0.1]}}}"
    )
    scene.enable_mouse_drag()
    scene.set_pointer((-0.9, 0.1), True, reach=0.06)
    scene.set_pointer((-2, 1), True)
    scene.step(3)
    assert scene.get_entity("bar").to_local((-2, 1)) == approx((-0.9, 0.1), abs=0.01)
