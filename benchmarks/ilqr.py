"""The time of one iteration of iLQR: the Jacobians, the backward pass and the line search, for 1,000 steps.

MuJoCo's side is the same method: central differences by `mjd_transitionFD`, and our own backward pass. It is given its
quadratic cost for nothing, and only one step of the line search. Crocoddyl has analytical derivatives, and no Walker2d,
since it must be told when each contact holds.
"""

from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path
from time import process_time
from typing import Any

import crocoddyl
import mujoco
import numpy as np
import pinocchio
from timing import Row, duration, race, times

import fx2d_gym
from fx2d_gym.api.batch import Batch
from fx2d_gym.derivatives.paths import Course
from fx2d_gym.planning.riccati import feedback
from fx2d_gym.planning.search import Search

STEPS, MANY = 1000, 4
DOUBLE_PENDULUM = """
<mujoco>
  <option timestep="0.002"><flag contact="disable"/></option>
  <worldbody><body name="upper">
    <joint name="shoulder" axis="0 1 0"/><inertial pos="0 0 -0.2" mass="0.52346" diaginertia="0.01095 0.01095 0.001"/>
    <body name="lower" pos="0 0 -0.2">
      <joint name="elbow" axis="0 1 0"/>
      <inertial pos="0 0 -0.25569" mass="0.62557" diaginertia="0.00997 0.00997 0.001"/>
    </body>
  </body></worldbody>
  <actuator><motor joint="elbow" gear="6" ctrlrange="-1 1"/></actuator>
</mujoco>
"""


def ours(task: str, actions: np.ndarray, paths: int, seed: int = 0, **options: Any) -> Callable[[], None]:
    course = Course(Batch(task, 2, **options), 1)
    first = Search(course, course.follow(course.starts(seed)[:1], actions[None]), np.random.default_rng(0))
    assert first.paths.live.all()
    return lambda: first.pick(np.zeros(paths, int)).refine()


def over_mujoco(model: Any, substeps: int, act: Callable[[Any, int], np.ndarray]) -> Callable[[], None]:
    data, size, count = mujoco.MjData(model), 2 * model.nv, model.nu
    x, u = np.zeros((STEPS, substeps, size)), np.zeros((STEPS, count))
    for t in range(STEPS):
        data.ctrl = u[t] = act(data, t)
        for substep in range(substeps):
            x[t, substep] = np.r_[data.qpos, data.qvel]
            mujoco.mj_step(model, data)
    a, b = np.zeros((STEPS, substeps, size, size)), np.zeros((STEPS, substeps, size, count))
    slopes, roots = np.ones((1, STEPS, size + count)), np.ones((1, STEPS, count, size + count))
    positions, speeds, controls, half = data.qpos, data.qvel, data.ctrl, model.nv

    def iterate() -> None:
        for t, substep in np.ndindex(STEPS, substeps):
            positions[:], speeds[:], controls[:] = x[t, substep, :half], x[t, substep, half:], u[t]
            mujoco.mjd_transitionFD(model, data, 1e-6, True, a[t, substep], b[t, substep], None, None)
        f = np.concatenate([a[:, 0], b[:, 0]], -1)
        for substep in range(1, substeps):
            f = a[:, substep] @ f
            f[..., size:] += b[:, substep]
        step, gains = (each[0] for each in feedback(f[None], slopes, roots, slopes[:, 0], u[None], [STEPS]))
        positions[:], speeds[:], ahead = x[0, 0, :half], x[0, 0, half:], u + 1e-3 * step
        for t in range(STEPS):
            controls[:] = ahead[t] + gains[t] @ (np.concatenate([positions, speeds]) - x[t, 0])
            mujoco.mj_step(model, data, substeps)

    return iterate


def in_crocoddyl(folder: Path, actions: np.ndarray) -> Callable[[], None]:
    (file := folder / "double_pendulum.xml").write_text(DOUBLE_PENDULUM)
    state = crocoddyl.StateMultibody(pinocchio.buildModelFromMJCF(str(file)))
    costs = crocoddyl.CostModelSum(state, 1)
    upright = crocoddyl.ResidualModelState(state, np.array([np.pi, 0, 0, 0]), 1)
    for name, residual in {"upright": upright, "effort": crocoddyl.ResidualModelControl(state, 1)}.items():
        costs.addCost(name, crocoddyl.CostModelResidual(state, residual), 1.0)
    motion = crocoddyl.DifferentialActionModelFreeFwdDynamics(state, crocoddyl.ActuationModelFloatingBase(state), costs)
    step = crocoddyl.IntegratedActionModelEuler(motion, 0.002)
    step.u_lb, step.u_ub = np.array([-6.0]), np.array([6.0])
    problem = crocoddyl.ShootingProblem(np.zeros(4), [step] * STEPS, step)
    torques = list(6 * actions)
    states, solver = problem.rollout(torques), crocoddyl.SolverBoxDDP(problem)
    return lambda: solver.solve(states, torques, 1, True)


def iteration(folder: Path) -> Iterator[Row]:
    swing = 0.1 * np.sin(np.arange(STEPS)[:, None] / 80)
    pendulum = over_mujoco(mujoco.MjModel.from_xml_string(DOUBLE_PENDULUM), 1, lambda data, t: swing[t])
    # The Jacobians take no Runge-Kutta steps, which are Gymnasium's and would cost four times as much.
    walker = mujoco.MjModel.from_xml_path(str(files("gymnasium.envs.mujoco") / "assets/walker2d_v5.xml"))
    walker.opt.integrator, agent = mujoco.mjtIntegrator.mjINT_EULER, fx2d_gym.reference_policy("Walker2d")
    walks = fx2d_gym.rollout("Walker2d", agent, 16, record="action")
    seed = int(walks.lengths.argmax())
    theirs = over_mujoco(walker, 4, lambda data, t: agent.predict(np.r_[data.qpos[1:], data.qvel.clip(-10, 10)])[0])
    cases = {
        "A double pendulum": ("RealAIAcrobot", swing, {"troubles": 0}, [pendulum, in_crocoddyl(folder, swing)]),
        "Walker2d": ("Walker2d", walks.trajectories["action"][seed], {"seed": seed}, [theirs]),
    }
    for case, (task, actions, options, peers) in cases.items():
        calls = [ours(task, actions, paths, **options) for paths in (1, MANY)]
        alone, many, *others = (1 / rate for rate in race(*calls, *peers, clock=process_time, seconds=0.1))
        row = {"Case": case, "Fx2D, one plan": duration(alone), f"Each of {MANY} plans": duration(many / MANY)}
        for name, other in zip(("MuJoCo", "Crocoddyl"), others, strict=False):
            row[name] = f"{duration(other)} ({times(other / alone)}, {times(other * MANY / many)})"
        yield row
