import json
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import libk4a
import pytest
from helpers import ROOT, SIGNLOOP, said, signed
from profiles import notify_socket, profile_of, states

from signloop.edge import save_clip
from signloop.edge.core.options import RunOptions
from signloop.edge.device.systemd import supervised
from signloop.edge.device.tuning import open_profile
from signloop.edge.maintenance.store import manifest_checksum
from signloop.edge.recognisers.signs.recogniser import SignRecogniser
from signloop.edge.runtime.hooks import Hooks
from signloop.edge.runtime.running import start

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
READY, FED, STOPPING = b"READY=1\nWATCHDOG=1", b"WATCHDOG=1", b"STOPPING=1"


def waiting(systemd):
    messages = []
    systemd.setblocking(False)
    with suppress(BlockingIOError):
        while True:
            messages.append(systemd.recv(100))
    systemd.settimeout(60)
    return messages


def service(motions, folder, profile):
    """The unit's own command, with its two paths in `folder`."""
    shutil.copytree(motions.folder, folder / f"packs/lobby/1.{manifest_checksum(motions.folder)}")
    (line,) = re.findall(r"^ExecStart=\S+ (.*)", (ROOT / "firmware_config/signloop.service").read_text(), re.M)
    paths = {"/var/lib/signloop": folder, "/etc/signloop/profile.toml": profile_of(folder, profile)}
    return subprocess.Popen([*SIGNLOOP, *(paths.get(word, word) for word in line.split())], stdout=subprocess.PIPE)


def test_a_hung_tick_starves_the_watchdog_though_frames_still_come(motions, monkeypatch):
    clip, update = signed("wave").clip, SignRecogniser.update
    hung, freed, sent, stop = (threading.Event() for _ in range(4))

    def camera():
        yield clip.select(slice(1))
        hung.wait()
        for i in range(1, 20):
            yield clip.select(slice(i, i + 1))
            stop.wait(0.01)
        sent.set()

    def hang(self, observation):
        hung.set()
        freed.wait()
        return update(self, observation)

    monkeypatch.setattr(SignRecogniser, "update", hang)
    with notify_socket(monkeypatch) as systemd, supervised() as watchdog:
        events = start(motions, camera(), open_profile(None), RunOptions(realtime=True), stop, None, Hooks(watchdog))
        assert waiting(systemd) == []
        reader = threading.Thread(target=list, args=(events,), daemon=True)
        reader.start()
        assert sent.wait(60)
        assert waiting(systemd) == [READY]
        freed.set()
        reader.join(60)
        assert waiting(systemd) == [FED]


@pytest.mark.parametrize("abstract", [False, True])
def test_feeding_is_spaced_and_never_waits_for_systemd(monkeypatch, abstract):
    with notify_socket(monkeypatch, abstract) as systemd:
        with supervised() as feed:
            for _ in range(5_000):
                feed()
        assert 0 < len(waiting(systemd)) < 5_000
        monkeypatch.setenv("WATCHDOG_USEC", str(3_600 * 10**6))
        with supervised() as feed:
            feed()
            feed()
        assert waiting(systemd) == [READY, STOPPING]


def test_the_units_command_reads_with_the_installed_pack_into_its_sinks(motions, tmp_path, monkeypatch):
    save_clip(signed("clap wave").clip, tmp_path / "take.npz")
    profile = 'camera.source = "take.npz"\n[sinks]\nstdout = false\nfile = "events.jsonl"'
    with notify_socket(monkeypatch) as systemd:
        monkeypatch.setenv("WATCHDOG_USEC", str(3_600 * 10**6))
        with service(motions, tmp_path, profile) as process:
            assert (process.stdout.read(), process.wait()) == (b"", 0)
        assert waiting(systemd) == [READY, STOPPING]
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert (said(events), events[0]["pack"]) == (["clap wave"], "lobby")


@pytest.mark.skipif(libk4a.library() is None, reason=libk4a.ABSENT)
def test_with_no_camera_at_boot_the_service_is_ready_and_stays_alive(motions, tmp_path, monkeypatch):
    if libk4a.load_k4a(libk4a.library()).k4a_device_get_installed_count():
        pytest.skip("a Kinect is connected")
    profile = f"extends = 'field'\ncamera.kinect_library = '{libk4a.library()}'\njetson.power_mode = ''"
    with notify_socket(monkeypatch) as systemd, service(motions, tmp_path, profile) as process:
        try:
            assert "none is connected" in json.loads(process.stdout.readline())["detail"]
            assert [systemd.recv(100) for _ in range(3)] == [READY, FED, FED]
        finally:
            process.send_signal(signal.SIGTERM)
        events = [json.loads(line) for line in process.stdout]
        assert (process.wait(), waiting(systemd)[-1]) == (0, STOPPING)
    assert set(states(events)) == {"camera_lost"}
    assert events[-1]["type"] == "summary"
