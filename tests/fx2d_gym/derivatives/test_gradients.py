import numpy as np
import pytest
from optimal import CAP, MASS, Pushed

import fx2d_gym
from fx2d_gym import Policy, Task

STEPS, DT = Pushed.max_episode_steps, Pushed.dt
LEVERS = Pushed.levers()


def test_by_the_actions_the_mass_and_a_damper_that_is_not_there():
    actions = np.clip(1.5 * np.cos(np.arange(STEPS) / 15), -1, 1)[:, None]  # The first are at their bound.
    found = fx2d_gym.gradient(Pushed, actions, ["actions", "puck.mass", "rail.damping"])
    way = LEVERS @ actions[:, 0]
    assert found.value == pytest.approx(way, rel=1e-4)
    np.testing.assert_allclose(found["actions"][:, 0], LEVERS, rtol=0.01)
    assert found["puck.mass"] == pytest.approx(-way / MASS, rel=0.01)
    # A weak damper takes c x / m from the speed.
    assert found["rail.damping"] == pytest.approx(-CAP / MASS**2 * DT**3 * _cubes() @ actions[:, 0], rel=0.01)
    assert not any(found.smoothed.values())


def _cubes():
    left = STEPS - np.arange(STEPS)
    return (left**3 - (left - 1) ** 3) / 6


def test_by_a_policys_parameters_few_or_many():
    def function(seen, parameters, memory):
        memory["step"] += 1
        return parameters.level + parameters.table[memory["step"] - 1]

    found = fx2d_gym.gradient(Pushed, Policy(function, {"level": 0.2, "table": np.full(STEPS, 0.3)}))
    assert found["level"] == pytest.approx(LEVERS.sum(), rel=0.01)
    np.testing.assert_allclose(found["table"], LEVERS, atol=0.01 * LEVERS.max())


class Swinging(Task):
    """The return is the last angle of a small swing, θ cos(ω t), where ω² = 3 g / 2 l."""

    scene = fx2d_gym.find_task("Pendulum")().scene_path()
    dt, substeps, max_episode_steps, control_mode = 0.02, 10, 60, "effort"

    def reset(self, world):
        world.joint("hinge").position = np.pi - 0.05

    def reward(self, world):
        return {"angle": (world.steps == 60) * world.body("rod").sin}


def test_by_gravity_and_by_the_torques_on_a_pendulum():
    found, rate = fx2d_gym.gradient(Swinging, np.zeros((60, 1)), ["scene.gravity", "actions"]), 15**0.5
    assert found["scene.gravity"][1] == pytest.approx(0.05 * np.sin(1.2 * rate) * 1.2 * rate / 20, rel=0.01)
    answer = -2 * 3 / rate * np.sin(rate * (1.2 - 0.02 * (np.arange(60) + 0.5))) * 0.02
    np.testing.assert_allclose(found["actions"][:, 0], answer, atol=0.01 * abs(answer).max())


def test_a_rough_return_gets_the_smoothed_slope_within_its_error():
    class Rippled(Pushed):
        def reward(self, world):
            return super().reward(world) | {"ripple": 0.1 * np.sin(1e5 * world.joint("rail").position)}

    actions = np.full((STEPS, 1), 0.3)
    found = fx2d_gym.gradient(Rippled, actions, ["actions", "puck.mass"], samples=2048)
    assert all(found.smoothed.values())
    misses = (found["actions"][:, 0] - LEVERS) / found.error["actions"][:, 0]
    assert 0.6 < np.sqrt(np.mean(misses**2)) < 1.4
    assert found["puck.mass"] == pytest.approx(-0.3 * LEVERS.sum() / MASS, abs=4 * found.error["puck.mass"])
    assert found.error["puck.mass"] < 0.1 * abs(found["puck.mass"])


def test_a_hop_is_not_smooth():
    actions = fx2d_gym.rollout("Hopper", "agent", 2, record="action").trajectories["action"][0]
    found = fx2d_gym.gradient("Hopper", actions, samples=64)
    assert found.smoothed == {"actions": True}
    assert "lost in the noise" in repr(found)


@pytest.mark.parametrize(
    ("policy", "of", "message"),
    [
        ("pid", "actions", "chooses its own actions"),
        ("pid", "rod.mas", "rod.mass"),
        (np.zeros((5, 2)), None, r"shaped \[steps, 1\]"),
        (np.full((5, 1), np.nan), None, "from -1 to 1"),
        (np.negative, None, "needs a Policy"),
    ],
)
def test_bad_arguments_are_refused(policy, of, message):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.gradient("Pendulum", policy, of)
