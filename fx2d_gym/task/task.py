"""The class that a task's author fills in."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, NoReturn
from weakref import WeakKeyDictionary

from fx2d_gym.task.named import Named, Range, Value
from fx2d_gym.task.storage import Memory
from fx2d_gym.task.world import World
from fx2d_sim.loading.files import split_options
from fx2d_sim.pickling import picklable
from fx2d_sim.render.camera import Camera as Camera
from fx2d_sim.spec.files import MODEL_SUFFIXES
from fx2d_sim.spec.geometry import Geometry
from fx2d_sim.spec.parts import Blueprint
from fx2d_sim.trace.errors import TraceError


@picklable("fx2d_gym.Gain")
class Gain(NamedTuple):
    """A number or a vector of a classical controller, with the range in which it is tuned.

    A range above 0 is searched on a log scale.
    """

    value: float | tuple[float, ...]
    """The starting value: a number, or a tuple for a vector."""
    low: float
    """The least value that tuning may give each element."""
    high: float
    """The greatest value that tuning may give each element."""


@picklable("fx2d_gym.Marker")
@dataclass(frozen=True, slots=True)
class Marker:
    """A goal to draw, from a task's `markers`: a disc, a box or a polygon. It takes no part in the physics."""

    position: Value
    """The (x, y) in the world of its centre, or of a polygon's frame, in m."""
    radius: float = 0.05
    """The disc's radius, in m."""
    angle: Value = 0.0
    """The angle of a box or a polygon, in rad."""
    size: tuple[float, float] | None = None
    """The box's width and height, in m."""
    color: tuple[int, int, int, int] = (46, 160, 67, 200)
    """Red, green, blue and alpha, from 0 to 255."""
    polygon: Sequence[Sequence[float]] | None = None
    """The polygon's corners in its frame, in m. It may be concave. With no `size` or `polygon`, a disc is drawn."""

    def __post_init__(self) -> None:
        if self.polygon is None:
            return
        if self.size is not None:
            raise ValueError("Give a Marker a `size` or a `polygon`, not both.")
        try:
            corners = Geometry(polygon=tuple((float(x), float(y)) for x, y in self.polygon)).polygon
        except (TypeError, ValueError, TraceError) as error:
            raise ValueError(
                "A Marker's `polygon` must be three or more (x, y) in plain numbers, whose sides do not cross. "
                "Only its `position` and `angle` may be simulated values."
            ) from error
        object.__setattr__(self, "polygon", corners)


def refuse_change(what: str) -> NoReturn:
    raise AttributeError(
        f"{what} is fixed once the environment is made. Pass it as a keyword of `make`. For a value that changes, "
        "use the task's `reset_options`, its `ranges` with `set_ranges`, or `world.vars` with `modify`."
    )


class Task:
    """A scene, and what to do in it. Subclass it, set the attributes and override the hooks.

    Each hook is written in NumPy for one world. It is traced: called on symbolic values when the environment is made,
    and replayed for every world by the compiled VM. So it cannot branch on a simulated value or keep one in `self`: use
    `np.where` and `world.vars`.

    A step runs `act`, `before_step`, the physics, `after_step`, `observe`, `reward` and `terminated`. Any class
    attribute, yours included, is also a keyword of `make`.
    """

    scene: str | PathLike[str] = "scene.yaml"
    """The scene file, or an MJCF or URDF model, relative to the file that defines the task."""
    import_options: Mapping[str, Any] = {}
    """For a model: `motor`, `lock`, `plane` and `accept_difference`, which are the options of `fx2d import`."""
    dt: float = 0.02
    """The length of one step, in s."""
    substeps: int | None = None
    """The solver's substeps in one step. None takes one per millisecond."""
    fine_substeps: int | None = None
    """Replaces `substeps` with `softness`, or with a motor not in effort mode, since both add stiff springs."""
    max_episode_steps: int = 500
    """The number of steps after which an episode is truncated."""
    solved: float | None = None
    """The return at which the task counts as solved: Gymnasium's `reward_threshold`."""
    ends_in_success: bool = False
    """Whether reports count termination as reaching the goal, and not as a failure."""
    units: Mapping[str, str] = {}
    """For reports: the unit of each signal in `tracking`, and of any observation that they should plot too."""
    control_mode: str | Mapping[str, str] | None = None
    """"position", "velocity" or "effort", or a mode by joint name. None keeps the scene file's modes."""
    control_modes: tuple[str, ...] = ("position", "velocity", "effort")
    """The modes that this task allows."""
    motors: tuple[str, ...] | None = None
    """The joints that actions drive, in order. None means every joint that has a motor."""
    ranges: Mapping[str, Range] = {}
    """A (low, high) by name, drawn uniformly for each episode into `world.drawn`. Each is a keyword of `make` too."""
    conditions: Mapping[str, Any] = {}
    """Defaults for conditions, such as `{"action_delay": 0.5}`. A keyword of `make` replaces the one of its name."""
    reset_options: Mapping[str, Any] = {}
    """The default of each number or array that `env.reset(options=...)` accepts, read as `world.options.NAME`."""
    pushed: str | None = None
    """The body that the `push` option shoves. None means the first dynamic one."""
    camera: Camera = Camera()
    """The part of the world that pictures show."""
    controller_mode: str = "effort"
    """The control mode that `control` is written for."""
    controller_modes: tuple[str, ...] = ()
    """Further modes that `control` can command. It finds the one in use in `modes`."""
    gains: Mapping[str, Gain] = {}
    """The tunable gains of `control`, by name. Without any, the baseline is linear feedback on the observations."""
    requirements: Mapping[str, float] = {"gain_margin": 6, "delay_margin": 1, "roughness": 0.1}
    """What `tune`, `train`, `compare` and `export` hold a controller to. `{}` requires nothing.

    The default holds only for a task that has a `control` method, and leaves out what the task cannot show.
    """

    folder: ClassVar[Path]
    """The folder of the file that defines the task. It is set for you."""
    blueprint: Blueprint
    """The scene's bodies and joints, with the motors in their modes. It is set before `actions` is called."""
    modes: dict[str, str]
    """The control mode in use for each motor, in the motors' order. It is set before `actions` is called."""
    action_ranges: dict[str, Range]
    """What `actions` returned: the (low, high) in SI units onto which each action's -1 to 1 is scaled."""

    _read_only = False

    def __setattr__(self, name: str, value: Any) -> None:
        if self._read_only:
            refuse_change(f"{type(self).__name__}.{name}")
        super().__setattr__(name, value)

    def __init_subclass__(cls) -> None:
        cls.folder = Path(getattr(inspect.getmodule(cls), "__file__", None) or "notebook").resolve().parent

    def reset(self, world: World) -> None:
        """Start an episode. Only this hook may set poses, joint positions and terrain, or add to `world.vars`.

        All that a hook changes is first put back to the scene file's value, so `+=` does not add up over episodes.
        """

    def actions(self, motors: dict[str, Range]) -> dict[str, Range]:
        """Return each action's name and its (low, high) in SI units, given each motor's range in its control mode.

        Override it to narrow a range. To define actions that are not the motors' targets, override `act` too.
        """
        return motors

    def act(self, world: World, command: Named) -> None:
        """Apply the actions, which `command` holds in SI units. By default they become the motors' targets."""
        world.motors.target = command.vector

    def before_step(self, world: World) -> None:
        """Change the world just before the physics: for example, apply forces with `body.push`."""

    def after_step(self, world: World) -> None:
        """Change the world just after the physics: for example, move a set-point in `world.vars`."""

    def observe(self, world: World) -> dict[str, Value]:
        """Return scalars and vectors by name, which are flattened in order into the observation.

        By default, these are the position and the speed of every joint.
        """
        joints = {name: world.joint(name) for name in world.joint_names}
        positions = {f"{name}_position": joint.position for name, joint in joints.items()}
        return positions | {f"{name}_speed": joint.speed for name, joint in joints.items()}

    def privileged(self, world: World) -> dict[str, Value]:
        """Return values by name that only the critic of `ppo` or `sac` sees, beside the observation.

        Give what the sensors miss, such as the true state or a drawn mass. The agent learns faster, and runs without.
        """
        return {}

    def reward(self, world: World) -> dict[str, Value]:
        """Return the terms of the step's reward by name. A task needs this or `goal_reward`.

        The terms are summed, and each is reported as `reward_<name>` in the info.
        """
        raise TraceError(f"{type(self).__name__} needs a method `reward(self, world)` that returns a dict of terms.")

    def terminated(self, world: World) -> Value:
        """Return whether the episode has ended. By default it never does, and runs to `max_episode_steps`."""
        return False

    def success(self, world: World) -> Value:
        """Return whether the task is achieved now, for `info["is_success"]`. An episode's last step decides for it."""
        return None

    def costs(self, world: World) -> dict[str, Value]:
        """Return what the step costs by name, apart from the reward, for `info["cost_NAME"]` and their sum, `cost`.

        The requirement `cost.NAME` bounds the mean of an episode's sum.
        """
        return {}

    def info(self, world: World) -> dict[str, Value]:
        """Return numbers, truths or arrays by name, which go into the step's info. A rollout records them as "info"."""
        return {}

    def goal(self, world: World) -> tuple[Value, Value]:
        """Return the achieved and the desired goal, in one shape. It is a hook only beside `goal_reward`.

        They follow the observations, as `achieved_goal` and `desired_goal`. So that hindsight can swap the desired
        goal for another, `observe` must not reveal it.
        """
        raise TraceError(f"{type(self).__name__} has a `goal_reward`, so it needs a method `goal(self, world)` too.")

    def goal_reward(self, achieved: Value, desired: Value) -> Value:
        """Return the reward for one pair of goals, which may depend on nothing else.

        It is the whole reward with `observation_type="goal"`, and in a task that has no `reward`.
        """
        raise NotImplementedError

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        """Return pairs of (set-point, actual value) by name, for plots and for metrics such as overshoot."""
        return {}

    def markers(self, world: World) -> list[Marker]:
        """Return the goals to draw. Their positions and angles may be simulated values."""
        return []

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """The classical controller: return a command in SI units for each action, in `controller_mode`.

        The first line of an override's docstring describes the controller in reports.

        Args:
            seen: The observations by name, with any noise and delay, as an agent gets them.
            gains: The values of `gains`, by name.
            memory: Keeps integrals and filters from step to step.
        """
        raise TraceError(f"{type(self).__name__} has no classical controller. Give it `gains` and a `control` method.")

    def scene_path(self) -> Path:
        """The scene file's path: beside the task's own file, or else beside that of a task it derives from."""
        paths = [vars(kind)["folder"] / self.scene for kind in type(self).__mro__ if "folder" in vars(kind)]
        return next((path for path in paths if path.exists()), paths[0])


def has_hook(task: Task | type[Task], name: str) -> bool:
    """Whether the task overrides it. An attribute of that name that is no method is one of its settings."""
    member = getattr(task if isinstance(task, type) else type(task), name)
    return callable(member) and member is not getattr(Task, name)


def scene_task(scene: str | PathLike[str], reward: Callable[[World], Any], **attributes: Any) -> type[Task]:
    """Make a task class from a scene file and a reward, with motors as actions and joints as observations.

    Args:
        scene: The path of the scene file, whose name gives the task's.
        reward: A function of `world` that returns the reward, or its terms by name. It is traced like a hook.
        **attributes: Attributes of `Task`, such as `dt`. For a model, also any of its `import_options`.
    """
    path = Path(scene).resolve()
    options, others = split_options(attributes)
    if options and path.suffix.lower() in MODEL_SUFFIXES:
        attributes = others | {"import_options": {**others.get("import_options", {}), **options}}
    name = "".join(filter(str.isalnum, path.stem.title())) or "Scene"
    kind = type(name, (Task,), {"scene": path, "reward": staticmethod(reward), **attributes})
    task_factories[kind] = partial(scene_task, path, reward, **attributes)
    return kind


task_factories: WeakKeyDictionary[type[Task], Callable[[], type[Task]]] = WeakKeyDictionary()
"""How another process gets a task class that it cannot import."""
