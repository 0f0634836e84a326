"""What a budget and a task's time scale decide, and what a learner is given beside the observations."""

from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.learners import restarts
from fx2d_gym.learners.hyperparameters import PPO
from fx2d_gym.learners.population import Population
from fx2d_gym.learners.ppo import ProximalPolicyOptimization
from fx2d_gym.rollouts.collector import Collector
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.job import Job
from fx2d_gym.runs.sizing import SIZES, probe

SCENE = """
scene: {gravity: [0, 0]}
entities: {cart: {physics: {mass: 1}}}
joints: {rail: {type: prismatic, parent: world, child: cart, max_effort: 1, control_mode: effort}}
"""
BELL = """
entities: {bell: {pose: [0, -0.5, 0], physics: {mass: 1, inertia: 0.02}}}
joints: {pivot: {type: revolute, parent: world, child: bell, anchor: [0, 0], max_effort: 0.8, control_mode: effort}}
"""


@pytest.fixture
def cart(tmp_path):
    (path := tmp_path / "cart.yaml").write_text(SCENE)

    class Cart(fx2d_gym.Task):
        scene, dt, substeps, max_episode_steps, control_mode = path, 0.01, 1, 2000, "effort"
        ranges = {"goal": (-1.0, 1.0)}
        damping = 1.0

        def reset(self, world):
            world.joint("rail").damping = self.damping

        def observe(self, world):
            return {"speed": world.joint("rail").speed}

        def reward(self, world):
            return {"near": -((world.joint("rail").speed - world.drawn.goal) ** 2)}

    return Cart


def collector(problem, action=1.0, **settings):
    settings = {"worlds": 8, "steps": 5, "seed": 0, "stagger": False, "threads": 1} | settings
    return closing(
        Collector(problem, lambda seen, _, noise: {"action": action + 0 * noise}, {}, rewinds=True, **settings)
    )


@pytest.mark.parametrize("repeat", [2, 4, 6])
@pytest.mark.parametrize("lost", [size.decorrelation for size in SIZES])
def test_the_time_scale_is_that_of_a_first_order_lag(cart, repeat, lost):
    # Under held random actions, samples of the speed are an AR(1) series whose correlation is exp(-damping k dt).
    damping = -np.log(1 - lost) / ((repeat + 0.5) * cart.dt)
    assert probe(Problem(cart, {"damping": damping}), lost) == (repeat, False)
    assert probe(Problem(cart, {"damping": damping, "max_episode_steps": 399}), lost) == (1, False)


def test_a_larger_budget_picks_larger_settings_and_leaves_those_that_are_stated(cart):
    problem = Problem(cart, {})
    small, medium, large = (Job(problem, "ppo", seconds=seconds).hyper for seconds in (2, 20, 180))
    assert small == Job(problem, "ppo").hyper
    assert sum(small.layers) < sum(medium.layers) < sum(large.layers)
    assert (small.action_repeat, large.action_repeat) == (1, 8)
    assert Job(problem, "ppo", steps=10**9).hyper == large
    stated = Job(problem, "ppo", seconds=180, hyper={"layers": 16, "action_repeat": 2}).hyper
    assert (stated.layers, stated.action_repeat, stated.n_envs) == ((16,), 2, large.n_envs)
    assert (1 - stated.gamma) / (1 - large.gamma) == pytest.approx(4, rel=0.01)


def test_a_held_action_earns_the_rewards_of_its_steps_up_to_the_episodes_end(cart):
    problem = Problem(cart, {"max_episode_steps": 10})
    with collector(problem, repeat=3) as held:
        held.collect({})
    rewards = fx2d_gym.rollout(cart, np.ones((10, 1)), 8, record="reward").trajectories["reward"]
    records = {name: rows.reshape(8, 5)[:, :4] for name, rows in held.records.items() if name != "costs"}
    np.testing.assert_allclose(records["reward"], np.add.reduceat(rewards, [0, 3, 6, 9], axis=1), rtol=1e-5)
    np.testing.assert_array_equal(records["taken"], [[3, 3, 3, 1]] * 8)
    np.testing.assert_array_equal(records["ended"], [[0, 0, 0, 1]] * 8)


def test_every_fourth_world_keeps_its_whole_episode(cart):
    with collector(Problem(cart, {}), episode_steps=2) as cut:
        cut.collect({})
    assert cut.records["ended"].reshape(8, 5).sum(axis=1).tolist() == [2, 2, 2, 0] * 2


@pytest.mark.parametrize("back", [False, True])
def test_a_branch_goes_on_from_its_source_and_then_has_episodes_of_its_own(cart, back):
    with collector(Problem(cart, {"max_episode_steps": 8})) as worlds:
        worlds.collect({})
        first, sources = worlds.records["reward"].reshape(8, 5).copy(), (np.array([1, 1, 1, 1]), restarts.NONE)
        worlds.branch(*sources[:: 1 if back else -1], np.random.default_rng(0))
        worlds.collect({})
    rewards = worlds.records["reward"].reshape(8, 5)
    np.testing.assert_array_equal(rewards[::2, :3], (first if back else rewards)[[1] * 4, :3])
    assert len(set(rewards[:, 3])) == 8


def test_restarts_are_from_the_best_the_luckiest_and_the_loneliest():
    flat, last = np.zeros((100, 4)), np.random.default_rng(0).normal(size=(100, 3))
    value, ended, last[[40, 41]] = flat.copy(), flat.copy(), 9.0
    value[7], value[8, 2], value[9], ended[9, -1], value[10, 2], ended[10, 1] = 5.0, 1.0, 6.0, 1, 3.0, 1
    assert restarts.promising(value, ended, 0.01).tolist() == [7]
    assert restarts.lucky(flat, value, ended, 1.0, 0.01).tolist() == [8]
    assert sorted(restarts.rare(flat, last, ended, 0.02)) == [40, 41]
    assert not len(restarts.rare(value, last, ended, 0.02))


def test_a_population_is_halved_until_the_best_is_left(cart):
    hyper, rng = PPO(n_envs=4, n_steps=4), np.random.default_rng(0)
    goals = iter([3.0, 2.0, 0.0, 1.0, 4.0])

    def new():
        return ProximalPolicyOptimization(Problem(cart, {"goal": next(goals)}), hyper, rng, 1)

    with closing(Population(new, 5)) as population:
        for progress in np.arange(100) / 100:
            population.improve(progress)
    assert population.alive.tolist() == [False, False, True, False, False]
    assert np.argsort(population.rounds)[-3:].tolist() == [1, 3, 2]


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_only_the_critic_sees_what_is_privileged(cart, algo):
    class Told(cart):
        def privileged(self, world):
            return {"goal": world.drawn.goal}

    # The goal decides most of the return, and the agent cannot see it.
    options = {"steps": 40_000, "max_episode_steps": 50, "threads": 1}
    blind, told = (fx2d_gym.train(kind, algo, **options) for kind in (cart, Told))
    assert told.curve[-1]["value_loss"] < 0.2 * blind.curve[-1]["value_loss"]
    assert told.controller.inputs == 1
    assert told.settings["task_checksum"] != blind.settings["task_checksum"]
    assert fx2d_gym.train(Told, algo, start=told, **options | {"steps": 5000}).finished


@pytest.mark.parametrize("algo", ["ppo", "sac", "ars"])
def test_a_callback_changes_the_ranges_of_training_and_not_of_validation(cart, algo):
    options = {"steps": {"ppo": 100_000, "sac": 30_000, "ars": 600_000}[algo], "max_episode_steps": 100, "threads": 1}
    seen = []

    def curriculum(run):
        seen.append(run.controller)
        run.set_ranges(goal=(-0.5, -0.5), push=(0, 0.01))

    run = fx2d_gym.train(cart, algo, goal=0.5, callback=curriculum, **options)
    assert run.ranges == {"goal": [-0.5, -0.5], "push": [0, 0.01]}
    # It learns to go backwards, which validation scores as worse than standing still.
    assert run.curve[-1]["return"] < 2 * run.curve[0]["return"] < 0


def test_a_curriculum_resumes_as_if_it_had_not_stopped(cart, tmp_path):
    def curriculum(stop):
        return lambda run: run.set_ranges(push=(0, round(run.progress, 1))) or stop < run.progress < 1

    options = {
        "hyper": {"population": 3, "lucky_restarts": 0.1},
        "steps": 100_000,
        "max_episode_steps": 50,
        "threads": 1,
    }
    whole = fx2d_gym.train(cart, callback=curriculum(1), **options)
    assert not fx2d_gym.train(cart, callback=curriculum(0.4), out=tmp_path / "run", **options).finished
    resumed = fx2d_gym.train(cart, callback=curriculum(1), out=tmp_path / "run", **options)
    assert [point["return"] for point in resumed.curve] == [point["return"] for point in whole.curve]


def test_ranges_that_cannot_change_are_refused(cart):
    with pytest.raises(ValueError, match="'gaol'"):
        fx2d_gym.train(cart, callback=lambda run: run.set_ranges(gaol=1))
    with pytest.raises(ValueError, match="not with cma"):
        fx2d_gym.tune("Pendulum", callback=lambda run: run.set_ranges(push=1))


def test_sacs_steps_have_the_names_of_stable_baselines(cart):
    problem = Problem(cart, {"max_episode_steps": 100})
    assert [Job(problem, "sac", hyper={"n_steps": n}).hyper.round for n in (3, 20)] == [8, 20]
    with pytest.raises(ValueError, match="does not fit"):
        Job(problem, "sac", hyper={"n_steps": 5, "train_freq": 4})
    with pytest.raises(ValueError, match="look_ahead"):
        Job(problem, "sac", hyper={"look_ahead": 5})


def test_a_reward_that_noise_never_finds_is_learned_by_default(tmp_path):
    (path := tmp_path / "bell.yaml").write_text(BELL)

    class Bell(fx2d_gym.Task):
        scene, substeps, max_episode_steps = path, 2, 1000

        def terminated(self, world):
            return abs(world.joint("pivot").position) > 3

        def reward(self, world):
            return {"rung": self.terminated(world)}

    assert fx2d_gym.train(Bell, threads=1, callback=lambda run: run.best == 1).best == 1


def test_a_run_that_is_still_improving_says_what_to_pass(tmp_path):
    run = fx2d_gym.train("Pendulum", steps=1, threads=1)
    for returns, rising in ([0, 1, 2, 3, 4], True), ([0, 3, 4, 4, 4], False), ([0, 0, 0, 0, 0], False):
        run.curve = [{"return": each} for each in returns]
        assert run.still_improving == rising
    output = CliRunner().invoke(app, ["train", "Pendulum", "--steps=1", "--out", str(tmp_path)]).output
    assert "pass --seconds 30" in output


def test_tuning_takes_the_condition_that_shares_the_name_of_its_gains():
    assert fx2d_gym.tune("JointControl", gains=(0.8, 1.2), control_mode="position", steps=1, requirements={}).finished
