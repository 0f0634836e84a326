"""Imported contacts and limits rebound and sink as MuJoCo's do at a converged time step."""

import mujoco
import numpy as np
import pytest
from pytest import approx

from fx2d_sim import load_scene

AXES = '<joint type="slide" axis="1 0 0"/><joint name="q" type="slide" axis="0 0 1"/><joint axis="0 1 0"/>'
LAWS = [
    ("0.02 1", "0.9 0.95 0.001"),
    ("0.02 0.2", "0.9 0.95 0.001"),
    ("0.04 0.5", "0.2 0.99 0.02 0.3 3"),
    ("0.02 2", "0 0.8 0.01"),
    ("0.03 0.3", "0.5 0.9 0"),
    ("-10000 -10", "0.9 0.95 0.001"),
    ("-3000 -40", "0.95 0.6 0.01 0.5 1"),
    ("-1000 0", "0.9 0.95 0.001"),
]


def ball(floor, own, height):
    return f"""<geom type="plane" size="1 1 1" {floor}/>
        <body pos="0 0 {0.1 + height}">{AXES}<geom size="0.1" mass="2" {own}/></body>"""


def motions(folder, bodies, seconds, option=""):
    """Of the joint q, every 2 ms, here and in MuJoCo."""
    path = folder / "model.xml"
    path.write_text(f'<mujoco><option timestep="5e-5" {option}/><worldbody>{bodies}</worldbody></mujoco>')
    # This bounce lasts 12 default substeps, and its height varies by 7% with where in the first one it begins.
    substeps = 8 if "0.02 0.2" in bodies else None
    scene, model, rows = load_scene(path, substeps=substeps), mujoco.MjModel.from_xml_path(str(path)), []
    data, joint = mujoco.MjData(model), scene.get_joint("q")
    read = getattr(joint, "get_theta", None) or joint.get_position
    for _ in range(round(seconds / 0.002)):
        scene.step(0.002)
        mujoco.mj_step(model, data, 40)
        rows.append((read(), data.joint("q").qpos[0]))
    return np.transpose(rows)


def depth_and_rebound(fall, stop):
    lowest = np.argmax(np.diff(fall, append=np.inf) > 0)
    return stop - fall[lowest], fall[lowest:].max() - fall[lowest]


def assert_same_bounce(ours, theirs, stop):
    """To 5%, or to the 2 mm that the fall covers in a substep."""
    assert depth_and_rebound(ours, stop) == approx(depth_and_rebound(theirs, stop), rel=0.05, abs=2e-3)


@pytest.mark.parametrize(("solref", "solimp"), LAWS)
@pytest.mark.parametrize("condim", [1, 3])
def test_a_ball_rebounds(tmp_path, solref, solimp, condim):
    keys = f'solref="{solref}" solimp="{solimp}" condim="{condim}"'
    assert_same_bounce(*motions(tmp_path, ball(keys, keys, 0.3), 0.7), -0.3)


@pytest.mark.parametrize(
    ("floor", "own"),
    [
        ("", 'solref="-10000 -10"'),
        ('solref="-2000 -30"', 'solref="-10000 -10"'),
        ('solref="0.05 0.1"', 'solimp="0.5 0.7 0.01"'),
        ('solref="0.03 0.2" priority="1"', 'solref="-10000 -10"'),
    ],
)
def test_two_surfaces_mix(tmp_path, floor, own):
    assert_same_bounce(*motions(tmp_path, ball(floor, own, 0.3), 0.7), -0.3)


@pytest.mark.parametrize(("solref", "solimp"), LAWS[:-1])
@pytest.mark.parametrize("option", ['cone="pyramidal"', 'cone="elliptic" impratio="3"'])
def test_a_ball_rests_at_the_same_depth(tmp_path, solref, solimp, option):
    keys = f'solref="{solref}" solimp="{solimp}" friction="0.7"'
    ours, theirs = motions(tmp_path, ball(keys, keys, 0), 1.2, option)
    assert ours[-1] == approx(theirs[-1], rel=0.02)


@pytest.mark.parametrize("floor", ['type="plane" size="1 1 1"', 'type="box" size="1 1 1" pos="0 0 -1"'])
@pytest.mark.parametrize(
    "geom",
    [
        'type="box" size="0.2 0.1 0.1"',
        'type="cylinder" size="0.1 0.05" euler="90 0 0"',
        'type="capsule" size="0.1 0.2" euler="90 0 0"',
        'type="capsule" size="0.1 0.2" euler="0 90 0"',
    ],
)
def test_a_shape_that_touches_along_an_edge_rests_at_the_same_depth(tmp_path, floor, geom):
    ours, theirs = motions(tmp_path, f'<geom {floor}/><body pos="0 0 0.1">{AXES}<geom {geom}/></body>', 0.4)
    assert ours[-1] == approx(theirs[-1], rel=0.02)


@pytest.mark.parametrize(("solref", "solimp"), LAWS)
def test_a_limit_rebounds_and_gives(tmp_path, solref, solimp):
    arm = f"""<body><joint name="q" axis="0 -1 0" range="-10 10" solreflimit="{solref}" solimplimit="{solimp}"/>
        <geom type="capsule" fromto="0 0 0 1 0 0" size="0.03"/></body>"""
    ours, theirs = motions(tmp_path, arm, 2.5)
    stop = -np.radians(10)
    assert_same_bounce(ours, theirs, stop)
    if np.ptp(theirs[-100:]) < 1e-6:
        assert ours[-1] - stop == approx(theirs[-1] - stop, rel=0.02)
