"""The result of one training or tuning run, and its folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from fx2d_gym.control import Baseline
from fx2d_gym.control.baseline import GAINS_FILE
from fx2d_gym.policies.network import POLICY_FILE, Network
from fx2d_gym.training.folders import versions
from fx2d_gym.versioned_json import read_json, write_json

RUN_FILE = "run.json"
OUTPUTS = (RUN_FILE, POLICY_FILE, GAINS_FILE)


@dataclass
class Run:
    """`controller` is the checkpoint that did best on the validation episodes, where its mean return was `best`."""

    settings: dict[str, Any]
    controller: Network | Baseline
    best: float | None = None
    progress: float = 0.0
    """The share of the budget spent; 1 only when the run has finished."""
    steps: int = 0
    validation_steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    """Each checkpoint's `steps`, `seconds`, `cpu_seconds` and mean validation `return`."""
    versions: dict[str, str] = field(default_factory=versions)

    @property
    def finished(self) -> bool:
        return self.progress == 1.0

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "controller"}

    def save(self, folder: Path) -> None:
        # The record goes last: once it says "finished", everything is there.
        self.controller.save(folder)
        write_json(folder / RUN_FILE, "run", self.record())

    @classmethod
    def load(cls, folder: Path, controller: Network | Baseline) -> Self:
        return cls(controller=controller, **read_json(folder / RUN_FILE, "run"))


def saved_record(folder: Path) -> dict[str, Any]:
    """What the run in `folder` last wrote; empty if it has not started."""
    return read_json(folder / RUN_FILE, "run") if (folder / RUN_FILE).exists() else {}
