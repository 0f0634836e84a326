"""Training that begins from an earlier policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fx2d_gym.policies.network import Network, load_policy
from fx2d_gym.policies.policy import check_fit, stated_options
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.runs.run import Run


def starting_policy(start: Any) -> Network:
    policy = start.controller if isinstance(start, Run) else start
    policy = load_policy(policy) if isinstance(policy, str | Path) else policy
    if not isinstance(policy, Network):
        raise ValueError(f"start must be a run's folder, a policy's file, a Run or a Network, not {policy!r:.60}")
    return policy


def inherited(policy: Network, problem: Problem, method: str, asked: Mapping[str, Any]) -> dict[str, Any]:
    """The hyper-parameters that follow from the starting policy, which must suit the task and the method."""
    if "options" in policy.about:
        theirs, ours = (stated_options(about["options"]) for about in (policy.about, problem.about_policy()))
        if name := next((name for name in theirs if theirs[name] != ours.get(name)), None):
            raise ValueError(f"The starting policy was made for {name}={theirs[name]!r}, not {ours.get(name)!r}")
    check_fit(policy, problem, problem.name, "The starting policy")
    sizes = policy.inputs, *(len(bias) for _, bias in policy.layers)
    if (sizes[0], sizes[-1]) != (wanted := (len(problem.observation_names), len(problem.action_names))):
        raise ValueError(
            f"The starting policy has {sizes[0]} observations and {sizes[-1]} actions, and {problem.name} has "
            f"{wanted[0]} and {wanted[1]}"
        )
    if (policy.squash == "tanh") != method.endswith("sac"):
        suits = "sac" if policy.squash == "tanh" else "ppo"
        raise ValueError(f"{method} cannot start from a policy whose actions go through {policy.squash}. Use {suits}")
    if method == "ars":
        if policy.depth > 1:
            raise ValueError("ars can start only from a linear policy. Use ppo")
        return {}
    shape: dict[str, Any] = {"layers": sizes[1:-1]} | ({"activation": policy.activation} if policy.depth > 1 else {})
    for name in shape.keys() & asked.keys():
        if asked[name] != shape[name]:
            raise ValueError(f"The starting policy has {name}={shape[name]!r}, so hyper cannot set {asked[name]!r}")
    explored = "log_std" in policy.about and "log_std_init" not in asked
    return shape | ({"log_std_init": policy.about["log_std"]} if explored else {})
