"""PegInsertion and PickAndPlace pose the problems that their pages say, and their controllers solve them."""

import numpy as np
import pytest

import fx2d_gym

TASKS = "PegInsertion", "PickAndPlace"


@pytest.mark.parametrize("side", ["pid", "agent"])
@pytest.mark.parametrize("name", TASKS)
def test_the_stored_controllers_succeed_and_owe_nothing_to_the_substep(name, side):
    for factor in 1, 8:
        result = fx2d_gym.rollout(name, side, 64, substeps=factor * fx2d_gym.find_task(name).substeps, threads=1)
        assert result.success.mean() >= 0.9


@pytest.mark.parametrize("name", TASKS)
def test_the_sparse_reward_is_the_success_and_can_be_relabelled(name):
    env, policy = fx2d_gym.make(name, observation_type="goal"), fx2d_gym.reference_policy(name)
    seen, rewards = env.reset(seed=1)[0], []
    for _ in range(100):
        seen, reward, _, _, info = env.step(policy.predict(seen)[0])
        assert reward == info["is_success"] - 1
        assert reward == env.unwrapped.compute_reward(seen["achieved_goal"], seen["desired_goal"], info)
        rewards.append(reward)
    assert set(rewards) == {-1, 0}


@pytest.mark.parametrize("name", TASKS)
def test_the_observation_does_not_reveal_the_goal(name):
    env = fx2d_gym.make(name, observation_type="goal").unwrapped
    env.reset(seed=0)
    start, before = env.get_state(), env.step(np.zeros(3))[0]
    env.set_state(start)
    env.modify(lambda world: setattr(world.vars, "goal", world.vars.goal + 0.01))
    after = env.step(np.zeros(3))[0]
    np.testing.assert_array_equal(before["observation"], after["observation"])
    np.testing.assert_allclose(after["desired_goal"] - before["desired_goal"], 0.01, atol=1e-6)


def hold(name, action, steps, record, episodes=1, **options):
    actions = np.tile(np.float32(action), (episodes, steps, 1))
    return fx2d_gym.rollout(name, actions, record={"value": record}, **options).trajectories["value"]


class Poised(fx2d_gym.find_task("PegInsertion")):
    """Upright, over the measured mouth."""

    def reset(self, world):
        super().reset(world)
        world.motors.position = np.stack([world.vars.mouth[0], 0.001, 0.0])


@pytest.mark.parametrize(("offset", "enters"), [(0.0004, True), (-0.0004, True), (0.0007, False), (-0.002, False)])
def test_a_straight_push_enters_only_within_half_the_clearance(offset, enters):
    options = {"clearance": 0.001, "offset": offset, "tilt": 0, "vary": {"angle.damping": 1000}}
    depth = -hold(Poised, (0, -0.2, 0), 20, lambda world: world.joint("y").position, **options)[0, -1]
    assert depth == pytest.approx(0.019 * enters, abs=0.0002)


def test_a_blocked_peg_is_charged_for_the_dampers_force_beyond_the_safe_one():
    class Blocked(Poised):
        def reset(self, world):
            super().reset(world)
            world.joint("x").position = world.vars.mouth[0] + 0.05

    cost = hold(Blocked, (0, -0.5, 0), 10, lambda world: Blocked().costs(world)["force"], tilt=0)[0, -1]
    assert cost == pytest.approx((400 * 0.05 - 10) * 0.05, rel=0.01)


@pytest.mark.parametrize(("friction", "twist", "jams"), [(0.5, 0.1, True), (0.5, 0.3, True), (0.0, 0.1, False)])
def test_a_peg_that_is_twisted_in_the_hole_jams_by_friction(friction, twist, jams):
    options = {"engaged": 1, "clearance": 0.0002, "tilt": 0, "vary": {"peg.friction": friction}}
    height = hold("PegInsertion", (0, -0.2, twist), 20, lambda world: world.body("peg").y, 16, **options)
    # A twist of 0.2 N m presses the two walls with over 10 N each, while the peg is 20 mm deep or less.
    shallow = (height[:, 0] < -0.005) & (height[:, 4] > -0.02)
    assert shallow.any()
    np.testing.assert_allclose((height[:, 9] - height[:, 19])[shallow], 0.0 if jams else 0.01, atol=0.001)


@pytest.mark.parametrize("shape", [0, 1])
@pytest.mark.parametrize(("share", "holds"), [(1.1, True), (0.9, False)])
def test_a_grasp_holds_only_if_its_friction_bears_the_weight(shape, share, holds):
    # The motor's 20 N is shared by two fingers, and each has a coefficient of 0.8.
    action, options = (0, 0, -share * 0.2 * 9.81 / 0.8 / 20), {"shape": shape, "held": 1, "payload": 0}
    body = ("box", "disc")[shape]
    height = hold("PickAndPlace", action, 30, lambda world: world.body(body).y - world.body("hand").y, **options)
    assert (abs(height[0, -1]) < 0.01) == holds


def test_one_object_of_its_drawn_size_rests_on_the_table():
    def state(world):
        bodies = [world.body(name) for name in ("box", "disc", "wedge")]
        return np.hstack([[body.enabled for body in bodies], [body.y for body in bodies], world.vars.extent])

    enabled, heights, extent = np.split(hold("PickAndPlace", (0, 0, 0), 10, state, 64)[:, -1], [3, 6], axis=1)
    assert (enabled.sum(1) == 1).all() and enabled.any(0).all()
    np.testing.assert_allclose(heights[enabled > 0], extent[:, 1] / 2, atol=2e-4)
    assert np.ptp(extent[:, 0]) > 0.025 and np.ptp(extent[:, 1] / extent[:, 0]) > 0.5
