"""Real drives, couplings and fluid, from one MJCF model in both engines."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import thread_time
from typing import Any

import mujoco
import numpy as np
from mujoco import rollout
from timing import Row, case, duration, race, random_actions, times

import fx2d_gym
from fx2d_sim import load_scene

DT, SUBSTEPS, WORLDS = 0.01, 10, 64


def _model(bodies: str, driven: range, more: str = "", option: str = "") -> str:
    motors = "".join(f'<motor joint="j{i}" ctrlrange="-1 1"/>' for i in driven)
    return (
        f'<mujoco><option timestep="{DT / SUBSTEPS}" {option}/><default><geom contype="0" conaffinity="0"/></default>'
        f"<worldbody>{bodies}</worldbody><actuator>{motors}</actuator>{more}</mujoco>"
    )


def _chain(links: int, joint: str, root: str = "") -> str:
    link = (
        '<joint name="j{}" axis="0 1 0" armature="0.01" {}/><geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.03"/>'
    )
    return (
        "".join(f'<body pos="0 0 -0.2">{root * (i == 0)}{link.format(i, joint)}' for i in range(links))
        + "</body>" * links
    )


def arm(links: int) -> str:
    return _model(_chain(links, 'frictionloss="0.3" damping="0.05"'), range(links))


def finger(links: int) -> str:
    terms = ("".join(f'<joint joint="j{k}" coef="{k - i + 1}"/>' for k in range(i, i + 3)) for i in range(0, links, 3))
    tendons = "".join(f'<fixed stiffness="2" damping="0.05">{each}</fixed>' for each in terms)
    return _model(_chain(links, 'damping="0.05"'), range(links), f"<tendon>{tendons}</tendon>")


def gears(count: int) -> str:
    wheel = '<body pos="{0} 0 0"><joint name="j{0}" axis="0 1 0" damping="0.01"/><geom size="0.1"/></body>'
    meshes = "".join(f'<joint joint1="j{i}" joint2="j{i + 1}" polycoef="0 -1 0 0 0"/>' for i in range(count - 1))
    return _model("".join(map(wheel.format, range(count))), range(1), f"<equality>{meshes}</equality>")


def swimmer(links: int) -> str:
    root = '<joint name="x" type="slide" axis="1 0 0"/><joint name="z" type="slide" axis="0 0 1"/>'
    return _model(_chain(links, "", root), range(1, links), option='density="1000" viscosity="0.01" gravity="0 0 0"')


CASES = [
    ("An arm with dry friction, {} links", arm, (3, 30)),
    ("A finger with tendons, {} links", finger, (3, 30)),
    ("A train of {} gears", gears, (3, 100)),
    ("A swimmer, {} links", swimmer, (3, 30)),
]


def _singles(path: Path) -> tuple[Callable[[], Any], Callable[[], Any]]:
    scene, model = load_scene(path, sleeping=False), mujoco.MjModel.from_xml_path(str(path))
    data, motors = mujoco.MjData(model), [scene.get_joint(model.joint(i).name) for i in model.actuator_trnid[:, 0]]

    def ours(action: Any) -> None:
        for motor, effort in zip(motors, action.tolist(), strict=True):
            motor.set_effort(effort)
        scene.step(DT)

    def theirs(action: Any) -> None:
        data.ctrl = action
        mujoco.mj_step(model, data, SUBSTEPS)

    return random_actions((model.nu,), ours), random_actions((model.nu,), theirs)


def _batches(path: Path) -> tuple[Callable[[], Any], Callable[[], Any]]:
    envs = fx2d_gym.make_vec(fx2d_gym.scene_task(path, lambda world: 0.0, dt=DT), WORLDS, threads=1)
    envs.reset(seed=0)
    model = mujoco.MjModel.from_xml_path(str(path))
    data, kind = mujoco.MjData(model), mujoco.mjtState.mjSTATE_FULLPHYSICS
    states = np.zeros((WORLDS, mujoco.mj_stateSize(model, kind)))

    def theirs(action: Any) -> None:
        states[:] = rollout.rollout(model, data, states, np.repeat(action[:, None], SUBSTEPS, 1))[0][:, -1]

    return random_actions((WORLDS, model.nu), envs.step), random_actions((WORLDS, model.nu), theirs)


def drives() -> Iterator[Row]:
    """Drives, couplings and fluid against MuJoCo: the CPU time of 10 ms for one world"""
    with TemporaryDirectory() as folder:
        for what, build, sizes in CASES:
            for size in sizes:
                (path := Path(folder, f"{build.__name__}{size}.xml")).write_text(build(size))
                for how, calls, worlds in ("`Scene`", _singles(path), 1), ("batch", _batches(path), WORLDS):
                    ours, theirs = (worlds * each for each in race(*calls, seconds=0.1, clock=thread_time))
                    yield case(
                        f"{what.format(size)}: {how}", duration(1 / ours), duration(1 / theirs), times(ours / theirs)
                    )
