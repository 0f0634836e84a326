from math import inf

import pytest

from fx2d_sim.spec.document import MAX_BYTES
from fx2d_sim.spec.files import parse_spec, read_spec, write_spec
from fx2d_sim.spec.parts import ControlMode
from fx2d_sim.spec.values import SceneError

SCENE = """\
scene:
  gravity: [0, -10]
entities:
  base:
    physics: {mass: 0}
  arm:
    pose: [1, 0, 0]
    physics:
      mass: 2
    collision:
      geometry:
        circle: 0.5
joints:
  hinge:
    type: revolute
    parent: base
    child: arm
    angle_min: -1
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("mass: 2", "mas: 2", 9, ["entities.arm.physics.mas", "did you mean 'mass'"]),
        ("mass: 2", "mass: -2", 9, ["entities.arm.physics.mass", "greater than or equal to 0"]),
        ("mass: 2", "mass: .nan", 9, ["mass", "finite"]),
        ("mass: 2", "mass: 2,5", 9, ["mass", "such as 1.5", "'2,5'"]),
        ("mass: 2", "mass: 2\n      mass: 3", 10, ["entities.arm.physics.mass", "duplicate", "line 9"]),
        ("mass: 2", "vel_damping: 2\n      velocity_damping: 3", 10, ["given twice"]),
        ("  arm:", "  base:", 6, ["entities.base", "duplicate"]),
        ("  base:", "  world:", 4, ["entities.world", "choose another"]),
        ("[1, 0, 0]", "[1, 0]", 7, ["entities.arm.pose", "too few"]),
        ("[1, 0, 0]", "[1, 0, 0, 0]", 7, ["entities.arm.pose", "at most 3"]),
        ("[1, 0, 0]", "[1, 0, 0", 8, ["not valid YAML"]),
        ("circle: 0.5", "cirlce: 0.5", 12, ["collision.geometry.cirlce", "did you mean 'circle'"]),
        ("circle: 0.5", "circle: 0", 12, ["circle", "greater than 0"]),
        ("circle: 0.5", "circle: 0.5\n        rectangle: [1, 1]", 13, ["second shape"]),
        ("circle: 0.5", "polygon: [[0, 0], [4, 0], [4, 2], [2, 0], [0, 2]]", 12, ["polygon", "touches itself"]),
        ("circle: 0.5", "polygon: [[0, 0], [1, 1], [1, 0], [0, 1]]", 12, ["crosses itself"]),
        ("circle: 0.5", "polygon: [[0, 0], [1, 0], [2, 0]]", 12, ["no area"]),
        ("circle: 0.5", "chain: [[0, 0], [1, 0], [1, 0]]", 12, ["repeats"]),
        ("circle: 0.5", "plane: true", 9, ["set mass to 0"]),
        ("type: revolute", "type: revolve", 15, ["joints.hinge.type", "did you mean 'revolute'"]),
        ("child: arm", "child: amr", 17, ["joints.hinge.child", "did you mean 'arm'"]),
        ("child: arm", "child: base", 17, ["same as the parent"]),
        ("    child: arm\n", "", 14, ["joints.hinge.child", "missing"]),
        ("angle_min: -1", "angle_min: 1\n    angle_max: -1", 18, ["angle_min", "reversed"]),
        ("angle_min: -1", "control_mode: speed", 18, ["control_mode", "velocity"]),
        ("angle_min: -1", "axis: [1, 0]", 18, ["joints.hinge.axis", "unknown key"]),
        (
            "angle_min: -1",
            "angle_min: -1\n  s: {type: prismatic, parent: base, child: arm, axis: [0, 0]}",
            19,
            ["zero"],
        ),
        ("angle_min: -1", "pid: *gains", 18, ["&gains"]),
        ("angle_min: -1", "pid: !!python/object/apply:builtins.list []", 18, ["tag"]),
        ("scene:", "version: 3\nnovelty: 1\nscene:", 1, ["version", "upgrade"]),
        ("scene:", "version: 1_0\nscene:", 1, ["version", "upgrade"]),
        ("mass: 2", "mask: 0xZZ", 9, ["mask", "valid integer"]),
        ("joints:", "no_collision: [[arm, arm]]\njoints:", 13, ["no_collision", "twice"]),
        ("joints:", "---\njoints:", 14, ["2 YAML documents"]),
    ],
)
def test_errors_give_file_line_key_and_a_way_out(old, new, line, words):
    with pytest.raises(SceneError) as caught:
        parse_spec(SCENE.replace(old, new), "arm.yml")
    message = str(caught.value)
    assert message.startswith(f"arm.yml:{line}: ")
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    "data",
    [
        SCENE.encode("utf-8-sig"),
        SCENE.encode("utf-16"),
        SCENE.replace("\n", "\r\n").encode(),
        SCENE.replace("mass: 2", "mass: 2e0  # kg").encode(),
        SCENE.replace("mass: 2", "mass: '2'").encode(),
        SCENE.replace("revolute", "ReVolute").encode(),
        f"---\nversion: 2\n{SCENE}constraints:\n...\n".encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, data):
    (tmp_path / "scene.yml").write_bytes(data)
    assert read_spec(tmp_path / "scene.yml") == parse_spec(SCENE)


def test_names_and_numbers_read_as_meant():
    spec = parse_spec("""
        entities: {on: , 1: , 1.10: , 007: {physics: {mask: 0xff, sensor: yes}}}
        joints:
          no: {type: REVOLUTE, parent: on, child: 1.10, control_mode: Velocity, compliance: 1e-6, max_torque: .inf}
    """)
    joint = spec.joints["no"]
    assert list(spec.entities) == ["on", "1", "1.10", "007"]
    assert (spec.entities["007"].physics.mask, spec.entities["007"].physics.sensor) == (255, True)
    assert (joint.parent, joint.child, joint.compliance, joint.max_effort) == ("on", "1.10", 1e-6, inf)
    assert joint.control_mode is ControlMode.VELOCITY


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later():
    spec = parse_spec("""
        entities:
          a: {physics: &heavy {mass: 9, elasticity: 0.5}}
          b: {physics: &rough {mass: 3, static_friction: 1}}
          c: {physics: {elasticity: 0.2, <<: [*heavy, *rough]}}
    """)
    physics = spec.entities["c"].physics
    assert (physics.mass, physics.elasticity, physics.static_friction) == (9, 0.2, 1)


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "[" * 500,
        "#" * (MAX_BYTES + 1),
    ],
    ids=["aliases", "depth", "size"],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(SceneError, match="the limit of"):
        parse_spec(text)


@pytest.mark.parametrize("text", ["", "# nothing", "just words", "[1, 2]", "a: &a [*a]", b"scene: \xff", "? [1]\n: 2"])
def test_what_is_not_a_scene_is_a_scene_error(text):
    with pytest.raises(SceneError, match=r"^<text>:\d"):
        parse_spec(text)


def test_images_stay_relative_to_the_file(tmp_path):
    (tmp_path / "saved").mkdir()
    (tmp_path / "a.yml").write_text("entities: {box: {visual: {texture: art/wood.png}}}")
    spec = read_spec(tmp_path / "a.yml")
    write_spec(spec, tmp_path / "saved/b.yml")
    assert spec.entities["box"].visual[0].texture == tmp_path / "art/wood.png"
    assert "../art/wood.png" in (tmp_path / "saved/b.yml").read_text()
    assert read_spec(tmp_path / "saved/b.yml") == spec
