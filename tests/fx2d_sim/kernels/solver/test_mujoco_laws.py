"""MuJoCo's approximations, against MuJoCo."""

import mujoco
import numpy as np
import pytest

from fx2d_sim import load_scene

FLOOR = '<geom type="plane" size="9 9 1"/>'
FREE = '<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/><joint axis="0 -1 0"/>'
LEG = """<body name="hip" pos="0 0 0.845"><joint name="hip" axis="0 -1 0"/>
    <geom type="capsule" fromto="0 0 0 0 0 -0.4" size="0.04" contype="0" conaffinity="0"/>
    <body name="shin" pos="0 0 -0.4"><joint name="shin" {}/><geom pos="0 0 -0.4" size="0.05" mass="2"/></body></body>"""


def both(folder, bodies, option, law):
    text = f"<mujoco><option {option}/><worldbody>{FLOOR}{bodies}</worldbody></mujoco>"
    (path := folder / "model.xml").write_text(text)
    scene, model = load_scene(path, accept_difference=True), mujoco.MjModel.from_xml_string(text)
    scene.soft_law = law
    return scene, model, mujoco.MjData(model)


@pytest.mark.parametrize("knee", ['type="slide" axis="0 0 1" stiffness="300"', 'axis="0 -1 0" stiffness="5"'])
def test_a_foot_that_sweeps_the_floor_gives_way_as_in_joint_coordinates(knee, tmp_path):
    def error(law):
        scene, model, data = both(tmp_path, LEG.format(knee), 'timestep="5e-5" integrator="RK4"', law)
        hip, shin = scene.get_entity("hip"), scene.get_entity("shin")
        data.qvel[0], scene.substeps = 8.0, 400
        for body in hip, shin:
            body.velocity = 8.0 * (0.845 - body.world_center[1]), 0.0, 8.0
        before = np.array(shin.velocity[:2])
        scene.step(0.02)
        mujoco.mj_step(model, data, 400)
        mujoco.mj_forward(model, data)
        mujoco.mj_subtreeVel(model, data)
        theirs = data.subtree_linvel[-1, ::2]
        return np.linalg.norm(shin.velocity[:2] - theirs) / np.linalg.norm(theirs - before)

    assert error("mujoco") < 0.02 < error("exact")


def test_a_ball_lands_step_for_step_as_under_euler(tmp_path):
    ball = f'<body name="ball" pos="0 0 0.33">{FREE}<geom size="0.1" condim="1"/></body>'

    def error(law):
        scene, model, data = both(
            tmp_path, ball.replace('condim="1"', 'condim="1" priority="1"'), 'timestep="0.01"', law
        )
        scene.substeps, speeds = 1, []
        for _ in range(40):
            scene.step(0.01)
            mujoco.mj_step(model, data)
            speeds.append((scene.get_entity("ball").velocity[1], data.qvel[1]))
        return np.ptp(speeds, axis=1).max() / abs(np.array(speeds)).max()

    assert error("mujoco_euler") < 0.02 < error("mujoco")


@pytest.mark.parametrize("substeps", [1, 8])
def test_a_floating_chain_gains_momentum_as_under_euler(substeps, tmp_path):
    link = '<geom type="capsule" fromto="0 0 0 0.4 0 0" size="0.04" contype="0" conaffinity="0"/>'
    hinge = '<joint axis="0 -1 0" stiffness="{}" springref="{}" armature="0.1"/>'
    chain = f"""<body pos="0 0 3">{FREE}{link}<body pos="0.4 0 0">{hinge.format(6, 50)}{link}
        <body pos="0.4 0 0">{hinge.format(3, 40)}{link}</body></body></body>"""
    scene, model, data = both(tmp_path, chain, 'timestep="0.01" gravity="0 0 0"', "exact")
    scene.substeps, scene.centripetal_lag = substeps, 0.005
    bodies, start = [body for body in scene.entities.values() if body.mass], (0.6, 3.0)
    for _ in range(300):
        scene.step(0.01)
        mujoco.mj_step(model, data)
    mujoco.mj_forward(model, data)
    ours, theirs = np.mean([body.world_center for body in bodies], axis=0) - start, data.subtree_com[1, ::2] - start
    # The exact motion leaves the centre of mass where it was.
    assert np.linalg.norm(theirs) > 0.01
    assert np.linalg.norm(ours - theirs) < 0.1 * np.linalg.norm(theirs)
