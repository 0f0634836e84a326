"""A loop's numbers in words, for the terminal and the page alike."""

import math
from typing import Any

from fx2d_gym.control.loop_margins import DECIBELS, DELAYS


def amount(value: float, unit: str = "", digits: int = 1) -> str:
    return "no limit" if math.isinf(value) else f"{value:.{digits}f}{unit}"


def duration(seconds: float) -> str:
    return "no limit" if math.isinf(seconds) else f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def headline(loop: Any) -> str:
    if loop.stable:
        return "The loop is stable"
    growth = abs(loop.poles[0])
    if growth < 1 + 1e-4:
        return "The loop is not stable: a disturbance never dies away"
    return f"The loop is unstable: a disturbance doubles every {duration(loop.model.dt * math.log(2, growth))}"


def figures(loop: Any) -> list[tuple[str, str, str]]:
    """Each margin's name, its value, and a remark on it."""
    (down, up), delay, disk = loop.gain_margin, loop.delay_margin, min(loop.disk_margin, 2.0)
    crossover = min(loop.motors.values(), key=lambda each: each.phase_margin).crossover
    gain, phase = 20 * math.log10((2 + disk) / (2 - disk)) if disk < 2 else math.inf, 2 * math.atan(disk / 2)
    return [
        ("Gain margin up", amount(up, " dB"), ""),
        ("Gain margin down", amount(down, " dB"), ""),
        ("Phase margin", amount(loop.phase_margin, "°"), "" if math.isnan(crossover) else f"at {crossover:.3g} rad/s"),
        ("Delay margin", duration(delay), "" if math.isinf(delay) else f"{delay / loop.model.dt:.1f} steps"),
        ("Disk margin", f"{disk:.2f}", f"{amount(gain, ' dB')} either way, or {math.degrees(phase):.0f}°"),
    ]


def simulated(margins: Any) -> list[tuple[str, str, str]]:
    gains = {"Gain margin up": margins.gain_up, "Gain margin down": margins.gain_down}
    rows = [
        (name, f"{gain} dB", "or more" * (gain == DECIBELS[-1])) for name, gain in gains.items() if gain is not None
    ]
    count = margins.delay_steps
    steps = f"{count} step{'s' * (count != 1)}{' or more' * (count == DELAYS[-1])}"
    return [*rows, ("Delay margin", duration(margins.delay), steps)]


def listed(rows: list[tuple[str, str, str]]) -> list[str]:
    return [f"  {name:<17} {value}{f' ({remark})' if remark else ''}" for name, value, remark in rows]


def summary(loop: Any) -> str:
    lines = listed(figures(loop) if loop.stable else [])
    lines += [f"Caution: {each}" for each in loop.cautions] + [f"Left out: {each}" for each in loop.model.left_out]
    return "\n".join([f"{loop.model.interface.task}: {headline(loop)}", *lines])
