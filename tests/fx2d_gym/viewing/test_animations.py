import io
import pickle

import numpy as np
import pytest
from imageio_ffmpeg import count_frames_and_secs, read_frames
from PIL import Image, ImageSequence
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app

SIZE = (96, 72)
FALLING = "entities: {ball: {pose: [0, 1, 0], collision: {geometry: {circle: 0.2}}}}"


def fx2d(*arguments):
    return CliRunner().invoke(app, ["play", *map(str, arguments)])


def test_an_animation_shows_what_the_environment_renders():
    actions = np.random.default_rng(0).uniform(-1, 1, (12, 2)).astype(np.float32)
    animation = fx2d_gym.animate("Truck", actions, seed=4, size=SIZE, overlay=True)
    env = fx2d_gym.make("Truck", render_mode="rgb_array", render_size=SIZE, render_overlay=True)
    env.reset(seed=4)
    for step, action in enumerate(actions):
        env.step(action)
        assert (animation.picture(step) == env.render()).all()
    assert animation.steps == 12


def noisy(observations, rng=np.random.default_rng(0)):  # noqa: B008
    return rng.uniform(-1, 1, (len(observations), 1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "arguments",
    [
        {"policy": noisy, "episodes": 3, "seed": None},
        {"policy": np.linspace(-1, 1, 90).reshape(3, 30, 1), "seed": np.array([7, 2, 9])},
        {"policy": "controller", "per_world": {"pump": [0.1, 1, 30]}, "mass": np.array([1, 2, 0.5])},
    ],
)
def test_any_episode_of_a_rollout_can_be_shown_afterwards(arguments):
    result = fx2d_gym.rollout("Pendulum", steps=30, record="pose", **arguments)
    picture = result.animation(2, size=(200, 200), camera=fx2d_gym.Camera(4.0, height=4.0)).picture(29)
    rows, columns = np.nonzero(picture[..., 0] > picture[..., 2].astype(int) + 60)
    middle = (columns.mean() - 99.5) / 50, (99.5 - rows.mean()) / 50
    assert middle == pytest.approx(result.trajectories["pose"][2, 29, 0, :2], abs=0.04)


def test_a_rollout_displays_as_an_animation_and_still_pickles():
    result = fx2d_gym.rollout("Pendulum", fx2d_gym.Policy(lambda seen, parameters, memory: seen.sin), steps=5)
    assert "data:image/gif" in result._repr_html_()
    twin = pickle.loads(pickle.dumps(result))
    assert twin.returns == result.returns and "return" in twin._repr_html_()


def test_a_replay_that_differs_says_so():
    actions = np.ones((30, 1), np.float32)
    result = fx2d_gym.rollout("Pendulum", actions)
    actions *= -1
    with pytest.warns(UserWarning, match="differently"):
        result.animation()


@pytest.mark.parametrize("task", ["Pendulum", "HalfCheetah", "Hopper"])
def test_videos_run_in_real_time_and_keep_their_colours(tmp_path, task):
    animation = fx2d_gym.animate(task, "pid", seconds=0.8, size=(97, 72) if task == "Hopper" else SIZE)
    animation.save(tmp_path / "a.gif"), animation.save(tmp_path / "a.MP4")
    with Image.open(tmp_path / "a.gif") as gif:
        assert np.abs(np.asarray(gif.convert("RGB"), int) - animation.picture(0)).mean() < 2
        seconds = sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) / 1000
    assert seconds == pytest.approx(animation.seconds, abs=0.04)
    assert count_frames_and_secs(tmp_path / "a.MP4")[1] == pytest.approx(animation.seconds, abs=0.11)
    about, first, *_ = read_frames(tmp_path / "a.MP4")
    first = np.frombuffer(first, np.uint8).reshape(*about["size"][::-1], 3)
    assert first.mean(axis=(0, 1)) == pytest.approx(animation.picture(0).mean(axis=(0, 1)), abs=4)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_a_failed_save_keeps_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    frames = np.zeros((3, 16, 16, 3), np.uint8)
    with pytest.raises(IndexError):
        fx2d_gym.Animation(frames.__getitem__, 9, 0.05).save(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_side_by_side_keeps_one_clock_for_different_steps():
    def clock(steps, dt):
        return fx2d_gym.Animation(lambda step: np.full((40, 40, 3), round(100 * step * dt), np.uint8), steps, dt)

    both = fx2d_gym.side_by_side({"short": clock(20, 0.05), "long": clock(200, 0.01)})
    assert both.seconds == 2 and both.at(0.5)[-1, [0, -1], 0].tolist() == [50, 50]
    assert both.at(1.5)[-1, 0, 0] > 125 and both.at(1.5)[-1, -1, 0] == 150


def test_the_command_records_tasks_scenes_and_saved_controllers(tmp_path):
    (tmp_path / "ball.YML").write_text(FALLING)
    fx2d_gym.Baseline("Pendulum").save(tmp_path)
    for subject in ["Pendulum", "--policy", tmp_path, "--set", "mass=2", "--overlay"], [tmp_path / "ball.YML"]:
        result = fx2d(*subject, "--video", tmp_path / "a.gif", "--seconds", 0.3, "--size", *SIZE)
        assert result.exit_code == 0 and "Saved 0.3 s" in result.output
        with Image.open(tmp_path / "a.gif") as gif:
            assert gif.size == SIZE and gif.n_frames > 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Pendulum --video a.avi", ".mp4 or .gif"),
        ("Pendulum --video absent/a.gif", "no folder"),
        ("Pendulum --video a.gif --seconds 0", "seconds must be"),
        ("Pendulum --video a.gif --policy absent", "does not exist"),
        ("Pendulum --video a.gif --policy policy.npz", "made for Hopper"),
        ("Pendulum --joint hing", "hinge"),
        ("Pendulum --seconds 2", "--video"),
        ("Pendulm", "Did you mean Pendulum"),
        ("absent.yml", "absent.yml"),
        ("absent.yml --policy pid", "for a task"),
    ],
)
def test_the_command_names_what_is_wrong(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    about = {"task": "Hopper", "observation_names": list("abcd")}
    fx2d_gym.Network([(np.zeros((1, 4)), np.zeros(1))], about=about).save(tmp_path)
    result = fx2d(*arguments.split())
    assert result.exit_code == 1 and message in result.output
    assert not list(tmp_path.glob("a.*"))


def test_a_small_goal_keeps_its_colour_in_a_gif():
    animation = fx2d_gym.animate("Reacher", seconds=0.1)
    with Image.open(io.BytesIO(animation.gif(colors=31))) as gif:
        assert np.abs(np.asarray(gif.convert("RGB"), int) - animation.picture(0)).max() < 40
