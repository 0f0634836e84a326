"""Linear-quadratic regulators for the models of `linearize`, on the observations or on a Kalman filter's estimate.

The command is u = M r - K (x - N r), where x = N r and u = M r hold the tracked values at the targets of set-points r.

Source: Åström and Wittenmark, "Computer-controlled systems" (1997).
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fx2d_gym.api.dict_observations import as_vector
from fx2d_gym.control.linear import Linearization
from fx2d_gym.derivatives.rest import inverse
from fx2d_gym.episode.actuation import action_scaling
from fx2d_gym.extras import require
from fx2d_gym.policies import Network
from fx2d_gym.policies.interface import Interface
from fx2d_gym.policies.policy import Policy, refuse_sampling
from fx2d_sim.pickling import picklable

DISTURBANCE = 0.05
"""The default disturbance, as a share of each command's half range."""
FINEST = 1e-3
"""No observation is trusted more finely than this, in SI units, since the model is not exact either."""
WANDER = 0.1
"""How fast any coordinate may leave the model, in SI units a second."""
LEAK = 1e-4
"""The filter's gain is designed as if the state faded by this share a step, so a position may go unobserved."""
_MOTION = (".position", ".speed", ".x", ".y", ".angle", ".vx", ".vy", ".spin")


def lqr_gain(a: Any, b: Any, q: Any, r: Any) -> np.ndarray:
    """The K of `u = -K x` that minimises the sum of xᵀQx + uᵀRu. `q` and `r` are matrices, diagonals or numbers."""
    require("compare", "LQR", "scipy")
    from scipy.linalg import solve_discrete_are

    a, b = np.asarray(a, float), np.asarray(b, float)
    q, r = map(_matrix, (q, r), b.shape)
    value = solve_discrete_are(a, b, q, r)
    return np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)


class Design(NamedTuple):
    """State feedback for a model, in its coordinates and then its set-points."""

    gain: Any
    """The commands' change is `-gain @ (x, r)`."""
    seen: Any
    """The observations by (x, r). The rows of those that must not be read are zero."""
    kept: Any
    """Which of (x, r) are used. A position that has to go on changing is not."""
    size: int
    """The number of coordinates, without those that delays add."""


def _design(model: Linearization, q: Any, r: Any) -> Design:
    (total, actions), late = model.b.shape, model.observation_delay
    size = (total - model.action_delay * actions) // (late + 1)
    q, r = _weights(q, "q", model.names[:size], total), _weights(r, "r", model.interface.action_names or (), actions)
    e, f = (
        np.zeros((len(rows), 0)) if each is None else each for each, rows in ((model.e, model.a), (model.f, model.c))
    )
    steady, kept = np.zeros((total + actions, e.shape[1])), np.ones(total, bool)
    if model.tracked and model.tracking is not None:
        errors = model.tracking[0] - model.tracking[1]
        rates = np.hstack([model.a - np.eye(total), model.b, e]) / model.dt
        # To hold a speed, a position that nothing depends on must be free to go on changing.
        free = ~np.vstack([rates[:size], errors[:, :total] @ np.eye(total, rates.shape[1])])[:, :size].any(0)
        bound = ~np.r_[np.tile(free, late + 1), np.zeros(total - size * (late + 1), bool)]
        system = np.vstack([rates[bound], np.insert(errors, [total] * actions, 0.0, axis=1)])
        steady = -inverse(system[:, : total + actions]) @ system[:, total + actions :]
        moves = abs(rates @ np.vstack([steady, np.eye(e.shape[1])]))[:size].max(1, initial=0) > 0.1
        kept[: size * (late + 1)] = ~np.tile(free & moves, late + 1)
    gain = np.zeros((actions, total))
    try:
        gain[:, kept] = lqr_gain(model.a[kept][:, kept], model.b[kept], q[kept][:, kept], r)
    except ValueError:
        raise ValueError(
            f"No regulator makes this model of {model.interface.task} stable with these weights. Its commands must be "
            "able to move, and q must weigh, every coordinate that does not settle by itself"
        ) from None
    read = ~model.c[:, ~kept].any(1) & ~np.isin(model.interface.observation_names or (), model.unmodelled)
    gain = np.hstack([gain, -gain @ steady[:total] - steady[total:]])
    return Design(gain, np.hstack([model.c, f]) * read[:, None], np.r_[kept, np.ones(e.shape[1], bool)], size)


def _weights(given: Any, name: str, names: Sequence[str], size: int) -> Any:
    """A matrix of that size. Weights go to the first names, or by name, and the rest have none."""
    if isinstance(given, Mapping):
        if absent := [each for each in given if each not in names]:
            raise ValueError(f"{name} names {absent[0]!r}, which is not among {', '.join(names)}")
        given = [given.get(each, 0.0) for each in names]
    matrix = np.asarray(_matrix(given, len(given) if np.ndim(given) else len(names)), float)
    least = size if name == "r" else 1
    if not (least <= len(matrix) <= size and matrix.shape[0] == matrix.shape[1]):
        raise ValueError(f"{name} must be a number, or have a row for each of {', '.join(names)}")
    if not (np.isfinite(matrix).all() and (np.diag(matrix) >= 0).all()):
        raise ValueError(f"{name} must be finite and not negative")
    return np.pad(matrix, (0, size - len(matrix)))


def lqr(model: Linearization, q: Any, r: Any) -> Any:
    """The linear-quadratic regulator about the model's point, as a linear `Network`. It needs the `train` extra.

    `q` weighs the coordinates and `r` the commands in SI units: each is a matrix, a diagonal, a number or a dict by
    name. The policy works out the positions and speeds from each observation, and a model where it cannot is refused:
    that takes `lqg`. Under a delay, or with a memory that is not observed, such as a motor's lag, the regulator must
    remember too, so it is a `Policy` with `predict`, and has no file. About a rest point that `linearize` found, it
    follows the task's set-points.
    """
    gain, seen, kept, size = _design(model, q, r)
    (total, actions), late, waiting = model.b.shape, model.observation_delay, model.action_delay
    columns = np.r_[late * size : (late + 1) * size, total : len(kept)]
    c = seen[:, columns]
    reading = np.linalg.pinv(c, 1e-3 / max(float(np.linalg.norm(c, 2)), 1e-3))
    unknown = (abs(np.diag(reading @ c) - 1) > 1e-2)[:size] & kept[:size]
    missing = np.array(model.names[:size])[unknown].tolist()
    if unseen := [name for name in missing if name.endswith(_MOTION) and not name.startswith("vars.")]:
        raise ValueError(f"One observation does not determine {', '.join(unseen)}. `lqg` estimates what is not seen")
    if missing:
        return lqg(model, q, r)
    centre, half = action_scaling(model.action_ranges)

    # The present (x, r) as a linear map of what is seen of it, and of the commands sent since, newest first.
    known = np.eye(len(columns) + (late + waiting) * actions)
    set_points, sent = known[size : len(columns)], known[len(columns) :].reshape(late + waiting, actions, len(known))
    x = np.vstack([known[:size], np.zeros((late * size, len(known))), *sent[late:], set_points])
    a, b = _with_set_points(model)
    for command in sent[:late][::-1]:
        x = a @ x + b @ command
    feedback = -gain @ x / half[:, None]
    weight, bias = feedback[:, : len(columns)] @ reading, (model.command - centre) / half
    if not len(sent):
        return Network([(weight, bias)], mean=model.observation, about=model.interface)
    recall = feedback[:, len(columns) :] * np.tile(half, len(sent))
    bias = bias - recall @ np.tile(bias, len(sent))
    return DelayRegulator(
        {"weight": weight, "recall": recall, "bias": bias, "mean": model.observation}, model.interface
    )


def lqg(model: Linearization, q: Any, r: Any, *, noise: Any = None, disturbance: Any = None) -> Policy:
    """The regulator of `lqr`, acting on a steady Kalman filter's estimate. It needs the `train` extra.

    So the sensors may be noisy, late or indirect, as an accelerometer and an encoder are. The result is a `Policy` with
    `predict`, which exports. It has no integral action, and no margin is guaranteed: check it with `analyze`.

    Args:
        model: From `linearize`.
        q: The weights of the coordinates: a matrix, a diagonal, a number or a dict by name.
        r: The weights of the commands in SI units, in any of those forms.
        noise: The standard deviation of each observation's error: a number, a vector or a dict by name. By default it
            is the task's, from its noise, bias and resolution, but no less than 0.001.
        disturbance: The standard deviation of an unknown addition to each command, in SI units, in any of those forms.
            By default it is 5% of half its range. A larger one trusts the sensors more and the model less.
    """
    gain, seen, kept, size = _design(model, q, r)
    from scipy.linalg import solve_discrete_are

    total, interface = len(model.a), model.interface
    centre, half = action_scaling(model.action_ranges)
    usual = np.maximum(np.zeros(len(seen)) if model.noise is None else model.noise, FINEST)
    noise = _deviations(noise, "noise", interface.observation_names or (), usual)
    disturbance = _deviations(disturbance, "disturbance", interface.action_names or (), DISTURBANCE * half)
    a, b = _with_set_points(model)
    index = np.arange(len(a))
    pushed = (
        np.pad(model.b if model.disturbed is None else model.disturbed, ((0, len(a) - total), (0, 0))) * disturbance
    )
    # A set-point may jump to anything.
    w = pushed @ pushed.T + np.diag((index < size) * (WANDER * model.dt) ** 2 + (index >= total))
    # At the start x is unknown, but it is the same as its earlier values.
    copies = np.eye(len(a)) * (index >= total)
    copies[: size * (model.observation_delay + 1), :size] = np.tile(np.eye(size), (model.observation_delay + 1, 1))
    a, w, start = (each[kept][:, kept] for each in (a, w, copies @ copies.T))
    b, c, gain = b[kept], seen[:, kept] / noise[:, None], gain[:, kept]
    try:
        covariance = solve_discrete_are((1 - LEAK) * a.T, c.T, w, np.eye(len(c)))
    except ValueError:
        raise ValueError(f"The observations of {interface.task} do not show a motion that grows by itself") from None
    correct, begin = (np.linalg.solve(c @ p @ c.T + np.eye(len(c)), c @ p).T / noise for p in (covariance, start))
    parameters = {"mean": model.observation, "begin": begin, "correct": correct, "c": seen[:, kept], "a": a}
    parameters |= {"b": b * half, "gain": gain / half[:, None], "bias": (model.command - centre) / half}
    return KalmanRegulator(parameters, interface)


def _with_set_points(model: Linearization) -> tuple[Any, Any]:
    """A and B of (x, r)."""
    count = len(model.set_points)
    top = np.hstack([model.a, model.e]) if count and model.e is not None else model.a
    return np.vstack([top, np.eye(count, len(top) + count, len(top))]), np.pad(model.b, ((0, count), (0, 0)))


def _deviations(given: Any, name: str, names: Sequence[str], usual: Any) -> Any:
    if isinstance(given, Mapping):
        if absent := [each for each in given if each not in names]:
            raise ValueError(f"{name} names {absent[0]!r}, which is not among {', '.join(names)}")
        given = [given.get(each, value) for each, value in zip(names, usual, strict=True)]
    values = np.asarray(usual if given is None else given, float)
    if values.shape not in ((), (len(names),)) or not (np.isfinite(values) & (values > 0)).all():
        raise ValueError(f"{name} must be above 0: one number, or one for each of {', '.join(names)}")
    return values * np.ones(len(names))


class Regulator(Policy):
    """Linear feedback with one vector of memory. Its arithmetic serves traced vectors and real columns alike."""

    memory_name = ""

    def __init__(self, parameters: Mapping[str, Any], interface: Interface) -> None:
        self.parameters, self.interface = dict(parameters), interface
        self._sent = np.zeros((0, 0))

    def begin(self, p: Any, observation: Any) -> Any:
        """The memory at an episode's start."""
        raise NotImplementedError

    def feed_back(self, p: Any, observation: Any, memory: Any) -> tuple[Any, Any]:
        """The action, and the next memory."""
        raise NotImplementedError

    def function(self, seen: Any, parameters: Any, memory: Any) -> Any:
        kept = memory.get(self.memory_name, self.begin(parameters, seen.vector))
        action, memory[self.memory_name] = self.feed_back(parameters, seen.vector, kept)
        return action

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        """The memory carries over from call to call, or through `state`. `episode_start` clears it.

        An observation that is not finite gives NaN, and leaves the memory as it was.
        """
        refuse_sampling(deterministic, "A regulator")
        rows = np.atleast_2d(observation := as_vector(observation, self.interface.observation_names))
        rows = np.where(np.isfinite(rows).all(axis=1, keepdims=True), rows, np.nan)
        columns = {name: value[:, None] if value.ndim == 1 else value for name, value in self.parameters.items()}
        memory, first = self._sent if state is None else state[0], self.begin(columns, rows.T).T
        kept = np.logical_not(np.reshape(episode_start if episode_start is not None else False, (-1, 1)))
        # A memory of NaNs has not begun, which is how a bad first reading leaves it.
        memory = np.where(kept & ~np.isnan(memory), memory, first) if memory.shape == first.shape else first
        actions, following = (each.T for each in self.feed_back(columns, rows.T, memory.T))
        self._sent = np.where(np.isnan(rows[:, :1]), memory, following)
        return actions.astype(np.float32).reshape(*np.shape(observation)[:-1], -1), (self._sent,)


@picklable("fx2d_gym.DelayRegulator")
class DelayRegulator(Regulator):
    """Feedback on the observation and on its own last actions, which are zero when an episode starts."""

    memory_name = "sent"

    def begin(self, p: Any, observation: Any) -> Any:
        return np.zeros((p["recall"].shape[1], *observation.shape[1:]))

    def feed_back(self, p: Any, observation: Any, memory: Any) -> tuple[Any, Any]:
        action = np.clip(p["weight"] @ (observation - p["mean"]) + p["recall"] @ memory + p["bias"], -1.0, 1.0)
        return action, np.concatenate([action, memory])[: len(memory)]


@picklable("fx2d_gym.KalmanRegulator")
class KalmanRegulator(Regulator):
    """Feedback on an estimate. It predicts with the action as clipped, so saturation winds nothing up."""

    memory_name = "estimate"

    def begin(self, p: Any, observation: Any) -> Any:
        return p["begin"] @ (observation - p["mean"])

    def feed_back(self, p: Any, observation: Any, memory: Any) -> tuple[Any, Any]:
        x = memory + p["correct"] @ (observation - p["mean"] - p["c"] @ memory)
        action = np.clip(p["bias"] - p["gain"] @ x, -1.0, 1.0)
        return action, p["a"] @ x + p["b"] @ (action - p["bias"])


def _matrix(cost: Any, size: int) -> Any:
    return cost if np.ndim(cost) == 2 else np.eye(size) * cost
