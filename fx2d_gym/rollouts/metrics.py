"""Control metrics of a batch of episodes, from signals shaped [episodes, steps, components].

`lived` holds each episode's number of steps, which are `dt` seconds apart. NaN means "does not apply".
"""

from typing import Any, NamedTuple

import numpy as np

SETTLING_BAND = 0.05
RISE_FROM, RISE_TO = 0.1, 0.9
# A target that stays for fewer samples is a moving target, not a step.
SHORTEST_HOLD = 10
# As a share of the episode's largest step. Percentages of a tiny step measure only noise.
SMALLEST_STEP = 0.2


class StepResponse(NamedTuple):
    """Overshoot as a share of the step, and times in seconds. What never happens takes the whole hold."""

    overshoot: np.ndarray
    rise_time: np.ndarray
    settling_time: np.ndarray
    settled: np.ndarray


def root_mean_square(signal: np.ndarray, lived: np.ndarray) -> np.ndarray:
    return np.sqrt(_mean(np.square(signal), lived))


def roughness(actions: np.ndarray, lived: np.ndarray) -> np.ndarray:
    """Mean absolute change of an action between steps: 0 when constant, 2 when it flips between its limits."""
    return _mean(np.abs(np.diff(actions, axis=1)), lived - 1)


def step_response(responses: np.ndarray, dt: float) -> StepResponse:
    """Measure responses [count, samples] to a step from 0 to 1. The first sample is taken at the moment of the step."""
    hold, peak = (responses.shape[1] - 1) * dt, responses.max(axis=1)
    rise = (_first_crossing(responses, RISE_TO) - _first_crossing(responses, RISE_FROM)) * dt
    # Read backwards, the last exit from the band is the first crossing.
    distance = np.abs(responses[:, ::-1] - 1.0)
    settling = hold - _first_crossing(distance, SETTLING_BAND) * dt
    return StepResponse(
        np.maximum(peak - 1.0, 0.0),
        np.where(peak >= RISE_TO, rise, hold),
        np.where(distance.max(axis=1) >= SETTLING_BAND, settling, 0.0),
        distance[:, 0] < SETTLING_BAND,
    )


def errors(target: np.ndarray, actual: np.ndarray, lived: np.ndarray) -> np.ndarray:
    """[episodes, steps]: the distance between the two, and 0 after the end."""
    return np.where(_before(lived, target.shape[1]), np.sqrt(np.square(target - actual).sum(axis=2)), 0.0)


def tracking(
    target: np.ndarray,
    actual: np.ndarray,
    lived: np.ndarray,
    dt: float,
    fell: Any = False,
    penalty: float = 0.0,
    began: Any = np.nan,
) -> dict[str, np.ndarray]:
    """The errors of each episode, and its step metrics as means over the steps of its set-point.

    An episode that `fell` has had less time to gather error. So each step that it missed is charged its largest error,
    or `penalty` if that is more, and none of its steps counts as settled.
    `began` is the actual value before the first sample. A plant that began on its set-point has no first step: its
    error comes from a disturbance.
    """
    fell, steps = np.broadcast_to(fell, lived.shape), target.shape[1]
    error, missed = errors(target, actual, lived), np.where(fell, steps - lived, 0)
    charge = np.maximum(error.max(axis=1), penalty).astype(float)
    squares = np.square(error).sum(axis=1, dtype=float) + missed * charge**2
    total = error.sum(axis=1, dtype=float) + missed * charge
    found = {"iae": total * dt, "rmse": np.sqrt(squares / (lived + missed))}
    disturbed = np.abs(target[:, 0] - began) < SMALLEST_STEP * np.abs(target[:, 0] - actual[:, 0])
    found |= _step_means(target, actual, lived, fell, disturbed, dt)._asdict()
    # An angle that wraps at ±π seems to leap past its target, though it is as far away as can be.
    leaps = _mean(np.abs(np.diff(actual, axis=1)) > 1.5 * np.pi, lived - 1) > 0.0
    wrapped = leaps & (np.abs(actual).max(axis=(1, 2)) < np.pi + 1e-3)
    return found | {name: np.where(wrapped, np.nan, found[name]) for name in ("overshoot", "rise_time")}


def _step_means(
    target: np.ndarray, actual: np.ndarray, lived: np.ndarray, fell: np.ndarray, disturbed: np.ndarray, dt: float
) -> StepResponse:
    """For a piecewise constant target. The first step starts from where the plant began."""
    episodes, steps, components = target.shape
    jumps = (np.diff(target, axis=1, prepend=np.nan) != 0.0) & _before(np.maximum(lived, 1), steps)[..., None]
    moving = (jumps.sum(axis=1) == lived[:, None]) & (lived[:, None] > 1)
    episode, part, start = np.nonzero((jumps & ~moving[:, None]).transpose(0, 2, 1))
    end = np.roll(start, -1)
    # After a fall, the last set-point is held to the time limit.
    held = np.where(end > start, end, np.where(fell, steps, lived)[episode]) - start
    before = np.where(start == 0, actual[episode, 0, part], target[episode, start - 1, part]).astype(float)
    size, largest = target[episode, start, part] - before, np.zeros((episodes, components))
    size[(start == 0) & disturbed[episode, part]] = 0.0
    np.maximum.at(largest, (episode, part), np.abs(size) * (held >= SHORTEST_HOLD))
    counted = (held >= SHORTEST_HOLD) & (np.abs(size) > SMALLEST_STEP * largest[episode, part])
    sums = np.zeros((episodes, len(StepResponse._fields)))
    for length in np.unique(held[counted]):
        i = np.flatnonzero(counted & (held == length))[:, None]
        times = np.minimum(start[i] + np.arange(length), np.maximum(lived - 1, 0)[episode[i]])
        found, fallen = step_response((actual[episode[i], times, part[i]] - before[i]) / size[i], dt), fell[episode[i]]
        settling = np.where(fallen[:, 0], (length - 1) * dt, found.settling_time)
        found = found._replace(settling_time=settling, settled=found.settled & ~fallen[:, 0])
        np.add.at(sums, episode[i[:, 0]], np.transpose(found))
    return StepResponse(*_ratio(sums.T, np.bincount(episode[counted], minlength=episodes)))


def _first_crossing(signals: np.ndarray, level: float) -> np.ndarray:
    """The fractional index at which each row first reaches `level`, or 0 if it never does."""
    i, rows = np.argmax(signals >= level, axis=1), np.arange(len(signals))
    past, slope = signals[rows, i] - level, signals[rows, i] - signals[rows, i - 1]
    return i - np.divide(past, slope, where=i > 0, out=np.zeros(len(i)))


def _before(lived: np.ndarray, steps: int) -> np.ndarray:
    return np.arange(steps) < lived[:, None]


def _mean(signal: np.ndarray, lived: np.ndarray) -> np.ndarray:
    kept = signal * _before(lived, signal.shape[1])[..., None]
    return _ratio(kept.sum(axis=(1, 2), dtype=float), np.maximum(lived, 0) * signal.shape[2])


def _ratio(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.divide(sums, counts, where=counts > 0, out=np.full(sums.shape, np.nan))
