import subprocess
import sys

import gymnasium
import pytest

import fx2d_gym
from fx2d_gym import extras


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip()


def test_importing_the_package_or_its_command_loads_nothing_heavy():
    assert python("import sys, fx2d_gym.cli; print({'numba', 'torch', 'fx2d_sim'} & set(sys.modules))") == "set()"


def test_every_name_imports_without_an_extra():
    optional = [*extras.MODULES["train"], "torch", "pygame", "anywidget", "imageio_ffmpeg"]
    code = f"import sys; sys.modules.update(dict.fromkeys({optional})); from fx2d_gym import *; print(compare.__name__)"
    assert python(code) == "compare"


def test_compare_says_which_extra_it_needs(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(extras.MissingExtraError, match=r"Comparing controllers .*fx2d-gym\[compare\]"):
        fx2d_gym.compare("Pendulum")


def test_gymnasium_is_given_public_entry_points():
    spec = gymnasium.spec("Fx2D/Pendulum-v0")
    assert (spec.entry_point, spec.vector_entry_point) == ("fx2d_gym:Env", "fx2d_gym:VectorEnv")


def test_an_environment_loads_no_handles():
    assert python("import sys, fx2d_gym; fx2d_gym.make('Hopper'); print('fx2d_sim.scene' in sys.modules)") == "False"
