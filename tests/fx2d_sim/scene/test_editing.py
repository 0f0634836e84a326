import pickle
from copy import deepcopy
from math import inf, nan, pi

import numpy as np
import pytest
from pytest import approx
from scenes import G, add, add_floor, awake_scene, join, rotor, run, weightless

from fx2d_sim import Entity, HandleError, RevoluteJoint, Scene, SceneError
from fx2d_sim.scene import simulation


def busy_scene():
    scene = awake_scene()
    add(scene, "first", 30, 30, circle=0.5)
    add_floor(scene, static_friction=0.5, dynamic_friction=0.5)
    for n in range(4):
        add(scene, f"box{n}", 0.02 * n, 0.5 + n, rectangle=(1, 1), static_friction=0.5, dynamic_friction=0.5)
    join(scene, RevoluteJoint("motor", None, add(scene, "arm", 6, 5), (5, 5), pid=(20, 30, 3), target=1))
    return scene


def motion(scene):
    return np.array([(*body.pose, *body.velocity) for name, body in scene.entities.items() if name[:3] in "box arm"])


def test_edits_do_not_disturb_the_rest():
    calm, edited = busy_scene(), busy_scene()
    for n in range(20):
        run(calm, 0.05)
        run(edited, 0.05)
        ball = add(edited, f"new{n}", 50 + 2 * n, 50, circle=0.5)
        join(edited, RevoluteJoint(f"pin{n}", None, ball, (50 + 2 * n, 51)))
        edited.delete_entity(f"new{n - 2}")
        edited.delete_entity("first")
    assert abs(motion(edited) - motion(calm)).max() < 1e-4


def test_reset_replays_bit_for_bit():
    scene = busy_scene()
    run(scene, 1)
    first = motion(scene)
    scene.get_entity("box0").pose = 9, 9, 9
    scene.get_entity("box1").apply_force((100, 0))
    scene.reset()
    assert scene.time == 0 and scene.contacts() == []
    run(scene, 1)
    assert (motion(scene) == first).all()


@pytest.mark.parametrize("copy", [deepcopy, lambda scene: pickle.loads(pickle.dumps(scene))])
def test_a_copy_continues_bit_for_bit_on_its_own(copy):
    scene, above = busy_scene(), None
    for n in range(300):
        above = join(scene, RevoluteJoint(f"j{n}", above, add(scene, f"link{n}", -50, -n))).get_entity2()
    run(scene, 0.05)
    twin = copy(scene)
    for each in scene, twin:
        each.get_joint("motor").set_theta(-1.0, instant=False)
        run(each, 0.05)
    assert (motion(twin) == motion(scene)).all() and len(twin.contacts()) == len(scene.contacts()) > 0


def test_a_scene_that_the_solver_refuses_can_be_mended():
    scene = weightless()
    add(scene, "first")
    hub = add(scene, "hub", init_velocity=(1, 0, 0))
    run(scene, 1)
    scene.delete_entity("first")
    for n in range(201):
        join(scene, RevoluteJoint(f"j{n}", hub, add(scene, f"spoke{n}")))
    with pytest.raises(ValueError, match="limit"):
        scene.step(0.01)
    for n in range(201):
        scene.delete_entity(f"spoke{n}")
    run(scene, 1)
    assert hub.pose == approx((2, 0, 0), abs=1e-4)


def test_a_body_that_starts_disabled_keeps_its_velocity_for_later():
    scene = weightless()
    body = add(scene, "body", enabled=False, init_velocity=(2, 0, 0))
    run(scene, 1)
    body.enabled = True
    run(scene, 1)
    assert body.pose == approx((2, 0, 0), abs=1e-4)


def test_building_a_scene_makes_its_tables_once(monkeypatch):
    built, model = [], simulation.Model
    monkeypatch.setattr(simulation, "Model", lambda *args, **keys: built.append(1) or model(*args, **keys))
    scene, above = awake_scene(), None
    for n in range(20):
        link = add(scene, f"link{n}")
        link.pose, link.velocity = (n, 0, 0), (0, 1, 0)
        hinge, above = join(scene, RevoluteJoint(f"j{n}", above, link)), link
        hinge.set_theta(0.1, instant=False)
    scene.step(0.01)
    hinge.set_control_mode("effort")
    hinge.set_limit(-1, 1)
    scene.step(0.01)
    assert len(built) == 1


def test_stale_handles_raise_and_never_reach_their_successors():
    scene = weightless()
    hinge, wheel = rotor(scene, target=0), scene.get_entity("wheel")
    scene.step(0.01)
    assert scene.delete_entity("wheel") and not scene.delete_entity("wheel")
    assert (scene.joint_count(), scene.constraint_count(), scene.get_entity("wheel")) == (0, 0, None)
    rotor(scene)
    scene.step(0.01)
    for use in (
        lambda: wheel.pose,
        lambda: wheel.velocity,
        lambda: wheel.mass,
        lambda: setattr(wheel, "pose", (1, 1, 1)),
        lambda: wheel.apply_torque(1.0),
        hinge.get_theta,
        hinge.get_pid,
        hinge.get_reaction_force,
        lambda: hinge.set_theta(1.0),
        lambda: hinge.set_pid((1, 1, 1)),
        hinge.deactivate,
    ):
        with pytest.raises(HandleError, match="deleted"):
            use()
    assert scene.get_entity("wheel").pose == (0, 0, 0)


@pytest.mark.parametrize("rebuild", [False, True])
def test_a_force_lasts_for_exactly_the_next_step(rebuild):
    scene = weightless()
    body = add(scene, "body", mass=2, inertia=4)
    scene.step(0.01)
    body.apply_force((10, 0), (0, 1))
    body.apply_torque(2)
    if rebuild:
        add(scene, "bystander")
    run(scene, 0.2, 0.1)
    assert body.velocity == approx((0.5, 0, -0.2), rel=1e-4)
    body.apply_impulse((0, 2), np.add(body.pose[:2], (1, 0)))
    assert body.velocity == approx((0.5, 1, 0.3), rel=1e-4)


def test_a_body_changes_between_static_kinematic_dynamic_and_disabled():
    scene = awake_scene()
    body = add(scene, "body", mass=0, circle=0.5)
    run(scene, 0.1)
    body.velocity = 1, 0, 0
    run(scene, 1)
    assert body.pose == approx((1, 0, 0), abs=1e-4)
    body.mass, body.enabled = 2, False
    run(scene, 1)
    assert body.pose == approx((1, 0, 0), abs=1e-4) and scene.entity_at_point((1, 0)) is None
    body.enabled = True
    run(scene, 1)
    assert body.velocity == approx((1, -G, 0), rel=1e-3)
    body.gravity_scale = -1
    run(scene, 1)
    assert body.velocity == approx((1, 0, 0), abs=1e-2)
    body.mass = 0
    run(scene, 1)
    assert (body.pose[0], *body.velocity) == approx((3, 0, 0, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("floor_keys", "ball_keys", "apart", "lands"),
    [
        ({}, {}, False, True),
        ({}, {}, True, False),
        ({"group": 3}, {"group": 3}, False, False),
        ({"category": 2}, {"mask": 1}, False, False),
        ({"category": 2}, {"mask": 2}, False, True),
        ({"sensor": True}, {}, False, False),
    ],
)
def test_collision_filters(floor_keys, ball_keys, apart, lands):
    scene = awake_scene()
    add_floor(scene, **floor_keys)
    ball = add(scene, "ball", 0, 1, circle=0.5, **ball_keys)
    scene.disable_collision("floor", ball)
    if not apart:
        scene.enable_collision(ball, "floor")
    run(scene, 1.5)
    assert (ball.pose[1] > 0) == lands


@pytest.mark.parametrize(
    "disturb",
    [
        lambda scene: scene.delete_entity("floor"),
        lambda scene: scene.delete_entity("lower"),
        lambda scene: scene.disable_collision("lower", "upper"),
        lambda scene: setattr(scene.get_entity("lower"), "enabled", False),
        lambda scene: setattr(scene.get_entity("lower"), "pose", (5, 0.5, 0)),
        lambda scene: setattr(scene.get_entity("floor"), "pose", (0, -3, 0)),
        lambda scene: setattr(scene.get_entity("floor"), "velocity", (0, -3, 0)),
        lambda scene: scene.get_entity("upper").apply_force((0, 1000)),
        lambda scene: setattr(scene, "gravity", (0, 10)),
    ],
)
def test_a_sleeping_stack_wakes_when_it_should(disturb):
    scene = Scene()
    add_floor(scene)
    add(scene, "lower", 0, 0.5, rectangle=(1, 1))
    upper = add(scene, "upper", 0, 1.5, rectangle=(1, 1))
    run(scene, 2)
    add(scene, "bystander", 10, 10, circle=0.5)
    scene.step(0.01)
    assert upper.sleeping
    disturb(scene)
    run(scene, 0.4)
    assert abs(upper.pose[1] - 1.5) > 0.5


@pytest.mark.parametrize(
    "mistake",
    [
        lambda scene, body: scene.step(nan),
        lambda scene, body: scene.step(-0.01),
        lambda scene, body: scene.step(1e9),
        lambda scene, body: setattr(scene, "gravity", (0, inf)),
        lambda scene, body: setattr(scene, "substeps", 0),
        lambda scene, body: setattr(body, "pose", (1, 2)),
        lambda scene, body: setattr(body, "velocity", (1, nan, 0)),
        lambda scene, body: setattr(body, "mass", -1),
        lambda scene, body: body.configure(mass=3, elasticity=7),
        lambda scene, body: body.apply_force((1, 1), (nan, 0)),
        lambda scene, body: scene.add_entity(Entity("world")),
        lambda scene, body: scene.rename_entity("arm", ""),
        lambda scene, body: scene.disable_collision("arm", "nobody"),
        lambda scene, body: Entity("typo", cirlce=1),
    ],
)
def test_an_invalid_value_raises_and_changes_nothing(mistake):
    scene, twin = busy_scene(), busy_scene()
    scene.step(0.01)
    with pytest.raises(SceneError):
        mistake(scene, scene.get_entity("box3"))
    scene.step(0.01)
    run(twin, 0.02)
    assert scene.describe() == twin.describe()


def test_substeps_last_a_millisecond_unless_set():
    scene, results = busy_scene(), {}
    for substeps in None, 10, 2:
        scene.substeps = substeps
        scene.reset()
        run(scene, 0.2)
        results[substeps] = motion(scene).tolist()
    assert results[None] == results[10] != results[2]


@pytest.mark.parametrize("pose", [(1e5 + 1e-3, -0.1, -7.0), (0.1, 0.2, pi), (0.0, 0.0, 1e6 + 0.5)])
def test_a_pose_is_kept_in_double_precision_whether_built_or_set(pose):
    scene = weightless()
    built, moved = add(scene, "built", *pose), add(scene, "moved")
    scene.entity_at_point((0, 0))
    moved.pose = pose
    assert moved.pose == built.pose == approx(pose, rel=1e-13)


def test_inertia_follows_mass_and_shape():
    disc = add(weightless(), "disc", circle=2)
    for keys, inertia in ({"mass": 3}, 6), ({"circle": 1}, 1.5), ({"inertia": 0}, 0):
        disc.configure(**keys)
        assert disc.inertia == approx(inertia)
