"""The free parameters: any numbers of a scene file by name, the commands' delay, and the signals' calibration."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.derivatives.jacobians import Array
from fx2d_sim.parameters import editing, listing
from fx2d_sim.spec.lowering import Lowered
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.values import LARGEST, Keys

DELAY = "delay"
OF_A_SIGNAL = re.compile(r".+\.(position|speed|effort|target|v?[xy]|angle|spin)\.(scale|offset(\[\d+\])?)")
LONGEST_DELAY = 1.0

Free = Iterable[str] | Mapping[str, tuple[float, float] | None]


@dataclass(frozen=True)
class Parameter:
    name: str
    keys: Keys
    """The way to it in the spec. The delay and the signals' scales and offsets have none."""
    guess: float
    low: float
    high: float
    geometric: bool = False
    """Whether it is searched on a log scale."""
    signal: str = ""
    """For a scale, which is geometric, or an offset."""
    log: int | None = None
    """For an offset that is one log's own."""

    @property
    def listed(self) -> listing.Parameter:
        return listing.Parameter(self.name, self.keys, self.guess, self.low, self.high, self.geometric)

    @property
    def vector(self) -> str:
        return self.listed.vector if self.keys else self.name.partition("[")[0]


class Calibration(NamedTuple):
    """A signal's true value is scale × (logged − offset)."""

    scales: Array
    """[signal]"""
    offsets: Array
    """[log, signal]"""

    @classmethod
    def neutral(cls, logs: int, signals: int) -> "Calibration":
        return cls(np.ones(signals), np.zeros((logs, signals)))


def of_signals(signals: Iterable[str], commands: Collection[str], logs: Iterable[int]) -> Iterator[Parameter]:
    """A sensor has an offset for each log, since an encoder may count from power-on."""
    for name in (name for name in signals if not name.endswith(".enabled")):
        yield Parameter(f"{name}.scale", (), 1.0, -LARGEST, LARGEST, True, name)
        for log in [None] if name in commands else logs:
            own = "" if log is None else f"[{log}]"
            yield Parameter(f"{name}.offset{own}", (), 0.0, -LARGEST, LARGEST, False, name, log)


def choose(lowered: Lowered, free: Free, more: Iterable[Parameter] = ()) -> list[Parameter]:
    """A name stands for one number, or for all those of a vector."""
    known = {each.name: each for each in (*list_parameters(lowered), *more)}
    ranges = free if isinstance(free, Mapping) else dict.fromkeys([free] if isinstance(free, str) else free)
    chosen: dict[str, Parameter] = {}
    for name, ends in ranges.items():
        if name.endswith(f".{DELAY}"):
            raise ValueError(f"The scene has no number {name!r} to fit; the commands have one, called {DELAY!r}")
        try:
            found = listing.select(name, known.values())
        except ValueError as error:
            raise ValueError(str(error).replace(f"{name!r};", f"{name!r} to fit;", 1)) from None
        chosen |= {each.name: _bounded(each, ends) for each in found}
    if not chosen:
        raise ValueError(f"Name a parameter to fit, such as {next(iter(known))}")
    return list(chosen.values())


def with_values(spec: SceneSpec, parameters: Sequence[Parameter], values: Iterable[float]) -> SceneSpec:
    """The scene with these values."""
    return editing.with_values(spec, {each.listed: v for each, v in zip(parameters, values, strict=True) if each.keys})


def list_parameters(lowered: Lowered) -> Iterator[Parameter]:
    yield from (Parameter(*each) for each in listing.list_parameters(lowered) if each.key != "enabled")
    yield Parameter(DELAY, (), 0.0, 0.0, LONGEST_DELAY)


def _bounded(parameter: Parameter, ends: Any) -> Parameter:
    name, guess = parameter.name, parameter.guess
    if ends is not None:
        try:
            low, high = (float(end) for end in ends)
        except (TypeError, ValueError):
            raise ValueError(f"The bounds of {name} are a pair (low, high), not {ends!r}") from None
        low, high = max(low, parameter.low), min(high, parameter.high)
        if not low < high:
            raise ValueError(f"The bounds {tuple(ends)} leave {name} no values that a scene can have")
        if parameter.signal and parameter.geometric and not low <= guess <= high:
            guess = max(low, high, key=abs)  # never 0
        if not low <= guess <= high and max(-low, high) < LARGEST:
            guess = (low + high) / 2
        return replace(parameter, guess=min(max(guess, low), high), low=low, high=high)
    if not math.isfinite(guess) or (parameter.geometric and guess == 0):
        raise ValueError(f"{name} is {guess:g}, from where no search can start. Give it a rough value in the scene")
    return parameter
