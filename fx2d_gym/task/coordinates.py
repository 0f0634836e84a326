"""A mechanism's positions and speeds and the rest of its state, as reads and writes on a tape.

Users place a body's frame, and the solver moves its centre of mass c, so the two differ by R(angle) c.

Of a locked coupling Σ w q = rest, the joints that nothing has fixed yet take the least change that restores the sum:

    Δq_i = w_i (rest - Σ w q) / Σ w_j²          over those joints j

A coupling with the fewest such joints goes first, so that a setting passes along a train of gears.
"""

from collections.abc import Collection, Mapping, Sequence
from math import inf, tau
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.task.named import Value
from fx2d_sim.model.linkage import NO_LINK, link_rank
from fx2d_sim.model.model import Model
from fx2d_sim.spec.connections import ANGLE, AXIS_NAMES
from fx2d_sim.spec.lowering import Lowered
from fx2d_sim.spec.parts import Blueprint, BodyKind, ControlMode
from fx2d_sim.trace.tape import Tape

BODY_SPEEDS, AXIS_FIELDS = ("vx", "vy", "spin"), ("position", "speed")
DRIVE_STATE = ("lagged_effort", "rotor_offset", "rotor_slip")
STORED_STATE = ("vars.", "lines.", "history", "controller.", "accelerometers.")


class Coordinate(NamedTuple):
    """An axis of a joint, or the x, y or angle of a body's frame."""

    position: str
    speed: str
    """Their names, such as "hinge.position" and "hinge.speed", or "cart.x" and "cart.vx"."""
    section: str
    row: int
    axis: int
    periodic: bool
    """Whether a whole turn changes nothing."""


def of_axis(blueprint: Blueprint, name: str, row: int) -> Coordinate:
    joint, axis = divmod(row, 3)
    part = blueprint.joints[joint].axes[axis]
    coupled = any(term[:2] == (joint, axis) for each in blueprint.joints for term in each.terms)
    unbounded = axis == ANGLE and (part.lower, part.upper) == (-inf, inf) and not part.stiffness
    periodic = (part.wraps or (unbounded and part.mode is not ControlMode.POSITION)) and not coupled
    return Coordinate(f"{name}.position", f"{name}.speed", "axes", row, axis, periodic)


def of_body(name: str, row: int, axis: int) -> Coordinate:
    return Coordinate(f"{name}.{AXIS_NAMES[axis]}", f"{name}.{BODY_SPEEDS[axis]}", "bodies", row, axis, axis == ANGLE)


def list_coordinates(lowered: Lowered) -> list[Coordinate]:
    """Of every free axis, and then of every dynamic body."""
    blueprint = lowered.blueprint
    axes = [of_axis(blueprint, name, 3 * each.joint + each.axis) for name, each in lowered.axes.items()]
    bodies = [(name, row) for name, row in lowered.bodies.items() if blueprint.bodies[row].kind is BodyKind.DYNAMIC]
    return axes + [of_body(name, row, axis) for name, row in bodies for axis in range(3)]


def read_pose(tape: Tape, model: Model, body: int, field: str, center: Value) -> Value:
    """The x, y or angle of a body's frame. `center` is None if the centre of mass lies there."""
    value = tape.load(model.slot("bodies", body, field))
    if field == "angle":
        return value + tau * tape.load(model.slot("bodies", body, "turns"))
    return value if center is None else value - _arm(tape, model, body, field, center)


def write_pose(tape: Tape, model: Model, body: int, field: str, value: Value, center: Value) -> None:
    """An angle turns the body about its centre of mass, so it goes before x and y."""
    parts = {field: value, f"{field}_low": 0.0}
    if field == "angle":
        parts |= {"turns": 0.0, "cos": np.cos(value), "sin": np.sin(value)}
    elif center is not None:
        parts[field] = _arm(tape, model, body, field, center) + value
    for name, part in parts.items():
        tape.store(model.slot("bodies", body, name), part)


def _arm(tape: Tape, model: Model, body: int, field: str, center: Value) -> Value:
    (cos, sin), (x, y) = tape.load([model.slot("bodies", body, part) for part in ("cos", "sin")]), tape.lift(center)
    return cos * x - sin * y if field == "x" else sin * x + cos * y


class Coordinates:
    """Those of one model. Its joints form trees, which loops and gears may tie together."""

    def __init__(self, lowered: Lowered, model: Model, stored: Mapping[str, Any] | None = None) -> None:
        """`stored` has the slots after the solver's: a task's variables, its delays and its controller's memory."""
        self.model, joints = model, model.blueprint.joints
        tree = model.shared_rows("tree")[: model.shared_rows("options")["tree_length"][0]]
        self.children = set(tree["child"].tolist())
        """The bodies whose pose follows from their joints."""
        self.branches = set(model.shared_rows("nodes")["joint"][tree["node"]].tolist())
        """Those joints."""
        self.every = list_coordinates(lowered)
        self.tree = [each for each in self.every if self.places(each)]
        """The coordinates from which all others follow. With loops or gears, they are more than enough."""
        self.gears = {
            number: [3 * term.joint + term.axis for term in model.joints[number].terms]
            for number, joint in enumerate(joints)
            if joint.terms and joint.axes[0].locked
        }
        """The locked couplings, each with the rows of the axes that it weighs."""
        self.has_loops = any(link_rank(each) != NO_LINK and i not in self.branches for i, each in enumerate(joints))
        self.is_tied = bool(model.shared_rows("options")["has_loops"][0])
        """Whether anything keeps the tree's coordinates from being independent: a loop, a gear or a pulley."""
        self.memory: dict[str, int] = {}
        """The slots of the rest of the state, by name. "JOINT.integral" is a PID's, as the effort that it gives."""
        self._gains: dict[str, int] = {}
        for name, (joint, axis, _) in lowered.axes.items():
            row, part = 3 * joint + axis, joints[joint].axes[axis]
            if part.mode in (ControlMode.POSITION, ControlMode.VELOCITY) and part.pid[1] > 0:
                self.memory[f"{name}.integral"] = model.slot("axes", row, "integral")
                self._gains[f"{name}.integral"] = model.slot("axes", row, "i")
            for field in DRIVE_STATE if row in model.drivetrain_rows else ():
                self.memory[f"{name}.{field}"] = model.slot("drivetrains", model.drivetrain_rows[row], field)
        for name, slots in (stored or {}).items():
            for index, slot in np.ndenumerate(slots) if name.startswith(STORED_STATE) else ():
                self.memory[name + "".join(f"[{i}]" for i in index)] = int(slot)

    def places(self, each: Coordinate) -> bool:
        """Whether setting it moves anything."""
        return each.row // 3 in self.branches if each.section == "axes" else each.row not in self.children

    def read(self, tape: Tape, chosen: Sequence[Coordinate], near: Value = None) -> Value:
        """[position or speed, coordinate]. Periodic angles come within half a turn of `near`."""
        positions = tape.lift([self._position(tape, each) for each in chosen])
        turns = np.array([tau * each.periodic for each in chosen])
        if near is not None:
            positions = positions + turns * np.round((near - positions) / tau)
        return np.stack([positions, tape.load([self._speed_slot(each) for each in chosen])])

    def write(self, tape: Tape, chosen: Sequence[Coordinate], positions: Value, speeds: Value) -> None:
        """Set coordinates that place something. Gears then mesh and loops close, which may change them again."""
        for index, each in sorted(enumerate(chosen), key=lambda pair: pair[1].axis != ANGLE):
            tape.store(self._speed_slot(each), speeds[index])
            if each.section == "axes":
                tape.store(self.model.slot("axes", each.row, "position"), positions[index])
            else:
                write_pose(
                    tape, self.model, each.row, AXIS_NAMES[each.axis], positions[index], self._center(tape, each)
                )
        for field in AXIS_FIELDS:
            self.mesh(tape, field)
        tape.place()

    def recall(self, tape: Tape, names: Sequence[str]) -> Value:
        return tape.lift([tape.load(self.memory[name]) * self._gain(tape, name) for name in names])

    def remember(self, tape: Tape, names: Sequence[str], values: Value) -> None:
        for index, name in enumerate(names):
            tape.store(self.memory[name], values[index] / self._gain(tape, name))

    def mesh(self, tape: Tape, field: str, given: Collection[int] | None = None) -> None:
        """Make gears follow the `given` rows of `axes` in a position or a speed. By default, mesh them all."""
        model, fixed = self.model, set(given or ())
        waiting = {
            number: rows
            for number, rows in self.gears.items()
            if given is not None or all(row // 3 in self.branches for row in rows)
        }
        while ready := [i for i, rows in waiting.items() if fixed & set(rows)] or (given is None and [*waiting]):
            number = min(ready, key=lambda each: len(set(waiting[each]) - fixed))
            rows = waiting.pop(number)
            slots, loose = [model.slot("axes", row, field) for row in rows], np.array([r not in fixed for r in rows])
            weights = tape.load([model.slot("weights", row) for row in model.weight_rows[number]])
            values = tape.load(slots)
            wanted = tape.load(model.slot("axes", 3 * number, "rest")) if field == "position" else 0.0
            size = np.maximum(np.sum(weights * weights * loose), 1e-30)
            tape.store(slots, values + weights * loose * ((wanted - np.sum(weights * values)) / size))
            fixed.update(rows)

    def _position(self, tape: Tape, each: Coordinate) -> Value:
        if each.section == "axes":
            return tape.load(self.model.slot("axes", each.row, "position"))
        return read_pose(tape, self.model, each.row, AXIS_NAMES[each.axis], self._center(tape, each))

    def _speed_slot(self, each: Coordinate) -> int:
        return self.model.slot(each.section, each.row, "speed" if each.section == "axes" else BODY_SPEEDS[each.axis])

    def _center(self, tape: Tape, each: Coordinate) -> Value:
        return tape.load([self.model.slot("frames", each.row, f"center_{axis}") for axis in "xy"])

    def _gain(self, tape: Tape, name: str) -> Any:
        return np.maximum(tape.load(self._gains[name]), 1e-30) if name in self._gains else 1.0
