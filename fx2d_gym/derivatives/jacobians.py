"""Derivatives as differences between copies of a world, which all run in one batch.

Left to itself, each copy would halve its own substep and end its own sweeps, and the differences would measure that.
So the copies are pinned: in every step they take the same halvings, and their sweeps run to a tight tolerance.

Source: internal numerical differentiation (Bock, 1981).
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.model.model import Model
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.worlds import Worlds, open_device
from fx2d_sim.trace.tape import Tape

Array = NDArray[np.float64]
UNPINNED = -1.0


@contextmanager
def pinnable(tape: Tape, model: Model) -> Iterator[None]:
    """Record a step in here. It takes the tick's input `halvings`, or UNPINNED, and outputs those that it took."""
    pinned, refinement, taken = (model.slot("settings", 0, field) for field in ("pinned", "refinement", "halvings"))
    halvings = tape.input("halvings", (), per_tick=True)
    tape.store([pinned, refinement], [halvings >= 0, np.where(halvings >= 0, halvings, tape.load(refinement))])
    yield
    tape.output("halvings", tape.load(taken), per_tick=True)


def differences(function: Callable[[Array], Array], moves: Array, *, central: bool = False) -> tuple[Array, Array]:
    """A function's value, and its change by each move: [..., output] and [..., output, move].

    `moves` is [..., number, move]. The function gets all at once, after a move of 0, and gives [..., output, copy].
    """
    count = moves.shape[-1]
    results = function(np.concatenate([np.zeros((*moves.shape[:-1], 1)), moves, *[-moves] * central], -1))
    ahead = results[..., 1 : count + 1]
    return results[..., 0], (ahead - results[..., count + 1 :]) / 2 if central else ahead - results[..., :1]


class Copies:
    """Worlds of one model, in any shape [point, copy]. They keep their state from one run in that shape to the next."""

    def __init__(self, model: Model, slots: int, threads: int | None) -> None:
        """A state has that many `slots`."""
        self.model, self.slots, self._threads = model, slots, threads
        self._worlds = lru_cache(8)(self._new_worlds)
        self._launch = lru_cache(16)(lambda worlds, tape, ticks: Launch(worlds, tape, ticks=ticks))
        self._buffer = lru_cache(16)(Launch.new_buffer)

    def write(self, shape: tuple[int, int], states: Any, first: int = 0) -> None:
        """Like the inputs of `run`, the states broadcast to [point, copy, ...]. They fill slots from `first` on."""
        size = states.shape[-1]
        self._worlds(shape).write(slice(first, first + size), np.broadcast_to(states, (*shape, size)).reshape(-1, size))

    def read(self, shape: tuple[int, int]) -> NDArray[np.float32]:
        return self._worlds(shape).read(slice(None)).reshape(*shape, -1)

    def run(
        self, shape: tuple[int, int], tape: Tape, ticks: int = 1, *, reuse: bool = False, **inputs: Any
    ) -> dict[str, Any]:
        """With `reuse`, outputs are zero where the tape leaves early, and the next such run overwrites them."""
        launch = self._launch(self._worlds(shape), tape, ticks)
        shared = {port.name for port in tape.ports if port.shared}
        for name, port in launch.inputs.items():
            (port if name in shared else port.reshape(*shape, *port.shape[1:]))[...] = inputs[name]
        if (buffer := self._buffer(launch) if reuse else None) is not None:
            buffer[:] = 0
        return {name: values.reshape(*shape, *values.shape[1:]) for name, values in launch.run(buffer).items()}

    def close(self) -> None:
        """A pool's threads end once nothing holds it."""
        for held in self._buffer, self._launch, self._worlds:
            held.cache_clear()

    def _new_worlds(self, shape: tuple[int, int]) -> Worlds:
        count = shape[0] * shape[1]
        # One world alone would need a compiled kernel of its own.
        device = open_device("cpu", self.model, max(count, 2), self._threads)
        return Worlds(self.model, count, np.zeros(self.slots, np.float32), device)
