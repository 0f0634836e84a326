"""Episode seeds, in three ranges that never meet: search sees the first, selection the second, scoring the third."""

import numpy as np

RANGE = 2**29
VALIDATION = 2 * RANGE
TEST = 3 * RANGE


def training_seed(rng: np.random.Generator) -> int:
    """The first of up to RANGE consecutive seeds."""
    return int(rng.integers(RANGE))
