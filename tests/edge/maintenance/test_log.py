import csv
import json
import time
import zipfile
from datetime import date, datetime, timedelta

import pytest
from helpers import signed
from in_process import signloop
from profiles import profile_of
from released.scenes import STORED

from signloop.edge import load_pack, run
from signloop.edge.core.sink import SinkSettings
from signloop.edge.device.tuning import open_profile
from signloop.edge.maintenance.bundle import journal_lines
from signloop.edge.maintenance.log_reading import read_logs
from signloop.edge.maintenance.log_reports import time_span
from signloop.edge.maintenance.store import manifest_checksum
from signloop.edge.sinks.log import open_event_log

TUESDAY = datetime.fromisoformat("2026-03-17T23:30:00+05:30")


def line(at, boot, uptime_s, *glosses, **fields):
    event = {"type": "sentence", "glosses": glosses, "confidence": 0.9, "pack": "isl", "pack_checksum": "12e345678901"}
    stamp = {"time": at.isoformat(), "device": "hut", "boot": boot, "uptime_s": uptime_s, "run_id": boot}
    return json.dumps((fields or event) | stamp) + "\n"


@pytest.fixture
def log(tmp_path):
    """Three boots: with a good clock, with one that is set after a while, and with one that is never set."""
    epoch, wednesday = TUESDAY.replace(1970, 1, 1), TUESDAY + timedelta(hours=10)
    (tmp_path / "events.jsonl.1").write_text(
        line(TUESDAY, "a", 50, "hello")
        + line(TUESDAY + timedelta(seconds=9), "a", 59, type="rejected", reason="unsure")
        + '{"type": "sent\n'
        + line(epoch, "b", 30, "early")
    )
    (tmp_path / "events.jsonl").write_text(
        line(wednesday, "b", 630, type="status", state="heartbeat", detail="") + line(TUESDAY, "c", 20, "lost")
    )
    return tmp_path / "events.jsonl"


def shown(*arguments):
    return [json.loads(text) for text in signloop("log", *arguments, "--json").stdout.splitlines()]


def test_a_run_logs_its_results_with_date_device_and_checksum(motions, tmp_path):
    profile = profile_of(tmp_path, 'sinks.file = "events.jsonl"\nmqtt.device = "hut"')
    events = list(run(motions, signed("wave clap").clip, profile=profile))
    sentence, summary = shown(tmp_path / "events.jsonl")
    assert sentence.items() >= next(event for event in events if event["type"] == "sentence").items()
    assert (sentence["device"], summary["type"]) == ("hut", "summary")
    assert sentence["pack_checksum"] == manifest_checksum(motions.folder)
    assert abs(datetime.fromisoformat(sentence["time"]).timestamp() - time.time()) < 100
    assert load_pack(STORED / "packs/hand-signs").checksum == manifest_checksum(STORED / "packs/hand-signs")


def test_landmarks_holds_and_repeats_are_left_out_and_a_new_pack_has_its_own_checksum(tmp_path, monkeypatch):
    def hands(label):
        return {"type": "hands", "pack": "gestures", "hands": [{"label": label, "landmarks": [[0, 0]] * 21}]}

    def status(state):
        return {"type": "status", "state": state, "detail": ""}

    checksums, profile = {"gestures": "old"}, open_profile(profile_of(tmp_path, 'sinks.file = "events.jsonl"'))
    sink = open_event_log(SinkSettings(profile, False, print, pack_checksums=checksums.copy))
    checksums["gestures"] = "new"
    commands = [{"type": "command", "name": "go", "phase": phase} for phase in ("start", "hold", "hold", "end")]
    states = ["camera_lost"] * 3 + ["camera_back", "camera_lost", "camera_back", "switched"] + ["heartbeat"] * 3
    for event in (*map(hands, ["none", "like", "like"]), *commands, *map(status, states), hands("fist")):
        sink.put(event)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    sink.put(status("heartbeat"))
    sink.close()
    records = list(read_logs([tmp_path / "events.jsonl"]))
    assert [one.what for one in records] == ["like", "go", "go", *states[2:8], "fist", "heartbeat"]
    assert [one.line.pack_checksum for one in records if one.line.hands] == ["old", "new"]
    assert "landmarks" not in (tmp_path / "events.jsonl").read_text()
    assert {one.clock for one in records[:-1]} == {"corrected"}


def test_a_day_is_the_devices_own_and_a_wrong_clock_is_corrected_or_told(log):
    assert [(one["clock"], one["time"][:19]) for one in shown(log, f"{log}.1") if "glosses" in one] == [
        ("as written", "2026-03-17T23:30:00"),
        ("corrected", "2026-03-18T09:20:00"),
        ("wrong", "2026-03-17T23:30:00"),
    ]
    done = signloop("log", log, "--on", "2026-03-17", "--type", "Sentence")
    assert done.stdout == "Tue 2026-03-17 23:30:00   hut  sentence  hello  (90%)  [isl]\n"
    assert "wrong one, which are left out: 1" in done.stderr and "damaged lines that are left out: 1" in done.stderr
    assert [one["type"] for one in shown(log, "--since", "2026-03-17 23:30:05", "--until", "2026-03-17")] == [
        "rejected"
    ]
    assert [one["glosses"] for one in shown(log, "--containing", "EAR", "--pack", "12e345678901")] == [["early"]]
    assert "No event" in signloop("log", log, "--device", "gate").stderr
    assert time_span("Tuesday", date(2026, 3, 23)) == (datetime(2026, 3, 17), datetime(2026, 3, 18))
    assert time_span("2026-03-17 14", date.today()) == (datetime(2026, 3, 17, 14),) * 2
    assert "no day or time" in signloop("log", log, "--on", "03/04/2026").stderr


def test_the_summary_counts_each_day(log):
    tuesday, wednesday, undated = shown(log, "--summary")
    assert (tuesday["day"], tuesday["counts"]) == (
        "2026-03-17 Tuesday",
        {"rejected": {"unsure": 1}, "sentence": {"hello": 1}},
    )
    assert (wednesday["times"], undated["day"]) == (["09:20:00", "09:30:00"], "no date")
    assert "hut, 2026-03-17 Tuesday, 23:30:00 to 23:30:09, 1 run" in signloop("log", log, "--summary").stdout


def test_an_arm_signal_is_found_and_counted_by_its_label(tmp_path):
    signals = [line(TUESDAY, "a", 1, type="signal", person=1, label=label) for label in ("go_back", None, "stop")]
    (log := tmp_path / "events.jsonl").write_text("".join(signals))
    assert shown(log, "--summary")[0]["counts"] == {"signal": {"go_back": 1, "stop": 1}}
    assert [one["label"] for one in shown(log, "--containing", "back")] == ["go_back"]


def test_the_releases_logs_are_read_whole():
    for file in (STORED.parent / "events").glob("*.jsonl"):
        events = [json.loads(text) for text in file.read_text().splitlines()]
        assert [record.event for record in read_logs([file])] == events
    assert len(signloop("log", file).stdout.splitlines()) == len(events) > 0


def test_a_table_holds_no_formula_and_never_replaces_a_log(tmp_path):
    said = {"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "a;-2": "a;'-2", "1/2": "'1/2", 'नमस्ते, "ji"': 'नमस्ते, "ji"'}
    (log := tmp_path / "events.jsonl").write_text("".join(line(TUESDAY, "a", 1, gloss) for gloss in said))
    assert "Wrote 5 events" in signloop("log", log, "--csv", tmp_path / "out.csv").stderr
    table = (tmp_path / "out.csv").read_bytes()
    rows = list(csv.DictReader(table.decode("utf-8-sig").splitlines()))
    assert [row["what"] for row in rows] == list(said.values())
    assert [rows[0][key] for key in ("time", "confidence", "pack_checksum")] == [
        "2026-03-17 23:30:00",
        "0.9",
        "'12e345678901",
    ]
    assert "End it in .csv" in signloop("log", log, "--csv", log).stderr
    assert signloop("log", log, "absent.jsonl", "--csv", tmp_path / "out.csv").returncode == 2
    assert (tmp_path / "out.csv").read_bytes() == table


@pytest.mark.parametrize(
    "text", ["a,b\n" * 1000, "\n" * 2**25, "[" * 3_000_000, '{"type": 3}\n{"glosses": []}\n'], ids=len
)
def test_another_kind_of_file_is_refused(tmp_path, text):
    (tmp_path / "other").write_text(text)
    assert "no event log" in signloop("log", tmp_path / "other").stderr


@pytest.mark.parametrize("ending", [b"\r", b"\r\n"])
def test_any_line_end_is_read_and_a_wrong_byte_spoils_only_its_line(tmp_path, ending):
    lines = [f'{{"type": "word", "gloss": "{gloss}"}}'.encode() for gloss in ("नमस्ते", "lost", "voilà")]
    (log := tmp_path / "events.jsonl").write_bytes(b"\xef\xbb\xbf" + ending.join(lines).replace(b"lost", b"\xff"))
    assert [one["gloss"] for one in shown(log)] == ["नमस्ते", "voilà"]


def test_a_bundle_has_nothing_that_was_said_and_no_secret(log, tmp_path, trials_here):
    with log.open("a") as file:
        for fields in (
            {"type": "status", "state": "chosen", "detail": "hello"},
            {"type": "status", "state": "camera_lost", "detail": "rtsp://me:hunter2@localhost/a is silent"},
            {"type": "rejected", "reason": "unsure", "alternatives": [{"glosses": ["hello"]}], "source": "hello.mp4"},
            {"type": "command", "name": "hello", "phase": "start"},
            {"type": "hands", "hands": [{"label": "hello"}]},
        ):
            file.write(line(TUESDAY, "c", 30, **fields))
    (tmp_path / "password").write_text("hunter2")
    settings = 'sinks.file = "events.jsonl"\n[mqtt]\nusername = "hunter2"\npassword_file = "password"'
    (state := tmp_path / "var/lib/signloop").mkdir(parents=True)
    options = ("--profile", profile_of(tmp_path, settings), "--state", state, "--source", "absent.npz")
    assert "is no bundle" in signloop("doctor", *options, "--bundle", log).stderr
    assert signloop("doctor", *options, "--bundle", tmp_path / "support.zip").returncode == 1
    with zipfile.ZipFile(tmp_path / "support.zip") as bundle:
        held = {name: bundle.read(name).decode() for name in bundle.namelist()}
    assert [word for word in ("hello", "early", "hunter2") if word in str(held)] == []
    assert (len(held["events.jsonl"].splitlines()), "is silent" in held["events.jsonl"]) == (10, True)
    assert "absent.npz" in held["doctor.txt"] and "Current release: none" in held["releases.txt"]
    assert "signloop" in json.loads(held["bundle.json"])["packages"]


def test_of_the_journal_a_bundle_takes_only_what_is_known_to_be_technical():
    messages = {
        "Watchdog timeout (limit 30s)!": "1",
        '  File "loop.py", line 9, in run': "7",
        "KeyError: 'hello'": "7",
        '{"type": "sentence", "glosses": ["hello"]}': "7",
        '{"type": "status", "state": "chosen", "detail": "hello"}': "7",
        "hello": "7",
    }
    entries = ({"MESSAGE": text, "_PID": pid, "__REALTIME_TIMESTAMP": "0"} for text, pid in messages.items())
    kept = [text.removeprefix("0.000 ") for text in journal_lines(entries)]
    assert kept == [*list(messages)[:2], "KeyError", '{"type": "status", "state": "chosen"}']
