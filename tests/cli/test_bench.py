import json
import os
import pty
import subprocess
import threading

import in_process
import pytest
from devices import unrunnable
from helpers import SIGNLOOP, signed, signloop
from profiles import profile_of

from signloop.edge import save_clip
from signloop.edge.core.options import RunOptions
from signloop.edge.device import power
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.pack import write_pack
from signloop.edge.maintenance.timing import measure
from signloop.edge.recognisers.signs.recogniser import SignRecogniser
from signloop.edge.sinks.mqtt import publisher


def test_with_no_arguments_it_times_each_stage_of_the_depth_pipeline():
    done = signloop("bench", "--seconds", "0.5")
    report = json.loads(done.stdout)
    stages = {row["stage"]: row for row in report["stages"]}
    assert list(stages) == ["source", "body tracker", "pack motions", "end of stream", "whole tick"]
    for name in ("body tracker", "pack motions", "whole tick"):
        p50, p99, worst = stages[name]["latency_ms"].values()
        assert 0 < p50 <= p99 <= worst <= stages["whole tick"]["latency_ms"]["max"]
        assert stages[name]["calls"] == report["frames"] > 0
    assert 0 < report["memory_mb"]["resident"] <= report["memory_mb"]["peak"]
    assert "simulated" in done.stderr


def test_a_terminal_gets_a_table(tmp_path):
    clip = signed("wave").clip
    save_clip(clip, tmp_path / "clip.npz")
    ours, theirs = pty.openpty()
    subprocess.run([*SIGNLOOP, "bench", "motions", "--source", "clip.npz"], stdout=theirs, cwd=tmp_path, check=True)
    lines = [line.split() for line in os.read(ours, 10_000).decode().splitlines()]
    os.close(ours)
    os.close(theirs)
    assert lines[0] == ["Stage", "Calls", "p50", "ms", "p99", "ms", "Worst", "ms"]
    assert lines[2][:3] == ["pack", "motions", str(len(clip.t))]
    assert lines[-1][0] == "Memory"


def test_slow_ticks_show_in_their_stage_and_as_misses_and_no_sink_is_written(motions, tmp_path, monkeypatch):
    update = SignRecogniser.update

    def sometimes_slow(self, observation):
        threading.Event().wait(0.02 if observation.frame.t > 0.9 else 0)
        return update(self, observation)

    monkeypatch.setattr(SignRecogniser, "update", sometimes_slow)
    monkeypatch.setattr(publisher, "Publisher", lambda *_: pytest.fail("it went to the broker"))
    text = 'loop.budget_ms = 15\nsinks.file = "events.jsonl"\nmqtt.host = "localhost"'
    profile = open_profile(profile_of(tmp_path, text))
    report = measure([motions], signed("wave").clip.select(slice(33)), profile, RunOptions(), 600, threading.Event())
    assert (report["frames"], report["budget_ms"]) == (33, 15)
    assert report["deadline_misses"] >= 5
    assert report["stages"][1]["latency_ms"]["p99"] >= 20
    assert not (tmp_path / "events.jsonl").exists()


def test_a_pack_that_reads_landmarks_gets_rendered_hands(landmarks):
    done = signloop("bench", "isl", "--seconds", "0.1")
    assert done.returncode == 0, done.stderr
    assert {"hand landmarks", "pack isl"} <= {row["stage"] for row in json.loads(done.stdout)["stages"]}


def test_a_jetson_s_rails_are_read_during_the_run(motions, tmp_path, monkeypatch):
    (monitor := tmp_path / "1-0040/hwmon/hwmon1").mkdir(parents=True)
    for name, value in {"in1_label": "VDD_IN", "in1_input": 5000, "curr1_input": 1240, "in2_label": "NC"}.items():
        (monitor / name).write_text(f"{value}\n")
    monkeypatch.setattr(power, "MONITORS", tmp_path)
    report = measure([motions], signed("wave").clip, open_profile(None), RunOptions(), 600, threading.Event())
    assert report["power_w"] == {"VDD_IN": 6.2}


def test_the_report_has_a_row_for_each_back_end_also_where_one_fails(motions, tmp_path, trials_here):
    broken = unrunnable(motions, "onnx")
    write_pack(tmp_path / "mine", broken.manifest, broken.contents)
    save_clip(signed("wave").clip.select(slice(9)), tmp_path / "clip.npz")
    done = in_process.signloop("bench", tmp_path / "mine", "--report", "--source", tmp_path / "clip.npz", "--no-mirror")
    report = json.loads(done.stdout)
    rows = {row["backend"]: row for row in report["packs"][0]["results"]}
    assert report["machine"]["backends"]["litert"] == "works" and "numpy" in report["machine"]["libraries"]
    assert rows["litert"]["parity"]["ok"] and rows["litert"]["run"]["frames"] + rows["litert"]["run"]["dropped"] == 9
    assert (rows["onnx"]["parity"]["ok"], rows["onnx"]["run"]) == (False, None)
