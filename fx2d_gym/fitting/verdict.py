"""Whether a fitted scene predicts the motion, and the reasons to doubt it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.fitting.objective import Objective
from fx2d_gym.fitting.parameters import Parameter, list_parameters
from fx2d_gym.fitting.problem import Problem, Solution
from fx2d_gym.fitting.result import Verdict
from fx2d_gym.fitting.search import GUESSES
from fx2d_gym.fitting.validation import Trace
from fx2d_gym.fitting.variants import Variant
from fx2d_gym.fitting.windows import BINS
from fx2d_sim.spec.parts import ControlMode

GOOD, ROUGH, SLIGHT = 0.05, 0.3, 0.01
"""Shares of the motion in a window: the largest misfit of each verdict, and one that needs no explaining."""
TRUSTED = 0.1
"""The largest misfit at which intervals are given. A slight disturbance can do that much to a scene that is right."""
NOISE = 1.5
"""Times a sensor's noise: the error of a perfect scene, whose windows start from a noisy state."""
UNEXPLAINED = 0.7
"""Share of the motion: an error that leaves half of its variance."""


class Score(NamedTuple):
    """For each measured signal, in its SI unit."""

    errors: Array
    noise: Array
    motion: Array
    misfits: Array
    """The error beyond the noise, as a share of the motion."""
    coasting: Array
    """The held-out error of no model at all, by which every speed stays as it was."""

    @property
    def misfit(self) -> float:
        return float(self.misfits.max())

    @property
    def verdict(self) -> Verdict:
        trivial = np.minimum(self.motion, self.coasting) if self.misfit > GOOD else self.motion
        if self.misfit > ROUGH or (self.errors > UNEXPLAINED * trivial).all():
            return "bad"
        return "rough" if self.misfit > GOOD else "good"


def score(solution: Solution, traces: Mapping[str, Trace] | None = None) -> Score:
    """Of held-out traces, or by default of the fit as a whole."""
    study, scales = solution.problem.study, abs(solution.scales)
    errors = np.array([trace.error for trace in (traces or solution.after).values()])
    noise, motion = (scales * [*map(size, study.mechanism.measured)] for size in (study.noise, study.telling_motion))
    # A joint that hardly moves is judged beside the others.
    units = [study.mechanism.units[name] for name in study.mechanism.measured]
    reference = np.maximum(motion, np.max(np.equal.outer(units, units) * motion, 1) / 10)

    def beyond_noise(errors: Array) -> Array:
        return np.sqrt(np.maximum(errors**2 - (NOISE * noise) ** 2, 0.0)) / reference

    def of_windows(objective: Objective, variant: Variant) -> Array:
        errors = objective.linearise(variant)[0][:, : BINS * len(noise)].reshape(-1, len(noise), BINS)
        squares = np.sort(np.mean(errors**2, 2), 0)
        # The search for an unlogged start fails in some windows, and a wrong scene in nearly all.
        kept = math.ceil(len(squares) * (2 / 3 if objective.hides_motion else 1))
        return beyond_noise(np.sqrt(squares[:kept].mean(0)) * study.motions * scales)

    misfits, coasting = beyond_noise(errors), np.array([_coasting(solution, name) for name in solution.after])
    if traces:
        return Score(errors, noise, motion, misfits, coasting)
    if misfits.max() > SLIGHT:  # an unstable machine magnifies the noise in a window's start
        misfits = np.minimum(misfits, of_windows(solution.settled(), solution.for_tests))
    # The held-out windows may all be at rest, as after a step.
    return Score(errors, noise, motion, np.maximum(misfits, of_windows(solution.objective, solution.variant)), coasting)


def _coasting(solution: Solution, name: str) -> float:
    windows, (window, time, logged, _) = solution.windows, solution.after[name]
    positions = [each.position for each in windows.study.mechanism.coordinates]
    if name not in positions:
        return math.inf
    scale, place = solution.scales[list(solution.after).index(name)], positions.index(name)
    position, speed = scale * (windows.state + windows.turns)[window][:, [place, place + len(positions)]].T
    return float(np.sqrt(np.nanmean((position + speed * (time - windows.starts[window]) - logged) ** 2)))


def best_of(
    starts: Iterable[Problem], threads: int | None, report: Callable[[str], None], guesses: int = GUESSES
) -> tuple[Solution, Score]:
    """Search from each until one is good."""
    found = []
    for problem in starts:
        solution = Solution(problem, problem.search(threads, guesses), report)
        found.append((solution, score(solution)))
        if found[-1][1].verdict == "good":
            break
    return min(found, key=lambda each: each[1].misfit)


def on_bounds(solution: Solution) -> list[Parameter]:
    """Those that a bound of the user's holds back. A friction may well be 0."""
    space, found = solution.search.space, []
    widest = {each.name: (each.low, each.high) for each in list_parameters(solution.problem.mechanism.lowered)}
    distances = np.min(abs(solution.search.point - np.array(space.bounds)), 0)
    for each, distance in zip(space.parameters, distances, strict=True):
        bound = min(each.low, each.high, key=lambda end: abs(end - solution.values[each.name]))
        found += [each] * bool(distance < 1e-4 and bound not in widest.get(each.name, ()))
    return found


def clipped(solution: Solution) -> dict[str, tuple[float, float]]:
    """By name, each `max_effort` that is not free and cuts logged commands: the share that it cuts, and their peak."""
    study, (scales, offsets), found = solution.problem.study, solution.variant.calibration, {}
    for motor, place in zip(study.mechanism.motors, study.of_commands, strict=False):
        name = f"{motor.signal.rpartition('.')[0]}.max_effort"
        cap = study.mechanism.lowered.blueprint.joints[motor.row // 3].axes[motor.row % 3].max_effort
        sizes = abs(scales[place] * (study.recording.signals[motor.signal].value - offsets[0, place]))
        if motor.mode is ControlMode.EFFORT and name not in solution.values and sizes.max() > 1.01 * cap:
            found[name] = float(np.mean(sizes > cap)), float(sizes.max())
    return found


def shortfalls(solution: Solution, found: Score, *, explained: bool) -> Iterator[str]:
    """Why the verdict is not "good". If a suspect has `explained` that, they give no advice."""
    advice = " Check the scene against the machine, free more parameters, or shorten the window." * (not explained)
    if found.verdict == "bad" and found.misfit <= GOOD:
        yield "The logs show little but noise within a window. Drive the machine harder, or lengthen the window."
    elif found.verdict != "good":
        parts = zip(solution.after, found.misfits, strict=True)
        names, shares = zip(*((name, f"{misfit:.0%}") for name, misfit in parts if misfit > GOOD), strict=True)
        how = "little" if found.verdict == "bad" else "only part"
        yield (
            f"The scene explains {how} of {' and '.join(names)}: beyond the noise, its error is "
            f"{' and '.join(shares)} of the motion in a window.{advice}"
        )


def doubts(solution: Solution) -> Iterator[str]:
    study, search = solution.problem.study, solution.search
    for each in on_bounds(solution):
        yield f"{each.name} ended on its bound of {solution.values[each.name]:.4g}, so it may lie beyond."
    if not search.converged:
        yield "The search had not settled when it stopped. Fit again from the fitted scene."
    if search.is_ambiguous:
        yield (
            "Some of the motion is in no log, and the errors are more than noise, so quite other values may fit as "
            "well. Log every joint if you can, or try other guesses."
        )
    commanded = {motor.row for motor in study.mechanism.motors}
    for name, (joint, axis, drive) in study.mechanism.lowered.axes.items():
        if drive.driven and 3 * joint + axis not in commanded:
            yield f"The logs have no command for {name}, so its motor kept the scene's target of {drive.target:g}."
