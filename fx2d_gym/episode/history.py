"""What an agent with no memory of its own sees of the past: the last steps as they were, and a bank of filters."""

import math
from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from fx2d_gym.task.named import Value
from fx2d_gym.task.storage import Slots

LONGEST_HISTORY, LONGEST_MEMORY = 100, 10_000
"""In steps."""
SPACING = 4
"""The ratio of one filter's time constant to that of the next."""
EARLIER_ACTION = "agent.action"
Shapes = Mapping[str, tuple[int, ...]]


def filter_rates(memory: Any, dt: float) -> list[float]:
    """The share by which each low-pass filter follows its input in a step, from the fastest to the slowest."""
    if memory is None:
        return []
    if isinstance(memory, bool) or not (isinstance(memory, Real) and 0 <= float(memory) <= LONGEST_MEMORY * dt):
        raise ValueError(f"memory must be a number of seconds from 0 to {LONGEST_MEMORY * dt:g}, not {memory!r}")
    steps = float(memory) / dt
    count = 1 + int(math.log(max(steps, 1.0), SPACING) + 1e-9) if steps else 0
    return [-math.expm1(-(SPACING**k) / steps) for k in reversed(range(count))]


class History:
    """An observation is the present one, then the action before it, the observation before that, and so on.

    Then come the bands, which are the differences between neighbouring filters. The first starts from the present.
    They say the same as the filters themselves, which are too much alike for a network to tell apart.
    """

    def __init__(self, length: int, rates: list[float], actions: int, slots: Slots) -> None:
        self._earlier, self._rates, self._actions, self._slots = length - 1, rates, actions, slots

    def __bool__(self) -> bool:
        return bool(self._earlier or self._rates)

    def within(self, slots: Slots) -> "History":
        """The same, for a program that keeps its memory elsewhere."""
        return History(self._earlier + 1, self._rates, self._actions, slots)

    def shapes(self, present: Shapes) -> Shapes:
        step = {EARLIER_ACTION: (self._actions,), **present}
        marks = [*(f"-{k + 1}" for k in range(self._earlier)), *(f"band{k + 1}" for k in range(len(self._rates)))]
        return {**present, **{f"{name}[{mark}]": step[name] for mark in marks for name in step}}

    def extended(self, present: Value, first: Value = False) -> Value:
        """Where it is the `first` of an episode, there need have been no `fill`."""
        if not self:
            return present
        rows = self._rows(present, first)
        levels = [self._before(present), *rows[self._earlier :]]
        bands = [faster - slower for faster, slower in pairwise(levels)]
        return np.concatenate([present, *rows[: self._earlier], *bands])

    def fill(self, observation: Value) -> None:
        slots = self._slots["history"]
        observation.tape.store(slots, self._before(observation[: slots.shape[1] - self._actions]))

    def push(self, observation: Value, action: Value, first: Value = False) -> None:
        if self:
            slots = self._slots["history"]
            rows = self._rows(present := observation[: slots.shape[1] - self._actions], first)
            latest = np.concatenate([np.where(abs(action) <= 1, action, 0.0), present])  # a NaN must not be observed
            pairs = zip(self._rates, rows[self._earlier :], strict=True)
            filters = [row + rate * (latest - row) for rate, row in pairs]
            observation.tape.store(slots, np.stack([*[latest, *rows][: self._earlier], *filters]))

    def _rows(self, present: Value, first: Value) -> Value:
        """The earlier steps, and then the filters."""
        slots = self._slots.reserve("history", (self._earlier + len(self._rates), self._actions + len(present)))
        return np.where(first, self._before(present), present.tape.load(slots))

    def _before(self, present: Value) -> Value:
        """Before an episode, its first observation had always held, under zero actions."""
        return np.concatenate([np.zeros(self._actions), present])
