import pytest
from puck import Puck

import fx2d_gym


@pytest.mark.parametrize(
    ("name", "hook"),
    [
        ("terminate", "terminated"),
        ("is_terminated", "terminated"),
        ("done", "terminated"),
        ("observations", "observe"),
        ("Reset", "reset"),
        ("rewards", "reward"),
        ("afterStep", "after_step"),
        ("marker", "markers"),
    ],
)
def test_a_misspelt_hook_is_refused(name, hook):
    with pytest.raises(ValueError, match=f"Mine.{name} is not a hook.*Did you mean '{hook}'"):
        fx2d_gym.make(type("Mine", (Puck,), {name: lambda self, world: None}))


def through_a_function(task, world):
    return task.observation(world)


class Helpers(Puck):
    done = 0.5

    def rewards(self, world):
        """Beside the hook itself."""

    def reward(self, world):
        return {"x": sum(self.terminate(world) for _ in range(2)) + through_a_function(self, world)}

    def terminate(self, world):
        return 1.0

    def observation(self, world):
        return 1.0

    def marker(self, world, colour):
        """It could not stand in for the hook."""

    def _reset(self, world):
        """Private."""

    def reset_arm(self, world):
        """Unused, and unlike any hook."""

    def tracking_error(self, world):
        """Likewise."""


def test_helpers_are_left_alone():
    assert fx2d_gym.rollout(Helpers, steps=1).returns == 3
