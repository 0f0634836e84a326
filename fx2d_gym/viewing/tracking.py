"""The values that a task's `tracking` returns, read from a running environment, with their units."""

from fx2d_gym.api.batch import Batch
from fx2d_gym.episode.units import infer_units
from fx2d_gym.viewing.plot import Reading
from fx2d_sim.runtime.launch import Launch


class Tracking:
    def __init__(self, batch: Batch) -> None:
        episode, tape, actuals = batch.episode, batch.episode.new_tape(), {}
        for name, pair in episode.world(tape, "record").call(episode.task.tracking).items():
            target, actuals[name] = (tape.lift(part).ravel() for part in pair)
            tape.output(name, [target + 0 * actuals[name], actuals[name]])
        stated, units = episode.task.units, infer_units(tape, episode.task_model)
        self._units = {
            name: [stated.get(name, units.get(node, "")) for node in actual.nodes] for name, actual in actuals.items()
        }
        self._launch = Launch(batch.worlds, tape)

    def read(self) -> dict[str, Reading]:
        return {
            f"{name}[{i}]" if len(self._units[name]) > 1 else name: Reading(target, actual, self._units[name][i])
            for name, pairs in self._launch.run().items()
            for i, (target, actual) in enumerate(pairs[0].T.tolist())
        }
