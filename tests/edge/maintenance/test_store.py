import fcntl
import json
import os
import shutil
import stat
import subprocess
import tempfile
import zipfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from devices import damage, edition, editions, killed_at, saved, unrunnable
from typer.testing import CliRunner

from signloop.cli.packs import packs
from signloop.edge import InputError, load_pack
from signloop.edge.device import layout, zips
from signloop.edge.maintenance import self_test, store_updates
from signloop.edge.maintenance.self_test import try_packs
from signloop.edge.maintenance.store import installed_packs, stored_copies
from signloop.edge.maintenance.store_sources import packs_to_install
from signloop.edge.maintenance.store_updates import remove_pack, roll_back, update_packs
from signloop.edge.perception.body.tracker import BodyTracker
from signloop.export import build_pack_archive
from signloop.export.archive.signing import write_new_key
from signloop.firmware_config.profile import profile_file


@pytest.fixture
def state(tmp_path, monkeypatch):
    """A state folder whose self-test finds this run's compiled kernels."""
    monkeypatch.setattr(layout, "cache_variables", lambda state: {"SIGNLOOP_CACHE": str(state / "cache")})
    (tmp_path / "state").mkdir()
    return tmp_path / "state"


@pytest.fixture
def untested(monkeypatch):
    """In place of the self-test, which takes seconds, another program that does nothing."""
    monkeypatch.setattr(store_updates, "self_test", lambda *_: subprocess.run(["true"], check=True))


def stored(state):
    return [copy.pack and copy.pack.manifest.training.seed for copy in stored_copies(state, "signs")]


def command(state, *arguments):
    return CliRunner().invoke(packs, [*map(str, arguments), f"--state={state}"], catch_exceptions=False)


def profile(folder, text):
    (folder / "profile.toml").write_text(text)
    return folder / "profile.toml"


def test_the_commands_update_list_roll_back_and_remove(state, motions, tmp_path, untested):
    first, second = saved(edition(motions, 1, "Tür 1"), tmp_path), saved(edition(motions, 2, "v2"), tmp_path)
    assert "Installed Tür 1." in command(state, "update", first).output
    archive = shutil.make_archive(tmp_path / "new", "zip", tmp_path, second.name)
    assert "Updated Tür 1." in command(state, "update", archive, "--name", "Tür 1").output
    assert "Installed motions, beside Tür 1." in command(state, "update", "motions").output
    rows = [(row["name"], row["status"]) for row in json.loads(command(state, "list", "--json").stdout)]
    assert {("motions", "starter"), ("motions", "current"), ("Tür 1", "current"), ("Tür 1", "last-good")} <= set(rows)
    assert editions(installed_packs(state))["Tür 1"] == 2
    command(state, "rollback", "Tür 1")
    command(state, "remove", "motions")
    assert editions(installed_packs(state)) == {"Tür 1": 1}
    assert command(state, "list", "--installed").stdout.startswith("Tür 1  current")
    with pytest.raises(InputError, match="no earlier copy"):
        roll_back(state, "Tür 1")
    with pytest.raises(InputError, match="Installed are: Tür 1"):
        remove_pack(state, "..")


def test_a_phrase_table_goes_with_its_pack_and_an_edit_of_it_is_an_update(state, tmp_path, untested):
    isl = load_pack("isl")
    with zipfile.ZipFile(tmp_path / "deployed.zip", "w") as archive:
        for name, content in isl.files().items():
            archive.writestr(f"packs/isl/{name}", content)
    assert update_packs(state, packs_to_install([tmp_path / "deployed.zip"])) == ["isl"]
    assert (installed_packs(state)[0].folder / "phrases.csv").read_bytes() == (isl.folder / "phrases.csv").read_bytes()

    table = saved(isl, tmp_path) / "phrases.csv"
    table.write_bytes(b"glosses,text\nhello,Namaste\n")
    assert [update_packs(state, packs_to_install([table.parent])) for _ in range(2)] == [["isl"], []]
    assert installed_packs(state)[0].phrases == table.read_bytes()
    table.write_text("no header")
    with pytest.raises(InputError, match=r"phrases\.csv"):
        packs_to_install([table.parent])


def test_only_the_last_good_copy_is_kept_and_a_repeat_does_not_push_it_out(state, motions, untested):
    changed = [update_packs(state, [edition(motions, number)]) for number in (1, 2, 3, 3)]
    assert (changed, stored(state)) == ([["signs"]] * 3 + [[]], [3, 2])
    damage(stored_copies(state, "signs")[0].folder)
    update_packs(state, [edition(motions, 3)])
    assert stored(state) == [3, 2]


def relabel(folder):
    (folder / "pack.json").write_text((folder / "pack.json").read_text().replace("clap", "clip"))


@pytest.mark.parametrize("harm", [damage, relabel, lambda folder: (folder / "pack.json").unlink()])
def test_a_damaged_pack_falls_back_to_the_last_good_one_and_is_never_left_out(state, motions, untested, harm, caplog):
    for number in (1, 2):
        update_packs(state, [edition(motions, number), edition(motions, 9, "stop")])
    current, last_good = stored_copies(state, "signs")
    harm(current.folder)
    assert editions(installed_packs(state)) == {"signs": 1, "stop": 9}
    assert "last good copy of 'signs'" in caplog.text
    harm(last_good.folder)
    with pytest.raises(InputError, match="no copy of this pack is whole"):
        installed_packs(state)


@pytest.mark.parametrize("change", ["update", "first update", "roll back"])
def test_killed_at_any_step_the_device_has_whole_packs_and_can_go_on(state, untested, monkeypatch, change):
    # A kill loses nothing that is unsynced, and waiting for the disk would take most of the time.
    monkeypatch.setattr(os, "fsync", lambda _: None)
    small = load_pack("fingerspelling")
    for number in (1, 2):
        update_packs(state, [edition(small, number)])
    before = shutil.copytree(state, state.with_name("before"))
    work, after = {
        "update": (lambda: update_packs(state, [edition(small, 3)]), {"signs": 3}),
        "first update": (lambda: update_packs(state, [edition(small, 3, "new")]), {"signs": 2, "new": 3}),
        "roll back": (lambda: roll_back(state, "signs"), {"signs": 1}),
    }[change]
    seen = []
    for step in count():
        shutil.rmtree(state)
        shutil.copytree(before, state, copy_function=os.link)
        was_killed = killed_at(step, work)
        seen.append(editions(installed_packs(state)))
        assert None not in stored(state)
        if seen[-1] != after or change != "roll back":
            work()
            assert editions(installed_packs(state)) == after
            assert not list(state.glob("packs/.*"))
        if not was_killed:
            break
    switch = seen.index(after)
    assert 0 < switch < len(seen) - 1
    assert seen == [{"signs": 2}] * switch + [after] * (len(seen) - switch)


def test_a_pack_is_on_the_disk_before_it_becomes_current(state, motions, untested, monkeypatch):
    synced, unsynced, rename = set(), [], Path.rename

    def watched(folder, to):
        if to.parent.name == "signs":
            unsynced.append([path for path in (folder, *folder.iterdir()) if path.stat().st_ino not in synced])
            synced.clear()
        return rename(folder, to)

    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(Path, "rename", watched)
    update_packs(state, [edition(motions, 1)])
    assert unsynced == [[]]
    assert (state / "packs/signs").stat().st_ino in synced


def test_a_pack_that_fails_the_self_test_changes_nothing(state, motions, tmp_path, monkeypatch):
    named = profile(tmp_path, 'backend = "onnx"')
    with monkeypatch.context() as patch:
        patch.setattr(store_updates, "self_test", lambda *_: None)
        update_packs(state, [edition(motions, 1)])
    with pytest.raises(InputError, match=r"self-test failed: signs on onnx: .* Nothing was changed"):
        update_packs(state, [unrunnable(edition(motions, 2), "onnx"), edition(motions, 2, "zoo")], named)
    assert (editions(installed_packs(state)), os.listdir(state / "packs")) == ({"signs": 1}, ["signs"])


def test_the_self_test_refuses_a_pack_that_the_camera_can_not_feed(motions, tmp_path):
    self_test.try_packs([motions], None)
    self_test.try_packs([motions], profile(tmp_path, 'extends = "kiosk"'))
    with pytest.raises(InputError, match="camera 0: the pack 'motions' needs"):
        self_test.try_packs([motions], profile(tmp_path, "camera.source = 0"))


def test_a_self_test_that_hangs_is_ended(state, motions, monkeypatch):
    monkeypatch.setattr(self_test, "LIMIT_S", 0.01)
    with pytest.raises(InputError, match="did not end"):
        update_packs(state, [motions])
    assert os.listdir(state / "packs") == []


def test_a_second_writer_is_refused(state, motions):
    held = os.open(state, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    with pytest.raises(InputError, match="another program"):
        update_packs(state, [motions])
    os.close(held)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_writes_as_the_owner_of_the_state_folder(motions, untested):
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 65534, 65534)
        update_packs(Path(folder), [motions])
        assert {path.stat().st_uid for path in Path(folder).rglob("*")} == {65534}
        assert subprocess.check_output(["id", "-u"], **layout.as_service(Path(folder))) == b"65534\n"
    assert os.geteuid() == 0


def zipped(path, *members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in members:
            archive.writestr(member, b"\0" * 1000)
    return path


@pytest.mark.parametrize("name", ["../pack.json", "a/../../pack.json", "{}/pack.json", "..\\pack.json", "link"])
def test_an_archive_can_not_write_outside_its_folder(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    member = zipfile.ZipInfo(name.format(tmp_path))
    member.external_attr = (stat.S_IFLNK if name == "link" else stat.S_IFREG) << 16
    with pytest.raises(InputError, match=r"no plain path|is a link"):
        packs_to_install([zipped(tmp_path / "bad.zip", member)])
    assert os.listdir(tmp_path) == ["bad.zip"]


def test_an_archive_past_the_limits_is_refused(tmp_path, monkeypatch):
    archive = zipped(tmp_path / "big.zip", "a", "b", "pack.json")
    with pytest.raises(InputError, match="over 16 deep"):
        packs_to_install([zipped(tmp_path / "deep.zip", "a/" * 17 + "pack.json")])
    monkeypatch.setattr(zips, "MAX_ARCHIVE_BYTES", 2000)
    with pytest.raises(InputError, match="unpacks to over"):
        packs_to_install([archive])
    monkeypatch.setattr(zips, "MAX_MEMBERS", 2)
    with pytest.raises(InputError, match="holds over 2 files"):
        packs_to_install([archive])


def test_a_damaged_archive_is_named(pack_copy, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "flat", "zip", pack_copy))
    assert [pack.name for pack in packs_to_install([archive])] == ["flat"]
    whole = archive.read_bytes()
    for content in (whole[:-100], whole[100:], whole[:50_000] + bytes(1000) + whole[51_000:], b"text"):
        archive.write_bytes(content)
        with pytest.raises(InputError, match=r"flat\.zip"):
            packs_to_install([archive])
    damage(pack_copy)
    with pytest.raises(InputError, match=r"flat\.zip/.*checksum is wrong"):
        packs_to_install([shutil.make_archive(tmp_path / "flat", "zip", pack_copy)])


@pytest.mark.parametrize("name", ["", "..", ".incoming", "a/b", "a\n", "ü" * 101])
def test_a_name_that_is_no_plain_folder_is_refused(motions, name):
    with pytest.raises(InputError, match="under this name"):
        packs_to_install([motions], name)


def test_a_rollback_that_would_lose_a_gesture_of_the_profile_is_refused(state, tmp_path, untested):
    whole = load_pack("gestures")
    labels = tuple(label.replace("rock", "horns") for label in whole.labels)
    for pack in (replace(whole, manifest=whole.manifest.model_copy(update={"labels": labels})), whole):
        update_packs(state, [pack])
    with pytest.raises(InputError, match=r"would not start.*'rock'"):
        roll_back(state, "gestures", profile_file("rover"))
    assert any("rock" in pack.labels for pack in installed_packs(state))


def test_the_self_test_of_a_colour_pack_on_a_kinect_also_runs_the_body_tracker(monkeypatch):
    tracked, track = [], BodyTracker.joints
    monkeypatch.setattr(BodyTracker, "joints", lambda *given: tracked.append(given) or track(*given))
    try_packs([load_pack("gestures")], profile_file("rover"))
    assert tracked


def test_a_device_with_a_key_takes_only_packs_that_are_signed_and_newer(motions, tmp_path, untested):
    for folder in ("opt/signloop", "etc/signloop/keys", "var/lib/signloop"):
        (state := tmp_path / folder).mkdir(parents=True)
    write_new_key(tmp_path / "fleet").rename(tmp_path / "etc/signloop/keys/fleet.pub")
    older, newer = (
        build_pack_archive(edition(motions, number), tmp_path / f"{number}.zip", key=tmp_path / "fleet")
        for number in (1, 2)
    )
    assert newer.stat().st_size < 7e6
    command(state, "update", newer)
    unsigned = build_pack_archive(edition(motions, 3), tmp_path / "3.zip")
    for source, cause in {
        older: "has taken one",
        newer: "has taken one",
        unsigned: "not signed",
        motions.folder: "no archive",
    }.items():
        with pytest.raises(InputError, match=cause):
            command(state, "update", source)
    assert stored(state) == [2]
