"""Libraries that take a Gymnasium environment, each against the real one."""

import pickle
import subprocess
import sys

import gymnasium
import minari
import numpy as np
import pytest
import torch
from minari.data_collector import EpisodeBuffer
from puck import Puck
from stable_baselines3 import PPO, SAC
from torchrl.envs import GymEnv, GymWrapper
from torchrl.envs.utils import check_env_specs

import fx2d_gym

HOPPER = "fx2d_gym:Fx2D/Hopper-v0"


@pytest.mark.parametrize("frame_skip", [1, 3])
def test_torchrl_makes_a_task_from_its_id(frame_skip):
    theirs = GymEnv(HOPPER, frame_skip=frame_skip, control_mode="position")
    ours = gymnasium.make(HOPPER, control_mode="position")
    check_env_specs(theirs)
    theirs.set_seed(4)
    steps = theirs.rollout(5)
    ours.reset(seed=4)
    while episode_of(ours) < episode_of(theirs):  # TorchRL resets more than once after seeding
        ours.reset()
    for step in steps:
        results = [ours.step(step["action"].numpy()) for _ in range(frame_skip)]
        if not any(result[2] for result in results):
            np.testing.assert_array_equal(step["next", "observation"], results[-1][0])
            assert step["next", "reward"].item() == pytest.approx(sum(result[1] for result in results))


def episode_of(env):
    return env.unwrapped.get_state()["random.episode"]


def test_torchrl_gets_pixels():
    steps = GymEnv(HOPPER, from_pixels=True, render_size=(32, 24)).rollout(2)
    assert steps["pixels"].shape == (2, 24, 32, 3)


@pytest.mark.parametrize("mode", ["SameStep", "Disabled"])
def test_torchrl_steps_a_vector_env_through_the_ends_of_episodes(mode):
    envs = GymWrapper(fx2d_gym.make_vec(Puck, 3, autoreset_mode=mode, max_episode_steps=4))
    check_env_specs(envs)
    steps = envs.rollout(10, break_when_any_done=False)
    clock = torch.arange(10).expand(3, 10) % 4
    torch.testing.assert_close(steps["observation"][..., 2], 0.1 * clock)
    torch.testing.assert_close(steps["next", "observation"][..., 2], 0.1 * (clock + 1))
    torch.testing.assert_close(steps["next", "truncated"][..., 0], clock == 3)
    torch.testing.assert_close(steps["next", "reward"], 100 * steps["action"] + 1, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("mode", ["SameStep", "Disabled"])
def test_torchrl_restarts_only_the_worlds_that_end(mode):
    steps = GymWrapper(fx2d_gym.make_vec("Hopper", 5, autoreset_mode=mode)).rollout(60, break_when_any_done=False)
    done = steps["next", "done"][:, :-1, 0]
    assert (done.any(0) & ~done.all(0)).any()
    continues = (steps["observation"][:, 1:] == steps["next", "observation"][:, :-1]).all(-1)
    torch.testing.assert_close(continues, ~done)


def test_torchrl_names_the_autoreset_modes_that_it_takes():
    with pytest.raises(RuntimeError, match="SAME_STEP or DISABLED"):
        GymWrapper(fx2d_gym.make_vec(Puck, 3))


REPLAY = """
import sys, minari, numpy as np
sys.path += sys.argv[1:]
for name in ("folder", "module", "built-in"):
    dataset = minari.load_dataset(f"{name}-v0")
    env, episode = dataset.recover_environment(), dataset[0]
    seen = [env.reset(seed=7)[0], *(env.step(action)[0] for action in episode.actions)]
    np.testing.assert_array_equal(seen, episode.observations)
    assert env.spec.max_episode_steps == 5
"""


def collect(name, task):
    """From a buffer, since Minari's `DataCollector` needs JAX. That passes `minari_autoseed` on, as here."""
    env = fx2d_gym.make(task, mass=(0.5, 2), max_episode_steps=5)
    first, actions = (
        env.reset(seed=7, options={"minari_autoseed": False})[0],
        [env.action_space.sample() for _ in range(5)],
    )
    seen, rewards, terminations, truncations, _ = map(list, zip(*map(env.step, actions), strict=True))
    episode = EpisodeBuffer(0, 7, None, [first, *seen], actions, rewards, terminations, truncations)
    return minari.create_dataset_from_buffers(f"{name}-v0", [episode], env)


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


@pytest.mark.filterwarnings("ignore:.*is set to None")
def test_minari_recovers_a_task_in_another_process(datasets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, task in {"folder": fx2d_gym.new_task("my arm"), "module": Puck, "built-in": "Pendulum"}.items():
        collect(name, task)
    subprocess.run([sys.executable, "-c", REPLAY, Puck.folder], cwd=tmp_path / "datasets", check=True)


@pytest.mark.filterwarnings("ignore:.*is set to None")
def test_minari_is_given_a_task_that_cannot_be_imported(datasets):
    task = fx2d_gym.scene_task(Puck.scene, lambda world: world.time)
    dataset = collect("local", task)
    with pytest.raises(ValueError, match="Pass its class as `task=`"):
        dataset.recover_environment()
    env = dataset.recover_environment(task=task)
    env.reset(seed=7)
    np.testing.assert_array_equal(env.step(dataset[0].actions[0])[0], dataset[0].observations[1])


def test_a_task_that_cannot_be_imported_reaches_worker_processes():
    task = fx2d_gym.scene_task(Puck.scene, lambda world: world.time)
    spec = gymnasium.vector.utils.CloudpickleWrapper(fx2d_gym.make(task).spec)
    code = "import pickle, sys; env = pickle.load(sys.stdin.buffer).fn.make(); env.reset(); print(env.step([0])[1])"
    child = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(spec), capture_output=True, check=True)
    assert float(child.stdout) == pytest.approx(0.02)


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_sb3_given_a_gymnasium_vector_env_says_what_to_call(algorithm):
    with pytest.raises(ValueError, match=r"fx2d_gym\.sb3\.make_vec_env"):
        algorithm("MlpPolicy", fx2d_gym.make_vec("Pendulum", 2))
