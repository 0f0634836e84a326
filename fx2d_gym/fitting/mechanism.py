"""What a log can say about a scene, by name."""

from collections.abc import Collection
from dataclasses import replace
from math import hypot, inf, sqrt
from typing import Any, NamedTuple

from fx2d_gym.task.coordinates import Coordinate, Coordinates, list_coordinates
from fx2d_sim.model.model import Model
from fx2d_sim.spec.connections import ANGLE
from fx2d_sim.spec.lowering import Lowered, lower
from fx2d_sim.spec.parts import WORLD, BodyKind, ControlMode
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.values import suggestion


class Motor(NamedTuple):
    """An axis whose commands the logs hold."""

    signal: str
    row: int
    mode: ControlMode


class Mechanism:
    """A scene with its motors in the modes that the logged signals command."""

    def __init__(self, spec: SceneSpec, signals: Collection[str]) -> None:
        self.lowered = lowered = lower(spec)
        self.units = signal_units(lowered)
        if absent := [name for name in signals if name not in self.units]:
            raise ValueError(f"The scene has no signal {absent[0]!r}; {suggestion(absent[0], ['time', *self.units])}")
        self.motors = [motor for name in lowered.axes if (motor := self._motor(name, signals))]
        self.switches = {f"{name}.enabled": 3 * each.joint + each.axis for name, each in lowered.axes.items()}
        self.switches = {name: row for name, row in self.switches.items() if name in signals}
        """By the name of its enable signal, a motor's row."""
        self.commands = [*(motor.signal for motor in self.motors), *self.switches]
        self.has_servos = any(motor.mode is not ControlMode.EFFORT for motor in self.motors)
        coordinates = Coordinates(lowered, self.model(spec))
        every, tree = coordinates.every, coordinates.tree
        logged = [each for each in every if each.position in signals or each.speed in signals]
        self.coordinates = tree + [each for each in logged if each not in tree]
        self.efforts = {
            f"{name}.effort": 3 * axis.joint + axis.axis
            for name, axis in lowered.axes.items()
            if f"{name}.effort" in signals and f"{name}.target" in signals
        }
        """A servo's effort is a measurement. By name, its row."""
        if not logged:
            raise ValueError(f"The logs need a column of motion, such as {every[0].position if every else 'position'}")
        self.measured = [each.position if each.position in signals else each.speed for each in logged]
        """What a simulation is compared with. Logged speeds are often filtered, so a position takes precedence."""
        self.measured += self.efforts
        self.limits = {
            f"{name}.position": (part.lower, part.upper)
            for name, each in lowered.axes.items()
            if (part := lowered.blueprint.joints[each.joint].axes[each.axis])
        }
        self.angles = {each.position: self.middle(each.position) for each in logged if each.axis == ANGLE}
        self.length = _length(lowered)
        places = {each.row: index for index, each in enumerate(tree) if each.section == "axes"}
        gears = coordinates.gears.items()
        self.gears = {number: [places[row] for row in rows] for number, rows in gears if places.keys() >= set(rows)}
        """The locked couplings, each with the places of its terms in `coordinates`."""

    def middle(self, signal: str) -> float | None:
        """Of a position's limits, if it has both."""
        low, high = self.limits.get(signal, (-inf, inf))
        return (low + high) / 2 if high - low < inf else None

    def model(self, spec: SceneSpec) -> Model:
        blueprint = lower(spec).blueprint
        joints: list[Any] = list(blueprint.joints)
        for motor in self.motors:
            joint, axis = divmod(motor.row, 3)
            axes = list(joints[joint].axes)
            axes[axis] = replace(axes[axis], mode=motor.mode)
            joints[joint] = replace(joints[joint], axes=tuple(axes))
        return Model(replace(blueprint, joints=tuple(joints)))

    def _motor(self, name: str, signals: Collection[str]) -> Motor | None:
        joint, axis, drive = self.lowered.axes[name]
        if f"{name}.target" in signals:
            if not drive.driven:
                raise ValueError(
                    f"{name}.target needs a motor. Give the joint a `control_mode` and a `pid` in the scene, "
                    f"or log {name}.effort"
                )
            return Motor(f"{name}.target", 3 * joint + axis, drive.control_mode)
        return Motor(f"{name}.effort", 3 * joint + axis, ControlMode.EFFORT) if f"{name}.effort" in signals else None


def signal_units(lowered: Lowered) -> dict[str, str]:
    """Every signal that a log of this scene may have, with its SI unit."""
    units: dict[str, str] = {}
    for each in list_coordinates(lowered):
        unit = "rad" if _turns(lowered, each) else "m"
        units |= {each.position: unit, each.speed: f"{unit}/s"}
    for name, (_, _, drive) in lowered.axes.items():
        units[f"{name}.effort"] = "N m" if units[f"{name}.position"] == "rad" else "N"
        units[f"{name}.enabled"] = ""
        commanded = {ControlMode.POSITION: "position", ControlMode.VELOCITY: "speed", ControlMode.EFFORT: "effort"}
        units[f"{name}.target"] = units[f"{name}.{commanded[drive.control_mode]}"]
    return units


def _turns(lowered: Lowered, coordinate: Coordinate) -> bool:
    """A coupling of hinges is an angle, unless its weights are as small as a tendon's radii in m."""
    terms = lowered.blueprint.joints[coordinate.row // 3].terms if coordinate.section == "axes" else ()
    if terms:
        return all(term.axis == ANGLE for term in terms) and max(abs(term.weight) for term in terms) >= 0.5
    return coordinate.axis == ANGLE


def _length(lowered: Lowered) -> float:
    """The size of the largest link in m, from its anchors and its radius of gyration."""
    bodies, sizes = lowered.blueprint.bodies, []
    for joint in lowered.blueprint.joints:
        sizes += [hypot(*arm) for end, arm in ((joint.a, joint.anchor_a), (joint.b, joint.anchor_b)) if end != WORLD]
    sizes += [sqrt(body.inertia / body.mass) for body in bodies if body.kind is BodyKind.DYNAMIC and body.inertia < inf]
    return max(sizes, default=0.0) or 1.0
