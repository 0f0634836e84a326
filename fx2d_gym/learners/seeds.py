"""Episode seeds, in three ranges that never meet: search sees the first, selection the second, scoring the third."""

import numpy as np

RANGE = 2**29
VALIDATION = 2 * RANGE
TEST = 7 * RANGE + RANGE // 2
"""Choose no setting on these. The half of the range below them has borne on one."""
RETIRED = 6 * RANGE, 5 * RANGE, 3 * RANGE
"""The test seeds of earlier releases, latest first. Each has borne on a setting."""


def training_seed(rng: np.random.Generator) -> int:
    """The first of up to RANGE consecutive seeds."""
    return int(rng.integers(RANGE))
