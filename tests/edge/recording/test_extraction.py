import pytest

from signloop.edge import InputError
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
