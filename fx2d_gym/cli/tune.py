from typing import Any, cast

import numpy as np

import fx2d_gym
from fx2d_gym.cli import shared


def command(
    task: shared.Task,
    out: shared.Out,
    steps: shared.Steps = None,
    seconds: shared.Seconds = None,
    seed: shared.Seed = 0,
    mode: shared.Mode = None,
    options: shared.Options = None,
    hyper: shared.Hyper = None,
    require: shared.Require = None,
    free: shared.Free = None,
    threads: shared.Threads = None,
    tensorboard: shared.TensorBoard = False,
) -> None:
    """Tune the gains of the task's classical controller with CMA-ES."""
    arguments: dict[str, Any] = {
        "steps": steps,
        "seconds": seconds,
        "seed": seed,
        "hyper": shared.hyperparameters(hyper),
        "requirements": shared.requirements(require),
        "free": shared.bounds(free),
        "threads": threads,
        "tensorboard": tensorboard,
    }
    with shared.own_requirement_notes(), shared.on_interrupt(f"The best gains so far, if any, are in {out}"):
        run = fx2d_gym.tune(task, out=out, progress=True, **arguments | shared.environment_options(options, mode))
    shared.print_requirements(run)
    baseline = cast(fx2d_gym.Baseline, run.controller)
    rows = [
        (name, _numbers(baseline.parameters[name]), f"{_numbers(gain.low)} to {_numbers(gain.high)}")
        for name, gain in baseline.bounds.items()
    ]
    shared.print_table(("Gain", "Tuned", "Bounds"), rows, text_columns=3)
    shared.print_run(run, out)


def _numbers(values: Any) -> str:
    return ", ".join(f"{value:.4g}" for value in np.ravel(values))
