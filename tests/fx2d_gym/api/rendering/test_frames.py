import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from imageio_ffmpeg import count_frames_and_secs
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecVideoRecorder

import fx2d_gym
from fx2d_gym.extras import MissingExtraError

SMALL = {"render_mode": "rgb_array", "render_size": (96, 72)}


@pytest.mark.parametrize("task", fx2d_gym.task_names("suite"))
def test_a_world_looks_the_same_alone_and_in_a_batch_and_watching_changes_nothing(task):
    env, envs = fx2d_gym.make(task, **SMALL), fx2d_gym.make_vec(task, 18, **SMALL)
    env.reset(seed=17), envs.reset(seed=0)
    first, state = env.render(), env.unwrapped.get_state()
    assert first.shape == (72, 96, 3) and first.dtype == np.uint8
    assert (envs.render()[17] == first).all() and (env.render() == first).all()
    assert env.unwrapped.get_state() == state
    for _ in range(8):
        env.step(np.ones(env.action_space.shape))
    assert (env.render() != first).any()


def test_a_goal_is_drawn_where_it_is():
    env = fx2d_gym.make("Arm", render_mode="rgb_array", render_size=(400, 300), camera=fx2d_gym.Camera(4.0)).unwrapped
    env.reset(seed=3)
    red, green, blue = env.render().astype(int).transpose(2, 0, 1)
    rows, columns = np.nonzero((green > red + 30) & (green > blue + 20))
    goal = env.evaluate(lambda world: env.task.markers(world)[0].position)
    assert ((columns.mean() - 199.5) / 100, (149.5 - rows.mean()) / 100) == pytest.approx(goal, abs=0.02)


@pytest.mark.parametrize("for_agent", [False, True])
def test_a_concave_marker_is_drawn_about_its_frame_at_a_simulated_angle(for_agent):
    class Marked(fx2d_gym.find_task("Pendulum")):
        def markers(self, world):
            corners = np.array([(0, 0), (0.9, 0), (0.9, 0.3), (0.3, 0.3), (0.3, 0.6), (0, 0.6)])
            return [fx2d_gym.Marker((-1.2, 0.4), angle=world.time + np.pi / 2, polygon=corners)]

    shown = {"pixels": (400, 300)} if for_agent else {"render_mode": "rgb_array", "render_size": (400, 300)}
    env = fx2d_gym.make(Marked, camera=fx2d_gym.Camera(4.0), **shown)
    observation, _ = env.reset(seed=0)
    red, green, blue = (observation if for_agent else env.render()).astype(int).transpose(2, 0, 1)
    rows, columns = np.nonzero((green > red + 30) & (green > blue + 20))
    assert len(rows) / 100**2 == pytest.approx(0.36, rel=0.05)
    centroid = -1.2 - 0.225, 0.4 + 0.375
    assert ((columns.mean() - 199.5) / 100, (149.5 - rows.mean()) / 100) == pytest.approx(centroid, abs=0.01)


@pytest.mark.parametrize("polygon", [[], [(0, 0), (1, 0)], [(0, 0), (1, 1), (1, 0), (0, 1)], [1, 2, 3], "abc"])
def test_a_marker_refuses_what_is_no_polygon(polygon):
    with pytest.raises(ValueError, match="three or more"):
        fx2d_gym.Marker((0, 0), polygon=polygon)


def test_lidar_is_drawn_for_people_and_not_for_agents():
    def reddish(picture):
        red, green, blue = picture.astype(int).transpose(2, 0, 1)
        return ((red > green + 100) & (abs(green - blue) < 12)).sum()

    env = fx2d_gym.make("Truck", render_mode="rgb_array", pixels=(640, 480))
    observation, _ = env.reset(seed=0)
    assert reddish(env.render()) > 20 and reddish(observation) == 0


def test_the_frames_of_a_large_batch_fit_in_memory():
    envs = fx2d_gym.make_vec("Pendulum", 4096, render_mode="rgb_array")
    envs.reset(seed=0)
    frames = envs.render()
    assert len(frames) == 4096 and sum(frame.nbytes for frame in frames) < 20e6


@pytest.mark.parametrize("interface", ["single", "vector", "sb3"])
def test_video_recorders_work(tmp_path, interface):
    if interface == "single":
        env = gymnasium.wrappers.RecordVideo(gymnasium.make("Fx2D/Pendulum-v0", **SMALL), tmp_path / "v")
    elif interface == "vector":
        env = gymnasium.wrappers.vector.RecordVideo(gymnasium.make_vec("Fx2D/Pendulum-v0", 4, **SMALL), tmp_path / "v")
    else:
        env = VecVideoRecorder(fx2d_gym.sb3.make_vec_env("Pendulum", 3, **SMALL), tmp_path / "v", lambda step: not step)
    env.reset()
    for _ in range(19):
        env.step(np.zeros((3, 1)) if interface == "sb3" else env.action_space.sample())
    env.close()
    (video,) = (tmp_path / "v").glob("*.mp4")
    assert count_frames_and_secs(video)[0] == 20


def test_pixels_are_the_same_through_every_interface_and_keep_the_last_picture_of_an_episode():
    options = {"pixels": (48, 32), "max_episode_steps": 3}
    env, sb3 = fx2d_gym.make("Pendulum", **options), fx2d_gym.sb3.make_vec_env("Pendulum", 400, seed=0, **options)
    envs = fx2d_gym.make_vec("Pendulum", 400, autoreset_mode="SameStep", threads=2, **options)
    first = env.reset(seed=399)[0]
    assert first in env.observation_space and first.shape == (32, 48, 3)
    assert (envs.reset(seed=0)[0][399] == first).all() and (sb3.reset()[399] == first).all()
    for _ in range(3):
        last, actions = env.step(np.ones(1))[0], np.ones((400, 1))
        (following, *_, info), (sb3_following, *_, infos) = envs.step(actions), sb3.step(actions)
    assert following in envs.observation_space and (last != first).any()
    assert (info["final_obs"][399] == last).all() and (infos[399]["terminal_observation"] == last).all()
    assert (following[399] == env.reset()[0]).all() and (sb3_following == following).all()


def test_a_pickled_environment_draws_the_same():
    env = fx2d_gym.make("Hopper", pixels=32, **SMALL)
    env.reset(seed=0), env.render()
    twin = pickle.loads(pickle.dumps(env))
    assert (twin.step(np.ones(3))[0] == env.step(np.ones(3))[0]).all() and (twin.render() == env.render()).all()


def test_cnn_policy_takes_pixels_as_they_are():
    envs = fx2d_gym.sb3.make_vec_env("Pendulum", 4, seed=0, pixels=64, max_episode_steps=5)
    model = PPO("CnnPolicy", envs, n_steps=8, batch_size=32, n_epochs=1).learn(32)
    assert model.predict(envs.reset())[0].shape == (4, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pixels": True}, "pixels must be"),
        ({"pixels": (64, 64, 3)}, "pixels must be"),
        ({"render_size": 10**5}, "render_size must be"),
        ({"pixels": 64, "observation_noise": 0.1}, "cannot be used with pixels"),
    ],
)
def test_bad_options_are_refused_when_the_environment_is_made(options, message):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.make_vec("Pendulum", 2, **options)


def test_rendering_needs_an_episode():
    with pytest.raises(ResetNeeded):
        fx2d_gym.make("Pendulum", **SMALL).render()


def test_what_needs_the_view_extra_says_so(monkeypatch, tmp_path):
    for module in "pygame", "anywidget", "imageio_ffmpeg":
        monkeypatch.setitem(sys.modules, module, None)
    for attempt in (
        lambda: fx2d_gym.make("Pendulum", render_mode="human"),
        lambda: fx2d_gym.play("Pendulum"),
        lambda: fx2d_gym.live_widget("Pendulum"),
        lambda: fx2d_gym.animate("Pendulum").save(tmp_path / "a.mp4"),
    ):
        with pytest.raises(MissingExtraError, match=r"fx2d-gym\[view\]"):
            attempt()


def test_frames_and_gifs_need_only_the_base_install(tmp_path):
    program = """
import sys
sys.modules.update(dict.fromkeys("pygame anywidget imageio imageio_ffmpeg matplotlib torch cma joblib jinja2".split()))
import fx2d_gym
env = fx2d_gym.make("Pendulum", render_mode="rgb_array")
env.reset()
assert env.render().shape == (480, 640, 3)
fx2d_gym.animate("Pendulum", "pid", seconds=0.2).save("a.gif")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "a.gif").read_bytes().startswith(b"GIF")
