"""The two ways to touch a running simulation. Each checks for its packages before any work starts."""

from typing import Any

from fx2d_gym.datasets.recording import BY_HAND
from fx2d_gym.extras import require
from fx2d_gym.viewing.by_hand import LiveByHand
from fx2d_gym.viewing.live import Live, is_scene_file, open_live
from fx2d_sim.render.camera import Size, as_size
from fx2d_sim.scene.scene import Scene

WIDGET_PIXELS = 560 * 420


def _prepared(subject: Any, policy: Any, plot: str | None, overlay: bool, settings: dict[str, Any]) -> Live:
    if isinstance(policy, str) and policy in BY_HAND and not (isinstance(subject, Scene) or is_scene_file(subject)):
        live: Live = LiveByHand(subject, **settings)
    elif recording := settings.keys() & {"out", "episodes"}:
        raise ValueError(f'{min(recording)} needs a task and the policy "mouse". `record` takes any other controller')
    else:
        live = open_live(subject, policy, **settings)
    live.overlay = overlay
    if plot is not None:
        live.choose_plot(plot)
    return live


def play(
    subject: Any,
    policy: Any = None,
    *,
    size: Size | None = None,
    plot: str | None = None,
    overlay: bool = False,
    **settings: Any,
) -> None:
    """Run a task, a scene file or a `Scene` in a window, in real time, until the window is closed.

    The mouse drags bodies, and keys drive the motors. `plot` names the motor or tracked value to plot. The other
    arguments are those of `animate`, but only a task takes a policy. It needs the `view` extra.

    With the policy "mouse", dragging gives the task's actions, and pulls on nothing. Then `out` is a folder in which
    each finished episode is recorded, as by `record`, until it holds `episodes`.
    """
    require("view", "The window", "pygame")
    from fx2d_gym.viewing.player import Player

    Player(_prepared(subject, policy, plot, overlay, settings)).run(size and as_size(size, "size"))


def live_widget(
    subject: Any,
    policy: Any = None,
    *,
    size: Size | None = None,
    plot: str | None = None,
    overlay: bool = False,
    **settings: Any,
) -> Any:
    """Return a notebook widget that does what `play` does, with sliders for targets and gains.

    It needs the `view` extra and a running kernel.
    """
    require("view", "The live widget", "anywidget")
    from fx2d_gym.viewing.widget import LiveWidget

    live = _prepared(subject, policy, plot, overlay, settings)
    return LiveWidget(live, live.camera.fitting_size(WIDGET_PIXELS) if size is None else as_size(size, "size"))
