"""From a task and a policy to a file."""

import re
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from fx2d_gym.advice import argument
from fx2d_gym.control.requirements import Given, assess, has_requirements, misses, requirements_of
from fx2d_gym.episode.options import Kind, given, of_kinds, option_names
from fx2d_gym.exporting.c_header import c_header
from fx2d_gym.exporting.controller import describe
from fx2d_gym.extras import require
from fx2d_gym.learners.seeds import VALIDATION
from fx2d_gym.planning.mpc import MPC
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.policy import Policy
from fx2d_gym.policies.sb3_import import NormalizedModel, from_sb3, with_normalization
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.lookup import TaskLike, find_task
from fx2d_sim.spec.atomic import write_atomically


def export(
    task: TaskLike,
    policy: Any,
    out: str | PathLike[str],
    *,
    name: str = "fx2d",
    requirements: Given = None,
    force: bool = False,
    **options: Any,
) -> None:
    """Write a controller as a C99 header or an ONNX graph, which turns observations into commands in SI units.

    The file holds the normalisation, the history, any classical controller that an agent acts through, the scaling of
    the actions, and the step. An existing file is replaced whole or not at all.

    Args:
        task: The task that the controller was made for.
        policy: "pid" or "agent" for the stored ones, "untuned", what `fx2d train` or `fx2d tune` wrote, any `Policy`
            such as a `Network` or a `Baseline`, or a Stable-Baselines3 model that `from_sb3` takes.
        out: A path that ends in .h or .onnx. ONNX needs the `export` extra.
        name: What the header's names begin with: "arm" gives `arm_step`, `ARM_DT` and so on. It names an ONNX graph.
        requirements: Changes, as in `train`, to those of the task and of the controller's run. If there are any, the
            controller is measured, and the file's comment has the results and its margins.
        force: Whether to write a controller that misses a requirement.
        **options: Those of the environment. By default, those that the controller was made with.

    Raises:
        ValueError: The policy misses a requirement, cannot run without Python, or was made for other observations,
            actions or another step.
    """
    path = Path(out)
    if path.suffix not in (".h", ".onnx"):
        raise ValueError(f"{path} must end in .h for a C header, or in .onnx")
    if not (isinstance(name, str) and re.fullmatch("[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name)):
        raise ValueError(
            f"The name {name!r} cannot begin a name in C. Start with a letter, and use only ASCII letters and digits, "
            "with single underscores between them"
        )
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}")
    if path.suffix == ".onnx":
        require("export", "Exporting to ONNX")
    _check_options(task, options)
    policy, options, batch = find_controller(task, _traceable(policy), options)
    with closing(batch.device):
        controller = describe(batch.episode, policy)
    if has_requirements(find_task(task)) or policy.interface.requirements or requirements is not None:
        controller.notes.extend(_assessed(Problem(task, options), policy, requirements, force))
    if path.suffix == ".h":
        write_atomically(path, c_header(controller, name))
    else:
        from fx2d_gym.exporting.onnx_graph import onnx_model

        write_atomically(path, onnx_model(controller, name))


def _assessed(problem: Problem, policy: Policy, requirements: Given, force: bool) -> list[str]:
    """Lines on the margins and the requirements, measured on the episodes that judged its run."""
    if not (required := requirements_of(problem, requirements, policy.interface.requirements)):
        return []
    findings, margins = assess(problem, policy, required, VALIDATION, with_margins=True)
    if (missed := misses(findings)) and not force:
        raise ValueError(
            f"This controller {missed}. Nothing was written. Tune or train it to the requirements, or pass "
            f"{argument('force', True)} to export it as it is"
        )
    found = "none, since the loop does not work as it is"
    if margins:
        gain = (
            f"gain {margins.gain_down:g} dB down and {margins.gain_up:g} dB up, " if margins.gain_up is not None else ""
        )
        found = f"{gain}delay {margins.delay:g} s"
    return [f"Simulated margins: {found}.", *(f"{'Met' if each.met else 'MISSED'}: {each}." for each in findings)]


def _check_options(task: TaskLike, options: dict[str, Any]) -> None:
    if options.get("pixels"):
        raise ValueError("A policy that sees pixels cannot be exported: the file takes the task's own observations")
    kind = find_task(task)
    simulated = {*of_kinds(kind, options, Kind.CONDITION), "observation_type"} & option_names(kind)
    if unused := [name for name in given(options) if name in simulated]:
        raise ValueError(f"{unused[0]} belongs to the simulation and is no part of a controller, so leave it out")


def _traceable(policy: Any) -> Any:
    if isinstance(policy := with_normalization(policy), Policy | str | PathLike):
        return policy
    if isinstance(policy, NormalizedModel):
        return from_sb3(policy.model, policy.normalizer)
    if isinstance(policy, MPC):
        raise ValueError("MPC cannot be exported: at every step it runs the simulator from the true state")
    raise ValueError(
        f"{policy!r:.60} cannot be exported, since it is not a recorded program. "
        "Write it in NumPy as Policy(function), or give its layers to Network"
    )
