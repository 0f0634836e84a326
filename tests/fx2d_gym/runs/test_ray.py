"""A real Ray cluster, on loopback."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from processes import all_end_with
from toy_task import write_task

import fx2d_gym
from fx2d_gym.runs import pools
from fx2d_sim.runtime.cache import cache_folder

pytest.importorskip("ray")


LOOPBACK_ONLY = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
LOCAL = """
import os
from functools import partial
from fx2d_gym.runs.pools import run_on_ray

calls = [partial(os.path.expanduser, f"~/{i}") for i in range(3)]
assert sorted(run_on_ray(calls, "local", 1)) == [call() for call in calls]
assert "RAY_AUTH_TOKEN" not in os.environ
"""
WORKING = """
import sys, time
from pathlib import Path
from fx2d_gym.runs.pools import run_on_ray

started = Path(sys.argv[1])
list(run_on_ray([lambda: started.touch() or time.sleep(120)], "local"))
"""


def isolated(*programs):
    if not all(map(shutil.which, ("unshare", *programs))) or subprocess.run([*LOOPBACK_ONLY, "true"]).returncode:
        pytest.skip(f"needs a network namespace and {programs}")
    return LOOPBACK_ONLY


@pytest.fixture
def variables():
    # Not tmp_path: Ray puts sockets here, and their paths must be short.
    with tempfile.TemporaryDirectory(prefix="ray") as folder:
        yield os.environ | {"RAY_TMPDIR": folder, "PYTHONUNBUFFERED": "1", "FX2D_CACHE_DIR": str(cache_folder())}


@pytest.fixture
def cluster(variables):
    """The address of a head node, and the environment that keeps Ray on this machine."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with pools.private_ray_environment() as private:
        environment = variables | private
        flags = f"--port={port} --node-ip-address=127.0.0.1 --num-cpus=2 --object-store-memory=100000000"
        command = f"start --head --block --include-dashboard=false --disable-usage-stats --no-monitor {flags}"
        with subprocess.Popen(
            [sys.executable, "-m", "ray.scripts.scripts", *command.split()],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as head:
            try:
                assert any("Ray runtime started" in line for line in head.stdout)
                yield f"127.0.0.1:{port}", environment
            finally:
                os.killpg(head.pid, signal.SIGKILL)


def test_a_cluster_gives_the_same_results_as_this_machine(cluster, tmp_path):
    (address, environment), puck = cluster, write_task(tmp_path / "puck")
    command = f"compare {puck} --seeds 1 --episodes 8 --no-robustness --require roughness=0.05 --ray {address} --out"
    subprocess.run([sys.executable, "-m", "fx2d_gym.cli", *command.split(), tmp_path], env=environment, check=True)

    assert list(Path(environment["RAY_TMPDIR"]).glob("ray/session_latest/logs/python-core-worker-*"))
    here = fx2d_gym.train(puck, requirements={"roughness": 0.05}).controller
    there = fx2d_gym.load_policy(tmp_path / "runs" / "ars-0")
    assert here.parameters["weight_0"].any()
    np.testing.assert_allclose(there.parameters["weight_0"], here.parameters["weight_0"], atol=1e-6)


def test_a_local_ray_tries_no_address_but_loopback(variables, tmp_path):
    watch = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto", "-s0", "-o", tmp_path / "calls"]
    subprocess.run([*isolated("ip", "strace"), *watch, sys.executable, "-c", LOCAL], env=variables, check=True)

    tried = re.findall(r'port=htons\((\d+)\)[^"]*"([^"]+)"', (tmp_path / "calls").read_text())
    assert {address.removeprefix("::ffff:") for _, address in tried} - {"::1"} == {"127.0.0.1"}
    assert "53" not in dict(tried), "it looked up a name"


def test_a_local_ray_ends_when_its_parent_is_killed(variables, tmp_path):
    with subprocess.Popen(
        [*isolated("ip"), sys.executable, "-c", WORKING, tmp_path / "started"], env=variables
    ) as parent:
        while parent.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.1)
        assert all_end_with(parent)


@pytest.mark.parametrize(("address", "default"), [("local", ""), ("auto", "local")])
def test_each_way_to_ask_for_a_new_ray_gets_the_private_one(monkeypatch, address, default):
    monkeypatch.setenv("RAY_ADDRESS", default)
    monkeypatch.setattr(pools, "_ray_results", None)
    monkeypatch.setattr(pools, "_run_on_local_ray", lambda calls, workers: workers)
    assert pools.run_on_ray([int] * 5, address, 3) == 3
