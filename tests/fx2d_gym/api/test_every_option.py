"""Every keyword of `make` changes what comes out, and none can be changed to no effect afterwards.

The keywords come from the code and from the manual, so a new one fails here until it has a case.
"""

import copy
import inspect
import pickle
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import yaml

import fx2d_gym
from fx2d_gym import Camera, Gain, Task
from fx2d_gym.api.batch import Batch
from fx2d_gym.api.rendering.render_modes import RENDER_OPTIONS
from fx2d_gym.episode.drive_conditions import DRIVE_CONDITIONS
from fx2d_gym.episode.episode import Episode
from fx2d_gym.episode.options import option_names

DOCS = Path(__file__).parents[3] / "docs"
MOTOR = {"type": "revolute", "parent": "world", "max_effort": 9, "max_speed": 4, "pid": [20, 1, 2]}
BOX = {"physics": {"dynamic_friction": 0.5}, "collision": {"geometry": {"rectangle": [0.5, 0.2]}}}
SCENE = {
    "entities": {
        "box": {"pose": [0, -0.9, 0], "init_velocity": [3, 0, 0], **BOX},
        "left": {"pose": [-1, 0, 0], **BOX},
        "right": {"pose": [1, 0, 0], **BOX},
        "ground": {"pose": [0, -1, 0], "physics": {"mass": 0}, "collision": {"geometry": "plane"}},
    },
    "joints": {
        "a": {"child": "left", "anchor": [-1.2, 0], **MOTOR},
        "b": {"child": "right", "anchor": [1.2, 0], **MOTOR},
    },
}


class Bench(Task):
    dt, substeps, max_episode_steps, control_mode = 0.1, 4, 24, "effort"
    ranges = {"payload": (0.0, 0.1)}
    reset_options = {"tilt": 0.0}
    gains = {"p": Gain(2.0, 1.0, 9.0)}
    goal, weights, table, points = 1.0, np.ones(2), {"bonus": 0.0}, [0.0]

    def reset(self, world):
        world.joint("a").position = world.options.tilt
        world.body("left").mass += world.drawn.payload

    def observe(self, world):
        return {"angles": world.joints("a", "b").position, "box": world.body("box").position}

    def reward(self, world):
        return self.goal + self.weights @ world.joints("a", "b").speed + self.table["bonus"] + self.points[0]

    def control(self, seen, gains, memory):
        return -gains.p * seen.angles[: len(self.modes)]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    (folder / "scene.yaml").write_text(yaml.safe_dump(SCENE))
    (folder / "moon.yaml").write_text(yaml.safe_dump(SCENE | {"scene": {"gravity": [0, -1.6]}}))
    kind = type("Bench", (Bench,), {})
    kind.folder = folder
    return kind


RESIDUAL, DRAWN = {"action_type": "residual"}, {"render_mode": "rgb_array", "render_size": (64, 48)}
CASES = {
    # keyword: (a value, the options under which it counts)
    "scene": ("moon.yaml", {}),
    "dt": (np.float32(0.05), {}),
    "substeps": (9, {}),
    "fine_substeps": (9, {"control_mode": "position"}),
    "max_episode_steps": (5, {}),
    "solved": (3.0, {}),
    "control_mode": ({"a": "velocity"}, {}),
    "control_modes": (("position",), {}),
    "motors": (("b", "a"), {}),
    "ranges": ({"payload": (1, 2)}, {}),
    "payload": (2.0, {}),
    "reset_options": ({"tilt": 0.5}, {}),
    "pushed": ("left", {"push": 1.0}),
    "camera": (Camera(width=9), DRAWN),
    "controller_mode": ("position", RESIDUAL),
    "controller_modes": (("position",), RESIDUAL | {"control_mode": "position"}),
    "goal": (2.0, {}),
    "weights": (np.zeros(2), {}),
    "table": ({"bonus": 1.0}, {}),
    "points": ([1.0], {}),
    "action_type": ("residual", {}),
    "residual_scale": (0.1, RESIDUAL),
    "controller_gains": ({"p": 5.0}, RESIDUAL),
    "history": (2, {}),
    "memory": (0.5, {}),
    "observation_type": ("dict", {}),
    "mass": (2.0, {}),
    "friction": (0.5, {}),
    "gains": (2.0, {"control_mode": "position"}),
    "motor_strength": (0.5, {}),
    "softness": (0.05, {}),
    "observation_noise": (0.1, {}),
    "observation_bias": (0.1, {}),
    "observation_resolution": (0.1, {}),
    "conditions": ({"action_delay": 0.5}, {}),
    "vary": ({"left.mass": (2.0, 3.0)}, {}),
    "action_delay": (1, {}),
    "observation_delay": (1, {}),
    "push": (1.0, {}),
    "autoreset_mode": ("SameStep", {"max_episode_steps": 5}),
    "render_mode": ("rgb_array", {"render_size": (64, 48)}),
    "render_size": ((32, 32), DRAWN),
    "render_overlay": (True, DRAWN),
    "pixels": ((16, 16), {}),
}
ELSEWHERE = {
    "threads": "changes no result, by design: test_vector_env.py",
    "device": "changes no result, by design: test_gpu.py",
    "num_envs": "every test of a batch",
    "import_options": "only a task whose scene is a model takes it",
    "requirements": "only tuning, training, comparisons and export read it: test_requirements.py",
    "levels": "test_research_hooks.py",
    "draggable": "test_view.py",
    "ends_in_success": "only reports read it: test_compare.py",
    "units": "only reports read it: test_compare.py",
}


def outcome(task, **options):
    try:
        envs = fx2d_gym.make_vec(task, 2, **options)
    except ValueError:
        return None
    results = [envs.spec.reward_threshold, envs.reset(seed=0)[0]]
    for step in range(24):
        results += envs.step(np.full(envs.action_space.shape, 0.5) * np.cos(step + np.arange(len(envs.action_names))))[
            :4
        ]
    return pickle.dumps([*results, envs.render_mode and envs.render()])


def documented():
    """The names in the first column of each table of keywords and attributes."""
    pages = "\n".join((DOCS / page).read_text() for page in ("details/environments.md", "details/tasks.md"))
    tables = re.findall(r"^\| (?:Keyword|Attribute) \|.*\n((?:\|.*\n)+)", pages, re.MULTILINE)
    return {
        name for table in tables for row in table.splitlines() for name in re.findall(r"`(\w+)`", row.split("|")[1])
    }


def test_every_keyword_has_a_case(bench):
    signatures = [inspect.signature(kind).parameters.values() for kind in (Episode, Batch, fx2d_gym.VectorEnv)]
    declared = {each.name for signature in signatures for each in signature if each.default is not each.empty}
    keywords = {*option_names(bench()), *RENDER_OPTIONS, *declared} - {"needs", "sparse"}
    assert keywords == {*CASES, *ELSEWHERE, *DRIVE_CONDITIONS}  # those are in test_drives.py
    assert len(documented()) > 25
    assert documented() <= keywords


@pytest.mark.parametrize("name", CASES)
def test_a_keyword_changes_the_outcome(bench, name):
    value, context = CASES[name]
    before, after = outcome(bench, **context), outcome(bench, **context | {name: value})
    assert before == outcome(bench, **context)
    assert before != after
    assert (before is None, after is None) == (name == "controller_modes", name == "control_modes")


@pytest.mark.parametrize(
    "options",
    [
        {"gains": 2.0},
        {"residual_scale": 0.1},
        {"residual_scale": 0.1, "action_type": "gains"},
        {"pushed": "lfet"},
        {"pushed": "ground"},
        {"folder": "."},
        {"history": 0},
        {"memory": 1.0, "pixels": (16, 16)},
        {"observation_type": "tuple"},
        {"levels": 3},
        {"history": 2, "pixels": (16, 16)},
        *({"residual_scale": value, **RESIDUAL} for value in (np.nan, np.inf, "0.5")),
    ],
)
def test_a_keyword_that_could_do_nothing_is_refused(bench, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fx2d_gym.make(bench, **options)


@pytest.mark.parametrize("action_type", ["residual", "gains"])
@pytest.mark.parametrize("value", [np.nan, np.inf, None])
def test_a_gain_must_be_finite(bench, action_type, value):
    with pytest.raises(ValueError, match="'p' must be finite"):
        fx2d_gym.make(bench, action_type=action_type, controller_gains={"p": value})
    with pytest.raises(ValueError, match="'p' must be finite"):
        fx2d_gym.make(type("Broken", (bench,), {"gains": {"p": Gain(value, 1, 2)}}), action_type=action_type)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize("error", [TypeError, ValueError])
def test_an_unknown_keyword_is_refused_as_python_words_it(make, error):
    with pytest.raises(error, match="unexpected keyword argument 'subteps'; did you mean 'substeps'"):
        make("Fx2D/Pendulum-v0", subteps=2)


@pytest.mark.parametrize("make", [fx2d_gym.Env, fx2d_gym.VectorEnv, fx2d_gym.sb3.VecEnv])
def test_no_keyword_can_be_assigned_afterwards(bench, make):
    env = copy.deepcopy(make(bench))
    names = {*CASES, *ELSEWHERE} - ({"autoreset_mode", "num_envs"} if make is not fx2d_gym.VectorEnv else set())
    for name in names:
        for owner in env, env.task:
            with pytest.raises(AttributeError):
                setattr(owner, name, 7)
    env.notes = "an attribute of the user's own"


def test_set_attr_reaches_the_refusal_through_gymnasiums_wrappers(bench):
    envs = fx2d_gym.make_vec(bench, 2, vectorization_mode="sync")
    for name in "goal", "mass", "payload":
        with pytest.raises(AttributeError, match="keyword of `make`"):
            envs.set_attr(name, 5.0)
    envs.set_attr("notes", "mine")
    assert envs.get_attr("notes") == ("mine", "mine")


@pytest.mark.parametrize("make", [fx2d_gym.Env, fx2d_gym.Rollout])
def test_a_tasks_arrays_and_containers_are_read_only_too(bench, make):
    task = make(bench).task
    for container, key in (task.weights, 0), (task.table, "bonus"), (task.points, 0), (task.ranges, "payload"):
        with pytest.raises((AttributeError, ValueError), match=r"read-only|is fixed"):
            container[key] = 5.0
    assert (pickle.loads(pickle.dumps(task.table)), copy.copy(task.points)) == ({"bonus": 0.0}, [0.0])
    assert bench.weights.flags.writeable
