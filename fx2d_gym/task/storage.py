"""State that lies after the solver's: the episode's clock, a task's variables, a controller's memory."""

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.named import Value
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.tape import Tape


class Slots(dict[str, NDArray[np.intp]]):
    """The slot numbers of each named value, in its shape."""

    def __init__(self, start: int) -> None:
        self.end = start

    def reserve(self, name: str, shape: tuple[int, ...] = ()) -> NDArray[np.intp]:
        if name not in self:
            self[name] = self.end + np.arange(int(np.prod(shape))).reshape(shape)
            self.end += self[name].size
        return self[name]

    def under(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in self if name.startswith(prefix)]


def carry(tape: Tape, high: NDArray[np.intp], low: NDArray[np.intp]) -> None:
    """For a sum kept in two parts, move into the high part all of the low part that it can hold.

    This is the step of Kahan's compensated summation: t = high + low, low = low - (t - high), high = t.
    """
    before, pending = tape.load(high), tape.load(low)
    total = before + pending
    tape.store(low, pending - (total - before))
    tape.store(high, total)


class Memory:
    """What a controller remembers from step to step, within one episode of one world.

    Read with `memory.get(name, initial)`, or `memory[name]` for a number that starts at 0. Write with `memory[name] =
    value`.
    """

    def __init__(self, tape: Tape, slots: Slots, prefix: str, first: Value) -> None:
        self._tape, self._slots, self._prefix, self._first = tape, slots, prefix, first
        self._values: dict[str, Value] = {}

    def get(self, name: str, initial: Value = 0.0) -> Value:
        """The value last stored, or at an episode's first step `initial`, which also sets the shape."""
        if name not in self._values:
            initial = self._tape.lift(initial)
            slots = self._slots.reserve(self._prefix + name, initial.shape)
            self[name] = np.where(self._first, initial, self._tape.load(slots))
        return self._values[name].copy()

    def __getitem__(self, name: str) -> Value:
        return self.get(name)

    def __setitem__(self, name: str, value: Value) -> None:
        value = self._tape.lift(value)
        slots = self._slots.reserve(self._prefix + name, value.shape)
        if value.ndim and value.shape != slots.shape:
            raise TraceError(
                f"memory[{name!r}] has shape {slots.shape}, and this value {value.shape}. "
                f"Read it first as memory.get({name!r}, np.zeros({value.shape}))."
            )
        self._tape.store(slots, value)
        self._values[name] = self._tape.load(slots)
