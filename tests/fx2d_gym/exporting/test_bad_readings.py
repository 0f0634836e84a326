"""No NaN stays in a controller's memory, and everything that runs a controller agrees on that."""

import numpy as np
import pytest
from boards import BOARDS
from exported import export_both, needs_gcc, run_c, run_onnx
from puck import Puck

import fx2d_gym
from fx2d_gym.control import low_pass, pid

NAN = np.nan


def task(law):
    return type("Law", (Puck,), {"control": lambda self, seen, gains, memory: law(seen, memory)})


def integral(seen, memory):
    return pid(memory, "loop", 1.0, np.sqrt(seen.x), 0.0, 1.0, limit=90.0)


def filtered(seen, memory):
    return low_pass(memory, "filter", 1.0, np.sqrt(seen.x), 1.0)


def late(seen, memory):
    """The infinity would reach a command only at the next step."""
    total = memory["total"]
    memory["total"] += 1 / seen.x
    return total


def read_back(seen, memory):
    memory["total"] += np.sqrt(seen.x)
    return memory["total"]


def hidden(seen, memory):
    return np.where(seen.x >= 0, integral(seen, memory), -1.0)


def marked(seen, memory):
    """NaN on purpose: the last positive reading, unless a negative one came after it."""
    last = memory.get("last", NAN)
    memory["last"] = np.where(seen.x > 0, seen.x, np.where(seen.x < 0, NAN, last))
    return np.where(np.isnan(last), -1.0, last)


def counter(seen, memory):
    memory["steps"] += 1
    return memory["steps"] + seen.x


CASES = [
    (integral, [4, -1, 9, 1], [2, NAN, 5, 6]),
    (integral, [-1, 4, 9], [NAN, 2, 5]),
    (filtered, [-1, -1, 16, -1, 4], [NAN, NAN, 4, NAN, 3]),
    (late, [0.5, 0, 0.25, 1], [0, 2, 2, 6]),
    (read_back, [4, -1, 9], [2, NAN, 5]),
    (hidden, [4, -1, 9], [2, -1, 5]),
    (marked, [0, 3, 0, -1, 0], [-1, -1, 3, 3, -1]),
    (counter, [NAN, 0, np.inf, 2e6, 0], [NAN, 1, NAN, NAN, 2]),
]


def observations(readings):
    return np.array([[x, NAN, NAN] for x in readings])  # the other two are not read


@needs_gcc
@pytest.mark.parametrize(("law", "readings", "expected"), CASES)
def test_c_onnx_and_predict_forget_it_alike(tmp_path, law, readings, expected):
    export_both(tmp_path, task(law), baseline := fx2d_gym.Baseline(task(law)))
    seen = observations(readings)
    predicted = [100 * baseline.predict(each)[0] for each in seen]
    for commands in run_c(tmp_path, seen[None]), run_onnx(tmp_path, seen[None]), predicted:
        np.testing.assert_allclose(np.ravel(commands), expected, rtol=1e-6)


@pytest.mark.parametrize("board", BOARDS)
def test_a_board_forgets_it_too(tmp_path, board):
    fx2d_gym.export(task(integral), "untuned", tmp_path / "controller.h")
    commands = board(tmp_path, observations([4, -1, NAN, np.inf, 9])).commands
    np.testing.assert_allclose(commands.ravel(), [2, NAN, NAN, NAN, 5], rtol=1e-6)


def test_an_episode_that_starts_with_a_bad_reading_still_starts_afresh():
    baseline, starts = fx2d_gym.Baseline(task(counter)), [True, False, True, False]
    steps = zip(observations([0, 0, NAN, 0]), starts, strict=True)
    commands = [100 * baseline.predict(seen, episode_start=start)[0].item() for seen, start in steps]
    np.testing.assert_allclose(commands, [1, 2, NAN, 1], rtol=1e-6)


@pytest.mark.parametrize(("policy", "options"), [("untuned", {}), (None, {"action_type": "residual"})])
def test_a_simulated_episode_forgets_it_too(policy, options):
    class Glitch(task(hidden)):
        def observe(self, world):
            return {"x": np.where(world.steps == 1, -1.0, 4.0)}

    record = {"applied": lambda world: world.action}
    result = fx2d_gym.rollout(Glitch, policy, steps=4, record=record, **options)
    np.testing.assert_allclose(100 * result.trajectories["applied"].ravel(), [2, -1, 4, 6], rtol=1e-6)
