import itertools
import json
import threading
from dataclasses import replace

import pytest
from helpers import of_type, said, signed
from profiles import ScriptedClock, play, profile_of

from signloop.edge import Clip, InputError, run
from signloop.edge.core.outbox import MAX_WAITING_EVENTS, detached
from signloop.edge.device.tuning import open_profile
from signloop.edge.runtime.pacing import SILENCE, newest
from signloop.edge.runtime.stats import Latencies

SHEDDING_ORDER = ("frame-events", "provisional-words", "second-choices")


def test_a_quick_loop_ticks_once_at_each_frame_time(recogniser):
    clip = signed("clap wave", rest_s=4).clip
    events, ticks = play(recogniser, clip, lambda t: 0.002)
    assert [began for began, _ in ticks] == pytest.approx(clip.t.tolist())
    assert [status["state"] for status in of_type(events, "status")] == ["heartbeat"]
    assert (events[-1]["frames"], events[-1]["dropped"], events[-1]["deadline_misses"]) == (len(clip.t), 0, 0)
    assert events[-1]["latency_ms"]["p99"] == pytest.approx(2, rel=0.02)


def test_after_a_stall_old_frames_are_dropped_and_counted(recogniser):
    clip = signed("clap wave").clip
    events, ticks = play(recogniser, clip, lambda t: 0.31 if t == 0.5 else 0.001)
    assert max(began - captured for began, captured in ticks) < 1 / 30
    assert (events[-1]["dropped"], events[-1]["deadline_misses"]) == (8, 1)
    assert events[-1]["frames"] == len(clip.t) - 8
    assert said(events) == ["clap wave"]


def test_overload_sheds_in_order_and_recovers(recogniser):
    events, _ = play(recogniser, signed("clap wave", "knock clap").clip, lambda t: 0.05 if t < 4.5 else 0.001)
    statuses = [event for event in of_type(events, "status") if event["state"] != "heartbeat"]
    assert [status["detail"] for status in statuses] == [
        *(f"shed: {', '.join(SHEDDING_ORDER[:count])}" for count in (1, 2, 3)),
        "nothing is shed",
    ]
    assert not of_type(events[statuses[2]["seq"] : statuses[3]["seq"]], "word", "body")
    assert {"word", "body"} <= {event["type"] for event in events[statuses[3]["seq"] :]}
    assert said(events) == ["clap wave", "knock clap"]


def test_a_profile_sets_the_budget_and_what_is_shed(recogniser, tmp_path):
    profile = open_profile(profile_of(tmp_path, '[loop]\nbudget_ms = 10\nshed = ["provisional-words"]'))
    events, _ = play(recogniser, signed("clap wave").clip, lambda t: 0.015, profile=profile)
    assert [status["detail"] for status in of_type(events, "status")] == ["shed: provisional-words"]
    assert events[-1]["frames"] == events[-1]["deadline_misses"] == len(of_type(events, "body"))
    assert not of_type(events, "word")
    assert said(events) == ["clap wave"]


def test_a_reader_that_never_reads_does_not_hold_up_the_loop_or_lose_results():
    finished = threading.Event()

    def events():
        yield from ({"type": "sentence" if seq % 100 == 0 else "body", "seq": seq} for seq in range(5_000))
        finished.set()

    reader = detached(events(), threading.Event())
    received = [next(reader)]
    assert finished.wait(60)
    received += reader
    assert len(received) <= MAX_WAITING_EVENTS + 1
    assert [event["seq"] for event in of_type(received, "sentence")] == list(range(0, 5_000, 100))


def test_percentiles_are_within_a_bin_of_the_truth():
    latencies = Latencies()
    for ms in range(1, 1001):
        latencies.add(ms / 1e3)
    assert latencies.summary_ms() == pytest.approx({"p50": 500, "p99": 990, "max": 1000}, rel=0.011)


def test_events_have_the_documented_fields(motions):
    events = json.loads(json.dumps(list(run(motions, signed("clap wave", "?").clip, frames=True)), allow_nan=False))
    timed = {"source", "frame", "t"}
    assert {event["type"]: set(event) - {"type", "run_id", "seq"} for event in events} == {
        "body": timed | {"joints"},
        "word": timed | {"pack", "gloss", "start", "end", "confidence"},
        "sentence": timed | {"pack", "glosses", "spans", "confidence", "alternatives", "start", "end"},
        "rejected": timed | {"pack", "reason", "alternatives", "start", "end"},
        "summary": {"frames", "dropped", "deadline_misses", "latency_ms", "cpu_ms_per_frame"},
    }
    assert [event["seq"] for event in events] == list(range(len(events)))
    assert len({event["run_id"] for event in events}) == 1


def test_a_file_gives_the_same_events_every_time_and_frame_by_frame(motions):
    clip = signed("clap wave", "knock").clip
    runs = [clip, clip, frames_of(replace(clip, t=clip.t + 64))]
    first, *others = ([{**e, "run_id": ""} for e in run(motions, source, name="x")][:-1] for source in runs)
    assert said(first) == ["clap wave", "knock"]
    assert others == [first, first]


def test_two_packs_read_one_source(pack_copy):
    sentences = of_type(run(["motions", pack_copy], signed("wave").clip), "sentence")
    assert [(event["pack"], event["glosses"]) for event in sentences] == [("motions", ["wave"]), ("pack", ["wave"])]


def test_stop_ends_an_endless_source_with_a_summary(motions):
    clip, stop = signed("wave").clip, threading.Event()
    endless = (replace(clip, t=clip.t + lap * len(clip.t) / 30) for lap in itertools.count())
    events = []
    for event in run(motions, endless, stop=stop):
        events.append(event)
        if len(said(events)) == 3:
            stop.set()
    assert said(events) == ["wave"] * 3
    assert events[-1]["type"] == "summary"


def frames_of(clip):
    return (clip.select(slice(i, i + 1)) for i in range(len(clip.t)))


def test_a_live_tracker_has_each_frame_read_before_it_gives_the_next(motions):
    clip, answered = signed("clap wave").clip, threading.Semaphore(0)

    def tracker():
        for frame in frames_of(clip):
            yield frame
            assert answered.acquire(timeout=30)

    events = []
    for event in run(motions, tracker(), realtime=True, frames=True):
        events.append(event)
        if event["type"] == "body":
            answered.release()
    assert said(events) == ["clap wave"]
    assert (events[-1]["frames"], events[-1]["dropped"]) == (len(clip.t), 0)


def test_a_live_source_gives_only_its_newest_frame_and_then_its_error():
    taken, sent = threading.Event(), threading.Event()

    def frames():
        yield 0
        taken.wait(30)
        yield from (1, 2, 3)
        sent.set()
        raise OSError("unplugged")

    arrivals = (one for one in newest(frames(), ScriptedClock(), threading.Event()) if one[0] is not SILENCE)
    assert next(arrivals)[0] == 0
    taken.set()
    sent.wait(30)
    assert next(arrivals)[0] == 3
    with pytest.raises(OSError, match="unplugged"):
        next(arrivals)


@pytest.mark.parametrize("unit", [0, 30, 1000])
def test_single_frames_that_are_not_timed_in_seconds_are_refused(motions, unit):
    clip = signed("wave").clip
    with pytest.raises(InputError, match="must be in seconds"):
        list(run(motions, frames_of(replace(clip, t=clip.t * unit))))


def test_time_goes_on_when_the_sources_clock_is_set_back(motions):
    clips = [signed("wave").clip, signed("clap").clip]
    events = list(run(motions, clips))
    assert said(events) == ["wave", "clap"]
    assert of_type(events, "sentence")[1]["start"] > clips[0].t[-1]


def test_a_source_that_lacks_what_the_pack_needs_is_refused_by_name(motions):
    clip = signed("wave").clip
    with pytest.raises(InputError, match=r"'motions' needs 3-D joints \(head\)"):
        run(motions, Clip(clip.t, clip.joints[:, 1:], clip.joint_names[1:]))
    with pytest.raises(InputError, match="this source has 2-D joints"):
        run(motions, replace(clip, joints=clip.joints[..., :2]))
