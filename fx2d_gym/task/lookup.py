"""Finding a task's class: a built-in one by name or id, and a user's own by folder."""

import sys
from difflib import get_close_matches
from functools import cache, partial
from hashlib import sha256
from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from fx2d_gym.task.catalog import built_in_tasks
from fx2d_gym.task.task import Task, task_factories

TaskLike: TypeAlias = "str | PathLike[str] | type[Task] | TaskReference"


def find_task(task: TaskLike) -> type[Task]:
    """The class of a task, given its name in any case, its full id, its folder or .py file, or the class itself.

    A file is run, and the last subclass of `Task` that it defines is taken.

    Raises:
        ValueError: There is no such task. The message suggests the nearest name.
    """
    if isinstance(task, TaskReference):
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
    close = [names[name] for name in get_close_matches(short.lower(), names, 1)]
    hint = f"Did you mean {close[0]}?" if close else f"The built-in tasks are {', '.join(built_in_tasks())}."
    raise ValueError(f"{str(task)!r} is neither a built-in task nor a folder with a task.py. {hint}")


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


class TaskReference:
    """Stands for a task's class, and pickles whether or not that class can be imported."""

    def __init__(self, task: TaskLike) -> None:
        self.kind = find_task(task)

    def __deepcopy__(self, memo: Any) -> "TaskReference":
        return self

    def __getstate__(self) -> Any:
        return task_factories.get(self.kind) or partial(find_task, self.kind)

    def __setstate__(self, factory: Any) -> None:
        self.kind = factory()
