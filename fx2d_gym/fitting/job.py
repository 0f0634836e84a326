"""One fit: its checked inputs, its search, its verdict on the held-out windows, and its folder."""

import math
import sys
from collections.abc import Iterator, Mapping
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_gym.fitting import checks, report
from fx2d_gym.fitting.logs import TIME, Array, Recording, check_size, listed, named_columns, read_log, scale_factors
from fx2d_gym.fitting.mechanism import Mechanism, signal_units
from fx2d_gym.fitting.parameters import Free, Parameter, choose, offsets
from fx2d_gym.fitting.result import REPORT, SCENE, SUMMARY, Error, Estimate, Fit, load_fit, save
from fx2d_gym.fitting.search import Search
from fx2d_gym.fitting.uncertainty import Uncertainty, assess
from fx2d_gym.fitting.validation import replay
from fx2d_gym.fitting.variants import Space, Variant
from fx2d_gym.fitting.windows import Study, Windows
from fx2d_gym.rollouts.checksums import checksum
from fx2d_gym.rollouts.code_checksums import code_checksum
from fx2d_gym.rollouts.probe import engine_checksum
from fx2d_sim.parameters.editing import PLACING
from fx2d_sim.spec.atomic import write_atomically
from fx2d_sim.spec.connections import ANGLE
from fx2d_sim.spec.files import format_spec, read_spec, write_spec
from fx2d_sim.spec.lowering import lower
from fx2d_sim.spec.parts import BodyKind
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.values import LARGEST

HELD_OUT = 5
"""Without test logs, one window in this many."""
FEWEST_WINDOWS, LONGEST_WINDOW = 4, 20.0
DIGITS = 7


class Job:
    study: Study
    parameters: list[Parameter]
    fitted: Array
    held_out: Array
    """The times at which those windows start."""
    cautions: list[str]
    settings: dict[str, Any]

    def __init__(
        self,
        scene: str | PathLike[str],
        logs: Any,
        test: Any,
        free: Free,
        columns: Mapping[str, str],
        units: Mapping[str, Any],
        window: float,
    ) -> None:
        logs, test = listed(logs), listed(test)
        if not logs:
            raise ValueError("There are no logs to fit to")
        if not (isinstance(window, Real) and 0 < window <= LONGEST_WINDOW):
            raise ValueError(f"window must be above 0 and at most {LONGEST_WINDOW:g} s, not {window!r}")
        check_size(logs + test)
        spec = read_spec(scene)
        si = {TIME: "s"} | signal_units(lower(spec))
        columns = {TIME: TIME} | named_columns(logs[0], si, columns.values()) | dict(columns)
        mechanism = Mechanism(spec, columns.keys() - {TIME})
        self.parameters = choose(mechanism.lowered, free, offsets(mechanism.measured, range(len(logs))))
        factors = scale_factors(columns, si, units)
        labels = [f"logs[{i}]" for i in range(len(logs))] + [f"test[{i}]" for i in range(len(test))]
        read = [read_log(log, label, columns, factors) for log, label in zip(logs + test, labels, strict=True)]
        spec, self.cautions = checks.suit_limits(mechanism, read)
        mechanism = Mechanism(spec, columns.keys() - {TIME})
        recording = Recording(read, [each.position for each in mechanism.coordinates if each.axis == ANGLE])
        self.study = study = Study(mechanism, recording, float(window))
        checks.compare_speeds(study)
        self.fitted, self.held_out = _split(study.starts[: len(logs)], study.starts[len(logs) :], window)
        method = code_checksum("fitting.job", within=("fitting.", "derivatives."), without=("fitting.report",))
        inputs = [
            engine_checksum(mechanism.model(spec)),
            method,
            format_spec(spec),
            self.parameters,
            columns,
            window,
            len(logs),
        ]
        self.settings = {
            "scene": str(scene),
            "logs": [log.source for log in read[: len(logs)]],
            "test": [log.source for log in read[len(logs) :]],
            "columns": columns,
            "factors": factors,
            "window": float(window),
            "fitted_windows": len(self.fitted),
            "held_out_windows": len(self.held_out),
            "checksum": checksum([*inputs, *(part for series in recording.signals.values() for part in series)]),
        }

    def run(self, out: str | PathLike[str] | None, threads: int | None, progress: bool) -> Fit:
        if out is not None and self._is_done_in(Path(out)):
            return load_fit(out)
        study, guess = self.study, self.study.mechanism.lowered.spec
        search = Search(space := Space(study, guess, self.parameters), threads)
        objective = search.run(self.fitted, lambda text: print(text, file=sys.stderr) if progress else None)
        uncertainty, found = assess(search, objective), space.variant(search.point)
        spec, windows = _fitted_scene(search), Windows(study, self.held_out, study.length)
        before = replay(windows, guess, 0.0, 0.0, threads)
        after = as_logged = replay(windows, spec, found.delay, 0.0, threads)
        if found.offsets.any():
            after = replay(
                windows, spec, found.delay, found.offsets + self._test_offsets(spec, found, threads), threads
            )
        errors = {
            name: Error(before[name].error, after[name].error, as_logged[name].error, study.mechanism.units[name])
            for name in after
        }
        estimates = dict(_estimates(space, search.point, uncertainty))
        combinations = [_changes(space, search.point, each) for each in uncertainty.combinations]
        cautions = [*self.cautions, *checks.doubts(study, search, errors)]
        result = Fit(estimates, combinations, errors, cautions, self.settings)
        if out is not None:
            page = report.render(result, windows, before, after)
            if not self._is_done_in(Path(out)):  # another process may have taken the folder meanwhile
                Path(out).mkdir(parents=True, exist_ok=True)
                write_spec(spec, Path(out) / SCENE)
                write_atomically(Path(out) / REPORT, page)
                save(result, Path(out))
        return result

    def _test_offsets(self, spec: SceneSpec, found: Variant, threads: int | None) -> Array | float:
        """A test log has offsets of its own, so those are fitted to it, and nothing else."""
        tests = range(len(self.settings["logs"]), len(self.study.recording.logs))
        free = [
            p for p in offsets(self.study.mechanism.measured, tests) if p.sensor and found.offsets[:, p.sensor[1]].any()
        ]
        if not free:
            return 0.0
        search = Search(Space(self.study, spec, free, found.delay), threads)
        search.run(self.held_out)
        return search.space.variant(search.point).offsets

    def _is_done_in(self, folder: Path) -> bool:
        """Nothing is ever overwritten: the scene there may be the guess, or may have been edited since."""
        advice = "Nothing was changed. Choose another output folder"
        if folder.exists() and not folder.is_dir():
            raise FileExistsError(f"{folder} is a file, not a folder. {advice}")
        taken = [name for name in (SCENE, SUMMARY, REPORT) if (folder / name).exists()]
        if len(taken) == 3 and load_fit(folder).settings["checksum"] == self.settings["checksum"]:
            return True
        if taken:
            what = "a different fit" if len(taken) == 3 else ", ".join(taken)
            raise FileExistsError(f"{folder} already holds {what}. {advice}, or delete this one")
        return False


def _split(fitted: list[Array], tested: list[Array], window: float) -> tuple[Array, Array]:
    starts = np.concatenate(fitted)
    held = np.arange(len(starts)) % HELD_OUT == (HELD_OUT if tested else HELD_OUT // 2)
    if (~held).sum() < FEWEST_WINDOWS:
        raise ValueError(
            f"The logs have {len(starts)} windows of {window:g} s, and a fit needs {FEWEST_WINDOWS + (not tested)}. "
            "Log for longer, or shorten the window"
        )
    return starts[~held], np.concatenate([starts[held], *tested])


def _rounded(values: Array) -> Array:
    return np.array([float(f"{value:.{DIGITS}g}") for value in values])


def _fitted_scene(search: Search) -> SceneSpec:
    """Where a link has another length, the bodies beyond it move, so that the joints are closed."""
    space, simulator = search.space, search.simulator
    spec = space.spec_at(_rounded(space.values(search.point)))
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


def _estimates(space: Space, point: Array, uncertainty: Uncertainty) -> Iterator[tuple[str, Estimate]]:
    margins, held = uncertainty.margins, uncertainty.held_margins
    table = [_rounded(space.values(point + move)).tolist() for move in (0, -margins, margins, -held, held)]
    for each, margin, (value, low, high, *ends) in zip(
        space.parameters, margins, zip(*table, strict=True), strict=True
    ):
        if math.isinf(margin):
            low = (
                0.0 if each.geometric and each.low < 1 / LARGEST * 2 else each.low if each.low > -LARGEST else -math.inf
            )
            high = each.high if each.high < LARGEST else math.inf
        yield each.name, Estimate(value, low, high, bool(margin < math.inf), each.guess, (ends[0], ends[1]))


def _changes(space: Space, point: Array, direction: Array) -> dict[str, float]:
    """In SI units, with a tenth of its scale for the parameter that leads."""
    changes = 0.1 * direction * np.where(space.geometric, space.values(point), space.scales)
    return {each.name: float(f"{change:.3g}") for each, change in zip(space.parameters, changes, strict=True) if change}
