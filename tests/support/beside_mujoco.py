"""An imported model and MuJoCo's, driven alike from the same states."""

import re
from importlib.util import find_spec
from pathlib import Path

import mujoco
import numpy as np

import fx2d_gym

DURATION, STEPS = 0.2, 10
MODELS = {
    f"{package}-{path.stem}": path
    for package, folder in {"gymnasium": "envs/mujoco/assets", "dm_control": "suite"}.items()
    if find_spec(package)
    for path in sorted((Path(find_spec(package).origin).parent / folder).glob("*.xml"))
}
SPATIAL = [name for name in MODELS if re.search("-(ant|dog|fish|humanoid|pusher|quadruped)", name)]
TEMPLATES = ["dm_control-lqr", "dm_control-swimmer"]
"""dm_control adds their motors in code."""
PLANAR_MODELS = {name: path for name, path in MODELS.items() if name not in SPATIAL + TEMPLATES}


def without_contact(original, folder):
    """A file that includes the model and switches its contacts and limits off, and MuJoCo's model likewise."""
    flags = '<option><flag contact="disable" limit="disable"/></option>'
    (path := folder / "model.xml").write_text(f'<mujoco><include file="{original}"/>{flags}</mujoco>')
    model = mujoco.MjModel.from_xml_path(str(original))
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT.value | mujoco.mjtDisableBit.mjDSBL_LIMIT.value
    return path, model


def joint_names(model):
    return [model.joint(index).name for index in range(model.njnt)]


def motor_of(model, index, motors):
    """The scene's name for what an actuator drives, and the sign of its action."""
    actuator = model.actuator(index)
    sign, driven = np.sign(model.actuator_gear[index, 0]), actuator.trnid[0]
    if actuator.trntype[0] != mujoco.mjtTrn.mjTRN_TENDON:
        name = model.joint(driven).name
    elif (name := model.tendon(driven).name) not in motors:
        path = slice(model.tendon_adr[driven], model.tendon_adr[driven] + model.tendon_num[driven])
        (step,) = np.flatnonzero(model.wrap_prm[path])
        name, sign = model.joint(model.wrap_objid[path][step]).name, sign * np.sign(model.wrap_prm[path][step])
    first = next(other for other in range(model.nu) if (model.actuator_trnid[other] == actuator.trnid).all())
    return (name if first == index or model.actuator_trntype[first] != actuator.trntype[0] else actuator.name), sign


def random_starts(model, random, worlds, spread):
    """Within the middle half of each range."""
    low, high = np.where(model.jnt_limited, model.jnt_range.T, np.add.outer([-2, 2], model.qpos0))
    positions = (low + high) / 2 + (high - low) / 4 * random.uniform(-1, 1, (worlds, model.nq))
    return model.qpos0 + spread * (positions - model.qpos0), spread * random.uniform(-0.3, 0.3, (worlds, model.nq))


def errors(path, model, *, worlds=3, effort=1.0, spread=1.0, timestep=5e-4):
    """Each joint's worst error after 0.2 s of random actions, and how far it moved in MuJoCo."""
    names, random = joint_names(model), np.random.default_rng(0)

    class Imported(fx2d_gym.Task):
        scene, dt, import_options = path, DURATION / STEPS, {"accept_difference": True}  # This is a check of its own.

        def observe(self, world):
            return {"positions": world.joints(*names).position}

        def reward(self, world):
            return 0.0

    def place(world, positions, speeds):
        world.joints(*names).position, world.joints(*names).speed = positions, speeds

    envs = fx2d_gym.make_vec(Imported, worlds, threads=1).unwrapped
    envs.reset(seed=0)
    positions, speeds = random_starts(model, random, worlds, spread)
    if spread:
        envs.modify(place, positions=positions, speeds=speeds)
    motors = list(envs.task.action_ranges)
    actions = effort * random.uniform(-1, 1, (STEPS, worlds, len(motors)))
    for action in actions:
        ours = envs.step(action)[0]

    driven = [motor_of(model, index, motors) for index in range(model.nu)]
    assert sorted(name for name, _ in driven) == sorted(motors)
    shares = np.stack([sign * actions[..., motors.index(name)] for name, sign in driven], axis=-1)
    controls = model.actuator_ctrlrange.mean(axis=1) + shares * np.ptp(model.actuator_ctrlrange, axis=1) / 2
    for solref in model.jnt_solref, model.geom_solref, model.tendon_solref_lim:  # as at the model's own time step
        solref[:, 0] = np.where(solref[:, 0] > 0, np.maximum(solref[:, 0], 2 * model.opt.timestep), solref[:, 0])
    too_stiff = (model.dof_damping * model.dof_invweight0).max() * timestep > 2
    timestep, integrator = (5e-5, "mjINT_IMPLICIT") if too_stiff else (timestep, "mjINT_RK4")
    model.opt.timestep, model.opt.integrator = timestep, getattr(mujoco.mjtIntegrator, integrator)
    theirs = []
    for world in range(worlds):
        data = mujoco.MjData(model)
        data.qpos, data.qvel = positions[world], speeds[world]
        for control in controls[:, world]:
            data.ctrl = control
            mujoco.mj_step(model, data, round(DURATION / STEPS / timestep))
        theirs.append(data.qpos.copy())
    return abs(ours - theirs).max(axis=0), abs(theirs - positions).max(axis=0)


def with_motors(urdf):
    """MuJoCo's reading of a URDF text, with a motor as strong as each joint's `effort`."""
    spec = mujoco.MjSpec.from_string(urdf)
    for joint in spec.joints:
        ends = joint.actfrcrange
        spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_JOINT, target=joint.name, ctrlrange=ends, ctrllimited=True)
    return spec.compile()
