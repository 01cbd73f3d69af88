import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from devices import damage, edition, kinect_libraries, unrunnable
from fake_webcam import plug_in
from in_process import signloop

from signloop.edge import InputError, load_pack
from signloop.edge.backends.trials import Trial
from signloop.edge.device import cameras
from signloop.edge.device.tuning import open_profile
from signloop.edge.maintenance import doctor, doctor_camera, self_test, store_updates
from signloop.edge.maintenance.doctor_camera import check_camera, plugged_in_source
from signloop.edge.maintenance.doctor_opengl import opengl_state
from signloop.edge.maintenance.store import stored_copies


def faults(findings, status="fault"):
    found = [finding for finding in findings if finding.status == status]
    assert all(finding.remedy for finding in found)
    return " | ".join(f"{finding.check}: {finding.detail}" for finding in found)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """An empty /sys and /dev, and a function that plugs a Kinect into them."""
    monkeypatch.setattr(cameras, "SYSTEM", tmp_path / "sys")
    monkeypatch.setattr(cameras, "DEVICE_FILES", tmp_path / "dev")
    monkeypatch.delenv("DISPLAY", raising=False)

    def plug(speed):
        for folder in ("sys/bus/usb/devices/2-1", "sys/bus/usb/devices/2-1:1.0", "dev/bus/usb/002"):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name, value in {"idVendor": "045e", "idProduct": "097c", "busnum": 2, "devnum": 7, "speed": speed}.items():
            (tmp_path / "sys/bus/usb/devices/2-1" / name).write_text(f"{value}\n")
        (tmp_path / "dev/bus/usb/002/007").touch()
        return tmp_path / "dev/bus/usb/002/007"

    return plug


@pytest.fixture
def kinect(tmp_path):
    return open_profile(None, kinect_library=kinect_libraries(tmp_path)).camera


def test_a_kinect_is_checked_from_its_library_to_its_frames(machine, kinect):
    assert plugged_in_source() is None
    machine(5000)
    findings = list(check_camera(plugged_in_source(), kinect))
    assert faults(findings).startswith("opengl: ") and "|" not in faults(findings)
    assert {finding.check for finding in findings if finding.status == "ok"} == {"library", "permissions", "camera"}
    assert findings[-1].detail == "kinect gave 15 frames of depth"


def test_each_fault_of_a_kinect_is_named(machine, kinect):
    machine(480).chmod(0)
    (kinect.kinect_library / "libdepthengine.so.2.0").unlink()
    found = faults(check_camera("kinect", kinect))
    assert "depth engine is missing" in found
    assert "480 Mbit/s" in found
    (kinect.kinect_library / "libk4a.so.1.4").unlink()
    assert "no libk4a is there" in faults(check_camera("kinect", kinect))


def test_a_camera_that_the_user_may_not_open_is_a_fault(machine):
    file, user = machine(5000), os.geteuid()
    file.chmod(0)
    os.seteuid(user or 65534)
    try:
        finding = doctor_camera._may_use(file, "camera", "Join the group.")
    finally:
        os.seteuid(user)
    assert "may not use" in faults([finding])


def test_a_webcam_is_read_and_released(machine, monkeypatch):
    captures = plug_in(monkeypatch, [np.zeros((48, 64, 3), np.uint8)] * 20, None)
    camera = open_profile(None).camera
    assert list(check_camera("0", camera))[-1].detail == "0 gave 15 frames of colour"
    assert captures[0].is_released
    assert "systemctl stop" in list(check_camera("0", camera))[-1].remedy


@pytest.mark.skipif(shutil.which("Xvfb") is None, reason="needs Xvfb: apt install xvfb")
def test_opengl_is_asked_for_its_version(monkeypatch):
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "64x64x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
            monkeypatch.setenv("MESA_GL_VERSION_OVERRIDE", "4.4COMPAT")
            enough = opengl_state()
            monkeypatch.setenv("MESA_GL_VERSION_OVERRIDE", "3.3COMPAT")
            too_old = opengl_state()
        finally:
            server.terminate()
    assert (enough[0][:3], enough[1]) == ("4.4", "")
    assert "needs 4.4" in too_old[0] and "driver" in too_old[1]


@pytest.fixture
def state(tmp_path, motions, monkeypatch):
    monkeypatch.setattr(store_updates, "self_test", lambda *_: None)
    for number in (1, 2):
        store_updates.update_packs(tmp_path, [edition(motions, number)])
    return tmp_path


def test_damage_and_a_cache_that_can_not_be_written_are_faults(state, monkeypatch):
    monkeypatch.setattr(doctor, "run_trials", lambda _: [Trial("litert", 1.0, "right", "")])

    def examined(status="fault"):
        return faults(doctor.examine([], state, open_profile(None), None), status)

    assert (examined(), examined("warning")) == ("", "camera: none was found")
    for copy, fault in zip(stored_copies(state, "signs"), ("runs on its last good", "no copy of signs"), strict=True):
        damage(copy.folder)
        assert fault in examined()
    (state / "file").touch()
    monkeypatch.setenv("SIGNLOOP_CACHE", str(state / "file/cache"))
    assert "may not write to" in examined()


def test_a_back_end_that_fails_is_a_fault_only_where_it_is_needed(motions, monkeypatch):
    parities = [Trial("litert", 1.0, "right", ""), Trial("onnx", None, "wrong", "Use another.")]
    monkeypatch.setattr(doctor, "run_trials", lambda _: parities)
    assert faults(doctor._backends([motions], "auto")) == faults(doctor._backends([motions], "litert")) == ""
    assert faults(doctor._backends([motions], "onnx")) == "backends: motions on onnx: wrong"
    assert "none by that name" in faults(doctor._backends([motions], "onyx"))
    del parities[0]
    assert faults(doctor._backends([motions], "auto")) == "backends: motions on onnx: wrong"


def test_the_command_runs_the_parity_suite_and_exits_with_1_at_a_fault(state, motions, corpus, trials_here):
    store_updates.update_packs(state, [unrunnable(edition(motions, 3), "onnx")])
    (state / "profile.toml").write_text(f'backend = "onnx"\ncamera.source = "{corpus}"')
    done = signloop("doctor", "--json", "--state", state, "--profile", state / "profile.toml")
    report = json.loads(done.stdout)
    statuses = {finding["detail"].partition(":")[0]: finding["status"] for finding in report["findings"]}
    assert (done.returncode, report["ok"]) == (1, False)
    assert [detail for detail, status in statuses.items() if status == "fault"] == ["signs on onnx"]
    assert statuses["signs on litert"] == statuses["body on onnx"] == "ok"


def test_a_kiosks_token_and_phrases_are_read(tmp_path):
    (tmp_path / "mine.toml").write_text('[kiosk]\ntoken_file = "token"\nphrases = "phrases.csv"')
    (tmp_path / "token").write_text("short")
    profile = open_profile(tmp_path / "mine.toml")
    assert [finding.status for finding in doctor._settings(profile)] == ["fault", "fault"]
    (tmp_path / "token").write_text("a-token-for-the-tests")
    (tmp_path / "phrases.csv").write_text("glosses,text\nwave,Hello.")
    assert [finding.status for finding in doctor._settings(profile)] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("named", "faulty"),
    [(["isl"], ["landmarks", "hands"]), (["isl", "gestures"], ["gestures", "landmarks"]), (["motions"], [])],
)
def test_the_networks_that_find_hands_for_a_pack_are_checked_with_it(machine, monkeypatch, named, faulty):
    def trials(pack):
        return [Trial("onnx", 1.0 if pack.manifest.pose is None else None, "wrong", "Use another.")]

    monkeypatch.setattr(doctor, "run_trials", trials)
    found = faults(doctor.examine(named, None, open_profile(None, backend="onnx"), None))
    assert found == " | ".join(f"backends: {name} on onnx: wrong" for name in faulty)


def test_an_update_fails_if_the_networks_that_it_borrows_are_wrong(tmp_path, monkeypatch):
    def trials(pack):
        return [Trial("onnx", None if pack.name == "hands" else 1.0, "wrong", "Use another.")]

    monkeypatch.setattr(self_test, "run_trials", trials)
    (tmp_path / "profile.toml").write_text('backend = "onnx"')
    with pytest.raises(InputError, match="hands on onnx: wrong"):
        self_test.try_packs([load_pack("isl")], tmp_path / "profile.toml")
