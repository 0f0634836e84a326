"""Stretches of a task's episodes as paths of x' = f(x, action), and the Jacobians along them.

x holds the positions and speeds of the mechanism's tree, and the memories that follow the motion. For the Jacobians, a
copy of the world lives through the episode for each nudge, and is put back on the path before every step. So it keeps
the episode's clock, set-points and pushes, and no state is stored along the way.
"""

from collections.abc import Collection, Mapping
from functools import cache
from math import tau
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.derivatives.jacobians import UNPINNED, Array, Copies, pinnable
from fx2d_gym.derivatives.rewards import RewardGraph, Terms
from fx2d_gym.episode.outputs import trace_step
from fx2d_gym.policies.policy import Policy, TracedPolicy
from fx2d_gym.task.access import Access, Step
from fx2d_gym.task.coordinates import BODY_SPEEDS, Coordinate, Coordinates, read_pose
from fx2d_gym.task.helpers import wrap
from fx2d_gym.task.named import Value, by_name
from fx2d_gym.task.storage import dependencies
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.spec.connections import ANGLE
from fx2d_sim.spec.parts import WORLD
from fx2d_sim.trace.tape import Tape

NUDGE = 2.0**-7
"""In `units`. Large, because the state is float32, and a power of two, so that adding it rounds nothing."""
SPEED_UNIT, ACTION_UNIT = 4.0, 2.0
_NEEDS = {"lagged_effort": "motor_lag", "rotor_offset": "backlash", "rotor_slip": "backlash"}


class Paths(NamedTuple):
    """Arrays are [path, step, ...], and mean nothing where a path is not `live`."""

    start: Any
    """[path, slot]: the state before the first step."""
    x: Any
    """Before each step."""
    actions: Any
    applied: Any
    """The actions, plus those of the course's policy."""
    rewards: Any
    gaps: Any
    missed: Any
    """These two are from `RewardGraph.gap`."""
    halvings: Any
    live: Any

    @property
    def returns(self) -> Any:
        return self.rewards.sum(-1, dtype=float)

    def pick(self, index: Any) -> "Paths":
        return Paths(*(each[index] for each in self))


class Linear(NamedTuple):
    """Each step's δx' = f δ and δr = g δ - |roots δ|² / 2, where δ = (δx, δaction). Arrays are [path, step, ...]."""

    f: Array
    g: Array
    roots: Array
    values: Array
    """The slopes of the values that the reward, or else the observation, is made of."""


class Course:
    """A task's episodes, under a `policy` to which the actions add, or under the actions alone."""

    def __init__(
        self, batch: Batch, threads: int | None = None, policy: Policy | None = None, varying: Collection[str] = ()
    ) -> None:
        """The policy's `varying` parameters lie in each state."""
        batch.episode.actuation.require_slopes()
        self.batch, self.episode, self.policy = batch, batch.episode, policy
        episode, self._model = batch.episode, batch.episode.task_model.model
        self._coordinates = coordinates = Coordinates(episode.task_model.lowered, self._model, episode.slots)
        self._memories, self._traced = (
            self._find_memories(),
            policy and TracedPolicy(policy, episode, episode.slots, varying),
        )
        tree, self.actions = coordinates.tree, len(batch.action_names)
        self.names = [*(each.position for each in tree), *(each.speed for each in tree), *self._memories]
        self._periodic = np.array([each.periodic for each in tree] + [False] * (len(self.names) - len(tree)), bool)
        scale = 2 ** np.floor(np.log2(self._model.rows(self._model.initial, "settings")["scale"][0]))
        sizes = np.array([1.0 if each.axis == ANGLE else scale for each in tree])
        self.units = np.r_[sizes, SPEED_UNIT * sizes, np.ones(len(self._memories)), [ACTION_UNIT] * self.actions]
        """For each of x and each action, a change that matters about as much as a radian."""
        self._running, self._nudging = cache(self._trace_run), cache(self._trace_nudged)
        self._running(False)  # It reserves slots.
        self._copies = Copies(self._model, episode.slots.end, threads)

    def starts(self, seed: Any) -> Any:
        """The state of each of the batch's worlds, as a rollout with this seed begins it."""
        self.batch.reset(seed)
        return self.batch.worlds.read(slice(None))

    def run(self, starts: Any, actions: Any, x: Any = None, gains: Any = None, halvings: Any = UNPINNED) -> Paths:
        """Run actions [start, copy, step, action], plus `gains` times the departure from `x`.

        The paths have both of those first axes, and last until the next run in this shape.
        """
        shape, given = actions.shape[:2], {"actions": actions, "x": x, "gains": gains, "halvings": halvings}
        parameters: Mapping[str, Any] = self.policy.parameters if self.policy else {}
        given |= {f"parameters.{name}": value for name, value in parameters.items()}
        self._copies.write(shape, starts[:, None])
        found = self._copies.run(shape, self._running(gains is not None), actions.shape[2], reuse=True, **given)
        return Paths(np.broadcast_to(starts[:, None], (*shape, starts.shape[1])), **found)

    def follow(self, starts: Any, actions: Any) -> Paths:
        """One path from each start, to keep."""
        return self.run(starts, actions[:, None]).pick((np.arange(len(starts)), 0))

    def after(self, starts: Any, actions: Any) -> Any:
        """The states that the actions lead to."""
        self.run(starts, actions[:, None])
        return self._copies.read((len(starts), 1))[:, 0]

    def linearize(self, paths: Paths, of: str = "reward") -> Linear:
        """By central differences. The model is `of` the "reward", of minus the "gap", or only of the "observation"."""
        (count, steps, size), moves = paths.x.shape, NUDGE * self.units
        (tape, terms), shape = self._nudging(of), (count, 2 * len(moves))
        given = {name: getattr(paths, name)[:, None] for name in ("x", "actions", "halvings", "live")}
        nudge = np.vstack([np.diag(moves), -np.diag(moves)])
        self._copies.write(shape, paths.start[:, None])
        found = self._copies.run(shape, tape, steps, reuse=True, nudge=nudge, **given)
        with np.errstate(all="ignore"):
            changes = np.subtract(*np.split(found["values"], 2, axis=1))
            # Any value may be an angle, which has wrapped if so small a nudge has changed it by a turn.
            if not abs(changes).max(initial=0) < 3:
                changes = np.nan_to_num(changes, posinf=0, neginf=0)
                changes -= np.copysign(tau, changes) * (abs(abs(changes) - tau) < 1)
            changes = np.ascontiguousarray(changes.transpose(0, 2, 3, 1)) / np.float32(2 * NUDGE)
            # No copy is on the path itself. The two whose first speed is nudged lie close on either side of it.
            weights = found["weights"][:, len(self._coordinates.tree) :: len(moves)].mean(1)
            weights = np.nan_to_num(weights, posinf=0, neginf=0)
            g, roots = terms.model(changes[:, :, size:], weights)
        return Linear(*(each / self.units for each in (changes[:, :, :size], g, roots, changes[:, :, size:])))

    def close(self) -> None:
        """Stop the threads."""
        self.batch.device.close()
        self._copies.close()

    def _find_memories(self) -> list[str]:
        episode, model, tape = self.episode, self._model, self.episode.new_tape()
        trace_step(episode, tape)
        drives, varied = model.rows(model.initial, "drivetrains"), set(episode.conditions.ranges)

        def follows_motion(name: str, slot: int) -> bool:
            owner, _, field = name.rpartition(".")
            if slot < model.slots and field in _NEEDS:
                row = model.drivetrain_rows[episode.task_model.axis_row(owner)]
                return bool(drives[_NEEDS[field]][row]) or f"{owner}.{_NEEDS[field]}" in varied
            if name.startswith(("history", "lines.observation", "accelerometers")) and not episode.actuation.through:
                return False
            nodes, slots = dependencies(tape, tape.load([slot]))
            return min(slots, default=slot) < model.slots or any(node.op is Op.READ for node in nodes)

        return [name for name, slot in self._coordinates.memory.items() if follows_motion(name, slot)]

    def _read(self, tape: Tape) -> Value:
        """x. A joint's angle counts its turns as its bodies do, so that writing x puts those back too."""
        coordinates, model = self._coordinates, self._model

        def near(each: Coordinate) -> Value:
            if not each.periodic:
                return 0.0
            if each.section == "bodies":
                return read_pose(tape, model, each.row, "angle", None)
            joint = model.blueprint.joints[each.row // 3]
            a, b = (0.0 if end == WORLD else read_pose(tape, model, end, "angle", None) for end in (joint.a, joint.b))
            angle, turns = (model.slot("joints", each.row // 3, f"reference_{name}") for name in ("angle", "turns"))
            return b - a - tape.load(angle) - tau * tape.load(turns)

        motion = coordinates.read(tape, coordinates.tree, tape.lift([*map(near, coordinates.tree)]))
        return np.concatenate([*motion, coordinates.recall(tape, self._memories)])

    def _scores(self, tape: Tape, step: Step) -> tuple[RewardGraph, Value, tuple[Value, Value]]:
        """The reward and the gap, without the guard against diverging that an episode puts around them."""
        episode, task = self.episode, self.episode.task
        terms, ends = (episode.world(tape, name, Access.READ, step).call(getattr(task, name)) for name in _SCORING)
        reward = tape.lift(sum(by_name(terms, task.reward, "task").values())).reshape(())
        graph = RewardGraph(tape, self._model, {self._coordinates.memory[name] for name in self._memories})
        return (
            graph,
            reward,
            graph.gap(reward, tape.lift(ends).reshape(()).astype(bool), (reward < 0) | task.ends_in_success),
        )

    def _halt(self, tape: Tape, over: Value) -> None:
        """A robot left to thrash on the ground would hold up its block."""
        bodies = range(len(self._model.blueprint.bodies))
        with tape.when(over):
            tape.store([self.episode.task_model.slots("bodies", bodies, speed) for speed in BODY_SPEEDS], 0.0)

    def _trace_run(self, feedback: bool) -> Tape:
        episode, tape, shape = self.episode, self.episode.new_tape(), (self.actions, len(self.names))
        live = tape.load(over := episode.slots.reserve("course.over")) == 0
        tape.leave_unless(live)
        x, actions = self._read(tape), tape.input("actions", shape[:1], per_tick=True)
        if feedback:
            error, gains = x - tape.input("x", x.shape, per_tick=True), tape.input("gains", shape, per_tick=True)
            actions = actions + gains @ np.where(self._periodic, wrap(error), error)
        reach = 2 if self._traced else 1
        applied = actions = np.where(live, np.clip(actions, -reach, reach), 0.0)
        if self._traced:
            own = self._traced.act(episode.sense(tape)[0], tape.load(episode.slots["episode.steps"]) == 0)
            applied = np.where(live, np.clip(own + actions, -1, 1), 0.0)
        with pinnable(tape, self._model):
            taken = trace_step(episode, tape, applied, counts=live)
        gaps, missed = (np.where(live, each, 0.0) for each in self._scores(tape, taken.step)[2])
        outputs = {"x": x, "actions": actions, "applied": applied, "rewards": taken.reward, "live": live}
        for name, value in (outputs | {"gaps": gaps, "missed": missed}).items():
            tape.output(name, value, per_tick=True)
        tape.store(over, ~live | taken.ended)
        self._halt(tape, ~live | taken.ended)
        return tape

    def _trace_nudged(self, of: str) -> tuple[Tape, Terms]:
        episode, coordinates, tape = self.episode, self._coordinates, self.episode.new_tape()
        size, count = len(self.names), len(coordinates.tree)
        tape.leave_unless(live := tape.input("live", (), per_tick=True))
        nudge = tape.input("nudge", self.units.shape)
        x = tape.input("x", (size,), per_tick=True) + nudge[:size]
        with tape.when(live):
            coordinates.write(tape, coordinates.tree, x[:count], x[count : 2 * count])
            coordinates.remember(tape, self._memories, x[2 * count :])
        self._halt(tape, live == 0)
        seen, room = episode.observe(tape), 1 - abs(nudge[size:])  # A nudge past an action's end would be clipped.
        action = np.clip(tape.input("actions", room.shape, per_tick=True), -room, room) + nudge[size:]
        with pinnable(tape, self._model):
            step = episode.advance(tape, action)
        graph, reward, gap = self._scores(tape, step)
        terms = (
            Terms(seen, tape.lift([]), [], [])
            if of == "observation"
            else graph.terms(-gap[0] if of == "gap" else reward)
        )
        tape.output("values", np.concatenate([self._read(tape), terms.values]), per_tick=True)
        tape.output("weights", terms.weights, per_tick=True)
        return tape, terms


_SCORING = ("reward", "terminated")
