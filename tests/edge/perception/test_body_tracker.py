"""The shipped body network, on rendered rooms."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import filmed, of_type, said, signed
from in_process import signloop

from signloop.edge import Clip, run, save_clip
from signloop.edge.perception.body.tracker import load_tracker
from signloop.simulation.skeleton import Signer, rotation
from signloop.simulation.studio import Sensor, Walker, aimed_at, floor_y

NECK, PALMS = 1, slice(9, 11)
WIDE = Sensor((256, 256), (126.0, 126.0, 127.5, 127.5))


@pytest.fixture
def tracker():
    return load_tracker()


def errors_m(tracker, clip):
    return np.nan_to_num(np.linalg.norm(tracker.track(clip).joints - clip.joints, axis=-1), nan=np.inf)


def walker(done, behind_m, passes_s, seed=0):
    return Walker.random(np.random.default_rng(seed), floor_y(done.signer), 0, done.signer.neck[2] + behind_m, passes_s)


@pytest.mark.parametrize(
    ("signer", "scene"),
    [
        ({}, {}),
        ({"neck": (0.3, -0.3, 3.0)}, {}),
        ({"neck": (0, -0.1, 0.65), "size": 0.85}, {"sensor": WIDE, "tilt": np.eye(3)}),
        ({"seated": True, "neck": (0, -0.1, 1.5)}, {"counter": True}),
        ({"neck": (0, 0.7, 1.8)}, {}),
        ({}, {"tilt": aimed_at(Signer()) @ rotation(roll=0.12)}),
        ({}, {"sensor": Sensor((288, 320), (252.0, 252.0, 159.5, 143.5), 0.003, flying=0.8, holes=0.05)}),
    ],
    ids=["standing", "far", "near", "seated at a counter", "from above", "rolled", "holes and flying pixels"],
)
def test_finds_the_joints_from_the_first_frame_on(tracker, signer, scene):
    done = signed("wave", fps=15, rest_s=0.3, **signer)
    errors = errors_m(tracker, filmed(done, **scene))
    assert errors[0, NECK] < 0.08
    assert np.median(errors[:, :5], axis=0).max() < 0.07
    assert np.median(errors[slice(*done.clip.t.searchsorted(done.spans[0])), 10]) < 0.05


def test_hands_keep_their_names_when_they_touch_and_cross(tracker):
    assert np.mean(errors_m(tracker, filmed(signed("clap arm_cross", fps=15, rest_s=0.2)))[:, PALMS] < 0.1) > 0.95


def test_a_passer_by_behind_changes_nothing(tracker):
    done = signed("circle_cw", fps=15, rest_s=0.5)
    errors = errors_m(tracker, filmed(done, walkers=[walker(done, 0.5, 1.0)]))
    assert errors[:, NECK].max() < 0.08
    assert np.mean(errors[:, PALMS] < 0.1) > 0.95


def test_joints_behind_a_passer_by_are_unknown_and_come_back(tracker):
    done = signed("wave", fps=15, rest_s=1.2)
    errors = errors_m(tracker, filmed(done, walkers=[walker(done, -1.1, 1.5)]))[:, NECK]
    assert np.isinf(errors).any()
    assert errors[np.isfinite(errors)].max() < 0.15
    assert errors[-5:].max() < 0.06


@pytest.mark.parametrize("seed", range(4))
def test_a_passer_by_who_is_nearer_at_the_start_is_not_taken_for_the_signer(tracker, seed):
    done = signed("wave", fps=15, rest_s=0.2, neck=(0, -0.2, 2.8))
    errors = errors_m(tracker, filmed(done, walkers=[walker(done, -1.0, 0.6, seed)]))[:, NECK]
    assert errors[0] < 0.1
    assert errors[np.isfinite(errors)].max() < 0.5


def test_an_empty_room_with_a_passer_by_gives_no_sentence():
    done = signed("wave", fps=15, neck=(9, -0.2, 2.0))
    events = list(run("motions", filmed(done, walkers=[walker(done, -0.2, 1.5)]), frames=True))
    assert said(events) == []
    assert np.mean([event["joints"]["neck"] is None for event in of_type(events, "body")]) > 0.9


def two_people(near_from_s, far_signs):
    far = filmed(signed(far_signs, fps=10, rest_s=0.1, pace=0.4, neck=(0.6, -0.2, 2.6)), panels=np.empty((0, 3, 3)))
    near = filmed(signed("wave", fps=2, neck=(-0.3, -0.2, 1.5)), panels=np.empty((0, 3, 3)))
    frames = np.arange(len(far.t) + 45).clip(max=len(far.t) - 1)
    t = np.arange(len(frames)) / 10
    covers = (near.depth[0] > 0) & (t >= near_from_s)[:, None, None]
    return replace(far.select(frames), t=t, depth=np.where(covers, near.depth[0], far.depth[frames])), len(far.t)


def test_someone_who_stands_nearer_takes_over_only_after_the_sentence(tracker):
    clip, signing_frames = two_people(0.5, "wave wave")
    distances = tracker.track(clip).joints[:, NECK, 2]
    assert (distances[:signing_frames] > 2.3).all()
    assert distances[-1] == pytest.approx(1.5, abs=0.1)
    assert np.isnan(distances).sum() >= 9


def test_stored_joints_are_ignored_unless_asked_for():
    clip = filmed(signed("swipe_left clap", fps=15))
    misleading = replace(clip, joints=np.tile(clip.joints[:1], (len(clip.t), 1, 1)))
    assert said(run("motions", misleading)) == ["swipe_left clap"]
    assert said(run("motions", misleading, stored_joints=True)) == []


@pytest.mark.parametrize("left_handed", [False, True])
def test_signs_that_differ_only_in_hand_shape_are_told_apart(left_handed):
    done = signed("one horns", "shaka three", fps=15, neck=(0, -0.2, 1.6), left_handed=left_handed)
    assert said(run("motions", filmed(done, fine=True))) == ["one horns", "shaka three"]
    assert said(run("motions", done.clip)) == ["(rejected)"] * 2


@pytest.mark.parametrize("seed", range(6))
def test_garbage_depth_gives_no_fault_and_no_wild_joint(tracker, seed):
    rng = np.random.default_rng(seed)
    shape, top = (3, *rng.integers(16, 200, 2)), (1, 2, 300, 3000, 3000, 65536)[seed]
    clip = Clip(np.arange(3) / 2, depth=rng.integers(top, size=shape).astype(np.uint16))
    joints = tracker.track(replace(clip, intrinsics=rng.uniform(10, 500, 4))).joints
    assert joints.shape == (3, 11, 3)
    assert not (np.abs(joints) > 20).any()


def test_depth_in_another_unit_is_said_to_show_nobody(tmp_path):
    clip = filmed(signed("wave", fps=3))
    save_clip(replace(clip, depth=clip.depth // 10), tmp_path / "cm.npz")
    assert "millimetres" in signloop("run", "motions", "--source", tmp_path / "cm.npz").stderr


def test_a_variant_that_only_the_user_s_pack_has_does_not_stop_the_tracker():
    clip = filmed(signed("wave", fps=2))
    assert errors_m(load_tracker("onnx:onnx-fp16"), clip)[0, NECK] < 0.08
