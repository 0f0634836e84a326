from math import inf, pi

import numpy as np
import pytest
from pytest import approx

from fx2d_sim.spec.entities import EntitySpec
from fx2d_sim.spec.files import parse_spec
from fx2d_sim.spec.lowering import lower
from fx2d_sim.spec.parts import WORLD, BodyKind, ControlMode, ShapeKind


def body(geometry, pose=(0, 0, 0), **physics):
    return EntitySpec.of({"physics": physics, "collision": {"geometry": geometry, "pose": pose}}).part()


def hinge(keys):
    text = "entities: {a: {pose: [1, 2, 0.5]}}\njoints: {j: {type: revolute, parent: world, child: a, %s}}"
    return lower(parse_spec(text % keys)).blueprint.joints[0]


@pytest.mark.parametrize(
    ("geometry", "per_kg"),
    [
        ({"circle": 0.5}, 0.125),
        ({"rectangle": [2, 1]}, 5 / 12),
        ({"polygon": [[5, 5], [5, 8], [9, 5]]}, (9 + 16 + 25) / 36),
        ({"edge": [[-1, 0], [1, 0]]}, 4 / 12),
    ],
)
def test_inertia_matches_closed_forms(geometry, per_kg):
    assert body(geometry, mass=3).inertia == approx(3 * per_kg)
    assert body(geometry, (1, 2, 0.7), mass=3).inertia == approx(3 * (per_kg + 5))


@pytest.mark.parametrize(
    ("geometry", "half"), [({"capsule": [2, 0.4]}, 0), ({"rectangle": [2, 1], "radius": 0.4}, 0.5)]
)
def test_rounded_inertia_matches_a_sum_over_a_grid(geometry, half):
    x, y = np.meshgrid(*[np.linspace(-1.5, 1.5, 1000)] * 2)
    inside = np.hypot(np.maximum(abs(x) - 1, 0), np.maximum(abs(y) - half, 0)) < 0.4
    assert body(geometry).inertia == approx((x**2 + y**2)[inside].mean(), rel=2e-3)


def test_inertia_follows_solid_shapes_then_sensors_then_the_look():
    look, solid, zone = {"geometry": {"circle": 2}}, {"geometry": {"circle": 1}}, {"geometry": {"circle": 4}}
    for collision, inertia in ([solid], 0.5), ([zone | {"sensor": True}, solid], 0.5), ([zone | {"sensor": True}], 8):
        assert EntitySpec.of({"visual": look, "collision": collision}).inertia == approx(inertia)
    assert EntitySpec.of({"visual": look}).inertia == approx(2)


def test_a_polygon_is_recentred_and_anticlockwise():
    (shape,) = body({"polygon": [[0, 0], [0, 3], [3, 0], [0, 0]]}).shapes
    assert shape.vertices == ((2, -1), (-1, 2), (-1, -1))


def test_chain_segments_know_their_neighbours():
    points = [(0, 0), (1, 0), (1, 1), (0, 0)]
    first, _, last = body({"chain": points}, mass=0).shapes
    assert (first.before, first.vertices, first.after) == ((1, 1), ((0, 0), (1, 0)), (1, 1))
    assert last.after == (1, 0)
    assert body({"chain": points[:3]}, mass=0).shapes[0].before is None


def test_terrain_is_evenly_spaced():
    (shape,) = body({"terrain": {"heights": [1, 2, 0], "spacing": 0.5, "start": -1}}, mass=0).shapes
    assert (shape.kind, shape.vertices) == (ShapeKind.TERRAIN, ((-1, 1), (-0.5, 2), (0, 0)))


@pytest.mark.parametrize(
    ("keys", "kind", "gravity_scale"),
    [
        ({}, BodyKind.DYNAMIC, 1),
        ({"physics": {"mass": 0}}, BodyKind.STATIC, 0),
        ({"physics": {"mass": 0}, "init_velocity": [1, 0, 0]}, BodyKind.KINEMATIC, 0),
        ({"physics": {"external_forces_enabled": False}}, BodyKind.KINEMATIC, 1),
        ({"physics": {"external_forces_enabled": False, "gravity_scale": 0}}, BodyKind.STATIC, 0),
        ({"enabled": False}, BodyKind.STATIC, 0),
    ],
)
def test_body_kinds(keys, kind, gravity_scale):
    part = EntitySpec.of(keys).part()
    assert (part.kind, part.gravity_scale) == (kind, gravity_scale)


@pytest.mark.parametrize(
    ("keys", "limits", "wraps"),
    [
        ("", (-inf, inf), True),
        ("angle_min: -3.1416, angle_max: 3.141", (-inf, inf), True),
        ("multi_turn: true", (-inf, inf), False),
        ("angle_min: 0", (0, pi), False),
        ("angle_min: -7, angle_max: 7", (-7, 7), False),
    ],
)
def test_limits_of_pi_mean_unlimited(keys, limits, wraps):
    axis = hinge(keys).axes[2]
    assert ((axis.lower, axis.upper), axis.wraps) == (limits, wraps)


@pytest.mark.parametrize(
    ("keys", "mode"),
    [
        ("max_effort: 3", None),
        ("pid: [1, 2, 3]", ControlMode.POSITION),
        ("target: 0", ControlMode.POSITION),
        ("control_mode: effort", ControlMode.EFFORT),
        ("target: 1, enabled: false", None),
    ],
)
def test_a_joint_is_passive_unless_it_names_a_motor(keys, mode):
    assert hinge(keys).axes[2].mode is mode


def test_a_world_anchor_becomes_a_point_on_each_body():
    joint = hinge("world_anchor: [1, 3], reference_angle: null")
    assert (joint.a, joint.anchor_a, joint.reference_angle) == (WORLD, (1, 3), 0.5)
    assert joint.anchor_b == approx((np.sin(0.5), np.cos(0.5)))


def test_names_lead_to_rows_and_axes():
    lowered = lower(
        parse_spec("""
            entities: {rail: {physics: {mass: 0}}, cart: , pole: }
            joints:
              slide: {type: prismatic, parent: rail, child: cart, max_speed: 4}
              glue: {type: weld, parent: cart, child: pole}
              free: {type: generic, parent: world, child: pole, y: free}
            no_collision: [[pole, rail]]
        """),
        draggable=True,
    )
    assert {name: axis[:2] for name, axis in lowered.axes.items()} == {
        "slide": (0, 0),
        "free.y": (2, 1),
        "free.angle": (2, 2),
    }
    assert lowered.axes["slide"].drive.max_speed == 4
    assert lowered.blueprint.no_collision == {(0, 2)}
    assert lowered.mouse_joints == {"cart": 3, "pole": 4}
