"""What identifies a task, a policy and the engine. Programs are hashed as recorded, however they are spelt."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_gym.episode.episode import Episode
from fx2d_gym.policies.policy import Policy, TracedPolicy
from fx2d_gym.task.storage import Slots
from fx2d_sim.trace.assembler import assemble
from fx2d_sim.trace.tape import Tape

# The packages that turn a task into a program and a model, and run them.
ENGINE = ("fx2d_sim.kernels", "fx2d_sim.model", "fx2d_sim.spec", "fx2d_sim.trace", "fx2d_gym.task", "fx2d_gym.episode")
_COMMENTS = re.compile(r'^ *""".*?"""|(?:^| )#[^\n]*', re.DOTALL | re.MULTILINE)


def checksum(parts: Iterable[Any]) -> str:
    """Of arrays, and of anything whose `repr` says all about it."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(
            repr(part.shape).encode() + part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        )
    return digest.hexdigest()[:12]


def task_checksum(episode: Episode) -> str:
    """Of the model, the ranges, and the programs for a reset and a step, with the names of what they read and give."""
    # On one tape, the step would be simplified for the state that the reset leaves.
    reset, step = episode.new_tape(), episode.new_tape()
    episode.begin(reset)
    taken = episode.advance(step, step.input("action", (len(episode.actuation.layout.names),)))
    observation, valid = episode.sense(step)
    outcome = episode.score(step, taken, valid)
    flags = {"terminated": outcome.terminated, "truncated": outcome.truncated, "observation": observation}
    for name, value in (*flags.items(), *outcome.terms.items()):
        step.output(name, value)
    names = episode.observations.names, episode.actuation.layout.names
    model = episode.task_model.model.tables, episode.initial_state(), *episode.conditions.ranges.values()
    return checksum([names, *model, *_program(reset), *_program(step)])


def policy_checksum(policy: Policy, episode: Episode) -> str:
    """Of the policy's program and its parameters."""
    tape = Tape(0)
    observation, first = tape.input("observation", (len(episode.observations.names),)), tape.input("first", ()) > 0
    tape.output("action", TracedPolicy(policy, episode, Slots(0)).act(observation, first))
    return checksum([*_program(tape), *(np.asarray(value, np.float32) for value in policy.parameters.values())])


@cache
def engine_checksum() -> str:
    return source_checksum(file for name in ENGINE for file in sorted(Path(str(files(name))).rglob("*.py")))


def source_checksum(paths: Iterable[Path]) -> str:
    """Of Python files, without their comments, docstrings and blank lines."""
    lines = (line.rstrip() for path in paths for line in _COMMENTS.sub("", path.read_text("utf-8")).splitlines())
    return checksum(["\n".join(filter(None, lines))])


def _program(tape: Tape) -> Iterator[Any]:
    program = assemble(tape)
    yield from (program.code, program.registers, [port.name for port in program.ports])
