"""Saying, once, why a task takes many more substeps than it asks for."""

import sys
import warnings

import numpy as np

from fx2d_gym.episode.episode import Episode
from fx2d_sim.runtime.worlds import Worlds

MOST_REFINEMENT = 5
FIRST_LOOK, LONGEST_WAIT, FEWEST_LOOKS = 8, 1024, 4


class SubstepWatch:
    """Looks at the worlds now and then, ever more seldom."""

    def __init__(self, episode: Episode, worlds: Worlds) -> None:
        self._episode, self._worlds, self._wait, self._looks, self._total = episode, worlds, FIRST_LOOK, 0, 0.0
        self._left = FIRST_LOOK

    def count(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left <= 0:
            self.look()

    def look(self) -> None:
        """A block of worlds takes as long as its finest. It takes several looks, as a moment may be rare."""
        worlds, width = self._worlds, self._worlds.device.width
        slots = [worlds.model.slot("settings", 0, field) for field in ("refinement", "culprit")]
        levels, culprits = np.nan_to_num(worlds.read(slots)).T
        self._looks += 1
        self._total += float(np.mean(2 ** np.maximum.reduceat(levels, np.arange(0, len(levels), width))))
        self._left = self._wait = min(self._wait + self._wait // 4, LONGEST_WAIT)
        factor = self._total / self._looks
        if factor > MOST_REFINEMENT and levels.any() and self._looks >= FEWEST_LOOKS:
            self._left = sys.maxsize
            joint = int(np.bincount(culprits.astype(int).clip(0, len(worlds.model.joints) - 1), 2**levels - 1).argmax())
            warnings.warn(self._advice(joint, factor), RuntimeWarning, stacklevel=2)

    def _advice(self, joint: int, factor: float) -> str:
        task_model, part = self._episode.task_model, self._worlds.model.joints[joint]
        names = {row: name for name, row in task_model.lowered.joints.items()}
        bodies = [name for name, row in task_model.lowered.bodies.items() if row in (part.a, part.b)]
        where = f"the joint {names[joint]!r}" if joint in names else "a constraint"
        if any(axis.stiffness for axis in part.axes):
            cure = "Its spring rings too fast: lower its `stiffness`, damp it, or make the joint a weld."
        else:
            cure = (
                f"It whips {' or '.join(map(repr, bodies)) or 'its bodies'} round too fast: lower the motors' "
                "`max_effort`, or give the joints their `armature`, `damping` or `no_load_speed`."
            )
        return (
            f"{type(self._episode.task).__name__} takes about {factor:.0f} times its {self._episode.substeps} substeps "
            f"to keep its energy, mostly because of {where}, and is up to that much slower. {cure}"
        )
