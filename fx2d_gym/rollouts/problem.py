"""A task with its options: what is trained on, tuned on and scored."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from fx2d_gym.api.make import make_vec
from fx2d_gym.episode.episode import Episode
from fx2d_gym.episode.options import given, plant_options
from fx2d_gym.policies.baseline import Baseline
from fx2d_gym.policies.measuring import FEW, interface_of
from fx2d_gym.policies.policy import Policy
from fx2d_gym.rollouts.checksums import checksum, policy_checksum, task_checksum
from fx2d_gym.rollouts.probe import engine_checksum
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.lookup import TaskLike, TaskReference
from fx2d_gym.task.task import Task
from fx2d_gym.versioned_json import plain
from fx2d_sim.pickling import Form, picklable

PROBE_EPISODES, PROBE_STEPS = 16, 64


@picklable("fx2d_gym.Problem")
class Problem:
    """It pickles, and making one checks the options."""

    def __init__(self, task: TaskLike, options: Mapping[str, Any]) -> None:
        if options.get("observation_type") in ("dict", "goal"):
            raise ValueError(
                "Training, tuning and comparing use the vector of observations, so leave out observation_type. "
                "The `predict` of the controller that they give takes dicts too"
            )
        self.task = TaskReference(task)
        # Threads change no result, and each job chooses its own.
        self.options = {name: value for name, value in options.items() if name != "threads"}
        self.name = self.task_class.__name__
        with closing(make_vec(self.task, FEW, **self.options)) as envs:
            env: Any = envs.unwrapped
        self.interface = interface = interface_of(env.batch.episode, self.options)
        self.observation_names, self.action_names = list(env.observation_names), list(env.action_names)
        self.mode = interface.control_mode if isinstance(interface.control_mode, str) else "mixed"
        self.privileged_count: int = env.batch.episode.privileged_count
        self.cost_names: tuple[str, ...] = env.batch.episode.cost_names
        self.limit: int = env.batch.episode.limit
        self.conditions: dict[str, Any] = env.batch.episode.ranges
        """The conditions and ranges in force: the task's defaults, and those in the options."""
        self.has_motors = bool(env.task.modes)
        self.options |= given({name: getattr(interface, name) for name in ("control_mode", "controller_gains")})

    def _to_form(self) -> Form:
        return {"task": self.task, "options": self.options}

    @classmethod
    def _from_form(cls, form: Form) -> "Problem":
        return cls(form["task"], form["options"])

    def __setstate__(self, old: Form) -> None:
        """From a pickle of 0.1 or 0.2."""
        vars(self).update(vars(self._from_form(old)))

    def __deepcopy__(self, memo: Any) -> "Problem":
        return self

    @property
    def task_class(self) -> type[Task]:
        return self.task.kind

    def episode(self) -> Episode:
        with closing(make_vec(self.task, FEW, **self.options)) as envs:
            return envs.unwrapped.batch.episode  # type: ignore[attr-defined]

    def baseline(self, gains: Any = None) -> Baseline:
        """The condition called `gains` is about the joints' own PIDs, and the controller has no use for it."""
        return Baseline(self.task, gains, **{name: value for name, value in self.options.items() if name != "gains"})

    @property
    def idle_options(self) -> dict[str, Any]:
        """Those under which an action of zero does nothing, with no controller beneath it."""
        return plant_options(self.options) | {"control_mode": self.options["control_mode"]}

    def settings(self) -> dict[str, Any]:
        """Changes whenever the task may behave differently, be it through its code, its scene or the engine."""
        episode = self.episode()
        engine = engine_checksum(episode.task_model.model, self.options.get("device", "cpu"))
        checksums = {"task_checksum": task_checksum(episode), "engine_checksum": engine}
        return {"task": self.name, "options": plain(self.options), **checksums}

    def checksum(self, policy: Any) -> str:
        """Of a policy's program. A Python function has none, so it is known only by a few short episodes."""
        if isinstance(policy, Policy):
            return policy_checksum(policy, self.episode())
        result = rollout(self.task, policy, PROBE_EPISODES, steps=PROBE_STEPS, record="action", **self.options)
        return checksum([result.trajectories["action"]])
