"""Bounds on a standard task's error in one step, as a share of the mean change in its velocities."""

import copy

import mujoco
import numpy as np

import fx2d_gym

CONVERGED_STEP = 2.5e-4
SMOOTH = 0.14**2
"""The solver is second order, and halves a substep until ωh < 0.14."""


def allowed(task):
    """A contact or limit starts and ends at a substep's edge, which is a quarter of a substep out on average."""
    return SMOOTH + 0.25 / task.substeps


def converged(model, dt, found):
    """The velocities that RK4 gives at a tiny step, and whether any contact or limit acted in each step."""
    model = copy.copy(model)
    for solref in model.geom_solref, model.jnt_solref, model.tendon_solref_lim:  # as the model's own step holds them
        solref[:, 0] = np.maximum(solref[:, 0], 2 * model.opt.timestep)
    model.opt.timestep, model.opt.integrator = CONVERGED_STEP, mujoco.mjtIntegrator.mjINT_RK4
    data, velocities, constrained = mujoco.MjData(model), [], []
    for data.qvel, data.qpos, data.ctrl in zip(found.velocities, *found.inputs, strict=True):
        data.maxuse_efc = 0
        mujoco.mj_step(model, data, round(dt / CONVERGED_STEP))
        velocities.append(data.qvel.copy())
        constrained.append(data.maxuse_efc > 0)
    return np.array(velocities), np.array(constrained)


def check_step(task, model, found, euler=False):
    """`euler` is for a task that is fitted to its original's Euler steps, and so shares their error."""
    ours, theirs = found.stepped
    if fx2d_gym.make(task).unwrapped.task.blueprint.integrator == "mujoco_euler":
        assert abs(ours - theirs).mean() < SMOOTH * abs(theirs - found.velocities).mean()
        return
    exact, constrained = converged(model, task.dt, found)
    error, own_error, change = (abs(each - exact).mean(1) for each in (ours, theirs, found.velocities))
    bound = np.where(constrained, allowed(task), SMOOTH) * change
    if euler:
        assert abs(ours - theirs).mean() < max(own_error.mean(), bound.mean())
        bound += own_error
    assert error.mean() < bound.mean()
