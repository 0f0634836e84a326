"""A target and its actual value against time. The window and the widget draw the same axes from it."""

from collections import deque
from math import ceil, floor, isfinite, log10
from typing import NamedTuple

from fx2d_sim.spec.parts import Vector

SECONDS, MOST_SAMPLES = 6.0, 2000
INTERVALS = 5
"""The range of values is cut into at most this many, before its ends are rounded outwards."""
MARGIN = 0.04
"""Beyond the outer ticks, as a share of the axis. A value that just passes a round limit leaves the scale alone."""


class Reading(NamedTuple):
    target: float
    actual: float
    unit: str
    """Empty if it is not known."""


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]


class Plot:
    """The scale only ever widens by itself, so a small ripple looks small, and one run compares with the next."""

    def __init__(self, name: str, reading: Reading, expected: Vector) -> None:
        self.name, self.latest = name, reading
        self.samples: deque[tuple[float, float, float]] = deque()
        """The time, the target and the actual value."""
        self._scale(*expected)

    def record(self, time: float, reading: Reading) -> None:
        self.latest, (target, actual, _), samples = reading, reading, self.samples
        if samples and time <= samples[-1][0]:
            samples.clear()
        if not isfinite(target - actual) or (samples and time - samples[-1][0] < SECONDS / MOST_SAMPLES):
            return
        samples.append((time, target, actual))
        while samples[0][0] < time - SECONDS:
            samples.popleft()
        low, high = min(target, actual), max(target, actual)
        if low < self.y.low or high > self.y.high:
            self._scale(min(low, self.y.ticks[0][0]), max(high, self.y.ticks[-1][0]))

    def fit(self) -> None:
        """Scale to the curves that are in view."""
        if values := [value for _, *pair in self.samples for value in pair]:
            self._scale(min(values), max(values))

    @property
    def x(self) -> Axis:
        start = max(self.samples[0][0], self.samples[-1][0] - SECONDS) if self.samples else 0.0
        seconds = range(ceil(start), floor(start + SECONDS) + 1)
        return Axis("time (s)", start, start + SECONDS, [(second, str(second)) for second in seconds])

    def readouts(self) -> list[str]:
        target, actual, unit = self.latest
        pairs = ("target", target), ("actual", actual)
        return [f"{label} {value:z.{self._decimals}f} {unit}".strip() for label, value in pairs]

    def _scale(self, low: float, high: float) -> None:
        """Ticks at 1, 2 or 5 times a power of ten (Heckbert, "Nice numbers for graph labels", 1990)."""
        spare = max(1e-3 * abs(high) + 1e-5 - (high - low), 0.0) / 2
        low, high = low - spare, high + spare
        rough = (high - low) / INTERVALS
        power = floor(log10(rough))
        step = next(step for digit in (1, 2, 5, 10) if (step := digit * 10.0**power) >= rough * (1 - 1e-6))
        ticks = [k * step for k in range(floor(low / step + 1e-6), ceil(high / step - 1e-6) + 1)]
        margin, unit = MARGIN * (ticks[-1] - ticks[0]), self.latest.unit
        title = f"{self.name} ({unit})" if unit else self.name
        self.y = Axis(title, ticks[0] - margin, ticks[-1] + margin, [(tick, f"{tick:zg}") for tick in ticks])
        self._decimals = max(2 - power, 0)
