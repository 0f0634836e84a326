"""MuJoCo's soft constraints as a scene's keys. With impedance d at the depth g, and inverse weight A,

    MuJoCo:    a + A (1 - d) / d  f = -b u - k d g
    a scene:   a + (1 - d) / d  d₁ / (1 - d₁)  f / m = -(2 / τ) u - (d / d₁) g / (τ ζ)²

where d₁ is the impedance at full depth. Source: "Solver parameters" in the Modeling chapter of MuJoCo's manual.
"""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

IMPEDANCES = 1e-4, 0.9999
"""MuJoCo holds an impedance, and the midpoint of its curve, between these."""
DAMPING_RATIOS = 1e-3, 1e4
"""A scene's law needs both a spring and a damper. One that bounces at the least ratio loses 0.3% of its speed."""
HIGHEST_POWER = 16
TINY = 1e-15
RIGID_WITHIN = 0.02
"""s: an equality that is as stiff as MuJoCo's default, or stiffer, becomes rigid."""


class Softness(NamedTuple):
    solref: tuple[float, ...]
    """A time constant and a damping ratio, or if negative a stiffness and a damping."""
    solimp: tuple[float, ...]
    shortest: float = 0.0
    """The least time constant, which MuJoCo ties to its time step."""

    def mixed(self, other: "Softness") -> "Softness":
        """Of two geoms with the same priority. A stiffness and damping win over a time constant."""
        solrefs, solimps = np.array([self.solref, other.solref]), np.array([self.solimp, other.solimp])
        solref = solrefs.mean(axis=0) if solrefs[:, 0].min() > 0 else solrefs.min(axis=0)
        return Softness(tuple(solref), tuple(solimps.mean(axis=0)), self.shortest)

    @property
    def curve(self) -> tuple[float, ...]:
        """`solimp`, as MuJoCo uses it. With no width, the impedance is the mean of its ends."""
        first, last, _, midpoint, _ = np.clip(self.solimp, *IMPEDANCES).tolist()
        ends = (first, last) if self.solimp[2] > TINY else ((first + last) / 2,) * 2
        return *ends, self.solimp[2], midpoint, min(max(self.solimp[4], 1.0), HIGHEST_POWER)

    @property
    def rates(self) -> tuple[float, float]:
        """k d₁ and b: the stiffness and the damping for each unit of mass, at full depth."""
        (first, second), most = self.solref, float(np.clip(self.solimp[1], *IMPEDANCES))
        if first > 0:
            time_constant = max(first, self.shortest)
            first, second = -1 / max(time_constant * second, TINY) ** 2, -2 / time_constant
        return max(-first, TINY) * self.curve[1] / most**2, max(-second, TINY) / most

    @property
    def rigid(self) -> bool:
        return self.rates[0] * self.curve[1] * RIGID_WITHIN**2 > 1 - 1e-9

    def mass(self, inverse_weight: float) -> float:
        return self.curve[1] / max(inverse_weight * (1 - self.curve[1]), 1e-12)

    def keys(self, inverse_weight: float, prefix: str = "") -> dict[str, Any]:
        curve = self.curve
        rising = {f"{prefix}softness_impedance": curve} if curve[0] != curve[1] else {}
        (stiffness, damping), (least, most), mass = self.rates, DAMPING_RATIOS, self.mass(inverse_weight)
        damping = max(damping, 2 * least * sqrt(stiffness))
        ratio = min(damping / (2 * sqrt(stiffness)), most)
        spring = {f"{prefix}softness": 2 / damping, f"{prefix}softness_damping": ratio, f"{prefix}soft_mass": mass}
        return spring | rising
