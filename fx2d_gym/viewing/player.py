"""The window of `fx2d play`."""

from contextlib import closing

from fx2d_gym.advice import either
from fx2d_gym.api.rendering.window import Window, closes, pointer, pygame
from fx2d_gym.viewing import panel
from fx2d_gym.viewing.by_hand import LiveByHand
from fx2d_gym.viewing.live import LONGEST_CATCH_UP, Live
from fx2d_gym.viewing.sliders import Slider
from fx2d_sim.render.camera import Size

FRAME_RATE = 60
SLOWEST = 1 / 16
SECONDS_ACROSS_A_SLIDER = 2.0
USUAL_WIDTH, TALLEST = 960, 600
DIRECTIONS = {pygame.K_LEFT: -1, pygame.K_RIGHT: 1}


class Player:
    def __init__(self, live: Live) -> None:
        self.live, self._choice, self._direction = live, 0, 0

    @property
    def chosen(self) -> Slider | None:
        """What the left and right keys drive."""
        return self.live.targets[self._choice % len(self.live.targets)] if self.live.targets else None

    def run(self, size: Size | None = None) -> None:
        """Until the window is closed. `size` is that of the picture."""
        live, (wide, tall) = self.live, self.live.camera.box
        width, height = size or (USUAL_WIDTH, min(max(round(USUAL_WIDTH * tall / wide), 240), TALLEST))
        advice = f"Use {either('--video FILE.mp4 or --video FILE.gif', 'animate and save')}, which need none."
        advice = "In a notebook, live_widget needs none." if isinstance(live, LiveByHand) else advice
        with closing(Window(f"{live.title} - Fx2D", (width, height + panel.HEIGHT), advice)) as window:
            strip, clock = panel.Panel(), pygame.Clock()
            while not (any(map(closes, events := window.events())) or live.finished):
                for event in events:
                    self.handle(event)
                self.advance(clock.tick(FRAME_RATE) / 1000)
                width, height = window.surface.width, max(window.surface.height - panel.HEIGHT, 1)
                window.put(live.picture((width, height)))
                strip.draw(
                    window.surface.subsurface(0, height, width, window.surface.height - height), live, self.chosen
                )
                window.flip()

    def advance(self, seconds: float) -> None:
        if (slider := self.chosen) and self._direction:
            share = 1.0 if slider.release else min(seconds, LONGEST_CATCH_UP) / SECONDS_ACROSS_A_SLIDER
            slider.set(
                min(max(slider.get() + self._direction * share * (slider.high - slider.low), slider.low), slider.high)
            )
        self.live.advance(seconds)

    def handle(self, event: pygame.Event) -> None:
        if pointed := pointer(event):
            self.live.point(*pointed)
        elif event.type == pygame.MOUSEWHEEL:
            self.live.viewpoint.zoom(1.15**event.y)
        elif event.type == pygame.KEYUP and DIRECTIONS.get(event.key) == self._direction:
            self._let_go()
        elif event.type == pygame.KEYDOWN:
            self._press(event.key)

    def _press(self, key: int) -> None:
        live = self.live
        match key:
            case pygame.K_SPACE:
                live.paused = not live.paused
            case pygame.K_n:
                live.paused = True
                live.step()
            case pygame.K_r:
                live.reset()
            case pygame.K_s:
                live.speed = live.speed / 4 if live.speed > SLOWEST else 1.0
            case pygame.K_o:
                live.overlay = not live.overlay
            case pygame.K_TAB if live.plot:
                names = list(live.signals())
                live.choose_plot(names[(names.index(live.plot.name) + 1) % len(names)])
            case pygame.K_f if live.plot:
                live.plot.fit()
            case pygame.K_UP | pygame.K_DOWN if self.chosen:
                self._let_go()
                self._choice += 1 if key == pygame.K_DOWN else -1
                if (motor := self.chosen.name.rpartition(" ")[0]) in live.motors:
                    live.choose_plot(motor)
            case pygame.K_LEFT | pygame.K_RIGHT:
                self._direction = DIRECTIONS[key]

    def _let_go(self) -> None:
        self._direction = 0
        if self.chosen and self.chosen.release:
            self.chosen.release()
