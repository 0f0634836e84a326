"""The units that a column may be in, and how a file states them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fx2d_sim.spec.values import suggestion

_ANGLES = {"rad": 1.0, "mrad": 1e-3, "deg": math.pi / 180, "rev": math.tau}
_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6}
UNITS = {
    "s": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "rad": _ANGLES,
    "m": _LENGTHS,
    "rad/s": {f"{name}/s": size for name, size in _ANGLES.items()} | {"rpm": math.tau / 60},
    "m/s": {f"{name}/s": size for name, size in _LENGTHS.items()},
    "N m": {"N m": 1.0, "Nm": 1.0, "mNm": 1e-3, "Ncm": 1e-2},
    "N": {"N": 1.0, "mN": 1e-3, "kN": 1e3},
    "": {},
}
"""For each SI unit, the size of those that a column may be in."""
_RAW = re.compile(r"m?v|volts?|voltage|m?a|amps?|current|pwm|duty|%|counts?|ticks?|pulses|adc|px|pixels?")
"""What only the rig's own constants turn into SI."""
_SPELLINGS = {
    r"[\s*·.\-()\[\]]": "",
    "[µμ]": "u",
    "°|º|degrees?|degs": "deg",
    "radians?": "rad",
    "milli": "m",
    "micro": "u",
    "nano": "n",
    "sec(ond)?s?": "s",
    "met(er|re)s?": "m",
    "^(1|r|rev)/min$": "rpm",
    "^rps$": "rev/s",
    "^dps$": "deg/s",
    "^(revs|turns?|revolutions?)": "rev",
}


def size_of(unit: str, si: str) -> float | None:
    return {_plain(name): size for name, size in UNITS[si].items()}.get(_plain(unit))


def are_units(cells: Sequence[str], share: float = 0.5) -> bool:
    """Whether that share of a row holds units, and not names or remarks."""
    known = [_is_unit(cell) for cell in cells if _plain(cell)]
    return sum(known) >= share * len(known) > 0


def given_units(signals: Iterable[str], units: Mapping[str, Any]) -> dict[str, Any]:
    """By signal. A key of `units` is a signal, or the last word of several."""
    kinds = {signal: signal.rpartition(".")[2] for signal in signals}
    if absent := [name for name in units if name not in {*kinds, *kinds.values()}]:
        raise ValueError(f"A unit is given for {absent[0]!r}, which has no column; {suggestion(absent[0], kinds)}")
    return {signal: units.get(signal, units.get(kind)) for signal, kind in kinds.items()}


def given_factor(signal: str, si: str, unit: Any) -> float:
    try:
        factor = size_of(str(unit), si) if str(unit)[:1] != "-" else None
        factor = factor or float(unit)
    except (TypeError, ValueError):
        factor = math.nan
    if not 0 < abs(factor) < math.inf:
        raise ValueError(f"The unit of {signal} is one of {', '.join(UNITS[si])}, or a factor to SI; not {unit!r}")
    return factor


def stated_factor(si: str, name: str, below: str) -> tuple[float | None, str]:
    """What takes a column to SI, by its name or the unit `below` that, and the unit. None if that is of no use."""
    if _plain(below):
        return size_of(below, si), below
    bracketed = re.search(r"[(\[]([^(\[]+)[)\]]$", name)
    if bracketed and _is_unit(bracketed[1]):
        return size_of(bracketed[1], si), bracketed[1]
    words = re.split(r"[_ .]+", re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", name).rstrip("0123456789_ "))
    for unit in "/".join(word for word in words[-3:] if word != "per"), "/".join(words[-2:]), words[-1]:
        if size := size_of(unit, si):
            return size, unit
    if si == "rad/s" and "rpm" in map(_plain, words):
        return size_of("rpm", si), "rpm"
    # A single letter may as well name the motor.
    raw = len(words[-1]) > 2 and _RAW.fullmatch(_plain(words[-1])) and words[-1].lower() != "current"
    return (None, words[-1]) if raw and si != "s" else (1.0, si)


def _is_unit(text: str) -> bool:
    return bool(_RAW.fullmatch(_plain(text))) or any(size_of(text, si) for si in UNITS)


def _plain(unit: str) -> str:
    unit = unit.lower()
    for pattern, plain in _SPELLINGS.items():
        unit = re.sub(pattern, plain, unit)
    return unit
