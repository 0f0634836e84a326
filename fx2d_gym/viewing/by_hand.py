"""A task whose actions come from the mouse and the keys, and whose episodes can go into a dataset."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from fx2d_gym.api.rendering.viewpoint import MOUSE_REACH
from fx2d_gym.datasets.recording import MOST_EPISODES, Recording
from fx2d_gym.episode.actuation import action_scaling
from fx2d_gym.episode.episode import whole_number
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.viewing.live import LiveTask
from fx2d_gym.viewing.steering import Grip, Steering
from fx2d_sim.render.camera import Size
from fx2d_sim.render.marks import Picture
from fx2d_sim.spec.parts import Vector

BAND = (214, 51, 132)
SETTLING_ROUNDS = 6


class LiveByHand(LiveTask):
    """Only actions move the world, so an episode replays exactly from its seed. Each waits for its first input."""

    def __init__(
        self,
        task: TaskLike,
        seed: int = 0,
        out: str | PathLike[str] | None = None,
        episodes: int | None = None,
        **options: Any,
    ) -> None:
        if options.get("pixels"):
            options.setdefault("observation_type", "dict")
        self._first, self._kept = seed, 0
        self._wanted = episodes if episodes is None else whole_number("episodes", episodes, MOST_EPISODES)
        # It is open only while it is written, since a notebook may drop this at any time, or run its cell again.
        self._dataset = partial(Recording, task, out, {"policy": "mouse"}, seed, **options) if out else None
        self._pointer: Vector | None = None
        self._grip: Grip | None = None
        self._taken: list[Any] = []
        self._steering: Steering | None = None
        pictured = ("pixels", "observation_type") if options.get("pixels") else ()
        super().__init__(
            task, None, seed, **{k: v for k, v in options.items() if k not in pictured} | {"draggable": False}
        )
        self.gains, own = [], self.env.task  # A changed gain would be in no record.
        self._points = self.env.action_names == ("x", "y") and tuple(own.control_modes) == ("position",)
        self._points &= not (own.modes or self.env.batch.episode.actuation.through)
        """Whether the actions are themselves a place in the world."""
        self._springs = [i for i, slider in enumerate(self.targets) if slider.release]
        self._steering = Steering(self.env, self._options)
        self._keep([])
        self.reset()

    def status(self) -> str:
        kept = f"   {self._kept}{f' of {self._wanted}' if self._wanted else ''} recorded" if self._dataset else ""
        waiting = "press to start" if self._points else "drag a body to start"
        return ("finished" if self.finished else super().status() if self._taken else waiting) + kept

    def point(self, pixel: Vector, pressed: bool, reach: float = MOUSE_REACH) -> None:
        just_pressed, self._pointer = pressed and self._pointer is None, pixel if pressed else None
        if not pressed:
            self._grip = None
        elif just_pressed:
            place = self.viewpoint.in_world(pixel)
            body = None if self._points else self.scene.entity_at_point(place, reach / self.viewpoint.scale)
            self._grip = Grip(body, body.to_local(place)) if body and body.is_dynamic else None
            self._pressed = self._points or self._grip is not None

    def picture(self, size: Size) -> Picture:
        picture = super().picture(size)
        if not (self._grip and self._pointer):
            return picture
        held = self._grip.body.to_world(self._grip.local)
        x, y = np.subtract(held, self.viewpoint.in_world(self._pointer)) * self.viewpoint.scale
        image = Image.fromarray(picture)
        ImageDraw.Draw(image).line([*self._pointer, self._pointer[0] + x, self._pointer[1] - y], BAND, 2)
        return np.array(image)

    def _step(self) -> None:
        if self.finished or not (self._taken or self._pressed or self._by_hand):
            return
        self._choose()
        taken, diverged, ended = self._act()
        self._taken.append(taken)
        if diverged or ended:
            self._keep([] if diverged else self._taken)
            self.reset()

    def _choose(self) -> None:
        self._action[list(self._by_hand)] = list(self._by_hand.values())
        # A camera that follows a body takes the pointer along, which keeps a vehicle driving.
        goal = self._pointer and self.viewpoint.in_world(self._pointer)
        if goal and self._points and self._pressed:
            middle, half = action_scaling(self.env.task.action_ranges.values())
            self._action[:] = np.clip((goal - middle) / half, -1, 1)
            self._by_hand.clear()
        elif goal and self._grip and self._steering:
            self._action[:] = self._steering.improved(self._action, self._by_hand, self._grip, goal)
        else:
            self._action[self._springs] = 0.0

    def _reset(self, seed: int | None = None) -> None:
        """An episode that was not kept starts again."""
        super()._reset(self._first + self._kept)
        self._taken, self._grip, self._pressed, self._action[:] = [], None, False, 0.0
        self._by_hand.clear()
        if self._steering:  # Targets start where the machine is.
            for _ in range(SETTLING_ROUNDS):
                self._action[:] = self._steering.improved(self._action, self._springs)

    def _keep(self, actions: list[Any]) -> None:
        def write(dataset: Any) -> int:
            with dataset() as recording:
                if actions and recording.episodes == self._kept:  # or another window has recorded this seed meanwhile
                    recording.add(actions)
                return int(recording.episodes)

        if self._dataset:
            with ThreadPoolExecutor(1) as thread:  # Ctrl-C waits for it.
                self._kept = thread.submit(write, self._dataset).result()
        else:
            self._kept += bool(actions)
        self.finished = self._wanted is not None and self._kept >= self._wanted
