"""What may drive a task that is being watched."""

from os import PathLike
from pathlib import Path
from typing import Any

from fx2d_gym.control.baseline import Baseline
from fx2d_gym.policies.network import POLICY_FILE, load_policy
from fx2d_gym.policies.sb3_import import with_normalization
from fx2d_gym.task.gains import GAINS_FILE
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.training.references import reference_baseline, reference_policy


def find_policy(task: TaskLike, policy: Any, control_mode: Any = None) -> Any:
    """Resolve "pid", "agent", or what `fx2d train` or `fx2d tune` wrote. Anything else is a policy already."""
    if not isinstance(policy, str | PathLike) or policy == "controller":
        return with_normalization(policy)
    mode = {"control_mode": control_mode} if control_mode else {}
    if policy == "agent":
        return reference_policy(task, **mode)
    if policy == "pid":
        try:
            return reference_baseline(task, **mode)
        except FileNotFoundError:  # never tuned, so its gains are those in its code
            return Baseline(task, **mode)
    path = Path(policy)
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. A policy is pid, agent, or what fx2d train or fx2d tune wrote")
    tuned = (path / GAINS_FILE).exists() and not (path / POLICY_FILE).exists()
    return Baseline(task, path, **mode) if tuned or path.suffix == ".json" else load_policy(path)
