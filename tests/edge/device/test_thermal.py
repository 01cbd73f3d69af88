import threading
from collections import deque

import pytest
from helpers import of_type, said, signed
from profiles import play, profile_of, set_zones, states

from signloop.edge import run
from signloop.edge.device import thermal
from signloop.edge.device.thermal import Thermometer, hottest_c
from signloop.edge.device.tuning import open_profile
from signloop.edge.runtime.hooks import Hooks


@pytest.fixture(autouse=True)
def zones(tmp_path, monkeypatch):
    monkeypatch.setattr(thermal, "ZONES", tmp_path)
    return tmp_path


def test_the_hottest_zone_of_the_chip_counts(zones):
    assert hottest_c() is None
    set_zones(zones, CPU_therm=47_400, tj_thermal=51_250, gpu_thermal=-256_000, cv0_thermal="", PMIC_Die=100_000)
    (zones / "thermal_zone9").mkdir()
    assert hottest_c() == 51.25


def test_it_is_hot_from_one_limit_down_to_the_other(zones):
    statuses, seen = [], []
    thermometer = Thermometer(open_profile("field").jetson, statuses.append)
    for reading in (79_000, 80_000, 79_000, "", 81_000, 71_000, 70_000, 79_000):
        set_zones(zones, cpu_thermal=reading)
        thermometer.poll()
        seen.append(int(thermometer.is_hot))
    assert seen == [0, 1, 1, 1, 1, 1, 0, 0]
    assert [status.state for status in statuses] == ["hot", "cooled"]


def test_a_hot_loop_sheds_and_halves_its_rate_and_still_reads(zones, recogniser):
    statuses = deque()
    thermometer = Thermometer(open_profile(None).jetson, statuses.append)

    def hot_at_first(t):
        set_zones(zones, cpu_thermal=95_000 if t < 6 else 60_000)
        thermometer.poll()
        return 0.001

    clip = signed("clap wave", "knock clap", rest_s=2).clip
    events, ticks = play(recogniser, clip, hot_at_first, hooks=Hooks(thermometer=thermometer, statuses=statuses))
    hot, cooled, heartbeat = of_type(events, "status")
    assert (hot["state"], cooled["state"], heartbeat["detail"][-5:]) == ("hot", "cooled", "60 °C")
    assert [sum(began <= t < began + 1 for _, t in ticks) for began in (1, 7)] == [15, 30]
    assert not of_type(events[hot["seq"] : cooled["seq"]], "word", "body")
    assert {"word", "body"} <= {event["type"] for event in events[cooled["seq"] :]}
    assert (said(events), events[-1]["dropped"]) == (["clap wave", "knock clap"], 0)


def test_a_run_in_real_time_heeds_its_profiles_limit_and_a_file_does_not(zones, motions):
    set_zones(zones, cpu_thermal=65_000)
    profile, clip = profile_of(zones, "[jetson]\nhot_c = 60\ncool_c = 50"), signed("wave").clip
    assert "hot" in (event.get("state") for event in run(motions, clip, profile=profile, realtime=True))
    assert states(run(motions, clip, profile=profile)) == []


def test_a_sensor_that_hangs_holds_up_no_tick(motions, monkeypatch):
    asked, done = threading.Event(), threading.Event()

    def hang():
        asked.set()
        done.wait()

    monkeypatch.setattr(thermal, "hottest_c", hang)
    *_, summary = run(motions, signed("wave").clip.select(slice(10)), realtime=True)
    assert asked.wait(60)
    done.set()
    assert summary["frames"] + summary["dropped"] == 10
