import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signloop.edge import Clip, InputError, load_clip, save_clip
from signloop.edge.formats import clip as clip_format

T = np.arange(4) / 30
GOOD = {"t": T, "joints": np.arange(24.0).reshape(4, 2, 3), "joint_names": ["palm_left", "neck"]}


def stored(tmp_path, **changes):
    np.savez(tmp_path / "clip.npz", **{name: a for name, a in (GOOD | changes).items() if a is not None})
    return tmp_path / "clip.npz"


def test_everything_survives_saving(tmp_path):
    rng = np.random.default_rng(0)
    hands, depth = rng.random((4, 2, 21, 2), np.float32), rng.integers(5000, size=(4, 16, 20), dtype=np.uint16)
    clip = Clip(T, GOOD["joints"], ("palm_left", "neck"), hands, depth, np.array([500.0, 501, 2, 1]))
    save_clip(clip, tmp_path / "größe.npz")
    np.testing.assert_equal(vars(load_clip(tmp_path / "größe.npz")), vars(clip))


def test_names_in_other_case_are_read_and_unknown_joints_passed_over(tmp_path):
    clip = load_clip(stored(tmp_path, joint_names=np.array([b"knee", b" Palm_Left"])))
    assert clip.joint_names == ("palm_left",)
    np.testing.assert_array_equal(clip.joints, GOOD["joints"][:, 1:])


def test_a_point_with_one_bad_coordinate_is_untracked(tmp_path):
    joints = GOOD["joints"].copy()
    joints[1, 0, 2], joints[2, 1, 0] = np.inf, 1e300
    assert np.isnan(load_clip(stored(tmp_path, joints=joints)).joints).sum() == 6


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"t": None}, "no 't'"),
        ({"t": T[:0]}, "no frames"),
        ({"t": T[::-1]}, "backwards at frame 1"),
        ({"t": T * 1000}, "must be in seconds"),
        ({"t": T * np.nan}, "NaN"),
        ({"t": T[:3]}, "'joints' has shape"),
        ({"t": list("abcd")}, "values of type"),
        ({"joints": None}, "none of 'joints'"),
        ({"joint_names": None}, "no 'joint_names'"),
        ({"joint_names": ["neck", "NECK"]}, "twice"),
        ({"joint_names": ["hip", "knee"]}, "has none of head"),
        ({"joint_names": np.array([b"\xff", b"\xfe"])}, "has none of head"),
        ({"joint_names": np.array(["neck", None], object)}, "without objects"),
        ({"hands": np.zeros((4, 21, 2))}, "'hands' has shape"),
        ({"depth": np.zeros((4, 2, 2))}, "uint16"),
        ({"depth": np.zeros((4, 2, 2), np.uint16)}, "16 to 4,096 pixels"),
        ({"depth": np.zeros((4, 20, 20), np.uint16)}, "no 'intrinsics'"),
        ({"depth": np.zeros((4, 20, 20), np.uint16), "intrinsics": np.array([0.5, 0.5, 0.5, 0.5])}, "in pixels"),
        ({"depth": np.zeros((4, 20, 20), np.uint16), "intrinsics": np.array([90, np.nan, 9, 9])}, "in pixels"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, changes, cause):
    with pytest.raises(InputError, match=rf"clip\.npz: .*{cause}"):
        load_clip(stored(tmp_path, **changes))


def test_a_clip_over_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(clip_format, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to over"):
        load_clip(stored(tmp_path))


@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(0, 255))
def test_a_damaged_file_is_refused_or_read_right(tmp_path, place, flip):
    path = tmp_path / "clip.npz"
    save_clip(Clip(**GOOD), path)
    content = bytearray(path.read_bytes())
    at = int(place * len(content))
    content[at] ^= flip
    path.write_bytes(content if flip else content[:at])
    with contextlib.suppress(InputError):
        np.testing.assert_array_equal(load_clip(path).joints, GOOD["joints"])


def test_a_refused_clip_does_not_replace_a_good_one(tmp_path):
    path = stored(tmp_path)
    with pytest.raises(InputError):
        save_clip(Clip(T), path)
    assert load_clip(path).joint_names == ("palm_left", "neck")
