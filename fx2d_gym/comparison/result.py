"""A finished comparison, as a Python object."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_gym.comparison import wording
from fx2d_gym.comparison.contenders import PID
from fx2d_gym.comparison.measurements import Measurements
from fx2d_gym.comparison.statistics import MARGIN
from fx2d_gym.learners.seeds import VALIDATION
from fx2d_gym.reports.sheet import to_csv
from fx2d_gym.runs.folders import versions
from fx2d_gym.versioned_json import file_in, from_json, plain, to_json
from fx2d_sim.pickling import picklable
from fx2d_sim.spec.atomic import write_atomically

REPORT, EPISODES, SUMMARY = OUTPUTS = "report.html", "episodes.csv", "summary.json"


def _no_equivalence(summary: dict[str, Any]) -> None:
    """Version 1 had no margin, and so found nothing equivalent. Its estimates stay under `interquartile_mean`."""
    summary |= {"equivalent": False, "margin_share": None}
    for contest in summary["contests"]:
        contest |= {"equivalent": False, "margin": None, "confidence": 0.95}


MIGRATIONS = (_no_equivalence, lambda summary: summary.update(budget=None))


def load_summary(path: str | Path) -> dict[str, Any]:
    """Read a comparison's summary.json, given the file or its folder. An earlier version is migrated."""
    file = file_in(path, SUMMARY)
    return from_json("comparison", file.read_bytes(), file, MIGRATIONS)


@picklable("fx2d_gym.Comparison")
@dataclass(repr=False)
class Comparison(Measurements):
    """What `compare` returns: the measurements, the verdict and the report. A notebook shows the report."""

    def __setstate__(self, old: dict[str, Any]) -> None:
        """From a pickle of 0.1 or 0.2. The first had no margins, and its statistics are worked out anew."""
        if "margin_share" not in old:
            episode = old["contenders"][PID].problem.episode()
            old = {name: value for name, value in old.items() if name not in ("estimates", "contests", "means")}
            old |= {"margins": {}, "margin_share": MARGIN, "dt": episode.task.dt, "episode_steps": episode.limit}
            old["units"] = dict(episode.task.units)
        vars(self).update(old)

    @property
    def verdict(self) -> str:
        """Any missed requirements, then whether the agent or the PID is better or neither is, and by how much."""
        first, doubts = self.contests[0], [wording.budget(self)] if self.budget and self.budget.doubtful else []
        return " ".join([*wording.missed(self), wording.headline(first), wording.evidence(first), *doubts])

    def episodes(self) -> list[dict[str, Any]]:
        """One row an episode, ready for `pandas.DataFrame`. `seed` is the episode's and `run` the training seed."""
        rows = []
        for name, metrics in self.scores.items():
            runs = [run.settings["seed"] for run in self.contenders[name].runs] or [None]
            kept = {metric: table.tolist() for metric, table in metrics.items() if metric in self.means}
            for run, episode in np.ndindex(metrics["return"].shape):
                values = {metric: table[run][episode] for metric, table in kept.items()}
                rows.append({"controller": name, "run": runs[run], "seed": self.test_seed + episode, **values})
        return rows

    def summary(self) -> dict[str, Any]:
        """The verdict, cautions, statistics and settings as plain data: the content of summary.json."""
        controllers = {
            name: {
                "description": contender.description,
                "control_mode": contender.problem.options["control_mode"],
                "median": asdict(self.estimates[name]),
                "margins": asdict(margins) if (margins := self.margins.get(name)) else None,
                "means": {metric: row[name] for metric, row in self.means.items()},
                "gap_closed": self.gap_closed.get(name),
                "spent": contender.spent(),
                "runs": [run.record() for run in contender.runs],
            }
            for name, contender in self.contenders.items()
        }
        content = {
            "task": self.task,
            "verdict": self.verdict,
            "winner": self.contests[0].winner,
            "equivalent": self.contests[0].equivalent,
            "budget": self.budget and asdict(self.budget),
            "margin_share": self.margin_share,
            "dt": self.dt,
            "units": self.units,
            "cautions": [*wording.missed(self), *wording.cautions(self)],
            "settings": self.settings,
            "first_episode_seeds": {"validation": VALIDATION, "test": self.test_seed},
            "contests": [asdict(each) for each in self.contests],
            "controllers": controllers,
            "robustness": {condition: asdict(sweep) for condition, sweep in self.robustness.items()},
            "versions": versions(),
        }
        return plain(content)

    def html(self) -> str:
        """The report, as one page with no script and nothing to fetch."""
        from fx2d_gym.comparison import report  # imports matplotlib and Jinja

        return report.render(self)

    def write(self, folder: Path) -> None:
        """Write report.html, episodes.csv and summary.json into an existing folder."""
        write_atomically(folder / EPISODES, to_csv(self.episodes()))
        write_atomically(folder / REPORT, self.html())
        write_atomically(folder / SUMMARY, to_json("comparison", self.summary(), MIGRATIONS))

    def __repr__(self) -> str:
        return f"<Comparison on {self.task}: {self.verdict}>"

    def _repr_html_(self) -> str:
        from fx2d_gym.comparison import report
        from fx2d_gym.reports.page import for_notebook

        return for_notebook(self.html(), report.render(self, plain=True))
