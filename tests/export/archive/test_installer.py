"""The installer, always under a temporary root. The system's programs are stand-ins that only note their arguments."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from devices import compile_library, edition, editions, kinect_libraries
from stand_in_releases import HERE, live_device, quick_environment

from signloop.edge.device.layout import cache_variables
from signloop.edge.maintenance.store import installed_packs
from signloop.export.archive import installer, preflight
from signloop.export.archive.building import write_archive
from signloop.export.archive.listing import LISTING, read_listing
from signloop.export.archive.targets import chosen_target


@pytest.fixture(scope="module")
def archive(tmp_path_factory, motions, quick_zips):
    folder = kinect_libraries(tmp_path_factory.mktemp("archive"))
    write_archive(
        [edition(motions, 1)], folder / "here.zip", chosen_target("workstation", 6, None), "desktop", [folder]
    )
    return folder / "here.zip"


def altered(archive, folder, files=None, without=("wheels/",), **fields):
    """A copy with other `files` and `fields` of the listing. The checksums of files that it had stay."""
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(folder / "altered.zip", "w") as new:
        listing = read_listing(old)
        contents = {name: old.read(name) for name in listing.sha256 if not name.startswith(without)} | (files or {})
        for name, content in contents.items():
            new.writestr(name, content)
        sha256 = {name: listing.sha256.get(name) or preflight.checksum(new, name) for name in contents}
        new.writestr(LISTING, replace(listing, sha256=sha256, **fields).to_json())
    return folder / "altered.zip"


def test_an_installed_device_starts_as_its_unit_says_with_nothing_left_to_warm(archive, tmp_path):
    root = tmp_path / "root"
    # With -S, the installer has only the standard library.
    done = subprocess.run([sys.executable, "-I", "-S", archive, "--root", root], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    state, current = root / "var/lib/signloop", root / "opt/signloop/current"
    assert editions(installed_packs(state)) == {"signs": 1}

    def caches():
        # A file that is written again is replaced. Its time changes with every use, which is how the cache is pruned.
        return {path: path.stat().st_ino for path in state.rglob("*") if path.is_file()}

    warmed, unit = caches(), (root / "etc/systemd/system/signloop.service").read_text()
    assert {".nbc", ".timing"} <= {path.suffix for path in warmed}
    words = next(line for line in unit.splitlines() if line.startswith("ExecStart=")).partition("=")[2].split()
    command = [f"{root}{word}" if word.startswith("/") else word for word in words]
    environment = cache_variables(state) | {"LD_LIBRARY_PATH": str(current / "lib")}
    with subprocess.Popen([*command, "--frames"], env=environment, stdout=subprocess.PIPE, cwd=root) as service:
        next(line for line in service.stdout if json.loads(line)["frame"] > 5)
        service.terminate()
        assert json.loads(service.stdout.readlines()[-1])["type"] == "summary"
    assert caches() == warmed

    # That Signloop came from a wheel and has no checkout, and it makes the same wheel again.
    again = "import signloop.export.archive.own_wheel as w; print(w.__file__, w.write_own_wheel(w.Path()))"
    source, wheel = subprocess.check_output(
        [current / "venv/bin/python", "-Ic", again], cwd=tmp_path, text=True
    ).split()
    assert Path(source).is_relative_to(root)
    with zipfile.ZipFile(archive) as outer, zipfile.ZipFile(outer.open(f"wheels/{wheel}")) as first:
        assert zipfile.ZipFile(tmp_path / wheel).namelist() == first.namelist()


@pytest.fixture
def device(monkeypatch):
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.setattr(installer, "make_environment", quick_environment)
        monkeypatch.setattr(os, "sync", lambda: None)
        yield live_device(Path(name), monkeypatch)


def calls(device):
    return (device.root / "calls").read_text().splitlines()


def refusal(archive, device, capsys):
    before = set(device.root.rglob("*"))
    assert installer.install(archive, device) == 2
    assert set(device.root.rglob("*")) == before
    assert all(call.startswith("ldconfig -n") for call in calls(device))
    return capsys.readouterr().err


def test_the_updater_starts_first_and_the_service_last(archive, device, tmp_path):
    assert installer.install(altered(archive, tmp_path), device) == 0
    order = [
        f"usermod --append --groups=video,render {device.user}",
        "systemctl enable signloop-updater.service",
        "systemctl start --no-block signloop-updater.service",
        "ldconfig",
        "systemctl enable signloop.service",
        "systemctl start --no-block signloop.service",
    ]
    assert [call for call in calls(device) if call in order] == order
    assert device.state.owner() == device.user
    replace(device, user="signloop-absent").add_user()
    assert calls(device)[-2].startswith("useradd --system")


def test_every_fault_is_named_before_anything_changes(archive, device, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(preflight, "find_k4a", lambda _: None)
    monkeypatch.setattr(preflight, "find_spec", lambda _: None)
    lacking = altered(archive, tmp_path, without=("wheels/", "lib/"), needs_tensorrt=True, installed_bytes=10**18)
    said = refusal(lacking, device, capsys)
    assert all(words in said for words in ("MB are needed", "TensorRT: ", "libk4a: ", "the depth engine: "))
    for field, value in {"machine": "riscv64", "python": "3.9", "glibc_minor": 999}.items():
        assert str(value) in refusal(altered(archive, tmp_path, target=replace(HERE, **{field: value})), device, capsys)
    assert "profile.toml is missing or" in refusal(altered(archive, tmp_path, {"profile.toml": b""}), device, capsys)
    assert "no plain path" in refusal(altered(archive, tmp_path, {"lib/../../../outside": b""}), device, capsys)
    library = compile_library(tmp_path / "libneedy.so", "int absent(); int f() { return absent(); }").read_bytes()
    assert "libneedy.so: it can't be" in refusal(
        altered(archive, tmp_path, {"lib/libneedy.so": library}), device, capsys
    )


@pytest.mark.parametrize("version", ["8.6.2", "10.3.0"])
def test_only_tensorrt_is_taken_from_the_system(archive, device, tmp_path, capsys, monkeypatch, version):
    for name in ("tensorrt", "scipy"):
        (tmp_path / "system" / name).mkdir(parents=True)
        (tmp_path / "system" / name / "__init__.py").write_text(f"__version__ = {version!r}")
    monkeypatch.syspath_prepend(tmp_path / "system")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "system"))
    archive = altered(archive, tmp_path, needs_tensorrt=True)
    if version == "8.6.2":
        assert "it is version 8.6.2" in refusal(archive, device, capsys)
    else:
        assert installer.install(archive, device) == 0
        seen = device.home.glob("current/venv/lib/*/site-packages/*")
        assert [path.resolve() for path in seen] == [tmp_path / "system/tensorrt"]


@pytest.mark.skipif(shutil.which("apt-get") is None, reason="needs apt")
def test_packages_are_installed_only_with_all_that_they_need(archive, device, tmp_path, capsys, monkeypatch):
    def package(name, control, file):
        for path, text in {
            "DEBIAN/control": f"Package: {name}\nVersion: 1\nArchitecture: all\n{control}",
            file: "",
        }.items():
            (tmp_path / name / path).parent.mkdir(parents=True)
            (tmp_path / name / path).write_text(text)
        subprocess.run(["dpkg-deb", "--build", tmp_path / name], check=True, capture_output=True)
        return {f"debs/{name}.deb": (tmp_path / f"{name}.deb").read_bytes()}

    camera = package("signloop-test-camera", "Depends: signloop-test-engine\n", "usr/lib/libk4a.so.1.4")
    engine = package("signloop-test-engine", "", "usr/lib/libdepthengine.so.2.0")
    without = ("wheels/", "lib/")
    assert "signloop-test-engine" in refusal(altered(archive, tmp_path, camera, without), device, capsys)
    assert installer.install(altered(archive, tmp_path, camera | engine, without), device) == 0
    assert [call.count(".deb") for call in calls(device) if call.startswith("dpkg --install")] == [2]
