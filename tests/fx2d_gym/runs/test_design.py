import numpy as np
import pytest
from puck import Puck
from toy_task import write_task
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_sim.spec.files import read_spec


class Matched(fx2d_gym.Task):
    """It pays for a push of 40 N and for 10 m/s², so the best puck weighs 4 kg and the best action is 0.4."""

    scene, control_mode, dt, substeps, max_episode_steps = Puck.scene, "effort", 0.05, 1, 4

    def reward(self, world):
        rail = world.joint("rail")
        return {"push": -((rail.effort / 40 - 1) ** 2), "pace": -((rail.speed / world.time / 10 - 1) ** 2)}

    def terminated(self, world):
        return world.steps == 4


@pytest.mark.parametrize(
    ("method", "arguments", "tolerance"),
    [
        (fx2d_gym.tune, {"steps": 16_000, "hyper": {"episodes": 1}}, 0.02),
        (fx2d_gym.train, {"steps": 60_000}, 0.15),
    ],
)
def test_the_design_and_its_controller_are_found_together(tmp_path, method, arguments, tolerance):
    run = method(Matched, free={"puck.mass": (1, 9)}, out=tmp_path, threads=1, **arguments)
    assert run.design == {"puck.mass": pytest.approx(4.0, rel=tolerance)}
    assert read_spec(tmp_path / "scene.yaml").entities["puck"].physics.mass == pytest.approx(run.design["puck.mass"])
    for options in {"scene": tmp_path / "scene.yaml"}, {"vary": run.design}:
        np.testing.assert_allclose(fx2d_gym.rollout(Matched, tmp_path, 2, **options).returns, run.best, atol=1e-5)
    assert method(Matched, free={"puck.mass": (1, 9)}, out=tmp_path, **arguments).curve == run.curve
    with pytest.raises(FileExistsError, match="different run"):
        method(Matched, free={"puck.mass": (1, 8)}, out=tmp_path, **arguments)


@pytest.mark.parametrize(
    ("free", "options", "message"),
    [
        ({"puck.mas": (1, 2)}, {}, "puck.mass"),
        ({"puck.mass": (2, 1)}, {}, "a lower bound and a higher one"),
        ({"puck.mass": 3}, {}, "two numbers"),
        ({"puck.mass": (0, 1)}, {}, "above 0"),
        ({"puck.mass": (1, 2)}, {"vary": {"puck.mass": 3}}, "both free and in vary"),
        ({"rail.max_effort": (50, 200)}, {}, "range of an action"),
        (["puck.mass"], {}, "names with their bounds"),
    ],
)
def test_bad_bounds_are_refused(free, options, message):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.tune(Matched, free=free, **options)


@pytest.mark.parametrize(("algo", "hyper"), [("sac", {}), ("ppo", {"population": 2})])
def test_every_learner_takes_the_range_of_designs(algo, hyper):
    run = fx2d_gym.train(Matched, algo, free={"puck.mass": (3, 9)}, steps=1, hyper=hyper, threads=1)
    assert 3 <= run.design["puck.mass"] <= 9


def test_the_command_designs_and_spares_the_tasks_own_scene(tmp_path):
    task = write_task(tmp_path / "puck")
    command, before = ["train", str(task), "--free", "puck.mass=1,3", "--steps", "1"], (task / "scene.yaml").read_text()
    assert "already holds scene.yaml" in CliRunner().invoke(app, [*command, "--out", str(task)]).output
    assert (task / "scene.yaml").read_text() == before
    assert (
        "puck.mass"
        in CliRunner().invoke(app, [*command, "--out", str(tmp_path / "out")], catch_exceptions=False).output
    )
