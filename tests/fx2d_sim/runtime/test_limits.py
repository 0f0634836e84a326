"""Quotas, read from control groups as Docker, Kubernetes, Slurm and systemd lay them out."""

import os

import psutil
import pytest

import fx2d_gym
from fx2d_sim.runtime import limits
from fx2d_sim.runtime.processor import Processor

CORES, MEMORY, QUOTA = 64, psutil.virtual_memory().total, 200_000_000
V1 = "4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f\n1:name=systemd:/docker/1f\n0::/\n"


def v1(quota, memory):
    files = {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": 100_000}
    return files | {"memory/memory.limit_in_bytes": memory}


@pytest.fixture
def join(tmp_path, monkeypatch):
    def forget():
        limits.usable_memory.cache_clear()
        limits._processor_quota.cache_clear()

    def join(membership, files):
        for name, text in (files | ({"membership": membership} if membership else {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}".strip() + "\n")
        forget()

    monkeypatch.setattr(limits, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(limits, "GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(CORES), raising=False)
    yield join
    forget()


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        (None, {}, CORES, MEMORY),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, CORES, MEMORY),
        ("0::/", {"cpu.max": "250000 100000", "memory.max": QUOTA}, 3, QUOTA),
        ("0::/", {"cpu.max": "10000 100000"}, 1, MEMORY),
        ("0::/", {"cpu.max": "9900000 100000", "memory.max": 2 * MEMORY}, CORES, MEMORY),
        ("0::/job/step", {"job/cpu.max": "4 1", "job/step/cpu.max": "8 1", "job/step/memory.max": QUOTA}, 4, QUOTA),
        ("0::/job", {"another/cpu.max": "4 1"}, CORES, MEMORY),
        (V1, v1(200_000, QUOTA), 2, QUOTA),
        (V1, v1(-1, 2**63 - 4096), CORES, MEMORY),
    ],
)
def test_the_tightest_limit_counts(join, membership, files, cores, memory):
    join(membership, files)
    assert (limits.usable_cores(), limits.usable_memory()) == (cores, memory)


def test_a_batch_keeps_within_the_quota(join):
    join("0::/", {"cpu.max": "300000 100000", "memory.max": QUOTA})
    assert Processor(4096).workers == 3
    with pytest.raises(MemoryError, match=r"there is 0\.2 GB"):
        fx2d_gym.make_vec("Hopper", 1_000_000)
