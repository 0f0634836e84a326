import pickle
import subprocess
import sys

import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.vec_env import VecNormalize

import fx2d_gym
from fx2d_gym import Network, from_sb3, load_policy, load_sb3
from fx2d_gym.sb3 import make_vec_env

MODELS = {
    "ppo": lambda env: sb3.PPO("MlpPolicy", env, n_steps=16, n_epochs=1),
    "ppo linear": lambda env: sb3.PPO("MlpPolicy", env, n_steps=16, n_epochs=1, policy_kwargs={"net_arch": []}),
    "ppo squashed": lambda env: sb3.PPO(
        "MlpPolicy", env, n_steps=16, n_epochs=1, use_sde=True, policy_kwargs={"squash_output": True}
    ),
    "a2c": lambda env: sb3.A2C("MlpPolicy", env),
    "sac": lambda env: sb3.SAC("MlpPolicy", env, buffer_size=100, policy_kwargs={"net_arch": [32, 16]}),
    "td3": lambda env: sb3.TD3("MlpPolicy", env, buffer_size=100, policy_kwargs={"net_arch": [32]}),
    "elu": lambda env: sb3.A2C("MlpPolicy", env, policy_kwargs={"activation_fn": torch.nn.ELU}),
    "sac gsde": lambda env: sb3.SAC(
        "MlpPolicy", env, buffer_size=100, use_sde=True, policy_kwargs={"net_arch": [32], "clip_mean": 0.5}
    ),
    "other elu": lambda env: sb3.A2C("MlpPolicy", env, policy_kwargs={"activation_fn": lambda: torch.nn.ELU(2.0)}),
}


def trained(kind):
    env = VecNormalize(make_vec_env("Arm", 4, seed=0), clip_obs=2.0)
    model = MODELS[kind](env).learn(64)
    # Fresh policies act near zero, where any import would agree.
    torch.manual_seed(0)
    for parameter in model.policy.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model, env


def small_network():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(5, 3)), rng.normal(size=5)), (rng.normal(size=(2, 5)), rng.normal(size=2))]
    return Network(layers, activation="relu", squash="tanh", mean=[1, 2, 3], std=2, clip=1, about={"task": "T"})


@pytest.mark.parametrize("kind", MODELS)
def test_a_saved_sb3_model_gives_the_same_actions_in_a_rollout(kind, tmp_path):
    model, env = trained(kind)
    model.save(tmp_path / "model.zip")
    env.save(tmp_path / "vecnormalize.pkl")
    policy = load_sb3(tmp_path / "model.zip")

    recorded = fx2d_gym.rollout("Arm", policy, episodes=4, steps=30, record=("observation", "action")).trajectories
    observations, actions = (np.concatenate(recorded[name]) for name in ("observation", "action"))
    expected = model.predict(env.normalize_obs(observations), deterministic=True)[0]
    assert expected.std() > 0.05
    np.testing.assert_allclose(actions, expected, atol=1e-5, rtol=0)
    assert isinstance(policy, Network) == (kind != "other elu")
    if kind != "other elu":
        from_sb3(model).save(tmp_path)
        for stored in load_policy(tmp_path), pickle.loads(pickle.dumps(policy)):
            np.testing.assert_allclose(stored.predict(observations)[0], expected, atol=1e-5, rtol=0)
    if kind in ("elu", "sac gsde"):
        with pytest.raises(ValueError, match="cannot start from a policy with ELU layers or gSDE"):
            fx2d_gym.train("Arm", start=policy, steps=1)


@pytest.mark.parametrize("kind", ["ppo", "sac"])
def test_an_imported_model_samples_as_it_does_itself(kind):
    (model, env), seen = trained(kind), np.zeros((20_000, 12), np.float32)
    policy = from_sb3(model)
    policy.rng = np.random.default_rng(0)
    ours, theirs = policy.predict(seen, deterministic=False)[0], model.predict(env.normalize_obs(seen))[0]
    for moment in np.mean, np.std:  # four standard errors of a difference, for a spread of 1
        np.testing.assert_allclose(moment(ours, axis=0), moment(theirs, axis=0), atol=0.04)


def test_a_model_without_its_normalisation_is_refused(tmp_path):
    trained("ppo")[0].save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="VecNormalize"):
        load_sb3(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="load_sb3"):
        load_policy(tmp_path / "model.zip")


def test_a_policy_survives_its_file_and_loads_without_torch(tmp_path):
    network = small_network()
    network.save(tmp_path)
    observations = np.random.default_rng(1).normal(size=(7, 3)) * 3
    loaded = load_policy(tmp_path)
    assert loaded.about == {"task": "T"}
    np.testing.assert_array_equal(loaded.predict(observations)[0], network.predict(observations)[0])
    np.testing.assert_allclose(loaded.predict(observations[2])[0], network.predict(observations)[0][2], atol=1e-6)
    code = (
        "import sys, fx2d_gym; fx2d_gym.load_policy(sys.argv[1]).predict([0, 0, 0]); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


def test_version_1_files_keep_their_meaning(tmp_path):
    header = b'{"format": "fx2d-policy", "version": 1, "activation": "relu", "squash": "clip", "about": {}}'
    layers = {"weight_0": [[1.0, 0], [0, 1]], "bias_0": [0, 0.5], "weight_1": [[0.25, 1]], "bias_1": [0.125]}
    np.savez(tmp_path / "policy.npz", header=header, mean=[1.0, 0], std=[2.0, 1], clip=3.0, **layers)
    assert load_policy(tmp_path).predict([[11, -1], [0, 2]])[0].tolist() == [[0.875], [1]]


def test_loading_runs_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "policy.npz", header=np.array(Payload(), object))
    with pytest.raises(ValueError, match="pickle"):
        load_policy(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("keep", [0, 10, 500])
def test_a_truncated_file_is_named(tmp_path, keep):
    small_network().save(file := tmp_path / "mine.npz")
    file.write_bytes(file.read_bytes()[:keep])
    with pytest.raises(ValueError, match=r"mine\.npz is damaged"):
        load_policy(file)


def test_observations_of_another_task_are_refused():
    with pytest.raises(ValueError, match="takes 3 observations"):
        small_network().predict(np.zeros(4))
