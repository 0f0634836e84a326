"""A varied world moves like a scene file with those values, whether `vary` or a hook gives them."""

import pickle

import numpy as np
import pytest
from varied import EVERYTHING

import fx2d_gym
from fx2d_sim import parse_scene
from fx2d_sim.parameters.listing import list_parameters
from fx2d_sim.spec.files import parse_spec
from fx2d_sim.spec.lowering import lower

LEG = """
scene: {{gravity: [0, {gravity}], fluid: {{density: {density}}}}}
entities:
  floor: {{physics: {{mass: 0, dynamic_friction: 1}}, collision: {{geometry: plane}}}}
  hip: {{pose: [0, 1.2, 0], physics: {{mass: {mass}, center_of_mass: [{center}, 0]}},
        collision: {{geometry: {{rectangle: [{width}, {height}]}}}}}}
  leg: {{pose: [0, 1, 0], sites: {{toe: [0, -{length}]}},
        collision: {{geometry: {{capsule: {{from: [0, 0], to: [0, -{length}], radius: {radius}}}}}}}}}
  ball: {{pose: [0.05, 1.7, 0], enabled: {ball}, init_velocity: [0, -1, 0], physics: {{elasticity: {bounce}}},
         collision: {{geometry: {{circle: 0.1}}}}}}
  bob: {{pose: [3, 2, 0], physics: {{mass: {bob}}}}}
joints:
  knee: {{type: revolute, parent: hip, child: leg, anchor: [0, -{drop}], child_anchor: [0, 0], pid: [40, 0, 2],
         max_effort: 50, dry_friction: {friction}, angle_max: {limit}}}
  spring: {{type: spring, parent: world, child: bob, anchor: [3, 3], frequency: {frequency}}}
"""
PLAIN = {
    **{"gravity": -9.81, "density": 0, "mass": 2, "center": 0.02, "width": 0.4, "height": 0.2, "drop": 0.2},
    **{"length": 0.6, "radius": 0.05, "ball": True, "bounce": 0.1, "bob": 1, "friction": 0, "frequency": 1},
    "limit": np.pi,
}
CASES = {
    "mass": ({"hip.mass": 5}, {"mass": 5}),
    "centre": ({"hip.center_of_mass.x": -0.1}, {"center": -0.1}),
    "scale": ({"hip.scale": 1.5}, {"width": 0.6, "height": 0.3, "drop": 0.3, "center": 0.03}),
    "round scale": ({"leg.scale": 1.2}, {"length": 0.72, "radius": 0.06}),
    "stretch": ({"leg.stretch.y": 1.4, "hip.stretch.x": 2}, {"length": 0.84, "width": 0.8, "center": 0.04}),
    "disabled": ({"ball.enabled": 0}, {"ball": False}),
    "surface": ({"ball.elasticity": 0.9}, {"bounce": 0.9}),
    "sprung mass": ({"bob.mass": 4}, {"bob": 4}),
    "frequency": ({"spring.frequency": 2.5}, {"frequency": 2.5}),
    "drivetrain": ({"knee.dry_friction": 6}, {"friction": 6}),
    "limit": ({"knee.angle_max": 0.15}, {"limit": 0.15}),
    "anchor": ({"knee.anchor.y": -0.3}, {"drop": 0.3}),
    "fluid": ({"scene.fluid.density": 200, "leg.stretch.y": 1.4}, {"density": 200, "length": 0.84}),
    "gravity": ({"scene.gravity.y": -3}, {"gravity": -3}),
}


def task_on(folder, text, start=None, **members):
    path = folder / f"{len(list(folder.iterdir()))}.yaml"
    path.write_text(text)

    def reset(self, world):
        if start:
            start(world)
        world.joint("knee").position = 0.1

    def observe(self, world):
        bodies = [world.body(name) for name in ("hip", "leg", "ball", "bob")]
        return [*(each.position for each in bodies), bodies[1].point(bodies[1].site("toe")), bodies[2].velocity]

    basics = {"scene": path, "reset": reset, "observe": observe, "reward": lambda self, world: 0.0}
    basics["actions"] = lambda self, motors: dict.fromkeys(motors, (-1, 1))
    return type("Leg", (fx2d_gym.Task,), basics | members)


def leg(folder, start=None, **values):
    return task_on(folder, LEG.format(**PLAIN | values), start)


def motion(task, count=1, steps=25, **options):
    envs = fx2d_gym.make_vec(task, count, **options)
    envs.reset(seed=1)
    envs.step(np.ones((count, 1)))
    return np.array([envs.reset(seed=0)[0], *(envs.step(np.full((count, 1), 0.3))[0] for _ in range(steps))])


def setting(values):
    def start(world):
        for name, value in values.items():
            owner, *way, last = name.split(".")
            target = world.joint(owner) if owner in ("knee", "spring") else world.body(owner)
            setattr(getattr(target, way[0]) if way else target, last, value)

    return start


@pytest.mark.parametrize("case", CASES)
def test_a_varied_world_moves_like_a_scene_file_with_those_values(tmp_path, case):
    vary, values = CASES[case]
    wanted, plain = motion(leg(tmp_path, **values)), motion(leg(tmp_path))
    assert abs(wanted - plain).max() > 0.02 or case == "sprung mass"  # whose spring follows, so that it sags alike
    np.testing.assert_allclose(motion(leg(tmp_path), vary=vary), wanted, atol=1e-3)
    if not any(name.startswith("scene") for name in vary):
        np.testing.assert_allclose(motion(leg(tmp_path, setting(vary))), wanted, atol=1e-3)


def test_each_world_has_its_own_values_and_the_bits_that_it_has_alone(tmp_path):
    stretches, enabled = np.linspace(0.8, 1.4, 20), np.arange(20) % 3 == 0
    together = motion(leg(tmp_path), 20, vary={"leg.stretch.y": stretches, "ball.enabled": enabled})
    for world in (0, 7, 19):
        alone = motion(leg(tmp_path), vary={"leg.stretch.y": stretches[world], "ball.enabled": enabled[world]})
        np.testing.assert_array_equal(together[:, world], alone[:, 0])
        wanted = motion(leg(tmp_path, length=0.6 * stretches[world], ball=bool(enabled[world])))
        np.testing.assert_allclose(together[:, world], wanted[:, 0], atol=1e-3)


def test_a_body_that_the_file_disables_can_be_enabled(tmp_path):
    wanted = motion(leg(tmp_path))
    np.testing.assert_allclose(motion(leg(tmp_path, ball=False), vary={"ball.enabled": 1}), wanted, atol=1e-3)
    np.testing.assert_allclose(motion(leg(tmp_path, setting({"ball.enabled": True}), ball=False)), wanted, atol=1e-3)


@pytest.mark.parametrize("spares", [0, 40])
def test_a_body_that_is_switched_off_in_an_episode_stops_and_leaves_no_trace(tmp_path, spares):
    """With the spares, the scene has a broad phase."""
    more = "".join(
        f"  s{i}: {{pose: [{5 + i}, 0.1, 0], collision: {{geometry: {{circle: 0.1}}}}}}\n" for i in range(spares)
    )

    def before_step(self, world):
        world.body("hip").enabled = world.steps < 30

    def observe(self, world):
        hip, ball = world.body("hip"), world.body("ball")
        return [
            hip.y,
            ball.y,
            hip.contact_force(),
            hip.touching(),
            world.ray((0.15, 3), (0, -1), 9),
            world.joint("knee").active,
        ]

    text = LEG.format(**PLAIN | {"center": 0}).replace("joints:", more + "joints:").replace("[0.05, 1.7", "[0, 1.7")
    task = task_on(tmp_path, text, before_step=before_step, observe=observe, reset=lambda self, world: None)
    envs = fx2d_gym.make_vec(task, 2, max_episode_steps=80)
    assert envs.unwrapped.batch.episode.task_model.model.broad_phase == bool(spares)
    for _ in range(2):
        envs.reset(seed=0)
        hip, ball, force, touching, ray, active = np.array([envs.step(np.zeros((2, 1)))[0][0] for _ in range(79)]).T
        assert force[29] > 0 and touching[29] and active[29] and ray[29] < 2.2
        assert np.ptp(hip[29:]) == 0 and not (force[30:].any() or touching[30:].any() or active[30:].any())
        assert ball[-1] < hip[-1] < ball[29] and ray[30] == pytest.approx(3)


def test_ranges_are_drawn_for_each_episode_and_can_be_changed_and_stored():
    envs = fx2d_gym.make_vec("Hopper", 64, vary={"foot.mass": (2, 8), "leg.stretch": (0.8, 1.2), "delay": 0.016})

    def read(each):
        each.reset()
        return each.unwrapped.evaluate(lambda w: [w.body("foot").mass, *w.body("leg").stretch, w.drawn.action_delay])

    first, second = read(envs), read(envs)
    assert (first[:, :3] != second[:, :3]).all() and (first[:, 1] != first[:, 2]).all()
    assert 2 <= first[:, 0].min() < 3 and 7 < first[:, 0].max() <= 8 and (first[:, 3] == 2).all()
    envs.unwrapped.set_ranges(vary={"foot.mass": 20})
    assert (read(pickle.loads(pickle.dumps(envs)))[:, 0] == 20).all()
    with pytest.raises(ValueError, match=r"thigh\.mass was not"):
        envs.unwrapped.set_ranges(vary={"thigh.mass": 1})


def test_every_name_of_the_table_reads_back_what_it_was_given(tmp_path):
    """All at once, apart from those that the scene has no use for."""
    parameters = {each.name: each for each in list_parameters(lower(parse_spec(EVERYTHING)))}
    idle = ("floor", "gear", "passive", "rail", "trailing", "lower", "hand", "spring", "tendon", "axle", "belt")
    usable = [each for each in parameters.values() if each.keys[1] not in idle and each.key not in ("scale", "stretch")]
    values = {
        each: each.value * 0.9 + 0.01
        for each in usable
        if abs(each.value) < 1e9 and each.key not in ("enabled", "friction")
    }
    task = task_on(tmp_path, EVERYTHING, motors=("hinge",), reset=lambda s, w: None, observe=lambda s, w: [w.time])
    env = fx2d_gym.make(task, vary={each.name: value for each, value in values.items()})
    env.reset()
    table = env.unwrapped.batch.episode.task_model.table
    got = env.unwrapped.evaluate(lambda world: [world.numbers.get(table.parameters[each.name]) for each in values])
    np.testing.assert_allclose(np.ravel(got), [*values.values()], rtol=1e-4, atol=1e-6)
    assert len(values) > 100


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"hip.mas": 1}, "did you mean 'hip.mass'"),
        ({"hip.mass": (0, 2)}, "hip.mass must be above 0"),
        ({"hip.scale": -1}, "hip.scale must be above 0"),
        ({"ball.elasticity": (0.5, 2)}, "from 0 to 1"),
        ({"hip.mass": np.ones(3)}, "an array of 2 numbers"),
        ({"hip.mass": "heavy"}, "must be a number"),
        ({"knee.backlash": 0.1}, "armature"),
        ({"floor.scale": 2}, "has a plane"),
        ({"floor.mass": 2}, "plane or terrain cannot belong"),
        ({"bob.elasticity": 0.5}, "no effect"),
        (["hip.mass"], "names with their values"),
    ],
)
def test_a_bad_vary_is_refused(tmp_path, vary, message):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.make_vec(leg(tmp_path), 2, vary=vary)


def test_geometry_is_set_only_in_reset_and_an_impossible_size_diverges(tmp_path):
    text = LEG.format(**PLAIN)
    with pytest.raises(ValueError, match="Only `reset` may set `scale`"):
        fx2d_gym.make(task_on(tmp_path, text, before_step=lambda self, world: setattr(world.body("hip"), "scale", 2)))
    env = fx2d_gym.make(leg(tmp_path, lambda world: setattr(world.body("hip"), "scale", world.uniform(-2, -1))))
    env.reset(seed=0)
    assert env.step([0])[4]["diverged"]


def test_a_larger_body_rests_on_terrain(tmp_path):
    text = """
    entities:
      hill: {physics: {mass: 0}, collision: {geometry: {terrain: {spacing: 0.1, start: -1, heights: %s}}}}
      plank: {pose: [0, 0.4, 0], collision: {geometry: {rectangle: [0.8, 0.1]}}}
    """ % [0.2 * (abs(i) == 7) for i in range(-10, 11)]
    members = {"reset": lambda s, w: None, "act": lambda s, w, c: None, "observe": lambda s, w: [w.body("plank").y]}
    task = task_on(tmp_path, text, actions=lambda self, motors: {"unused": (-1, 1)}, **members)
    heights = motion(task, 2, 50, vary={"plank.stretch.x": np.array([1, 1.9])})[-1].ravel()
    np.testing.assert_allclose(heights, [0.05, 0.25], atol=2e-3)
    with pytest.raises(ValueError, match="more than 2 times"):
        fx2d_gym.make(task, vary={"plank.scale": 3})


def test_a_varied_world_is_drawn_like_that_scene_file(tmp_path):
    def picture(task, **options):
        env = fx2d_gym.make(task, render_mode="rgb_array", camera=fx2d_gym.Camera(3, (0, 1)), **options)
        env.reset(seed=0)
        return env.render().astype(int)

    vary = CASES["scale"][0] | CASES["round scale"][0] | CASES["disabled"][0]
    wanted = picture(leg(tmp_path, **CASES["scale"][1] | CASES["round scale"][1] | CASES["disabled"][1]))
    assert (
        np.mean(abs(picture(leg(tmp_path), vary=vary) - wanted) > 20)
        < 1e-4
        < np.mean(abs(picture(leg(tmp_path)) - wanted) > 20)
    )


def test_a_mass_resizes_a_spring_as_it_does_in_a_scene_unless_the_hook_has_set_that(tmp_path):
    scene = parse_scene(LEG.format(**PLAIN))
    scene.get_entity("bob").mass = 4
    scene.step(0.01)
    stiffness = scene._simulation.world.rows("axes")["stiffness"][3]
    assert stiffness == pytest.approx(4 * (2 * np.pi) ** 2)
    for values, wanted in ({"bob.mass": 4}, stiffness), ({"spring.stiffness": 7, "bob.mass": 4}, 7):
        env = fx2d_gym.make(leg(tmp_path, setting(values)))
        env.reset()
        assert env.unwrapped.evaluate(lambda world: world.joint("spring").stiffness) == pytest.approx(wanted)
