import pytest
from errand import Errand, arriving
from puck import Puck

import fx2d_gym
from fx2d_gym import Gain
from fx2d_gym.control.screening import pressure_after
from fx2d_gym.learners.seeds import VALIDATION

BOUND = {"cost.speeding": 2}


def speeding(controller):
    return fx2d_gym.rollout(Errand, controller, 256, seed=777).costs["speeding"].mean()


@pytest.mark.parametrize(("algo", "steps"), [("ppo", 400_000), ("sac", 60_000), ("cma", 300_000)])
def test_a_bound_on_a_cost_is_kept_where_the_return_alone_breaks_it(algo, steps):
    def made(requirements):
        arguments = {"steps": steps, "requirements": requirements}
        return fx2d_gym.tune(Errand, **arguments) if algo == "cma" else fx2d_gym.train(Errand, algo, **arguments)

    run, idle = made(BOUND), fx2d_gym.rollout(Errand, None, 256, seed=777).returns.mean()
    assert run.met == {"cost.speeding": True} and run.best > idle / 2
    assert speeding(run.controller) < 3 < speeding(made({}).controller)


class Jamming(Puck):
    """One episode in fifty costs fifty times the push, so the mean cost is the push."""

    max_episode_steps = 1
    requirements = {"cost": 0.5}
    gains = {"push": Gain(0.1, 0.1, 1.0)}

    def reset(self, world):
        world.vars.luck = world.uniform(0, 1)

    def reward(self, world):
        return {"push": world.action[0]}

    def costs(self, world):
        return {"jam": 50 * world.action[0] * (world.vars.luck < 0.02)}

    def control(self, seen, gains, memory):
        return gains.push


def test_a_cost_of_rare_episodes_is_found_where_the_usual_ones_hold_none():
    run = fx2d_gym.tune(Jamming, steps=4000, hyper={"population": 8, "episodes": 2})
    usual = fx2d_gym.rollout(Jamming, run.controller, 32, seed=VALIDATION)
    assert not usual.costs["jam"].any()
    (finding,), standard_error = run.findings, (0.98 / 0.02 / 1024) ** 0.5
    assert finding.met and finding.value == pytest.approx(usual.returns.mean(), rel=3 * standard_error)


def test_a_price_rises_only_while_its_cost_stays_high():
    def price(*costs):
        curve = [{"return": 10.0 * (i > 0), "measured_cost": cost} for i, cost in enumerate((0, *costs))]
        return pressure_after({"cost": 1}, curve).prices["cost"]

    assert price(0.5, 0.6) == 0
    assert price(100) == price(100, 20) == pytest.approx(0.3 * 10 / 100)
    assert price(100, 90) == 2 * price(100) and price(100, 0) == pytest.approx(0.8 * price(100))


def test_sb3_learns_from_the_priced_reward():
    from fx2d_gym.learners.stable_baselines import CountingVecEnv

    rewards = []
    for prices in {}, {"cost.fuel": 0.5, "cost": 0.25}:
        envs = CountingVecEnv(Errand, 2)
        envs.prices = prices
        envs.seed(0), envs.reset()
        rewards.append(envs.step([[1, 1], [0, 1]])[1])
    assert (rewards[0] - rewards[1]).tolist() == pytest.approx([1.5, 0.75])


@pytest.mark.parametrize(
    ("task", "name", "message"),
    [
        ("Pendulum", "cost", "hook `costs`"),
        ("Pendulum", "success", "hook `success`"),
        (Errand, "cost.speed", "speeding"),
    ],
)
def test_a_bound_on_what_the_task_lacks_is_refused(task, name, message):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.train(task, requirements={name: 1})


def test_where_success_ends_an_episode_it_chooses_the_checkpoint(tmp_path):
    run = fx2d_gym.train(arriving(tmp_path), steps=150_000)
    assert run.kept["success"] == max(point["success"] for point in run.curve) > 0.9
    assert run.best < run.curve[0]["return"] and not run.controller.interface.settings
