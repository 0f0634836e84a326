"""Real windows on a virtual screen, with real mouse and key events."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest
from minari import MinariDataset
from PIL import ImageGrab
from watching import RED, eventually, find, near

PUCK = """
scene: {size: [8, 5], gravity: [0, 0]}
entities:
  puck:
    pose: [2, 2, 0]
    physics: {vel_damping: 20}
    visual: {geometry: {rectangle: [0.6, 0.6]}, texture: [255, 0, 0]}
"""
ORANGE = (230, 126, 34)
HUMAN = """
import fx2d_gym
env = fx2d_gym.{}
env.reset(seed=0)
for _ in range(10**5):
    env.step({})
"""
HEADLESS = {name: value for name, value in os.environ.items() if not name.endswith(("DISPLAY", "VIDEODRIVER"))}


class Desktop:
    def __init__(self, name):
        self.name, self.variables = name, HEADLESS | {"DISPLAY": name, "SDL_VIDEODRIVER": "x11"}

    def look(self):
        return ImageGrab.grab(xdisplay=self.name)

    def wait_for(self, colour):
        eventually(lambda: self.process.poll() is not None or find(self.look(), colour))
        assert self.process.poll() is None
        return find(self.look(), colour)

    def do(self, *words):
        words = [word if isinstance(word, str) else str(round(word)) for word in words]
        subprocess.run(["xdotool", *words], env=self.variables, check=True, timeout=60)

    @contextmanager
    def running(self, *arguments):
        with subprocess.Popen([sys.executable, *arguments], env=self.variables) as self.process:
            try:
                yield self.process
            finally:
                self.process.kill()


@pytest.fixture
def desktop():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1100x850x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield Desktop(f":{server.stdout.readline().strip()}")
        server.terminate()


@pytest.mark.slow
def test_play_drags_resets_and_quits(desktop, tmp_path):
    (tmp_path / "puck.yml").write_text(PUCK)
    with desktop.running("-m", "fx2d_gym.cli", "play", tmp_path / "puck.yml") as player:
        start = desktop.wait_for(RED)
        goal = start + (300, -150)  # noqa: RUF005 (an array)
        desktop.do("mousemove", *start, "sleep", "0.3", "mousedown", "1", "sleep", "0.3", "mousemove", *goal)
        eventually(lambda: near(find(desktop.look()), goal), 60)
        desktop.do("mouseup", "1", "mousemove", 500, 500, "sleep", "0.5")
        assert near(find(desktop.look()), goal, 12)
        desktop.do("key", "r")
        eventually(lambda: near(find(desktop.look()), start), 60)
        desktop.do("key", "Escape")
        assert player.wait(60) == 0


@pytest.mark.slow
def test_the_mouse_records_and_ctrl_c_keeps_the_finished_episodes(desktop, tmp_path):
    def metadata():
        """The file is there only once an episode has ended."""
        with suppress(FileNotFoundError):
            yield (tmp_path / "data/metadata.json").read_text()

    command = f"-m fx2d_gym.cli record Drag --policy mouse --set max_episode_steps=25 --out {tmp_path}"
    with desktop.running(*command.split()) as recorder:
        desktop.do("mousemove", *desktop.wait_for(ORANGE) - (0, 250), "sleep", "0.3", "mousedown", "1")
        eventually(lambda: any('"total_episodes": 1' in text for text in metadata()), 60)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait(60) == 130
    (episode,) = MinariDataset(tmp_path / "data")
    assert len(episode) == 25 and episode.observations[-1, 1] > episode.observations[0, 1] + 0.5  # The crate rose.


@pytest.mark.slow
def test_a_body_can_be_held_in_human_mode(desktop):
    with desktop.running("-c", HUMAN.format("make('Drag', render_mode='human').unwrapped", [-0.5, -1.0])):
        desktop.wait_for(ORANGE)
        seen = []
        eventually(lambda: seen.append(find(desktop.look(), ORANGE)) or (len(seen) > 3 and near(seen[-1], seen[-4], 1)))
        goal = seen[-1] - (0, 150)
        desktop.do("mousemove", *seen[-1], "sleep", "0.3", "mousedown", "1", "sleep", "0.3", "mousemove", *goal)
        eventually(lambda: near(find(desktop.look(), ORANGE), goal, 15), 60)


@pytest.mark.slow
def test_a_batch_shows_its_worlds_side_by_side(desktop):
    with desktop.running("-c", HUMAN.format("make_vec('Pendulum', 4, render_mode='human')", [[0]] * 4)):
        desktop.wait_for(ORANGE)
        quarters = [(x, y, x + 550, y + 425) for x in (0, 550) for y in (0, 425)]
        eventually(lambda: all(find(desktop.look().crop(box), ORANGE) is not None for box in quarters))
        first = desktop.look()
        eventually(lambda: desktop.look() != first, 60)


def test_without_a_display_the_message_says_what_to_use():
    def headless(*arguments):
        variables = HEADLESS | {"DISPLAY": "", "WAYLAND_DISPLAY": "absent"}
        return subprocess.run([sys.executable, *arguments], env=variables, capture_output=True, text=True, timeout=300)

    if sys.platform != "linux":
        pytest.skip("other systems always have a display")
    player = headless("-m", "fx2d_gym.cli", "play", "Pendulum")
    assert player.returncode == 1 and "--video" in player.stderr and "Traceback" not in player.stderr
    human = headless("-c", "import fx2d_gym as f; e = f.make('Pendulum', render_mode='human'); e.reset(); e.step([0])")
    assert human.returncode == 0 and "rgb_array" in human.stderr
