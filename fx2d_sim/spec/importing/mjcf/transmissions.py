"""MuJoCo's tendons, actuators and equalities, as motors, couplings and joints outside the tree."""

from collections import Counter, defaultdict
from math import inf
from typing import Any, NamedTuple

import mujoco
import numpy as np

from fx2d_sim.spec.importing.mechanism import Block, Body, Command, Frame, Mechanism, Tie
from fx2d_sim.spec.importing.mjcf.drives import actuator_keys, disabled, passive_keys, softness
from fx2d_sim.spec.importing.softness import Softness
from fx2d_sim.spec.values import SceneError


class Length(NamedTuple):
    """A joint's position or a tendon's length: a constant and a weighted sum of the scene's axes."""

    weights: dict[str, float]
    constant: float = 0.0


class Transmissions:
    def __init__(self, mechanism: Mechanism, model: Any, data: Any) -> None:
        self.mechanism, self.model, self.data = mechanism, model, data
        self.joints = mechanism.joints
        self.drives = {joint.name: joint.drive for joint in self.joints}
        self.starts = {joint.name: joint.position for joint in self.joints}
        self.tendons: list[tuple[str, Length]] = []
        self.commands: list[Command] = []

    def add(self) -> list[Command]:
        model = self.model
        for index in range(model.ntendon):
            self._add_tendon(index)
        groups = model.opt.disableactuator
        active = [
            index
            for index, group in enumerate(model.actuator_group.tolist())
            if not (disabled(model, "actuation") or (0 <= group <= 30 and groups >> group & 1))
        ]
        for index in active.copy():
            if not (model.actuator_gainprm[index].any() or model.actuator_biasprm[index].any()):
                self.mechanism.notes.append(f"actuator '{self._name(index)}' has no gain, and is left out")
                active.remove(index)
        shared = Counter(map(self._driven, active))
        for index in range(len(model.actuator_group)):
            self._add_actuator(index, active=index in active, alone=shared[self._driven(index)] <= 1)
        for index in range(0 if disabled(model, "equality") else model.neq):
            self._add_equality(index)
        return self.commands

    def _add_tendon(self, index: int) -> None:
        model = self.model
        name = model.tendon(index).name or f"tendon{index}"
        path = range(model.tendon_adr[index], model.tendon_adr[index] + model.tendon_num[index])
        if model.wrap_type[path[0]] == mujoco.mjtWrap.mjWRAP_JOINT:
            weights = [(self.joints[model.wrap_objid[step]].name, model.wrap_prm[step]) for step in path]
            length = Length(_summed(weights))
        else:
            length = self._add_runs(name, path)
        self.tendons.append((name, length))
        if keys := passive_keys(model, index, f"tendon '{name}'", tendon=True):
            for key in ("min", "max", "rest") if length.constant else ():
                if key in keys or (key == "rest" and "stiffness" in keys):
                    keys[key] = keys.get(key, 0.0) - length.constant
            self._drive_of_tendon(index).update(keys)

    def _add_runs(self, name: str, path: range) -> Length:
        """A tendon joint for each straight run between two bodies."""
        model, runs, constant, divisor, last = self.model, [], 0.0, 1.0, None
        for step in path:
            if model.wrap_type[step] == mujoco.mjtWrap.mjWRAP_PULLEY:
                divisor, last = model.wrap_prm[step], None
                continue
            if model.wrap_type[step] != mujoco.mjtWrap.mjWRAP_SITE:
                around = model.geom(model.wrap_objid[step]).name
                raise SceneError(f"tendon '{name}' wraps around geom '{around}'; lead it through sites instead")
            site = model.wrap_objid[step]
            here = self.mechanism.bodies[model.site_bodyid[site]], self.data.site_xpos[site]
            if last and last[0].carrier is here[0].carrier:
                constant += float(np.linalg.norm(here[1] - last[1])) / divisor
            elif last:
                runs.append((last, here, 1 / divisor))
            last = here
        weights = {}
        whole = [weight for _, _, weight in runs] == [1] and not constant
        for number, ((a, start), (b, end), weight) in enumerate(runs, 1):
            run = self.mechanism.free_joint_name(name if whole else f"{name}_run{number}")
            self.mechanism.ties.append(tie := Tie(run, [a, b], (start, end), {"type": "tendon"}))
            weights[run], self.starts[run] = weight, float(np.linalg.norm(end - start))
            if whole:
                self.drives[run] = tie.keys
        return Length(weights, constant)

    def _drive_of_tendon(self, index: int) -> Block:
        """The keys of the tendon joint or the coupling that stands for it."""
        name, length = self.tendons[index]
        first = next(iter(length.weights), name)
        if self.drives.get(first, {}).get("type") == "tendon":
            return self.drives[first]
        key = f"\0{index}"
        if key not in self.drives:
            self.drives[key] = self._couple(name, length.weights)
        return self.drives[key]

    def _couple(self, name: str, weights: dict[str, float], *, locked: bool = False) -> Block:
        keys: Block = {"joints": weights} | ({} if locked else {"locked": False})
        if weights:
            self.mechanism.couplings[self.mechanism.free_joint_name(name)] = keys
        return keys

    def _driven(self, index: int) -> tuple[bool, int]:
        return self.model.actuator_trntype[index] == mujoco.mjtTrn.mjTRN_TENDON, self.model.actuator_trnid[index, 0]

    def _name(self, actuator: int) -> str:
        return str(self.model.actuator(actuator).name or f"actuator{actuator}")

    def _add_actuator(self, index: int, *, active: bool, alone: bool) -> None:
        """One that is not active still has its rotor's inertia and damping."""
        model, (on_tendon, driven), name = self.model, self._driven(index), self._name(index)
        damping = model.actuator_damping[index] * (not disabled(model, "damper"))
        passive = {"damping": damping, "armature": model.actuator_armature[index]}
        if not (active or any(passive.values())):
            return
        label, kind = f"actuator '{name}'", mujoco.mjtTrn(model.actuator_trntype[index]).name[6:].lower()
        if kind not in ("joint", "jointinparent", "tendon"):
            raise SceneError(f"{label} has a {kind} transmission; remove it, and apply its force from a task")
        if model.actuator_dampingpoly[index].any():
            raise SceneError(f"{label} has a polynomial damping; give it one number")
        length = self.tendons[driven][1] if on_tendon else Length({self.joints[driven].name: 1.0})
        gear, prefix = model.actuator_gear[model.actuator_outadr[index], 0], "tendon" if on_tendon else "jnt"
        if not (gear and length.weights):
            return
        capped = getattr(model, f"{prefix}_actfrclimited")[driven]
        cap = tuple(getattr(model, f"{prefix}_actfrcrange")[driven]) if capped else (-inf, inf)
        joints = [number for number, joint in enumerate(self.joints) if joint.name in length.weights]
        if (capped and not alone) or (on_tendon and model.jnt_actfrclimited[joints].any()):
            raise SceneError(f"{label} shares an actuatorfrcrange with others; give each its own forcerange")
        (first, weight), *others = length.weights.items()
        if not others and not length.constant and first in self.drives:
            drive, gear, cap = self.drives[first], gear * weight, tuple(sorted(weight * end for end in cap))
            length = Length({first: 1.0})
        else:
            drive = self._drive_of_tendon(driven)
        for key, amount in passive.items():
            drive |= {key: drive.get(key, 0.0) + amount * gear**2} if amount else {}
        if not active:
            return
        if "control_mode" in drive:
            drive = self._couple(name, length.weights)
        keys, scale, offset = actuator_keys(model, index, label, gear, (cap[0], cap[1]))
        if keys["control_mode"] == "position" and length.constant:
            keys["target"], offset = keys.get("target", 0.0) - length.constant, offset - length.constant
            if "target_range" in keys:
                keys["target_range"] = [end - length.constant for end in keys["target_range"]]
        drive.update(keys)
        motor = next(name for name, own in (self.mechanism.couplings | self.drives).items() if own is drive)
        self.commands.append(Command(index, motor, scale, offset))

    def _add_equality(self, index: int) -> None:
        model, equality = self.model, self.model.equality(index)
        name, kind = equality.name or f"equality{index}", mujoco.mjtEq(equality.type[0]).name[5:].lower()
        soft = softness(model, equality.solref, equality.solimp)
        if kind in ("connect", "weld"):
            self._close_loop(index, name, soft, welds=kind == "weld" and bool(equality.data[10]))
            return
        if not equality.active0[0]:
            self.mechanism.notes.append(f"equality '{name}' is inactive, and is left out")
            return
        offset, ratio, *curve = equality.data[:5]
        ends = [(end, scale) for end, scale in ((equality.obj1id[0], 1.0), (equality.obj2id[0], -ratio)) if end >= 0]
        if any(curve) and len(ends) == 2:
            raise SceneError(
                f"equality '{name}' is a curve; only the first two numbers of polycoef can be carried over"
            )
        terms, inverse_weight = [], 0.0
        for end, scale in ends:
            own = self.tendons[end][1].weights if kind == "tendon" else {self.joints[end].name: 1.0}
            terms += [(axis, scale * weight) for axis, weight in own.items()]
            inverse_weight += (
                model.tendon_invweight0[end] if kind == "tendon" else model.dof_invweight0[model.jnt_dofadr[end]]
            )
        weights, spring = _summed(terms), _spring(soft, inverse_weight)
        rest = offset + sum(weight * self.starts[axis] for axis, weight in weights.items())
        self._couple(name, weights, locked=not spring).update({"rest": rest, **spring})

    def _close_loop(self, index: int, name: str, soft: Softness, *, welds: bool) -> None:
        model, data, equality = self.model, self.data, self.model.equality(index)
        ends, values = [equality.obj1id[0], equality.obj2id[0]], equality.data
        if model.eq_objtype[index] == mujoco.mjtObj.mjOBJ_SITE:
            first, second = (Frame(data.site_xpos[end], data.site_xmat[end].reshape(3, 3)) for end in ends)
            ends, points, wanted = model.site_bodyid[ends], (first.origin, second.origin), first.axes
        else:
            first, second = (self.mechanism.bodies[end].frame for end in ends)
            is_weld = equality.type[0] == mujoco.mjtEq.mjEQ_WELD
            local, relative = (values[3:6], values[:3]) if is_weld else (values[:3], values[3:6]), np.zeros(9)
            mujoco.mju_quat2Mat(relative, values[6:10])
            points, wanted = (first.point(local[0]), second.point(local[1])), first.axes @ relative.reshape(3, 3)
        bodies: list[Body] = [self.mechanism.bodies[end] for end in ends]
        if bodies[0].carrier is bodies[1].carrier:
            return
        linear, angular = model.body_invweight0[ends].sum(axis=0)
        keys: Block = {"type": "weld" if welds else "ball"}
        if spring := _spring(soft, linear):
            turning = _spring(soft, angular * 4 / values[10] ** 2) if welds else "free"
            keys = {"type": "generic", "axis_is_local": False, "x": spring, "y": dict(spring), "angle": turning}
        tie = Tie(self.mechanism.free_joint_name(name), bodies, points, keys)
        tie.keys |= {} if equality.active0[0] else {"active": False}
        if welds:
            quaternion, tie.twist = np.zeros(4), np.zeros(3)
            mujoco.mju_mat2Quat(quaternion, (second.axes @ wanted.T).ravel())
            mujoco.mju_quat2Vel(tie.twist, quaternion, 1.0)
        self.mechanism.ties.append(tie)


def _summed(terms: list[tuple[str, float]]) -> dict[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for axis, weight in terms:
        weights[axis] += weight
    return {axis: weight for axis, weight in weights.items() if weight}


def _spring(soft: Softness, inverse_weight: float) -> Block:
    """Of a soft equality, at its full impedance. A rigid one has no keys."""
    (stiffness, damping), mass = soft.rates, soft.mass(inverse_weight)
    return {} if soft.rigid else {"stiffness": mass * stiffness, "damping": mass * damping, "armature": mass}
