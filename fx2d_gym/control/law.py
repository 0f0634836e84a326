"""Any controller as one function from an observation and a memory to the task's action and the next memory.

The memory holds all that lies between the sensors and the motors: the policy's own, its history, and that of a
classical controller beneath it.
"""

from typing import Any

import numpy as np

from fx2d_gym.api.batch import Batch
from fx2d_gym.derivatives.jacobians import Array, Copies
from fx2d_gym.policies.policy import Policy, TracedPolicy, checked_parameter
from fx2d_gym.task.storage import Memory, Slots
from fx2d_sim.model.model import Model
from fx2d_sim.spec.parts import Blueprint
from fx2d_sim.trace.tape import Tape

NUDGES = 2.0 ** -np.arange(4, 19, 2)
"""A slope is taken at each of these, since a high gain saturates at the large ones and rounding spoils the small."""
ROUNDING = 2.0**-23
KINK = 0.2
"""A controller has a corner where its slopes on the two sides differ by this share of the larger."""


class Law:
    def __init__(self, policy: Any, batch: Batch) -> None:
        """`batch` has the options that the policy runs with."""
        traced, episode, empty = isinstance(policy, Policy), batch.episode, Model(Blueprint())
        if not (traced or policy is None or callable(policy) or hasattr(policy, "predict")):
            raise ValueError("A sequence of actions closes no loop. Give a controller")
        self._policy, self._batch, self._first = policy, batch, empty.slots
        slots, count = Slots(empty.slots), len(episode.actuation.layout.names)
        history = episode.history.within(slots)

        def begin() -> tuple[Any, Any, Any]:
            tape = Tape(empty.slots)
            first = tape.input("first", ()) > 0
            return tape, first, history.extended(tape.input("observation", (len(episode.present.names),)), first)

        self._seeing, _, seen = begin()
        self._seeing.output("seen", seen)
        self._acting, first, seen = begin()
        tape = self._acting
        action = TracedPolicy(policy, episode, slots).act(seen, first) if traced else tape.input("chosen", (count,))
        history.push(seen, action := np.clip(action, -1, 1), first)
        memory = Memory(tape, slots, "controller.", first)
        tape.output("action", episode.actuation.resolve(action, episode.observations.split(seen), memory))
        self.names = tuple(
            name.removeprefix("memory.") + "".join(f"[{i}]" for i in index)
            for name, each in slots.items()
            for index in np.ndindex(each.shape)
        )
        parameters = policy.parameters if traced else {}
        self._inputs = {f"parameters.{n}": checked_parameter(n, v, np.shape(v)) for n, v in parameters.items()}
        self._inputs["chosen"], self._copies = 0.0, Copies(empty, slots.end, 1)

    def __call__(self, observations: Array, memories: Array | None) -> tuple[Array, Array]:
        """Each has a row for each copy. An episode starts with no memories."""
        shape = 1, len(observations)
        inputs: dict[str, Any] = self._inputs | {"observation": observations, "first": memories is None}
        if memories is not None and self.names:
            self._copies.write(shape, memories, self._first)
        if self._policy is not None and not isinstance(self._policy, Policy):
            inputs["chosen"] = self._in_python(self._copies.run(shape, self._seeing, **inputs)["seen"][0])
        actions = self._copies.run(shape, self._acting, **inputs)["action"][0].astype(float)
        return actions, self._copies.read(shape)[0, :, self._first :].astype(float)

    def differentiate(self, observation: Array, memory: Array) -> tuple[Array, Array, bool]:
        """(action, next memory), its slopes by (observation, memory), and whether it has a corner there."""
        point, split = np.r_[observation, memory].astype(np.float32), len(observation)
        # A large value, such as a pressure in Pa, needs a nudge of its own size.
        moves = NUDGES[:, None, None] * np.diag(2.0 ** np.floor(np.log2(np.maximum(abs(point) / 4, 1))))
        tried = (point + np.stack([moves, -moves, 0 * moves])).astype(np.float32)
        rows = tried.reshape(-1, len(point))
        results = np.hstack(self(rows[:, :split], rows[:, split:]))
        if not np.isfinite(results).all():
            raise ValueError("The controller gives a NaN near its rest point")
        if not np.allclose(results, np.hstack(self(rows[:, :split], rows[:, split:])), atol=1e-5):
            raise ValueError("This controller keeps a memory of its own, or draws at random. Write it as a Policy")
        ahead, behind, middle = results.reshape(3, len(NUDGES), len(point), -1)
        spans = np.diagonal(tried[0].astype(float) - tried[1], axis1=1, axis2=2)[..., None]
        slopes = (ahead - behind) / spans
        # Each slope comes from the nudge at which it best agrees with the next, counting what rounding may hide.
        sizes = abs(middle[0, 0]) + abs(point) @ abs(slopes).max(0) + 1e-3
        errors = abs(np.diff(slopes, axis=0)) + ROUNDING * sizes / spans[1:]
        # A nudge that saturates both ways gives a slope that is small, and so is close to the next, but only in size.
        best = (errors / (abs(slopes[1:]) + abs(slopes[:-1]) + 1e-3 * abs(slopes).max(0) + 1e-30)).argmin(0)[None]
        found, bends = (
            np.take_along_axis(each, best, 0)[0].T for each in (slopes, (ahead + behind - 2 * middle) / spans)
        )
        actions = len(found) - len(memory)
        cornered = (abs(bends[:actions]) > KINK * abs(found[:actions]).max(1, keepdims=True) + 1e-3).any()
        return middle[0, 0], found, bool(cornered)

    def _in_python(self, seen: Any) -> Any:
        policy, observations = self._policy, self._batch.typed(seen)
        if not hasattr(policy, "predict"):
            return self._batch.checked_actions(policy(observations), len(seen))
        actions, state = policy.predict(
            observations, state=None, episode_start=np.ones(len(seen), bool), deterministic=True
        )
        if state is not None and any(np.size(each) for each in state):
            raise ValueError("This controller keeps a memory of its own. Write it as a Policy, so that it can be seen")
        return self._batch.checked_actions(actions, len(seen))
