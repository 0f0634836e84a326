import ast
import os
import shutil
import subprocess
import sys
from dataclasses import field, make_dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from toy_task import write_task

import fx2d_gym
from fx2d_gym.rollouts import checksums, code_checksums, probe, problem
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs import job
from fx2d_sim.model.model import Model

# None of these shows in an episode that stays within a few metres, or that lasts 40 steps.
RARE = """
    ranges = {"prize": (1.0, 2.0)}

    def terminated(self, world):
        return (world.joint("rail").position > 70.0) | (world.steps > 900)

    def reward(self, world):
        return {"bonus": 10.0 * world.drawn.prize * (world.joint("rail").position > 80.0)}

    def control(self, seen, gains, memory):
        return np.where(seen.rail_position > 60.0, 3.0, -gains.p * seen.rail_position)
"""


@pytest.fixture
def puck(tmp_path):
    folder = write_task(tmp_path / "puck")
    (folder / "task.py").write_text((folder / "task.py").read_text() + RARE)
    return folder


def identity(task):
    plain = Problem(task, {})
    return plain.settings()["task_checksum"], plain.checksum(fx2d_gym.Baseline(task))


@pytest.mark.parametrize(
    ("file", "old", "new", "changes"),
    [
        ("task.py", "10.0 *", "500.0 *", (True, False)),
        ("task.py", "70.0", "71.0", (True, False)),
        ("task.py", "900", "901", (True, False)),
        ("task.py", "(1.0, 2.0)", "(1.0, 3.0)", (True, False)),
        ("task.py", '"bonus"', '"prize"', (True, False)),
        ("task.py", "steps = 40", "steps = 41", (True, False)),
        ("scene.yaml", "position_max: 9", "position_max: 9.5", (True, False)),
        ("task.py", "3.0, -gains", "4.0, -gains", (False, True)),
        ("task.py", "Gain(2.0", "Gain(3.0", (False, True)),
        ("task.py", "    def ", "    # A comment.\n    def ", (False, False)),
        ("task.py", "10.0 *", "(2 * 5) *", (False, False)),
        ("scene.yaml", "joints:", "joints:  # A comment.", (False, False)),
    ],
)
def test_an_edit_changes_the_checksum_of_what_it_touches(puck, file, old, new, changes):
    before, text = identity(puck), (puck / file).read_text()
    assert old in text
    (puck / file).write_text(text.replace(old, new))
    assert tuple(was != now for was, now in zip(before, identity(puck), strict=True)) == changes


def test_a_users_policy_is_known_by_its_program_and_parameters(puck):
    def checksum(far, weight):
        policy = fx2d_gym.Policy(lambda seen, p, _: np.where(seen.rail_position > far, p.weight, 0), {"weight": weight})
        return Problem(puck, {}).checksum(policy)

    assert len({checksum(50, 1), checksum(50, 1), checksum(51, 1), checksum(50, 0.5)}) == 3


def test_another_process_finds_the_same_checksums():
    code = """
import fx2d_gym
from fx2d_gym.rollouts.problem import Problem
problems = {name: Problem(name, {"mass": (1, 2), "action_delay": 1}) for name in ("Arm", "Truck", "Spider", "Drag")}
found = str([(it.settings(), it.checksum(fx2d_gym.Baseline(name, **it.options))) for name, it in problems.items()])
"""
    exec(code, here := {})
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    there = subprocess.check_output([sys.executable, "-c", f"{code}print(found)"], env=environment, text=True)
    assert there.strip() == here["found"]


WIDE = SimpleNamespace(broad_phase=False, loose_pairs=0)


def test_the_probe_gives_the_same_bits_in_any_kernel(monkeypatch):
    wide = probe.probe(WIDE)
    monkeypatch.setattr("fx2d_sim.runtime.processor.WIDTH", 1)
    assert np.isfinite(wide).all() and wide.tobytes() == probe.probe(WIDE).tobytes()


def test_the_probe_notices_every_physical_number_in_its_scene(tmp_path, monkeypatch):
    scene, plain = yaml.safe_load(probe.SCENE.read_text()), probe.probe(WIDE)
    monkeypatch.setattr(probe, "SCENE", tmp_path / "scene.yaml")
    blocks = {("scene", "fluid"): scene["scene"]["fluid"]} | {
        ("joints", name): it for name, it in scene["joints"].items()
    }
    blocks |= {
        ("entities", name, "physics"): it["physics"] for name, it in scene["entities"].items() if "physics" in it
    }
    unnoticed = []
    for path, block in blocks.items():
        for key, value in block.items():
            if type(value) in (int, float) and value:
                block[key] = value * 0.7
                probe.SCENE.write_text(yaml.dump(scene, sort_keys=False))
                block[key] = value
                unnoticed += [(path[1], key)] * np.array_equal(plain, probe.probe(WIDE))
    assert unnoticed == []


def test_a_new_field_at_its_default_or_a_new_layout_leaves_a_task_as_it_was(puck):
    old, new = make_dataclass("Body", ["mass"]), make_dataclass("Part", ["mass", ("scale", float, field(default=1.0))])
    assert checksums._stated(old(2.0)) == checksums._stated(new(2.0)) != checksums._stated(new(2.0, 3.0))
    before, lay_out = identity(puck), Model._lay_out

    def shifted(model, *arguments):
        model._lengths["weights"] += 3
        lay_out(model, *arguments)

    slots = Problem(puck, {}).episode().task_model.model.slots
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Model, "_lay_out", shifted)
        patch.setattr(Model, "rows", lambda *a, rows=Model.rows: rows(*a)[: 0 if a[2] == "weights" else None])
        assert Problem(puck, {}).episode().task_model.model.slots > slots
        assert identity(puck) == before


LEARNER = """
import numpy as np
CLIP = 0.2

class Learner:
    def update(self, ratio, gain):
        self.loss = np.minimum(ratio * gain, CLIP)
        if self.loss > 9:
            raise ValueError("Too large")

def scaled(ratio, by):
    return ratio / by
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("gain", "advantage", False),
        ("(ratio, by):\n    return ratio", "(share, by):\n    return share", False),
        ("CLIP", "RANGE", False),
        ("loss", "objective", False),
        ("scaled", "divided", False),
        ("gain):", 'gain: float) -> None:\n        "A docstring."  # and a comment', False),
        ("CLIP =", "CLIP: float =", False),
        ("Too large", "The loss is too large", False),
        ("0.2", "0.3", True),
        ("minimum", "maximum", True),
        ("ratio * gain", "ratio * ratio", True),
        ("ratio / by", "by / ratio", True),
        ("> 9", ">= 9", True),
    ],
)
def test_a_method_is_known_by_what_its_code_does(old, new, changes):
    assert old in LEARNER
    before, after = (code_checksums.syntax_checksum([ast.parse(it)]) for it in (LEARNER, LEARNER.replace(old, new)))
    assert (before != after) == changes


@pytest.mark.parametrize(
    ("file", "changed"),
    [("learners/ppo.py", {"ppo"}), ("learners/mlp.py", {"ppo", "sac"}), ("rollouts/collector.py", {"ppo", "sac"})],
)
def test_a_fix_reaches_the_methods_that_use_it(file, changed, tmp_path, monkeypatch):
    def checksums():
        return {method: job.method_checksum(method) for method in ("ppo", "sac", "ars", "cma")}

    before = checksums()
    for folder in "learners", "rollouts", "runs", "control":
        shutil.copytree(code_checksums.PACKAGE / folder, tmp_path / folder)
    (tmp_path / file).write_text((tmp_path / file).read_text("utf-8") + "FIXED = 1\n", "utf-8")
    monkeypatch.setattr(code_checksums, "PACKAGE", tmp_path)
    monkeypatch.setattr(job, "code_checksum", code_checksums.code_checksum.__wrapped__)
    assert {method for method, now in checksums().items() if now != before[method]} == changed


def test_a_run_of_another_learner_is_not_returned(puck, tmp_path, monkeypatch):
    fx2d_gym.tune(puck, steps=1, out=tmp_path / "run")
    monkeypatch.setattr(job, "method_checksum", lambda method: "mended")
    with pytest.raises(FileExistsError, match="the method's own code"):
        fx2d_gym.tune(puck, steps=1, out=tmp_path / "run")


def test_a_run_of_another_engine_is_stale(puck, tmp_path, monkeypatch):
    fx2d_gym.tune(puck, steps=1, out=tmp_path / "run")
    monkeypatch.setattr(problem, "engine_checksum", lambda *_: "other")
    with pytest.raises(FileExistsError, match="another version"):
        fx2d_gym.tune(puck, steps=1, out=tmp_path / "run")
