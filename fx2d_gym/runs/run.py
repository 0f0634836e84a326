"""The result of one training or tuning run, and its folder."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from fx2d_gym.control import Baseline
from fx2d_gym.control.requirements import MEASURED, Finding
from fx2d_gym.policies.network import POLICY_FILE, Network
from fx2d_gym.runs.folders import versions
from fx2d_gym.task.gains import GAINS_FILE
from fx2d_gym.versioned_json import plain, read_json, write_json
from fx2d_sim.pickling import picklable

FREE = "free_"
RUN_FILE = "run.json"
OUTPUTS = (RUN_FILE, POLICY_FILE, GAINS_FILE)
STILL_RISING = 0.05
"""A learning curve that gains this share of its lead in its last quarter has not levelled off."""


@picklable("fx2d_gym.Run")
@dataclass
class Run:
    """What `train` and `tune` return: the best controller, its learning curve and what it cost."""

    settings: dict[str, Any]
    """All that decides the result: the task, its options, the checksums, the method, seed and budget."""
    controller: Network | Baseline
    """The checkpoint that did best on the validation episodes: a `Network`, or from `tune` a `Baseline`."""
    best: float | None = None
    """That checkpoint's mean validation return."""
    progress: float = 0.0
    """The share of the budget spent; 1 only when the run has finished, and not when a callback stopped it."""
    steps: int = 0
    """The environment steps spent on learning."""
    validation_steps: int = 0
    """The further steps spent on scoring checkpoints."""
    episodes: int = 0
    """The episodes that ended, in learning and in validation."""
    diverged: int = 0
    """How many of those diverged."""
    seconds: float = 0.0
    """The wall-clock time, without setting up and compiling."""
    cpu_seconds: float = 0.0
    """The process's CPU time over the same span, on all threads."""
    curve: list[dict[str, float]] = field(default_factory=list)
    """Each checkpoint's `steps`, `seconds`, `cpu_seconds`, mean validation `return` and `reward_<term>`, and the
    learner's latest `policy_loss`, `value_loss`, `entropy`, `kl` and the like. Under requirements, also its `merit`
    and `measured_<name>`."""
    versions: dict[str, str] = field(default_factory=versions)
    """The versions of Python and of the packages that made the run."""
    ranges: dict[str, Any] | None = None
    """What a callback has given to `set_ranges`, if anything."""

    def set_ranges(self, **ranges: Any) -> None:
        """From a callback, change conditions or the task's ranges for the rest of training, as in a curriculum.

        Validation keeps the run's own options. It works with `ppo`, `sac` and `ars`.
        """
        self.ranges = (self.ranges or {}) | plain(ranges)

    @property
    def finished(self) -> bool:
        """Whether the whole budget has been spent."""
        return self.progress == 1.0

    @property
    def still_improving(self) -> bool:
        """Whether the last quarter of the budget added much to what was learned, so that a larger one would pay."""
        return still_improving([self], self.curve[0]["return"])

    @property
    def kept(self) -> dict[str, float]:
        """The point of `curve` whose controller was kept."""
        return max(self.curve, key=merit_of, default={})

    @property
    def design(self) -> dict[str, float]:
        """The value that was found for each `free` number. The option `vary` takes this as it is."""
        return {name.removeprefix(FREE): value for name, value in self.kept.items() if name.startswith(FREE)}

    @property
    def findings(self) -> list[Finding]:
        """Each requirement's `name`, its `bound`, and the controller's `value` on the validation episodes."""
        required = self.settings.get("requirements", {})
        return [Finding(name, bound, self.kept.get(MEASURED + name)) for name, bound in required.items()]

    @property
    def met(self) -> dict[str, bool]:
        """Whether the controller meets each requirement, by name."""
        return {each.name: each.met for each in self.findings}

    def note(self, findings: Iterable[Finding]) -> None:
        """Replace what was measured of the controller."""
        for name, _, value in findings:
            self.kept.pop(MEASURED + name, None)
            self.kept.update({} if value is None else {MEASURED + name: value})

    def record(self) -> dict[str, Any]:
        """Every field but the controller, as it is stored in run.json."""
        return {name: value for name, value in vars(self).items() if name != "controller"}

    def save(self, folder: Path) -> None:
        """Write the controller's file and run.json into an existing folder."""
        # The record goes last: once it says "finished", everything is there.
        self.controller.save(folder)
        write_json(folder / RUN_FILE, "run", self.record())

    @classmethod
    def load(cls, folder: Path, controller: Network | Baseline) -> Self:
        """Read a folder's run.json, and attach a controller that has already been loaded."""
        return cls(controller=controller, **read_json(folder / RUN_FILE, "run"))


def merit_of(point: Mapping[str, float]) -> float:
    return point.get("merit", point["return"])


def still_improving(runs: Iterable[Run], idle: float) -> bool:
    """Whether the last quarter of the budget added much to the lead over `idle`, the return of doing nothing."""
    earlier, last = last_quarter(runs)
    return last - earlier > STILL_RISING * (last - idle) > 0


def last_quarter(runs: Iterable[Run]) -> tuple[float, float]:
    """The mean of the runs' best validation returns, before the last quarter of the budget and after it."""
    curves = [np.maximum.accumulate([point["return"] for point in run.curve]) for run in runs]
    earlier, last = np.mean([(curve[(len(curve) - 1) * 3 // 4], curve[-1]) for curve in curves], axis=0)
    return float(earlier), float(last)


def larger_budget(seconds: float) -> int:
    """The seconds to suggest after a run that took this long: about five times as many."""
    return 30 * math.ceil(seconds / 6)


def saved_record(folder: Path) -> dict[str, Any]:
    """What the run in `folder` last wrote; empty if it has not started."""
    return read_json(folder / RUN_FILE, "run") if (folder / RUN_FILE).exists() else {}
