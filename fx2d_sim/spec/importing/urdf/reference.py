"""A URDF file as MuJoCo reads it, with what its extensions add. URDF has no law of contact, so this has no shapes."""

from copy import deepcopy
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np

from fx2d_sim.spec.importing.mechanism import Body, Command, Mechanism, Reference, unused
from fx2d_sim.spec.importing.mjcf.compiling import quietly
from fx2d_sim.spec.importing.urdf.extensions import Mimic
from fx2d_sim.spec.values import WORLD_NAME

LEAST = 1e-9
"""Of the whole mass, and of that at 1 m: MuJoCo needs every link that moves to have some."""
DEAD_STOP = (1e-6, 10), (0.999, 0.999, 1e-3, 0.5, 2)
"""The `solref` and `solimp` of a rigid limit. A critically damped one would throw the joint back."""
_KEPT = {"link": ("inertial",), "joint": ("parent", "child", "origin", "axis", "limit", "dynamics")}


def urdf_reference(root: Element, mechanism: Mechanism, mimics: dict[str, Mimic]) -> Reference:
    """Made before the mechanism's bodies are merged."""
    bodies = {body.name: body for body in mechanism.bodies}
    text = tostring(_plain(root, mechanism, bodies), "unicode")
    commands: list[Command] = []
    with quietly():
        spec = mujoco.MjSpec.from_string(text)
        spec.compiler.fusestatic = False
        spec.compiler.boundmass = LEAST * sum(body.mass for body in mechanism.bodies) or LEAST
        spec.compiler.boundinertia = 1e-3 * spec.compiler.boundmass
        for theirs in spec.bodies[1:]:
            body = bodies[theirs.name]
            theirs.gravcomp = 1 - body.gravity_scale
            for own, joint in zip(theirs.joints, body.joints, strict=True):
                own.name, drive = joint.name, joint.drive
                own.armature, own.springref = drive.get("armature", 0.0), drive.get("rest", 0.0)
                own.stiffness = drive.get("stiffness", 0.0), 0, 0
                own.solref_limit, own.solimp_limit = DEAD_STOP
                if len(body.joints) > 1:  # URDF leaves a plane's axes open.
                    own.axis = joint.axis @ body.frame.axes
                if "control_mode" in drive:
                    cap = drive.get("max_effort", 0.0)
                    spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_JOINT, target=joint.name, ctrlrange=(-cap, cap))
                    commands.append(Command(len(commands), joint.name, 1.0, 0.0))
        for follower, (leader, ratio, offset) in mimics.items():
            equality = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=follower, name2=leader)
            equality.data[:5] = offset, ratio, 0, 0, 0
        model = spec.compile()
    return Reference(model, [model.joint(index).name for index in range(model.njnt)], commands, text, rigid=True)


def _plain(root: Element, mechanism: Mechanism, bodies: dict[str, Body]) -> Element:
    robot = Element("robot", name="model")
    SubElement(robot, "link", name=WORLD_NAME)
    normal = next((joint.axis for joint in mechanism.joints if joint.turns), np.ones(3) / 3**0.5)
    for node in root:
        if node.tag not in _KEPT or (node.tag, node.get("name")) == ("link", WORLD_NAME):
            continue
        own = SubElement(robot, node.tag, {key: node.attrib[key] for key in ("name", "type") if key in node.attrib})
        own.extend(deepcopy(found) for tag in _KEPT[node.tag] if (found := node.find(tag)) is not None)
        if node.tag == "link":
            _mend_inertia(own, bodies[node.attrib["name"]], normal)
            continue
        body = bodies[node.findall("child")[0].attrib["link"]]
        kinds = ["fixed", "revolute" if body.joints and body.joints[0].turns else "prismatic", "", "planar"]
        own.set("type", kinds[len(body.joints)])
        for limit in own.findall("limit"):
            limit.attrib = {key: limit.get(key, "0") for key in ("lower", "upper")}
            if not (body.joints and "min" in body.joints[0].drive):
                own.remove(limit)
        if node.get("type") in ("floating", "spherical", "ball") and body.joints:
            own[:] = [each for each in own if each.tag != "axis"]
            SubElement(own, "axis", xyz=" ".join(map(str, body.joints[-1].axis @ body.frame.axes)))
    taken = {node.get("name") or "" for node in robot}
    for name in bodies.keys() - {node.get("link") for node in root.iterfind("joint/child")} - {WORLD_NAME}:
        mount = SubElement(robot, "joint", name=unused(f"{name}_mount", taken), type="fixed")
        mount.extend([Element("parent", link=WORLD_NAME), Element("child", link=name)])
    return robot


def _mend_inertia(link: Element, body: Body, normal: Any) -> None:
    """Planar models often give moments about the other axes that no solid has, and MuJoCo refuses those."""
    least, middle, most = np.linalg.eigvalsh(body.inertia)
    for inertial in link.findall("inertial"):
        moments = inertial.find("inertia")
        if moments is None or least <= 1e-9 * most or least + middle < most * (1 + 1e-6) or len(moments.attrib) < 6:
            moment = str(max(normal @ body.inertia @ normal, 1e-14))
            inertial[:] = inertial.findall("origin")
            SubElement(inertial, "mass", value=str(body.mass))
            SubElement(inertial, "inertia", ixx=moment, iyy=moment, izz=moment, ixy="0", ixz="0", iyz="0")
