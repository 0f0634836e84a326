"""The servo and under-actuated tasks against their equations of motion, at their default substeps."""

import gymnasium
import numpy as np
import pytest
from lagrange import Mechanism, slopes
from numpy import cos, sin

import fx2d_gym

TOLERANCE = 0.005
"""Of the distance that each coordinate covers."""


def capsule_inertia(mass, length, radius):
    """Of a flat plate: a rectangle and two half discs."""
    box, disc = 2 * radius * length, np.pi * radius**2
    ends = disc * (radius**2 / 2 + length**2 / 4 + 4 * length * radius / (3 * np.pi))
    return mass * (box * (length**2 + 4 * radius**2) / 12 + ends) / (box + disc)


def joint_control():
    return Mechanism(
        lambda angle, x: [(capsule_inertia(1, 0.8, 0.05) + 0.4**2, angle), (2, x)],
        lambda angle, _: 9.81 * 0.4 * sin(angle),
        lambda q, speeds: speeds * [0.1, 1],
        np.eye(2),
    )


def arm():
    masses, inertias = [1.5, 1, 0.5], [capsule_inertia(1.5, 0.5, 0.045), capsule_inertia(1, 0.4, 0.035), 0.005]
    levers = np.array([[0.25, 0, 0], [0.5, 0.2, 0], [0.5, 0.4, 0.3]])

    def parts(*q):
        angles = np.cumsum(q)
        places = [*levers @ cos(angles), *levers @ sin(angles), *angles, *q]
        return list(zip([*masses, *masses, *inertias, 0.1, 0.1, 0.1], places, strict=True))

    return Mechanism(parts, lambda *q: 9.81 * (masses @ levers @ sin(np.cumsum(q))), lambda q, v: 0.5 * v, np.eye(3))


def pendulum():
    return Mechanism(lambda angle: [(1 / 3, angle)], lambda angle: 5 * cos(angle), lambda q, speeds: 0, [[1]])


def spring_lengths(flex):
    return [np.sqrt((0.25 * cos(flex)) ** 2 + (0.25 * sin(flex) - ear) ** 2) for ear in (0.16, -0.16)]


def flex_joint():
    reduced_mass, rate = 0.3 / 1.3, 2 * np.pi * 3

    def drag(q, speeds):
        levers = slopes(spring_lengths, q[1:])
        return np.array([0.05, 2 * reduced_mass * 0.02 * rate * np.sum(levers**2)]) * speeds

    return Mechanism(
        lambda hub, flex: [(0.05, hub), (0.009 + 0.3 * 0.3**2 + 0.0002 + 0.2 * 0.6**2, hub + flex)],
        lambda _, flex: sum(reduced_mass * rate**2 * (s - np.hypot(0.25, 0.16)) ** 2 / 2 for s in spring_lengths(flex)),
        drag,
        [[1], [0]],
    )


def cart_pole():
    return Mechanism(
        lambda x, lean: [(1, x), (0.1, x - 0.5 * sin(lean)), (0.1, 0.5 * cos(lean)), (0.1 / 12, lean)],
        lambda _, lean: 0.1 * 9.8 * 0.5 * cos(lean),
        lambda q, speeds: 0,
        [[1], [0]],
    )


def acrobot():
    return Mechanism(
        lambda a, b: [(1.25, a), (1, sin(a) + sin(a + b) / 2), (1, cos(a) + cos(a + b) / 2), (1, a + b)],
        lambda a, b: -9.8 * (1.5 * cos(a) + 0.5 * cos(a + b)),
        lambda q, speeds: 0,
        [[0], [1]],
    )


def crane():
    return Mechanism(
        lambda x, sway: [(3, x), (1, x + 1.5 * sin(sway)), (1, 1.5 * cos(sway))],
        lambda _, sway: -9.81 * 1.5 * cos(sway),
        lambda q, speeds: speeds * [1, 0],
        [[1], [0]],
    )


def ball_beam():
    """The ball rolls without slipping, with its centre 0.065 m above the beam's."""

    def ball(tilt, s):
        return s * cos(tilt) - 0.065 * sin(tilt), s * sin(tilt) + 0.065 * cos(tilt)

    return Mechanism(
        lambda tilt, s: [(0.15, tilt), (0.0002, tilt - s / 0.05), *((0.2, place) for place in ball(tilt, s))],
        lambda tilt, s: 0.2 * 9.81 * ball(tilt, s)[1],
        lambda q, speeds: speeds * [0.1, 0],
        [[1], [0]],
    )


def segway():
    """The wheel rolls without slipping. The axle turns by the wheel's angle less the lean."""

    def parts(lean, axle, across, along):
        x, reach = 0.2 * (axle + lean), 0.8 + along
        frame = [(10, x + 0.35 * sin(lean)), (10, 0.35 * cos(lean)), (0.6 + 0.015, lean)]
        parcel = [(2, x + reach * sin(lean) + across * cos(lean)), (2, reach * cos(lean) - across * sin(lean))]
        return [(3 + 0.06 / 0.2**2, x), *frame, *parcel]

    def potential(lean, axle, across, along):
        weight = 9.81 * (10 * 0.35 * cos(lean) + 2 * ((0.8 + along) * cos(lean) - across * sin(lean)))
        return weight + 400 * across**2 / 2 + 1000 * (along - 0.02) ** 2 / 2

    return Mechanism(parts, potential, lambda q, speeds: speeds * [0, 0, 15, 40], [[0], [1], [0], [0]])


# The mechanism; its coordinates and then their speeds, by observation; and how many seconds to follow it for.
CASES = {
    "JointControl": (joint_control, "positions_0 positions_1 speeds_0 speeds_1", 1.0),
    "Arm": (arm, "angles_0 angles_1 angles_2 speeds_0 speeds_1 speeds_2", 0.5),
    "Pendulum": (pendulum, "angle speed", 1.0),
    "FlexJoint": (flex_joint, "hub flex hub_speed flex_speed", 1.0),
    "CartPole": (cart_pole, "position angle velocity speed", 0.5),
    "Acrobot": (acrobot, "angles_0 angles_1 speeds_0 speeds_1", 1.0),
    "Crane": (crane, "position sway velocity sway_speed", 1.0),
    "BallBeam": (ball_beam, "angle position speed velocity", 0.5),
    "Segway": (segway, "lean axle mount_0 mount_1 lean_speed axle_speed mount_speed_0 mount_speed_1", 0.5),
}


def worst_error(name, **options):
    """Replay the baseline's efforts, with no feedback, through a manoeuvre in each of four episodes."""
    build, names, seconds = CASES[name]
    kind = fx2d_gym.find_task(name)
    options |= dict.fromkeys(kind.ranges, 0.0)
    columns = [fx2d_gym.make(name).unwrapped.observation_names.index(key) for key in names.split()]
    played = fx2d_gym.rollout(name, "controller", 4, record=("observation", "effort"), **options)
    steps, errors, travels = round(seconds / kind.dt), [], []
    for seen, efforts, length in zip(
        *map(played.trajectories.get, ("observation", "effort")), played.lengths, strict=True
    ):
        # These two swing fastest near the end of their way up.
        first = {"Acrobot": length - steps - 1, "CartPole": 20}.get(name, 0)
        states = seen[first : first + steps + 1, columns].astype(float)
        exact = build().follow(states[0], efforts[first : first + steps], kind.dt)
        errors.append(abs(fx2d_gym.wrap(states[1:, : exact.shape[1]] - exact)).max(axis=0))
        travels.append(abs(np.diff(exact, axis=0)).sum(axis=0))
    return np.max(errors, axis=0) / np.max(travels, axis=0)


@pytest.mark.parametrize("name", CASES)
def test_a_manoeuvre_follows_the_equations_of_motion(name):
    assert worst_error(name).max() < TOLERANCE


def reacher_error(**options):
    played = fx2d_gym.rollout("Reacher", "controller", 16, record=("observation", "action", "reward"), **options)
    peer, errors, travels = gymnasium.make("Reacher-v5").unwrapped, [], []
    for seen, actions in zip(*map(played.trajectories.get, ("observation", "action")), strict=True):
        peer.set_state(np.r_[seen[0, 10:], seen[0, 4:6]], np.r_[seen[0, 6:8], 0, 0])
        np.testing.assert_allclose(seen[0, :10], peer._get_obs(), atol=1e-6)
        exact = np.array([(peer.step(action), peer.data.qpos[:2].copy())[1] for action in actions[:-1]])
        errors.append(abs(fx2d_gym.wrap(seen[1:, 10:] - exact)).max(axis=0))
        travels.append(abs(np.diff(exact, axis=0)).sum(axis=0))
    return np.max(errors, axis=0) / np.max(travels, axis=0)


def test_reacher_follows_gymnasiums_through_whole_episodes():
    pytest.importorskip("mujoco")
    assert reacher_error().max() < TOLERANCE


def acrobot_energy_error(**options):
    """Energy from nowhere would shorten the swing-up, so compare what it gains with the motor's work."""
    played = fx2d_gym.rollout("Acrobot", "controller", 16, record=("observation", "effort"), **options)
    mechanism, shares = acrobot(), []

    def energy(q, speeds):
        masses = np.array([mass for mass, _ in mechanism.parts(*q)])
        velocities = slopes(lambda *q: [place for _, place in mechanism.parts(*q)], q) @ speeds
        return masses @ velocities**2 / 2 + mechanism.potential(*q)

    for episode, length in enumerate(played.lengths):
        seen, efforts = (played.trajectories[key][episode, :length].astype(float) for key in ("observation", "effort"))
        work = efforts[:-1, 0] @ fx2d_gym.wrap(np.diff(seen[:, 1]))
        shares.append((energy(seen[-1, :2], seen[-1, 2:4]) - energy(seen[0, :2], seen[0, 2:4])) / work - 1)
    return np.array(shares)


def test_acrobot_gains_the_energy_that_its_motor_puts_in():
    assert abs(acrobot_energy_error()).max() < TOLERANCE
