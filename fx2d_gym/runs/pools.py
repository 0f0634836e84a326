"""Run calls in parallel, one core each, and hand back each result as soon as it is ready."""

import logging
import os
import secrets
import site
import socket
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import psutil

from fx2d_gym.extras import require
from fx2d_sim.runtime.limits import usable_cores

T = TypeVar("T")

WATCH_SECONDS = 0.5
_HOME = "USERPROFILE" if os.name == "nt" else "HOME"


def run_locally(calls: Sequence[Callable[[], T]], workers: int | None = None) -> Iterator[T]:
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1), warnings.catch_warnings():
        # loky takes a late import of torch for a leak, and replaces that worker between two calls.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        parallel = Parallel(
            _count(calls, workers),
            return_as="generator_unordered",
            batch_size=1,
            idle_worker_timeout=10,
            initializer=_end_with,
            initargs=(os.getpid(),),
        )
        yield from parallel(delayed(call)() for call in calls)


def run_on_ray(calls: Sequence[Callable[[], T]], address: str, workers: int | None = None) -> Iterator[T]:
    """On the cluster at this address, or for "local" on a Ray of its own with this many workers."""
    require("ray", "Running on a Ray cluster")
    if (os.environ.get("RAY_ADDRESS") if address == "auto" else address) == "local":
        return _run_on_local_ray(calls, _count(calls, workers))
    return _ray_results(calls, lambda: False, address=address)


@contextmanager
def private_ray_environment() -> Iterator[dict[str, str]]:
    """The variables under which a new Ray contacts nothing outside this machine, and takes work from nobody else."""
    with TemporaryDirectory(prefix="ray") as home, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        # Ray asks the clouds' metadata services where it is, unless this file in its home tells it.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        yield {
            _HOME: home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}/",  # it reports that they are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # else it finds its own address by way of a public one
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "NO_PROXY": "*",
            "no_proxy": "*",
        }


def _count(calls: Sequence[Any], workers: int | None) -> int:
    return max(min(workers or usable_cores(), len(calls)), 1)


def _end_with(parent_id: int) -> None:
    """A parent that is killed cannot stop its workers, so each watches it."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _ray_results(calls: Sequence[Callable[[], T]], abandoned: Callable[[], bool], **settings: Any) -> Iterator[T]:
    """Results travel back through Ray, so the nodes need no shared disk."""
    import ray

    with ray.init(logging_level=logging.ERROR, **settings):
        remote: Any = ray.remote(num_cpus=1)(lambda call: call())
        pending = [remote.remote(call) for call in calls]
        while pending and not abandoned():
            ready, pending = ray.wait(pending, timeout=WATCH_SECONDS)
            yield from ray.get(ready)


def _run_on_local_ray(calls: Sequence[Callable[[], T]], workers: int) -> Iterator[T]:
    """Ray reads its variables once in a process, so a new one drives it, until this one's end of the pipe closes."""
    from joblib.externals.loky.backend import get_context

    at_home = [partial(_call_with, {_HOME: os.path.expanduser("~")}, call) for call in calls]  # noqa: PTH111
    context = get_context("loky")
    ours, theirs = context.Pipe()
    with private_ray_environment() as variables:
        driver = context.Process(target=_drive, args=(at_home, workers, theirs), env=variables)
        with theirs:
            driver.start()
        try:
            for _ in calls:
                try:
                    result, error = ours.recv()
                except EOFError:
                    raise RuntimeError("The process that drives the local Ray ended before its runs did") from None
                if error:
                    raise error
                yield result
        finally:
            ours.close()
            driver.join()


def _drive(calls: Sequence[Callable[[], Any]], workers: int, pipe: Any) -> None:
    from ray import cloudpickle

    # Where Ray finds a TPU, it asks Google's metadata service about it.
    resources = {"num_cpus": workers, "num_gpus": 0, "resources": {"TPU": 0}}
    with suppress(KeyboardInterrupt, ConnectionError):
        try:
            for result in _ray_results(calls, pipe.poll, address="local", include_dashboard=False, **resources):
                pipe.send_bytes(cloudpickle.dumps((result, None)))
        except Exception as error:
            pipe.send_bytes(cloudpickle.dumps((None, getattr(error, "cause", error))))


def _call_with(variables: Mapping[str, str], call: Callable[[], T]) -> T:
    os.environ.update(variables)
    return call()
