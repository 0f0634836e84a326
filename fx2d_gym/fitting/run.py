"""`fit`: from a scene and logs to a fitted scene."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from fx2d_gym.extras import require
from fx2d_gym.fitting.parameters import Free
from fx2d_gym.fitting.result import Fit


def fit(
    scene: str | PathLike[str],
    logs: Any,
    *,
    free: Free,
    columns: Mapping[str, str | int] | None = None,
    units: Mapping[str, str | float] | None = None,
    period: float | None = None,
    test: Any = None,
    window: float = 0.5,
    out: str | PathLike[str] | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Fit:
    """Find the numbers of a scene with which it moves as a real machine did, each with an interval.

    Args:
        scene: A scene file, or an MJCF or URDF model. Its values are the first guess.
        logs: One log or a list. Each is a CSV, .xlsx, .mat, Parquet or JSON file, a dict, a DataFrame or a matrix.
        free: The numbers to find, such as `"link1.mass"`, `"shoulder.dry_friction"`, `"delay"` or
            `"shoulder.effort.scale"`. A mapping gives each its bounds, as `(low, high)` or None.
        columns: The column that holds each signal, by name or by number from 1, such as
            `{"time": "t", "shoulder.position": 3}`. A column that is called after a signal needs no entry.
        units: By signal, a unit such as `"deg"` or `"ms"`, or the factor that takes its column to SI. `"position"`
            stands for every joint's position, and so on.
        period: The time between rows in s, for logs without a clock.
        test: Logs on which to judge the result. Without any, every fifth window is held out.
        window: How long each simulation runs from a logged state, in s.
        out: A folder for `scene.yaml`, `fit.json` and `report.html`. One that holds another fit is refused.
        threads: Simulator threads. None uses every core.
        progress: Whether to say on standard error what is being done.
    """
    require("fit", "Fitting a scene")
    from threadpoolctl import threadpool_limits

    from fx2d_gym.fitting.job import Job

    # The matrices are thin, so BLAS gains nothing from more threads, and its idle ones spin on the engine's cores.
    with threadpool_limits(1, "blas"):
        return Job(scene, logs, test, free, columns or {}, units or {}, period, window).run(out, threads, progress)
