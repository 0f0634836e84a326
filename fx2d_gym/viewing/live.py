"""A scene or a task running against the clock, for the window and the widget alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_gym.api.dict_observations import as_vector
from fx2d_gym.api.env import Env
from fx2d_gym.api.rendering.frames import Frames
from fx2d_gym.api.rendering.render_modes import RENDER_OPTIONS
from fx2d_gym.api.rendering.viewpoint import MOUSE_REACH, Viewpoint
from fx2d_gym.episode.actuation import as_taken
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.policy import Policy
from fx2d_gym.policies.stepper import Stepper
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.task.named import unknown
from fx2d_gym.viewing.animate import SCENE_DT
from fx2d_gym.viewing.plot import Plot, Reading
from fx2d_gym.viewing.sliders import Slider, gain_sliders, motors_of, reading, target_slider
from fx2d_gym.viewing.tracking import Tracking
from fx2d_sim.render.camera import Camera, Size
from fx2d_sim.render.drawing import Drawing
from fx2d_sim.render.marks import Picture
from fx2d_sim.scene.artist import SceneArtist, framing
from fx2d_sim.scene.scene import Scene, load_scene
from fx2d_sim.spec.files import MODEL_SUFFIXES
from fx2d_sim.spec.parts import Vector

LONGEST_CATCH_UP = 0.1
"""Seconds. A simulation that falls further behind the clock than this runs slowly instead."""


class Live(ABC):
    def __init__(self, title: str, scene: Scene, dt: float, camera: Camera) -> None:
        self.title, self.scene, self.dt, self.camera, self.viewpoint = title, scene, dt, camera, Viewpoint(camera)
        self.paused, self.overlay, self.speed, self._owed = False, False, 1.0, 0.0
        self.motors = motors_of(scene)
        self.targets: list[Slider] = []
        self.driven = False
        """Whether a policy sets the targets."""
        self.finished = False
        """Whether nothing is left to do, so that a window closes."""
        self.gains = [slider for item in self.motors.items() for slider in gain_sliders(*item)]
        self.plot: Plot | None = None
        if signals := self.signals():
            self.choose_plot(next(iter(signals)))

    @property
    @abstractmethod
    def time(self) -> float: ...

    @abstractmethod
    def _step(self) -> None: ...

    @abstractmethod
    def _reset(self) -> None: ...

    @abstractmethod
    def _look(self) -> tuple[Drawing, Any]: ...

    def status(self) -> str:
        return f"{self.time:.2f} s"

    def signals(self) -> dict[str, Reading]:
        return {name: reading(motor) for name, motor in self.motors.items() if motor._joint.exists()}

    def choose_plot(self, name: str) -> None:
        if name not in (signals := self.signals()):
            raise unknown("motor or tracked value", name, signals)
        self.plot = Plot(name, signals[name], self._expected_range(name))
        self.plot.record(self.time, signals[name])

    def step(self) -> None:
        self._step()
        self._record()

    def reset(self) -> None:
        self._reset()
        self._record()

    def _record(self) -> None:
        if self.plot and (latest := self.signals().get(self.plot.name)):
            if latest.unit == self.plot.latest.unit:
                self.plot.record(self.time, latest)
            else:  # the motor's control mode has changed
                self.choose_plot(self.plot.name)

    def _expected_range(self, name: str) -> Vector:
        slider = target_slider(name, self.motors[name])
        return slider.low, slider.high

    def advance(self, seconds: float) -> None:
        """Take the steps that fall due in this much real time."""
        self._owed += 0.0 if self.paused else min(seconds, LONGEST_CATCH_UP) * self.speed
        while self._owed >= self.dt:
            self._owed -= self.dt
            self.step()

    def picture(self, size: Size) -> Picture:
        return self.viewpoint.picture(*self._look(), size, self.dt)

    def point(self, pixel: Vector, pressed: bool, reach: float = MOUSE_REACH) -> None:
        self.viewpoint.point(self.scene, pixel, pressed, reach)


class LiveScene(Live):
    def __init__(self, scene: Scene, title: str, camera: Camera | None = None, dt: float = SCENE_DT) -> None:
        scene._simulation.check_owned("Playing")
        super().__init__(title, scene, dt, camera or framing(scene))
        self.targets, self._artist = [target_slider(*item) for item in self.motors.items()], SceneArtist(scene)

    @property
    def time(self) -> float:
        return self.scene.time

    def _step(self) -> None:
        self.scene.step(self.dt)

    def _reset(self) -> None:
        self.scene.reset()

    def _look(self) -> tuple[Drawing, Any]:
        return self._artist.look(self.overlay)


class LiveTask(Live):
    """An episode that ends starts the next, once no body is held."""

    _observation: Any
    _memory: Any
    _steps: int
    _return: float

    def __init__(self, task: TaskLike, policy: Any = None, seed: int = 0, **options: Any) -> None:
        rendering = {name: options.pop(name) for name in RENDER_OPTIONS if name in options}
        policy, options, _ = find_controller(task, policy, {"draggable": True} | options)
        self.env = env = Env(task, **options, **rendering)
        self._options = options
        self._frames = [Frames(env.batch, overlay=overlay) for overlay in (False, True)]
        self._actor: Any = Stepper(copy(policy), env.batch.episode) if isinstance(policy, Policy) else policy
        self._action = np.zeros(len(env.action_names), np.float32)
        self._by_hand: dict[int, float] = {}
        self._reset(seed)
        self._tracking = Tracking(env.batch)
        super().__init__(type(env.task).__name__, env.scene, env.task.dt, env.task.camera)
        self.targets = [self._action_slider(i, name) for i, name in enumerate(env.action_names)]
        self.driven = policy is not None
        if isinstance(self._actor, Stepper):
            self.gains += self._controller_sliders(self._actor.policy)

    @property
    def time(self) -> float:
        return self._steps * self.dt

    def status(self) -> str:
        return f"{super().status()}   return {self._return:,.1f}"

    def signals(self) -> dict[str, Reading]:
        tracked = self._tracking.read()
        return tracked | {name: latest for name, latest in super().signals().items() if name not in tracked}

    def _step(self) -> None:
        self._choose()
        _, diverged, ended = self._act()
        if diverged or (ended and not self.scene.mouse_joint().attached):
            self.reset()

    def _choose(self) -> None:
        seen = self.env.batch.typed(as_vector(self._observation)[None])
        if hasattr(self._actor, "predict"):
            starts = np.array([self._steps == 0])
            chosen, self._memory = self._actor.predict(seen, self._memory, starts, deterministic=True)
        else:
            chosen = self._actor and self._actor(seen)
        self._action[:] = 0.0 if chosen is None else self.env.batch.episode.actuation.from_levels(np.asarray(chosen))

    def _act(self) -> tuple[Any, bool, bool]:
        """The action as the environment took it, and whether the episode diverged, and has ended."""
        self._action[list(self._by_hand)] = list(self._by_hand.values())
        episode = self.env.batch.episode
        taken = as_taken(self._action.copy(), episode.actuation.levels)
        self._observation, reward, terminated, _, info = self.env.step(taken)
        self._steps, self._return = self._steps + 1, self._return + reward
        return taken, info["diverged"], terminated or self._steps >= episode.limit

    def _reset(self, seed: int | None = None) -> None:
        self._observation, _ = self.env.reset(seed=seed)
        self._steps, self._return, self._memory = 0, 0.0, None

    def _look(self) -> tuple[Drawing, Any]:
        frames = self._frames[self.overlay]
        return frames.renderer.drawing, frames.rows()

    def _expected_range(self, name: str) -> Vector:
        """A tracked value has no limits, so it gets a visible movement's worth of room around its start."""
        if name not in (tracked := self._tracking.read()):
            return super()._expected_range(name)
        pair, unit = np.nan_to_num(tracked[name][:2]).tolist(), tracked[name].unit
        usual = {"m": self.camera.width / 5, "m/s": self.camera.width / 5, "rad": 0.5, "rad/s": 1.0}
        room = usual.get(unit) or max(map(abs, pair)) or 1.0
        return min(pair) - room, max(pair) + room

    def _action_slider(self, i: int, name: str) -> Slider:
        task = self.env.task
        low, high = (-1.0, 1.0) if self.env.batch.episode.actuation.through else task.action_ranges[name]
        mode, middle, half = task.modes.get(name, "position"), (low + high) / 2, (high - low) / 2

        def release() -> None:
            self._by_hand.pop(i, None)

        return Slider(
            f"{name} {mode}" if name in task.modes else name,
            low,
            high,
            lambda: middle + half * self._by_hand.get(i, float(self._action[i])),
            lambda value: self._by_hand.update({i: (value - middle) / half}),
            release if self._actor or mode != "position" else None,
            least=low,
            most=high,
        )

    def _controller_sliders(self, policy: Policy) -> Iterator[Slider]:
        policy.parameters = {name: np.array(value, float) for name, value in policy.parameters.items()}
        for name, (_, low, high) in self.env.task.gains.items():
            values = policy.parameters.get(name, np.empty(0)).reshape(-1)
            for i in range(len(values)):
                get, put = partial(values.item, i), partial(values.put, i)
                yield Slider(f"{name}[{i}]" if len(values) > 1 else name, low, high, get, put, logarithmic=low > 0)


def is_scene_file(subject: Any) -> bool:
    return isinstance(subject, str | PathLike) and Path(subject).suffix.lower() in (".yml", ".yaml", *MODEL_SUFFIXES)


def open_live(subject: Any, policy: Any = None, **settings: Any) -> Live:
    """`subject` is a task, a scene file or a Scene."""
    if not (isinstance(subject, Scene) or is_scene_file(subject)):
        return LiveTask(subject, policy, **settings)
    if policy is not None:
        raise ValueError("A policy needs a task. In a bare scene, the joints follow their own targets")
    if isinstance(subject, Scene):
        return LiveScene(subject, "Scene", **settings)
    return LiveScene(load_scene(subject), Path(subject).name, **settings)
