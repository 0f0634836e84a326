"""What a URDF model becomes, tidy or not, and what is refused."""

import numpy as np
import pytest
import shapely
import trimesh
from beside_mujoco import errors, with_motors
from pytest import approx
from typer.testing import CliRunner
from urdf_text import PENDULUM, joint, link, robot, shape

from fx2d_gym.cli import app
from fx2d_sim import SceneError, load_scene
from fx2d_sim.loading.files import load_spec
from fx2d_sim.spec.importing import models
from fx2d_sim.spec.importing.urdf import meshes


@pytest.fixture
def model(tmp_path):
    def write(*parts):
        (path := tmp_path / "robot.urdf").write_text(robot(*parts))
        return path

    return write


def test_an_untidy_file_follows_mujoco(model):
    """It turns about x, flips a frame by 3.1416, and has a massless link, missing meshes and no `world` link."""
    limits = '<limit lower="-3.1415926" upper="3.1415926" effort="4" velocity="20"/><dynamics damping="0.08"/>'
    mesh = shape('<mesh filename="./meshes/gone.obj"/>', "visual")
    parts = [
        joint("mount", "world", "base", "fixed", "0 0 0"),
        link("base"),
        link("upper", inner=mesh),
        joint("shoulder", "base", "upper", "revolute", "1 0 0", inner=limits),
        link("lower", center="0 0 0.2"),
        joint("elbow", "upper", "lower", "revolute", "1 0 0", 'xyz="0.05 0 -0.3" rpy="-3.1416 0 0"', limits),
        link("tip", 0, 0),
        joint("tip", "lower", "tip", "fixed", "0 0 0", inner=""),
    ]
    theirs = with_motors(robot('<link name="world"/>', *parts).replace(mesh, ""))
    with pytest.warns(UserWarning, match="visual meshes are missing.*gone.obj"):
        assert errors(model(*parts), theirs)[0].max() < 1e-3
        scene = load_scene(model(*parts))
    assert scene.get_entity("lower").sites["tip"] == approx((0, -0.5))
    elbow = scene.get_joint("elbow")
    elbow.set_torque(4)
    scene.step(3)
    assert elbow.get_theta() == approx(np.pi, abs=1e-3)


def test_empty_links_and_point_masses_follow_mujoco(model):
    def walker(nothing):
        slide = '<limit effort="5" lower="-9" upper="9"/>'
        return (
            *(link(name, nothing, nothing, "0 0 0") for name in ("base", "x", "z")),
            joint("x", "base", "x", "prismatic", "1 0 0", inner=slide),
            joint("z", "x", "z", "prismatic", "0 0 1", inner=slide),
            joint("pitch", "z", "hip"),
            *(link(name, 2, nothing) for name in ("hip", "leg", "load")),
            joint("weld", "hip", "load", "fixed", origin='xyz="0.3 0 0"', inner=""),
            joint("knee", "hip", "leg", axis="0 -1 0"),
        )

    path = model(*walker(0))
    assert errors(path, with_motors(robot(*walker(1e-9))))[0].max() < 2e-3
    assert list(load_spec(path).entities) == ["base", "hip", "load", "leg"]


def test_a_planar_joint_has_three_axes(model):
    scene = load_scene(model(link("box"), joint("float", "world", "box", "planar", inner="")))
    scene.step(0.1)
    assert scene.get_joint("float_y").get_position() == approx(9.81 / 200, abs=1e-3)
    assert scene.get_joint("float_x").get_position() == scene.get_joint("float_angle").get_theta() == 0


def test_a_mimic_joint_follows_its_leader_and_friction_holds_a_joint(model):
    mimic, friction = (
        '<limit effort="2"/><mimic joint="hinge" multiplier="-2" offset="0.1"/>',
        '<dynamics friction="3"/>',
    )
    parts = link("hand"), joint("wrist", "arm", "hand", inner=mimic), link("lever", center="0.3 0 0")
    scene = load_scene(model(*PENDULUM, *parts, joint("pivot", "base", "lever", inner=friction)))
    assert (scene.get_joint("wrist").get_theta(), scene.get_entity("hand").pose[2]) == approx((0.1, -0.1))
    scene.get_joint("hinge").set_torque(1)
    scene.step(0.3)
    leader, follower, held = (scene.get_joint(name).get_theta() for name in ("hinge", "wrist", "pivot"))
    assert leader > 0.1
    assert (follower, held) == approx((0.1 - 2 * leader, 0), abs=1e-4)
    assert scene.get_joint("wrist").get_target() is None


def test_transmissions_choose_the_motors(model):
    parts = *PENDULUM, link("hand"), joint("wrist", "arm", "hand")
    driven = '<transmission name="t"><joint name="wrist"/><actuator name="a"/></transmission>'
    assert [each.driven for each in load_spec(model(*parts)).joints.values()] == [True, True]
    assert [each.driven for each in load_spec(model(*parts, driven)).joints.values()] == [False, True]


def test_a_point_foot_stands_on_the_ground_with_its_friction(model):
    foot = shape('<sphere radius="0"/>', origin='xyz="0 0 -0.3"') + '<contact><lateral_friction value="0.4"/></contact>'
    parts = [
        link("ground", inner=shape('<box size="4 4 1"/>', origin='xyz="0 0 -1.5"')),
        link("base"),
        link("foot", inner=foot),
    ]
    scene = load_scene(model(*parts, joint("slide", "base", "foot", "prismatic", "0 0 1", inner="")))
    scene.step(1)
    assert scene.get_joint("slide").get_position() == approx(-0.2, abs=2e-3)
    assert scene.get_entity("foot").static_friction == 0.4


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae", "ply", "glb"])
def test_a_mesh_is_its_outline(tmp_path, suffix):
    corners = [(0, 0), (300, 0), (300, 50), (50, 50), (50, 200), (0, 200)]
    mesh = trimesh.creation.extrude_polygon(shapely.Polygon(corners), 40).subdivide().subdivide()
    (tmp_path / "my_robot/meshes").mkdir(parents=True)
    (tmp_path / "my_robot/urdf").mkdir()
    mesh.export(tmp_path / f"my_robot/meshes/angle.{suffix}")
    geometry = f'<mesh filename="package://my_robot/meshes/angle.{suffix}" scale="0.001 0.001 0.001"/>'
    colour = '<material name="blue"/></visual>'
    shapes = shape(geometry) + shape(geometry, "visual").replace("</visual>", colour)
    parts = link("arm", inner=shapes), joint("hinge", "world", "arm", axis="0 0 1")
    (path := tmp_path / "my_robot/urdf/robot.urdf").write_text(
        robot(*parts, '<material name="blue"><color rgba="0 0 1 1"/></material>')
    )
    entity = load_spec(path).entities["arm"]
    points, _ = entity.collision[0].geometry.outline(entity.collision[0].pose)
    assert sorted(np.round(1000 * np.array(points), 2).tolist()) == sorted(map(list, corners))
    assert (entity.visual[0].geometry, entity.visual[0].texture) == (None, (0, 0, 255, 255))


def test_meshes_are_bounded_and_a_damaged_one_is_named(model, tmp_path, monkeypatch):
    path = model(link("arm", inner=shape('<mesh filename="ball.stl"/>') * 2))
    (tmp_path / "ball.stl").write_text("solid nothing")
    with pytest.raises(SceneError, match=r"ball\.stl"):
        load_scene(path)
    trimesh.creation.icosphere(1).export(tmp_path / "ball.stl")
    for limit, message in ("MAX_TRIANGLES", "100 triangles"), ("MAX_MESH_BYTES", "100 bytes of meshes"):
        monkeypatch.setattr(meshes, limit, 100)
        with pytest.raises(SceneError, match=message):
            load_scene(path)


FORMS = {
    "a BOM and CRLF": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Latin-1": lambda text: f'<?xml version="1.0" encoding="ISO-8859-1"?>{text}'.encode("latin-1"),
    "a late declaration": lambda text: f'\n<!-- a -- b --->\n<?xml version="1.0"?>{text}'.encode(),
    "a typo in the declaration": lambda text: f'<?xml vertsion="1.0"?>{text}'.encode(),
    "namespaces": lambda text: text.replace('name="robot">', 'xmlns="urn:x"><other:tag a:b="1"/>').encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_saved_another_way_gives_the_same_scene(tmp_path, form):
    text = robot(*PENDULUM).replace("arm", "bras: é #1")
    (tmp_path / "plain.urdf").write_text(text, "utf-8")
    (tmp_path / "other.URDF").write_bytes(FORMS[form](text))
    (tmp_path / "scene.yaml").write_text(models.import_model(tmp_path / "other.URDF")[1], "utf-8")
    assert load_spec(tmp_path / "scene.yaml") == load_spec(tmp_path / "plain.urdf")
    assert "bras: é #1" in load_spec(tmp_path / "scene.yaml").entities


REFUSED = {
    "joint 'roll' turns 90° out of the plane": (link("hand"), joint("roll", "arm", "hand", axis="1 0 0")),
    "joint 'free' turns about every axis": (link("hand"), joint("free", "arm", "hand", "floating")),
    "joint 'wrist' names the link 'hand', which is not declared": (joint("wrist", "arm", "hand"),),
    "joint 'again' gives 'arm' a second parent": (joint("again", "world", "arm"),),
    "is part of a loop": (link("a"), link("b"), joint("ab", "a", "b"), joint("ba", "b", "a")),
    "link 'arm' is declared twice": (link("arm"),),
    "joint 'wrist' has an axis of zero length": (link("hand"), joint("wrist", "arm", "hand", axis="0 0 0")),
    "joint 'wrist' needs 3 finite numbers": (link("hand"), joint("wrist", "arm", "hand", origin='xyz="0,5 0 0"')),
    "joint 'wrist' lacks an element": (link("hand"), '<joint name="wrist" type="fixed"/>'),
    "joint 'w' needs a finite number for its lower": (
        link("hand"),
        joint("w", "arm", "hand", "revolute", inner='<limit lower="nan" upper="1"/>'),
    ),
    "body 'hand' moves, but has no mass": ('<link name="hand"/>', joint("wrist", "arm", "hand")),
    "link 'hand' has a negative mass": (link("hand", -1),),
    "joint 'w' mimics 'none'": (link("hand"), joint("w", "arm", "hand", inner='<mimic joint="none"/>')),
    "joint 'w' mimics itself": (link("hand"), joint("w", "arm", "hand", inner='<mimic joint="w"/>')),
    "<xacro:property> is xacro": ('<xacro:property value="1"/>',),
    "<mass> is xacro": (link("hand", "${2 * 3}"),),
    "loop_joint 'bar' in robot 'robot' changes the motion": ('<loop_joint name="bar"/>',),
    "robot.urdf:6: not valid XML: mismatched tag": ("<link>",),
    "nested deeper than the limit": ("<a>" * 300 + "</a>" * 300,),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_element(model, message):
    with pytest.raises(SceneError, match=message):
        load_scene(model(*PENDULUM, *REFUSED[message]))


@pytest.mark.parametrize("entity", ['"ha"', 'SYSTEM "other.txt"'])
def test_entities_are_never_expanded(tmp_path, entity):
    (path := tmp_path / "robot.urdf").write_text(f"<!DOCTYPE robot [<!ENTITY a {entity}>]><robot>&a;</robot>")
    with pytest.raises(SceneError, match="declares an entity"):
        load_scene(path)


def test_the_command_writes_a_scene_that_needs_no_extra_and_keeps_edits(model, tmp_path, monkeypatch):
    path, out = model(*PENDULUM), tmp_path / "new/scene.yaml"
    expected = load_spec(path)

    def run(*more):
        return CliRunner().invoke(app, ["import", str(path), *more])

    assert run("--out", str(out)).exit_code == 0
    assert run().stdout == out.read_text()
    out.write_text(edited := out.read_text() + "# mine\n")
    assert "may hold your edits" in run("--out", str(out)).stderr
    assert out.read_text() == edited
    monkeypatch.setattr(models, "find_spec", lambda name: None)
    assert 'pip install "fx2d-gym[models]"' in run().stderr
    assert load_spec(out) == expected
