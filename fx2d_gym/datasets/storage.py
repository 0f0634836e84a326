"""A Minari dataset on disk, to which whole episodes are added."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import minari
import numpy as np
from gymnasium.envs.registration import EnvSpec
from minari.dataset.minari_storage import MinariStorage

from fx2d_gym.runs.demonstrations import ABOUT, DATA, HDF5_FILE

COMPACT_BYTES = 32_000
"""An array up to this size goes into its own header, which is quicker to write."""


class Episode(NamedTuple):
    seed: int
    arrays: Mapping[str, Any]
    """Under Minari's names. Observations and infos have a row more than the rest, for the reset."""


class Storage:
    """Minari makes the files and keeps the counts. Its own writer takes several times as long over an episode."""

    def __init__(self, folder: Path, spaces: tuple[Any, Any], spec: EnvSpec, source: str, about: str) -> None:
        if (folder / DATA / "metadata.json").exists():
            self._storage = MinariStorage.read(folder / DATA)
        else:
            self._storage = MinariStorage.new(folder / DATA, *spaces, env_spec=spec, jpeg_encoding=False)
        if "dataset_id" not in self._storage.metadata:
            name = re.sub(r"[^-\w]", "_", folder.resolve().name)
            name += "" if re.fullmatch(r".+-v\d+", name) else "-v0"
            facts = {"dataset_id": name, "minari_version": minari.__version__, "algorithm_name": source}
            self._storage.update_metadata(facts | {ABOUT: about})
        self.episodes, self.steps = self._storage.total_episodes, self._storage.total_steps
        self._file = folder / DATA / HDF5_FILE

    def add(self, episodes: Iterable[Episode]) -> None:
        count, steps = self.episodes, self.steps
        with h5py.File(self._file, "a", track_order=True) as file:
            for uncounted in range(count, len(file)):  # what a kill has left
                del file[f"episode_{uncounted}"]
            for seed, arrays in episodes:
                group, length = _write(file.id, f"episode_{count}", arrays), len(arrays["rewards"])
                for name, number in (b"id", count), (b"seed", seed), (b"total_steps", length):
                    h5py.h5a.create(group, name, h5py.h5t.NATIVE_INT64, _SCALAR).write(np.array(number, np.int64))
                count, steps = count + 1, steps + length
        totals = {"total_episodes": count, "total_steps": steps, "dataset_size": self._storage.get_size()}
        self._storage.update_metadata(totals)
        self.episodes, self.steps = count, steps


_SCALAR = h5py.h5s.create(h5py.h5s.SCALAR)


def _write(parent: Any, name: str, value: Any) -> Any:
    """An array, or a group of them. h5py's high-level calls cost more than the writing itself."""
    if isinstance(value, Mapping):
        group = h5py.h5g.create(parent, name.encode())
        for key, each in value.items():
            _write(group, key, each)
        return group
    kind, space, storing = _layout(value.dtype, value.shape)
    array = h5py.h5d.create(parent, name.encode(), kind, space, dcpl=storing)
    array.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(value), kind)
    return array


@lru_cache(maxsize=4096)
def _layout(dtype: np.dtype[Any], shape: tuple[int, ...]) -> tuple[Any, Any, Any]:
    storing = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    storing.set_obj_track_times(False)
    if dtype.itemsize * np.prod(shape) <= COMPACT_BYTES:
        storing.set_layout(h5py.h5d.COMPACT)
    return h5py.h5t.py_create(dtype, logical=True), h5py.h5s.create_simple(shape), storing
