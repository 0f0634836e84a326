"""What cloning reads of a Minari dataset, be it one that `record` wrote or another's."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from fx2d_gym.api.dict_observations import as_vector
from fx2d_gym.extras import require
from fx2d_gym.learners.cloning import Demonstrations
from fx2d_gym.policies.interface import Interface
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.lookup import find_task
from fx2d_gym.versioned_json import from_json

DATA = "data"
"""The folder that Minari keeps within a dataset's own."""
HDF5_FILE = "main_data.hdf5"
ABOUT = "fx2d"
"""The key in its metadata that says what the observations and the actions mean."""
SUBJECT = "The dataset"


def demonstrations(task: Any, data: Any, options: Mapping[str, Any]) -> tuple[Demonstrations, Problem]:
    """The dataset's pairs, and the task under the options that it was recorded with."""
    dataset = _opened(data)
    made, about = Interface(), dataset.storage.metadata.get(ABOUT)
    if about:
        made = Interface.from_record(from_json("dataset", about, dataset.storage.data_path)["interface"])
    problem = Problem(task, made.options_for(find_task(task), options, SUBJECT))
    made.check(problem.interface, SUBJECT)
    if not dataset.total_steps:
        raise ValueError("The dataset has no steps to clone")
    seen, taken = [], []
    for observations, actions in _episodes(dataset):
        seen.append(as_vector(observations, problem.observation_names)[:-1])
        taken.append(np.reshape(actions, (len(actions), -1)))
    observations, actions = np.concatenate(seen, dtype=np.float32), np.concatenate(taken, dtype=np.float32)
    sizes = (len(problem.observation_names),), (len(problem.action_names),)
    if (observations.shape[1:], actions.shape[1:]) != sizes:
        raise ValueError(
            f"The dataset has observations shaped {observations.shape[1:]} and actions shaped {actions.shape[1:]}, "
            f"and {problem.name} has {sizes[0]} and {sizes[1]}"
        )
    low, high = _ends(dataset.action_space)
    actions = np.clip((2 * actions - low - high) / (high - low), -1, 1).astype(np.float32)
    if not (np.isfinite(observations).all() and np.isfinite(actions).all()):
        raise ValueError("The dataset's observations, its actions and their bounds must all be finite")
    return Demonstrations(observations, actions), problem


def _opened(data: Any) -> Any:
    require("data", "Reading a dataset")
    import minari

    if isinstance(data, minari.MinariDataset):
        return data
    if not isinstance(data, str | PathLike):
        raise ValueError(f"data must be a dataset's folder or a MinariDataset, not {data!r:.60}")
    folder = Path(data) / DATA if (Path(data) / DATA).is_dir() else Path(data)
    if not (folder / "metadata.json").is_file():
        raise FileNotFoundError(f"There is no Minari dataset in {data}. `fx2d record` writes one")
    return minari.MinariDataset(folder)


def _episodes(dataset: Any) -> Iterator[tuple[Any, Any]]:
    """Minari decodes all of an episode, which for a short one takes ten times as long as reading these two."""
    if dataset.storage.FORMAT != "hdf5" or not isinstance(dataset.observation_space, spaces.Box):
        yield from ((each.observations, each.actions) for each in dataset.iterate_episodes())
        return
    import h5py

    with h5py.File(dataset.storage.data_path / HDF5_FILE) as file:
        for i in dataset.episode_indices:
            yield file[f"episode_{i}/observations"][()], file[f"episode_{i}/actions"][()]


def _ends(space: Any) -> tuple[Any, Any]:
    """The actions that stand for -1 and 1."""
    if isinstance(space, spaces.Box):
        return space.low.ravel(), space.high.ravel()
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return space.start, space.start + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
    raise ValueError(f"Only a Box or discrete actions can be cloned, not {space}")
