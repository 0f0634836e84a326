"""The free parameters: any numbers of a scene file by name, the delay of the commands, and the offsets of sensors."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from fx2d_sim.parameters import editing, listing
from fx2d_sim.spec.lowering import Lowered
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.values import LARGEST, Keys

DELAY, OFFSET = "delay", ".offset"
LONGEST_DELAY = 1.0

Free = Iterable[str] | Mapping[str, tuple[float, float] | None]


@dataclass(frozen=True)
class Parameter:
    name: str
    keys: Keys
    """The way to it in the spec. The delay and the offsets have none."""
    guess: float
    low: float
    high: float
    geometric: bool = False
    """Whether it is searched on a log scale."""
    sensor: tuple[int, int] | None = None
    """For an offset: the log, and the measured signal."""

    @property
    def listed(self) -> listing.Parameter:
        return listing.Parameter(self.name, self.keys, self.guess, self.low, self.high, self.geometric)

    @property
    def vector(self) -> str:
        return self.listed.vector if self.keys else self.name.partition("[")[0]


def offsets(measured: Sequence[str], logs: Iterable[int]) -> list[Parameter]:
    """What a sensor reads at zero. An encoder that counts from power-on has another in each log."""
    pairs = product(enumerate(measured), logs)
    return [
        Parameter(f"{name}{OFFSET}[{log}]", (), 0.0, -LARGEST, LARGEST, sensor=(log, i)) for (i, name), log in pairs
    ]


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
        if not low <= guess <= high and max(-low, high) < LARGEST:
            guess = (low + high) / 2
        return replace(parameter, guess=min(max(guess, low), high), low=low, high=high)
    if not math.isfinite(guess) or (parameter.geometric and guess == 0):
        raise ValueError(f"{name} is {guess:g}, from where no search can start. Give it a rough value in the scene")
    return parameter
