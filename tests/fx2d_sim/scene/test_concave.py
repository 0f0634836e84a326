"""A concave polygon is one shape in every respect, though the solver sees convex pieces."""

from math import dist, pi, sqrt

import numpy as np
import pytest
import shapely
from pytest import approx
from scenes import G, add, add_floor, awake_scene, run, weightless

from fx2d_sim import Camera, Entity
from fx2d_sim.spec.planar import sides, turns

ELL = [(0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)]
CUP = [(-2, 0), (2, 0), (2, 2), (1.5, 2), (1.5, 0.5), (-1.5, 0.5), (-1.5, 2), (-2, 2)]


def star(seed):
    random = np.random.default_rng(seed)
    count = random.integers(8, 65)
    points = random.uniform(0.3, 2, count) * np.exp(
        2j * pi * (np.arange(count) + random.uniform(0, 0.8, count)) / count
    )
    return [(z.real, z.imag) for z in points][:: (-1) ** seed]


def tiles(seed):
    """Square corners and sides in line, at any scale and angle."""
    random = np.random.default_rng(seed)
    union = shapely.union_all([shapely.box(x, y, x + 1, y + 1) for x, y in random.integers(0, 5, (16, 2))])
    ring = np.array(max(shapely.get_parts(union), key=shapely.area).exterior.coords) @ [1, 1j]
    return [(z.real, z.imag) for z in ring * 10 ** random.uniform(-3, 3) * np.exp(1j * random.uniform(0, pi))]


def as_written(scene, name, outline, **keys):
    return add(scene, name, *shapely.Polygon(outline).centroid.coords[0], polygon=outline, **keys)


@pytest.mark.parametrize("outline", [ELL, CUP, *map(star, range(8)), *map(tiles, range(40))])
def test_convex_pieces_cover_it_and_nothing_else(outline):
    pieces = [shape.vertices for shape in Entity("a", polygon=outline).spec.part().shapes]
    polygon = shapely.Polygon(outline)
    centred = shapely.Polygon(np.subtract(outline, polygon.centroid.coords[0]))
    assert all(min(turns(piece)) > 0 for piece in pieces)
    assert all(dist(*side) > 1e-7 * polygon.length for piece in pieces for side in sides(piece))
    union = shapely.union_all([shapely.Polygon(piece) for piece in pieces], grid_size=1e-9 * polygon.length)
    assert union.symmetric_difference(centred).area < 1e-6 * polygon.area


def test_it_has_the_inertia_of_its_parts():
    """The L is a 3 by 1 and a 1 by 2 rectangle, with its centroid at (1.1, 1.1)."""
    parts = 3 * (10 / 12 + 0.4**2 + 0.6**2) + 2 * (5 / 12 + 0.6**2 + 0.9**2)
    assert Entity("a", polygon=ELL, mass=5).inertia == approx(parts)


def test_rounding_that_fills_a_notch_counts_the_area_once():
    slit = [(-1, -1), (1, -1), (1, 1), (0.001, 1), (0.001, 0), (-0.001, 0), (-0.001, 1), (-1, 1)]
    whole = Entity("a", rectangle=(2, 2), radius=0.2)
    assert Entity("b", polygon=slit, radius=0.2).inertia == approx(whole.inertia, rel=1e-5)


@pytest.mark.parametrize("outline", [ELL, CUP, star(1), star(2)])
def test_queries_and_pictures_show_the_outline(outline):
    scene, polygon, random = weightless(), shapely.Polygon(outline), np.random.default_rng(0)
    body = as_written(scene, "body", outline, texture=(255, 0, 0), border_thickness=0)
    picture = scene.render((200, 200), Camera(8, height=8))
    for x, y, angle in random.uniform(-3.1, 3.1, (200, 3)):
        point, direction = shapely.Point(x, y), np.array([np.cos(angle), np.sin(angle)])
        inside = polygon.contains(point)
        assert scene.entities_at_point((x, y)) == [body] * inside
        if polygon.exterior.distance(point) > 0.06:
            assert (tuple(picture[int(100 - 25 * y), int(100 + 25 * x)]) == (255, 0, 0)) == inside
        ray = shapely.LineString([(x, y), (x, y) + 20 * direction])
        crossings = sorted(point.distance(each) for each in shapely.get_parts(ray & polygon.exterior) if each)
        hit = scene.raycast((x, y), direction)
        assert ([hit.distance] if hit else []) == approx(crossings[inside:][:1], abs=1e-4)


def test_a_cup_holds_a_ball_and_a_smaller_cup():
    scene = awake_scene(size=(20, 20))
    floor = add_floor(scene, static_friction=0.5)
    floor.pose = (10, 0.5, 0)
    cup = as_written(scene, "cup", np.add(CUP, (10, 1.05)), mass=5, static_friction=0.5)
    inner = as_written(scene, "inner", np.add(np.multiply(CUP, 0.4), (10.3, 2)), static_friction=0.5)
    ball = add(scene, "ball", 10.3, 3, circle=0.2)
    run(scene, 2)
    assert ball.pose[:2] == approx((10.3, 1 + 0.5 + 0.2 + 0.2), abs=5e-3)
    assert [(c.entity1, c.entity2) for c in scene.contacts(cup)].count((cup, inner)) >= 1


@pytest.mark.parametrize("softness", [0, 0.03])
@pytest.mark.parametrize("speed", [-5, 2, 5])
@pytest.mark.parametrize(
    "shape", [{"circle": 0.1}, {"rectangle": (0.3, 0.2)}, {"rectangle": (0.2, 0.1), "radius": 0.05}]
)
@pytest.mark.parametrize("bend", [1, -1], ids=["bowl", "arch"])
def test_nothing_catches_on_a_seam(bend, shape, speed, softness):
    """A frictionless slide along a thin, curved strip keeps its energy, less what a soft surface damps at each bend."""
    scene, xs = awake_scene(), np.linspace(-4, 4, 32)
    top = [(x, bend * x * x / 100) for x in xs]
    as_written(scene, "strip", top + [(x, y - 0.3) for x, y in top[::-1]], mass=0, elasticity=0, softness=softness)
    body = add(scene, "body", 0, 0.101, init_velocity=(speed, 0, 0), elasticity=0, **shape)
    run(scene, 3 / abs(speed))
    expected = sqrt(speed**2 - 2 * G * (body.pose[1] - 0.101))
    assert body.velocity[0] == approx(np.sign(speed) * expected, rel=0.06 if softness else 0.015)
