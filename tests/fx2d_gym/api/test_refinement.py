"""What a user is told when the solver takes more substeps than asked, or fails."""

import re
import warnings

import numpy as np
import pytest

import fx2d_gym
import fx2d_sim

FLEXIBLE = """
entities:
  a: {physics: {mass: 0.1, inertia: 1e-4}}
  b: {pose: [0.2, 0, 0], physics: {mass: 1, inertia: 0.02}}
joints:
  motor: {type: revolute, parent: world, child: a, control_mode: effort, max_effort: 2, damping: 0.01}
  flex: {type: revolute, parent: a, child: b, damping: 0.01, stiffness: %g}"""
RINGING = """
scene: {gravity: [0, 0]}
entities:
  cart: {}
  bob: {pose: [0, 1, 0], init_velocity: [1, 0, 0]}
joints:
  rail: {type: prismatic, parent: world, child: cart, control_mode: effort, max_effort: 1}
  reed: {type: prismatic, parent: world, child: bob, stiffness: %g}"""
WHIPPED = """
entities:
  a: {pose: [0.15, 0, 0], physics: {mass: 0.5, inertia: 0.004}}
  b: {pose: [0.4, 0, 0], physics: {mass: 0.3, inertia: 0.001}}
joints:
  shoulder: {type: revolute, parent: world, child: a, control_mode: effort, max_effort: 1000}
  elbow: {type: revolute, parent: a, child: b, anchor: [0.15, 0], control_mode: effort, max_effort: 1000}"""

DROPPED = """
entities:
  floor: {physics: {mass: 0, elasticity: 0}, collision: {geometry: plane}}
  ball: {pose: [0, 1, 0], init_velocity: [0, -20, 0], collision: {geometry: {circle: 0.05}}}
  cart: {pose: [3, 1, 0]}
joints:
  rail: {type: prismatic, parent: world, child: cart, control_mode: effort, max_effort: 1}"""
RAIL = """
  guide: {type: prismatic, parent: world, child: ball, axis: [0, 1]}"""


def run(tmp_path, scene, worlds=4, steps=70):
    """The substeps that each step took, the infos, and the warnings."""
    (tmp_path / "scene.yaml").write_text(scene)
    task = fx2d_gym.scene_task(tmp_path / "scene.yaml", lambda world: world.substeps_taken)
    envs, rng = fx2d_gym.make_vec(task, worlds), np.random.default_rng(0)
    envs.reset(seed=0)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        results = [envs.step(rng.uniform(-1, 1, envs.action_space.shape)) for _ in range(steps)]
    return np.array([each[1] for each in results]), [each[4] for each in results], [str(each.message) for each in said]


@pytest.mark.parametrize("frequency", [100, 200, 400, 1000])
def test_a_spring_takes_the_substeps_that_resolve_it(frequency):
    scene = fx2d_sim.parse_scene(RINGING % frequency**2)
    assert scene.substeps_taken == 0
    for _ in range(5):
        scene.step(0.02)
    phase = frequency * 0.02 / scene.substeps_taken
    assert 0.14 / 2 < phase < 0.142


def test_a_very_stiff_spring_in_a_drive_is_not_resolved(tmp_path):
    taken, _, said = run(tmp_path, FLEXIBLE % 1e5)
    assert taken.mean() < 2 * 20 and not said


def test_a_very_stiff_spring_in_a_drive_moves_as_a_weld():
    spring = FLEXIBLE % 1e5
    weld = spring[: spring.index("  flex:")] + "  flex: {type: weld, parent: a, child: b}"
    scenes = [fx2d_sim.parse_scene(text) for text in (spring, weld)]
    for effort in np.random.default_rng(0).uniform(-2, 2, 50):
        for scene in scenes:
            scene.get_joint("motor").set_torque(effort)
            scene.step(0.02)
    assert scenes[0].get_entity("b").pose == pytest.approx(scenes[1].get_entity("b").pose, abs=0.005)


@pytest.mark.parametrize(("scene", "advice"), [(RINGING % 1e6, "'reed'.*`stiffness`"), (WHIPPED, "`max_effort`")])
def test_a_slow_task_says_once_what_would_help(tmp_path, scene, advice):
    taken, _, (said,) = run(tmp_path, scene)
    assert taken.mean() > 5 * 20 and re.search(advice, said)


def test_a_scene_that_fails_says_so_until_it_is_reset():
    scene = fx2d_sim.parse_scene(WHIPPED.replace("1000", "1e15"))
    scene.get_joint("elbow").set_torque(1e15)
    for _ in range(2):
        with pytest.raises(fx2d_sim.DivergenceError, match="reset"):
            scene.step(0.01)
    scene.get_joint("elbow").set_torque(0)
    scene.reset()
    scene.step(0.01)
    assert scene.get_entity("a").pose == pytest.approx((0.15, 0, 0), abs=0.01)


@pytest.mark.parametrize(("spacing", "overflows"), [(0.0, True), (0.3, False)])
def test_a_world_whose_pairs_overflow_diverges(tmp_path, spacing, overflows):
    balls = "".join(
        f"  ball{i}: {{pose: [{2 + i * spacing}, 0, 0], collision: {{geometry: {{circle: 0.1}}}}}}\n" for i in range(40)
    )
    _, (info,), _ = run(tmp_path, (RINGING % 1).replace("joints:", balls + "joints:"), steps=1)
    assert info["diverged"].tolist() == [overflows] * 4


@pytest.mark.parametrize("jointed", [True, False])
def test_a_mechanism_allows_for_its_hardest_landing_of_late_and_a_loose_body_does_not(tmp_path, jointed):
    (tmp_path / "scene.yaml").write_text(DROPPED + RAIL * jointed)
    env = fx2d_gym.make(fx2d_gym.scene_task(tmp_path / "scene.yaml", lambda world: 0.0), substeps=1).unwrapped

    def allowed_after(seconds):
        for _ in range(round(seconds / env.task.dt)):
            env.step(np.zeros(env.action_space.shape))
        return env.batch.worlds.read([env.batch.episode.task_model.model.slot("settings", 0, "expected_jolt")]).item()

    env.reset(seed=0)
    # Stopping from 20 m/s takes two substeps, so one of them changes the speed by 10 m/s or more.
    assert (allowed_after(0.2) > 10) == jointed
    assert allowed_after(15) == 0
