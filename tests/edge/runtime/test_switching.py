import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hands import showing
from helpers import of_type, said, signed
from profiles import profile_of

from signloop.edge import InputError
from signloop.edge.core.events import Status
from signloop.edge.core.options import RunOptions
from signloop.edge.device.tuning import open_profile
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.running import start
from signloop.edge.runtime.switching import PackSwitch
from signloop.edge.sources import clip_stream
from signloop.simulation.hands.video import filmed


def started(packs, source, profile=None, stop=None, **hooks):
    stop = stop or threading.Event()
    return start(packs, source, open_profile(profile), RunOptions(), stop, hooks=Hooks(**hooks))


def test_packs_change_while_frames_go_on_and_bad_ones_change_nothing(motions, pack_copy, tmp_path):
    clip, switch, frames = signed("wave").clip, PackSwitch(), []

    def change():
        for bad, cause in ([tmp_path / "absent"], "absent"), (["gestures"], "needs colour"), ([], "empty"):
            with pytest.raises(InputError, match=cause):
                switch.to(bad)
            assert switch.packs == [motions]
        switch.to([pack_copy])

    def source(caller):
        yield clip
        changing, rest = caller.submit(change), clip.select(slice(1))
        while not changing.done():
            yield replace(rest, t=rest.t + len(frames) / 30)
        changing.result()
        yield clip

    with ThreadPoolExecutor(1) as caller:
        events = list(
            started(motions, source(caller), switch=switch, on_tick=(lambda _, one, __: frames.append(one.t),))
        )
    assert said(events) == ["wave", "wave"]
    assert [event["pack"] for event in of_type(events, "sentence")] == ["motions", "pack"]
    assert [(event["state"], event["detail"]) for event in of_type(events, "status")] == [("switched", "pack")]
    assert [pack.name for pack in switch.packs] == ["pack"]
    with pytest.raises(InputError, match="no loop is running"):
        switch.to([motions])


def test_packs_change_while_the_camera_is_lost(motions, pack_copy):
    switch, stop = PackSwitch(), threading.Event()

    def frames():
        yield Status("camera_lost", "unplugged")
        stop.wait(60)

    camera = replace(clip_stream("camera", [signed("wave").clip]), frames=frames(), is_camera=True)
    events = started(motions, camera, stop=stop, switch=switch)
    assert next(events)["state"] == "camera_lost"
    switch.to([pack_copy])
    stop.set()
    assert [event.get("state", event["type"]) for event in events] == ["switched", "summary"]


def test_a_change_of_packs_ends_the_command_and_disarms(tmp_path):
    profile = profile_of(tmp_path, '[commands]\narm = "ok"\ngestures = {peace = "go"}')
    film, switch, hands = filmed([(showing("ok"), 24), (showing("peace"), 30)]), PackSwitch(), []

    def frames(caller):
        for frame in film.frames:
            yield frame
            if frame.index == 38:
                changing = caller.submit(switch.to, ["gestures"])
                while not changing.done():
                    yield Status("awake", "the stream's time stands still")
                    threading.Event().wait(0.05)

    with ThreadPoolExecutor(1) as caller:
        source = replace(film, frames=frames(caller))
        on_tick = (lambda _, __, results: hands.extend(one["pack"] for one in of_type(results, "hands")),)
        events = list(started("gestures", source, profile, switch=switch, on_tick=on_tick))
    told = [event.get("state") or event["phase"] for event in of_type(events, "command", "status")]
    assert [one for one in told if one not in ("hold", "awake")] == ["armed", "start", "end", "disarmed", "switched"]
    assert of_type(events, "command")[-1]["frame"] == 38
    assert hands == ["gestures"] * 54


def test_a_hand_keeps_its_id_over_a_change_of_packs():
    right = showing("peace", (250, 120), 90)
    film, switch = (
        filmed([(showing("ok", (70, 120), 90), 3), (showing("ok", (70, 120), 90, right), 9), (right, 12)]),
        PackSwitch(),
    )

    def frames(caller):
        for frame in film.frames:
            yield frame
            changing = caller.submit(switch.to, ["gestures", "pose"]) if frame.index == 20 else None
            while changing and not changing.done():
                yield Status("awake", "the stream's time stands still")
                threading.Event().wait(0.05)

    with ThreadPoolExecutor(1) as caller:
        events = of_type(started("gestures", replace(film, frames=frames(caller)), switch=switch), "hands")
    after = [(event["pack"], [hand["id"] for hand in event["hands"]]) for event in events if event["frame"] == 21]
    assert after == [("gestures", [1]), ("pose", [1])]
