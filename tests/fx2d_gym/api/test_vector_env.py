import multiprocessing
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, NormalizeObservation, NumpyToTorch, RecordEpisodeStatistics

import fx2d_gym

HOPPER = "fx2d_gym:Fx2D/Hopper-v0"


def actions(steps, count):
    return np.random.default_rng(0).uniform(-1, 1, (steps, count, 3)).astype(np.float32)


def play(envs, steps=40, seed=0):
    envs.reset(seed=seed)
    return np.array([envs.step(action)[0] for action in actions(steps, envs.num_envs)])


def started(count=5, **options):
    envs = gymnasium.make_vec(HOPPER, count, **options)
    envs.reset(seed=0)
    return envs


def assert_same_info(ours, theirs):
    for key in (key for key in ours.keys() | theirs.keys() if not key.startswith("_")):
        mask = ours[f"_{key}"]
        np.testing.assert_array_equal(mask, theirs.get(f"_{key}", np.zeros_like(mask)))
        if key == "final_info":
            assert_same_info(ours[key], theirs.get(key, {}))
        elif mask.any():
            np.testing.assert_array_equal(ours[key][mask], np.stack(theirs[key][mask]))


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_it_matches_sync_vector_env_with_episode_statistics(mode):
    options = {"max_episode_steps": 18, "observation_noise": 0.01}
    ours = gymnasium.make_vec(HOPPER, 5, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(HOPPER, 5, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    both = [RecordEpisodeStatistics(envs) for envs in (ours, theirs)]
    np.testing.assert_equal(*(envs.reset(seed=7) for envs in both))
    flags = set()
    for step, action in enumerate(actions(120, 5)):
        mine, expected = (envs.step(action) for envs in both)
        np.testing.assert_equal(mine[:4], expected[:4])
        if "episode" in expected[4]:
            np.testing.assert_array_equal(*(info.pop("episode")["r"] for info in (mine[4], expected[4])))
        assert_same_info(mine[4], expected[4])
        flags |= set(zip(mine[2].tolist(), mine[3].tolist(), strict=True))
        mask = (mine[2] | mine[3]) & (mode is AutoresetMode.DISABLED) | (np.arange(5) < 2) & (step == 50)
        if mask.any():
            seeds = [None, 3, 4, None, 2**70] if step % 2 == 0 else None
            np.testing.assert_equal(*(envs.reset(seed=seeds, options={"reset_mask": mask}) for envs in (ours, theirs)))
            for envs in both:
                envs.episode_returns[mask] = envs.episode_lengths[mask] = envs.prev_dones[mask] = 0
    assert flags >= {(True, False), (False, True)}


@pytest.mark.parametrize(("count", "threads"), [(1, 1), (17, 2), (1000, 1), (1000, 2), (1000, 7)])
def test_the_last_world_is_a_single_env_for_any_size_and_threads(count, threads):
    env, batched = gymnasium.make(HOPPER), play(gymnasium.make_vec(HOPPER, count, threads=threads), 60, seed=5)
    env.reset(seed=5 + count - 1)
    ended = False
    for action, expected in zip(actions(60, count)[:, -1], batched[:, -1], strict=True):
        observation, _, ended, *_ = (env.reset()[0], 0, False) if ended else env.step(action)
        np.testing.assert_array_equal(observation, expected)


@pytest.mark.parametrize("pause", [0.0, 1e-4, 1e-3])
def test_threads_change_no_world_whether_helpers_wait_leave_or_sleep_between_steps(pause):
    alone, shared = (started(1000, threads=threads) for threads in (1, 2))
    batches = actions(300, 1000)
    expected = [alone.step(batch)[0] for batch in batches]
    for batch, observations in zip(batches, expected, strict=True):
        time.sleep(pause)
        np.testing.assert_array_equal(shared.step(batch)[0], observations)


def test_ctrl_c_while_threads_are_called_leaves_every_world_a_whole_step_on(monkeypatch):
    alone, shared = (started(1000, threads=threads) for threads in (1, 2))
    first, second = actions(2, 1000)
    if shared.batch.device.workers < 2:
        pytest.skip("needs two cores")

    def interrupt(*_):
        raise KeyboardInterrupt

    shared.batch.device.close()  # so that no helper is still waiting
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ThreadPoolExecutor, "submit", interrupt)
        shared.step(first)
    alone.step(first)
    np.testing.assert_array_equal(shared.step(second)[0], alone.step(second)[0])


@pytest.mark.parametrize("bad", [np.zeros((5, 2)), np.zeros(3), 0.0, np.full((5, 3), np.nan), np.full((5, 3), "a")])
def test_bad_actions_leave_a_batch_as_it_was(bad):
    envs = started()
    state = envs.get_state()
    with pytest.raises(ValueError, match=r"shape|NaN|convert"):
        envs.step(bad)
    assert envs.get_state() == state


@pytest.mark.parametrize("bad", [np.zeros(2), np.zeros((1, 3)), 0.0, None, [0, np.nan, 0], np.full(3, np.inf)])
def test_bad_actions_leave_a_single_env_as_it_was(bad):
    env = gymnasium.make(HOPPER)
    env.reset(seed=0)
    state = env.unwrapped.get_state()
    with pytest.raises(ValueError, match=r"shape|NaN"):
        env.step(bad)
    assert env.unwrapped.get_state() == state


def test_one_nan_in_the_last_of_many_worlds_stops_them_all():
    envs, action = started(2000, threads=2), actions(1, 2000)[0]
    state, action[-1, -1] = envs.get_state(), np.nan
    with pytest.raises(ValueError, match="NaN"):
        envs.step(action)
    assert envs.get_state() == state


@pytest.mark.parametrize(
    "dress", [np.asfortranarray, np.float64, np.ndarray.tolist, torch.tensor, lambda a: a.repeat(2, 1)[:, ::2] * 5]
)
def test_actions_of_any_type_or_stride_are_clipped_alike(dress):
    action = np.sign(actions(1, 5)[0])
    np.testing.assert_array_equal(started().step(dress(action))[0], started().step(action)[0])


def test_kept_arrays_never_change():
    envs = started(autoreset_mode="SameStep")
    kept = [envs.step(action) for action in actions(30, 5)]
    again = started(autoreset_mode="SameStep")
    for action, earlier in zip(actions(30, 5), kept, strict=True):
        np.testing.assert_equal(again.step(action), earlier)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_torch_and_list_wrappers(mode):
    envs = NumpyToTorch(RecordEpisodeStatistics(gymnasium.make_vec(HOPPER, 5, autoreset_mode=mode)))
    envs.reset(seed=0)
    infos = [envs.step(torch.tensor(action))[4] for action in actions(40, 5)]
    assert any("episode" in info for info in infos)
    assert len(DictInfoToList(started(autoreset_mode=mode)).step(actions(1, 5)[0])[4]) == 5


def test_normalised_observations():
    assert abs(play(NormalizeObservation(gymnasium.make_vec(HOPPER, 64)), 100)[50:].std() - 1) < 0.2


def test_a_diverging_world_ends_alone():
    calm, wild = started(17), started(17)
    state = wild.get_state()
    state["bodies.torso.vx"][3], state["bodies.leg.spin"][4] = np.nan, 1e30
    wild.set_state(state)
    others = np.r_[:3, 5:17]
    for step, action in enumerate(actions(5, 17)):
        (observations, rewards, terminated, _, info), expected = wild.step(action), calm.step(action)
        assert observations in wild.observation_space
        assert np.isfinite(rewards).all()
        assert np.flatnonzero(info["diverged"] & terminated).tolist() == ([] if step else [3, 4])
        np.testing.assert_array_equal(observations[others], expected[0][others])
    np.testing.assert_array_equal(play(wild), play(calm))


@pytest.mark.parametrize(
    ("count", "options", "error"),
    [(10**11, {}, MemoryError), (0, {}, ValueError), (2.5, {}, ValueError), (4, {"threads": 0}, ValueError)],
)
def test_impossible_batches_are_refused(count, options, error):
    with pytest.raises(error):
        gymnasium.make_vec("Fx2D/Arm-v0", count, **options)


@pytest.mark.parametrize("seed", [-1, [1, 2], 1.5, [0, 1, 2, 3, "4"]])
def test_bad_seeds_change_nothing(seed):
    envs = started()
    state = envs.get_state()
    with pytest.raises(ValueError, match=r"[Ss]eed"):
        envs.reset(seed=seed)
    assert envs.get_state() == state


def test_stepping_needs_a_reset_and_unseeded_resets_differ():
    for env in (gymnasium.make(HOPPER), gymnasium.make_vec(HOPPER, 2)):
        with pytest.raises(ResetNeeded):
            env.step(env.action_space.sample())
    starts = [*gymnasium.make_vec(HOPPER, 2).reset()[0], *(gymnasium.make(HOPPER).reset()[0] for _ in range(2))]
    assert len(np.unique(starts, axis=0)) == 4


@pytest.mark.filterwarnings("ignore:.*fork")
def test_step_fork_and_step_again():
    envs, context = gymnasium.make_vec(HOPPER, 1000, threads=2), multiprocessing.get_context("fork")
    expected, results = play(envs, 5), context.SimpleQueue()
    child = context.Process(target=lambda: results.put(np.array_equal(play(envs, 5), expected)))
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert results.get()
    np.testing.assert_array_equal(play(envs, 5), expected)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_async_vector_env(method):
    envs = gymnasium.make_vec(HOPPER, 2, "async", vector_kwargs={"context": method})
    np.testing.assert_array_equal(play(envs), play(gymnasium.make_vec(HOPPER, 2)))
    envs.close()


def test_two_envs_stepped_from_two_threads():
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(play, [gymnasium.make_vec(HOPPER, 600, threads=2) for _ in range(2)])
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("closed", [True, False])
def test_no_thread_outlives_its_env(closed):
    before, envs = set(threading.enumerate()), started(2000, threads=2)
    helpers = set(threading.enumerate()) - before
    assert len(helpers) == envs.batch.device.workers - 1
    if closed:
        envs.close()
    else:
        del envs
    for helper in helpers:
        helper.join(0 if closed else 10)
        assert not helper.is_alive()


@pytest.mark.parametrize("make", [fx2d_gym.make, fx2d_gym.make_vec, fx2d_gym.Rollout])
def test_memory_goes_with_its_env_at_once(make):
    env = make("Hopper")
    state = weakref.ref(getattr(env, "unwrapped", env).batch.worlds.state)
    del env
    assert state() is None


def test_a_hopper_takes_under_8_kb():
    assert started(4096).batch.worlds.state.nbytes / 4096 < 8000


def test_unknown_names_get_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean Hopper"):
        fx2d_gym.make("Hoper")
    with pytest.raises(ValueError, match="did you mean 'friction'"):
        fx2d_gym.make("Hopper", fricton=1)
    with pytest.raises(ValueError, match="did you mean 'position'"):
        fx2d_gym.make("Hopper", control_mode="positon")
