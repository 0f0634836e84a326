"""Robust least squares, from short coarse windows to all of them at the substep that they need.

Each step δ of the parameters keeps to their bounds, and with Huber's weights W solves

    min |√W (r + J δ)|² + |prior (θ + δ)|²          |δ_i| ≤ radius

The radius shrinks where the cost falls less than that promises. Source: the Gauss-Newton method with a trust region
(Nocedal and Wright, "Numerical Optimization", chapters 4 and 10).
"""

import math
from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import lsq_linear

from fx2d_gym.derivatives.jacobians import Array, differences
from fx2d_gym.fitting.objective import NUDGE, OUTLIER, Objective, huber
from fx2d_gym.fitting.simulator import Simulator
from fx2d_gym.fitting.variants import Space
from fx2d_gym.fitting.windows import Windows

PRIOR = 1.0
"""What the logs leave open is held, with this standard deviation: a mass near its guess, the rest where they are."""
NEAR = 0.5
"""Standard deviations of the parameters: a step, or an error of the substep, that is too small to matter."""
ROUGH_WINDOWS, COARSENESS = 128, 4
GUESSES = 12
MOST_STEPS, MOST_SETTLINGS = 40, 4
FAR = 1.5
"""The log of a ratio: a change of a mass after which the scales are measured again."""
STEP = 0.03
"""In scales: the step of a difference. It spans the jumps that backlash or a saturating PID leave in the motion."""
MATTERS = 0.3
"""Share of a window's motion: what a change of a parameter by its scale does."""


class Search:
    def __init__(self, space: Space, threads: int | None, guesses: int = GUESSES) -> None:
        self.study, self.space, self.threads, self._guesses = space.study, space, threads, guesses
        self.simulator = Simulator(space.study, space.model, threads)
        self.point = space.inside(np.zeros(len(space.parameters)))
        self._least, self._measured_at = space.scales, self.point
        self.converged = self.is_ambiguous = False

    def run(self, starts: Array, report: Callable[[str], None] = lambda text: None) -> Objective:
        objective = self.glance(starts)
        length, rough = self.study.length, objective.windows.starts
        report(f"Searching on {len(rough):,} windows")
        self._measure_scales(objective)
        objective = self._search_roughly(objective, rough)
        objective.pin(self.space.variant(self.point))
        # Where the logs' own errors dwarf those of the long substep, a shorter one would change nothing.
        fine = Windows(self.study, rough, length)
        shift = self._shift(objective, fine) * math.sqrt(len(starts) / len(rough))
        if shift > NEAR or objective.lead != self.simulator.lead_in(self.space.variant(self.point), objective.windows):
            objective = self._begin(fine)
        if len(starts) > len(rough):
            self._descend(objective, 0.0)
            report(f"Refining on {len(starts):,} windows")
            objective = self._begin(Windows(self.study, starts, length, objective.windows.coarseness))
        self.converged = self._descend(objective, 0.0)
        self.is_ambiguous = objective.hides_motion and objective.correlation > 4
        return objective

    def glance(self, starts: Array, share: float = 1.0) -> Objective:
        """On that share of a few of the windows, with a long substep."""
        return self._begin(self._windows(starts[:: math.ceil(len(starts) / ROUGH_WINDOWS)], share))

    def promises(self, starts: Array, groups: Iterable[list[int]]) -> list[float]:
        """The share of the errors that would be left, to first order, if each group of parameters were free.

        Source: the score test (Rao, 1948).
        """
        objective = self.glance(starts)
        self._measure_scales(objective)
        objective.settle(variant := self.space.variant(self.point), MOST_SETTLINGS, 30 * NUDGE)
        residuals = objective.residuals(*objective.linearise(variant)).ravel()
        jacobian = objective.project(self.differences(objective, np.diag(self.steps())) / self.steps())
        reduced = np.asarray(np.linalg.qr(np.c_[jacobian.reshape(len(residuals), -1), -residuals], "r"))
        bounds = np.clip(np.subtract(self.space.bounds, self.point), -10, 10)
        costs = [lsq_linear(reduced[:, group], reduced[:, -1], bounds[:, group], "bvls").cost for group in groups]
        return [math.sqrt(2 * cost / (residuals @ residuals)) for cost in costs]

    def differences(self, objective: Objective, moves: Array) -> Array:
        """How each column of `moves` from the point changes the errors: [window, row, move]."""
        return differences(lambda each: objective.errors(self.space.around(self.point, each)), moves)[1]

    def steps(self) -> Array:
        """For differences. Each can be taken twice without passing a bound."""
        low, high = self.space.bounds
        steps = np.minimum(STEP, (high - low) / 5)
        return np.where(self.point + 2 * steps < high, steps, -steps)

    def _windows(self, starts: Array, share: float) -> Windows:
        """A start alone can suit a window of two or three samples, so a slow log's stay longer."""
        length, least = self.study.length, 6 * self.study.recording.period
        return Windows(self.study, starts, min(max(share * length, least), length), COARSENESS)

    def _begin(self, windows: Windows) -> Objective:
        return Objective(self.simulator, windows, self.space.variant(self.point))

    def _search_roughly(self, objective: Objective, starts: Array) -> Objective:
        """Short windows have few local minima. Play, unlogged motion or a cap out of reach takes more guesses."""
        space, hidden, unfelt, found = self.space, objective.hides_motion, False, []
        short = self._windows(starts, 0.5 if hidden else 0.25)
        draws = np.random.default_rng(0).uniform(-1, 1, (self._guesses - 1, len(self.point)))
        others = np.where(space.sized, space.guess * 2**draws, space.guess + draws * space.scales / 2)
        others = others.clip(space.low, space.high)
        for values in [space.guess, *others]:
            self.point = space.inside(space.point(values))
            if not unfelt:  # short windows may never reach a cap, and then the prior takes it back to the first guess
                self._descend(self._begin(short), 0.1)
            self._descend(objective := self._begin(objective.windows), 0.02)
            found.append((np.log(objective.noise).sum(), self.point, objective))
            unfelt = bool((space.geometric & (objective.effects(objective.slopes) < 1e-3)).any())
            # Errors that do not follow each other are the sensors' noise.
            if objective.correlation < 2 or not (hidden or self.simulator.has_play or unfelt):
                break
        _, self.point, objective = min(found, key=lambda each: each[0])
        return objective

    def _shift(self, objective: Objective, windows: Windows) -> float:
        """The most standard deviations by which the same windows at another tick would move a parameter."""
        variant = self.space.variant(self.point)
        errors, by_start = objective.linearise(variant)
        residuals, jacobian = objective.residuals(errors, by_start), objective.project(objective.slopes)
        change = objective.project(objective.errors_on(variant, windows) - errors[..., None])[..., 0]
        rows = jacobian.reshape(-1, len(self.point))
        gains = jacobian @ np.linalg.inv(rows.T @ rows + np.eye(len(self.point)) * objective.correlation / PRIOR**2)
        spread = np.linalg.norm(np.einsum("wrp,wr->wp", gains, residuals.clip(-OUTLIER, OUTLIER)), axis=0)
        return float(np.max(abs(np.einsum("wrp,wr->p", gains, change)) / (spread + 1e-9)))

    def _measure_scales(self, objective: Objective) -> None:
        """A guess, of 0 above all, says nothing of how large a parameter may be. Its effect on the motion does."""
        space, values = self.space, self.space.values(self.point)
        least, self._measured_at = np.where(space.sized, self._least, 0.0), self.point
        for _ in range(5):
            steps = self.steps()
            effects = objective.effects(self.differences(objective, np.diag(steps)))
            # A step that is lost in rounding, or that changes the whole motion, shows only which way to go.
            unfelt, drastic = effects < 1e-5, effects > 0.1
            growth = np.where(unfelt, np.where(space.scales < 1, 100, 1), MATTERS * abs(steps) / effects.clip(1e-5))
            scales = np.clip(space.scales * growth, least, space.high - space.low)
            unsure = (unfelt | drastic) & ~space.geometric & (scales != space.scales)
            space.scales = scales
            self.point = space.inside(space.point(values))
            if not unsure.any():
                break

    def _descend(self, objective: Objective, tolerance: float) -> bool:
        """Step until the gain is under this share of the cost, or too small to matter. Return whether it is."""
        space, radius = self.space, 1.0
        for _ in range(MOST_STEPS):
            # What matters of a friction goes with the masses, and they may have come a long way.
            if np.max(abs(self.point - self._measured_at)[space.geometric], initial=0.0) > FAR:
                self._measure_scales(objective)
            variant, noise, radius = space.variant(self.point), objective.noise.copy(), max(radius, 1.0)
            objective.settle(variant, MOST_SETTLINGS, 30 * NUDGE)
            prior = math.sqrt(objective.correlation) / PRIOR * np.where(space.geometric, 1.0, 0.3)
            anchor = np.where(space.geometric, 0.0, self.point)
            residuals = np.append(objective.residuals(*objective.linearise(variant)), (self.point - anchor) * prior)
            objective.slopes = self.differences(objective, np.diag(self.steps())) / self.steps()
            jacobian = np.vstack([objective.project(objective.slopes).reshape(-1, len(prior)), np.diag(prior)])
            cost, roots = huber(residuals).sum(), np.sqrt(OUTLIER / np.maximum(abs(residuals), OUTLIER))
            enough = max(tolerance * cost, min(objective.correlation * NEAR**2 / 2, 2e-3 * cost))
            reduced, gain = np.asarray(np.linalg.qr(np.c_[jacobian, -residuals] * roots[:, None], "r")), 0.0
            while gain <= 0:
                bounds = np.clip(np.subtract(space.bounds, self.point), -radius, radius)
                move = lsq_linear(reduced[:, :-1], reduced[:, -1], bounds, "bvls").x
                if (promised := cost - huber(residuals + jacobian @ move).sum()) < enough:
                    break
                point = space.inside(self.point + move)
                tried = objective.project(objective.errors([space.variant(point)]))
                gain = cost - huber(tried).sum() - huber((point - anchor) * prior).sum()
                radius = max(radius, 2 * abs(move).max()) if gain > promised / 4 else abs(move).max() / 4
            if gain > 0:
                self.point = point
            if gain < enough and abs(np.log(objective.noise / noise)).max() < (0.7 if tolerance else 0.15):
                return True
        return False
