"""Faults that strike while a command is active."""

import errno
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from brokers import ABSENT, MOSQUITTO, Mosquitto, Subscriber, until
from fake_webcam import plug_in
from hands import showing, write_video
from helpers import SIGNLOOP, of_type, said, signed
from profiles import profile_of, states

from signloop.edge import run
from signloop.edge.core.errors import HangError
from signloop.edge.core.events import Status
from signloop.edge.core.options import RunOptions
from signloop.edge.device.tuning import open_profile
from signloop.edge.perception import search
from signloop.edge.runtime import pacing
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.running import start
from signloop.edge.sources import camera, clip_stream
from signloop.simulation.hands.video import filmed

RULES = "[commands]\nhold_s = 0.1\ngestures = {peace = 'go'}\n"
needs_broker = pytest.mark.skipif(MOSQUITTO is None, reason=ABSENT)


@pytest.fixture(scope="module")
def images():
    return [frame.colour for frame in filmed([(showing("peace"), 30)]).frames]


@pytest.fixture
def over():
    """Frees whatever a test has made hang."""
    event = threading.Event()
    yield event
    event.set()


class Webcam:
    """Shows the gesture. Once the command is active it gives what `fault` gives, if there is one."""

    def __init__(self, images, fault=None):
        self._images, self._fault, self.strikes = itertools.cycle(images), fault, threading.Event()

    def __iter__(self):
        while not (self.strikes.wait(0.03) if self._fault else time.sleep(0.03)):
            yield next(self._images)
        yield from self._fault()

    def events(self, monkeypatch, folder, *later):
        plug_in(monkeypatch, self, *later)
        with closing(run("gestures", "0", profile=profile_of(folder, RULES))) as events:
            for event in events:
                if event["type"] == "command":
                    self.strikes.set()
                yield event


def is_ended(events):
    return of_type(events, "command")[-1]["phase"] == "end"


def take_until(events, is_last):
    taken = [next(events)]
    while not is_last(taken[-1]):
        taken.append(next(events))
    return taken


@pytest.mark.parametrize("fault", ["unplugged", "garbage", "frozen", "stuck"])
def test_a_camera_that_fails_ends_the_command_and_is_read_again(images, monkeypatch, tmp_path, over, fault):
    def garbage():
        yield from (np.zeros(shape, np.uint8) for shape in ((1, 9_000), (0, 0, 3), (240, 320, 2), (1, 9_000, 3)))
        yield np.full((240, 320, 3), np.nan)
        # These are images, though of noise and of another size.
        yield from np.random.default_rng(0).integers(256, size=(3, 17, 801, 3), dtype=np.uint8)

    def frozen():
        while not time.sleep(0.03):
            yield images[0]

    def stuck():
        over.wait()
        yield from Webcam(images)

    monkeypatch.setattr(camera, "STALL_S", 0.05)
    monkeypatch.setattr(camera, "FROZEN_S", 0.05)
    monkeypatch.setattr(camera, "FIRST_RETRY_S", 0.01)
    webcam = Webcam(images, {"unplugged": list, "garbage": garbage, "frozen": frozen, "stuck": stuck}[fault])
    with closing(webcam.events(monkeypatch, tmp_path, None, Webcam(images))) as events:
        before = take_until(events, lambda event: event["type"] == "command")
        monkeypatch.setattr(pacing, "STUCK_S", 0.3 if fault == "stuck" else 60)
        before += take_until(events, lambda event: event.get("state") == "camera_lost")
        over.set()
        after = take_until(events, lambda event: event["type"] == "command")
    assert is_ended(before)
    assert {"frozen": "repeats one picture", "stuck": "not answered"}.get(fault, "no frame") in before[-1]["detail"]
    assert "camera_back" in states(after)


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("camera hangs", HangError, "camera's library"),
        ("camera's thread exits", RuntimeError, "SystemExit"),
        ("back end throws", MemoryError, "tensor"),
        ("back end exits", RuntimeError, "SystemExit"),
        ("search throws", MemoryError, "tensor"),
        ("search hangs", HangError, "search for hands"),
    ],
)
def test_a_part_that_dies_ends_the_command_and_then_the_run(images, monkeypatch, tmp_path, over, fault, error, message):
    def hang():
        monkeypatch.setattr(pacing, "HUNG_S", 0.1)
        over.wait()
        return []

    def invoke(interpreter, real=Interpreter.invoke):
        is_search = threading.current_thread().name.startswith("signloop-search")
        if not webcam.strikes.is_set() or is_search != fault.startswith("search") or fault.startswith("camera"):
            return real(interpreter)
        if fault.endswith("hangs"):
            return over.wait()
        raise SystemExit if fault.endswith("exits") else MemoryError("no room for a tensor")

    webcam, events = Webcam(images, {"camera hangs": hang, "camera's thread exits": sys.exit}.get(fault)), []
    monkeypatch.setattr(Interpreter, "invoke", invoke)
    monkeypatch.setattr("signloop.edge.runtime.loop._RELEASE_S", 0.0)
    with pytest.raises(error, match=message):
        for event in webcam.events(monkeypatch, tmp_path):
            events.append(event)
            if fault == "search hangs" and webcam.strikes.is_set():
                monkeypatch.setattr(search, "HUNG_S", 0.2)
    assert is_ended(events)


def test_a_watcher_that_throws_swallows_no_sentence(motions):
    def watch(stream, frame, results):
        if said(results):
            raise MemoryError

    events, hooks = [], Hooks(on_tick=(watch,))
    with pytest.raises(MemoryError):
        for event in start(
            motions, signed("wave").clip, open_profile(None), RunOptions(), threading.Event(), "", hooks
        ):
            events.append(event)
    assert said(events) == ["wave"]


def test_a_camera_that_stays_away_feeds_the_watchdog_and_does_not_fill_the_log(motions):
    tries, fed = (Status("camera_lost", "none is connected") for _ in range(50)), []
    lost = replace(clip_stream("camera", [signed("wave").clip]), frames=tries, is_camera=True)
    hooks = Hooks(watchdog=lambda: fed.append(True))
    events = list(start(motions, lost, open_profile(None), RunOptions(), threading.Event(), hooks=hooks))
    assert (states(events), len(fed)) == (["camera_lost"], 50)


@pytest.mark.parametrize("jump_s", [-3600, 1e9])
def test_a_clock_that_jumps_in_a_sentence_costs_only_that_one(motions, jump_s):
    done = signed("clap wave", "knock")
    clip, cut = done.clip, 60
    pieces = [clip.select(slice(cut)), replace(clip, t=clip.t + jump_s).select(slice(cut, None))]
    events = list(run(motions, pieces))
    assert [verdict for verdict in said(events) if verdict != "(rejected)"] == ["knock"]
    assert np.diff([event["t"] for event in events[:-1]]).min() >= 0


def test_a_clock_that_jumps_ends_the_command_and_counts_as_no_holding(tmp_path):
    def jumping():
        for frame in filmed([(showing("peace"), 10)]).frames:
            t = frame.t + 3600 * (frame.index >= 8)
            yield replace(frame, t=t)

    events = of_type(
        run("gestures", replace(filmed([]), frames=jumping()), profile=profile_of(tmp_path, RULES)), "command"
    )
    assert (events[0]["phase"], events[-1]["phase"], events[-1]["frame"]) == ("start", "end", 8)


@needs_broker
def test_a_full_disk_stops_no_sentence_from_reaching_the_broker(motions, tmp_path, monkeypatch):
    def no_room(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "events.jsonl").symlink_to("/dev/full")
    monkeypatch.setattr(os, "fsync", no_room)
    with Mosquitto(tmp_path) as broker:
        profile = profile_of(tmp_path, f'sinks.file = "events.jsonl"\n{broker.table()}')
        with closing(run(motions, signed("wave", "clap").clip, profile=profile)) as events:
            taken = take_until(events, lambda event: event.get("glosses") == ["clap"])
            with Subscriber(broker.port) as heard:
                until(lambda: len(heard.on("sentence")) == 2)
    assert said(heard.on("sentence")) == said(taken) == ["wave", "clap"]
    assert ["No space left" in event["detail"] for event in of_type(taken, "status")] == [True, True]


@needs_broker
def test_sigterm_ends_the_command_in_each_sink_and_then_the_process(tmp_path):
    video = write_video(tmp_path / "hand.mkv", (showing("peace"), 300))
    with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as heard:
        profile = profile_of(tmp_path, f'sinks.file = "events.jsonl"\n{RULES}{broker.table()}')
        arguments = ["run", "gestures", "--source", video, "--realtime", "--profile", profile]
        with subprocess.Popen([*SIGNLOOP, *arguments], stdout=subprocess.PIPE) as process:
            lines = map(json.loads, process.stdout)
            events = take_until(lines, lambda event: event["type"] == "command")
            until(lambda: heard.on("status"))
            process.terminate()
            events += lines
        assert until(lambda: [one["cause"] for one in heard.on("status") if one.get("at") and "cause" in one]) == [
            "stopped"
        ]
    logged = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert (process.returncode, is_ended(events), is_ended(logged), logged[-1]["type"]) == (0, True, True, "summary")


KILLED = """
import os, sys, time
from contextlib import closing
from signloop.edge.device.tuning import open_profile
from signloop.edge.sinks.mqtt.publisher import Publisher

with closing(Publisher(open_profile(sys.argv[1]).mqtt, print)) as sink:
    sink.put({"type": "sentence", "run_id": "killed", "glosses": ["wave"]})
    sys.stdin.read()
"""


@needs_broker
def test_after_kill_9_the_will_is_published_and_the_next_run_sends_the_sentence(motions, tmp_path):
    def only_statuses(client):
        client.on_connect = lambda *_: client.subscribe("signloop/+/status", qos=1)

    with Mosquitto(tmp_path) as broker:
        profile = profile_of(tmp_path, broker.table())
        with Subscriber(broker.port, prepare=only_statuses) as heard:
            with subprocess.Popen([sys.executable, "-c", KILLED, profile], stdin=subprocess.PIPE) as process:
                until(lambda: heard.heard and list(tmp_path.glob("queue/sentence-*")))
                process.send_signal(signal.SIGKILL)
            until(lambda: heard.heard[-1]["state"] == "offline")
        with Subscriber(broker.port) as heard:
            will = until(lambda: heard.heard)[0]
            with closing(run(motions, signed("clap").clip, profile=profile)):
                assert until(lambda: heard.on("sentence"))[0]["run_id"] == "killed"
    assert (will["retained"], will["state"], will["cause"]) == (True, "offline", "connection lost")


HUNG = """
import threading
from signloop.cli import main

def app(**_):
    threading.Thread(target=threading.Event().wait).start()
    raise main.HangError("the search hangs.")

main.app = app
main.main()
"""


def test_a_thread_that_hangs_does_not_keep_the_process_from_exiting():
    done = subprocess.run([sys.executable, "-c", HUNG], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.startswith("signloop: the search hangs.")) == (1, True)
