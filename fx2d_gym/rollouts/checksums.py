"""What identifies a task and a policy. Programs are hashed as recorded, however they are spelt."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from fx2d_gym.api.snapshots import named_slots
from fx2d_gym.episode.episode import Episode
from fx2d_gym.episode.outputs import trace_step
from fx2d_gym.policies.policy import Policy, TracedPolicy
from fx2d_gym.task.storage import Slots
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.assembler import needed
from fx2d_sim.trace.tape import Tape

_TAKE_A_SLOT = {Op.LOAD, Op.STORE, Op.STORE_WHERE, Op.DOT}


def checksum(parts: Iterable[Any]) -> str:
    """Of arrays, and of anything whose `repr` says all about it."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(
            repr(part.shape).encode() + part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        )
    return digest.hexdigest()[:12]


def task_checksum(episode: Episode) -> str:
    """Of the scene, the ranges, and the programs for a reset and a step, with the names of what they read and give.

    Nothing in it depends on how the engine lays out its tables and its state.
    """
    # On one tape, the step would be simplified for the state that the reset leaves.
    reset, step = episode.new_tape(), episode.new_tape()
    episode.begin(reset)
    taken = trace_step(episode, step)
    flags = {"terminated": taken.terminated, "truncated": taken.truncated, "observation": taken.observation}
    flags |= {"privileged": episode.privileged(step)} if episode.privileged_count else {}
    flags |= {name: fact for name, fact in taken.facts.items() if name == "is_success" or name.startswith("cost_")}
    for name, value in (flags | taken.terms).items():
        step.output(name, value)
    names = episode.observations.names, episode.actuation.layout.names
    slots = {slot: name for name, slot in named_slots(episode)}
    model = _stated(episode.task.blueprint), *episode.conditions.ranges.values()
    return checksum([names, *model, *_program(reset, slots), *_program(step, slots)])


def policy_checksum(policy: Policy, episode: Episode) -> str:
    """Of the policy's program and its parameters."""
    tape = Tape(0)
    observation, first = tape.input("observation", (len(episode.observations.names),)), tape.input("first", ()) > 0
    tape.output("action", TracedPolicy(policy, episode, Slots(0)).act(observation, first))
    return checksum([*_program(tape, {}), *(np.asarray(value, np.float32) for value in policy.parameters.values())])


def _program(tape: Tape, slot_names: Mapping[int, str]) -> Iterator[Any]:
    yield [port.name for port in tape.ports]
    order = {node: i for i, node in enumerate(needed(tape.nodes))}
    for node in order:
        numbers = [slot_names.get(int(n), int(n)) if node.op in _TAKE_A_SLOT else int(n) for n in node.numbers]
        yield node.op and node.op.name, numbers, [order.get(source, source.constant) for source in node.inputs]


def _stated(part: Any) -> Any:
    """A part of a scene as the solver gets it, in float32. A field at its default is left out, so one can be added."""
    defaults = {each.name: each.default for each in fields(part)} if is_dataclass(part) else None
    if hasattr(part, "_fields"):
        defaults = dict.fromkeys(part._fields) | part._field_defaults
    if defaults is not None:
        return {
            name: _stated(getattr(part, name)) for name in sorted(defaults) if getattr(part, name) != defaults[name]
        }
    if isinstance(part, Enum):
        return part.name
    if isinstance(part, tuple | list | frozenset):
        return [_stated(each) for each in (sorted(part) if isinstance(part, frozenset) else part)]
    return float(np.float32(part)) + 0 if isinstance(part, float) else part
