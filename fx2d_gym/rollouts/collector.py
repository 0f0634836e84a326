"""Experience for a learner: worlds that act, step and reset in the VM, a stretch of steps at a time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.episode.outputs import trace_step
from fx2d_gym.policies.network import with_wrapped
from fx2d_gym.rollouts.problem import Problem
from fx2d_gym.task.named import Value
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor
from fx2d_sim.trace.tape import Tape

Explorer = Callable[[Value, Mapping[str, Value], Value], Mapping[str, Value]]
"""From an observation, the parameters and standard Gaussian noise, to the "action" and anything else to record."""


class Collector:
    """`records` holds the last stretch, with a row for each step: those of the first world, then of the next.

    They are `observation`, what `explore` gives, `reward`, `following` (the next observation, before any reset),
    `terminated`, `ended`, `diverged`, `costs` and `taken`, the task's steps. Privileged values follow each
    observation. With `stagger`, each world's first episode is cut at its own length. In step with each other, the
    worlds would fill a stretch with one phase of the task.

    A step of a stretch may hold its action for `repeat` of the task's steps, and then has the sum of their rewards.
    Episodes are cut after `episode_steps`, except in every fourth world, so that their later parts are still met.
    The observations at the places `angles` are brought within ±π, as in a `Network`.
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
        repeat: int = 1,
        episode_steps: int | None = None,
        rewinds: bool = False,
        angles: Sequence[int] = (),
    ) -> None:
        if problem.options.get("device", "cpu") != "cpu":
            raise ValueError("ppo and sac train on the CPU, so they take no other device")
        self.batch = batch = Batch(problem.task, worlds, threads=threads, **problem.options)
        # So few worlds that they run on one thread leave the others to the learner.
        self._threads = batch.device if batch.device.workers > 1 else Processor(2, threads, narrow=True)
        episode, slots = batch.episode, batch.episode.slots
        self._angles, self.observations = angles, len(batch.observation_names)
        """How many columns of an observation the policy sees."""
        size = self.observations + episode.privileged_count
        self._held, self._sums = slots.reserve("collector.held", (size,)), slots.reserve("collector.sums", (2, size))
        self._cut, self._longest = slots.reserve("collector.cut"), slots.reserve("collector.longest")
        tape = self._trace(explore, parameters, repeat)
        self._launch, self._repeat = Launch(batch.worlds, tape, ticks=steps), repeat
        self._buffer, self._centre = self._launch.new_buffer(), self._launch.inputs["centre"]
        outputs = self._launch.unpack(self._buffer)
        self.records = {name: array.reshape(worlds * steps, *array.shape[2:]) for name, array in outputs.items()}

        batch.reset(seed)
        self._start: Any = batch.worlds.state.copy() if rewinds else None
        self._observe(first := episode.new_tape())
        Launch(batch.worlds, first).run()
        self._centre[:] = batch.worlds.read(self._held).mean(axis=0, dtype=float)
        longest = np.where(
            np.arange(worlds) % 4 == 3, episode.limit, min(episode_steps or episode.limit, episode.limit)
        )
        shares = np.arange(worlds, 0, -1) / worlds if stagger else np.ones(worlds)
        batch.worlds.write([self._cut, self._longest], np.column_stack([longest * shares, longest]))

    def _observe(self, tape: Tape, observation: Value = None) -> Value:
        episode = self.batch.episode
        observation = episode.sense(tape)[0] if observation is None else observation
        seen = np.concatenate([with_wrapped(observation, self._angles), episode.privileged(tape)])
        tape.store(self._held, seen)
        return seen

    def _trace(self, explore: Explorer, parameters: Mapping[str, Any], repeat: int) -> Tape:
        episode, tape = self.batch.episode, self.batch.episode.new_tape()
        observation = tape.load(self._held)
        given = {name: tape.input(name, np.shape(value), shared=True) for name, value in parameters.items()}
        # About a point near the mean, so that float32 keeps the variance of an observation that is far from zero.
        offset = observation - tape.input("centre", observation.shape, shared=True)
        tape.store(self._sums, tape.load(self._sums) + np.stack([offset, offset**2]))
        noise = episode.world(tape, "explore").normal(size=len(self.batch.action_names))
        chosen = explore(observation[: self.observations], given, noise)
        for name, value in {"observation": observation, **chosen}.items():
            tape.output(name, value, per_tick=True)
        ended = tape.lift(False)
        totals: dict[str, Value] = {}
        for _ in range(repeat):
            step = trace_step(episode, tape, chosen["action"], counts=~ended)
            results = {name: getattr(step, name) for name in ("reward", "terminated", "diverged")}
            results |= {"taken": ~ended * 1.0, "costs": tape.lift([*step.costs.values()])}
            totals = {name: totals.get(name, 0.0) + value for name, value in results.items()}
            ended = ended | step.ended
        ended = ended | (tape.load(episode.slots["episode.steps"]) >= tape.load(self._cut))
        totals |= {"terminated": totals["terminated"] > 0, "ended": ended}
        for name, value in (totals | {"following": self._observe(tape, step.observation)}).items():
            tape.output(name, value, per_tick=True)
        with tape.when(ended):
            episode.begin(tape)
            self._observe(tape)
            tape.store(self._cut, tape.load(self._longest))
        return tape

    def collect(self, parameters: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """Run the next stretch, and return the mean and the variance of its observations."""
        launch, worlds = self._launch, self.batch.worlds
        for name, value in parameters.items():
            launch.inputs[name][...] = value
        sums = slice(self._sums.min(), self._sums.max() + 1)
        worlds.state[:, sums] = 0.0
        if self._start is not None:
            self._start[:] = worlds.state
        launch.run(self._buffer)
        self.batch.watch.count(launch.ticks * self._repeat)
        offset, square = worlds.read(sums).sum(axis=0, dtype=float).reshape(2, -1) / len(self.records["reward"])
        self._centre[:] = mean = self._centre + offset
        return mean, np.maximum(square - offset**2, 0.0)

    def branch(self, starts: np.ndarray, ends: np.ndarray, rng: np.random.Generator) -> None:
        """Have other worlds go on from where these began or ended the stretch. The odd ones never do.

        Each keeps its own random numbers and its own clock, so a chain of branches can outlast an episode.
        Only a collector that `rewinds` knows where they began.
        """
        worlds, slots, width = self.batch.worlds, self.batch.episode.slots, self.batch.worlds.device.width
        sources = (self._start, starts), (worlds.state, ends)
        rows = np.vstack([state[picks // width, :, picks % width] for state, picks in sources if len(picks)])
        targets = rng.permutation(np.arange(0, worlds.count, 2))[: len(rows)]
        rows, where = rows[: len(targets)], (targets // width, slice(None), targets % width)
        own = [slots[name] for name in slots if name.startswith(("random.", "ranges.", "episode.steps"))]
        kept = np.hstack([*own, self._cut, self._longest])
        rows[:, kept] = worlds.state[where][:, kept]
        worlds.state[where] = rows

    def together(self, *calls: Callable[[], Any]) -> None:
        """Make independent calls on as many threads as there are."""

        def work(part: slice) -> None:
            for call in calls[part]:
                call()

        self._threads.share_out(work, len(calls), len(calls))

    def state(self) -> dict[str, np.ndarray]:
        """The arrays that decide what the next stretch holds."""
        return {"worlds": self.batch.worlds.state, "centre": self._centre}

    def close(self) -> None:
        self.batch.device.close()
        self._threads.close()
