"""What other programs add to URDF is carried over, idle, or refused by name."""

import warnings

import numpy as np
import pytest
import trimesh
from pytest import approx
from scipy.spatial.transform import Rotation
from urdf_text import PENDULUM, joint, link, robot, shape

import fx2d_gym
from fx2d_sim import SceneError, load_scene
from fx2d_sim.loading.files import load_spec

BALL = shape('<sphere radius="0.1"/>')


@pytest.fixture
def model(tmp_path):
    def write(*parts, name="robot.urdf"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(robot(*parts))
        return path

    return write


def gazebo(inner, reference="arm"):
    return f'<gazebo reference="{reference}">{inner}</gazebo>'


def pendulum(in_link="", in_joint="", more=""):
    return link("arm", inner=in_link), joint("hinge", "world", "arm", inner='<limit effort="2"/>' + in_joint), more


@pytest.mark.parametrize(
    "inner",
    [
        "<actuator/><mechanicalReduction>40</mechanicalReduction><motorInertia>5e-4</motorInertia>",
        "<actuator><mechanicalReduction>-20</mechanicalReduction><motorInertia> 0.002 </motorInertia></actuator>",
        '<actuator><drake:gear_ratio value="10"/><drake:rotor_inertia value="0.008"/></actuator>',
        "<actuator><motorInertia>0.8</motorInertia></actuator>",
    ],
)
def test_a_rotor_adds_its_inertia_through_the_gears(model, inner):
    transmission = f'<transmission name="t"><joint name="hinge"/>{inner}</transmission>'
    scene = load_scene(model(*pendulum(more=transmission)), gravity=(0, 0))
    scene.get_joint("hinge").set_torque(1)
    scene.step(0.1)
    assert scene.get_joint("hinge").get_theta() == approx(0.005 / (0.8 + 0.01 + 0.09), rel=0.02)


@pytest.mark.parametrize(("ratio", "offset"), [(1, 0), (-2, 0.3)])
@pytest.mark.parametrize(
    "declaration",
    [
        """<ros2_control><joint name="hinge"><command_interface name="effort"/></joint><joint name="twin">
        <command_interface name="effort"><param name="offset">9</param></command_interface>
        <param name="mimic">hinge</param><param name="multiplier">{}</param><param name="offset">{}</param>
        </joint></ros2_control>""",
        """<gazebo><plugin name="m" filename="libmimic_joint_plugin.so"><joint>hinge</joint>
        <mimicJoint>twin</mimicJoint><multiplier>{}</multiplier><offset>{}</offset></plugin></gazebo>""",
    ],
)
def test_a_mimic_that_is_declared_elsewhere_is_the_same_mimic(model, declaration, ratio, offset):
    def twin(inner):
        return *PENDULUM, link("other"), joint("twin", "base", "other", inner=f'<limit effort="2"/>{inner}')

    plain = load_spec(model(*twin(f'<mimic joint="hinge" multiplier="{ratio}" offset="{offset}"/>')))
    assert plain.couplings["twin_mimic"].joints == {"twin": 1, "hinge": -ratio}
    assert load_spec(model(*twin(""), declaration.format(ratio, offset))) == plain


def in_collision(inner):
    return BALL.replace("</collision>", f"{inner}</collision>")


@pytest.mark.parametrize("friction", [0, 0.05, 3])
@pytest.mark.parametrize(
    ("in_link", "more"),
    [
        (BALL, gazebo("<mu1>{0}</mu1><mu2>{0}</mu2>")),
        (BALL, gazebo('<mu1 value="{}"/>')),
        (BALL, gazebo("<mu2>{}</mu2>")),
        (BALL, gazebo("<friction>{}</friction>")),
        (BALL, gazebo("<mu1>9</mu1>") + gazebo("<mu1>{}</mu1>")),
        (BALL, '<gazebo reference="arm" mu1="{}"/>'),
        (BALL, gazebo("<collision><surface><friction><ode><mu>{}</mu></ode></friction></surface></collision>")),
        (BALL + '<contact><lateral_friction value="{}"/></contact>', ""),
        (in_collision('<contact_coefficients mu="{}" kp="1000" kd="1"/>'), ""),
        (in_collision('<drake:proximity_properties><drake:mu_static value="{}"/></drake:proximity_properties>'), ""),
    ],
)
def test_every_spelling_of_friction_counts(model, in_link, more, friction):
    spec = load_spec(model(*pendulum(in_link.format(friction), more=more.format(friction))))
    assert spec.entities["arm"].physics.static_friction == friction


@pytest.mark.parametrize(("floor", "ball", "pair"), [(1, 0.9, 0.9), (0.5, 0.8, 0.4), (None, 0.6, 0.6), (0, 1, 0)])
def test_restitutions_multiply(model, floor, ball, pair):
    def bouncy(value):
        return "" if value is None else f'<contact><restitution value="{value}"/></contact>'

    ground = link("floor", inner=shape('<box size="4 4 1"/>', origin='xyz="0 0 -0.6"') + bouncy(floor))
    rail = joint("rail", "world", "ball", "prismatic", "0 0 1", 'xyz="0 0 0.5"', "")
    scene, speeds = load_scene(model(ground, link("ball", center="0 0 0", inner=BALL + bouncy(ball)), rail)), []
    for _ in range(350):
        scene.step(1e-3)
        speeds.append(scene.get_joint("rail").get_velocity())
    assert max(speeds) == approx(pair * 9.81**0.5, abs=0.05)


@pytest.mark.parametrize("angles", [(0, 0.7, 0), (0, np.pi / 2, 0), (0.4, -1, 2)])
def test_an_origin_may_be_a_quaternion(model, angles):
    def centre(turn):
        parts = (
            link("arm", inner=shape('<box size="1 2 3"/>', origin=turn)),
            joint("hinge", "world", "arm", origin=turn),
        )
        spec = load_spec(model(*parts)).entities["arm"]
        return *spec.part().pose, *np.ravel(spec.collision[0].geometry.outline(spec.collision[0].pose)[0])

    quaternion = " ".join(map(str, 2 * Rotation.from_euler("xyz", angles).as_quat()))
    assert centre(f'quat_xyzw="{quaternion}"') == approx(centre('rpy="{} {} {}"'.format(*angles)), abs=1e-6)


@pytest.mark.parametrize("kind", ["revolute", "prismatic"])
@pytest.mark.parametrize("limit", ["-1", "-1.0", "inf"])
def test_an_effort_of_minus_one_is_no_limit(model, kind, limit):
    inner = f'<limit lower="-1" upper="1" effort="{limit}" velocity="{limit}"/>'
    drive = load_spec(model(link("arm"), joint("j", "world", "arm", kind, inner=inner))).joints["j"]
    assert (drive.driven, drive.max_effort, drive.max_speed) == (True, np.inf, None)


def test_gazebos_spring_gravity_and_damping_carry_over(model):
    spring = gazebo("<springStiffness>2</springStiffness><springReference>-0.5</springReference>", "hinge")
    scene = load_scene(model(*pendulum(more=spring + gazebo("<turnGravityOff>true</turnGravityOff>"))))
    scene.step(0.3)
    assert scene.get_joint("hinge").get_theta() == approx(-0.5 * (1 - np.cos(0.3 * (2 / 0.1) ** 0.5)), abs=2e-3)
    slider = link("arm"), joint("j", "world", "arm", "prismatic", "0 0 1", inner="")
    with pytest.warns(UserWarning, match="default step of 1 ms"):
        scene = load_scene(model(*slider, gazebo("<dampingFactor>0.01</dampingFactor>")))
    scene.step(1)
    assert scene.get_joint("j").get_velocity() == approx(-9.81e-3 / 0.01, rel=0.02)


@pytest.mark.parametrize("mode", ["position", "velocity"])
@pytest.mark.parametrize(("mass", "effort"), [(0.01, 0.2), (1, 20), (80, 1000)])
def test_a_motor_without_gains_follows_its_target_and_says_how(model, mode, mass, effort):
    limit = f'<limit lower="-2" upper="2" effort="{effort}" velocity="1"/>'
    parts = link("arm", mass, 0.01 * mass, "0.2 0 0"), joint("j", "world", "arm", "revolute", inner=limit)
    with pytest.warns(UserWarning, match=r"no `pid`, so it has \["):
        envs = fx2d_gym.make_vec(fx2d_gym.scene_task(model(*parts), lambda world: 0.0), 2, control_mode=mode)
    envs.reset(seed=0)
    for _ in range(50):
        seen = envs.step(np.full((2, 1), -0.25, np.float32))[0]
    assert seen[0, int(mode == "velocity")] == approx(-0.5 if mode == "position" else -0.25, abs=0.03)


def test_the_gains_of_ros2_control_carry_over(model):
    gains = '<command_interface name="position"/><param name="p">100</param><param name="d">25</param>'
    path = model(*pendulum(more=f'<ros2_control><joint name="hinge">{gains}</joint></ros2_control>'))
    assert load_spec(path).joints["hinge"].pid == (100, 0, 25)


IDLE = [
    {"in_link": '<sensor type="imu"><rate>9</rate></sensor><self_collision_checking a="b"/><new>0</new><flag/>'},
    {"in_link": '<contact><stiffness value="3e4"/><rolling_friction value="0"/></contact>'},
    {"in_joint": '<calibration rising="x"/><safety_controller k_velocity="fast"/><new value="false"/>'},
    {"more": gazebo('<material>Gazebo/Red</material><kp>1e6</kp><sensor name="${x}"><gravity>0</gravity></sensor>')},
    {"more": '<gazebo><plugin filename="libgazebo_ros_control.so"><joint>hinge</joint></plugin></gazebo>'},
    {"more": '<material name="m"><color rgba="red"/></material><mujoco><compiler meshdir="a"/></mujoco><notes/>'},
]


@pytest.mark.parametrize("parts", IDLE)
def test_text_that_changes_no_motion_changes_nothing(model, parts):
    with warnings.catch_warnings(action="error"):
        assert load_spec(model(*pendulum(**parts))) == load_spec(model(*pendulum()))


@pytest.mark.parametrize(
    ("rgba", "colour"), [("1, 0, 0, 1", (255, 0, 0, 255)), ("0 1 0", (0, 255, 0, 255)), ("red", None), ("", None)]
)
def test_a_colour_is_read_if_it_can_be(model, rgba, colour):
    look = BALL.replace("</collision>", f'<material><color rgba="{rgba}"/></material></collision>')
    assert load_spec(model(*pendulum(look.replace("collision", "visual")))).entities["arm"].visual[0].texture == colour


@pytest.mark.parametrize("geometry", ["", '<cone radius="1"/>', '<box size="1 1"/>', '<mesh filename="robot.urdf"/>'])
def test_a_visual_that_cannot_be_read_is_left_out(model, geometry):
    with pytest.warns(UserWarning, match="a visual of link 'arm' is not drawn"):
        assert load_spec(model(*pendulum(shape(geometry, "visual")))).entities["arm"].physics.mass == 1


UNKNOWN = {
    "<magnet> in link 'arm'": {"in_link": '<magnet strength="2"/>'},
    "<adhesion> in <collision>": {"in_link": in_collision("<adhesion>4</adhesion>")},
    "<stiffness> in joint 'hinge'": {"in_joint": '<stiffness value="3"/>'},
    "<backlash> in transmission 't'": {"more": '<transmission name="t"><backlash>0.1</backlash></transmission>'},
    "<kinematic> in <gazebo>": {"more": gazebo("<kinematic>true</kinematic>")},
    "plugin 'sea' applies forces": {"more": '<gazebo><plugin name="sea" filename="libBuoyancyPlugin.so"/></gazebo>'},
    'for its mu1, not "0,5"': {"in_link": BALL, "more": gazebo("<mu1>0,5</mu1>")},
    "has a rolling_friction": {"in_link": BALL + '<contact><rolling_friction value="0.1"/></contact>'},
}


@pytest.mark.parametrize("message", UNKNOWN)
def test_an_unknown_element_is_refused_by_name(model, message):
    with pytest.raises(SceneError, match=message):
        load_scene(model(*pendulum(**UNKNOWN[message])))


@pytest.mark.parametrize("folder", ["gripper", "gripper-main", None])
def test_a_package_path_finds_the_package_that_it_names(model, tmp_path, folder):
    for name, place, side in [("arm", "arm", 1.0), ("gripper", folder, 0.1)][: 2 if folder else 1]:
        (tmp_path / place / "meshes").mkdir(parents=True)
        (tmp_path / place / "package.xml").write_text(f"<package><name>{name}</name></package>")
        trimesh.creation.box([side] * 3).export(tmp_path / place / "meshes/base.stl")
    path = model(*pendulum(shape('<mesh filename="package://gripper/meshes/base.stl"/>')), name="arm/urdf/arm.urdf")
    if folder:
        assert load_spec(path).entities["arm"].collision[0].geometry.rectangle == approx((0.1, 0.1))
    else:
        with pytest.warns(UserWarning, match="collision meshes are missing"):
            assert not load_spec(path).entities["arm"].collision
