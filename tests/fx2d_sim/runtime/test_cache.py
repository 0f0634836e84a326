"""The compile cache, seen from new processes. A tiny entry point stands in for the solver."""

import gc
import os
import shutil
import subprocess
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest

import fx2d_sim
from fx2d_gym import learners, planning
from fx2d_sim import kernels
from fx2d_sim.kernels.simd.compiling import _Inner
from fx2d_sim.runtime import cache

PROGRAM = """
from numba import float64
from fx2d_sim.runtime.cache import compiled
from fx2d_sim.kernels.simd.triples import clamp

def entry(x):
    return clamp(x, 0.0, 1.0)

print(compiled(entry, (float64,), "test")(3.0))
"""
CLOSURES = """
import os
from numba import float64
from fx2d_sim.runtime.cache import compiled

def times(factor):
    def entry(x):
        return factor * x

    return compiled(entry, (float64,), str(factor))

print(sum(entry(3.0) for entry in [times(float(each)) for each in os.environ["FACTORS"].split()]))
"""
NO_FLOCK = """
import errno, fcntl

def flock(*args):
    raise OSError(errno.{error}, "no flock here")

fcntl.flock = flock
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


@pytest.mark.skipif(os.name == "nt", reason="Windows has no flock anywhere")
@pytest.mark.parametrize("error", ["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def test_a_file_system_without_flock_still_keeps_the_kernels(start, tmp_path, error):
    (tmp_path / "program.py").write_text(NO_FLOCK.format(error=error) + PROGRAM)
    assert [outcome(start(PYTHONWARNINGS="error::UserWarning")) for _ in range(2)] == [(1.0, True), (1.0, False)]


@pytest.mark.parametrize(
    ("target", "warns"),
    [
        (("x86_64-unknown-linux-gnu", "nehalem", "-avx,-fma,-fma4,+sse4.2"), True),
        (("x86_64-unknown-linux-gnu", "generic", ""), True),
        (("x86_64-pc-windows-msvc", "haswell", "+avx,+fma,-fma4,+sse4.2"), False),
        (("arm64-apple-darwin", "apple-m1", ""), False),
    ],
)
def test_a_processor_without_fma_is_told_why_it_is_slow(monkeypatch, recwarn, target, warns):
    monkeypatch.setattr(cache, "target", lambda: target)
    cache._check_processor.__wrapped__()
    assert ["-cpu host" in str(warning.message) for warning in recwarn] == [True] * warns


def test_no_two_stages_share_a_name():
    """Their numbers would tell them apart only within one process, and a cache holds the stages of several."""
    for package in kernels, learners, planning:
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            if "cuda" not in module.name:
                import_module(module.name)
    stages = [it.py_func for it in gc.get_objects() if type(it) is _Inner and not it.targetoptions["forceinline"]]
    names = Counter((each.__module__, each.__qualname__) for each in stages if each.__module__.startswith("fx2d_"))
    assert len(names) > 30 and [name for name, count in names.items() if count > 1] == []


def test_closures_of_one_entry_point_stay_apart_when_other_processes_compiled_them(start, tmp_path):
    (tmp_path / "program.py").write_text(CLOSURES)
    assert [outcome(start(FACTORS=each)) for each in ("1", "10", "1 10")] == [(3.0, True), (30.0, True), (33.0, False)]
