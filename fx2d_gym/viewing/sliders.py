"""The numbers that a person may turn while a simulation runs: by key in the window, by slider in a notebook."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf, isfinite, pi
from typing import Any

from fx2d_gym.episode.units import SLIDING_UNITS, TURNING_UNITS
from fx2d_gym.viewing.plot import Reading
from fx2d_sim.scene.motor import TurningMotor
from fx2d_sim.scene.scene import Scene
from fx2d_sim.spec.parts import ControlMode

UNBOUNDED_TRAVEL, UNBOUNDED_SPEED, UNBOUNDED_EFFORT = 2.0, 10.0, 10.0
"""The reach of a slider where the scene sets no limit."""


@dataclass(frozen=True)
class Slider:
    name: str
    low: float
    high: float
    get: Callable[[], float]
    set: Callable[[float], None]
    release: Callable[[], None] | None = None
    """A slider that has this springs back when its key is let go. Any other stays where it was left."""
    logarithmic: bool = False
    least: float | None = None
    most: float | None = None
    """A typed value may lie beyond the slider's ends, but not beyond these."""


def motors_of(scene: Scene) -> dict[str, Any]:
    motors = {
        own: scene.get_joint(own)
        for name, joint in scene.joints.items()
        for axis, own in joint.spec.axis_names(name).items()
        if joint.spec.drives()[axis].driven
    }
    return motors | {name: coupling for name, coupling in scene.couplings.items() if coupling.spec.driven}


def reading(motor: Any) -> Reading:
    """The target, and the actual value of what it commands."""
    mode, turns = motor.get_control_mode(), isinstance(motor, TurningMotor)
    if mode is ControlMode.POSITION:
        actual, quantity = motor.get_theta() if turns else motor.get_position(), "position"
    elif mode is ControlMode.VELOCITY:
        actual, quantity = motor.get_omega() if turns else motor.get_velocity(), "speed"
    else:
        actual, quantity = motor.get_effort(), "effort"
    return Reading(motor.get_target() or 0.0, actual, (TURNING_UNITS if turns else SLIDING_UNITS)[quantity])


def target_slider(name: str, motor: Any) -> Slider:
    mode, drive, turns = motor.get_control_mode(), motor._drive(), isinstance(motor, TurningMotor)
    if mode is ControlMode.POSITION:
        aim, spare = partial(motor.set_theta if turns else motor.set_position, instant=False), UNBOUNDED_TRAVEL
        ends, spare = drive.limits, pi if turns else spare
    elif mode is ControlMode.VELOCITY:
        aim, spare = partial(motor.set_omega if turns else motor.set_velocity, instant=False), UNBOUNDED_SPEED
        ends = -(drive.max_speed or inf), drive.max_speed or inf
    else:
        aim, spare, ends = motor.set_effort, UNBOUNDED_EFFORT, (-drive.max_effort, drive.max_effort)
    start = reading(motor)[0]
    low, high = (end if isfinite(end) else start + side * spare for side, end in zip((-1, 1), ends, strict=True))
    release = partial(aim, start) if mode is ControlMode.EFFORT else None
    return Slider(f"{name} {mode.value}", min(low, start), max(high, start), lambda: reading(motor)[0], aim, release)


def gain_sliders(name: str, motor: Any) -> Iterator[Slider]:
    """None for a motor in effort mode or a rigid servo, which have no gains to tune."""
    p, i, d = motor.get_pid()
    if motor.get_control_mode() is not ControlMode.EFFORT and isfinite(p):
        for k, (letter, usual) in enumerate({"p": p, "i": max(i, p), "d": max(d, p / 10)}.items()):
            get = partial(lambda k: motor.get_pid()[k], k)
            yield Slider(
                f"{name} {letter.upper()}", 0.0, 4 * usual or 10.0, get, getattr(motor, f"set_{letter}"), least=0.0
            )
