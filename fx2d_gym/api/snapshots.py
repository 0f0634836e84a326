"""Between a `State`, which has names, and a batch's slots, which have numbers."""

import re
from collections.abc import Iterator

import numpy as np

from fx2d_gym.api import migration
from fx2d_gym.api.state import State
from fx2d_gym.episode.episode import RETURN, Episode
from fx2d_sim.kernels.constants import PAIRS_PER_SHAPE
from fx2d_sim.model.naming import GROUPS, item_name, slot_names
from fx2d_sim.runtime.worlds import Worlds
from fx2d_sim.spec.connections import AXIS_NAMES
from fx2d_sim.spec.values import WORLD_NAME

_SOLVER = tuple(GROUPS.values())
_PAIR_COUNT = "settings.pair_count"


def _owner(name: str) -> str:
    """The solver may gain or lose a field between releases. Everything else must match."""
    return name.rpartition(".")[0] if name.startswith(_SOLVER) else name


class Snapshots:
    def __init__(self, episode: Episode, worlds: Worlds) -> None:
        self._episode, self._worlds, self._task = episode, worlds, type(episode.task).__name__
        self._lineage = {kind.__name__ for kind in type(episode.task).__mro__}
        slots = dict(named_slots(episode))
        numbers = list(slots.values())
        self.names = tuple(slots)
        self._slots = slice(len(numbers)) if numbers == list(range(len(numbers))) else numbers  # a slice copies faster

    def take(self) -> State:
        return State(self._task, self.names, self._worlds.read(self._slots))

    def put(self, state: State) -> None:
        """One world's state goes to every world."""
        if not isinstance(state, State):
            raise TypeError(f"Expected a State from get_state(), not {type(state).__name__}")
        if state.task != self._task:
            raise ValueError(f"This state belongs to {state.task}, not to {self._task}")
        values, count = np.asarray(state.values, np.float32), self._worlds.count
        if values.shape not in [(*worlds, len(state.names)) for worlds in ((), (1,), (count,))]:
            raise ValueError(f"A state for 1 or {count} worlds is needed, and these values have shape {values.shape}")
        if self._from_broad_phase(state.names, values):
            values = self._rearranged(state.names, values, ignored=("pairs.", _PAIR_COUNT))
        elif state.names is not self.names and tuple(state.names) != self.names:
            values = self._rearranged(state.names, values)
        model = self._worlds.model
        pairs, room = values[..., self.names.index(_PAIR_COUNT)], len(model.rows(model.initial, "pairs"))
        if not np.all((pairs <= room) & (pairs >= len(model.fixed_pairs))):
            raise ValueError("This state is damaged: its number of contact pairs does not fit the scene")
        self._worlds.write(self._slots, values.ravel() if values.size == len(self.names) else values)

    def _from_broad_phase(self, names: tuple[str, ...], values: np.ndarray) -> bool:
        """Whether a release that had a broad phase for this scene stored it, where this one has a fixed list."""
        model = self._worlds.model
        rows, fixed = PAIRS_PER_SHAPE * len(model.shape_body), len(model.fixed_pairs)
        if model.broad_phase or (names is self.names and rows != fixed):
            return False
        listed = f"pairs.{rows - 1}.force[0]" in names and f"pairs.{rows}.force[0]" not in names
        return listed and (rows != fixed or bool((values[..., names.index(_PAIR_COUNT)] < rows).any()))

    def _rearranged(self, names: tuple[str, ...], values: np.ndarray, ignored: tuple[str, ...] = ()) -> np.ndarray:
        outdated = np.zeros(values.shape, bool)
        euler = self._worlds.model.blueprint.integrator == "mujoco_euler"
        if euler and "settings.euler" not in names and self._lineage & migration.FITTED.keys():
            ignored, outdated = (*ignored, migration.LAG), migration.outdated(self._lineage, names, values)
        # States from before returns were compensated have no low part, which is then 0.
        retired = set(filter(migration.RETIRED.match, names if "DMTask" in self._lineage else ())) - set(self.names)
        differences = sorted({*map(_owner, set(names) - retired), RETURN[1]} ^ set(map(_owner, self.names)))
        if differences := [owner for owner in differences if not owner.startswith(ignored)]:
            raise ValueError(
                f"This state comes from another scene or other options: only one of the two has {differences[0]}"
            )
        column = {name: i for i, name in enumerate(names) if not name.startswith(ignored)}
        for i, name in enumerate(names):  # In 0.2, a fit's draw was the only record of a moved centre of mass.
            if drawn := re.fullmatch(r"drawn\.(.+)\.center_of_mass\.([xy])", name):
                column.setdefault(f"bodies.{drawn[1]}.center_{drawn[2]}", i)
        arranged = np.tile(self._episode.initial_state()[self._slots], (*values.shape[:-1], 1))
        known = [i for i, name in enumerate(self.names) if name in column]
        stored = [column[self.names[i]] for i in known]
        arranged[..., known] = np.where(outdated[..., stored], arranged[..., known], values[..., stored])
        return arranged


def named_slots(episode: Episode) -> Iterator[tuple[str, int]]:
    lowered, model = episode.task_model.lowered, episode.task_model.model
    spec = lowered.spec
    joints = [*spec.joints, *range(len(spec.constraints)), *spec.couplings]  # a mouse joint is the viewer's alone
    rows = {"settings": ["settings"], "bodies": [f"bodies.{name}" for name in (*lowered.bodies, WORLD_NAME)]}
    rows["joints"] = [f"joints.{name}" for name in joints]
    rows["axes"] = [f"axes.{name}.{axis}" for name in joints for axis in AXIS_NAMES]
    rows["drivetrains"] = [rows["axes"][row].replace("axes", "drivetrains", 1) for row in model.drivetrain_rows]
    yield from slot_names(model, rows)
    for name in episode.saved:
        yield from ((item_name(name, index), int(slot)) for index, slot in np.ndenumerate(episode.slots[name]))
