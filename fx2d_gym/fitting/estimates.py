"""The fitted values as a user reads them: in SI units, with their intervals."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.fitting.mechanism import Mechanism
from fx2d_gym.fitting.parameters import Parameter
from fx2d_gym.fitting.problem import Solution, rounded
from fx2d_gym.fitting.result import Estimate
from fx2d_gym.fitting.uncertainty import Uncertainty
from fx2d_sim.spec.values import LARGEST

_UNITS = {
    "kg": "mass soft_mass sprung_mass",
    "kg m²": "inertia",
    "m": "center_of_mass anchor child_anchor ground_anchor child_ground_anchor length length_min length_max fluid_box "
    "position_min position_max",
    "rad": "angle reference_angle angle_min angle_max fluid_box_angle",
    "s": "motor_lag softness limit_softness",
    "1/s": "vel_damping",
    "Hz": "frequency",
    "m/s²": "gravity",
    "kg/m³": "density",
    "Pa s": "viscosity",
    "N": "break_force max_force",
    "N m": "break_torque",
    "N/m": "suspension_stiffness",
    "N s/m": "suspension_damping",
    "rad/(N m)": "angular_compliance",
    "{x}": "rest backlash min max lower_limit upper_limit",
    "{x}/s": "no_load_speed",
    "{f}": "dry_friction max_effort",
    "{f}/{x}": "stiffness",
    "{f} s/{x}": "damping",
    "{x}/({f})": "compliance limit_compliance",
    "{m}": "armature limit_soft_mass",
}
"""The keys in each unit, where x, f and m are an axis's position, effort and mass. The rest are pure numbers."""
_GAINS = {False: ("{f}/{x}", "{f}/({x} s)", "{f} s/{x}"), True: ("{f} s/{x}", "{f}/{x}", "{f} s²/{x}")}
"""By whether the PID holds a speed."""


def estimates(solution: Solution, uncertainty: Uncertainty, doubted: Collection[str]) -> Iterator[tuple[str, Estimate]]:
    """The `doubted` are not determined, whatever their intervals."""
    space, point = solution.search.space, solution.search.point
    margins, held = uncertainty.margins, uncertainty.held_margins
    table = [rounded(space.values(point + move)) for move in (-margins, margins, -held, held)]
    for each, margin, ends in zip(space.parameters, margins, zip(*table, strict=True), strict=True):
        (low, high), (least, most) = sorted(ends[:2]), sorted(ends[2:])
        if not (determined := math.isfinite(margin) and each.name not in doubted):
            low = 0.0 if 0 < each.low < 2 / LARGEST else each.low if each.low > -LARGEST else -math.inf
            high = each.high if each.high < LARGEST else math.inf
        unit = _unit(each, solution.problem.mechanism, solution.values)
        yield each.name, Estimate(solution.values[each.name], low, high, determined, each.guess, (least, most), unit)


def changes(solution: Solution, direction: Array) -> dict[str, float]:
    """In SI units, with a tenth of its scale for the parameter that leads."""
    space = solution.search.space
    sizes = 0.1 * direction * np.where(space.geometric, space.values(solution.search.point), space.scales)
    return {each.name: float(f"{size:.3g}") for each, size in zip(space.parameters, sizes, strict=True) if size}


def _unit(parameter: Parameter, mechanism: Mechanism, free: Collection[str]) -> str:
    if signal := parameter.signal:
        si = mechanism.units[signal]
        return f"{si} per logged unit" if parameter.geometric else "logged units" if f"{signal}.scale" in free else si
    if not parameter.keys:
        return "s"
    key, owner = parameter.listed.key, parameter.name.rpartition(".")[0]
    position = mechanism.units.get(f"{owner}.position", "m")
    unit = next((unit for unit, keys in _UNITS.items() if key in keys.split()), "")
    if key == "pid":
        unit = _GAINS[mechanism.units[f"{owner}.target"].endswith("/s")]["pid".index(parameter.name[-1])]
    if key == "compliance" and parameter.keys[0] == "joints":  # of what the joint locks
        position = "m"
    turns = position == "rad"
    return unit.format(x=position, f="N m" if turns else "N", m="kg m²" if turns else "kg").replace("(N)", "N")
