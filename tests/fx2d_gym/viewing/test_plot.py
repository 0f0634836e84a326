"""The plot's scale, axes and units."""

from math import inf, nan, sin

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fx2d_gym
from fx2d_gym.envs.cart_pole.task import CartPole
from fx2d_gym.viewing.live import open_live
from fx2d_gym.viewing.plot import Plot, Reading
from fx2d_sim import parse_scene


def labels(axis):
    return [label for _, label in axis.ticks]


def test_a_ripple_stays_small_until_the_plot_is_fitted():
    plot = Plot("hinge", Reading(0.0, 0.0, "rad"), (-1.0, 1.0))
    for step in range(1051):
        plot.record(step / 100, Reading(0.5, 0.5 + 0.002 * sin(step), "rad"))
    assert (plot.y.title, labels(plot.y)) == ("hinge (rad)", ["-1", "-0.5", "0", "0.5", "1"])
    assert (plot.x.low, plot.x.high, labels(plot.x)) == (4.5, 10.5, ["5", "6", "7", "8", "9", "10"])
    plot.fit()
    assert labels(plot.y) == ["0.498", "0.499", "0.5", "0.501", "0.502"]
    assert plot.readouts()[0] == "target 0.500000 rad"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(width=32) | st.sampled_from([0.0, nan, inf]), min_size=1, max_size=8))
def test_the_scale_holds_every_sample_and_never_narrows_by_itself(values):
    plot = Plot("x", Reading(0.0, 0.0, ""), (0.0, 0.0))
    for step, value in enumerate(values):
        before = plot.y
        plot.record(step / 10, Reading(values[0], value, ""))
        assert plot.y.low <= before.low and plot.y.high >= before.high
    for _ in range(2):
        assert all(plot.y.low <= value <= plot.y.high for _, *pair in plot.samples for value in pair)
        assert 2 <= len(set(labels(plot.y))) == len(plot.y.ticks) <= 8
        plot.fit()


def test_a_reset_keeps_the_scale_and_a_new_mode_changes_the_unit():
    scene = parse_scene("""
        entities: {cart: {collision: {geometry: {circle: 0.2}}}}
        joints: {rail: {type: prismatic, parent: world, child: cart, pid: [100, 0, 20]}}
    """)
    live, rail = open_live(scene), scene.get_joint("rail")
    rail.set_position(7.0, instant=False)
    live.advance(0.1)
    rail.set_position(0.0, instant=False)
    live.reset()
    assert live.plot.y.high > 7 and list(live.plot.samples) == [(0.0, 0.0, 0.0)]
    rail.set_control_mode("velocity")
    live.step()
    assert live.plot.y.title == "rail (m/s)"


def test_units_follow_from_what_a_tracked_value_is_computed_from():
    class Tracked(CartPole):
        scene = CartPole.folder / "scene.yaml"
        units = {"stated": "°"}

        def tracking(self, world):
            pole, hinge, rail = world.body("pole"), world.joint("hinge"), world.joint("rail")
            actuals = {
                "tip": pole.point((0.0, 0.5)),
                "tilt": pole.angle,
                "spin": hinge.speed,
                "slip": pole.vx - rail.speed,
                "force": rail.effort,
                "degrees": 57.3 * hinge.position,
                "stated": 57.3 * hinge.position,
                "mixed": rail.position + rail.speed,
                "sine": np.sin(hinge.position),
            }
            return {name: (0.0, actual) for name, actual in actuals.items()}

    units = [reading.unit for reading in open_live(Tracked).signals().values()]
    assert units == ["m", "m", "rad", "rad/s", "m/s", "N", "", "°", "", "", "N"]


@pytest.mark.parametrize("task", fx2d_gym.task_names("suite"))
def test_all_that_a_shipped_task_plots_has_a_unit(task):
    assert all(reading.unit for reading in open_live(task).signals().values())
