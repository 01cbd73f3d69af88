"""`record --gestures`, `calibrate skin` and `eval` of a gestures pack."""

import json

import av
import cv2
import numpy as np
from hands import WALL, showing, write_photos, write_video
from in_process import signloop

from signloop.edge.formats.image_set import load_image_set
from signloop.edge.formats.skin import load_skin

BLUE = {"colour": (0.6, 0.2, 0.05), "is_glove": True}
GREEN = np.full((240, 320, 3), (70, 130, 90), np.uint8)


def test_recording_keeps_boxed_photos_drops_a_take_that_lost_the_hand_and_goes_on(tmp_path):
    source = write_video(tmp_path / "a.avi", (showing("rock", (60, 120)), 15), (WALL, 50), (showing("rock"), 62))
    command = ("record", tmp_path / "set", "höRns", "--gestures", "--source", source, "--takes", 2, "--person", "Ann")
    first = signloop(*command)
    assert (first.returncode, "no hand was found" in first.stderr) == (1, True)
    assert signloop(*command).returncode == 0
    entries = load_image_set(tmp_path / "set")
    assert (len(entries), {(entry.label, entry.person) for entry in entries}) == (16, {("höRns", "Ann")})
    assert np.abs(np.reshape([entry.box for entry in entries], (-1, 2, 2)).mean(axis=1) - (160, 120)).max() < 15
    several = signloop("record", tmp_path / "set", "a", "b", "--gestures", "--source", source)
    assert (several.returncode, "can't follow prompts" in several.stderr) == (2, True)


def test_a_glove_s_calibration_masks_the_glove_and_not_the_wall(tmp_path):
    cv2.imwrite(str(tmp_path / "glove.png"), image := showing("palm", size=150, scene=GREEN, **BLUE))
    assert signloop("calibrate", "skin", "--source", tmp_path / "glove.png", "-o", tmp_path / "a.json").returncode == 0
    mask, is_hand = load_skin(tmp_path / "a.json").mask(image)[:180], (image != GREEN).any(axis=2)[:180]
    assert (mask[is_hand].mean() > 0.7, mask[~is_hand].any()) == (True, False)
    cv2.imwrite(str(tmp_path / "wall.png"), WALL)
    refused = signloop("calibrate", "skin", "--source", tmp_path / "wall.png", "-o", tmp_path / "b.json")
    assert (refused.returncode, "--box" in refused.stderr, (tmp_path / "b.json").exists()) == (2, True, False)


def test_eval_prints_the_matrix_and_keeps_unknown_labels_apart(tmp_path):
    dataset = write_photos(tmp_path / "set", {"Peace": "peace", "fist": "palm", "other": "rock", "none": None}, 1)
    report = json.loads(signloop("eval", "gestures", dataset, "--json").stdout)
    assert (report["images"], report["accuracy"], report["none_named"]) == (2, 0.5, 0)
    assert report["unknown_labels"] == ["other"]
    assert report["confusions"] == [{"signed": "fist", "recognised": "palm", "count": 1}]
    assert "16 none" in signloop("eval", "gestures", dataset).stdout


def test_a_saved_video_shows_the_box(tmp_path):
    source = write_video(tmp_path / "a.avi", (showing("peace"), 10))
    assert signloop("run", "gestures", "--source", source, "--save-video", tmp_path / "out.mp4").returncode == 0
    with av.open(str(tmp_path / "out.mp4")) as container:
        *_, last = (frame.to_ndarray(format="bgr24")[:576].astype(int) for frame in container.decode(video=0))
    assert (last[..., 1] - last[..., ::2].max(axis=2) > 60).sum() > 500
