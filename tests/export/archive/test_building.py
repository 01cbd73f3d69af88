import os
import re
import subprocess
import sys
import textwrap
import zipfile
from dataclasses import replace

import pytest
from devices import write_wheel
from helpers import ROOT
from in_process import signloop

from signloop.edge import InputError, load_pack
from signloop.edge.core.clip import Modalities
from signloop.edge.device import layout
from signloop.edge.maintenance.store_sources import packs_to_install
from signloop.export import build_archive
from signloop.export.archive import building
from signloop.export.archive.listing import read_listing
from signloop.export.archive.own_wheel import FOLDERS, write_own_wheel

pytestmark = pytest.mark.usefixtures("quick_zips")

ARM_ELF = b"\x7fELF" + bytes(14) + b"\xb7\0"


def listing_of(path):
    with zipfile.ZipFile(path) as archive:
        return read_listing(archive)


def versions(listing):
    return dict(name.removeprefix("wheels/").split("-")[:2] for name in listing.under("wheels"))


def test_each_jetpack_gets_its_own_wheels_and_what_is_included(tmp_path, motions):
    (given := tmp_path / "my files").mkdir()
    write_wheel(given, "pycuda", "2026.1", "cp312-cp312-linux_aarch64", needs=["old-python-only"])
    (given / "libk4a.so.1.4").write_bytes(ARM_ELF)
    (given / "notes.txt").touch()
    done = signloop("deploy", "motions", "-o", "6.zip", cwd=tmp_path)
    assert "sudo signloop update 6.zip" in done.stderr and "sudo python3 6.zip" in done.stderr
    six = versions(listing_of(tmp_path / "6.zip"))
    assert (six["av"], six["numpy"]) == ("18.101", "1.26.4")
    assert {"arm_only", "old_python_only", "opencv_python_headless", "pip", "signloop"} <= set(six)
    assert "opencv_python" not in six
    seven = listing_of(build_archive(motions, tmp_path / "7.zip", jetpack=7, include=[given]))
    assert "wheels/av-18.101-cp312-cp312-manylinux_2_38_aarch64.whl" in seven.sha256
    assert (set(versions(seven)) - set(six), seven.under("lib")) == ({"pycuda"}, ["lib/libk4a.so.1.4"])
    (pack,) = packs_to_install([tmp_path / "7.zip"])
    assert (pack.name, pack.manifest, pack.contents) == ("motions", motions.manifest, motions.contents)

    before = (tmp_path / "6.zip").read_bytes()
    with pytest.raises(InputError, match=r"pycuda.*does not run on JetPack 6"):
        build_archive(motions, tmp_path / "6.zip", include=[given])
    with pytest.raises(InputError, match=r"wheels for JetPack 6: .*unheard-of"):
        build_archive(motions, tmp_path / "6.zip", include=[write_wheel(given, "needy", "1", needs=["unheard-of"])])
    assert (tmp_path / "6.zip").read_bytes() == before
    assert sorted(os.listdir(tmp_path)) == ["6.zip", "7.zip", "my files"]


def test_other_targets_and_packs_alone_with_a_profile_only_if_one_is_named(tmp_path):
    def deployed(*options):
        assert signloop("deploy", "motions", "-o", "a.zip", *options, cwd=tmp_path).returncode == 0
        return listing_of(tmp_path / "a.zip")

    pi = deployed("--target", "pi5")
    assert (pi.target.machine, pi.target.python, "arm_only" in versions(pi)) == ("aarch64", "3.11", True)
    packs = deployed("--packs-only", "--without", "pose")
    assert (packs.target, packs.without, versions(packs), "profile.toml" in packs.sha256) == (None, ["pose"], {}, False)
    assert "profile.toml" in deployed("--packs-only", "--profile", "kiosk").sha256
    assert "Choose jetson, pi5" in signloop("deploy", "motions", "-o", "a.zip", "--target", "pi4", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('backend = "tensorrt"', "needs a pycuda wheel"),
        ('backend = "onyx"', "no back end 'onyx'"),
        ('backend = "onnx:tflite-int8"', "no models for the back end"),
        ('backend = "tflite-runtime"', "does not exist for Python 3.12"),
        ('camera.kinect_library = "lib"', "relative path"),
        ('sinks.file = "/home/me/events.jsonl"', "may not write"),
        ('mqtt.queue = "/var/lib/signloop/../queue"', "may not write to mqtt.queue"),
        ('kiosk.dataset = "takes"', "may not write to kiosk.dataset"),
        ('mqtt.password_file = "password"', "mqtt.password_file is a relative path"),
        ('kiosk.phrases = "/home/me/phrases.csv"', "can't see kiosk.phrases"),
        ('kiosk.serve = "lobby"', "not HOST:PORT"),
        ("treads = 2", "unknown key"),
    ],
)
def test_a_profile_that_can_not_work_on_the_device_is_refused(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        build_archive("motions", tmp_path / "out.zip", jetpack=7, profile=tmp_path / "mine.toml")


def test_files_that_can_not_work_on_the_device_are_refused(tmp_path, monkeypatch):
    def refused(cause, *include, output="out.zip"):
        with pytest.raises(InputError, match=cause):
            build_archive("motions", tmp_path / output, include=[tmp_path / name for name in include])

    for name, content in {
        "a.txt": b"",
        "a-1-py3-none-any.whl": b"",
        "a_1_amd64.deb": b"!<arch>\ndebian-binary",
    }.items():
        (tmp_path / name).write_bytes(content)
    refused("nothing there can be installed", "a.txt")
    refused("no such file", "b.txt")
    refused("no wheel", "a-1-py3-none-any.whl")
    refused("another processor", "a_1_amd64.deb")
    (tmp_path / "libx86.so").write_bytes(ARM_ELF.replace(b"\xb7", b"\x3e"))
    refused("no library for aarch64", "libx86.so")
    refused("no Signloop archive", output="a.txt")
    (tmp_path / "libbig.so").write_bytes(ARM_ELF)
    monkeypatch.setattr(building, "MAX_ARCHIVE_BYTES", 10)
    refused("would be over", "libbig.so")


def test_building_needs_no_pytorch():
    program = "import sys; from signloop.export import build_archive; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_paths_that_the_guides_give_can_work_on_the_device(tmp_path):
    for page in ("kiosk", "fleet", "field", "rover"):
        example = re.findall(r"```toml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(encoding="utf-8"), re.S)[0]
        (tmp_path / "mine.toml").write_text(textwrap.dedent(example), encoding="utf-8")
        building._device_profile(tmp_path / "mine.toml", tmp_path / "copy.toml")


def test_the_wheel_takes_every_folder_and_the_pages(tmp_path):
    with zipfile.ZipFile(write_own_wheel(tmp_path)) as wheel:
        assert {"signloop/edge/kiosk/pages/kiosk.html", "signloop/edge/kiosk/pages/kiosk.js"} <= set(wheel.namelist())
    assert sorted(FOLDERS) == sorted(marker.parent.name for marker in ROOT.glob("*/py.typed"))


def test_the_installer_and_the_unit_agree():
    unit = (ROOT / "firmware_config/signloop.service").read_text().split()
    variables = layout.cache_variables(layout.STATE) | {"DISPLAY": layout.SERVICE_DISPLAY, "User": layout.SERVICE_USER}
    variables |= {layout.HEALTH_VARIABLE: layout.HEALTH, "RuntimeDirectory": layout.HEALTH.parent.name}
    words = {word.removeprefix("Environment=") for word in unit}
    assert {f"{name}={value}" for name, value in variables.items()} <= words
    assert {f"ExecStart={layout.HOME}/current/venv/bin/signloop", str(layout.STATE), str(layout.PROFILE)} <= words


def test_a_device_gets_the_body_models_when_it_needs_them_and_downloads_nothing(tmp_path, motions, landmarks):
    def own_wheel(packs):
        with zipfile.ZipFile(build_archive(packs, tmp_path / "a.zip")) as archive:
            (name,) = [name for name in archive.namelist() if name.startswith("wheels/signloop-")]
            return zipfile.ZipFile(archive.extract(name, tmp_path))

    assert "signloop/edge/packs/people/pack.json" not in own_wheel("gestures").namelist()
    flat = replace(motions, manifest=motions.manifest.model_copy(update={"inputs": Modalities(hand_dims=2)}))
    own_wheel(flat).extractall(site := tmp_path / "site")
    # With a file in its place, the cache can neither give nor take anything.
    environment = os.environ | {"PYTHONPATH": str(site), "SIGNLOOP_CACHE": str(tmp_path / "a.zip")}
    code = "from signloop.edge import load_pack; print(load_pack('people').folder)"
    found = subprocess.run([sys.executable, "-c", code], env=environment, cwd=site, capture_output=True, text=True)
    assert found.stdout.strip() == str(site / "signloop" / "edge" / "packs" / "people")
    assert load_pack(found.stdout.strip()).contents == load_pack("people").contents
