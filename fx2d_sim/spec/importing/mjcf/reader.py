"""MJCF, as MuJoCo's compiler understands it: the bodies, their joints and their shapes."""

from typing import Any

import mujoco
import numpy as np

from fx2d_sim.spec.importing.mechanism import (
    MAX_TRIANGLES,
    Body,
    Frame,
    Joint,
    Mechanism,
    Reference,
    Shape,
    Surface,
    check_count,
    unused,
)
from fx2d_sim.spec.importing.mjcf.compiling import compile_model, joint_names
from fx2d_sim.spec.importing.mjcf.drives import disabled, passive_keys, softness
from fx2d_sim.spec.importing.mjcf.screening import screen
from fx2d_sim.spec.importing.mjcf.transmissions import Transmissions
from fx2d_sim.spec.importing.options import Options
from fx2d_sim.spec.importing.xml_files import Node
from fx2d_sim.spec.values import SceneError

DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)
SHOWN_GROUPS = 3
"""MuJoCo's viewer starts with the groups from this one up hidden."""


def read_mjcf(root: Node, chosen: Options) -> Mechanism:
    screened = screen(root)
    model, flattened = compile_model(screened, chosen)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    options = model.opt
    mechanism = Mechanism(
        options.gravity * (not disabled(model, "gravity")),
        mixes_surfaces=True,
        pyramidal=options.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL,
        impedance_ratio=options.impratio,
        flattened=flattened,
    )
    if (options.density or options.viscosity) and not disabled(model, "passive"):
        if options.wind.any():
            raise SceneError("<option> sets a wind, and a scene's fluid is still; remove it")
        mechanism.fluid = {key: value for key in ("density", "viscosity") if (value := getattr(options, key))}
    _add_bodies(mechanism, model, data)
    _add_filters(mechanism, model, data, _add_shapes(mechanism, model, data))
    commands = Transmissions(mechanism, model, data).add()
    source = "".join([screened.text, *map(bytes.decode, screened.models.values())])
    mechanism.reference = Reference(model, joint_names(model), commands, source)
    return mechanism


def _add_bodies(mechanism: Mechanism, model: Any, data: Any) -> None:
    bodies = mechanism.bodies
    body_names = {model.body(index).name for index in range(model.nbody)}
    joints = [_joint(model, data, index, name) for index, name in enumerate(joint_names(model))]
    for index in range(1, model.nbody):
        body, placed = model.body(index), data.body(index)
        name, axes = body.name or unused(f"body{index}", body_names), placed.ximat.reshape(3, 3)
        mass, moments = body.mass[0], body.inertia
        sides = np.sqrt(np.maximum(moments.sum() - 2 * moments, 1e-15) * 6 / (mass or 1))
        bodies.append(
            Body(
                name,
                bodies[body.parentid[0]],
                Frame(placed.xpos, placed.xmat.reshape(3, 3)),
                mass,
                placed.xipos,
                axes * moments @ axes.T,
                joints[body.jntadr[0] :][: body.jntnum[0]],
                gravity_scale=1 - model.body_gravcomp[index] * (not disabled(model, "passive")),
                inverse_weight=body.invweight0[0],
                fluid_box=(axes, sides) if mechanism.fluid and mass else None,
            )
        )


def _joint(model: Any, data: Any, index: int, name: str) -> Joint:
    turns = model.jnt_type[index] == mujoco.mjtJoint.mjJNT_HINGE.value
    start = model.qpos0[model.jnt_qposadr[index]]
    drive = passive_keys(model, index, f"joint '{name}'", tendon=False)
    return Joint(name, bool(turns), data.xanchor[index], data.xaxis[index], start, drive)


def _add_shapes(mechanism: Mechanism, model: Any, data: Any) -> list[Shape]:
    """Returns the geoms, in MuJoCo's order."""
    geoms = [_shape(model, data, "geom", index) for index in range(model.ngeom)]
    check_count(sum(len(shape.vertices.reshape(-1, 3)) * 2 for shape in geoms), MAX_TRIANGLES, "triangles")
    paired = {*model.pair_geom1, *model.pair_geom2}
    for index, shape in enumerate(geoms):
        geom = model.geom(index)
        mechanism.bodies[geom.bodyid[0]].shapes.append(shape)
        if (geom.contype[0] or geom.conaffinity[0] or index in paired) and not disabled(model, "contact"):
            shape.surface = Surface(
                geom.friction[0],
                geom.friction[2],
                geom.condim[0],
                softness(model, geom.solref, geom.solimp),
                geom.priority[0],
                geom.margin[0],
                geom.contype[0],
                geom.conaffinity[0],
            )
    for index in range(model.nsite):
        shape, body = _shape(model, data, "site", index), mechanism.bodies[model.site_bodyid[index]]
        body.shapes += [shape] * shape.visible
        if model.site(index).name:
            body.sites[shape.name] = shape.frame.origin
    return geoms


def _shape(model: Any, data: Any, element: str, index: int) -> Shape:
    own, placed = getattr(model, element)(index), getattr(data, element)(index)
    kind = mujoco.mjtGeom(own.type[0]).name.removeprefix("mjGEOM_").lower()
    name = own.name or ("ground" if kind == "plane" else f"{element}{index}")
    radius, half = own.size[:2]
    sizes = {"sphere": [radius] * 3, "capsule": [radius, radius, half], "cylinder": [radius, radius, half]}
    shape = Shape(name, kind, Frame(placed.xpos, placed.xmat.reshape(3, 3)), np.array(sizes.get(kind, own.size)))
    if kind == "mesh":
        mesh = getattr(model, f"{element}_dataid")[index]
        shape.vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        shape.triangles = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        shape.collides_as_hull = True
    elif kind == "hfield":
        field = model.hfield(own.dataid[0])
        (x, y, height, _), (rows, columns) = field.size, field.data.shape
        grid = np.meshgrid(np.linspace(-x, x, columns), np.linspace(-y, y, rows))
        shape.kind, shape.vertices = "heights", np.stack([*grid, height * field.data], axis=-1)
    elif kind == "sdf":
        raise SceneError(f"{element} '{name}' is a signed distance field; make it a mesh")
    rgba = tuple(own.rgba)
    if rgba == DEFAULT_RGBA and own.matid[0] >= 0:
        rgba = tuple(model.mat_rgba[own.matid[0]])
    shape.visible = bool(own.group[0] < SHOWN_GROUPS and rgba[3] > 0)
    shape.colour = None if rgba in (DEFAULT_RGBA, (1, 1, 1, 1)) else rgba  # White is what a texture goes on.
    return shape


def _add_filters(mechanism: Mechanism, model: Any, data: Any, geoms: list[Shape]) -> None:
    bodies, numbers = mechanism.bodies, {shape: number for number, shape in enumerate(geoms)}
    mechanism.pass_by = lambda a, b: mujoco.mj_geomDistance(model, data, numbers[a], numbers[b], 1.0, None) >= 0
    mechanism.apart |= {frozenset((bodies[pair >> 16], bodies[pair & 0xFFFF])) for pair in model.exclude_signature}
    if not disabled(model, "filterparent"):
        groups: dict[int, list[Body]] = {}
        for body, weld in zip(bodies, model.body_weldid.tolist(), strict=True):  # A mocap body is not the world's.
            groups.setdefault(weld, []).append(body)
        for weld, members in groups.items():
            if parent := model.body_weldid[model.body_parentid[weld]]:
                mechanism.apart |= {frozenset((a, b)) for a in members for b in groups[parent]}
    for pair in map(model.pair, range(0 if disabled(model, "contact") else model.npair)):
        first, second = geoms[pair.geom1[0]], geoms[pair.geom2[0]]
        label = f"the pair of '{first.name}' and '{second.name}'"
        if pair.dim[0] > 1 and pair.friction[0] != pair.friction[1]:
            raise SceneError(f"{label} has anisotropic friction; make its first two numbers equal")
        if pair.margin[0] != model.geom_margin[[pair.geom1[0], pair.geom2[0]]].sum():
            mechanism.notes.append(f"{label} has its geoms' margins, and not its own")
        soft = softness(model, pair.solref, pair.solimp)
        surface = Surface(pair.friction[0], pair.friction[3], pair.dim[0], soft)
        mechanism.pairs[first, second] = surface
