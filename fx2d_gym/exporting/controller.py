"""All that lies between a task's sensors and its commands, as one program: history, policy, controller and scaling."""

from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.episode.actuation import command_of
from fx2d_gym.episode.episode import Episode
from fx2d_gym.episode.units import command_units, infer_units
from fx2d_gym.exporting.vectors import OBSERVATION, VectorProgram, vectorise
from fx2d_gym.policies.bad_readings import ONES, guard
from fx2d_gym.policies.policy import Policy, TracedPolicy, checked_parameter
from fx2d_gym.task.docstrings import section_of
from fx2d_gym.task.named import Range
from fx2d_gym.task.storage import Memory, Slots
from fx2d_gym.task.task import Task
from fx2d_sim.trace.tape import Tape


class Signal(NamedTuple):
    name: str
    unit: str
    """Empty where it is not known."""
    range: Range | None = None
    used: bool = True


class Controller(NamedTuple):
    task: str
    dt: float
    observations: list[Signal]
    commands: list[Signal]
    notes: list[str]
    """Lines on what the observations and the commands mean."""
    program: VectorProgram


def describe(episode: Episode, policy: Policy) -> Controller:
    task, tape = episode.task, episode.new_tape()
    observed, layout = episode.observe(tape), episode.present
    units = infer_units(tape, episode.task_model)
    stated = [task.units.get(name) for name, span in layout.spans.items() for _ in layout.names[span]]
    program, read = _program(episode, policy)
    observations = [
        Signal(name, unit or units.get(node, ""), used=used)
        for name, unit, node, used in zip(layout.names, stated, observed.nodes, read, strict=True)
    ]
    of_motors = command_units(episode.task_model)
    commands = [
        Signal(name, of_motors.get(name) or task.units.get(name, ""), (float(low), float(high)))
        for name, (low, high) in task.action_ranges.items()
    ]
    return Controller(type(task).__name__, task.dt, observations, commands, _notes(task), program)


def _notes(task: Task) -> list[str]:
    notes = []
    for section, hook in ("Observations", "observe"), ("Actions", "actions"):
        if text := section_of(type(task), section, hook):
            notes += f"{section}:{text}".strip().splitlines()
    if type(task).act is not Task.act:
        notes.append("The commands are those that the task's own act method takes. What it does with them is not here.")
    return notes


def _program(episode: Episode, policy: Policy) -> tuple[VectorProgram, list[bool]]:
    """The program, and which observations it reads. Its stages are those of `Episode.advance`.

    Memory that is all zeros starts an episode.
    """
    tape, slots, size = Tape(0), Slots(0), len(episode.present.names)
    present = tape.input(OBSERVATION, (size,))
    first = tape.load(slots.reserve("started")) == 0
    history = episode.history.within(slots)
    seen = history.extended(present, first)
    action = TracedPolicy(policy, episode, slots).act(seen, first)
    history.push(seen, action, first)
    memory = Memory(tape, slots, "controller.", first)
    command = command_of(episode.task, episode.actuation.resolve(action, episode.observations.split(seen), memory))
    tape.store(slots["started"], 1.0)
    valid, read = guard(present, command.vector)
    shared: dict[str, Any] = {ONES: np.ones(size)}
    for name, value in policy.parameters.items():
        shared[f"parameters.{name}"] = checked_parameter(name, value, np.shape(value))
    return vectorise(tape, np.where(valid, command.vector, np.nan), shared), read
