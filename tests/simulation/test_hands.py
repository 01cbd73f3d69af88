from itertools import islice

import cv2
import numpy as np
import pytest
from helpers import ROOT

from signloop.edge import InputError
from signloop.simulation.hands.looks import Look
from signloop.simulation.hands.meshes import load_rig
from signloop.simulation.hands.poses import GESTURES, posed
from signloop.simulation.hands.rendering import render, varied_hands
from signloop.simulation.hands.rig import BONE_STARTS, built_rig

MESHES = ROOT.parent / "shared/data/meshes"


@pytest.fixture(params=["built", "libhand", "webxr"])
def rig(request):
    if request.param != "built" and not MESHES.is_dir():
        pytest.skip("needs the meshes")
    return built_rig() if request.param == "built" else load_rig(MESHES / request.param)


def test_joints_landmarks_box_and_mask_agree(rig):
    for _, hand in islice(varied_hands([rig], np.random.default_rng(0)), 24):
        pixels = hand.joints[:, :2] / hand.joints[:, 2:] * hand.intrinsics[:2] + hand.intrinsics[2:]
        np.testing.assert_allclose(pixels + 0.5, hand.landmarks)
        assert (hand.landmarks[1:] > hand.box[:2] - 2).all() and (hand.landmarks[1:] < hand.box[2:] + 2).all()
        assert cv2.dilate(hand.mask.astype(np.uint8), np.ones((5, 5)))[tuple(pixels.round().astype(int).T[::-1])].all()
        assert not hand.image[hand.image[..., 3] == 0].any()


def test_a_pose_keeps_each_bone_s_length(rig):
    for gesture in GESTURES.values():
        _, joints = posed(gesture, np.random.default_rng(0)).transforms(rig.landmarks)
        lengths = [np.linalg.norm(one[BONE_STARTS + 1] - one[BONE_STARTS], axis=1) for one in (joints, rig.landmarks)]
        np.testing.assert_allclose(*lengths, rtol=1e-5)


@pytest.mark.parametrize(("name", "tip", "is_highest"), [("like", 4, True), ("dislike", 4, False), ("one", 8, True)])
def test_a_gesture_points_the_right_way(rig, name, tip, is_highest):
    for seed in range(5):
        heights = -posed(GESTURES[name], np.random.default_rng(seed)).transforms(rig.landmarks)[1][1:, 1]
        assert 1 + (heights.argmax() if is_highest else heights.argmin()) == tip


def test_a_suit_glove_is_bulkier_than_the_hand_in_it():
    def area(look):
        rng = np.random.default_rng(0)
        return (
            render(look.dressed(built_rig(), rng), posed(GESTURES["palm"], np.random.default_rng(0)), rng)
            .mask[:90]
            .sum()
        )

    assert area(Look.random(np.random.default_rng(0), "suit")) > 1.25 * area(Look())


def test_a_folder_with_no_mesh_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"libhand_rig\.npz"):
        load_rig(tmp_path)
