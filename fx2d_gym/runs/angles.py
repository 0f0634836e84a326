"""Which observations are angles of free bodies whose whole turns do not matter.

A body that rolls over comes back to the same pose a turn further on, where a network would have to learn it all again.
"""

from contextlib import closing
from typing import Any

import numpy as np

from fx2d_gym.api.make import make_vec
from fx2d_gym.episode.episode import Episode
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.storage import dependencies
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.runtime.launch import Launch

WORLDS, STEPS, MOST_TURNS, SECTORS = 256, 8, 8, 8
TOLERANCE = 1e-3


def periodic_observations(problem: Problem) -> tuple[str, ...]:
    """Those that gain whole turns when the free bodies do, if no reward and no ending then changes.

    Each must also start anywhere on the circle. One that always starts alike may be an odometer, whose turns count.
    """
    rng = np.random.default_rng(0)
    turns = rng.integers(1, MOST_TURNS + 1, WORLDS) * rng.choice([-1, 1], WORLDS)
    envs: Any = make_vec(problem.task, WORLDS, threads=1, **problem.options).unwrapped
    with closing(envs):
        if _scores_turns(envs.batch.episode):
            return ()
        envs.action_space.seed(0)
        actions = [envs.action_space.sample() for _ in range(min(STEPS, problem.limit))]
        (first, last, rewards, ended), (_, turned, same_rewards, same_ends) = (
            _play(envs, actions, each) for each in (0 * turns, turns)
        )
    live = ~ended.any(axis=0)
    if not live.any() or (ended != same_ends).any() or abs(rewards - same_rewards).max() > TOLERANCE * np.ptp(rewards):
        return ()
    gained = (turned - last)[live] / (2 * np.pi)
    follows = np.all((abs(gained - gained.round()) < TOLERANCE) & (gained.round() != 0), axis=0)
    sectors = np.floor(first / (2 * np.pi) * SECTORS) % SECTORS
    found = zip(problem.observation_names, follows, sectors.T, strict=True)
    return tuple(name for name, turning, starts in found if turning and len(set(starts)) == SECTORS)


def _scores_turns(episode: Episode) -> bool:
    """Whether the task reads a body's angle other than through sin, cos or wrap, even for what random actions miss."""
    tape, model = episode.new_tape(), episode.task_model.model
    step = episode.advance(tape, tape.input("action", (len(episode.actuation.layout.names),)))
    outcome = episode.score(tape, step, True)
    scores = [outcome.reward, outcome.terminated, *([] if outcome.success is None else [outcome.success])]
    slots = dependencies(tape, tape.lift(scores), stops=(Op.SIN, Op.COS, Op.WRAP))[1]
    return any(model.slot("bodies", body, "turns") in slots for body in range(len(model.blueprint.bodies)))


def _play(envs: Any, actions: list[np.ndarray], turns: np.ndarray) -> tuple[np.ndarray, ...]:
    """The first and the last observations, and each step's rewards and endings."""
    first, episode = envs.reset(seed=0)[0].copy(), envs.batch.episode
    coordinates, tape = episode.task_model.mechanism, episode.new_tape()
    positions, speeds = coordinates.read(tape, coordinates.tree)
    turn = 2 * np.pi * np.array([each.periodic and each.section == "bodies" for each in coordinates.tree])
    coordinates.write(tape, coordinates.tree, positions + turn * tape.input("turns", ()), speeds)
    launch = Launch(envs.batch.worlds, tape)
    launch.inputs["turns"][:] = turns
    launch.run()
    seen, rewards, terminated, truncated = zip(*(map(np.copy, envs.step(each)[:4]) for each in actions), strict=True)
    return first, seen[-1], np.array(rewards), np.logical_or(terminated, truncated)
