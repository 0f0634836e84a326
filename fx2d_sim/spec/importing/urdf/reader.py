"""URDF, with the elements that yourdfpy parses. The root link is fixed to the world, and gravity is along -z."""

import re
import warnings
from contextlib import suppress
from io import BytesIO
from math import inf, isnan
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np
import yourdfpy
from scipy.spatial.transform import Rotation

from fx2d_sim.spec.importing.mechanism import (
    MAX_OF_A_KIND,
    Block,
    Body,
    Frame,
    Joint,
    Mechanism,
    Shape,
    Surface,
    check_count,
    unused,
)
from fx2d_sim.spec.importing.options import Options, check_names, plane_axes
from fx2d_sim.spec.importing.urdf.extensions import Extensions, Mimic, unprefixed
from fx2d_sim.spec.importing.urdf.meshes import Meshes
from fx2d_sim.spec.importing.urdf.reference import urdf_reference
from fx2d_sim.spec.importing.xml_files import Node, nodes
from fx2d_sim.spec.values import WORLD_NAME, SceneError

GRAVITY = (0.0, 0.0, -9.81)
JOINT_TYPES = ("revolute", "continuous", "prismatic", "planar", "fixed")
SPATIAL = ("floating", "spherical", "ball")


def read_urdf(root: Node, options: Options) -> Mechanism:
    for tag in "link", "joint", "visual", "collision", "color", "frame":
        check_count(len(root.findall(f".//{tag}")), MAX_OF_A_KIND, f"<{tag}> elements")
    return _Reader(root, options).read()


def _parsed(node: Node, parts: list[Any] | None = None) -> Any:
    """One element at a time, or some of its parts, so that an error can name it."""
    robot = Element("robot", name="")
    robot.append(own := Element(node.tag, name=node.get("name", ""), type=node.get("type", "")))
    own.extend(unprefixed(part) for part in (node if parts is None else parts) if ":" not in part.tag)
    for parent in own.iter():
        parent[:] = [
            child for child in parent if child.tag not in ("material", "mimic", "calibration", "safety_controller")
        ]
    for capsule in own.iter("capsule"):
        capsule.tag = "cylinder"
    for inertia in own.iter("inertia"):  # yourdfpy would take 1.
        inertia.attrib = dict.fromkeys(("ixx", "iyy", "izz"), "0") | inertia.attrib
    try:
        found = yourdfpy.URDF.load(BytesIO(tostring(robot)), build_scene_graph=False, load_meshes=False).robot
    except (ValueError, KeyError, IndexError, TypeError, AttributeError) as error:
        lacks = f"lacks the attribute {error}" if isinstance(error, KeyError) else "lacks an element that it needs"
        raise node.error(f"cannot be read: {error}" if isinstance(error, ValueError) else lacks) from None
    return [*found.links, *found.joints][0]


def _numbers(node: Node, what: str, values: Any, count: int = 1) -> Any:
    try:
        numbers = np.array(values, float)
    except ValueError:
        numbers = np.array(np.nan)
    if numbers.size != count or not np.isfinite(numbers).all():
        raise node.error(f"needs {'a finite number' if count == 1 else f'{count} finite numbers'} for its {what}")
    return numbers if count > 1 else numbers.item()


def _mend_origins(node: Node) -> None:
    """Check them, and write URDF 1.1's quaternion as the angles that every reader knows."""
    for origin in nodes(node.iter("origin")):
        for key in origin.attrib.keys() & {"xyz", "rpy"}:
            _numbers(node, f"origin's {key}", origin.attrib[key].split(), 3)
        if text := origin.attrib.pop("quat_xyzw", None):
            if (
                not (quaternion := _numbers(node, "origin's quat_xyzw", text.split(), 4)).any()
                or "rpy" in origin.attrib
            ):
                raise node.error("needs either an rpy or a quat_xyzw that is not zero for its origin")
            with warnings.catch_warnings(action="ignore"):  # At a pitch of 90°, any roll will do.
                origin.set("rpy", " ".join(map(str, Rotation.from_quat(quaternion).as_euler("xyz"))))


def _colour(material: Element | None) -> tuple[float, ...] | None:
    """None if it cannot be read, since it changes no motion."""
    with suppress(ValueError, IndexError):
        text = "" if material is None else material.findall("color")[0].get("rgba", "")
        channels = [float(word) for word in re.findall(r"[^\s,;]+", text)]
        if len(channels) in (3, 4) and np.isfinite(channels).all():
            return tuple([*channels, 1.0][:4])
    return None


def _frame(node: Node, matrix: Any) -> Frame:
    if matrix is None:
        return Frame()
    matrix = _numbers(node, "origin", matrix, 16)
    return Frame(matrix[:3, 3], matrix[:3, :3])


class _Reader:
    def __init__(self, root: Node, options: Options) -> None:
        self.root, self.options, self.mechanism = root, options, Mechanism(np.array(GRAVITY))
        self.extensions = Extensions(root, self.mechanism.notes)
        self.links, self.joints = self._by_name("link"), self._by_name("joint")
        check_names("lock", options.lock, (name for name, node in self.joints.items() if node.get("type") != "fixed"))
        self.mimics = {name: mimic for name, mimic in self.extensions.mimics.items() if name in self.joints}
        for name in self.extensions.mimics.keys() - self.joints.keys():
            raise root.error(f"makes '{name}' mimic a joint, and declares no joint of that name")
        self.meshes = Meshes(root.path.parent)
        materials = reversed(list(root.iter("material")))
        self.colours = {
            each.get("name"): colour for each in materials if each.get("name") and (colour := _colour(each))
        }
        driven = [*root.iterfind("transmission/joint"), *root.iterfind("ros2_control/joint[command_interface]")]
        self.driven = {joint.get("name") for joint in driven}

    def _by_name(self, tag: str) -> dict[str, Node]:
        found: dict[str, Node] = {}
        for node in nodes(self.root.findall(tag)):
            if not node.get("name") or found.setdefault(node.attrib["name"], node) is not node:
                raise node.error("is declared twice" if node.get("name") else "has no name")
        return found

    def read(self) -> Mechanism:
        mechanism, world = self.mechanism, self.mechanism.bodies[0]
        children: dict[str, list[tuple[Node, Any]]] = {name: [] for name in (WORLD_NAME, *self.links)}
        parents: dict[str, Node] = {}
        for node in self.joints.values():
            _mend_origins(node)
            joint = _parsed(node)
            for link in joint.parent, joint.child:
                if link not in children:
                    raise node.error(f"names the link '{link}', which is not declared")
            if joint.child == WORLD_NAME or parents.setdefault(joint.child, node) is not node:
                raise node.error(f"gives '{joint.child}' a second parent, and a URDF model is a tree")
            children[joint.parent].append((node, joint))
        if not self.links:
            raise self.root.error("has no links")
        roots = [Body(name, world, Frame()) for name in self.links if name not in parents and name != WORLD_NAME]
        waiting, mechanism.bodies = [*reversed(roots), world], []
        while waiting:
            mechanism.bodies.append(body := waiting.pop())
            if body.name in self.links:
                self._fill(body, self.links[body.name])
            waiting += [self._child(body, *pair) for pair in reversed(children[body.name])]
        for name in self.links.keys() - {body.name for body in mechanism.bodies}:
            raise parents[name].error("is part of a loop, and a URDF model is a tree")
        self._add_frames()
        self._part_neighbours()
        mimics = self._add_mimics()
        try:
            mechanism.reference = urdf_reference(self.root, mechanism, mimics)
        except SceneError as error:  # MuJoCo is no judge of what is valid URDF.
            mechanism.notes.append(f"the scene could not be checked, since {error.problem}")
        mechanism.notes += self.meshes.notes()
        return mechanism

    def _child(self, parent: Body, node: Node, joint: Any) -> Body:
        frame = parent.frame.then(_frame(node, joint.origin))
        if joint.type not in JOINT_TYPES + SPATIAL:
            raise node.error(f"is of type '{joint.type}', which is unknown")
        if joint.type == "fixed" or joint.name in self.options.lock:
            return Body(joint.child, parent, frame, joint_name=joint.name)
        ways = plane_axes(self.options.plane)
        axis = ways["angle"] @ frame.axes if joint.type in SPATIAL else _numbers(node, "axis", joint.axis, 3)
        if not axis.any():
            raise node.error("has an axis of zero length")
        axis = frame.axes @ axis / np.linalg.norm(axis)
        if joint.type in SPATIAL:
            self.mechanism.flattened[joint.name] = [joint.name]
        if joint.type not in ("planar", "floating"):
            start, turns = self._start(joint.name), joint.type != "prismatic"
            turn = Rotation.from_rotvec(axis * start * turns).as_matrix()
            frame = Frame(frame.origin + axis * start * (not turns), turn @ frame.axes)
            own = Joint(joint.name, turns, frame.origin, axis, start, self._drive(node, joint))
            return Body(joint.child, parent, frame, joints=[own])
        if joint.type == "planar":
            flat = (each - (each @ axis) * axis for each in frame.axes.T)
            across = max(flat, key=lambda each: round(each @ each, 6))
            across /= np.linalg.norm(across)
            ways = {"x": across, "y": np.cross(axis, across), "angle": axis}
        passive = self._passive(node, joint)
        joints = [
            Joint(unused(f"{joint.name}_{key}", self.joints), key == "angle", frame.origin, way, drive=dict(passive))
            for key, way in ways.items()
        ]
        if joint.type == "floating":
            self.mechanism.flattened[joint.name] = [each.name for each in joints]
        return Body(joint.child, parent, frame, joints=joints, joint_name=joint.name)

    def _start(self, name: str) -> float:
        """A mimic joint starts where its leader puts it."""
        position, scale, seen = 0.0, 1.0, {name}
        while name not in self.options.lock and (mimic := self.mimics.get(name)):
            name, position, scale = mimic[0], position + scale * mimic[2], scale * mimic[1]
            if name in seen:
                raise self.joints[name].error("mimics itself, directly or through other joints")
            seen.add(name)
        return position

    def _passive(self, node: Node, joint: Any) -> Block:
        given = {"damping": joint.dynamics.damping, "dry_friction": joint.dynamics.friction} if joint.dynamics else {}
        keys = {key: amount for key, value in given.items() if (amount := _numbers(node, key, value or 0))}
        return keys | self.extensions.passive_keys(node)

    def _drive(self, node: Node, joint: Any) -> Block:
        limit = joint.limit or yourdfpy.Limit()
        keys: Block = {}
        lower, upper = limit.lower or 0.0, limit.upper or 0.0
        for key, value in vars(limit).items():
            if value and isnan(value):
                raise node.error(f"needs a finite number for its {key} limit")
        if joint.type != "continuous" and lower < upper:
            keys |= {"min": lower, "max": upper}
        elif joint.type != "continuous" and (limit.lower, limit.upper) != (None, None):
            self.mechanism.notes.append(f"{node.label} has limits from {lower:g} to {upper:g}, which count as none")
        keys |= self._passive(node, joint)
        # Gazebo writes -1 for no limit.
        effort, speed = (value if value and 0 < value < inf else 0 for value in (limit.effort, limit.velocity))
        named = joint.name in self.driven if self.driven else bool(limit.effort)
        if named and (joint.name not in self.mimics or self._driven_only_through(joint.name)):
            keys |= (
                {"control_mode": "effort"} | self.extensions.gains(node) | ({"max_effort": effort} if effort else {})
            )
        return keys | ({"max_speed": speed} if speed else {})

    def _driven_only_through(self, follower: str) -> bool:
        """A follower is often listed beside its leader, whose motor moves both."""
        return follower in self.driven and self.mimics[follower].leader not in self.driven

    def _fill(self, body: Body, node: Node) -> None:
        for inertial in nodes(node.iterfind("inertial")):
            _mend_origins(inertial)
        link = _parsed(node, node.findall("inertial"))
        body.gravity_scale, body.decay = float(self.extensions.has_weight(node)), self.extensions.decay(node)
        if link.inertial:
            frame = body.frame.then(_frame(node, link.inertial.origin))
            tensor = np.zeros((3, 3)) if link.inertial.inertia is None else link.inertial.inertia
            body.mass, body.center = _numbers(node, "mass", link.inertial.mass or 0), frame.origin
            body.inertia = frame.axes @ _numbers(node, "inertia", tensor, 9) @ frame.axes.T
            if body.mass < 0 or tensor.diagonal().min() < 0:
                raise node.error("has a negative mass or inertia")
        for element in nodes(node.iterfind("visual")):
            try:
                shape = self._shape(body, node, element)
            except SceneError as error:
                self.mechanism.notes.append(f"a visual of {node.label} is not drawn: {error}")
                shape = None
            if shape and (material := element.find("material")) is not None:
                shape.colour = _colour(material) or self.colours.get(material.get("name"))
            self._add_shape(body, shape)
        for element in nodes(node.iterfind("collision")):
            if shape := self._shape(body, node, element):
                friction, restitution = self.extensions.surface(node, element)
                shape.surface, shape.visible = Surface(friction, restitution=restitution), False
            self._add_shape(body, shape)

    def _add_shape(self, body: Body, shape: Shape | None) -> None:
        if shape:
            body.shapes.append(shape)
        else:
            self.mechanism.unseen.add(body)

    def _shape(self, body: Body, node: Node, element: Node) -> Shape | None:
        _mend_origins(element)
        link = _parsed(node, [element])
        part = (link.visuals + link.collisions)[0]
        geometry, frame = part.geometry, body.frame.then(_frame(node, part.origin))
        shape = Shape(part.name or body.name, "mesh", frame)
        if geometry.mesh:
            mesh = self.meshes.load(geometry.mesh.filename or "", solid=element.tag == "collision")
            if mesh is None:
                return None
            scale = np.ones(3) * (1 if geometry.mesh.scale is None else np.resize(geometry.mesh.scale, 3))
            shape.vertices, shape.triangles = mesh[0] * _numbers(node, "mesh's scale", scale, 3), mesh[1]
            return shape
        if geometry.box:
            shape.kind, size = "box", geometry.box.size / 2
        elif geometry.sphere:
            shape.kind, size = "sphere", [geometry.sphere.radius] * 3
        else:
            shape.kind = "capsule" if any(each.tag.endswith("capsule") for each in element.iter()) else "cylinder"
            size = [geometry.cylinder.radius, geometry.cylinder.radius, geometry.cylinder.length / 2]
        shape.size = abs(_numbers(node, f"{shape.kind}'s size", size, 3))
        return shape

    def _add_frames(self) -> None:
        """Drake's named points."""
        bodies = {body.name: body for body in self.mechanism.bodies}
        for node in nodes(self.root.iterfind("frame[@name][@link]")):
            if body := bodies.get(node.attrib["link"]):
                point = _numbers(node, "xyz", node.get("xyz", "0 0 0").split(), 3)
                body.sites[node.attrib["name"]] = body.frame.point(point)

    def _part_neighbours(self) -> None:
        """Links that a joint joins never collide, and nor does what is fixed to them."""
        groups = self.mechanism.fixed_together()
        moving = {shape for body in self.mechanism.bodies if body.moves for shape in body.shapes}
        # The shapes of one robot often overlap, and a mesh may be hollow. A foot may start in a box that is the ground.
        self.mechanism.pass_by = lambda a, b: {a, b} <= moving or "mesh" in (a.kind, b.kind)
        for carrier, members in groups.items():
            if parent := carrier.parent:
                mounts = groups[parent.carrier] if parent.moves else _ancestors(parent)
                self.mechanism.apart |= {frozenset((a, b)) for a in members for b in mounts}

    def _add_mimics(self) -> dict[str, Mimic]:
        """Returns those that act. A joint that is tied to a locked one is held still, and has no leader."""
        axes, locked, acting = {joint.name for joint in self.mechanism.joints}, self.options.lock, {}
        for name, (leader, ratio, offset) in self.mimics.items():
            if name in axes and leader not in axes and leader not in locked:
                raise self.joints[name].error(f"mimics '{leader}', which is no hinge or slider")
            if name in axes:
                acting[name] = Mimic(leader, ratio, offset) if leader in axes else Mimic("", 0.0, offset)
            elif name in locked and leader in axes and ratio:
                acting[leader] = Mimic("", 0.0, -offset / ratio)
        for name, (leader, ratio, offset) in acting.items():
            keys = {"joints": {name: 1} | ({leader: -ratio} if ratio else {}), "rest": offset}
            self.mechanism.couplings[self.mechanism.free_joint_name(f"{name}_mimic")] = keys
        return acting


def _ancestors(body: Body | None) -> list[Body]:
    """A fixed link, and those that it is mounted on."""
    found = []
    while body and body.parent:
        found.append(body)
        body = body.parent
    return found
