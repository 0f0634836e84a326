import numpy as np
import pytest
from toy_task import write_task
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app

# The reward is NaN at the tenth step of a chosen share of episodes.
FRAGILE = """
class Fragile(Puck):
    ranges, share = {"luck": (0.0, 1.0)}, 0.0

    def reward(self, world):
        return super().reward(world) | {"root": 0.0 * np.sqrt(world.drawn.luck - self.share * (world.steps == 10))}
"""
SEARCHES = {
    "cma": lambda task, **options: fx2d_gym.tune(task, steps=200_000, **options),
    "ars": lambda task, **options: fx2d_gym.train(task, "ars", steps=200_000, **options),
    "sac": lambda task, **options: fx2d_gym.train(task, "sac", steps=40_000, hyper={"batch_size": 16}, **options),
    "sb3-ppo": lambda task, **options: fx2d_gym.train(task, "sb3-ppo", steps=40_000, **options),
    "ppo": lambda task, **options: fx2d_gym.train(task, "ppo", steps=40_000, **options),
}


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    folder = write_task(tmp_path_factory.mktemp("tasks") / "fragile")
    (folder / "task.py").write_text((folder / "task.py").read_text() + FRAGILE)
    return folder


@pytest.mark.parametrize("method", SEARCHES)
def test_rare_divergence_is_counted_and_reported(fragile, method):
    with pytest.warns(RuntimeWarning, match=f"episodes diverged while {method} was learning"):
        run = SEARCHES[method](fragile, share=0.01)
    assert run.episodes > 1000
    assert 0.002 < run.diverged / run.episodes < 0.03


def test_common_divergence_stops_the_command_before_it_saves_anything(fragile, tmp_path):
    result = CliRunner().invoke(app, ["tune", str(fragile), "--set=share=0.5", f"--out={tmp_path}"])
    assert result.exit_code == 1
    assert "validation episodes diverged" in result.output
    assert not (tmp_path / "gains.json").exists()


@pytest.mark.parametrize("method", ["ars", "ppo"])
def test_divergence_that_only_exploring_meets_stops_a_run(fragile, method):
    class Touchy(fx2d_gym.find_task(fragile)):
        def reward(self, world):
            return np.sqrt(0.05 - abs(world.action[0]))

    with pytest.raises(ValueError, match="training episodes diverged"):
        SEARCHES[method](Touchy)


def test_a_comparison_mentions_divergence(fragile):
    result = fx2d_gym.compare(fragile, seeds=1, episodes=400, share=0.01, robustness=False, workers=1)
    cautions = " ".join(result.summary()["cautions"])
    assert "diverged while pid was learning" in cautions
    assert f"{np.sum(result.scores['ars']['steps'] == 10)} of ars's test episodes diverged" in cautions
