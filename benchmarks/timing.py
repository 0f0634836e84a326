"""What the benchmarks share."""

from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

ROUNDS = 5
ROUND_SECONDS = 0.4
Row = dict[str, Any]
"""Cells by their column's title."""


def case(*cells: str) -> Row:
    return dict(zip(("Case", "Fx2D", "Compared with", "Ratio"), cells, strict=False))


def rate(call: Callable[[], Any], seconds: float = ROUND_SECONDS, clock: Callable[[], float] = perf_counter) -> float:
    began, calls = clock(), 0
    while (elapsed := clock() - began) < seconds:
        call()
        calls += 1
    return calls / elapsed


def race(*calls: Callable[[], Any], **timing: Any) -> list[float]:
    """Calls a second: the median of rounds that take turns, so that all sides meet the same machine."""
    rounds = [[rate(call, **timing) for call in calls] for _ in range(ROUNDS + 1)]
    return [median(column) for column in zip(*rounds[1:], strict=True)]


def random_actions(shape: tuple[int, ...], step: Callable[[Any], Any], scale: float = 1.0) -> Callable[[], Any]:
    """A call that takes one step. The actions are drawn beforehand, so that drawing them is not timed."""
    pool, turn = list(np.random.default_rng(0).uniform(-scale, scale, (61, *shape)).astype(np.float32)), 0

    def call() -> Any:
        nonlocal turn
        turn += 1
        return step(pool[turn % len(pool)])

    return call


def per_second(steps: float) -> str:
    return f"{steps / 1e6:.2f}M/s" if steps >= 1e6 else f"{steps / 1e3:.1f}k/s"


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2f}x"
