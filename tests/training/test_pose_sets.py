"""Each layout, built from its makers' description, must give back the hand that went in."""

import json
import os
import pickle

import cv2
import numpy as np
import pytest
from hands import hand
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask
from scipy.io import savemat

from signloop.edge import InputError
from signloop.edge.perception.engines.pose import PoseDetection
from signloop.training.pose.evaluation import scores
from signloop.training.pose.labels import HandLabel, Labelled
from signloop.training.pose.sets import load_pose_set

RENDER = hand("three")
FX, FY, CX, CY = RENDER.intrinsics
MATRIX, SHAPE = np.array([(FX, 0, CX), (0, FY, CY), (0, 0, 1)]), RENDER.joints - RENDER.joints[0]
TIP_TO_BASE = [0, 4, 3, 2, 1, 8, 7, 6, 5, 12, 11, 10, 9, 16, 15, 14, 13, 20, 19, 18, 17]
SAMPLES = ROOT.parent / "shared/data/formats"


def image(path, image=RENDER.image[..., :3]):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image)


def rhd(folder, protocol=2):
    flat, solid = np.zeros((42, 3), np.float32), np.ones((42, 3), np.float32)
    flat[21:, :2], flat[21:, 2], solid[21:] = RENDER.landmarks[TIP_TO_BASE], 1, RENDER.joints[TIP_TO_BASE]
    image(folder / "evaluation/color/00007.png")
    image(folder / "evaluation/mask/00007.png", np.where(RENDER.mask, 20, 1).astype(np.uint8))
    file = folder / "evaluation/anno_evaluation.pickle"
    file.write_bytes(pickle.dumps({7: {"uv_vis": flat, "xyz": np.asfortranarray(solid), "K": MATRIX}}, protocol))
    return file


def check(label, mask=True, shape=True):
    np.testing.assert_allclose(label.landmarks, RENDER.landmarks, atol=0.01)
    assert not shape or np.abs(label.shape - SHAPE).max() < 1e-5
    assert not mask or ((label.mask() > 0) != RENDER.mask).mean() < 0.002


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_rhd(tmp_path, protocol):
    rhd(tmp_path, protocol)
    (one,) = load_pose_set(tmp_path)
    (label,) = one.hands
    check(label)
    assert (one.split, label.is_right) == ("test", True)


def test_rhd_s_pickle_can_run_no_code(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    rhd(tmp_path).write_bytes(pickle.dumps({0: Maker()}))
    with pytest.raises(InputError, match="may hold only arrays"):
        load_pose_set(tmp_path)
    assert not (tmp_path / "made").exists()


def test_stb_in_both_cameras(tmp_path):
    joints = 1e3 * RENDER.joints
    stored = np.vstack([(joints[0] + joints[9]) / 2, *(joints[first : first + 4] for first in (17, 13, 9, 5, 1))])
    in_depth = stored @ cv2.Rodrigues(np.array([0.00531, -0.01196, 0.00301]))[0].T + (-24.0381, -0.4563, -1.2326)
    (tmp_path / "labels").mkdir()
    for name, points in (("B1Random_BB", stored), ("B2Counting_SK", in_depth), ("B3Random_SK", in_depth)):
        savemat(tmp_path / f"labels/{name}.mat", {"handPara": np.dstack([points.T] * 2)})
    image(tmp_path / "images/B1Random/BB_left_1.png")
    image(tmp_path / "images/B2Counting/SK_color_0.png")
    stereo, colour = load_pose_set(tmp_path)
    assert (stereo.split, colour.split, stereo.hands[0].is_right) == ("test", "train", False)
    rays = joints[:, :2] / joints[:, 2:]
    np.testing.assert_allclose(stereo.hands[0].landmarks, rays * 822.79 + (318.97, 250.81), atol=0.05)
    np.testing.assert_allclose(colour.hands[0].landmarks, rays * 607.9 + (315.28, 236.92), atol=0.05)
    assert np.abs(colour.hands[0].shape - SHAPE).max() < 1e-5


def test_freihand_with_its_copies(tmp_path):
    (tmp_path / "training_xyz.json").write_text(json.dumps([RENDER.joints.tolist()]))
    (tmp_path / "training_K.json").write_text(json.dumps([MATRIX.tolist()]))
    image(tmp_path / "training/mask/00000000.jpg", RENDER.mask * np.uint8(255))
    for number in range(2):
        image(tmp_path / f"training/rgb/{number:08}.jpg")
    first, second = load_pose_set(tmp_path)
    check(first.hands[0])
    assert (second.origin.name, second.hands) == ("00000001.jpg", first.hands)


def test_onehand10k_with_a_hidden_point(tmp_path):
    image(tmp_path / "Train/source/ä.jpg")
    image(tmp_path / "Train/mask/ä.png", RENDER.mask * np.uint8(255))
    cells = ",".join(map(str, RENDER.landmarks.ravel()))
    file = tmp_path / "Train/label_joint.txt"
    file.write_text(f"\ufeffä.jpg,192,192,1,{cells}\r\n\r\nä.jpg,192,192,1,-1,-1,{cells.split(',', 2)[2]},", "utf-8")
    whole, hidden = load_pose_set(tmp_path)
    check(whole.hands[0], shape=False)
    assert np.isnan(hidden.hands[0].landmarks).any(axis=1).tolist() == [True] + [False] * 20
    file.write_text("a.jpg,1,1,1,2,3")
    with pytest.raises(InputError, match="line 1"):
        load_pose_set(tmp_path)


def coco(folder, *annotations, name="Train.json"):
    image(folder / "images/a.png")
    listed = [{"id": 1, "file_name": "images\\a.png", "width": 192, "height": 192}]
    stored = {"images": listed, "annotations": [{"id": 5, "image_id": 1, **one} for one in annotations]}
    (folder / name).write_text(json.dumps(stored), "utf-8-sig")
    return folder


def test_coco_with_keypoints_and_each_form_of_mask(tmp_path):
    packed = coco_mask.encode(np.asfortranarray(RENDER.mask, np.uint8))
    runs = np.diff(np.flatnonzero(np.diff(RENDER.mask.T.ravel(), prepend=False, append=True)), prepend=0).tolist()
    keypoints = np.column_stack([RENDER.landmarks, np.full(21, 2)]).ravel().tolist()
    forms = [{"size": [192, 192], "counts": counts} for counts in (packed["counts"].decode(), runs)]
    triangle, box = [[0, 0, 100, 0, 0, 100]], [[0, 0, 9, 0, 9, 9, 0, 9]]
    annotations = [{"keypoints": keypoints, "segmentation": form} for form in (*forms, box)]
    (one,) = load_pose_set(coco(tmp_path, *annotations, {"segmentation": triangle}))
    for label in one.hands[:2]:
        check(label, shape=False)
    assert (one.split, one.hands[2].mask, one.hands[3].landmarks) == ("train", None, None)
    np.testing.assert_allclose(one.hands[3].box, (0, 0, 100, 100), atol=1)


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({"keypoints": [1, 1, 2] * 17}, "annotation 5: it has 17 keypoints"),
        ({"image_id": 2}, "not listed"),
        ({"bbox": [None, 0, 9, 9]}, "annotation 5: its bbox"),
        ({}, "no hand"),
    ],
)
def test_coco_that_is_not_of_hands_is_refused(tmp_path, annotation, cause):
    with pytest.raises(InputError, match=cause):
        load_pose_set(coco(tmp_path, annotation))


@given(st.integers(0, 1500), st.binary(max_size=3))
def test_a_damaged_pickle_is_read_or_refused(tmp_path_factory, at, junk):
    file = rhd(folder := tmp_path_factory.mktemp("rhd"))
    file.write_bytes(file.read_bytes()[:at] + junk)
    with pytest.raises(InputError):
        load_pose_set(folder)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample files are not here")
@pytest.mark.parametrize("name", ["rhd", "freihand", "onehand10k"])
def test_in_real_samples_fingers_run_from_base_to_tip(name):
    hands = np.array([one.hands[0].landmarks for one in load_pose_set(SAMPLES / "coco_keypoints" / name)])
    reach = np.linalg.norm(hands - hands[:, :1], axis=-1)
    assert np.nanmean(reach[:, 1]) < np.nanmean(reach[:, 2]) < np.nanmean(reach[:, 4])


class Known:
    """An engine that reads every image the same."""

    def read_still(self, image):
        return [PoseDetection.of(RENDER.landmarks + np.array([3, 4]), 2 * SHAPE, 0.9, 0.8)]


def test_scores_count_a_missed_hand_as_wrong_and_leave_size_out():
    box = np.array([0.0, 0, 100, 80])
    labels = tuple(HandLabel(RENDER.landmarks + shift, SHAPE, True, stated_box=box) for shift in (500, 0))
    report = scores(Known(), [Labelled(RENDER.image, labels)])
    assert (report["found"], report["error_px"], report["pck"], report["right_side"]) == (0.5, 5, 0.5, 1)
    assert (report["error_3d_mm"], report["auc_3d"]) == (0, 0.5)
    assert report["auc"] == pytest.approx(0.5 * 0.75, abs=0.02)


@pytest.mark.parametrize("order", [slice(None), TIP_TO_BASE])
def test_coco_with_3d_joints_in_either_order(tmp_path, order):
    keypoints = np.column_stack([RENDER.landmarks, np.ones(21)])[order].tolist()
    annotation = {"keypoints": keypoints, "joint_cam": (1e3 * RENDER.joints[order]).tolist(), "hand_type": "right"}
    (one,) = load_pose_set(coco(tmp_path / "Test", annotation, name="labels.json"))
    check(one.hands[0], mask=False)
    assert one.split == "test"


@pytest.mark.parametrize("mask", [{"size": [192, 192]}, {"size": [9, 9], "counts": [81]}, "abc"])
def test_a_damaged_mask_is_named(tmp_path, mask):
    (one,) = load_pose_set(coco(tmp_path, {"segmentation": mask}))
    with pytest.raises(InputError, match="annotation 5: its mask"):
        one.check()
