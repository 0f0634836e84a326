import gymnasium
import minari
import numpy as np
import pytest
from errand import Errand
from minari.data_collector import EpisodeBuffer
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.datasets import recording
from fx2d_gym.datasets.recording import Recording
from fx2d_gym.runs.demonstrations import demonstrations


def assert_replays(dataset):
    """Minari's own reader and environment are the second source."""
    env, seeds = dataset.recover_environment(), dataset.storage.get_episode_metadata(dataset.episode_indices)
    assert (env.observation_space, env.action_space) == (dataset.observation_space, dataset.action_space)
    for episode, about in zip(dataset, seeds, strict=True):
        steps = [(env.reset(seed=about["seed"])[0],), *map(env.step, episode.actions)]
        seen = [step[0] for step in steps]
        seen = {key: np.array([each[key] for each in seen]) for key in seen[0]} if isinstance(seen[0], dict) else seen
        np.testing.assert_equal(episode.observations, seen if isinstance(seen, dict) else np.array(seen))
        _, rewards, terminations, truncations, infos = zip(*steps[1:], strict=True)
        np.testing.assert_array_equal([episode.rewards, episode.terminations], [rewards, terminations])
        assert episode.truncations.tolist() == list(truncations) and (terminations[-1] or truncations[-1])
        assert episode.actions[0] in env.action_space and episode.infos.keys() == infos[0].keys()
        for name, values in episode.infos.items():
            np.testing.assert_array_equal(values[1:], [info[name] for info in infos])


@pytest.mark.parametrize(
    ("task", "policy", "options"),
    [
        ("Hopper", None, {"mass": (0.5, 2), "noise": 0.5}),
        ("Pendulum", "agent", {"sample": True, "max_episode_steps": 9}),
        (Errand, "untuned", {"observation_type": "goal"}),
        (Errand, "untuned", {"pixels": 32, "max_episode_steps": 4}),
        (Errand, lambda seen: -seen[:, :2], {"history": 2}),
        ("CartPole", None, {"action_type": "discrete", "noise": 1.0, "swing_up": False}),
    ],
)
def test_an_episode_is_what_the_environment_gives(task, policy, options, tmp_path):
    dataset = fx2d_gym.record(task, policy, 3, out=tmp_path, seed=4, **options)
    assert dataset.total_episodes == 3 and dataset.total_steps == sum(map(len, dataset))
    assert_replays(dataset)


@pytest.mark.parametrize("shape", [(7, 1), (5, 7, 1)])
def test_action_sequences_give_the_episodes_of_their_rollout(shape, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MOST_WORLDS", 2)
    actions = np.random.default_rng(0).uniform(-1, 1, shape)
    dataset = fx2d_gym.record("Pendulum", actions, 5, out=tmp_path / "planned", seed=3)
    expected = fx2d_gym.rollout("Pendulum", actions, 5, seed=3, record="reward").trajectories["reward"]
    np.testing.assert_array_equal([each.rewards for each in dataset], expected)
    with pytest.raises(ValueError, match=r"\[4, steps, 1\], not \(5, 7, 1\)"):
        fx2d_gym.record("Pendulum", np.zeros((5, 7, 1)), 4, out=tmp_path / "refused")


def test_a_value_per_world_is_refused_since_one_environment_could_not_replay_it(tmp_path):
    with pytest.raises(ValueError, match="mass must be a number or a pair"):
        fx2d_gym.record("Pendulum", None, 2, out=tmp_path, mass=np.array([1.0, 2.0]))


def test_actions_are_the_controllers_own_unless_they_are_sampled(tmp_path):
    options = {"max_episode_steps": 50, "control_mode": "effort"}
    for name in "pid", "agent":
        expected = fx2d_gym.rollout("Pendulum", name, 2, record="action", **options).trajectories["action"]
        dataset = fx2d_gym.record("Pendulum", name, 2, out=tmp_path / name, **options)
        np.testing.assert_array_equal([each.actions for each in dataset], expected)
    agent = fx2d_gym.Network([(np.zeros((1, dataset[0].observations.shape[1])), np.zeros(1))], log_std=np.log(0.1))
    drawn = [fx2d_gym.record("Pendulum", agent, 8, out=tmp_path / name, sample=True, **options) for name in "ab"]
    first, second = ([each.actions for each in dataset] for dataset in drawn)
    assert np.std(first) == pytest.approx(0.1, rel=0.15) and np.array_equal(first, second)
    with pytest.raises(ValueError, match="no spread"):
        fx2d_gym.record("Pendulum", "pid", out=tmp_path / "refused", sample=True)
    assert not (tmp_path / "refused").exists()


def test_ctrl_c_keeps_the_finished_episodes_and_the_same_call_adds_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MOST_WORLDS", 4)
    calls = []

    def policy(seen):
        calls.append(1)
        if len(calls) == 2 * 40 + 7:
            raise KeyboardInterrupt
        return -seen[:, :2] + 0.5

    with pytest.raises(KeyboardInterrupt):
        fx2d_gym.record(Errand, policy, 11, out=tmp_path / "walks-v2")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    assert minari.load_dataset("walks-v2").total_episodes == 8
    dataset = fx2d_gym.record(Errand, policy, 11, out=tmp_path / "walks-v2")
    assert [each["seed"] for each in dataset.storage.get_episode_metadata(range(11))] == list(range(11))
    assert_replays(dataset)
    with pytest.raises(FileExistsError, match="noise"):
        fx2d_gym.record(Errand, policy, 12, out=tmp_path / "walks-v2", noise=0.1)
    assert minari.load_dataset("walks-v2").total_episodes == 11


def test_given_actions_make_an_episode_that_ends_with_them(tmp_path):
    with Recording(Errand, tmp_path, {"policy": "mouse"}, seed=3) as played:
        played.add(np.full((5, 2), 0.5))
    (episode,) = minari.MinariDataset(tmp_path / "data")
    assert episode.truncations.tolist() == [False] * 4 + [True]
    assert episode.rewards.sum() == pytest.approx(fx2d_gym.rollout(Errand, episode.actions, seed=3).returns[0])


def test_a_clone_acts_as_its_teacher_and_ppo_goes_on_from_it(tmp_path):
    data, clone, more = (str(tmp_path / name) for name in ("data", "clone", "more"))
    task, given = "errand:Errand", ["--set", "dt=0.04", "--episodes", "200", "--noise", "0.1"]
    for command in (
        ["record", task, "--policy", "untuned", "--out", data, *given],
        ["train", task, "--algo", "bc", "--data", data, "--out", clone, "--steps", "200000"],
        ["train", task, "--start", clone, "--out", more, "--steps", "20000"],
    ):
        result = CliRunner().invoke(app, command)
        assert result.exit_code == 0, result.output
    teacher = fx2d_gym.rollout(Errand, "untuned", 64, seed=999, dt=0.04)
    copied, improved = (fx2d_gym.rollout(Errand, each, 64, seed=999) for each in (clone, more))
    assert copied.returns.mean() == pytest.approx(teacher.returns.mean(), rel=0.05)
    assert improved.returns.mean() > 1.05 * teacher.returns.mean() and copied.dt == 0.04
    for arguments, message in [
        ({"task": "Pendulum", "data": data}, "The dataset was made for"),
        ({"task": Errand, "data": data, "algo": "ppo"}, "Only bc"),
        ({"task": Errand, "algo": "bc"}, "needs a dataset"),
        ({"task": Errand, "data": clone}, "no Minari dataset"),
    ]:
        with pytest.raises((ValueError, OSError), match=message):
            fx2d_gym.train(**arguments)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_anothers_dataset_is_cloned_in_the_range_of_its_own_actions(data_format, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    seen = np.random.default_rng(0).uniform(-1, 1, (501, 8))
    flags = {name: np.zeros(500, bool) for name in ("terminations", "truncations")}
    episode = EpisodeBuffer(observations=seen, actions=10 + 5 * seen[:-1, :2], rewards=np.zeros(500), **flags)
    spaces = {"observation_space": gymnasium.spaces.Box(-1, 1, (8,), float)}
    spaces["action_space"] = gymnasium.spaces.Box(0, 20, (2,), float)
    dataset = minari.create_dataset_from_buffers("theirs-v0", [episode], data_format=data_format, **spaces)
    run = fx2d_gym.train(Errand, data=dataset, steps=100_000)
    assert run.curve[-1]["policy_loss"] < 0.02**2 and run.settings["method"] == "bc"
    np.testing.assert_allclose(demonstrations(Errand, dataset, {})[0].actions, seen[:-1, :2] / 2, atol=1e-6)


def test_options_may_be_objects_and_a_failure_leaves_the_folder_free(tmp_path):
    with pytest.raises(ValueError, match="shape"):
        fx2d_gym.record(Errand, lambda seen: seen, 2, out=tmp_path)
    gains = fx2d_gym.Baseline(Errand, {"p": 3.0})
    options = {"scene": Errand.scene, "action_type": "residual", "controller_gains": gains}
    assert_replays(fx2d_gym.record(Errand, None, 2, out=tmp_path, **options))
    run = fx2d_gym.train(Errand, steps=1, out=tmp_path / "run", scene=Errand.scene, camera=Errand.camera)
    assert run.settings["options"]["scene"] == str(Errand.scene)
