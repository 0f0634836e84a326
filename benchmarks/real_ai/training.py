"""Train and store a robot's agent: `python -m real_ai.training acrobot`, in benchmarks. It takes one core."""

import json
from collections.abc import Callable
from time import process_time
from typing import Any

import cma
import numpy as np
import real_ai_judge as judge
import typer
from numpy.polynomial import chebyshev

import fx2d_gym
from fx2d_gym import Network, Task, World
from fx2d_gym.envs.real_ai_gym.double_pendulum.task import COST_SCALES, GOAL_HEIGHT, JOINTS, TIP
from fx2d_gym.policies.network import unsquashed
from fx2d_gym.rollouts.problem import Problem
from real_ai.plans import COARSE, swing_up, task_of
from real_ai.scores import AGENTS

MEMORY = 0.031
"""Two filters. Their bands of the angles give speeds that have no noise."""
HYPER = {"activation": "tanh", "learning_rate": 2.5e-3, "log_std_init": -1.9}
"""Many ReLU units die in a run this long, which would leave CMA-ES little to work with."""
IMITATING_STEPS, LEARNING_STEPS = 30_000_000, 380_000_000
SWING, PLANNED = 1.3, 1.8
"""The seconds for which following the plan is the reward, and those of the plan that episodes may start from."""
GENERATIONS, CANDIDATES, TROUBLED_EPISODES, TROUBLED_STEPS = 280, 32, 16, 2000
STILLNESS, CHANGE = 0.05, 2.0
"""What the search's score gains for a second of standing still, and loses for the mean squared change of action."""


def troubled(robot: str) -> type[Task]:
    class Troubled(task_of(robot)):
        """Noise, delay and pushes are each a sixth of the robustness score, which also asks for rest."""

        def reset(self, world: World) -> None:
            super().reset(world)
            own, (kind, size) = world.vars, world.uniform(size=2)
            own.speed_noise = np.where(kind < 0.25, 0.55 * np.sqrt(size), own.speed_noise)
            own.pushed = np.where(abs(kind - 0.5) < 0.1, 1.0, own.pushed)
            own.delay = np.where(kind > 0.8, np.round(18 * np.sqrt(size)), own.delay)

        def reward(self, world: World) -> Any:
            still = self.up(world) / (1 + np.sum(world.joints(*JOINTS).speed ** 2))
            return super().reward(world) | {"still": self.dt * still}

    return Troubled


def imitating(robot: str) -> type[Task]:
    planned = _planned(robot)

    class Imitating(troubled(robot)):
        """It pays for following the plan, and starts some episodes along it, as in DeepMimic (Peng et al., 2018)."""

        def reset(self, world: World) -> None:
            super().reset(world)
            own, joints = world.vars, world.joints(*JOINTS)
            aloft = own.spent[0] > 0
            along = aloft & (world.uniform() < 0.6)
            own.lead = np.where(along, world.uniform(0, PLANNED), aloft * PLANNED)
            start = planned(own.lead)[:4] + world.normal(size=4) * (0.03, 0.03, 0.2, 0.2)
            joints.position = np.where(along, start[:2], joints.position)
            joints.speed = np.where(along, start[2:], joints.speed)
            own.spent = own.spent * np.minimum(own.lead, 1)

        def privileged(self, world: World) -> Any:
            return super().privileged(world) | {"phase": np.minimum(world.time + world.vars.lead, PLANNED)}

        def reward(self, world: World) -> Any:
            phase = world.time + world.vars.lead
            errors = _motion(world) - planned(phase)
            apart = np.sum(2 - 2 * np.cos(errors[:2])) / 0.3 + np.sum(errors[2:4] ** 2) / 12
            following = 7 * self.dt * (1 / (1 + apart) + 2 / (1 + errors[4] ** 2 / 6))
            later = {name: term * (phase >= SWING) for name, term in super().reward(world).items()}
            return later | {"following": following * (phase < SWING)}

    return Imitating


def _motion(world: World) -> Any:
    joints = world.joints(*JOINTS)
    return np.hstack([joints.position, joints.speed, world.motors.effort])


def _planned(robot: str) -> Callable[[Any], Any]:
    """The plan's angles, speeds and torque at a time. A polynomial costs less at each step than a table would."""
    actions = swing_up(robot).actions[:, : round(PLANNED / COARSE["dt"])]
    result = fx2d_gym.rollout(task_of(robot), actions, troubles=0, record={"motion": _motion}, **COARSE)
    motion = result.trajectories["motion"][0].astype(float)
    motion[:, :2] = np.unwrap(motion[:, :2], axis=0)
    series = chebyshev.chebfit(np.linspace(-1, 1, len(motion) + 1)[1:], motion, 24)
    return lambda time: chebyshev.chebval(2 * np.minimum(time / PLANNED, 1) - 1, series)


def scored(world: World) -> Any:
    torque, speeds = world.motors.effort[0], world.joints(*JOINTS).speed
    return np.hstack([world.body("lower").point(TIP)[1], torque, torque * world.motors.speed[0], np.sum(speeds**2)])


def performance(result: Any) -> np.ndarray:
    """The leaderboard's score for each episode in our engine, with 5 mm to spare on the height."""
    height, torque, power, speeds = np.moveaxis(result.trajectories["scored"].astype(float), -1, 0)
    down = judge.STEPS - np.argmax(height[:, ::-1] < GOAL_HEIGHT + 0.005, axis=1)
    sums = judge.DT * np.stack([down, abs(power).sum(1), (torque**2).sum(1), speeds.sum(1)]) / COST_SCALES[:, None]
    costs = np.vstack([sums, np.diff(torque).std(axis=1) / 0.1])
    return (1 - np.tanh(np.pi * costs).mean(axis=0)) * (down < judge.STEPS) * ~result.terminated


def refine(robot: str, policy: Network) -> tuple[Network, int]:
    """CMA-ES on the last layer, and the steps that it took. PPO cannot see roughness under its own noise."""
    task, (weight, bias), last = troubled(robot), policy.layers[-1], policy.depth - 1
    names, directions = (f"weight_{last}", f"bias_{last}"), _whitened(task, policy)
    options = {"popsize": CANDIDATES, "seed": 1, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.zeros(len(directions)), 0.004, options)
    shared, episodes, steps = {"varying": names, "threads": 1}, np.arange(TROUBLED_EPISODES), 0

    def layer(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        change = points @ directions
        return weight + change[..., None, :-1], bias + change[..., -1:]

    with (
        fx2d_gym.Rollout(task_of(robot), policy, CANDIDATES, troubles=0, record={"scored": scored}, **shared) as calm,
        fx2d_gym.Rollout(task, policy, CANDIDATES * len(episodes), steps=TROUBLED_STEPS, **shared) as rough,
    ):
        for generation in range(GENERATIONS):
            points = np.array(search.ask())
            nominal = calm.run(per_world=dict(zip(names, layer(points), strict=True)))
            repeated = dict(zip(names, layer(points.repeat(len(episodes), axis=0)), strict=True))
            tested = rough.run(np.tile(generation * len(episodes) + episodes, CANDIDATES), per_world=repeated)
            still = tested.terms["still"].reshape(CANDIDATES, -1).mean(axis=1)
            search.tell(list(points), list(CHANGE * (points**2).sum(1) - performance(nominal) - STILLNESS * still))
            steps += int(nominal.lengths.sum() + tested.lengths.sum())
    scaling = {name: policy.parameters[name] for name in ("mean", "std", "clip")}
    about = Problem(task_of(robot), {"memory": MEMORY}).interface
    return Network([*policy.layers[:-1], layer(search.mean)], about=about, **scaling), steps


def _whitened(task: type[Task], policy: Network) -> np.ndarray:
    """Changes of the last layer, a row each, that move the action by 1 RMS and are uncorrelated over the episodes."""
    result = fx2d_gym.rollout(task, policy, 256, steps=TROUBLED_STEPS, record="observation", threads=1)
    seen = result.trajectories["observation"][~result.terminated, ::10].reshape(-1, policy.inputs).T
    hidden = {name: value for name, value in policy.parameters.items() if not name.endswith(f"_{policy.depth - 1}")}
    columns = {name: value[:, None] if value.ndim == 1 else value for name, value in hidden.items()}
    inputs = np.vstack([np.tanh(unsquashed(seen, columns, "tanh")), np.ones(seen.shape[1])])
    variances, axes = np.linalg.eigh(inputs @ inputs.T / seen.shape[1])
    return (axes / np.sqrt(variances + 1e-7 * variances.max())).T


def main(robot: str) -> None:
    began, guided = process_time(), imitating(robot)
    # The task's own reward would hurry the pendubot into a swing that costs more.
    stages = (guided, IMITATING_STEPS), (guided if robot == "pendubot" else troubled(robot), LEARNING_STEPS)
    run, spent = None, 0
    for task, steps in stages:
        run = fx2d_gym.train(task, steps=steps, start=run, hyper=HYPER, memory=MEMORY, threads=1)
        spent += run.steps
    policy, steps = refine(robot, run.controller)
    policy.save(AGENTS / f"{robot}.npz")
    cost = {"steps": spent + steps, "cpu_seconds": round(process_time() - began)}
    (AGENTS / f"{robot}.json").write_text(json.dumps(cost) + "\n")


if __name__ == "__main__":
    typer.run(main)
