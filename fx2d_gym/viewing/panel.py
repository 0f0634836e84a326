"""The strip under the player's picture: the plot, the state and the keys."""

import numpy as np

from fx2d_gym.api.rendering.window import pygame
from fx2d_gym.viewing.live import Live
from fx2d_gym.viewing.sliders import Slider

HEIGHT, MARGIN, LINE = 164, 12, 22
PAPER, RULE, INK, QUIET = (255, 255, 255), (214, 219, 226), (40, 48, 58), (110, 120, 133)
TARGET, ACTUAL = (46, 160, 67), (52, 120, 198)
KEYS = (
    "drag: push   space: pause   N: step   R: reset   S: slow   O: forces   Tab: plot   "
    "up/down: choose   left/right: drive   wheel: zoom   Esc: quit"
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
        if live.plotted:
            self._plot(
                surface, pygame.Rect(MARGIN + 48, LINE + 8, width - 2 * MARGIN - 48, height - 2 * LINE - 12), live
            )

    def _plot(self, surface: pygame.Surface, box: pygame.Rect, live: Live) -> None:
        pygame.draw.rect(surface, RULE, box, 1)
        if len(live.history) > 1 and np.isfinite(values := np.array(live.history)).all():
            middle, half = (values.max() + values.min()) / 2, max(0.6 * np.ptp(values), 1e-2)
            x = box.left + (box.width - 1) * np.arange(len(values)) / ((live.history.maxlen or 2) - 1)
            for y, colour in zip(
                (box.centery - box.height / 2 * (values - middle) / half).T, (TARGET, ACTUAL), strict=True
            ):
                for lift in (0.0, 0.7):
                    pygame.draw.aalines(surface, colour, False, np.stack([x, y + lift], 1).tolist())
            self._write(surface, f"{middle + half:.3g}", QUIET, topright=(box.left - 4, box.top))
            self._write(surface, f"{middle - half:.3g}", QUIET, bottomright=(box.left - 4, box.bottom))
        left = box.centerx - 70
        for text, colour in (f"{live.plotted}:", INK), ("target", TARGET), ("actual", ACTUAL):
            left = self._write(surface, text, colour, topleft=(left, 8)).right + 8

    def _write(
        self, surface: pygame.Surface, text: str, colour: tuple[int, ...], **place: tuple[int, int]
    ) -> pygame.Rect:
        lettering = self._font.render(text, True, colour)
        return surface.blit(lettering, lettering.get_rect(**place))
