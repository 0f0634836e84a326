"""Imported models against MuJoCo: their motion, and the time to load them."""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import process_time

import mujoco
import numpy as np
import trimesh
from timing import Row, duration, race

from fx2d_sim import SceneError, load_scene
from fx2d_sim.loading import differences
from fx2d_sim.loading.files import load_spec
from fx2d_sim.spec.importing.models import import_model

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from beside_mujoco import PLANAR_MODELS, errors, with_motors, without_contact
from random_models import random_mjcf, random_urdf

SEEDS, RANDOM = 150, ((random_urdf, ".urdf"), (random_mjcf, ".xml"))
BALL = '<body><joint type="slide" axis="1 0 0"/><joint type="slide"/><joint axis="0 1 0"/><geom size="0.1"/></body>'
ROBOT = """<robot name="ring"><link name="base"/><link name="ring">
    <inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><mesh filename="ring.stl"/></geometry></collision></link>
    <joint name="hinge" type="continuous"><parent link="base"/><child link="ring"/><axis xyz="0 1 0"/></joint>
</robot>"""


def accuracy(folder: Path) -> Iterator[Row]:
    warnings.simplefilter("ignore")

    def passes(path: Path) -> bool:
        try:
            return bool(load_spec(path, worlds=2))
        except SceneError:
            return False

    def worst(text: str, suffix: str) -> tuple[float, bool]:
        (path := folder / f"model{suffix}").write_text(text)
        model = with_motors(text) if suffix == ".urdf" else mujoco.MjModel.from_xml_string(text)
        return float(errors(path, model, spread=0 if model.neq else 1, timestep=1e-4)[0].max()), passes(path)

    shipped = [
        (errors(*without_contact(path, folder), timestep=1e-4)[0].max(), passes(path))
        for path in PLANAR_MODELS.values()
    ]
    urdf, mjcf = ([worst(make(seed), suffix) for seed in range(SEEDS)] for make, suffix in RANDOM)
    for name, results in {
        "The planar ones in Gymnasium and dm_control": shipped,
        "Random URDF, in planes of any tilt": urdf,
        "Random MJCF, with several joints on a body, tendons and equalities": mjcf,
    }.items():
        found, passed = np.transpose(results)
        yield {
            "Models": name,
            "Pass the check": f"{passed.sum():.0f} of {len(found)}",
            "Within 0.01": f"{np.sum(np.less(found, 0.01))} of {len(found)}",
            "Median error": np.format_float_positional(np.median(found), 1, fractional=False),
            "Worst error": np.format_float_positional(max(found), 2, fractional=False),
        }


def speed(folder: Path) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    (folder / "balls.xml").write_text(
        f'<mujoco><worldbody><replicate count="500" offset="0.3 0 0">{BALL}</replicate></worldbody></mujoco>'
    )
    (folder / "ring.urdf").write_text(ROBOT)
    trimesh.creation.torus(1, 0.3, 250, 200).export(folder / "ring.stl")
    cases = {
        "Gymnasium's hopper.xml": PLANAR_MODELS["gymnasium-hopper"],
        "dm_control's manipulator.xml": PLANAR_MODELS["dm_control-manipulator"],
        "500 bodies": folder / "balls.xml",
        "A URDF mesh of 100,000 triangles": folder / "ring.urdf",
    }

    def compile_afresh(path: Path) -> None:
        mujoco.mj_clearCache(mujoco.mj_getCache())
        mujoco.MjModel.from_xml_path(str(path))

    def load_afresh(path: Path) -> None:
        differences._known.clear()
        load_scene(path)

    for name, path in cases.items():
        runs = (partial(each, path) for each in (load_afresh, import_model, compile_afresh))
        times = [duration(1 / rate) for rate in race(*runs, clock=process_time, seconds=0.1)]
        yield {
            "CPU time to load": name,
            **dict(zip(("`load_scene`", "Without the check", "MuJoCo"), times, strict=True)),
        }
