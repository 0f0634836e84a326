"""A traced policy behind Stable-Baselines3's `predict`, giving the same bits as in a rollout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.api.dict_observations import as_vector
from fx2d_gym.episode.actuation import as_taken
from fx2d_gym.episode.episode import Episode
from fx2d_gym.policies.bad_readings import ONES, guard
from fx2d_gym.policies.network import Network
from fx2d_gym.policies.policy import Policy, TracedPolicy, refuse_sampling
from fx2d_gym.task.storage import Slots
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor
from fx2d_sim.runtime.worlds import Worlds
from fx2d_sim.spec.parts import Blueprint
from fx2d_sim.trace.tape import Tape


class Stepper:
    def __init__(self, policy: Policy, episode: Episode, worlds: int = 1) -> None:
        self.policy = policy
        """The policy that is run. Its `parameters` are read at every call."""
        self._episode = episode
        self._trace(worlds)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[NDArray[Any], Any]:
        """Return the actions for one observation or a batch, and the policy's memory as a state.

        Without a `state`, memory carries over from the last call. `episode_start` clears it, for each world where it is
        true. With `deterministic=False`, a `Network` samples as its own `predict` does.
        """
        if not deterministic and isinstance(self.policy, Network):
            return self.policy.predict(observation, deterministic=False)
        refuse_sampling(deterministic, "This policy")
        names = self._episode.observations.names
        observation, size = np.asarray(as_vector(observation, names), np.float32), len(names)
        if observation.ndim not in (1, 2) or observation.shape[-1] != size or not observation.size:
            raise ValueError(f"Expected observations of shape ({size},) or (worlds, {size}), not {observation.shape}")
        self._prepare(observation.size // size, state)
        launch = self._launch
        launch.inputs["observation"][...] = observation
        launch.inputs["start"][...] = False if episode_start is None else episode_start
        self._traced.load(launch, {}, {})
        actions = launch.run()["action"]
        return as_taken(actions.reshape(*observation.shape[:-1], -1), self._episode.actuation.levels), (self._memory(),)

    def _memory(self) -> Any:
        return self._launch.worlds.read(slice(self._launch.worlds.model.slots, None))

    def _prepare(self, count: int, state: Any) -> None:
        if count != self._launch.worlds.count:
            self._trace(count)
        if state is not None:
            worlds = self._launch.worlds
            worlds.write(slice(worlds.model.slots, None), np.reshape(state, (count, worlds.slots - worlds.model.slots)))

    def _trace(self, count: int) -> None:
        empty = Model(Blueprint())
        slots, tape = Slots(empty.slots), Tape(empty.slots)
        self._traced = TracedPolicy(self.policy, self._episode, slots)
        first = (tape.input("start", ()) > 0) | (tape.load(slots.reserve("started")) == 0)
        observation = tape.input("observation", (len(self._episode.observations.names),))
        action = self._traced.act(observation, first)
        tape.store(slots["started"], 1.0)
        valid, _ = guard(observation, action)
        tape.store(slots["started"], valid | ~first)  # the start of an episode outlasts a bad reading
        tape.output("action", np.where(valid, action, np.nan))
        worlds = Worlds(empty, count, np.zeros(slots.end, np.float32), Processor(count, 1))
        self._launch = Launch(worlds, tape)
        self._launch.inputs[ONES][...] = 1.0
