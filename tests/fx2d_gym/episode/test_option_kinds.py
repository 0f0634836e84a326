import numpy as np
from puck import Puck

from fx2d_gym.episode.options import Kind, for_worlds, kind_of


class Mine(Puck):
    ranges = {"payload": (0, 1)}
    backlash = 0.1
    weights = np.ones(2)


def test_each_option_has_its_kind():
    expected = {
        Kind.ACTION: "control_mode history",
        Kind.SETTING: "dt motors backlash weights",
        Kind.CONDITION: "mass gains payload armature",
        Kind.SIMULATION: "scene max_episode_steps",
        Kind.HOST: "threads",
    }
    for kind, names in expected.items():
        assert {kind_of(Mine, name) for name in names.split()} == {kind}


def test_only_conditions_are_taken_apart_by_world():
    two = np.array([1.0, 2.0])
    options = {"weights": two, "mass": two, "payload": (0, two), "observation_noise": {"x": two}}
    picked = {"weights": two, "mass": [2], "payload": (0, [2]), "observation_noise": {"x": [2]}}
    np.testing.assert_equal(for_worlds(Mine, options, 2, lambda values: values[1:]), picked)
