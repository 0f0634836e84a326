"""A finished sweep, as a Python object and as files."""

from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any

from fx2d_gym.policies.network import POLICY_FILE, Network, load_policy
from fx2d_gym.reports.sheet import to_csv
from fx2d_gym.sweeps import wording
from fx2d_gym.sweeps.scores import Scores
from fx2d_gym.versioned_json import file_in, read_json, write_json
from fx2d_sim.pickling import picklable
from fx2d_sim.spec.atomic import write_atomically

REPORT, ROWS, SUMMARY = OUTPUTS = "report.html", "runs.csv", "sweep.json"


@picklable("fx2d_gym.SweepResult")
@dataclass(repr=False)
class SweepResult(Scores):
    """What `sweep` returns. It prints as a ranking of the settings, and a notebook shows its report."""

    controllers: dict[str, Network] = field(default_factory=dict)
    """By task, the policy of the `best` setting's best seed on the validation episodes."""

    def html(self) -> str:
        """The report, as one page with no script and nothing to fetch."""
        from fx2d_gym.sweeps import report  # imports matplotlib and Jinja

        return report.render(self)

    def write(self, folder: Path) -> None:
        """Write sweep.json, runs.csv and report.html into an existing folder."""
        content = {each.name: getattr(self, each.name) for each in fields(Scores)}
        write_json(folder / SUMMARY, "sweep", {"best": self.best} | content)
        write_atomically(folder / ROWS, to_csv(self.runs))
        write_atomically(folder / REPORT, self.html())

    def __repr__(self) -> str:
        header, rows = wording.ranking(self)
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
        return "\n".join([wording.headline(self), *table, wording.scope(self), *wording.cautions(self)])

    def _repr_html_(self) -> str:
        from fx2d_gym.reports.page import for_notebook
        from fx2d_gym.sweeps import report

        return for_notebook(self.html(), report.render(self, plain=True))


def chosen_folders(sweep: Scores) -> dict[str, Path]:
    """By task, the run whose policy is handed back. One that meets the requirements comes first."""
    rows = [row for row in sweep.runs if row["setting"] == sweep.best and not row.get("error")]
    rows.sort(key=lambda row: (row.get("met", True), row["validation_score"]))
    return {row["task"]: Path(row["folder"]) for row in rows}


def load_sweep(path: str | PathLike[str]) -> SweepResult:
    """Read a sweep.json, or the one in a folder that `sweep` wrote. It has `controllers` if their folders are there."""
    file = file_in(Path(path), SUMMARY)
    content: dict[str, Any] = read_json(file, "sweep")
    try:
        result = SweepResult(**{each.name: content[each.name] for each in fields(Scores)})
        policies = {task: file.parent / folder / POLICY_FILE for task, folder in chosen_folders(result).items()}
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{file} is damaged: {error!r}") from None
    result.controllers = {task: load_policy(each) for task, each in policies.items() if each.exists()}
    return result
