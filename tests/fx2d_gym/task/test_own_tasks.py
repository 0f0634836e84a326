import pickle
import subprocess
import sys

import numpy as np
import pytest
from puck import Puck

import fx2d_gym
from fx2d_gym import Task

YARD = """
entities:
  hill:
    pose: [0, -1, 0]
    physics: {mass: 0, elasticity: 0, category: 2}
    collision: {geometry: {terrain: {spacing: 1, start: -10, count: 21}}}
  crate: {pose: [0, -0.5, 0], physics: {mass: 3, elasticity: 0}, collision: {geometry: {rectangle: [1, 1]}}}
  ball: {pose: [5, 5, 0], physics: {gravity_scale: 0}, collision: {geometry: {circle: 0.1}}}
joints:
  hand: {type: target, child: ball}
"""


@pytest.fixture
def yard(tmp_path):
    (tmp_path / "yard.yaml").write_text(YARD)

    class Yard(Task):
        scene = tmp_path / "yard.yaml"

        def actions(self, motors):
            return {"x": (4, 8), "y": (4, 6)}

        def act(self, world, command):
            world.joint("hand").anchor = (command.x, command.y)

        def observe(self, world):
            crate = world.body("crate")
            contacts = [crate.touching("hill"), crate.touching("ball"), crate.contact_force()]
            return {"ball": world.body("ball").position, "contacts": contacts}

        def reward(self, world):
            return 0.0

    return Yard


def test_a_target_joint_as_the_action_and_contacts_as_observations(yard):
    env = fx2d_gym.make(yard)
    env.reset()
    for _ in range(100):
        observation = env.step([0.5, -1])[0]
    np.testing.assert_allclose(observation, [7, 4, 1, 0, 3 * 9.81], rtol=1e-3)


def test_terrain_per_episode_seen_by_lidar(yard):
    class Slope(yard):
        def reset(self, world):
            hill = world.terrain("hill")
            world.vars.slope = world.uniform(-0.2, 0.2)
            hill.heights = world.vars.slope * hill.x
            world.body("crate").y += 1

        def observe(self, world):
            rays = world.lidar((0.3, 2), [-np.pi / 2, np.pi / 2], 9.0, mask=2)
            return {"slope": world.vars.slope, "rays": rays, "height": world.terrain("hill").height_at(-2.5)}

    slope, down, up, height = fx2d_gym.make_vec(Slope, 20).reset(seed=0)[0].T
    assert slope.std() > 0.05
    np.testing.assert_allclose([down, up, height], [3 - 0.3 * slope, np.full(20, 9), -1 - 2.5 * slope], atol=1e-5)


def test_bodies_follow_their_joints_at_once_in_a_reset():
    class Marked(Puck):
        def reset(self, world):
            world.joint("rail").position = 3.0
            world.vars.start = world.body("puck").point((0, 1))

        def observe(self, world):
            return world.vars.start

    np.testing.assert_array_equal(fx2d_gym.make(Marked).reset()[0], [3, 1])


def test_a_scene_and_a_reward_are_an_environment():
    task = fx2d_gym.scene_task(Puck.scene, lambda world: -abs(world.joint("rail").position - 1), max_episode_steps=99)
    envs = fx2d_gym.make_vec(task, 2)
    envs.reset()
    for _ in range(99):
        _, rewards, _, truncated, _ = envs.step(np.full((2, 1), -0.495))
    assert (envs.observation_names, envs.action_names) == (("rail_position", "rail_speed"), ("rail",))
    assert truncated.all()
    np.testing.assert_allclose(rewards, 0, atol=0.01)


def test_a_crowded_scene_runs_through_the_broad_phase(tmp_path):
    balls = "".join(
        f"  ball{i}: {{pose: [{i % 6 * 0.21}, {0.2 + i // 6 * 0.21}, 0], collision: {{geometry: {{circle: 0.1}}}}}}\n"
        for i in range(30)
    )
    crowd = "  floor: {physics: {mass: 0}, collision: {geometry: plane}}\n" + balls
    scene = Puck.scene.read_text().replace("[0, 0]", "[0, -10]").replace("joints:", crowd + "joints:")
    (tmp_path / "crowd.yaml").write_text(scene)

    class Crowd(Puck):
        scene, dt = tmp_path / "crowd.yaml", 0.01

        def reset(self, world):
            world.body("ball7").vx = world.uniform(-3, 3)

        def observe(self, world):
            return [world.body(f"ball{i}").position for i in range(30)]

    used, fresh = fx2d_gym.make_vec(Crowd, 3), fx2d_gym.make(Crowd)
    assert used.batch.worlds.model.broad_phase
    for seed in (50, 0):
        used.reset(seed=seed)
        batched = [used.step(np.zeros((3, 1)))[0][2] for _ in range(45)]
    fresh.reset(seed=2)
    np.testing.assert_array_equal(batched, [fresh.step([0])[0] for _ in range(45)])
    assert batched[-1][1::2].min() == pytest.approx(0.1, abs=0.01)


def test_a_new_folder_works_in_this_process_and_in_another(tmp_path):
    folder = fx2d_gym.new_task(tmp_path / "my arm")
    kind = fx2d_gym.find_task(folder)
    assert kind.__name__ == "MyArm"
    scores = [fx2d_gym.rollout(folder, policy, 16).returns.mean() for policy in (None, "controller")]
    assert 3 * scores[0] < kind.solved < scores[1]
    env = fx2d_gym.make(str(folder))
    env.reset(seed=0)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).step([1.0])[1])"
    child = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(env), capture_output=True, check=True)
    assert float(child.stdout) == env.step([1.0])[1]
    with pytest.raises(FileExistsError):
        fx2d_gym.new_task(folder)


def test_edits_to_a_folder_are_picked_up(tmp_path):
    folder = fx2d_gym.new_task(tmp_path / "arm")
    fx2d_gym.make(folder)
    for file, old, new in [("task.py", "dt = 0.02", "dt = 0.01"), ("scene.yaml", "max_effort: 12", "max_effort: 5")]:
        (folder / file).write_text((folder / file).read_text().replace(old, new))
    task = fx2d_gym.make(folder).unwrapped.task
    assert (task.dt, task.action_ranges) == (0.01, {"shoulder": (-5, 5)})


def test_a_missing_range_is_an_error(tmp_path):
    (tmp_path / "scene.yaml").write_text(Puck.scene.read_text().replace("max_speed: 5,", ""))
    with pytest.raises(ValueError, match=r"'rail'.*`max_speed`"):
        fx2d_gym.make(Puck, scene=tmp_path / "scene.yaml", control_mode="velocity")


@pytest.mark.parametrize(
    ("hook", "function", "advice"),
    [
        ("reward", lambda self, world: world.joint("rial").speed, "did you mean 'rail'"),
        ("reward", lambda self, world: world.body("puck").vz, "did you mean 'v"),
        ("reward", lambda self, world: 1 if world.time > 1 else 0, "np.where"),
        ("reward", lambda self, world: np.median(world.motors.speed), "np.median cannot run"),
        ("reward", lambda self, world: {"both": world.body("puck").position}, "'both' must be one number"),
        ("reward", lambda self, world: None, "must return"),
        ("reward", lambda self, world: world.body("puck").push((1, 0)), "may change the world"),
        ("observe", lambda self, world: world.vars.goal, "made in reset"),
        ("observe", lambda self, world: world.action, "only during a step"),
        ("reset", lambda self, world: setattr(world.body("puck"), "x", 1), "follows its joints"),
        ("reset", lambda self, world: setattr(world.joint("rail"), "postion", 1), "did you mean 'position'"),
        ("reset", lambda self, world: setattr(world, "goal", 1), "world.vars.goal"),
        ("reset", lambda self, world: setattr(world.vars, "goal", np.random.default_rng().random()), "world.uniform"),
        ("after_step", lambda self, world: setattr(world.vars, "new", 1), "first value in `reset`"),
        ("after_step", lambda self, world: setattr(world.joint("rail"), "position", 1), "Only `reset`"),
    ],
)
def test_a_mistake_points_at_its_line(hook, function, advice):
    with pytest.raises(ValueError, match=advice) as caught:
        fx2d_gym.make(type("Mistaken", (Puck,), {hook: function}))
    assert f"test_own_tasks.py:{function.__code__.co_firstlineno}:" in str(caught.value)


def test_a_value_kept_on_self_is_caught():
    class Forgetful(Puck):
        def reset(self, world):
            self.goal = world.uniform()

        def reward(self, world):
            return world.time - self.goal

    with pytest.raises(ValueError, match=r"(?s)world\.vars.*return world\.time - self\.goal"):
        fx2d_gym.make(Forgetful)
