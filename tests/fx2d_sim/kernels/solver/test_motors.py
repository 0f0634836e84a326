"""Limits, motors and springs against closed forms."""

import math
from dataclasses import replace

import numpy as np
import pytest
from mechanisms import DT, G, advance, axis, chain, column, energy, run, widest_gap, world

from fx2d_sim.kernels.constants import LONGEST_SUBSTEP
from fx2d_sim.kernels.data.tables import Stage
from fx2d_sim.model.model import Model
from fx2d_sim.spec.parts import (
    FREE,
    LOCKED,
    WORLD,
    AxisPart,
    BodyPart,
    ControlMode,
    FrameKind,
    JointPart,
)

POSITION, VELOCITY, EFFORT = ControlMode


def slider(mass=1.0, velocity=0.0, gravity=0.0, **rule):
    joint = JointPart(WORLD, 0, axes=(AxisPart(**rule), LOCKED, LOCKED))
    return world([BodyPart(velocity=(velocity, 0, 0), mass=mass)], [joint], gravity=(gravity, 0))


def history(sim, seconds, field="position", k=0):
    return np.array([(time, axis(sim, 0, k)[field]) for time in run(sim, seconds)]).T


@pytest.mark.parametrize("links", [1, 3])
def test_limits_hold_under_full_effort(links):
    sim = world(*chain(links, hinge=AxisPart(lower=-0.5, upper=0.7, mode=EFFORT, max_effort=50)))
    rng, angles = np.random.default_rng(links), []
    for _ in range(20):
        sim.rows("axes")["target"][2::3] = rng.choice([-50, 50], links)
        angles += [sim.rows("axes")["position"][2::3].copy() for _ in run(sim, 0.4)]
    assert np.min(angles) == pytest.approx(-0.5, abs=1e-3)
    assert np.max(angles) == pytest.approx(0.7, abs=1e-3)


def test_a_slider_stops_at_its_limit():
    _, positions = history(slider(lower=-1, upper=1, mode=EFFORT, target=1e4), 1)
    assert positions.max() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("links", [1, 3, 6])
def test_limits_add_no_energy(links):
    sim = world(*chain(links, hinge=AxisPart(lower=-0.9, upper=0.3)))
    scale = G * column(sim, "x").sum()
    energies = np.array([energy(sim) for _ in run(sim, 5)]) / scale
    assert (energies - np.minimum.accumulate(energies)).max() < 2e-3
    assert energies.max() < 1e-4  # a free swing keeps it, to second order


def test_a_body_that_starts_past_its_limit_comes_back_without_speed():
    sim = slider(lower=0.3, upper=1)
    assert np.abs(history(sim, 1, "speed")[1]).max() < 1e-4
    assert axis(sim, 0, 0)["position"] == pytest.approx(0.3, abs=1e-3)


def test_a_compliant_limit_yields_by_its_compliance():
    sim = advance(slider(gravity=10, upper=0, limit_compliance=1e-3, damping=30), 3)
    assert axis(sim, 0, 0)["position"] == pytest.approx(0.01, rel=0.01)


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("frequency", [10, 40, 100, 300, 1000, 1e4, 1e6])
def test_a_compliant_limit_is_a_spring_that_never_gains_energy(frequency, side):
    """A blow's timing moves with its speed. docs/solver.md derives the loss, and backward Euler's share damps it."""
    phase = frequency * LONGEST_SUBSTEP
    for speed in np.linspace(1, 1.1, 5):
        rule = {"upper" if side > 0 else "lower": 0.05 * side, "limit_compliance": frequency**-2.0}
        kept = (axis(advance(slider(velocity=side * speed, **rule), 0.5), 0, 0)["speed"] / speed) ** 2
        assert 1 - 1.25 * phase**2 - math.pi * phase**5 - 1e-4 < kept < 1 + 1e-4


@pytest.mark.parametrize("armature", [0, 0.999])
def test_compliant_limits_that_meet_are_a_spring_both_ways(armature):
    sim = slider(1 - armature, velocity=1, armature=armature, lower=0, upper=0, limit_compliance=1 / 400)
    time, position = history(sim, 1)
    np.testing.assert_allclose(position, np.sin(20 * time) / 20, atol=0.01 / 20)


@pytest.mark.parametrize("armature", [0, 0.5, 0.99])
def test_a_servo_is_as_accurate_on_an_armature_as_on_a_mass(armature):
    sim = slider(mass=1 - armature, armature=armature, mode=POSITION, pid=(400, 0, 40), target=0.1)
    for time in 0.2 * np.arange(1, 30):  # in radians of its critically damped response
        sim.step(0.01, 1)
        assert axis(sim, 0, 0)["position"] == pytest.approx(0.1 * (1 - (1 + time) * math.exp(-time)), abs=5e-4)


def test_a_soft_limit_yields_by_its_soft_mass():
    sim = advance(slider(mass=2, gravity=10, upper=0, limit_softness=0.05, limit_soft_mass=5), 3)
    assert axis(sim, 0, 0)["position"] == pytest.approx(2 * 10 * 0.05**2 / 5, rel=0.01)


def test_a_compliant_lock_yields_by_its_compliance():
    sim = advance(slider(gravity=10, locked=True, compliance=1e-4), 5)
    assert axis(sim, 0, 0)["position"] == pytest.approx(1e-3, rel=0.01)


@pytest.mark.parametrize("links", [1, 3, 8])
@pytest.mark.parametrize(
    ("gains", "cap"),
    [((1e8, 0, 0), math.inf), ((math.inf, 0, 0), math.inf), ((1e8, 0, 1e8), math.inf), ((1e8, 0, 1e7), 500)],
)
def test_huge_gains_are_stable(links, gains, cap):
    sim = world(*chain(links, hinge=AxisPart(mode=POSITION, pid=gains, target=0.4, max_effort=cap)))
    assert max(widest_gap(sim) for _ in run(sim, 8)) < 0.01
    hinges = sim.rows("axes")[2::3]
    assert hinges["position"] == pytest.approx(0.4, abs=2e-3)
    assert hinges["speed"] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("links", [1, 3, 8])
def test_a_huge_gain_under_a_cap_gives_no_more_than_the_work_of_the_cap(links):
    sim = world(*chain(links, hinge=AxisPart(mode=POSITION, pid=(1e8, 0, 0), target=0.4, max_effort=500)))
    assert max(energy(sim) for _ in run(sim, 8)) < 1.02 * links * 500 * 0.4


@pytest.mark.parametrize("p", [1e2, 1e3, 1e4, 1e5, 1e6])
def test_no_undamped_gain_adds_energy(p):
    sim = world(*chain(3, hinge=AxisPart(mode=POSITION, pid=(p, 0, 0), target=1.0)), gravity=(0, 0))
    assert max(energy(sim) for _ in run(sim, 3)) < 1.02 * 3 * p / 2


@pytest.mark.parametrize("mode", ControlMode)
@pytest.mark.parametrize("p", [30, 1e8])
def test_a_motor_never_exceeds_its_cap(mode, p):
    """Judged by the body's own change of momentum, under blows that a stiff motor would resist."""
    sim, rng = slider(mass=2, mode=mode, pid=(p, 5, 0.5), max_effort=3), np.random.default_rng(0)
    efforts = []
    for index in range(600):
        blow = 100 * rng.normal() * (index % 50 == 49)
        if index % 200 == 100:
            sim.rows("axes")["target"][0] = rng.uniform(-5, 5)
        sim.rows("bodies")["force_x"][0], before = blow, column(sim, "vx")[0]
        advance(sim, DT)
        efforts.append(2 * (column(sim, "vx")[0] - before) / DT - blow)
        assert axis(sim, 0, 0)["effort"] == pytest.approx(efforts[-1], abs=2e-3)
        assert abs(axis(sim, 0, 0)["effort"]) <= 3
    assert np.abs(efforts).max() == pytest.approx(3, abs=2e-3)


@pytest.mark.parametrize("mode", [POSITION, VELOCITY])
def test_a_long_stall_is_no_worse_than_a_short_one(mode):
    def recovery(stall):
        sim = slider(mode=mode, pid=(20, 10, 6 * (mode is POSITION)), target=1, max_effort=5, upper=0)
        advance(sim, stall).rows("axes")["upper"][0] = 1e6
        return history(sim, 5, "position" if mode is POSITION else "speed")[1]

    assert recovery(20) == pytest.approx(recovery(2), abs=1e-4)
    assert recovery(20)[-1] == pytest.approx(1, abs=0.02)


def test_the_integral_removes_a_steady_load():
    sim = advance(slider(gravity=-G, mode=POSITION, pid=(100, 200, 20), target=0.5), 10)
    assert (axis(sim, 0, 0)["position"], axis(sim, 0, 0)["effort"]) == pytest.approx((0.5, G), abs=1e-3)


def test_velocity_mode_is_a_first_order_lag():
    times, speeds = history(slider(mass=2, mode=VELOCITY, pid=(10, 0, 0.5), target=3), 1, "speed")
    assert speeds == pytest.approx(3 * (1 - np.exp(-10 / 2.5 * times)), abs=1e-3)


@pytest.mark.parametrize(("hertz", "ratio"), [(1, 0.0), (4, 0.05), (4, 0.5), (10, 0.1)])
def test_a_spring_has_its_frequency_and_decay(hertz, ratio):
    omega = math.tau * hertz
    spring = AxisPart(rest=1, stiffness=3 * omega**2, damping=6 * ratio * omega)
    joint = JointPart(WORLD, 0, axes=(spring, FREE, FREE), frame=FrameKind.DISTANCE)
    stretch = history(world([BodyPart((0.66, 0.88, 0), mass=3)], [joint], gravity=(0, 0)), 2 / hertz)[1] - 1
    # A damped oscillation obeys x[n+1] = a x[n] + b x[n-1], whose root is exp((-ζ + i sqrt(1 - ζ²)) ω dt).
    a, b = np.linalg.lstsq(np.c_[stretch[1:-1], stretch[:-2]], stretch[2:])[0]
    pole = np.log(np.roots([1, -a, -b])[0]) / DT
    assert abs(pole) == pytest.approx(omega, rel=0.01)
    assert -pole.real / omega == pytest.approx(ratio, rel=0.01, abs=1e-4)


def test_a_damped_spring_keeps_its_decay_at_half_a_radian_a_substep():
    omega, ratio = 0.5 / DT, 0.3
    sim, positions = slider(velocity=1, stiffness=omega**2, damping=2 * ratio * omega), []
    for _ in range(20):
        sim.step(DT, 1)
        positions.append(axis(sim, 0, 0)["position"])
    a, b = np.linalg.lstsq(np.c_[positions[1:-1], positions[:-2]], positions[2:])[0]
    assert -np.log(np.roots([1, -a, -b])[0]).real / DT == pytest.approx(ratio * omega, rel=0.01)


@pytest.mark.parametrize("stiffness", [3e4, 1e5, 3e5, 1e6, 1e7])
@pytest.mark.parametrize(("disabled", "seconds"), [(Stage(0), 0.002), (Stage.REFINEMENT, 0.5)])
def test_many_springs_on_one_body_gain_no_energy(stiffness, disabled, seconds, monkeypatch):
    """Also where the substep cannot be made short enough for them."""
    monkeypatch.setattr(Model, "_disabled", disabled)
    spring = JointPart(WORLD, 0, axes=(AxisPart(stiffness=stiffness), FREE, FREE), frame=FrameKind.FIXED)
    sim = world([BodyPart(velocity=(1, 0, 0))], [spring] * 100, gravity=(0, 0))
    assert max(abs(column(sim, "vx")[0]) for _ in run(sim, seconds, min(seconds, DT))) <= 1


def test_a_wrapping_hinge_takes_the_short_way_round():
    motor = AxisPart(mode=POSITION, pid=(50, 0, 15), target=-3.0, wraps=True)
    sim = advance(world([BodyPart((0, 0, 3.0))], [JointPart(WORLD, 0, axes=(LOCKED, LOCKED, motor))]), 4)
    assert (sim.pose(0)[2], axis(sim, 0)["position"]) == pytest.approx((math.tau - 3, -3), abs=1e-3)


def test_a_hanging_load_shows_in_the_reaction_and_breaks_a_weak_joint():
    bodies, joints = chain(3, tip_mass=10, angle=-math.pi / 2)
    reactions = advance(world(bodies, joints), 1).rows("joints")["reaction"]
    assert reactions == pytest.approx(np.array([(0, mass * G, 0) for mass in (12, 11, 10)]), rel=0.01, abs=1e-3)
    sim = advance(world(bodies, [replace(joint, break_force=11.5 * G) for joint in joints]), 1)
    assert sim.rows("joints")["active"].tolist() == [0, 1, 1]
    assert column(sim, "vy") == pytest.approx(-G, rel=0.01)


def test_a_target_spring_is_capped_as_a_vector():
    spring = AxisPart(stiffness=1000, damping=40)
    joint = JointPart(WORLD, 0, (30, 40), axes=(spring, spring, FREE), frame=FrameKind.FIXED, max_force=10)
    sim = advance(world([BodyPart(mass=2)], [joint], gravity=(0, 0)), 1)
    assert (column(sim, "vx")[0], column(sim, "vy")[0]) == pytest.approx((3, 4), rel=1e-3)


def test_a_rope_is_slack_and_then_a_pendulum():
    rope = JointPart(WORLD, 0, axes=(AxisPart(upper=1.0), FREE, FREE), frame=FrameKind.DISTANCE)
    sim = advance(world([BodyPart((0, -0.1, 0))], [rope]), 0.3)
    assert column(sim, "vy")[0] == pytest.approx(-0.3 * G, rel=1e-4)
    assert advance(sim, 1).pose(0)[1] == pytest.approx(-1, abs=1e-3)
    sim = world([BodyPart((1, 0, 0))], [rope])
    assert max(abs(energy(sim)) for _ in run(sim, 10)) < 0.01 * G
