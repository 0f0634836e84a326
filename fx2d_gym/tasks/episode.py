"""The parts of an episode, written once. Environments and rollouts record them in the order that they need."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.tasks.actuation import Actuation, command_of
from fx2d_gym.tasks.conditions import NAMES, Conditions
from fx2d_gym.tasks.named import Layout, Value, by_name, unknown
from fx2d_gym.tasks.randomness import COUNTABLE
from fx2d_gym.tasks.stage import Stage
from fx2d_gym.tasks.storage import Memory, Slots
from fx2d_gym.tasks.task import Task
from fx2d_gym.tasks.world import Access, Step, World
from fx2d_sim.batch.solo import default_substeps
from fx2d_sim.batch.tracing.errors import TraceError
from fx2d_sim.batch.tracing.recording import Recording
from fx2d_sim.description.parts import BodyKind
from fx2d_sim.kernels.step import SWEEPS

OBSERVATION_LIMIT = 1e6
"""A world has diverged once the sizes of its observations, its speeds or its reward add up to this."""
MOST_SUBSTEPS = 10_000
_MOTION = ("x", "y", "angle", "x_low", "y_low", "angle_low", "turns", "cos", "sin", "vx", "vy", "spin")
_OPTIONS = ("action_type", "residual_scale", "controller_gains", "draggable")


class Outcome(NamedTuple):
    reward: Value
    terms: dict[str, Value]
    terminated: Value
    truncated: Value
    diverged: Value


def _configure(kind: type[Task], settings: Mapping[str, Any]) -> Task:
    task = kind()
    attributes = [name for name in dir(kind) if not name.startswith("_") and not callable(getattr(kind, name))]
    for name, value in settings.items():
        if name not in attributes:
            raise unknown(f"{kind.__name__} option", name, {*attributes, *NAMES, *_OPTIONS, *kind.ranges})
        if value is not None:
            setattr(task, name, value)
    if not (isinstance(task.dt, int | float) and 0 < task.dt < math.inf):
        raise ValueError(f"dt must be a positive number of seconds, not {task.dt!r}")
    task.substeps = default_substeps(task.dt) if task.substeps is None else task.substeps
    return task


def whole_number(name: str, value: Any, most: int) -> int:
    if not (isinstance(value, int | np.integer) and 1 <= value <= most):
        raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")
    return int(value)


class Episode:
    def __init__(
        self,
        kind: type[Task],
        *,
        action_type: str = "targets",
        residual_scale: float = 0.5,
        controller_gains: Mapping[str, Any] | None = None,
        max_episode_steps: int | None = None,
        draggable: bool = False,
        **settings: Any,
    ) -> None:
        given = {name: settings.pop(name, None) for name in (*kind.ranges, *NAMES)}
        self.ranges = {**kind.ranges, **{name: ends for name, ends in given.items() if ends is not None}}
        if action_type != "targets" and settings.get("control_mode") is None:
            settings["control_mode"] = kind.controller_mode
        self.task = _configure(kind, settings)
        limit = {None: kind.max_episode_steps, -1: COUNTABLE}.get(max_episode_steps, max_episode_steps)
        self.limit = whole_number("max_episode_steps", limit, COUNTABLE)
        self.stage = Stage(self.task, draggable=draggable)
        sprung = "softness" in self.ranges or any(mode != "effort" for mode in self.task.modes.values())
        if sprung and settings.get("substeps") is None:
            self.task.substeps = self.task.fine_substeps or self.task.substeps
        self.substeps = whole_number("substeps", self.task.substeps, MOST_SUBSTEPS)
        self.actuation = Actuation(self.task, action_type, residual_scale, controller_gains)
        self.slots = Slots(self.stage.model.slots)
        self.slots.reserve("random.seed", (2,))
        for name in ("random.episode", "episode.steps", "episode.return", "episode.terminated"):
            self.slots.reserve(name)

    def survey(self, count: int, measured: NDArray[np.float32]) -> None:
        """Run every hook, to find its mistakes, the state that it needs and the state that it changes."""
        self.conditions = Conditions(self.ranges, count)
        for name in self.conditions.ranges:
            self.slots.reserve(f"ranges.{name}", (2,))
        self._measured, self._restored = measured, self._moving_slots()
        earlier, recording = self._rehearse(), self._rehearse()
        pairs = enumerate(zip(earlier.outline(), recording.outline(), strict=False))
        if (difference := next((i for i, (first, second) in pairs if first != second), None)) is not None:
            raise TraceError(
                "This gave different numbers in two calls. It is called only to be recorded, so draw from "
                "world.uniform or world.normal and not np.random, and count in world.vars.",
                [hook for start, hook in recording.calls if start <= difference][-1],
            )
        self.saved = tuple(self.slots)
        kept = {*self.slots["random.seed"].tolist(), int(self.slots["random.episode"])}
        self._restored = sorted({*self._restored, *recording.written} - kept)

    def initial_state(self) -> NDArray[np.float32]:
        return np.pad(self._measured, (0, self.slots.end - len(self._measured)))

    def record(self) -> Recording:
        return Recording(self.stage.model.slots)

    def world(
        self, recording: Recording, purpose: str, access: Access = Access.READ, step: Step | None = None
    ) -> World:
        return World(self.stage, self.slots, recording, purpose, access, step)

    def begin(self, recording: Recording) -> None:
        """Start the next episode. Whatever an episode can change goes back to the scene file's value first."""
        seed, number = (recording.load(self.slots[name]) for name in ("random.seed", "random.episode"))
        rolls_over = number >= COUNTABLE - 1
        recording.store(self.slots["random.seed"][1], seed[1] + rolls_over)
        recording.store(self.slots["random.episode"], np.where(rolls_over, 0.0, number + 1))
        recording.forget()
        recording.store(self._restored, self.initial_state()[self._restored])
        recording.store([self.slots[f"episode.{name}"] for name in ("steps", "return", "terminated")], 0.0)
        world = self.world(recording, "reset", Access.PLACE)
        self.conditions.draw(world)
        world.call(self.task.reset)
        self.conditions.apply(world)
        if "observation_delay" in self.conditions.ranges:
            self.conditions.remember(world, "observation_delay", self._observe(recording), fill=True)

    def sense(self, recording: Recording) -> tuple[Value, Value]:
        """The observation, and whether it is sound. This changes nothing, so it may be repeated."""
        world = self.world(recording, "noise")
        present = self._observe(recording)
        observation = self.conditions.noisy(world, self.conditions.delayed(world, "observation_delay", present))
        sound = np.sum(abs(observation)) < OBSERVATION_LIMIT
        return np.where(sound, observation, 0.0), sound

    def advance(self, recording: Recording, action: Value) -> Step:
        task, conditions, world = self.task, self.conditions, self.world(recording, "step", Access.WRITE)
        action = np.clip(action, -1, 1)
        if self.actuation.kind != "targets":
            memory = Memory(recording, self.slots, "controller.", world.steps == 0)
            action = self.actuation.resolve(action, self.observations.split(self.sense(recording)[0]), memory)
        if "observation_delay" in conditions.ranges:
            conditions.remember(world, "observation_delay", self._observe(recording))
        step = Step(conditions.delayed(world, "action_delay", action), recording.load(self.stage.coordinates))
        conditions.remember(world, "action_delay", action)
        self._call(recording, "act", Access.WRITE, step, command_of(task, step.action))
        self._call(recording, "before_step", Access.WRITE, step)
        conditions.push(world)
        recording.step(task.dt, self.substeps, SWEEPS)
        recording.store(self.slots["episode.steps"], world.steps + 1)
        self._call(recording, "after_step", Access.WRITE, step)
        return step

    def judge(self, recording: Recording, step: Step, sound: Value, counts: Value = True) -> Outcome:
        """Score the step just taken. Where it does not count, there is no reward and no flag."""
        task, counts = self.task, recording.lift(counts)
        terms = by_name(self._call(recording, "reward", Access.READ, step), task.reward, "task")
        terms = {name: self._scalar(recording, term, task.reward, repr(name)) for name, term in terms.items()}
        ends = self._call(recording, "terminated", Access.READ, step)
        ends = self._scalar(recording, ends, task.terminated, "The result")
        reward = sum(terms.values())
        healthy = sound & (recording.unrest() + abs(reward) + abs(np.sum(step.action)) < OBSERVATION_LIMIT)
        paid, diverged = counts & healthy, counts & ~healthy
        terminated = diverged | (counts & ends)
        truncated = counts & self.out_of_time(recording)
        reward, total = np.where(paid, reward, 0.0), self.slots["episode.return"]
        recording.store(total, recording.load(total) + reward)
        recording.store(self.slots["episode.terminated"], terminated)
        terms = {name: np.where(paid, term, 0.0) for name, term in terms.items()}
        return Outcome(reward, terms, terminated, truncated, diverged)

    def out_of_time(self, recording: Recording) -> Value:
        return recording.load(self.slots["episode.steps"]) >= self.limit

    def _rehearse(self) -> Recording:
        recording = self.record()
        with recording.when(recording.input("starts", ())):
            self.begin(recording)
        self.sense(recording)
        step = self.advance(recording, recording.input("action", (len(self.actuation.layout.names),)))
        self.term_names = tuple(self.judge(recording, step, self.sense(recording)[1]).terms)
        recording.scope.open = False
        return recording

    def _observe(self, recording: Recording) -> Value:
        named = by_name(self._call(recording, "observe"), self.task.observe, "observation")
        values = {name: recording.lift(value) for name, value in named.items()}
        self.observations = Layout("observation", {name: value.shape for name, value in values.items()})
        return np.concatenate([value.ravel() for value in values.values()])

    def _call(
        self, recording: Recording, hook: str, access: Access = Access.READ, step: Step | None = None, *args: Any
    ) -> Any:
        return self.world(recording, hook, access, step).call(getattr(self.task, hook), *args)

    @staticmethod
    def _scalar(recording: Recording, value: Any, hook: Callable[..., Any], what: str) -> Value:
        if value is None or (value := recording.lift(value)).size != 1:
            raise TraceError(f"{what} must be one number. Reduce a vector with np.sum, np.mean or np.any.", hook)
        return value.reshape(())

    def _moving_slots(self) -> list[int]:
        stage, blueprint = self.stage, self.task.blueprint
        moving = [i for i, body in enumerate(blueprint.bodies) if body.kind is not BodyKind.STATIC]
        fragile = [i for i, joint in enumerate(blueprint.joints) if min(joint.break_force, joint.break_torque) < np.inf]
        groups = [stage.slots("bodies", moving, field) for field in _MOTION]
        groups += [stage.slots("axes", range(3 * len(blueprint.joints)), field) for field in ("position", "speed")]
        return [int(slot) for slot in np.concatenate([*groups, stage.slots("joints", fragile, "active")])]
