"""Several controllers in one program, and names in any script."""

import re
import subprocess

import numpy as np
import onnx
import pytest
from exported import WARNINGS, needs_gcc, run_c
from puck import Puck
from typer.testing import CliRunner

import fx2d_gym
from fx2d_gym.cli import app
from fx2d_gym.exporting.c_text import macro_names

COMPILERS = [["gcc", "-x", "c", "-std=c99"], ["g++", "-x", "c++"]]


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headers")
    for name, task in ("first", "Pendulum"), ("second", "Segway"):
        fx2d_gym.export(task, "pid", folder / f"{name}.h")
        arguments = ["export", task, "--policy", "pid", "--name", name, "--out", str(folder / f"named_{name}.h")]
        assert CliRunner().invoke(app, arguments).exit_code == 0
    fx2d_gym.export("Pendulum", "pid", folder / "faster.h", dt=0.01)
    return folder


def build(folder, compiler, includes, code="int main(void) { return 0; }"):
    source = "".join(f'#include "{name}.h"\n' for name in includes) + code + "\n"
    command = [*compiler, "-", "-o", "program", "-lm"]
    return subprocess.run(command, input=source, cwd=folder, capture_output=True, text=True)


@needs_gcc
@pytest.mark.parametrize("compiler", COMPILERS)
def test_two_controllers_of_one_name_do_not_compile(headers, compiler):
    assert build(headers, compiler, ["first", "first"]).returncode == 0
    for other in "second", "faster":
        built = build(headers, compiler, ["first", other])
        assert built.returncode and "Two controllers are named fx2d" in built.stderr


BOTH = """#include <stdio.h>
int main(void) {
    first_memory one;
    second_memory other;
    float seen[FIRST_OBSERVATIONS + SECOND_OBSERVATIONS], command[FIRST_COMMANDS + SECOND_COMMANDS];
    for (int i = 0; i < FIRST_OBSERVATIONS + SECOND_OBSERVATIONS; i++) seen[i] = 0.01f;
    first_reset(&one), second_reset(&other);
    for (int i = 0; i < 3; i++) first_step(&one, seen, command), second_step(&other, seen, command + 1);
    printf("%.9g %.9g", (double)command[0], (double)command[1]);
    return 0;
}"""


@needs_gcc
@pytest.mark.parametrize("compiler", COMPILERS)
def test_named_controllers_run_side_by_side_as_each_does_alone(headers, compiler):
    built = build(headers, [*compiler, *WARNINGS], ["named_first", "named_second", "first"], BOTH)
    assert built.returncode == 0, built.stderr
    for name, found in zip(["first", "second"], subprocess.check_output(headers / "program").split(), strict=True):
        (headers / "controller.h").write_text(text := (headers / f"{name}.h").read_text("utf-8"), "utf-8")
        size = int(re.search(r"#define FX2D_OBSERVATIONS (\d+)", text)[1])
        assert float(found) == pytest.approx(run_c(headers, np.full((1, 3, size), 0.01))[0, -1, 0], rel=1e-6)


@needs_gcc
def test_controllers_in_two_cpp_files_keep_their_own_memory_types(headers):
    """The linker keeps one copy of a template for each name of a type."""
    for name in "first", "second":
        (headers / f"{name}.cpp").write_text(
            f'#include "{name}.h"\ntemplate <class T> int size() {{ return sizeof(T); }}\n'
            f"int {name}() {{ return size<fx2d_memory>(); }}\n"
        )
    main = "int first(), second();\nint main() { return first() == second(); }"
    assert build(headers, ["g++", "first.cpp", "second.cpp", "-x", "c++"], [], main).returncode == 0
    assert subprocess.run(headers / "program").returncode == 0


def test_the_name_is_an_onnx_graphs(tmp_path):
    fx2d_gym.export(Puck, "untuned", tmp_path / "it.onnx", name="puck")
    assert onnx.load(tmp_path / "it.onnx").graph.name == "puck"


SPELLINGS = {
    "θ": "THETA",
    "θ̇": "THETA_DOT",
    "ω₁": "OMEGA_1",
    "Δx": "DELTA_X",
    "λ": "LAMBDA",
    "µ": "MU",
    "ẋ": "X_DOT",
    "ẍ": "X_7",
    "x": "X",
    "Größe": "GROSSE",
    "e\u0301cart": "ECART",
    "角度": "U89D2_U5EA6",
    "速度": "U901F_U5EA6",
    "tilt °": "TILT",
    "→": "14",
}


def test_names_in_any_script_are_spelt_in_ascii():
    assert macro_names([*SPELLINGS]) == [*SPELLINGS.values()]


@needs_gcc
def test_a_comment_has_the_name_as_it_was_written(tmp_path):
    class Foreign(Puck):
        def observe(self, world):
            return dict.fromkeys(["θ", "угол", "角度"], world.joint("rail").position)

        def control(self, seen, gains, memory):
            return seen["угол"]

    fx2d_gym.export(Foreign, "untuned", tmp_path / "controller.h")
    header = (tmp_path / "controller.h").read_text("utf-8")
    assert re.findall(r"#define FX2D_OBSERVATION_\w+ +\d +/\* (\w+)", header) == ["θ", "угол", "角度"]
    assert run_c(tmp_path, np.array([[[1.0, 25.0, 3.0]]])).item() == 25.0
