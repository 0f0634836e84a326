"""A scene, its logs and what is free: all that one search needs, and what it then finds."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.fitting.logs.cleaning import unwrapped
from fx2d_gym.fitting.logs.reading import Log, Series
from fx2d_gym.fitting.logs.recording import Recording
from fx2d_gym.fitting.logs.units import UNITS
from fx2d_gym.fitting.mechanism import Mechanism
from fx2d_gym.fitting.objective import NUDGE, Objective
from fx2d_gym.fitting.parameters import Calibration, Parameter
from fx2d_gym.fitting.search import GUESSES, MOST_SETTLINGS, ROUGH_WINDOWS, Search
from fx2d_gym.fitting.validation import Trace, replay
from fx2d_gym.fitting.variants import Space, Variant
from fx2d_gym.fitting.windows import Study, Windows
from fx2d_sim.parameters.editing import PLACING
from fx2d_sim.spec.parts import BodyKind
from fx2d_sim.spec.scene import SceneSpec

HELD_OUT = 5
"""Without test logs, one window in this many."""
FEWEST_WINDOWS = 4
DIGITS = 7


@dataclass(frozen=True)
class Problem:
    spec: SceneSpec
    logs: Sequence[Log]
    tests: Sequence[Log]
    parameters: Sequence[Parameter]
    window: float

    @cached_property
    def mechanism(self) -> Mechanism:
        return Mechanism(self.spec, self.logs[0].signals)

    @cached_property
    def study(self) -> Study:
        """Of the logs as the guesses of their scales and offsets have them."""
        logs, names = [*self.logs, *self.tests], list(self.logs[0].signals)
        scales, offsets = calibration = Calibration.neutral(len(logs), len(names))
        for each in (each for each in self.parameters if each.signal):
            if each.geometric:
                scales[names.index(each.signal)] = each.guess
            else:  # a test log begins with the last log's
                offsets[each.log :, names.index(each.signal)] = each.guess
        for number, log in enumerate(logs):
            parts = zip(log.signals.items(), scales, offsets[number], strict=True)
            signals = {name: Series(time, scale * (value - offset)) for (name, (time, value)), scale, offset in parts}
            logs[number] = replace(log, signals=signals)
        return Study(self.mechanism, Recording(logs, self.mechanism.angles), self.window, calibration)

    @cached_property
    def split(self) -> tuple[Array, Array]:
        """The times at which the fitted windows start, and the held-out ones."""
        starts = np.concatenate(self.study.starts[: len(self.logs)])
        held = np.arange(len(starts)) % HELD_OUT == (HELD_OUT if self.tests else HELD_OUT // 2)
        if (~held).sum() < FEWEST_WINDOWS:
            raise ValueError(
                f"The logs have {len(starts)} windows of {self.window:g} s, and a fit needs "
                f"{FEWEST_WINDOWS + (not self.tests)}. Log for longer, or shorten the window"
            )
        return starts[~held], np.concatenate([starts[held], *self.study.starts[len(self.logs) :]])

    def search(self, threads: int | None, guesses: int = GUESSES) -> Search:
        return Search(Space(self.study, self.spec, self.parameters), threads, guesses)

    def guessing(self, values: Mapping[str, float]) -> Self:
        return replace(self, parameters=[replace(p, guess=values.get(p.name, p.guess)) for p in self.parameters])

    def excerpt(self) -> Self:
        """With stretches from all over long logs, in place of the whole."""
        if (every := sum(map(len, self.split)) // ROUGH_WINDOWS) < 2:
            return self

        def shortened(log: Log, first: float) -> Log:
            def kept(time: Array) -> Any:
                return (time - first) // (2.1 * HELD_OUT * self.window) % every == 0

            signals = {name: series.where(kept(series.time)) for name, series in log.signals.items()}
            return replace(log, time=log.time[kept(log.time)], signals=signals)

        firsts = [starts[0] for starts in self.study.starts] - self.study.recording.offsets
        logs = list(map(shortened, [*self.logs, *self.tests], firsts))
        return replace(self, logs=logs[: len(self.logs)], tests=logs[len(self.logs) :])

    def starts(self, threads: int | None) -> Iterator[Self]:
        """Nothing in a scene says how large a count or a volt is. So start where the guess predicts the logs best."""
        signals = [name for name in dict.fromkeys(each.signal for each in self.parameters) if name]
        options = {name: list(self._calibrations(name)) for name in signals}
        if all(len(each) == 1 for each in options.values()):
            yield self
            return
        # The search places a mechanism from the logs, so those must be of a likely size.
        likely = {key: value for each in options.values() for key, value in each[len(each) > 1][0].items()}
        excerpt, found = self.guessing(likely).excerpt(), []
        search, kinds = excerpt.search(threads), dict.fromkeys(name.rpartition(".")[2] for name in signals)
        alike = [[name for name in signals if name.endswith(f".{kind}")] for kind in kinds]
        for share in (0.25, 1.0):
            objective, values = search.glance(excerpt.split[0], share), likely
            for group in [*alike, *[[name] for name in signals] * (len(signals) > 1)]:
                choices = list(zip(*(options[name] for name in group), strict=False))
                tried = [values | {key: value for own, _ in each for key, value in own.items()} for each in choices]
                rows = np.array([[each.get(p.name, p.guess) for p in self.parameters] for each in tried])
                # By their size and not their square, since a log may begin before its motor has power.
                errors = np.mean(objective.sizes(abs(objective.errors(search.space.variants(rows))) ** 0.5) ** 2, 0)
                values = tried[int(np.argmin(errors * [each[0][1] for each in choices]))]
            if values not in found:
                found.append(values)
                yield self.guessing(values)
        yield from [self.guessing(likely)] * (likely not in found)

    def _calibrations(self, signal: str) -> Iterator[tuple[dict[str, float], float]]:
        """Each with a factor on its error, which favours the plain ones. The guess is first, and then a likely one."""
        scale = next((p for p in self.parameters if p.signal == signal and p.geometric), None)
        offsets = [p for p in self.parameters if p.signal == signal and not p.geometric]
        yield {p.name: p.guess for p in [*offsets, *filter(None, [scale])]}, 1.0
        logged, is_angle = [log.signals[signal].value for log in self.logs], signal in self.mechanism.angles
        logged = list(map(unwrapped, logged)) if is_angle and not scale else logged
        # A command's zero is most often the middle of its span, wherever it spends its time.
        levels = [0.0, 1.0] if signal in self.mechanism.commands else [0.5]
        own = (np.concatenate(logged) if p.log is None else logged[p.log] for p in offsets)
        middles = [float(np.quantile(each, levels).mean()) for each in own]
        size, middle = np.concatenate(logged).std() or abs(logged[0][0]) or 1.0, self.mechanism.middle(signal) or 0.0
        if scale:
            known = list(UNITS[self.mechanism.units[signal]].values())
            sizes = [(10 ** (power / 2) / size, 1.5) for power in sorted(range(-9, 7), key=lambda n: abs(n + 1))]
            scales = [(sign * each, doubt) for each, doubt in [*sizes, *product(known, [1.1])] for sign in (1, -1)]
            choices = [(each, doubt, place) for each, doubt in scales for place in [middle, None][: 1 + bool(offsets)]]
        else:
            far = any(abs(each - middle - p.guess) > size for p, each in zip(offsets, middles, strict=True))
            choices = [(1.0, 1.3, middle + turn * math.pi / 4) for turn in (0, 1, -1, 2, -2, 3, -3, 4)]
            choices = choices[: far * (8 if is_angle else 1)]
        for factor, doubt, place in choices:
            values = {
                p: p.guess if place is None else at - place / factor for p, at in zip(offsets, middles, strict=True)
            }
            values |= {scale: factor} if scale else {}
            yield {p.name: float(np.clip(value, p.low, p.high) or p.guess) for p, value in values.items()}, doubt


class Solution:
    def __init__(self, problem: Problem, search: Search, report: Callable[[str], None] = lambda text: None) -> None:
        """Run the search, and then the fitted scene on the held-out windows."""
        self.problem, self.search, space = problem, search, search.space
        self.objective = search.run(problem.split[0], report)
        self.values = dict(zip((p.name for p in space.parameters), rounded(space.values(search.point)), strict=True))
        self.spec, self.variant = _fitted_scene(search), space.variant(search.point)
        self.windows = Windows(problem.study, problem.split[1], problem.window)
        self.scales = self.variant.calibration.scales[problem.study.of_measured]
        """What takes the study's measured signals to SI units."""
        self.for_tests = self._for_tests()
        self.after = self.replay(self.spec, self.for_tests)

    def settled(self) -> Objective:
        """Of the held-out windows, whose starts have moved as far as the noise in the logs allows."""
        starts = self.windows.starts[:: math.ceil(len(self.windows) / ROUGH_WINDOWS)]
        windows = Windows(self.problem.study, starts, self.problem.window, self.objective.windows.coarseness)
        objective = Objective(self.search.simulator, windows, self.for_tests)
        objective.settle(self.for_tests, MOST_SETTLINGS, NUDGE)
        return objective

    def replay(self, spec: SceneSpec, like: Variant | None) -> dict[str, Trace]:
        traces = replay(self.windows, spec, like, self.search.threads).items()
        return {name: trace.times(scale) for (name, trace), scale in zip(traces, self.scales, strict=True)}

    def without_offsets(self) -> dict[str, Trace]:
        own = [each.signal for each in self.problem.parameters if each.log is not None]
        applied, (scales, offsets) = self.problem.study.calibration, self.variant.calibration
        offsets = np.where(np.isin(list(self.problem.logs[0].signals), own), -applied.scales * applied.offsets, offsets)
        return (
            self.replay(self.spec, self.variant._replace(calibration=Calibration(scales, offsets)))
            if own
            else self.after
        )

    def _for_tests(self) -> Variant:
        """A test log has offsets of its own, so those are fitted to it, and nothing else."""
        problem, last = self.problem, len(self.problem.logs) - 1
        own = [each for each in problem.parameters if each.log == last]
        if not (free := [replace(each, log=last + 1 + log) for each in own for log in range(len(problem.tests))]):
            return self.variant
        search = Search(Space(problem.study, self.spec, free, self.variant), self.search.threads)
        search.run(problem.split[1])
        return self.variant._replace(calibration=search.space.variant(search.point).calibration)


def rounded(values: Iterable[float]) -> list[float]:
    return [float(f"{value:.{DIGITS}g}") for value in values]


def _fitted_scene(search: Search) -> SceneSpec:
    """Where a link has another length, the bodies beyond it move, so that the joints are closed."""
    space, simulator = search.space, search.simulator
    spec = space.spec_at(rounded(space.values(search.point)))
    if not any(each.keys and each.listed.key in PLACING for each in space.parameters):
        return spec
    poses = simulator.poses(space.variant(search.point), space.variant(space.inside(0 * search.point)))
    joints = {name: joint.resolved(*spec.poses_of(joint)) for name, joint in spec.joints.items()}
    constraints = tuple(each.resolved(*spec.poses_of(each)) for each in spec.constraints)
    placed = zip(spec.entities.items(), poses.round(DIGITS).tolist(), strict=True)
    entities = {
        name: each.edited(pose=pose) if each.kind is BodyKind.DYNAMIC else each for (name, each), pose in placed
    }
    return spec.model_copy(update={"entities": entities, "joints": joints, "constraints": constraints})
