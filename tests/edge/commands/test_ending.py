"""A command's `end` comes before anything that may block."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hands import showing
from profiles import profile_of

from signloop.edge.core.events import Status
from signloop.edge.core.options import RunOptions
from signloop.edge.device.tuning import open_profile
from signloop.edge.perception import search
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.running import start
from signloop.edge.runtime.switching import PackSwitch
from signloop.simulation.hands.video import filmed

RULES = "[commands]\nhold_s = 0.1\ngestures = {peace = 'go'}\n"


@pytest.mark.parametrize("cause", ["the packs change", "the stream ends"])
def test_the_end_does_not_wait_for_a_search(tmp_path, monkeypatch, cause):
    film, switch, happened, reset = filmed([(showing("peace"), 8)]), PackSwitch(), [], search.Search.reset

    def waiting_reset(search):
        if threading.current_thread() is threading.main_thread():
            happened.append("wait")
        reset(search)

    def frames(caller):
        yield from film.frames
        if cause == "the packs change":
            changing = caller.submit(switch.to, ["gestures"])
            while not changing.done():
                yield Status("awake", "the stream's time stands still")
                threading.Event().wait(0.05)

    profile, hooks = open_profile(profile_of(tmp_path, RULES)), Hooks(switch=switch)
    with ThreadPoolExecutor(1) as caller:
        source = replace(film, frames=frames(caller))
        events = start("gestures", source, profile, RunOptions(), threading.Event(), hooks=hooks)
        monkeypatch.setattr(search.Search, "reset", waiting_reset)
        # The loop's own clock must not end the command while the new packs load.
        monkeypatch.setattr("signloop.edge.runtime.pacing.MonotonicClock.now", lambda _: 0.0)
        for event in events:
            happened += [event["phase"]] if event["type"] == "command" else []
    assert happened[happened.index("wait") - 2 :][:3] == ["hold", "end", "wait"]


def test_the_end_does_not_wait_for_a_stuck_camera_to_be_released(tmp_path, monkeypatch):
    monkeypatch.setattr("signloop.edge.runtime.pacing.MonotonicClock.now", lambda _: 0.0)
    film, ticked, in_time = filmed([(showing("peace"), 8)]), threading.Semaphore(0), []
    stop, ended = threading.Event(), threading.Event()

    def frames():
        for frame in film.frames:
            yield frame
            ticked.acquire(timeout=60)
        in_time.append(ended.wait(2.5))

    def on_tick(stream, frame, results):
        if frame.index == 7:
            stop.set()
        ticked.release()

    camera = replace(film, frames=frames(), is_live=True, is_camera=True)
    profile = open_profile(profile_of(tmp_path, RULES))
    for event in start("gestures", camera, profile, RunOptions(), stop, hooks=Hooks(on_tick=on_tick)):
        if event.get("phase") == "end" and stop.is_set():
            ended.set()
    assert in_time == [True]
