"""The strip under the player's picture: the plot, the state and the keys."""

from typing import Any

import numpy as np

from fx2d_gym.api.rendering.window import pygame
from fx2d_gym.viewing.live import Live
from fx2d_gym.viewing.plot import Plot
from fx2d_gym.viewing.sliders import Slider

HEIGHT, MARGIN, LINE = 220, 12, 22
TICK_WIDTH, READOUT_WIDTH = 48, 150
PAPER, RULE, INK, QUIET = (255, 255, 255), (214, 219, 226), (40, 48, 58), (110, 120, 133)
CURVES = (46, 160, 67), (52, 120, 198)
KEYS = (
    "drag: push   space: pause   N: step   R: reset   S: slow   O: forces   Tab: plot   F: fit   "
    "arrows: choose, drive   wheel: zoom   Esc: quit"
)


class Panel:
    def __init__(self) -> None:
        pygame.font.init()
        self._font = pygame.font.Font(None, 19)

    def draw(self, surface: pygame.Surface, live: Live, chosen: Slider | None) -> None:
        width, height = surface.size
        surface.fill(PAPER)
        pygame.draw.line(surface, RULE, (0, 0), (width, 0))
        pace = "paused" if live.paused else "real time" if live.speed == 1 else f"1/{1 / live.speed:g} speed"
        self._write(surface, f"{live.status()}   {pace}", INK, topleft=(MARGIN, 8))
        if chosen:
            self._write(surface, f"driving {chosen.name}: {chosen.get():.2f}", INK, topright=(width - MARGIN, 8))
        self._write(surface, KEYS, QUIET, bottomleft=(MARGIN, height - 5))
        if live.plot:
            left, top = MARGIN + TICK_WIDTH, 2 * LINE + 4
            self._plot(surface, pygame.Rect(left, top, width - MARGIN - left, height - 2 * LINE - top), live.plot)

    def _plot(self, surface: pygame.Surface, box: pygame.Rect, plot: Plot) -> None:
        x, y = plot.x, plot.y

        def across(time: Any) -> Any:
            return np.interp(time, (x.low, x.high), (box.left, box.right - 1))

        def up(value: Any) -> Any:
            return np.interp(value, (y.low, y.high), (box.bottom - 1, box.top))

        caption = self._write(surface, x.title, QUIET, topright=(box.right, box.bottom + 4))
        for time, label in x.ticks:
            column = int(across(time))
            pygame.draw.line(surface, RULE, (column, box.top), (column, box.bottom))
            if column < caption.left - LINE:
                self._write(surface, label, QUIET, midtop=(column, box.bottom + 4))
        for value, label in y.ticks:
            row = int(up(value))
            pygame.draw.line(surface, RULE, (box.left, row), (box.right - 1, row))
            self._write(surface, label, QUIET, midright=(box.left - 4, row))
        pygame.draw.rect(surface, QUIET, box, 1)
        left = self._write(surface, y.title, INK, bottomleft=(MARGIN, box.top - 5)).right + LINE
        for i, (text, colour) in enumerate(zip(plot.readouts(), CURVES, strict=True)):
            self._write(surface, text, colour, bottomleft=(left + i * READOUT_WIDTH, box.top - 5))
        if len(plot.samples) > 1:
            times, *curves = np.array(plot.samples).T
            for values, colour in zip(curves, CURVES, strict=True):
                for lift in (0.0, 0.7):
                    pygame.draw.aalines(
                        surface, colour, False, np.stack([across(times), up(values) + lift], 1).tolist()
                    )

    def _write(
        self, surface: pygame.Surface, text: str, colour: tuple[int, ...], **place: tuple[int, int]
    ) -> pygame.Rect:
        lettering = self._font.render(text, True, colour)
        return surface.blit(lettering, lettering.get_rect(**place))
