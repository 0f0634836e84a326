"""What loggers do to a signal: failed reads, stale readings, wrapped angles, sparse commands."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from fx2d_gym.derivatives.jacobians import Array

Mask = NDArray[np.bool_]
JUMP = 10
"""Times the upper quartile of the unexpected changes between samples. For white noise, that is over 10 deviations."""
LONGEST_SPIKE = 3


def failed_reads(time: Array, value: Array, *, is_angle: bool, is_position: bool) -> Mask:
    """A failed read jumps away from the motion and back: for a few samples, or for longer to one fixed position.

    The motion's own change is the running median of its rate, which a kink or a fast step passes through.
    """
    steps, spans = np.diff(value), np.diff(time)
    if len(steps) < 20 or not steps.any():
        return np.zeros(len(value), bool)
    if is_angle and _within_a_turn(np.quantile(value, [0.1, 0.9])):
        steps = np.where(abs(steps) < 1.02 * math.tau, (steps + math.pi) % math.tau - math.pi, steps)
    spans = np.maximum(np.round(spans / period_of(time)), 1)
    surprises = steps - median_filter(steps / spans, 9, mode="mirror") * spans
    sizes = abs(steps[steps != 0])
    least = max(JUMP * np.quantile(abs(surprises), 0.75), 3 * sizes.min(), np.quantile(sizes, 0.75))
    jumps = np.flatnonzero(abs(surprises) > least * spans)
    edges, signs = np.r_[0, jumps + 1, len(value)], np.sign(surprises[jumps])
    lengths, returns = np.diff(edges), np.r_[False, signs[:-1] != signs[1:], False][: len(jumps) + 1]
    failed = returns & (lengths <= LONGEST_SPIKE)
    failed[[0, -1]] = lengths[[0, -1]] == 1
    if is_position and len(jumps) > 1:
        fixed = np.maximum.reduceat(value, edges[:-1]) == np.minimum.reduceat(value, edges[:-1])
        moving = ~fixed & (lengths > LONGEST_SPIKE)
        failed[1:-1] |= fixed[1:-1] & moving[:-2] & moving[2:]
    return np.repeat(failed, lengths)


def stale_readings(value: Array) -> Mask:
    """Where a logger polls faster than its sensor updates. A coarse sensor repeats too, but moves by single counts."""
    fresh = np.r_[0, np.flatnonzero(np.diff(value)) + 1]
    lengths, steps = np.diff(fresh, append=len(value)), abs(np.diff(value[fresh]))
    if len(fresh) < 20 or np.mean(lengths > 1) < 0.25 or np.median(steps) < 4 * steps.min():
        return np.zeros(len(value), bool)
    usual = int(np.quantile(lengths, 0.9))
    return (np.arange(len(value)) - np.repeat(fresh, lengths)) % usual > 0


def is_logged_on_change(time: Array, value: Array, rows: int) -> bool:
    """Whether a command's empty cells mean "as before". One that is sampled has a steady rate, or repeats itself."""
    if len(value) == rows or len(value) < 10:
        return len(value) < rows
    spans = np.diff(time)
    steady = np.mean(abs(spans / np.median(spans) - 1) < 0.5) > 0.9 if np.median(spans) else True
    return len(value) < 0.6 * rows and not steady and np.mean(np.diff(value) == 0) < 0.05


def unwrapped(angles: Array) -> Array:
    """An angle that covers more than a turn was counted through, and may move any way between samples."""
    return np.unwrap(angles) if _within_a_turn(angles) else angles


def period_of(time: Array) -> float:
    """The usual time between samples, whatever is missing. A coarse clock may give several samples one time."""
    steps = np.diff(time)
    if not (steps > 0).any():
        return math.inf
    return float(np.mean(steps[steps <= 1.5 * np.median(steps[steps > 0])]))


def _within_a_turn(angles: Array) -> bool:
    return bool(np.ptp(angles) < 1.02 * math.tau)
