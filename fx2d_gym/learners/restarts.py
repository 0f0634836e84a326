"""Which states a learner practises from, beside those that its own episodes lead to.

After each round, a few worlds drop their episodes and branch off from others, as in splitting methods for rare events
(Kahn and Harris, 1951). A branch that stays promising or rare is split again, so a lucky find is not lost.
"""

import numpy as np

NEIGHBOUR = 4
"""A state is as rare as it is far from this many others, so its own few branches do not make it common."""
MOST_COMPARED = 512
"""Rarity is judged against this many worlds at most, since the work grows with the product."""


def sources(values: np.ndarray, states: np.ndarray, promising: int, rare: int) -> np.ndarray:
    """Rows: those that the critic values most, then those that are furthest from the rest. `states` are normalised."""
    chosen = [np.argsort(-values)[:promising]]
    if rare and len(states) > NEIGHBOUR:
        others = states[:MOST_COMPARED]
        # einsum uses no threads, so its rounding is the same in every process.
        squares = np.sum(states**2, 1)[:, None] + np.sum(others**2, 1) - 2 * np.einsum("ik,jk->ij", states, others)
        chosen.append(np.argsort(-np.partition(squares, NEIGHBOUR)[:, NEIGHBOUR])[:rare])
    return np.concatenate(chosen)
