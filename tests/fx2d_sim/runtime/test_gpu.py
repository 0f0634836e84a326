"""The GPU path, as far as it can be checked without a GPU, and in full where there is one."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import fx2d_gym
from fx2d_sim.kernels.vm.entries import LEAD, OPEN
from fx2d_sim.runtime import gpu, processor

# In a process of its own, because numba-cuda must be told a compute capability in place of asking a device.
COMPILE = """
from types import SimpleNamespace
from numba import cuda
from numba.cuda import dispatcher
from fx2d_sim.kernels.vm.entries import gpu_entry

dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
print(cuda.compile_ptx(gpu_entry(), "void(int64, int64)", cc=(9, 0))[0])
"""


class TensorsOnTheProcessor(gpu.Gpu):
    """All of the host side, with the processor's kernel in place of the GPU's."""

    def __init__(self, worlds, name):
        super().__init__(worlds, name)
        self.width = processor.WIDTH

    def _find(self, name):
        return torch.device("cpu")

    def capacity(self):
        return 1e9

    def _start(self, launch, outputs):
        processor._entry(self.width)(launch.address, outputs.numpy(), OPEN | LEAD)


@pytest.fixture(params=["host side", "gpu"])
def device(request, monkeypatch):
    if request.param == "host side":
        monkeypatch.setattr(gpu, "Gpu", TensorsOnTheProcessor)
    elif not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return "cuda"


@pytest.mark.skipif(sys.platform == "darwin", reason="there is no CUDA for macOS")
def test_the_whole_step_compiles_to_ptx():
    done = subprocess.run([sys.executable, "-c", COMPILE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert ".visible .entry" in done.stdout
    assert ".extern .func" not in done.stdout


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs no GPU")
def test_a_missing_gpu_is_an_error():
    with pytest.raises(RuntimeError, match="no NVIDIA GPU"):
        fx2d_gym.make_vec("Hopper", 64, device="cuda")


def test_a_batch_of_tensors_agrees_with_one_of_arrays(device):
    options = {"mass": (0.8, 1.2), "autoreset_mode": "SameStep", "max_episode_steps": 3}
    tensors, arrays = (fx2d_gym.make_vec("Hopper", 50, device=name, **options) for name in (device, "cpu"))
    first = tensors.reset(seed=1)[0]
    np.testing.assert_allclose(first.cpu(), arrays.reset(seed=1)[0], atol=1e-6)
    for actions in np.random.default_rng(0).uniform(-1, 1, (5, 50, 3)):
        results = tensors.step(torch.as_tensor(actions, device=first.device))
        for tensor, array in zip(results[:4], arrays.step(actions), strict=False):
            np.testing.assert_allclose(tensor.cpu(), array, atol=1e-3)
    state = tensors.get_state()
    with pytest.raises(ValueError, match="NaN"):
        tensors.step(torch.full((50, 3), torch.nan, device=first.device))
    assert tensors.get_state() == state
    tensors.set_state(state[7])
    assert tensors.get_state()[49] == state[7]


def test_rollouts_agree(device):
    policy = fx2d_gym.Policy(lambda seen, p, _: p.w @ seen.vector + p.b, {"w": np.zeros((3, 11)), "b": np.ones(3) / 9})
    weights = {"w": np.random.default_rng(0).normal(0, 0.1, (40, 3, 11))}
    results = [
        fx2d_gym.rollout("Hopper", policy, per_world=weights, steps=5, record="action", device=name)
        for name in (device, "cpu")
    ]
    np.testing.assert_allclose(results[0].returns, results[1].returns, atol=1e-3)
    np.testing.assert_allclose(results[0].trajectories["action"].cpu(), results[1].trajectories["action"], atol=1e-3)
