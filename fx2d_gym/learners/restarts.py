"""Which states a learner practises from, beside those that its own episodes lead to.

After each round, a few worlds drop their episodes and branch off from others, as in splitting methods for rare events
(Kahn and Harris, 1951). A branch that stays promising or rare is split again, so a find is not lost.
Each function takes a round's arrays, [world, step], and gives a `share` of the worlds.
"""

import math

import numpy as np

NEIGHBOUR = 4
"""A state is as rare as it is far from this many others, so its own few branches do not make it common."""
MOST_COMPARED = 512
"""Rarity is judged against this many worlds at most, since the work grows with the product."""
SPARSE = 0.01
"""A reward is sparse if no more than this share of the steps differ from the rest."""
NONE = np.zeros(0, np.int64)


def promising(value: np.ndarray, ended: np.ndarray, share: float) -> np.ndarray:
    """Those whose last state the critic values most."""
    return _best(np.where(ended[:, -1], -np.inf, value[:, -1]), share) if share else NONE


def lucky(reward: np.ndarray, value: np.ndarray, ended: np.ndarray, gamma: float, share: float) -> np.ndarray:
    """Those whose summed TD errors rose highest, as in prioritised level replay (Jiang et al., 2021)."""
    if not share or reward.shape[1] < 2:
        return NONE
    errors = (reward[:, :-1] + gamma * value[:, 1:] - value[:, :-1]) * (np.cumsum(ended[:, :-1], axis=1) == 0)
    return _best(np.cumsum(errors, axis=1).max(axis=1), share)


def rare(reward: np.ndarray, last: np.ndarray, ended: np.ndarray, share: float) -> np.ndarray:
    """Those whose `last` observation, normalised, is furthest from the rest. Where rewards lead the way, none."""
    if not share or len(last) <= NEIGHBOUR or np.mean(reward != np.median(reward[:, 0])) > SPARSE:
        return NONE
    others = last[:MOST_COMPARED]
    # einsum uses no threads, so its rounding is the same in every process.
    squares = np.sum(last**2, 1)[:, None] + np.sum(others**2, 1) - 2 * np.einsum("ik,jk->ij", last, others)
    return _best(np.where(ended[:, -1], -np.inf, np.partition(squares, NEIGHBOUR)[:, NEIGHBOUR]), share)


def _best(scores: np.ndarray, share: float) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: math.ceil(share * len(scores))]
