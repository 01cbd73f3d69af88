import shutil

import pytest
from hands import WALL, write_video

from signloop.edge import InputError, load_clip
from signloop.edge.formats import pack as packs
from signloop.edge.formats.take_folder import open_takes
from signloop.edge.recording.extraction import Extractor


@pytest.mark.parametrize("name", ["café.mkv", "café.mp4"])
def test_a_broken_video_of_any_kind_is_a_fault_of_its_own(tmp_path, name):
    (video := tmp_path / name).write_bytes(b"no video")
    entries, faults = open_takes(tmp_path).entries, {}
    Extractor("pose").with_landmarks(entries, faults=faults)
    assert list(faults) == [video]
    with pytest.raises(InputError, match=name):
        Extractor("pose").with_landmarks(entries)


def test_a_clip_that_was_cut_short_is_made_again(tmp_path):
    clips = {write_video(tmp_path / "a.avi", (WALL, 3)): (clip := tmp_path / "a.npz")}
    assert not Extractor("pose").extract(clips)
    clip.write_bytes(clip.read_bytes()[:200])
    assert not Extractor("pose").extract(clips)
    assert len(load_clip(clip).t) == 3


def test_a_clip_is_made_again_when_the_networks_that_landmarks_borrows_change(tmp_path, monkeypatch):
    video, landmarks = write_video(tmp_path / "a.avi", (WALL, 3)), packs.load_starter("landmarks")
    before = Extractor().cached_clip(video)
    assert Extractor(landmarks).cached_clip(video) == before
    shutil.copytree(packs.STARTER_PACKS / "pose", tmp_path / "starters/gestures")
    monkeypatch.setattr(packs, "STARTER_PACKS", tmp_path / "starters")
    assert Extractor(landmarks).cached_clip(video) != before


def test_the_default_pose_pack_runs_beside_a_variant_that_it_lacks(tmp_path):
    clips = {write_video(tmp_path / "a.avi", (WALL, 3)): (clip := tmp_path / "a.npz")}
    with pytest.raises(InputError, match="has no tflite-float models"):
        Extractor("landmarks", "litert:tflite-float").extract(clips)
    assert not Extractor(backend="litert:tflite-float").extract(clips)
    assert len(load_clip(clip).t) == 3
