"""What an MJCF model becomes, and what is refused."""

import warnings

import mujoco
import numpy as np
import pytest
import trimesh
from beside_mujoco import errors
from pytest import approx

from fx2d_sim import Scene, SceneError, load_scene, parse_scene
from fx2d_sim.loading.files import load_spec
from fx2d_sim.spec.importing.mjcf import screening
from fx2d_sim.spec.importing.models import import_model

FLOOR = '<geom name="floor" type="plane" size="1 1 1"/>'
ARM = """<body name="arm" pos="0 0 1"><joint name="hinge" axis="0 1 0" {joint}/>
    <geom name="rod" type="capsule" fromto="0 0 0 0.5 0 0" size="0.03" {geom}/><site name="tip" pos="0.5 0 0"/>
    {inner}</body>"""
MOTOR = '<actuator><motor joint="hinge" ctrlrange="-1 1" gear="3"/></actuator>'


def arm(joint="", geom="", inner=""):
    return ARM.format(joint=joint, geom=geom, inner=inner)


def puck(name, x=0.0, y=0.0, z=0.0, geom='size="0.1"'):
    joints = f'<joint name="{name}_x" type="slide" axis="1 0 0"/><joint name="{name}_z" type="slide" axis="0 0 1"/>'
    joints += f'<joint name="{name}_turn" axis="0 1 0"/>'
    return f'<body name="{name}" pos="{x} {y} {z}">{joints}<geom name="{name}" {geom}/></body>'


@pytest.fixture
def model(tmp_path):
    def write(bodies, more=""):
        path = tmp_path / "model.xml"
        path.write_text(f"<mujoco>{more}\n<worldbody>{bodies}</worldbody></mujoco>")
        return path

    return write


def follows_mujoco(path, **options):
    error, moved = errors(path, mujoco.MjModel.from_xml_path(str(path)), **options)
    return error.max() < min(0.01, 0.03 * moved.max())


def touching(scene):
    scene.step(1e-3)
    return {frozenset((contact.entity1.name, contact.entity2.name)) for contact in scene.contacts()}


# Motion

COUPLER = """<body name="coupler" pos="0.5 0 0"><joint name="knee" axis="0 1 0"/>
    <inertial pos="0 0 -0.2" mass="1" diaginertia="{0} {0} {0}"/><site name="end" pos="0 0 -0.4"/></body>"""
ROCKER = """<body name="rocker" pos="0.1 0 0.5"><joint name="base" axis="0 -1 0"/>
    <geom type="capsule" fromto="0 0 0 0.4 0 0.1" size="0.02"/><site name="pin" pos="0.4 0 0.1"/></body>"""


@pytest.mark.parametrize("inertia", [0.01, 1e-9])
@pytest.mark.parametrize(
    "equality",
    [
        'connect body1="coupler" body2="rocker" anchor="0 0 -0.4"',
        'connect site1="end" site2="pin"',
        'connect site1="end" site2="pin" solref="0.1 1" solimp="0.9 0.9 1"',
    ],
)
def test_a_four_bar_linkage_follows_mujoco(model, equality, inertia):
    bodies = arm(inner=COUPLER.format(inertia)) + ROCKER
    more = f'<option><flag contact="disable"/></option><equality><{equality}/></equality>{MOTOR}'
    assert follows_mujoco(model(bodies, more), spread=0)


@pytest.mark.parametrize("softness", ["", 'solref="0.1 1" solimp="0.9 0.9 1" torquescale="0.3"'])
def test_a_weld_follows_mujoco(model, softness):
    bodies = arm(geom='contype="0" conaffinity="0"') + puck("load", 0.6, 0, 1, 'type="box" size="0.1 0.1 0.05"')
    more = f'<equality><weld body1="arm" body2="load" anchor="-0.1 0 0" {softness}/></equality>{MOTOR}'
    assert follows_mujoco(model(bodies, more), spread=0)


@pytest.mark.parametrize(
    "keys", ['stiffness="80" damping="2" springlength="0.5"', 'stiffness="300" springlength="0.2 0.75"', 'damping="1"']
)
def test_a_straight_tendon_follows_mujoco(model, keys):
    more = f"""<tendon><spatial name="cord" {keys}><site site="hook"/><site site="tip"/></spatial></tendon>
        <actuator><motor tendon="cord" ctrlrange="-1 0" gear="20"/></actuator>"""
    assert follows_mujoco(model('<site name="hook" pos="0 0 1.5"/>' + arm(), more), spread=0.3)


@pytest.mark.parametrize("actuator", ['motor ctrlrange="-20 0"', 'position kp="40" kv="2" ctrlrange="0.5 3"'])
@pytest.mark.parametrize("branch", ["", '<pulley divisor="2"/><site site="hook"/><site site="nail"/>'])
def test_a_tendon_through_several_sites_follows_mujoco(model, actuator, branch):
    hand = """<body name="hand" pos="0.5 0 0"><joint name="wrist" axis="0 -1 0"/><geom size="0.1" pos="0.2 0 0"/>
        <site name="nail" pos="0.2 0 0.1"/></body>"""
    path = "".join(f'<site site="{name}"/>' for name in ("hook", "first", "second", "nail"))
    sites = '<site name="first" pos="0.1 0 0.1"/><site name="second" pos="0.4 0 0.1"/>'
    more = f"""<tendon><spatial name="cord" stiffness="30" damping="1" springlength="0.9">{path}{branch}</spatial>
        </tendon><actuator><{actuator} tendon="cord"/></actuator>"""
    assert follows_mujoco(model('<site name="hook" pos="0 0 1.5"/>' + arm(inner=sites + hand), more), spread=0.3)


@pytest.mark.filterwarnings("ignore:.*drag on it is approximate")
@pytest.mark.parametrize(
    "geom", ['type="capsule" size="0.03" fromto="0 0 0 0.4 0.3 0"', 'euler="90 0 0"', 'euler="0 0 70"']
)
def test_drag_follows_mujoco(model, geom):
    geom += ' type="box" size="0.3 0.02 0.05" pos="0.2 0.1 0"' * ("euler" in geom)
    body = f"""<body><joint name="x" type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/>
        <joint name="hinge"/><geom {geom}/></body>"""
    motors = "".join(f'<motor joint="{name}" ctrlrange="0 50"/>' for name in ("x", "y", "hinge"))
    assert follows_mujoco(model(body, f'<option density="4000" viscosity="0.5"/><actuator>{motors}</actuator>'))


def test_a_soft_limit_and_a_soft_floor_give_as_mujocos_do(model):
    soft = 'solref="0.05 0.8" solimp="0.9 0.9 0.001"'
    limit = 'range="-10 10" margin="0.02" solreflimit="-900 -40" solimplimit="0.9 0.9 0.001"'
    for cone in "pyramidal", "elliptic":
        more = f'<option cone="{cone}" impratio="2"/><default><geom {soft} friction="0.6" margin="0.01"/></default>'
        path = model(FLOOR + arm(limit) + puck("ball", 2, 0, 0.13), more)
        scene, theirs = load_scene(path), mujoco.MjModel.from_xml_path(str(path))
        mujoco.mj_step(theirs, data := mujoco.MjData(theirs), 1500)
        scene.step(3)
        edge = np.radians(10) - 0.02
        assert scene.get_joint("hinge").get_theta() - edge == approx(data.qpos[0] - edge, rel=0.02)
        assert 0.12 - scene.get_entity("ball").pose[1] == approx(0.12 - 0.13 - data.qpos[2], rel=0.02)


def test_a_joint_keeps_its_sign_and_zero_and_the_text_loads_as_the_same_scene(model):
    path = model(arm('ref="30"') + puck("on", 1, 0, 2).replace('axis="0 0 1"', 'axis="0 0 -1" ref="5"'))
    spec, text = import_model(path)
    assert parse_scene(text).describe() == load_scene(path).describe()
    scene = load_scene(path)
    assert (scene.get_joint("hinge").get_theta(), scene.get_joint("on_z").get_position()) == approx((np.pi / 6, 5))
    scene.step(0.1)
    assert scene.get_joint("hinge").get_theta() > 0.6
    assert scene.get_joint("on_z").get_position() == approx(5 + 9.81 / 200, abs=1e-3)
    assert spec.entities["arm"].sites == {"tip": (0.5, 0)}


def gap_to_mujoco(path, seconds=0.4):
    """The largest, in any joint, of a passive run from the start."""
    theirs, scene, gaps = mujoco.MjModel.from_xml_path(str(path)), load_scene(path), []
    theirs.opt.timestep, data = 2e-4, mujoco.MjData(theirs)
    joints = [scene.get_joint(theirs.joint(index).name) for index in range(theirs.njnt)]
    for _ in range(round(seconds / 0.01)):
        scene.step(0.01)
        mujoco.mj_step(theirs, data, 50)
        gaps.append([(getattr(each, "get_theta", None) or each.get_position)() for each in joints] - data.qpos)
    return np.abs(gaps).max()


@pytest.mark.parametrize(
    ("stiffness", "damping"), [(2000, 20), (300, 5), (20000, 100), (1e5, 1000), (20000, 0), (500, 0), (0, 20)]
)
def test_a_cable_is_damped_only_while_it_is_taut(model, stiffness, damping):
    load = puck("load", z=0.7, geom='size="0.1" mass="1"').replace("</body>", '<site name="eye"/></body>')
    ends = '<site site="hook"/><site site="eye"/>'
    more = (
        f'<tendon><spatial springlength="0 0.5" stiffness="{stiffness}" damping="{damping}">{ends}</spatial></tendon>'
    )
    assert gap_to_mujoco(model('<site name="hook" pos="0 0 1"/>' + load, more), 0.3) < 0.01


MOUNTED = '<body {} pos="0 0 1"><geom size="0.05" pos="0.2 0 -0.2"/>{}</body>'
ROTOR = '<actuator><motor joint="hinge" group="1" gear="10" armature="0.01" damping="0.02"/></actuator>'
SWITCHED = {
    "a mocap parent": (MOUNTED.format('mocap="true"', arm().replace("0 0 1", "0 0 0")), ""),
    "a fixed parent": (MOUNTED.format("", arm().replace("0 0 1", "0 0 0")), ""),
    "a disabled group": (arm(), f'<option actuatorgroupdisable="1"/>{ROTOR}'),
    "no actuation": (arm(), f'<option><flag actuation="disable"/></option>{ROTOR}'),
    **{
        flags: (
            arm('stiffness="1" damping="0.2"').replace("<body", '<body gravcomp="0.7"'),
            f'<option density="900" viscosity="5"><flag {flags}/></option>',
        )
        for flags in ('spring="disable"', 'damper="disable"', 'spring="disable" damper="disable"')
    },
}


@pytest.mark.parametrize("case", SWITCHED)
def test_what_mujoco_switches_off_is_off_and_no_more(model, case):
    assert gap_to_mujoco(model(*SWITCHED[case])) < 0.02


@pytest.mark.xfail(strict=True, reason="It lags by 0.07 rad: a polygon loses energy as it rolls onto each side")
def test_an_ellipsoid_rolls_as_in_mujoco(model):
    egg = puck("egg", z=0.11, geom='type="ellipsoid" size="0.09 0.1 0.11" euler="0 20 0"')
    assert gap_to_mujoco(model(FLOOR + egg), 0.6) < 0.03


def test_a_small_round_ellipsoid_topples_and_does_not_stand_on_a_flat(model):
    egg = puck("egg", z=0.025, geom='type="ellipsoid" size="0.022 0.02 0.025" euler="0 3 0"')
    scene = load_scene(model(FLOOR + egg))
    scene.step(0.6)
    assert scene.get_joint("egg_turn").get_theta() > 0.5


@pytest.mark.parametrize(
    "actuator",
    [
        'motor gear="3"',
        'position kp="5" ctrlrange="-1 1"',
        'position kp="5" dampratio="1" inheritrange="1"',
        'velocity kv="2" forcerange="-1 1"',
        'cylinder timeconst="0.1" area="2"',
    ],
)
def test_a_file_that_mujoco_saved_gives_the_same_scene(model, tmp_path, actuator):
    path = model(FLOOR + arm('range="-45 45" damping="0.5"'), f'<actuator><{actuator} joint="hinge"/></actuator>')
    (spec := mujoco.MjSpec.from_file(str(path))).compile()
    (saved := tmp_path / "saved.xml").write_text(spec.to_xml())
    first, second = (load_scene(each).describe().joints["hinge"] for each in (path, saved))
    assert (second.control_mode, second.pid) == (first.control_mode, approx(first.pid, rel=1e-4))
    assert second.target_range == (first.target_range and approx(first.target_range, rel=1e-4))


def test_retired_settings_and_actuators_without_gain_are_left_out(model):
    old = (
        '<compiler convexhull="false"/><option collision="all" mpr_iterations="9"><flag sensornoise="enable"/></option>'
    )
    with pytest.warns(UserWarning, match="actuator 'idle' has no gain"):
        spec = load_spec(model(arm(), old + '<actuator><position name="idle" joint="hinge" kp="0"/></actuator>'))
    assert spec == load_spec(model(arm()))


# Shapes and filters


@pytest.mark.parametrize(
    "geom",
    [
        'size="0.2"',
        'type="capsule" size="0.1 0.3" euler="30 40 0"',
        'type="box" size="0.1 0.2 0.3" euler="0 25 0"',
        'type="box" size="0.1 0.2 0.3" euler="20 25 60"',
        'type="cylinder" size="0.1 0.3" euler="90 0 0"',
        'type="cylinder" size="0.1 0.3" euler="0 20 0"',
        'type="cylinder" size="0.2 0.1" euler="50 20 0"',
        'type="ellipsoid" size="0.1 0.2 0.3" euler="50 20 0"',
        'type="mesh" mesh="wedge" euler="10 20 30"',
    ],
)
def test_a_shape_reaches_as_far_as_mujocos_in_every_direction(model, geom):
    wedge = '<asset><mesh name="wedge" vertex="0 0 0  0.3 0 0  0 0.2 0  0 0 0.4  0.1 0.1 -0.2"/></asset>'
    for angle in np.random.default_rng(0).uniform(0, 6, 4):
        x, z = np.cos(angle), np.sin(angle)
        wall = f'<geom type="plane" size="1 1 1" pos="{-2 * x} 0 {-2 * z}" zaxis="{x} 0 {z}"/>'
        path = model(wall + puck("p", geom=f'pos="0.05 0.1 0.02" {geom}'), wedge)
        theirs = mujoco.MjModel.from_xml_path(str(path))
        mujoco.mj_forward(theirs, data := mujoco.MjData(theirs))
        (shape,) = load_spec(path).entities["p"].collision
        points, radius = shape.geometry.outline(shape.pose)
        gap = 2 + min(np.dot(points, (x, z))) - radius
        assert gap == approx(mujoco.mj_geomDistance(theirs, data, 0, 1, 5, None), abs=3e-3)


@pytest.mark.parametrize("seed", range(8))
def test_the_pairs_that_touch_are_mujocos(model, seed):
    random, bodies = np.random.default_rng(seed), ""

    def geoms(name):
        return "".join(
            f'<geom name="{name}_{number}" size="0.2" pos="{random.uniform(-0.05, 0.05)} {random.choice([0, 0, 1])} 0"'
            f' contype="{random.integers(4)}" conaffinity="{random.integers(4)}"/>'
            for number in range(2)
        )

    for name in "edcba":
        joint = '<joint axis="0 1 0"/>' * (name != "c")
        body = f'<body name="{name}" pos="0 0 0.01">{joint}{geoms(name)}'
        bodies = f"{body}</body>{bodies}" if name == "d" else f"{body}{bodies}</body>"
    more = '<contact><exclude body1="a" body2="e"/><pair geom1="a_0" geom2="b_0"/></contact>'
    path = model(f'<body name="fixed">{geoms("fixed")}</body>{bodies}', more)
    theirs = mujoco.MjModel.from_xml_path(str(path))
    mujoco.mj_forward(theirs, data := mujoco.MjData(theirs))
    pairs = [frozenset(theirs.geom(geom).name.split("_")[0] for geom in pair) for pair in data.contact.geom]
    assert touching(Scene.from_spec(import_model(path)[0], gravity=(0, 0))) == set(pairs)


def test_shapes_that_only_look_as_if_they_overlap_are_not_pushed_apart(model):
    with pytest.warns(UserWarning, match="'a' and 'b' overlap in the plane"):
        scene = load_scene(model(puck("a") + puck("b", 0.15, 0.15)))
    assert not touching(scene)


def test_friction_is_the_pairs_and_a_pair_that_differs_is_noted(model):
    ice = '<geom name="ice" type="box" size="1 1 1" pos="5 0 0" friction="0.1" priority="1"/>'
    path = model(FLOOR + ice + puck("a", z=1, geom='size="0.1" friction="1.5"') + puck("b", z=2))
    with pytest.warns(UserWarning, match=r"friction between 'a' and 'b' is 1, and 1\.5 in the model"):
        spec, text = import_model(path)
    frictions = {name: entity.physics.static_friction for name, entity in spec.entities.items()}
    assert frictions == {"floor": 1.5, "ice": 0.1, "a": 1.5, "b": 1}
    assert "# Note: the friction between" in text


def test_a_height_field_is_a_chain(model):
    more = '<asset><hfield name="h" nrow="2" ncol="3" size="2 1 0.5 0.1" elevation="0 1 0.5 0 1 0.5"/></asset>'
    (shape,) = load_spec(model('<geom name="hill" type="hfield" hfield="h"/>' + arm(), more)).entities["hill"].collision
    assert shape.geometry.chain == ((-2, 0), (0, 0.5), (2, 0.25))


def test_includes_attachments_replicas_meshes_and_colours(model, tmp_path):
    (tmp_path / "parts/meshes").mkdir(parents=True)
    trimesh.creation.box((0.2, 0.1, 0.4)).export(tmp_path / "parts/meshes/block.STL")
    (tmp_path / "parts/arm.xml").write_text(
        """<mujoco><compiler meshdir="meshes"/><asset><mesh file="block.STL"/><texture name="t" file="missing.png"/>
        <material name="red" texture="t" rgba="1 0 0 0.5"/></asset><worldbody><body name="arm"><joint axis="0 1 0"/>
        <geom type="mesh" mesh="block" material="red"/></body></worldbody></mujoco>"""
    )
    (tmp_path / "assets.xml").write_text('<mujocoinclude><model name="arm" file="parts/arm.xml"/></mujocoinclude>')
    bodies = '<replicate count="2" offset="1 0 0"><attach model="arm" body="arm" prefix="my_"/></replicate>'
    entities = load_spec(model(bodies, '<asset><include file="assets.xml"/></asset>')).entities
    assert [entity.pose[0] for entity in entities.values()] == [0, 1]
    assert entities["my_arm1"].collision[0].geometry.rectangle == approx((0.2, 0.4))
    assert entities["my_arm1"].visual[0].texture == (255, 0, 0, 128)


# Refusals

SECOND = '<body name="hand" pos="0.5 0 0"><joint name="wrist" {}/><geom size="0.05"/></body>'
WRAPPED = '<spatial name="cord"><site site="tip"/><geom geom="drum"/><site site="hook"/></spatial>'
REFUSED = {
    "joint 'wrist' turns 1° out of the plane of joint 'hinge'": (arm(inner=SECOND.format('axis="0.01746 1 0"')), ""),
    "joint 'wrist' slides 90° out": (arm(inner=SECOND.format('type="slide" axis="0 1 0"')), ""),
    "joint 'wrist' turns about every axis": (arm(inner=SECOND.format('type="ball"')), ""),
    "joint 'hinge' has a polynomial": (arm('stiffness="1 2"'), ""),
    "model.xml:2: joint 'hinge' sets springyield": (arm('springyield="1"'), ""),
    "geom 'rod' sets fluidshape": (arm(geom='fluidshape="ellipsoid"'), ""),
    "geom 'rod' has rolling friction": (
        FLOOR + arm(geom='condim="6" friction="1 0 0.1"').replace("0 0 1", "0 0 .2"),
        "",
    ),
    "'rod' can press on 'back'": (arm() + '<geom name="back" type="plane" size="1 1 1" zaxis="0 1 0"/>', ""),
    "'rod' can press on 'table'": (arm() + '<geom name="table" type="box" size="2 0.1 2" pos="0 0.125 0"/>', ""),
    "<composite> has no counterpart": ('<composite type="cable" count="900000 1 1"/>', ""),
    "flexcomp 'cloth' has no counterpart": ('<flexcomp name="cloth" count="9000 9000 1"/>', ""),
    "body 'arm' uses the plugin 'any.code'": (arm(inner='<plugin plugin="any.code"/>'), ""),
    "'floor' and 'rod' has anisotropic": (
        FLOOR + arm(),
        '<contact><pair geom1="floor" geom2="rod" friction="1 0.1 0 0 0"/></contact>',
    ),
    "<option> sets a wind": (arm(), '<option wind="1 0 0" density="1"/>'),
    "<flag> sets override": (arm(), '<option><flag override="enable"/></option>'),
    "muscle 'm' has no counterpart": (arm(), '<actuator><muscle name="m" joint="hinge"/></actuator>'),
    "motor 'm' sets delay": (arm(), '<actuator><motor name="m" joint="hinge" delay="0.1" nsample="9"/></actuator>'),
    "actuator 'm' has a site transmission": (arm(), '<actuator><motor name="m" site="tip"/></actuator>'),
    "actuator 'm' has filterexact": (arm(), '<actuator><position name="m" joint="hinge" timeconst="1"/></actuator>'),
    "actuator 'm' is a servo whose": (
        arm(),
        '<actuator><position name="m" joint="hinge" forcerange="0 1"/></actuator>',
    ),
    "tendon 'cord' wraps around geom 'drum'": (
        arm() + '<site name="hook" pos="0 0 3"/><geom name="drum" size="0.1" pos="0 0 2"/>',
        f"<tendon>{WRAPPED}</tendon>",
    ),
    "tendon 'cord' runs out of the plane": (
        arm() + '<site name="hook" pos="0 1 3"/>',
        '<tendon><spatial name="cord"><site site="tip"/><site site="hook"/></spatial></tendon>',
    ),
    "equality 'cam' is a curve": (
        arm(inner=SECOND.format('axis="0 1 0"')),
        '<equality><joint name="cam" joint1="hinge" joint2="wrist" polycoef="0 1 1 0 0"/></equality>',
    ),
    "MuJoCo cannot compile it: .*repeated name 'arm'": (arm() + arm(), ""),
    "names the file 'gone.stl', which is missing": (arm(), '<asset><mesh file="gone.stl"/></asset>'),
    "includes itself": (arm(), '<include file="model.xml"/>'),
    "more than the limit of 2,000 <body> elements": (
        '<replicate count="100">' * 2 + "<body/>" + "</replicate>" * 2,
        "",
    ),
    "limit of 2,000,000 triangles": ("", '<asset><hfield name="h" nrow="90000" ncol="90000" size="1 1 1 1"/></asset>'),
    "above the limit of 100": ("", '<asset><mesh name="m" builtin="supersphere" params="90000 1 1"/></asset>'),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_element(model, message):
    with pytest.raises(SceneError, match=message):
        load_scene(model(*REFUSED[message]))


def test_includes_that_double_at_each_level_are_bounded(model, tmp_path, monkeypatch):
    monkeypatch.setattr(screening, "MAX_BYTES", 2**18)
    for level in range(30):
        (tmp_path / f"{level}.xml").write_text("<mujoco>" + f'<include file="{level + 1}.xml"/>' * 2 + "</mujoco>")
    (tmp_path / "30.xml").write_text("<mujoco/>")
    with pytest.raises(SceneError, match="with the files that it includes"):
        load_scene(model("", '<include file="0.xml"/>'))


def test_what_changes_no_motion_costs_nothing_and_says_nothing(model):
    idle = """<size memory="900G" nkey="90000000"/><custom><numeric name="n" size="900000000"/></custom>
        <asset><texture name="t" builtin="flat" width="900000" height="900000"/></asset>
        <extension><plugin plugin="any.sensor"/></extension><sensor><plugin plugin="any.sensor"/></sensor>"""
    with warnings.catch_warnings(action="error"):
        assert load_spec(model(arm(), idle)) == load_spec(model(arm()))


@pytest.mark.parametrize("links", [30, 100])
def test_a_long_chain_keeps_its_links_inertias(model, links):
    link = '<body pos="0 0 -0.2"><joint axis="0 1 0"/><geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.03"/>'
    path = model(links * link + links * "</body>", '<option><flag contact="disable"/></option>')
    theirs = mujoco.MjModel.from_xml_path(str(path)).body_inertia[1:].max(axis=1)
    assert [each.physics.inertia for each in load_spec(path).entities.values()] == approx(theirs, rel=1e-5)
