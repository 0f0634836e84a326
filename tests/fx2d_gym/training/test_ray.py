"""A real Ray cluster, on loopback."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from toy_task import write_task

import fx2d_gym

pytest.importorskip("ray")


@pytest.fixture
def cluster():
    """The address of a head node, and the environment that keeps Ray on this machine."""
    # Not tmp_path: Ray puts sockets here, and their paths must be short.
    with tempfile.TemporaryDirectory(prefix="ray") as home, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        # Even with usage statistics off, Ray reports that they are off, and asks cloud metadata services where it is
        # unless this file tells it.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        private = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}/",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_TMPDIR": home,
            "NO_PROXY": "*",
            "no_proxy": "*",
            "PYTHONUNBUFFERED": "1",
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "HOME": home,
        }
        environment = os.environ | private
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
    command = f"compare {puck} --seeds 1 --episodes 8 --no-robustness --ray {address} --out"
    subprocess.run([sys.executable, "-m", "fx2d_gym.cli", *command.split(), tmp_path], env=environment, check=True)

    assert list(Path(environment["RAY_TMPDIR"]).glob("ray/session_latest/logs/python-core-worker-*"))
    here = fx2d_gym.train(puck).controller
    there = fx2d_gym.load_policy(tmp_path / "runs" / "ars-0")
    assert here.parameters["weight_0"].any()
    np.testing.assert_allclose(there.parameters["weight_0"], here.parameters["weight_0"], atol=1e-6)
