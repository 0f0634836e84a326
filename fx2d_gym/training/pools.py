"""Run calls in parallel, one core each, and hand back each result as soon as it is ready."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from fx2d_gym.extras import require

T = TypeVar("T")


def run_locally(calls: Sequence[Callable[[], T]], workers: int | None = None) -> Iterator[T]:
    from joblib import Parallel, cpu_count, delayed, parallel_config

    count = max(min(workers or cpu_count(), len(calls)), 1)
    with parallel_config("loky", inner_max_num_threads=1), warnings.catch_warnings():
        # loky takes a late import of torch for a leak, and replaces that worker between two calls.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        parallel = Parallel(count, return_as="generator_unordered", batch_size=1, idle_worker_timeout=10)
        yield from parallel(delayed(call)() for call in calls)


def run_on_ray(calls: Sequence[Callable[[], T]], address: str) -> Iterator[T]:
    """Results travel back through Ray, so the nodes need no shared disk."""
    require("ray", "Running on a Ray cluster")
    import ray

    with ray.init(address=address, logging_level=logging.ERROR):
        remote: Any = ray.remote(num_cpus=1)(lambda call: call())
        pending = [remote.remote(call) for call in calls]
        while pending:
            (ready,), pending = ray.wait(pending)
            yield ray.get(ready)
