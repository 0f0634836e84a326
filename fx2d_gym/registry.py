"""Finding tasks: the built-in ones by name or id, and users' own by folder or class."""

import ast
import sys
from difflib import get_close_matches
from functools import cache, partial
from hashlib import sha256
from importlib import import_module, resources
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import gymnasium
from gymnasium.envs.registration import EnvSpec

if TYPE_CHECKING:
    from fx2d_gym.task.task import Task

TaskLike: TypeAlias = "str | PathLike[str] | type[Task] | TaskReference"


class _Listing(NamedTuple):
    module: str
    max_episode_steps: int
    solved: float | None


@cache
def _built_in() -> dict[str, _Listing]:
    """Read what Gymnasium's registry needs from each task's source, which is far quicker than importing it."""
    listings = {}
    for folder in resources.files("fx2d_gym.envs").iterdir():
        if not (folder / "task.py").is_file():
            continue
        for node in ast.parse((folder / "task.py").read_bytes()).body:
            lines = node.body if isinstance(node, ast.ClassDef) else []
            values = {ast.unparse(line.targets[0]): line.value for line in lines if isinstance(line, ast.Assign)}
            if isinstance(node, ast.ClassDef) and {"max_episode_steps", "solved"} <= values.keys():
                facts = (ast.literal_eval(values[name]) for name in ("max_episode_steps", "solved"))
                listings[node.name] = _Listing(f"fx2d_gym.envs.{folder.name}.task", *facts)
    return dict(sorted(listings.items()))


def task_names() -> list[str]:
    return list(_built_in())


def _spec(name: str, task: TaskLike, max_episode_steps: int, solved: float | None) -> EnvSpec:
    # Env checks its own calls, and the two wrappers would take a tenth of its time.
    return EnvSpec(
        f"Fx2D/{name}-v0",
        entry_point="fx2d_gym.env:Env",
        vector_entry_point="fx2d_gym.vector:VectorEnv",
        max_episode_steps=max_episode_steps,
        reward_threshold=solved,
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"task": task},
    )


def register_tasks() -> None:
    for name, listing in _built_in().items():
        spec = _spec(name, name, listing.max_episode_steps, listing.solved)
        gymnasium.registry[spec.id] = spec


def find_task(task: TaskLike) -> "type[Task]":
    """The class for a short name, a full id, or a folder that holds a task.py."""
    from fx2d_gym.task.task import Task

    if isinstance(task, TaskReference):
        return task.kind
    if isinstance(task, type) and issubclass(task, Task):
        return task
    if not isinstance(task, str | PathLike):
        raise TypeError(f"A task is a name, a folder or a subclass of fx2d_gym.Task, not {task!r}")
    names = {name.lower(): name for name in _built_in()}
    short = str(task).removeprefix("fx2d_gym:").removeprefix("Fx2D/").removesuffix("-v0")
    file = Path(task) if Path(task).suffix == ".py" else Path(task, "task.py")
    if file.is_file() and not (isinstance(task, str) and short in _built_in()):
        return _load_file(file.resolve(), file.read_bytes())
    if name := names.get(short.lower()):
        kind: type[Task] = getattr(import_module(_built_in()[name].module), name)
        return kind
    close = [names[name] for name in get_close_matches(short.lower(), names, 1)]
    hint = f"Did you mean {close[0]}?" if close else f"The built-in tasks are {', '.join(_built_in())}."
    raise ValueError(f"{str(task)!r} is neither a built-in task nor a folder with a task.py. {hint}")


@cache
def _load_file(file: Path, source: bytes) -> "type[Task]":
    from fx2d_gym.task.task import Task, remakers

    module = ModuleType(f"fx2d_task_{sha256(bytes(file) + source).hexdigest()[:12]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec"), vars(module))
    kinds = [kind for kind in vars(module).values() if isinstance(kind, type) and issubclass(kind, Task)]
    own = [kind for kind in kinds if kind.__module__ == module.__name__ or kind in remakers]
    if not own:
        raise ValueError(f"{file} defines no subclass of fx2d_gym.Task")
    own[-1].folder = file.parent
    remakers[own[-1]] = partial(find_task, file)
    return own[-1]


class TaskReference:
    """Stands for a task's class, and pickles whether or not that class can be imported."""

    def __init__(self, task: TaskLike) -> None:
        self.kind = find_task(task)

    def __deepcopy__(self, memo: Any) -> "TaskReference":
        return self

    def __getstate__(self) -> Any:
        from fx2d_gym.task.task import remakers

        return remakers.get(self.kind) or partial(find_task, self.kind)

    def __setstate__(self, remake: Any) -> None:
        self.kind = remake()


def _spec_of(task: TaskLike) -> EnvSpec:
    kind = find_task(task)
    name = "".join(filter(str.isalnum, kind.__name__))
    built_in = name in _built_in() and kind.__module__ == _built_in()[name].module
    return _spec(name, name if built_in else TaskReference(kind), kind.max_episode_steps, kind.solved)


def make(task: TaskLike, **options: Any) -> gymnasium.Env[Any, Any]:
    """`gymnasium.make` for any task, registered or not."""
    return gymnasium.make(_spec_of(task), **options)


def make_vec(task: TaskLike, num_envs: int = 1, **options: Any) -> gymnasium.vector.VectorEnv[Any, Any, Any]:
    """`gymnasium.make_vec` for any task, registered or not."""
    return gymnasium.make_vec(_spec_of(task), num_envs, **options)
