"""Short runs of MuJoCo's model, from states that it reaches by itself under random pushes and commands."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import mujoco
import numpy as np

from fx2d_sim.spec.importing.mechanism import Array, Reference
from fx2d_sim.spec.importing.mjcf.drives import disabled, softness

SAMPLES, INTERVAL = 10, 0.02
"""A trial's length, as samples and the seconds between them."""
STEP = 2.5e-4
"""s: MuJoCo's first-order error is then about 0.1% of a smooth motion."""
STARTS, MANY_JOINTS = 3, 40
"""How many trials there are of each kind, unless the model has more joints than this."""
FALL = 75
"""Intervals in which bodies may come to touch: 1.5 s, or a drop of 11 m."""
BRISK = 30.0
"""rad/s² or m/s²: the most that a command asks for. It turns a joint by 0.6 rad in a trial."""
CONTACT = mujoco.mjtDisableBit.mjDSBL_CONTACT.value
STIFF = (1e-6, 1.0), (0.999, 0.999, 1e-3, 0.5, 2.0)
"""A `solref`, which MuJoCo raises to two steps, and a `solimp`."""


class Trial(NamedTuple):
    contact: bool
    positions: Array
    speeds: Array
    controls: Array


class Runner:
    def __init__(self, reference: Reference, start: Array) -> None:
        self.model = model = copy(reference.model)
        self.start, self.own_step, self.commands = start, model.opt.timestep, reference.commands
        if not (reference.rigid or disabled(model, "refsafe")):  # as at its own time step
            for solref in (
                model.geom_solref,
                model.pair_solref,
                model.jnt_solref,
                model.tendon_solref_lim,
                model.eq_solref,
            ):
                solref[:, 0] = np.where(solref[:, 0] > 0, np.maximum(solref[:, 0], 2 * self.own_step), solref[:, 0])
        # By design a scene's dry friction is Coulomb's, and an equality at MuJoCo's default stiffness is rigid.
        rigid = [softness(model, *law).rigid for law in zip(model.eq_solref, model.eq_solimp, strict=True)]
        model.eq_solref[np.flatnonzero(rigid)], model.eq_solimp[np.flatnonzero(rigid)] = STIFF
        model.dof_solref[:], model.dof_solimp[:] = model.tendon_solref_fri[:], model.tendon_solimp_fri[:] = STIFF
        model.opt.integrator, model.opt.enableflags = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, 0
        model.opt.iterations, model.opt.ls_iterations = max(model.opt.iterations, 100), max(model.opt.ls_iterations, 50)
        self.flags = model.opt.disableflags & ~mujoco.mjtDisableBit.mjDSBL_REFSAFE.value
        self.inverse_weights = model.body_invweight0.copy()
        self.data, self.random = mujoco.MjData(model), np.random.default_rng(0)

    def trials(self, *, contact: bool) -> list[Trial]:
        count = STARTS if self.model.nv <= MANY_JOINTS else 1
        if not contact:
            return [trial for trial, _ in self._wander(5 * count + 1, BRISK / 2, contact=False)][5::5]
        if self.flags & CONTACT or not (self.model.npair or self.model.geom_contype.any()):
            return []
        path = list(self._wander(FALL if count > 1 else FALL // 3, BRISK / 10, contact=True))
        touching = [number for number, (_, touches) in enumerate(path) if touches]
        chosen = {touching[round(share * (len(touching) - 1))] for share in np.linspace(0, 1, count) if touching}
        return [path[number][0] for number in sorted(chosen)]

    def motion(self, trial: Trial, step: float = STEP, give: float = 1.0) -> Array | None:
        """The positions, by sample and joint. None if MuJoCo's run blows up. `give` scales contacts' compliance."""
        steps, rows = self._begin(trial, step), []
        self.model.body_invweight0 = give * self.inverse_weights
        for _ in range(SAMPLES):
            mujoco.mj_step(self.model, self.data, steps)
            rows.append(self.data.qpos.copy())
        self.model.body_invweight0 = self.inverse_weights
        return None if self._failed() else np.array(rows)

    def _begin(self, trial: Trial, step: float) -> int:
        model, data, steps = self.model, self.data, int(np.ceil(INTERVAL / step - 1e-6))
        model.opt.timestep, model.opt.disableflags = INTERVAL / steps, self.flags | CONTACT * (not trial.contact)
        mujoco.mj_resetData(model, data)
        data.qpos, data.qvel, data.ctrl = trial[1:]
        return steps

    def _failed(self) -> bool:
        return bool(self.data.warning.number.any())

    def _wander(self, intervals: int, push: float, *, contact: bool) -> Iterator[tuple[Trial, bool]]:
        """The state before each interval, and whether anything touched in it."""
        model, data = self.model, self.data
        rest = Trial(contact, self.start, np.zeros(model.nv), np.zeros(model.nu))
        steps = self._begin(rest, float(np.clip(self.own_step, STEP, 2e-3)) if contact else STEP)
        for number in range(intervals):
            if number % 5 == 0:
                mujoco.mj_forward(model, data)
                data.ctrl = self._controls()
                data.qfrc_applied = self.random.uniform(-push, push, model.nv) / model.dof_invweight0.clip(1e-9)
            trial, touches = Trial(contact, data.qpos.copy(), data.qvel.copy(), data.ctrl.copy()), False
            for _ in range(steps):
                mujoco.mj_step(model, data)
                touches |= data.ncon > 0
            if self._failed():
                return
            yield trial, touches

    def _controls(self) -> Array:
        """Within their ranges, and for forces that are no more than brisk at the present state."""
        model, data, controls = self.model, self.data, np.zeros(self.model.nu)
        for index, *_ in self.commands:
            control, output = model.actuator_ctrladr[index], model.actuator_outadr[index]
            bias = model.actuator_biasprm[index, :3] * bool(model.actuator_biastype[index])
            low, high = model.actuator_ctrlrange[control] if model.actuator_ctrllimited[control] else (-np.inf, np.inf)
            if gain := model.actuator_gainprm[index, 0]:
                idle = -bias @ (1, data.actuator_length[output], data.actuator_velocity[output]) / gain
                reach = BRISK / max(model.actuator_acc0[output], 1e-9) / abs(gain)
                controls[control] = self.random.uniform(*np.clip((idle - reach, idle + reach), low, high))
        return controls
