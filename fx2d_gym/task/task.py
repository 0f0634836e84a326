"""The class that a task's author fills in."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

from fx2d_gym.task.named import Named, Range, Value
from fx2d_gym.task.storage import Memory
from fx2d_gym.task.world import World
from fx2d_sim.render.camera import Camera as Camera
from fx2d_sim.spec.parts import Blueprint
from fx2d_sim.trace.errors import TraceError


class Gain(NamedTuple):
    """A tunable number or vector. A positive range is searched on a log scale."""

    value: float | tuple[float, ...]
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Marker:
    """A goal to draw: a disc, or a box if it has a size."""

    position: Value
    radius: float = 0.05
    angle: Value = 0.0
    size: tuple[float, float] | None = None
    color: tuple[int, int, int, int] = (46, 160, 67, 200)


class Task:
    """A scene, and what to do in it. Each hook is written for one world in NumPy, and is run only to record it."""

    scene: str | PathLike[str] = "scene.yaml"
    """Relative to the file that defines the task."""
    dt: float = 0.02
    substeps: int | None = None
    """None takes the engine's default for `dt`."""
    fine_substeps: int | None = None
    """Replaces `substeps` with `softness`, or with a motor that is not in effort mode. Both add quick springs."""
    max_episode_steps: int = 500
    solved: float | None = None
    ends_in_success: bool = False
    """Whether termination is the goal, and not a failure."""
    control_mode: str | Mapping[str, str] | None = None
    """None keeps each joint's mode from the scene file."""
    control_modes: tuple[str, ...] = ("position", "velocity", "effort")
    motors: tuple[str, ...] | None = None
    """None means every joint that has a motor."""
    ranges: Mapping[str, Range] = {}
    """Drawn for each episode into `world.drawn`. Each is also a keyword option."""
    pushed: str | None = None
    """The body that the `push` option shoves. None means the first dynamic one."""
    camera: Camera = Camera()
    controller_mode: str = "effort"
    controller_modes: tuple[str, ...] = ()
    """Further modes that `control` can command. It finds the one in use in `modes`."""
    gains: Mapping[str, Gain] = {}

    folder: ClassVar[Path]
    blueprint: Blueprint
    modes: dict[str, str]
    action_ranges: dict[str, Range]

    def __init_subclass__(cls) -> None:
        cls.folder = Path(getattr(inspect.getmodule(cls), "__file__", None) or "notebook").resolve().parent

    def reset(self, world: World) -> None:
        """Start an episode, from the values in the scene file."""

    def actions(self, motors: dict[str, Range]) -> dict[str, Range]:
        """Name the actions and their ranges, given each motor's range in its control mode."""
        return motors

    def act(self, world: World, command: Named) -> None:
        """Apply the actions, which are already scaled to their ranges."""
        world.motors.target = command.vector

    def before_step(self, world: World) -> None:
        """Apply forces."""

    def after_step(self, world: World) -> None:
        """Update `world.vars`."""

    def observe(self, world: World) -> dict[str, Value]:
        joints = {name: world.joint(name) for name in world.joint_names}
        positions = {f"{name}_position": joint.position for name, joint in joints.items()}
        return positions | {f"{name}_speed": joint.speed for name, joint in joints.items()}

    def reward(self, world: World) -> dict[str, Value]:
        """The terms of the reward, which are summed and also reported one by one."""
        raise TraceError(f"{type(self).__name__} needs a method `reward(self, world)` that returns a dict of terms.")

    def terminated(self, world: World) -> Value:
        return False

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        """Pairs of set-point and actual value, for tracking metrics."""
        return {}

    def markers(self, world: World) -> list[Marker]:
        return []

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """The classical controller: a command in SI units for each action, in `controller_mode`."""
        raise TraceError(f"{type(self).__name__} has no classical controller. Give it `gains` and a `control` method.")

    def scene_path(self) -> Path:
        """Look beside the file of the task, then beside those of the tasks that it derives from."""
        paths = [vars(kind)["folder"] / self.scene for kind in type(self).__mro__ if "folder" in vars(kind)]
        return next((path for path in paths if path.exists()), paths[0])


def scene_task(scene: str | PathLike[str], reward: Callable[[World], Any], **attributes: Any) -> type[Task]:
    """A scene file's motors as actions and its joints as observations. Further keywords set class attributes."""
    path = Path(scene).resolve()
    name = "".join(filter(str.isalnum, path.stem.title())) or "Scene"
    kind = type(name, (Task,), {"scene": path, "reward": staticmethod(reward), **attributes})
    remakers[kind] = partial(scene_task, path, reward, **attributes)
    return kind


remakers: WeakKeyDictionary[type[Task], Callable[[], type[Task]]] = WeakKeyDictionary()
"""How another process gets a task class that it cannot import."""
