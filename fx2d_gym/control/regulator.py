"""Linear-quadratic regulators for the models of `linearize`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fx2d_gym.api.dict_observations import as_vector
from fx2d_gym.control.linear import Linearization
from fx2d_gym.episode.actuation import action_scaling
from fx2d_gym.extras import require
from fx2d_gym.policies import Network
from fx2d_gym.policies.interface import Interface
from fx2d_gym.policies.policy import Policy, refuse_sampling
from fx2d_sim.pickling import picklable


def lqr_gain(a: Any, b: Any, q: Any, r: Any) -> np.ndarray:
    """The K of `u = -K x` that minimises the sum of xᵀQx + uᵀRu. `q` and `r` are matrices, diagonals or numbers."""
    require("compare", "LQR", "scipy")
    from scipy.linalg import solve_discrete_are

    a, b = np.asarray(a, float), np.asarray(b, float)
    q, r = map(_matrix, (q, r), b.shape)
    value = solve_discrete_are(a, b, q, r)
    return np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)


def lqr(model: Linearization, q: Any, r: Any) -> Any:
    """The linear-quadratic regulator about the model's point, as a linear `Network`. It needs the `train` extra.

    `q` weighs the coordinates that were named and `r` the commands in SI units: each is a matrix, a diagonal or a
    number. The policy works out the coordinates from the observations, and a model where it cannot is refused. Under a
    delay the regulator must remember its commands, so it is a `Policy` with `predict`, and has no file.
    """
    (total, actions), late, waiting = model.b.shape, model.observation_delay, model.action_delay
    size = (total - waiting * actions) // (late + 1)
    c = model.c[:, late * size : (late + 1) * size]
    if np.linalg.matrix_rank(c, tol=1e-3) < size:
        raise ValueError(f"The task's observations do not determine all of {', '.join(model.names[:size])}")
    centre, half = action_scaling(model.action_ranges)
    q = _matrix(q, len(q) if np.ndim(q) else size)
    if len(q) not in (size, total):
        raise ValueError(f"q must be a number, or have a row for each of {', '.join(model.names[:size])}")
    gain = lqr_gain(model.a, model.b, np.pad(q, (0, total - len(q))), r)

    # The present x as a linear map of the coordinates that are seen and the commands sent since, newest first.
    known = np.eye(size + (late + waiting) * actions)
    sent = known[size:].reshape(late + waiting, actions, len(known))
    x = np.vstack([known[:size], np.zeros((late * size, len(known))), *sent[late:]])
    for command in sent[:late][::-1]:
        x = model.a @ x + model.b @ command
    feedback = -gain @ x / half[:, None]
    weight, bias = feedback[:, :size] @ np.linalg.pinv(c), (model.command - centre) / half
    if not len(sent):
        return Network([(weight, bias)], mean=model.observation, about=model.interface)
    recall = feedback[:, size:] * np.tile(half, len(sent))
    bias = bias - recall @ np.tile(bias, len(sent))
    return DelayRegulator(
        {"weight": weight, "recall": recall, "bias": bias, "mean": model.observation}, model.interface
    )


@picklable("fx2d_gym.DelayRegulator")
class DelayRegulator(Policy):
    """Linear feedback on the observation and on its own last actions, which are zero when an episode starts."""

    def __init__(self, parameters: Mapping[str, Any], interface: Interface) -> None:
        self.parameters, self.interface = dict(parameters), interface
        self._sent = np.zeros((0, 0))

    def function(self, seen: Any, parameters: Any, memory: Any) -> Any:
        sent = memory.get("sent", np.zeros(parameters["recall"].shape[1]))
        action, memory["sent"] = _feed_back(parameters, seen.vector, sent)
        return action

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        """The last actions carry over from call to call, or through `state`. `episode_start` clears them."""
        refuse_sampling(deterministic, "A regulator")
        rows = np.atleast_2d(observation := as_vector(observation, self.interface.observation_names))
        sent, shape = self._sent if state is None else state[0], (len(rows), self.parameters["recall"].shape[1])
        kept = np.logical_not(np.reshape(episode_start if episode_start is not None else False, (-1, 1)))
        sent = np.where(kept, sent, 0.0) if sent.shape == shape else np.zeros(shape)
        columns = {name: value[:, None] if value.ndim == 1 else value for name, value in self.parameters.items()}
        actions, self._sent = (each.T for each in _feed_back(columns, rows.T, sent.T))
        return actions.astype(np.float32).reshape(*np.shape(observation)[:-1], -1), (self._sent,)


def _feed_back(p: Any, observation: Any, sent: Any) -> tuple[Any, Any]:
    action = np.clip(p["weight"] @ (observation - p["mean"]) + p["recall"] @ sent + p["bias"], -1.0, 1.0)
    return action, np.concatenate([action, sent])[: len(sent)]


def _matrix(cost: Any, size: int) -> Any:
    return cost if np.ndim(cost) == 2 else np.eye(size) * cost
