"""Signs that the logs and the scene do not describe the same machine."""

import math
from collections.abc import Collection

import numpy as np

from fx2d_gym.fitting.logs.recording import Recording
from fx2d_gym.fitting.mechanism import Mechanism
from fx2d_gym.fitting.windows import Study
from fx2d_sim.spec.connections import ANGLE
from fx2d_sim.spec.joints import RevoluteSpec
from fx2d_sim.spec.scene import SceneSpec


def suit_limits(mechanism: Mechanism, recording: Recording, free: Collection[str]) -> tuple[SceneSpec, list[str]]:
    """Refuse positions far beyond a limit. But limits a whole turn apart often just stand for none, as in a URDF."""
    lowered, notes = mechanism.lowered, []
    joints = dict(lowered.spec.joints)
    for name, (number, axis, drive) in lowered.axes.items():
        part, signal = lowered.blueprint.joints[number].axes[axis], f"{name}.position"
        room = 0.1 * min(part.upper - part.lower, 1.0 if axis == ANGLE else mechanism.length)
        for log in (log for log in recording.logs if signal in log.signals and f"{signal}.scale" not in free):
            time, value = log.signals[signal]
            if f"{signal}.offset" in free and part.upper - part.lower < 0.99 * math.tau:
                value = value - (value.min() + value.max() - part.lower - part.upper) / 2
            # A glitch or two proves nothing.
            if (beyond := np.flatnonzero((value < part.lower - room) | (value > part.upper + room))).size < 10:
                continue
            found = f"{signal} is {value[beyond[0]]:.4g} {mechanism.units[signal]} at {time[beyond[0]]:.4g} s"
            found = f"{log.source}: {found}, beyond the joint's limits of {part.lower:.4g} and {part.upper:.4g}"
            if not (isinstance(drive, RevoluteSpec) and part.upper - part.lower > 0.99 * math.tau):
                raise ValueError(f"{found}. Give the column's unit, correct the limits, or make {signal}.offset free")
            joints[name] = drive.edited(angle_min=-math.pi, angle_max=math.pi, limited=False, multi_turn=True)
            notes.append(f"{found}. The fitted scene leaves them out.")
            break
    return lowered.spec.model_copy(update={"joints": joints}), notes


def compare_speeds(study: Study, free: Collection[str]) -> None:
    """A speed that is not the rate of its position gives away a wrong unit, sign or column."""
    signals, span = study.recording.signals, study.length / 5
    times = (np.concatenate(study.starts)[:, None] + span * np.arange(5))[:, :, None] + np.linspace(0, span, 9)
    for each in study.mechanism.coordinates:
        if all(name in signals and f"{name}.scale" not in free for name in (each.position, each.speed)):
            rates = np.diff(np.interp(times[..., ::8], *signals[each.position])).ravel() / span
            speeds = np.trapezoid(np.interp(times, *signals[each.speed]), dx=1 / 8).ravel()
            fast = abs(rates) > np.quantile(abs(rates), 0.8)
            low, ratio, high = np.quantile(speeds[fast] / rates[fast], [0.25, 0.5, 0.75]) if fast.any() else (1, 1, 1)
            if high - low < 0.5 * abs(ratio) and not 0.6 < ratio < 1.6:
                raise ValueError(
                    f"{each.speed} is {ratio:.3g} times the rate at which {each.position} changes. "
                    "Give the units of both and of time; a unit of -1 reverses a sign"
                )
