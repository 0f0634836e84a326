"""Finding a task's class: a built-in one by name or id, and a user's own by folder."""

import re
import sys
from difflib import get_close_matches
from functools import cache, partial, reduce
from hashlib import sha256
from importlib import import_module
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, Self, TypeAlias

from fx2d_gym.task.catalog import built_in_tasks, listing_of
from fx2d_gym.task.task import Task, scene_task, task_factories
from fx2d_sim.pickling import Form, picklable

TaskLike: TypeAlias = "str | PathLike[str] | type[Task] | TaskReference"
_NO_ADDRESS = "<task "


def find_task(task: TaskLike) -> type[Task]:
    """The class of a task, given its name in any case, its full id, its folder or .py file, or the class itself.

    A file is run, and the last subclass of `Task` that it defines is taken. "module:Class" imports a class.

    Raises:
        ValueError: There is no such task. The message suggests the nearest name.
    """
    if isinstance(task, TaskReference | TaskAddress):
        return task.kind
    if isinstance(task, type) and issubclass(task, Task):
        return task
    if not isinstance(task, str | PathLike):
        raise TypeError(f"A task is a name, a folder or a subclass of fx2d_gym.Task, not {task!r}")
    names = {name.lower(): name for name in built_in_tasks()}
    short = str(task).removeprefix("fx2d_gym:").removeprefix("Fx2D/").removesuffix("-v0")
    file = Path(task) if Path(task).suffix == ".py" else Path(task, "task.py")
    if file.is_file() and not (isinstance(task, str) and short in built_in_tasks()):
        return _load_file(file.resolve(), file.read_bytes())
    if name := names.get(short.lower()):
        kind: type[Task] = getattr(import_module(built_in_tasks()[name].module), name)
        return kind
    if re.fullmatch(r"[\w.]+:[\w.]+", str(task)):
        return _import_task(str(task))
    if str(task).startswith(_NO_ADDRESS):
        raise ValueError(f"{task} has no folder and cannot be imported. Pass its class as `task=`.")
    close = [names[name] for name in get_close_matches(short.lower(), names, 1)]
    hint = f"Did you mean {close[0]}?" if close else f"The built-in tasks are {', '.join(built_in_tasks())}."
    raise ValueError(f"{str(task)!r} is neither a built-in task nor a folder with a task.py. {hint}")


def _import_task(address: str) -> type[Task]:
    try:
        kind = resolve_name(address)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"The task {address!r} cannot be imported: {error}. Pass its class as `task=`.") from error
    if not (isinstance(kind, type) and issubclass(kind, Task)):
        raise ValueError(f"{address!r} is not a subclass of fx2d_gym.Task")
    return kind


@cache
def _load_file(file: Path, source: bytes) -> type[Task]:
    module = ModuleType(f"fx2d_task_{sha256(bytes(file) + source).hexdigest()[:12]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec"), vars(module))
    kinds = [kind for kind in vars(module).values() if isinstance(kind, type) and issubclass(kind, Task)]
    own = [kind for kind in kinds if kind.__module__ == module.__name__ or kind in task_factories]
    if not own:
        raise ValueError(f"{file} defines no subclass of fx2d_gym.Task")
    own[-1].folder = file.parent
    task_factories[own[-1]] = partial(find_task, file)
    return own[-1]


@picklable("fx2d_gym.TaskReference")
class TaskReference:
    """Stands for a task's class, and pickles whether or not that class can be imported."""

    def __init__(self, task: TaskLike) -> None:
        self.kind = find_task(task)

    def __deepcopy__(self, memo: Any = None) -> Self:
        return self

    __copy__ = __deepcopy__

    def _to_form(self) -> Form:
        factory: Any = task_factories.get(self.kind)
        if factory is None:
            return {"task": self.kind.__name__ if listing_of(self.kind) else self.kind}
        if factory.func is find_task:
            return {"task": str(factory.args[0])}
        return {"scene": str(factory.args[0]), "reward": factory.args[1], "attributes": factory.keywords}

    @classmethod
    def _from_form(cls, form: Form) -> Self:
        return cls(form["task"] if "task" in form else scene_task(form["scene"], form["reward"], **form["attributes"]))

    def __setstate__(self, factory: Any) -> None:
        """From a pickle of 0.1 or 0.2."""
        self.kind = factory()


@picklable("fx2d_gym.TaskAddress")
class TaskAddress(str):
    """A task's file or "module:Class", for an `EnvSpec`. Saved as JSON it is that text, and otherwise the class."""

    kind: type[Task]

    def __new__(cls, task: TaskLike) -> Self:
        kind = find_task(task)
        module, factory = sys.modules.get(kind.__module__), task_factories.get(kind)
        if isinstance(factory, partial) and factory.func is find_task:
            text = str(factory.args[0])
        elif reduce(lambda owner, name: getattr(owner, name, None), kind.__qualname__.split("."), module) is kind:
            text = f"{kind.__module__}:{kind.__qualname__}"
        else:
            text = f"{_NO_ADDRESS}{kind.__name__}>"
        address = super().__new__(cls, text)
        address.kind = kind
        return address

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def _to_form(self) -> Form:
        return {"task": TaskReference(self.kind)}

    @classmethod
    def _from_form(cls, form: Form) -> Self:
        return cls(form["task"])
