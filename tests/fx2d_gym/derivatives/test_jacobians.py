"""Linear models against Lagrange's equations, M q'' = -K q - D q' + F u, held over a step."""

import numpy as np
import pytest
from scipy.linalg import expm

import fx2d_gym
from fx2d_gym.derivatives.jacobians import UNPINNED, Copies, differences, pinnable
from fx2d_gym.derivatives.steps import Step
from fx2d_sim.kernels.constants import SWEEPS
from fx2d_sim.model.model import Model
from fx2d_sim.spec.files import parse_spec
from fx2d_sim.spec.lowering import lower
from fx2d_sim.trace.tape import Tape

G, DT = 9.81, 0.05
MOTOR = "control_mode: effort, max_effort: 5"
BOB = "{physics: {mass: 2, inertia: 0.05, center_of_mass: [0, -0.4]}}"
PENDULUM = f"""
entities: {{bob: {BOB}}}
joints: {{hinge: {{type: revolute, parent: world, child: bob, damping: 0.1, {MOTOR}}}}}
"""
INERTIA, WEIGHT = 0.05 + 2 * 0.4**2, 2 * G * 0.4
CART_POLE = f"""
entities: {{cart: {{physics: {{mass: 3}}}}, bob: {BOB}}}
joints:
  rail: {{type: prismatic, parent: world, child: cart, {MOTOR}}}
  hinge: {{type: revolute, parent: cart, child: bob}}
"""
DOUBLE = f"""
entities:
  upper: {BOB}
  lower: {{pose: [0, -0.7, 0], physics: {{mass: 1, inertia: 0.02, center_of_mass: [0, -0.3]}}}}
joints:
  shoulder: {{type: revolute, parent: world, child: upper, {MOTOR}}}
  elbow: {{type: revolute, parent: upper, child: lower, anchor: [0, -0.7]}}
"""
GEARS = f"""
entities: {{rotor: {{physics: {{mass: 0.1, inertia: 1e-4}}}}, bob: {BOB}}}
joints:
  motor: {{type: revolute, parent: world, child: rotor, control_mode: effort, max_effort: 0.2}}
  hinge: {{type: revolute, parent: world, child: bob}}
couplings: {{gear: {{joints: {{motor: 1, hinge: -30}}}}}}
"""
PARALLELOGRAM = f"""
entities:
  left: {BOB}
  right: {{pose: [1, 0, 0], physics: {{mass: 2, inertia: 0.05, center_of_mass: [0, -0.4]}}}}
  bar: {{pose: [0.5, -0.7, 0], physics: {{mass: 1, inertia: 0.1}}}}
joints:
  far: {{type: revolute, parent: world, child: right, world_anchor: [1, 0]}}
  wrist: {{type: revolute, parent: right, child: bar, world_anchor: [1, -0.7]}}
  pin: {{type: revolute, parent: left, child: bar, world_anchor: [0, -0.7]}}
  hinge: {{type: revolute, parent: world, child: left, {MOTOR}}}
"""
BALANCER = """
entities:
  ground: {physics: {mass: 0, static_friction: 0.9}, collision: {geometry: plane}}
  body: {pose: [0, 0.1, 0], physics: {mass: 1, center_of_mass: [0, 0.3], inertia: 0.02}}
  wheel: {pose: [0, 0.1, 0], physics: {mass: 0.4, inertia: 0.002}, collision: {geometry: {circle: 0.1}}}
joints:
  axle: {type: revolute, parent: body, child: wheel, multi_turn: true, control_mode: effort, max_effort: 2}
"""
ROLLING = [[1 + 0.4 + 0.002 / 0.1**2, -0.3], [-0.3, 0.02 + 0.3**2]], np.diag([0, -G * 0.3]), [-1 / 0.1, -1]


def task_of(folder, scene, dt=DT, substeps=50):
    (folder / "scene.yaml").write_text(scene)
    return fx2d_gym.scene_task(folder / "scene.yaml", lambda world: 0.0, dt=dt, substeps=substeps)


def joints(**positions):
    return {f"{name}.position": at for name, at in positions.items()} | {f"{name}.speed": 0 for name in positions}


def flow(mass, stiffness, force, damping=0.0):
    """The rates of (q, q', u) by (q, q', u)."""
    mass = np.atleast_2d(mass)
    size = len(mass)
    rates = np.eye(2 * size + 1, k=size) * (np.arange(2 * size + 1) < size)[:, None]
    loads = np.c_[-np.atleast_2d(stiffness), -np.eye(size) * damping, np.reshape(force, size)]
    rates[size:-1] = np.linalg.solve(mass, loads)
    return rates


def assert_follows(model, rates):
    """Within 0.1% of the most that each coordinate or command changes anything. The identity would hide errors."""
    size = len(model.a)
    exact, found = (expm(rates * model.dt) - np.eye(len(rates)))[:size], np.c_[model.a - np.eye(size), model.b]
    assert np.all(abs(found - exact) <= 1e-3 * abs(exact).max(0).clip(min=model.dt)), (found, exact)


@pytest.mark.parametrize("angle", [0, 1, np.pi, -20])
def test_a_pendulum_held_at_any_angle(tmp_path, angle):
    task = task_of(tmp_path, PENDULUM.replace("max_effort: 5", "max_effort: 10"))
    model = fx2d_gym.linearize(task, joints(hinge=angle), WEIGHT * np.sin(angle))
    assert_follows(model, flow(INERTIA, WEIGHT * np.cos(angle), 1, damping=0.1))


def test_an_upright_cart_pole_far_along_its_rail(tmp_path):
    model = fx2d_gym.linearize(task_of(tmp_path, CART_POLE), joints(rail=3, hinge=np.pi))
    assert_follows(model, flow([[5, -0.8], [-0.8, INERTIA]], np.diag([0, -WEIGHT]), [1, 0]))


def test_a_double_pendulum_by_its_joints_and_by_its_links(tmp_path):
    task, to_links = task_of(tmp_path, DOUBLE), np.array([[1, 0], [1, 1]])
    mass, stiffness = np.array([[INERTIA + 0.7**2, 0.21], [0.21, 0.11]]), np.diag([WEIGHT + G * 0.7, G * 0.3])
    model = fx2d_gym.linearize(task, joints(shoulder=0, elbow=0))
    assert_follows(model, flow(to_links.T @ mass @ to_links, to_links.T @ stiffness @ to_links, [1, 0]))
    model = fx2d_gym.linearize(task, dict.fromkeys(["upper.angle", "lower.angle", "upper.spin", "lower.spin"], 0))
    assert_follows(model, flow(mass, stiffness, [1, 0]))


@pytest.mark.parametrize(("name", "ratio"), [("hinge", 1), ("motor", 30)])
def test_gears_from_either_side(tmp_path, name, ratio):
    model = fx2d_gym.linearize(task_of(tmp_path, GEARS), joints(**{name: ratio * np.pi}))
    assert_follows(model, flow(INERTIA + 1e-4 * 30**2, -WEIGHT, 30 * ratio))


@pytest.mark.parametrize("name", ["hinge", "far"])
def test_a_closed_loop_by_any_of_its_joints(tmp_path, name):
    weight, angle = 2 * WEIGHT + G * 0.7, 0.2
    model = fx2d_gym.linearize(task_of(tmp_path, PARALLELOGRAM), joints(**{name: angle}), weight * np.sin(angle))
    assert_follows(model, flow(2 * INERTIA + 0.7**2, weight * np.cos(angle), 1))


@pytest.mark.parametrize("speed", [0, 0.5])
def test_a_wheel_that_is_not_named_rolls(tmp_path, speed):
    point = {"wheel.x": 0, "body.angle": 0, "wheel.vx": speed, "body.spin": 0}
    model = fx2d_gym.linearize(task_of(tmp_path, BALANCER), point)
    assert_follows(model, flow(*ROLLING))
    np.testing.assert_allclose(model.drift, [speed * DT, 0, 0, 0], atol=1e-4)


def test_a_ball_rolls_on_a_beam_that_stays_where_it_is(tmp_path):
    scene = """
    entities:
      beam: {physics: {mass: 1, inertia: 0.1, static_friction: 1}, collision: {geometry: {rectangle: [2, 0.1]}}}
      ball: {pose: [0, 0.1, 0], physics: {mass: 0.1}, collision: {geometry: {circle: 0.05}}}
    joints: {hinge: {type: revolute, parent: world, child: beam, control_mode: effort, max_effort: 5}}
    """
    env = fx2d_gym.make_vec(task_of(tmp_path, scene), 1).unwrapped
    env.reset(seed=0)
    state = env.batch.worlds.read(slice(None))[0]
    response = Step(env.batch.episode, ["ball.x"]).place(state, np.zeros(1), np.zeros(1))[1]
    np.testing.assert_allclose(response[:4, 0], [0, 1, 0, -1 / 0.05], rtol=1e-3, atol=1e-3)  # hinge, x, y, angle


def test_a_wheel_on_ice_does_not_roll(tmp_path):
    point = dict.fromkeys(["wheel.x", "body.angle", "wheel.vx", "body.spin"], 0)
    model = fx2d_gym.linearize(task_of(tmp_path, BALANCER.replace("0.9", "0")), point)
    assert_follows(model, flow([[1.4, -0.3], [-0.3, 0.11]], ROLLING[1], [0, -1]))


def test_a_lagged_motor(tmp_path):
    task = task_of(tmp_path, PENDULUM.replace("damping", "motor_lag: 0.03, damping"))
    rates = np.pad(flow(INERTIA, WEIGHT, 1, damping=0.1), (0, 1))
    rates[2, 2:] = -1 / 0.03, 1 / 0.03
    assert_follows(fx2d_gym.linearize(task, joints(hinge=0) | {"hinge.lagged_effort": 0}), rates)


def test_a_servo_with_an_integral(tmp_path):
    servo = PENDULUM.replace(MOTOR, "control_mode: position, pid: [3, 4, 0.2], angle_min: -1, angle_max: 1")
    rates = np.pad(flow(INERTIA, WEIGHT + 3, 1, damping=0.3), (0, 1))
    rates[1, 3], rates[2] = 3 / INERTIA, (-4, 0, 0, 4)
    point = joints(hinge=0) | {"hinge.integral": 0}
    assert_follows(fx2d_gym.linearize(task_of(tmp_path, servo, substeps=200), point), rates)


STIFF = PENDULUM.replace("damping: 0.1", "stiffness: 20000")


def test_a_spring_too_stiff_for_the_substep(tmp_path):
    """At rest nothing refines, but every nudge does."""
    model = fx2d_gym.linearize(task_of(tmp_path, STIFF, dt=0.005, substeps=1), joints(hinge=0))
    assert_follows(model, flow(INERTIA, WEIGHT + 20000, 1))


def test_a_joint_that_rests_on_its_limit_passes_the_load_on(tmp_path):
    """The elbow's spring presses it to its limit, so the links swing as one."""
    pressed = DOUBLE.replace(
        "anchor: [0, -0.7]", "anchor: [0, -0.7], angle_min: 0, angle_max: 1, stiffness: 2, rest: -1"
    )
    model = fx2d_gym.linearize(task_of(tmp_path, pressed), joints(shoulder=0))
    assert_follows(model, flow(INERTIA + 0.02 + 1, WEIGHT + G, 1))


def test_a_saturated_servo_is_a_constant_effort(tmp_path):
    servo = PENDULUM.replace(
        MOTOR, "control_mode: position, pid: [50, 0, 1], max_effort: 2, angle_min: -2, angle_max: 2"
    )
    angle = np.arcsin(2 / WEIGHT)
    model = fx2d_gym.linearize(task_of(tmp_path, servo), joints(hinge=angle), 1.5)
    assert_follows(model, flow(INERTIA, WEIGHT * np.cos(angle), 0, damping=0.1))


@pytest.mark.parametrize(
    ("scene", "point", "message"),
    [
        (GEARS, {"hinge.position": 1, "motor.position": 1}, "do not allow"),
        (PENDULUM, {"bob.x": 1}, r"do not allow bob\.x = 1"),
        (PENDULUM, {"hinge.position": np.nan}, "finite"),
        (PENDULUM, {}, "must name coordinates"),
        (BALANCER, {"ground.x": 0}, "cannot move"),
        (PENDULUM, {"hinge.angel": 0}, "is not JOINT.position"),
    ],
)
def test_a_point_that_cannot_be_is_refused(tmp_path, scene, point, message):
    with pytest.raises(ValueError, match=message):
        fx2d_gym.linearize(task_of(tmp_path, scene), point)


def test_a_waiting_command_is_a_coordinate_like_any_other(tmp_path):
    env = fx2d_gym.make_vec(task_of(tmp_path, PENDULUM), 1, action_delay=1).unwrapped
    env.reset(seed=0)
    step, action = Step(env.batch.episode, [*joints(hinge=0), "lines.action_delay[0][0]"]), np.zeros(1)
    found = step.differentiate(*step.place(env.batch.worlds.read(slice(None))[0], np.zeros(3), action), action)
    exact = expm(flow(INERTIA, WEIGHT, 5, damping=0.1) * DT) * [[1], [1], [0]]
    np.testing.assert_allclose(np.c_[found.a, found.b], np.c_[exact, [0, 0, 1]], rtol=1e-3, atol=1e-6)


def test_a_pinned_world_keeps_its_substep_and_repeats_a_free_one():
    model = Model(lower(parse_spec(STIFF)).blueprint)
    tape, copies, spin = Tape(model.slots), Copies(model, model.slots, 1), model.slot("bodies", 0, "spin")
    with pinnable(tape, model):
        tape.step(0.005, 1, SWEEPS)
    tape.output("spin", tape.load(spin), per_tick=True)
    state = model.initial.copy()
    state[[spin, model.slot("bodies", 0, "vx")]] = 1.0, 0.4

    def run(halvings):
        copies.write((1, 3), state)
        return copies.run((1, 3), tape, 20, halvings=halvings)

    free = run(UNPINNED)
    taken = free["halvings"][0, 0]
    assert taken.min() > 0
    asked = np.array([taken, 0 * taken, taken + 1])
    pinned = run(asked)
    np.testing.assert_array_equal(pinned["halvings"][0], asked)
    np.testing.assert_allclose(pinned["spin"][0, 0], free["spin"][0, 0], atol=1e-4)


def test_central_differences_are_exact_for_a_parabola():
    value, changes = differences(lambda moves: (3 + moves) ** 2, np.array([[0.5]]), central=True)
    assert (value.item(), changes.item()) == (9, 3)


def subclass(task, **members):
    return type("Mine", (task,), members)


@pytest.mark.parametrize("height", ["0.1", "0.13"])
def test_a_balancer_finds_its_four_textbook_coordinates_even_if_it_starts_in_the_air(tmp_path, height):
    def reset(self, world):
        world.body("body").angle = 0.1

    model = fx2d_gym.linearize(
        subclass(task_of(tmp_path, BALANCER.replace("0, 0.1, 0", f"0, {height}, 0")), reset=reset)
    )
    assert model.names == ("wheel.x", "body.angle", "wheel.vx", "body.spin")
    np.testing.assert_allclose([*model.point[1:], *model.command], 0, atol=1e-3)
    assert_follows(model, flow(*ROLLING))


@pytest.mark.parametrize(
    ("scene", "rates"),
    [
        (GEARS, flow(INERTIA + 1e-4 * 30**2, WEIGHT, 30**2)),
        (PARALLELOGRAM, flow(2 * INERTIA + 0.49, 2 * WEIGHT + G * 0.7, 1)),
    ],
)
def test_gears_and_a_closed_loop_have_one_degree_of_freedom(tmp_path, scene, rates):
    assert_follows(fx2d_gym.linearize(task_of(tmp_path, scene)), rates)


def test_a_wheel_rolls_under_a_frame_that_is_not_at_its_centre_of_mass(tmp_path):
    model = fx2d_gym.linearize(
        task_of(tmp_path, BALANCER), dict.fromkeys(["body.x", "body.angle", "body.vx", "body.spin"], 0)
    )
    np.testing.assert_allclose(model.c[0], [-1 / 0.1, -1, 0, 0], atol=1e-2)  # the axle's angle


def test_an_encoder_counts_the_turns_on_the_way_to_the_target(tmp_path):
    task = subclass(task_of(tmp_path, BALANCER), tracking=lambda self, w: {"x": (2.0, w.body("wheel").x)})
    assert fx2d_gym.linearize(task).observation[0] == pytest.approx(-2.0 / 0.1, abs=0.01)


def test_a_taut_rope_is_a_pendulum(tmp_path):
    scene = f"""
    entities: {{cart: {{physics: {{mass: 3}}}}, load: {{pose: [0, -1.5, 0], physics: {{mass: 1}}}}}}
    joints:
      rail: {{type: prismatic, parent: world, child: cart, {MOTOR}}}
      rope: {{type: distance, parent: cart, child: load, rope: true}}
    """
    model = fx2d_gym.linearize(task_of(tmp_path, scene))
    assert model.names == ("rail.position", "load.x", "rail.speed", "load.vx")
    assert_follows(model, flow(np.diag([3, 1]), G / 1.5 * np.array([[1, -1], [-1, 1]]), [1, 0]))


@pytest.mark.parametrize("angle", [0.5, 3.0])
def test_the_rest_point_is_at_the_target_with_the_command_that_holds_it(tmp_path, angle):
    task = subclass(task_of(tmp_path, PENDULUM), tracking=lambda self, w: {"angle": (angle, w.joint("hinge").position)})
    model = fx2d_gym.linearize(task)
    np.testing.assert_allclose([*model.point, *model.command], [angle, 0, WEIGHT * np.sin(angle)], atol=2e-3)


def test_a_target_that_cannot_be_held_is_not_passed_off_as_met(tmp_path):
    task = subclass(task_of(tmp_path, PENDULUM), tracking=lambda self, w: {"angle": (1.5, w.joint("hinge").position)})
    with pytest.warns(UserWarning, match="misses angle"):
        fx2d_gym.linearize(task)


def test_a_body_in_free_fall_has_no_rest_point(tmp_path):
    with pytest.raises(ValueError, match="No rest point"):
        fx2d_gym.linearize(task_of(tmp_path, CART_POLE.replace("child: cart,", "child: cart, axis: [0, 1],")))


def test_what_the_named_coordinates_depend_on_is_added(tmp_path):
    model = fx2d_gym.linearize(task_of(tmp_path, DOUBLE.replace(MOTOR, f"{MOTOR}, motor_lag: 0.02")), joints(elbow=0))
    assert model.names == (*joints(elbow=0), *joints(shoulder=0), "shoulder.lagged_effort")


def test_an_accelerometer_feels_the_motor_and_not_the_lean(tmp_path):
    """At the centre of percussion, gravity's pull along the arc and the acceleration that it gives cancel."""
    reach = INERTIA / (2 * 0.4)

    def observe(self, world):
        return {"accel": world.body("bob").accelerometer((0, -reach))[0], "effort": world.joint("hinge").effort}

    task = subclass(task_of(tmp_path, PENDULUM.replace("damping: 0.1, ", ""), dt=0.002), observe=observe)
    model = fx2d_gym.linearize(task)
    assert model.names[2:] == ("accel.reading", "effort.reading")
    np.testing.assert_allclose(model.c @ model.b, [[reach / INERTIA], [1]], rtol=1e-3)
    np.testing.assert_allclose(model.c @ model.a, 0, atol=0.02)


@pytest.mark.parametrize("share", [0.3, 1.3])
def test_a_command_that_arrives_within_a_step(tmp_path, share):
    model = fx2d_gym.linearize(task_of(tmp_path, PENDULUM, substeps=40), action_delay=share)
    rates = flow(INERTIA, WEIGHT, 1, damping=0.1)
    first = expm(rates * 0.7 * DT)[:2, 2]
    second = expm(rates * 0.7 * DT)[:2, :2] @ expm(rates * 0.3 * DT)[:2, 2] + expm(rates * DT)[:2, :2] @ first
    pulse = [(np.linalg.matrix_power(model.a, int(share) + k) @ model.b)[:2, 0] for k in (0, 1)]
    np.testing.assert_allclose(pulse, [first, second], rtol=0.02)


def test_a_model_that_the_simulator_does_not_bear_out_says_so(tmp_path):
    """A sensor with a square root has no slope at 0."""

    def observe(self, world):
        return {"flow": np.sign(speed := world.joint("hinge").speed) * np.sqrt(abs(speed))}

    with pytest.warns(UserWarning, match="from its linear model"):
        model = fx2d_gym.linearize(
            subclass(task_of(tmp_path, PENDULUM.replace("damping: 0.1", "damping: 9")), observe=observe)
        )
    assert model.error > 0.1
