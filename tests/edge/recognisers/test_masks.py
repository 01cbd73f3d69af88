"""The starter pack's INT8 models on rendered hands, and the tracker that carries their masks."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from hands import WALL, hand, showing, write_video
from helpers import of_type
from in_process import signloop
from profiles import profile_of

from signloop.edge import InputError, load_pack, run
from signloop.edge.perception.engines.mask_rcnn import Instance, distinct
from signloop.edge.perception.engines.masks import MaskEngine
from signloop.edge.perception.engines.snapping import snapped
from signloop.edge.perception.tracker import HandTracker
from signloop.simulation.hands.video import filmed, with_hand
from signloop.training.masks.starter import LABELS
from signloop.training.masks.teaching import cut_out

RULES = '[commands]\nstop = ["palm", "stop"]\ngestures = {peace = "go"}\nmin_confidence = 0.7\n'


def seen(*shots, pack="masks", **options):
    return [event["hands"] for event in of_type(run(pack, filmed(shots), **options), "hands")]


def true_mask(made, middle, size):
    white = np.dstack([cut_out(made, 0).hands[0].mask] * 4)
    return with_hand(np.zeros_like(WALL), replace(made, image=white), middle, size)[..., 0] > 127


def iou(found, wanted):
    drawn = cv2.fillPoly(np.zeros(wanted.shape, np.uint8), [np.array(one) for one in found["polygons"]], 1) > 0
    return (drawn & wanted).sum() / (drawn | wanted).sum()


def taking(seconds):
    pack = load_pack("masks")
    settings = pack.masks.model_copy(update={"takes_s": seconds})
    return replace(pack, manifest=pack.manifest.model_copy(update={"masks": settings}))


def tracker_of(find, takes_s):
    tracker = HandTracker()
    tracker.use([MaskEngine(SimpleNamespace(find=find), takes_s)])
    return tracker


def test_each_gesture_gets_its_label_a_fine_mask_and_an_honest_quality():
    found = {name: seen((showing(name), 1))[0][0] for name in LABELS[:-1]}
    ious = [iou(one, true_mask(hand(name), (160, 120), 110)) for name, one in found.items()]
    assert sum(one["label"] == name for name, one in found.items()) >= 8 and np.mean(ious) > 0.8
    assert np.abs(np.subtract(ious, [one["quality"] for one in found.values()])).mean() < 0.1
    assert all(one["confidence"] <= one["quality"] for one in found.values())


def test_two_hands_that_overlap_get_a_mask_each():
    back, front = hand("palm"), hand("fist", colour=(0.1, 0.14, 0.28))
    (found,) = seen((with_hand(with_hand(WALL, back, (130, 105), 130), front, (185, 135), 80), 1))
    near = true_mask(front, (185, 135), 80)
    far = true_mask(back, (130, 105), 130)
    assert (near & far).any() and len(found) == 2
    assert all(max(iou(one, wanted) for one in found) > 0.65 for wanted in (near, far & ~near))


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 3), (240, 320), (2000, 3000)])
def test_an_empty_image_of_any_size_has_no_hands(size):
    assert seen((np.full((*size, 3), 90, np.uint8), 3)) == [[]]


@pytest.mark.parametrize("takes_s", [0.03, 0.3])
def test_a_mask_stays_on_its_moving_hand_however_slow_the_reading(takes_s):
    made, places = hand("palm"), [(70 + 6 * i, 100 + i) for i in range(30)]
    stream = filmed([(WALL, 30)])
    frames = [replace(f, colour=with_hand(WALL, made, at, 100)) for f, at in zip(stream.frames, places, strict=True)]
    events = of_type(run(taking(takes_s), replace(stream, frames=iter(frames)), frames=True), "hands")
    found = [event["hands"][0] for event in events]
    assert {one["id"] for one in found} == {0} and len(found) == 30
    assert min(iou(one, true_mask(made, at, 100)) for one, at in zip(found, places, strict=True)) > 0.65


def test_a_fast_reading_comes_for_every_frame_and_a_slow_one_after_its_delay():
    for takes_s, wanted in ((0.03, list(range(10))), (0.09, [0, 1, 4, 7])):
        read = []
        tracker = tracker_of(lambda image, read=read: read.append(int(image[0, 0, 0])) or [], takes_s)
        for index in range(10):
            tracker.step(np.full((8, 8, 3), index, np.uint8), index / 30)
        assert read == wanted


def test_a_mask_whose_hand_has_left_is_not_carried():
    found = Instance(np.array([105.0, 65, 215, 175]), 1.0, np.ones(1), np.ones((4, 4), np.float32), None)
    tracker, image = tracker_of(lambda _: [found], 1.0), showing("palm")
    assert [len(tracker.step(one, i / 30)) for i, one in enumerate((image, image, WALL, image))] == [1, 1, 0, 1]


def test_its_gestures_pass_the_command_gate(tmp_path):
    shots = [(showing("peace"), 20), (showing("palm"), 10), (WALL, 10)]
    events = of_type(run("masks", filmed(shots), profile=profile_of(tmp_path, RULES)), "command")
    told = [(event["name"], event["phase"]) for event in events if event["phase"] != "hold"]
    assert told == [("go", "start"), ("go", "end"), ("stop", "start"), ("stop", "end")]
    with pytest.raises(InputError, match="no gestures pack knows it"):
        run("masks", filmed(shots), profile=profile_of(tmp_path, '[commands]\nstop = ["halt"]\n'))


def test_a_slow_pack_gives_no_command_and_says_so(tmp_path):
    events = list(run(taking(0.4), filmed([(showing("peace"), 50)]), profile=profile_of(tmp_path, RULES)))
    assert [event.get("state") for event in of_type(events, "command", "status")] == ["too_slow"]


def test_the_saved_video_shows_the_mask(tmp_path):
    video = write_video(tmp_path / "in.avi", (showing("palm"), 4))
    done = signloop("run", "masks", "--source", video, "--save-video", tmp_path / "out.mp4")
    assert json.loads(done.stdout.splitlines()[0])["hands"][0]["polygons"]
    with av.open(str(tmp_path / "out.mp4")) as container:
        blue, _, red = next(container.decode(video=0)).to_ndarray(format="bgr24")[330, 384].astype(int)
    skin = showing("palm")[137, 160].astype(int)
    assert blue - red > skin[0] - skin[2] + 40


def test_an_edited_pack_is_refused(tmp_path):
    folder = shutil.copytree(load_pack("masks").folder, tmp_path / "pack")
    stored = json.loads((folder / "pack.json").read_text())
    for edit in ({"labels": ["one"]}, {"networks": {}}):
        (folder / "pack.json").write_text(json.dumps(stored | edit))
        with pytest.raises(InputError, match="don't fit"):
            run(folder, filmed([(WALL, 1)]))


def test_a_distant_hand_is_named_and_outlined_by_the_second_look():
    wall, made, pack = cv2.resize(WALL, (640, 480)), hand("peace"), load_pack("masks")
    image, drawn = with_hand(wall, made, (430, 200), 50), np.dstack([cut_out(made, 0).hands[0].mask] * 4)
    wanted = with_hand(np.zeros_like(wall), replace(made, image=drawn), (430, 200), 50)[..., 0] > 127
    ((found,),) = seen((image, 1))
    assert found["label"] == "peace" and iou(found, wanted) > 0.75
    once = pack.manifest.model_copy(update={"masks": pack.masks.model_copy(update={"second_look": False})})
    assert all(iou(one, wanted) < iou(found, wanted) for one in seen((image, 1), pack=replace(pack, manifest=once))[0])


def test_a_mask_s_edge_moves_to_where_the_colour_changes():
    true = cv2.circle(np.zeros((96, 96), np.uint8), (48, 48), 30, 1, cv2.FILLED) > 0
    image = np.where(true[..., None], (90, 120, 200), (60, 140, 40)).astype(np.uint8)
    beside = (30 - np.hypot(*(np.indices((96, 96)) - np.reshape((48, 51), (2, 1, 1))))).astype(np.float32) / 2
    assert ((beside > 0) != true).sum() > 300 and (
        (snapped(beside, np.array([0.0, 0, 96, 96]), image) > 0) != true
    ).sum() < 30


@pytest.mark.parametrize(("width", "presence", "kept"), [(60, 0.8, 60), (60, 0.6, 40), (44, 0.9, 40), (95, 0.9, 40)])
def test_a_whole_hand_replaces_its_part_only_if_it_scores_nearly_as_well(width, presence, kept):
    part, whole = (
        Instance(np.array([10.0, 10, 10 + side, 50]), score, np.ones(1), np.ones((4, 4), np.float32), None)
        for side, score in ((40, 0.95), (width, presence))
    )
    assert [one.box[2] - 10 for one in distinct([whole, part], np.zeros((120, 120, 3)))] == [kept]
