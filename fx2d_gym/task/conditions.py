"""What may differ from episode to episode in every task: the body, the sensors, the delays and the pushes.

A condition that is not asked for adds nothing to the program.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.named import Value
from fx2d_gym.task.randomness import Stream, fold_in
from fx2d_gym.task.world import World
from fx2d_sim.kernels.constants import UNCAPPED

DELAYS = ("action_delay", "observation_delay")
NAMES = ("mass", "friction", "gains", "motor_strength", "softness", "observation_noise", "push", *DELAYS)
LONGEST_DELAY = 100
PUSH_INTERVAL, PUSH_DURATION = 2.0, 0.1


def parse_range(name: str, given: Any, count: int) -> NDArray[np.float32]:
    """[world, 2], from a number, an array with a number per world, or a (low, high) of either."""
    try:
        low, high = given if isinstance(given, tuple | list) else (given, given)
        ends = np.stack([np.broadcast_to(np.asarray(end, np.float32), count) for end in (low, high)], 1)
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must be a number, a pair (low, high) or an array of {count} numbers, one per world, not {given!r}"
        ) from None
    rules = {"be finite, with low no greater than high": np.isfinite(ends).all() and (np.diff(ends) >= 0).all()}
    if name in NAMES:
        rules["not be negative"] = (ends >= 0).all()
    if name == "mass":
        rules["be a factor above 0"] = (ends > 0).all()
    if name in DELAYS:
        rules[f"be whole steps, {LONGEST_DELAY} at most"] = (ends == ends.round()).all() and ends.max() <= LONGEST_DELAY
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise ValueError(f"{name} must {broken[0]}, not {given!r}")
    return ends


class Conditions:
    def __init__(self, ranges: Mapping[str, Any], count: int) -> None:
        self.ranges = {name: parse_range(name, given, count) for name, given in ranges.items()}
        self.longest = {name: int(self.ranges[name].max()) for name in DELAYS if name in self.ranges}

    def draw(self, world: World) -> None:
        """Fill `world.drawn`, before the task's own reset."""
        sizes = {"mass": len(world.task_model.dynamic_bodies), "motor_strength": len(world.task_model.motor_rows)}
        sizes["gains"] = sizes["motor_strength"]
        for name in self.ranges:
            low, high = world.tape.load(world.slots[f"ranges.{name}"])
            uniform = Stream(world.episode_key, name).uniform
            drawn = np.floor(uniform(low, high + 1)) if name in DELAYS else uniform(low, high, sizes.get(name))
            world.drawn[name] = np.minimum(drawn, high)

    def apply(self, world: World) -> None:
        """Change the scene's parameters, after the task's own reset."""
        task_model, drawn, motors = world.task_model, world.drawn, world.motors
        shapes = range(len(task_model.model.shape_body))
        if "mass" in self.ranges:
            for body, factor in zip(map(world.body, task_model.dynamic_bodies), drawn.mass, strict=True):
                body.mass, body.inertia = body.mass * factor, body.inertia * factor
        if "friction" in self.ranges:
            slots = [task_model.slots("shapes", shapes, field) for field in ("static_friction", "dynamic_friction")]
            friction = world.tape.load(slots)
            world.write(slots, np.where(friction < UNCAPPED, friction * drawn.friction, friction))  # unstated stays so
        if "gains" in self.ranges:
            motors.p, motors.i, motors.d = (gain * drawn.gains for gain in (motors.p, motors.i, motors.d))
        if "motor_strength" in self.ranges:
            motors.max_effort *= drawn.motor_strength
        if "softness" in self.ranges:
            axes = [task_model.axis_row(name) for name in world.joint_names]
            slots = [*task_model.slots("shapes", shapes, "softness"), *task_model.slots("axes", axes, "limit_softness")]
            world.write(slots, drawn.softness)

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

    def noisy(self, world: World, observation: Value) -> Value:
        if "observation_noise" not in self.ranges:
            return observation
        return world.normal(observation, world.drawn.observation_noise)

    def delayed(self, world: World, name: str, present: Value) -> Value:
        if not self.longest.get(name):
            return present
        line = np.vstack([present, world.tape.load(self._delay_buffer(world, name, present))])
        return np.take(line, world.drawn[name], axis=0, mode="clip")

    def remember(self, world: World, name: str, present: Value, *, fill: bool = False) -> None:
        """Put a value at the head of a delay buffer, or all along it."""
        if self.longest.get(name):
            line = self._delay_buffer(world, name, present)
            world.tape.store(line, present if fill else np.vstack([present, world.tape.load(line[:-1])]))

    def _delay_buffer(self, world: World, name: str, present: Value) -> NDArray[np.intp]:
        return world.slots.reserve(f"lines.{name}", (self.longest[name], len(present)))
