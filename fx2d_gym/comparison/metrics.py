"""Control metrics of one episode, from plain signals sampled every `dt` seconds. NaN means "does not apply"."""

from typing import NamedTuple

import numpy as np

SETTLING_BAND = 0.05
RISE_FROM, RISE_TO = 0.1, 0.9
# A target that stays for fewer samples is a moving target, not a step.
SHORTEST_HOLD = 10
# As a share of the episode's largest step. Percentages of a tiny step measure only noise.
SMALLEST_STEP = 0.2


class StepResponse(NamedTuple):
    """Overshoot as a share of the step, and times in seconds. What never happens takes the whole hold."""

    overshoot: float
    rise_time: float
    settling_time: float
    settled: float


def integrated_absolute_error(error: np.ndarray, dt: float) -> float:
    return float(np.abs(error).sum() * dt)


def root_mean_square(signal: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(signal))))


def roughness(actions: np.ndarray) -> float:
    """Mean absolute change of an action between steps: 0 when constant, 2 when it flips between its limits."""
    return float(np.abs(np.diff(actions, axis=0)).mean()) if len(actions) > 1 else np.nan


def step_response(response: np.ndarray, dt: float) -> StepResponse:
    """Measure a response to a step from 0 to 1, whose first sample is taken at the moment of the step."""
    hold = (len(response) - 1) * dt
    risen = response.max() >= RISE_TO
    rise = (_first_crossing(response, RISE_TO) - _first_crossing(response, RISE_FROM)) * dt if risen else hold
    # Read backwards, the last exit from the band is the first crossing.
    distance = np.abs(response[::-1] - 1.0)
    settling = hold - _first_crossing(distance, SETTLING_BAND) * dt if distance.max() >= SETTLING_BAND else 0.0
    return StepResponse(max(float(response.max()) - 1.0, 0.0), rise, settling, float(distance[0] < SETTLING_BAND))


def step_responses(target: np.ndarray, actual: np.ndarray, dt: float) -> list[StepResponse]:
    """One for each step of a piecewise constant target. The first step starts from where the plant began."""
    edges = np.r_[0, np.flatnonzero(np.diff(target)) + 1, len(target)]
    held = np.diff(edges) >= SHORTEST_HOLD
    before = np.r_[actual[0], target[edges[1:-1] - 1]]
    sizes = target[edges[:-1]] - before
    counted = np.flatnonzero(held & (np.abs(sizes) > SMALLEST_STEP * np.abs(sizes[held]).max(initial=0.0)))
    return [step_response((actual[edges[i] : edges[i + 1]] - before[i]) / sizes[i], dt) for i in counted]


def tracking(target: np.ndarray, actual: np.ndarray, dt: float) -> dict[str, float]:
    """For signals shaped [steps, components]. The error is their distance; step metrics are means over all steps."""
    error = np.linalg.norm(target - actual, axis=1)
    steps = [step for pair in zip(target.T, actual.T, strict=True) for step in step_responses(*pair, dt)]
    means = np.mean(steps, axis=0) if steps else np.full(len(StepResponse._fields), np.nan)
    errors = {"iae": integrated_absolute_error(error, dt), "rmse": root_mean_square(error)}
    found = errors | dict(zip(StepResponse._fields, means, strict=True))
    # An angle that wraps at ±π seems to leap past its target, though it is as far away as can be.
    wrapped = np.abs(actual).max() < np.pi + 1e-3 and (np.abs(np.diff(actual, axis=0)) > 1.5 * np.pi).any()
    return found | {"overshoot": np.nan, "rise_time": np.nan} if wrapped else found


def _first_crossing(signal: np.ndarray, level: float) -> float:
    """The fractional index at which `signal` first reaches `level`, which it must."""
    i = int(np.argmax(signal >= level))
    return float(i - (signal[i] - level) / (signal[i] - signal[i - 1])) if i else 0.0
