"""The parts of an episode, written once. Environments and rollouts record them in the order that they need."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.episode.actuation import THROUGH, Actuation, command_of
from fx2d_gym.episode.conditions import Conditions
from fx2d_gym.episode.delays import SlicedStep
from fx2d_gym.episode.history import LONGEST_HISTORY, History, filter_rates
from fx2d_gym.episode.sensor_errors import read_sensors
from fx2d_gym.episode.settings import configure
from fx2d_gym.task.access import Access, Step
from fx2d_gym.task.gains import GainsLike
from fx2d_gym.task.named import Layout, Value, by_name
from fx2d_gym.task.randomness import MAX_EXACT_INT
from fx2d_gym.task.sensors import keep_fields, motions
from fx2d_gym.task.storage import Memory, Slots, carry
from fx2d_gym.task.task import Task, has_hook
from fx2d_gym.task.task_model import Needs, TaskModel
from fx2d_gym.task.world import World
from fx2d_sim.kernels.constants import SWEEPS
from fx2d_sim.spec.parts import BodyKind
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.tape import Tape

OBSERVATION_LIMIT = 1e6
"""A world has diverged once the sizes of its observations, its speeds or its reward add up to this."""
MOST_SUBSTEPS = 10_000
GOALS = ("achieved_goal", "desired_goal")
_MOTION = ("x", "y", "angle", "x_low", "y_low", "angle_low", "turns", "cos", "sin", "vx", "vy", "spin")
_RESERVED = {
    *("observation", "next_observation", "action", "reward", "terminated", "truncated", "diverged", "is_success"),
    *("cost", "episode", "final_obs", "final_info", "terminal_observation", "TimeLimit.truncated"),
}
"""The names in an info, or in a rollout's trajectories, that are not the task's to give."""
RETURN = ("episode.return", "episode.return_low")
"""The return so far, and what float32 has lost of it."""


class Outcome(NamedTuple):
    reward: Value
    terms: dict[str, Value]
    terminated: Value
    truncated: Value
    diverged: Value
    costs: dict[str, Value]
    success: Value
    """None for a task that has no such hook."""


def whole_number(name: str, value: Any, most: int) -> int:
    if not (isinstance(value, int | np.integer) and 1 <= value <= most):
        raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")
    return int(value)


class Episode:
    """The stages of an episode, each of which appends its operations to a tape.

    `begin` resets. One step is `advance` (action to motors, then the physics), `sense` (the observation) and `score`
    (reward and flags).
    """

    def __init__(
        self,
        kind: type[Task],
        needs: Needs | None = None,
        sparse: bool = False,
        /,
        *,
        action_type: str = "targets",
        levels: int | None = None,
        residual_scale: float | None = None,
        controller_gains: GainsLike | None = None,
        max_episode_steps: int | None = None,
        history: int | None = None,
        memory: float | None = None,
        draggable: bool = False,
        **settings: Any,
    ) -> None:
        """With `sparse`, the reward is the task's `goal_reward` alone."""
        self.task, self.ranges = configure(kind, settings)
        self.has_goals = has_hook(kind, "goal_reward")
        self._sparse = self.has_goals and (sparse or not has_hook(kind, "reward"))
        if action_type in THROUGH and settings.get("control_mode") is None:
            self.task.control_mode = self.task.controller_mode
        limit = {None: self.task.max_episode_steps, -1: MAX_EXACT_INT}.get(max_episode_steps, max_episode_steps)
        self.limit = whole_number("max_episode_steps", limit, MAX_EXACT_INT)
        self.task_model = TaskModel(self.task, needs, draggable=draggable)
        if settings.get("gains") is not None and set(self.task.modes.values()) <= {"effort"}:
            raise ValueError(
                "`gains` scales the joints' own PIDs, and none runs in effort mode. Choose another control_mode, or "
                "set the classical controller's gains with `controller_gains`."
            )
        stiff = "softness" in self.ranges or any(mode != "effort" for mode in self.task.modes.values())
        if stiff and settings.get("substeps") is None:
            self.task.substeps = self.task.fine_substeps or self.task.substeps
        self.substeps = whole_number("substeps", self.task.substeps, MOST_SUBSTEPS)
        self.actuation = Actuation(self.task, action_type, levels, residual_scale, controller_gains)
        self.slots = Slots(self.task_model.model.slots)
        self.history_length = whole_number("history", 1 if history is None else history, LONGEST_HISTORY)
        rates = filter_rates(memory, self.task.dt)
        self.memory = float(memory) if memory else None
        self.history = History(self.history_length, rates, len(self.actuation.layout.names), self.slots)
        self.slots.reserve("random.seed", (2,))
        for name in ("random.episode", "episode.steps", "episode.terminated", *RETURN):
            self.slots.reserve(name)

    def trace_hooks(self, count: int, measured: NDArray[np.float32]) -> None:
        """Run every hook, to find its mistakes, the state that it needs and the state that it changes."""
        self.conditions = Conditions(self.ranges, count, self.task_model)
        for name in self.conditions.ranges:
            self.slots.reserve(f"ranges.{name}", (2,))
        self._measured, self._restored = measured, self._moving_slots()
        earlier, tape = self._dry_run(), self._dry_run()
        pairs = enumerate(zip(earlier.outline(), tape.outline(), strict=False))
        if (difference := next((i for i, (first, second) in pairs if first != second), None)) is not None:
            raise TraceError(
                "This gave different numbers in two calls. It is called only to be recorded, so draw from "
                "world.uniform or world.normal and not np.random, and count in world.vars.",
                [hook for start, hook in tape.calls if start <= difference][-1],
            )
        self.saved = tuple(self.slots)
        kept = {*self.slots["random.seed"].tolist(), int(self.slots["random.episode"])}
        self._restored = sorted({*self._restored, *tape.written} - kept)

    def initial_state(self) -> NDArray[np.float32]:
        return np.pad(self._measured, (0, self.slots.end - len(self._measured)))

    def new_tape(self) -> Tape:
        """An empty tape for this task's model."""
        return Tape(self.task_model.model.slots)

    def world(self, tape: Tape, purpose: str, access: Access = Access.READ, step: Step | None = None) -> World:
        return World(self.task_model, self.slots, tape, purpose, access, step)

    def begin(self, tape: Tape, options: Mapping[str, Value] | None = None) -> None:
        """Start the next episode. Whatever an episode can change goes back to the scene file's value first.

        `options` stand in for the task's `reset_options`.
        """
        seed, number = (tape.load(self.slots[name]) for name in ("random.seed", "random.episode"))
        rolls_over = number >= MAX_EXACT_INT - 1
        tape.store(self.slots["random.seed"][1], seed[1] + rolls_over)
        tape.store(self.slots["random.episode"], np.where(rolls_over, 0.0, number + 1))
        tape.forget()
        tape.store(self._restored, self.initial_state()[self._restored])
        tape.store([self.slots[name] for name in ("episode.steps", "episode.terminated", *RETURN)], 0.0)
        world = self.world(tape, "reset", Access.PLACE)
        world.reset_options.update(options or {})
        for each in self.task_model.kept:
            world.numbers.restore(each)
        self.conditions.draw(world)
        world.call(self.task.reset)
        self.conditions.apply(world)
        if self.conditions.biases or self.conditions.lines["observation_delay"].longest:
            self.conditions.lines["observation_delay"].fill(world, self.observe(tape))
            self.conditions.draw_biases(world, self.present)
        if self.history:
            self.history.fill(self.sense(tape)[0])

    def sense(self, tape: Tape) -> tuple[Value, Value]:
        """The observation, and whether it is valid. This changes nothing, so it may be repeated."""
        world = self.world(tape, "noise")
        delayed = self.conditions.lines["observation_delay"].read(world, self.observe(tape))
        observation = read_sensors(world, self.conditions.ranges, self.present, delayed)
        valid = np.sum(abs(observation)) < OBSERVATION_LIMIT
        return self.history.extended(np.where(valid, observation, 0.0)), valid

    def advance(self, tape: Tape, action: Value) -> Step:
        """Turn an action into the task's commands, call the hooks around the physics, and step the engine by `dt`."""
        world = self.world(tape, "step", Access.WRITE)
        action = self.actuation.allowed(action)
        seen = self.sense(tape)[0] if self.history or self.actuation.through else None
        self.history.push(seen, action)
        if self.actuation.through:
            memory = Memory(tape, self.slots, "controller.", world.steps == 0)
            action = self.actuation.resolve(action, self.observations.split(seen), memory)
        step = self._simulate(world, action)
        tape.store(self.slots["episode.steps"], world.steps + 1)
        self._call(tape, "after_step", Access.WRITE, step)
        return step

    def score(self, tape: Tape, step: Step, valid: Value, counts: Value = True) -> Outcome:
        """Score the step just taken. Where it does not count, there is no reward and no flag."""
        task, counts = self.task, tape.lift(counts)
        if self._sparse:
            terms = {"goal": self.goal_reward(*self._goals(tape).values())}
        else:
            terms = self._scalars(tape, "reward", step)
        costs = self._scalars(tape, "costs", step) if has_hook(task, "costs") else {}
        ends = self._call(tape, "terminated", Access.READ, step)
        ends = self._scalar(tape, ends, task.terminated, "The result")
        reward: Value = sum(terms.values())
        sizes = sum(map(abs, costs.values()), tape.total_speed() + abs(reward) + abs(np.sum(step.action)))
        healthy = valid & (sizes < OBSERVATION_LIMIT)
        paid, diverged = counts & healthy, counts & ~healthy
        terminated = diverged | np.logical_and(counts, ends)
        truncated = counts & self.out_of_time(tape)
        reward = np.where(paid, reward, 0.0)
        tape.store(self.slots["episode.terminated"], terminated)
        terms, costs = ({name: np.where(paid, it, 0.0) for name, it in each.items()} for each in (terms, costs))
        success = None
        if has_hook(task, "success"):
            achieved = self._scalar(tape, self._call(tape, "success", Access.READ, step), task.success, "The result")
            success = np.logical_and(paid, achieved)
        return Outcome(reward, terms, terminated, truncated, diverged, costs, success)

    def goal_reward(self, achieved: Value, desired: Value) -> Value:
        reward = self.task.goal_reward(achieved, desired)
        return self._scalar(achieved.tape, reward, self.task.goal_reward, "The result") * 1.0

    def info(self, tape: Tape, step: Step) -> dict[str, Value]:
        """The task's own part of a step's info."""
        result = self._call(tape, "info", Access.READ, step) if has_hook(self.task, "info") else {}
        if not (isinstance(result, Mapping) and all(isinstance(name, str) for name in result)):
            raise TraceError("This must return its values by name, such as {'distance': ...}.", self.task.info)
        if taken := [name for name in result if name in _RESERVED or name.startswith(("reward_", "cost_", "_"))]:
            raise TraceError(f"Give {taken[0]!r} another name, since the environment uses that one.", self.task.info)
        return {name: tape.lift(value) for name, value in result.items()}

    def add_to_return(self, tape: Tape, reward: Value) -> Value:
        """Count a step's reward in the episode's return, and give that return."""
        high, low = (self.slots[name] for name in RETURN)
        tape.store(low, tape.load(low) + reward)
        carry(tape, high, low)
        return tape.load(high)

    def out_of_time(self, tape: Tape) -> Value:
        return tape.load(self.slots["episode.steps"]) >= self.limit

    def _simulate(self, world: World, action: Value) -> Step:
        """The delays, the hooks before the physics, and the physics."""
        tape, (waiting, late) = world.tape, self.conditions.lines.values()
        sliced = SlicedStep(world, self.substeps) if waiting.fractional or late.fractional else None
        if late.longest and not late.fractional:
            late.push(world, self.observe(tape))
        step = Step(waiting.read(world, action), tape.load(self.task_model.coordinates))
        before = motions(world)
        waiting.push(world, action)
        if sliced and waiting.fractional:
            sliced.hold_commands(partial(self._command, tape, step), step.action)
        else:
            self._command(tape, step, step.action)
        self.conditions.push(world)
        if sliced:
            sliced.run()
        else:
            tape.step(self.task.dt, self.substeps, SWEEPS)
        if sliced and late.fractional:
            late.push(world, sliced.sample(partial(self.observe, tape)))
        keep_fields(world, before, after := motions(world))
        return step._replace(motions=(before, after))

    def _command(self, tape: Tape, step: Step, action: Value) -> int:
        step = step._replace(action=action)
        self._call(tape, "act", Access.WRITE, step, command_of(self.task, action))
        acted = len(tape.nodes)
        self._call(tape, "before_step", Access.WRITE, step)
        return acted

    def _dry_run(self) -> Tape:
        tape = self.new_tape()
        with tape.when(tape.input("starts", ())):
            self.begin(tape)
        self.sense(tape)
        step = self.advance(tape, tape.input("action", (len(self.actuation.layout.names),)))
        outcome = self.score(tape, step, self.sense(tape)[1])
        self.term_names, self.cost_names = tuple(outcome.terms), tuple(outcome.costs)
        self.info(tape, step)
        self.privileged_count = len(self.privileged(tape))
        tape.scope.open = False
        return tape

    def observe(self, tape: Tape) -> Value:
        """The present observation, with no delay, error or history."""
        named = by_name(self._call(tape, "observe"), self.task.observe, "observation")
        values = {name: tape.lift(value) for name, value in named.items()}
        if self.has_goals:
            if taken := values.keys() & set(GOALS):
                raise TraceError(f"Leave out {min(taken)!r}, which comes from `goal`.", self.task.observe)
            values |= self._goals(tape)
        self.present = Layout("observation", {name: value.shape for name, value in values.items()})
        self.observations = Layout("observation", self.history.shapes(self.present.shapes))
        return np.concatenate([value.ravel() for value in values.values()])

    def privileged(self, tape: Tape) -> Value:
        """What only a critic sees. Where that is not valid, it sees zeros."""
        if isinstance(result := self._call(tape, "privileged"), Mapping) and not result:
            return tape.lift(np.zeros(0))
        named = by_name(result, self.task.privileged, "state")
        values = np.concatenate([tape.lift(value).ravel() for value in named.values()])
        return np.where(abs(values) < OBSERVATION_LIMIT, values, 0.0)

    def _goals(self, tape: Tape) -> dict[str, Value]:
        pair = self._call(tape, "goal")
        goals = [tape.lift(each).ravel() for each in pair] if isinstance(pair, tuple | list) else []
        if len(goals) != 2 or goals[0].shape != goals[1].shape:
            raise TraceError("This must return a pair, (achieved, desired), of the same shape.", self.task.goal)
        return dict(zip(GOALS, goals, strict=True))

    def _scalars(self, tape: Tape, name: str, step: Step) -> dict[str, Value]:
        hook, result = getattr(self.task, name), self._call(tape, name, Access.READ, step)
        named = {} if name == "costs" and isinstance(result, Mapping) and not result else by_name(result, hook, "task")
        return {name: self._scalar(tape, value, hook, repr(name)) for name, value in named.items()}

    def _call(self, tape: Tape, hook: str, access: Access = Access.READ, step: Step | None = None, *args: Any) -> Any:
        return self.world(tape, hook, access, step).call(getattr(self.task, hook), *args)

    @staticmethod
    def _scalar(tape: Tape, value: Any, hook: Callable[..., Any], what: str) -> Value:
        if value is None or (value := tape.lift(value)).size != 1:
            raise TraceError(f"{what} must be one number. Reduce a vector with np.sum, np.mean or np.any.", hook)
        return value.reshape(())

    def _moving_slots(self) -> list[int]:
        task_model, blueprint = self.task_model, self.task.blueprint
        moving = [i for i, body in enumerate(blueprint.bodies) if body.kind is not BodyKind.STATIC]
        breakable = [
            i for i, joint in enumerate(blueprint.joints) if min(joint.break_force, joint.break_torque) < np.inf
        ]
        groups = [task_model.slots("bodies", moving, field) for field in _MOTION]
        groups += [
            task_model.slots("axes", range(3 * len(task_model.model.joints)), field) for field in ("position", "speed")
        ]
        return [int(slot) for slot in np.concatenate([*groups, task_model.slots("joints", breakable, "active")])]
