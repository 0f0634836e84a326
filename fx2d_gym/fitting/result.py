"""What a fit found, and its files."""

import math
import re
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fx2d_gym.fitting import wording
from fx2d_gym.fitting.parameters import DELAY, OF_A_SIGNAL
from fx2d_gym.task.named import Range
from fx2d_gym.task.world import World
from fx2d_gym.versioned_json import file_in, from_json, to_json
from fx2d_sim.pickling import picklable
from fx2d_sim.trace.errors import TraceError

SCENE, SUMMARY, REPORT = "scene.yaml", "fit.json", "report.html"
Verdict = Literal["good", "rough", "bad"]
_MIGRATIONS = [lambda content: content.update(verdict=None, noise={}, motion={})]


@picklable("fx2d_gym.fitting.Estimate")
@dataclass(frozen=True)
class Estimate:
    """One fitted number, in its SI unit."""

    value: float
    """What fits best."""
    low: float
    """The lower end of its 95% interval. If it is not `determined`, that is the least that it may be at all."""
    high: float
    """The upper end, which may be infinite."""
    determined: bool
    """False if the logs show it only in a combination, or it lies on a bound, or the fit is poor."""
    guess: float
    """Where the search began."""
    range: Range
    """The interval with those combinations held where the fit left them, so that every value in it suits the logs."""
    unit: str = ""
    """It is empty for a pure number."""


@picklable("fx2d_gym.fitting.Error")
class Error(NamedTuple):
    """The RMS error of one signal over the held-out windows."""

    before: float
    """Of the scene as it was given, with a signal's free scale or offset where the search began."""
    after: float
    """Of the fitted scene. If offsets are free, each test log's are fitted to that log."""
    without_offset: float
    """The same with every sensor read as logged. It differs from `after` only if offsets are free."""
    unit: str
    """The signal's SI unit."""


@picklable("fx2d_gym.Fit")
@dataclass(frozen=True, repr=False)
class Fit:
    """The result of `fit`. `fit.json` holds the same, and `load_fit` reads it. A notebook shows its report."""

    parameters: dict[str, Estimate]
    """By name. A vector's parts end in `.x` and `.y`, and a sensor's offset in the number of its log."""
    undetermined: list[dict[str, float]]
    """Changes of the parameters, by name, that together leave the motion as it is."""
    errors: dict[str, Error]
    """By the name of each signal that was compared."""
    cautions: list[str]
    """Reasons to doubt the fit, and what would mend it, as sentences."""
    settings: dict[str, Any]
    """The scene, logs, columns and windows that it was made from."""
    verdict: Verdict | None = None
    """How well the fitted scene predicts the motion: "good", "rough" or "bad". A fit that 0.2 stored has none."""
    noise: dict[str, float] = field(default_factory=dict)
    """For each of the `errors`, the RMS of the sensor's noise, which no scene can predict."""
    motion: dict[str, float] = field(default_factory=dict)
    """For each of the `errors`, the RMS distance of the signal from its mean in a window.

    For a position, it is at most three times that from a straight line, since any scene predicts coasting.
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        """For the pickles of 0.2."""
        self.__dict__.update({"noise": {}, "motion": {}} | state)

    @property
    def values(self) -> dict[str, float]:
        """Each parameter's fitted value."""
        return {name: each.value for name, each in self.parameters.items()}

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.4g}" for name, value in self.values.items())
        return f"Fit({values}, verdict={self.verdict!r})"

    def _repr_html_(self) -> str | None:
        if not find_spec("jinja2"):  # `load_fit` needs no extra
            return None
        from fx2d_gym.reports.page import for_notebook, render_page

        tables = partial(render_page, "fx2d_gym.fitting", fit=self, wording=wording, motions=(), growth=())
        return for_notebook(self._page or tables(), tables(plain=True))

    @cached_property
    def _page(self) -> str | None:
        """The report with its plots, which `load_fit` sets if there is one. It is not pickled."""
        return None

    def ranges(self, dt: float | None = None, widen: float = 1.0) -> dict[str, Range]:
        """The intervals, as a task's `ranges`. Its `reset` then calls `apply`.

        Args:
            dt: The task's step, which turns a fitted delay into the range of `action_delay`.
            widen: A factor on each interval, for a machine that also changes with wear or heat.
        """
        ranges = {}
        for name, each in self._of_the_machine().items():
            low, high = (each.value + widen * (end - each.value) for end in each.range)
            # Whatever the factor, a positive number stays positive.
            ranges[name] = (max(low, each.range[0] / widen) if each.range[0] >= 0 and widen > 1 else low, high)
            if re.search(r"\.(scale|stretch\.[xy])$", name):  # The fitted scene is already of this size.
                ranges[name] = ranges[name][0] / each.value, ranges[name][1] / each.value
        if DELAY in ranges:
            if dt is None:
                raise ValueError("The fit has a delay, and a task counts that in steps. Pass the task's dt")
            low, high = ranges.pop(DELAY)
            ranges["action_delay"] = low / dt, high / dt
        return ranges

    def apply(self, world: World) -> None:
        """In a task's `reset`, give the scene the values that this episode drew from `ranges`."""
        names, parameters = (
            [name for name in self._of_the_machine() if name != DELAY],
            world.task_model.table.parameters,
        )
        if absent := [name for name in names if f"drawn.{name}" not in world.slots]:
            raise TraceError(f"The task draws no {absent[0]!r}. Give it the attribute `ranges = fit.ranges(dt)`.")
        if absent := [name for name in names if name not in parameters]:
            raise TraceError(f"The task's scene has no {absent[0]}. Give it the scene.yaml that the fit wrote.")
        world.require_placing()
        world.assign({parameters[name]: world.drawn[name] for name in names})

    def _of_the_machine(self) -> dict[str, Estimate]:
        return {name: each for name, each in self.parameters.items() if not OF_A_SIGNAL.fullmatch(name)}


def summary(fit: Fit) -> str:
    """JSON has no infinity, so an open end is null."""
    content = asdict(fit) | {"errors": {name: error._asdict() for name, error in fit.errors.items()}}
    for each in content["parameters"].values():
        each |= {end: None for end in ("low", "high") if math.isinf(each[end])}
    return to_json("fit", content, _MIGRATIONS)


def load_fit(path: str | PathLike[str]) -> Fit:
    """Read a `fit.json`, or the one in a folder that `fit` wrote."""
    file = file_in(Path(path), SUMMARY)
    content = from_json("fit", file.read_bytes(), file, _MIGRATIONS)
    try:
        for each in content["parameters"].values():
            each |= {end: far for end, far in (("low", -math.inf), ("high", math.inf)) if each[end] is None}
            each["range"] = tuple(each["range"])
        parameters = {name: Estimate(**each) for name, each in content["parameters"].items()}
        errors = {name: Error(**each) for name, each in content["errors"].items()}
        content.update(parameters=parameters, errors=errors)
        fit = Fit(**content)
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{file} is damaged: {error!r}") from None
    if (page := file.with_name(REPORT)).is_file():
        vars(fit)["_page"] = page.read_text("utf-8", "replace")
    return fit
