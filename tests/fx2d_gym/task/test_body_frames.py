"""Task code sees a body's frame and its friction as the scene file gives them."""

import numpy as np
import pytest
from pytest import approx

import fx2d_gym

SCENE = """
entities:
  ground: {physics: {mass: 0, elasticity: 0, GROUND}, collision: {geometry: plane}}
  box:
    pose: [0, 0.1, 0]
    init_velocity: [2, 0, 0]
    physics: {elasticity: 0}
    collision: {geometry: {rectangle: [0.8, 0.2]}}
  hull: {pose: [1, 5, 0.5], physics: {mass: 2, gravity_scale: 0, center_of_mass: [1, 0]}}
  arm: {pose: [1, 5, 0.5], physics: {gravity_scale: 0, center_of_mass: [0, 2]}}
joints:
  hinge: {type: revolute, parent: hull, child: arm, control_mode: effort, max_effort: 1}
"""


def make(folder, ground="static_friction: 0.5", place=None, **options):
    (folder / "scene.yaml").write_text(SCENE.replace("GROUND", ground))

    class Yard(fx2d_gym.Task):
        scene, dt, substeps = folder / "scene.yaml", 0.1, 100

        def reset(self, world):
            if place:
                place(world)

        def observe(self, world):
            return {"x": world.body("box").x}

        def reward(self, world):
            return 0.0

    env = fx2d_gym.make(Yard, **options).unwrapped
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    ("ground", "factor", "distance"),
    [("static_friction: 0.5", 1, 4 / 9.81), ("dynamic_friction: 1", 0.5, 4 / 9.81), ("creep: 0", 0.5, 2)],
)
def test_the_friction_condition_scales_the_friction_that_is_stated(tmp_path, ground, factor, distance):
    env = make(tmp_path, ground, friction=factor)
    assert [env.step([0])[0] for _ in range(10)][-1] == approx([distance], abs=3e-3)
    assert env.evaluate(lambda world: world.body("box").friction) == 0


@pytest.mark.parametrize("order", [("position", "angle"), ("angle", "position"), ("angle",), ("position",)])
def test_poses_and_anchors_are_the_frames(tmp_path, order):
    wanted = {"position": (3.0, 7.0), "angle": np.pi / 2}

    def place(world):
        for name in order:
            setattr(world.body("hull"), name, wanted[name])
        world.body("hull").spin = 2.0

    env = make(tmp_path, place=place)
    pose = {"position": (1, 5), "angle": 0.5} | {name: wanted[name] for name in order}
    origin, along = np.array(pose["position"]), np.array([np.cos(pose["angle"]), np.sin(pose["angle"])])
    across = np.array([-along[1], along[0]])
    assert env.evaluate(lambda world: world.body("hull").position) == approx(origin, abs=1e-5)
    assert env.evaluate(lambda world: world.body("arm").position) == approx(origin, abs=1e-5)
    assert env.evaluate(lambda world: world.body("arm").world_center) == approx(origin + 2 * across, abs=1e-5)
    assert env.evaluate(lambda world: world.body("hull").point_velocity((0, 0))) == approx(-2 * across, abs=1e-5)
    assert env.evaluate(lambda world: world.joint("hinge").anchor) == approx([0, 0], abs=1e-6)
    center = ((0, 0.1) + 2 * (origin + along) + origin + 2 * across) / 4
    assert env.evaluate(lambda world: world.center_of_mass) == approx(center, abs=1e-5)
    assert env.scene.get_entity("hull").pose == approx((*origin, pose["angle"]), abs=1e-5)
