"""What ROS, Gazebo, Bullet, Drake and MuJoCo add to URDF. MuJoCo reads none of it, so each element must be known."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import isfinite, log
from typing import NamedTuple
from xml.etree.ElementTree import Element

from fx2d_sim.spec.importing.contacts import ROLLING
from fx2d_sim.spec.importing.mechanism import Block
from fx2d_sim.spec.importing.xml_files import OFF, Node, nodes

FRICTION = ("mu1", "mu", "lateral_friction", "drake:mu_dynamic", "drake:mu_static", "friction", "mu2")
RESTITUTION = ("restitution", "restitution_coefficient")
REDUCTION = ("mechanicalReduction", "mechanical_reduction", "drake:gear_ratio")
ROTOR = ("motorInertia", "motor_inertia", "rotorInertia", "rotor_inertia", "drake:rotor_inertia")
"""Spellings of one number, of which the first that a file has counts."""
_READ = """link joint transmission gazebo origin inertial mass inertia collision geometry box sphere cylinder capsule
    drake:capsule mesh parent child axis limit dynamics mimic actuator contact contact_coefficients surface
    ode bullet bounce drake:proximity_properties dampingFactor gravity turnGravityOff springStiffness springReference
    rolling_friction plugin"""
READ = {*_READ.split(), *FRICTION, *RESTITUTION, *REDUCTION, *ROTOR}
_IDLE = """visual material color texture sensor light projector camera audio_source sdf description comment verbose
    calibration safety_controller type hardwareInterface role offset motorTorqueConstant pulsesPerRevolution hardware
    compensator joint_properties self_collision_checking collision_checking drake:accuracy drake:diffuse_map
    drake:controller_gains drake:declare_convex drake:acceleration preserveFixedJoint disableFixedJointLumping
    provideFeedback laserRetro selfCollide self_collide pose allow_auto_disable enable_wind
    kp kd minDepth min_depth maxVel max_vel maxContacts max_contacts fdir1 threshold soft_cfm soft_erp stopCfm stopErp
    erp cfm fudgeFactor implicitSpringDamper cfmDamping torsional stiffness damping spinning_friction friction_anchor
    contact_cfm contact_erp inertia_scaling drake:rigid_hydroelastic drake:compliant_hydroelastic
    drake:soft_hydroelastic drake:mesh_resolution_hint drake:hydroelastic_modulus drake:elastic_modulus
    drake:hunt_crossley_dissipation drake:point_contact_stiffness drake:relaxation_time"""
IDLE = set(_IDLE.split())
"""Looks, sensors and controllers, and then what tunes another solver's contacts, which are rigid here."""
IDLE_IN_JOINTS = IDLE - {"stiffness", "damping", "pose"}
_MOVING = """loop_joint constraint force_element equality tendon actuator default option deformable drake:joint
    drake:linear_bushing_rpy drake:linear_spring_damper drake:ball_constraint drake:tendon_constraint
    drake:collision_filter_group"""
MOVING = set(_MOVING.split())
"""Outside links, joints and transmissions, a file holds many programs' settings. These change the motion."""
FORCE_PLUGINS = re.compile("(?i)buoyan|hydrodyn|lift.?drag|spring|wind.?(plugin|effect)|wheel.?slip|gearbox")
GAZEBO_STEP = 1e-3
"""s: Gazebo's default, in each of which a body loses its `dampingFactor` of its speed."""


class Mimic(NamedTuple):
    leader: str
    ratio: float
    offset: float


def check_extensions(root: Node) -> None:
    for node in nodes(root.iter()):
        if node.tag.startswith("xacro:"):
            raise _xacro(node)
    for node in nodes(root):
        if node.tag in ("link", "joint", "transmission", "gazebo"):
            _check(node, IDLE_IN_JOINTS if node.tag == "joint" else IDLE)
        for each in nodes(node.iter()) if node.tag == "mujoco" else [node]:
            if each.tag in MOVING and not _is_off(each):
                raise each.error(f"in {root.label} changes the motion, and is no part of URDF; remove it")


def _xacro(node: Node) -> Exception:
    return node.error("is xacro, which is a program; run `xacro` on the file, and import its output")


def _check(parent: Node, idle: set[str]) -> None:
    if any("${" in value for value in parent.attrib.values()):
        raise _xacro(parent)
    for node in nodes(parent):
        if node.tag == "plugin":
            if FORCE_PLUGINS.search(node.get("filename", "")):
                raise node.error("applies forces, and no plugin is run; remove it")
        elif node.tag in READ and (parent.tag, node.tag) not in (("gazebo", "joint"), ("gazebo", "link")):
            _check(node, idle)
        elif node.tag not in idle and not _is_off(node):
            raise node.error(f"in {parent.label} has no counterpart in a scene, and may change the motion; remove it")


def _is_off(node: Element) -> bool:
    values = (value for each in node.iter() for value in (each.text or "", *each.attrib.values()))
    return all(OFF.fullmatch(value.strip().lower()) for value in values)


def _stated(blocks: Iterable[Node], spellings: Iterable[str]) -> Iterator[tuple[Node, str, str]]:
    """As an element's text or `value`, as an attribute, or as a `param` of that name."""
    inner = [node for block in blocks for node in nodes(block.iter())]
    for spelling in spellings:
        for node in inner:
            own = node.tag == spelling or (node.tag, node.get("name")) == ("param", spelling)
            if text := (node.get("value", node.text or "") if own else node.get(spelling, "")).strip():
                yield node, spelling, text


def _text(blocks: Iterable[Node], *spellings: str) -> str:
    return next((text for _, _, text in _stated(blocks, spellings)), "")


def _number(blocks: Iterable[Node], *spellings: str, least: float = 0.0) -> float | None:
    for node, spelling, text in _stated(blocks, spellings):
        try:
            number = float(text)
        except ValueError:
            number = float("nan")
        if not (isfinite(number) and number >= least):
            kind = "a number from 0 up" if least == 0 else "a finite number"
            raise _xacro(node) if "${" in text else node.error(f'needs {kind} for its {spelling}, not "{text:.40}"')
        return number
    return None


def _signed(blocks: Iterable[Node], default: float, *spellings: str) -> float:
    number = _number(blocks, *spellings, least=-float("inf"))
    return default if number is None else number


class Extensions:
    def __init__(self, root: Node, notes: list[str]) -> None:
        check_extensions(root)
        self.root, self.notes = root, notes
        self.gazebo: dict[str, list[Node]] = defaultdict(list)
        for block in nodes(root.iterfind("gazebo")):  # The last one counts.
            own = Node("gazebo", block.attrib)
            own.path, own.line = block.path, block.line
            own.extend(child for child in block if child.tag not in ("plugin", "sensor", "visual"))
            self.gazebo[block.get("reference", "")].insert(0, own)
        self.armatures = self._rotors()
        self.mimics = self._mimics()

    def _of(self, node: Node) -> list[Node]:
        return [*self.gazebo[node.attrib["name"]], *self.gazebo[""]]

    def surface(self, link: Node, collision: Node) -> tuple[float, float | None]:
        """The friction and any restitution of one of a link's shapes."""
        shared = [*nodes(link.iterfind("contact")), *nodes(link.iterfind("contact_coefficients")), *self._of(link)]
        blocks = [collision] if _text([collision], *FRICTION) else shared
        friction, across = _number(blocks, *FRICTION), _number(blocks, "mu2")
        if across is not None and across != friction:
            self.notes.append(f"{link.label} has the friction {friction:g} in every direction, and not its mu2")
        if rolling := _number(shared, "rolling_friction"):
            if rolling > ROLLING:
                raise link.error("has a rolling_friction, which a scene lacks; remove it")
            self.notes.append(f"{link.label} has rolling friction, which a scene lacks")
        restitution = _number([collision, *shared], *RESTITUTION)
        return 1.0 if friction is None else friction, restitution and min(restitution, 1.0)

    def has_weight(self, link: Node) -> bool:
        def switch(spelling: str, default: bool) -> bool:
            return not OFF.fullmatch(text.lower()) if (text := _text(self._of(link), spelling)) else default

        return switch("gravity", True) and not switch("turnGravityOff", False)

    def decay(self, link: Node) -> float:
        """Of its speed, in 1/s."""
        if not (share := _number(self._of(link), "dampingFactor")):
            return 0.0
        if share >= 1:
            raise link.error("has a dampingFactor of 1 or more, which stops it dead; lower it")
        self.notes.append(f"the dampingFactor of {link.label} is taken for Gazebo's default step of 1 ms")
        return -log(1 - share) / GAZEBO_STEP

    def passive_keys(self, joint: Node) -> Block:
        own, gazebo = nodes(joint.iterfind("dynamics")), self.gazebo[joint.attrib["name"]]
        stiffness = _number([*gazebo, *own], "springStiffness", "spring_stiffness")
        keys = {
            "armature": (_number(own, "armature", *ROTOR) or 0.0) + self.armatures[joint.attrib["name"]],
            "stiffness": stiffness,
            "rest": stiffness and _signed([*gazebo, *own], 0.0, "springReference", "spring_reference"),
        }
        return {key: value for key, value in keys.items() if value}

    def gains(self, joint: Node) -> Block:
        """Of the position loop that `ros2_control` gives it."""
        for node in nodes(self.root.iterfind("ros2_control/joint")):
            if node.get("name") == joint.get("name") and node.find("command_interface[@name='position']") is not None:
                pid = [_number([node], key, f"k{key}", f"pos_k{key}") or 0.0 for key in "pid"]
                return {"pid": pid} if pid[0] else {}
        return {}

    def _rotors(self) -> dict[str, float]:
        """A rotor's inertia, as its joint feels it through the gears."""
        armatures: dict[str, float] = defaultdict(float)
        for node in nodes(self.root.iterfind("transmission")):
            if inertia := _number([node], *ROTOR):
                if len(joints := node.findall("joint")) != 1 or len(node.findall("actuator")) > 1:
                    raise node.error("has a motorInertia, and not one joint and one actuator; remove it")
                armatures[joints[0].get("name", "")] += inertia * _signed([node], 1.0, *REDUCTION) ** 2
        return armatures

    def _mimics(self) -> dict[str, Mimic]:
        """By the follower. What the joint itself says comes last, and counts."""
        found: list[tuple[Node, str, str]] = []
        for node in nodes(self.root.iterfind("gazebo/plugin")):
            if follower := _text([node], "mimicJoint", "mimic_joint"):
                found.append((node, follower, _text([node], "joint")))
        for node in nodes(self.root.iterfind("ros2_control/joint")):
            if leader := _text(params := nodes(node.iterfind("param")), "mimic"):
                (own := Node("joint")).extend(params)  # Its interfaces have offsets of their own.
                found.append((own, node.get("name", ""), leader))
        for node in nodes(self.root.iterfind("joint")):
            found += [(each, node.get("name", ""), each.get("joint", "")) for each in nodes(node.iterfind("mimic"))]
        return {
            follower: Mimic(leader, _signed([node], 1.0, "multiplier"), _signed([node], 0.0, "offset"))
            for node, follower, leader in found
        }


def unprefixed(node: Element) -> Element:
    """A copy without the elements and attributes of other programs, whose prefixes may be undeclared."""
    own = Element(node.tag.removeprefix("drake:"), {key: value for key, value in node.items() if ":" not in key})
    own.attrib.pop("xmlns", None)
    own.extend(unprefixed(child) for child in node if ":" not in child.tag or child.tag == "drake:capsule")
    return own
