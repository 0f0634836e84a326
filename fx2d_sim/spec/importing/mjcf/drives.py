"""MuJoCo's limits, springs and actuators as drive keys. Source: the Computation chapter of MuJoCo's manual."""

from math import inf, isfinite
from typing import Any

import mujoco
import numpy as np

from fx2d_sim.spec.importing.mechanism import Array, Block
from fx2d_sim.spec.importing.softness import Softness
from fx2d_sim.spec.values import SceneError

Range = tuple[float, float]
CONSTRAINTS = ("equality", "frictionloss", "limit", "contact")


def disabled(model: Any, feature: str) -> bool:
    if feature == "passive":  # Gravity compensation and the fluid go with the last of these.
        return disabled(model, "spring") and disabled(model, "damper")
    flags = [feature, "constraint"] if feature in CONSTRAINTS else [feature]
    return any(model.opt.disableflags & getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}").value for flag in flags)


def softness(model: Any, solref: Array, solimp: Array) -> Softness:
    shortest = 0.0 if disabled(model, "refsafe") else 2 * model.opt.timestep
    return Softness(tuple(solref.tolist()), tuple(solimp.tolist()), shortest)


def passive_keys(model: Any, index: int, label: str, *, tendon: bool) -> Block:
    """Of a joint or a tendon."""

    def own(name: str) -> Any:
        return getattr(model, f"{'tendon' if tendon else 'jnt'}_{name}")[index]

    def of_axis(name: str) -> Any:
        return own(name) if tendon else getattr(model, f"dof_{name}")[model.jnt_dofadr[index]]

    if own("stiffnesspoly").any() or of_axis("dampingpoly").any():
        raise SceneError(f"{label} has a polynomial stiffness or damping; give it one number for each")
    keys: Block = {}
    if own("limited") and not disabled(model, "limit"):
        soft = softness(model, own("solref_lim" if tendon else "solref"), own("solimp_lim" if tendon else "solimp"))
        keys |= {"min": own("range")[0] + own("margin"), "max": own("range")[1] - own("margin")}
        keys |= soft.keys(of_axis("invweight0"), "limit_")
    stiffness = own("stiffness") * (not disabled(model, "spring"))
    rest, slack = own("lengthspring") if tendon else [model.qpos_spring[model.jnt_qposadr[index]]] * 2
    damping = of_axis("damping") * (not disabled(model, "damper"))
    cable = tendon and rest == 0 < slack and model.wrap_type[own("adr")] != mujoco.mjtWrap.mjWRAP_JOINT.value
    if stiffness and rest != slack:
        if keys:
            raise SceneError(f"{label} has both limits and a spring with a dead band; keep one")
        damper = {"limit_softness": damping / stiffness} if cable and damping else {}
        keys, stiffness = {"min": rest, "max": slack, "limit_compliance": 1 / stiffness} | damper, 0.0
    amounts = {
        "stiffness": stiffness,
        "rest": rest * bool(stiffness),
        "damping": damping * (not cable),  # A cable is damped only while it is taut.
        "armature": of_axis("armature"),
        "dry_friction": of_axis("frictionloss") * (not disabled(model, "frictionloss")),
    }
    return keys | {key: value for key, value in amounts.items() if value}


def actuator_keys(model: Any, index: int, label: str, gear: float, cap: Range) -> tuple[Block, float, float]:
    """The keys, and the scale and offset from ctrl to the target. `cap` bounds the effort on the axis, at q.

    effort = gear (gain ctrl + b₀ + b₁ gear q + b₂ gear q̇)
    """
    dynamics = mujoco.mjtDyn(model.actuator_dyntype[index]).name.removeprefix("mjDYN_")
    gain, (b0, b1, b2) = model.actuator_gainprm[index, 0], model.actuator_biasprm[index, :3]
    if model.actuator_biastype[index] == mujoco.mjtBias.mjBIAS_NONE:
        b0 = b1 = b2 = 0.0
    elif model.actuator_biastype[index] != mujoco.mjtBias.mjBIAS_AFFINE or b1 > 0 or b2 > 0:
        raise SceneError(f"{label} has a bias that is no spring or damper; use a motor, position or velocity actuator")
    if model.actuator_gaintype[index] != mujoco.mjtGain.mjGAIN_FIXED:
        raise SceneError(f"{label} has a gain that varies; use a motor, position or velocity actuator")
    if dynamics != "NONE" and (b1 or b2 or not dynamics.startswith("FILTER")):
        raise SceneError(f"{label} has {dynamics.lower()} dynamics; only a motor's filter can be carried over")

    def scaled(limited: Any, ends: Array, scale: float, offset: float = 0.0) -> Range:
        low, high = sorted(scale * ends + offset) if limited else (-inf, inf)
        return low, high

    def commands(scale: float) -> Range:
        adr = model.actuator_ctrladr[index]
        limited = model.actuator_ctrllimited[adr] and not disabled(model, "clampctrl")
        ends = scaled(limited, model.actuator_ctrlrange[adr], scale * gain, scale * b0)
        held = model.actuator_actlimited[index] and dynamics != "NONE"
        return _within(ends, scaled(held, model.actuator_actrange[index], scale * gain, scale * b0))

    cap = _within(cap, scaled(model.actuator_forcelimited[index], model.actuator_forcerange[index], gear))
    if b1:
        targets = commands(-1 / (b1 * gear))
        keys: Block = {"control_mode": "position", "pid": [-b1 * gear**2, 0, -b2 * gear**2]}
    elif b2:
        targets = commands(-1 / (b2 * gear))
        keys = {"control_mode": "velocity", "pid": [-b2 * gear**2, 0, 0]}
    else:
        targets = _within(commands(gear), cap)
        keys, cap = {"control_mode": "effort"}, (-max(map(abs, targets)), max(map(abs, targets)))
    if cap[0] != -cap[1]:
        raise SceneError(f"{label} is a servo whose force range is one-sided or lopsided; make it symmetric")
    scale = -1 / (b1 or b2) / gear if b1 or b2 else gear
    keys |= {"target": idle} if (idle := float(np.clip(b0 * scale, *targets))) else {}
    keys |= {"max_effort": cap[1]} if isfinite(cap[1]) else {}
    if all(map(isfinite, targets)):
        if keys["control_mode"] == "position" or targets[0] != -targets[1]:
            keys["target_range"] = targets
        elif keys["control_mode"] == "velocity":
            keys["max_speed"] = targets[1]
    keys |= {"motor_lag": model.actuator_dynprm[index, 0]} if dynamics != "NONE" else {}
    return keys, gain * scale, b0 * scale


def _within(first: Range, second: Range) -> Range:
    return max(first[0], second[0]), min(first[1], second[1])
