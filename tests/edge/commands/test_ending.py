"""A command's `end` comes before anything that may block."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hands import showing
from profiles import profile_of

from signloop.edge import run, searching
from signloop.edge.device.tuning import open_profile
from signloop.edge.loop import Monitors
from signloop.edge.running import Choices, start
from signloop.edge.sources import Notice
from signloop.edge.switching import PackSwitch
from signloop.simulation.hands.video import filmed

RULES = "[commands]\nhold_s = 0.1\ngestures = {peace = 'go'}\n"


@pytest.mark.parametrize("cause", ["the packs change", "the stream ends"])
def test_the_end_does_not_wait_for_a_search(tmp_path, monkeypatch, cause):
    film, switch, happened, reset = filmed([(showing("peace"), 8)]), PackSwitch(), [], searching.Search.reset

    def waiting_reset(search):
        if threading.current_thread() is threading.main_thread():
            happened.append("wait")
        reset(search)

    def frames(caller):
        yield from film.frames
        if cause == "the packs change":
            changing = caller.submit(switch.to, ["gestures"])
            while not changing.done():
                yield Notice("awake", "the stream's time stands still")
                threading.Event().wait(0.05)

    profile, monitors = open_profile(profile_of(tmp_path, RULES)), Monitors(switch=switch)
    with ThreadPoolExecutor(1) as caller:
        source = replace(film, frames=frames(caller))
        events = start("gestures", source, profile, Choices(), threading.Event(), monitors=monitors)
        monkeypatch.setattr(searching.Search, "reset", waiting_reset)
        # The loop's own clock must not end the command while the new packs load.
        monkeypatch.setattr("signloop.edge.pacing.MonotonicClock.now", lambda _: 0.0)
        for event in events:
            happened += [event["phase"]] if event["type"] == "command" else []
    assert happened[happened.index("wait") - 2 :][:3] == ["hold", "end", "wait"]


def test_the_end_does_not_wait_for_a_camera_to_be_released(tmp_path):
    film, stop, started, ended = filmed([(showing("peace"), 3000)]), *(threading.Event() for _ in range(3))

    def frames():
        for frame in film.frames:
            if started.wait(1 / 30):
                break
            yield frame
        # The loop is waiting for a frame by now.
        ended.wait(0.08)
        stop.set()
        in_time.append(ended.wait(2))

    camera, in_time = replace(film, frames=frames(), is_live=True, is_camera=True), []
    for event in run("gestures", camera, profile=profile_of(tmp_path, RULES), stop=stop):
        if event["type"] == "command":
            (ended if event["phase"] == "end" and started.is_set() else started).set()
    assert in_time == [True]
