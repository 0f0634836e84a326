"""Many worlds of one task: what environments and rollouts have in common."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from fx2d_gym.api.dict_observations import OBSERVATION_TYPES, dict_spans
from fx2d_gym.api.slowness import SubstepWatch
from fx2d_gym.api.snapshots import Snapshots
from fx2d_gym.episode.episode import OBSERVATION_LIMIT, Episode
from fx2d_gym.episode.settings import read_only, reset_rows
from fx2d_gym.task.lookup import TaskLike, find_task
from fx2d_gym.task.randomness import consecutive_seeds, seed_words
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.worlds import Worlds, ensure_room, open_device


class Batch:
    """A task's traced episode and `count` worlds to run it on, on the CPU or a GPU."""

    def __init__(
        self,
        task: TaskLike,
        count: int,
        *,
        threads: int | None = None,
        device: str = "cpu",
        observation_type: str | None = "vector",
        **options: Any,
    ) -> None:
        if observation_type not in (None, *OBSERVATION_TYPES):
            raise ValueError(f"observation_type must be one of {OBSERVATION_TYPES}, not {observation_type!r}")
        kind, sparse = find_task(task), observation_type == "goal"
        self._trace(Episode(kind, None, sparse, **options), count, threads, device)
        if (needs := self.episode.task_model.needs) and any(needs):
            self.device.close()
            self._trace(Episode(kind, needs, sparse, **options), count, threads, device)
        episode = self.episode
        episode.task_model.needs = None
        self.task = read_only(episode.task)
        self.observation_names, self.action_names = episode.observations.names, episode.actuation.layout.names
        self.dict_spans = dict_spans(episode, observation_type)
        self.started = False
        """Whether every world has a seed and an episode."""

    def _trace(self, episode: Episode, count: int, threads: int | None, device: str) -> None:
        self.episode = episode
        model = episode.task_model.model
        self.device, self.count = open_device(device, model, count, threads), int(count)
        ensure_room(self.device, 4 * self.count * model.slots, f"{count:,} worlds")
        episode.task_model.check_import(self.count)
        first, measuring = Worlds(model, 1, model.initial, self.device), episode.new_tape()
        measuring.measure()
        Launch(first, measuring).run()
        episode.trace_hooks(self.count, first.read(slice(None))[0])

    @cached_property
    def worlds(self) -> Worlds:
        """Made at first use, after which no more slots may be reserved."""
        episode = self.episode
        worlds = Worlds(episode.task_model.model, self.count, episode.initial_state(), self.device)
        for name, ends in episode.conditions.ranges.items():
            worlds.write(episode.slots[f"ranges.{name}"], ends)
        return worlds

    @cached_property
    def watch(self) -> SubstepWatch:
        return SubstepWatch(self.episode, self.worlds)

    @cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.episode, self.worlds)

    @cached_property
    def reset_launch(self) -> Launch:
        """Starts an episode in each world of the input `mask`, and observes them all."""
        return self._trace_reset({})

    @cached_property
    def _reset_launch_with_options(self) -> Launch:
        """Apart from the plain one, in which the task's defaults are constants."""
        return self._trace_reset(self.task.reset_options)

    def _trace_reset(self, defaults: Mapping[str, Any]) -> Launch:
        tape = self.episode.new_tape()
        options = {name: tape.input(f"options.{name}", np.shape(value)) for name, value in defaults.items()}
        with tape.when(tape.input("mask", ())):
            self.episode.begin(tape, options)
        tape.output("observation", self.episode.sense(tape)[0])
        return Launch(self.worlds, tape)

    def spaces(self) -> tuple[Any, Any]:
        def box(limit: float, names: tuple[str, ...]) -> spaces.Box:
            return spaces.Box(-limit, limit, (len(names),), np.float32)

        names, count = self.observation_names, len(self.action_names)
        actions: Any = box(1, self.action_names)
        if levels := self.episode.actuation.levels:
            actions = spaces.Discrete(levels) if count == 1 else spaces.MultiDiscrete([levels] * count)
        if self.dict_spans is None:
            return box(OBSERVATION_LIMIT, names), actions
        boxes: dict[str, Any] = {key: box(OBSERVATION_LIMIT, names[span]) for key, span in self.dict_spans.items()}
        return spaces.Dict(boxes, sort_keys=False), actions

    def typed(self, observations: Any) -> Any:
        """One vector of observations or a batch of them, in the `observation_type`."""
        if self.dict_spans is None:
            return observations
        return {key: observations[..., span] for key, span in self.dict_spans.items()}

    def checked_actions(self, actions: Any, *worlds: int) -> Any:
        """Actions from the action space, with a row for each of `worlds` if given, as a program takes them."""
        actuation, shape = self.episode.actuation, (*worlds, len(self.action_names))
        actions = self.device.upload(actions) if worlds else np.asarray(actions)
        discrete = actuation.levels and shape[-1] == 1
        if actions.shape != shape and not (discrete and actions.shape == worlds):
            expected = worlds if discrete else shape
            raise ValueError(f"Expected actions of shape {expected}, not {tuple(actions.shape)}. No step was taken.")
        return actuation.from_levels(actions.reshape(shape)) if actuation.levels else actions

    def seed(self, seeds: Any, mask: Any = True) -> None:
        """An int gives world i `seed + i`. A world whose seed is None, or that is masked out, keeps its stream."""
        seeds = self._on_host(seeds)
        if isinstance(seeds, int | np.integer):
            seeds = consecutive_seeds(int(seeds), self.count)
        if np.shape(seeds) != (self.count,):
            raise ValueError(f"seed must be a whole number or a list of {self.count}, one per world, not {seeds!r:.60}")
        if not isinstance(seeds, np.ndarray):
            mask = mask & np.array([seed is not None for seed in seeds])
            seeds = np.array([0 if seed is None else seed for seed in seeds], object)
        slots = [*self.episode.slots["random.seed"], self.episode.slots["random.episode"]]
        streams = np.zeros((self.count, 3), np.float32)
        streams[:, :2] = seed_words(seeds)
        if not np.all(mask):
            streams = np.where(np.reshape(mask, (-1, 1)), streams, self.worlds.read(slots))
        self.worlds.write(slots, streams)

    def reset(
        self,
        seeds: Any = None,
        mask: Any = None,
        options: Mapping[str, Any] | None = None,
        first_seed: int | None = None,
    ) -> Any:
        """In the first reset, worlds that `seeds` leaves out count from `first_seed`, or else from a random one."""
        launch = self.reset_launch
        if options:
            options = {name: self._on_host(value) for name, value in options.items()}
            rows, launch = reset_rows(self.task, options, self.count), self._reset_launch_with_options
            for name, values in rows.items():
                launch.inputs[f"options.{name}"][:] = self.device.upload(values)
        if not self.started:
            self.seed(np.random.default_rng().integers(2**48) if first_seed is None else first_seed)
            mask = None
        if seeds is not None:
            self.seed(seeds, True if mask is None else mask)
        launch.inputs["mask"][:] = 1 if mask is None else self.device.upload(mask)
        self.started = True
        return launch.run()["observation"]

    def _on_host(self, value: Any) -> Any:
        return self.device.download(value) if hasattr(value, "__dlpack__") else value

    def set_ranges(self, ranges: Mapping[str, Any]) -> None:
        for name, ends in self.episode.conditions.changed(ranges).items():
            self.worlds.write(self.episode.slots[f"ranges.{name}"], ends)
