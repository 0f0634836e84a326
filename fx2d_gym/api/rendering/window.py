"""A window on the desktop."""

import os
from typing import Any, ClassVar

from fx2d_sim.render.camera import Size
from fx2d_sim.render.marks import Picture

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would turn SIGTERM into an event

import pygame


class NoDisplayError(OSError):
    """There is no screen to open a window on."""


class Window:
    _waiting: ClassVar[dict[Any, list[pygame.Event]]] = {}
    """SDL has one queue for all windows, so whichever empties it keeps the others' events here."""

    def __init__(self, title: str, size: Size, advice: str) -> None:
        """`advice` says what to do without a display."""
        try:
            pygame.display.init()
        except pygame.error as error:
            raise NoDisplayError(f"No window can be opened ({error}). {advice}") from None
        if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
            pygame.display.quit()
            raise NoDisplayError(f"There is no display to open a window on. {advice}")
        self._window = pygame.Window(title, size, resizable=True)
        self._window.minimum_size = 320, 300
        self._waiting[self._window] = []

    @property
    def surface(self) -> pygame.Surface:
        return self._window.get_surface()

    def events(self) -> list[pygame.Event]:
        for event in pygame.event.get():
            self._waiting.get(getattr(event, "window", None), []).append(event)
        events, self._waiting[self._window] = self._waiting[self._window], []
        return events

    def put(self, picture: Picture) -> None:
        self.surface.blit(pygame.image.frombuffer(picture.data, picture.shape[1::-1], "RGB"))

    def flip(self) -> None:
        self._window.flip()

    def close(self) -> None:
        del self._waiting[self._window]
        self._window.destroy()


def closes(event: pygame.Event) -> bool:
    return event.type == pygame.WINDOWCLOSE or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE)


def pointer(event: pygame.Event) -> tuple[tuple[int, int], bool] | None:
    """Where the pointer is and whether its left button is down, if the event tells."""
    if event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP) and event.button == pygame.BUTTON_LEFT:
        return event.pos, event.type == pygame.MOUSEBUTTONDOWN
    return (event.pos, True) if event.type == pygame.MOUSEMOTION and event.buttons[0] else None
