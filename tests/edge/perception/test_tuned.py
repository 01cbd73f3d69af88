"""The default hand networks, which `gestures` and `landmarks` share, on rendered hands."""

import cv2
import numpy as np
import pytest
from hands import WALL, hand, showing
from helpers import of_type
from profiles import profile_of

from signloop.calibration.lens import Lens, Rig
from signloop.edge import Frame, Pipeline, load_pack, run
from signloop.edge.backends import load_networks
from signloop.edge.backends.batches import BatchedNetwork
from signloop.edge.perception import engine_set
from signloop.edge.perception.engines import tuned
from signloop.edge.perception.loading.pose import pose_engine_of
from signloop.edge.perception.regions import Region
from signloop.simulation.hands.video import filmed, with_hand

WIDE = cv2.resize(WALL, (1280, 720))


def followed(images, packs="gestures"):
    pipeline, seen = Pipeline(packs), []
    for index, image in enumerate(images):
        pipeline.process(Frame(index / 30, image))
        seen.append(pipeline.observation.hands)
    return seen


@pytest.fixture
def looks(monkeypatch):
    """Gets an item for each crop that the landmarker reads."""
    calls, read = [], tuned._hand_of
    monkeypatch.setattr(tuned, "_hand_of", lambda *arguments: calls.append(None) or read(*arguments))
    return calls


def test_a_hand_at_rest_is_seldom_looked_at_and_a_new_gesture_is_seen_at_once(looks):
    pipeline, rng, labels = Pipeline("gestures", frames=True), np.random.default_rng(0), []
    for index, image in enumerate([showing("peace")] * 30 + [showing("palm")] * 3):
        looks[:] = looks if index > 2 else []
        noisy = (image + rng.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)
        labels += [one["label"] for one in pipeline.process(Frame(index / 30, noisy))[0]["hands"]]
    assert len(looks) <= 10
    assert labels[:30] == ["peace"] * 30 and "peace" not in labels[31:] and labels[-1] == "palm"


def test_what_was_no_hand_is_seldom_checked_again_and_a_hand_in_its_place_is_found_at_once(monkeypatch):
    tried, settle, palm = [], tuned.TunedEngine.settle, showing("palm", (160, 120), 80)

    def detect(_, image):
        return [Region(np.array([160.0, 120]), 110.0, score=1.0 if np.array_equal(image, palm) else -0.5)]

    monkeypatch.setattr(tuned.TunedEngine, "detect", detect)
    monkeypatch.setattr(tuned.TunedEngine, "settle", lambda *arguments: tried.append(None) or settle(*arguments))
    seen = followed([np.roll(WALL, 40 * index, 1) for index in range(31)] + [palm] * 4)
    assert len(tried) <= 9 and not any(seen[:31]) and len(seen[-1]) == 1


def test_each_hand_is_read_once_however_many_packs_need_it(landmarks, looks):
    counts, images = [], [showing("peace", (100 + 8 * index, 120)) for index in range(10)]
    for packs in ("hands", ["gestures", "hands", "isl"]):
        looks.clear()
        assert [len(hands) for hands in followed(images, packs)] == [1] * 10
        counts.append(len(looks))
    assert counts[0] == counts[1]


def test_landmarks_finds_hands_with_no_download_and_says_what_is_missing(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("SIGNLOOP_CACHE", str(tmp_path))
    engine_set._warn_of_no_people.cache_clear()
    ((found,),) = followed([showing("peace")], "landmarks")
    assert (found.side, found.landmarks.shape, found.person_id) == ("right", (21, 2), None)
    assert "signloop packs fetch" in caplog.text and not (tmp_path / "downloads").exists()


def test_signs_need_no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNLOOP_CACHE", str(tmp_path))
    ((found,),) = followed([showing("palm")], "isl")
    assert found.landmarks.shape == (21, 2) and not (tmp_path / "downloads").exists()


@pytest.mark.parametrize("colour", [(1, 1, 1), (0.15, 0.15, 0.15), (1.3, 0.8, 0.3)])
def test_landmarks_stay_in_place_in_grey_in_the_dark_and_in_blue(colour):
    images = [showing("peace", (100 + 8 * index, 120)) for index in range(4)]
    changed = [(cv2.cvtColor(one, cv2.COLOR_BGR2GRAY)[..., None] * colour).clip(0, 255).astype("u1") for one in images]
    (wanted,), (found,) = (followed(own, "landmarks")[-1] for own in (images, changed))
    assert np.linalg.norm(found.landmarks - wanted.landmarks, axis=1).mean() < 0.06 * np.ptp(wanted.landmarks[:, 1])


def test_the_refiner_reads_all_hands_in_one_batch():
    pack, sizes = load_pack("landmarks"), []
    refiner = load_networks(pack)["refiner"]
    batched = BatchedNetwork(lambda crops: sizes.append(len(crops)) or list(map(refiner, crops)))
    engine = pose_engine_of(pack.manifest, {"refiner": batched})
    image = showing("peace", (230, 120), 90, showing("peace", (90, 120), 90))
    regions = [engine.around(one.landmarks) for one in engine.read_still(image)]
    alone = [engine.refine(image, region).landmarks for region in regions]
    sizes.clear()
    np.testing.assert_array_equal([one.landmarks for one in engine.refine_all(image, regions)], alone)
    assert sizes[0] == 2


@pytest.mark.parametrize("other", ["left", "right"])
def test_two_hands_that_cross_keep_their_ids(other):
    back, front = hand("palm"), hand("peace").mirrored() if other == "left" else hand("peace")
    xs = np.linspace(60, 260, 28)
    seen = followed(with_hand(with_hand(WALL, back, (x, 115), 80), front, (320 - x, 125), 80) for x in xs)
    first, last = ([one.id for one in sorted(hands, key=lambda one: one.box[0])] for hands in (seen[0], seen[-1]))
    assert (len(first), last) == (2, first[::-1])


def test_a_moving_hand_that_is_hidden_for_half_a_second_keeps_its_id():
    palm = hand("palm")
    seen = followed(WALL if 8 <= i < 23 else with_hand(WALL, palm, (40 + 8 * i, 120), 60) for i in range(30))
    assert [[one.id for one in seen[i]] for i in (7, 15, -1)] == [[0], [], [0]]


@pytest.mark.parametrize("middle", [(60, 60), (640, 360), (1210, 650)])
def test_a_distant_hand_is_found_within_a_tenth_of_a_second(middle):
    (found,) = followed([WIDE] * 10 + [showing("palm", middle, 48, WIDE)] * 4)[-1]
    np.testing.assert_allclose(found.box.reshape(2, 2).mean(axis=0), middle, atol=12)


@pytest.mark.parametrize("others", [6, 14])
def test_a_new_hand_stops_a_command_within_0_3_s_however_many_are_in_view(tmp_path, others):
    crowd, fist = WIDE, hand("fist")
    for number in range(others):
        crowd = with_hand(crowd, fist, (90 + 150 * (number % 7), 180 + 340 * (number // 7)), 90)
    shots = [(crowd, 12), (showing("palm", (1180, 400), 70, crowd), 9)]
    events = run("gestures", filmed(shots), profile=profile_of(tmp_path, '[commands]\nstop = ["palm", "stop"]'))
    assert of_type(events, "command")[0]["name"] == "stop"


@pytest.mark.parametrize(("depth_mm", "count"), [(500, 1), (0, 1), (2500, 0)])
def test_depth_refuses_what_has_no_hand_s_size(depth_mm, count):
    lens = Lens(320, 240, 300.0, 300.0, 159.5, 119.5)
    pipeline = Pipeline("gestures")
    pipeline.process(
        Frame(0.0, showing("palm"), np.full((240, 320), depth_mm, np.uint16), Rig(lens, lens, np.eye(3, 4)))
    )
    assert len(pipeline.observation.hands) == count
