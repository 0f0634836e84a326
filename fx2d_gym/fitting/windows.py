"""Short stretches of the logs: the commands in each, the state at its start, and what was measured."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.fitting.logs.reading import Series
from fx2d_gym.fitting.logs.recording import Command, Recording
from fx2d_gym.fitting.mechanism import Mechanism
from fx2d_gym.fitting.parameters import Calibration
from fx2d_sim.kernels.constants import LONGEST_SUBSTEP
from fx2d_sim.spec.connections import ANGLE

BINS = 25
"""A window's errors are averaged over this many equal parts. That keeps what they say, in few numbers."""
TICKS = 250
"""Commands change at least this often in a window."""


class Samples(NamedTuple):
    """Those of one signal that lie in a set of windows."""

    window: NDArray[np.intp]
    since: Array
    value: Array
    turns: Array | float
    """What has been taken off each value."""
    interpolation: Any
    """The matrix that takes the signal's simulated [window, tick], flattened, to the samples."""


class Windows:
    """Arrays have a row for each window. Periodic angles count from the nearest whole turn."""

    def __init__(self, study: "Study", starts: Array, length: float, coarseness: int = 1) -> None:
        """`coarseness` lengthens the tick and the substep, for a first search."""
        self.study, self.starts, self.length, self.coarseness = study, starts, length, coarseness
        period = study.recording.period
        # An effort acts through its mean over a tick. A servo that saturates does not.
        longest = (
            coarseness * min(study.length / TICKS, LONGEST_SUBSTEP * (1 if study.mechanism.has_servos else 2)) * 1.05
        )
        self.tick = period * (longest // period) if period < longest else period / math.ceil(period / longest)
        self.ticks = math.ceil(length / self.tick) + 2
        self.state, self.noise = study.state_at(starts)
        """The logged position and speed of each coordinate, or NaN, and the noise in them."""
        self._earlier: dict[float, Array] = {}
        periodic = [each.periodic for each in study.mechanism.coordinates]
        self.turns = math.tau * np.round(np.nan_to_num(self.state) / math.tau) * np.pad(periodic, (0, len(periodic)))
        """What has been taken off the state."""
        self.state -= self.turns

    def part(self, rows: slice) -> Self:
        part = copy(self)
        part.starts, part.state, part.turns = self.starts[rows], self.state[rows], self.turns[rows]
        part._earlier = {}
        return part

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def logs(self) -> NDArray[np.intp]:
        """The log that each lies in."""
        return np.searchsorted(self.study.recording.offsets, self.starts, "right") - 1

    def commands(self, delay: float) -> NDArray[np.float32]:
        """[window, tick, command]"""
        edges = self.starts[:, None] + (self.tick * np.arange(self.ticks + 1) - delay)
        commands = np.zeros((len(self), self.ticks, len(self.study.commands)), np.float32)
        for index, command in enumerate(self.study.commands):
            commands[..., index] = command.means(edges)
        return commands

    def calibrations(self, variants: Sequence[Calibration], signals: NDArray[np.intp]) -> tuple[Array, Array]:
        """The scales [variant, signal] and the offsets [window, variant, signal] of these signals."""
        scales = np.array([each.scales[signals] for each in variants])
        return scales, np.stack([each.offsets[:, signals] for each in variants], 1)[self.logs]

    def true_state(self, variants: Sequence[Calibration]) -> Array:
        """[window, variant, number]: where the machine was, if its sensors are as each variant has them."""
        scales, offsets = self.calibrations(variants, self.study.of_state)
        offsets = offsets * self.study.is_logged
        return scales * ((self.state + self.turns)[:, None] - offsets) - self.turns[:, None]

    def as_logged(self, signals: Any, variants: Sequence[Calibration]) -> Any:
        """What the sensors read of a simulation [window, variant, tick, signal]."""
        scales, offsets = self.calibrations(variants, self.study.of_measured)
        if (scales == 1).all():
            return signals + offsets[:, :, None] if offsets.any() else signals
        turns = (self.turns @ self.study.sensed.T)[:, None]
        return signals / scales[:, None] + (turns / scales - turns + offsets)[:, :, None]

    def motion_before(self, seconds: float) -> Array:
        """How the logged state was different that long before each start, or NaN."""
        if seconds not in self._earlier:
            change = self.study.state_at(self.starts - seconds)[0] - self.study.state_at(self.starts)[0]
            self._earlier[seconds] = change
        return self._earlier[seconds]

    def samples(self) -> Iterator[Samples]:
        """For each measured signal."""
        positions = [each.position for each in self.study.mechanism.coordinates]
        for name in self.study.mechanism.measured:
            time, value = self.study.recording.signals[name]
            # An effort is the mean over the tick before, so the start has none.
            skipped = self.tick * 0.999 * (name in self.study.mechanism.efforts)
            first, last = np.searchsorted(time, [self.starts + skipped, self.starts + self.length])
            window = np.repeat(np.arange(len(self)), last - first)
            index = np.arange(len(window)) + (first - np.r_[0, np.cumsum(last - first)[:-1]])[window]
            since = time[index] - self.starts[window]
            before, share = np.divmod(since / self.tick, 1)
            columns = (window * self.ticks + before.astype(int))[:, None] + np.arange(2)
            parts = np.stack([1 - share, share], 1).ravel(), columns.ravel(), 2 * np.arange(len(window) + 1)
            turns = self.turns[window, positions.index(name)] if name in positions else 0.0
            interpolation = sparse.csr_array(parts, (len(window), len(self) * self.ticks))
            yield Samples(window, since, value[index] - turns, turns, interpolation)

    @property
    def counts(self) -> Array:
        """The number of samples in each [window, signal, bin]."""
        return np.stack([counts.reshape(len(self), BINS) for _, _, counts in self._bins], 1)

    def bin_errors(self, signals: Any) -> Array:
        """From a simulation [window, variant, tick, signal] to its mean errors [window, signal, bin, variant]."""
        columns = signals.transpose(3, 0, 2, 1).reshape(len(self._bins), len(self) * self.ticks, -1)
        errors = [mean @ each - logged[:, None] for each, (mean, logged, _) in zip(columns, self._bins, strict=True)]
        return np.stack([each.reshape(len(self), BINS, -1) for each in errors], 1)

    @cached_property
    def _bins(self) -> list[tuple[Any, Array, Array]]:
        """For each measured signal: the matrix from a simulation to its bins, their logged means, and their counts."""
        found = []
        for window, since, value, _, interpolation in self.samples():
            which = window * BINS + np.minimum(since * (BINS / self.length), BINS - 1).astype(int)
            counts = np.bincount(which, minlength=len(self) * BINS)
            mean = sparse.csr_array((1 / counts[which], (which, np.arange(len(which)))), (len(counts), len(which)))
            found.append((mean @ interpolation, mean @ value, counts.astype(float)))
        return found


class Study:
    """A mechanism with its logs."""

    def __init__(self, mechanism: Mechanism, recording: Recording, length: float, calibration: Calibration) -> None:
        """The `calibration` has been applied to the recording. Those of variants come on top of it."""
        self.mechanism, self.recording, self.length, self.calibration = mechanism, recording, length, calibration
        self.commands = [Command(recording, name) for name in mechanism.commands]
        self.starts = recording.cut(length, [*mechanism.commands, *mechanism.measured])
        starts, coordinates = np.concatenate(self.starts), mechanism.coordinates
        motion = {name: _motion(series, starts, length) for name, series in recording.signals.items()}
        if not any(motion[name] for name in mechanism.measured):
            raise ValueError(f"Nothing moves in the logs: {', '.join(mechanism.measured)} never change")
        pace = 5 / length
        sizes = np.array([motion.get(each.position) or motion.get(each.speed, 0.0) / pace for each in coordinates])
        for number, places in [*mechanism.gears.items()] * len(mechanism.gears):
            weights = np.abs([term.weight or 1.0 for term in mechanism.lowered.blueprint.joints[number].terms])
            sizes[places] = np.where(sizes[places] > 0, sizes[places], np.max(weights * sizes[places]) / weights)
        usual = [0.3 * (1.0 if each.axis == ANGLE else mechanism.length) for each in coordinates]
        sizes = np.where(sizes > 0, sizes, usual)
        self.sizes = np.concatenate([sizes, sizes * pace])
        """How far each coordinate's position, and then each speed, typically goes in a window."""
        names = [each.position for each in coordinates] + [each.speed for each in coordinates]
        self.is_logged = np.array([name in recording.signals for name in names])
        self.sensed = np.equal.outer(mechanism.measured, names) * 1.0
        """Which position or speed each measured signal is."""
        typical = dict(zip(names, self.sizes, strict=True))
        self.motions = np.array([motion[name] or typical.get(name, 1.0) for name in mechanism.measured])
        """The same for each measured signal."""
        self._some = starts[:: math.ceil(len(starts) / 1000)]
        place = {name: index for index, name in enumerate(recording.signals)}
        sources = zip(names, [each.position for each in coordinates] * 2, strict=True)
        self.of_state = np.array([place.get(name, place.get(position, 0)) for name, position in sources])
        """The place of each one's source among the signals. A speed that is not logged comes from its position."""
        self.of_measured, self.of_commands = (
            np.array([place[name] for name in each], int) for each in (mechanism.measured, mechanism.commands)
        )

    def noise(self, name: str) -> float:
        """A sensor's. Each of two estimates takes some fast motion for noise, so the lower counts.

        Source: the median of differences (Rice, 1984), here the fourth, whose variance is 70 times the noise's.
        """
        value = self.recording.signals[name].value
        value = value[max(len(value) // 2 - 50_000, 0) :][:100_000]
        steps = abs(np.diff(value))
        rounding = steps[steps > 0].min() / math.sqrt(12) if steps.any() else 0.0
        scatter = np.median(abs(np.diff(value, 4))) / (0.6745 * math.sqrt(70)) if len(value) > 4 else 0.0
        return min(max(scatter, rounding), self._smoothed(name, self._some)[2])

    def telling_motion(self, name: str) -> float:
        """A position that coasts along a line tells little, however far it goes, since any scene predicts that."""
        motion = float(self.motions[self.mechanism.measured.index(name)])
        if all(each.position != name for each in self.mechanism.coordinates):
            return motion
        return min(motion, 3 * _motion(self.recording.signals[name], self._some, self.length, 1) or motion)

    def state_at(self, times: Array) -> tuple[Array, Array]:
        coordinates, signals = self.mechanism.coordinates, self.recording.signals
        state, noise = np.full((len(times), 2, len(coordinates)), np.nan), np.full((2, len(coordinates)), np.nan)
        for index, each in enumerate(coordinates):
            if each.position in signals:
                state[:, 0, index], state[:, 1, index], noise[0, index] = self._smoothed(each.position, times)
                noise[1, index] = noise[0, index] / self.recording.periods[each.position]
            if each.speed in signals:
                state[:, 1, index], _, noise[1, index] = self._smoothed(each.speed, times)
        return state.reshape(len(times), -1), np.maximum(noise.ravel(), 1e-4 * self.sizes)

    def _smoothed(self, name: str, times: Array) -> tuple[Array, Array, float]:
        """The value and slope of a cubic through the samples around each time, and their usual distance from it.

        Source: Savitzky and Golay (1964), for uneven samples.
        """
        (time, value), period = self.recording.signals[name], self.recording.periods[name]
        reach = int(np.clip(self.length / 50 / period, 3, 50))
        index = np.clip(np.searchsorted(time, times)[:, None] + np.arange(-reach, reach + 1), 0, len(time) - 1)
        span = reach * min(period, self.length)
        since = (time[index] - times[:, None]) / span
        near = (abs(since) < 3) & (np.diff(index, prepend=-1) > 0)
        centre = value[index[:, reach : reach + 1]]
        powers, rises = since[..., None] ** np.arange(4) * near[..., None], (value[index] - centre) * near
        terms = (np.linalg.pinv(powers, 1e-6) @ rises[..., None])[..., 0]
        misses = (powers @ terms[..., None])[..., 0] - rises
        spread = np.sqrt(np.sum(misses**2, 1) / np.maximum(near.sum(1) - 4, 1))
        known = np.where(near.sum(1) >= 3, 1.0, np.nan)
        return known * (terms[:, 0] + centre[:, 0]), known * terms[:, 1] / span, float(np.quantile(spread, 0.75))


def _motion(series: Series, starts: Array, length: float, degree: int = 0) -> float:
    """The RMS distance of a signal from its mean in the window, or from a polynomial of that degree."""
    values = np.interp(starts[:, None] + np.linspace(0, length, BINS), *series)
    values, basis = values - values[:, :1], np.linalg.qr(np.vander(np.arange(BINS), degree + 1))[0]
    return float(np.sqrt(np.mean((values - values @ basis @ basis.T) ** 2)))
