"""The Jacobians of one step of a task, in coordinates that are chosen by name."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.derivatives.jacobians import UNPINNED, Array, Copies, differences, pinnable
from fx2d_gym.derivatives.placing import CONVERGED, Placer
from fx2d_gym.episode.episode import Episode
from fx2d_gym.task.access import Access
from fx2d_gym.task.access import Step as StepFacts
from fx2d_gym.task.coordinates import AXIS_FIELDS, BODY_SPEEDS, Coordinate, Coordinates, of_axis, of_body
from fx2d_gym.task.helpers import wrap
from fx2d_gym.task.named import Layout
from fx2d_gym.task.task_model import TaskModel
from fx2d_sim.spec.connections import AXIS_NAMES
from fx2d_sim.spec.parts import BodyKind
from fx2d_sim.trace.tape import Tape

NUDGE = 1e-2
"""In SI units, or of an action. Large, because the state is float32. Central differences err by about its square."""
SMALLEST_SHARE = 1e-3
"""An action's nudge shrinks, down to this share, until it changes no coordinate by more than 1."""
HIDDEN = 1e-2
"""A signal is no function of x if placing x anew takes away this share of what the step did to it."""


class Jacobians(NamedTuple):
    """Of the next x by x and by the action, and of the signals by x.

    The signals are the observations, then the tracked values, then their targets.
    """

    x: Array
    drift: Array
    signals: Array
    a: Array
    b: Array
    c: Array
    next_c: Array
    """Of the signals after the step, by x and then by the action."""
    hidden: Any
    """Which signals hold something of the last step that x does not, as an accelerometer's or an effort's does."""


class Step:
    """A state is all of one world's slots, and x is its named coordinates and memories. The clock stands still."""

    def __init__(
        self, episode: Episode, names: Sequence[str], threads: int | None = None, held: Sequence[Coordinate] = ()
    ) -> None:
        """The `held` coordinates stay where they are, as those at a loaded limit do."""
        task_model, self.names, self._task = episode.task_model, names, type(episode.task).__name__
        coordinates = Coordinates(task_model.lowered, task_model.model, episode.slots)
        self._copies = Copies(task_model.model, episode.slots.end, threads)
        chosen = [find_coordinate(task_model, name) for name in names if name not in coordinates.memory]
        memories = [name for name in names if name in coordinates.memory]
        self._placer = placer = Placer(coordinates, [*chosen, *held], memories, self._copies)
        self._of_x = [placer.names.index(name) for name in names]
        self._held = [placer.names.index(name) for each in held for name in (each.position, each.speed)]

        self._forgetting = tape = episode.new_tape()
        kept = coordinates.recall(tape, [*coordinates.memory])
        tape.forget()
        coordinates.remember(tape, [*coordinates.memory], kept)

        self._sensing = tape = episode.new_tape()
        tape.output("signals", self._signals(episode, tape))

        self._stepping = tape = episode.new_tape()
        positions, speeds = coordinates.read(tape, placer.shown, tape.input("near", (len(placer.shown),)))
        with pinnable(tape, task_model.model):
            step = timeless_step(episode, tape)
        tape.output("values", placer.values(tape, positions + speeds * episode.task.dt))
        tape.output("signals", self._signals(episode, tape))
        tape.output("diverged", episode.score(tape, step, episode.sense(tape)[1]).diverged)

    def read(self, states: Any) -> Array:
        """x in each of some states [state, slot]. Periodic angles come within half a turn of the last one's."""
        return self._placer.measure_all(states)[:, self._of_x]

    def sense(self, state: Any) -> Array:
        self._copies.write((1, 1), state)
        return np.asarray(self._copies.run((1, 1), self._sensing)["signals"][0, 0], float)

    def place(self, state: Any, x: Array, action: Array, *, strict: bool = True) -> tuple[Any, Array]:
        """The state at x, of which NaN leaves a part open, and how a start follows x there: [number, coordinate].

        A wheel rolls there. The positions come first, since a step from there shows what touches. Unless it is
        `strict`, it takes the nearest x that the joints allow.
        """
        placer, copies, one = self._placer, self._copies, (1, 1)
        copies.write(one, state)
        copies.run(one, self._forgetting)
        state, count = copies.read(one)[0, 0], len(placer.shown)

        def contacts() -> Any:
            copies.run(one, self._stepping, near=0.0, action=action, halvings=UNPINNED)
            return copies.read(one)[0, 0]

        touched = contacts()
        wanted, named = np.full((1, len(placer.names)), np.nan), self._of_x
        wanted[0, self._held] = placer.measure(state)[self._held] * np.resize([1, 0], len(self._held))
        wanted[0, named] = x
        for stage in ("positions", "speeds", "response"):
            later = (stage == "positions") & (np.arange(wanted.size) >= count)
            assembly = placer.assemble(state, np.where(later, np.nan, wanted), np.ones(wanted.size), touched=touched)
            near = np.where(np.isnan(wanted), placer.measure(state), wanted)
            exact = wanted[:, placer.of_start]
            starts = np.where(abs(assembly.starts - exact) < CONVERGED, exact, assembly.starts)
            values, state = placer.place(state, starts[:, None], near)[0], copies.read(one)[0, 0]
            if stage == "positions":
                touched = contacts()
            else:
                wanted[0, named] = np.where(np.isnan(x), values[0, named], x)
        misses = np.nan_to_num(abs(values[0, named] - x) / (1 + abs(x)))
        if strict and misses.max(initial=0) > CONVERGED:
            name, value = self.names[misses.argmax()], x[misses.argmax()]
            raise ValueError(f"The joints of {self._task} do not allow {name} = {value:g} with the rest of this point")
        return state, assembly.response[0][:, named]

    def differentiate(self, state: Any, response: Array, action: Array) -> Jacobians:
        """From what `place` gave. All copies are pinned at the shortest substep that any takes by itself."""
        placer, copies, size, values = self._placer, self._copies, len(self._of_x), self._placer.measure(state)[None]
        start = values[0, placer.of_start]

        def step(moves: Array) -> Array:
            """x before and after. Then the signals before, after, and with the x after placed in the first state."""
            starts, actions = (start + moves[:size].T @ response.T)[None], action + moves[size:].T
            halvings, near, shape = UNPINNED, values[:, : len(placer.shown)], starts.shape[:2]
            for _ in range(2):
                before, first = placer.place(state, starts, values), copies.run(shape, self._sensing)
                after = copies.run(shape, self._stepping, near=near, action=actions, halvings=halvings)
                halvings = after["halvings"].max()
            if after["diverged"].any():
                raise Diverged(f"{self._task} diverges within a step of this point, so it has no linear model there")
            placer.place(state, after["values"][..., placer.of_start], values)
            seen = np.hstack([each["signals"][0] for each in (first, after, copies.run(shape, self._sensing))])
            seen = seen.astype(float)
            seen[1:] = _unwrapped(seen[0], *seen[1:].reshape(2, len(moves), -1))
            return np.hstack([before[0][:, self._of_x], after["values"][0][:, self._of_x], seen]).T

        nudges = np.full(size + len(action), NUDGE)
        # A nudge past the end of an action's range would be clipped.
        nudges[size:] = np.clip(1.0 - abs(action), SMALLEST_SHARE * NUDGE, NUDGE)
        middle, changes = differences(step, np.diag(nudges), central=True)
        if (largest := 2 * abs(changes[size : 2 * size, size:]).max(0, initial=0)).max() > 1.0:
            nudges[size:] *= np.clip(1.0 / np.maximum(largest, 1.0), SMALLEST_SHARE, 1.0)
            middle, changes = differences(step, np.diag(nudges), central=True)
        ends = [size, 2 * size, *(2 * size + (len(middle) - 2 * size) // 3 * np.arange(1, 3))]
        x, following, signals, next_signals, stale = np.split(middle, ends)
        before, after, seen, next_seen, placed = np.split(changes, ends)
        rounding = 1e-5 * (1 + abs(next_signals))
        hidden = abs(next_seen - placed).max(1) > HIDDEN * abs(next_seen).max(1) + rounding
        # By the changes that x really took, which rounding and the joints have a say in.
        by_x = np.linalg.pinv(before[:, :size], CONVERGED)
        a, b, c = after[:, :size] @ by_x, after[:, size:] / nudges[size:], seen[:, :size] @ by_x
        next_c = np.hstack([next_seen[:, :size] @ by_x, next_seen[:, size:] / nudges[size:]])
        return Jacobians(x, following - x, signals + next_signals - stale, a, b, c, next_c, hidden)

    def _signals(self, episode: Episode, tape: Tape) -> Any:
        idle = StepFacts(
            tape.lift(np.zeros(len(episode.task.action_ranges))), tape.load(episode.task_model.coordinates)
        )
        pairs = episode.task.tracking(episode.world(tape, "record", Access.READ, idle))
        lifted = {
            name: [tape.lift(pair[i]) + 0 * tape.lift(pair[1 - i]) for i in (0, 1)] for name, pair in pairs.items()
        }
        self.tracked = Layout("tracking", {name: pair[0].shape for name, pair in lifted.items()}).names
        tracked = [pair[role].ravel() for role in (1, 0) for pair in lifted.values()]
        return np.concatenate([episode.sense(tape)[0], *tracked])


class Diverged(ValueError):
    """The solver failed near the point."""


def timeless_step(episode: Episode, tape: Tape) -> StepFacts:
    """Step with the input "action", and put the clock back, so that no set-point moves on."""
    now = tape.load(episode.slots["episode.steps"])
    step = episode.advance(tape, tape.input("action", (len(episode.actuation.layout.names),)))
    tape.store(episode.slots["episode.steps"], now)
    return step


def _unwrapped(middle: Array, ahead: Array, behind: Array) -> Array:
    """Any observation may be an angle, which has wrapped where its changes on the two sides are a turn apart."""
    wrapped = np.abs(np.abs(ahead + behind - 2 * middle) - 2.0 * np.pi) < NUDGE
    return np.vstack([np.where(wrapped, middle + wrap(side - middle), side) for side in (ahead, behind)])


def passive_axes(task_model: TaskModel) -> list[Coordinate]:
    """The free axes that can have no motor, and so have no name of their own, such as a wheel joint's travel."""
    lowered, blueprint = task_model.lowered, task_model.model.blueprint
    named = {(each.joint, each.axis) for each in lowered.axes.values()}
    return [
        of_axis(blueprint, f"{name}.{AXIS_NAMES[axis]}", 3 * joint + axis)
        for name, joint in lowered.joints.items()
        for axis, part in enumerate(blueprint.joints[joint].axes)
        if not (part.locked or (joint, axis) in named)
    ]


def find_coordinate(task_model: TaskModel, name: str) -> Coordinate:
    if passive := [each for each in passive_axes(task_model) if name in (each.position, each.speed)]:
        return passive[0]
    (owner, _, field), blueprint = name.rpartition("."), task_model.model.blueprint
    if field in AXIS_FIELDS:
        row = task_model.axis_row(owner)
        found, moves = of_axis(blueprint, owner, row), not all(each.locked for each in blueprint.joints[row // 3].axes)
    elif field in (fields := (*AXIS_NAMES, *BODY_SPEEDS)):
        row = task_model.body_index(owner)
        found, moves = of_body(owner, row, fields.index(field) % 3), blueprint.bodies[row].kind is not BodyKind.STATIC
    else:
        memories = "".join(f", or {each}" for each in task_model.mechanism.memory)
        raise ValueError(f"{name!r} is not JOINT.position, JOINT.speed, BODY.x, y, angle, vx, vy or spin{memories}")
    if not moves:
        raise ValueError(f"{owner!r} cannot move, so {name} is no coordinate")
    return found
