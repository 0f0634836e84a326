"""Hopper, Walker2d and HalfCheetah beside Gymnasium's v5 environments, for the tests and benchmarks/fidelity.py."""

import gymnasium
import mujoco
import numpy as np

import fx2d_gym
from fx2d_gym.envs.half_cheetah.task import ROOT

NAMES = "Hopper", "Walker2d", "HalfCheetah"
WORLDS = 64


def stock(name):
    env = gymnasium.make(f"{name}-v5").unwrapped
    env.reset(seed=0)
    return env


def placed(name, qpos, qvel, *, endless=False, limits=True, **options):
    """A batch in MuJoCo's coordinates, and what it observes."""
    root, rise = (ROOT, 0.7) if name == "HalfCheetah" else ((0.0, 0.0), 0.0)

    def put(world, qpos, qvel):
        torso = world.body("torso")
        torso.angle, torso.spin = -qpos[2], -qvel[2]
        torso.position += qpos[:2] + np.array([0.0, rise]) - torso.point(root)
        torso.velocity += qvel[:2] - torso.point_velocity(root)
        if not limits:
            world.motors.lower, world.motors.upper = -100.0, 100.0
        world.motors.position, world.motors.speed = qpos[3:], qvel[3:]

    task = fx2d_gym.find_task(name)
    if endless:
        task = type(name, (task,), {"terminated": lambda self, world: np.False_})
    envs = fx2d_gym.make_vec(task, len(qpos), **options).unwrapped
    envs.reset(seed=0)
    return envs, envs.modify(put, qpos=qpos, qvel=qvel)


def random_states(theirs, height, pitch, speed):
    random, (low, high) = np.random.default_rng(0), theirs.model.jnt_range[3:].T
    qpos = random.uniform([-1, height[0], -pitch, *low], [1, height[1], pitch, *high], (WORLDS, len(low) + 3))
    return qpos, random.uniform(-speed, speed, qpos.shape)


def flight_errors(name):
    """At each step of 0.2 s in the air: in the height and the angles, the metres gone, and the share of the cost."""
    theirs = stock(name)
    options = theirs.model.opt
    theirs.frame_skip, options.timestep = round(theirs.dt / 1e-4), 1e-4
    options.integrator = mujoco.mjtIntegrator.mjINT_RK4
    options.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    qpos, qvel = random_states(theirs, (5, 6), 3, 1)
    if name == "HalfCheetah":  # its springs are at rest at 0
        qpos[:, 3:] *= 0.1
    envs, _ = placed(name, qpos, qvel, endless=True, limits=False)
    actions = np.random.default_rng(1).uniform(-0.1, 0.1, (round(0.2 / theirs.dt), *envs.action_space.shape))
    steps, count = [envs.step(action) for action in actions], theirs.model.nq - 1
    errors = {"positions": [], "forward": [], "ctrl": []}
    for world in range(WORLDS):
        theirs.set_state(qpos[world], qvel[world])
        for action, (observations, _, _, _, terms) in zip(actions, steps, strict=True):
            expected, _, _, _, info = theirs.step(action[world])
            errors["positions"].append(observations[world, :count] - expected[:count])
            errors["forward"].append((terms["reward_forward"][world] - info["reward_forward"]) * theirs.dt)
            errors["ctrl"].append(terms["reward_ctrl"][world] / info["reward_ctrl"] - 1)
    return {key: np.abs(each) for key, each in errors.items()}


def contact_errors(name):
    """Of a soft and a rigid step, from where random actions lead in MuJoCo, as shares of its change of velocity."""
    theirs, random, steps = stock(name), np.random.default_rng(0), []
    theirs.model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    while len(steps) < 1000:
        action, state = random.uniform(-1, 1, theirs.model.nu), (theirs.data.qpos.copy(), theirs.data.qvel.copy())
        touching = theirs.data.ncon
        observation, _, ended, _, _ = theirs.step(action)
        if touching:
            steps.append((*state, action, observation))
        if ended:
            theirs.reset()
    qpos, qvel, actions, expected = map(np.array, zip(*steps, strict=True))
    speeds, errors = np.s_[:, theirs.model.nq - 1 :], []
    for softness in 0.02, 0.0:
        envs, before = placed(name, qpos, qvel, endless=True, softness=softness)
        errors.append(abs(envs.step(actions)[0] - expected)[speeds].mean())
    return np.divide(errors, abs(expected - before)[speeds].mean())


def servo_error(name):
    """Of one step in the air, as a share of its change of speed."""
    theirs = stock(name)
    model, data = theirs.model, theirs.data
    model.opt.timestep, model.opt.integrator = 1e-4, mujoco.mjtIntegrator.mjINT_RK4
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    qpos, qvel = random_states(theirs, (5, 6), 3, 1)
    qpos[:, 3:] *= 0.1
    envs, before = placed(name, qpos, qvel, endless=True, limits=False, control_mode="position")
    actions = np.zeros(envs.action_space.shape)
    speeds = envs.step(actions)[0][:, -model.nu :]
    target, p, d, cap = envs.evaluate(lambda w: [w.motors.target, w.motors.p, w.motors.d, w.motors.max_effort])[0]
    expected = []
    for state in zip(qpos, qvel, strict=True):
        theirs.set_state(*state)
        for _ in range(round(envs.task.dt / 1e-4)):
            data.ctrl = (p * (target - data.qpos[3:]) - d * data.qvel[3:]) / cap
            mujoco.mj_step(model, data)
        expected.append(data.qvel[3:].copy())
    return abs(speeds - expected).mean() / abs(before[:, -model.nu :] - expected).mean()
