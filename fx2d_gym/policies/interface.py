"""What a controller was made for: the one record that gives its inputs and outputs their meaning."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from fx2d_gym.api.migration import without_lead
from fx2d_gym.episode.options import ACTION_OPTIONS, given, option_names
from fx2d_gym.task.task import Task
from fx2d_gym.versioned_json import plain
from fx2d_sim.pickling import picklable

ROUNDING = 1e-6
"""Steps and ranges that differ by less than this share are the same."""
RESPONSE_TOLERANCE = 1e-5
"""Of a response, which lies between -1 and 1. It allows for another processor's rounding."""
_USUAL = {"action_type": "targets", "history": 1}
_ADVICE = "Use the task, scene and options that it was made with, or make it again"


@picklable("fx2d_gym.Interface")
@dataclass(frozen=True)
class Interface:
    """What a controller was made for. Running it under anything else is an error.

    A field that is None was not recorded, and is not checked. So to try a policy under another step on purpose, write
    `policy.interface = dataclasses.replace(policy.interface, dt=None)`.
    """

    task: str | None = None
    """The task's name, for messages. The controller runs on any task that matches the other fields."""
    action_type: str | None = None
    """"targets", "discrete", "residual" or "gains"."""
    history: int | None = None
    """How many observations it sees at once."""
    control_mode: str | Mapping[str, str] | None = None
    """The mode of every motor, or of each by name."""
    observation_names: tuple[str, ...] | None = None
    """What it sees, in order."""
    action_names: tuple[str, ...] | None = None
    """What it gives, in order."""
    action_ranges: Mapping[str, Sequence[float]] | None = None
    """The (low, high) in SI units onto which each command is scaled, and those of any gains that it sets."""
    dt: float | None = None
    """The length of a step, in s."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The task's settings that were given when it was made: `dt`, `substeps`, `motors` and the task's own."""
    residual_scale: float | None = None
    """The authority of a residual agent, if it was given."""
    controller_gains: Mapping[str, Any] | None = None
    """The gains of the classical controller that an agent acts through."""
    controller_response: tuple[float, ...] | None = None
    """What that controller commands for a fixed series of observations, by which an edit to it is noticed."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Any other plain data that was stored with it."""
    requirements: Mapping[str, float] | None = None
    """What its run required beyond the task's own requirements. Only `export` checks it."""
    memory: float | None = None
    """The time constant of the slowest filter that it sees, in s, if it has any."""
    levels: int | None = None
    """How many values each of its actions takes, if they are discrete."""

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `make` that give the environment it was made for. They are a rollout's defaults."""
        acting = given({name: getattr(self, name) for name in ACTION_OPTIONS})
        unusual = {name: value for name, value in acting.items() if value != _USUAL.get(name)}
        return deepcopy(unusual) | without_lead(self.task, self.settings)

    def options_for(self, task: type[Task], asked: Mapping[str, Any], subject: str) -> dict[str, Any]:
        """The options that were asked for, on top of its own."""
        # The options that follow from these two may not even make an environment.
        self.check(Interface(task.__name__, asked.get("action_type"), asked.get("history")), subject)
        options = self.options | given(asked)
        for name in without_lead(self.task, self.settings):
            if name not in option_names(task):
                raise ValueError(f"{subject} was made for {self.task} with `{name}`, which {task.__name__} lacks")
            if isinstance(options[name], Unstored):
                raise ValueError(f"{subject} was made with a `{name}` that its file cannot hold: give it again")
        return options

    def check(self, here: "Interface", subject: str = "This policy") -> None:
        """Raise `ValueError` at the first field that both record, and that differs."""

        def recorded(name: str) -> bool:
            return getattr(self, name) is not None and getattr(here, name) is not None

        def refuse(made: str, now: str, advice: str = _ADVICE) -> None:
            raise ValueError(f"{subject} was made for {made}, and here {here.task} {now}. {advice}")

        for name in "action_type", "levels", "history", "memory", "control_mode":
            if recorded(name) and _modes(made := getattr(self, name)) != _modes(now := getattr(here, name)):
                refuse(f"{name}={made!r}", f"has {name}={now!r}", f"Leave out {name}, or make it again")
        for name in "observation_names", "action_names":
            if recorded(name) and tuple(made := getattr(self, name)) != tuple(now := getattr(here, name)):
                refuse(f"{self.task or 'a task'} with the {name} {', '.join(made)}", f"has {', '.join(now)}")
        if self.dt and here.dt and not math.isclose(self.dt, here.dt, rel_tol=ROUNDING):
            advice = f"Give the option dt={self.dt:g}, or make it again"
            refuse(f"a step of {self.dt:g} s", f"steps by {here.dt:g} s", advice)
        if self.action_ranges is not None and here.action_ranges is not None:
            for name in {**self.action_ranges, **here.action_ranges}:
                made, now = self.action_ranges.get(name), here.action_ranges.get(name)
                if made is None or now is None or not np.allclose(made, now, rtol=ROUNDING, atol=0.0):
                    refuse(_ranged(name, made), f"has {_ranged(name, now)}")
        made, now = self.controller_response, here.controller_response
        if made and now and not np.allclose(made, now, rtol=0.0, atol=RESPONSE_TOLERANCE):
            refuse("acting through a classical controller", "has a `control` that now gives other commands")

    def record(self) -> dict[str, Any]:
        """As plain data, which is how a file holds it."""
        found = given({name: value for name, value in vars(self).items() if name not in ("settings", "notes")})
        if options := {name: found.pop(name) for name in ACTION_OPTIONS if name in found}:
            found["options"] = options
        return plain({**self.notes, **found} | ({"settings": _tagged(self.settings)} if self.settings else {}))

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """From what `record` gave, in this or an earlier release."""
        rest = dict(record)
        options = _USUAL | rest.pop("options") if "options" in rest else {}
        found = {name: options.pop(name, None) for name in ACTION_OPTIONS}
        found |= {name: rest.pop(name, None) for name in ("task", "dt", "action_ranges", "requirements")}
        for name in rest.keys() & {"observation_names", "action_names", "controller_response"}:
            found[name] = tuple(rest.pop(name))
        return cls(**found, settings=options | dict(_untagged(rest.pop("settings", ()))), notes=rest)


@picklable("fx2d_gym.Unstored")
class Unstored(NamedTuple):
    """Stands for a setting that a file cannot hold, so that it is asked for and not forgotten."""

    type_name: str


def _modes(value: Any) -> Any:
    """A mapping that gives every motor one mode is that mode."""
    return next(iter(value.values())) if isinstance(value, Mapping) and len(set(value.values())) == 1 else value


def _ranged(name: str, ends: Sequence[float] | None) -> str:
    return f"the action {name!r} from {ends[0]:g} to {ends[1]:g}" if ends else f"no action {name!r}"


def _tagged(value: Any) -> Any:
    """JSON that keeps a setting's type, since a hook may treat a list, a tuple and an array differently."""
    if isinstance(value, np.generic):
        return _tagged(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, Mapping):
        return {"dict": [_tagged(list(item)) for item in value.items()]}
    if isinstance(value, np.ndarray):
        return {"array": _tagged(value.tolist())}
    if type(value) in (list, tuple):
        items = [_tagged(item) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    return {"unstored": value.type_name if isinstance(value, Unstored) else type(value).__name__}


def _untagged(value: Any) -> Any:
    if isinstance(value, dict):
        ((tag, content),) = value.items()
        kinds: Any = {"float": float, "dict": dict, "array": np.array, "tuple": tuple, "unstored": Unstored}
        return kinds[tag](_untagged(content))
    return [_untagged(item) for item in value] if isinstance(value, list) else value
