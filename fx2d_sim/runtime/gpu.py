"""Running programs on an NVIDIA GPU, one world to a thread. Every array is a torch tensor on the device."""

import math
import warnings
from functools import cache
from typing import Any

import numpy as np

from fx2d_sim.kernels.vm.entries import WARP, gpu_entry
from fx2d_sim.runtime.processor import Processor, Runnable

try:
    import torch
    from numba import cuda
except ImportError as error:
    raise ImportError("device='cuda' needs more packages: pip install 'fx2d-gym[cuda]'") from error

THREADS_PER_BLOCK = 64


@cache
def _entry() -> Any:
    return cuda.jit("void(int64, int64)")(gpu_entry())


def _torch_type(dtype: Any) -> Any:
    return getattr(torch, np.dtype(dtype).name)


class Gpu(Processor):
    def __init__(self, worlds: int, name: str) -> None:
        self._device = self._find(name)
        self.width = WARP
        self.workers = self.scratch_worlds = -(-worlds // WARP) * WARP

    def _find(self, name: str) -> Any:
        if not (torch.cuda.is_available() and cuda.is_available()):
            raise RuntimeError(f"device={name!r} was asked for, but torch and numba-cuda see no NVIDIA GPU")
        index = int(name.partition(":")[2] or torch.cuda.current_device())
        if not 0 <= index < torch.cuda.device_count():
            raise RuntimeError(f"device={name!r} was asked for, but there are {torch.cuda.device_count()} GPUs")
        return torch.device("cuda", index)

    def capacity(self) -> float:
        return float(torch.cuda.get_device_properties(self._device).total_memory)

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Any:
        return torch.zeros(shape, dtype=_torch_type(dtype), device=self._device)

    def buffer(self, size: int) -> Any:
        return torch.empty(size, dtype=torch.uint8, device=self._device)

    def view(self, shape: tuple[int, ...], dtype: Any, buffer: Any, offset: int) -> Any:
        return buffer[offset : offset + math.prod(shape) * dtype.itemsize].view(_torch_type(dtype)).view(shape)

    def upload(self, array: Any) -> Any:
        """Arrays of other libraries that are already on the device come by DLPack, with no copy."""
        if not isinstance(array, torch.Tensor):
            foreign = hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray)
            array = torch.from_dlpack(array) if foreign else torch.from_numpy(np.array(array))
        return array.detach().to(self._device)

    def download(self, array: Any) -> Any:
        return np.asarray(array.cpu() if isinstance(array, torch.Tensor) else array)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def run(self, launch: Runnable, outputs: Any) -> dict[str, Any] | None:
        """Queued on torch's current stream, so it is ordered with the work that makes and uses the tensors."""
        if launch.checked is not None and not torch.isfinite(launch.checked).all():
            return None
        self._start(launch, outputs)
        return launch.unpack(outputs)

    def close(self) -> None:
        """There are no threads to stop."""

    def _start(self, launch: Runnable, outputs: Any) -> None:
        with cuda.gpus[self._device.index], warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Grid size")
            stream = cuda.external_stream(torch.cuda.current_stream(self._device).cuda_stream)
            blocks = -(-launch.count // THREADS_PER_BLOCK)
            _entry()[blocks, THREADS_PER_BLOCK, stream](launch.address, self.address(outputs))
