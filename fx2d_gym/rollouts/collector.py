"""Experience for a learner: worlds that act, step and reset in the VM, a stretch of steps at a time."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.episode.outputs import trace_step
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.named import Value
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor

Explorer = Callable[[Value, Mapping[str, Value], Value], Mapping[str, Value]]
"""From an observation, the parameters and standard Gaussian noise, to the "action" and anything else to record."""


class Collector:
    """`records` holds the last stretch, with a row for each step: those of the first world, then of the next.

    They are `observation`, what `explore` gives, `reward`, `following` (the next observation, before any reset),
    `terminated`, `ended` and `diverged`. With `stagger`, each world's first episode is cut at its own length. In step
    with each other, the worlds would fill a stretch with one phase of the task.
    """

    def __init__(
        self,
        problem: Problem,
        explore: Explorer,
        parameters: Mapping[str, Any],
        *,
        worlds: int,
        steps: int,
        seed: int,
        stagger: bool,
        threads: int | None,
    ) -> None:
        if problem.options.get("device", "cpu") != "cpu":
            raise ValueError("ppo and sac train on the CPU, so they take no other device")
        self.batch = batch = Batch(problem.task, worlds, threads=threads, **problem.options)
        # So few worlds that they run on one thread leave the others to the learner.
        self._threads = batch.device if batch.device.workers > 1 else Processor(2, threads, narrow=True)
        episode, size = batch.episode, len(batch.observation_names)
        slots, tape = episode.slots, episode.new_tape()
        held, cut = slots.reserve("collector.observation", (size,)), slots.reserve("collector.cut")
        self._sums = slots.reserve("collector.sums", (2, size))

        observation = tape.load(held)
        given = {name: tape.input(name, np.shape(value), shared=True) for name, value in parameters.items()}
        # About a point near the mean, so that float32 keeps the variance of an observation that is far from zero.
        offset = observation - tape.input("centre", (size,), shared=True)
        tape.store(self._sums, tape.load(self._sums) + np.stack([offset, offset**2]))
        chosen = explore(observation, given, episode.world(tape, "explore").normal(size=len(batch.action_names)))
        for name, value in {"observation": observation, **chosen}.items():
            tape.output(name, value, per_tick=True)
        taken = trace_step(episode, tape, chosen["action"])
        following, ended = taken.observation, taken.ended | (tape.load(slots["episode.steps"]) >= tape.load(cut))
        results = {"reward": taken.reward, "following": following, "terminated": taken.terminated, "ended": ended}
        for name, value in (results | taken.facts).items():
            tape.output(name, value, per_tick=True)
        tape.store(held, following)
        with tape.when(ended):
            episode.begin(tape)
            tape.store(held, episode.sense(tape)[0])
            tape.store(cut, episode.limit)

        self._launch = Launch(batch.worlds, tape, ticks=steps)
        self._buffer = self._launch.new_buffer()
        outputs = self._launch.unpack(self._buffer)
        self.records = {name: array.reshape(worlds * steps, *array.shape[2:]) for name, array in outputs.items()}
        batch.worlds.write(held, first := batch.reset(seed))
        self._launch.inputs["centre"][:] = first.mean(axis=0, dtype=float)
        lengths = np.arange(worlds, 0, -1) / worlds if stagger else np.ones(worlds)
        batch.worlds.write([cut], episode.limit * lengths[:, None])

    def collect(self, parameters: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """Run the next stretch, and return the mean and the variance of its observations."""
        inputs, worlds = self._launch.inputs, self.batch.worlds
        for name, value in parameters.items():
            inputs[name][...] = value
        sums = slice(self._sums.min(), self._sums.max() + 1)
        worlds.state[:, sums] = 0.0
        self._launch.run(self._buffer)
        self.batch.watch.count(self._launch.ticks)
        offset, square = worlds.read(sums).sum(axis=0, dtype=float).reshape(2, -1) / len(self.records["reward"])
        inputs["centre"][:] = mean = inputs["centre"] + offset
        return mean, np.maximum(square - offset**2, 0.0)

    def together(self, *calls: Callable[[], Any]) -> None:
        """Make independent calls on as many threads as there are."""

        def work(part: slice) -> None:
            for call in calls[part]:
                call()

        self._threads.share_out(work, len(calls), len(calls))

    def state(self) -> dict[str, np.ndarray]:
        """The arrays that decide what the next stretch holds."""
        return {"worlds": self.batch.worlds.state, "centre": self._launch.inputs["centre"]}

    def close(self) -> None:
        self.batch.device.close()
        self._threads.close()
