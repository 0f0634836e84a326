import pickle

import gymnasium
import numpy as np
import pytest
from errand import LIMIT, NEAR, Errand
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import DQN, PPO, SAC, HerReplayBuffer

import fx2d_gym
from fx2d_gym import Task
from fx2d_gym.learners.stable_baselines import lean_torch

ACTIONS = np.random.default_rng(0).uniform(-1, 1, (3, 40, 2)).astype(np.float32)
KEYS = {"diverged", "is_success", "cost", "cost_speeding", "cost_fuel", "time", "velocity", "east"}


def variant(**members):
    return type("Variant", (Errand,), members)


def test_every_interface_gives_the_same_info():
    single, batch = fx2d_gym.make(Errand), fx2d_gym.make_vec(Errand, 3)
    sb3 = fx2d_gym.sb3.make_vec_env(Errand, 3, seed=5)
    single.reset(seed=6), batch.reset(seed=5), sb3.reset()
    result = fx2d_gym.rollout(Errand, ACTIONS, seed=5, record=("info", "next_observation"))
    for step, actions in enumerate(ACTIONS.swapaxes(0, 1)):
        seen, *_, info = single.step(actions[1])
        assert info.keys() == KEYS | {"reward_near"}
        assert (type(info["east"]), type(info["is_success"]), type(info["cost"])) == (bool, bool, float)
        assert info["time"] == pytest.approx(0.05 * (step + 1))
        assert info["cost_fuel"] == pytest.approx(abs(actions[1]).sum())
        assert info["cost_speeding"] == (np.hypot(*seen[2:4]) > LIMIT)
        assert info["cost"] == pytest.approx(info["cost_fuel"] + info["cost_speeding"])
        np.testing.assert_array_equal(info["velocity"], seen[2:4])
        np.testing.assert_array_equal(result.trajectories["next_observation"][1, step], seen)
        infos, listed = batch.step(actions)[4], sb3.step(actions)[3]
        for key in KEYS - {"diverged"}:
            for other in infos[key][1], listed[1][key], result.trajectories[key][1, step]:
                np.testing.assert_array_equal(other, info[key])
    np.testing.assert_allclose(result.costs["fuel"], abs(ACTIONS).sum(axis=(1, 2)), rtol=1e-6)
    assert 0 < result.costs["speeding"].max() < 40


def test_the_step_that_only_resets_has_no_cost():
    envs = fx2d_gym.make_vec(Errand, 2, max_episode_steps=1)
    envs.reset(seed=0)
    assert envs.step(np.ones((2, 2)))[4]["cost_fuel"].tolist() == [2, 2]
    info = envs.step(np.ones((2, 2)))[4]
    assert not (info["cost"].any() or info["_cost"].any() or info["velocity"].any())


def test_an_episodes_success_is_that_of_its_last_step():
    early = variant(
        success=lambda self, world: world.steps == 3, terminated=lambda self, world: world.vars.place[0] > 0
    )
    result = fx2d_gym.rollout(early, None, 8, record="is_success")
    assert result.trajectories["is_success"].any() and not result.success.any()
    ended = variant(success=lambda self, world: world.vars.place[0] > 0, terminated=early.terminated)
    result = fx2d_gym.rollout(ended, None, 8)
    assert result.success.tolist() == (result.lengths == 1).tolist() and 0 < result.success.sum() < 8
    assert fx2d_gym.rollout("Pendulum", steps=1).success is None


def test_a_cost_that_is_not_finite_is_a_divergence():
    result = fx2d_gym.rollout(variant(costs=lambda self, world: {"bad": np.log(-1 - world.time)}), None, 2)
    assert result.diverged.all() and not result.costs["bad"].any()


@pytest.mark.parametrize(
    ("members", "options", "message"),
    [
        ({"info": lambda self, world: {"episode": 1.0}}, {}, "another name"),
        ({"info": lambda self, world: world.time}, {}, "by name"),
        ({"costs": lambda self, world: {"both": world.motors.speed}}, {}, "one number"),
        ({"goal": lambda self, world: (world.motors.position, 1.0)}, {}, "same shape"),
        ({"goal": Task.goal}, {}, "needs a method `goal"),
        ({"goal_reward": lambda self, a, b: a - b, "success": None}, {"observation_type": "goal"}, "one number"),
        ({"goal_reward": Task.goal_reward, "success": None}, {"observation_type": "goal"}, "lacks them"),
        ({}, {"observation_type": "goal", "history": 2}, "earlier goal"),
        ({}, {"levels": 3}, "needs action_type='discrete'"),
        ({}, {"action_type": "discrete", "levels": 1}, "from 2 to"),
    ],
)
def test_mistakes_are_named(members, options, message):
    with pytest.raises(Exception, match=message):
        fx2d_gym.make(variant(**members), **options)


def test_a_setting_may_have_a_hooks_name():
    class Settings(fx2d_gym.find_task("Pendulum")):
        goal, info, costs = 1.0, "none", 2.0

        def reward(self, world):
            return self.goal * self.costs

    assert fx2d_gym.rollout(Settings, steps=1, goal=3.0).returns == 6
    assert fx2d_gym.Baseline(Settings, goal=3.0).interface.settings == {"goal": 3.0}


def test_goals_follow_gymnasium_robotics():
    env, plain = fx2d_gym.make(Errand, observation_type="goal"), fx2d_gym.make(Errand)
    check_env(env.unwrapped, skip_render_check=True)
    assert not hasattr(plain.unwrapped, "compute_reward")
    pid, (seen, _), _ = fx2d_gym.Baseline(Errand), env.reset(seed=1), plain.reset(seed=1)
    rewards = set()
    for _ in range(40):
        action = pid.predict(dict(sorted(seen.items())))[0]
        (seen, reward, *_, info), (vector, shaped, *_) = env.step(action), plain.step(action)
        assert list(seen) == ["observation", "achieved_goal", "desired_goal"]
        np.testing.assert_array_equal(np.concatenate([*seen.values()]), vector)
        assert reward == env.unwrapped.compute_reward(seen["achieved_goal"], seen["desired_goal"], info)
        assert shaped == pytest.approx(-np.hypot(*seen["achieved_goal"] - seen["desired_goal"]), abs=1e-6)
        rewards.add(reward)
    assert rewards == {-1, 0}
    achieved, desired = np.random.default_rng(0).uniform(-0.1, 0.1, (2, 3, 400, 2))
    expected = (np.linalg.norm(achieved - desired, axis=-1) < NEAR) - 1.0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(env.unwrapped)).compute_reward(achieved, desired), expected)
    assert fx2d_gym.rollout(variant(reward=Task.reward), steps=3).terms == {"goal": -3}


@pytest.mark.parametrize("many", [False, True])
def test_hindsight_replay_takes_the_environment_as_it_is(many, tmp_path):
    options = {"observation_type": "goal"}
    env = fx2d_gym.sb3.make_vec_env(Errand, 4, **options) if many else fx2d_gym.make(Errand, **options)
    small = {"buffer_size": 999, "batch_size": 8, "train_freq": 16, "policy_kwargs": {"net_arch": [8]}}
    model = SAC("MultiInputPolicy", env, replay_buffer_class=HerReplayBuffer, learning_starts=200, seed=0, **small)
    batch = model.learn(260).replay_buffer.sample(300)
    gaps = batch.next_observations["achieved_goal"] - batch.observations["desired_goal"]
    np.testing.assert_array_equal(batch.rewards[:, 0], (np.linalg.norm(gaps, axis=1) < NEAR) - 1.0)
    assert 0 < (batch.rewards == 0).sum() < 300 and len(model.ep_success_buffer) > 3
    model.save(tmp_path / "her.zip")
    loaded = fx2d_gym.load_sb3(tmp_path / "her.zip", False)
    moves = [
        fx2d_gym.rollout(Errand, policy, 2, steps=5, record="action", **given).trajectories["action"]
        for policy, given in [(model, options), (model, {}), (loaded, {})]
    ]
    np.testing.assert_array_equal(moves[1:], moves[:1] * 2)


def test_discrete_actions_are_evenly_spaced_targets_in_every_interface():
    levels, options = np.random.default_rng(0).integers(5, size=(3, 20, 2)), {"action_type": "discrete", "levels": 5}
    expected = fx2d_gym.rollout(Errand, levels / 2 - 1, record="next_observation").trajectories["next_observation"]
    result = fx2d_gym.rollout(Errand, levels, record=("action", "next_observation"), **options)
    np.testing.assert_equal(result.trajectories, {"action": levels, "next_observation": expected})
    single, batch = fx2d_gym.make(Errand, **options), fx2d_gym.make_vec(Errand, 3, **options)
    sb3 = fx2d_gym.sb3.make_vec_env(Errand, 3, seed=0, **options)
    assert single.action_space == sb3.action_space == gymnasium.spaces.MultiDiscrete([5, 5])
    single.reset(seed=0), batch.reset(seed=0), sb3.reset()
    for actions, seen in zip(levels.swapaxes(0, 1), expected.swapaxes(0, 1), strict=True):
        np.testing.assert_equal([single.step(actions[0])[0], batch.step(actions)[0]], [seen[0], seen])
        np.testing.assert_array_equal(sb3.step(actions)[0], seen)
    for wrong in [5, 0], [-1, 0], [0.5, 0], [np.nan, 0]:
        with pytest.raises(ValueError, match="from 0 to 4"):
            single.step(np.array(wrong))
    with pytest.raises(ValueError, match="no derivatives"):
        fx2d_gym.plan(Errand, **options)


def test_dqn_takes_the_environment_as_it_is_and_rollouts_take_its_model(tmp_path):
    options = {"action_type": "discrete", "levels": 2, "swing_up": False}
    env = fx2d_gym.make("CartPole", **options)
    assert env.action_space == gymnasium.spaces.Discrete(2)
    check_env(env.unwrapped, skip_render_check=True)
    with lean_torch():
        envs = fx2d_gym.sb3.make_vec_env("CartPole", 4, **options)
        model = DQN("MlpPolicy", envs, buffer_size=999, seed=0, policy_kwargs={"net_arch": [8]}).learn(400)
    seen, total, ended = env.reset(seed=1)[0], 0.0, False
    while not ended:
        seen, reward, terminated, truncated, _ = env.step(model.predict(seen, deterministic=True)[0])
        total, ended = total + reward, terminated or truncated
    model.save(tmp_path / "dqn.zip")
    for policy in model, fx2d_gym.load_sb3(tmp_path / "dqn.zip"):
        result = fx2d_gym.rollout("CartPole", policy, 2, swing_up=False)
        assert result.returns[1] == pytest.approx(total)
    assert result.animation(1)
    with pytest.raises(ValueError, match="levels=2"):
        fx2d_gym.rollout("CartPole", model, levels=3)


def test_our_own_agent_learns_discrete_actions_and_predicts_them(tmp_path):
    fx2d_gym.train(Errand, action_type="discrete", out=tmp_path, callback=lambda run: run.steps > 150_000)
    policy, env = fx2d_gym.load_policy(tmp_path), fx2d_gym.make(Errand, action_type="discrete")
    result = fx2d_gym.rollout(Errand, policy, 32, record=("observation", "action"))
    assert result.returns.mean() > fx2d_gym.rollout(Errand, None, 32).returns.mean() / 2
    for actor in policy, fx2d_gym.Predictor(Errand, policy):
        actions = actor.predict(result.trajectories["observation"][0])[0]
        np.testing.assert_array_equal(actions, result.trajectories["action"][0])
        assert actions[0] in env.action_space


@pytest.mark.parametrize("kind", ["dict", "goal"])
def test_pixels_come_beside_the_state(kind):
    options = {"max_episode_steps": 2, "autoreset_mode": "same_step"}
    given = [{"pixels": 40, "observation_type": kind}, {"pixels": 40}, {"observation_type": kind}]
    batches = [fx2d_gym.make_vec(Errand, 2, **options, **each) for each in given]
    single = fx2d_gym.make(Errand, **given[0])
    both, pixels, state = (envs.reset(seed=0)[0] for envs in batches)
    np.testing.assert_equal(both, state | {"pixels": pixels})
    np.testing.assert_equal(single.reset(seed=0)[0], {key: value[0] for key, value in both.items()})
    for _ in range(2):
        steps, last = [envs.step(np.ones((2, 2))) for envs in batches], single.step(np.ones(2))[0]
        np.testing.assert_equal(steps[0][0], steps[2][0] | {"pixels": steps[1][0]})
    both, pixels, state = (step[4]["final_obs"] for step in steps)
    np.testing.assert_equal(both, state | {"pixels": pixels})
    np.testing.assert_equal(last, {key: value[0] for key, value in both.items()})
    assert last in single.observation_space and fx2d_gym.Baseline(Errand).predict(last)[0].shape == (2,)
    envs = fx2d_gym.sb3.make_vec_env(Errand, 2, max_episode_steps=3, **given[0])
    assert PPO("MultiInputPolicy", envs, n_steps=4, batch_size=8, n_epochs=1).learn(8).num_timesteps == 8
