"""A task with its options: what is trained on, tuned on and scored."""

import hashlib
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from fx2d_gym.api.make import make_vec
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.lookup import TaskLike, TaskReference
from fx2d_gym.task.task import Task
from fx2d_gym.versioned_json import plain

# The options that give an action its meaning. A policy needs the same ones wherever it runs.
ACTION_OPTIONS = ("control_mode", "action_type", "residual_scale", "controller_gains")
PROBE_EPISODES, PROBE_STEPS = 16, 64


class Problem:
    """It pickles, and making one checks the options."""

    def __init__(self, task: TaskLike, options: Mapping[str, Any]) -> None:
        self.task = TaskReference(task)
        # Threads change no result, and each job chooses its own.
        self.options = {name: value for name, value in options.items() if name != "threads"}
        self.name = self.task_class.__name__
        with closing(make_vec(self.task, 1, **self.options)) as envs:
            env: Any = envs.unwrapped
            self.observation_names, self.action_names = list(env.observation_names), list(env.action_names)
        modes = set(env.task.modes.values()) or {self.task_class.control_modes[0]}
        self.mode: str = modes.pop() if len(modes) == 1 else "mixed"
        self.options["control_mode"] = dict(env.task.modes) if self.mode == "mixed" else self.mode

    @property
    def task_class(self) -> type[Task]:
        return self.task.kind

    def instance(self) -> Task:
        with closing(make_vec(self.task, 1, **self.options)) as envs:
            return envs.unwrapped.task  # type: ignore[attr-defined]

    def about_policy(self) -> dict[str, Any]:
        options = {name: value for name, value in self.options.items() if name in ACTION_OPTIONS}
        names = {"observation_names": self.observation_names, "action_names": self.action_names}
        return {"task": self.name, "options": plain(options), **names}

    def settings(self) -> dict[str, Any]:
        """Changes whenever the task behaves differently, be it through its code, its scene or the engine."""
        actions = np.random.default_rng(0).uniform(-1.0, 1.0, (PROBE_EPISODES, PROBE_STEPS, len(self.action_names)))
        return {"task": self.name, "options": plain(self.options), "task_checksum": self.checksum(actions, whole=True)}

    def checksum(self, policy: Any, whole: bool = False) -> str:
        """Of a few short episodes. Equal for equal behaviour, however the code is spelt.

        `whole` adds full episodes of doing nothing, for what happens only late in one.
        """
        digest, record = hashlib.sha256(), ("observation", "reward")
        for probe, steps in [(policy, PROBE_STEPS), (None, None)][: 1 + whole]:
            result = rollout(self.task, probe, PROBE_EPISODES, steps=steps, record=record, **self.options)
            digest.update(b"".join(result.trajectories[name].tobytes() for name in record))
        return digest.hexdigest()[:12]
