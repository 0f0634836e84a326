"""`animate`: an animation of a task under any policy, or of a stretch of a scene."""

from collections.abc import Callable
from math import inf
from typing import Any

from fx2d_gym.rollouts.animation import Animation
from fx2d_gym.rollouts.filming import film_episode
from fx2d_gym.rollouts.runner import rollout
from fx2d_gym.task.lookup import TaskLike
from fx2d_sim.render.camera import Camera, Size, as_size
from fx2d_sim.render.marks import Picture
from fx2d_sim.scene.artist import SceneArtist, framing
from fx2d_sim.scene.scene import Scene

SCENE_DT, SCENE_SECONDS, LONGEST_FILM = 0.01, 5.0, 3600.0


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
    """Animate one episode of a task, or a stretch of a `Scene`.

    Args:
        subject: A task, or a `Scene`, which is stepped in place.
        policy: For a task, anything that `rollout` takes, such as "pid", "agent" or the path of a saved controller.
            For a scene, a function of the scene, called before each step.
        seconds: The longest time to show. By default, the whole episode, or 5 s of a scene.
        size: The width and height in pixels. By default it has the camera's shape.
        camera: By default the task's own, or one that frames the scene.
        overlay: Whether to draw the forces too.
        **settings: For a task, the seed and options of `rollout`. For a scene, `dt` in s.
    """
    if seconds is not None and not 0 < seconds <= LONGEST_FILM:
        raise ValueError(f"seconds must be above 0 and at most {LONGEST_FILM:g}, not {seconds!r}")
    size = None if size is None else as_size(size, "size")
    if isinstance(subject, Scene):
        camera = camera or framing(subject)
        return _film_scene(subject, policy, seconds or SCENE_SECONDS, size, camera, overlay, **settings)
    return film_episode(rollout, subject, policy, seconds, size, camera, overlay, **settings)[0]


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
