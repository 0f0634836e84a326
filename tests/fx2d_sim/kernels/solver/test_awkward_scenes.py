"""The laws in degenerate poses, on light bodies between heavy things, and from starts that violate a joint."""

import numpy as np
import pytest
from awkward_scenes import armoured, dislocated, finned, five_bar, hoist, hung, wedged
from mechanisms import G
from random_scenes import SUBSTEPS, energies, energy_range, histories

SEEDS = range(20)
cases = pytest.mark.parametrize(
    ("seed", "substep", "batch"), [(seed, SUBSTEPS[seed % 5], seed % 7 == 0) for seed in SEEDS]
)


def positions(model, state):
    return model.rows(state, "axes")["position"].copy()


def widest_gap(sim):
    locked = [axis.locked for joint in sim.model.joints for axis in joint.axes]
    return abs(sim.rows("axes")["position"] - sim.rows("axes")["rest"])[locked].max(initial=0)


@cases
def test_a_weight_that_reaches_its_pulley_gains_no_energy(seed, substep, batch):
    for values in histories(hoist(seed), substep, 4, energies, batch):
        assert energy_range(values)[1] < 0.01


@cases
def test_ropes_keep_their_length_under_a_heavy_load(seed, substep, batch):
    assert histories(hung(seed), substep, 2, positions, batch)[..., ::3].max() < 0.5 + 0.005


@cases
def test_a_light_fin_slows_its_hull(seed, substep, batch):
    sim, exact = finned(seed)
    speeds = histories(sim, substep, 1, lambda model, state: model.rows(state, "bodies")["vx"][0], batch)[0]
    np.testing.assert_allclose(speeds, exact(0.05 * np.arange(21)), atol=0.02 * speeds[0])
    assert speeds.min() > 0


@cases
def test_links_that_are_all_armature_follow_their_motor(seed, substep, batch):
    sim, k, exact = armoured(seed)
    speeds = histories(sim, substep, 1, lambda model, state: model.rows(state, "axes")["speed"][k], batch)[0]
    np.testing.assert_allclose(speeds[4:], [exact(0.05 * i) for i in range(4, 21)], atol=0.01)


@cases
def test_joints_that_start_apart_close_and_throw_nothing(seed, substep, batch):
    sim = dislocated(seed)
    assert histories(sim, substep, 2, energies, batch)[..., 0].max() < 1e-3 * sum(
        b.mass for b in sim.model.blueprint.bodies
    )
    assert batch or widest_gap(sim) < 1e-3


@cases
def test_a_five_bar_that_starts_open_and_straight_closes(seed, substep, batch):
    sim = five_bar(seed)
    assert histories(sim, substep, 1, energies, batch)[..., 0].max() < 1.2 * G * 0.6  # all its weight, its whole reach
    assert batch or widest_gap(sim) < 5e-3


@cases
def test_hinged_shapes_that_cannot_part_gain_no_energy(seed, substep, batch):
    sim = wedged(seed)
    for values in histories(sim, substep, 1, energies, batch):
        assert values[:, 0].max() < 1.01 * values[0, 0]
