"""The integrator `mujoco_euler`, against MuJoCo's own steps."""

import mujoco
import numpy as np
import pytest

from fx2d_sim import DivergenceError, SceneError, load_scene, parse_scene

DT = 0.01
FLOOR = '<geom type="plane" size="9 9 1" contype="0"/>'
FREE = '<joint name="x" type="slide" axis="1 0 0"/><joint name="z" type="slide" axis="0 0 1"/><joint axis="0 -1 0"/>'


def random_tree(rng, depth=3):
    """Hinges and sliders that point anywhere, with springs, dampers and armatures."""
    x, z, turn = *rng.uniform(-0.3, 0.3, 2), rng.uniform(-np.pi, np.pi)
    axis = f'type="slide" axis="{np.cos(turn)} 0 {np.sin(turn)}"' if rng.random() < 0.3 else 'axis="0 1 0"'
    passive = f'stiffness="{rng.uniform(20, 60)}" springref="{rng.uniform(-0.3, 0.3) if "slide" in axis else 40}"'
    passive += f' damping="{rng.choice([0, 0.1, 5])}" armature="{rng.choice([0.02, 0.1])}"'
    inner = "".join(random_tree(rng, depth - 1) for _ in range(rng.integers(1, 3) if depth > 1 else 0))
    link = f'<geom type="capsule" fromto="0 0 0 {z} 0 {x + 0.4}" size="0.04" contype="0" conaffinity="0"/>'
    return f'<body pos="{x} 0 {z}"><joint {axis} {passive}/>{link}{inner}</body>'


def both(folder, bodies, substeps=1, more=""):
    text = f'<mujoco><option timestep="{DT / substeps}"/><worldbody>{FLOOR}{bodies}</worldbody>{more}</mujoco>'
    (path := folder / "model.xml").write_text(text)
    scene = load_scene(path, accept_difference=True)
    scene.integrator, scene.substeps, scene.sleeping = "mujoco_euler", substeps, False
    return scene, mujoco.MjModel.from_xml_string(text)


def gap(scene, model, steps):
    """The furthest that any centre of mass gets from MuJoCo's, and how far those move."""
    data, ours, theirs = mujoco.MjData(model), [], []
    bodies = [body for body in scene.entities.values() if 0 < body.mass < np.inf]
    for _ in range(steps):
        scene.step(DT)
        mujoco.mj_step(model, data, scene.substeps)
        mujoco.mj_kinematics(model, data)
        ours.append([body.world_center for body in bodies])
        theirs.append(data.xipos[1:, ::2].copy())
    return abs(np.subtract(ours, theirs)).max(), np.ptp(theirs, axis=0).max()


@pytest.mark.parametrize("substeps", [1, 8])
@pytest.mark.parametrize("floating", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_a_random_tree_moves_step_for_step_as_in_mujoco(seed, floating, substeps, tmp_path):
    tree, trunk = (
        random_tree(np.random.default_rng(seed)),
        '<geom size="0.1" pos="0.2 0 0" contype="0" conaffinity="0"/>',
    )
    bodies = f'<body pos="0 0 5">{FREE}{trunk}{tree}</body>' if floating else tree
    apart, moved = gap(*both(tmp_path, bodies, substeps), 50)
    assert apart < 1e-4 < 0.05 < moved


@pytest.mark.parametrize("damping", [0, 0.5, 30])
def test_a_damped_leg_lands_and_meets_its_limit_step_for_step_as_in_mujoco(damping, tmp_path):
    leg = f"""<body pos="0 0 0.6">{FREE}<geom size="0.1" conaffinity="0"/>
        <body><joint axis="0 1 0" range="-10 10" damping="{damping}" armature="0.05"/>
        <geom size="0.08" pos="0.15 0 -0.4" condim="1" priority="1" conaffinity="0"/></body></body>"""
    apart, moved = gap(*both(tmp_path, leg), 30)
    assert apart < 1e-4 < 0.05 < moved


def test_a_loop_stays_closed_and_comes_to_the_exact_motion_as_the_substep_shrinks():
    def swung(**settings):
        scene = parse_scene(
            """
            entities:
              crank: {pose: [0.2, 0, 0], physics: {inertia: 0.02}}
              rod: {pose: [0.8, 0.2, 0], physics: {inertia: 0.1}}
            joints:
              bearing: {type: revolute, parent: world, child: crank, anchor: [0, 0]}
              pin: {type: revolute, parent: crank, child: rod, world_anchor: [0.4, 0]}
              rocker: {type: distance, parent: world, child: rod, anchor: [1, -0.5]}
            """,
            **settings,
        )
        for _ in range(30):
            scene.step(DT)
        return np.array(scene.get_entity("rod").world_center)

    exact = swung()
    coarse, fine = (np.linalg.norm(swung(integrator="mujoco_euler", substeps=n) - exact) for n in (2, 20))
    assert fine < coarse / 5 < 0.01


def test_a_link_that_breaks_off_a_spinning_hub_flies_straight():
    scene = parse_scene(
        """
        scene: {integrator: mujoco_euler, substeps: 1, gravity: [0, 0]}
        entities:
          hub: {init_velocity: [0, 0, 10], physics: {mass: 100, inertia: 100}}
          tip: {pose: [1, 0, 0], init_velocity: [0, 10, 10]}
        joints: {arm: {type: weld, parent: hub, child: tip, break_force: 50}}
        """
    )
    scene.step(DT)
    before = scene.get_entity("tip").velocity
    for _ in range(100):
        scene.step(DT)
    np.testing.assert_allclose(scene.get_entity("tip").velocity, before, atol=1e-4)


def test_a_spring_that_is_too_stiff_for_the_step_is_reported():
    scene = parse_scene(
        """
        scene: {integrator: mujoco_euler, substeps: 1}
        entities: {arm: {pose: [1, 0, 0]}}
        joints: {hinge: {type: revolute, parent: world, child: arm, anchor: [0, 0], stiffness: 1e6}}
        """
    )
    with pytest.raises(DivergenceError):
        for _ in range(100):
            scene.step(DT)


@pytest.mark.parametrize("other", ["soft_law: mujoco", "centripetal_lag: 0.005"])
def test_the_leapfrog_rules_approximations_of_it_are_refused_beside_it(other):
    with pytest.raises(SceneError, match=f"{other.partition(':')[0]}.*is for the leapfrog integrator"):
        parse_scene(f"scene: {{integrator: mujoco_euler, {other}}}")
