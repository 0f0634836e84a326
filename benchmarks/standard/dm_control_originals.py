"""The originals of the DeepMind Control Suite's tasks. A state is MuJoCo's qpos and qvel, and the target's place."""

import os

os.environ.setdefault("MUJOCO_GL", "disable")

from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from dm_control import suite

import fx2d_gym
from fx2d_gym import Network, Value, World
from fx2d_gym.task.catalog import slug
from standard.original import Original, Pair, Parity, Published, explore

RPO_SCORES = {
    "DMAcrobotSwingup": 42.97,
    "DMBallInCupCatch": 939.75,
    "DMCartpoleBalance": 795.12,
    "DMCartpoleSwingup": 613.46,
    "DMCheetahRun": 565.51,
    "DMFingerSpin": 848.67,
    "DMFingerTurnHard": 259.99,
    "DMHopperHop": 62.60,
    "DMHopperStand": 404.39,
    "DMPendulumSwingup": 774.30,
    "DMPointMassEasy": 653.73,
    "DMReacherEasy": 716.89,
    "DMReacherHard": 576.81,
    "DMSwimmerSwimmer6": 159.60,
    "DMWalkerRun": 391.56,
    "DMWalkerStand": 734.74,
    "DMWalkerWalk": 787.11,
}
"""From CleanRL's page on robust policy optimisation: the mean of ten seeds after 8 million steps."""
STEPS_IN_AN_EPISODE = 200
"""Of those that are compared. Later ones mostly repeat a gait or a pose."""
WORLDS = 16
EPISODES = {"acrobot": 256, "hopper": 128, "pendulum": 128, "reacher": 128, "swimmer": 128, "ball_in_cup": 32}
"""In place of the usual 64, by how much returns vary from one start to the next."""
UNLIKE_IN_ENVPOOL = "finger", "ball_in_cup"
"""Its finger has softer contacts, and its ball counts as caught before it is in the cup."""


class FreeBody(NamedTuple):
    """A body that is free here, and that MuJoCo hangs on two sliders and perhaps a hinge."""

    name: str
    joints: tuple[str, ...]
    """MuJoCo's, for x, y and the angle."""
    home: tuple[float, float]
    """Where the pivot is at qpos = 0."""
    pivot: tuple[float, float] = (0.0, 0.0)
    sign: int = -1
    """Of the hinge. -1 is clockwise."""


ROOT = "rootx", "rootz", "rooty"
FREE_BODIES = {
    "ball_in_cup": FreeBody("ball", ("ball_x", "ball_z"), (0.0, 0.2)),
    "cheetah": FreeBody("torso", ROOT, (0.0, 0.7)),
    "hopper": FreeBody("torso", ROOT, (0.0, 1.0)),
    "walker": FreeBody("torso", ROOT, (0.0, 1.3)),
    "swimmer": FreeBody("head", ("rootx", "rooty", "rootz"), (0.0, -0.05), (0.0, -0.05), 1),
}


class Steps(NamedTuple):
    """Of the original, with a row for each."""

    before: dict[str, Any]
    actions: Any
    after: dict[str, Any]
    observations: Any
    rewards: Any


def stacked(states: tuple[dict[str, Any], ...]) -> dict[str, Any]:
    return {key: np.array([state[key] for state in states]) for key in states[0]}


def flat(observation: dict[str, Any]) -> Any:
    return np.concatenate([np.ravel(part) for part in observation.values()])


class DMOriginal(Original):
    def __init__(self, name: str) -> None:
        self.name, self.envpool_id = name, f"{name.removeprefix('DM')}-v1"
        self.published = Published(RPO_SCORES[name], "RPO, 8M", "cleanrl-rpo")
        self.task: Any = fx2d_gym.find_task(name)
        self.domain = self.task.folder.name
        self.episodes = EPISODES.get(self.domain, 64)
        self.env = suite.load(self.domain, slug(name).removeprefix(f"dm_{self.domain}_"), {"random": 0})
        self.physics, self.free = self.env.physics, FREE_BODIES.get(self.domain)
        self.joints = list(self.physics.named.data.qpos.axes.row.names)
        self.shared = [joint for joint in self.joints if not (self.free and joint in self.free.joints)]
        self.keys = list(self.env.observation_spec())
        self.has_target = any("target" in key for key in self.keys)

    def their_state(self) -> dict[str, Any]:
        physics, state = self.physics, {"qpos": self.physics.position(), "qvel": self.physics.velocity()}
        if self.has_target:
            target = physics.target_position() if self.domain == "finger" else physics.named.model.geom_pos["target"]
            state["target"] = target[:2].copy()
        return state

    def set_their_state(self, qpos: Any, qvel: Any, target: Any = None) -> None:
        named = self.physics.named
        named.data.qpos[:], named.data.qvel[:] = qpos, qvel
        if self.has_target and self.domain == "finger":
            named.model.site_pos["target", ["x", "z"]] = named.model.body_pos["spinner", ["x", "z"]] + target
        elif self.has_target:
            named.model.geom_pos["target", ["x", "y"]] = target
        self.physics.forward()

    def place(self, world: World, qpos: Value, qvel: Value, target: Value = None) -> None:
        if self.has_target:
            world.vars.target = target
        if free := self.free:
            body, columns = world.body(free.name), [self.joints.index(joint) for joint in free.joints]
            for column in columns[2:]:
                body.angle, body.spin = free.sign * qpos[column], free.sign * qvel[column]
            body.position += qpos[columns[:2]] + free.home - body.point(free.pivot)
            body.velocity += qvel[columns[:2]] - body.point_velocity(free.pivot)
        joints, columns = world.joints(*self.shared), [self.joints.index(joint) for joint in self.shared]
        joints.position, joints.speed = qpos[columns], qvel[columns]

    def our_state(self, world: World) -> dict[str, Value]:
        found = {name: (world.joint(name).position, world.joint(name).speed) for name in self.shared}
        if free := self.free:
            body = world.body(free.name)
            places = *(body.point(free.pivot) - free.home), free.sign * body.angle
            speeds = *body.point_velocity(free.pivot), free.sign * body.spin
            found |= dict(zip(free.joints, zip(places, speeds, strict=True), strict=False))
        qpos, qvel = (np.stack([found[joint][part] for joint in self.joints]) for part in (0, 1))
        return {"qpos": qpos, "qvel": qvel, **({"target": world.vars.target} if self.has_target else {})}

    def before_lead(self, state: dict[str, Any]) -> dict[str, Any]:
        """Our state, for one of the original's."""
        return state | {"qpos": state["qpos"] - self.task.lead * state["qvel"]}

    def visit(self, policy: Network, count: int) -> Steps:
        rng, steps = np.random.default_rng(0), []
        for index in range(count):
            if index % STEPS_IN_AN_EPISODE == 0:
                seen = flat(self.env.reset().observation)
            before, action = self.their_state(), explore(policy, seen, rng)
            time_step = self.env.step(action)
            steps.append((before, action, self.their_state(), seen := flat(time_step.observation), time_step.reward))
        before, actions, after, observations, rewards = zip(*steps, strict=True)
        return Steps(stacked(before), np.array(actions), stacked(after), np.array(observations), np.array(rewards))

    def repeat(self, steps: Steps) -> tuple[Any, Any]:
        """Our batch after it has taken each of those steps in a world of its own, and its observations."""
        envs = fx2d_gym.make_vec(self.task, len(steps.actions), threads=1).unwrapped
        envs.reset(seed=0)
        envs.modify(self.place, **self.before_lead(steps.before))
        return envs, envs.step(steps.actions)[0]

    def parity(self, policy: Network, count: int) -> Parity:
        """After its own step, ours is put where the original's step ended, and is observed and rewarded there.

        Touch is left out, since it is a force that each solver finds and no function of the state.
        """
        steps = self.visit(policy, count)
        envs, _ = self.repeat(steps)
        stepped = Pair(envs.evaluate(self.our_state)["qvel"], steps.after["qvel"])
        ended, seen = envs.get_state(), envs.modify(self.place, **self.before_lead(steps.after))
        envs.modify(self.place, **steps.after)  # rewards have no lead
        placed = envs.get_state()
        for name in (name for name in ended.names if name.endswith(".effort")):  # which placing clears
            placed[name][:] = ended[name]
        envs.set_state(placed)
        paid = sum(envs.evaluate(envs.task.reward).values())
        kept = [not name.startswith("touch") for name in envs.observation_names]
        observations = Pair(seen[:, kept], steps.observations[:, kept])
        inputs = steps.before["qpos"], steps.actions
        return Parity(observations, Pair(paid, steps.rewards), steps.before["qvel"], stepped, inputs)

    def pool(self, worlds: int, seed: int) -> Any:
        """EnvPool's version, which is far faster. benchmarks/envpool_agreement.py checks whether it is the same."""
        import envpool

        return envpool.make_dm(self.envpool_id, num_envs=worlds, num_threads=1, seed=seed % 2**30)

    def pool_observations(self, time_step: Any) -> Any:
        return np.column_stack([getattr(time_step.observation, key) for key in self.keys])

    def episode_return(self, policy: Network) -> float:
        time_step, total = self.env.reset(), 0.0
        while not time_step.last():
            time_step = self.env.step(policy.predict(flat(time_step.observation))[0])
            total += time_step.reward
        return total

    def returns(self, policy: Network, episodes: int, seed: int) -> list[float]:
        if self.domain in UNLIKE_IN_ENVPOOL or not find_spec("envpool"):
            self.env.task.random.seed(seed % 2**32)
            return [self.episode_return(policy) for _ in range(episodes)]
        pool, totals = self.pool(WORLDS, seed), []
        while len(totals) < episodes:
            time_step, total = pool.reset(), np.zeros(WORLDS)
            while not time_step.last().any():
                time_step = pool.step(policy.predict(self.pool_observations(time_step))[0].astype(float))
                total += time_step.reward
            totals += total.tolist()
        return totals[:episodes]


original = DMOriginal
