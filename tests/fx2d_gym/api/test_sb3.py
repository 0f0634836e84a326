import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import fx2d_gym


def test_it_matches_sb3s_own_vec_env():
    ours = fx2d_gym.sb3.make_vec_env("Fx2D/Hopper-v0", n_envs=5, seed=3, max_episode_steps=18)
    theirs = make_vec_env(lambda: fx2d_gym.make("Hopper", max_episode_steps=18), 5, seed=3)
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    truncations = set()
    for step, action in enumerate(np.random.default_rng(0).uniform(-1, 1, (100, 5, 3))):
        if step == 30:
            ours.seed(11), theirs.seed(11)
        if step in (50, 70):
            np.testing.assert_array_equal(ours.reset(), theirs.reset())
        mine, expected = ours.step(action), theirs.step(action)
        np.testing.assert_equal(mine[:3], expected[:3])
        for i in np.flatnonzero(mine[2]):
            info, wanted = mine[3][i], expected[3][i]
            np.testing.assert_array_equal(info["terminal_observation"], wanted["terminal_observation"])
            assert info["TimeLimit.truncated"] == wanted["TimeLimit.truncated"]
            assert info["episode"]["l"] == wanted["episode"]["l"]
            assert info["episode"]["r"] == pytest.approx(wanted["episode"]["r"], abs=1e-4)
            truncations.add(info["TimeLimit.truncated"])
    assert truncations == {True, False}


@pytest.mark.parametrize(
    ("algorithm", "settings"), [(PPO, {"n_steps": 32, "n_epochs": 1}), (SAC, {"buffer_size": 999, "batch_size": 8})]
)
def test_training_with_normalisation_and_evaluation(algorithm, settings):
    train, test = (VecNormalize(fx2d_gym.sb3.make_vec_env("Hopper", 8, seed=seed)) for seed in (0, 100))
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        callback = EvalCallback(test, eval_freq=16, verbose=0)
        model = algorithm("MlpPolicy", train, seed=0, device="cpu", **settings).learn(256, callback)
        returns, lengths = evaluate_policy(model, test, 8, return_episode_rewards=True)
    assert len(returns) == 8
    assert min(lengths) > 1
    assert np.isfinite(callback.best_mean_reward)
    assert len(model.ep_info_buffer) > 0


def test_attributes_methods_and_pickling():
    envs = fx2d_gym.sb3.make_vec_env("Hopper", 3, seed=0, mass=1.0)
    assert not envs.has_attr("missing")
    assert envs.get_attr("substeps", [0, 2]) == [envs.substeps] * 2
    envs.env_method("set_ranges", mass=2.0)
    twin = pickle.loads(pickle.dumps(envs))
    np.testing.assert_array_equal(twin.reset(), envs.reset())
    np.testing.assert_array_equal(twin.evaluate(lambda world: world.drawn.mass), 2)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_subproc_vec_env():
    envs = make_vec_env(
        lambda: fx2d_gym.make("Hopper"), 2, seed=0, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"}
    )
    np.testing.assert_array_equal(envs.reset(), fx2d_gym.sb3.make_vec_env("Hopper", 2, seed=0).reset())
    envs.close()


def test_making_an_env_does_not_import_torch():
    code = "import fx2d_gym, sys; fx2d_gym.make('Hopper').reset(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
