"""Random numbers as a hash of the seed, the episode, the step and the place in the code that asks.

Nothing is consumed, so an option that draws numbers never changes those of the task.
"""

import zlib
from typing import Any

import numpy as np

from fx2d_gym.task.named import Value
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.trace.traced import apply

MAX_EXACT_INT = 2**24
"""A float32 holds every whole number up to this one."""
SEED_MODULUS = MAX_EXACT_INT**2 - 59
"""The largest prime that two such numbers hold."""


def fold_in(key: Value, number: Value) -> Value:
    """A new pair of numbers that depends on the old pair and on a third number."""
    number = key.tape.lift(number)
    return np.stack([apply(Op.HASH, key[0], number, key[1]), apply(Op.HASH, number, key[1], key[0])])


class Stream:
    def __init__(self, key: Value, name: str) -> None:
        self._key, self._next = key, zlib.crc32(name.encode()) % MAX_EXACT_INT

    def uniform(self, low: Value = 0.0, high: Value = 1.0, size: int | tuple[int, ...] | None = None) -> Value:
        low, high = map(self._key.tape.lift, (low, high))
        return low + (high - low) * self._draw(size, low, high)

    def normal(self, mean: Value = 0.0, std: Value = 1.0, size: int | tuple[int, ...] | None = None) -> Value:
        """By the transform of Box and Muller."""
        mean, std = map(self._key.tape.lift, (mean, std))
        radius = np.sqrt(-2 * np.log(1 - self._draw(size, mean, std)))
        return mean + std * radius * np.cos(2 * np.pi * self._draw(size, mean, std))

    def _draw(self, size: Any, *operands: Value) -> Value:
        shape = np.broadcast_shapes(*(operand.shape for operand in operands)) if size is None else size
        count = int(np.prod(shape))
        sites = (self._next + np.arange(count).reshape(shape)) % MAX_EXACT_INT
        self._next += count
        return apply(Op.HASH, self._key[0], sites, self._key[1])


def seed_words(seeds: Any) -> Any:
    """Each seed as the two float32 numbers that the state holds."""
    seeds = np.asarray(seeds)
    integers = seeds.dtype.kind in "iu" or all(isinstance(seed, int | np.integer) for seed in seeds.flat)
    if not integers or (seeds < 0).any():
        raise ValueError(f"Seeds must be whole numbers from 0 up, not {np.array2string(seeds, threshold=8)}")
    folded = np.asarray((seeds if seeds.dtype == object else seeds.astype(np.uint64)) % SEED_MODULUS, np.int64)
    return np.stack([folded % MAX_EXACT_INT, folded // MAX_EXACT_INT], -1).astype(np.float32)


def consecutive_seeds(seed: int, count: int) -> Any:
    """Equal to `seed + i` once folded by `seed_words`, which also refuses a negative seed."""
    return np.full(count, seed) if seed < 0 else int(seed) % SEED_MODULUS + np.arange(count)
