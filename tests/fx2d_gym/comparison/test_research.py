"""Success, costs, discrete actions and goals, in a comparison and in the player."""

import csv

import numpy as np
import pytest
from errand import Errand
from stable_baselines3 import DQN, SAC, HerReplayBuffer
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.comparison import wording
from fx2d_gym.learners.seeds import TEST
from fx2d_gym.viewing.live import open_live

SMALL = {"steps": 20_000, "seeds": 1, "episodes": 4, "workers": 1}


def returned(env, model, seed):
    """By SB3's own loop."""
    (seen, _), total, ended = env.reset(seed=seed), 0.0, False
    while not ended:
        seen, reward, *ends, _ = env.step(model.predict(seen, deterministic=True)[0])
        total, ended = total + reward, any(ends)
    return total


def played(task, model, steps, **options):
    live = open_live(task, model, seed=TEST, **options)
    for _ in range(steps):
        live.step()
    return live._observation


def test_success_costs_and_a_her_model_are_in_the_table_the_cards_and_the_csv(tmp_path):
    env = fx2d_gym.make(Errand, observation_type="goal")
    model = SAC("MultiInputPolicy", env, replay_buffer_class=HerReplayBuffer, buffer_size=500, seed=0).learn(105)
    required = {"cost.speeding": 2, "success": 0.5}
    result = fx2d_gym.compare(Errand, "ars", entries={"her": model}, requirements=required, out=tmp_path, **SMALL)
    own = fx2d_gym.rollout(Errand, model, 4, seed=TEST, observation_type="goal", record="next_observation")
    assert own.returns[0] == returned(env, model, TEST)
    np.testing.assert_array_equal(played(Errand, model, 9), own.trajectories["next_observation"][0, 8])

    rows = [
        row
        for row in csv.DictReader((tmp_path / "episodes.csv").read_text().splitlines())
        if row["controller"] == "her"
    ]
    assert [float(row["cost.fuel"]) for row in rows] == pytest.approx(own.costs["fuel"], rel=1e-4)
    assert [float(row["success"]) for row in rows] == own.success.tolist()
    table = {row.label: dict(zip(result.contenders, row.cells, strict=True)) for row in wording.table(result)}
    assert (table["Success rate"]["untuned"], table["Cost per episode: fuel"]["zero"]) == ("100%", "0")
    assert table["Cost per episode"]["her"] == wording.number(sum(own.costs.values()).mean())
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in (
        "success 100%",
        "requirements met: 0 of 1",
        "her misses a requirement: success is",
        "speeding at most 2",
    ):
        assert words in page


def test_a_dqn_model_is_compared_and_played_at_its_own_levels(tmp_path):
    env = fx2d_gym.make("Pendulum", action_type="discrete", levels=5, max_episode_steps=30)
    model = DQN("MlpPolicy", env, buffer_size=500, seed=0).learn(120)
    model.save(tmp_path / "dqn.zip")
    flags = (
        f"--algo ars --steps 20000 --seeds 1 --episodes 4 --workers 1 --set max_episode_steps=30 --out {tmp_path}/out"
    )
    output = CliRunner().invoke(
        app, f"compare Pendulum --add dqn={tmp_path}/dqn.zip,none {flags}", catch_exceptions=False
    )
    assert output.exit_code == 0, output.output
    rows = csv.DictReader((tmp_path / "out/episodes.csv").read_text().splitlines())
    row = next(row for row in rows if row["controller"] == "dqn")
    assert float(row["return"]) == pytest.approx(returned(env, model, TEST), rel=1e-5)
    assert "each at one of 5 levels" in (tmp_path / "out/report.html").read_text("utf-8")
    seen = fx2d_gym.rollout("Pendulum", model, seed=TEST, steps=9, record="next_observation").trajectories
    np.testing.assert_array_equal(played("Pendulum", model, 9), seen["next_observation"][0, 8])


def test_the_agent_may_be_discrete_beside_a_continuous_pid():
    result = fx2d_gym.compare(Errand, "ars", action_type="discrete", levels=5, residual=True, robustness=False, **SMALL)
    assert [name for name, each in result.contenders.items() if each.problem.interface.levels] == ["ars"]
    assert "do not act alike" in result.html()


def test_a_winner_that_succeeds_less_often_is_pointed_out():
    class Lazy(Errand):
        def reward(self, world):
            return super().reward(world)["near"] - 2 * self.success(world)

        def control(self, seen, gains, memory):
            return 8 * (seen.desired_goal - seen.position) - 4 * seen.velocity + 0 * gains.p

    result = fx2d_gym.compare(Lazy, "ars", steps=20_000, seeds=7, episodes=32, workers=1, robustness=False)
    assert result.contests[0].winner == "ars"
    assert any(note.startswith("ars wins by its return, but succeeds in") for note in wording.cautions(result))
