"""One fit: its checked inputs, its search, its verdict, and its folder."""

import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from fx2d_gym.fitting import checks, report, verdict
from fx2d_gym.fitting.estimates import changes, estimates
from fx2d_gym.fitting.logs.formats import listed, open_log
from fx2d_gym.fitting.logs.reading import TIME, Layout, Log, check_hours, check_size
from fx2d_gym.fitting.logs.recording import FEWEST_SAMPLES, Recording
from fx2d_gym.fitting.logs.sheets import Column, Sheet
from fx2d_gym.fitting.logs.units import given_units
from fx2d_gym.fitting.mechanism import Mechanism, signal_units
from fx2d_gym.fitting.parameters import Free, choose, of_signals
from fx2d_gym.fitting.problem import Problem, Solution
from fx2d_gym.fitting.result import REPORT, SCENE, SUMMARY, Error, Fit, load_fit, summary
from fx2d_gym.fitting.suspects import mends
from fx2d_gym.fitting.uncertainty import assess
from fx2d_gym.fitting.validation import Trace
from fx2d_gym.rollouts.checksums import checksum
from fx2d_gym.rollouts.code_checksums import code_checksum
from fx2d_gym.rollouts.probe import engine_checksum
from fx2d_sim.loading.files import load_spec
from fx2d_sim.spec.atomic import write_atomically
from fx2d_sim.spec.files import format_spec
from fx2d_sim.spec.lowering import lower

PRESENTING = "fitting.report", "fitting.wording"
LONGEST_WINDOW = 20.0
WORSE = 1.2
"""Ratio of misfits: a fit that is worse than its guess by more than chance."""
MANY_FAILED = 0.01
"""Share of a signal's samples."""


class Job:
    problem: Problem
    cautions: list[str]
    settings: dict[str, Any]

    def __init__(
        self,
        scene: str | PathLike[str],
        logs: Any,
        test: Any,
        free: Free,
        columns: Mapping[str, Column],
        units: Mapping[str, Any],
        period: float | None,
        window: float,
    ) -> None:
        logs, test = listed(logs), listed(test)
        if not logs:
            raise ValueError("There are no logs to fit to")
        if not (isinstance(window, Real) and 0 < window <= LONGEST_WINDOW):
            raise ValueError(f"window must be above 0 and at most {LONGEST_WINDOW:g} s, not {window!r}")
        if period is not None and not (isinstance(period, Real) and 0 < period < math.inf and TIME not in columns):
            raise ValueError(f"period takes the place of a column of time, and must be above 0 s; not {period!r}")
        rows, spec = check_size(logs + test), load_spec(scene, worlds=2)
        si = signal_units(lower(spec))
        labels = [f"logs[{i}]" for i in range(len(logs))] + [f"test[{i}]" for i in range(len(test))]
        columns = ({} if period else {TIME: TIME}) | dict(columns)
        sheets = [open_log(log, label, columns.values() or si) for log, label in zip(logs + test, labels, strict=True)]
        columns = _called_after_signals(sheets[0], [name for name in si if name not in columns], columns) | columns
        mechanism = Mechanism(spec, signals := [name for name in columns if name != TIME])
        parameters = choose(mechanism.lowered, free, of_signals(signals, mechanism.commands, range(len(logs))))
        names = {each.vector for each in parameters}
        scaled = [name for name in signals if f"{name}.scale" in names]
        layout = Layout(columns, si | {TIME: "s"}, given_units(columns, units), scaled, period and float(period))
        check_hours(layout, sheets, rows, window / FEWEST_SAMPLES)
        positions = [each.position for each in mechanism.coordinates]
        read = [layout.read(sheet).cleaned(mechanism.commands, positions, mechanism.angles) for sheet in sheets]
        spec, self.cautions = checks.suit_limits(mechanism, Recording(read, mechanism.angles), names)
        self.cautions += _of_failed_reads(read)
        self.problem = problem = Problem(spec, read[: len(logs)], read[len(logs) :], parameters, float(window))
        checks.compare_speeds(problem.study, names)
        method = code_checksum("fitting.job", within=("fitting.", "derivatives."), without=PRESENTING)
        inputs = [engine_checksum(problem.mechanism.model(spec)), method, format_spec(spec), parameters, columns]
        series = [part for each in problem.study.recording.signals.values() for part in each]
        self.settings = {
            "scene": str(scene),
            "logs": [log.source for log in problem.logs],
            "test": [log.source for log in problem.tests],
            "columns": {signal: str(column) for signal, column in columns.items()},
            "factors": read[0].factors,
            "failed_reads": {name: sum(log.failed[name] for log in read) for name in read[0].failed},
            "window": float(window),
            "fitted_windows": len(problem.split[0]),
            "held_out_windows": len(problem.split[1]),
            "checksum": checksum([*inputs, window, len(logs), *series]),
        }

    def run(self, out: str | PathLike[str] | None, threads: int | None, progress: bool) -> Fit:
        def say(text: str) -> None:
            if progress:
                print(text, file=sys.stderr)

        if out is not None and self._is_done_in(Path(out)):
            return load_fit(out)
        solution, found = verdict.best_of(self.problem.starts(threads), threads, say)
        before = solution.replay(self.problem.spec, None)
        result = self._result(solution, before, found, mends(solution, found, say))
        if out is not None:
            page = report.render(result, solution.windows, before, solution.after)
            if not self._is_done_in(Path(out)):  # another process may have taken the folder meanwhile
                _write(
                    Path(out), {SCENE: format_spec(solution.spec, Path(out)), REPORT: page, SUMMARY: summary(result)}
                )
            vars(result)["_page"] = page
        return result

    def _result(self, solution: Solution, before: dict[str, Trace], found: verdict.Score, mended: list[str]) -> Fit:
        after, as_logged, units = solution.after, solution.without_offsets(), solution.problem.mechanism.units
        errors = {n: Error(before[n].error, after[n].error, as_logged[n].error, units[n]) for n in after}
        guessed, fitted = (verdict.score(solution, traces).misfit for traces in (before, after))
        worse = ["The fitted scene predicts the held-out motion worse than the guess does."]
        worse *= fitted > WORSE * guessed + verdict.SLIGHT
        caps = [
            f"{name} cuts {share:.0%} of the logged commands, which reach {peak:.3g}."
            for name, (share, peak) in verdict.clipped(solution).items()
            if (found.verdict != "good" or mended) and name not in "".join(mended)
        ]
        cautions = [*verdict.shortfalls(solution, found, explained=bool(mended)), *worse, *mended, *caps]
        rating = found.verdict
        if rating == "good" and (worse or mended):
            rating = "rough"
        elif worse:
            rating = "bad"
        # An interval holds only for a scene that is about right.
        poor = rating == "bad" or worse or mended or found.misfit > verdict.TRUSTED
        doubted = list(solution.values) if poor else [each.name for each in verdict.on_bounds(solution)]
        uncertainty = assess(solution.search, solution.objective)
        return Fit(
            dict(estimates(solution, uncertainty, doubted)),
            [changes(solution, each) for each in uncertainty.combinations if rating != "bad"],
            errors,
            [*cautions, *self.cautions, *verdict.doubts(solution)],
            self.settings,
            rating,
            *(dict(zip(errors, each.tolist(), strict=True)) for each in (found.noise, found.motion)),
        )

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


def _called_after_signals(sheet: Sheet, signals: Sequence[str], given: Mapping[str, Column]) -> dict[str, Column]:
    """A unit may follow the name. A column that was given for another signal is not taken."""
    taken = {sheet.place(column) for column in given.values()}
    named = {re.sub(r"\s*[(\[].*", "", cell): cell for place, cell in enumerate(sheet.header) if place not in taken}
    return {name: named[name] for name in signals if name in named}


def _of_failed_reads(logs: Sequence[Log]) -> Iterator[str]:
    for log in logs:
        for name, count in log.failed.items():
            if count > MANY_FAILED * len(log.signals[name].time):
                yield f"{log.source}: {count:,} samples of {name} jump away and back, so they were left out."


def _write(folder: Path, files: Mapping[str, str]) -> None:
    """All or none, so that after a full disk the same command can use the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for name, text in files.items():
            write_atomically(folder / name, text)
    except BaseException:
        for name in files:
            (folder / name).unlink(missing_ok=True)
        raise
