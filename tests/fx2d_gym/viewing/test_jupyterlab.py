"""Pictures, animations and the widget in real JupyterLab, on loopback."""

import base64
import io
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from minari import MinariDataset
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from watching import RED, eventually, find, near

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]

SCENE = """
scene: {size: [8, 4], gravity: [0, 0]}
entities:
  puck:
    pose: [1, 1, 0]
    physics: {vel_damping: 20}
    visual: {geometry: {rectangle: [0.6, 0.6]}, texture: [255, 0, 0]}
  cart: {pose: [4, 3.5, 0], visual: {geometry: {rectangle: [0.4, 0.4]}, texture: [0, 0, 255]}}
joints:
  <b>rail: {type: prismatic, parent: world, child: cart, position_min: -2, position_max: 2, pid: [100, 0, 20]}
"""
PUCK = f"scene = fx2d_sim.parse_scene({SCENE!r})"
WIDGET = f"{PUCK}; widget = fx2d_gym.live_widget(scene, size=(480, 240)); widget"
BLUE, ORANGE = (0, 0, 255), (230, 126, 34)
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DESKTOP, PHONE = {"width": 1400, "height": 2400}, {"width": 400, "height": 1600}
PATIENCE = 240_000
"""Milliseconds, which allow for compiling on a busy machine."""
PANEL = "jupyterapp.shell.currentWidget"
KERNEL = f"{PANEL}.sessionContext.session.kernel"


class Notebook:
    def __init__(self, page):
        self.page, self.canvas, self.notice = page, page.locator(".fx2d-world"), page.locator(".fx2d-notice")
        self.status = page.locator(".fx2d-status")

    def wait_for_kernel(self):
        self.page.wait_for_function(
            f"window.{PANEL.replace('.', '?.')}?.sessionContext?.kernelDisplayStatus === 'idle'", polling=10
        )

    def command(self, name):
        self.page.evaluate("name => jupyterapp.commands.execute(name).then(() => null)", name)

    def show(self, *sources):
        """Replace the cells, and run them."""
        cells = [{"cell_type": "code", "source": source} for source in ("import fx2d_gym, fx2d_sim", *sources)]
        replace = f"cells => {{ const m = {PANEL}.model.sharedModel; const old = m.cells.length; "
        self.page.evaluate(replace + "m.insertCells(old, cells); m.deleteCellRange(0, old) }", cells)
        expect(self.canvas).to_have_count(0)
        self.command("notebook:run-all-cells")

    def start(self, code):
        self.page.evaluate(f"code => {{ window.running = {KERNEL}.requestExecute({{code}}).done }}", code)

    def finish(self):
        reply = self.page.evaluate("running")["content"]
        assert reply["status"] == "ok", reply.get("evalue")

    def run(self, code):
        self.start(code)
        self.finish()

    def holds(self, condition):
        self.start(f"assert {condition}")
        return self.page.evaluate("running")["content"]["status"] == "ok"

    def button(self, name):
        return self.page.locator(".fx2d-live").get_by_role("button", name=name, exact=True)

    def slider(self, name):
        return [self.page.get_by_role(role, name=name, exact=True) for role in ("slider", "spinbutton")]

    def look(self, colour=RED):
        """In the picture's own pixels."""
        png = base64.b64decode(self.canvas.first.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
        return find(Image.open(io.BytesIO(png)), colour)

    def on_screen(self, x, y):
        box = self.canvas.bounding_box()
        zoom = box["width"] / self.canvas.evaluate("canvas => canvas.width")
        return {"x": box["x"] + zoom * x, "y": box["y"] + zoom * y}

    def wait_until_running(self):
        times = set()
        eventually(lambda: times.add(self.status.first.text_content()) or len(times - {""}) > 2)
        expect(self.notice.first).to_be_empty()

    def rewind(self):
        """Pause at the start. Events are obeyed in order, so all earlier ones have taken effect too."""
        start = re.compile(r"^(0\.00 s|$)")
        self.button("Step").first.click()
        expect(self.button("Run").first).to_be_visible()
        expect(self.status.first).not_to_have_text(start)
        self.button("Reset").first.click()
        expect(self.status.first).to_have_text(start)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The address of an empty notebook."""
    folder, kernel = tmp_path_factory.mktemp("lab"), {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(metadata=kernel), folder / "a.ipynb")
    token, home = secrets.token_hex(), folder / "jupyter"
    folders = {f"JUPYTER_{name}_DIR": str(home) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.expose_app_in_browser=True"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    variables = os.environ | folders | {"JUPYTER_TOKEN": token}
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=variables) as server:
        try:
            eventually(lambda: next(home.glob("jpserver-*-open.html"), None))
            url = json.loads(next(home.glob("jpserver-*.json")).read_text())["url"]
            yield f"{url}lab/tree/a.ipynb?token={token}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def notebook(lab):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        notebook = Notebook(browser.new_page(viewport=DESKTOP, has_touch=True))
        notebook.page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        notebook.page.goto(lab)
        notebook.wait_for_kernel()
        yield notebook


def test_pictures_and_animations(notebook):
    env = "env = fx2d_gym.make('Hopper'); env.reset(); env"
    notebook.show(f"{PUCK}; scene", env, "fx2d_gym.rollout('Pendulum', steps=20)")
    images = notebook.page.locator(".jp-OutputArea img")
    expect(images).to_have_count(3)
    sources = images.evaluate_all("all => Promise.all(all.map(image => image.decode().then(() => image.src)))")
    assert [source[:14] for source in sources] == ["data:image/png"] * 2 + ["data:image/gif"]


def test_a_report_shows_once_and_also_in_a_notebook_that_someone_else_saved(notebook):
    stored = str(Path(__file__).parents[2] / "stored/pickles_v2/comparison.pkl")
    notebook.show(f"import pickle; pickle.load(open({stored!r}, 'rb'))")
    output = notebook.page.locator(".jp-OutputArea")
    verdict = output.frame_locator("iframe").locator("h1").text_content()
    expect(output.locator("h1")).to_be_hidden()
    notebook.page.evaluate(f"for (const cell of {PANEL}.model.cells) cell.trusted = false")
    expect(output.locator("iframe")).to_have_count(0)
    expect(output.get_by_role("heading", name=verdict)).to_be_visible()
    expect(output.get_by_role("row", name="Return, median seed")).to_be_visible()


def test_the_mouse_drags_and_the_buttons_work(notebook):
    notebook.show(WIDGET)
    assert near(eventually(notebook.look), (60, 180))
    mouse = notebook.page.mouse
    mouse.move(**notebook.on_screen(60, 180))
    mouse.down()
    mouse.move(**notebook.on_screen(300, 120), steps=4)
    eventually(lambda: near(notebook.look(), (300, 120)))
    mouse.up()

    notebook.button("Pause").click()
    notebook.button("Reset").click()
    notebook.button("Step").click()
    expect(notebook.status).to_have_text("0.01 s")
    assert near(notebook.look(), (60, 180))
    notebook.run("assert not scene.mouse_joint().attached")
    notebook.button("Run").click()
    notebook.wait_until_running()


def test_a_drag_is_recorded_as_actions(notebook, tmp_path):
    notebook.show(f"fx2d_gym.live_widget('Drag', 'mouse', out={str(tmp_path)!r}, episodes=1, max_episode_steps=25)")
    expect(notebook.status).to_contain_text("0 of 1 recorded")
    notebook.canvas.click(trial=True)
    notebook.page.mouse.move(**notebook.on_screen(*notebook.look(ORANGE) - (0, 150)))
    notebook.page.mouse.down()
    expect(notebook.status).to_contain_text("1 of 1 recorded")
    notebook.page.mouse.up()
    (episode,) = MinariDataset(tmp_path / "data")
    assert len(episode) == 25 and episode.observations[-1, 1] > episode.observations[0, 1] + 0.5  # The crate rose.


def test_a_finger_drags_the_cranes_load_on_a_phone(notebook):
    page, devtools = notebook.page, notebook.page.context.new_cdp_session(notebook.page)

    def touch(kind, *pixels):
        points = [notebook.on_screen(*pixel) | {"id": finger} for finger, pixel in enumerate(pixels)]
        devtools.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    notebook.command("application:toggle-left-area")
    page.set_viewport_size(PHONE)
    try:
        notebook.show("widget = fx2d_gym.live_widget('Crane', 'pid'); widget")
        notebook.rewind()
        assert page.locator(".fx2d-live").evaluate("root => root.scrollWidth <= root.parentElement.clientWidth")
        notebook.canvas.click(trial=True)  # waits until it has stopped moving
        load, miss = notebook.look(ORANGE), np.array([0, 26])
        goal = load + np.array([-60, -40])
        touch("Start", load + miss)
        touch("Start", load + miss, (500, 40))
        touch("Move", goal + miss, (520, 60))
        notebook.button("Run").dispatch_event("click")
        eventually(lambda: near(notebook.look(ORANGE), goal, 10))
        notebook.run("assert widget.live.scene.mouse_joint().entity.name == 'load'")
        touch("End")
        eventually(lambda: not near(notebook.look(ORANGE), goal, 30))
    finally:
        page.set_viewport_size(DESKTOP)


def test_sliders_take_typed_values_and_arrow_keys_and_can_be_restored(notebook):
    notebook.show(WIDGET)
    (position, position_box), (p, p_box) = map(notebook.slider, ["<b>rail position", "<b>rail P"])
    keyboard, ticks = notebook.page.keyboard, notebook.page.locator(".fx2d-tick")

    def expect_gains(*gains):
        notebook.rewind()
        notebook.run(f"assert scene.get_joint('<b>rail').get_pid() == {gains}, scene.get_joint('<b>rail').get_pid()")

    position.fill("1.5")
    eventually(lambda: near(notebook.look(BLUE), (330, 30)))
    expect(notebook.page.locator(".fx2d-readouts span")).to_have_text(["target 1.500 m", "actual 1.500 m"])
    expect(ticks).to_have_text(["-2", "-1", "0", "1", "2"])
    expect(notebook.page.locator(".fx2d-plot")).to_contain_text("<b>rail (m)time (s)")

    p_box.click(click_count=3)
    keyboard.type("1000\n", delay=50)  # beyond the slider's end, while frames arrive
    expect(notebook.button("Restore <b>rail P to 100")).to_be_enabled()
    expect(p_box).to_be_focused()  # since leaving the box applies its value too
    expect_gains(1000, 0, 20)
    p_box.fill("-1")
    keyboard.press("Enter")
    assert p_box.evaluate("box => box.validity.rangeUnderflow")
    expect_gains(1000, 0, 20)
    expect(p_box).to_have_value("1000")

    notebook.button("Restore <b>rail P to 100").click()
    p.focus()
    for key in "ArrowUp", "ArrowRight", "Shift+ArrowRight", "ArrowLeft":
        keyboard.press(key)
    notebook.slider("<b>rail D")[1].press("Shift+ArrowDown")
    expect_gains(144, 0, 12)
    notebook.button("Restore gains").press("Enter")
    expect_gains(100, 0, 20)
    expect(p).to_have_value("100")
    expect(position_box).to_have_value("1.5")


def test_two_views_agree_and_so_does_a_reloaded_page(notebook):
    notebook.show(f"{PUCK}; widget = fx2d_gym.live_widget(scene, size=(480, 240), overlay=True); widget", "widget")
    slow, forces = (notebook.page.get_by_role("checkbox", name=name) for name in ("slow", "forces"))
    expect(forces.last).to_be_checked()
    expect(slow).to_have_count(2)
    slow.first.click()
    expect(slow.last).to_be_checked()
    notebook.rewind()
    expect(notebook.status).to_have_text(["0.00 s"] * 2)

    notebook.command("docmanager:save")
    notebook.page.reload()
    expect(notebook.status).to_have_text(["0.00 s"] * 2)
    assert all(box.is_checked() for box in slow.all() + forces.all())
    notebook.button("Run").last.click()
    notebook.wait_until_running()


def test_a_page_that_closes_in_mid_drag_lets_go_of_the_body(notebook, lab):
    notebook.show(WIDGET)
    notebook.rewind()
    notebook.command("docmanager:save")
    other = Notebook(notebook.page.context.browser.new_page(viewport=DESKTOP))
    other.page.goto(lab.replace("/lab/", "/lab/workspaces/other/"))
    assert near(eventually(other.look), (60, 180))
    other.canvas.click(trial=True)
    other.page.mouse.move(**other.on_screen(60, 180))
    other.page.mouse.down()
    eventually(lambda: notebook.holds("scene.mouse_joint().attached"))
    notebook.run("heard = widget._heard")
    eventually(lambda: notebook.holds("widget._heard > heard"))  # though it is paused, and the pointer is still
    other.page.close()
    notebook.button("Run").click()
    eventually(lambda: notebook.holds("not scene.mouse_joint().attached"))


def test_it_says_that_a_cell_is_running_and_waits_for_it(notebook, tmp_path):
    notebook.show(WIDGET)
    notebook.wait_until_running()
    wait = f"while not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.05)"
    notebook.start(f"import os, time\nbefore = scene.time\n{wait}\nassert scene.time == before")
    try:
        expect(notebook.notice).to_contain_text("The kernel is busy")
    finally:
        (tmp_path / "go").touch()
    notebook.finish()
    notebook.wait_until_running()


def test_it_recovers_from_lost_replies_and_obeys_each_click_once(notebook):
    notebook.show(WIDGET)
    notebook.rewind()
    notebook.run("widget.send = lambda *reply: None")
    notebook.button("Step").click()
    expect(notebook.notice).to_contain_text("Trying again")
    notebook.run("del widget.send")
    expect(notebook.notice).to_be_empty()
    expect(notebook.status).to_have_text("0.01 s")


def test_it_runs_on_after_reconnect_to_kernel(notebook):
    notebook.show(WIDGET)
    notebook.wait_until_running()
    notebook.command("kernelmenu:reconnect-to-kernel")
    notebook.wait_until_running()
    notebook.rewind()


@pytest.mark.parametrize("paused", [False, True])
def test_it_says_that_the_kernel_was_restarted(notebook, paused):
    notebook.show(WIDGET)
    notebook.rewind() if paused else notebook.wait_until_running()
    notebook.page.evaluate(f"{PANEL}.sessionContext.restartKernel().then(() => null)")
    expect(notebook.notice).to_contain_text("Run the cell again")
    expect(notebook.button("Reset")).to_be_disabled()
    notebook.wait_for_kernel()
