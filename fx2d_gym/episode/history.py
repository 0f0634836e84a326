"""Earlier observations, and the actions between them, for an agent that has no memory of its own."""

from collections.abc import Mapping

import numpy as np

from fx2d_gym.task.named import Value
from fx2d_gym.task.storage import Slots

LONGEST_HISTORY = 100
EARLIER_ACTION = "agent.action"
Shapes = Mapping[str, tuple[int, ...]]


class History:
    """An observation is the present one, then the action before it, the observation before that, and so on."""

    def __init__(self, length: int, actions: int, slots: Slots) -> None:
        self._earlier, self._actions, self._slots = length - 1, actions, slots

    def shapes(self, present: Shapes) -> Shapes:
        step = {EARLIER_ACTION: (self._actions,), **present}
        return {**present, **{f"{name}[-{k + 1}]": step[name] for k in range(self._earlier) for name in step}}

    def extended(self, present: Value, first: Value = False) -> Value:
        """Where it is the `first` of an episode, there need have been no `fill`."""
        if not self._earlier:
            return present
        slots = self._slots.reserve("history", (self._earlier, self._actions + len(present)))
        return np.concatenate([present, np.where(first, self._before(present), present.tape.load(slots)).ravel()])

    def fill(self, observation: Value) -> None:
        slots = self._slots["history"]
        observation.tape.store(slots, self._before(observation[: slots.shape[1] - self._actions]))

    def push(self, observation: Value, action: Value) -> None:
        if self._earlier:
            slots = self._slots["history"].ravel()
            action = np.where(abs(action) <= 1, action, 0.0)  # a NaN must not be observed
            observation.tape.store(slots, np.concatenate([action, observation])[: len(slots)])

    def _before(self, present: Value) -> Value:
        """Before an episode, its first observation had always held, under zero actions."""
        return np.concatenate([np.zeros(self._actions), present])
