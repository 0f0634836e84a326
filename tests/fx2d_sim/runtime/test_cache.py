"""The compile cache, seen from new processes. A tiny entry point stands in for the solver."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fx2d_sim

PROGRAM = """
from numba import float64
from fx2d_sim.runtime.cache import compiled
from fx2d_sim.kernels.simd.triples import clamp

def entry(x):
    return clamp(x, 0.0, 1.0)

print(compiled(entry, (float64,), "test")(3.0))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def start(**variables):
        variables = os.environ | {"FX2D_CACHE_DIR": str(tmp_path / "cache")} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, tmp_path / "program.py"], env=variables, **pipes)

    return start


def outcome(process):
    """The answer, and whether it had to compile."""
    answer, messages = process.communicate()
    assert process.returncode == 0, messages
    return float(answer), "compiling" in messages


def test_eight_processes_on_a_cold_cache_agree_and_one_compiles(start):
    processes = [start() for _ in range(8)]
    assert sorted(map(outcome, processes)) == [(1.0, False)] * 7 + [(1.0, True)]


def test_a_truncated_file_is_rebuilt(start, tmp_path):
    outcome(start())
    (stored,) = (tmp_path / "cache").glob("*.kernel")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert [outcome(start()), outcome(start())] == [(1.0, True), (1.0, False)]


def test_nowhere_writable_still_works(start, tmp_path):
    (tmp_path / "home").write_text("a file, so that not even root can make a folder in it")
    assert outcome(start(FX2D_CACHE_DIR="", XDG_CACHE_HOME="", HOME=str(tmp_path / "home"))) == (1.0, True)


def test_an_edit_to_a_kernel_in_another_file_is_noticed(start, tmp_path):
    shutil.copytree(Path(fx2d_sim.__file__).parent, tmp_path / "fx2d_sim")
    assert outcome(start()) == (1.0, True)
    triples = tmp_path / "fx2d_sim/kernels/simd/triples.py"
    triples.write_text(triples.read_text().replace("min(max(value, low), high)", "max(value, low)"))
    assert outcome(start()) == (3.0, True)
