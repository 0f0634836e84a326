"""Rays, overlaps and the narrow phase against distances found by dense sampling."""

import math

import numpy as np
import pytest
from mechanisms import fixture, plane, terrain, world

from fx2d_sim.spec.parts import BodyPart, ShapePart


def random_hull(rng):
    count = rng.choice([1, 2, 3, 4, 7])
    angles = (np.arange(count) + rng.uniform(0, 0.7, count)) * math.tau / count
    vertices = tuple(map(tuple, np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.2, 0.8, 2)))
    return ShapePart(vertices, rng.uniform(0.05, 0.3) * (count < 3 or rng.random() < 0.5))


def support(shape, pose, directions):
    points = complex(*pose[:2]) + np.exp(1j * pose[2]) * np.array([complex(*vertex) for vertex in shape.vertices])
    return (points[:, None] * directions.conj()).real.max(0) + shape.radius


def separation(a, pose_a, b, pose_b):
    """The widest gap along any direction: the distance, or minus the depth."""
    directions = np.exp(1j * np.linspace(0, math.tau, 20_000))
    return (-support(b, pose_b, -directions) - support(a, pose_a, directions)).max()


def test_overlap_queries_agree_with_sampled_separation():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        a, b, (pose_a, pose_b) = random_hull(rng), random_hull(rng), rng.uniform(-1, 1, (2, 3)) * (0.8, 0.8, 3)
        gap = separation(a, pose_a, b, pose_b)
        if abs(gap) > 1e-3:
            found.append(world([fixture(a, pose=tuple(pose_a))]).overlapping(b, tuple(pose_b)) == [0])
            assert found[-1] == (gap < 0)
    assert 50 < sum(found) < 250


def test_any_two_hulls_meet_at_their_surfaces():
    rng = np.random.default_rng(1)
    for _ in range(150):
        a, b, (angle_a, angle_b, height) = random_hull(rng), random_hull(rng), rng.uniform(-1, 1, 3) * (3, 3, 0.3)
        mover = BodyPart((-2.5, height, angle_b), (rng.uniform(1, 20), 0, rng.uniform(-5, 5)), inertia=0.2, shapes=(b,))
        sim = world([fixture(a, pose=(0, 0, angle_a)), mover], gravity=(0, 0))
        for _ in range(3000):
            sim.step(1e-3, 1)
            if sim.rows("pairs")["impulse"].any():
                # A step's impulses also cover the half substep that follows it.
                ahead = np.add(sim.pose(1), [5e-4 * sim.rows("bodies")[name][1] for name in ("vx", "vy", "spin")])
                assert separation(a, sim.pose(0), b, ahead) == pytest.approx(0, abs=2e-3)
                break


def test_rays_stop_on_the_surface():
    rng, hits = np.random.default_rng(2), 0
    for _ in range(200):
        shape, pose, heading = random_hull(rng), (0, 0, rng.uniform(-3, 3)), rng.uniform(-0.25, 0.25)
        direction = np.array([math.cos(heading), math.sin(heading)])
        path = ShapePart(((-3, 0), tuple((-3, 0) + 6 * direction)))
        hit, clearance = (
            world([fixture(shape, pose=pose)]).cast_ray((-3, 0), direction, 6),
            separation(shape, pose, path, (0, 0, 0)),
        )
        assert (hit is not None) == (clearance < 0) or abs(clearance) < 1e-3
        if hit:
            hits += 1
            outside = (-3, 0) + hit[1] * direction + 0.1 * np.array(hit[2])
            assert separation(shape, pose, ShapePart(((0, 0),)), (*outside, 0)) == pytest.approx(0.1, abs=1e-3)
            assert direction @ hit[2] < 0
    assert hits > 50


@pytest.mark.parametrize("heading", np.linspace(-2.9, -0.2, 9))
def test_rays_find_terrain_and_planes(heading):
    xs = np.linspace(-20, 20, 81)
    direction, distances = (math.cos(heading), math.sin(heading)), np.linspace(0, 19, 200_000)
    below = 3 + direction[1] * distances < np.interp(0.3 + direction[0] * distances, xs, np.sin(xs))
    hit = world([fixture(terrain(zip(xs, np.sin(xs), strict=True)))]).cast_ray((0.3, 3), direction, 19)
    assert hit[1] == pytest.approx(distances[below][0], abs=1e-3)
    assert world([fixture(plane())]).cast_ray((0.3, 3), direction, 99)[1] == pytest.approx(-3 / direction[1], rel=1e-5)
