"""One log, checked and in SI units."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.fitting.logs import cleaning
from fx2d_gym.fitting.logs.formats import READERS, LogLike
from fx2d_gym.fitting.logs.sheets import Column, Sheet
from fx2d_gym.fitting.logs.units import given_factor, stated_factor

TIME = "time"
MOST_BYTES, MOST_ROWS, MOST_HOURS = 2 * 10**9, 10_000_000, 3
"""The limits on all the logs of one fit together."""
_ADVICE = "Cut them down: a few minutes of varied motion determine a model well"
TOO_LONG = f"The logs last longer than the limit of {MOST_HOURS} hours. {_ADVICE}"
_TOO_MANY = f"The logs have more than the limit of {MOST_ROWS:,} rows. {_ADVICE}"


class Series(NamedTuple):
    """The samples that one signal has."""

    time: Array
    value: Array

    def where(self, kept: Any) -> "Series":
        return self if kept.all() else Series(self.time[kept], self.value[kept])


@dataclass(frozen=True)
class Log:
    source: str
    time: Array
    """Of every row, from 0."""
    signals: dict[str, Series]
    factors: dict[str, float] = field(default_factory=dict)
    """What took each signal's column to SI."""
    failed: dict[str, int] = field(default_factory=dict)
    """How many failed reads of each signal have been left out."""

    def cleaned(self, commands: Collection[str], positions: Collection[str], angles: Collection[str]) -> Self:
        signals, failed = {}, {}
        for name, series in self.signals.items():
            if name not in commands:
                series = series.where(~cleaning.stale_readings(series.value))
                wrong = cleaning.failed_reads(*series, is_angle=name in angles, is_position=name in positions)
                series, failed[name] = series.where(~wrong), int(wrong.sum())
            elif name.endswith(".enabled") or cleaning.is_logged_on_change(*series, len(self.time)):
                time = self.time[self.time >= series.time[0]]
                series = Series(time, series.value[np.searchsorted(series.time, time, "right") - 1])
            signals[name] = series
        return replace(self, signals=signals, failed=failed)


@dataclass(frozen=True)
class Layout:
    """What the user said of the logs."""

    columns: Mapping[str, Column]
    si: Mapping[str, str]
    """Each signal's SI unit."""
    units: Mapping[str, Any] = field(default_factory=dict)
    """Those that were given, by signal."""
    scaled: Collection[str] = ()
    """The signals whose scale is free."""
    period: float | None = None

    def read(self, sheet: Sheet, load: Any = None) -> Log:
        source, places = sheet.source, {signal: sheet.place(column) for signal, column in self.columns.items()}
        factors = {signal: self._factor(sheet, signal, place) for signal, place in places.items() if signal != TIME}
        cells = (load or sheet.load)()
        if len({len(cells[place]) for place in places.values()}) > 1:
            raise ValueError(f"{source}: the columns should be vectors of one length")
        if len(rows := cells[next(iter(places.values()))].index.to_numpy()) > MOST_ROWS:
            raise ValueError(_TOO_MANY)
        values = {signal: sheet.numbers(self.columns[signal], cells[places[signal]])[0] for signal in factors}
        if self.period:
            clock, factors[TIME] = np.arange(len(rows), dtype=float), self.period
        else:
            clock, dated = sheet.numbers(self.columns[TIME], cells[places[TIME]], is_clock=True)
            factors[TIME] = 1.0 if dated else self._factor(sheet, TIME, places[TIME])
        kept, repeated = ~np.isnan(clock), np.diff(clock) == 0
        for each in values.values() if repeated.any() else ():
            repeated &= (np.diff(each) == 0) | np.isnan(each[1:])
        kept[1:] &= ~repeated
        clock, rows = clock[kept], rows[kept]
        if len(clock) < 2 or clock.min() == clock.max():
            raise ValueError(f"{source} needs rows at two times or more in its column {self.columns.get(TIME, 1)!r}")
        time = (clock - clock[0]) * factors[TIME]
        if (back := np.flatnonzero(np.diff(time) < 0)).size:
            raise ValueError(
                f"{source}, row {rows[back[0] + 1]}: time runs backwards, from {clock[back[0]]:.15g} to "
                f"{clock[back[0] + 1]:.15g}. Sort the rows, or give each run a file of its own"
            )
        signals = {}
        for signal, each in values.items():
            if not (present := ~np.isnan(each[kept])).any():
                raise ValueError(f"{source}, from row {rows[0]}: the column {self.columns[signal]!r} is empty")
            signals[signal] = Series(time, each[kept] * factors[signal]).where(present)
        return Log(source, time, signals, factors)

    def _factor(self, sheet: Sheet, signal: str, place: int) -> float:
        """The user's word counts before the file's."""
        if not (si := self.si[signal]):
            return 1.0
        if (given := self.units.get(signal)) is not None:
            return given_factor(signal, si, given)
        factor, unit = stated_factor(si, sheet.header[place], sheet.units.get(place, ""))
        if factor is None and signal not in self.scaled:
            free = f", or make {signal}.scale free" * (signal != TIME)
            raise ValueError(
                f"{sheet.source}: the column {self.columns[signal]!r} is in {unit}, and {signal} is in {si}. "
                f"Give the factor between them as its unit, as in {signal}=0.01{free}"
            )
        return factor or 1.0


def check_size(logs: Sequence[LogLike]) -> list[int]:
    """Refuse too much before any of it is parsed. Return the rows of each, where those are cheap to count."""
    paths = {index: Path(log) for index, log in enumerate(logs) if isinstance(log, str | PathLike)}
    if (size := sum(path.stat().st_size for path in paths.values())) > MOST_BYTES:
        raise ValueError(f"The logs take {size / 1e9:,.1f} GB, and the limit is {MOST_BYTES / 1e9:g} GB. {_ADVICE}")
    rows = [0] * len(logs)
    for index, log in enumerate(logs):
        if not isinstance(log, str | PathLike):
            rows[index] = len(log) if isinstance(log, np.ndarray) else sum(np.size(log[k]) for k in [*log.keys()][:1])
        elif paths[index].suffix.lower() not in READERS:
            with paths[index].open("rb") as file:
                for block in iter(partial(file.read, 1 << 20), b""):
                    rows[index] += block.count(b"\n")
                    if rows[index] > MOST_ROWS:
                        break
        if sum(rows) > MOST_ROWS:
            raise ValueError(_TOO_MANY)
    return rows


def check_hours(layout: Layout, sheets: Sequence[Sheet], rows: Sequence[int], slowest: float) -> None:
    """From each file's ends alone. Gaps do not count, so both its clock and its rows must say that it is too long.

    Samples that are further apart than `slowest` point to the clock's unit, which has an error of its own.
    """
    seconds = 0.0
    for sheet, count in zip(sheets, rows, strict=True):
        try:
            time = layout.read(sheet, sheet.ends).time if sheet.ends else None
        except ValueError:  # reading all of it will name the right row
            continue
        if time is not None and (period := cleaning.period_of(time)) < slowest:
            seconds += count * period if layout.period else min(time[-1], count * period)
    if seconds > 1.01 * 3600 * MOST_HOURS:
        raise ValueError(TOO_LONG)
