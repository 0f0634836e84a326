"""The Jacobians of one step of a task, in coordinates that are chosen by name."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.derivatives.jacobians import UNPINNED, Array, Copies, differences, pinnable
from fx2d_gym.derivatives.placing import CONVERGED, Placer
from fx2d_gym.episode.episode import Episode
from fx2d_gym.task.coordinates import AXIS_FIELDS, BODY_SPEEDS, Coordinate, Coordinates, of_axis, of_body
from fx2d_gym.task.helpers import wrap
from fx2d_gym.task.task_model import TaskModel
from fx2d_sim.spec.connections import AXIS_NAMES
from fx2d_sim.spec.parts import BodyKind

NUDGE = 1e-2
"""In SI units, or of an action. Large, because the state is float32. Central differences err by about its square."""
SMALLEST_SHARE = 1e-3
"""An action's nudge shrinks, down to this share, until it changes no coordinate by more than 1."""


class Jacobians(NamedTuple):
    """Of the next x by x and by the action, and of the observation by x."""

    x: Array
    drift: Array
    observation: Array
    a: Array
    b: Array
    c: Array


class Step:
    """A state is all of one world's slots, and x is its named coordinates and memories."""

    def __init__(self, episode: Episode, names: Sequence[str], threads: int | None = None) -> None:
        task_model, self._names, self._task = episode.task_model, names, type(episode.task).__name__
        coordinates = Coordinates(task_model.lowered, task_model.model, episode.slots)
        self._copies = Copies(task_model.model, episode.slots.end, threads)
        chosen = [_find(task_model, name) for name in names if name not in coordinates.memory]
        memories = [name for name in names if name in coordinates.memory]
        self._placer = placer = Placer(coordinates, chosen, memories, self._copies)
        self._of_x = [placer.names.index(name) for name in names]

        self._forgetting = tape = episode.new_tape()
        kept = coordinates.recall(tape, [*coordinates.memory])
        tape.forget()
        coordinates.remember(tape, [*coordinates.memory], kept)

        self._stepping = tape = episode.new_tape()
        positions, speeds = coordinates.read(tape, placer.shown, tape.input("near", (len(placer.shown),)))
        tape.output("observation", episode.sense(tape)[0])
        with pinnable(tape, task_model.model):
            step = episode.advance(tape, tape.input("action", (len(episode.actuation.layout.names),)))
        tape.output("values", placer.values(tape, positions + speeds * episode.task.dt))
        tape.output("diverged", episode.score(tape, step, episode.sense(tape)[1]).diverged)

    def place(self, state: Any, x: Array, action: Array) -> tuple[Any, Array]:
        """The state at x, of which NaN leaves a part open, and how a start follows x there: [number, coordinate].

        The positions come first, since a step from there shows what touches.
        """
        placer, copies, one = self._placer, self._copies, (1, 1)
        copies.write(one, state)
        copies.run(one, self._forgetting)
        state, touched, count = copies.read(one)[0, 0], None, len(placer.shown)
        wanted, named = np.full((1, len(placer.names)), np.nan), self._of_x
        wanted[0, named] = x
        for stage in ("positions", "speeds", "response"):
            later = (stage == "positions") & (np.arange(wanted.size) >= count)
            assembly = placer.assemble(state, np.where(later, np.nan, wanted), np.ones(wanted.size), touched=touched)
            near = np.where(np.isnan(wanted), placer.measure(state), wanted)
            exact = wanted[:, placer.of_start]
            starts = np.where(abs(assembly.starts - exact) < CONVERGED, exact, assembly.starts)
            values, state = placer.place(state, starts[:, None], near)[0], copies.read(one)[0, 0]
            if stage == "positions":
                copies.run(one, self._stepping, near=values[:, :count], action=action, halvings=UNPINNED)
                touched = copies.read(one)[0, 0]
            else:
                wanted[0, named] = np.where(np.isnan(x), values[0, named], x)
        if (misses := np.nan_to_num(abs(values[0, named] - x) / (1 + abs(x)))).max(initial=0) > CONVERGED:
            name, value = self._names[misses.argmax()], x[misses.argmax()]
            raise ValueError(f"The joints of {self._task} do not allow {name} = {value:g} with the rest of this point")
        return state, assembly.response[0][:, named]

    def differentiate(self, state: Any, response: Array, action: Array) -> Jacobians:
        """From what `place` gave. All copies are pinned at the shortest substep that any takes by itself."""
        placer, size, values = self._placer, len(self._of_x), self._placer.measure(state)[None]
        start = values[0, placer.of_start]

        def step(moves: Array) -> Array:
            """x before and after, then the observation before."""
            starts, actions = (start + moves[:size].T @ response.T)[None], action + moves[size:].T
            halvings, near = UNPINNED, values[:, : len(placer.shown)]
            for _ in range(2):
                before = placer.place(state, starts, values)
                after = self._copies.run(starts.shape[:2], self._stepping, near=near, action=actions, halvings=halvings)
                halvings = after["halvings"].max()
            if after["diverged"].any():
                raise ValueError(f"{self._task} diverges within a step of this point, so it has no linear model there")
            seen = after["observation"][0].astype(float)
            seen[1:] = _unwrapped(seen[0], *seen[1:].reshape(2, len(moves), -1))
            return np.hstack([before[0][:, self._of_x], after["values"][0][:, self._of_x], seen]).T

        nudges = np.full(size + len(action), NUDGE)
        middle, changes = differences(step, np.diag(nudges), central=True)
        if (largest := 2 * abs(changes[size : 2 * size, size:]).max(0, initial=0)).max() > 1.0:
            nudges[size:] *= np.clip(1.0 / np.maximum(largest, 1.0), SMALLEST_SHARE, 1.0)
            middle, changes = differences(step, np.diag(nudges), central=True)
        # By the changes that x really took, which rounding and the joints have a say in.
        before, after, seen = np.split(changes, [size, 2 * size])
        by_x, (x, following, observation) = (
            np.linalg.pinv(before[:, :size], CONVERGED),
            np.split(middle, [size, 2 * size]),
        )
        b = after[:, size:] / nudges[size:]
        return Jacobians(x, following - x, observation, after[:, :size] @ by_x, b, seen[:, :size] @ by_x)


def _unwrapped(middle: Array, ahead: Array, behind: Array) -> Array:
    """Any observation may be an angle, which has wrapped where its changes on the two sides are a turn apart."""
    wrapped = np.abs(np.abs(ahead + behind - 2 * middle) - 2.0 * np.pi) < NUDGE
    return np.vstack([np.where(wrapped, middle + wrap(side - middle), side) for side in (ahead, behind)])


def _find(task_model: TaskModel, name: str) -> Coordinate:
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
