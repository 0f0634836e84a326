"""The residuals of a set of windows, with each window's start eliminated.

A window's start x is known only as well as the logs show it, and partly not at all. With r the window's errors and
B = dr/dx, the start that fits best changes r by a projection, which leaves a function of the parameters θ alone:

    r̃(θ) = (1 - B B⁺) r(θ, x)           dr̃/dθ ≈ (1 - B B⁺) dr/dθ

r includes the distance of x from the logged state, so x moves only as far as the noise in that allows. Derivatives are
differences between worlds. Source: variable projection (Golub and Pereyra, 1973), with Kaufman's Jacobian (1975).
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from fx2d_gym.derivatives.jacobians import Array, differences
from fx2d_gym.fitting.simulator import Simulator
from fx2d_gym.fitting.variants import Variant
from fx2d_gym.fitting.windows import BINS, Windows

NUDGE = 3e-3
"""Share of a window's motion: the step of a difference by its start."""
OUTLIER = 2.5
"""Standard deviations: beyond this, an error counts by its size and not by its square."""
LEAST_NOISE, LARGEST_ERROR = 3e-5, 100.0
"""Shares of a window's motion: what the simulation itself can resolve, and what a diverged one is charged."""
WINDOWS_AT_ONCE, MOST_WEIGHINGS = 256, 12


class Objective:
    """Starts and errors are in units of the motion in a window. Arrays are [window, row] or [window, row, column]."""

    def __init__(self, simulator: Simulator, windows: Windows, variant: Variant, *, trusting: bool = False) -> None:
        """If `trusting`, windows start from the logged state, and only what no log shows is estimated."""
        self.simulator, self.windows = simulator, windows
        study, self.parts = windows.study, _parts(windows)
        self._units = simulator.units
        self._logged = np.isfinite(windows.state)
        self._logged_size = windows.noise / study.sizes * np.where(trusting & study.is_logged, 1e-3, 1.0)
        counts = np.concatenate([part.counts for _, part in self.parts])
        self._shares = np.sqrt(counts / np.maximum(counts.mean((0, 2), keepdims=True), 1e-9))
        self.starts, self._directions, self._response, self._unlogged = simulator.assemble(variant, windows)
        self.lead = simulator.lead_in(variant, windows)
        self.noise = np.ones(len(study.motions))
        """The size of each measured signal's errors."""
        self._halvings: list[Any] = [None] * len(self.parts)
        self._linearised: tuple[Variant, Array, Array] | None = None
        self.correlation = 1.0
        """How many bins' errors count as one."""
        unset: Any = np.empty(0)
        self._weights = self._robust = self._by_start = self._projector = unset
        self.slopes: Array = unset
        """The errors' derivatives by the parameters, from the search's last step."""
        self._random = np.random.default_rng(0)
        self.pin(variant)
        felt = self._unlogged.any() and (self.linearise(variant)[1] @ self._unlogged)[:, : self._shares[0].size]
        self.hides_motion = bool(np.any(felt) and np.median(np.abs(felt).max((1, 2))) > 3e-3)
        """Whether the mechanism moves in a way that matters, and that no log shows."""

    def starts_of(self, variants: Sequence[Variant]) -> Array:
        """[window, variant, number], in SI units."""
        windows = self.windows
        changes = np.nan_to_num(windows.true_state([each.calibration for each in variants]) - windows.state[:, None])
        return self.starts[:, None] + (changes / windows.study.sizes) @ self._response.swapaxes(1, 2) * self._units

    def pin(self, variant: Variant) -> None:
        """From now on, each window takes the substeps that it takes by itself under this variant."""
        starts = self.starts_of([variant])
        taken = [self.simulator.run([variant], starts[rows], part, self.lead)[2] for rows, part in self.parts]
        if not all(map(np.array_equal, taken, self._halvings)):
            self._halvings, self._linearised = taken, None

    def errors(self, variants: Sequence[Variant], moves: Array | None = None) -> Array:
        """Simulated less logged, unweighted: the bins, then the start. `moves` [window, number, variant] shift it."""
        study, found, calibrations = self.windows.study, [], [each.calibration for each in variants]
        starts = self.starts_of(variants) + (0 if moves is None else moves.swapaxes(1, 2) * self._units)
        for (rows, part), halvings in zip(self.parts, self._halvings, strict=True):
            placed, signals, _ = self.simulator.run(variants, starts[rows], part, self.lead, halvings)
            scales = np.array([each.scales[study.of_state] for each in calibrations])
            misses = (placed - part.true_state(calibrations)) / (scales * study.sizes)
            bins = part.bin_errors(part.as_logged(signals, calibrations)) / study.motions[:, None, None]
            misses = np.where(self._logged[rows, None], misses, 0.0).swapaxes(1, 2)
            found.append(np.concatenate([bins.reshape(len(part), -1, len(variants)), misses], 1))
        return np.clip(np.nan_to_num(np.concatenate(found), nan=LARGEST_ERROR), -LARGEST_ERROR, LARGEST_ERROR)

    def effects(self, changes: Array) -> Array:
        """The RMS over the bins of each column, for the signal that it changes most."""
        return self.sizes(changes).max(0)

    def sizes(self, changes: Array) -> Array:
        """The same for each [signal, column]."""
        bins = changes[:, : self._shares[0].size].reshape(*self._shares.shape, -1)
        return np.sqrt(np.mean(bins**2, axis=(0, 2)))

    def linearise(self, variant: Variant) -> tuple[Array, Array]:
        """The errors, and their derivatives along the directions in which a start can move."""
        if self._linearised is None or self._linearised[0] is not variant:
            nudge = NUDGE * (10 if self.simulator.has_play else 1)  # to span the jumps that its impacts leave
            errors, changes = differences(
                lambda moves: self.errors([variant] * moves.shape[2], moves), nudge * self._directions
            )
            self._linearised = variant, errors, changes / nudge
        return self._linearised[1:]

    def errors_on(self, variant: Variant, windows: Windows) -> Array:
        """From the same starts, in the same windows at another tick."""
        other = copy(self)
        other.parts, other.lead = _parts(windows), self.simulator.lead_in(variant, windows)
        other._halvings = [None] * len(other.parts)
        return other.errors([variant])

    def residuals(self, errors: Array, slopes: Array) -> Array:
        """Weighted, and as they would be from the best starts. `project` then does the same to differences."""
        self._by_start = slopes * self._weights[..., None]
        weighted = self._by_start.swapaxes(1, 2) * self._robust[:, None]
        # The ridge keeps what the logs barely show within reach of the linearisation.
        ridge = np.eye(slopes.shape[2]) * self.correlation / 10**2
        self._projector = np.linalg.solve(weighted @ self._by_start + ridge, weighted)
        return self.project(errors[..., None])[..., 0]

    def project(self, errors: Array) -> Array:
        weighted = errors * self._weights[..., None]
        return weighted - self._by_start @ (self._projector @ weighted)

    def settle(self, variant: Variant, most_steps: int, tolerance: float) -> float:
        """Weigh the errors by their size, and bring each start near its best. Return how far they moved."""
        total = 0.0
        if self.hides_motion and self.simulator.may_stick:
            self._scatter(variant)
        for _ in range(most_steps):
            moved = self._step_starts(variant, *self.linearise(variant))
            total += moved
            if moved < tolerance:
                break
        return total

    def _scatter(self, variant: Variant) -> None:
        """Try other states of what no log shows, since a joint that sticks gives the derivatives no hint."""
        draws = self._random.normal(size=(*self._unlogged.shape[:2], 15)) * np.geomspace(0.1, 2.0, 15)
        moves = np.pad(self._directions @ self._unlogged @ draws, ((0, 0), (0, 0), (1, 0)))
        errors = self.errors([variant] * moves.shape[2], moves)[:, : self._shares[0].size]
        costs = np.sum((errors * (self._shares / self.noise[:, None]).reshape(len(errors), -1, 1)) ** 2, 1)
        best = (costs * np.where(np.arange(moves.shape[2]), 1.5, 1.0)).argmin(1)
        if best.any():
            self.starts = self.starts + moves[np.arange(len(best)), :, best] * self._units
            self._linearised = None

    def _step_starts(self, variant: Variant, errors: Array, slopes: Array) -> float:
        self._weigh(errors)
        for _ in range(MOST_WEIGHINGS):
            noise, residuals = self.noise.copy(), self.residuals(errors, slopes)
            self._weigh(residuals / np.where(self._weights > 0, self._weights, 1.0))
            if np.allclose(noise, self.noise, rtol=0.02, atol=0.0):
                break
        self.residuals(errors, slopes)
        step = -self._directions @ (self._projector @ (errors * self._weights)[..., None])
        shares = np.ones((len(step), 1))
        if np.abs(step).max() > 10 * NUDGE:
            tried = np.array([1.0, 0.3, 0.05])
            outcomes = np.dstack([self.errors([variant] * len(tried), step * tried), errors])
            costs = huber(outcomes * self._weights[..., None]).sum(1)
            shares[:, 0] = np.append(tried, 0.0)[costs.argmin(1)]
        self.starts, self._linearised = self.starts + step[..., 0] * shares * self._units, None
        return float(np.sqrt(np.mean((step[..., 0] * shares) ** 2)))

    def _weigh(self, errors: Array) -> None:
        """Errors that follow each other from bin to bin say less about a start than their number suggests."""
        shares = self._shares
        bins = errors[:, : shares[0].size].reshape(shares.shape) * shares
        for index in range(len(self.noise)):
            sizes = abs(bins[:, index][shares[:, index] > 0])
            # The upper quartile's, since a machine may rest for half its log.
            self.noise[index] = max(np.quantile(sizes, 0.75) / 1.15 if sizes.size else 1.0, LEAST_NOISE)
        bins = np.clip(bins / self.noise[:, None], -OUTLIER, OUTLIER)
        lag_one = np.clip(np.sum(bins[..., 1:] * bins[..., :-1]) / max(np.sum(bins[..., 1:] ** 2), 1e-9), 0, 0.99)
        self.correlation = min((1 + lag_one) / (1 - lag_one), BINS)
        of_starts = np.where(self._logged, np.sqrt(self.correlation) / self._logged_size, 0.0)
        self._weights = np.hstack([(shares / self.noise[:, None]).reshape(len(errors), -1), of_starts])
        self._robust = OUTLIER / np.maximum(abs(errors * self._weights), OUTLIER)


def _parts(windows: Windows) -> list[tuple[slice, Windows]]:
    slices = (slice(first, first + WINDOWS_AT_ONCE) for first in range(0, len(windows), WINDOWS_AT_ONCE))
    return [(rows, windows.part(rows)) for rows in slices]


def huber(residuals: Array) -> Array:
    size = abs(residuals)
    return np.where(size < OUTLIER, size**2 / 2, OUTLIER * (size - OUTLIER / 2))
