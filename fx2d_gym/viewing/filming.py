"""From an episode, or a stretch of a scene, to an animation."""

from collections.abc import Callable
from math import inf
from typing import Any

from fx2d_gym.registry import TaskLike
from fx2d_gym.rollouts.policy import options_for
from fx2d_gym.rollouts.results import RolloutResult
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.batch import Batch
from fx2d_gym.viewing.animation import Animation
from fx2d_gym.viewing.artist import TaskArtist
from fx2d_gym.viewing.policies import check_fit, find_policy
from fx2d_sim.render.camera import Camera, Size, as_size
from fx2d_sim.render.marks import Picture
from fx2d_sim.scene.artist import SceneArtist, framing
from fx2d_sim.scene.scene import Scene

SCENE_DT, SCENE_SECONDS, LONGEST_FILM = 0.01, 5.0, 3600.0
RUN_ARGUMENTS = ("seed", "parameters", "per_world", "start", "steps")


def animate(
    subject: "TaskLike | Scene",
    policy: Any = None,
    *,
    seconds: float | None = None,
    size: Size | None = None,
    camera: Camera | None = None,
    overlay: bool = False,
    **settings: Any,
) -> Animation:
    """One episode of a task, with any policy, seed and options that `rollout` takes, or "pid", "agent" or a path.

    A Scene is stepped for `seconds`, in steps of `dt`, and `policy(scene)` is called before each.
    """
    if seconds is not None and not 0 < seconds <= LONGEST_FILM:
        raise ValueError(f"seconds must be above 0 and at most {LONGEST_FILM:g}, not {seconds!r}")
    size = None if size is None else as_size(size, "size")
    if isinstance(subject, Scene):
        camera = camera or framing(subject)
        return _film_scene(subject, policy, seconds or SCENE_SECONDS, size, camera, overlay, **settings)
    return film_episode(subject, policy, seconds, size, camera, overlay, **settings)[0]


def film_episode(
    task: TaskLike,
    policy: Any,
    seconds: float | None = None,
    size: Size | None = None,
    camera: Camera | None = None,
    overlay: bool = False,
    **settings: Any,
) -> tuple[Animation, RolloutResult]:
    policy = find_policy(task, policy, settings.get("control_mode"))
    options = {name: value for name, value in settings.items() if name not in RUN_ARGUMENTS}
    batch = Batch(task, 1, **options_for(task, policy, options))
    check_fit(policy, batch)
    artist, dt, camera = (
        TaskArtist(batch.episode, overlay=overlay),
        batch.episode.task.dt,
        camera or batch.episode.task.camera,
    )
    if seconds:
        settings["steps"] = min(max(round(seconds / dt), 1), settings.get("steps") or batch.episode.limit)
    result = rollout(task, policy, 1, record={"row": lambda world: artist.row(world.tape)}, **settings)
    rows, size = batch.device.download(result.trajectories["row"][0]), size or camera.fitting_size()
    steps = max(int(result.lengths[0]) - int(result.diverged[0]), 1)
    return Animation(lambda step: artist.drawing.draw(rows[step][None], camera, size, dt)[0], steps, dt), result


def _film_scene(
    scene: Scene,
    before_step: Callable[[Scene], Any] | None,
    seconds: float,
    size: Size | None,
    camera: Camera,
    overlay: bool,
    dt: float = SCENE_DT,
) -> Animation:
    if not 0 < dt < inf:
        raise ValueError(f"dt must be a positive number of seconds, not {dt!r}")
    artist, looks = SceneArtist(scene), []
    for _ in range(max(round(seconds / dt), 1)):
        if before_step:
            before_step(scene)
        scene.step(dt)
        looks.append(artist.look(overlay))

    def picture(step: int) -> Picture:
        drawing, rows = looks[step]
        return drawing.draw(rows, camera, size or camera.fitting_size(), dt)[0]

    return Animation(picture, len(looks), dt)
