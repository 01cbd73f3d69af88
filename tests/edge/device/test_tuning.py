import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import interpreter
from helpers import of_type, said, signed
from profiles import profile_of

from signloop.edge import InputError, run, save_clip
from signloop.firmware_config import power_mode

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these settings")


def of_each_thread(ask):
    answers = []
    for thread in os.listdir("/proc/self/task"):
        try:
            answers.append(ask(int(thread)))
        except ProcessLookupError:
            continue
    return answers


def details(events):
    return [status["detail"] for status in of_type(events, "status") if status["state"] == "not_applied"]


@pytest.fixture
def moment():
    return signed("wave").clip.select(slice(5))


def test_every_thread_is_pinned_for_as_long_as_the_run(motions, moment, tmp_path):
    before = os.sched_getaffinity(0)
    events = run(motions, moment, profile=profile_of(tmp_path, f"cpu.cores = [{max(before)}]"))
    assert all(cores == {max(before)} for cores in of_each_thread(os.sched_getaffinity))
    assert details(events) == []
    assert all(cores == before for cores in of_each_thread(os.sched_getaffinity))
    with pytest.raises(InputError, match="back end"):
        run(motions, moment, profile=tmp_path / "mine.toml", backend="none")
    assert os.sched_getaffinity(0) == before


def test_what_the_machine_lacks_is_a_status_and_stops_nothing(motions, tmp_path, monkeypatch):
    monkeypatch.setattr(power_mode, "MODES", tmp_path / "absent")
    profile = profile_of(tmp_path, 'cpu.cores = [1023]\njetson.power_mode = "15W"')
    events = list(run(motions, signed("wave").clip, profile=profile))
    mode, cores = details(events)
    assert mode.startswith("jetson.power_mode: this is no Jetson")
    assert cores.startswith("cpu.cores: [1023] are not all online and permitted, so it runs on")
    assert said(events) == ["wave"]


def test_every_thread_has_the_priority_while_it_runs_in_real_time(motions, moment, tmp_path):
    if subprocess.run(["chrt", "--rr", "7", "true"], capture_output=True).returncode:
        pytest.skip("real-time priority is not permitted here")
    profile = profile_of(tmp_path, "cpu.realtime_priority = 7")

    def priorities():
        return set(of_each_thread(lambda thread: os.sched_getparam(thread).sched_priority))

    for realtime, during in ((True, {7}), (False, {0})):
        events = run(motions, moment, profile=profile, realtime=realtime)
        assert priorities() == during
        assert details(events) == []
        assert priorities() == {0}


def test_a_priority_that_is_not_permitted_is_reported_with_its_remedy():
    program = """
import os, resource
from signloop.edge.device.tuning import prioritised
resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))
if os.getuid() == 0:
    os.setuid(65534)
with prioritised(7, print):
    print(os.sched_getparam(0).sched_priority)
"""
    status, priority = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert "7 was refused (Operation not permitted), so it runs at ordinary priority. It needs 'ulimit -r'" in status
    assert priority == "0"


def test_back_end_and_threads_reach_every_network_and_a_flag_overrides_them(motions, moment, tmp_path, monkeypatch):
    real, threads = interpreter.Interpreter, []

    def counting(**options):
        threads.append(options["num_threads"])
        return real(**options)

    monkeypatch.setattr(interpreter, "Interpreter", counting)
    profile = profile_of(tmp_path, 'backend = "onnx"\nthreads = 2')
    list(run(motions, moment, profile=profile))
    assert threads == []
    depth = replace(moment, depth=np.zeros((5, 32, 32), np.uint16), intrinsics=np.array([20.0, 20, 16, 16]))
    list(run(motions, depth, profile=profile, backend="litert"))
    assert threads == [2] * (len(motions.manifest.networks) + 1)


def test_the_source_and_its_mirror_come_from_the_profile_unless_they_are_given(motions, tmp_path):
    save_clip(signed("swipe_left").clip, tmp_path / "take.npz")
    profile = profile_of(tmp_path, '[camera]\nsource = "take.npz"\nmirror = true')
    assert said(list(run(motions, profile=profile))) == ["swipe_right"]
    assert said(list(run(motions, profile=profile, mirror=False))) == ["swipe_left"]
    assert said(list(run(motions, signed("clap").clip, profile=profile))) == ["clap"]
    with pytest.raises(InputError, match="source: none was given"):
        run(motions)
