"""From one episode of a task to an animation."""

from typing import Any, Protocol

from fx2d_gym.api.rendering.task_renderer import TaskRenderer
from fx2d_gym.policies.lookup import find_controller
from fx2d_gym.rollouts.animation import Animation
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.task.lookup import TaskLike
from fx2d_sim.render.camera import Camera, Size

RUN_ARGUMENTS = ("seed", "parameters", "per_world", "start", "steps")


class RolloutFunction(Protocol):
    """`fx2d_gym.rollout`. It is passed in, since its own results are filmed here."""

    def __call__(self, task: TaskLike, policy: Any, episodes: int, **settings: Any) -> RolloutResult: ...


def film_episode(
    rollout: RolloutFunction,
    task: TaskLike,
    policy: Any,
    seconds: float | None = None,
    size: Size | None = None,
    camera: Camera | None = None,
    overlay: bool = False,
    **settings: Any,
) -> tuple[Animation, RolloutResult]:
    """Run one episode with `rollout`, recording where its marks lie at each step, and draw it from those."""
    options = {name: value for name, value in settings.items() if name not in RUN_ARGUMENTS}
    policy, _, batch = find_controller(task, policy, options, 1)
    renderer, dt, camera = (
        TaskRenderer(batch.episode, overlay=overlay),
        batch.episode.task.dt,
        camera or batch.episode.task.camera,
    )
    if seconds:
        settings["steps"] = min(max(round(seconds / dt), 1), settings.get("steps") or batch.episode.limit)
    result = rollout(task, policy, 1, record={"row": lambda world: renderer.row(world.tape)}, **settings)
    rows, size = batch.device.download(result.trajectories["row"][0]), size or camera.fitting_size()
    steps = max(int(result.lengths[0]) - int(result.diverged[0]), 1)
    return Animation(lambda step: renderer.drawing.draw(rows[step][None], camera, size, dt)[0], steps, dt), result
