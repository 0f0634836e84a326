"""Take out of a world what has no derivative or is no part of one step, and say what that was."""

from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.api.state import State
from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.episode.conditions import DELAYS
from fx2d_gym.episode.sensor_errors import BIAS, NOISE, RESOLUTION, SENSOR_ERRORS, elements_of, kind_of


class Smoothed(NamedTuple):
    state: Any
    action_delay: int
    observation_delay: int
    """The whole steps of each, which were taken out. The fractions of a step stay in the state."""
    noise: Array
    """The root mean square of each observation's error, from its noise, its bias and its resolution."""
    left_out: list[str]


def smoothed(batch: Batch, seed: int = 0, start: State | None = None) -> Smoothed:
    """The first world of a batch after a reset, or in the state `start`."""
    batch.seed(seed)
    batch.reset_launch.inputs["mask"][...] = True
    batch.reset_launch.run()
    if start is not None:
        batch.snapshots.put(start)
    episode, state = batch.episode, batch.worlds.read(slice(None))[0]
    model, slots, notes = episode.task_model.model, episode.slots, []
    # An episode's first step is special: it has no earlier command, and its accelerometers have no reading.
    state[slots["episode.steps"]] = max(state[slots["episode.steps"]], 1)

    drives, axes = model.rows(state, "drivetrains"), episode.task_model.lowered.axes
    rows = {name: model.drivetrain_rows.get(3 * joint + axis) for name, (joint, axis, _) in axes.items()}
    for field in ("dry_friction", "backlash"):
        if found := [
            f"{name} ({drives[field][i]:.3g})" for name, i in rows.items() if i is not None and drives[field][i]
        ]:
            notes.append(f"The {field} of {', '.join(found)}")
    for field in ("dry_friction", "backlash", "force", "rotor_offset", "rotor_slip"):
        drives[field] = 0.0
    if (coefficients := model.rows(state, "table_frictions")["coefficient"]).any():
        notes.append("Friction with the table")
        coefficients[:] = 0.0

    whole, errors, removed = dict.fromkeys(DELAYS, 0), np.zeros((3, len(episode.present.names))), []
    ranges = {name: state[slots[f"ranges.{name}"]].astype(float) for name in episode.conditions.ranges}
    for name, (low, high) in ranges.items():
        drawn = slots[f"drawn.{name}"]
        if kind_of(name) in (*SENSOR_ERRORS, "push"):
            state[drawn] = 0.0
            removed += [kind_of(name)] * bool(low or high)
        elif low != high:
            values = ", ".join(f"{each:.3g}" for each in np.ravel(state[drawn]))
            notes.append(f"The range of {name}, from {low:g} to {high:g}: it is drawn once, as {values}")
        if name in DELAYS:
            whole[name], state[drawn] = int(state[drawn]), state[drawn] % 1
    # An element's own name goes before that of its vector.
    sensors = {name: elements_of(name, episode.present) for name in ranges if kind_of(name) in SENSOR_ERRORS}
    for name in sorted(sensors, key=lambda each: -len(sensors[each])):
        low, high = ranges[name]
        errors[(NOISE, BIAS, RESOLUTION).index(kind_of(name)), sensors[name]] = (low**2 + low * high + high**2) / 3
    if removed:
        notes.append(
            f"The {'condition' if len(set(removed)) == 1 else 'conditions'} {', '.join(dict.fromkeys(removed))}"
        )
    noise = np.sqrt([1, 1, 1 / 12] @ errors)
    return Smoothed(state, whole["action_delay"], whole["observation_delay"], noise, notes)
