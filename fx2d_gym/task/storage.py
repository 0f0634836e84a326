"""State that lies after the solver's: the episode's clock, a task's variables, a controller's memory."""

from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.task.named import Value
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.graph import Node
from fx2d_sim.trace.tape import Tape
from fx2d_sim.trace.traced import Traced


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


def dependencies(tape: Tape, values: Value, stops: Container[Op] = ()) -> tuple[set[Node], list[int]]:
    """The nodes that these depend on, in this step or through memory, and the slots of that memory.

    The inputs of an operation among `stops` are not followed.
    """
    needed, slots, waiting = set[Node](), [], values.nodes.tolist()
    while waiting:
        if (node := waiting.pop()) not in needed:
            needed.add(node)
            waiting += () if node.op in stops else node.inputs
            if node.op is Op.LOAD:
                slots.append(node.numbers[0])
                waiting.append(tape.load(slots[-1]).nodes.item())
    return needed, sorted(slots)


class Memory:
    """What a controller remembers from step to step, within one episode of one world.

    Read with `memory.get(name, initial)`, or `memory[name]` for a number that starts at 0. Write with `memory[name] =
    value`.

    A NaN or an infinity that is written can be read for the rest of that step, and then the earlier value returns, so
    that one bad reading does not stay in an integral. A name whose `initial` is `np.nan` or `np.inf` keeps them.
    """

    def __init__(self, tape: Tape, slots: Slots, prefix: str, first: Value) -> None:
        self._tape, self._slots, self._prefix, self._first = tape, slots, prefix, first
        self._values: dict[str, Value] = {}
        self._kept_finite: set[str] = set()

    def get(self, name: str, initial: Value = 0.0) -> Value:
        """The value last stored, or at an episode's first step `initial`, which also sets the shape."""
        if name not in self._values:
            initial = self._tape.lift(initial)
            stored = self._tape.load(self._slots.reserve(self._prefix + name, initial.shape))
            constants = [node.constant for node in initial.nodes.flat]
            if None in constants:  # a filter that started from a bad reading starts again
                stored = np.where(np.isfinite(stored), stored, initial)
            self[name] = np.where(self._first, initial, stored)
            if all(each is None or np.isfinite(each) for each in constants):
                self._kept_finite.add(name)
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
        kept = np.where(np.isfinite(value), value, self._tape.load(slots)) if name in self._kept_finite else value
        self._tape.store(slots, kept)
        self._values[name] = Traced(self._tape, np.broadcast_to(value.nodes, slots.shape).copy())
