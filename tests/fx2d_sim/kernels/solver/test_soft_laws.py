"""Soft contacts and limits with any damping ratio and impedance, against closed forms and MuJoCo."""

import math

import mujoco
import numpy as np
import pytest

from fx2d_sim import load_scene, parse_scene

BALL = """
scene: {{gravity: [0, {gravity}], sleeping: false, substeps: 1}}
entities:
  floor: {{physics: {{mass: 0{floor}}}, collision: {{geometry: plane}}}}
  ball: {{pose: [0, {height}, 0], init_velocity: [0, {speed}, 0], physics: {{{ball}}},
         collision: {{geometry: {{circle: 0.5}}}}}}
"""


def heights(substep, seconds, gravity=0, height=0.5, speed=0, floor="", ball=""):
    scene = parse_scene(BALL.format(gravity=gravity, height=height, speed=speed, floor=floor, ball=ball))
    return np.array([scene.step(substep) or scene.get_entity("ball").pose[1] for _ in range(round(seconds / substep))])


@pytest.mark.parametrize("substep", [0.001, 0.004])
@pytest.mark.parametrize("ratio", [0.1, 0.5, 1, 3])
def test_a_load_settles_as_a_damped_spring_does(ratio, substep):
    """With a soft mass that is far above the ball's, the contact follows its own law exactly."""
    tau, omega = 0.02 / ratio, 1 / 0.02
    keys = f"softness: {tau}, softness_damping: {ratio}, soft_mass: 1e6"
    got = heights(substep, 0.06, gravity=-1e3, height=0.49, ball=keys) - 0.5
    first, second = omega * (-ratio + np.emath.sqrt(ratio**2 - 1 + 1e-9) * np.array([1, -1]))
    time = substep * np.arange(1, len(got) + 1)
    wanted = -0.01 * np.real((second * np.exp(first * time) - first * np.exp(second * time)) / (second - first))
    inside = np.cumprod(wanted < 0) > 0
    np.testing.assert_allclose(got[inside], wanted[inside], atol=0.01 * 0.03)


def mujoco_heights(solref, solimp, seconds, height):
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><option timestep="2e-5"/>
      <default><geom condim="1" solref="{solref}" solimp="{solimp}"/></default>
      <worldbody><geom type="plane" size="1 1 1"/>
      <body pos="0 0 {height}"><joint type="slide" axis="0 0 1"/><geom size="0.5" mass="1"/></body>
      </worldbody></mujoco>""")
    model.body_invweight0[1, 0] = 1
    data, found = mujoco.MjData(model), []
    for _ in range(round(seconds / 1e-3)):
        mujoco.mj_step(model, data, 50)
        found.append(height + data.qpos[0])
    return np.array(found)


@pytest.mark.parametrize("on_floor", [False, True])
@pytest.mark.parametrize(
    ("tau", "ratio", "curve"),
    [
        (0.02, 1, (0.9, 0.95, 0.001)),
        (0.05, 0.2, (0.9, 0.95, 0.001)),
        (0.02, 1, (0.01, 0.8, 0.05)),
        (0.1, 0.3, (0.2, 0.9, 0.03, 0.3, 3)),
    ],
)
def test_a_dropped_ball_moves_as_in_mujoco(tau, ratio, curve, on_floor):
    most = curve[1]
    keys = f"softness: {tau * most}, softness_damping: {ratio / math.sqrt(most)}, soft_mass: {most / (1 - most)}"
    keys += f", softness_impedance: {list(curve)}"
    got = heights(1e-3, 0.8, gravity=-9.81, height=0.7, **{"floor": f", {keys}"} if on_floor else {"ball": keys})
    wanted = mujoco_heights(f"{tau} {ratio}", " ".join(map(str, curve)), 0.8, 0.7)
    np.testing.assert_allclose(got, wanted, atol=0.02 * 0.2)  # of the drop


@pytest.mark.parametrize("ratio", [0.05, 0.3])
def test_a_soft_limit_rebounds_by_its_damping_ratio(ratio):
    """It lets go when its force would start to pull, which leaves e = exp(-2 ζ acos(ζ) / √(1 - ζ²))."""
    scene = parse_scene(f"""
    scene: {{gravity: [0, 0], substeps: 1000}}
    entities: {{cart: {{init_velocity: [1, 0, 0]}}}}
    joints: {{rail: {{type: prismatic, parent: world, child: cart, position_max: 0.1,
             limit_softness: {0.02 / ratio}, limit_softness_damping: {ratio}, limit_soft_mass: 1e6}}}}""")
    scene.step(0.25)
    wanted = math.exp(-2 * ratio * math.acos(ratio) / math.sqrt(1 - ratio**2))
    assert scene.get_entity("cart").velocity[0] == pytest.approx(-wanted, rel=0.01)


@pytest.mark.parametrize(
    ("floor", "ball", "wanted"), [(None, 0, 0), (0, None, 0), (None, None, 0.1), (0.05, None, 0.05), (0.5, 0, 0.5)]
)
def test_a_stated_elasticity_goes_before_the_default(floor, ball, wanted):
    keys = {
        "floor": "" if floor is None else f", elasticity: {floor}",
        "ball": "" if ball is None else f"elasticity: {ball}",
    }
    got = heights(0.001, 0.2, height=0.6, speed=-2, **keys)
    assert (got[-1] - got[-51]) / 0.05 == pytest.approx(2 * wanted, abs=1e-3)


@pytest.mark.parametrize("speed", [0.5, 0.8, 1.0, 2.0])
def test_soft_balls_that_meet_obliquely_part_as_in_mujoco(speed, tmp_path):
    slides = '<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/><joint axis="0 -1 0"/>'
    balls = "".join(
        f'<body name="{n}" pos="{x} 0 0">{slides}<geom size="0.1"/></body>' for n, x in (("a", 0), ("b", 0.201))
    )
    path = tmp_path / "balls.xml"
    path.write_text(f'<mujoco><option timestep="2e-5" gravity="0 0 0"/><worldbody>{balls}</worldbody></mujoco>')
    model, scene = mujoco.MjModel.from_xml_path(str(path)), load_scene(path)
    data = mujoco.MjData(model)
    data.qvel[:2] = speed
    mujoco.mj_step(model, data, 10_000)
    scene.get_entity("a").velocity = speed, speed, 0
    scene.step(0.2)
    assert scene.get_entity("b").velocity == pytest.approx(data.qvel[3:], rel=0.05)
