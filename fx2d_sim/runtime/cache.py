"""Compiled entry points, kept on disk between runs.

numba's own cache notices edits only in a function's own file, takes no lock, and raises when
nowhere is writable. This one is keyed on every kernel source and on the processor.
"""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from hashlib import sha256
from inspect import getfile
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock

from fx2d_sim import kernels
from fx2d_sim.kernels.simd.linking import target
from fx2d_sim.kernels.simd.machine_code import compile_entry
from fx2d_sim.spec import parts

DIGEST_SIZE = sha256().digest_size
FILES_KEPT = 64


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    return Path(os.environ.get("FX2D_CACHE_DIR") or Path(home, "fx2d"))


@cache
def _kernel_sources() -> bytes:
    files = [*sorted(Path(getfile(kernels)).parent.rglob("*.py")), Path(getfile(parts))]
    return sha256(b"".join(file.read_bytes() for file in files)).digest()


@cache
def _announce(purpose: str) -> None:
    print(f"Fx2D is compiling its kernels {purpose}; later runs load them from a cache.", file=sys.stderr)


@cache
def _check_processor() -> None:
    platform, name, features = target()
    if platform.startswith("x86_64") and "+fma" not in features.split(","):
        warnings.warn(
            f"This processor ({name}) has no fused multiply-add (FMA), so the C library computes it in software and "
            "Fx2D runs much slower. In a virtual machine, pass the host's processor through, as with QEMU's "
            "`-cpu host`. On Apple silicon, use an arm64 Python.",
            RuntimeWarning,
            stacklevel=1,
        )


def _load(path: Path, purpose: str = "for this machine") -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if sha256(stored[DIGEST_SIZE:]).digest() == stored[:DIGEST_SIZE]:
            with suppress(OSError):
                path.touch()
            return stored[DIGEST_SIZE:]
    _announce(purpose)
    return None


def _save(path: Path, code: bytes) -> None:
    with suppress(OSError):
        path.write_bytes(sha256(code).digest() + code)
        for unused in sorted(path.parent.glob("*.kernel"), key=os.path.getmtime)[:-FILES_KEPT]:
            unused.unlink()
            unused.with_suffix(".lock").unlink(missing_ok=True)


@contextmanager
def _held(function: Callable[..., Any], *build: Any) -> Iterator[Path]:
    """The file for this function, built in this way."""
    described = repr((function.__qualname__, *build, numba.__version__, sys.version)).encode()
    key = sha256(_kernel_sources() + Path(getfile(function)).read_bytes() + described).hexdigest()
    path = cache_folder() / f"{key[:32]}.kernel"
    with ExitStack() as held:
        # The lock only saves work, since the digest shows a half-written file. So where there is no flock, go on
        # without one: a lock file that stood in for it could outlast a killed process.
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            held.enter_context(FileLock(path.with_suffix(".lock"), fallback_to_soft=False))
        yield path


def compiled(function: Callable[..., Any], signature: Any, label: str) -> Any:
    """Compile or load an entry point that releases the GIL. `label` tells closures of one function apart."""
    _check_processor()
    with _held(function, label, str(signature), target()) as path:
        return compile_entry(function, signature, partial(_load, path), partial(_save, path))


def compiled_for_gpu(build: Callable[[], bytes], *versions: Any) -> bytes:
    """What `build` returns, which depends on the kernels' sources and on `versions`."""
    with _held(build, *versions) as path:
        if (code := _load(path, "for the GPU, which takes a few minutes")) is None:
            _save(path, code := build())
        return code
