"""All the logs of a fit on one clock, and the windows that they hold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import tau

import numpy as np

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.fitting.logs.cleaning import period_of, unwrapped
from fx2d_gym.fitting.logs.reading import MOST_HOURS, TOO_LONG, Log, Series

PAUSE = 100.0
"""s: between two logs on the common clock."""
FEWEST_SAMPLES = 4


class Recording:
    """The logs, one after another with a pause between."""

    def __init__(self, logs: Sequence[Log], angles: Mapping[str, float | None]) -> None:
        """`angles` names the signals that an encoder may have wrapped, each with the middle of its limits."""
        self.logs = [
            replace(
                log, signals=log.signals | {n: _turned(log.signals[n], angles[n]) for n in angles & log.signals.keys()}
            )
            for log in logs
        ]
        self.offsets = np.cumsum([0.0, *(log.time[-1] + PAUSE for log in logs[:-1])])
        self.signals: dict[str, Series] = {}
        for name in logs[0].signals:
            parts = [log.signals[name] for log in self.logs]
            time = np.concatenate([part.time + offset for part, offset in zip(parts, self.offsets, strict=True)])
            self.signals[name] = Series(time, np.concatenate([part.value for part in parts]))
        self.periods = {name: period_of(series.time) for name, series in self.signals.items()}
        self.period = min(period_of(log.time) for log in logs)

    def locate(self, time: float) -> tuple[str, float]:
        """The log in which a time falls, and the time since that log began."""
        index = int(np.searchsorted(self.offsets, time, "right")) - 1
        return self.logs[index].source, float(time - self.offsets[index])

    def cut(self, length: float, needed: Iterable[str] = ()) -> list[Array]:
        """For each log, the times at which its windows start. None spans a gap in the rows or in a `needed` signal."""
        if length < FEWEST_SAMPLES * self.period:
            raise ValueError(
                f"Samples are {self.period:g} s apart, which leaves too few in a window of {length:g} s. "
                "If time is not in seconds, give its unit, as in time=ms. Otherwise lengthen the window"
            )
        starts, seconds = [], 0.0
        for log, offset in zip(self.logs, self.offsets, strict=True):
            clocks = [(log.time, self.period), *((log.signals[name].time, self.periods[name]) for name in needed)]
            firsts, lasts = _stretches(log.time[-1], [(time, max(5 * step, length / 10)) for time, step in clocks])
            if (seconds := seconds + (lasts - firsts).sum()) > 3600 * MOST_HOURS:
                raise ValueError(TOO_LONG)
            counts = (lasts - firsts + self.period / 2) // length
            wanted = np.concatenate([first + length * np.arange(n) for first, n in zip(firsts, counts, strict=True)])
            if not len(wanted):
                raise ValueError(
                    f"{log.source} has no window of {length:g} s: its longest stretch without a gap lasts "
                    f"{(lasts - firsts).max():g} s. Shorten the window"
                )
            starts.append(log.time[np.searchsorted(log.time, wanted - self.period / 2)] + offset)
        return starts


class Command:
    """A logged command, which holds from each sample to the next."""

    def __init__(self, recording: Recording, name: str) -> None:
        (time, value), period = recording.signals[name], recording.periods[name]
        # Before a log begins, its first command stands.
        firsts = np.searchsorted(time, recording.offsets)
        time, value = np.insert(time, firsts, recording.offsets - PAUSE / 2), np.insert(value, firsts, value[firsts])
        # A sample or two that went missing lay, on average, midway between their neighbours. But a command that
        # only ever jumps was left out because it had not changed.
        steps, changes = np.diff(time) / period, abs(np.diff(value))
        jumps = np.median(changes) > value.std()
        lost = np.flatnonzero((steps > 1.7) & (steps < 5.5) & (period < 1.5 * recording.period) & ~jumps)
        time = np.insert(time, lost + 1, time[lost] + period)
        value = np.insert(value, lost + 1, (value[lost] + value[lost + 1]) / 2)
        self._time = np.append(time, recording.offsets[-1] + recording.logs[-1].time[-1] + PAUSE)
        self._integral = np.concatenate([[0.0], np.cumsum(value * np.diff(self._time))])

    def means(self, edges: Array) -> Array:
        """Between each time along the last axis and the next. They vary smoothly with a delay."""
        return np.diff(np.interp(edges, self._time, self._integral)) / np.diff(edges)


def _turned(series: Series, middle: float | None) -> Series:
    angles = unwrapped(series.value)
    turns = 0 if middle is None or np.ptp(angles) > tau else round((np.median(angles) - middle) / tau)
    return Series(series.time, angles - tau * turns * (abs(turns) == 1))


def _stretches(end: float, clocks: Iterable[tuple[Array, float]]) -> tuple[Array, Array]:
    """The first and last times of the stretches in which no clock pauses for longer than it may."""
    gaps = [np.array([[-1.0, 0.0], [end, end]])]
    for time, longest in clocks:
        padded = np.r_[0.0, time, end]
        before = np.flatnonzero(np.diff(padded) > longest)
        gaps.append(np.c_[padded[before], padded[before + 1]])
    begins, ends = (merged := np.concatenate(gaps))[np.argsort(merged[:, 0], kind="stable")].T
    firsts, lasts = np.maximum.accumulate(ends)[:-1], begins[1:]
    return firsts, np.maximum(lasts, firsts)
