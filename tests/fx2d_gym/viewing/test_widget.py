"""The kernel's half of the widget, given the messages that pages send."""

import pytest

import fx2d_gym
from fx2d_gym.viewing import widget as module
from fx2d_sim import parse_scene

PUCK = (
    "{scene: {size: [4, 4], gravity: [0, 0]}, entities: {puck: {pose: [2, 2, 0], collision: {geometry: {circle: 1}}}}}"
)


def ask(widget, page, *events):
    replies = []
    widget.send = lambda content, buffers: replies.append(content)
    widget._receive(widget, {"page": page, "number": 1, "events": events}, [])
    return replies[0]


@pytest.fixture
def widget():
    return fx2d_gym.live_widget(parse_scene(PUCK), size=40)


@pytest.mark.parametrize("pages", [1, 2, 5])
def test_it_keeps_real_time_however_many_pages_show_it(widget, monkeypatch, pages):
    start = module.perf_counter()
    for frame in range(41):
        for page in range(pages):
            monkeypatch.setattr(module, "perf_counter", lambda now=start + frame / 20 + page / 1000: now)
            ask(widget, page)
        if frame == 0:
            before = widget.live.time
    assert widget.live.time - before == pytest.approx(2.0, abs=0.011)


def test_an_event_that_is_sent_again_is_obeyed_once(widget):
    ask(widget, "a", [1, "step"])
    reply = ask(widget, "a", [1, "step"], [2, "step"])
    assert (reply["status"], reply["obeyed"]) == ("0.02 s", 2)
    assert ask(widget, "b", [1, "step"])["status"] == "0.03 s"


def test_a_page_holds_a_body_until_it_falls_silent(widget, monkeypatch):
    def held_after(seconds, page, *events):
        monkeypatch.setattr(module, "perf_counter", lambda: start + seconds)
        ask(widget, page, *events)
        return widget.live.scene.mouse_joint().attached

    start = module.perf_counter()
    assert not held_after(0.0, "a")
    assert held_after(0.0, "a", [1, "press", 20, 20, 4])
    assert held_after(0.5, "b", [1, "release", 0, 0, 4])
    assert held_after(5.0, "a")
    assert held_after(5.5, "b")
    assert not held_after(6.5, "b")


def test_the_sliders_start_at_the_tuned_gains():
    sliders = fx2d_gym.live_widget("Crane", "pid").setup["sliders"]
    tuned = fx2d_gym.reference_baseline("Crane").parameters
    assert {slider["name"]: slider["start"] for slider in sliders if slider["gain"]} == tuned
