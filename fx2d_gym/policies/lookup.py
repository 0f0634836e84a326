"""The one way to find a controller, by name, path or object, and to check that it suits a task."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from fx2d_gym.advice import either, run_of
from fx2d_gym.api.batch import Batch
from fx2d_gym.episode.options import Kind, given, of_kinds
from fx2d_gym.policies.baseline import Baseline, controller_modes
from fx2d_gym.policies.interface import Interface
from fx2d_gym.policies.measuring import FEW, interface_of, mode_of
from fx2d_gym.policies.network import POLICY_FILE, Network, load_policy
from fx2d_gym.policies.policy import TaskController
from fx2d_gym.policies.sb3_import import with_normalization
from fx2d_gym.task.catalog import is_standard
from fx2d_gym.task.gains import GAINS_FILE, config_folder
from fx2d_gym.task.lookup import TaskLike, find_task
from fx2d_gym.task.task import Task


class Found(NamedTuple):
    policy: Any
    """A `Policy`, or else the function, object with `predict`, array or None that was given."""
    options: dict[str, Any]
    """Those that were given, on top of those that the controller was made with."""
    batch: Batch
    """The task under those options."""


def find_controller(
    task: TaskLike, controller: Any, options: Mapping[str, Any], worlds: int = FEW, subject: str = "This policy"
) -> Found:
    """`controller` is "pid", "untuned", "agent", "controller", what `train` or `tune` wrote, or an object."""
    kind, options = find_task(task), given(options)
    if isinstance(controller, str) and controller == "controller":
        options.setdefault("control_mode", kind.controller_mode)
        batch = Batch(kind, worlds, **options)
        if (actuation := batch.episode.actuation).through:
            raise ValueError(f"The controller is already inside action_type={actuation.kind!r}. Pass no policy.")
        return Found(TaskController(batch.episode.task, actuation.gains), options, batch)
    policy = _stored(kind, controller, options) if isinstance(controller, str | PathLike) else controller
    policy = with_normalization(policy)
    made = interface if isinstance(interface := getattr(policy, "interface", None), Interface) else Interface()
    options = made.options_for(kind, options, subject)
    batch = Batch(kind, worlds, **options)
    try:
        made.check(interface_of(batch.episode, options, made.controller_gains), subject)
        if isinstance(policy, Network):
            _check_sizes(policy, batch, subject)
    except ValueError:
        batch.device.close()
        raise
    return Found(policy, options, batch)


def _check_sizes(policy: Network, batch: Batch, subject: str) -> None:
    """A network that was made by hand or imported records no names."""
    made, here = (policy.inputs, len(policy.layers[-1][1])), (len(batch.observation_names), len(batch.action_names))
    if made != here:
        raise ValueError(
            f"{subject} takes {made[0]} observations and gives {made[1]} actions, and {type(batch.task).__name__} has "
            f"{here[0]} and {here[1]}. Pass the options that it was trained with, such as `history`"
        )


def _stored(kind: type[Task], name: str | PathLike[str], options: Mapping[str, Any]) -> Any:
    """Gains are in SI units, so a classical controller is made anew for the options, such as `dt`."""
    mode, own = options.get("control_mode"), of_kinds(kind, options, ~Kind.CONDITION)
    for agents_only in "action_type", "levels", "residual_scale":
        own.pop(agents_only, None)
    if name == "agent":
        return reference_policy(kind, mode)
    if name == "pid":
        return reference_baseline(kind, **own)
    if name == "untuned":
        refuse_standard(kind)
        return Baseline(kind, **own)
    if not (path := Path(name)).exists():
        raise FileNotFoundError(
            f"{path} does not exist. A controller is pid, untuned, agent, or what train or tune wrote"
        )
    tuned = (path / GAINS_FILE).exists() and not (path / POLICY_FILE).exists()
    return Baseline(kind, path, **own) if tuned or path.suffix == ".json" else load_policy(path)


def reference_baseline(task: Any, **options: Any) -> Baseline:
    """The task's classical controller, with the tuned gains that are stored for its control mode.

    Raises:
        FileNotFoundError: No gains are stored for this task and mode. `fx2d reference` makes them.
        ValueError: It is a standard task, which has no classical controller.
    """
    refuse_standard(kind := find_task(task))
    mode = options.get("control_mode") or controller_modes(kind)[0]
    return Baseline(task, _reference(kind, mode, GAINS_FILE), **options)


def reference_policy(task: Any, control_mode: str | None = None) -> Network:
    """The trained policy that is stored for a task, in a control mode or in the task's default one.

    Raises:
        FileNotFoundError: No policy is stored for this task and mode. `fx2d reference` makes one.
    """
    return load_policy(_reference(find_task(task), control_mode or mode_of(Batch(task, FEW).task), POLICY_FILE))


def refuse_standard(task: Any) -> None:
    if is_standard(kind := find_task(task)):
        raise ValueError(
            f"{kind.__name__} has no classical controller, only a stored agent. "
            f"{run_of('tune', kind.__name__)} tunes linear feedback on its observations"
        )


def _reference(kind: type[Task], mode: Any, name: str) -> Path:
    mode = mode if isinstance(mode, str) else "mixed"
    if not (path := config_folder(kind) / mode / name).exists():
        command = f"fx2d reference {kind.__name__} --mode {mode}" if is_standard(kind) else "fx2d reference"
        maker = either(f"`{command}`", f"In a terminal, `{command}`")
        instead = ', and "untuned" names the gains in the task\'s code' if name == GAINS_FILE else ""
        raise FileNotFoundError(f"{kind.__name__} has no stored {name} for {mode} mode. {maker} makes it{instead}")
    return path
