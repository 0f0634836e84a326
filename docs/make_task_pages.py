"""Build tasks.md and tasks/*.md from each task's docstring, its environment and its stored scores.

Run `python docs/make_task_pages.py` after changing a task or its scores.
"""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import fx2d_gym
from fx2d_gym.runs.references import EPISODES, reference_modes, reference_scores
from fx2d_gym.task.catalog import is_standard, slug
from fx2d_gym.task.docstrings import SECTIONS, split_docstring
from fx2d_gym.task.gains import config_folder

DOCS = Path(__file__).parent
GROUPS = {
    "Servo": ("JointControl", "Arm", "Reacher", "FlexJoint", "GearedServo"),
    "Under-actuated": ("Pendulum", "CartPole", "Acrobot", "Crane", "BallBeam", "Segway"),
    "Contact": ("Drag", "Truck"),
    "Manipulation": ("PegInsertion", "PickAndPlace"),
    "Legged": ("Hopper", "Walker2d", "HalfCheetah", "Spider"),
}
STANDARD_GROUPS = {
    "From Gymnasium": "gymnasium",
    "From the DeepMind Control Suite": "dm_control",
    "From RealAIGym": "real_ai_gym",
    "From gym-pusht": "gym_pusht",
}
COMPARED = {"PushT": "[Its own page](../pusht.md)"}
NOTICE = "<!-- Built by docs/make_task_pages.py. Edit the task's docstring, not this file. -->"
METHOD = f"Scores are mean returns over {EPISODES} unseen test episodes, for one training seed."
THRESHOLDS = """## Thresholds

| Tasks | Solved at |
| --- | --- |
| Acrobot, HalfCheetah, Hopper, Reacher, and those from Gymnasium | The `reward_threshold` that Gymnasium registers |
| Walker2d | Hopper's threshold. Gymnasium registers none, and the two have the same reward |
| Pendulum | A mean cost of 1 a step. Gymnasium registers none |
| GymWalker2d, PushT, and those from RealAIGym | None, as in the original |
| Those from the DeepMind Control Suite | None, as in the original. A return is from 0 to 1,000 |
| All others | A mean reward of 0.7 a step. A step pays 1 on target with no effort, or for Truck at 8 m/s |"""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def one_line(text: str) -> str:
    return " ".join(text.split())


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def span(bounds: Sequence[float]) -> str:
    low, high = bounds
    if low == high:
        return f"{low:.3g}"
    return f"±{high:.3g}" if low == -high else f"{low:.3g} to {high:.3g}"


def score(stored: dict[str, Any], side: str, spread: bool = False) -> str:
    if side not in stored:
        return "–"
    mean, std = stored[side]["return"], stored[side]["std"]
    digits = 2 if abs(mean) < 20 else 0
    success = f" ({stored[side]['success']:.1%} succeed)" if "success" in stored[side] else ""
    return f"{mean:,.{digits}f}" + (f" ± {std:,.{digits}f}" if spread else "") + success


def link(folder: Path) -> str:
    path = folder.resolve().relative_to(DOCS.resolve().parent).as_posix()
    return f"[{path}](../../{path})"


class Page:
    def __init__(self, name: str) -> None:
        self.name, self.kind = name, fx2d_gym.find_task(name)
        self.slug, self.standard = slug(name), is_standard(self.kind)
        self.env: Any = fx2d_gym.make(name).unwrapped
        self.env.reset(seed=0)
        self.mode = next(iter(self.env.task.modes.values()), self.kind.control_modes[0])
        # Tasks that share a scene inherit the sections that they have in common.
        self.sections: dict[str, str] = {}
        for kind in reversed(self.kind.__mro__):
            opening, sections = split_docstring(kind)
            self.sections |= sections
        if self.sections.keys() != set(SECTIONS):
            raise ValueError(f"The docstring of {name} needs these sections: {', '.join(SECTIONS)}")
        self.opening = [one_line(paragraph) for paragraph in opening.strip().split("\n\n")]

    def entries(self, section: str, keys: Iterable[str]) -> list[tuple[list[str], str]]:
        """The section's `name, name: meaning` lines, which must cover exactly the keys that the task gives."""
        _, *parts = re.split(r"^ {4}(\w+(?:, \w+)*):", self.sections[section], flags=re.MULTILINE)
        entries = [(names.split(", "), one_line(text)) for names, text in zip(parts[::2], parts[1::2], strict=True)]
        if wrong := {name for names, _ in entries for name in names} ^ set(keys):
            raise ValueError(f"{self.name} and the {section} in its docstring disagree on {', '.join(sorted(wrong))}")
        return entries

    def facts(self) -> str:
        task = self.env.task
        finer = f"; {task.fine_substeps} with `softness`, or in position or velocity mode" if task.fine_substeps else ""
        rows = [
            ("Make", f'`gymnasium.make("fx2d_gym:Fx2D/{self.name}-v0")`'),
            ("Step", f"{task.dt:g} s, in {self.env.substeps} substep{'s' * (self.env.substeps > 1)}{finer}"),
            *((f"`{name}`", f"{span(bounds)}, drawn for each episode") for name, bounds in task.ranges.items()),
            ("Source", link(self.kind.folder)),
        ]
        return table(("Setting", "Value"), rows)

    def actions(self) -> str:
        modes = self.kind.control_modes
        tasks: list[Any] = [fx2d_gym.make(self.name, control_mode=mode).unwrapped.task for mode in modes]  # type: ignore[attr-defined]
        header = [f"`{mode}`" + " (default)" * (mode == self.mode) for mode in modes]
        rows = [
            (index, f"`{name}`", *(span(task.action_ranges[name]) for task in tasks))
            for index, name in enumerate(self.env.action_names)
        ]
        return table(("Index", "Name", *header), rows)

    def observations(self) -> str:
        places, start = {}, 0
        for name, shape in self.env.batch.episode.present.shapes.items():
            end = start + math.prod(shape)
            places[name], start = f"{start}–{end - 1}" if end > start + 1 else f"{start}", end
        entries = self.entries("Observations", places)
        rows = [(", ".join(places[name] for name in names), code(names), text) for names, text in entries]
        return table(("Index", "Name", "Meaning"), rows)

    def reward(self) -> str:
        terms = fx2d_gym.rollout(self.name, None, 1, steps=1).terms
        return table(("Term", "Meaning"), [(code(names), text) for names, text in self.entries("Reward", terms)])

    def scores(self) -> str:
        rows, sides = [], self.sides()
        for mode in reference_modes(self.name):
            stored = reference_scores(self.name, mode)
            agent = stored.get("agent")
            training = f"{agent['settings']['method'].upper()}, {agent['steps'] / 1e6:.1f}M steps" if agent else "–"
            rows.append((f"`{mode}`", *(score(stored, side, True) for side in sides), training))
        return table(("Mode", *sides.values(), "Training"), rows)

    def sides(self) -> dict[str, str]:
        return {"zero": "Zero actions", **({} if self.standard else {"pid": "Baseline"}), "agent": "Agent"}

    def references(self) -> list[str]:
        solved, written = self.kind.solved, "policy" if self.standard else "gains and policies"
        return [
            "The task has no threshold." if solved is None else f"The task is solved at a mean return of {solved:,g}.",
            self.scores(),
            f"{COMPARED.get(self.name, '[Standard tasks](../standard-tasks.md)')} compares it with the original."
            if self.standard
            else f"Baseline: {one_line(self.kind.control.__doc__ or '')}",
            f"{METHOD} ± is the standard deviation over episodes. `fx2d reference {self.name}` computes these "
            f"scores, and writes the {written} in {link(config_folder(self.kind))}.",
        ]

    def text(self) -> str:
        prose = {name: one_line(text) for name, text in self.sections.items()}
        blocks = [
            NOTICE,
            f"# {self.name}",
            f"![{self.name}](../images/{self.slug}.png)",
            *self.opening,
            self.facts(),
            "## Actions",
            f"{prose['Actions']} An action from -1 to 1 covers the range below, in SI units and radians.",
            self.actions(),
            "## Observations",
            self.observations(),
            "## Reward",
            'The sum of these terms. Each is also in `info["reward_<term>"]`.',
            self.reward(),
            "## Start",
            prose["Start"],
            "## End",
            f"{prose['End']} An episode is truncated after {self.kind.max_episode_steps:,} steps.",
            "## Reference scores",
            *self.references(),
        ]
        return "\n\n".join(blocks) + "\n"

    def summary(self) -> dict[str, object]:
        stored = reference_scores(self.name, self.mode)
        return {
            "Task": f"[{self.name}](tasks/{self.slug}.md)",
            "Goal": self.opening[0],
            "Observations": len(self.env.observation_names),
            "Actions": len(self.env.action_names),
            **({} if self.kind.solved is None else {"Solved": f"{self.kind.solved:,g}"}),
            **{title: score(stored, side) for side, title in self.sides().items()},
        }


def index(pages: dict[str, Page]) -> str:
    blocks = [
        NOTICE,
        "# Tasks",
        'Make a task with `gymnasium.make("fx2d_gym:Fx2D/<Task>-v0")`. The tables give each task\'s default control '
        "mode, and its own page gives the other modes. Solved is the [threshold](#thresholds), as a mean return. "
        f"The baseline is a tuned classical controller, and the agent is a trained policy. {METHOD}",
        "The first five groups are the suite. The last four are the [standard tasks](standard-tasks.md), which follow "
        "published benchmarks and have no classical controller.",
    ]
    standard = {title: names for title, group in STANDARD_GROUPS.items() if (names := fx2d_gym.task_names(group))}
    for group, names in (GROUPS | standard).items():
        rows = [pages[name].summary() for name in names]
        pictures = (f'<img src="images/{pages[name].slug}.png" alt="{name}" width="160">' for name in names)
        header = list(max(rows, key=len))
        cells = ([row.get(title, "–") for title in header] for row in rows)
        blocks += [f"## {group}", " ".join(pictures), table(header, cells)]
    return "\n\n".join([*blocks, THRESHOLDS]) + "\n"


def build() -> dict[Path, str]:
    pages = {name: Page(name) for name in fx2d_gym.task_names()}
    if wrong := set(fx2d_gym.task_names("suite")) ^ {name for names in GROUPS.values() for name in names}:
        raise ValueError(f"GROUPS and envs/ disagree on {', '.join(sorted(wrong))}")
    return {DOCS / "tasks.md": index(pages)} | {DOCS / f"tasks/{page.slug}.md": page.text() for page in pages.values()}


if __name__ == "__main__":
    for path, text in build().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
