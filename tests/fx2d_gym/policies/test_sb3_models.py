"""Wherever an SB3 model runs, it acts as it does in SB3's own loop."""

import numpy as np
import pytest
from sb3_contrib import TQC, RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.comparison import Plan
from fx2d_gym.sb3 import make_vec_env
from fx2d_gym.viewing.live import LiveTask

STEPS = 12


class Contrary(PPO):
    def predict(self, *arguments, **keywords):
        action, state = super().predict(*arguments, **keywords)
        return -action, state


def trained(kind, worlds=4, normalized=True, **learning):
    envs = make_vec_env("Pendulum", worlds, seed=0)
    settings = {"buffer_size": 100} if kind in (SAC, TQC) else {"n_steps": 16, "batch_size": 64, "n_epochs": 1}
    policy, settings["policy_kwargs"] = "MlpPolicy", {"net_arch": [8]}
    if kind is RecurrentPPO:
        policy, settings["policy_kwargs"]["lstm_hidden_size"] = "MlpLstmPolicy", 8
    model = kind(policy, VecNormalize(envs) if normalized else envs, seed=0, **settings).learn(64, **learning)
    if hasattr(model.policy, "action_net"):
        model.policy.action_net.weight.data *= 50  # a fresh policy acts near zero, where any would agree
    return model


def save(model, folder):
    model.save(folder / "model.zip")
    if normalizer := model.get_vec_normalize_env():
        normalizer.save(folder / "vecnormalize.pkl")
    return folder / "model.zip"


def by_sb3(model):
    envs, state, actions = make_vec_env("Pendulum", 1, seed=0), None, []
    observation, normalizer = envs.reset(), model.get_vec_normalize_env()
    for step in range(STEPS):
        seen = normalizer.normalize_obs(observation) if normalizer else observation
        action, state = model.predict(seen, state, np.array([step == 0]), deterministic=True)
        observation = envs.step(action)[0]
        actions.append(action[0])
    return np.array(actions)


def assert_acts_as(model, policy):
    found = fx2d_gym.rollout("Pendulum", policy, 3, steps=STEPS, record="action").trajectories["action"][0]
    np.testing.assert_allclose(found, by_sb3(model), atol=1e-4)


@pytest.mark.parametrize("kind", [PPO, SAC, TQC, RecurrentPPO, Contrary])
def test_a_model_keeps_its_normalisation_and_its_state(kind, tmp_path):
    model = trained(kind)
    assert_acts_as(model, model)
    assert_acts_as(model, Plan("Pendulum", entries={"mine": model}, robustness=False).entries[0].typical)
    if kind is not Contrary:
        assert_acts_as(model, fx2d_gym.load_sb3(save(model, tmp_path)))


def test_a_recurrent_model_plays(tmp_path):
    model = trained(RecurrentPPO)
    live = LiveTask("Pendulum", model)
    for expected in by_sb3(model):
        live.step()
        np.testing.assert_allclose(live._action, expected, atol=1e-4)
    command = f"play Pendulum --policy {save(model, tmp_path)} --video {tmp_path}/film.gif --seconds 0.2"
    assert "Saved 0.2 s" in CliRunner().invoke(app, command.split(), catch_exceptions=False).output


@pytest.mark.parametrize("worlds", [1, 4])
def test_sac_is_refused_without_its_own_normalisation(worlds, tmp_path):
    path = save(model := trained(SAC, worlds), tmp_path)
    assert_acts_as(model, fx2d_gym.load_sb3(path))
    trained(SAC, 16).get_vec_normalize_env().save(tmp_path / "vecnormalize.pkl")
    with pytest.raises(ValueError, match="not saved with this model"):
        fx2d_gym.load_sb3(path)
    (tmp_path / "vecnormalize.pkl").unlink()
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        fx2d_gym.load_sb3(path)
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        fx2d_gym.rollout("Pendulum", SAC.load(path))


def test_a_checkpoint_of_sac_takes_the_statistics_saved_with_it(tmp_path):
    model = trained(SAC, callback=CheckpointCallback(16, tmp_path, save_vecnormalize=True))
    (tmp_path / "rl_model_vecnormalize_64_steps.pkl").rename(tmp_path / "vecnormalize.pkl")
    assert_acts_as(model, fx2d_gym.load_sb3(tmp_path / "rl_model_64_steps.zip"))


@pytest.mark.parametrize("kind", [PPO, SAC])
def test_another_models_normalisation_is_not_applied(kind, tmp_path):
    save(trained(PPO), tmp_path)
    path = save(model := trained(kind, normalized=False), tmp_path)
    assert_acts_as(model, fx2d_gym.load_sb3(path))
    with pytest.raises(ValueError, match="raw observations"):
        fx2d_gym.load_sb3(path, tmp_path / "vecnormalize.pkl")


def test_sac_from_one_world_must_be_told_that_it_had_no_normalisation(tmp_path):
    path = save(model := trained(SAC, 1, normalized=False), tmp_path)
    assert_acts_as(model, model)
    assert_acts_as(model, fx2d_gym.load_sb3(path, normalizer=False))
    with pytest.raises(ValueError, match="may have been"):
        fx2d_gym.load_sb3(path)
