"""What a reset is told: its options, and Gymnasium's seeds and generators."""

import pickle

import gymnasium
import numpy as np
import pytest
from puck import Puck

import fx2d_gym


class Aimed(Puck):
    reset_options = {"start": 1.0, "goal": (2.0, 3.0)}
    max_episode_steps = 2

    def reset(self, world):
        world.joint("rail").position = world.options.start
        world.vars.goal = world.options.goal

    def observe(self, world):
        return {"x": world.joint("rail").position, "goal": world.vars.goal}


def test_options_hold_for_one_episode():
    env = fx2d_gym.make(Aimed, reset_options={"start": -1})
    for options, seen in [
        (None, [-1, 2, 3]),
        ({"goal": [5, 6]}, [-1, 5, 6]),
        ({"start": 4}, [4, 2, 3]),
        ({}, [-1, 2, 3]),
    ]:
        assert env.reset(options=options)[0].tolist() == env.step([0])[0].tolist() == seen


def test_a_batch_takes_options_per_world_under_a_mask_and_autoresets_to_the_defaults():
    envs = fx2d_gym.make_vec(Aimed, 3)
    assert envs.reset(options={"start": [7, 8, 9], "goal": (0, 1)})[0].tolist() == [[x, 0, 1] for x in (7, 8, 9)]
    options = {"reset_mask": np.array([False, True, False]), "goal": np.arange(6).reshape(3, 2) + 10}
    assert envs.reset(options=options)[0].tolist() == [[7, 0, 1], [1, 12, 13], [9, 0, 1]]
    assert "reset_mask" in options
    assert [envs.step(np.zeros((3, 1)))[0] for _ in range(3)][-1].tolist() == [[1, 2, 3]] * 3


def test_sb3_passes_each_worlds_options():
    envs = fx2d_gym.sb3.make_vec_env(Aimed, 3)
    envs.set_options([{"start": 5}, {}, {"goal": (0, 0)}])
    assert envs.reset().tolist() == [[5, 2, 3], [1, 2, 3], [1, 0, 0]]
    assert envs.reset().tolist() == [[1, 2, 3]] * 3


@pytest.mark.parametrize("make", [fx2d_gym.make, lambda task: fx2d_gym.make_vec(task, 3)])
@pytest.mark.parametrize(
    "options", [{"strat": 1}, {"start": np.nan}, {"start": 1e300}, {"start": "2"}, {"start": None}, {"goal": 1}]
)
def test_a_bad_option_is_named_and_resets_nothing(make, options):
    env = make(Aimed)
    env.reset(seed=0)
    state = env.unwrapped.get_state()
    with pytest.raises(ValueError, match=next(iter(options))):
        env.reset(seed=1, options=options)
    assert (env.unwrapped.get_state(), env.unwrapped.np_random_seed) == (state, 0)


def test_options_that_a_task_does_not_declare_are_refused():
    with pytest.raises(ValueError, match="no Hopper reset option 'low'"):
        fx2d_gym.make("Hopper").reset(options={"low": 0})
    with pytest.raises(ValueError, match="did you mean 'start'"):
        fx2d_gym.make(Aimed, reset_options={"strat": 0})
    with pytest.raises(ValueError, match="only during `reset`"):
        fx2d_gym.make(type("Late", (Aimed,), {"reward": lambda self, world: world.options.start}))


@pytest.mark.parametrize("options", [{"x_init": 0.2}, {"y_init": 6.0}, {"x_init": 1.0, "y_init": 0.0}])
def test_pendulum_starts_where_pendulum_v1_does(options):
    theirs = gymnasium.make("Pendulum-v1").unwrapped
    expected = [(theirs.reset(seed=seed, options=options), theirs.state)[1] for seed in range(2000)]
    starts = fx2d_gym.make_vec("Pendulum", 2000).reset(seed=0, options=options)[0][:, [3, 2]]
    ours, expected = (np.quantile(each, [0, 0.25, 0.5, 0.75, 1], axis=0) for each in (starts, expected))
    assert (abs(ours - expected) <= 0.1 * expected[-1] + 1e-6).all()


def test_options_equal_to_the_defaults_give_the_same_bits():
    envs = fx2d_gym.make_vec("Pendulum", 50)
    np.testing.assert_array_equal(envs.reset(seed=0)[0], envs.reset(seed=0, options={"y_init": 1})[0])


MAKERS = [lambda: fx2d_gym.make("Reacher"), lambda: fx2d_gym.make_vec("Reacher", 20)]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("seed", [None, 5, np.int64(5), 2**48 - 65, 2**100])
def test_episodes_replay_from_np_random_seed(make, seed):
    env, twin = make(), make()
    starts = [env.reset(seed=seed)[0], env.reset()[0]]
    assert seed is None or env.np_random_seed == seed
    np.testing.assert_array_equal(starts, [twin.reset(seed=env.np_random_seed)[0], twin.reset()[0]])


@pytest.mark.parametrize("seed", [2**48 - 65, 2**63 - 3, 2**100])
def test_world_i_has_seed_plus_i_however_large(seed):
    singles = [MAKERS[0]().reset(seed=seed + i)[0] for i in (0, 19)]
    np.testing.assert_array_equal(MAKERS[1]().reset(seed=seed)[0][[0, 19]], singles)


def test_a_list_of_seeds_is_no_one_seed():
    envs = MAKERS[1]()
    envs.reset(seed=3)
    envs.reset(seed=[9] * 20)
    assert envs.np_random_seed == -1


@pytest.mark.parametrize("make", MAKERS)
def test_an_assigned_generator_decides_the_next_episodes(make):
    fresh, used = make(), make()
    used.reset(seed=0)
    for env in fresh, used:
        env.np_random = np.random.default_rng(1)
    used = pickle.loads(pickle.dumps(used))
    starts = [[env.reset()[0] for _ in range(2)] for env in (fresh, used)]
    np.testing.assert_array_equal(*starts)
    assert not np.array_equal(*starts[0])
