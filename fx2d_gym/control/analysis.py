"""The poles and margins of a loop near its rest point.

The loop is broken at the motors, so that L is the return from the commands to themselves, with the sign of negative
feedback. python-control finds where L crosses the unit circle and the negative real axis. The poles of the changed loop
then confirm each gain margin, since rounding can add a crossing at low frequencies.

Source of the disk margin: Seiler, Packard and Gahinet, "An introduction to disk margins" (2020).
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.control.closed_loop import NEUTRAL, ClosedLoop, close_loop, is_stable
from fx2d_gym.control.linear import Linearization, state_space
from fx2d_gym.control.wording import summary
from fx2d_gym.extras import require
from fx2d_gym.task.lookup import TaskLike
from fx2d_sim.pickling import Form, picklable

FREQUENCIES = 300
WIDEST = 1e4
"""A gain that must change by more than this factor, which is 80 dB, has no limit."""


class MotorMargins(NamedTuple):
    """Of one motor's loop, with the others closed."""

    gain_margin: tuple[float, float]
    """(down, up), in dB."""
    phase_margin: float
    """In degrees."""
    delay_margin: float
    """In s."""
    crossover: float
    """The frequency of the phase margin, in rad/s. It is NaN if the loop's gain never crosses 1."""


@picklable("fx2d_gym.Loop")
@dataclass(frozen=True, eq=False, repr=False)
class Loop:
    """A controller and its task, linearised where they come to rest. It comes from `analyze`, and prints well.

    With several motors, the gain, phase and delay margins are those of the worst loop, with the others closed. Every
    margin of an unstable loop is 0.
    """

    _closed: ClosedLoop

    @property
    def model(self) -> Linearization:
        """The task at the loop's rest point."""
        return self._closed.model

    @property
    def stable(self) -> bool:
        """Whether every pole is inside the unit circle. One at 1, which is a drift, is allowed and gets a caution."""
        return self._closed.stable

    @property
    def poles(self) -> np.ndarray:
        """Of the closed loop, in the z-plane, largest first."""
        poles = np.linalg.eigvals(self._closed.a).astype(complex)
        return poles[np.argsort(-abs(poles), kind="stable")]

    @property
    def gain_margin(self) -> tuple[float, float]:
        """How far the gain can go (down, up), in dB. Both are positive, and inf where there is no limit."""
        down, up = zip(*(each.gain_margin for each in self.motors.values()), strict=True)
        return min(down), min(up)

    @property
    def phase_margin(self) -> float:
        """In degrees."""
        return min(each.phase_margin for each in self.motors.values())

    @property
    def delay_margin(self) -> float:
        """The further delay that the loop can take, in s."""
        return min(each.delay_margin for each in self.motors.values())

    @cached_property
    def disk_margin(self) -> float:
        """The α for which all motors at once may take any complex gains (2 + δ) / (2 - δ) with |δ| < α."""
        import control

        if not (self.stable and self._closed.commands.any()):
            return 2.0 * self.stable
        return float(control.disk_margins(self.open_loop, self.frequencies)[0])

    @cached_property
    def motors(self) -> dict[str, MotorMargins]:
        """Each action's own margins, by its name."""
        unstable = MotorMargins((0.0, 0.0), 0.0, 0.0, np.nan)
        names = self.model.interface.action_names or ()
        return {name: self._margins(motor) if self.stable else unstable for motor, name in enumerate(names)}

    @property
    def cautions(self) -> tuple[str, ...]:
        """What makes these numbers less sure, in words. `model.left_out` has what they do not cover."""
        drifts = self.stable and (abs(self.poles - 1) < NEUTRAL).any()
        note = f"A pole is at 1, or within {NEUTRAL:g} of it: some offset dies away very slowly, or never"
        return (*self._closed.cautions, *[note] * bool(drifts))

    @property
    def plant(self) -> Any:
        """A `control.StateSpace` from the commands to the observations, with the task's delays."""
        return self.model.state_space()

    @property
    def controller(self) -> Any:
        """A `control.StateSpace` from the observations to the commands. `plant.feedback(controller, 1)` closes it."""
        interface = self.model.interface
        names = interface.observation_names, interface.action_names, self._closed.memory
        return state_space(self._closed.controller, self.model.dt, *names)

    @property
    def open_loop(self) -> Any:
        """L, as a `control.StateSpace`: the loop broken at all the motors, with the sign of negative feedback."""
        closed, names = self._closed, self.model.interface.action_names
        matrices = closed.a - closed.motors @ closed.commands, closed.motors, -closed.commands, 0
        return state_space(matrices, self.model.dt, names, names)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """Those at which it is studied, in rad/s, up to half the rate of the steps. They crowd at each resonance."""
        poles = np.r_[self.poles, np.linalg.eigvals(self._closed.a - self._closed.motors @ self._closed.commands)]
        poles = poles[(poles.imag > 0) & (abs(1 - abs(poles)) < 0.05 * np.angle(poles))]
        near = np.angle(poles) + np.outer([-8, -3, -1, -0.3, 0.3, 1, 3, 8], abs(1 - abs(poles)) + 1e-5)
        angles = np.r_[np.geomspace(NEUTRAL, np.pi, FREQUENCIES), np.linspace(0.5, np.pi, FREQUENCIES // 3), *near]
        return np.unique(angles.clip(NEUTRAL, np.pi - 1e-5).round(7)) / self.model.dt

    @cached_property
    def responses(self) -> np.ndarray:
        """The response of each motor's loop at those frequencies, with the others closed: [motor, frequency]."""
        closed, z = self._closed, np.exp(1j * self.frequencies * self.model.dt)
        moved = np.linalg.solve(z[:, None, None] * np.eye(len(closed.a)) - closed.a, closed.motors[None])
        returned = np.einsum("ms,fsm->mf", closed.commands, moved)
        return np.asarray(-returned / (1 + returned))

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write report.html, with Bode, Nyquist, sensitivity and step plots, and return its path."""
        from fx2d_gym.control.report import write_page

        return write_page(self, self._closed, folder)

    def __repr__(self) -> str:
        return summary(self)

    def _to_form(self) -> Form:
        return self._closed._asdict()

    @classmethod
    def _from_form(cls, form: Form) -> "Loop":
        return cls(ClosedLoop(**form))

    def _margins(self, motor: int) -> MotorMargins:
        import control

        closed, response = self._closed, self.responses[motor]
        if abs(response).max() < 1 / WIDEST:
            return MotorMargins((inf, inf), inf, inf, np.nan)
        data = control.frd(response, self.frequencies, smooth=True)
        gains, phases, _, _, crossovers, _ = control.stability_margins(data, returnall=True)
        # At both ends of the band the response is real, so it meets the axis there without crossing it.
        gains = np.r_[gains, [-1 / end for end in response[[0, -1]].real if end < 0]]
        loop = np.outer(closed.motors[:, motor], closed.commands[motor])

        def limit(factors: np.ndarray, sign: int) -> float:
            ends = np.sort(np.r_[factors[(factors > 1) & (factors < WIDEST)], WIDEST])
            for factor, following in pairwise(ends):
                beyond = np.geomspace(factor, min(following, 4 * factor), 5)[1:-1] ** sign
                if not all(is_stable(closed.a + (gain - 1) * loop) for gain in beyond):
                    return float(20 * np.log10(factor))
            return inf

        gain_margin = limit(1 / gains, -1), limit(gains, 1)
        if not len(phases):
            return MotorMargins(gain_margin, inf, inf, np.nan)
        worst, delay = abs(phases).argmin(), np.min(np.radians(phases % 360) / crossovers)
        return MotorMargins(gain_margin, float(abs(phases[worst])), float(delay), float(crossovers[worst]))


def analyze(task: TaskLike, policy: Any, *, seed: int = 0, **options: Any) -> Loop:
    """Linearise a controller, with its memory, and its task at the point where they come to rest.

    The loop is broken at the commands. In position or velocity mode, the joints' own PIDs are part of the plant. It
    needs the `analyze` extra.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        policy: Any controller that `rollout` takes. A Python function or object must have no memory of its own.
        seed: That of the episode whose start, set-points and draws from ranges are used.
        **options: Those of the environment.

    Raises:
        NoRestPoint: The loop is a gait, or stands still nowhere. `margins` measures such a loop by simulation.
    """
    require("analyze", "analyze")
    return Loop(close_loop(task, policy, seed, options))
