"""Training that begins from an earlier policy."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.network import Network
from fx2d_gym.runs.run import Run


def starting_policy(task: Any, start: Any, options: Mapping[str, Any]) -> tuple[Network, dict[str, Any]]:
    """The policy, and the options under which it goes on learning."""
    policy = start.controller if isinstance(start, Run) else start
    if isinstance(policy, Network | str | PathLike):
        policy, found, _ = find_controller(task, policy, options, subject="The starting policy")
        if isinstance(policy, Network):
            return policy, found
    raise ValueError(f"start must be a run's folder, a policy's file, a Run or a Network, not {policy!r:.60}")


def inherited(policy: Network, method: str, asked: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """The hyper-parameters that follow from the starting policy, which must suit the method.

    `names` are the observations'.
    """
    if policy.output_clip or (policy.activation == "elu" and policy.depth > 1):
        raise ValueError(f"{method} cannot start from a policy with ELU layers or gSDE's clip. Train it on in SB3")
    if (policy.squash == "tanh") != method.endswith("sac"):
        suits = "sac" if policy.squash == "tanh" else "ppo"
        raise ValueError(f"{method} cannot start from a policy whose actions go through {policy.squash}. Use {suits}")
    if policy.angles and method != "ppo":
        raise ValueError(f"{method} cannot start from a policy that wraps its `angles`. Use ppo")
    if method == "ars":
        if policy.depth > 1:
            raise ValueError("ars can start only from a linear policy. Use ppo")
        return {}
    shape: dict[str, Any] = {"layers": tuple(len(bias) for _, bias in policy.layers[:-1])}
    shape |= {"activation": policy.activation} if policy.depth > 1 else {}
    shape |= {"angles": tuple(names[i] for i in policy.angles)} if method == "ppo" else {}
    for name in shape.keys() & asked.keys():
        if asked[name] != shape[name]:
            raise ValueError(f"The starting policy has {name}={shape[name]!r}, so hyper cannot set {asked[name]!r}")
    if policy.spread and method.endswith("ppo") and "log_std_init" not in asked:
        shape["log_std_init"] = round(float(policy.spread[1].mean()), 3)
    return shape
