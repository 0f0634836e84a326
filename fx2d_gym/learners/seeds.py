"""Episode seeds, in three ranges that never meet: search sees the first, selection the second, scoring the third."""

import numpy as np

RANGE = 2**29
VALIDATION = 2 * RANGE
TEST = 6 * RANGE
"""Choose no setting on these. The ranges from 3 to 5 times RANGE have borne on some, and so are retired."""


def training_seed(rng: np.random.Generator) -> int:
    """The first of up to RANGE consecutive seeds."""
    return int(rng.integers(RANGE))
