"""Where a task's tuned gains are kept, and which gains the controller inside an environment gets."""

from collections.abc import Mapping
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

from fx2d_gym.advice import run_of
from fx2d_gym.task.catalog import PACKAGE, slug
from fx2d_gym.task.task import Task
from fx2d_gym.versioned_json import file_in, from_json, plain, to_json
from fx2d_sim.spec.atomic import write_atomically

GAINS_FILE = "gains.json"


def _record_interface(content: dict[str, Any]) -> None:
    """Version 1 recorded only the task and the control mode, so such gains run under any settings."""
    content["about"] = {"task": content.pop("task"), "options": {"control_mode": content.pop("control_mode")}}
    content["about"]["options"]["history"] = None


MIGRATIONS = (_record_interface,)


@runtime_checkable
class TunedController(Protocol):
    """A `Baseline`."""

    interface: Any
    parameters: dict[str, Any]


GainsLike: TypeAlias = Mapping[str, Any] | str | PathLike[str] | TunedController


def config_folder(task_class: type[Task]) -> Path:
    """A built-in task keeps its recipe and references in configs/[<group>/]<name>/, and a user's in its own folder."""
    if not task_class.__module__.startswith(f"{PACKAGE}."):
        return Path(task_class.folder)
    group = task_class.__module__.removeprefix(f"{PACKAGE}.").split(".")[:-2]
    return Path(str(resources.files("fx2d_gym.configs")), *group, slug(task_class.__name__))


def write_gains(path: str | Path, gains: Mapping[str, Any], about: Mapping[str, Any]) -> None:
    write_atomically(file_in(path, GAINS_FILE), to_json("gains", plain({"gains": gains, "about": about}), MIGRATIONS))


def _read(file: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    saved = from_json("gains", file.read_bytes(), file, MIGRATIONS)
    return saved["gains"], saved["about"]


def read_gains(source: Any, task_class: type[Task]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The gains of a `Baseline`, a gains file or its folder, and the record of their interface."""
    if isinstance(source, TunedController) and source.interface.task:
        gains, about = source.parameters, source.interface.record()
    elif isinstance(source, str | PathLike):
        if not (file := file_in(Path(source), GAINS_FILE)).is_file():
            raise FileNotFoundError(f"There are no gains at {file}. {run_of('tune')} writes them")
        gains, about = _read(file)
    else:
        raise TypeError(f"Gains are a mapping, a Baseline, or a gains file or its folder, not {source!r:.80}")
    holder = source if isinstance(source, str | PathLike) else "This controller"
    if (owner := about["task"]) not in [kind.__name__ for kind in task_class.__mro__]:
        raise ValueError(f"{holder} holds gains for {owner}, not for {task_class.__name__}")
    if task_class.gains and (absent := [name for name in gains if name not in task_class.gains]):
        raise ValueError(f"{holder} holds the gain {absent[0]!r}, which {task_class.__name__} lacks: tune it again")
    return gains, about


def chosen_gains(task: Task, through: bool, given: GainsLike | None) -> Mapping[str, Any]:
    """What `controller_gains` stands for. Where an agent acts through the controller, the default is the tuned one."""
    if given is None:
        given = _reference_gains(task) if through else {}
    if isinstance(given, Mapping):
        return given
    gains, about = read_gains(given, type(task))
    mode = about["options"]["control_mode"]
    if task.modes and task.modes != (mode if isinstance(mode, Mapping) else dict.fromkeys(task.modes, mode)):
        raise ValueError(f"controller_gains were tuned in another control mode: pass control_mode={mode!r} with them")
    return gains


def _reference_gains(task: Task) -> GainsLike:
    """The file of `fx2d reference`, for this task or for one whose controller it inherits. Without one, no gains."""
    modes, own = set(task.modes.values()) or {str(task.control_mode)}, type(task)
    if task.gains and len(modes) == 1:
        (mode,) = modes
        for kind in own.__mro__:
            if issubclass(kind, Task) and (kind.control, kind.gains) == (own.control, own.gains):
                file = config_folder(kind) / mode / GAINS_FILE
                # Tasks that are defined side by side share a folder.
                if file.is_file() and _read(file)[1]["task"] == kind.__name__:
                    return file
    return {}
