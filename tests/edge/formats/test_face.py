import numpy as np
import pytest

from signloop.edge import Clip, InputError, load_clip, save_clip
from signloop.edge.core.frames import frame_of
from signloop.edge.runtime.checking import checked_frame
from signloop.edge.sources.corrections import unmirror

FACE = np.array([[[0.5, 0.2], [0.6, 0.1], [0.9, 0.9]]], np.float32)
CLIP = Clip(np.zeros(1), hands=np.zeros((1, 2, 21, 2)), face=FACE, face_names=("Nose", "eye_left", "chin"))


def test_a_face_is_stored_and_reaches_the_pipeline_and_the_mirror(tmp_path):
    save_clip(CLIP, tmp_path / "a.npz")
    frame = checked_frame(frame_of(load_clip(tmp_path / "a.npz")), 0.0, 0)
    assert frame.face_names == ("nose", "eye_left")
    assert np.array_equal(frame.clip.face, FACE[:, :2])
    mirrored = unmirror(frame)
    assert mirrored.face_names == ("nose", "eye_right")
    assert np.allclose(mirrored.face[:, 0] + frame.face[:, 0], mirrored.hands[0, 0, 0])


def test_a_face_that_does_not_match_its_names_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", t=CLIP.t, hands=CLIP.hands, face=FACE, face_names=["nose"])
    with pytest.raises(InputError, match="face_names"):
        load_clip(tmp_path / "a.npz")
