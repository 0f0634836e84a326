"""A snapshot of worlds, stored by name so that it outlives changes to the layout."""

from dataclasses import dataclass
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.pickling import picklable
from fx2d_sim.spec.atomic import write_atomically

FORMAT_VERSION = 1


@picklable("fx2d_gym.State")
@dataclass(frozen=True, eq=False)
class State:
    """A snapshot of one world or many, from `get_state`.

    It holds all that decides what happens next: motion, warm starts, PID state, drawn parameters, delay buffers, random
    streams and the step count. `state["bodies.torso.y"]` reads one value, and `state[7]` picks worlds.
    """

    task: str
    """The name of the task's class. Any other task refuses the state."""
    names: tuple[str, ...]
    """The name of each value, such as "bodies.torso.y" or "episode.steps"."""
    values: NDArray[np.float32]
    """The values in SI units: [name] for one world, or [world, name]."""

    def __getitem__(self, key: Any) -> Any:
        """One value by its name, or the state of the worlds that an index picks."""
        if isinstance(key, str):
            return self.values[..., self.names.index(key)]
        return State(self.task, self.names, np.atleast_2d(self.values)[key])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State) or (self.task, self.names) != (other.task, other.names):
            return False
        return np.array_equal(self.values, other.values, equal_nan=True)

    def __repr__(self) -> str:
        return f"State({self.task}, shape={np.shape(self.values)})"

    def save(self, path: str | PathLike[str]) -> None:
        """Write an .npz file at exactly this path. An existing file is replaced whole or not at all."""
        content = BytesIO()
        np.savez_compressed(content, version=FORMAT_VERSION, task=self.task, names=self.names, values=self.values)
        write_atomically(Path(path), content.getvalue())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file that `save` wrote. Loading runs no code from the file.

        Raises:
            ValueError: The file is not a state, or is in the format of a later release.
        """
        try:
            with np.load(path, allow_pickle=False) as file:
                version = int(file["version"])
                if version <= FORMAT_VERSION:
                    return cls(str(file["task"]), tuple(file["names"].tolist()), file["values"])
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a saved Fx2D state") from error
        raise ValueError(f"{path} is in state format {version}, which needs a newer fx2d-gym")
