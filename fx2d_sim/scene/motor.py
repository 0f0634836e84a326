"""The motor of one axis: targets, modes, gains and the effort cap."""

from math import inf
from typing import Any

from fx2d_sim.kernels.constants import UNCAPPED
from fx2d_sim.kernels.data.state import Axis
from fx2d_sim.model import parameters
from fx2d_sim.scene.connection import Connection, dynamic_rows
from fx2d_sim.scene.member import UNBUILT, Handle, HandleError, finite, offsets
from fx2d_sim.scene.tuning import JointTuner
from fx2d_sim.spec.connections import AXIS_NAMES, Drive
from fx2d_sim.spec.joints import TRAVEL_KEYS, JointSpec
from fx2d_sim.spec.parts import ControlMode
from fx2d_sim.spec.values import LARGEST, Amount, Cap, Checker, Mode, SceneError

Gains = tuple[float, float, float]
POSITION, SPEED, EFFORT, TARGET, MAX_EFFORT = offsets(Axis, "position", "speed", "effort", "target", "max_effort")
INTEGRAL, P, I, D = offsets(Axis, "integral", "p", "i", "d")  # noqa: E741
(MOTOR_FORCE,) = offsets(Axis, "motor_force")
MODES = (ControlMode.POSITION, ControlMode.VELOCITY, ControlMode.EFFORT)
SOLVER_MODES = [parameters.MODES[mode] for mode in MODES]
BY_POSITION, BY_VELOCITY, BY_EFFORT = range(3)

_gains, _cap, _amount, _mode, _flag = map(Checker, (tuple[Cap, Amount, Amount], Cap, Amount, Mode, bool))


class DrivenConnection(Connection[JointSpec]):
    """A connection whose axes a motor can snap to a position or a speed."""

    _snaps: list[tuple[int, bool, float]]
    """Asked for before it was in a scene."""

    def _snap(self, axis: int, position: bool, value: float) -> None:
        if not self._simulation:
            self._snaps.append((axis, position, value))
            return
        world = self._running().world
        self._notice_break()
        if self._live:
            (world.snap_position if position else world.snap_speed)(self._index, axis, value)
            self._simulation.wake_ends(self._ends)


class Motor(Handle):
    """The PID motor of one axis. Each control mode has its own target, and only the current mode's drives the axis.

    A hinge's units are rad, rad/s and N m, and a slider's are m, m/s and N. The axis is passive until it has a target.
    """

    def __init__(self, joint: Any, axis: int | None) -> None:
        """`joint` is a `DrivenConnection`, or a coupling."""
        self._joint, self._axis = joint, axis
        self._targets = [0.0, 0.0, 0.0]
        self._instant = True
        self._tuned: dict[str, Any] = {}
        """Keys that went straight to the state, and are not in the joint's spec yet."""
        self._row = UNBUILT
        self._mode: ControlMode | None = None
        self._driving: int | None = None
        """The mode whose target can go straight to the state."""
        self._tuner: JointTuner | None = None

    @property
    def enabled(self) -> bool:
        """Switches the motor alone; the joint still holds."""
        return self._drive().enabled

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        self._edit({"enabled": enabled})

    def get_control_mode(self) -> ControlMode:
        """Which of the position, velocity and effort targets drives the axis."""
        mode: ControlMode = self._setting("control_mode")
        return mode

    def set_control_mode(self, mode: ControlMode | str) -> None:
        """Choose the target that drives the axis, by `ControlMode` or its name. A switch clears the PID's integral."""
        if (keys := self._switch(mode))["control_mode"] is not self._mode:
            self._edit(keys)

    def get_target(self) -> float | None:
        """The current mode's target. None while the axis is passive."""
        target = self._setting("target")
        return None if target is None else self._stored(TARGET, target)

    def get_pid(self) -> Gains:
        """The gains (P, I, D)."""
        p, i, d = self._setting("pid")
        return self._stored(P, p), self._stored(I, i), self._stored(D, d)

    def set_pid(self, gains: Gains) -> None:
        """Set (P, I, D) and clear the PID's integral. An infinite P is a rigid servo or an ideal velocity motor."""
        self._set_gains(gains)
        self._write(INTEGRAL, 0.0)

    def set_p(self, p: float) -> None:
        """Set the proportional gain, and keep the PID's integral."""
        _, i, d = self.get_pid()
        self._set_gains((p, i, d))

    def set_i(self, i: float) -> None:
        """Set the integral gain, and keep the PID's integral."""
        p, _, d = self.get_pid()
        self._set_gains((p, i, d))

    def set_d(self, d: float) -> None:
        """Set the derivative gain, and keep the PID's integral."""
        p, i, _ = self.get_pid()
        self._set_gains((p, i, d))

    def get_max_effort(self) -> float:
        """The cap on the motor's torque or force; infinite by default."""
        return self._stored(MAX_EFFORT, self._setting("max_effort"))

    def set_max_effort(self, max_effort: float) -> None:
        """Cap the motor's torque in N m or its force in N, in every mode."""
        self._tune("max_effort", cap := self._checked_cap(max_effort))
        self._write(MAX_EFFORT, min(cap, UNCAPPED))

    def get_instant(self) -> bool:
        """Whether setting a position or speed also makes the joint jump to it. True by default."""
        self._joint._check_alive()
        return self._instant

    def set_instant(self, instant: bool) -> None:
        """Choose whether setting a position or speed also makes the joint jump to it."""
        self._joint._check_alive()
        self._instant = _flag(instant, "instant")

    def get_effort(self) -> float:
        """The torque or force that the motor applied, averaged over the last step."""
        return self._measurement(EFFORT)

    def set_effort(self, effort: float) -> None:
        """Set the effort mode's target, a torque or force. It does not switch the mode."""
        self._command(BY_EFFORT, effort, False)

    def set_limit(self, lower: float, upper: float, compliance: float = 0.0) -> None:
        """Keep the axis between two limits, of stiffness 1 / compliance. On a wheel, of the slide."""
        keys = self._tuner.limit_keys if self._tuner else self._drive().limit_keys or TRAVEL_KEYS
        self._edit({keys[0]: lower, keys[1]: upper, "limit_compliance": compliance})

    def set_motor(self, target_velocity: float, max_effort: float) -> None:
        """Switch to velocity mode, and reach this speed as fast as `max_effort` allows. It replaces the gains."""
        target, cap = finite(target_velocity, "target"), self._checked_cap(max_effort)
        self._drive_without_tuning(BY_VELOCITY, target, inf)
        self.set_max_effort(cap)

    def set_position_motor(self, target: float, compliance: float = 0.0) -> None:
        """Switch to position mode, and hold the target like a spring of stiffness 1 / compliance.

        It replaces the gains, and keeps the effort cap.
        """
        compliance = _amount(compliance, "compliance")
        self._drive_without_tuning(BY_POSITION, finite(target, "target"), 1 / compliance if compliance else inf)

    def _checked_cap(self, max_effort: float) -> float:
        cap: float = _cap(max_effort, "max_effort")
        if cap == inf and self._setting("no_load_speed") < inf:
            raise SceneError("cannot be infinite while the motor has a 'no_load_speed'", "max_effort")
        return cap

    def _switch(self, mode: ControlMode | str) -> dict[str, Any]:
        """The keys that select a mode, with that mode's own target."""
        mode = _mode(mode, "control_mode")
        if self._driving is None and self._drive().target is None:
            return {"control_mode": mode}
        return {"control_mode": mode, "target": self._targets[MODES.index(mode)]}

    def _drive_without_tuning(self, mode: int, target: float, p: float) -> None:
        if mode != self._driving:
            self._edit({"control_mode": MODES[mode], "target": target})
        self._command(mode, target, False)
        self.set_pid((p, 0.0, 0.0))

    def _setting(self, key: str) -> Any:
        return self._tuned[key] if key in self._tuned else getattr(self._drive(), key)

    def _drive(self) -> Drive:
        """As last described: `_setting` has the keys that were tuned since."""
        self._joint._check_alive()
        drive = self._joint._spec.drives().get(-1 if self._axis is None else self._axis)
        if drive is None:
            if self._joint.spec.type == "coupling":
                raise HandleError(f"the coupling '{self._joint.name}' is locked, so it has no motor")
            where = "" if self._axis is None else f" on its locked {AXIS_NAMES[self._axis]} axis"
            hint = "; use its x, y or angle" if self._axis is None and self._joint.spec.type == "generic" else ""
            raise HandleError(f"the {self._joint.spec.type} joint '{self._joint.name}' has no motor{where}{hint}")
        return drive

    def _edit(self, keys: dict[str, Any]) -> None:
        if self._retune(keys):
            return
        self._drive()
        assert self._axis is not None
        self._joint._check_editable()
        self._joint._adopt(self._joint.spec.with_drive(self._axis, **keys), self._joint._measured_keys)

    def _retune(self, keys: dict[str, Any]) -> bool:
        """Make the edit in place, and say so, if it changes only this axis's numbers."""
        row, simulation = self._row, self._joint._simulation
        if row == UNBUILT or simulation.outdated or simulation.borrowed:
            return False
        tuner, floats = self._tuner or self._make_tuner(), simulation.floats
        if not (checked := tuner.tune(floats, keys)):
            return False
        self._tuned.update(checked)
        if (mode := checked.get("control_mode", self._mode)) is not self._mode:
            number = MODES.index(mode)
            vars(self).update(_mode=mode, _driving=None if self._driving is None else number)
            floats[row + INTEGRAL] = 0.0
            if tuner.mode_slot:
                simulation.world.model.tables[tuner.mode_slot] = SOLVER_MODES[number]
                floats[row + MOTOR_FORCE] *= number != BY_EFFORT
        if "target" in checked:
            self._targets[MODES.index(mode)] = checked["target"]
        return True

    def _make_tuner(self) -> JointTuner:
        assert self._axis is not None
        joint = self._joint
        bodies = dynamic_rows(joint._bodies())
        self._tuner = JointTuner(joint._simulation.world.model, joint._index, joint._spec, bodies, self._axis)
        self._tuner.values |= self._tuned
        return self._tuner

    def _follow(self, drive: Drive | None, row: int) -> None:
        """Take note of the joint's latest spec and row."""
        vars(self).update(_row=UNBUILT if drive is None else row, _driving=None, _tuner=None)
        if drive is None:
            return
        if drive.control_mode is not self._mode:
            self._mode = drive.control_mode
            self._write(INTEGRAL, 0.0)
        if drive.target is not None:
            mode = MODES.index(drive.control_mode)
            self._targets[mode] = drive.target
            self._driving = None if row == UNBUILT else mode

    def _tune(self, key: str, value: Any) -> None:
        if self._row == UNBUILT:
            self._drive()
        self._tuned[key] = value
        if self._tuner:
            self._tuner.values[key] = value

    def _set_gains(self, gains: Gains) -> None:
        self._tune("pid", gains := _gains(gains, "pid"))
        if (row := self._row) != UNBUILT:
            floats = self._joint._simulation.floats
            floats[row + P], floats[row + I], floats[row + D] = min(gains[0], UNCAPPED), gains[1], gains[2]

    def _write(self, field: int, value: float) -> None:
        if self._row != UNBUILT:
            self._joint._simulation.floats[self._row + field] = value

    def _stored(self, field: int, in_spec: float) -> float:
        """An environment writes targets and gains behind the spec's back."""
        simulation = self._joint._simulation
        if not (simulation and simulation.borrowed):
            return in_spec
        value = simulation.floats[self._row + field]
        return inf if value > LARGEST else value

    def _measurement(self, field: int) -> float:
        floats = self._joint._running().floats
        if self._row == UNBUILT:
            self._drive()
        return floats[self._row + field]

    def _command(self, mode: int, target: float, instant: bool | None) -> None:
        target, simulation = finite(target, "target"), self._joint._simulation
        drive = None if mode == self._driving else self._drive()
        if drive and drive.target is None:
            self._joint._check_editable()
        if self._instant if instant is None else instant:
            assert self._axis is not None
            self._joint._snap(self._axis, mode == BY_POSITION, target)
        self._targets[mode] = target
        if drive is None:
            simulation.floats[self._row + TARGET] = self._tuned["target"] = target
        elif drive.target is None or self._mode is MODES[mode]:
            self._edit({"target": self._targets[MODES.index(self._mode)]})


class TurningMotor(Motor):
    """The motor of a hinge."""

    def get_theta(self) -> float:
        """The joint's angle in radians."""
        return self._measurement(POSITION)

    def get_omega(self) -> float:
        """The joint's speed in rad/s."""
        return self._measurement(SPEED)

    def set_theta(self, theta: float, instant: bool | None = None) -> None:
        """Set the position target in radians.

        With `instant`, which defaults to `get_instant()`, the joint also jumps there at once, whatever the mode.
        """
        self._command(BY_POSITION, theta, instant)

    def set_omega(self, omega: float, instant: bool | None = None) -> None:
        """Set the velocity target in rad/s.

        With `instant`, which defaults to `get_instant()`, the joint also jumps there at once, whatever the mode.
        """
        self._command(BY_VELOCITY, omega, instant)

    set_torque = Motor.set_effort
    """The same as `set_effort`, in N m."""
    get_max_torque = Motor.get_max_effort
    """The same as `get_max_effort`, in N m."""
    set_max_torque = Motor.set_max_effort
    """The same as `set_max_effort`, in N m."""


class SlidingMotor(Motor):
    """The motor of a slider."""

    def get_position(self) -> float:
        """The travel in metres from where the joint was made."""
        return self._measurement(POSITION)

    def get_velocity(self) -> float:
        """The joint's speed in m/s."""
        return self._measurement(SPEED)

    def set_position(self, position: float, instant: bool | None = None) -> None:
        """Set the position target in metres.

        With `instant`, which defaults to `get_instant()`, the joint also jumps there at once, whatever the mode.
        """
        self._command(BY_POSITION, position, instant)

    def set_velocity(self, velocity: float, instant: bool | None = None) -> None:
        """Set the velocity target in m/s.

        With `instant`, which defaults to `get_instant()`, the joint also jumps there at once, whatever the mode.
        """
        self._command(BY_VELOCITY, velocity, instant)

    set_force = Motor.set_effort
    """The same as `set_effort`, in N."""
    get_max_force = Motor.get_max_effort
    """The same as `get_max_effort`, in N."""
    set_max_force = Motor.set_max_effort
    """The same as `set_max_effort`, in N."""
