"""Any traced controller, for use in an ordinary loop over `step`."""

from typing import Any, Self

from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.policies.policy import Policy
from fx2d_gym.policies.stepper import Stepper
from fx2d_gym.task.lookup import TaskLike, TaskReference
from fx2d_sim.pickling import picklable


@picklable("fx2d_gym.Predictor")
class Predictor(Stepper):
    """A traced policy behind Stable-Baselines3's `predict`, for use in an ordinary loop over `step`.

    It gives the same bits as the policy does in a rollout.

    Args:
        task: The task whose observations and actions the policy uses.
        policy: A `Policy`, "controller", "pid", "untuned", "agent", or what `fx2d train` or `fx2d tune` wrote.
        **options: Those of the environment.
    """

    def __init__(self, task: TaskLike, policy: Any = "controller", **options: Any) -> None:
        policy, self._options, batch = find_controller(task, policy, options)
        if not isinstance(policy, Policy):
            raise ValueError(f"A Predictor runs a Policy, or one that is named or stored, and not {policy!r:.60}")
        super().__init__(policy, batch.episode)
        self._task = TaskReference(task)
        self.interface = policy.interface
        """What the policy was made for."""

    def _to_form(self) -> dict[str, Any]:
        return {"task": self._task, "policy": self.policy, "options": self._options, "memory": self._memory()}

    @classmethod
    def _from_form(cls, form: dict[str, Any]) -> Self:
        predictor = cls(form["task"], form["policy"], **form["options"])
        predictor._prepare(len(form["memory"]), (form["memory"],))
        return predictor
