"""The ranges of motors, which a task needs and many models leave out."""

from collections.abc import Mapping
from math import pi

import numpy as np

from fx2d_sim.spec.connections import AXIS_NAMES
from fx2d_sim.spec.importing.masses import carried, turning_inertia
from fx2d_sim.spec.importing.mechanism import Block, Mechanism
from fx2d_sim.spec.importing.options import Limit, check_names
from fx2d_sim.spec.importing.plane import Plane

BRISK = 20.0
"""rad/s² or m/s²: a guessed motor holds its load up, and speeds it up by this much."""
GUESSES: dict[str, Limit] = {"effort": 10.0, "velocity": (-10.0, 10.0), "position": (-1.0, 1.0)}
"""By control mode, where nothing gives a better one."""


def drives(blocks: Block) -> dict[str, Block]:
    """The blocks that can hold a motor's keys, by the name that a task knows them by."""
    found = {}
    for name, keys in blocks.get("joints", {}).items():
        if keys["type"] in ("revolute", "prismatic", "tendon"):
            found[name] = keys
        found |= {rule["name"]: rule for axis in AXIS_NAMES if "name" in (rule := keys.get(axis, ""))}
    return found | {name: keys for name, keys in blocks.get("couplings", {}).items() if keys.get("locked") is False}


def set_limits(blocks: Block, limits: Mapping[str, Limit]) -> None:
    """A joint that has no motor gets one, in effort mode."""
    found = drives(blocks)
    check_names("motor", limits, found)
    for name, limit in limits.items():
        keys = found[name]
        if by_effort := keys.setdefault("control_mode", "effort") == "effort":
            keys.pop("target_range", None)
        if isinstance(limit, tuple):
            keys["target_range"] = list(limit)
        if by_effort or not isinstance(limit, tuple):
            keys["max_effort"] = float(np.abs(limit).max())


def guessed_limits(blocks: Block, mechanism: Mechanism, plane: Plane) -> dict[str, Limit]:
    """For the motors that have no range; or if there are no motors, for the joints that might have one."""
    found, loads, gravity = drives(blocks), carried(mechanism), np.linalg.norm(plane.flat(mechanism.gravity))
    efforts, hinges = {}, {joint.name for joint in mechanism.joints if joint.turns}
    for body, load in loads.items():
        for joint in body.joints:
            effort = load.mass * (gravity + BRISK)
            if joint.turns:
                lever = np.linalg.norm(plane.flat(load.center - joint.anchor))
                inertia = turning_inertia(load, joint.anchor, plane) + joint.drive.get("armature", 0.0)
                effort = load.mass * gravity * lever + inertia * BRISK
            efforts[joint.name] = float(f"{1.5 * effort:.1g}")
    if not any("control_mode" in keys for keys in found.values()):
        single = [body.joints[0].name for body in loads if len(body.joints) == 1]
        return {name: efforts[name] for name in single or efforts}
    guesses: dict[str, Limit] = {}
    for name, keys in found.items():
        if (mode := keys.get("control_mode")) and not _has_range(keys):
            turn = (-round(pi, 2), round(pi, 2))
            own = efforts.get(name) if mode == "effort" else turn if mode == "position" and name in hinges else None
            guesses[name] = own or GUESSES[mode]
    return guesses


def _has_range(keys: Block) -> bool:
    if keys["control_mode"] == "position":
        return "target_range" in keys or sum(key.rpartition("_")[2] in ("min", "max") for key in keys) == 2
    return bool(keys.keys() & {"target_range", "max_effort" if keys["control_mode"] == "effort" else "max_speed"})
