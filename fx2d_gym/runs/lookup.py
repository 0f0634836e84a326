"""The policy that a name or a path stands for."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from fx2d_gym.control.baseline import Baseline
from fx2d_gym.policies.network import POLICY_FILE, load_policy
from fx2d_gym.policies.sb3_import import with_normalization
from fx2d_gym.runs.references import reference_baseline, reference_policy
from fx2d_gym.task.gains import GAINS_FILE
from fx2d_gym.task.lookup import TaskLike, find_task


def find_policy(task: TaskLike, policy: Any, options: Mapping[str, Any]) -> Any:
    """Resolve "pid", "agent", or what `fx2d train` or `fx2d tune` wrote. Anything else is a policy already.

    Gains are in SI units, so a classical controller is made anew for the task's settings in `options`, such as `dt`.
    """
    if not isinstance(policy, str | PathLike) or policy == "controller":
        return with_normalization(policy)
    names = {*dir(find_task(task)), "history"} - {"gains"}
    settings = {name: value for name, value in options.items() if name in names and value is not None}
    if policy == "agent":
        return reference_policy(task, settings.get("control_mode"))
    if policy == "pid":
        try:
            return reference_baseline(task, **settings)
        except FileNotFoundError:  # never tuned, so its gains are those in its code
            return Baseline(task, **settings)
    path = Path(policy)
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. A policy is pid, agent, or what fx2d train or fx2d tune wrote")
    tuned = (path / GAINS_FILE).exists() and not (path / POLICY_FILE).exists()
    return Baseline(task, path, **settings) if tuned or path.suffix == ".json" else load_policy(path)
