"""Linear models of one step of a task."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.api.state import State
from fx2d_gym.derivatives.plant import Local, Plants, upstream
from fx2d_gym.derivatives.rest import find_rest, missed_targets
from fx2d_gym.derivatives.smoothing import Smoothed, smoothed
from fx2d_gym.derivatives.steps import NUDGE, Step
from fx2d_gym.episode.actuation import action_scaling
from fx2d_gym.extras import require
from fx2d_gym.policies.interface import Interface
from fx2d_gym.policies.measuring import FEW, interface_of
from fx2d_gym.task.helpers import wrap
from fx2d_sim.pickling import picklable

LATER = 7
"""A task changes with time if it is observed differently after this many more steps on the clock."""
CHECKED_STEPS, WORST_ERROR = 5, 0.1


@picklable("fx2d_gym.Linearization")
@dataclass(frozen=True)
class Linearization:
    """A discrete-time linear model of one step, from `linearize`.

    `next - point = a @ (x - point) + b @ (u - command) + drift`, and `seen = observation + c @ (x - point)`. x lists
    the coordinates in `names`, and the command u is in SI units. Printing it shows the point and what is left out.

    After the positions and speeds come the memories that matter, such as "hinge.lagged_effort". A sensor that depends
    on the step before, as an accelerometer does, has a coordinate such as "accel.reading", whose row of `b` is its
    direct term. Then come the earlier values of all these, such as "hinge.speed[-1]", for each whole step of
    `observation_delay`, and last the waiting commands, such as "hinge.command[-1]", for `action_delay`.
    """

    names: tuple[str, ...]
    """The coordinates of x, in order."""
    a: np.ndarray
    """The derivative of the next x by x: [coordinates, coordinates]."""
    b: np.ndarray
    """The derivative of the next x by the command: [coordinates, actions]."""
    c: np.ndarray
    """The derivative of the observation by x: [observations, coordinates]."""
    point: np.ndarray
    """The x about which the model holds."""
    command: np.ndarray
    """The command about which the model holds."""
    observation: np.ndarray
    """The observation at `point`."""
    drift: np.ndarray
    """How far one step moves x from `point` under `command`. It is zero at an equilibrium."""
    dt: float
    """The length of one step, in s."""
    action_ranges: np.ndarray
    """The (low, high) of each command: [actions, 2]."""
    interface: Interface
    """The task and its options, which `lqr` passes on to its policy."""
    action_delay: int = 0
    """The whole steps that a command waits before it acts."""
    observation_delay: int = 0
    """The whole steps by which the observation lags."""
    left_out: tuple[str, ...] = ()
    """What the task has and the model does not, in words."""
    error: float | None = None
    """At a rest point that was found, how far the simulator's response to a small pulse is from it, as a share."""
    noise: np.ndarray | None = None
    """The root mean square of each observation's error, from the task's noise, bias and resolution."""
    disturbed: np.ndarray | None = None
    """As `b`, for an addition at the motors: it has no delay, and is not in a task's record of its last action."""
    set_points: tuple[str, ...] = ()
    """The task's variables that stay as they are. Their changes r add `e @ r` to the next x, and `f @ r` to `seen`."""
    e: np.ndarray | None = None
    """The derivative of the next x by the set-points: [coordinates, set-points]."""
    f: np.ndarray | None = None
    """The derivative of the observation by the set-points: [observations, set-points]."""
    tracked: tuple[str, ...] = ()
    """The values in the task's `tracking`. A model about a point that was given has none."""
    tracking: np.ndarray | None = None
    """The derivative of the tracked values and of their targets: [2, tracked, coordinates + set-points]."""
    unmodelled: tuple[str, ...] = ()
    """The observations that depend on a coordinate that is left out. Regulators do not read them."""

    @property
    def about(self) -> dict[str, Any]:
        """`interface` as plain data."""
        return self.interface.record()

    def state_space(self) -> Any:
        """The model as a `control.StateSpace`, from the commands to the observations, less those at the point."""
        names = self.interface.action_names, self.interface.observation_names, self.names
        return state_space((self.a, self.b, self.c, 0), self.dt, *names)

    def __str__(self) -> str:
        lines = [f"A linear model of {self.interface.task}, with a step of {self.dt:g} s"]
        lines += [f"Point: {listing(self.names, self.point)}"]
        if earlier := sum("[-" in name for name in self.names):
            lines += [f"Earlier values, for the delays: {earlier}"]
        lines += [f"Command: {listing(self.interface.action_names, self.command)}"]
        return "\n".join([*lines, *(f"Left out: {each}" for each in self.left_out)])

    def __setstate__(self, released: dict[str, Any]) -> None:
        """From a pickle of 0.1 or 0.2."""
        vars(self).update(interface=Interface.from_record(released.pop("about")), **released)


def listing(names: Any, values: Any) -> str:
    """Without the earlier values that delays add."""
    pairs = zip(names, values, strict=True)
    return ", ".join(f"{name} = {round(value, 4) + 0:g}" for name, value in pairs if "[-" not in name)


def state_space(matrices: Any, dt: float, *names: Any) -> Any:
    """`names` are those of the inputs, the outputs and the states. python-control allows no dot in them."""
    require("analyze", "A StateSpace", "control")
    import control

    labels = ([name.replace(".", "_") for name in each] for each in names)
    return control.ss(*matrices, dt, **dict(zip(("inputs", "outputs", "states"), labels, strict=False)))


def linearize(
    task: Any,
    point: Mapping[str, float | None] | None = None,
    command: Any = None,
    *,
    start: State | None = None,
    **options: Any,
) -> Linearization:
    """Differentiate one step of the simulator, by default about a rest point at the task's targets.

    The model has a position and a speed for each degree of freedom that gears, closed loops, rolling and loaded limits
    leave. Its `left_out` lists what it does not have, such as dry friction and backlash.

    Args:
        task: A built-in task's name, a folder with a task.py, or a subclass of `Task`.
        point: Values by name, in place of a rest point: JOINT.position, JOINT.speed, BODY.x, y, angle, vx, vy or spin,
            a motor's JOINT.lagged_effort, a PID's JOINT.integral as an effort, or a task's vars.NAME. These are the
            first coordinates, and any on which they depend are added. One that is None is as in `start`.
        command: With a point, the commands in SI units. By default 0.
        start: The state that gives all else, such as the set-points and the draws from ranges. By default, a reset
            with seed 0.
        **options: Those of the environment.

    Raises:
        ValueError: No rest point was found, or the joints do not allow the point.
    """
    if point is None and command is not None:
        raise ValueError("A command needs a point. With neither, linearize finds a rest point and its command")
    given = [float(value) for value in (point or {}).values() if value is not None]
    if point is not None and not (point and np.isfinite(given).all()):
        raise ValueError(f"The point must name coordinates, each with a finite number or None, not {dict(point)}")
    batch = Batch(task, FEW, **options)
    try:
        if batch.episode.actuation.kind != "targets":
            raise ValueError("linearize models the task's own commands, so it takes no action_type")
        if batch.episode.history:
            raise ValueError("linearize models the present observation alone, so it takes no history or memory")
        smooth, plants = smoothed(batch, start=start), Plants(batch.episode)
    finally:
        batch.device.close()
    local = find_rest(plants, smooth.state) if point is None else _at(plants, smooth.state, point, command)
    if point is None and (misses := missed_targets(local)):
        warnings.warn(
            f"No rest point of {plants.name} was found at its targets. This one misses {misses}", stacklevel=2
        )
    model = model_of(local, smooth, interface_of(batch.episode, options), point)
    if model.error is not None and model.error > WORST_ERROR:
        warnings.warn(f"Near its rest point, {plants.name} is {model.error:.0%} from its linear model", stacklevel=2)
    return model


def _at(plants: Plants, state: Any, point: Mapping[str, float | None], command: Any) -> Local:
    ranges = np.array(list(plants.episode.task.action_ranges.values()), float)
    command = np.broadcast_to(np.asarray(0.0 if command is None else command, float), len(ranges))
    centre, half = action_scaling(ranges)
    if not (np.abs(command - centre) <= (1.0 - NUDGE) * half).all():
        raise ValueError(f"The command {command.tolist()} must lie inside the ranges {ranges.tolist()}")
    action = (command - centre) / half
    state = Step(plants.episode, tuple(point), 1).place(state, np.array([*point.values()], float), action)[0]
    plant = plants.at(state, action, tuple(point))
    x = np.array([point.get(name) for name in plant.step.names], float)
    x, landed = np.where(np.isnan(x), plant.step.read([state])[0], x), plants.lowered(state, action)
    # A wheel that a reset left just above the ground is put on it.
    local = plant.about(landed if plants.loaded_contacts(landed) else state, x, action)
    # A motor's lag, and a command that is still on its way, have caught up with the command.
    lags = np.array([name.endswith(".lagged_effort") or name.startswith("lines.") for name in local.names])
    lags &= ~local.among(tuple(point))
    if not lags.any():
        return local
    x = local.x.copy()
    x[lags] += np.linalg.lstsq(np.eye(lags.sum()) - local.a[lags][:, lags], local.drift[lags])[0]
    return plant.about(local.state, x, action)


def model_of(local: Local, smooth: Smoothed, interface: Interface, point: Any = None) -> Linearization:
    """Keep the part of x that matters: what the names in a `point` depend on, or else what can be seen."""
    plant, names, named = local.plant, np.array(local.names), local.among(tuple(point or ()))
    moving, fixed = local.among([*plant.positions, *plant.speeds]), local.set_points & ~named
    (seen, actual, _), by_target = local.parts(local.c), local.parts(local.next_c)[2]
    if point:
        kept = upstream(local.links, named)
        # An observation of a coordinate that was not asked for is left out with it.
        for row in seen:
            needed = upstream(local.links, row != 0)
            kept = kept if (needed & moving & ~kept).any() else kept | needed
    else:
        # A coordinate that no sensor shows still counts if it has dynamics of its own, since it may be unstable.
        others = local.links & ~np.eye(len(names), dtype=bool)
        swings = moving & np.array([upstream(others, row)[i] for i, row in enumerate(others)], bool)
        kept = upstream(local.links, np.vstack([seen, actual]).any(0) | swings)
    if not (kept & ~fixed).any():
        raise ValueError(f"{interface.task} observes and tracks nothing that moves, so it has no linear model")
    kept, fixed = kept & ~fixed, fixed & np.vstack([local.a[kept & ~fixed], seen]).any(0)
    ranges = np.array(list(plant.plants.episode.task.action_ranges.values()), float)
    centre, half = action_scaling(ranges)
    columns = np.r_[np.flatnonzero(kept), np.flatnonzero(fixed)]
    # A task may score a step against a copy of its set-point, which is a step late.
    tracking = np.stack([actual, np.where(local.set_points, by_target, local.parts(local.c)[2])])[..., columns]
    echoes = np.char.startswith(names, "vars.") & ~upstream(local.links, moving)
    lost = (seen * ~kept * ~fixed).any(1)
    model = Linearization(
        names=tuple(name.replace("lines.commands", "held_command") for name in names[kept].tolist()),
        a=local.a[kept][:, kept],
        b=local.b[kept] / half,
        c=seen[:, kept],
        point=local.x[kept],
        command=centre + half * local.action,
        observation=local.parts(local.signals)[0],
        drift=local.drift[kept],
        dt=plant.plants.dt,
        action_ranges=ranges,
        interface=interface,
        left_out=(*smooth.left_out, *_left_out(local, names[moving & ~kept])),
        noise=smooth.noise,
        disturbed=(local.b * ~echoes[:, None])[kept] / half,
        set_points=tuple(names[fixed].tolist()),
        e=local.a[kept][:, fixed],
        f=seen[:, fixed],
        tracked=() if point else plant.step.tracked,
        tracking=tracking[:, :0] if point else tracking,
        unmodelled=tuple(np.array(plant.plants.episode.present.names)[lost].tolist()),
    )
    model = model if point else replace(model, error=_error(model, local))
    return _delayed(model, smooth.observation_delay, smooth.action_delay)


def _error(model: Linearization, local: Local) -> float:
    """How far the observations after a pulse in each action are from the model's, as a share of their size."""
    plants, half = local.plant.plants, action_scaling(model.action_ranges)[1]
    read, worst = ~np.isin(model.interface.observation_names or (), model.unmodelled), 0.0
    for pulse in np.diag(np.minimum(NUDGE, 1 - abs(local.action))):
        powers = np.array([np.linalg.matrix_power(model.a, k) for k in range(CHECKED_STEPS)])
        responses = powers @ model.b @ (pulse * half)
        size = min(1.0, 5 * NUDGE / max(abs(responses).max(), 1e-9))
        runs = []
        for sign in (size, -size):
            plants.start(local.state)
            runs.append([plants.advance(local.action + sign * pulse * (k == 0))[1] for k in range(CHECKED_STEPS)])
        simulated, linear = wrap(np.subtract(runs[0], runs[1]))[:, read] / 2, size * responses @ model.c[read].T
        sizes = np.maximum(*np.linalg.norm([simulated, linear], axis=1))
        # An observation that hardly moves shows only rounding.
        sizes += 1e-2 * sizes.max(initial=0) + 1e-4 * (1 + abs(model.observation[read]))
        worst = np.max(np.linalg.norm(wrap(2 * (simulated - linear)) / 2, axis=0) / sizes, initial=worst)
    return float(worst)


def _left_out(local: Local, dropped: Any) -> list[str]:
    plants, step, later, notes = local.plant.plants, local.plant.step, local.state.copy(), []
    if len(dropped):
        notes.append(f"{', '.join(dropped)}, on which no coordinate of the model depends")
    later[clock := plants.episode.slots["episode.steps"]] += LATER
    if not np.array_equal(step.sense(local.state), step.sense(later)):
        notes.append(f"The task's change with time: its clock is held at {local.state[clock] * plants.dt:g} s")
    plants.start(local.state)
    if plants.loaded_contacts(plants.advance(local.action)[0]):
        notes.append("Slip and give at the contacts, which stay closed")
    return notes


def _delayed(model: Linearization, late: int, waiting: int) -> Linearization:
    """Add the delay lines to the state: x = (x_t, ..., x_{t-late}, u_{t-1}, ..., u_{t-waiting})."""
    size, actions = model.b.shape
    first = (late + 1) * size
    total = first + waiting * actions
    # Rows of the identity pick a part of (x, u).
    picks = np.eye(total + actions)
    commands = np.vstack([picks[total:], picks[first:total]])
    present = model.a @ picks[:size] + model.b @ commands[-actions:]
    following = np.vstack([present, picks[: first - size], commands[:-actions]])
    earlier = [f"{name}[-{k + 1}]" for k in range(late) for name in model.names]
    sent = [f"{name}.command[-{k + 1}]" for k in range(waiting) for name in model.interface.action_names or ()]
    return replace(
        model,
        names=(*model.names, *earlier, *sent),
        a=following[:, :total],
        b=following[:, total:],
        c=model.c @ picks[first - size : first, :total],
        point=np.r_[np.tile(model.point, late + 1), np.tile(model.command, waiting)],
        drift=np.pad(model.drift, (0, total - size)),
        disturbed=np.pad(np.asarray(model.disturbed), ((0, total - size), (0, 0))),
        e=np.pad(np.asarray(model.e), ((0, total - size), (0, 0))),
        tracking=np.insert(np.asarray(model.tracking), [size] * (total - size), 0.0, axis=2),
        action_delay=waiting,
        observation_delay=late,
    )
