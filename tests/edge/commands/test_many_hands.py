"""Commands where several hands, or several packs, are at work."""

import shutil

import pytest
from hands import WALL, showing
from helpers import of_type
from profiles import profile_of, states

from signloop.edge import load_pack, run
from signloop.simulation.hands.video import filmed


def renamed(pack, folder, label, name):
    """A copy of `pack` that alone knows `name`, as its name for the gesture `label`."""
    shutil.copytree(load_pack(pack).folder, folder)
    manifest = folder / "pack.json"
    manifest.write_text(manifest.read_text().replace(f'"{label}"', f'"{name}"'))
    return folder


def started(events):
    return [event["name"] for event in of_type(events, "command") if event["phase"] == "start"]


def test_pose_finds_a_third_hand_that_comes_late():
    wide = WALL.repeat(2, axis=1)
    two = showing("peace", (320, 120), scene=showing("ok", (110, 120), scene=wide))
    events = of_type(run("pose", filmed([(two, 10), (showing("palm", (530, 120), scene=two), 20)])), "hands")
    assert [len(event["hands"]) for event in events][-2:] == [2, 3]


def test_one_pack_s_gesture_arms_for_another_s(tmp_path):
    packs = [renamed("gestures", tmp_path / name, label, name) for name, label in (("arm", "ok"), ("go", "peace"))]
    profile = profile_of(tmp_path, '[commands]\narm = "arm"\ngestures = {go = "forward"}')
    assert started(run(packs, filmed([(showing("ok"), 24), (showing("peace"), 15)]), profile=profile)) == ["forward"]


@pytest.mark.parametrize("max_hands", [None, 1])
def test_a_third_hand_that_comes_late_stops_a_command_whatever_the_limit_on_hands(tmp_path, max_hands):
    two = showing("peace", (320, 120), scene=showing("rock", (110, 120), scene=WALL.repeat(2, axis=1)))
    shots = [(two, 20), (showing("palm", (530, 120), scene=two), 12)]
    profile = profile_of(tmp_path, '[commands]\nstop = ["palm"]\ngestures = {peace = "go"}')
    events = list(run("gestures", filmed(shots), profile=profile, max_hands=max_hands))
    assert started(events) == ["go", "stop"]
    assert states(events) == ["not_applied"] * (max_hands is not None)
