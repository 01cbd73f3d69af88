import cv2
import libk4a
import numpy as np
import pytest
from helpers import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from kinect_files import factory_json, jpeg, write_recording

from signloop.calibration.kinect import DEPTH_MODES, factory_rig
from signloop.edge import InputError
from signloop.edge.sources import SourceSettings, open_source, opening, read_clip

REAL = ROOT.parent / "shared/data/azure_kinect/pyk4a_recording.mkv"
COLOUR = SourceSettings(colour=True)
needs_sdk = pytest.mark.skipif(libk4a.library() is None, reason=libk4a.ABSENT)


def depths(*times_us, mode="nfov-binned"):
    rng = np.random.default_rng(0)
    return [(us, rng.integers(0, 5000, DEPTH_MODES[mode].size[::-1], np.uint16)) for us in times_us]


def assert_plays_as_libk4a(path, mode, raw):
    captures, frames = libk4a.played(path), list(next(open_source(path, settings=COLOUR)).frames)
    k4a, calibration = libk4a.calibration_of(raw, mode)
    width, height = DEPTH_MODES[mode].size
    assert len(frames) == len(captures) > 0
    for frame, (us, depth, image) in zip(frames, captures, strict=True):
        assert frame.t == pytest.approx((us - captures[0][0]) / 1e6)
        expected = cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR)
        assert cv2.absdiff(frame.colour, expected).mean() < 1.5
        # Each of our pixels holds the raw reading that lies, by libk4a's own projection, on its ray.
        fx, fy, cx, cy = frame.clip.intrinsics
        u, v = np.random.default_rng(0).integers(0, (width, height), (200, 2)).T
        at = libk4a.project(k4a, calibration, np.column_stack([(u - cx) / fx, (v - cy) / fy, np.ones(200)]))
        clear = (np.abs(at - at.round()) < 0.499).all(axis=1)
        column, row = at[clear].round().astype(int).T
        assert frame.clip.depth[0, v, u][clear].tolist() == depth.reshape(height, width)[row, column].tolist()


@needs_sdk
@pytest.mark.parametrize("mode", DEPTH_MODES)
def test_a_recording_plays_as_in_libk4a(tmp_path, mode):
    times = (1_000, 34_333, 101_000)
    images = [(us + 150, jpeg(60 * i)) for i, us in enumerate(times)]
    path = write_recording(tmp_path / "take.mkv", depths(*times, mode=mode), images, mode)
    assert_plays_as_libk4a(path, mode, factory_json())


@needs_sdk
@pytest.mark.skipif(not REAL.exists(), reason="needs a real Kinect's recording in ../shared/data/azure_kinect")
def test_a_real_recording_plays_as_in_libk4a():
    assert_plays_as_libk4a(REAL, "nfov", REAL.with_name("pyk4a_calibration.json").read_bytes())


def test_colour_is_decoded_only_when_asked_for_and_never_costs_a_depth_frame(tmp_path):
    images = [(32_000, jpeg(50)), (67_000, jpeg(100)), (100_000, b"torn"), (167_000, jpeg(200))]
    path = write_recording(tmp_path / "take.mkv", depths(33_000, 66_000, 100_000, 133_000, 166_000), images)
    stream = next(open_source(path))
    assert (str(stream.contents), stream.has_rig, stream.period_s) == ("depth", False, pytest.approx(1 / 30))
    assert [frame.colour for frame in stream.frames] == [None] * 5
    stream = next(open_source(path, settings=COLOUR))
    frames = list(stream.frames)
    assert [frame.colour.mean().round() for frame in frames] == [50, 100, 100, 100, 200]
    assert stream.has_rig and frames[0].rig.colour.width == 1280


def test_a_recording_is_read_whole_and_from_a_data_set(tmp_path, monkeypatch):
    stored = depths(5_000, 38_000, 71_000)
    clip = read_clip(write_recording(tmp_path / "take.mkv", stored))
    lens = factory_rig(factory_json(), (320, 288)).depth
    assert clip.t == pytest.approx([0, 0.033, 0.066])
    assert np.array_equal(clip.depth, [lens.undistort_depth(depth) for _, depth in stored])
    (tmp_path / "index.csv").write_text("file,glosses\ntake.mkv,wave\n")
    (stream,) = open_source(tmp_path, settings=SourceSettings(mirror=True, colour=True))
    assert (stream.name, str(stream.contents)) == ("take.mkv", "depth")
    assert np.array_equal([frame.clip.depth[0] for frame in stream.frames], clip.depth[..., ::-1])
    monkeypatch.setattr(opening, "MAX_UNPACKED_BYTES", 2 * stored[0][1].nbytes)
    with pytest.raises(InputError, match="Record shorter takes"):
        read_clip(tmp_path / "take.mkv")


def test_a_recording_that_was_cut_off_plays_its_whole_frames(tmp_path):
    path = write_recording(tmp_path / "take.mkv", depths(0, 33_000, 66_000))
    path.write_bytes(path.read_bytes()[:-1000])
    assert len(read_clip(path).t) == 2


@pytest.mark.parametrize(
    ("stored", "calibration", "message"),
    [
        (depths(0), b"", "no calibration.json"),
        (depths(0), b"{}", "calibration.json can't be used"),
        ([(0, np.zeros((10, 10)))], None, "frame 0 is not whole"),
        ([], None, "no depth frames|can't be read"),
    ],
)
def test_an_unusable_recording_is_refused(tmp_path, stored, calibration, message):
    with pytest.raises(InputError, match=message):
        read_clip(write_recording(tmp_path / "take.mkv", stored, calibration=calibration))


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_header_gives_frames_or_an_input_error(tmp_path, changes):
    path = write_recording(tmp_path / "take.mkv", depths(0, 33_000), [(0, jpeg(9))])
    content = bytearray(path.read_bytes())
    for at, byte in changes:
        content[at] = byte
    path.write_bytes(content)
    try:
        assert all(np.isfinite(frame.t) for frame in next(open_source(path, settings=COLOUR)).frames)
    except InputError as error:
        assert "take.mkv" in str(error)
