"""What a user adds to a model: motors' ranges, locked joints and a plane. Errors spell them out as a command."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from math import isfinite
from pathlib import Path
from typing import Any, Self

import numpy as np

from fx2d_sim.spec.importing.mechanism import Array
from fx2d_sim.spec.values import SceneError, suggestion

PLANES = ("xz", "yz", "xy")
"""The upright ones first."""
Limit = float | tuple[float, float]
"""A motor's largest effort, or the range of its commands."""


@dataclass(frozen=True)
class Options:
    motor: Mapping[str, Limit] = field(default_factory=dict)
    lock: tuple[str, ...] = ()
    plane: str | None = None
    accept_difference: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        for key in given.keys() - (known := [each.name for each in fields(cls)]):
            raise SceneError(f"is no option of an import; {suggestion(key, known)}", key)
        motor, lock, plane = given.get("motor") or {}, given.get("lock") or (), given.get("plane")
        if not isinstance(motor, Mapping):
            raise SceneError(f"takes a limit for each joint's name, as in {{'knee': 30}}; got {motor!r}", "motor")
        if plane is not None and (plane := "".join(sorted(str(plane).lower()))) not in PLANES:
            raise SceneError(f"'{given['plane']}' is unknown; use one of {', '.join(PLANES)}", "plane")
        names = [lock] if isinstance(lock, str) or not isinstance(lock, Iterable) else lock
        limits = {str(name): _limit(str(name), limit) for name, limit in motor.items()}
        return cls(limits, tuple(dict.fromkeys(map(str, names))), plane, bool(given.get("accept_difference")))

    def advice(self, path: Path, **changes: Any) -> str:
        """How to import with these options and the changes: as a command, and as keywords."""
        wanted = replace(self, **changes)
        words = ["fx2d", "import", str(path), *["--plane", str(wanted.plane)] * bool(wanted.plane)]
        words += [word for name in wanted.lock for word in ("--lock", name)]
        for name, limit in wanted.motor.items():
            words += ["--motor", f"{name}=" + ",".join(f"{end:g}" for end in np.ravel(limit))]
        words += ["--accept-difference"] * wanted.accept_difference + ["--out", f"{path.stem}.yaml"]
        keywords = ", ".join(f"{key}={value!r}" for key, value in vars(wanted).items() if value)
        return f"\n  {shlex.join(words)}\nor give load_scene or scene_task the keywords\n  {keywords}"


def _limit(name: str, given: Any) -> Limit:
    try:
        ends = [float(end) for end in (given.split(",") if isinstance(given, str) else np.ravel(given))]
    except (TypeError, ValueError):
        ends = []
    if all(map(isfinite, ends)) and len(ends) == 2 and ends[0] < ends[1]:
        return ends[0], ends[1]
    if len(ends) == 1 and isfinite(ends[0]) and ends[0] > 0:
        return ends[0]
    problem = "takes the largest effort, which is above 0, or the lowest and the highest command"
    raise SceneError(f"{problem}; got {given!r}", "motor", name)


def plane_axes(plane: str | None) -> dict[str, Array]:
    """The axes that a free joint keeps, by the ends of their names."""
    across, up = (np.eye(3)["xyz".index(letter)] for letter in plane or PLANES[0])
    return {"x": across, "y": up, "angle": np.cross(across, up) + 0.0}


def check_names(option: str, given: Iterable[str], known: Iterable[str]) -> None:
    names = list(known)
    for name in given:
        if name not in names:
            hint = suggestion(name, names) if names else "the model has none"
            raise SceneError(f"'{name}' is no joint that moves; {hint}", option)
