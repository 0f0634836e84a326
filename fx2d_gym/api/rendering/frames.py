"""Pictures of a batch's worlds, as frames to watch or as observations."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from fx2d_gym.api.batch import Batch
from fx2d_gym.api.dict_observations import PIXELS
from fx2d_gym.api.rendering.task_renderer import TaskRenderer
from fx2d_sim.render.camera import USUAL_PIXELS, Size, as_size
from fx2d_sim.render.marks import Picture
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor
from fx2d_sim.runtime.worlds import ensure_room

BATCH_PIXELS, FEWEST_PIXELS = 1920 * 1080, 32 * 24
"""By default the frames of a whole batch share the first, and each has at least the second."""
PIXELS_WORTH_A_THREAD = 200_000
MOST_TILED = 16


class Frames:
    def __init__(self, batch: Batch, size: Any = None, *, overlay: bool = False, for_agent: bool = False) -> None:
        self.batch, self.camera = batch, batch.episode.task.camera
        self.renderer = TaskRenderer(batch.episode, overlay=overlay, for_agent=for_agent)
        self._size = size and as_size(size, "render_size")
        self._processor = batch.device if type(batch.device) is Processor else Processor(1)

    def size(self, count: int) -> Size:
        """Of each frame, when `count` are shown together."""
        return self._size or self.camera.fitting_size(min(max(BATCH_PIXELS / count, FEWEST_PIXELS), USUAL_PIXELS))

    def rows(self) -> Any:
        return self.batch.device.download(self._row_launch.run()["row"])

    def now(self, most: int | None = None) -> Picture:
        """The first `most` worlds, or all."""
        return self.draw(self.rows()[:most])

    def draw(self, rows: Any) -> Picture:
        (width, height), device, count = self.size(len(rows) or 1), self._processor, len(rows)
        if (pixels := count * width * height) > BATCH_PIXELS:
            ensure_room(device, 3 * pixels, f"{count:,} pictures of {width} by {height}")
        images = np.empty((count, height, width, 3), np.uint8)

        def draw_share(share: slice) -> None:
            self.renderer.drawing.draw(
                rows[share], self.camera, (width, height), self.batch.episode.task.dt, images[share]
            )

        device.share_out(draw_share, count, pixels // PIXELS_WORTH_A_THREAD)
        return images

    @cached_property
    def _row_launch(self) -> Launch:
        tape = self.batch.episode.new_tape()
        tape.output("row", self.renderer.row(tape))
        return Launch(self.batch.worlds, tape)


class Pixels(Frames):
    """Pictures in place of a task's observations, or beside them in a dict."""

    def __init__(self, batch: Batch, size: Any) -> None:
        width, height = as_size(size, "pixels")
        given = [name for name, value in batch.episode.ranges.items() if value is not batch.task.conditions.get(name)]
        if PIXELS in (batch.dict_spans or ()):
            raise ValueError(f"The picture's key is {PIXELS!r}, so give the task's observation another name")
        if not batch.dict_spans and (unused := [name for name in given if name.startswith("observation_")]):
            raise ValueError(f"{unused[0]} acts on a task's vector of observations, so it cannot be used with pixels")
        if type(batch.device) is not Processor:
            raise ValueError("Pixel observations are drawn on the CPU, so they need device='cpu'")
        super().__init__(batch, (width, height), for_agent=True)
        self.space = spaces.Box(0, 255, (height, width, 3), np.uint8)

    def draw_where(self, rows: Any, mask: Any) -> Picture:
        """Black for the other worlds."""
        images = np.zeros((len(rows), *self.space.shape), np.uint8)
        images[mask] = self.draw(rows[mask])
        return images


def tiled(pictures: Any, columns: int | None = None, gap: int = 2) -> Picture:
    """Pictures of one size in a grid, with grey lines between them."""
    count, (height, width, _) = len(pictures), pictures[0].shape
    columns = columns or int(np.ceil(np.sqrt(count)))
    sheet = np.full((-(-count // columns) * (height + gap) - gap, columns * (width + gap) - gap, 3), 222, np.uint8)
    for i, picture in enumerate(pictures):
        top, left = i // columns * (height + gap), i % columns * (width + gap)
        sheet[top : top + height, left : left + width] = picture
    return sheet
