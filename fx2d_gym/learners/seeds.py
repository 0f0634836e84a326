"""Episode seeds, in three ranges that never meet: search sees the first, selection the second, scoring the third."""

import numpy as np

RANGE = 2**29
VALIDATION = 2 * RANGE
TEST = 5 * RANGE
"""Choose no setting on these. The range from 3 * RANGE has been looked at while choosing some, and so is retired."""


def training_seed(rng: np.random.Generator) -> int:
    """The first of up to RANGE consecutive seeds."""
    return int(rng.integers(RANGE))
