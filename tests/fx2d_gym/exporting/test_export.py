"""Exported controllers give the simulator's own commands. benchmarks/export.py checks every stored one."""

import json
import re
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import onnx
import pytest
from boards import BOARDS
from exported import WARNINGS, build_for_cortex_m4, errors, export_both, needs_gcc, run_c, run_onnx
from puck import Puck
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym import Network, Policy, extras
from fx2d_gym.cli import app
from fx2d_gym.exporting.operations import FORMULAS
from fx2d_gym.policies.predictor import Predictor
from fx2d_sim.kernels.vm.operations import Op

TOLERANCE = 1e-4
needs_arm_gcc = pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs arm-none-eabi-gcc")


def network(task, **options):
    env, rng = fx2d_gym.make(task, **options).unwrapped, np.random.default_rng(0)
    sizes = len(env.observation_names), 12, len(env.action_names)
    layers = [(rng.normal(size=(n, m)) / m**0.5, rng.normal(size=n) / 4) for m, n in pairwise(sizes)]
    return Network(layers, squash="tanh", mean=rng.normal(size=sizes[0]), std=rng.uniform(1, 3, sizes[0]), clip=2)


@needs_gcc
@pytest.mark.parametrize(("task", "side"), [("Hopper", "agent"), ("Arm", "pid"), ("Spider", "pid"), ("Drag", "pid")])
def test_a_stored_controller(tmp_path, task, side):
    policy = (fx2d_gym.reference_policy if side == "agent" else fx2d_gym.reference_baseline)(task)
    assert max(errors(tmp_path, task, policy, 1)) < TOLERANCE


@needs_gcc
@pytest.mark.parametrize(
    "options",
    [
        {"history": 3},
        {"memory": 0.5, "history": 2},
        {"action_type": "residual", "residual_scale": 0.3, "history": 2},
        {"action_type": "gains"},
    ],
    ids=str,
)
def test_an_agent_with_a_history_or_a_controller_beneath_it(tmp_path, options):
    assert max(errors(tmp_path, "JointControl", network("JointControl", **options), **options)) < TOLERANCE


@needs_gcc
def test_a_relu_agent_in_c_has_the_simulators_bits(tmp_path):
    """Any rounding error would grow, where an agent answers its own last action and observations are replayed."""
    rng = np.random.default_rng(1)
    first = rng.normal(size=(16, 7)) * [0.1, 0.1, 0.1, 6, 0.1, 0.1, 0.1]
    agent = Network([(first, rng.normal(size=16)), (rng.normal(size=(1, 16)) / 8, np.zeros(1))], activation="relu")
    result = fx2d_gym.rollout(Puck, agent, history=2, record=["observation", "action"]).trajectories
    fx2d_gym.export(Puck, agent, tmp_path / "controller.h", history=2)
    assert (abs(result["action"]) < 1).sum() > 10
    np.testing.assert_array_equal(run_c(tmp_path, result["observation"][..., :3]), 100 * result["action"])


@needs_gcc
def test_a_regulator_that_remembers_its_commands(tmp_path):
    model = fx2d_gym.linearize(Puck, {"rail.position": 1.0, "rail.speed": 0.0}, action_delay=2)
    assert max(errors(tmp_path, Puck, fx2d_gym.lqr(model, 1.0, 1.0))) < TOLERANCE


@needs_gcc
def test_a_controller_that_reads_nothing(tmp_path):
    def clock(seen, parameters, memory):
        memory["count"] += 1
        return np.stack([np.sin(memory["count"]), np.exp(parameters.level), 0.25])

    assert max(errors(tmp_path, "Arm", Policy(clock, {"level": -1.0}))) < TOLERANCE
    assert (tmp_path / "controller.h").read_text().count("not read") == 12


FUNCTIONS = [
    *(np.add, np.subtract, np.multiply, np.divide, np.minimum, np.maximum, np.less, np.less_equal, np.equal),
    *(np.arctan2, np.floor_divide, np.remainder, np.power),
    *(lambda a, b, f=f: f(a) for f in (np.abs, np.floor, np.sqrt, np.sin, np.cos, np.exp, np.log, np.tanh)),
    *(lambda a, b: fx2d_gym.wrap(a), lambda a, b: np.where(a, b, 2.0), lambda a, b: np.clip(a, b, 1.0)),
]


@pytest.mark.parametrize("board", [pytest.param(None, marks=needs_gcc), *BOARDS])
def test_every_operation_is_the_vms_even_at_its_edges(tmp_path, board):
    class Calculator(Puck):
        def actions(self, motors):
            return {str(i): (-64, 64) for i in range(len(FUNCTIONS))}

        def act(self, world, command):
            pass

    def calculate(seen, parameters, memory):
        return np.stack([function(seen.x / seen.time, seen.speed) / 64 for function in FUNCTIONS])

    assert set(FORMULAS) == {op for op in Op if Op.STOP < op < Op.HASH} - {Op.MULTIPLY_ADD, Op.ADD_SIZE}
    assert len(FUNCTIONS) == len(FORMULAS)
    values = [0.0, -0.0, 0.1, 0.5, -0.5, 1.0, -1.0, 2.0, -3.0, 3.2, -7.5, 40.0]
    seen = np.array([[a, b, 1.0] for a in values for b in values] + [[0.0, b, 0.0] for b in (-1.5, 0.0, 2.0)])
    expected = 64 * Predictor(Calculator, Policy(calculate)).predict(seen)[0]
    export_both(tmp_path, Calculator, Policy(calculate))
    found = [board(tmp_path, seen).commands] if board else [run(tmp_path, seen[None])[0] for run in (run_c, run_onnx)]
    for commands in found:
        np.testing.assert_allclose(commands, expected, rtol=1e-5, atol=1e-5)


@needs_gcc
def test_a_bad_reading_gives_nan_and_is_forgotten(tmp_path):
    export_both(tmp_path, "Segway", "pid")
    seen = np.random.default_rng(0).normal(0, 0.01, (1, 6, 11))
    spoilt = np.insert(seen, [0, 3], seen[:, :2], axis=1)
    spoilt[0, 0, 0], spoilt[0, 4, 10], spoilt[0, :, 2] = np.nan, np.inf, np.nan  # the axle's angle is not read
    for run in run_c, run_onnx:
        commands = run(tmp_path, spoilt)
        assert np.isnan(commands[0, [0, 4]]).all()
        np.testing.assert_array_equal(np.delete(commands, [0, 4], axis=1), run(tmp_path, seen))


NAMES = ["a */ int x; /*", "a?b", "a-b", "A B", "line\\\n#error", "??/", "角度\u202e", "{0}%s", "9" * 99, "9" * 98]


class Awkward(Puck):
    """Observations: */ #error ??/"""

    units = {"a?b": "m/s² */"}

    def observe(self, world):
        return {name: world.joint("rail").position * i for i, name in enumerate(NAMES)}

    def actions(self, motors):
        return {"*/ }": motors["rail"]}


@needs_gcc
def test_names_stay_harmless(tmp_path):
    assert max(errors(tmp_path, type("*/ #error", (Awkward,), {}), network(Awkward))) < TOLERANCE
    header = (tmp_path / "controller.h").read_text()
    indices = re.findall(r"#define (FX2D_OBSERVATION_\w+) +(\d+)", header)
    assert header.replace("\n", "").isprintable() and len({name[:63] for name, _ in indices}) == len(NAMES)
    facts = {each.key: json.loads(each.value) for each in onnx.load(tmp_path / "controller.onnx").metadata_props}
    assert [each["name"] for each in facts["observations"]] == NAMES


def test_a_couplings_command_claims_no_unit(tmp_path):
    scene = Puck.scene.read_text() + "couplings: {cord: {joints: {rail: 2}, control_mode: effort, max_effort: 4}}"
    (tmp_path / "scene.yaml").write_text(scene)
    task = fx2d_gym.scene_task(tmp_path / "scene.yaml", lambda world: 0.0, control_mode="effort")
    fx2d_gym.export(task, "untuned", tmp_path / "it.h")
    header = (tmp_path / "it.h").read_text()
    assert "/* rail, from -100 to 100, N */" in header and "/* cord, from -4 to 4 */" in header


@needs_arm_gcc
def test_the_header_builds_for_a_cortex_m4_and_states_what_it_needs(tmp_path):
    options = {"action_type": "residual", "history": 2}
    fx2d_gym.export("Arm", network("Arm", **options), tmp_path / "controller.h", **options)
    stack, header = build_for_cortex_m4(tmp_path), (tmp_path / "controller.h").read_text()
    assert re.search(r"FX2D_OBSERVATION_SPEEDS_1 +4 +/\* speeds_1, rad/s \*/", header)
    assert re.search(r"FX2D_COMMAND_\w+ +0 +/\* \w+, from -\d+ to \d+, N m \*/", header)
    memory, local = re.search(r"Memory: (\d+) bytes .* ([\d,]+) of local", header).groups()
    assert stack <= int(local.replace(",", ""))
    checks = f"FX2D_OBSERVATIONS == 12 && FX2D_COMMANDS == 3 && FX2D_DT == 0.02f && sizeof(fx2d_memory) == {memory}"
    (tmp_path / "sketch.cpp").write_text(
        f'#include "controller.h"\n#include "controller.h"\nstatic_assert({checks}, "");'
    )
    subprocess.run(["arm-none-eabi-g++", *WARNINGS, "-fsyntax-only", "sketch.cpp"], cwd=tmp_path, check=True)
    called = subprocess.check_output(["arm-none-eabi-nm", "-u", tmp_path / "caller.o"], text=True).split()[1::2]
    assert not [name for name in called if not re.fullmatch(r"[a-z]+f|mem(set|cpy|move)", name)]


@pytest.mark.parametrize(("side", "memory"), [("agent", False), ("pid", True)])
def test_the_command_writes_a_valid_graph(tmp_path, side, memory):
    result = CliRunner().invoke(app, ["export", "Segway", "--policy", side, "--out", str(tmp_path / "it.onnx")])
    assert result.exit_code == 0, result.output
    onnx.checker.check_model(model := onnx.load(tmp_path / "it.onnx"), full_check=True)
    assert [each.name for each in model.graph.input] == ["observation", "memory"][: 1 + memory]
    assert [each.name for each in model.graph.output] == ["command", "next_memory"][: 1 + memory]
    facts = {each.key: json.loads(each.value) for each in model.metadata_props}
    assert (facts["dt"], facts["commands"]) == (0.025, [{"name": "axle", "unit": "N m", "range": [-20, 20]}])


@needs_gcc
def test_a_model_with_elu_layers_and_gsde(tmp_path):
    import torch
    from stable_baselines3 import SAC

    settings = {"net_arch": [8, 8], "activation_fn": torch.nn.ELU, "clip_mean": 0.3}
    model = SAC("MlpPolicy", fx2d_gym.make("Pendulum"), use_sde=True, buffer_size=1, policy_kwargs=settings, seed=0)
    export_both(tmp_path, "Pendulum", model)
    seen = np.random.default_rng(0).normal(0, 3, (50, *model.observation_space.shape)).astype(np.float32)
    expected = model.predict(seen, deterministic=True)[0]
    assert 5 < np.isclose(abs(expected), np.tanh(0.3)).sum() < 45
    ((_, most),) = fx2d_gym.make("Pendulum").unwrapped.task.action_ranges.values()
    for run in run_c, run_onnx:
        np.testing.assert_allclose(run(tmp_path, seen[None])[0] / most, expected, atol=1e-5)


@needs_gcc
def test_a_stable_baselines_model_takes_its_normalisation_along(tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    envs = VecNormalize(fx2d_gym.sb3.make_vec_env("Pendulum", 2, seed=0))
    model = PPO("MlpPolicy", envs, n_steps=8, batch_size=16, n_epochs=1, seed=0).learn(16)
    assert max(errors(tmp_path, "Pendulum", model)) < TOLERANCE


@pytest.mark.parametrize(
    ("policy", "name", "options", "cause"),
    [
        ("pid", "it.c", {}, r"must end in \.h"),
        ("pid", "absent/it.h", {}, "no folder"),
        ("pid", "it.h", {"mass": 2}, "no part of a controller"),
        ("pid", "it.h", {"action_type": "residual"}, "made for action_type='targets'"),
        ("agent", "it.h", {"history": 2}, "made for history=1"),
        ("agent", "it.h", {"dt": 0.01}, "made for a step of 0.05 s"),
        ("pid", "it.h", {"backlash": 2}, "no part of a controller"),
        ("agent", "it.h", {"pixels": 32}, "pixels"),
        (np.tanh, "it.h", {}, "not a recorded program"),
        (fx2d_gym.MPC.__new__(fx2d_gym.MPC), "it.h", {}, "runs the simulator"),
        (Network([(np.ones((1, 9)), np.ones(1))]), "it.h", {}, "takes 9 observations"),
        (fx2d_gym.reference_policy("CartPole"), "it.h", {}, "made for CartPole"),
        ("pid", "it.h", {"dt": 0.0}, "dt"),
        *(
            ("pid", "it.h", {"name": name}, "cannot begin a name in C")
            for name in ("", "2nd", "my-arm", "_a", "a_", "θ")
        ),
    ],
)
def test_what_cannot_be_exported_is_named_and_writes_nothing(tmp_path, policy, name, options, cause):
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        fx2d_gym.export("Pendulum", policy, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_only_onnx_needs_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(extras.MissingExtraError, match=r"fx2d-gym\[export\]"):
        fx2d_gym.export("Pendulum", "pid", tmp_path / "it.onnx")
    fx2d_gym.export("Pendulum", "pid", tmp_path / "it.h", dt=0.01)
    assert "#define FX2D_DT 0.01f" in (tmp_path / "it.h").read_text()
