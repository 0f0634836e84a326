"""What an environment's `render_mode`, `render_size`, `render_overlay` and `pixels` ask for."""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import gymnasium

from fx2d_gym.api.batch import Batch
from fx2d_gym.extras import require
from fx2d_sim.render.camera import as_size

if TYPE_CHECKING:
    from fx2d_gym.api.rendering.frames import Frames, Pixels
    from fx2d_gym.api.rendering.human import HumanRenderer
    from fx2d_sim.scene.scene import Scene

RENDER_OPTIONS = ("render_size", "render_overlay", "pixels")


class RenderModes:
    """It imports and builds nothing until a picture is wanted."""

    def __init__(
        self, batch: Batch, mode: str | None, render_size: Any = None, render_overlay: bool = False, pixels: Any = None
    ) -> None:
        self._batch, self._mode, self._overlay = batch, mode, bool(render_overlay)
        self._size = None if render_size is None else as_size(render_size, "render_size")
        self.is_human = mode == "human"
        self.scene: Callable[[], Scene] | None = None
        """Gives the world that the mouse may disturb."""
        self.pixels: Pixels | None = None
        if self.is_human:
            require("view", "render_mode='human'", "pygame")
        if pixels is not None:
            from fx2d_gym.api.rendering import frames

            self.pixels = frames.Pixels(batch, pixels)
        _show_wrapped_in_notebooks()

    @cached_property
    def frames(self) -> "Frames":
        from fx2d_gym.api.rendering.frames import Frames

        return Frames(self._batch, self._size, overlay=self._overlay)

    @cached_property
    def human(self) -> "HumanRenderer":
        from fx2d_gym.api.rendering.human import HumanRenderer

        return HumanRenderer(self.frames, self.scene)

    def render(self, tile: bool = False) -> Any:
        """In rgb_array mode, a frame for each world, or with `tile` one sheet of the first few."""
        if self._mode is None:
            gymnasium.logger.warn("render() does nothing without a render_mode, such as render_mode='rgb_array'")
            return None
        if self.is_human:
            return self.human.show()
        return self.sheet() if tile else tuple(self.frames.now())

    def sheet(self) -> Any:
        from fx2d_gym.api.rendering.frames import MOST_TILED, tiled

        return tiled(self.frames.now(MOST_TILED))

    def png(self) -> bytes:
        from fx2d_sim.render.images import to_png

        return to_png(self.sheet())

    def close(self) -> None:
        if "human" in vars(self):
            self.human.close()


def _show_wrapped_in_notebooks() -> None:
    """Gymnasium's wrappers pass on no attributes, so IPython would not find `_repr_png_` under them."""
    if shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        for wrapper in gymnasium.Wrapper, gymnasium.vector.VectorWrapper:
            shell.display_formatter.formatters["image/png"].for_type(wrapper, _png_under)


def _png_under(wrapper: Any) -> bytes | None:
    return wrapper.unwrapped._repr_png_() if hasattr(wrapper.unwrapped, "_repr_png_") else None
