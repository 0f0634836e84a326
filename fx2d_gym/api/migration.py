"""What the standard tasks no longer take from the states and settings that earlier releases stored."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

RETIRED = re.compile(r"(drawn|ranges)\.(hint|stand_height|spin_speed)\b|vars\.spins\b")
"""Ranges that the DeepMind tasks had up to 0.3, and what DMCheetahRun kept for its centripetal lag up to 0.6."""
LAG = "centripetal_lags."
_ARMATURES = 0.128, 0.121, 0.114, 0.107
FITTED = {
    "DMCheetahRun": (0.0221, 1.04, 1.73, 81.4, 53.9, 41.1, 21.4, 64.1, 39.6, 19.6, 0.0223, 0.886, *_ARMATURES),
    "GymHalfCheetah": (
        *(0.0152, 1.31, 0.00888, 2.37, 37.5, 24.8, 18.9, 9.88, 29.5, 18.2, 9.05),
        *(0.021, 0.933, 2.67, 1.24, 0.819, 2.36, 1.06, 0.769, *_ARMATURES),
    ),
}
"""The softnesses and armatures with which the cheetahs came close to their originals' Euler steps, up to 0.8."""
_SOFTNESS = re.compile(r"impedances\.|(shapes|axes)\..*\.\w*(soft|creep)\w*$")


def without_lead(task: str | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Up to 0.8, GymHalfCheetah observed its positions `lead` seconds ahead, where an Euler step now leaves them."""
    return {name: value for name, value in settings.items() if (task, name) != ("GymHalfCheetah", "lead")}


def outdated(lineage: Collection[str], names: Sequence[str], values: np.ndarray) -> np.ndarray:
    """Which values of a state from before its scene took Euler steps only stood in for those. Varied ones stay."""
    fitted = np.array([number for task in FITTED if task in lineage for number in FITTED[task]], np.float32)
    soft = np.array([bool(_SOFTNESS.match(name)) for name in names])
    found = (soft | np.char.endswith(names, ".armature")) & np.isin(values, fitted)
    if "GymHalfCheetah" in lineage:
        # The torso's frame was at its centre of mass, and up to 0.6 the softness was fitted for another law.
        found |= np.char.startswith(names, "bodies.torso.center_") & (values == 0)
        found |= soft & (f"{LAG}0.time" not in names)
    return found
