"""A task as a system x' = f(x, action), in a least set of coordinates that it finds for itself.

x holds a position and a speed for each degree of freedom, the memories of the drives and of the task, and last the
readings: signals that depend on the step before, as an accelerometer's does. A reading's row is the sensor's direct
term.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.derivatives.jacobians import Array, Copies
from fx2d_gym.derivatives.placing import NEGLIGIBLE, Placer
from fx2d_gym.derivatives.steps import Step, find_coordinate, passive_axes, timeless_step
from fx2d_gym.episode.episode import Episode
from fx2d_gym.task.coordinates import BODY_SPEEDS, Coordinate, Coordinates, of_axis
from fx2d_sim.spec.connections import ANGLE
from fx2d_sim.trace.tape import Tape

INDEPENDENT = 0.02
"""A coordinate is a new one if this share of its motion does not follow from those already chosen."""
COUPLED = 1e-3
"""A slope by a position or a speed is rounding if it is under this share of the largest in its row."""


class Local(NamedTuple):
    """The system about one point. Its signals are the observations, then the tracked values, then their targets."""

    plant: "Plant"
    state: Any
    names: tuple[str, ...]
    x: Array
    action: Array
    drift: Array
    signals: Array
    a: Array
    b: Array
    c: Array
    next_c: Array
    """Of the signals after the step, by x."""
    links: Any
    """Where `a` is more than rounding."""

    @property
    def set_points(self) -> Any:
        """Which of x are variables of the task that nothing changes."""
        still = abs(np.hstack([self.a - np.eye(len(self.a)), self.b])).max(1, initial=0) < 1e-4
        return still & np.array([name.startswith("vars.") for name in self.names], bool)

    def among(self, names: Sequence[str]) -> Any:
        return np.array([name in names for name in self.names], bool)

    def parts(self, signals: Array) -> list[Array]:
        """Split signals, or their rows of slopes, into the observations, the tracked values and the targets."""
        count = len(self.plant.step.tracked)
        return np.split(signals, [len(signals) - 2 * count, len(signals) - count])


class Plants:
    """The plants of one task. Which one holds depends on what touches, and on the limits that are loaded."""

    def __init__(self, episode: Episode, threads: int | None = 1) -> None:
        self.episode, self.model, self.threads = episode, episode.task_model.model, threads
        self.name, self.dt = type(episode.task).__name__, episode.task.dt
        self.idle = np.zeros(len(episode.task.action_ranges))
        self.coordinates = Coordinates(episode.task_model.lowered, self.model, episode.slots)
        self._every = [*filter(self.coordinates.places, passive_axes(episode.task_model)), *self.coordinates.every]
        self.copies = Copies(self.model, episode.slots.end, threads)
        self._made: dict[Any, Plant] = {}
        self._placers: dict[Any, Placer] = {}

    def start(self, state: Any) -> Array:
        """Put a state in the world that `advance` steps, and observe it."""
        self.copies.write((1, 1), state)
        return np.asarray(self.copies.run((1, 1), self._sensing)["observation"][0, 0], float)

    def advance(self, action: Array) -> tuple[Any, Array, bool]:
        """The next state, its observation, and whether the episode has ended."""
        found = self.copies.run((1, 1), self._stepping, action=action)
        return self.copies.read((1, 1))[0, 0], found["observation"][0, 0].astype(float), bool(found["ended"][0, 0])

    def lowered(self, state: Any, action: Array, steps: int = 1) -> Any:
        """Let it sink for some steps, losing its speed after each, so that it lands with no bounce."""
        self.copies.write((1, 1), state)
        self.copies.run((1, 1), self._sinking, steps, action=action)
        return self.copies.read((1, 1))[0, 0]

    def distance(self, state: Any, other: Any) -> float:
        """The furthest that any body's centre of mass is from one state to the other."""
        first, second = (self.model.rows(each, "bodies") for each in (state, other))
        return float(np.hypot(first["x"] - second["x"], first["y"] - second["y"]).max())

    def loaded_contacts(self, state: Any) -> int:
        return int(np.sum(self.model.pairs_in_use(state)["impulse"][:, :2] > 0))

    def at(self, state: Any, action: Array, named: Sequence[str] = (), *, motors_held: bool = True) -> "Plant":
        """The plant near a state. The `named` coordinates come first. Others are added until nothing else can move."""
        task_model, coordinates = self.episode.task_model, self.coordinates
        self.start(state)
        touched = self.advance(action)[0]
        given = [find_coordinate(task_model, name) for name in named if name not in coordinates.memory]
        known = {each.row: each for each in self._every if each.section == "axes"}
        axes = self.model.rows(touched, "axes")
        stopped = np.flatnonzero((axes["limit_force"] != 0) & (axes["limit_softness"] + axes["limit_compliance"] == 0))
        held = [known.get(row) or of_axis(self.model.blueprint, f"limit {row}", row) for row in stopped.tolist()]
        held = [each for each in held if each not in given and (motors_held or each.row not in task_model.motor_rows)]
        free = self._free(state, touched, held, given)
        positions, speeds = ([getattr(each, field) for each in free] for field in ("position", "speed"))
        names = tuple(dict.fromkeys([*named, *positions, *speeds, *self._memories(state)]))
        if (key := (names, *held)) not in self._made:
            self._made[key] = Plant(self, Step(self.episode, names, self.threads, held), positions, speeds)
        return self._made[key]

    def _free(self, state: Any, touched: Any, held: list[Coordinate], given: list[Coordinate]) -> list[Coordinate]:
        """Those given, and as many more as it takes. A textbook has joints first, and a wheel's x for its angle."""
        coordinates, rolling = self.coordinates, self.loaded_contacts(touched) > 0
        if (key := (*held, *given)) not in self._placers:
            self._placers[key] = Placer(coordinates, [*self._every, *key], (), self.copies)
        placer = self._placers[key]
        motions = dict(zip(placer.shown, placer.motions(state, touched), strict=True))

        def rank(each: Coordinate) -> float:
            if each.axis == ANGLE and rolling and placer.rolls(each):
                return 4
            if each.section == "bodies" and each.axis == 0 and rolling and placer.rolls(each._replace(axis=ANGLE)):
                return 0.5
            if each.section == "axes":
                return 0 if coordinates.places(each) else 5
            # The angle comes first, since x is the frame's and vx is that of the centre of mass.
            return {ANGLE: 1, 0: 2, 1: 3}[each.axis] if coordinates.places(each) or each.axis == ANGLE else 5

        basis, chosen = np.zeros((0, len(motions[placer.shown[0]]))), []
        for each in [*held, *given, *sorted(self._every, key=rank)]:
            new = motions[each] - basis.T @ (basis @ motions[each])
            if (size := np.linalg.norm(new)) > max(INDEPENDENT * np.linalg.norm(motions[each]), NEGLIGIBLE):
                basis = np.vstack([basis, new / size])
                chosen += [each] * (each not in held)
        return list(
            dict.fromkeys(
                [*given, *sorted(chosen, key=lambda each: (each.section, each.axis * (each.section == "bodies")))]
            )
        )

    def _memories(self, state: Any) -> list[str]:
        drives = self.model.rows(state, "drivetrains")

        def is_state(name: str) -> bool:
            if name.endswith(".lagged_effort") and not name.startswith("vars."):
                joint, axis, _ = self.episode.task_model.lowered.axes[name.removesuffix(".lagged_effort")]
                return bool(drives["motor_lag"][self.model.drivetrain_rows[3 * joint + axis]])
            return name.startswith(("vars.", "lines.commands")) or name.endswith(".integral")

        return list(filter(is_state, self.coordinates.memory))

    @cached_property
    def _sensing(self) -> Tape:
        tape = self.episode.new_tape()
        tape.output("observation", self.episode.sense(tape)[0])
        return tape

    @cached_property
    def _stepping(self) -> Tape:
        tape = self.episode.new_tape()
        step = timeless_step(self.episode, tape)
        observation, valid = self.episode.sense(tape)
        tape.output("observation", observation)
        tape.output("ended", self.episode.score(tape, step, valid).terminated)
        return tape

    @cached_property
    def _sinking(self) -> Tape:
        tape, task_model = self.episode.new_tape(), self.episode.task_model
        timeless_step(self.episode, tape)
        bodies = [task_model.body_index(name) for name in task_model.dynamic_bodies]
        tape.store([task_model.slots("bodies", bodies, field) for field in BODY_SPEEDS], 0.0)
        return tape


class Plant:
    def __init__(self, plants: Plants, step: Step, positions: Sequence[str], speeds: Sequence[str]) -> None:
        self.plants, self.step, self.positions, self.speeds = plants, step, positions, speeds

    def about(self, state: Any, x: Array, action: Array, *, strict: bool = False) -> Local:
        """Of x, the readings are ignored, and NaN leaves a part as it is in the state."""
        step = self.step
        x = np.array(x[: len(step.names)], float)
        state, response = step.place(state, x, action, strict=strict)
        found, size = step.differentiate(state, response, action), len(step.names)
        tracked = [f"{name}.{role}" for role in ("actual", "target") for name in step.tracked]
        labels, rows = [*self.plants.episode.present.names, *tracked], np.flatnonzero(found.hidden)
        names = (*step.names, *(f"{labels[row]}.reading" for row in rows))
        wider = (0, 0), (0, len(rows))
        a, c = np.pad(np.vstack([found.a, found.next_c[rows, :size]]), wider), np.pad(found.c, wider)
        c[rows] = np.eye(len(names))[size:]
        b = np.vstack([found.b, found.next_c[rows, size:]])
        # Rounding must not move an integrator's pole off 1, nor tie a coordinate to one that has no effect on it.
        moving = np.array([name in (*self.positions, *self.speeds) for name in names])
        change = a - np.eye(len(a))
        links = np.where(moving, _matters(np.hstack([change, b]), self.plants.dt)[:, : len(a)], change != 0)
        a = np.where(links.any(0), a, np.eye(len(a)))
        c[:, moving] *= _matters(c, 1.0)[:, moving]
        x, drift = np.r_[found.x, found.signals[rows]], np.pad(found.drift, wider[1])
        next_c = np.pad(found.next_c[:, :size], wider)
        return Local(self, state, names, x, action, drift, found.signals, a, b, c, next_c, links)


def _matters(slopes: Array, unit: float) -> Any:
    return abs(slopes) > np.clip(COUPLED * abs(slopes).max(1, keepdims=True), 1e-3 * unit, 2e-2 * unit)


def upstream(a: Array, wanted: Any) -> Any:
    """The states that are `wanted`, and all on which those depend in x' = a x."""
    for _ in a:
        wanted = wanted | (a[wanted] != 0).any(0)
    return wanted
