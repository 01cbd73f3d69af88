"""The pack `landmarks`, with MediaPipe's real models: on matplotlib's portrait, rendered hands and real signing."""

import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hands import WALL, hand, showing, write_video
from helpers import ROOT, of_type
from in_process import signloop
from matplotlib.cbook import get_sample_data

from signloop.calibration.lens import Lens, Rig
from signloop.edge import Frame, InputError, Pipeline, draw_observation, load_clip, load_pack
from signloop.edge.core.clip import FACE_NAMES, JOINT_NAMES, Modalities
from signloop.edge.device.tuning import open_profile
from signloop.edge.formats.dataset import load_dataset
from signloop.edge.maintenance.fitting import check_fit
from signloop.edge.perception.perception import Perception
from signloop.edge.sources import SourceSettings, Stream, open_source
from signloop.simulation.hands.video import with_hand

DATA = ROOT.parent / "shared/data"
needs_videos = pytest.mark.skipif(not DATA.exists(), reason="needs real signing in ../shared/data")
FLAT = Modalities(JOINT_NAMES, 2, 2)
PORTRAIT = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
# Her nose, in the portrait's heights from the middle of its lower edge.
NOSE = np.array([0.02, -0.63])


def room(*people):
    """Each person is a place across the room, and a height in pixels."""
    image = np.full((360, 640, 3), 110, np.uint8)
    for x, height in people:
        own = cv2.resize(PORTRAIT, None, fx=height / 600, fy=height / 600, interpolation=cv2.INTER_AREA)
        image[-len(own) :, x - own.shape[1] // 2 :][:, : own.shape[1]] = own
    return image


def video(name):
    return [frame.colour for frame in next(open_source(DATA / name, settings=SourceSettings(colour=True))).frames]


@pytest.fixture(scope="module")
def pipeline(landmarks):
    return Pipeline(landmarks, backend="onnx")


def observed(pipeline, images, fps=30):
    pipeline.flush()
    seen = []
    for index, image in enumerate(images):
        pipeline.process(Frame(index / fps, image))
        seen.append(pipeline.observation)
    return seen


def signer_x(observation):
    return observation.frame.face[0, 0] * 360


def test_the_signer_s_face_and_joints_are_in_the_frame_and_are_drawn(pipeline):
    (seen,) = observed(pipeline, [image := room((320, 300))])
    (person,), frame = seen.people, seen.frame
    assert (seen.signer_id, frame.joint_names, frame.face_names) == (person.id, JOINT_NAMES, FACE_NAMES)
    np.testing.assert_allclose(person.face[0], (320, 360) + 300 * NOSE, atol=15)
    np.testing.assert_allclose(frame.joints * 360, person.joints, atol=0.01)
    joints = dict(zip(JOINT_NAMES, person.joints, strict=True))
    assert joints["shoulder_right"][0] < 280 < 360 < joints["shoulder_left"][0]
    drawn = draw_observation(image, seen)
    for x, y in np.round([person.face[0], joints["neck"]]).astype(int):
        assert np.abs(drawn[y, x].astype(int) - image[y, x]).max() > 30


def test_the_signer_is_the_nearest_and_stays_so_beside_an_equal(pipeline):
    assert signer_x(observed(pipeline, [room((300, 150), (500, 290))])[0]) > 450
    seen = observed(pipeline, [room((160, 250))] * 2 + [room((160, 250), (470, 250))] * 18, fps=10)
    assert [len(seen[0].people), len(seen[-1].people)] == [1, 2]
    assert {one.signer_id for one in seen} == {0} and max(map(signer_x, seen)) < 200


def test_someone_who_has_left_is_forgotten_and_the_next_is_another(pipeline):
    seen = observed(pipeline, [room((320, 300))] + [room()] * 7 + [room((200, 250))] * 5, fps=5)
    assert seen[7].people == () and np.isnan(seen[7].frame.joints).all()
    assert [seen[0].signer_id, seen[7].signer_id, seen[-1].signer_id] == [0, None, 1]


@pytest.mark.parametrize("behind", [(), ((520, 110),)])
def test_a_close_up_of_a_hand_is_read_whoever_stands_far_behind(pipeline, behind):
    seen = observed(pipeline, [showing("palm", (200, 180), 240, room(*behind))] * 3)
    for one in seen:
        assert (len(one.people), one.signer_id, [own.person_id for own in one.hands]) == (len(behind), None, [None])
        np.testing.assert_allclose(one.frame.hands[0] * 360, one.hands[0].landmarks, atol=0.01)


def test_a_hand_far_from_the_signer_is_told_of_and_stays_out_of_the_signs(pipeline):
    pipeline.flush()
    events = pipeline.process(Frame(0, with_hand(room((150, 260)), hand("palm"), (540, 120), 130)))
    assert [own["person"] for own in of_type(events, "hands")[0]["hands"]] == [None]
    assert pipeline.observation.signer_id == 0 and np.isnan(pipeline.observation.frame.hands).all()


@pytest.mark.parametrize("image", [WALL, WALL[:1, :1], WALL[:2], WALL[:, :3]])
def test_an_empty_image_of_any_shape_has_nobody(pipeline, image):
    assert [(one.people, one.hands) for one in observed(pipeline, [image] * 2)] == [((), ())] * 2


def test_with_depth_people_are_in_metres_and_a_pack_trained_on_video_gets_image_heights(landmarks):
    lens = Lens(640, 360, 500.0, 500.0, 319.5, 179.5)
    frame = Frame(0.0, room((320, 300)), np.full((360, 640), 1200, np.uint16), Rig(lens, lens, np.eye(3, 4)))
    perception = Perception()
    stream = Stream("kinect", Modalities(depth=True, colour=True), 1 / 30, iter(()), has_rig=True)
    assert perception.begin(stream, [FLAT]).lacking(FLAT) == []
    seen = perception.observe(replace(frame, intrinsics=lens.intrinsics))
    (person,) = seen.people
    np.testing.assert_allclose(person.joints[:2], lens.unproject(person.landmarks[:2], 1.2), atol=0.03)
    np.testing.assert_allclose(seen.frame.joints * 360, person.landmarks, atol=0.01)
    # A pack that reads joints in metres gets the depth's, as it does with no colour.
    assert perception.begin(stream, [Modalities(JOINT_NAMES, 3, 3)]).joint_dims == 3


@pytest.mark.parametrize("name", ["landmarks", "holistic"])
def test_it_fits_a_profile_for_any_back_end(landmarks, name):
    check_fit([load_pack(name)], open_profile("kiosk", backend="tensorrt"))
    with pytest.raises(InputError, match="none by that name"):
        Pipeline(name, backend="nothing")


def test_mediapipe_s_own_models_place_a_hand_alike_and_are_not_exported(landmarks):
    hands = []
    for pipeline in map(Pipeline, ("landmarks", "holistic")):
        pipeline.process(Frame(0.0, showing("peace")))
        hands += pipeline.observation.hands
    ours, theirs = hands
    np.testing.assert_allclose(ours.landmarks, theirs.landmarks, atol=6)
    with pytest.raises(InputError, match="only for TFLite"):
        pytest.importorskip("signloop.export.rebuilding").rebuild_networks(load_pack("holistic"))


@needs_videos
def test_a_hand_before_the_face_is_found_from_when_it_enters_and_the_same_each_time(pipeline):
    images = video("asl_dictionary/bird.mp4")[:26]
    first, second = (np.array([one.frame.hands for one in observed(pipeline, images)]) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    left, right = np.isfinite(first[:, :, 0, 0]).T
    assert not right[:4].any() and right[6:].all() and left.sum() <= 1


@needs_videos
def test_a_bystander_s_hand_is_theirs_and_never_enters_the_signs(pipeline, landmarks):
    pairs = zip(video("asl_dictionary/apple.mp4")[:30], video("asl_dictionary/day.mp4"), strict=False)
    images = [np.hstack([own[:, :480], other[:, 180:460]]) for own, other in pairs]
    seen = observed(pipeline, images)
    assert {(own.person_id == seen[-1].signer_id, own.side) for own in seen[-1].hands} == {(1, "right"), (0, "right")}
    assert np.nanmax([one.frame.hands[..., 0] for one in seen]) * 360 < 480
    # The bystander's hand is up first, and must not take the only place.
    (own,) = observed(Pipeline(landmarks, max_hands=1), images[:20])[-1].hands
    assert own.box[2] < 480


@needs_videos
def test_in_real_time_someone_who_walks_in_gets_both_hands(landmarks):
    pipeline, images = Pipeline(landmarks, realtime=True), video("videos/sister.mkv")[44:60]
    pipeline.process(Frame(0, images[0] * 0))
    for index in range(1, 300):
        pipeline.process(Frame(index / 30, images[min(index, 15)]))
        if len(hands := pipeline.observation.hands) == 2 and all(own.person_id == 0 for own in hands):
            break
        time.sleep(0.02)
    assert {(own.person_id, own.side) for own in hands} == {(0, "left"), (0, "right")}


@needs_videos
def test_a_take_is_recorded_from_colour_with_no_pose_pack_named(landmarks, tmp_path):
    images = [cv2.resize(image[:, 80:560], (320, 240)) for image in video("asl_dictionary/apple.mp4")[::2]]
    source = write_video(tmp_path / "a.avi", (images[0], 105), *((image, 1) for image in images), (images[-1], 40))
    done = signloop("record", tmp_path / "set", "apple", "--source", source, "--takes", 1)
    assert done.returncode == 0, done.stderr
    clip = load_clip(load_dataset(tmp_path / "set").entries[0].path)
    assert clip.contents == FLAT and np.isfinite(clip.face).all() and np.isfinite(clip.hands).any()


def test_a_stop_is_seen_from_a_hand_that_is_not_the_signer_s(landmarks, tmp_path):
    (profile := tmp_path / "robot.toml").write_text('[commands]\nstop = ["palm"]')
    pipeline, alone = Pipeline([landmarks, "gestures"], profile=profile), room((150, 260))
    images = [alone] * 2 + [with_hand(alone, hand("palm"), (520, 150), 150)] * 14
    # A source whose images repeat exactly counts as frozen.
    events = [one for at, image in enumerate(images) for one in pipeline.process(Frame(at / 30, image ^ at % 2))]
    assert [event["name"] for event in of_type(events, "command")][:1] == ["stop"]
    assert pipeline.observation.signer_id == 0 and np.isnan(pipeline.observation.frame.hands).all()


@needs_videos
def test_a_sign_that_one_person_begins_and_another_ends_is_rejected(landmarks):
    pipeline, events = Pipeline("isl", min_confidence=0), []
    far, near = video("asl_dictionary/apple.mp4"), video("asl_dictionary/day.mp4")
    for index in range(50):
        image = np.full((360, 800, 3), 120, np.uint8)
        image[200:, 60:344] = cv2.resize(far[index], (284, 160))
        if index >= 10:
            image[:, 360:760] = near[index - 10][:, 120:520]
        events += pipeline.process(Frame(index / 30, image))
    assert pipeline.observation.signer_id == 1
    finals = [one for one in events + pipeline.flush() if one["type"] in ("sentence", "rejected")]
    assert {one.get("reason") for one in finals} == {"cut_short"}
