"""The cores and the memory that this process may use.

Containers, Slurm and systemd set their quotas through Linux's control groups. psutil reads none of them, and joblib
reads only the topmost group's processor quota.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
_MOST_THREADS: ContextVar[float] = ContextVar("threads", default=math.inf)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, _processor_quota(), _MOST_THREADS.get()))


@contextmanager
def at_most(threads: int | None) -> Iterator[None]:
    """In here, no more than this many cores count as usable."""
    if threads is not None and not threads >= 1:
        raise ValueError(f"threads must be a whole number from 1 up, or None for every core, not {threads!r}")
    token = _MOST_THREADS.set(threads or _MOST_THREADS.get())
    try:
        yield
    finally:
        _MOST_THREADS.reset(token)


@cache
def usable_memory() -> int:
    """In bytes."""
    limits = [*_settings("memory", "memory.max"), *_settings("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(size for (size,) in limits)])


@cache
def _processor_quota() -> float:
    quotas = [*_settings("cpu", "cpu.max"), *_settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((time / period for time, period in quotas if time > 0), default=math.inf)


def _settings(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for this process's group and for each above it that sets them."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):  # version 2 names none
                group = Path(path.lstrip("/"))
                for folder in (GROUPS / controllers / part for part in (group, *group.parents)):
                    with suppress(OSError, ValueError):  # "max" is no limit
                        yield [int(word) for name in names for word in (folder / name).read_text().split()]
