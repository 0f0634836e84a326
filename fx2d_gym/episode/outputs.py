"""One whole step and all that it reports, for environments, rollouts and learners alike."""

from typing import NamedTuple

import numpy as np

from fx2d_gym.episode.episode import Episode
from fx2d_gym.task.access import Step
from fx2d_gym.task.named import Value
from fx2d_sim.trace.tape import Tape


class Transition(NamedTuple):
    step: Step
    observation: Value
    """After the step, and before any reset that its end brings."""
    reward: Value
    terminated: Value
    truncated: Value
    terms: dict[str, Value]
    diverged: Value
    costs: dict[str, Value]
    success: Value
    """None for a task that has no such hook."""
    facts: dict[str, Value]
    """The step's info, but for the reward's terms. An entry that is added here reaches every interface."""

    @property
    def ended(self) -> Value:
        return self.terminated | self.truncated

    @property
    def info(self) -> dict[str, Value]:
        return {f"reward_{name}": term for name, term in self.terms.items()} | self.facts


def trace_step(
    episode: Episode, tape: Tape, action: Value = None, *, counts: Value = True, restarts: Value = None
) -> Transition:
    """Trace a step, by default with the input "action". Where it does not count, there is no reward and no flag.

    Worlds that `restarts` picks take the step with the rest, and then lose it to a new episode.
    """
    if action is None:
        action = tape.input("action", (len(episode.actuation.layout.names),))
    step = episode.advance(tape, action)
    if restarts is not None:
        with tape.when(restarts):
            episode.begin(tape)
        counts = ~restarts
    observation, valid = episode.sense(tape)
    outcome = episode.score(tape, step, valid, counts)
    facts = {"diverged": outcome.diverged} | ({} if outcome.success is None else {"is_success": outcome.success})
    if costs := outcome.costs:
        facts |= {"cost": sum(costs.values())} | {f"cost_{name}": cost for name, cost in costs.items()}
    facts |= {name: np.where(counts, value, value.kind(0)) for name, value in episode.info(tape, step).items()}
    return Transition(step, observation, facts=facts, **outcome._asdict())
