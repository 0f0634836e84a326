"""What the views of bodies and joints share: attributes for fields of the state, and for parameters."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fx2d_gym.task.access import View, WorldAccess
from fx2d_gym.task.named import Value, unknown
from fx2d_sim.parameters.listing import Parameter
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.traced import Traced


def state_field(name: str, *, writable: bool = True) -> Any:
    def write(self: Any, value: Value) -> None:
        self._write(name, value)

    return property(lambda self: self._read(name), write if writable else None)


def state_pair(first: str, second: str) -> Any:
    def write(self: Any, value: Value) -> None:
        pair = self._world.pair(value)
        self._write(first, pair[0])
        self._write(second, pair[1])

    return property(lambda self: np.stack([self._read(first), self._read(second)]), write)


def parameter(name: str) -> Any:
    return property(lambda self: self._get(name), lambda self, value: self._set(name, value))


class _Vector(Traced):
    """A parameter's parts, of which `x` and `y` can be set as its names in `vary` are."""

    def __init__(self, value: Value, write: Callable[[Value], None]) -> None:
        super().__init__(value.tape, value.nodes)
        self._write = write

    x = property(lambda self: self[0], lambda self, value: self._write([value, *self[1:]]))
    y = property(lambda self: self[1], lambda self, value: self._write([self[0], value, *self[2:]]))


class Member(View):
    """Besides its own attributes, it has every number of its block in the scene file."""

    _world: WorldAccess

    def _owners(self) -> list[tuple[str, ...]]:
        """For each body or axis that this stands for: its block, and the names that its parameters may have."""
        raise NotImplementedError

    def _find(self, key: str) -> list[list[Parameter]]:
        found = []
        for block, *names in self._owners():
            own = [each for each in self._world.task_model.table.parameters.values() if each.keys[0] == block]
            options = ([each for each in own if each.vector == f"{name}.{key}"] for name in names)
            found.append(next(filter(None, options), []))
            if not found[-1]:
                keys = {each.vector.rpartition(".")[2] for each in own if each.vector.rpartition(".")[0] in names}
                known = keys.union(name for name in dir(self) if not name.startswith("_"))
                raise unknown(f"{type(self).__name__.lower()} attribute", key, known)
        return found

    def _shape(self, found: list[list[Parameter]]) -> tuple[int, ...]:
        return (*np.shape(getattr(self, "_rows", 0)), *[len(found[0])] * (len(found[0]) > 1))

    def _get(self, key: str) -> Value:
        world, found = self._world, self._find(key)
        value = world.tape.lift([[world.numbers.get(each) for each in own] for own in found]).reshape(
            self._shape(found)
        )
        return _Vector(value, partial(self._set, key)) if len(found[0]) > 1 and value.ndim == 1 else value

    def _set(self, key: str, value: Value) -> None:
        found, value = self._find(key), self._world.tape.lift(value)
        try:
            parts = np.broadcast_to(value.reshape(()) if value.size == 1 else value, self._shape(found)).ravel()
        except ValueError:
            raise TraceError(f"This takes a value of shape {self._shape(found)}, not {value.shape}.") from None
        self._world.assign(dict(zip((each for own in found for each in own), parts, strict=True)))

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name) if name.startswith("_") else self._get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            self._set(name, value)
