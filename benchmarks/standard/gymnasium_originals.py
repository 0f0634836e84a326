"""The originals of the Gymnasium tasks.

Ours takes one step from a state of the original. Then the original takes that step again with its physics replaced
by our result, so that its own code gives the observation and the reward of exactly our state.
"""

from abc import abstractmethod
from itertools import count as seeds
from itertools import cycle
from typing import Any
from unittest.mock import Mock, patch

import gymnasium
import numpy as np

import fx2d_gym
from fx2d_gym import Network, Value, World
from fx2d_gym.envs.gymnasium.swimmer import task as swimmer
from fx2d_gym.envs.half_cheetah import task as half_cheetah
from standard.original import Original, Pair, Parity, Published, explore

STATES_IN_AN_EPISODE = 100


class GymnasiumOriginal(Original):
    """A state is a dict of arrays, with the same keys for both engines."""

    version: str
    episodes = 50

    def __init__(self) -> None:
        self.name = type(self).__name__
        self.envpool_id = f"{self.name.removeprefix('Gym')}-{self.version}"
        self.wrapped = gymnasium.make(self.envpool_id)
        self.env: Any = self.wrapped.unwrapped
        self.task: Any = fx2d_gym.find_task(self.name)

    @abstractmethod
    def their_state(self) -> dict[str, Any]: ...

    @abstractmethod
    def place(self, world: World, **state: Value) -> None: ...

    @abstractmethod
    def our_state(self, world: World) -> dict[str, Value]: ...

    @abstractmethod
    def replay(self, before: dict[str, Any], action: Any, after: dict[str, Any]) -> tuple[Any, float]:
        """The original's observation and reward for a step between these states."""

    def start(self, seed: int) -> Any:
        """Begin an episode whose states are to be compared."""
        return self.wrapped.reset(seed=seed)[0]

    def step(self, action: Any) -> tuple[Any, float, bool]:
        observation, reward, *ends, _ = self.wrapped.step((action * self.env.action_space.high).astype(np.float32))
        return observation, float(reward), any(ends)

    def returns(self, policy: Network, episodes: int, seed: int) -> list[float]:
        totals = [0.0] * episodes
        for episode in range(episodes):
            observation, ended = self.wrapped.reset(seed=seed + episode)[0], False
            while not ended:
                observation, reward, ended = self.step(policy.predict(observation)[0])
                totals[episode] += reward
        return totals

    def parity(self, policy: Network, count: int) -> Parity:
        envs = fx2d_gym.make_vec(self.task, STATES_IN_AN_EPISODE, threads=1).unwrapped
        rows: list[tuple[Any, ...]] = []
        for seed in seeds():
            rows += self.compare(envs, self.visit(policy, seed))
            if len(rows) >= count:
                break
        columns = [np.array(column) for column in zip(*rows[:count], strict=True)]
        seen, their_seen, paid, their_paid, before, after, their_after, positions, actions = columns
        inputs = positions, actions * self.env.action_space.high
        return Parity(Pair(seen, their_seen), Pair(paid, their_paid), before, Pair(after, their_after), inputs)

    def visit(self, policy: Network, seed: int) -> list[Any]:
        """Steps spread evenly over an episode, from its last. The first is left out: Box2D is still joining limbs."""
        observation, ended, rng, steps = self.start(seed), False, np.random.default_rng(seed), []
        while not ended:
            before, action = self.their_state(), explore(policy, observation, rng).astype(np.float32)
            observation, _, ended = self.step(action)
            steps.append((before, action, self.their_state()))
        return steps[: 0 : -(len(steps) // STATES_IN_AN_EPISODE + 1)]

    def compare(self, envs: Any, steps: list[Any]) -> list[tuple[Any, ...]]:
        filled = [step for step, _ in zip(cycle(steps), range(envs.num_envs))]
        envs.reset(seed=0)
        envs.modify(self.place, **{key: [step[0][key] for step in filled] for key in steps[0][0]})
        starts = self.our_states(envs)
        observations, rewards, *_ = envs.step(np.array([step[1] for step in filled]))
        rows = []
        for (before, action, after), start, end, seen, paid in zip(
            steps, starts, self.our_states(envs), observations, rewards, strict=False
        ):
            their_seen, their_paid = self.replay(start, action, end)
            velocities = (each["velocities"] for each in (before, end, after))
            rows.append((seen, their_seen, paid, their_paid, *velocities, before["positions"], action))
        return rows

    def our_states(self, envs: Any) -> list[dict[str, Any]]:
        columns = envs.evaluate(self.our_state)
        return [{key: column[i].astype(float) for key, column in columns.items()} for i in range(envs.num_envs)]


class MujocoOriginal(GymnasiumOriginal):
    version = "v5"
    joints: tuple[str, ...]
    signs: tuple[int, ...]

    def their_state(self) -> dict[str, Any]:
        return {"positions": self.env.data.qpos.copy(), "velocities": self.env.data.qvel.copy()}

    def place(self, world: World, **state: Value) -> None:
        joints = world.joints(*self.joints)
        joints.position, joints.speed = state["positions"] * self.signs, state["velocities"] * self.signs

    def our_state(self, world: World) -> dict[str, Value]:
        joints = world.joints(*self.joints)
        return {"positions": joints.position * self.signs, "velocities": joints.speed * self.signs}

    def replay(self, before: dict[str, Any], action: Any, after: dict[str, Any]) -> tuple[Any, float]:
        self.env.data.ctrl[:] = action * self.env.action_space.high
        self.env.set_state(before["positions"], before["velocities"])
        with patch.object(self.env, "do_simulation", lambda *_: self.env.set_state(*after.values())):
            return self.step(action)[:2]


class InvertedPendulum(MujocoOriginal):
    published = Published(1000.0, "SAC, 1M, v2", "tianshou")
    joints, signs = ("slider", "hinge"), (1, -1)
    episodes = 20


class InvertedDoublePendulum(MujocoOriginal):
    published = Published(9359.5, "SAC, 1M, v2", "tianshou")
    joints, signs = ("slider", "hinge", "hinge2"), (1, -1, -1)
    episodes = 20


class FreeOriginal(MujocoOriginal):
    """Its torso hangs on two sliders and a hinge, which meet at `root`."""

    root = (0.0, 0.0)
    home = (0.0, 0.0)
    """Where the root is at qpos = 0."""
    sign = -1
    """Of the hinge. -1 is clockwise."""

    def their_state(self) -> dict[str, Any]:
        state = super().their_state()
        state["positions"][0] = 0.0  # nothing depends on it, and float32 would round it
        return state

    def place(self, world: World, **state: Value) -> None:
        torso, positions, velocities = world.body("torso"), state["positions"], state["velocities"]
        torso.angle, torso.spin = self.sign * positions[2], self.sign * velocities[2]
        torso.position += positions[:2] + self.home - torso.point(self.root)
        torso.velocity += velocities[:2] - torso.point_velocity(self.root)
        world.motors.position, world.motors.speed = positions[3:], velocities[3:]

    def our_state(self, world: World) -> dict[str, Value]:
        torso, motors = world.body("torso"), world.motors
        return {
            "positions": np.hstack([torso.point(self.root) - self.home, self.sign * torso.angle, motors.position]),
            "velocities": np.hstack([torso.point_velocity(self.root), self.sign * torso.spin, motors.speed]),
        }


class Swimmer(FreeOriginal):
    published = Published(345.6, "SAC, 1M, v3", "zoo")
    root, sign = swimmer.ROOT, 1
    episodes = 20


class GymHopper(FreeOriginal):
    published = Published(4151.0, "SimbaV2, 1M, v4", "simba")


class GymWalker2d(FreeOriginal):
    published = Published(6257.0, "CrossQ, 1M, v4", "simba")


class GymHalfCheetah(FreeOriginal):
    published = Published(12893.0, "CrossQ, 1M, v4", "simba")
    home = (0.0, half_cheetah.START_HEIGHT)
    episodes = 20


class Box2DOriginal(GymnasiumOriginal):
    """Box2D's contact flags depend on the past, so they are part of a state."""

    version = "v3"
    limbs: tuple[str, ...]
    joints: tuple[str, ...]

    @property
    def hull(self) -> Any:
        return self.env.hull

    @property
    def feet(self) -> list[Any]:
        return self.env.legs[1::2]

    @property
    def hinges(self) -> list[Any]:
        return self.env.joints

    @abstractmethod
    def heights(self) -> Any: ...

    def their_state(self) -> dict[str, Any]:
        hull, hinges = self.hull, self.hinges
        return {
            "positions": np.array([*hull.position, hull.angle, *(hinge.angle for hinge in hinges)]),
            "velocities": np.array([*hull.linearVelocity, hull.angularVelocity, *(hinge.speed for hinge in hinges)]),
            "contacts": np.array([foot.ground_contact for foot in self.feet]),
            "heights": self.heights(),
        }

    def place(self, world: World, **state: Value) -> None:
        hull, joints = world.body("hull"), world.joints(*self.joints)
        positions, velocities = state["positions"], state["velocities"]
        hull.angle, hull.position, joints.position = positions[2], positions[:2], positions[3:]
        hull.spin, hull.velocity, joints.speed = velocities[2], velocities[:2], velocities[3:]
        world.vars.contacts = state["contacts"]
        world.terrain("ground").heights = state["heights"] - world.body("ground").y

    def our_state(self, world: World) -> dict[str, Value]:
        hull, bodies = world.body("hull"), [world.body(name) for name in ("hull", *self.limbs)]
        return {
            "bodies": np.stack([np.hstack([body.position, body.angle, body.velocity, body.spin]) for body in bodies]),
            "velocities": np.hstack([hull.velocity, hull.spin, world.joints(*self.joints).speed]),
            "contacts": world.vars.contacts,
            "crashed": hull.touching(),
        }

    def impose(self, state: dict[str, Any]) -> None:
        for body, (x, y, angle, vx, vy, spin) in zip([self.hull, *self.env.legs], state["bodies"], strict=True):
            body.transform, body.linearVelocity, body.angularVelocity = ((x, y), angle), (vx, vy), spin
            body.awake = True
        for foot, contact in zip(self.feet, state["contacts"], strict=True):
            foot.ground_contact = bool(contact)
        self.env.game_over = bool(state["crashed"])

    def replay(self, before: dict[str, Any], action: Any, after: dict[str, Any]) -> tuple[Any, float]:
        world = Mock(wraps=self.env.world)
        with patch.object(self.env, "world", world):
            for state in before, after:  # a reward is the gain in a potential since the step before
                world.Step = lambda *_, state=state: self.impose(state)
                observation, reward, _ = self.step(action)
        return observation, reward


class BipedalWalker(Box2DOriginal):
    published = Published(297.7, "SAC, 0.5M", "zoo")
    limbs = "left_thigh", "left_shin", "right_thigh", "right_shin"
    joints = "left_hip", "left_knee", "right_hip", "right_knee"

    def heights(self) -> Any:
        return self.env.terrain_y


class LunarLanderContinuous(Box2DOriginal):
    published = Published(260.4, "SAC, 0.5M, v2", "zoo")
    limbs, joints = ("right_leg", "left_leg"), ("right", "left")

    def __init__(self) -> None:
        super().__init__()
        self.task = type(self.name, (self.task,), {"scatter": lambda _, world: self.scatter(world.action)})

    @staticmethod
    def scatter(action: Any) -> Any:
        """Both engines get this in place of their random draws, while their steps are compared."""
        return np.sin(50.0 * action[::-1] + action)

    @property
    def hull(self) -> Any:
        return self.env.lander

    @property
    def feet(self) -> list[Any]:
        return self.env.legs

    @property
    def hinges(self) -> list[Any]:
        return [leg.joint for leg in self.env.legs]

    def heights(self) -> Any:
        return [self.env.sky_polys[0][0][1], *(corners[1][1] for corners in self.env.sky_polys)]

    def start(self, seed: int) -> Any:
        observation = super().start(seed)
        self.env.np_random = Mock()
        return observation

    def step(self, action: Any) -> tuple[Any, float, bool]:
        if isinstance(self.env.np_random, Mock):
            self.env.np_random.uniform.side_effect = self.scatter(action).tolist()
        return super().step(action)


def original(name: str) -> Original:
    return globals()[name]()
