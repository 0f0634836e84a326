"""A new pickle names none of our modules but the one, and those of 0.1 and 0.2 open whole. They are never remade."""

import copy
import json
import pickle
import pickletools
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from toy_task import write_task

import fx2d_gym
import fx2d_sim
from fx2d_gym.api.pickles import HOMES, RELEASED
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.job import Job
from fx2d_sim import pickling

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "stored"
FILES = sorted(STORED.glob("pickles_v*/*.pkl"))
VERSIONS = pytest.mark.parametrize("version", [1, 2])


def stored(version, name):
    """As it opens, and after another trip through the present format."""
    old = pickle.loads((STORED / f"pickles_v{version}" / f"{name}.pkl").read_bytes())
    return old, pickle.loads(cloudpickle.dumps(old))


def facts(version):
    """What that release said of its own objects."""
    return json.loads((STORED / f"pickles_v{version}" / "facts.json").read_text())


def modules_in(data):
    """Strings that are the names of our modules, other than the public ones."""
    texts = {text for _, text, _ in pickletools.genops(data) if isinstance(text, str)}
    ours = {text for text in texts if text.startswith(("fx2d_gym.", "fx2d_sim.")) and text in sys.modules}
    return ours - {"fx2d_sim.pickling", "fx2d_gym.control"}


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_new_pickle_names_no_internal_module(file):
    value = pickle.loads(file.read_bytes())
    if file.stem == "notebook_task":  # Its author imported the base class by that name, and the rest from the package.
        assert all(getattr(fx2d_gym, name) for name in ("Task", "World", "closeness", "wrap", "Marker"))
        assert modules_in(cloudpickle.dumps(value)) == {"fx2d_gym.envs.pendulum.task"}
    else:
        assert modules_in(pickle.dumps(value)) == set()


def test_a_users_task_and_a_job_name_no_internal_module(tmp_path):
    folder = write_task(tmp_path / "puck")
    job = Job(Problem(folder, {"mass": (1, 2)}), "ppo", hyper={"layers": (8, 8)})
    made = fx2d_gym.scene_task(folder / "scene.yaml", lambda world: 1.0, motors=("rail",), control_mode="effort")
    for value in job, fx2d_gym.make(folder), fx2d_gym.make(made):
        assert modules_in(cloudpickle.dumps(value)) == set()
    again = pickle.loads(pickle.dumps(job))
    assert (again.hyper, again.settings, again.problem.options) == (job.hyper, job.settings, job.problem.options)
    env = pickle.loads(cloudpickle.dumps(fx2d_gym.make(made)))
    env.reset()
    assert env.step([0])[1] == 1.0


def test_every_kind_is_found():
    assert all(callable(pickling.find(kind)) for kind in HOMES)
    for module, names in RELEASED.items():
        assert all(callable(getattr(import_module(module), name.split("=")[0])) for name in names.split())
    declared = [
        kind
        for file in ROOT.glob("fx2d_*/**/*.py")
        for kind in re.findall(r'@picklable\("(.+?)"', file.read_text("utf-8"))
    ]
    public = {f"{package.__name__}.{name}" for package in (fx2d_gym, fx2d_sim) for name in package.__all__}
    assert set(declared) - public - set(HOMES) == set()


def test_an_environment_may_refer_to_itself_or_be_a_subclass():
    class Mine(fx2d_gym.Env):
        pass

    env = Mine("Pendulum")
    env.friends = [env]
    for again in copy.deepcopy(env), pickle.loads(cloudpickle.dumps(env)):
        assert again.friends[0] is again and isinstance(again, Mine)


def test_an_animation_keeps_its_pictures():
    animation = fx2d_gym.rollout("Pendulum", steps=3).animation(size=(32, 24))
    again = pickle.loads(data := pickle.dumps(animation))
    assert (again.steps, again.dt, modules_in(data)) == (3, animation.dt, set())
    assert all(np.array_equal(again.picture(step), animation.picture(step)) for step in range(3))


@pytest.mark.parametrize("name", ["env", "vector", "sb3"])
def test_an_environment_of_0_2_carries_on(name):
    for env in stored(2, name):
        action = np.full(1 if name == "env" else (2, 1), 0.3, np.float32)
        np.testing.assert_allclose([env.step(action)[0] for _ in range(3)][-1], facts(2)[name], atol=1e-4)


@VERSIONS
def test_values_and_results_open(version):
    made = [fx2d_gym.Gain(1, 0.1, 10), fx2d_gym.Marker((1, 2), 0.1), fx2d_gym.Camera(3, follow="cart")]
    assert stored(version, "values") == ([*made, fx2d_sim.ControlMode.VELOCITY],) * 2
    for result in stored(version, "rollout"):
        assert (result.returns.tolist(), result.replay) == (facts(version)["returns"], None)
        assert result.trajectories["observation"].shape[:2] == (2, 5)
    for model in stored(version, "linearization"):
        assert (model.names, model.a.shape) == (("hinge.position", "hinge.speed"), (2, 2))


def test_a_fit_opens():
    for fit in stored(2, "fit"):
        saved = fx2d_gym.load_fit(STORED / "fit_v1.json")
        assert (fit.parameters, fit.errors, fit.settings) == (saved.parameters, saved.errors, saved.settings)


@VERSIONS
def test_a_notebook_task_opens(version):
    for task in stored(version, "notebook_task"):
        result = fx2d_gym.rollout(task, steps=2)
        assert (list(result.terms), task.camera.width, task.helpers[0]) == (["up"], 3, fx2d_gym.Task)


@VERSIONS
@pytest.mark.parametrize("name", ["tuned", "trained"])
def test_a_run_opens_and_its_controller_acts(version, name):
    runs = stored(version, name)
    assert [(run.best, run.finished, len(run.curve) > 0) for run in runs] == [(facts(version)[name], True, True)] * 2
    first, second = (fx2d_gym.rollout("Pendulum", run.controller, 2, steps=20).returns for run in runs)
    assert np.array_equal(first, second)


@VERSIONS
def test_a_comparison_opens_with_its_scores(version):
    for comparison in stored(version, "comparison"):
        assert comparison.returns["pid"].tolist() == facts(version)["pid_returns"]
        assert comparison.summary()["verdict"] == facts(version).get("verdict", comparison.verdict)
        assert len(comparison.episodes()) >= 16


@VERSIONS
def test_a_comparison_gives_the_seeds_that_its_release_scored_on(version):
    first = {1: 3 * 2**29, 2: 5 * 2**29}[version]
    for comparison in stored(version, "comparison"):
        assert comparison.episodes()[0]["seed"] == comparison.summary()["first_episode_seeds"]["test"] == first


def test_every_name_that_a_manual_has_shown_works_after_a_bare_import():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    names = {name for page in pages for name in re.findall(r"\bfx2d_(?:gym|sim)(?:\.\w+)+", page.read_text("utf-8"))}
    names |= {*(STORED / "documented_names.txt").read_text().split()}
    # Those in subpackages go first, before other names have imported them.
    lines = sorted(names, key=lambda name: (-name.count("."), name))
    subprocess.run([sys.executable, "-c", "\n".join(["import fx2d_gym, fx2d_sim", *lines])], check=True)
