"""`record`: episodes of any controller, as an environment gives them, in a Minari dataset."""

import math
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium.spaces.utils import flatdim

from fx2d_gym.advice import argument
from fx2d_gym.api.env_base import of_world
from fx2d_gym.api.make import spec_of
from fx2d_gym.api.rendering.render_modes import RENDER_OPTIONS
from fx2d_gym.api.vector_env import VectorEnv
from fx2d_gym.episode.actuation import as_taken
from fx2d_gym.episode.episode import whole_number
from fx2d_gym.episode.options import given
from fx2d_gym.extras import require
from fx2d_gym.policies.baseline import Baseline
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.measuring import FEW, interface_of
from fx2d_gym.policies.network import Network
from fx2d_gym.policies.policy import Policy
from fx2d_gym.policies.stepper import Stepper
from fx2d_gym.rollouts.checksums import checksum, policy_checksum, task_checksum
from fx2d_gym.rollouts.probe import engine_checksum
from fx2d_gym.runs.demonstrations import DATA
from fx2d_gym.runs.folders import SETTINGS, claim
from fx2d_gym.runs.progress import progress_bars
from fx2d_gym.task.lookup import TaskLike
from fx2d_gym.versioned_json import plain, to_json

BATCH_STEPS, BATCH_VALUES, MOST_WORLDS = 250_000, 50_000_000, 1024
"""A batch of episodes has at most so many steps, and numbers in its observations. Ctrl-C loses at most one batch."""
MOST_EPISODES = 10_000_000
BY_HAND = "mouse", "keys"
"""Two names for a person at the window or the widget, who may use both."""

Act = Callable[[Any, int], Any]
"""From a batch of observations and the step's number to the actions."""


class Recording:
    """A dataset that is open for more episodes, as a context manager. Its episode i starts from the seed `seed + i`.

    `source` says who acts. A folder that holds another source's episodes, or another task's, is refused.
    """

    def __init__(
        self, task: TaskLike, out: str | PathLike[str], source: Mapping[str, Any], seed: int = 0, **options: Any
    ) -> None:
        require("data", "Recording a dataset")
        from fx2d_gym.datasets.storage import Storage

        if not (isinstance(seed, int | np.integer) and seed >= 0):
            raise ValueError(f"seed must be a whole number from 0 up, not {seed!r}")
        self.folder, self._task, self._options, self._seed = Path(out).resolve(), task, given(options), int(seed)
        with closing(VectorEnv(task, FEW, **options)) as envs:
            self._episode = episode = envs.batch.episode
        interface = interface_of(episode, self._options)
        stated = {name: value for name, value in self._options.items() if name not in ("threads", "draggable")}
        stated |= given({"controller_gains": interface.controller_gains})
        settings = {"task": type(episode.task).__name__, "options": plain(stated), "seed": self._seed, **source}
        settings |= {"task_checksum": task_checksum(episode)}
        settings |= {"engine_checksum": engine_checksum(episode.task_model.model, "cpu")}
        spec = spec_of(task, stated)
        # A camera must stay a Camera, and Minari then warns that it cannot store how to make the environment.
        keywords = {name: it if name == "camera" else plain(it) for name, it in stated.items()}
        keywords.pop("max_episode_steps", None)
        spec = replace(spec, kwargs=spec.kwargs | keywords, max_episode_steps=episode.limit)
        about = to_json("dataset", {"interface": interface.record()})
        spaces = envs.single_observation_space, envs.single_action_space
        most = min(BATCH_STEPS, BATCH_VALUES // flatdim(spaces[0])) // episode.limit
        self.batch_size = min(max(most, FEW), MOST_WORLDS)
        self._envs: VectorEnv | None = None
        self._written: Future[None] | None = None
        with ExitStack() as stack:
            stack.enter_context(claim(self.folder, settings, [DATA]))
            self._storage = Storage(self.folder, spaces, spec, source["policy"], about)
            stack.callback(self._forget_if_empty)
            stack.callback(self._finish)
            # Ctrl-C interrupts only the main thread, so what has begun to be written is written whole.
            self._writer = stack.enter_context(ThreadPoolExecutor(1))
            self._stack = stack.pop_all()
        self.episodes = self._storage.episodes
        """How many it holds."""

    @property
    def next_seed(self) -> int:
        return self._seed + self.episodes

    def add(self, actions: Any) -> None:
        """Add the episode that these actions, a row to a step, give from `next_seed`. It ends where they do."""
        self.run(lambda seen, step: np.array([actions[step]] * FEW), 1, len(actions))

    def run(self, act: Act, count: int, steps: int | None = None) -> None:
        """Add `count` episodes, which run side by side."""
        from fx2d_gym.datasets.storage import Episode

        if not self._envs or self._envs.num_envs < count:
            self._envs = self._stack.enter_context(closing(VectorEnv(self._task, max(count, FEW), **self._options)))
        envs, seed = self._envs, self.next_seed
        seen, lengths = [envs.reset(seed=seed)[0]], np.zeros(envs.num_envs, np.int64)
        rows: list[dict[str, Any]] = []
        infos: list[dict[str, Any]] = []
        live = np.arange(envs.num_envs) < count
        while live.any() and len(rows) < (steps or math.inf):
            actions = np.array(act(seen[-1], len(rows)))
            observations, rewards, terminations, truncations, info = envs.step(actions)
            actions = actions if self._episode.actuation.levels else np.clip(actions, -1, 1)
            row = {"actions": actions.astype(envs.action_space.dtype).reshape(envs.action_space.shape or ())}
            rows.append(row | {"rewards": rewards, "terminations": terminations, "truncations": truncations})
            infos.append({name: value for name, value in info.items() if name[0] != "_"})
            seen.append(observations)
            lengths += live
            live &= ~(terminations | truncations)
        rows[-1]["truncations"] |= live
        # Minari gives the reset an info too.
        infos.insert(0, {name: np.zeros_like(value) for name, value in infos[0].items()})

        def episodes() -> Iterator[Episode]:
            of_steps, of_states = _stacked(rows), {"observations": _stacked(seen), "infos": _stacked(infos)}
            for i, length in enumerate(lengths[:count].tolist()):
                arrays = of_world(of_steps, np.s_[i, :length])
                arrays |= {name: of_world(each, np.s_[i, : length + 1]) for name, each in of_states.items()}
                yield Episode(seed + i, arrays)

        self._finish()
        self._written = self._writer.submit(self._storage.add, episodes())
        self.episodes += count

    def _finish(self) -> None:
        if self._written:
            self._written.result()

    def _forget_if_empty(self) -> None:
        """So that the folder takes the corrected command."""
        if not self._storage.episodes:
            shutil.rmtree(self.folder / DATA)
            (self.folder / SETTINGS).unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()


def _stacked(rows: list[Any]) -> Any:
    """[world, step, ...], or a dict of such."""
    if isinstance(rows[0], dict):
        return {name: _stacked([row[name] for row in rows]) for name in rows[0]}
    return np.stack(rows, axis=1)


def record(
    task: TaskLike,
    policy: Any = "agent",
    episodes: int = 100,
    *,
    out: str | PathLike[str],
    seed: int = 0,
    sample: bool = False,
    noise: float = 0.0,
    progress: bool = False,
    **options: Any,
) -> Any:
    """Record whole episodes in a Minari dataset, and return it as a `minari.MinariDataset`. It needs the `data` extra.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        policy: Any controller or action sequences that `rollout` takes, or None for zero actions.
        episodes: How many the dataset is to hold. The same call adds those that `out` still lacks.
        out: The dataset's folder. After Ctrl-C it holds every episode that was finished.
        seed: Episode i is the first of an environment seeded `seed + i`.
        sample: Whether an agent draws its actions, with the spread that it had learned.
        noise: The standard deviation of Gaussian noise that is added to the actions, which run from -1 to 1.
        progress: Whether to show a progress bar.
        **options: Those of the environment. With `pixels`, the observation is a dict that also holds the state.
    """
    whole_number("episodes", episodes, MOST_EPISODES)
    if isinstance(policy, str) and policy in BY_HAND:
        raise ValueError(f"To record by hand, call play(task, {policy!r}, out=folder), or live_widget in a notebook")
    if not 0 <= noise < math.inf:
        raise ValueError(f"noise must be 0 or more, not {noise!r}")
    if options.get("device", "cpu") != "cpu":
        raise ValueError("A dataset is recorded on the CPU, so it takes no other device")
    drawn = {name: options.pop(name) for name in RENDER_OPTIONS if name in options}
    if drawn.get("pixels"):
        options.setdefault("observation_type", "dict")
    name = str(policy) if policy is None or isinstance(policy, str | PathLike) else type(policy).__name__
    # With another number of worlds than the recording's own check, so that no value per world passes both.
    policy, options, batch = find_controller(task, policy, options, FEW + 1)
    batch.device.close()
    drawing = policy.spread is not None if isinstance(policy, Network) else hasattr(policy, "predict")
    if sample and (not drawing or isinstance(policy, Baseline)):
        raise ValueError(f"This controller has no spread to sample from. To vary its actions, give {argument('noise')}")
    source = {"policy": Path(name).name, "sample": bool(sample), "noise": float(noise)}
    if isinstance(policy, Policy):
        source["controller_checksum"] = policy_checksum(policy, batch.episode)
    elif not (policy is None or hasattr(policy, "predict") or callable(policy)):
        policy = _sequences(policy, episodes, len(batch.action_names))
        source["controller_checksum"] = checksum([policy])
    steps = policy.shape[1] if isinstance(policy, np.ndarray) else None
    with Recording(task, out, source, seed, **options, **drawn) as recording, progress_bars(progress) as bars:
        bar = bars.add_task(f"{type(batch.task).__name__} recording", total=episodes, best="")
        while recording.episodes < episodes:
            left = policy[recording.episodes % len(policy) :] if steps else policy
            act = _acting(left, batch, sample, noise, np.random.default_rng(recording.next_seed))
            recording.run(act, min(episodes - recording.episodes, recording.batch_size), steps)
            bars.update(bar, completed=recording.episodes)
    from minari import MinariDataset

    return MinariDataset(recording.folder / DATA)


def _sequences(given: Any, episodes: int, actions: int) -> np.ndarray:
    """[episode, step, action], where one row serves every episode."""
    table = np.asarray(given, np.float32)
    if table.shape[:-2] not in ((), (episodes,)) or table.ndim < 2 or table.shape[-1] != actions or not table.size:
        shapes = f"[steps, {actions}] or [{episodes}, steps, {actions}]"
        raise ValueError(f"For {episodes} episodes, action sequences must have the shape {shapes}, not {table.shape}")
    return table.reshape(-1, *table.shape[-2:])


def _acting(policy: Any, batch: Any, sample: bool, noise: float, rng: np.random.Generator) -> Act:
    actuation, state = batch.episode.actuation, None
    if isinstance(policy, Network) and sample:
        policy = copy(policy)
        policy.rng, policy.interface = rng, replace(policy.interface, levels=actuation.levels)
    elif isinstance(policy, Policy):
        policy = Stepper(policy, batch.episode)

    def act(seen: Any, step: int) -> Any:
        nonlocal state
        count = len(next(iter(seen.values())) if isinstance(seen, dict) else seen)
        if hasattr(policy, "predict"):
            starts = np.full(count, step == 0)
            actions, state = policy.predict(seen, state=state, episode_start=starts, deterministic=not sample)
        elif isinstance(policy, np.ndarray):
            actions = policy[np.arange(count) % len(policy), step]
        else:
            actions = policy(seen) if policy else as_taken(np.zeros((count, len(batch.action_names))), actuation.levels)
        if not noise:
            return actions
        actions = batch.checked_actions(actions, count)
        return as_taken(actions + noise * rng.standard_normal(actions.shape, np.float32), actuation.levels)

    return act
