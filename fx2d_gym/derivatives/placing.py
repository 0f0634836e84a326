"""Put a mechanism where chosen coordinates say, and find the directions in which it can move from there.

A start is the position of each of the tree's coordinates, then each speed, then the chosen memories. Placing one meshes
its gears and closes its loops, which is a projection P. So the range of dP is the mechanism's degrees of freedom, and
Newton's method moves along them until the chosen coordinates are met. Where the mechanism has a choice, it makes the
least change that keeps its contacts closed, then keeps them from slipping, and then moves no joint but a wheel's.

Source: resolution by task priority (Siciliano and Slotine, 1991).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.derivatives.jacobians import Array, Copies, differences
from fx2d_gym.task.coordinates import BODY_SPEEDS, Coordinate, Coordinates
from fx2d_sim.kernels.constants import UNCAPPED
from fx2d_sim.spec.connections import ANGLE
from fx2d_sim.spec.parts import WORLD, ShapeKind
from fx2d_sim.trace.tape import Tape

NUDGE = 1e-2
"""In the sizes of the coordinates, as are the next two."""
CONVERGED, NEGLIGIBLE = 1e-3, 1e-3
LONGEST_TURN, MOST_NEWTON_STEPS = 0.2, 60
"""rad, or a share of a link's length: the longest step in which a closed loop keeps its branch."""


class Assembly(NamedTuple):
    """Arrays have a row for each point, and all but the starts are in the sizes of the coordinates."""

    starts: Array
    """They meet what was wanted, as far as the joints allow."""
    directions: Array
    """In which they can move: [point, number, direction]."""
    response: Array
    """How they follow what was wanted: [point, number, value]."""
    unseen: Array
    """The combinations of the directions that change nothing that was wanted: [point, direction, direction]."""


class Placer:
    """Values are the position of each of `shown`, then each speed, then the memories."""

    def __init__(
        self, coordinates: Coordinates, chosen: Sequence[Coordinate], memories: Sequence[str], copies: Copies
    ) -> None:
        self.coordinates, self.memories, self.copies = coordinates, memories, copies
        self.tree = [*dict.fromkeys([*coordinates.tree, *filter(coordinates.places, chosen)])]
        self.shown = [*dict.fromkeys([*self.tree, *chosen])]
        self.names = [*(each.position for each in self.shown), *(each.speed for each in self.shown), *memories]
        count, placed = len(self.shown), np.arange(len(self.tree))
        self.of_start = np.concatenate([placed, count + placed, 2 * count + np.arange(len(memories))])
        """Where a start's numbers are among the values."""

    def values(self, tape: Tape, near: Any = None) -> Any:
        coordinates = self.coordinates
        return np.concatenate([*coordinates.read(tape, self.shown, near), coordinates.recall(tape, self.memories)])

    def measure(self, state: Any) -> Array:
        """The values in one world's state."""
        self.copies.write((1, 1), state)
        return np.asarray(self.copies.run((1, 1), self._measuring)["values"][0, 0], float)

    def measure_all(self, states: Any) -> Array:
        """In several states [state, slot]. Periodic angles come within half a turn of the last one's."""
        self.copies.write(shape := (1, len(states)), np.asarray(states))
        values = np.asarray(self.copies.run(shape, self._measuring)["values"][0], float)
        angles = np.flatnonzero([each.periodic for each in self.shown])
        values[:, angles] -= 2 * np.pi * np.round((values - values[-1])[:, angles] / (2 * np.pi))
        return values

    def place(self, states: Any, starts: Array, near: Array) -> Array:
        """From starts [point, copy, number] to values. With no `states`, the copies keep the rest of theirs.

        Periodic angles come within half a turn of the values that are `near` [point, value], or [point, copy, value].
        """
        shape = starts.shape[0], starts.shape[1]
        if states is not None:
            self.copies.write(shape, states)
        near = np.nan_to_num(near.reshape(len(near), -1, near.shape[-1])[..., : len(self.shown)])
        return np.asarray(self.copies.run(shape, self._placing, start=starts, near=near)["values"], float)

    def assemble(self, state: Any, wanted: Array, sizes: Array, length: float = 1.0, touched: Any = None) -> Assembly:
        """Move from a state to the `wanted` values [point, value], of which NaN leaves one open.

        Args:
            state: One world's.
            wanted: In SI units.
            sizes: For each value, a change that matters.
            length: Of a link, in m.
            touched: A state after a step. Its loaded contacts hold, so that a wheel rolls.
        """
        coordinates, at_rest, known = self.coordinates, self.measure(state), np.isfinite(wanted)
        units, near, count = sizes[self.of_start], np.where(known, wanted, at_rest), len(self.of_start)
        starts, nudges = np.tile(at_rest[self.of_start], (len(wanted), 1)), np.diag(NUDGE * units)
        # A body's angle is linear in the tree's coordinates. Whatever else follows from them is not.
        followers = self.shown[len(self.tree) :]
        curved = coordinates.has_loops or any(each.section == "axes" or each.axis != ANGLE for each in followers)
        sliding = [length if each.section == "axes" and coordinates.has_loops else np.inf for each in self.tree]
        reach = LONGEST_TURN * np.where([each.axis == ANGLE for each in self.tree], 1.0, sliding) if curved else np.inf

        def placed(moves: Array) -> Array:
            return self.place(state, starts[:, None] + moves.T, near).swapaxes(1, 2)

        for _ in range(MOST_NEWTON_STEPS):
            values, changes = differences(placed, nudges, central=True)
            slopes = changes / (NUDGE * sizes[:, None])
            directions = np.tile(np.eye(count), (len(wanted), 1, 1))
            if coordinates.is_tied:
                left, spread, _ = np.linalg.svd(slopes[:, self.of_start])
                directions = left[..., : int(np.median(np.sum(spread > 0.3, 1)))]
            seen = slopes @ directions * known[..., None]
            inverse = _inverse(seen)
            unseen = free = np.eye(directions.shape[2]) - inverse @ seen
            for rows in () if touched is None else self._contact_rows(touched, (len(wanted), 2 * count + 1), units):
                correction = free @ _inverse(rows @ directions @ free) @ rows @ directions
                inverse, free = inverse - correction @ inverse, free - correction @ free
            response = directions @ inverse
            step = (response @ (np.where(known, wanted - values, 0.0) / sizes)[..., None])[..., 0] * units
            excess = np.max(abs(step[:, : len(self.tree)]) / reach, 1, keepdims=True, initial=1.0)
            starts = values[:, self.of_start] + step / excess
            # A wheel that rolls far keeps count of its turns.
            near[:, self.of_start] = np.where(known[:, self.of_start], near[:, self.of_start], starts)
            if abs(step / units).max() < CONVERGED or not (coordinates.is_tied or curved):
                break
        return Assembly(starts, directions, response, unseen)

    def motions(self, state: Any, touched: Any) -> Array:
        """A basis of the speeds that joints and loaded contacts allow: [shown, degree of freedom]."""
        values, count, size = self.measure(state)[None], len(self.tree), len(self.of_start)

        def placed(moves: Array) -> Array:
            return self.place(state, values[:, None, self.of_start] + moves.T, values)[0].T

        changes = differences(placed, NUDGE * np.eye(size), central=True)[1]
        slopes = changes[len(self.shown) : 2 * len(self.shown), count : 2 * count] / NUDGE
        left, spread, _ = np.linalg.svd(slopes[:count])
        directions = left[:, spread > 0.3]
        opening, sliding, _ = self._contact_rows(touched, (1, 2 * size + 1), np.ones(size))
        _, sizes, right = np.linalg.svd(np.vstack([opening[0], sliding[0]])[:, :count] @ directions)
        return slopes @ directions @ right[np.sum(sizes > NEGLIGIBLE) :].T

    def _contact_rows(self, touched: Any, shape: tuple[int, int], units: Array) -> list[Array]:
        """How a start's numbers open each loaded contact, slide it, and move what is no wheel, from the copies placed.

        A speed moves a contact point just as fast as its position moves it far, so both have the same rows, but for
        one thing: a body's speeds are those of its centre of mass, which a turn about its frame moves.
        """
        model, count = self.copies.model, len(self.tree)
        pairs, shapes = model.pairs_in_use(touched), model.rows(touched, "shapes")
        bodies = range(len(model.blueprint.bodies))
        states = self.copies.read(shape)
        velocities = states[..., [[model.slot("bodies", i, f) for f in BODY_SPEEDS] for i in bodies]]
        nudges = NUDGE * units[count : 2 * count, None, None]
        velocities = (velocities[:, 1 + count : 1 + 2 * count] - velocities[:, :1]) / nudges
        levels: tuple[list[Array], list[Array]] = [], []
        for pair in pairs[pairs["impulse"][:, :2].sum(1) > 0]:
            sides, normal = [int(pair["shape_a"]), int(pair["shape_b"])], np.array([pair["nx"], pair["ny"]])
            a, b = (velocities[:, :, model.shape_body[side]] for side in sides)
            holds = *(pair["impulse"][:2] > 0), 0 < shapes["static_friction"][sides].min() < UNCAPPED
            for index, direction in enumerate([normal, normal, normal[::-1] * [-1, 1]]):
                turning = pair["arm_b"][index] * b[..., 2] - pair["arm_a"][index] * a[..., 2]
                levels[index // 2].append(((b - a)[..., :2] @ direction + turning) * holds[index])
        held = np.tile(np.diag([not self.rolls(each) for each in self.tree]), (shape[0], 1, 1))
        opening, sliding = (np.stack([np.zeros((shape[0], count)), *rows], 1) for rows in levels)
        carried = np.tile(np.eye(2 * count), (shape[0], 1, 1))
        roots = {(each.row, each.axis): i for i, each in enumerate(self.tree) if each.section == "bodies"}
        for (row, axis), index in roots.items():
            cos, sin = (states[:, 0, model.slot("bodies", row, field)] for field in ("cos", "sin"))
            x, y = (states[:, 0, model.slot("frames", row, field)] for field in ("center_x", "center_y"))
            if axis != ANGLE:
                carried[:, index, roots[row, ANGLE]] = cos * x - sin * y if axis else -sin * x - cos * y
        both = [np.kron(np.eye(2), rows) @ carried for rows in (opening, sliding)] + [np.kron(np.eye(2), held)]
        return [np.pad(rows, ((0, 0), (0, 0), (0, len(self.memories)))) * units for rows in both]

    def rolls(self, each: Coordinate) -> bool:
        """Whether it carries a whole mechanism along, or turns a body that has a circle."""
        blueprint = self.copies.model.blueprint
        if each.axis != ANGLE:
            return each.section == "bodies"
        joint = blueprint.joints[each.row // 3] if each.section == "axes" else None
        bodies = [blueprint.bodies[body] for body in ((joint.a, joint.b) if joint else (each.row,)) if body != WORLD]
        return any(shape.kind is ShapeKind.HULL and len(shape.vertices) == 1 for b in bodies for shape in b.shapes)

    @cached_property
    def _measuring(self) -> Tape:
        tape = Tape(self.copies.model.slots)
        tape.measure()
        tape.output("values", self.values(tape))
        return tape

    @cached_property
    def _placing(self) -> Tape:
        tape, count = Tape(self.copies.model.slots), len(self.tree)
        start = tape.input("start", self.of_start.shape)
        self.coordinates.write(tape, self.tree, start[:count], start[count : 2 * count])
        self.coordinates.remember(tape, self.memories, start[2 * count :])
        tape.output("values", self.values(tape, tape.input("near", (len(self.shown),))))
        return tape


def _inverse(matrices: Array) -> Array:
    """The pseudo-inverse, without what is too small to be more than rounding."""
    left, sizes, right = np.linalg.svd(matrices, full_matrices=False)
    inverses = np.divide(1.0, sizes, out=np.zeros_like(sizes), where=sizes > NEGLIGIBLE)
    return right.swapaxes(1, 2) * inverses[:, None] @ left.swapaxes(1, 2)
