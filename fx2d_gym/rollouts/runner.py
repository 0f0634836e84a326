"""Run a batch of episodes to their ends, each block staying in the processor's cache from step to step."""

from collections.abc import Collection, Mapping
from functools import cached_property
from time import perf_counter
from typing import Any, Self

import numpy as np

from fx2d_gym.api.state import State
from fx2d_gym.episode.episode import whole_number
from fx2d_gym.episode.outputs import trace_step
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.policy import Policy, TracedPolicy
from fx2d_gym.rollouts.replay import Replay
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.rollouts.signals import MOMENTS, Wanted, requests, signals
from fx2d_gym.task.access import Access, Step
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.task.named import Value
from fx2d_gym.task.randomness import MAX_EXACT_INT
from fx2d_gym.task.sensors import motions
from fx2d_gym.task.storage import carry
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.trace.tape import Tape

SECONDS_BETWEEN_SIGNALS = 0.1
"""Python can notice Ctrl-C only between calls to the VM."""
FIRST_CALL_STEPS = 50_000
STEPS_PER_CARRY = 32
"""Totals are summed over this many steps, then carried into compensated sums, which would be slow at every step."""
_COUNTS = ("steps", "terminated", "diverged")
REPLAYABLE_EPISODES = 16
"""A Python policy may not act the same way twice, so this many episodes' actions are kept for animations."""


class Rollout:
    """A batch of whole episodes, traced once and then run as often as a search needs.

    Use it as a context manager, or call `close`.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        policy: A `Policy`; "pid", "untuned", "agent" or "controller"; what `fx2d train` or `fx2d tune` wrote; None for
            zero actions; or an array of actions shaped [steps, actions] or [episodes, steps, actions]. A function of a
            batch of observations, or an object with `predict`, works too, but returns to Python at every step. An SB3
            model acts under its VecNormalize.
        episodes: The number of worlds, each of which runs one episode.
        steps: The most steps to run. By default, the length of the actions given, or the task's time limit.
        record: The trajectories to keep: "observation", "next_observation", "action", "reward", "info" or any of its
            names, "effort", "effort_share", "tracking", "pose", or a dict of functions of `world`.
            "observation_moments" adds sums to `totals`.
        varying: The parameters that `run` may give a value per world.
        **options: Those of the environment, with `threads` and `device`.
    """

    def __init__(
        self,
        task: TaskLike,
        policy: Any = None,
        episodes: int = 1,
        *,
        steps: int | None = None,
        record: Wanted = (),
        varying: Collection[str] = (),
        **options: Any,
    ) -> None:
        policy, options, batch = find_controller(task, policy, options, episodes)
        self.batch = batch
        """The worlds and the traced episode behind this rollout. It is internal, and may change."""
        self.task = batch.task
        """The instance of the task's class, with the options applied."""
        self.observation_names = batch.observation_names
        """A name for each element of an observation."""
        self.action_names = batch.action_names
        """A name for each element of an action."""
        self._policy = self._function = self._sequences = None
        self._state_before_start: State | None = None
        if isinstance(policy, Policy):
            self._policy = TracedPolicy(policy, batch.episode, batch.episode.slots, varying)
        elif hasattr(policy, "predict") or callable(policy):
            self._function = policy
        elif policy is not None:
            self._sequences = batch.device.floats(policy)
            if self._sequences.ndim not in (2, 3):
                raise ValueError("Action sequences must have the shape [steps, actions] or [episodes, steps, actions]")
            steps = self._sequences.shape[-2] if steps is None else steps
        self.steps = whole_number("steps", batch.episode.limit if steps is None else steps, MAX_EXACT_INT)
        """The most steps that an episode runs."""
        self._replay = Replay(rollout, type(self.task), policy, options | {"steps": self.steps}, 0, None, None, None)
        tape = self._trace_step(record)
        checked = None if self._function is None and self._sequences is None else "action"
        self._step_launch = Launch(batch.worlds, tape, ticks=self.steps, checked=checked)

    def run(
        self,
        seed: Any = 0,
        *,
        parameters: Mapping[str, Any] | None = None,
        per_world: Mapping[str, Any] | None = None,
        actions: Any = None,
        start: State | None = None,
    ) -> RolloutResult:
        """Run every episode to its end.

        Args:
            seed: Episode i is the first of an environment seeded `seed + i`, or `seed[i]`. None draws a seed.
            parameters: Values for the policy's parameters, for this run only.
            per_world: Values with a row per episode, for parameters listed in `varying`.
            actions: Action sequences in place of those given as the policy.
            start: A state of one world, or of each, to continue from in place of a reset.
        """
        launch = self._step_launch
        if self._policy:
            self._policy.load(launch, parameters or {}, per_world or {})
        elif parameters or per_world:
            raise ValueError("Only a Policy or 'controller' has parameters")
        if self._sequences is not None:
            self._load_sequences(self._sequences if actions is None else actions)
        elif actions is not None:
            raise ValueError("To run action sequences, give a first set of them as the policy")
        if start is None:
            self._undo_start()
            self.batch.seed(seed := np.random.default_rng().integers(2**48) if seed is None else seed)
        else:
            self._state_before_start = self._state_before_start or self.batch.snapshots.take()
            self.batch.snapshots.put(start)
        began = (self._reset_launch if start is None else self._resume_launch).run()
        began = {name: self.batch.device.download(value) for name, value in began.items()}
        buffer = launch.new_buffer()
        buffer[:] = 0
        if self._function is None:
            self._run_compiled(buffer)
        else:
            actions = self._run_stepwise(buffer)
        policy = self._replay.policy if actions is None else actions
        replay = self._replay._replace(
            policy=policy, seed=seed, parameters=parameters, per_world=per_world, start=start
        )
        return self._result(self.batch.device.separate(launch.unpack(buffer)), began, replay)

    def close(self) -> None:
        """Stop the threads."""
        self.batch.device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _undo_start(self) -> None:
        """A start state brings its own masses and ranges, which a reset would not put back."""
        if self._state_before_start:
            self.batch.snapshots.put(self._state_before_start)
            self._state_before_start = None

    def _trace_step(self, record: Wanted) -> Tape:
        episode, tape, asked = self.batch.episode, self.batch.episode.new_tape(), requests(self.task, record)
        slots = episode.slots
        live = tape.load(slots.reserve("rollout.live")) > 0
        tape.leave_unless(live)
        observation = tape.load(slots.reserve("rollout.observation", (len(self.observation_names),)))
        action = self._action(tape, observation, tape.load(slots.reserve("totals.steps")) == 0)
        taken = trace_step(episode, tape, action, counts=live)
        tape.store(slots["rollout.observation"], taken.observation)
        tape.store(slots["rollout.live"], live & ~taken.ended)

        sums = {"steps": live, "return": taken.reward, "terminated": taken.terminated, "diverged": taken.diverged}
        sums |= {f"terms.{name}": term for name, term in taken.terms.items()}
        sums |= {f"costs.{name}": cost for name, cost in taken.costs.items()}
        if taken.success is not None:
            last = slots.reserve("totals.success")
            tape.store(last, np.where(live, taken.success, tape.load(last)))
        if MOMENTS in asked:
            sums["observation"] = np.where(live, observation, 0.0)
            sums["observation_squared"] = sums["observation"] ** 2
        for name, value in sums.items():
            total = slots.reserve(f"totals.{name}", value.shape)
            tape.store(total, tape.load(total) + value)
        blocks = tape.load(slots["totals.steps"]) / STEPS_PER_CARRY
        with tape.when(live & (blocks == np.floor(blocks))):
            for name in (name for name in sums if name not in _COUNTS):
                carry(tape, slots.reserve(f"carried.{name}", sums[name].shape), slots[f"totals.{name}"])
        world = episode.world(tape, "record", Access.READ, taken.step)
        self._tracking, self._no_action = asked.get("tracking"), np.zeros(taken.step.action.shape)
        at_hand = {"observation": observation, "next_observation": taken.observation, "reward": taken.reward}
        at_hand |= {"action": episode.actuation.recorded(action), "info": taken.info}
        for name, value in signals(self.task, asked, world, taken.info | at_hand).items():
            shown = live if name in ("observation", "diverged") else live & ~taken.diverged
            tape.output(name, np.where(shown, value, 0.0), per_tick=True)
        # A block runs until its last episode ends. A robot left to thrash on the ground would cost the most sweeps.
        with tape.when(taken.terminated):
            tape.store(self._of_every_body("asleep"), 1.0)
            for speed in "vx", "vy", "spin":
                tape.store(self._of_every_body(speed), 0.0)
        return tape

    def _of_every_body(self, field: str) -> Any:
        return self.batch.episode.task_model.slots("bodies", range(len(self.task.blueprint.bodies)), field)

    def _action(self, tape: Tape, observation: Value, first: Value) -> Value:
        if self._policy:
            return self._policy.act(observation, first)
        if self._function is None and self._sequences is None:
            return tape.lift(np.zeros(len(self.action_names)))
        return tape.input("action", (len(self.action_names),), per_tick=self._function is None)

    @cached_property
    def _reset_launch(self) -> Launch:
        return self._start_launch(begin=True)

    @cached_property
    def _resume_launch(self) -> Launch:
        return self._start_launch(begin=False)

    def _start_launch(self, *, begin: bool) -> Launch:
        episode, tape = self.batch.episode, self.batch.episode.new_tape()
        tape.store(self._of_every_body("asleep"), 0.0)
        if begin:
            episode.begin(tape)
        tape.store(episode.slots["rollout.observation"], episode.sense(tape)[0])
        tape.store(episode.slots["rollout.live"], 1.0)
        for name in (name for name in episode.slots if name.startswith(("totals.", "carried."))):
            tape.store(episode.slots[name], 0.0)
        if self._tracking:
            # A trajectory begins only after the first step. Here the hook sees a step in which nothing moved.
            still = motions(episode.world(tape, "record"))
            step = Step(tape.lift(self._no_action), tape.load(episode.task_model.coordinates), (still, still))
            world = episode.world(tape, "record", Access.READ, step)
            for name, value in signals(self.task, {"tracking": self._tracking}, world, {}).items():
                tape.output(f"start.{name}", value)
        return Launch(self.batch.worlds, tape)

    def _load_sequences(self, actions: Any) -> None:
        actions, target = self.batch.device.upload(actions), self._step_launch.inputs["action"]
        if actions.ndim < 2 or tuple(actions[..., : self.steps, :].shape) not in (target.shape, target.shape[1:]):
            raise ValueError(f"Action sequences must have the shape {target.shape[1:]} or {target.shape}")
        target[...] = self.batch.episode.actuation.from_levels(actions[..., : self.steps, :])

    def _run_compiled(self, buffer: Any) -> None:
        tick, span = 0, max(1, FIRST_CALL_STEPS // self.batch.count)
        while tick < self.steps:
            began, self._step_launch.cost = perf_counter(), 1.0
            self._step_launch.select_ticks(tick, tick := tick + span)
            self._step_launch.run(buffer)
            span = max(1, int(span * min(4, SECONDS_BETWEEN_SIGNALS / (perf_counter() - began))))
        self.batch.watch.count(self.steps)

    def _run_stepwise(self, buffer: Any) -> Any:
        function: Any = self._function
        worlds, slots, actions = self.batch.worlds, self.batch.episode.slots, self._step_launch.inputs["action"]
        state, kept = None, np.zeros((min(worlds.count, REPLAYABLE_EPISODES), self.steps, actions.shape[1]), np.float32)
        for tick in range(self.steps):
            observations = self.batch.typed(worlds.read(slots["rollout.observation"]))
            if hasattr(function, "predict"):
                starts = np.full(worlds.count, tick == 0)
                chosen, state = function.predict(observations, state=state, episode_start=starts, deterministic=True)
            else:
                chosen = function(observations)
            actions[...] = self.batch.checked_actions(chosen, worlds.count)
            kept[:, tick] = self.batch.device.download(actions[: len(kept)])
            self._step_launch.select_ticks(tick, tick + 1)
            self._step_launch.run(buffer)
            if not worlds.read([slots["rollout.live"]]).any():
                break
        return self.batch.episode.actuation.recorded(kept)

    def _result(self, trajectories: dict[str, Any], began: dict[str, Any], replay: Replay) -> RolloutResult:
        slots, episode = self.batch.episode.slots, self.batch.episode

        def read(name: str) -> Any:
            return self.batch.worlds.read(slots[name].ravel()).reshape(-1, *slots[name].shape)

        totals = {name: read(f"totals.{name}") for name in slots.under("totals.")}
        totals |= {name: totals[name] + read(f"carried.{name}") for name in slots.under("carried.")}
        return RolloutResult(
            returns=totals.pop("return"),
            lengths=totals.pop("steps").astype(np.int64),
            terminated=totals.pop("terminated") > 0,
            diverged=totals.pop("diverged") > 0,
            terms={name: totals.pop(f"terms.{name}") for name in episode.term_names},
            costs={name: totals.pop(f"costs.{name}") for name in episode.cost_names},
            success=totals.pop("success") > 0 if "success" in totals else None,
            totals=totals | began,
            trajectories=trajectories,
            dt=self.task.dt,
            replay=replay,
        )


def rollout(
    task: TaskLike,
    policy: Any = None,
    episodes: int | None = None,
    *,
    seed: Any = 0,
    parameters: Mapping[str, Any] | None = None,
    per_world: Mapping[str, Any] | None = None,
    start: State | None = None,
    **settings: Any,
) -> RolloutResult:
    """Run whole episodes once, inside the compiled loop.

    The arguments are those of `Rollout` and `Rollout.run`. The number of episodes defaults to the length of whatever is
    given per world, or else to 1.
    """
    if episodes is None:
        given: list[tuple[Any, int]] = [
            (seed, 0),
            (start.values if start else 0, 1),
            (policy if isinstance(policy, list) or hasattr(policy, "__dlpack__") else 0, 2),
        ]
        counts = [len(value) for value, rank in given if np.ndim(value) > rank]
        episodes = max([*counts, *map(len, (per_world or {}).values())], default=1)
    with Rollout(task, policy, episodes, varying=tuple(per_world or ()), **settings) as runner:
        return runner.run(seed, parameters=parameters, per_world=per_world, start=start)
