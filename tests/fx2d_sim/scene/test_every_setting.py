"""Every key of the scene format changes the result, and does the same from a file, a constructor and an attribute.

The keys come from the specs, so a new one fails here until it has a case. A case is a value, and the other keys
without which it would not matter.
"""

import re
from copy import deepcopy
from math import inf
from pathlib import Path

import numpy as np
import pytest
import yaml

import fx2d_sim
from fx2d_sim import Constraint, DistanceJoint, Entity, Joint, Scene, SceneError, SpringJoint, TargetJoint, parse_scene
from fx2d_sim.spec.connections import AxisRule
from fx2d_sim.spec.constraints import CONSTRAINT_TYPES
from fx2d_sim.spec.couplings import CouplingSpec
from fx2d_sim.spec.entities import SURFACE, Collision, EntitySpec, Physics, Visual
from fx2d_sim.spec.fluid import Fluid
from fx2d_sim.spec.geometry import Capsule, Geometry, Terrain
from fx2d_sim.spec.joints import JOINT_TYPES
from fx2d_sim.spec.scene import SceneSettings, SceneSpec

TYPES = JOINT_TYPES | CONSTRAINT_TYPES
DISC = {"geometry": {"circle": 0.4}}
BODIES = {
    "a": {"pose": [0, 0, 0.2], "init_velocity": [0, 0, 0.5], "physics": {"mass": 5}, "collision": DISC},
    "b": {"pose": [0.6, 0.1, 0.3], "init_velocity": [1, -2, 0], "physics": {"gravity_scale": 3}, "collision": DISC},
}
FLOOR = {"physics": {"mass": 0, "group": 2, "mask": 3}, "collision": {"geometry": "plane"}}
BOX = {
    "pose": [1, 0.25, 0],
    "init_velocity": [1.5, -1.5, 0],
    "physics": {"static_friction": 0.6, "dynamic_friction": 0.3},
    "collision": {"geometry": {"rectangle": [0.8, 0.4]}},
    "visual": {"texture": [200, 0, 0]},
}


def keys_of(spec):
    return [
        key
        for key in (*spec.model_fields, *spec.spellings)
        if not re.fullmatch(r"type|name|parent|child|entity\d", key)
    ]


def merged(data, path, value):
    data = deepcopy(data)
    *blocks, key = path.split(".")
    block = data
    for name in blocks:
        block = block.setdefault(name, {})
    block[key] = value
    return data


def started(data):
    """With its tables built, so that an edit has to reach the running simulation."""
    scene = parse_scene(yaml.safe_dump(data, sort_keys=False))
    scene.raycast((0, 0), (1, 0))
    return scene


def motion(scene):
    rows = []
    for _ in range(25):
        scene.step(0.02)
        rows.append([number for body in scene.entities.values() for number in body.pose])
        rows[-1].append(len(scene.contacts()))  # all that shows of a contact that a joint leaves no room
        for joint in scene.joints.values():
            turning = joint.angle if joint.type == "generic" and not joint.spec.angle.locked else joint
            rows[-1].append(turning.get_theta() if hasattr(turning, "get_theta") else 0.0)
    return np.array(rows)


def picture(scene):
    return scene.render((96, 64), fx2d_sim.Camera(2, (1, 0.25))).astype(float)


def same(first, second):
    return np.allclose(first, second, rtol=0, atol=2e-5)


# Joints and constraints

MOTOR = {"target": 0.5, "pid": [20, 0, 1]}
SOFT = {"limit_softness": 0.05}
DRIVE = {
    "stiffness": (30, {}),
    "damping": (3, {}),
    "rest": (0.3, {"stiffness": 30}),
    "armature": (1, MOTOR),
    "dry_friction": (0.3, MOTOR),
    "no_load_speed": (0.2, {"control_mode": "effort", "target": 50, "max_effort": 50}),
    "motor_lag": (0.1, MOTOR),
    "backlash": (0.2, MOTOR | {"armature": 0.1}),
    "limit_compliance": (0.01, {}),
    "limit_softness": (0.05, {}),
    "limit_soft_mass": (0.01, SOFT),
    "limit_softness_damping": (0.2, SOFT),
    "limit_softness_impedance": ((0.1, 0.9, 0.5, 0.5, 2.0), SOFT),
    "control_mode": ("velocity", MOTOR | {"target": 0}),
    "target": (-0.5, MOTOR),
    "pid": ([5, 3, 0], MOTOR),
    **dict.fromkeys(("max_effort", "max_torque", "max_force"), (0.1, MOTOR)),
    "enabled": (False, MOTOR),
}
ANCHORS = ("anchor", "child_anchor", "world_anchor")
SPINNING = {"control_mode": "velocity", "target": 20, "pid": [inf, 0, 0]}
CASES = DRIVE | {
    **dict.fromkeys((*ANCHORS, "local_anchor"), ([0.2, 0.3], {})),
    "compliance": (0.05, {}),
    "angular_compliance": (0.5, {}),
    "entities_collide": (True, {}),
    "active": (False, {}),
    "break_force": (0.01, {}),
    "break_torque": (0.001, {}),
    "reference_angle": (-0.2, {}),
    "multi_turn": (True, SPINNING),
    **dict.fromkeys(("angle_min", "position_min", "lower_limit", "min"), (0.12, {})),
    **dict.fromkeys(("angle_max", "position_max"), (-0.12, {})),
    "limited": (True, SPINNING),
    "length_min": (0.8, {}),
    "length_max": (0.4, {}),
    "target_range": ([0, 0.1], MOTOR),
    "upper_limit": (-0.12, {}),
    "max": (-0.12, {}),
    "axis": ([1, 2], {}),
    "axis_is_local": (False, {}),
    "frequency": (1, {}),
    "damping_ratio": (0.05, {}),
    "sprung_mass": (0.2, {}),
    "suspension_stiffness": (50, {}),
    "suspension_damping": (1, {}),
    "length": (1, {}),
    "rope": (True, {"length": 1}),
    "angle": (0.5, {}),
    **dict.fromkeys(("ground_anchor", "child_ground_anchor"), ([2, 1], {})),
    "ratio": (3, {}),
}
GROUND = {"ground_anchor": [0, 2], "child_ground_anchor": [1, 2]}
OWN_CASES = {
    "pulley": {"entities_collide": (False, {}), "length": (3.99, {})},
    "target": {"target": ([1, 1], {}), "max_force": (1, {})},
    "generic": {
        "x": ("free", {}),
        "y": ("free", {}),
        "angle": ("locked", {}),
        "axis": ([1, 2], {"x": "free"}),
        "axis_is_local": (False, {"x": "free"}),
        "multi_turn": (True, {"angle": SPINNING}),
        **{key: (CASES[key][0], {"angle": "locked"}) for key in ("angular_compliance", "break_torque")},
    },
    **{kind: dict.fromkeys(ANCHORS, ([0.2, 0.3], {"compliance": 0.05})) for kind in ("weld", "prismatic")},
    "tendon": {key: (CASES[key][0], MOTOR) for key in (*ANCHORS, "active", "break_force")},
    **{kind: {"break_torque": (0.001, MOTOR)} for kind in ("revolute", "ball", "wheel")},
}
LIMITS = {
    **{kind: {"angle_min": -0.01, "angle_max": 0.01} for kind in ("revolute", "ball")},
    **{kind: {"position_min": -0.002, "position_max": 0.002} for kind in ("prismatic", "wheel")},
    **{kind: {"lower_limit": -0.01, "upper_limit": 0.01} for kind in ("angular_limit", "separation")},
    "tendon": {"length_min": 0.607, "length_max": 0.609},
    "axis": {"min": -0.01, "max": 0.01},
}
REFUSED = {("spring", "compliance"), ("tendon", "compliance"), ("target", "compliance")}
NO_EFFECT = {  # as docs/scene-format.md says
    ("target", "entities_collide"),
    ("pulley", "break_torque"),
    ("tendon", "break_torque"),
    *((kind, key) for kind in (*TYPES, "axis") for key in ("max_speed", "target_range")),
    *((kind, "break_torque") for kind in ("distance", "spring", "target", "anchor", "separation", "motion_along_axis")),
    *((kind, key) for kind in ("angle_lock", "angular_limit") for key in ("break_force", *ANCHORS)),
}


def case(kind, key):
    value, context = (CASES | {"max_speed": (0.1, MOTOR)} | OWN_CASES.get(kind, {}))[key]
    is_limit = re.search("(min|max|_limit)$", key)
    limited = key.startswith("limit_") or (kind in CONSTRAINT_TYPES and not is_limit)
    return value, context | (LIMITS.get(kind, {}) if limited else {})


def connected(kind, keys):
    connection = {"type": kind, "child": "b", **({} if kind == "target" else {"parent": "a"})}
    connection |= (GROUND if kind == "pulley" else {}) | keys
    return {"entities": BODIES} | (
        {"joints": {"j": connection}} if kind in JOINT_TYPES else {"constraints": [connection]}
    )


def handle(scene):
    return next(iter((scene.joints or scene.constraints).values()))


def constructed(kind, keys):
    scene = started({"entities": BODIES})
    a, b = scene.entities.values()
    if kind in JOINT_TYPES:
        ends = (b,) if kind == "target" else (a, b)
        assert scene.add_joint(Joint.classes[kind]("j", *ends, **(GROUND if kind == "pulley" else {}) | keys))
    else:
        required = {"axis": (1, 0)} if "axis" in TYPES[kind].model_fields else {}
        required |= {"anchor": (0, 0)} if kind == "anchor" else {}
        assert scene.add_constraint(Constraint.classes[kind](a, b, **required | keys))
    return scene


@pytest.mark.parametrize(("kind", "key"), [(kind, key) for kind, spec in TYPES.items() for key in keys_of(spec)])
def test_each_key_of_a_joint_or_constraint(kind, key):
    value, context = case(kind, key)
    changed, edited = context | {key: value}, started(connected(kind, context))
    routes = [lambda: started(connected(kind, changed)), lambda: constructed(kind, changed)]
    routes.append(lambda: setattr(handle(edited), key, value) or edited)
    if (kind, key) in REFUSED:
        for route in routes:
            with pytest.raises(SceneError, match=key):
                route()
        return
    from_file, from_constructor, from_attribute = (motion(route()) for route in routes)
    assert same(from_file, motion(started(connected(kind, context)))) == ((kind, key) in NO_EFFECT)
    assert same(from_constructor, from_file)
    if kind in ("distance", "spring", "pulley") and re.search("anchor|^ratio", key):  # an edit keeps the length
        from_file = motion(started(connected(kind, changed | {"length": handle(edited).length})))
    assert same(from_attribute, from_file)


@pytest.mark.parametrize("axis", ["x", "y", "angle"])
@pytest.mark.parametrize("key", keys_of(AxisRule))
def test_each_key_of_a_generic_joints_axis(axis, key):
    value, context = (True, {}) if key == "locked" else case("axis", key)
    before, after = (motion(started(connected("generic", {axis: keys}))) for keys in (context, context | {key: value}))
    assert same(before, after) == (("axis", key) in NO_EFFECT)


# Bodies and the scene

PHYSICS = {
    "mass": (5, {"physics.softness": 0.05, "physics.soft_mass": 1}),
    "inertia": (3, {"pose": [1, 0.4, 0.3]}),
    "center_of_mass": ([0.6, 0], {"init_velocity": [0, 0, 0]}),
    "gravity_scale": (0.2, {}),
    **dict.fromkeys(("vel_damping", "velocity_damping"), (3, {})),
    "fluid_box": ([2, 1, 1], {"fluid": {"density": 100}}),
    "fluid_box_angle": (0.5, {"fluid": {"density": 100}}),
    "external_forces_enabled": (False, {}),
    "ccd": (True, {}),
    "elasticity": (0.9, {}),
    "static_friction": (0.35, {"init_velocity": [0, 0, 0], "pose": [1, 0.2, 0], "gravity": [4, -10]}),
    "dynamic_friction": (0.05, {}),
    "softness": (0.05, {}),
    "soft_mass": (0.5, {"physics.softness": 0.05}),
    "softness_damping": (0.2, {"physics.softness": 0.05}),
    "softness_impedance": ((0.1, 0.9, 0.05, 0.5, 2.0), {"physics.softness": 0.05}),
    "table_friction": (0.5, {}),
    "creep": (1, {"physics.softness": 0.05, "physics.soft_mass": 1}),
    "sensor": (True, {}),
    "category": (4, {}),
    "mask": (2, {}),
    "group": (2, {}),
}
STYLE = {"texture": ([0, 0, 200], {}), "border_color": ([0, 200, 0], {}), "border_thickness": (5, {})}
GEOMETRY = {
    "circle": (0.1, 0.2),
    "rectangle": ([0.4, 0.2], [0.4, 0.4]),
    "capsule": ([0.4, 0.1], [0.4, 0.2]),
    "polygon": ([[0, 0], [0.4, 0], [0, 0.2]], [[0, 0], [0.4, 0], [0, 0.4]]),
    "edge": ([[0, 0], [2, 0]], [[0, 0], [2, -0.2]]),
    "chain": ([[0, 0], [1, 0], [2, 0]], [[0, 0], [1, 0], [2, -0.2]]),
    "plane": ([0, 1], [0.1, 1]),
    "terrain": ({"spacing": 1, "count": 4}, {"spacing": 1, "heights": [0, 0, -0.2, 0]}),
}
ENTITY = {
    "pose": ([1, 1, 0.2], {}),
    "init_velocity": ([0, 1, 2], {}),
    "enabled": (False, {}),
    "collision.pose": ([0, 0.1, 0], {}),
    "collision.geometry.radius": (0.04, {}),
    "visual.geometry": ({"circle": 0.2}, {}),
    "visual.pose": ([0, 0.2, 0], {}),
    **{f"visual.{key}": each for key, each in STYLE.items()},
    **{f"physics.{key}": each for key, each in PHYSICS.items()},
    **{f"collision.{key}": PHYSICS[key] for key in SURFACE},
}


def on_the_floor(keys):
    data = {"scene": {}, "entities": {"floor": FLOOR, "box": BOX}}
    for path, value in keys.items():
        data = merged(data, f"scene.{path}" if path in ("gravity", "fluid") else f"entities.box.{path}", value)
    return data


def test_no_key_of_an_entity_is_left_out():
    blocks = {"": EntitySpec, "physics.": Physics, "collision.": Collision, "visual.": Visual}
    paths = {block + key for block, spec in blocks.items() for key in keys_of(spec)}
    assert paths - ENTITY.keys() == {"physics", "collision", "visual", "sites", "collision.geometry"}
    assert keys_of(Geometry) == [*GEOMETRY, "radius"]


@pytest.mark.parametrize("path", ENTITY)
def test_each_key_of_an_entity(path):
    (value, context), (block, _, key) = ENTITY[path], path.rpartition(".")
    result = picture if block == "visual" else motion
    data = on_the_floor(context | {path: value})
    from_file = result(started(data))
    assert same(from_file, result(started(on_the_floor(context)))) == (key == "ccd")

    built = started(data | {"entities": {"floor": FLOOR}})
    built.add_entity(Entity("box", **data["entities"]["box"]))
    assert same(result(built), from_file)

    edited = started(on_the_floor(context))
    box = edited.get_entity("box")
    if block == "physics" or key == "enabled" or path == "pose":
        setattr(box, key, value)
    elif key in STYLE or not block:
        box.configure(**{key: value})
    else:
        box.configure(**{(top := path.split(".")[0]): data["entities"]["box"][top]})
    assert same(result(edited), from_file)


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        *((kind, *pair) for kind, pair in GEOMETRY.items()),
        ("capsule", [0.4, 0.1], [0.1, 0.1]),
        *(
            ("capsule", ends := {"from": [0, 0], "to": [0.3, 0], "radius": 0.1}, ends | {end: [0.1, 0.1]})
            for end in ("from", "to")
        ),
        *(
            ("terrain", hill := {"spacing": 1, "heights": [0, 0, -0.2, 0]}, hill | {key: 0.7})
            for key in ("spacing", "start")
        ),
    ],
)
def test_each_shape(kind, before, after):
    def floor(shape):
        entity = {"pose": [1.05, -0.25, 0] if kind in ("circle", "rectangle", "capsule", "polygon") else [0, 0, 0]}
        entity |= {"physics": {"mass": 0}, "collision": {"geometry": {kind: shape}}}
        return started({"entities": {"floor": entity, "box": BOX | {"init_velocity": [0.2, -1, 0]}}})

    assert not same(motion(floor(before)), motion(floor(after)))


SCENE = {
    "size": [1.2, 5],
    "gravity": [1, -3],
    "fluid": {"viscosity": 1},
    "integrator": "mujoco_euler",
    "soft_law": "mujoco_euler",
    "centripetal_lag": 0.01,
    "substeps": 1,
    "background": [0, 90, 0],
    "mouse_drag": True,
    "sleeping": False,
}


@pytest.mark.parametrize("key", keys_of(SceneSettings))
def test_each_key_of_the_scene(key):
    def result(scene):
        scene.set_pointer((1, 0.25), True)
        scene.set_pointer((1, 1), True)
        moves = motion(scene)
        for _ in range(100):
            scene.step(0.02)
        return [*moves.ravel(), scene.get_entity("box").sleeping, *picture(scene)[0, 0]]

    tumbling = {"physics.center_of_mass": [0.05, 0], "init_velocity": [1.5, -1.5, 5]}
    needs = {"soft_law": {"physics.softness": 0.05}, "centripetal_lag": tumbling}
    data = on_the_floor(needs.get(key, {}))
    from_file, edited = result(started(data | {"scene": {key: SCENE[key]}})), started(data)
    setattr(edited, key, SCENE[key])
    assert not same(from_file, result(started(data)))
    assert same(result(parse_scene(yaml.safe_dump(data, sort_keys=False), **{key: SCENE[key]})), from_file)
    assert same(result(edited), from_file)


def test_every_key_is_in_the_manual():
    page = (Path(__file__).parents[3] / "docs/scene-format.md").read_text()
    specs = (
        *TYPES.values(),
        AxisRule,
        CouplingSpec,
        Fluid,
        EntitySpec,
        Physics,
        Collision,
        Visual,
        Geometry,
        Terrain,
        SceneSettings,
        SceneSpec,
    )
    keys = {key for spec in specs for key in keys_of(spec)} | {*Capsule.spellings}
    assert [key for key in keys if not re.search(rf"[`{{ ]{key}[`:,}}]", page)] == []


# Attributes and keywords


@pytest.mark.parametrize(("key", "value"), [("frequency_hz", 1), ("damping_ratio", 0.1), ("max_force_per_kg", 5)])
def test_each_setting_of_the_mouse_joint(key, value):
    def dragged(**keys):
        scene = started(on_the_floor({}))
        for name, each in keys.items():
            setattr(scene.mouse_joint(), name, each)
        scene.mouse_joint().attach(scene.get_entity("box"), (1, 0.25))
        scene.mouse_joint().set_target((1, 1))
        return motion(scene)

    assert not same(dragged(), dragged(**{key: value}))


@pytest.mark.parametrize(("key", "value"), [("compliance", 0.05), ("lower_limit", 0.2), ("upper_limit", 0.1)])
def test_each_setting_of_a_joints_own_constraint(key, value):
    plain, edited = (started(connected("prismatic", {"position_min": -0.1, "position_max": 0.2})) for _ in range(2))
    setattr(edited.get_constraint("j_LinearLmt"), key, value)
    assert not same(motion(plain), motion(edited))


@pytest.mark.parametrize(
    ("call", "keywords"),
    [
        (lambda scene, **keys: scene.raycast((1, 2), (0, -1), **keys) is None, {"max_distance": 1, "mask": 2}),
        (lambda scene, **keys: scene.entity_at_point((1, 0.6), **keys) is None, {"reach": 0.3}),
        (lambda scene, **keys: len(scene.overlap(**{"circle": 0.1} | keys)), {"pose": (0, 5, 0), "circle": 2}),
        (
            lambda scene, **keys: scene.get_entity("box").apply_force((0, 99), **keys) or motion(scene),
            {"point": (0, 0)},
        ),
        (
            lambda scene, **keys: scene.get_entity("box").apply_impulse((0, 3), **keys) or motion(scene),
            {"point": (0, 0)},
        ),
    ],
)
def test_each_keyword_of_a_call(call, keywords):
    plain = call(started(on_the_floor({})))
    assert [key for key in keywords if same(call(started(on_the_floor({})), **{key: keywords[key]}), plain)] == []


def test_an_attribute_that_does_not_exist_is_refused():
    scene = started(
        connected("generic", {"x": "free"}) | {"constraints": [{"type": "anchor", "parent": "a", "child": "b"}]}
    )
    joint, body = scene.get_joint("j"), scene.get_entity("a")
    for each in (scene, scene.mouse_joint(), body, joint, joint.x, *scene.constraints.values()):
        with pytest.raises(AttributeError, match="has no setting 'motor_speed'"):
            each.motor_speed = 1
    for each, name, hint in [(body, "mas", "'mass'"), (joint.x, "pid", "'set_pid'"), (body, "texture", "configure")]:
        with pytest.raises(AttributeError, match=hint):
            setattr(each, name, 1)


def test_a_subclass_may_have_attributes_of_its_own():
    class Player(Entity):
        def __init__(self):
            super().__init__("player")
            self.lives = 3

    assert Player().lives == 3


@pytest.mark.parametrize(("stated", "inertia"), [({}, 1.5), ({"inertia": 0.5}, 0.5)])
def test_mass_carries_its_inertia_unless_that_is_stated(stated, inertia):
    scene, disc = Scene(gravity=(0, 0)), Entity("disc", circle=1, **stated)
    scene.add_entity(disc)
    scene.step(0.01)
    disc.mass = 3
    disc.apply_torque(1)
    scene.step(0.01)
    assert (disc.inertia, disc.velocity[2]) == pytest.approx((inertia, 0.01 / inertia), rel=1e-5)


def test_an_anchor_of_none_is_the_bodys_origin():
    a, b = Entity("a", pose=(1, 2, 0)), Entity("b", pose=(4, 6, 0))
    for kind in (DistanceJoint, SpringJoint):
        assert kind("j", a, b, None, None).get_anchors() == ((1, 2), (4, 6))
    assert TargetJoint("j", b, (0, 0), None).get_anchors() == ((0, 0), (4, 6))


def test_setting_the_mode_takes_that_modes_own_target():
    hinge = handle(started(connected("revolute", MOTOR)))
    hinge.set_omega(2, instant=False)
    hinge.control_mode = "velocity"
    assert hinge.target == 2
    hinge.configure(control_mode="position")
    assert hinge.target == 0.5


def test_setting_active_mends_a_broken_joint():
    scene = started(connected("weld", {"break_force": 0.01}))
    motion(scene)
    weld = handle(scene)
    assert weld.broken
    weld.configure(active=True, break_force=inf)
    scene.step(0.1)
    assert weld.active and weld.get_anchors()[0] == pytest.approx(weld.get_anchors()[1], abs=1e-3)


def test_a_constraints_stiffness_is_an_attribute():
    anchor = handle(started(connected("anchor", {})))
    assert anchor.stiffness == inf
    anchor.stiffness = 50
    assert (anchor.compliance, anchor.stiffness) == (0.02, 50)


def test_version_1_goes_on_ignoring_what_it_ignored():
    plain = merged(connected("spring", {}), "entities.a.visual", {"texture": [9, 9, 9]}) | {"version": 1}
    given = merged(merged(plain, "joints.j.compliance", 0.1), "entities.a.visual.pose", [1, 1, 0])
    assert started(given).describe() == started(plain).describe()
