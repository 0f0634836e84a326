"""Intervals, and the combinations of parameters that the logs leave open.

Errors follow each other within a window and from one to the next, so the textbook covariance σ² (JᵀJ)⁻¹ is too small.
The windows are split into runs, and the fit is repeated without each, to first order:

    Δθ_g = (JᵀJ - J_gᵀJ_g)⁻¹ J_gᵀ r_g           covariance = (G - 1) / G Σ Δθ_g Δθ_gᵀ

Huber's loss is straight beyond its threshold, so an outlier adds nothing to JᵀJ. A search on a rough cost stops short,
so each interval also takes in the Gauss-Newton step that is left.

Source: the cluster jackknife of Bell and McCaffrey (2002), with Satterthwaite's degrees of freedom.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.fitting.objective import OUTLIER, Objective
from fx2d_gym.fitting.parameters import DELAY
from fx2d_gym.fitting.search import PRIOR, Search

CONFIDENCE = 0.95
RUNS = 24
WEAK, UNRESOLVED = 0.02, 1e-4
"""Ratios to the strongest direction's effect: under one a direction is measured again, under the other it has none."""
RESOLUTION = 2e-4
"""Share of a parameter's scale: the simulation's own error, which no length of log averages out."""


class Uncertainty(NamedTuple):
    """In the coordinates of the search."""

    margins: Array
    """Half of each interval. It is infinite for a parameter that the logs do not determine."""
    held_margins: Array
    """The same, with those combinations held where the fit left them."""
    combinations: list[Array]


def assess(search: Search, objective: Objective) -> Uncertainty:
    point, count = search.point, len(search.point)
    residuals = objective.residuals(*objective.linearise(search.space.variant(point)))
    steps = search.steps()
    low, high = search.space.bounds
    central = (point - abs(steps) > low) & (point + abs(steps) < high)
    once, other = (search.differences(objective, np.diag(by * steps)) for by in (1, np.where(central, -1, 2)))
    jacobian = objective.project(np.where(central, once - other, 4 * once - other) / (2 * steps))  # both second order
    weights = OUTLIER / np.maximum(abs(residuals), OUTLIER)
    rooted = jacobian * np.sqrt(weights)[..., None]
    strengths, directions = _singular(rooted.reshape(-1, count))

    # A direction that only rounding gives an effect has another when it is measured a second time.
    unresolved = strengths <= UNRESOLVED * strengths[0]
    if (weak := np.flatnonzero(~unresolved & (strengths < WEAK * strengths[0]))).size:
        lengths = 1 / np.linalg.norm(directions[:, weak] / steps[:, None], axis=0)
        moves = directions[:, weak] * lengths
        # Both ends are taken a step from any bound that is in the way.
        shift = np.where(central, 0.0, steps)[:, None]
        ahead, behind = (search.differences(objective, shift + sign * moves) for sign in (1, -1))
        again = objective.project((ahead - behind) / (2 * lengths)) * np.sqrt(weights)[..., None]
        misses = np.linalg.norm((again - rooted @ directions[:, weak]).reshape(-1, len(weak)), axis=0)
        unresolved[weak] = misses > 0.7 * strengths[weak]
    floor = max(math.sqrt(objective.correlation), UNRESOLVED * strengths[0])
    undetermined = unresolved | (strengths < floor)

    combinations = _sparse_basis(directions[:, undetermined], (directions * strengths).T, floor)
    involved = np.any([each != 0 for each in combinations] or np.zeros((1, count)), axis=0)
    # A servo gets each tick's mean target. If it saturates, that hides where in the tick a target arrived.
    delays = np.array([each.name == DELAY for each in search.space.parameters])
    slack = delays * search.study.mechanism.has_servos * objective.windows.tick / 3 / search.space.scales
    margins, held = (
        _margins(rooted, residuals * np.sqrt(weights), directions[:, ~left_out], objective.correlation, slack)
        for left_out in (unresolved, undetermined)
    )
    return Uncertainty(np.where(involved, np.inf, margins), np.where(involved, held, margins), combinations)


def _singular(matrix: Array) -> tuple[Array, Array]:
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    return np.sqrt(np.maximum(squares[::-1], 0.0)), vectors[:, ::-1]


def _margins(jacobian: Array, residuals: Array, basis: Array, correlation: float, slack: Array) -> Array:
    """Of a fit that moves only within the basis. The others follow a parameter through its `slack`."""
    runs = np.array_split(np.arange(len(jacobian)), min(RUNS, len(jacobian)))
    parts = [((jacobian[run] @ basis).reshape(residuals[run].size, -1), residuals[run].ravel()) for run in runs]
    curvatures = np.array([part.T @ (part * (abs(errors) < OUTLIER)[:, None]) for part, errors in parts])
    gradients = np.array([part.T @ errors for part, errors in parts])
    total = curvatures.sum(0) + np.eye(basis.shape[1]) * correlation / PRIOR**2
    moves = basis @ np.linalg.solve(total - curvatures, gradients[..., None])[..., 0].T
    jackknife = (len(runs) - 1) * moves.var(1)
    gains = basis @ np.linalg.inv(total)
    shares = np.einsum("pi,gij,pj->pg", gains, curvatures, gains) + 1e-300
    shares /= shares.sum(1, keepdims=True)
    freedom = np.maximum(1 / np.sum(shares**2, 1) - 1, 2)
    # Where one run alone shows a parameter, the others cannot reveal its error.
    textbook = np.sum(gains * basis, 1) * max(np.mean(residuals[residuals != 0] ** 2), 0.0)
    level = (1 + CONFIDENCE) / 2
    margins = np.maximum(special.stdtrit(freedom, level) * np.sqrt(jackknife), special.ndtri(level) * np.sqrt(textbook))
    margins += abs(gains @ gradients.sum(0))
    covariance = gains @ basis.T
    followed = covariance @ (slack / covariance.diagonal().clip(1e-30))
    return np.sqrt(margins**2 + followed**2 + RESOLUTION**2)


def _sparse_basis(directions: Array, effects: Array, floor: float) -> list[Array]:
    """About the same space, in vectors that each have a parameter that no other has, and as few more as will do.

    Noise in the Jacobian puts a little of every parameter in each. One is left out if the effect stays as small.
    """
    if not (count := directions.shape[1]):
        return []
    pivots, found = np.sort(linalg.qr(directions.T, pivoting=True)[2][:count]), []
    for pivot, vector in zip(pivots, np.linalg.solve(directions[pivots].T, directions.T), strict=True):
        allowed = math.hypot(1.3 * np.linalg.norm(effects @ vector), floor)
        others = [index for index in np.argsort(abs(vector)) if index not in pivots]
        vector[pivots] = pivots == pivot
        for candidate in list(others):
            fewer = [index for index in others if index != candidate]
            trial = np.eye(len(vector))[pivot]
            trial[fewer] = np.linalg.lstsq(effects[:, fewer], -effects[:, pivot])[0]
            if np.linalg.norm(effects @ trial) <= allowed:
                vector, others = trial, fewer
        found.append(vector)
    return found
