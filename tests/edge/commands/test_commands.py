"""From images to commands, through the loop."""

import itertools
import threading
import time
from dataclasses import replace

import pytest
from hands import WALL, showing
from helpers import of_type, signed
from profiles import profile_of

from signloop.edge import InputError, run
from signloop.edge.core.events import QueuedEvent, Status
from signloop.edge.core.outbox import MAX_WAITING_EVENTS, Outbox
from signloop.edge.core.slowness import Slowness
from signloop.edge.runtime.pacing import MonotonicClock
from signloop.simulation.hands.video import filmed

RULES = '[commands]\narm = "ok"\nstop = ["stop", "palm"]\ngestures = {peace = "go"}\nsentences = {clap = "honk"}\n'


@pytest.fixture
def rover(tmp_path):
    return profile_of(tmp_path, RULES)


def brief(events):
    told = [event for event in of_type(events, "command", "status") if event.get("phase") != "hold"]
    return [event.get("state") or f"{event['name']} {event['phase']}" for event in told]


def going(*more):
    return filmed([(showing("ok"), 30), (showing("peace"), 30), *more])


def test_arm_go_and_a_bystander_s_stop(rover):
    both = showing("palm", (50, 110), 85, showing("peace"))
    events = list(run("gestures", going((both, 15), (showing("peace"), 30)), profile=rover))
    assert brief(events) == ["armed", "go start", "go end", "stop start", "disarmed", "stop end"]
    go, stop = (event["t"] for event in events if event.get("phase") == "start")
    assert (1.3 <= go <= 1.4, 2 < stop <= 2.2) == (True, True)


def test_a_lost_hand_ends_its_command_within_the_lease(rover):
    events = of_type(run("gestures", going((WALL, 30)), profile=rover), "command")
    assert [event["phase"] for event in events[-2:]] == ["hold", "end"]
    assert events[-2]["t"] < 2 < events[-1]["t"] <= events[-2]["t"] + events[-2]["valid_for_s"]


def test_the_end_of_the_source_ends_the_command_and_disarms(rover):
    assert brief(run("gestures", going(), profile=rover)) == ["armed", "go start", "go end", "disarmed"]


def test_a_source_that_raises_ends_the_command_first(rover):
    stream, events = going(), []

    def frames():
        yield from stream.frames
        raise InputError("video", "it is damaged", "Copy it again.")

    with pytest.raises(InputError, match="damaged"):
        for event in run("gestures", replace(stream, frames=frames()), profile=rover):
            events.append(event)
    assert brief(events) == ["armed", "go start", "go end", "disarmed"]


def test_the_threshold_can_be_given_to_run_and_too_few_frames_are_said(rover):
    assert brief(run("gestures", going(), profile=rover, min_confidence=1)) == []
    assert brief(run("gestures", filmed([(showing("ok"), 12)], fps=4), profile=rover)) == ["too_slow"]
    slowness = Slowness("why", ticks=2)
    heard = [event["state"] for is_slow in [1, 0, 1, 1, 0, 1, *[0] * 60] for event in slowness.note(bool(is_slow))]
    assert heard == ["too_slow", "fast_again"]


@pytest.mark.parametrize(("fault", "least_s", "most_s"), [("hangs", 0.199, 0.3), ("fails", 0, 0)])
def test_a_camera_that_stops_ends_the_command_within_its_lease(rover, monkeypatch, fault, least_s, most_s):
    stream, was_read, is_silent, ended = going(), threading.Semaphore(0), threading.Event(), threading.Event()
    # The clock moves only in the silence, by the 0.05 s of each wait, so a busy machine changes nothing.
    waits = itertools.count(1)
    monkeypatch.setattr(MonotonicClock, "now", lambda _: 0.05 * next(waits) if is_silent.is_set() else 0.0)

    def frames():
        for frame in stream.frames:
            yield frame
            was_read.acquire(timeout=60)
        if fault == "fails":
            yield Status("camera_lost", "unplugged")
        else:
            is_silent.set()
        in_time.append(ended.wait(20))

    camera, in_time, ends = replace(stream, frames=frames(), is_live=True, is_camera=True), [], []
    for event in run("gestures", camera, profile=rover, frames=True):
        if event["type"] == "hands":
            was_read.release()
        elif event.get("phase") == "end":
            ends.append(round(event["t"] - round(59 / 30, 4), 3))
            ended.set()
    assert (len(ends), in_time) == (1, [True])
    assert least_s <= ends[0] <= most_s


def test_a_sentence_is_a_command_where_no_arming_is_asked_for(tmp_path):
    profile = profile_of(tmp_path, '[commands.sentences]\n"Clap wave" = "honk"')
    assert brief(run("motions", signed("clap", "clap wave").clip, profile=profile)) == ["honk start", "honk end"]


def test_commands_that_nothing_could_stop_are_off(rover):
    assert brief(run("motions", signed("clap").clip, profile=rover)) == ["not_applied"]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ('stop = ["plam"]', "'plam': no gestures pack knows it"),
        ('arm = "ok"\ngestures = {OK = "go"}', "'ok' only one use"),
        ('gestures = {none = "go"}', "'none' no use"),
        ('gestures = {ok = " "}', "commands.gestures.ok"),
        ("hold_s = 0", "hold_s can't be 0"),
    ],
)
def test_rules_that_cannot_work_are_refused(tmp_path, rules, cause):
    with pytest.raises(InputError, match=cause):
        run("gestures", going(), profile=profile_of(tmp_path, f"[commands]\n{rules}"))


def test_a_slow_reader_gets_no_lease_that_ran_out_and_every_stop_and_end():
    outbox = Outbox()
    for name, phase in (("go", "start"), ("go", "hold"), ("go", "end"), ("stop", "start")):
        outbox.put(QueuedEvent({"type": "command", "name": name, "phase": phase, "valid_for_s": 0.01}))
    time.sleep(0.02)
    outbox.close()
    current = filter(None, (queued.current() for queued in outbox))
    assert [(event["name"], event["phase"]) for event in current] == [("go", "end"), ("stop", "start")]
    outbox.put(QueuedEvent({"type": "command", "name": "go", "phase": "end"}))
    for _ in range(2 * MAX_WAITING_EVENTS):
        outbox.put(QueuedEvent({"type": "sentence"}))
    assert outbox.get().event["phase"] == "end"
