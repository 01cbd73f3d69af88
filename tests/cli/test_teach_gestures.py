"""`signloop teach --from gestures`, on rendered hands."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from hands import WALL, showing, write_video
from in_process import signloop

from signloop.edge import Frame, InputError, Pipeline, load_pack, teach
from signloop.simulation.hands.poses import GESTURES, Gesture

PINKIE = Gesture("fffu", "over", np.zeros(4))


def with_photos(folder, gesture, count=10):
    folder.mkdir(parents=True)
    for seed in range(count):
        cv2.imwrite(str(folder / f"{seed}.jpg"), showing(gesture, seed=100 + seed))
    return folder.parent


def read(pack, *images):
    pipeline, labels = Pipeline(pack), []
    for image in images:
        (event,) = pipeline.process(Frame(0.0, np.ascontiguousarray(image))) + pipeline.flush()
        labels += [one["label"] for one in event["hands"]] or [None]
    return labels


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    takes = with_photos(folder / "takes" / "Little fïnger", PINKIE)
    (takes / "Little fïnger" / "broken.jpg").write_bytes(b"no photo")
    cv2.imwrite(str(takes / "Little fïnger" / "wall.png"), WALL)
    return teach(takes, folder / "pack", start_from="gestures")


def test_ten_photos_teach_a_gesture_for_either_hand_and_the_others_stay(taught):
    assert taught.pack.labels == (*GESTURES, "Little_fïnger", "none")
    assert ["broken.jpg" in taught.warnings[0], "wall.png: no hand" in taught.warnings[1]] == [True, True]
    assert read(taught.pack, showing(PINKIE), showing(PINKIE, seed=1)[:, ::-1]) == ["Little_fïnger"] * 2
    old = list(map(showing, GESTURES))
    assert read(taught.pack, *old) == read("gestures", *old)


def test_two_seconds_of_video_teach_one_with_no_pytorch(tmp_path):
    (takes := tmp_path / "takes").mkdir()
    write_video(takes / "pinkie_01.avi", (WALL, 4), (showing("palm"), 4), (showing(PINKIE, seed=4), 52))
    code = "import sys; sys.modules['torch'] = None; from signloop.cli.main import main; main()"
    command = [sys.executable, "-c", code, "teach", takes, "--from", "gestures", "-o", tmp_path / "pack"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "17 gestures" in done.stdout + done.stderr
    assert read(tmp_path / "pack", showing(PINKIE, (120, 130), 80, seed=4), showing("palm")) == ["pinkie", "palm"]


def test_gestures_are_renamed_and_removed_whether_taught_or_trained(taught, tmp_path):
    arguments = ("--remove", "little fïnger", "--remove", "ROCK", "--rename", "palm=halt")
    assert signloop("teach", "--from", taught.pack.folder, *arguments, "-o", tmp_path / "pack").returncode == 0
    assert read(tmp_path / "pack", showing("rock"), showing("palm"), showing("ok")) == ["none", "halt", "ok"]
    assert read(tmp_path / "pack", showing(PINKIE)) == read("gestures", showing(PINKIE))
    assert len(load_pack(tmp_path / "pack").labels) == len(GESTURES)


@pytest.mark.parametrize(
    ("gesture", "options", "cause"),
    [
        ("palm", {}, "'hello': the pack can't tell it from 'palm'"),
        (None, {}, "nothing to teach from"),
        ("palm", {"remove": "none"}, "every gestures pack has this label"),
        ("palm", {"start_from": "gestures-small"}, "the method learned can't be taught"),
    ],
)
def test_what_cannot_be_taught_is_refused_and_nothing_is_written(tmp_path, gesture, options, cause):
    takes = with_photos(tmp_path / "takes" / "hello", gesture, 3 if gesture else 0)
    with pytest.raises(InputError, match=cause):
        teach(takes, tmp_path / "pack", **{"start_from": "gestures"} | options)
    assert not (tmp_path / "pack").exists()
