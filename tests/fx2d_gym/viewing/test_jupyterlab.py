"""Pictures, animations and the widget in real JupyterLab, on loopback."""

import io
import json
import os
import secrets
import shutil
import subprocess
import sys

import nbformat
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from watching import eventually, find, near

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]

SCENE = """
scene: {size: [8, 4], gravity: [0, 0]}
entities:
  puck:
    pose: [1, 1, 0]
    physics: {vel_damping: 20}
    collision: {geometry: {rectangle: [0.6, 0.6]}}
    visual: {texture: [255, 0, 0]}
  cart: {pose: [4, 3.5, 0], visual: {geometry: {rectangle: [0.4, 0.4]}, texture: [0, 0, 255]}}
joints:
  <b>rail: {type: prismatic, parent: world, child: cart, position_min: -2, position_max: 2, pid: [100, 0, 20]}
"""
CELLS = [
    f"import fx2d_gym, fx2d_sim\nscene = fx2d_sim.parse_scene({SCENE!r})\nscene",
    "env = fx2d_gym.make('Hopper'); env.reset(); env",
    "fx2d_gym.rollout('Pendulum', steps=20)",
    "fx2d_gym.live_widget(scene, size=(480, 240))",
]
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook with those cells."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)), metadata=kernel)
    nbformat.write(notebook, tmp_path / "a.ipynb")
    token, home = secrets.token_hex(), tmp_path / "jupyter"
    folders = {f"JUPYTER_{name}_DIR": str(home) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.expose_app_in_browser=True"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    variables = os.environ | folders | {"JUPYTER_TOKEN": token}
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=tmp_path, env=variables) as server:
        try:
            eventually(lambda: next(home.glob("jpserver-*-open.html"), None))
            url = json.loads(next(home.glob("jpserver-*.json")).read_text())["url"]
            yield f"{url}lab/tree/a.ipynb?token={token}"
        finally:
            server.terminate()


def test_pictures_animations_and_the_widget(lab):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1300, "height": 2400})
        page.set_default_timeout(240_000)
        page.goto(lab)
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        canvas = page.locator(".fx2d-world")

        def look(colour=(255, 0, 0)):
            return find(Image.open(io.BytesIO(canvas.screenshot())), colour)

        assert near(eventually(look), (60, 180))
        sources = page.eval_on_selector_all(".jp-OutputArea img", "all => all.map(i => i.naturalWidth && i.src)")
        assert [source[:14] for source in sources] == ["data:image/png"] * 2 + ["data:image/gif"]

        box = canvas.bounding_box()
        page.mouse.move(box["x"] + 60, box["y"] + 180)
        page.mouse.down()
        page.mouse.move(box["x"] + 300, box["y"] + 120, steps=4)
        eventually(lambda: near(look(), (300, 120)), 60)
        page.mouse.up()

        page.get_by_label("<b>rail position").fill("1.5")
        eventually(lambda: near(look((0, 0, 255)), (330, 30)), 60)
        page.get_by_label("<b>rail P", exact=True).fill("0")
        page.get_by_role("button", name="Pause", exact=True).click()
        page.get_by_role("button", name="Reset", exact=True).click()
        page.get_by_role("button", name="Step", exact=True).click()
        expect(page.locator(".fx2d-status")).to_have_text("0.01 s", timeout=60_000)
        assert near(look(), (60, 180))
        page.locator(".fx2d-bar").get_by_role("button", name="Run").click()
        page.wait_for_function("parseFloat(document.querySelector('.fx2d-status').textContent) > 1")
        assert near(look((0, 0, 255)), (240, 30))  # with no P, the cart stays where it was reset

        code = "import time; before = scene.time; time.sleep(1); assert scene.time == before"
        run = "code => jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({code}).done"
        assert page.evaluate(run, code)["content"]["status"] == "ok"  # the widget waits while a cell runs
        page.wait_for_function("parseFloat(document.querySelector('.fx2d-status').textContent) > 4")
