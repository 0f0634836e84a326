"""What may differ from episode to episode in every task: the body, the drives, the sensors, the delays and the pushes.

A condition that is not asked for adds nothing to the program.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.episode.delays import Line
from fx2d_gym.episode.drive_conditions import DRIVE_CONDITIONS, is_drive_condition, scale_drives, scaled_slots
from fx2d_gym.episode.sensor_errors import BIAS, NOISE, RESOLUTION, SENSOR_ERRORS, elements_of, kind_of
from fx2d_gym.episode.vary import DELAY, VARY, check_ends, expand
from fx2d_gym.task.named import Layout, Value
from fx2d_gym.task.randomness import Stream, fold_in
from fx2d_gym.task.task_model import TaskModel
from fx2d_gym.task.world import World
from fx2d_sim.kernels.constants import UNCAPPED

DELAYS = ("action_delay", "observation_delay")
NAMES = ("mass", "friction", "gains", "motor_strength", "softness", NOISE, "push", *DELAYS, BIAS, RESOLUTION, VARY)
ALL_NAMES = (*NAMES, *DRIVE_CONDITIONS)
LONGEST_DELAY = 100
PUSH_INTERVAL, PUSH_DURATION = 2.0, 0.1


def parse_ranges(ranges: Mapping[str, Any], count: int, task_model: TaskModel) -> dict[str, NDArray[np.float32]]:
    """A sensor error that is given by observation becomes a range for each, such as "observation_noise.angle"."""
    flat: dict[str, Any] = {}
    for name, given in ranges.items():
        by_name = name in SENSOR_ERRORS and isinstance(given, Mapping)
        flat |= {f"{name}.{key}": each for key, each in given.items()} if by_name else {name: given}
    varied = expand(flat.pop(VARY, {}), count, task_model)
    parsed = {name: _parse_range(name, given, count) for name, given in (flat | varied).items()}
    if DELAY in varied:
        parsed["action_delay"] = _parse_range("action_delay", tuple(parsed.pop(DELAY).T / task_model.task.dt), count)
    check_ends({name: parsed[name] for name in varied if name != DELAY}, task_model)
    return parsed


def _parse_range(name: str, given: Any, count: int) -> NDArray[np.float32]:
    """[world, 2], from a number, an array with a number per world, or a (low, high) of either."""
    try:
        low, high = given if isinstance(given, tuple | list) else (given, given)
        ends = np.stack([np.broadcast_to(np.asarray(end, np.float32), count) for end in (low, high)], 1)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be a number or a pair (low, high), not {given!r:.60}. `make_vec` and `rollout` also take one "
            f"per world: for {count} worlds, an array of {count} numbers"
        ) from None
    rules = {"be finite, with low no greater than high": np.isfinite(ends).all() and (np.diff(ends) >= 0).all()}
    if kind_of(name) in ALL_NAMES and kind_of(name) != BIAS:
        rules["not be negative"] = (ends >= 0).all()
    if name == "mass":
        rules["be a factor above 0"] = (ends > 0).all()
    if name in DELAYS:
        rules[f"be {LONGEST_DELAY} steps at most"] = ends.max() <= LONGEST_DELAY
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise ValueError(f"{name} must {broken[0]}, not {given!r}")
    return ends


def _line(name: str, ends: NDArray[np.float32]) -> Line:
    return Line(name, float(ends.max()), bool((ends % 1).any()))


def draw_between(world: World, name: str, ends: Value, size: Any, fractional: bool = True) -> None:
    """A delay whose ends are whole is drawn in whole steps. They always are unless it is `fractional`."""
    (low, high), share = ends, Stream(world.episode_key, name).uniform(size=size)
    drawn = low + (high - low) * share
    if name in DELAYS:
        whole = (low % 1 + high % 1 == 0) if fractional else True
        drawn = np.where(whole, np.floor(low + (high + 1 - low) * share), drawn)
    world.drawn[name] = np.minimum(drawn, high)


class Conditions:
    def __init__(self, ranges: Mapping[str, Any], count: int, task_model: TaskModel) -> None:
        self._parse = partial(parse_ranges, count=count, task_model=task_model)
        self.ranges = self._parse(ranges)
        self._varied = [name for name in expand(ranges.get(VARY, {}), count, task_model) if name != DELAY]
        self.lines = {name: _line(name, self.ranges.get(name, np.zeros(1, np.float32))) for name in DELAYS}
        self.biases = [name for name in self.ranges if kind_of(name) == BIAS]

    def changed(self, ranges: Mapping[str, Any]) -> dict[str, NDArray[np.float32]]:
        """New ranges, provided that the program which was traced for the first ones can take them."""
        parsed = self._parse(ranges)
        if absent := [name for name in parsed if name not in self.ranges]:
            raise ValueError(f"Only an option given when the environment was made can change, and {absent[0]} was not")
        for name in parsed.keys() & DELAYS:
            line, first = _line(name, parsed[name]), self.lines[name]
            if line.longest > first.longest:
                raise ValueError(f"{name} cannot pass {first.longest:g}, the most given when the environment was made")
            if line.fractional and not first.fractional:
                raise ValueError(f"{name} must be whole steps, as it was when the environment was made")
        return parsed

    def draw(self, world: World) -> None:
        """Fill `world.drawn`, and make the scene that `vary` asks for, before the task's own reset."""
        sizes = {"mass": len(world.task_model.dynamic_bodies), "motor_strength": len(world.task_model.motor_rows)}
        sizes["gains"] = sizes["motor_strength"]
        sizes |= {name: len(scaled_slots(world.task_model, name)) for name in self._of_drives(world)}
        for name in self.ranges:
            if name not in self.biases:
                self._draw(world, name, sizes.get(name))
        if self._varied:
            values = {world.task_model.table.parameters[name]: world.drawn[name] for name in self._varied}
            world.call(lambda world: world.assign(values))
            world.numbers.stated.clear()  # They stand for the scene file's, so the task's hooks can move them.

    def draw_biases(self, world: World, layout: Layout) -> None:
        """One for each element. They come after the task's reset, since only then can it be observed."""
        for name in self.biases:
            self._draw(world, name, len(elements_of(name, layout)))

    def _of_drives(self, world: World) -> list[str]:
        return [name for name in self.ranges if is_drive_condition(world.task_model.task, name)]

    def _draw(self, world: World, name: str, size: int | None) -> None:
        ends = world.tape.load(world.slots[f"ranges.{name}"])
        draw_between(world, name, ends, size, name in DELAYS and self.lines[name].fractional)

    def apply(self, world: World) -> None:
        """Change the scene's parameters, after the task's own reset."""
        task_model, drawn, motors = world.task_model, world.drawn, world.motors
        shapes = range(len(task_model.model.shape_body))
        if "mass" in self.ranges:
            # This is an error in the masses of a machine that is built, so its springs stay.
            rows = [task_model.body_index(name) for name in task_model.dynamic_bodies]
            slots: Any = [task_model.slots("bodies", rows, field) for field in ("mass", "inertia")]
            world.write(slots, world.tape.load(slots) * drawn.mass)
        if "friction" in self.ranges:
            slots = [task_model.slots("shapes", shapes, field) for field in ("static_friction", "dynamic_friction")]
            friction = world.tape.load(slots)
            world.write(slots, np.where(friction < UNCAPPED, friction * drawn.friction, friction))  # unstated stays so
        if "gains" in self.ranges:
            motors.p, motors.i, motors.d = (gain * drawn.gains for gain in (motors.p, motors.i, motors.d))
        if "motor_strength" in self.ranges:
            motors.max_effort *= drawn.motor_strength
        if "softness" in self.ranges:
            axes = [task_model.axis_row(name) for name in task_model.lowered.axes]
            slots = [*task_model.slots("shapes", shapes, "softness"), *task_model.slots("axes", axes, "limit_softness")]
            world.write(slots, drawn.softness)
        for name in self._of_drives(world):
            scale_drives(world, name)

    def push(self, world: World) -> None:
        """Once in every interval, at a random time and in a random direction."""
        if "push" in self.ranges:
            duration = max(1, round(PUSH_DURATION / world.dt))
            interval = max(duration, round(PUSH_INTERVAL / world.dt))
            stream = Stream(fold_in(world.episode_key, world.steps // interval), "push")
            elapsed = world.steps % interval - np.floor(stream.uniform(0, interval - duration + 1))
            angle = stream.uniform(-np.pi, np.pi)
            body = world.body(world.task_model.task.pushed or world.task_model.dynamic_bodies[0])
            force = np.where((elapsed >= 0) & (elapsed < duration), body.mass * world.drawn.push, 0.0)
            body.push(force / (duration * world.dt) * np.stack([np.cos(angle), np.sin(angle)]))
